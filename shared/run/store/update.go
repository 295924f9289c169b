package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/run"
)

// NotFound is the error for a key that names nothing.
func NotFound(key run.Key) error {
	kind := "run"
	if key.IsJob() {
		kind = "job"
	} else if key.IsBackfill() {
		kind = "backfill"
	}
	return fault.Invalidf("%s %q of owner %s: %w", kind, key.ID, key.Owner, ErrNotFound)
}

func holds[T value](key run.Key) bool {
	switch any((*T)(nil)).(type) {
	case *run.DeployedJob:
		return key.IsJob()
	case *run.Backfill:
		return key.IsBackfill()
	}
	return !key.IsJob() && !key.IsBackfill()
}

// load reads a value consistently. It returns the item also when that is unreadable.
func load[T value](ctx context.Context, s *Store, key run.Key) (*T, item, error) {
	if err := key.Check(); err != nil {
		return nil, item{}, err
	}
	if !holds[T](key) {
		return nil, item{}, fault.Invalidf("%q is not the id of the right kind of thing (a run's looks like JOB@20270102T020000Z): %w", key.ID, ErrNotFound)
	}
	it, err := s.get(ctx, addressOf(key))
	if err != nil {
		return nil, it, fmt.Errorf("read %s: %w", key.ID, err)
	}
	if it.Rev == "" {
		return nil, it, NotFound(key)
	}
	v, err := decode[T](it)
	return v, it, err
}

// UpdateWith applies a change to a value and saves it, in one transaction with the writes that the change
// returns. The change is made again, on a fresh value, whenever another writer comes first.
func UpdateWith[T value](ctx context.Context, s *Store, key run.Key, change func(*T) ([]Write, error)) (v *T, err error) {
	err = RetryConflicts(ctx, func() error {
		var old item
		remembered := s.claimed.Load()
		if remembered != nil && remembered.address == addressOf(key) && holds[T](key) && s.claimed.CompareAndSwap(remembered, nil) {
			old = *remembered
			v, err = decode[T](old)
		} else {
			remembered = nil
			v, old, err = load[T](ctx, s, key)
		}
		if err != nil {
			return err
		}
		others, err := change(v)
		it := encode(s, v)
		if err != nil || it.Body == old.Body && len(others) == 0 {
			if remembered != nil {
				return ErrConflict // No write will show whether it was still current.
			}
			return err
		}
		if err := s.Commit(ctx, append([]Write{{item: it, ifRev: old.Rev}}, others...)...); err != nil {
			return fmt.Errorf("save %s: %w", key.ID, err)
		}
		if r, ok := any(v).(*run.Run); ok && r.Lease != "" {
			s.claimed.Store(&it)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return v, nil
}

// Update applies a change to a value and saves it, as UpdateWith does.
func Update[T value](ctx context.Context, s *Store, key run.Key, change func(*T) error) (*T, error) {
	return UpdateWith(ctx, s, key, func(v *T) ([]Write, error) { return nil, change(v) })
}

// mapItems yields what convert makes of each item of a keyRange. It goes on after one that convert refuses.
func mapItems[T any](ctx context.Context, s *Store, q keyRange, convert func(item) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for it, err := range s.query(ctx, q) {
			var v T
			if err == nil {
				v, err = convert(it)
			}
			if !yield(v, err) {
				return
			}
		}
	}
}

// IsUnreadable reports whether err is caused by an *UnreadableError.
func IsUnreadable(err error) bool {
	_, ok := errors.AsType[*UnreadableError](err)
	return ok
}

// Insert returns the writes that store values which do not exist yet.
func Insert[T value](s *Store, values ...*T) []Write {
	return collect.Map(values, func(v *T) Write { return Write{item: encode(s, v)} })
}

// updateBody is Update for a small item that no key names. One that is absent or damaged starts as zero.
func updateBody[T any](ctx context.Context, s *Store, at address, expires time.Time, change func(*T)) error {
	return RetryConflicts(ctx, func() error {
		old, err := s.get(ctx, at)
		if err != nil {
			return err
		}
		var body T
		if err := old.unmarshal(&body); err != nil && !isDamaged(err) {
			return err
		}
		before := newItem(at, body).Body
		change(&body)
		if it := newItem(at, body); it.Body != before {
			return s.Commit(ctx, Write{item: it.expiring(expires), ifRev: old.Rev})
		}
		return nil
	})
}
