package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"slices"

	"ferry/shared/data/keyset"
	"ferry/shared/data/record"
	"ferry/shared/data/state"
	"ferry/shared/sink/mysql"
	"ferry/shared/source"
)

// A confirmed read has every record that stayed unchanged. One that is edited may move to a page or a slice that has been
// read, and then looks deleted. So before a swap or deletes remove any row, the source is read a second time, and
// only the records of those rows are loaded. The checkpoint's position and source keys are then those of the second read.

// secondReadStart is the journal entry after which the source's own entries are those of the second read.
var secondReadStart = source.Entry{Event: "secondRead", Data: json.RawMessage("{}")}

// keyedTarget is a sink that can say which rows a swap would drop.
type keyedTarget interface {
	ScanDropped(ctx context.Context, visit func(key []byte)) error
	AppendKey(dst []byte, places []int, row []record.Value) ([]byte, bool)
	Check(row []record.Value) *record.Reject
}

// absent is what the run is about to remove for lack of a record, by the hashes of keys.
type absent struct {
	rows    keyset.Set
	parents keyset.Set // Of the job's set. Other jobs delete the children of a parent that leaves it.
	found   keyset.Set
	text    []byte
}

func (a *absent) close() {
	a.rows.Close()
	a.parents.Close()
	a.found.Close()
}

// mayMove reports whether an edit can move a record during a read. An export is a copy.
func (j *resolvedJob) mayMove() bool { return !j.sync.Reader.ReadOnce && j.sync.Reader.Export == nil }

func (j *resolvedJob) removesRows() bool {
	table := j.sync.Writer.MySQL
	return table != nil && (table.Swap || table.Deletes != nil)
}

// readAgainIfAbsent follows a first read that has ended, and makes the second if a row depends on it.
func (l *loader) readAgainIfAbsent(ctx context.Context, first source.Outcome) error {
	if l.pending.SecondRead || first.WithEdited || !l.mayMove() || l.spansRows || first.Status != source.Confirmed || l.guardFinish(l.lastCommit()) != nil {
		return nil
	}
	if err := l.findAbsent(ctx); err != nil || l.absent.rows.Len()+l.absent.parents.Len() == 0 {
		return err
	}
	l.env.Log.Info("reading the source again for records that are gone, in case they have only moved", "records", max(l.absent.rows.Len(), l.absent.parents.Len()))
	keys := &l.pending.Keys.Source
	l.pending.SecondRead, l.pending.Position, keys.Inline, keys.Parts.First = true, nil, nil, keys.Parts.Next
	l.filling = l.newPageBatch()
	l.filling.journal = []source.Entry{secondReadStart}
	if err := l.flush(ctx); err != nil {
		return err
	}
	pages, err := l.startReading(ctx)
	if err != nil {
		return err
	}
	defer pages.close()
	return l.load(ctx, nil, pages)
}

// findAbsent fills l.absent.
func (l *loader) findAbsent(ctx context.Context) (err error) {
	add := func(key []byte) { l.absent.rows.Add(keyset.HashBytes(key)) }
	switch target, ok := l.sink.(keyedTarget); {
	case !ok || !l.removesRows() || len(l.sink.Key()) == 0:
	case l.deletes() == nil:
		err = target.ScanDropped(ctx, add)
	default:
		err = l.scanAbsent(ctx, add)
	}
	if err == nil && l.replacesSet() {
		err = l.findAbsentParents(ctx)
	}
	return cmp.Or(err, l.absent.rows.Err(), l.absent.parents.Err())
}

// replacesSet reports whether the load's records take the place of the job's set, which has listed the same ones.
func (l *loader) replacesSet() bool {
	return l.keepsSet() && (l.follower == nil || l.fullRead) && !l.run.Backfill && l.visits.Changes == nil && !l.visits.Timed && !l.asksByTime()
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

// scanAbsent visits the rows that deletes would remove, but for those whose own record or parent record says so.
// If there are none, it leaves its findings for the deletes, which then need no scan of their own.
func (l *loader) scanAbsent(ctx context.Context, visit func(key []byte)) error {
	done := l.lastCommit()
	if !l.readyScan(done) {
		return nil
	}
	var anyAbsent bool
	err := l.findChanges(ctx, done.Keys.Rows, func(known *keyset.Set, row mysql.StoredRow) {
		leftItsArray := l.sync.Reader.Each != nil && known.Has(parentRead.of(row.Parent))
		if !row.Marked && !leftItsArray && !known.Has(recordFlagged.of(row.Key)) {
			anyAbsent = true
			visit(row.Key)
		}
	})
	if anyAbsent {
		l.dropChanges()
	}
	return err
}

// keepAbsent returns what is to be loaded of a page of the second read. The first has reported all else, and set the cursors.
func (l *loader) keepAbsent(page source.Page) source.Page {
	page.Journal = slices.DeleteFunc(page.Journal, func(e source.Entry) bool { return e.Data == nil })
	page.Records = slices.DeleteFunc(page.Records, func(rec record.Record) bool { return !l.isAbsent(rec, page.Params) })
	page.Reread, page.Total, page.Notes, page.Ended, page.Skipped = true, l.pending.Total, nil, nil, nil
	return page
}

// isAbsent reports whether a record is the first to come for an absent row or parent.
func (l *loader) isAbsent(rec record.Record, params string) bool {
	a := &l.absent
	if a.parents.Len() > 0 {
		values, _ := l.setExtractor.Extract(rec, params)
		a.text = appendObject(a.text[:0], l.sync.Reader.Publish.Columns, values)
		if key := l.parentKey(string(a.text)); a.parents.Has(key) {
			return a.found.Add(key)
		}
	}
	target, ok := l.sink.(keyedTarget)
	if !ok || a.rows.Len() == 0 {
		return false
	}
	row, keep, _ := l.row(rec, params)
	if keep {
		a.text, keep = target.AppendKey(a.text[:0], l.sink.Key(), row)
	}
	key := keyset.HashBytes(a.text)
	// A swap also drops the row of a dirty record, which the first read has counted.
	return keep && a.rows.Has(key) && (l.deletes() != nil || target.Check(row) == nil) && a.found.Add(key)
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
