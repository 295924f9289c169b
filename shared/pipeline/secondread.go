package pipeline

import (
	"context"
	"encoding/json"
	"iter"
	"slices"

	"ferry/shared/data/keyset"
	"ferry/shared/data/record"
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

// absentRows is the rows that the run is about to remove, for lack of their records.
type absentRows struct {
	target      keyedTarget
	keys, found keyset.Set
	text        []byte
}

func (a *absentRows) close() {
	if a != nil {
		a.keys.Close()
		a.found.Close()
	}
}

// mayMove reports whether an edit can move a record during a read. An export is a copy.
func (j *resolvedJob) mayMove() bool { return !j.sync.Reader.ReadOnce && j.sync.Reader.Export == nil }

func (j *resolvedJob) removesRows() bool {
	table := j.sync.Writer.MySQL
	return table != nil && (table.Swap || table.Deletes != nil)
}

// cannotListAbsent reports whether the run removes what its read lacks, and has no key by which to tell what that is.
// Other jobs delete the children of a parent that a full read leaves out of its set.
func (j *resolvedJob) cannotListAbsent(key []int) bool {
	return j.removesRows() && len(key) == 0 || j.keepsSet() && (j.follower == nil || j.fullRead)
}

// readAgainIfAbsent follows a first read that has ended, and makes the second if a row depends on it.
func (l *loader) readAgainIfAbsent(ctx context.Context, first source.Outcome) error {
	if l.pending.SecondRead || first.WithEdited || !l.mayMove() || l.spansRows || first.Status != source.Confirmed || l.guardFinish(l.lastCommit()) != nil {
		return nil
	}
	if err := l.findAbsent(ctx); err != nil || l.absent == nil || l.absent.keys.Len() == 0 {
		return err
	}
	l.env.Log.Info("reading the source again before removing rows, in case their records have only moved", "rows", l.absent.keys.Len())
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

// findAbsent sets l.absent, if the run removes rows by their key.
func (l *loader) findAbsent(ctx context.Context) (err error) {
	target, ok := l.sink.(keyedTarget)
	if !ok || !l.removesRows() || len(l.sink.Key()) == 0 {
		return nil
	}
	l.absent = &absentRows{target: target}
	add := func(key []byte) { l.absent.keys.Add(keyset.HashBytes(key)) }
	if l.deletes() == nil {
		err = target.ScanDropped(ctx, add)
	} else {
		err = l.scanAbsent(ctx, add)
	}
	if err != nil {
		return err
	}
	return l.absent.keys.Err()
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

// isAbsent reports whether a record is the first that can be loaded for an absent row.
func (l *loader) isAbsent(rec record.Record, params string) bool {
	a := l.absent
	row, keep, _ := l.row(rec, params)
	if a == nil || !keep {
		return false
	}
	var ok bool
	if a.text, ok = a.target.AppendKey(a.text[:0], l.sink.Key(), row); !ok {
		return false
	}
	key := keyset.HashBytes(a.text)
	// A swap also drops the row of a dirty record, which the first read has counted.
	return a.keys.Has(key) && (l.deletes() != nil || a.target.Check(row) == nil) && a.found.Add(key)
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
