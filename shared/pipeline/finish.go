package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"ferry/shared/source"
)

// finish does what cannot be taken back, if the guards let it: it deletes, completes the target and saves the job's state.
// A claim that finds the target completed, or on the way there, calls complete alone.
func (l *loader) finish(ctx context.Context, outcome source.Outcome) error {
	if err := cmp.Or(l.guardRead(ctx, outcome), l.checkDirtyShare(l.lastCommit().queryResults())); err != nil {
		return err
	}
	if err := l.guardShrink(ctx, l.lastCommit()); err != nil {
		return err
	}
	if err := l.guardSet(ctx, l.lastCommit()); err != nil {
		return err
	}
	return l.complete(ctx)
}

// guardRead judges a read that has ended.
func (l *loader) guardRead(ctx context.Context, outcome source.Outcome) error {
	if err := cmp.Or(l.checkWholeRead(outcome), l.guardFinish(l.lastCommit())); err != nil {
		return err
	}
	if outcome.Status == source.Moved {
		l.notes = append(l.notes, "the source moved while it was read: "+outcome.Reason)
	}
	return l.recordCaps(ctx, outcome)
}

// complete is repeatable.
func (l *loader) complete(ctx context.Context) error {
	if _, finished := l.sink.Checkpoint(); !finished {
		if err := l.applyDeletes(ctx); err != nil {
			return err
		}
		if err := l.noteRepeatedKeys(ctx, l.lastCommit()); err != nil {
			return err
		}
		if err := l.releaseSizes(ctx, l.lastCommit()); err != nil {
			return err
		}
		if err := l.sink.Finish(ctx); err != nil {
			return err
		}
		l.releaseLatest(ctx)
	}
	if l.spansRows {
		if err := l.table.Staging().Drop(ctx); err != nil {
			l.notes = append(l.notes, "the staging table of transformSql was not dropped: "+err.Error())
		}
	}
	done := l.lastCommit()
	if !done.replayNeedsKeys() {
		l.removeKeys(ctx, done.Keys)
	}
	if err := l.saveState(ctx, done); err != nil {
		return err
	}
	l.removeJournal(ctx, done.Journal)
	return nil
}

// noteRepeatedKeys tells of a key that may not be unique. If the table has only rows that this load inserted, then each
// update was of one of those. It is only advice, so a count that fails gives none.
// The note is committed, as a claim that starts past the rows no longer knows the key.
func (l *loader) noteRepeatedKeys(ctx context.Context, done checkpoint) error {
	if l.table == nil || l.sink.Finishing() || len(l.table.Key()) == 0 || done.Updated == 0 || done.Inserted == 0 || done.Deleted > 0 {
		return nil
	}
	if rows, err := l.table.CountRows(ctx, done.Inserted+1); err == nil && rows == done.Inserted {
		l.note(&done.Result, fmt.Sprintf("%d records replaced an earlier one with the same key (%s): if they are different things, the key needs another column",
			done.Updated, strings.Join(l.table.KeyNames(), ", ")))
		return l.saveCheckpoint(ctx, done)
	}
	return nil
}

// needsWholeRead reports whether the run ends by moving a cursor, swapping, deleting or listing the parents of other jobs.
func (j *resolvedJob) needsWholeRead() bool {
	return j.sync.Reader.Incremental != nil && !j.run.Backfill || j.removesRows() || j.run.readsAll || j.keepsSet()
}

// saveState shows later runs what a successful one learnt.
func (l *loader) saveState(ctx context.Context, done checkpoint) error {
	if err := l.publishSet(ctx, done); err != nil || l.run.Backfill {
		return err
	}
	if err := l.saveVisits(ctx, done); err != nil {
		return err
	}
	if err := l.advanceCursors(ctx, done, true); err != nil {
		return err
	}
	if err := l.saveFullRead(ctx, done.FullRead); err != nil {
		return err
	}
	return l.saveShape(ctx, done)
}
