package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"ferry/shared/base/collect"
	"ferry/shared/run"
)

// Filter selects runs. Only Owner is needed.
type Filter struct {
	Owner    string
	Job      string
	States   []run.State
	From, To time.Time // Bounds on FireTime, both included.
	Limit    int       // Zero for all.
}

// inBackfill is where the waiting runs of backfills are listed, since they would bury the other unfinished runs.
const inBackfill run.State = "waiting-backfill"

// listedState returns the state under which the indexes list a run. Queued runs are listed as running,
// because a claim that moved one would write each index twice.
func listedState(r *run.Run) run.State {
	switch {
	case r.State == run.Queued:
		return run.Running
	case r.State == run.Waiting && r.Parallel > 0:
		return inBackfill
	}
	return r.State
}

// listedStates returns where runs in some states may be listed, by this release or an earlier one.
func listedStates(states []run.State) []run.State {
	all := slices.Clone(states)
	if slices.Contains(states, run.Queued) {
		all = append(all, run.Running)
	}
	if slices.Contains(states, run.Waiting) {
		all = append(all, inBackfill)
	}
	return collect.Distinct(all)
}

// foundByCyctime reports whether a run is left out of the index by job. Most runs are: a scheduled run's
// fire time is its cyctime, by which the table itself is sorted.
func foundByCyctime(r *run.Run) bool {
	return r.Trigger == run.BySchedule && (listedState(r) == run.Running || r.State == run.Succeeded)
}

func statePartition(owner, job string, state run.State) string {
	if job == "" {
		return owner + "#" + string(state)
	}
	return owner + "#" + string(state) + "#" + job
}

// Runs lists runs by FireTime, newest first, reading little more than it returns. The latest changes may
// take a moment to show. A run that cannot be read is listed with its key and an Error.
func (s *Store) Runs(ctx context.Context, f Filter) ([]*run.Run, error) {
	if len(f.States) == 0 {
		f.States = run.States
	}
	found, err := s.indexed(ctx, f, listedStates(f.States))
	if err == nil && f.Job != "" {
		if f.Limit > 0 && len(found) == f.Limit { // No earlier run can make the list.
			f.From = found[f.Limit-1].FireTime
		}
		var more []listedRun
		more, err = s.unindexed(ctx, f)
		found = newestFirst(append(more, found...), f.Limit)
	}
	if err != nil {
		return nil, fmt.Errorf("list runs: %w", err)
	}
	return runsOf(found), nil
}

// Busy returns an owner's unfinished runs, other than those that wait in a backfill. It may lag, as Runs does.
func (s *Store) Busy(ctx context.Context, owner string) ([]*run.Run, error) {
	states := []run.State{run.Queued, run.Waiting, run.Running, run.Retrying}
	found, err := s.indexed(ctx, Filter{Owner: owner, States: states}, states)
	return runsOf(found), err
}

// listedRun is a run with its place in a listing, which an unreadable one has too.
type listedRun struct {
	*run.Run
	place string
}

func runsOf(found []listedRun) []*run.Run {
	return collect.Map(found, func(r listedRun) *run.Run { return r.Run })
}

func newestFirst(found []listedRun, limit int) []listedRun {
	slices.SortStableFunc(found, func(a, b listedRun) int { return strings.Compare(b.place, a.place) })
	found = slices.CompactFunc(found, func(a, b listedRun) bool { return a.Key == b.Key }) // Seen in two places.
	return found[:min(len(found), cmp.Or(limit, len(found)))]
}

func (s *Store) indexed(ctx context.Context, f Filter, states []run.State) ([]listedRun, error) {
	q := keyRange{index: byState, to: last, descending: true, page: f.Limit}
	if f.Job != "" {
		q.index = byJob
	}
	if !f.From.IsZero() {
		q.from = instant(f.From)
	}
	if !f.To.IsZero() {
		q.to = instant(f.To) + last
	}
	found := make([][]listedRun, len(states))
	var group errgroup.Group
	for i, state := range states {
		q := q
		q.partition = statePartition(f.Owner, f.Job, state)
		group.Go(func() (err error) {
			found[i], err = s.matching(ctx, q, f, func(*run.Run) bool { return true })
			return err
		})
	}
	err := group.Wait()
	return newestFirst(slices.Concat(found...), f.Limit), err
}

func (s *Store) unindexed(ctx context.Context, f Filter) ([]listedRun, error) {
	q := runsBetween(f.Owner, f.Job, f.From, f.To)
	switch {
	case slices.Contains(f.States, run.Succeeded):
		q.descending = true
		if f.Limit > 0 {
			q.page = max(f.Limit, 32)
		}
	case slices.Contains(listedStates(f.States), run.Running):
		q, f.Limit = keyRange{index: byQueue, partition: q.partition}, 0
	default:
		return nil, nil
	}
	return s.matching(ctx, q, f, func(r *run.Run) bool {
		return foundByCyctime(r) && !r.FireTime.Before(f.From) && (f.To.IsZero() || !r.FireTime.After(f.To))
	})
}

func (s *Store) matching(ctx context.Context, q keyRange, f Filter, wanted func(*run.Run) bool) (found []listedRun, err error) {
	for it, err := range s.query(ctx, q) {
		if err != nil {
			return nil, err
		}
		// An operator can give an item of their own any index key.
		r := runOf(it)
		if r.Owner != f.Owner || r.State != "" && !slices.Contains(f.States, r.State) || !wanted(r) {
			continue
		}
		if found = append(found, listedRun{r, it.Listed}); len(found) == f.Limit {
			break
		}
	}
	return found, nil
}
