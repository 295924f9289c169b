package pipeline

import (
	"cmp"
	"context"

	"ferry/shared/data/keyset"
	"ferry/shared/data/record"
	"ferry/shared/data/state"
	"ferry/shared/sink/mysql"
)

// keyedTarget is a sink that can say which rows a swap would drop.
type keyedTarget interface {
	ScanDropped(ctx context.Context, visit func(key []byte)) error
	AppendKey(dst []byte, places []int, row []record.Value) ([]byte, bool)
}

// absent is what the run is about to remove for lack of a record, by the hashes of keys.
type absent struct {
	rows    keyset.Set
	parents keyset.Set // Of the job's set. Other jobs delete the children of a parent that leaves it.
	found   keyset.Set // Of both, once a record has come.
	text    []byte
}

func (a *absent) err() error {
	return cmp.Or(a.rows.Err(), a.parents.Err(), a.found.Err())
}

func (a *absent) close() {
	a.rows.Close()
	a.parents.Close()
	a.found.Close()
}

// findAbsent fills l.absent, and returns how many records that stands for.
func (l *loader) findAbsent(ctx context.Context) (count int64, err error) {
	if l.pending.SecondReadAll {
		err = l.findReloadable(ctx)
	}
	switch target, ok := l.sink.(keyedTarget); {
	case err != nil || !ok || !l.removesRows() || len(l.sink.Key()) == 0:
	case l.deletes() == nil:
		err = l.findDropped(ctx, target)
	default:
		err = l.findDeleted(ctx)
	}
	if err == nil && l.replacesSet() {
		err = l.findAbsentParents(ctx)
	}
	if count = max(l.absent.rows.Len(), l.absent.parents.Len()); count > 0 || l.pending.SecondRead || l.pending.SecondReadAll {
		l.dropChanges() // The second read may change them.
	}
	return count, cmp.Or(err, l.absent.err())
}

// findDropped finds the rows that the swap would drop, but for those of dirty records, which have come already.
func (l *loader) findDropped(ctx context.Context, target keyedTarget) error {
	for d, err := range l.dirtyRecords(ctx, l.lastCommit().DirtyLog) {
		if err != nil {
			return err
		}
		if key, ok := l.keyOf(d.Record, d.params); ok {
			l.absent.found.Add(keyset.HashBytes(key))
		}
	}
	return target.ScanDropped(ctx, func(key []byte) {
		if hash := keyset.HashBytes(key); !l.absent.found.Has(hash) {
			l.absent.rows.Add(hash)
		}
	})
}

// replacesSet reports whether the load's records take the place of the job's set, which has listed the same ones.
func (l *loader) replacesSet() bool {
	return l.keepsSet() && (l.follower == nil && !l.asksByTime() || l.fullRead) && !l.run.Backfill && l.visits.Changes == nil && !l.visits.Timed
}

func (l *loader) findAbsentParents(ctx context.Context) error {
	draft := l.lastCommit().Set
	current, err := l.sets().Current(ctx, draft.Name)
	if err != nil || current == nil || current.Source != l.setSource() {
		return err
	}
	var listed keyset.Set
	defer listed.Close()
	for row, err := range l.sets().DraftRows(ctx, draft) {
		if err != nil {
			return err
		}
		listed.Add(l.parentKey(row))
	}
	for row, err := range current.Rows(ctx, 0) {
		if err != nil {
			return err
		}
		if key := l.parentKey(row); !listed.Has(key) {
			l.absent.parents.Add(key)
		}
	}
	return listed.Err()
}

func (j *resolvedJob) parentKey(row string) uint64 {
	return keyset.Hash(state.RowKey(row, j.sync.Reader.Publish.Key))
}

// findDeleted finds the rows that deletes would remove, but for those whose own record or parent record says so.
// An element that has left its array may be in another, unless its key names the parent.
// It leaves its findings for the deletes, which then need no scan of their own.
func (l *loader) findDeleted(ctx context.Context) error {
	done := l.lastCommit()
	if !l.readyScan(done) {
		return nil
	}
	staysInArray := l.sync.Reader.Each != nil && l.presence.hasParentInKey()
	return l.findChanges(ctx, done, func(known *keyset.Set, row mysql.StoredRow) {
		leftItsArray := staysInArray && known.Has(parentRead.of(row.Parent))
		if !row.Marked && !leftItsArray && !known.Has(recordFlagged.of(row.Key)) {
			l.absent.rows.Add(keyset.HashBytes(row.Key))
		}
	})
}

// isAbsent reports whether a record is the first to come for an absent row or parent.
func (l *loader) isAbsent(rec record.Record, params string) (wanted bool) {
	a := &l.absent
	if a.parents.Len() > 0 {
		values, _ := l.setExtractor.Extract(rec, params)
		a.text = appendObject(a.text[:0], l.sync.Reader.Publish.Columns, values)
		key := l.parentKey(string(a.text))
		wanted = a.parents.Has(key) && a.found.Add(^key) // A row's key may have the same text.
	}
	if a.rows.Len() > 0 {
		key, ok := l.keyOf(rec, params)
		hash := keyset.HashBytes(key)
		wanted = ok && a.rows.Has(hash) && a.found.Add(hash) || wanted
	}
	return wanted
}

// keyOf returns the key of a record's row, also if the record is dirty. It is valid until the next call.
func (l *loader) keyOf(rec record.Record, params string) (_ []byte, ok bool) {
	row, keep, reject := l.row(rec, params)
	if reject != nil {
		row, _ = l.partialRow(rec, params)
	}
	if target, keyed := l.sink.(keyedTarget); keyed && (keep || reject != nil) {
		l.keyText, ok = target.AppendKey(l.keyText[:0], l.sink.Key(), row)
	}
	return l.keyText, ok
}
