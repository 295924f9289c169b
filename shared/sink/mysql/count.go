package mysql

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"ferry/shared/base/lazy"
	"ferry/shared/data/record"
	"ferry/shared/sink/mysqlconn"
)

// ErrCannotCount means that the job's user may not read the table.
var ErrCannotCount = errors.New("the job's user may not SELECT from the table")

// maxGuessedRows bounds the counting for a preSql that may or may not clear a huge table.
const maxGuessedRows = 1_000_000

// Clearing is what preSql does to the table, as counted before it runs.
type Clearing struct {
	Rows    int64 `json:"rows"`              // At least so many are there. Counting stops where more would make no difference.
	Removed int64 `json:"removed"`           // So many are sure to go.
	Partial bool  `json:"partial,omitempty"` // No other row can go.

	// Uncounted says that all rows go, and that the job's user may not count them. Rows is then half of the server's estimate.
	Uncounted bool `json:"uncounted,omitempty"`
}

var (
	comment   = lazy.Regexp(`(?s)^(?:\s+|/\*.*?\*/|(?:-- |#)[^\n]*\n)+`)
	removal   = lazy.Regexp("(?is)^(?:truncate(?:\\s+table)?|delete\\s+from|drop\\s+table(?:\\s+if\\s+exists)?)\\s+((?:`[^`]*`|[^\\s;`])+)\\s*(where\\b[^;]*)?;?\\s*$")
	mayRemove = lazy.Regexp(`(?i)\b(?:truncate|delete|drop|rename|replace\s+table)\b`)
	opaque    = lazy.Regexp(`(?i)\b(?:call|execute)\b`)
	hasLimit  = lazy.Regexp(`(?i)\blimit\b`)
)

// removals is what the text of preSql says about the target's rows.
type removals struct {
	all     bool
	where   []string // The conditions of its DELETE statements.
	unknown bool     // Some other statement may remove rows.
}

func (s *settings) removals() removals { return s.removalsBy(s.PreSQL) }

// PostSQLMayClear reports whether the table may have fewer rows after postSql than the run has loaded.
func (s *settings) PostSQLMayClear() bool {
	r := s.removalsBy(s.PostSQL)
	return r.all || r.unknown || len(r.where) > 0
}

func (s *settings) removalsBy(statements []string) (r removals) {
	for _, statement := range statements {
		statement = comment().ReplaceAllString(statement, "")
		match := removal().FindStringSubmatch(statement)
		if match == nil || hasLimit().MatchString(match[2]) {
			named := strings.Contains(strings.ToLower(statement), strings.ToLower(s.target.Name))
			r.unknown = r.unknown || opaque().MatchString(statement) || named && mayRemove().MatchString(statement)
			continue
		}
		switch table, _ := s.db.Table(match[1]); {
		case table != s.target:
			r.unknown = r.unknown || strings.EqualFold(table.Name, s.target.Name)
		case match[2] == "":
			r.all = true
		default:
			r.where = append(r.where, enclose(match[2][len("where"):]))
		}
	}
	return r
}

// enclose makes a user's condition one operand, also if it ends in a comment.
func enclose(condition string) string { return "(" + condition + "\n)" }

// Clears reports whether preSql is known to remove rows of the table.
func (s *Sink) Clears() bool {
	r := s.removals()
	return r.all || len(r.where) > 0
}

// Name returns the table's name, for a message.
func (s *Sink) Name() string { return s.target.Name }

// PreSQLAhead reports whether the table exists and has yet to see any of preSql. A swap's preSql is for the copy.
func (s *Sink) PreSQLAhead() bool {
	return len(s.PreSQL) > 0 && !s.Swap && s.layout != nil && s.ledger.state.Phase == phasePre && s.ledger.state.Step == 0
}

// CountClearing looks at what preSql will remove, with an eye to whether that is more than a share of the table.
func (s *Sink) CountClearing(ctx context.Context, share float64) (c Clearing, err error) {
	r := s.removals()
	if r.all {
		c.Rows, err = s.count(ctx, s.target, "TRUE", math.MaxInt64)
		if c.Uncounted = errors.Is(err, ErrCannotCount); c.Uncounted {
			c.Rows, err = s.estimateRows(ctx)
		}
		c.Removed = c.Rows
		return c, err
	}
	if len(r.where) > 0 {
		c.Removed, err = s.count(ctx, s.target, strings.Join(r.where, " OR "), math.MaxInt64)
		// A condition may rest on a variable or a table that an earlier statement makes.
		if mysqlconn.IsRefusal(err) || slices.ContainsFunc(s.PreSQL, setsSession().MatchString) && c.Removed == 0 {
			r.unknown = true
		} else if err != nil {
			return c, err
		}
	}
	const spare = 100
	limit := int64(float64(c.Removed)/max(share, 0.001)) + spare
	if c.Partial = !r.unknown; r.unknown {
		limit = max(limit, maxGuessedRows)
	} else if c.Removed == 0 {
		return c, nil
	}
	c.Rows, err = s.count(ctx, s.target, "TRUE", limit)
	return c, err
}

// estimateRows returns how many rows the table has at least, by InnoDB's statistics, which may be off by half.
func (s *Sink) estimateRows(ctx context.Context) (rows int64, err error) {
	const unknownVariable = 1193 // Only MySQL 8 has it. Without it, that would give figures up to a day old.
	sess := s.idle[0]
	err = sess.retry(ctx, func(bool) error {
		if err := sess.exec(ctx, "SET information_schema_stats_expiry = 0"); err != nil && mysqlconn.Code(err) != unknownVariable {
			return err
		}
		return sess.conn.Row(ctx, "SELECT COALESCE(MAX(table_rows), 0) FROM information_schema.tables WHERE table_schema = ? AND table_name = ?",
			s.target.Database, s.target.Name).Scan(&rows)
	})
	if err != nil {
		return 0, fmt.Errorf("estimate the rows of %s: %w", s.target, err)
	}
	return rows / 2, nil
}

// CountRows counts the rows of the table that is being loaded, up to a limit.
func (s *Sink) CountRows(ctx context.Context, limit int64) (int64, error) {
	if s.Swap {
		return s.count(ctx, s.shadow.fresh, "TRUE", limit)
	}
	return s.count(ctx, s.target, "TRUE", limit)
}

// CountSwap counts the rows of the table, and those that are to replace them.
func (s *Sink) CountSwap(ctx context.Context) (before, after int64, err error) {
	if before, err = s.count(ctx, s.target, "TRUE", math.MaxInt64); err != nil || before == 0 {
		return 0, 0, err
	}
	after, err = s.count(ctx, s.shadow.fresh, "TRUE", math.MaxInt64)
	if mysqlconn.Code(err) == mysqlconn.CodeNoSuchTable {
		return 0, 0, nil // The swap says what has become of them.
	}
	return before, after, err
}

func (s *Sink) count(ctx context.Context, table mysqlconn.Table, where string, limit int64) (n int64, err error) {
	query := fmt.Sprintf("SELECT COUNT(*) FROM %s WHERE %s", table, where)
	if limit < math.MaxInt64 {
		query = fmt.Sprintf("SELECT COUNT(*) FROM (SELECT 1 FROM %s WHERE %s LIMIT %d) counted", table, where, limit)
	}
	sess := s.idle[0]
	switch err = sess.retry(ctx, func(bool) error { return sess.conn.Row(ctx, query).Scan(&n) }); {
	case isDenied(err):
		return 0, ErrCannotCount
	case err != nil:
		return 0, fmt.Errorf("count the rows of %s: %w", s.target, err)
	}
	return n, nil
}

// Check returns why a row's values do not fit the table. It is nil while preSql may yet give the table other columns.
func (s *Sink) Check(row []record.Value) *record.Reject {
	if len(row) != len(s.layout.fields) || slices.ContainsFunc(s.PreSQL, changesColumns().MatchString) {
		return nil
	}
	for i := range row {
		if _, _, reject := s.layout.fields[i].encode(nil, row[i]); reject != nil && reject.Category != record.Outgrown {
			return reject
		}
	}
	return nil
}

var changesColumns = lazy.Regexp(`(?i)\b(?:create|alter|rename|call)\b`)
