package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"ferry/shared/data/keyset"
	"ferry/shared/data/record"
	"ferry/shared/job"
)

// A change to the columns may outdate the rows that a load has written: see mysql.Alteration.
// So the second read reloads the records. A key may differ between the reads, as one with a time or UUID() does, so a record
// with no row is left out unless isNew. Reloaded records have batches of their own, and are not counted again.

// reloadable is what a second read must know to reload records, by hashes.
type reloadable struct {
	rows  keyset.Set // The keys in the table.
	dirty keyset.Set // Of hashDirty, for the records that are reported already. Once it is filled, only commits use it.
}

func (r *reloadable) err() error { return cmp.Or(r.rows.Err(), r.dirty.Err()) }

func (r *reloadable) close() {
	r.rows.Close()
	r.dirty.Close()
}

// mayReload reports whether the load has outdated its own rows, and can write over them.
func (l *loader) mayReload() bool {
	table := l.sync.Writer.MySQL
	return l.lastCommit().Fields.Outdated && table.Mode != job.Insert && table.Mode != job.InsertIgnore && len(l.sink.Key()) > 0
}

// startReloading makes the second read one that reloads. Fields.Outdated then tells of a change during it.
func (l *loader) startReloading() {
	l.pending.SecondReadAll, l.pending.Fields.Outdated, l.pending.ToReload = true, false, l.lastCommit().Written
}

// hasOutdatedRows reports whether the load may have outdated a row of its own, and not written it since.
func (c checkpoint) hasOutdatedRows() bool { return c.Fields.Outdated || c.Reloaded < c.ToReload }

// findReloadable fills l.reloadable.
func (l *loader) findReloadable(ctx context.Context) error {
	r := &l.reloadable
	for d, err := range l.dirtyRecords(ctx, l.lastCommit().DirtyLog) {
		if err != nil {
			return err
		}
		if key, ok := l.hashKey(d.Record, d.params); ok {
			r.dirty.Add(hashDirty(key, d.column, d.cause))
		}
	}
	err := l.table.ScanLoaded(ctx, func(key []byte) { r.rows.Add(keyset.HashBytes(key)) })
	return cmp.Or(err, r.err())
}

// reloadKey returns the hash of a record's key, and whether to reload the record. That of an absent row has just got one.
func (l *loader) reloadKey(rec record.Record, params string) (_ uint64, reload bool) {
	key, ok := l.hashKey(rec, params)
	return key, ok && (l.reloadable.rows.Has(key) || l.absent.rows.Has(key) || l.isNew(rec))
}

// isNew reports whether a record with no row may have one: the job keeps whatever it reads, and neither a request nor a transform gives the key.
func (l *loader) isNew(rec record.Record) bool {
	computed := func(place int) bool {
		column := l.program.Output()[place]
		return len(column.Path) == 0 && column.Constant == nil
	}
	if l.removesRows() || slices.ContainsFunc(l.sink.Key(), computed) {
		return false
	}
	_, ok := l.hashKey(rec, "")
	return ok
}

// wasReported reports whether a reloaded record is dirty as one with its key was before. Its other fields may change with each read.
func (b *pageBatch) wasReported(r rejected) bool {
	return b.reloadable.dirty.Has(hashDirty(b.reloadKeys[r.record], r.Column, b.env.Redactor.String(r.Cause)))
}

func hashDirty(key uint64, column, cause string) uint64 {
	return keyset.Hash(fmt.Sprintf("%d %q %s", key, column, cause))
}

// hashKey stands for the row that a record names, if it names one, be it dirty or flagged as deleted.
func (l *loader) hashKey(rec record.Record, params string) (_ uint64, ok bool) {
	row, _ := l.partialRow(rec, params)
	l.keyText, ok = l.table.AppendKey(l.keyText[:0], l.sink.Key(), row)
	return keyset.HashBytes(l.keyText), ok && l.table.HasWholeKey(row)
}
