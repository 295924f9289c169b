package scheduling

import (
	"context"
	"errors"
	"fmt"

	"ferry/shared/base/fault"
	"ferry/shared/data/tally"
	"ferry/shared/run"
	"ferry/shared/run/store"
)

// Claim takes a run for a runner, and a slot for it unless the runner's will do. The runner has the run if
// its Lease is token. Otherwise it was not ready, or has been set aside or ended instead.
func (e *Engine) Claim(ctx context.Context, key run.Key, token string, slot *store.Slot) (*run.Run, error) {
	var refusal error
	r, err := store.UpdateWith(ctx, e.Store, key, func(r *run.Run) (lock []store.Write, err error) {
		now := e.Now()
		if r.Lease == token || !r.Ready(now) || r.Abandon(now) {
			return nil, nil
		}
		if !r.HoldsLock {
			var obstacle *run.Obstacle
			if lock, obstacle, refusal = e.admit(ctx, r); refusal != nil {
				return nil, refusal
			}
			if obstacle != nil {
				r.Hold(*obstacle, now)
				return nil, nil
			}
		}
		if err := slot.Take(ctx, r.Priority()); err != nil {
			return nil, err
		}
		r.Claim(token, now)
		return lock, nil
	})
	if err != nil && refusal != nil && !store.IsUnreadable(err) {
		// Were it to fail every time, it would stop each runner at the head of the queue that all owners share.
		return nil, errors.Join(err, e.PostponeWork(ctx, key, e.Now()))
	}
	return r, e.deferIfUnreadable(ctx, key, e.PostponeWork, err)
}

// admit decides whether a run may start. If so it returns the write of the job's lock, which fails should
// another run have started since this one looked at the queue.
func (e *Engine) admit(ctx context.Context, r *run.Run) (lock []store.Write, obstacle *run.Obstacle, err error) {
	free := r.Overlaps()
	if r.Reserved {
		free, err = e.Alone(ctx, r.Key)
	}
	if !free && err == nil {
		if lock, err = e.Lock(ctx, r.Key); err == nil {
			obstacle, err = e.turn(ctx, r)
		}
	}
	if obstacle != nil || err != nil {
		return nil, obstacle, err
	}
	if obstacle, err = e.awaitUpstream(ctx, r); obstacle == nil && err == nil {
		obstacle, err = e.overtaken(ctx, r)
	}
	return lock, obstacle, err
}

// turn returns the obstacle of a run that goes before r in its job's queue, or nil.
func (e *Engine) turn(ctx context.Context, r *run.Run) (*run.Obstacle, error) {
	var ahead []*run.Run
	passed := false
	for other, err := range e.Queue(ctx, r.Key, run.RankStarted, run.RankBackfill) {
		switch {
		case err != nil:
			return nil, err
		case other.ID == r.ID && r.Reserved: // It is ranked with the started runs, so one of them may follow it.
			passed = true
		case other.ID == r.ID, passed && !other.HoldsLock && !other.Reserved:
			return nil, nil
		case !passed || other.HoldsLock:
			if ahead = append(ahead, other); !r.CanRunBeside(ahead) {
				return run.BehindInQueue(other), nil
			}
		}
	}
	return nil, nil
}

// Renew extends a claim and records its progress. It returns fault.ErrFenced if the claim is lost.
func (e *Engine) Renew(ctx context.Context, key run.Key, token string, progress tally.Result) (*run.Run, error) {
	return store.Update(ctx, e.Store, key, func(r *run.Run) error { return r.Renew(token, progress, e.Now()) })
}

// Settle gives up a claim with its outcome, as run.Run.Settle does. FollowUp then passes the news on.
//
// An ended run usually records that this is owed, so that the sweep does it should the runner die. That takes five
// writes, which the usual run saves: it succeeded on schedule, and no other job or run is known to wait for it.
func (e *Engine) Settle(ctx context.Context, key run.Key, token string, result tally.Result, outcome error) (*run.Run, error) {
	return store.Update(ctx, e.Store, key, func(r *run.Run) error {
		reserved := r.Reserved && r.Fence == 1
		if err := r.Settle(token, result, outcome, e.Now()); err != nil || !reserved || r.State != run.Succeeded {
			return err
		}
		for range e.Followers(ctx, key) { // A failure to read them counts as one.
			return nil
		}
		r.FollowUp = run.FollowUp{}
		return nil
	})
}

// Checkpoints is a sink.CheckpointStore in the run's own item.
type Checkpoints struct {
	table *store.Store
	key   run.Key
	token string
}

// Checkpoints returns the checkpoint store of a claim.
func (e *Engine) Checkpoints(key run.Key, token string) Checkpoints {
	return Checkpoints{e.Store, key, token}
}

// Load implements sink.CheckpointStore.
func (c Checkpoints) Load(ctx context.Context) ([]byte, error) {
	r, err := c.table.Run(ctx, c.key)
	if errors.Is(err, store.ErrNotFound) || err == nil && r.Lease != c.token {
		return nil, fault.ErrFenced
	} else if err != nil {
		return nil, err
	}
	return r.Checkpoint, nil
}

// Save implements sink.CheckpointStore.
func (c Checkpoints) Save(ctx context.Context, data []byte) error {
	if len(data) > run.MaxCheckpoint {
		return fault.Permanent(fmt.Errorf("the checkpoint is %d KB long and a run holds %d KB: let Ferry keep its ledger table in the target", len(data)>>10, run.MaxCheckpoint>>10))
	}
	_, err := store.Update(ctx, c.table, c.key, func(r *run.Run) error {
		if r.Lease != c.token {
			return fault.ErrFenced
		}
		r.Checkpoint = data
		return nil
	})
	if errors.Is(err, store.ErrNotFound) {
		return fault.ErrFenced
	}
	return err
}
