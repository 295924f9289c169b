package main

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/pipeline"
)

func newParamsCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "params TEXT",
		Short: "Print a text with its parameters expanded",
		Long:  "Print a text with its parameters expanded. References to secrets and to the environment stay as written.",
		Example: `  ferry params '${sf.system.bizdate} $[yyyy-MM-dd-7]' --at 2027-03-01
  ferry params '$[add_months(yyyyMM,-${n})]' -p n=3 --backfill`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			options, err := a.flags.options()
			if err != nil {
				return err
			}
			run := pipeline.Run{ID: "run", Job: &job.Job{Name: "job", Zone: cmp.Or(options.Zone, time.Local)}, Params: options.Params}
			if run.Cyctime, err = a.flags.cyctime(a.clock.Now(), run.Job.Zone); err != nil {
				return err
			}
			set, err := pipeline.Params(command.Context(), run, pipeline.Env{Secrets: asWritten})
			if err != nil {
				return err
			}
			text, err := set.Expand(args[0], param.Plain)
			if err == nil {
				a.say("%s", text)
			}
			return err
		},
	}
	return a.addFlags(command, "at", "tz", "backfill", "param")
}

func asWritten(_ context.Context, scheme, name string) (string, error) {
	return "${" + scheme + ":" + name + "}", nil
}
