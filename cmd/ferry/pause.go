package main

import (
	"context"

	"github.com/spf13/cobra"

	"ferry/shared/operate/control"
)

func newPauseCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "pause PATTERN...",
		Short: "Stop schedules, events and other jobs from starting jobs",
		Long: `Stop schedules, events and other jobs from starting jobs. Runs that exist go on, and
ferry trigger still works. Fire times that pass during the pause get no runs.`,
		Args: cobra.MinimumNArgs(1),
		RunE: a.onDeployment(func(ctx context.Context, c *control.Control, args []string) error {
			return a.setPaused(ctx, c, args, true)
		}),
	}
}

func (a *app) setPaused(ctx context.Context, c *control.Control, patterns []string, paused bool) error {
	names, err := c.Select(ctx, patterns...)
	if err != nil {
		return err
	}
	for _, name := range names {
		j, err := c.SetPaused(ctx, name, paused)
		switch {
		case err != nil:
			return err
		case paused:
			a.say("paused %s", name)
		case j.Next.IsZero():
			a.say("resumed %s", name)
		default:
			a.say("resumed %s (next %s)", name, timeCell(j.Next))
		}
	}
	return nil
}
