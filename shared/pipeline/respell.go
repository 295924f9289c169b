package pipeline

import (
	"context"
	"slices"

	"ferry/shared/data/keyset"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/sink/mysql"
)

// When a column becomes text, the rows that a load has written have MySQL's spelling of their values, such as 1 for true.
// So the second read loads the records again. That is safe only where each finds the row that it made the first time.

// mayRespell reports whether the load has left rows with MySQL's spelling, and can write them again. Counting
// them twice must not make up for the rows that preSql has removed.
func (l *loader) mayRespell() bool {
	c, table := l.lastCommit(), l.sync.Writer.MySQL
	return c.Fields.Respelled && table.Mode != job.Insert && table.Mode != job.InsertIgnore && !c.Clearing.Partial && !c.Clearing.Uncounted &&
		l.keyStays(c.Fields.Altered)
}

// keyStays reports whether the table has a key that is sure to be the same in both reads. A window may end
// at another time, a transform may call UUID(), and a key's own column may be the one that is spelled otherwise.
func (l *loader) keyStays(changes []mysql.Alteration) bool {
	key := l.sink.Key()
	return len(key) > 0 && !l.hasWindowInKey(key) &&
		!slices.ContainsFunc(key, func(place int) bool {
			column := l.program.Output()[place]
			return len(column.Path) == 0 && column.Constant == nil
		}) &&
		!slices.ContainsFunc(changes, func(a mysql.Alteration) bool { return a.Respells && slices.Contains(l.table.KeyNames(), a.Column) })
}

func (l *loader) findDirty(ctx context.Context) error {
	for d, err := range l.dirtyRecords(ctx, l.lastCommit().DirtyLog) {
		if err != nil {
			return err
		}
		if hash, ok := l.hashKey(d.Record, d.params); ok {
			l.absent.dirty.Add(hash)
		}
	}
	return nil
}

// loadsAgain reports whether a record can be loaded a second time, without adding a row.
func (l *loader) loadsAgain(rec record.Record, params string) bool {
	_, ok := l.hashKey(rec, params)
	return ok
}

// wasDirty reports whether a dirty record of the load has this one's key.
func (l *loader) wasDirty(rec record.Record, params string) bool {
	hash, _ := l.hashKey(rec, params)
	return l.absent.dirty.Has(hash)
}

// hashKey stands for the row that a record names, if it names one, be it dirty or flagged as deleted.
func (l *loader) hashKey(rec record.Record, params string) (_ uint64, ok bool) {
	row, _ := l.partialRow(rec, params)
	l.keyText, ok = l.table.AppendKey(l.keyText[:0], l.sink.Key(), row)
	return keyset.HashBytes(l.keyText), ok && l.table.HasWholeKey(row)
}
