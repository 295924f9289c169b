package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"ferry/shared/base/fault"
	"ferry/shared/operate/control"
)

func newRollbackCommand(a *app) *cobra.Command {
	var (
		to      int
		command *cobra.Command
	)
	command = &cobra.Command{
		Use:   "rollback JOB",
		Short: "Go back to an earlier version of a job",
		Long: `Apply an earlier version of a job again, as a new version. It also brings back a deleted job.
Runs that exist keep their definition, and the job's file is not changed.`,
		Example: `  ferry rollback devices --dry-run
  ferry rollback devices --to 3`,
		Args: cobra.ExactArgs(1),
		RunE: a.onDeployment(func(ctx context.Context, c *control.Control, args []string) error {
			if command.Flags().Changed("to") && to < 1 {
				return fault.Invalidf("--to is %d, but versions count from 1: `ferry history %s` lists them", to, args[0])
			}
			changes, earlier, err := rollBack(ctx, c, args[0], to, a.dryRun)
			if err != nil {
				return err
			}
			if a.asJSON {
				return a.printJSON(changes)
			}
			a.printChanges(changes)
			a.tell("note: this is the text of %s; change the file too, or the next apply undoes it", earlier)
			return nil
		}),
	}
	command.Flags().IntVar(&to, "to", 0, "the `version`, as ferry history numbers them (default the one before the current)")
	return a.addFlags(command, "dry-run", "json")
}

// rollBack also says what it went back to.
func rollBack(ctx context.Context, c *control.Control, name string, to int, dryRun bool) ([]control.Change, string, error) {
	streams, err := c.Streams(ctx, name)
	switch {
	case err != nil:
		return nil, "", err
	case streams != nil && to != 0:
		return nil, "", fault.Invalidf("each stream of %s has its own versions: leave out --to, or name one of %s", name, strings.Join(streams, ", "))
	case streams != nil:
		changes, err := c.RollbackSource(ctx, streams, dryRun)
		return changes, "the source before its latest change", err
	}
	changes, version, err := c.Rollback(ctx, name, to, dryRun)
	return changes, fmt.Sprint("version ", version), err
}
