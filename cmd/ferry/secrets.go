package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"ferry/shared/base/terminal"
	"ferry/shared/operate/control"
)

func newSecretsCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "secrets",
		Short: "List the owner's secrets and the jobs that use them, without their values",
		Args:  cobra.NoArgs,
		RunE: a.onDeployment(func(ctx context.Context, c *control.Control, _ []string) error {
			secrets, err := c.Secrets(ctx)
			if err != nil {
				return err
			}
			return printList(a, secrets, []string{"SECRET", "WRITTEN", "JOBS"}, func(s control.Secret) []string {
				return []string{s.Name, timeCell(s.Written), terminal.Cut(strings.Join(s.Jobs, ", "), remarkLength)}
			})
		}),
	}
	return a.addFlags(command, "json")
}
