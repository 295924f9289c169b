package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"time"

	"ferry/shared/data/keyset"
	"ferry/shared/data/record"
	"ferry/shared/data/state"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/sink/mysql"
	"ferry/shared/source"
	"ferry/shared/source/sliced"
)

// A confirmed read has every record that stayed unchanged. One that is edited may move to a page or a slice that has been
// read, and then looks deleted. So before a swap or deletes remove any row, the source is read a second time, and
// only the records of those rows are loaded. The checkpoint's position and source keys are then those of the second read.
// After a column has become text, that read loads all records again, as the earlier rows have MySQL's spelling of their values.

// secondReadStart is the journal entry after which the source's own entries are those of the second read.
var secondReadStart = source.Entry{Event: "secondRead", Data: json.RawMessage("{}")}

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
	dirty   keyset.Set // The records that are not loaded again, as they would be dirty twice.
	text    []byte
}

func (a *absent) err() error {
	return cmp.Or(a.rows.Err(), a.parents.Err(), a.found.Err(), a.dirty.Err())
}

func (a *absent) close() {
	a.rows.Close()
	a.parents.Close()
	a.found.Close()
	a.dirty.Close()
}

// mayMove reports whether an edit can move a record during a read. An export is a copy.
func (j *resolvedJob) mayMove() bool { return !j.sync.Reader.ReadOnce && j.sync.Reader.Export == nil }

func (j *resolvedJob) removesRows() bool {
	table := j.sync.Writer.MySQL
	return table != nil && (table.Swap || table.Deletes != nil)
}

// readAgainIfAbsent follows a first read that has ended, and makes the second if a row depends on it. It returns how the last ended.
func (l *loader) readAgainIfAbsent(ctx context.Context, first source.Outcome) (source.Outcome, error) {
	if l.pending.SecondRead || !l.mayMove() || l.spansRows || l.guardFinish(l.lastCommit()) != nil {
		return first, nil
	}
	all := l.mayRespell() && l.checkWholeRead(first) == nil
	if !all && first.Status != source.Confirmed {
		return first, nil
	}
	until := l.env.Clock.Now().Truncate(time.Second).Add(time.Second) // A request's end may be in whole seconds.
	if later, err := l.paramsUntil(ctx, until); err != nil || first.WithEdited && later == nil && !all {
		return first, err
	}
	l.pending.SecondReadAll = all
	count, err := l.findAbsent(ctx)
	if err != nil || count == 0 && !all {
		return first, err
	}
	l.env.Log.Info("reading the source again, for records that may have only moved or for their spelling", "absent", count, "respelling", all)
	l.pending.Keys.Log.Drop(keyset.Source)
	l.pending.SecondRead, l.pending.SecondReadUntil, l.pending.Position = true, until, nil
	l.filling = l.newPageBatch()
	l.filling.journal = []source.Entry{secondReadStart}
	if err := l.flush(ctx); err != nil {
		return first, err
	}
	pages, err := l.startReading(ctx)
	if err != nil {
		return first, err
	}
	defer pages.close()
	if err := l.load(ctx, nil, pages); err != nil {
		return first, err
	}
	return pages.outcome, nil
}

// mayRespell reports whether the load has left rows with MySQL's spelling, and can write them again. Counting
// them twice must not make up for the rows that preSql has removed.
func (l *loader) mayRespell() bool {
	c, table := l.lastCommit(), l.sync.Writer.MySQL
	return c.Fields.Respelled && len(l.sink.Key()) > 0 && table.Mode != job.Insert && table.Mode != job.InsertIgnore && !c.Clearing.Partial && !c.Clearing.Uncounted
}

// paramsUntil returns the parameters for a second read that goes on to a later time than the run's, where an edit moves a
// record if the API lists by last change. It is nil if no end follows the run's time, or the later request is for another list.
func (l *loader) paramsUntil(ctx context.Context, until time.Time) (*param.Set, error) {
	if !l.removesRows() && !l.replacesSet() || l.run.Backfill || !until.After(l.run.Cyctime) {
		return nil, nil
	}
	laterRun := l.run
	laterRun.Cyctime = until
	own, err := Params(ctx, l.run, l.env) // Without the cursor, which is no part of an identity.
	later, laterErr := Params(ctx, laterRun, l.env)
	if err := cmp.Or(err, laterErr); err != nil {
		return nil, err
	}
	list, bounded, err := requestIdentity(ctx, l.run, own)
	laterList, _, laterErr := requestIdentity(ctx, laterRun, later)
	endMoves := l.sync.Reader.Window != nil || bounded && !maps.Equal(askedBy(l.sync, later), askedBy(l.sync, own))
	if err := cmp.Or(err, laterErr); err != nil || !endMoves || laterList != list {
		return nil, err
	}
	if l.follower != nil {
		later = later.With(sliced.CursorName, l.pending.Cursor.From)
	}
	return later, nil
}

// findAbsent fills l.absent, and returns how many records that stands for.
func (l *loader) findAbsent(ctx context.Context) (count int64, err error) {
	if l.pending.SecondReadAll {
		err = l.findDirty(ctx)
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

func (l *loader) findDirty(ctx context.Context) error {
	for d, err := range l.dirtyRecords(ctx, l.lastCommit().DirtyLog) {
		if err != nil {
			return err
		}
		l.absent.dirty.Add(l.hashValues(d.Record, d.params))
	}
	return nil
}

// hashValues stands for a record by what the job takes from it.
func (l *loader) hashValues(rec record.Record, params string) uint64 {
	values, _ := l.extractor.Extract(rec, params)
	l.absent.text = appendObject(l.absent.text[:0], l.columns, values)
	return keyset.HashBytes(l.absent.text)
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

// keepAbsent returns what is to be loaded of a page of the second read. The first has reported all else, and set the cursors.
// A slice that is skipped now keeps its rows, as it would have then. The fresh records come first: those that the first read lacked.
func (l *loader) keepAbsent(page source.Page) (_ source.Page, fresh int, _ error) {
	page.Journal = slices.DeleteFunc(page.Journal, func(e source.Entry) bool { return e.Data == nil })
	var again []record.Record
	page.Records = slices.DeleteFunc(page.Records, func(rec record.Record) bool {
		wanted := l.isAbsent(rec, page.Params)
		if !wanted && l.pending.SecondReadAll && !l.absent.dirty.Has(l.hashValues(rec, page.Params)) {
			again = append(again, rec)
		}
		return !wanted
	})
	fresh, page.Records = len(page.Records), append(page.Records, again...)
	page.Ended = slices.DeleteFunc(page.Ended, func(end source.SliceEnd) bool { return !end.Skipped })
	page.Reread, page.Total, page.Notes, page.Skipped = true, l.pending.Total, nil, nil
	return page, fresh, l.absent.err()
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

// sourceJournal yields the journal's entries for the read that is under way.
func (l *loader) sourceJournal(ctx context.Context) iter.Seq2[source.Entry, error] {
	entries, isSecond := l.journalEntries(ctx, l.lastCommit().Journal), l.pending.SecondRead
	return func(yield func(source.Entry, error) bool) {
		skipping := isSecond
		for entry, err := range entries {
			if skipping && err == nil {
				skipping = entry.Event != secondReadStart.Event
			} else if !yield(entry, err) {
				return
			}
		}
	}
}
