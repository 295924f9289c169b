package store

import (
	"context"
	"fmt"
	"iter"
	"time"

	"ferry/shared/base/collect"
	"ferry/shared/run"
)

// Run returns a run as it is now, or ErrNotFound.
func (s *Store) Run(ctx context.Context, key run.Key) (*run.Run, error) {
	r, _, err := load[run.Run](ctx, s, key)
	return r, err
}

// History returns a job's runs by cyctime, newest first, exactly as they are now. The bounds are included
// and may be zero, as may the limit.
func (s *Store) History(ctx context.Context, owner, name string, from, to time.Time, limit int) ([]*run.Run, error) {
	q := runsBetween(owner, name, from, to)
	q.descending, q.page = true, limit
	return s.list(ctx, name, q)
}

// AllRuns yields the whole of a job's History, and reads no further than the caller goes.
func (s *Store) AllRuns(ctx context.Context, owner, name string) iter.Seq2[*run.Run, error] {
	q := runsBetween(owner, name, time.Time{}, time.Time{})
	q.descending = true
	return mapItems(ctx, s, q, func(it item) (*run.Run, error) { return runOf(it), nil })
}

// Unfinished returns a job's unfinished runs, in the order in which they are served.
func (s *Store) Unfinished(ctx context.Context, owner, name string) ([]*run.Run, error) {
	return s.list(ctx, name, keyRange{index: byQueue, partition: jobPartition(owner, name)})
}

func runsBetween(owner, name string, from, to time.Time) keyRange {
	q := prefixed(byKey, jobPartition(owner, name), runPrefix)
	if !from.IsZero() {
		q.from = runPrefix + run.Stamp(from)
	}
	if !to.IsZero() {
		q.to = runPrefix + run.Stamp(to) + last
	}
	return q
}

// Queue yields the unfinished runs of key's job from one rank to another, as they are now.
func (s *Store) Queue(ctx context.Context, key run.Key, from, to string) iter.Seq2[*run.Run, error] {
	return mapItems(ctx, s, keyRange{index: byQueue, partition: jobPartition(key.Owner, key.Job()), from: from, to: to + last, page: 8}, decode[run.Run])
}

func (s *Store) collect(ctx context.Context, q keyRange, limit int) ([]item, error) {
	var items []item
	for it, err := range s.query(ctx, q) {
		if err != nil {
			return nil, err
		}
		if items = append(items, it); len(items) == limit {
			break
		}
	}
	return items, nil
}

// list returns a job's runs, up to one page of them if the keyRange has a size for that.
func (s *Store) list(ctx context.Context, name string, q keyRange) ([]*run.Run, error) {
	items, err := s.collect(ctx, q, q.page)
	if err != nil {
		return nil, fmt.Errorf("list the runs of %s: %w", name, err)
	}
	return collect.Map(items, runOf), nil
}

// runOf gives a run that cannot be read its key and an Error.
func runOf(it item) *run.Run {
	r, err := decode[run.Run](it)
	if err != nil {
		return &run.Run{Key: it.key(), Error: err.Error()}
	}
	return r
}

// Lock returns the write by which a run takes the turn of key's job. It fails if another has done so since this call.
func (s *Store) Lock(ctx context.Context, key run.Key) ([]Write, error) {
	return s.lock(ctx, address{jobPartition(key.Owner, key.Job()), "gate"})
}

// LockGraph returns a write that fails if another caller has committed its own since this call.
func (s *Store) LockGraph(ctx context.Context, owner string) ([]Write, error) {
	return s.lock(ctx, address{owner + "#graph", "lock"})
}

func (s *Store) lock(ctx context.Context, at address) ([]Write, error) {
	old, err := s.get(ctx, at)
	return []Write{{item: newItem(at, nil), ifRev: old.Rev}}, err
}

// Alone reports whether a run is its job's only unfinished one. It reads the queue from the back, so that
// it cannot miss a run that is moving to the front.
func (s *Store) Alone(ctx context.Context, key run.Key) (bool, error) {
	items, err := s.collect(ctx, keyRange{index: byQueue, partition: jobPartition(key.Owner, key.Job()), descending: true, page: 2}, 2)
	return len(items) == 1 && items[0].key() == key, err
}

// RunsUpTo yields a job's runs with cyctimes up to a time, the latest first.
func (s *Store) RunsUpTo(ctx context.Context, owner, name string, to time.Time) iter.Seq2[*run.Run, error] {
	q := runsBetween(owner, name, time.Time{}, to)
	q.descending, q.page = true, 32
	return mapItems(ctx, s, q, decode[run.Run])
}

// RunsAfter yields a job's runs with cyctimes after a time.
func (s *Store) RunsAfter(ctx context.Context, owner, name string, after time.Time, latestFirst bool) iter.Seq2[*run.Run, error] {
	q := runsBetween(owner, name, after.Add(time.Second), time.Time{})
	q.descending, q.page = latestFirst, 8
	return mapItems(ctx, s, q, decode[run.Run])
}
