package main

import (
	"context"

	"github.com/spf13/cobra"

	"ferry/shared/base/fault"
	"ferry/shared/operate/control"
)

func newResumeCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "resume PATTERN... | BACKFILL",
		Short: "Resume paused jobs, or a backfill that failed or was cancelled",
		Long: `Resume paused jobs from their next fire time, or a backfill that failed or was cancelled.
A backfill's runs that did not succeed go on from their checkpoints. The flags are for a backfill.`,
		Args: cobra.MinimumNArgs(1),
		RunE: a.onDeployment(func(ctx context.Context, c *control.Control, args []string) error {
			if len(args) == 1 && control.IsBackfill(args[0]) {
				return a.resumeBackfill(ctx, c, args[0])
			}
			if a.wait || a.asJSON {
				return fault.Invalidf("--wait and --json are for resuming one backfill")
			}
			return a.setPaused(ctx, c, args, false)
		}),
	}
	return a.addFlags(command, "wait", "json", "yes")
}

func (a *app) resumeBackfill(ctx context.Context, c *control.Control, id string) error {
	b, err := c.ResumeBackfill(ctx, id, a.yes)
	if err != nil {
		return err
	}
	return a.followBackfill(ctx, c, b)
}
