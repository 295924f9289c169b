package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"ferry/shared/base/fault"
	"ferry/shared/data/keyset"
	"ferry/shared/job"
	"ferry/shared/sink/mysql"
)

// deleteProgress is the deletes' part of the checkpoint.
type deleteProgress struct {
	gaps
	Types   keyTypes `json:"types,omitzero"`    // Those that the first observations were stored with.
	Started bool     `json:"started,omitempty"` // The read has ended and passed the guards, so a later claim reads no more.
}

func (j *resolvedJob) deletes() *job.Deletes {
	if table := j.sync.Writer.MySQL; table != nil {
		return table.Deletes
	}
	return nil
}

// watchPresence starts to gather what the read says of the table's rows, if the job deletes.
func (l *loader) watchPresence(ctx context.Context) error {
	deletes := l.deletes()
	if deletes == nil || l.presence != nil {
		return nil
	}
	isNew := l.pending.Pages == 0 && !l.pending.Deletes.Started
	l.presence = l.newPresence(l.table, &l.pending.Deletes.gaps, isNew)
	if isNew {
		l.pending.Deletes.Types = l.presence.types()
	}
	if name := l.presence.constantInKey(); name != "" && deletes.Where == "" {
		return fault.Invalidf(`key column %s is a constant, so the table is meant to hold the rows of other runs too, and they would be deleted: `+
			`give "deletes" a "where" with this run's value of it`, name)
	}
	return l.claimLatest(ctx, isNew)
}

// applyDeletes removes or marks the rows that the read shows to be gone. After an interruption it finds those that are left.
func (l *loader) applyDeletes(ctx context.Context) error {
	if l.deletes() == nil || l.sink.Finishing() {
		return nil
	}
	if err := l.watchPresence(ctx); err != nil {
		return err
	}
	done := l.lastCommit()
	needsScan := l.readyScan(done)
	if l.noteGaps(*l.presence.gaps); !needsScan {
		return nil
	}
	if !done.Deletes.Started {
		done.Deletes.Started = true
		if err := l.saveCheckpoint(ctx, done); err != nil {
			return err
		}
	}
	if err := l.findChanges(ctx, done, nil); err != nil {
		return err
	}
	defer l.dropChanges()
	changes := l.changes
	if err := l.guardDeletes(ctx, done, changes); err != nil {
		return err
	}
	var next checkpoint
	return l.table.Apply(ctx, changes, func(deleted, restored int64) ([]byte, error) {
		next = l.lastCommit()
		next.Deleted, next.Restored = next.Deleted+deleted, next.Restored+restored
		return json.Marshal(next)
	}, func() error {
		if l.setCommitted(next); l.stopped() {
			return ErrStopped
		}
		return nil
	})
}

// readyScan reports whether the read says anything of the table's rows.
func (l *loader) readyScan(done checkpoint) bool {
	p := l.presence
	p.gaps.Retyped = done.Deletes.Types != keyTypes{} && done.Deletes.Types != p.types()
	return !p.scan.Narrow || len(p.scan.Keys)+len(p.scan.Parents) > 0
}

// findChanges sets l.changes, unless an earlier scan has. gone, if it is not nil, is shown each row that is gone.
func (l *loader) findChanges(ctx context.Context, done checkpoint, gone func(*keyset.Set, mysql.StoredRow)) (err error) {
	if l.changes != nil {
		return nil
	}
	var known keyset.Set
	defer known.Close()
	l.table.FreeBatches()
	known.Expect(done.Read)
	if err := l.loadObservations(ctx, done, &known); err != nil {
		return err
	}
	l.changes, err = l.table.FindChanges(ctx, l.presence.scanFor(&known), func(row mysql.StoredRow) mysql.RowStatus {
		status := l.presence.statusOf(&known, row)
		if status == mysql.Gone && gone != nil {
			gone(&known, row)
		}
		return status
	})
	return cmp.Or(err, known.Err())
}

func (l *loader) dropChanges() {
	if l.changes != nil {
		l.changes.Close()
	}
	l.changes = nil
}

// loadObservations adds to a set what the load has observed. Of a record that came both flagged and not, the later counts.
func (l *loader) loadObservations(ctx context.Context, c checkpoint, known *keyset.Set) error {
	return c.Keys.Log.Backward(ctx, l.env.Files, keyset.Rows, known, func(hash uint64) {
		if !c.Deletes.Flagged || observation(hash&observationBits) != recordSeen || !known.Has(hash|uint64(recordFlagged)) {
			known.Add(hash)
		}
	})
}

func (l *loader) noteGaps(g gaps) {
	if g.Keyless > 0 {
		l.notes = append(l.notes, fmt.Sprintf("the transform fails for %d dirty records before it gives their key, so no row was deleted for being absent: correct it, or filter them out", g.Keyless))
	}
	if l.visitsOneTime() {
		l.notes = append(l.notes, `the parents are those of the run's time, so the rows of other parents were kept: if they are all, give "deletes" the "where" TRUE`)
	}
	if g.Unnamed {
		l.notes = append(l.notes, "some flagged records have no key, so they name no row to delete")
	}
	if g.Retyped {
		l.notes = append(l.notes, "a key column was widened during the run, so deleting the rows of absent records is left to the next one")
	}
	if g.Unplaced && l.presence.complete {
		l.notes = append(l.notes, "a part of the source was skipped and no column says which rows are its own, so only the rows of parents that were read could be deleted")
	}
}
