package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"ferry/shared/run"
	"ferry/shared/run/store"
)

const (
	// overdueAfter is how long a fire time may go without a run before the scheduler counts as silent.
	overdueAfter = 5 * time.Minute

	// A job is warned of while one record in dirtyShare is dirty, and for backfillMemory after a backfill has failed.
	dirtyShare     = 10
	backfillMemory = 7 * 24 * time.Hour

	// fewJobs is how many jobs cost less to read one by one than the statuses of all.
	fewJobs = 6

	// listingReads is how many jobs' runs are read at once.
	listingReads = 32
)

// Health sums up a job.
type Health string

// The kinds of health, from the worst.
const (
	Failing Health = "failing" // It cannot be read or hear its events, or its latest run with an outcome did not succeed.
	Late    Health = "late"    // A run should have succeeded by now, or a fire time has no run.
	Warning Health = "warning" // A run is being tried again after a failure or was cancelled part-way, or its table lacks data and Problem says why.
	OK      Health = "ok"
	Idle    Health = "idle" // No run has an outcome.
)

// health judges a job's runs, and returns the one to blame, if any.
func health(runs []*run.Run, paused bool, now time.Time) (Health, *run.Run) {
	var late, outcome, stopped *run.Run // Of the late runs the oldest, behind which the others wait.
	for _, r := range run.Latest(runs, now) {
		if r.HasOutcome() {
			outcome = r
			break
		}
		if r.Overdue(now) {
			late = r
		}
		if stopped == nil && r.State == run.Cancelled && r.Attempt > 0 && r.Trigger != run.ByBackfill {
			stopped = r
		}
	}
	for _, r := range runs {
		if !r.State.Ended() && r.Overdue(now) && (late == nil || late.State.Ended() || r.Cyctime.Before(late.Cyctime)) {
			late = r
		}
	}
	retrying := slices.IndexFunc(runs, isBeingRetried)
	switch {
	case outcome != nil && outcome.State != run.Succeeded:
		return Failing, outcome
	case late != nil:
		return Late, late
	case retrying >= 0: // Its retries may take hours to fail too.
		return Warning, runs[retrying]
	case stopped != nil && !paused && !slices.ContainsFunc(runs, isAtWork):
		return Warning, stopped
	case outcome == nil:
		return Idle, nil
	case outcome.Result.Dirty > 0 && outcome.Result.Dirty*dirtyShare >= outcome.Result.Read:
		return Warning, outcome
	}
	return OK, nil
}

// isBeingRetried holds from a failed attempt until the run ends, also while a later attempt waits or works.
// A stream's run never ends, so it has recovered once it works again.
func isBeingRetried(r *run.Run) bool {
	return r.Error != "" && !r.State.Ended() && (!r.Stream || r.State == run.Retrying)
}

func isAtWork(r *run.Run) bool { return r.State == run.Running && r.Trigger != run.ByBackfill }

// assessment judges jobs also by their backfills and their upstream jobs.
type assessment struct {
	graph     graph
	runs      map[string][]*run.Run
	backfills []*run.Backfill // Newest first.
	now       time.Time
	views     map[string]*Job
}

func (a assessment) view(name string) *Job {
	if a.views[name] != nil {
		return a.views[name]
	}
	view := new(viewJob(a.graph[name], a.runs[name], a.now))
	a.views[name], view.Upstream = view, a.graph.upstream(name)
	warning := cmp.Or(a.upstreamWarning(view), a.backfillWarning(name))
	if missing := a.graph.missing(name); len(missing) > 0 {
		warning = fmt.Sprintf("its upstream job %s does not exist", missing[0])
		view.Problem = cmp.Or(view.Problem, warning)
	}
	if warning != "" && (view.Health == OK || view.Health == Idle) {
		view.Health, view.Problem = Warning, warning
	}
	return view
}

func (a assessment) upstreamWarning(view *Job) string {
	for _, name := range view.Upstream {
		if a.graph[name] == nil || view.Paused {
			continue
		}
		switch upstream := a.view(name); {
		case upstream.Health == Failing, upstream.Health == Late:
			view.starved = fmt.Sprintf("its upstream job %s is %s", name, upstream.Health)
		case upstream.Health == Warning && upstream.Culprit != nil && upstream.Culprit.State == run.Cancelled:
			view.starved = fmt.Sprintf("the latest run of its upstream job %s was cancelled", name)
		case upstream.Health == Warning && upstream.Culprit != nil && !upstream.Culprit.State.Ended():
			view.starved = fmt.Sprintf("its upstream job %s is being retried", name)
		case upstream.Paused:
			view.starved = fmt.Sprintf("its upstream job %s is paused", name)
		default:
			view.starved = cmp.Or(view.starved, upstream.starved)
		}
	}
	return view.starved
}

func (a assessment) backfillWarning(name string) string {
	at := slices.IndexFunc(a.backfills, func(b *run.Backfill) bool { return b.Job() == name })
	if at < 0 || a.backfills[at].State != run.Failed || a.now.Sub(a.backfills[at].Ended) > backfillMemory {
		return ""
	}
	b := a.backfills[at]
	return fmt.Sprintf("its backfill %s has failed: %s", b.ID, viewBackfill(b, b.Summary).Tally())
}

// latestRuns returns the latest and the unfinished runs of some jobs. Those of many come from their statuses,
// in a few calls. A job whose status is missing or behind is read by itself.
func (c *Control) latestRuns(ctx context.Context, g graph, names []string) (map[string][]*run.Run, error) {
	runs := map[string][]*run.Run{}
	if len(names) > fewJobs {
		// In this order, since a run that ends moves from the one to the other.
		busy, err := c.store.Busy(ctx, c.Owner)
		if err != nil {
			return nil, err
		}
		statuses, err := c.store.Statuses(ctx, c.Owner)
		if err != nil {
			return nil, err
		}
		for _, r := range busy {
			runs[r.Job()] = append(runs[r.Job()], r)
		}
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			if statuses[name] == nil {
				return false
			}
			runs[name] = merged(runs[name], statuses[name].Recent)
			return hasLastFireTime(g[name], runs[name])
		})
	}
	exact := make([][]*run.Run, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(listingReads)
	for i, name := range names {
		group.Go(func() (err error) {
			exact[i], err = c.latestRunsOf(ctx, name)
			return err
		})
	}
	err := group.Wait()
	for i, name := range names {
		runs[name] = exact[i]
	}
	return runs, err
}

func (c *Control) latestRunsOf(ctx context.Context, name string) ([]*run.Run, error) {
	var unfinished []*run.Run
	for r, err := range c.store.Queue(ctx, c.key(name), run.RankStarted, run.RankOverlap) {
		if store.IsUnreadable(err) || len(unfinished) == run.RecentRuns {
			break
		}
		if err != nil {
			return nil, err
		}
		unfinished = append(unfinished, r)
	}
	latest, err := c.store.Latest(ctx, c.Owner, name)
	return merged(latest, unfinished), err
}

// merged adds to runs those of others that it lacks.
func merged(runs, others []*run.Run) []*run.Run {
	for _, other := range others {
		if !slices.ContainsFunc(runs, func(r *run.Run) bool { return r.ID == other.ID }) {
			runs = append(runs, other)
		}
	}
	return runs
}

// hasLastFireTime reports whether runs reach the job's last fire time. They do not if the runner of that
// one died between ending it and updating the status.
func hasLastFireTime(p *run.DeployedJob, runs []*run.Run) bool {
	return p.Last.IsZero() || slices.ContainsFunc(runs, func(r *run.Run) bool { return !r.Cyctime.Before(p.Last) })
}
