package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"ferry/shared/base/fault"
	"ferry/shared/data/incremental"
	"ferry/shared/job"
	"ferry/shared/source"
	"ferry/shared/source/sliced"
)

// An API may cap a list at 1,000 or 10,000 records, and its total too. Records that others push past the cap then look
// deleted, and a cursor passes them. A true list of that length looks the same, so a run is stopped only if it would lose something.

const capRemedy = `page by a keyset, or ask for less at a time with a window; if these are all, `

// caps is what a read that has ended shows of that. It is part of the checkpoint.
type caps struct {
	At     int64   `json:"at,omitempty"`     // The cap at which a list ended, if any.
	Keys   uint64  `json:"keys,omitempty"`   // Stands for its records. Zero if an earlier run has read past the cap.
	Passed []int64 `json:"passed,omitempty"` // As in state.Shape.

	Changed bool `json:"changed,omitempty"` // The last successful run ended at the cap too, with other records.
	Waits   bool `json:"waits,omitempty"`   // The cursor stays. A later list will be longer if there is no cap.
}

func (l *loader) capsOf(outcome source.Outcome) caps {
	c := caps{Passed: slices.Clone(l.shape.Passed)}
	for level, reach := range outcome.Reach {
		if level == len(c.Passed) {
			c.Passed = append(c.Passed, 0)
		}
		if reach.Cap > c.Passed[level] {
			c.At, c.Keys = reach.Cap, (c.Keys+reach.Keys)|1
		} else if c.Keys == 0 {
			c.At = max(c.At, reach.Cap)
		}
		c.Passed[level] = max(c.Passed[level], reach.Passed)
	}
	c.Changed = c.Keys != 0 && l.shape.AtCap != 0 && l.shape.AtCap != c.Keys
	c.Waits = c.Keys != 0 && l.movesCursor() && l.mayLoadAgain() && l.waitsAtCap(c)
	return c
}

// waitsAtCap reports whether a cursor stays where it is after a list that may be capped. If the oldest come first, the cap
// cuts off only what the next run asks for. If the newest do, it cuts off what a cursor would pass, and any new record shows it.
// In another order no new record may ever come into view, so the cursor waits only for one.
func (l *loader) waitsAtCap(c caps) bool {
	order := l.pending.Cursor.Order
	return order != incremental.Ascending && (order == incremental.Descending || l.shape.AtCap == 0 || c.Changed)
}

// mayLoadAgain reports whether a cursor can wait without the next run inserting the same rows once more.
func (l *loader) mayLoadAgain() bool {
	table := l.sync.Writer.MySQL
	return table == nil || table.Mode != job.Insert || l.params.Uses(table.PreSQL...).Has(sliced.CursorName)
}

func (l *loader) movesCursor() bool {
	return l.follower != nil && !l.run.Backfill && !l.pending.Cursor.Aside
}

// recordCaps adds a read's outcome to the checkpoint.
func (l *loader) recordCaps(ctx context.Context, outcome source.Outcome) error {
	if outcome.Reach == nil && (l.pending.Caps.At == 0 || l.pending.Staging.Ended) {
		return nil
	}
	c, done := l.capsOf(outcome), l.lastCommit()
	if c.Changed && c.Waits {
		return fault.Permanent(fmt.Errorf(`%s, as the last run's did with other records, so the cursor stays; %w`, c, fault.Remedy(capRemedy+`set "checkTotal": false`)))
	}
	if c.Keys != 0 {
		l.notes = append(l.notes, c.String()+": if the API has more, page by a keyset or use a window")
	}
	if l.pending.Caps, done.Caps = c, c; !c.Waits { // The rest is not worth a commit of its own.
		l.setCommitted(done)
		return nil
	}
	l.filling = l.newPageBatch()
	return l.flush(ctx)
}

func (c caps) String() string {
	return fmt.Sprintf("a list ends at exactly %d records, a usual limit", c.At)
}

// checkCap refuses to remove rows after a list that may be capped. If it has been longer, only a large loss suggests a new cap.
func (l *loader) checkCap(c caps, shrink fault.Shrink) error {
	const usualLoss = 20 // One row in so many.
	if c.At == 0 || shrink.Removed <= l.run.AcceptedRemoval || c.Keys == 0 && shrink.Removed <= c.At/usualLoss {
		return nil
	}
	shrink.Remedy = capRemedy + `resume or retry the run with --yes, or set "checkTotal": false`
	return fault.Permanent(fmt.Errorf("%s, so the API may have more, and %w", c, &shrink))
}

// checkReplaced is checkCap where the rows that go are only counted. If the list has other records than last time, any may be lost.
func (l *loader) checkReplaced(c caps, shrink fault.Shrink, replaced int64) error {
	if c.Changed && replaced > shrink.Removed {
		shrink.Removed, shrink.Replaced = replaced, true
	}
	return l.checkCap(c, shrink)
}

// guardSet keeps in the job's set the parents that a capped list lacks, as other jobs would delete their children.
func (l *loader) guardSet(ctx context.Context, done checkpoint) error {
	if done.Caps.At == 0 || !l.replacesSet() {
		return nil
	}
	l.forgetAbsent()
	if err := l.findAbsentParents(ctx); err != nil || l.absent.parents.Len() == 0 {
		return cmp.Or(err, l.absent.err())
	}
	current, err := l.sets().Current(ctx, done.Set.Name)
	if err != nil || current == nil {
		return err
	}
	return l.checkCap(done.Caps, fault.Shrink{Table: "the set " + current.Name, Cause: "the run", Rows: current.Len, Removed: l.absent.parents.Len()})
}

// guardSwapAtCap counts the rows that a swap would drop, where the table's key can tell them.
func (l *loader) guardSwapAtCap(ctx context.Context, c caps, shrink fault.Shrink) error {
	if c.At == 0 || len(l.sink.Key()) == 0 || l.spansRows {
		return l.checkReplaced(c, shrink, shrink.Rows)
	}
	l.forgetAbsent()
	err := l.findDropped(ctx, l.table)
	shrink.Removed = l.absent.rows.Len()
	return cmp.Or(err, l.absent.err(), l.checkCap(c, shrink))
}

// forgetAbsent drops what a second read looked for, and may have found.
func (l *loader) forgetAbsent() {
	l.absent.close()
	l.absent = absent{}
}
