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
	"ferry/shared/job/param"
	"ferry/shared/source"
	"ferry/shared/source/sliced"
)

// A confirmed read has every record that stayed unchanged. One that is edited may move to a page or a slice that has been
// read, and then looks deleted. So before a swap or deletes remove any row, the source is read a second time, and
// only the records of those rows are loaded. The checkpoint's position and source keys are then those of the second read.
// absent.go finds those rows. reload.go has the one case in which the other records are loaded too.

// secondReadStart is the journal entry after which the source's own entries are those of the second read.
var secondReadStart = source.Entry{Event: "secondRead", Data: json.RawMessage("{}")}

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
	all := l.mayReload() && l.checkWholeRead(first) == nil
	if !all && first.Status != source.Confirmed {
		return first, nil
	}
	until := l.env.Clock.Now().Truncate(time.Second).Add(time.Second) // A request's end may be in whole seconds.
	if later, err := l.paramsUntil(ctx, until); err != nil || first.WithEdited && later == nil && !all {
		return first, err
	}
	if all {
		l.startReloading()
	}
	count, err := l.findAbsent(ctx)
	if err != nil || count == 0 && !all {
		return first, err
	}
	l.env.Log.Info("reading the source again, for records that may have only moved or whose columns have changed", "absent", count, "reloading", all)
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

// addSecondPage adds what is to be loaded of a page of the second read. The first has reported all else, and set the cursors.
// A slice that is skipped now keeps its rows, as it would have then.
func (l *loader) addSecondPage(ctx context.Context, page source.Page) error {
	page.Journal = slices.DeleteFunc(page.Journal, func(e source.Entry) bool { return e.Data == nil })
	page.Ended = slices.DeleteFunc(page.Ended, func(end source.SliceEnd) bool { return !end.Skipped })
	page.Reread, page.Total, page.Notes, page.Skipped = true, l.pending.Total, nil, nil
	var reloads []record.Record
	var keys []uint64
	page.Records = slices.DeleteFunc(page.Records, func(rec record.Record) bool {
		wanted := l.isAbsent(rec, page.Params)
		if !wanted && l.pending.SecondReadAll {
			if key, hasRow := l.reloadKey(rec, page.Params); hasRow {
				reloads, keys = append(reloads, rec), append(keys, key)
			}
		}
		return !wanted
	})
	if err := cmp.Or(l.absent.err(), l.reloadable.rows.Err()); err != nil {
		return err
	}
	if reloads == nil {
		return l.addRecords(ctx, page, nil)
	}
	if len(page.Records) > 0 { // They commit with the position before the page. A claim that reads it again finds them no longer absent.
		found := source.Page{Records: page.Records, Params: page.Params, Bytes: page.Bytes, Total: page.Total, Position: l.pending.Position}
		if err := l.addRecords(ctx, found, nil); err != nil {
			return err
		}
	}
	page.Records = reloads
	return l.addRecords(ctx, page, keys)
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
