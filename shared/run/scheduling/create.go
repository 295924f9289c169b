package scheduling

import (
	"cmp"
	"context"
	"errors"
	"time"

	"ferry/shared/run"
	"ferry/shared/run/store"
)

// What woke the scheduler, as a scheduled run's Cause records it.
const (
	ViaRule  = "rule"
	ViaSweep = "sweep"
)

const (
	// batchRuns is how many runs one transaction makes: within its 4 MB even when each has all the parameters that it may.
	batchRuns = 50

	// maxBatches keeps one long outage or backfill from taking a whole sweep.
	maxBatches = 40
)

// expand makes the runs of the fire times that have come. The job's new position is written with them
// or after them, so a fire time gets one run whoever else is expanding, editing or pausing the job.
func (e *Engine) expand(ctx context.Context, key run.Key, via string) (p *run.DeployedJob, hints Hints, err error) {
	now := e.Now()
	for range maxBatches {
		var runs []*run.Run
		tries := 0
		p, err = store.UpdateWith(ctx, e.Store, key, func(p *run.DeployedJob) ([]store.Write, error) {
			if runs = nil; !p.Firing(now) {
				return nil, nil
			}
			calendar, err := calendarOf(p)
			if err != nil {
				return nil, err
			}
			runs = p.Expand(calendar, via, now, batchRuns)
			tries++
			if tries > 2 {
				// A job that was deleted and added again on a slow clock can meet its own runs.
				if runs, err = e.absent(ctx, runs); err != nil {
					return nil, err
				}
			}
			if err := e.keepInOrder(ctx, runs...); err != nil {
				return nil, err
			}
			return e.enqueue(ctx, p, runs, now)
		})
		if err != nil {
			return nil, hints, err
		}
		for _, r := range runs {
			hints.note(r, now)
		}
		if !p.Firing(now) {
			break
		}
	}
	return p, hints, nil
}

func (e *Engine) absent(ctx context.Context, runs []*run.Run) (left []*run.Run, err error) {
	for _, r := range runs {
		if _, err := e.Run(ctx, r.Key); errors.Is(err, store.ErrNotFound) {
			left = append(left, r)
		} else if err != nil && !store.IsUnreadable(err) {
			return nil, err
		}
	}
	return left, nil
}

// enqueue readies the runs of fire times and returns the writes that are left to store them. A single one, which
// is the usual case, is stored at once for half the price of a transaction: its id keeps it from being made twice.
func (e *Engine) enqueue(ctx context.Context, p *run.DeployedJob, runs []*run.Run, now time.Time) ([]store.Write, error) {
	ahead, idle, err := e.firstLive(ctx, p.Key)
	if err == nil && ahead != nil && ahead.Overdue(now) && !ahead.Late {
		_, err = store.Update(ctx, e.Store, ahead.Key, func(r *run.Run) error { r.CheckTimers(now); return nil })
	}
	if store.IsUnreadable(err) && !p.SkipsOverlap() {
		err = nil // It holds up the runs, but they are made.
	}
	if err != nil {
		return nil, err
	}
	for _, r := range runs {
		r.SkipBehind(ahead, now)
	}
	if len(runs) != 1 || runs[0].State == run.Missed || !runs[0].Covers.IsZero() {
		return store.Insert(e.Store, runs...), nil
	}
	if idle {
		runs[0].Reserve()
	}
	if err := e.Commit(ctx, store.Insert(e.Store, runs...)...); !errors.Is(err, store.ErrConflict) {
		return nil, err
	}
	if left, err := e.absent(ctx, runs); err != nil || len(left) > 0 { // The conflict may have been with a transaction that failed.
		return nil, cmp.Or(err, store.ErrConflict)
	}
	return nil, nil
}

// firstLive returns the first run in a job's queue that is not a backfill's, if any, and whether the queue is empty.
func (e *Engine) firstLive(ctx context.Context, key run.Key) (first *run.Run, idle bool, err error) {
	idle = true
	for other, err := range e.Queue(ctx, key, run.RankStarted, run.RankOverlap) {
		if err != nil {
			return nil, false, err
		}
		if other.Trigger != run.ByBackfill {
			return other, false, nil
		}
		if idle = false; !other.HoldsLock {
			break
		}
	}
	return nil, idle, nil
}

// Trigger makes a run of a job outside its schedule, also of a paused one. If the request has
// made one before, it returns that run.
func (e *Engine) Trigger(ctx context.Context, owner, name string, req run.Request) (*run.Run, error) {
	p, err := e.Job(ctx, owner, name)
	if err != nil {
		return nil, err
	}
	r, _, err := e.Start(ctx, p, req)
	return r, err
}

// Start is Trigger for a deployed job that has been read already.
func (e *Engine) Start(ctx context.Context, p *run.DeployedJob, req run.Request) (r *run.Run, hints Hints, err error) {
	tooLong := run.CheckParams(req.Params, req.Literals)
	if tooLong != nil && req.Trigger != run.ByEvent {
		return nil, hints, tooLong
	}
	calendar, err := calendarOf(p)
	if err != nil {
		return nil, hints, err
	}
	now := e.Now()
	r = p.NewRun(req, calendar, now)
	if refusal := cmp.Or(req.Refusal, tooLong); refusal != nil { // An event has no caller to hear it.
		r.Refuse(refusal, now)
	} else if req.Blocked != nil {
		r.Hold(*req.Blocked, now)
	} else if err := e.keepInOrder(ctx, r); err != nil {
		return nil, hints, err
	}
	if p.SkipsOverlap() {
		ahead, _, err := e.firstLive(ctx, p.Key)
		if err != nil {
			return nil, hints, err
		}
		r.SkipBehind(ahead, now)
	}
	err = store.RetryConflicts(ctx, func() error {
		err := e.Commit(ctx, store.Insert(e.Store, r)...)
		if errors.Is(err, store.ErrConflict) {
			if made, readErr := e.Run(ctx, r.Key); !errors.Is(readErr, store.ErrNotFound) {
				r, err = made, readErr
			}
		}
		return err
	})
	if err != nil {
		return nil, hints, err
	}
	hints.note(r, now)
	return r, hints, nil
}
