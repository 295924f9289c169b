package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
	"ferry/shared/job/schedule"
	"ferry/shared/jobfile"
	"ferry/shared/operate/control"
	"ferry/shared/run"
	"ferry/shared/run/store"
)

type runsFlags struct {
	job, since, until, tz string
	states                []string
	limit                 int
}

func newRunsCommand(a *app) *cobra.Command {
	var f runsFlags
	command := &cobra.Command{
		Use:   "runs [JOB | BACKFILL]",
		Short: "List runs, newest first",
		Example: `  ferry runs devices
  ferry runs --state failed,blocked --since 24h`,
		Args: cobra.MaximumNArgs(1),
		RunE: a.onDeployment(func(ctx context.Context, c *control.Control, args []string) error {
			if len(args) > 0 {
				f.job = args[0]
			}
			return a.listRuns(ctx, c, f)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&f.job, "job", "", "only this `job`'s runs, like the argument")
	flags.StringSliceVar(&f.states, "state", nil, fmt.Sprintf("only runs in these `states`, of %v", run.States))
	flags.StringVar(&f.since, "since", "", "only runs fired at or after a `time`, or within the last 30m, 24h or 7d")
	flags.StringVar(&f.until, "until", "", "only runs fired at or before a `time`; a date includes its whole day")
	flags.StringVar(&f.tz, "tz", "", "the `zone` of those two (default the job's, else this machine's)")
	flags.IntVarP(&f.limit, "limit", "n", 50, "the most runs to list; 0 for all")
	return a.addFlags(command, "json")
}

func (a *app) listRuns(ctx context.Context, c *control.Control, f runsFlags) error {
	filter, err := f.filter(ctx, c, a.clock.Now())
	if err != nil {
		return err
	}
	runs, err := runsOfStreams(ctx, c, filter)
	if err != nil {
		return err
	}
	if f.limit > 0 && len(runs) > f.limit {
		runs = runs[:f.limit]
		defer a.tell("These are the latest %d runs. --limit 0 lists them all.", f.limit)
	}
	return printList(a, runs, []string{"RUN", "STATE", "TRIGGER", "CYCTIME", "TOOK", "READ", "WRITTEN", "DIRTY", "REMARK"}, func(r control.Run) []string {
		return []string{
			r.ID, r.Status(), string(r.Trigger), timeCell(r.Cyctime), r.Took(),
			fmt.Sprint(r.Read), fmt.Sprint(r.Written), fmt.Sprint(r.Dirty), r.RemarkIn(remarkLength),
		}
	})
}

func (f runsFlags) filter(ctx context.Context, c *control.Control, now time.Time) (control.RunFilter, error) {
	filter := control.RunFilter{Job: f.job}
	if f.limit < 0 {
		return filter, fault.Invalidf("--limit cannot be negative: 0 lists every run")
	}
	if f.limit > 0 {
		filter.Limit = f.limit + 1 // The extra one tells that the listing is cut.
	}
	for _, name := range f.states {
		state := run.State(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(run.States, state) {
			return filter, fault.Invalidf("--state: %q is not one of %v", name, run.States)
		}
		filter.States = append(filter.States, state)
	}
	if f.since+f.until == "" {
		return filter, nil
	}
	zone, err := f.zone(ctx, c)
	if err != nil {
		return filter, err
	}
	if filter.From, _, err = parseBound(f.since, zone, now); err != nil {
		return filter, fmt.Errorf("--since: %w", err)
	}
	if _, filter.To, err = parseBound(f.until, zone, now); err != nil {
		return filter, fmt.Errorf("--until: %w", err)
	}
	return filter, nil
}

func (f runsFlags) zone(ctx context.Context, c *control.Control) (*time.Location, error) {
	if f.tz != "" {
		zone, err := jobfile.ParseZone(f.tz)
		return zone, fault.Invalid(err)
	}
	if f.job == "" {
		return time.Local, nil
	}
	jobs, err := c.Expand(ctx, run.Key{ID: f.job}.Job())
	if err != nil {
		return nil, err
	}
	j, _, err := c.Definition(ctx, jobs[0])
	if errors.Is(err, store.ErrNotFound) { // A deleted job still has runs.
		return time.Local, nil
	}
	if err != nil {
		return nil, err
	}
	return j.Zone, nil
}

var (
	ageSyntax = lazy.Regexp(`^(\d{1,5})([mhd])$`)
	ageUnits  = map[string]time.Duration{"m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}
)

// parseBound returns the first and last instants that a time, a date or an age stands for. Both are zero for no text.
func parseBound(text string, zone *time.Location, now time.Time) (first, last time.Time, err error) {
	if text == "" {
		return first, last, nil
	}
	if age := ageSyntax().FindStringSubmatch(text); age != nil {
		n, err := strconv.Atoi(age[1])
		then := now.Add(-time.Duration(n) * ageUnits[age[2]])
		return then, then, err
	}
	first, end, err := schedule.ParseRange(text, zone)
	return first, end.Add(-time.Nanosecond), err
}
