package main

import (
	"context"

	"github.com/spf13/cobra"

	"ferry/shared/operate/control"
)

func newDeleteCommand(a *app) *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use:   "delete JOB...",
		Short: "Delete jobs and their rules",
		Long:  "Delete jobs and their rules. Runs that exist go on, and their history stays until it expires.",
		Args:  cobra.MinimumNArgs(1),
		RunE: a.onDeployment(func(ctx context.Context, c *control.Control, args []string) error {
			names, err := c.Expand(ctx, args...)
			if err != nil {
				return err
			}
			deleted, err := c.Delete(ctx, names, force)
			for _, name := range deleted {
				a.say("deleted %s", name)
			}
			return err
		}),
	}
	command.Flags().BoolVar(&force, "force", false, "delete a job even if others depend on it")
	return command
}
