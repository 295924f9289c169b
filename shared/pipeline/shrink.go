package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"ferry/shared/base/fault"
	"ferry/shared/job"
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
	for i := 0; short(); i++ {
		if i == len(first) {
			if ahead.Read >= maxBatchRecords || ahead.Bytes >= maxBatchBytes || pages.err != nil {
				break
			}
			page, ok := pages.next(nil)
			if !ok {
				break
			}
			first = append(first, page)
		}
		l.countAhead(&ahead, first[i])
	}
	switch {
	case !short() || pages.err == nil || Unfinished(pages.err):
	case errors.Is(pages.err, io.EOF):
		return nil, l.checkShrink(ahead, fault.Shrink{Rows: c.Rows, Removed: c.Removed - ahead.Written, Cause: "preSql"})
	default:
		return nil, pages.err
	}
	c, err := l.holdClearing(ctx, c)
	if err != nil || c.Rows == 0 && !c.Uncounted {
		return first, err
	}
	l.pending.Clearing = c
	return first, l.saveCheckpoint(ctx, l.pending)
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
		return l.checkShrink(done, fault.Shrink{Rows: before, Removed: before - after, Cause: "the swap"})
	case c.Rows == 0:
		return nil
	case c.Partial, c.Uncounted: // Other jobs may be clearing their own parts of the table, so it is not counted again.
		return l.checkShrink(done, fault.Shrink{Rows: c.Rows, Removed: c.Removed - done.Written, Cause: "preSql", Done: true})
	}
	after, err := l.table.CountRows(ctx, c.Rows)
	if err != nil {
		return err
	}
	return l.checkShrink(done, fault.Shrink{Rows: c.Rows, Removed: c.Rows - after, Cause: "preSql", Done: true})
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
	found := max(rows+done.Deleted-done.Inserted, removed)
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
	if refusal == nil {
		refusal = l.checkCap(done, fault.Shrink{Table: l.table.Name(), Cause: `"deletes"`, Rows: rows + done.Deleted, Removed: removed})
	}
	if !l.presence.complete && (refusal != nil || changes.Gone > mysql.RowsPerChange) {
		err = l.holdScope(ctx, done.Inserted-done.Deleted)
	}
	return cmp.Or(err, refusal)
}

// mayBeCapped reports whether the run's records are those of one list, which the API could cut short with no sign.
func (l *loader) mayBeCapped() bool {
	reader := &l.sync.Reader
	return reader.Paging != nil && reader.Paging.Kind != job.PagingKeyset && !reader.Paging.IgnoreTotal && reader.Each == nil && !l.layout.Sliced()
}

// checkCap refuses deletes after a single list that ends exactly at a usual cap. An API that caps its total too gives no
// other sign, and the records that new ones have pushed past the cap look deleted.
func (l *loader) checkCap(done checkpoint, shrink fault.Shrink) error {
	if !l.mayBeCapped() || !l.presence.complete || shrink.Removed <= l.run.AcceptedRemoval {
		return nil
	}
	// A list that moves gives some records twice, and one that is filtered gives fewer rows.
	for _, count := range []int64{done.Read, shrink.Rows - shrink.Removed} {
		if reply.IsUsualCap(count) && done.Read <= count+count/100 {
			shrink.Remedy = `page by a keyset, or ask for less at a time with a window; if these are all, resume or retry the run with --yes, or set "checkTotal": false`
			return fault.Permanent(fmt.Errorf("the list ends at exactly %d records, a usual limit, so the API may have more, and %w", count, &shrink))
		}
	}
	return nil
}
