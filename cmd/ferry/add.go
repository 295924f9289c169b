package main

import (
	"context"

	"github.com/spf13/cobra"

	"ferry/shared/base/fault"
	"ferry/shared/operate/control"
)

func newAddCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "add FILE",
		Short: "Create a job without replacing any, and print its name",
		Long: `Create a job without replacing any, and print its name. If the name is taken,
today's date is appended to it, and then 000, 001 and so on.`,
		Args: cobra.ExactArgs(1),
		RunE: a.onDeployment(func(ctx context.Context, c *control.Control, args []string) error {
			files, err := a.readJobFiles(args)
			if err != nil {
				return err
			}
			if len(files) != 1 {
				return fault.Invalidf("%s holds %d jobs, and add takes one: use `ferry apply`", args[0], len(files))
			}
			change, err := c.Add(ctx, files[0])
			if err != nil {
				return err
			}
			if a.asJSON {
				return a.printJSON(change)
			}
			a.tell("created %s%s", change.Job, describeChange(change))
			a.say("%s", change.Job)
			return nil
		}),
	}
	return a.addFlags(command, "tz", "param", "env", "json")
}
