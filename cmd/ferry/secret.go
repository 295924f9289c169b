package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"ferry/shared/base/fault"
	"ferry/shared/operate/control"
)

func newSecretCommand(a *app) *cobra.Command {
	var remove bool
	command := &cobra.Command{
		Use:   "secret NAME",
		Short: "Store or delete the value of ${secret:NAME}",
		Long: `Store the value of ${secret:NAME} for the owner's jobs, in place of any that it has. The value is
read from standard input, without its last line break, so that it stays out of the shell's history.
NAME may also be one that apply has made of a variable or a password: ferry secrets lists them.`,
		Example: `  ferry secret db-password
  ferry secret vendor/key < key.pem
  ferry secret old-key --delete`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fault.Invalidf("give the name alone: the value is read from standard input")
			}
			return nil
		},
		RunE: a.onDeployment(func(ctx context.Context, c *control.Control, args []string) error {
			if remove {
				err := c.DeleteSecret(ctx, args[0])
				if err == nil {
					a.say("deleted ${secret:%s}", args[0])
				}
				return err
			}
			value, err := a.readSecret()
			if err != nil {
				return fmt.Errorf("read the value: %w", err)
			}
			a.redactor.Add(strings.TrimPrefix(value, "\uFEFF"))
			if err := c.ReplaceSecret(ctx, args[0], value, a.yes); err != nil {
				return err
			}
			a.say("stored ${secret:%s}", args[0])
			return nil
		}),
	}
	command.Flags().BoolVar(&remove, "delete", false, "delete the secret, unless a job uses it")
	command.Flags().BoolVarP(&a.yes, "yes", "y", false, "go ahead even if an Authorization header loses its first word")
	return command
}

// askHidden reads a line that is not echoed, if standard input is a terminal.
func (a *app) askHidden(prompt string) (answer string, asked bool, err error) {
	file, ok := a.stdin.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return "", false, nil
	}
	fmt.Fprint(a.stderr, prompt)
	defer fmt.Fprintln(a.stderr)
	typed, err := term.ReadPassword(int(file.Fd()))
	return string(typed), true, err
}

func (a *app) readSecret() (string, error) {
	if typed, asked, err := a.askHidden("Value: "); asked {
		return typed, err
	}
	piped, err := io.ReadAll(io.LimitReader(a.stdin, 2*control.MaxSecret))
	return string(piped), err
}
