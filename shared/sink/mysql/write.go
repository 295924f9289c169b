package mysql

import (
	"context"
	"crypto/rand"
	"io"
	"slices"

	driver "github.com/go-sql-driver/mysql"

	"ferry/shared/data/record"
	"ferry/shared/sink"
	"ferry/shared/sink/mysqlconn"
)

const (
	statementBytes = 240 << 10 // The driver reuses its buffer up to 256 KiB.
	minLoadRows    = 100       // For fewer, the round trips of LOAD DATA cost more than it saves.
)

// batchWriter puts one batch into an open transaction, less the rows that the server refuses.
//
// It tries the fastest statement first. A lenient statement (LOAD DATA, INSERT IGNORE) is only ever
// an attempt, kept if its warnings account for every row and undone otherwise. Strict statements have the last word.
type batchWriter struct {
	*Sink
	session *session
	batch   *batch

	sink.Result
	compared      []comparison // Nil if the batch was not compared with the table.
	skipped       int          // The rows that comparing saved.
	expectsNew    bool         // None of the rows to send is likely to be in the table.
	serverRefused bool
	provisional   bool // A refusal may be due to an earlier batch that had not committed.
}

func (w *batchWriter) run(ctx context.Context) error {
	rows, err := w.findChanges(ctx)
	if err != nil {
		return err
	}
	if len(rows) >= minLoadRows && (w.expectsNew || !w.overwrites()) && w.maxMarkedRows() > 0 && w.strategy.mayLoad() {
		loaded, err := w.load(ctx, rows)
		if err != nil {
			return err
		}
		rows = rows[loaded:]
	}
	for part := range w.batch.split(rows, min(statementBytes-w.layout.overhead, w.layout.maxRowBytes)) {
		if err := w.insert(ctx, part); err != nil {
			return err
		}
	}
	slices.SortFunc(w.Refused, func(x, y sink.Refusal) int { return x.Row - y.Row })
	w.strategy.wroteBatch(w)
	return w.checkIgnored(ctx)
}

// maxMarkedRows returns how many rows a lenient statement may have, so that a marker and a diagnostic
// for each fit in its warnings, after those about its text. It is 0 if no such statement can be trusted.
func (w *batchWriter) maxMarkedRows() int {
	if !w.layout.transactional {
		return 0
	}
	return max(0, (w.session.maxWarnings-w.layout.syntaxWarnings)/2-4)
}

// load returns how many of the rows, from the first, LOAD DATA has dealt with.
func (w *batchWriter) load(ctx context.Context, rows []int) (int, error) {
	for done := 0; done < len(rows); {
		part, marked := rows[done:], w.strategy.expectsRefusals()
		if marked {
			part = part[:min(len(part), w.maxMarkedRows())]
		}
		r, err := w.loadData(ctx, part, marked)
		if _, blamed := rowError(err); blamed {
			w.strategy.load.failed()
			return done, nil
		} else if mysqlconn.IsRefusal(err) {
			w.Log.Debug("the server does not take LOAD DATA", "error", err)
			w.strategy.loadable.Store(false)
			return done, nil
		} else if err != nil {
			return done, err
		}

		// LOAD DATA cannot overwrite, so in those modes a duplicate is work left undone.
		usable := r.onlySkipped() && (!w.overwrites() || !r.metDuplicate())
		if usable && r.affected+len(r.diagnostics) == len(part) && (len(r.diagnostics) == 0 || r.tracesRows(len(part))) {
			w.refuseAll(part, r.diagnostics)
			done, w.Inserted = done+len(part), w.Inserted+r.affected
			continue
		}
		if err := w.undo(ctx); err != nil || marked || !usable {
			w.strategy.load.failed()
			w.expectsNew = false
			return done, err
		}
		w.strategy.metRefusal()
	}
	return len(rows), nil
}

// loadData attempts rows. The driver serves the server's request for a file from registered readers alone.
func (w *batchWriter) loadData(ctx context.Context, rows []int, marked bool) (statementResult, error) {
	name := rand.Text()
	driver.RegisterReaderHandler(name, func() io.Reader { return w.batch.reader(rows) })
	defer driver.DeregisterReaderHandler(name)
	statement := "LOAD DATA /* ferry */ LOCAL INFILE 'Reader::" + name + "'" + w.layout.loadInto
	if marked {
		statement += w.layout.loadMarker
	}
	return w.attempt(ctx, statement)
}

// insert writes rows that fit in one statement.
func (w *batchWriter) insert(ctx context.Context, rows []int) error {
	if w.maxMarkedRows() == 0 {
		return w.bisect(ctx, rows)
	}
	if !w.strategy.expectsRefusals() {
		err := w.insertUnmarked(ctx, rows)
		if _, blamed := rowError(err); !blamed {
			return err
		}
		w.strategy.metRefusal()
	}
	for part := range slices.Chunk(rows, w.maxMarkedRows()) {
		if err := w.insertMarked(ctx, part); err != nil {
			return err
		}
	}
	return nil
}

// insertUnmarked tries a plain insert for rows that should be new, as that needs no query for its counts.
func (w *batchWriter) insertUnmarked(ctx context.Context, rows []int) error {
	if w.expectsNew && w.overwrites() {
		_, err := w.session.conn.Exec(ctx, w.render(w.layout.insert, rows, false, ""))
		if err == nil {
			w.Inserted += len(rows)
		}
		if skipsRow[mysqlconn.Code(err)] != record.Duplicate {
			return err
		}
		w.expectsNew = false
	}
	return w.insertStrict(ctx, rows)
}

func (w *batchWriter) insertMarked(ctx context.Context, rows []int) error {
	r, err := w.attempt(ctx, w.render(w.layout.insertIgnore, rows, true, w.upsertClause(true, rows)))
	if _, blamed := rowError(err); blamed {
		return w.bisect(ctx, rows)
	} else if err != nil {
		return err
	}
	r.diagnostics = slices.DeleteFunc(r.diagnostics, func(c diagnostic) bool { return c.note }) // Nor does a strict statement mind them.
	taken := len(rows) - len(r.diagnostics)
	unfinished := w.layout.replaces && r.metDuplicate()
	if !r.tracesRows(len(rows)) || !r.onlySkipped() || unfinished || !w.layout.upserts && r.affected != taken {
		if err := w.undo(ctx); err != nil {
			return err
		}
		return w.isolateRefused(ctx, rows, r)
	}
	w.refuseAll(rows, r.diagnostics)
	if !w.layout.upserts || taken == len(rows) {
		return w.count(ctx, taken, r.affected)
	}
	if found, _, err := w.session.readFound(ctx); err != nil || found == 0 {
		w.Inserted += taken
		return err
	}
	// The refused rows may be among those found, and have fired the triggers of another key's row.
	if err := w.undo(ctx); err != nil {
		return err
	}
	rest := slices.Clone(rows)
	for _, c := range r.diagnostics {
		rest[c.row] = -1
	}
	return w.bisect(ctx, slices.DeleteFunc(rest, func(row int) bool { return row < 0 }))
}

// isolateRefused writes each row that an undone attempt warned of by itself, and the runs between them whole.
func (w *batchWriter) isolateRefused(ctx context.Context, rows []int, r statementResult) error {
	next := 0
	for _, c := range r.diagnostics {
		if c.row < next || c.row >= len(rows) || w.layout.replaces && skipsRow[c.code] == record.Duplicate {
			continue
		}
		for _, part := range [][]int{rows[next:c.row], rows[c.row : c.row+1]} {
			if err := w.bisect(ctx, part); err != nil {
				return err
			}
		}
		next = c.row + 1
	}
	return w.bisect(ctx, rows[next:])
}

// bisect finds refused rows by halving. In a transaction a failed statement leaves nothing behind.
// On other tables it leaves the rows before the culprit, which only modes that may write them again get to see.
func (w *batchWriter) bisect(ctx context.Context, rows []int) error {
	if len(rows) == 0 {
		return nil
	}
	err := w.insertStrict(ctx, rows)
	c, blamed := rowError(err)
	switch {
	case !blamed:
		return err
	case len(rows) == 1:
		w.refuseAll(rows, []diagnostic{c})
		return nil
	}
	if err := w.bisect(ctx, rows[:len(rows)/2]); err != nil {
		return err
	}
	return w.bisect(ctx, rows[len(rows)/2:])
}

func (w *batchWriter) insertStrict(ctx context.Context, rows []int) error {
	if w.layout.replaces {
		return w.replace(ctx, rows)
	}
	affected, err := w.session.conn.Exec(ctx, w.render(w.layout.insert, rows, false, w.upsertClause(false, rows)))
	if err != nil {
		return err
	}
	return w.count(ctx, len(rows), int(affected))
}

func (w *batchWriter) refuseAll(rows []int, diagnostics []diagnostic) {
	for _, c := range diagnostics {
		w.Refused, w.serverRefused = append(w.Refused, w.refusal(rows[c.row], c)), true
		w.provisional = w.provisional || c.dependsOnEarlierRows(w.layout.name)
	}
}

// statementResult is what a lenient statement did.
type statementResult struct {
	affected    int
	markers     int
	diagnostics []diagnostic
}

func (w *batchWriter) attempt(ctx context.Context, statement string) (r statementResult, err error) {
	if _, err := w.session.conn.Exec(ctx, "SAVEPOINT attempt"); err != nil {
		return r, err
	}
	affected, err := w.session.conn.Exec(ctx, statement)
	if err != nil {
		return r, err
	}
	r.affected = int(affected)
	r.diagnostics, r.markers, err = readWarnings(ctx, w.session)
	return r, err
}

func (w *batchWriter) undo(ctx context.Context) error {
	return w.session.exec(ctx, "ROLLBACK TO SAVEPOINT attempt")
}

// tracesRows reports whether each of so many rows raised its marker, and each diagnostic has a row of its own.
func (r statementResult) tracesRows(rows int) bool {
	last := -1
	for _, c := range r.diagnostics {
		if c.row == last {
			return false
		}
		last = c.row
	}
	return r.markers == rows
}

func (r statementResult) onlySkipped() bool {
	return !slices.ContainsFunc(r.diagnostics, func(c diagnostic) bool { return skipsRow[c.code] == "" })
}

func (r statementResult) metDuplicate() bool {
	return slices.ContainsFunc(r.diagnostics, func(c diagnostic) bool { return skipsRow[c.code] == record.Duplicate })
}
