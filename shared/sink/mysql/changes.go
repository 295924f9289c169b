package mysql

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/sink"
	"ferry/shared/sink/mysqlconn"
)

// findChanges returns the rows of the batch that have to be sent, and accounts for the others.
// It compares only where that is likely to pay: the statements are right without it, except for rounded keys.
func (w *batchWriter) findChanges(ctx context.Context) ([]int, error) {
	b := w.batch
	w.expectsNew = !w.strategy.foundRows.Load()
	if w.layout.key != nil && w.Mode != job.Insert && len(b.rows) > 0 {
		pays := !w.WriteUnchanged && w.strategy.mayCompare()
		if pays || slices.ContainsFunc(b.rows, func(r batchRow) bool { return r.roundedKey }) {
			if err := w.compare(ctx); err != nil {
				return nil, err
			}
		}
	}
	rows := w.session.rows[:0]
	var lastSent map[int]int // For each key that the batch repeats, by its first row.
	if w.compared != nil {
		w.expectsNew = true
	}
	for i, row := range b.rows {
		if row.superseded {
			w.Unchanged, w.Older = w.Unchanged+1, w.Older+1
			continue
		}
		if w.compared == nil {
			rows = append(rows, i)
			continue
		}
		found := w.compared[i]
		earlier, repeats := lastSent[found.first]
		overwrites := !repeats && found.state == rowDiffers || repeats && !bytes.Equal(b.row(earlier), b.row(i))
		switch {
		case row.roundedKey && overwrites:
			w.Refused = append(w.Refused, w.roundedKeyRefusal(i))
		case !repeats && found.state == rowSame && !w.WriteUnchanged:
			w.skip(i)
		default:
			rows, w.expectsNew = append(rows, i), w.expectsNew && !repeats && found.state == rowMissing
			if found.next != 0 {
				if lastSent == nil {
					lastSent = map[int]int{}
				}
				lastSent[found.first] = i
			}
		}
	}
	if w.session.rows = rows; w.snapshot != nil {
		w.snapshot.forget(b, rows)
	}
	return rows, nil
}

// compare leaves w.compared nil if the server refuses the query, as it does without the SELECT grant,
// or for a key that the column's character set cannot hold.
func (w *batchWriter) compare(ctx context.Context) (err error) {
	w.compared, err = w.compareBatch(ctx, w.session, w.batch)
	if mysqlconn.IsRefusal(err) {
		w.Log.Debug("writing a batch without comparing it", "error", err)
		w.strategy.compare.failed()
		w.compared, err = nil, nil
	}
	return err
}

func (w *batchWriter) skip(row int) {
	if w.skipped++; w.Mode != job.InsertIgnore {
		w.Unchanged++
		return
	}
	w.Refused = append(w.Refused, sink.Refusal{Row: row, Ignored: true, Reject: record.Reject{Category: record.Duplicate, Cause: "the row is in the table"}})
}

// roundedKeyRefusal is for a record that would overwrite a row, where the table cannot say whose row that is.
func (w *batchWriter) roundedKeyRefusal(row int) sink.Refusal {
	cause := "the key (" + strings.Join(columnNames(w.layout.index.columns), ", ") +
		") is that of a row with other values only after it is cut or rounded to its type: widen the column, or round the value in the job if such records are one"
	if slices.ContainsFunc(w.layout.index.columns, func(c *column) bool { return c.base == "datetime" }) {
		cause += "; for the hour that comes twice when clocks go back, use a TIMESTAMP column or serverTimezone=UTC"
	}
	return sink.Refusal{Row: row, Reject: record.Reject{Category: record.Duplicate, Cause: cause}}
}

// checkIgnored makes a record dirty that insert ignore has dropped for the row of another key.
func (w *batchWriter) checkIgnored(ctx context.Context) error {
	lacksRow := func(r sink.Refusal) bool {
		return r.Ignored && (w.compared == nil || w.compared[r.Row].state == rowMissing)
	}
	if !w.layout.guarded || !slices.ContainsFunc(w.Refused, lacksRow) {
		return nil
	}
	// This also finds the rows that the batch has added.
	if err := w.compare(ctx); err != nil || w.compared == nil {
		return err
	}
	for i, r := range w.Refused {
		if lacksRow(r) {
			w.Refused[i].Ignored, w.Refused[i].Cause = false, w.layout.otherRowCause()
		}
	}
	return nil
}
