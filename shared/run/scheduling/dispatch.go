package scheduling

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"ferry/shared/run"
	"ferry/shared/run/store"
)

const (
	// patience is how many sweeps in a row start runners for a run that none claims, before they slow down.
	patience = 3

	firstBackoff = 2 * time.Minute
	maxBackoff   = 30 * time.Minute

	// explainedRuns is how many ready runs of each priority are told why nothing claims them.
	explainedRuns = 500
)

// Dispatch returns the runs to start a runner for: one for each free slot, live work first. It writes nothing,
// since the claim decides: a runner that comes late or twice takes other work or leaves.
// While runners claim nothing, only work that a person has just asked for gets one.
func (e *Engine) Dispatch(ctx context.Context, work []store.Work, asked bool) ([]store.Work, error) {
	picked, b, err := e.pick(ctx, work)
	if !asked && b.Count >= patience && e.Now().Before(b.Until.Add(firstBackoff)) { // The sweep has until then to try one.
		return nil, err
	}
	return picked, err
}

// DispatchDue is Dispatch for the sweep. When the same run stays first although slots are free, runners cannot
// be reaching the table. It then starts one runner at growing intervals, and says so on the runs.
func (e *Engine) DispatchDue(ctx context.Context, work []store.Work) ([]store.Work, error) {
	picked, b, err := e.pick(ctx, work)
	now := e.Now()
	if len(picked) == 0 || now.Sub(picked[0].Since) < time.Minute && b.Count < patience {
		return picked, err
	}
	if first := picked[0]; b.Work.Key != first.Key || !b.Work.Since.Equal(first.Since) {
		b = store.Backoff{Work: first}
	} else if now.Before(b.Until) {
		return nil, nil
	}
	if b.Count++; b.Count < patience {
		return picked, e.SaveBackoff(ctx, b)
	}
	b.Until = now.Add(min(firstBackoff<<min(b.Count-patience, 8), maxBackoff) - 10*time.Second) // Sweeps are not exactly a minute apart.
	return picked[:1], errors.Join(e.SaveBackoff(ctx, b), e.explainUnclaimed(ctx))
}

func (e *Engine) pick(ctx context.Context, work []store.Work) (picked []store.Work, b store.Backoff, err error) {
	if len(work) == 0 {
		return nil, b, nil
	}
	capacity, err := e.Capacity(ctx)
	free, background := capacity.Free()
	for _, priority := range []run.Priority{run.Live, run.Background} {
		if priority == run.Background {
			free = min(free, len(picked)+background)
		}
		for _, w := range work {
			if w.Priority == priority && len(picked) < free && !slices.ContainsFunc(picked, func(p store.Work) bool { return p.Key == w.Key }) {
				picked = append(picked, w)
			}
		}
	}
	return picked, capacity.Backoff, err
}

func (e *Engine) explainUnclaimed(ctx context.Context) error {
	var group errgroup.Group
	group.SetLimit(8)
	for _, priority := range []run.Priority{run.Live, run.Background} {
		work, err := e.Ready(ctx, priority, explainedRuns)
		if err != nil {
			return errors.Join(err, group.Wait())
		}
		for _, w := range work {
			group.Go(func() error {
				_, err := store.Update(ctx, e.Store, w.Key, func(r *run.Run) error { r.ExplainUnclaimed(e.Now()); return nil })
				if store.IsUnreadable(err) {
					return nil
				}
				return ignoreNotFound(err)
			})
		}
	}
	return group.Wait()
}
