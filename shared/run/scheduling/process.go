package scheduling

import (
	"context"
	"errors"
	"slices"
	"time"

	"ferry/shared/run"
	"ferry/shared/run/store"
)

// Process does whatever a job, run or backfill is due for, short of running it or sending its notices.
// Anyone may call it at any time. The hints are good also when it fails.
func (e *Engine) Process(ctx context.Context, key run.Key, via string) (hints Hints, err error) {
	switch {
	case key.IsJob():
		var p *run.DeployedJob
		if p, hints, err = e.expand(ctx, key, via); err == nil && p.RulesDue(e.Now()) {
			hints.Rules = append(hints.Rules, key)
		}
		if err == nil && p.Paused {
			err = e.announcePause(ctx, p, &hints)
		}
	case key.IsBackfill():
		hints, err = e.processBackfill(ctx, key)
	default:
		hints, err = e.processRun(ctx, key)
	}
	return hints, e.deferIfUnreadable(ctx, key, e.PostponeDue, ignoreNotFound(err))
}

func ignoreNotFound(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

func (e *Engine) processRun(ctx context.Context, key run.Key) (Hints, error) {
	r, err := store.Update(ctx, e.Store, key, func(r *run.Run) error { r.CheckTimers(e.Now()); return nil })
	if err != nil {
		return Hints{}, err
	}
	return e.FollowUp(ctx, r)
}

// FollowUp passes on the news of a run that has just been read or saved: to the runs and jobs that wait for it,
// its backfill and its job's status. The hints are good also when it fails.
func (e *Engine) FollowUp(ctx context.Context, r *run.Run) (hints Hints, err error) {
	hints.note(r, e.Now())
	owed := r.FollowUp != run.FollowUp{}
	if !owed && r.State != run.Succeeded {
		return hints, e.reopenBackfill(ctx, r)
	}
	err = errors.Join(e.wakeNext(ctx, r.Key, &hints), e.tellFollowers(ctx, r, &hints), e.UpdateStatus(ctx, r.Key, r), e.reopenBackfill(ctx, r))
	if err == nil && r.Trigger == run.ByBackfill {
		err = ignoreNotFound(e.endBackfill(ctx, run.Key{Owner: r.Owner, ID: r.Cause}, &hints))
	}
	if err != nil || !owed {
		return hints, err
	}
	_, err = store.Update(ctx, e.Store, r.Key, func(current *run.Run) error {
		if current.FollowUp == r.FollowUp {
			current.FollowUp = run.FollowUp{}
		}
		return nil
	})
	return hints, err
}

// wakeNext wakes the runs of key's job whose turn has come.
func (e *Engine) wakeNext(ctx context.Context, key run.Key, hints *Hints) error {
	var ahead []*run.Run
	for r, err := range e.Queue(ctx, key, run.RankStarted, run.RankBackfill) {
		if err != nil || !r.HoldsLock && !r.CanRunBeside(ahead) {
			return err
		}
		if !r.HoldsLock && r.Upstream == "" {
			if _, err := e.wake(ctx, r.Key, false, hints); err != nil {
				return err
			}
		}
		ahead = append(ahead, r)
	}
	return nil
}

// wake wakes a run, a blocked one only if unblock is set, and returns it.
func (e *Engine) wake(ctx context.Context, key run.Key, unblock bool, hints *Hints) (*run.Run, error) {
	now := e.Now()
	r, err := store.Update(ctx, e.Store, key, func(r *run.Run) error {
		if unblock || r.State != run.Blocked {
			r.Wake(now)
		}
		return nil
	})
	if err == nil {
		hints.note(r, now)
	}
	return r, ignoreNotFound(err)
}

// tellFollowers starts the jobs that run after an ended run and wakes the runs that wait for it.
// One that fails does not keep the news from the rest.
func (e *Engine) tellFollowers(ctx context.Context, r *run.Run, hints *Hints) (failures error) {
	for f, err := range e.Followers(ctx, r.Key) {
		if err == nil && f.IsJob() {
			err = e.startAfter(ctx, r, f.ID, hints)
		} else if err == nil {
			err = e.wakeFollower(ctx, r, f, hints)
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

func (e *Engine) startAfter(ctx context.Context, r *run.Run, name string, hints *Hints) error {
	if r.FollowUp.StartFollowers == "" {
		return nil
	}
	p, err := e.Job(ctx, r.Owner, name)
	if err != nil || !p.Active() || !slices.Contains(p.Policy.After, r.Job()) {
		return ignoreNotFound(err)
	}
	_, more, err := e.Start(ctx, p, run.Request{Trigger: run.ByUpstream, Cause: r.ID, Once: r.FollowUp.StartFollowers, Cyctime: r.Cyctime, Yes: r.Confirmed})
	hints.Add(more)
	return err
}

func (e *Engine) wakeFollower(ctx context.Context, r *run.Run, f store.Follower, hints *Hints) error {
	if r.Cyctime.Before(f.From) || r.Cyctime.After(f.To) {
		return nil
	}
	woken, err := e.wake(ctx, f.Key, r.State == run.Succeeded, hints)
	if err != nil || woken != nil && woken.State == run.Blocked {
		return err
	}
	return e.RemoveFollower(ctx, f)
}

// unreadableDelay is how long an item that cannot be dealt with stays out of the way of the others.
const unreadableDelay = 15 * time.Minute

// deferIfUnreadable passes err through. If an unreadable item caused it, key is first postponed, since it
// would otherwise stay first among those that are due.
func (e *Engine) deferIfUnreadable(ctx context.Context, key run.Key, postpone func(context.Context, run.Key, time.Time) error, err error) error {
	if !store.IsUnreadable(err) {
		return err
	}
	return errors.Join(err, postpone(ctx, key, e.Now().Add(unreadableDelay)))
}
