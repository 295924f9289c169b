package scheduling

import (
	"context"
	"errors"
	"time"

	"ferry/shared/run"
	"ferry/shared/run/store"
)

// announcePause gives a blocked run to each job that runs after a paused one and has stopped with it.
// Nothing else would tell of that: a job that depends on the paused one has runs of its own to block.
func (e *Engine) announcePause(ctx context.Context, p *run.DeployedJob, hints *Hints) error {
	calendar, _ := p.Calendar() // One that cannot be read has no fire times.
	req := p.MissedRun(calendar, e.Now())
	if req == nil {
		return nil
	}
	for f, err := range e.Followers(ctx, p.Key) {
		if err == nil && f.IsJob() {
			err = e.blockIfStopped(ctx, f.Key, p, *req, hints)
		}
		if err = ignoreNotFound(err); err != nil && !store.IsUnreadable(err) {
			return err
		}
	}
	_, err := store.Update(ctx, e.Store, p.Key, func(current *run.DeployedJob) error {
		if current.FollowersDue.Equal(p.FollowersDue) {
			current.FollowersTold(calendar, e.Now())
		}
		return nil
	})
	return err
}

func (e *Engine) blockIfStopped(ctx context.Context, follower run.Key, paused *run.DeployedJob, req run.Request, hints *Hints) error {
	p, err := e.Job(ctx, follower.Owner, follower.ID)
	if err != nil || !p.Active() || !p.Next.IsZero() || p.Event != "" {
		return err
	}
	for _, name := range p.Policy.After {
		upstream, err := e.Job(ctx, p.Owner, name)
		if !errors.Is(err, store.ErrNotFound) && (err != nil || upstream.Active()) {
			return err
		}
	}
	// A paused job can still be triggered, and its followers then run.
	latest, err := e.History(ctx, p.Owner, p.ID, time.Time{}, time.Time{}, 1)
	if err != nil || len(latest) > 0 && latest[0].RanDuringPause(paused, e.Now()) {
		return err
	}
	_, more, err := e.Start(ctx, p, req)
	hints.Add(more)
	return err
}
