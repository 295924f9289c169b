package store

import (
	"context"
	"fmt"
	"slices"

	"ferry/shared/run"
)

// Backfill returns a backfill, or ErrNotFound.
func (s *Store) Backfill(ctx context.Context, key run.Key) (*run.Backfill, error) {
	b, _, err := load[run.Backfill](ctx, s, key)
	return b, err
}

// Backfills returns the readable backfills of a job, or of all the owner's if name is empty, newest first.
func (s *Store) Backfills(ctx context.Context, owner, name string) ([]*run.Backfill, error) {
	q := keyRange{index: byKey, partition: backfillPartition(owner)}
	if name != "" {
		q = prefixed(byKey, q.partition, name+"@")
	}
	var list []*run.Backfill
	for b, err := range mapItems(ctx, s, q, decode[run.Backfill]) {
		if err == nil {
			list = append(list, b)
		} else if !IsUnreadable(err) {
			return nil, fmt.Errorf("list backfills: %w", err)
		}
	}
	slices.SortFunc(list, func(a, b *run.Backfill) int { return b.Created.Compare(a.Created) })
	return list, nil
}

// BackfillRuns returns the runs that a backfill has made so far, oldest first. Its Summarize adds them up.
func (s *Store) BackfillRuns(ctx context.Context, b *run.Backfill) ([]*run.Run, error) {
	from, to := b.Span()
	runs, err := s.History(ctx, b.Owner, b.Job(), from, to, 0)
	slices.Reverse(runs)
	return slices.DeleteFunc(runs, func(r *run.Run) bool { return r.Cause != b.ID }), err
}
