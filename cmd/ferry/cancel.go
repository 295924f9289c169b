package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"ferry/shared/operate/control"
)

func newCancelCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "cancel RUN | BACKFILL | JOB...",
		Short: "Cancel runs, backfills, or all of a job's that are unfinished",
		Long: `Cancel runs, backfills, or all of a job's that are unfinished. A run at work stops within
a minute and keeps what it has committed; ferry retry goes on from there.`,
		Args: cobra.MinimumNArgs(1),
		RunE: a.onDeployment(func(ctx context.Context, c *control.Control, args []string) error {
			var failures error
			for _, arg := range args {
				cancelled, err := c.Cancel(ctx, arg)
				for _, id := range cancelled {
					a.say("cancelling %s", id)
				}
				failures = errors.Join(failures, err)
			}
			return failures
		}),
	}
}
