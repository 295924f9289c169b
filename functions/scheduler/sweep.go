package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/cloud/deployment"
	"ferry/shared/cloud/metric"
	"ferry/shared/run"
	"ferry/shared/run/scheduling"
	"ferry/shared/run/store"
)

const (
	// A pass starts no more work after these, so that it is over when the next sweep begins.
	// Whatever is left stays due.
	processTime = 35 * time.Second
	callTime    = 15 * time.Second

	tableCalls = 16 // In flight at once.
	ruleCalls  = 4
)

// sweep does everything that is due. With nothing to do it makes three queries, and now and then looks for saved events.
func (s *scheduler) sweep(ctx context.Context) error {
	cleanupErr := s.startCleanup(ctx)
	keys, listErr := s.store.Due(ctx)
	hints, processErr := s.processEach(ctx, keys, scheduling.ViaSweep)

	var backlog time.Duration
	var waiting []store.Work
	for _, priority := range []run.Priority{run.Live, run.Background} {
		work, err := s.store.Ready(ctx, priority, s.deployment.Slots)
		listErr = errors.Join(listErr, err)
		if priority == run.Live && len(work) > 0 {
			backlog = s.clock.Now().Sub(work[0].Since)
		}
		waiting = append(waiting, work...)
	}
	work, dispatchErr := s.store.DispatchDue(ctx, append(waiting, hints.Work...))
	actErr := errors.Join(dispatchErr, s.act(ctx, work, hints))
	if listErr == nil {
		now := s.clock.Now()
		metric.Emit(s.out, s.deployment.Stack, now, metric.Ticks, 1)
		metric.Emit(s.out, s.deployment.Stack, now, metric.BacklogSeconds, int(backlog.Seconds()))
	}
	return errors.Join(listErr, processErr, actErr, cleanupErr, s.startSavedEvents(ctx))
}

// process sees to some keys without the indexes, which may not show them yet.
func (s *scheduler) process(ctx context.Context, keys []run.Key, via string) error {
	hints, err := s.processEach(ctx, keys, via)
	return errors.Join(err, s.dispatch(ctx, hints, via != scheduling.ViaRule))
}

// dispatch acts on hints outside the sweep. Asked is whether a person's command gave rise to them.
func (s *scheduler) dispatch(ctx context.Context, hints scheduling.Hints, asked bool) error {
	work, err := s.store.Dispatch(ctx, hints.Work, asked)
	return errors.Join(err, s.act(ctx, work, hints))
}

func (s *scheduler) processEach(ctx context.Context, keys []run.Key, via string) (hints scheduling.Hints, err error) {
	var mu sync.Mutex
	err = s.each(ctx, keys, "process", tableCalls, processTime, func(key run.Key) error {
		more, err := s.store.Process(ctx, key, via)
		mu.Lock()
		defer mu.Unlock()
		hints.Add(more)
		return err
	})
	return hints, err
}

func (s *scheduler) act(ctx context.Context, work []store.Work, hints scheduling.Hints) error {
	return errors.Join(
		s.invoke(ctx, s.deployment.Runner, "start a runner for", collect.Map(work, func(w store.Work) run.Key { return w.Key })),
		s.invoke(ctx, s.deployment.OnComplete, "start oncomplete for", hints.Notify),
		s.syncRules(ctx, hints.Rules),
	)
}

func (s *scheduler) invoke(ctx context.Context, function, what string, keys []run.Key) error {
	return s.each(ctx, keys, what, tableCalls, callTime, func(key run.Key) error {
		return deployment.Wake(ctx, s.lambda, function, key)
	})
}

// each does something for every key, several at a time, until the time is up. A failure is logged
// and stops none of the others. The error counts those that were the fault of no one item.
func (s *scheduler) each(ctx context.Context, keys []run.Key, what string, calls int, limit time.Duration, do func(run.Key) error) error {
	starting, stop := context.WithTimeout(ctx, limit)
	defer stop()
	var (
		group  errgroup.Group
		failed atomic.Int32
	)
	group.SetLimit(calls)
	for i, key := range keys {
		if starting.Err() != nil {
			s.log.Info("leaving the rest to the next sweep", "task", what, "left", len(keys)-i)
			break
		}
		group.Go(func() error {
			err := do(key)
			if err == nil {
				return nil
			}
			s.logFor(key).Error("cannot "+what+" it", "error", err)
			if store.IsUnreadable(err) || fault.IsInvalid(err) {
				return nil
			}
			failed.Add(1)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("%s %d of %d items: %w", what, failed.Load(), len(keys), err)
	}
	return nil
}
