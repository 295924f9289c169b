package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"ferry/shared/operate/control"
)

func newShowCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "show JOB",
		Short: "Print a job's stored definition, which holds no credential",
		Args:  cobra.ExactArgs(1),
		RunE: a.onDeployment(func(ctx context.Context, c *control.Control, args []string) error {
			return a.eachStream(ctx, c, args[0], func(job string) error {
				_, text, err := c.Definition(ctx, job)
				if err == nil {
					a.say("%s", strings.TrimSpace(text))
				}
				return err
			})
		}),
	}
}
