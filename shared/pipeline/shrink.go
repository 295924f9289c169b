package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"ferry/shared/base/fault"
	"ferry/shared/sink/mysql"
	"ferry/shared/source"
	"ferry/shared/source/reply"
)

// fewRows is the size up to which a table is guarded only against being emptied: losing most of so few is ordinary.
const fewRows = 10

// shrinksTooMuch reports whether removing some of a table's rows is more than the run may do.
func (j *resolvedJob) shrinksTooMuch(rows, removed int64) bool {
	switch rows, removed = rows-j.run.AcceptedRemoval, removed-j.run.AcceptedRemoval; {
	case !j.guardsShrink() || removed <= 0:
		return false
	case rows <= fewRows:
		return removed >= rows
	}
	return float64(removed)/float64(rows) > j.sync.Writer.MySQL.ShrinkLimit()
}

func (j *resolvedJob) guardsShrink() bool {
	table := j.sync.Writer.MySQL
	return table != nil && table.ShrinkLimit() < 1
}

func (l *loader) checkShrink(c checkpoint, shrink fault.Shrink) error {
	if !l.shrinksTooMuch(shrink.Rows, shrink.Removed) {
		return nil
	}
	shrink.Table = l.table.Name()
	if c.Dirty > 0 {
		return fault.Permanent(fmt.Errorf("%d of the %d records read are dirty (for one, %s), and %w", c.Dirty, c.Read, c.DirtyExample, &shrink))
	}
	return fault.Permanent(fmt.Errorf("the source sent %d records, and %w", c.Read, &shrink))
}

// guardPreSQL counts what preSql is about to remove. It then reads on until enough rows have come to make up
// for that, so that a source which ends too soon leaves the table as it is. It returns all the pages read.
func (l *loader) guardPreSQL(ctx context.Context, first []source.Page, pages *prefetcher) ([]source.Page, error) {
	if l.table == nil || !l.guardsShrink() || !l.table.PreSQLAhead() {
		return first, nil
	}
	c := l.pending.Clearing
	if c.Rows == 0 { // Else an earlier claim has counted, and may have gone on to truncate.
		var err error
		if c, err = l.measureClearing(ctx); err != nil {
			return nil, err
		}
	}
	var ahead checkpoint
	short := func() bool { return l.shrinksTooMuch(c.Rows, c.Removed-ahead.Written) }
	// A list that has ended at a usual cap, or that would lose rows by ending at one, is read to there.
	mayBeCapped := func() bool {
		return slices.ContainsFunc(reply.UsualCaps[:], func(limit int64) bool {
			return ahead.Read <= limit && (c.Removed > limit && c.Removed <= 2*limit || c.Removed > 0 && l.shape.AtCap != 0)
		})
	}
	counted := 0
	for ; short() || mayBeCapped(); counted++ {
		if counted == len(first) {
			if ahead.Read >= maxBatchRecords || ahead.Bytes >= maxBatchBytes || pages.err != nil {
				break
			}
			page, ok := pages.next(nil)
			if !ok {
				break
			}
			first = append(first, page)
		}
		l.countAhead(&ahead, first[counted])
	}
	switch {
	case errors.Is(pages.err, io.EOF):
		for _, page := range first[counted:] {
			l.countAhead(&ahead, page)
		}
		ahead.Caps = l.capsOf(pages.outcome)
		if err := l.checkCleared(ahead, c, c.Removed-ahead.Written, false); err != nil {
			return nil, err
		}
	case short() && pages.err != nil && !Unfinished(pages.err):
		return nil, pages.err
	}
	c, err := l.holdClearing(ctx, c)
	if err != nil || c.Rows == 0 && !c.Uncounted {
		return first, err
	}
	l.pending.Clearing = c
	return first, l.saveCheckpoint(ctx, l.pending)
}

// checkCleared judges a preSql by the rows that the load does not make up for. done says that it has run.
func (l *loader) checkCleared(c checkpoint, cleared mysql.Clearing, lost int64, done bool) error {
	shrink := fault.Shrink{Table: l.table.Name(), Rows: cleared.Rows, Removed: lost, Cause: "preSql", Done: done}
	return cmp.Or(l.checkShrink(c, shrink), l.checkReplaced(c.Caps, shrink, cleared.Removed))
}

// countAhead adds a page that is not loaded yet to a checkpoint's counts.
func (l *loader) countAhead(c *checkpoint, page source.Page) {
	c.Read, c.Bytes = c.Read+int64(len(page.Records)), c.Bytes+int64(page.Bytes)
	for _, rec := range page.Records {
		row, keep, reject := l.row(rec, page.Params)
		if keep {
			reject = l.table.Check(row)
		}
		if reject != nil {
			c.Dirty, c.DirtyExample = c.Dirty+1, l.env.Redactor.Excerpt(reject.Error())
		} else if keep {
			c.Written++
		}
	}
}

// saveCheckpoint commits a checkpoint with no rows.
func (l *loader) saveCheckpoint(ctx context.Context, c checkpoint) error {
	stored, err := json.Marshal(c)
	if err == nil {
		err = l.table.SaveCheckpoint(ctx, stored)
	}
	if err == nil {
		l.setCommitted(c)
	}
	return err
}

// guardShrink fails a load whose swap would shrink the table too much, or whose preSql has.
func (l *loader) guardShrink(ctx context.Context, done checkpoint) error {
	c := done.Clearing
	switch {
	case !l.guardsShrink():
		return nil
	case l.sync.Writer.MySQL.Swap:
		before, after, err := l.table.CountSwap(ctx)
		if err != nil {
			return err
		}
		shrink := fault.Shrink{Table: l.table.Name(), Rows: before, Removed: before - after, Cause: "the swap"}
		if err := l.checkShrink(done, shrink); err != nil || before == 0 {
			return err
		}
		return l.guardSwapAtCap(ctx, done.Caps, shrink)
	case c.Rows == 0:
		return nil
	case c.Partial, c.Uncounted: // Other jobs may be clearing their own parts of the table, so it is not counted again.
		return l.checkCleared(done, c, c.Removed-done.Written, true)
	}
	after, err := l.table.CountRows(ctx, c.Rows)
	if err != nil {
		return err
	}
	return l.checkCleared(done, c, c.Rows-after, true)
}

// guardDeletes measures all that the run deletes against the rows that it found, within the deletes' "where".
// So rows that it has added do not hide that it is about to remove all the others. Nor do those of a run that did not finish.
func (l *loader) guardDeletes(ctx context.Context, done checkpoint, changes *mysql.Changes) (err error) {
	if changes.Gone == 0 || !l.guardsShrink() {
		return nil
	}
	held, _, err := l.loadHeld(ctx, l.deletesKey())
	if err != nil {
		return err
	}
	rows, removed := changes.Rows, changes.Gone+done.Deleted
	if l.presence.scan.Narrow {
		enough := max(int64(float64(removed)/max(l.sync.Writer.MySQL.ShrinkLimit(), 0.001)), held.Rows+removed) + done.Inserted + fewRows + 1
		if rows, err = l.table.CountScope(ctx, enough); err != nil {
			return err
		}
	}
	found := max(rows-done.Gained(), removed)
	// Which of the rows were there when the size was held is not known, so all that go are taken to be.
	shrink := fault.Shrink{Rows: held.Rows, Removed: max(min(removed, held.Rows), held.Rows-(found-removed)), Cause: `"deletes"`}
	if l.shrinksTooMuch(found, removed) && removed > shrink.Removed || !l.shrinksTooMuch(shrink.Rows, shrink.Removed) {
		shrink.Rows, shrink.Removed = found, removed
	}
	refusal := l.checkShrink(done, shrink)
	if refusal != nil && shrink.Rows-l.run.AcceptedRemoval <= fewRows { // Only emptying the table itself is too much.
		all, err := l.table.CountRows(ctx, changes.Gone+1)
		if err != nil || all > changes.Gone && (l.deletes().Where != "" || rows > changes.Gone) {
			return err
		}
	}
	if p := l.presence; refusal == nil && (p.complete || p.wholeParents && p.scan.Parent != nil && l.sync.Reader.Each == nil) {
		refusal = l.checkCap(done.Caps, fault.Shrink{Table: l.table.Name(), Cause: `"deletes"`, Rows: rows + done.Deleted, Removed: removed})
	}
	// Someone may tidy the table up after a refusal, so the next run could not work out its size.
	if refusal != nil || !l.presence.complete && changes.Gone > mysql.RowsPerChange {
		err = l.holdScope(ctx, done.Gained())
	}
	return cmp.Or(err, refusal)
}
