package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"ferry/shared/operate/control"
)

func newLogsCommand(a *app) *cobra.Command {
	var follow bool
	command := &cobra.Command{
		Use:   "logs RUN",
		Short: "Print a run's log",
		Long:  "Print a run's log. A job's name stands for its latest run.",
		Args:  cobra.ExactArgs(1),
		RunE: a.onDeployment(func(ctx context.Context, c *control.Control, args []string) error {
			return a.eachStream(ctx, c, args[0], func(id string) error {
				empty := true
				r, err := c.Logs(ctx, id, follow, func(text string) {
					empty = false
					a.say("%s", strings.TrimSuffix(text, "\n"))
				})
				if err == nil && empty {
					a.tell("%s is %s and has logged nothing. %s", r.ID, r.Status(), r.Remark())
				}
				return err
			})
		}),
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing until the run ends")
	return command
}
