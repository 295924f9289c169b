package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/job/param"
	"ferry/shared/operate/control"
)

func newBackfillCommand(a *app) *cobra.Command {
	var (
		req  control.BackfillRequest
		only []string
	)
	command := &cobra.Command{
		Use:   "backfill JOB --from DATE --to DATE",
		Short: "Run a job for a range of past dates",
		Long: `Run a job for a range of business dates, both ends included. As in Swordfish, the run for a
day has that day as its bizdate, and a cyctime one day later. Live runs go first, and one
summary is announced at the end. Stop it with ferry cancel, and go on with ferry resume.`,
		Example: `  ferry backfill orders --from 2026-01-01 --to 2026-12-31 --parallel 3 --wait
  ferry backfill weekly-report --from 2026-10-01 --to 2026-12-31 --fire-times --only missing --dry-run`,
		Args: cobra.ExactArgs(1),
		RunE: a.onDeployment(func(ctx context.Context, c *control.Control, args []string) (err error) {
			req.Job, req.Force, req.Yes = args[0], a.force, a.yes
			req.Only = collect.Map(only, func(name string) control.Coverage { return control.Coverage(name) })
			if req.Params, err = param.ParseAssignments(a.flags.assignments); err != nil {
				return fault.Invalid(err)
			}
			jobs, err := c.FirstStreams(ctx, req.Job)
			if jobs == nil && err == nil {
				jobs = args
			}
			for _, req.Job = range jobs {
				if a.dryRun {
					err = errors.Join(err, a.planBackfill(ctx, c, req))
				} else {
					err = errors.Join(err, a.startBackfill(ctx, c, req))
				}
			}
			return err
		}),
	}
	flags := command.Flags()
	flags.StringVar(&req.From, "from", "", "the first `date`, in the job's zone")
	flags.StringVar(&req.To, "to", "", "the last `date`")
	cobra.CheckErr(command.MarkFlagRequired("from"))
	cobra.CheckErr(command.MarkFlagRequired("to"))
	flags.BoolVar(&req.FireTimes, "fire-times", false, "take the range as fire times, and repeat those scheduled runs exactly")
	flags.StringSliceVar(&only, "only", nil, "only the runs that are `missing`, failed, or missing,failed")
	flags.IntVar(&req.Parallel, "parallel", 1, "how many runs may work at once")
	flags.BoolVar(&a.dryRun, "dry-run", false, "list each run's dates, and start nothing")
	return a.addFlags(command, "param", "force", "yes", "wait", "json")
}

func (a *app) planBackfill(ctx context.Context, c *control.Control, req control.BackfillRequest) error {
	preview, err := c.PreviewBackfill(ctx, req)
	if err != nil {
		return err
	}
	for _, risk := range preview.Risks {
		a.tell("warning: %s, so starting it takes --yes", risk)
	}
	if !a.asJSON {
		defer a.tell("Runs: %d", len(preview.Runs))
	}
	return printList(a, preview.Runs, []string{"BIZDATE", "CYCTIME", "SO FAR"}, func(planned control.PlannedRun) []string {
		return []string{planned.Bizdate, timeCell(planned.Cyctime), string(planned.Coverage)}
	})
}

func (a *app) startBackfill(ctx context.Context, c *control.Control, req control.BackfillRequest) error {
	b, err := c.StartBackfill(ctx, req)
	if err != nil {
		return err
	}
	if b.Runs > 0 {
		return a.followBackfill(ctx, c, b)
	}
	a.tell("There is nothing to backfill: no run in that range is %v.", req.Only)
	if a.asJSON {
		return a.printJSON(b)
	}
	return nil
}
