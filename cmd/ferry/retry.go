package main

import (
	"context"

	"github.com/spf13/cobra"

	"ferry/shared/base/fault"
	"ferry/shared/operate/control"
)

func newRetryCommand(a *app) *cobra.Command {
	var afresh bool
	command := &cobra.Command{
		Use:   "retry RUN",
		Short: "Run an ended run again, from its checkpoint or afresh",
		Long: `Run an ended run again, from its checkpoint or afresh. It keeps its id, and the definition
and parameters that it was created with. A job's name stands for its latest run.
A run that is waiting for its next attempt makes it now.`,
		Args: cobra.ExactArgs(1),
		RunE: a.onDeployment(func(ctx context.Context, c *control.Control, args []string) error {
			if control.IsBackfill(args[0]) {
				if afresh || a.force {
					return fault.Invalidf("--afresh and --force are for one run: start a new backfill with --only failed instead")
				}
				return a.resumeBackfill(ctx, c, args[0])
			}
			r, err := c.Retry(ctx, args[0], control.RetryOptions{Afresh: afresh, Force: a.force, Yes: a.yes})
			if err != nil {
				return err
			}
			return a.followRun(ctx, c, r, runError)
		}),
	}
	command.Flags().BoolVar(&afresh, "afresh", false, "start from the first page; rows that the run has written stay")
	return a.addFlags(command, "force", "yes", "wait", "json")
}
