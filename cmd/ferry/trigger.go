package main

import (
	"context"

	"github.com/spf13/cobra"

	"ferry/shared/base/fault"
	"ferry/shared/job/param"
	"ferry/shared/operate/control"
)

func newTriggerCommand(a *app) *cobra.Command {
	var req control.TriggerRequest
	command := &cobra.Command{
		Use:   "trigger JOB | SOURCE",
		Short: "Start a run now, and print its id",
		Example: `  ferry trigger devices --wait
  ferry trigger devices --at "2027-01-01 02:00:00" -p site=north`,
		Args: cobra.ExactArgs(1),
		RunE: a.onDeployment(func(ctx context.Context, c *control.Control, args []string) (err error) {
			req.Job, req.Force, req.Yes = args[0], a.force, a.yes
			if req.Params, err = param.ParseAssignments(a.flags.assignments); err != nil {
				return fault.Invalid(err)
			}
			if streams, err := c.FirstStreams(ctx, req.Job); err != nil {
				return err
			} else if streams != nil {
				return a.triggerSource(ctx, c, streams, req)
			}
			r, err := c.Trigger(ctx, req)
			if err != nil {
				return err
			}
			return a.followRun(ctx, c, r, runError)
		}),
	}
	command.Flags().StringVar(&req.At, "at", "", "the `time` to run for, in the job's zone (default now)")
	return a.addFlags(command, "param", "force", "yes", "wait", "json")
}
