package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/data/record"
	"ferry/shared/job/param"
	"ferry/shared/sink/mysqlconn"
)

// Scan says which of the rows within the deletes' "where" to read, and what of them besides their key.
type Scan struct {
	Parent []int // The places of the columns that say whose child a row is.

	// With Narrow, rows that have none of these keys and parents may be left out.
	Narrow        bool
	Keys, Parents [][]byte

	dropped bool // Only the rows that a swap's new table lacks.
	loaded  bool // All rows of the table that the load writes to, which in a swap is the new one.

	// Ahead, when set, is shown many rows at once before each is visited.
	Ahead func(count int, rows iter.Seq[StoredRow])
}

// rowBuffer holds rows for Scan.Ahead.
type rowBuffer struct {
	text []byte
	rows []bufferedRow
}

type bufferedRow struct {
	keyEnd, end int32
	marked      bool
}

func (b *rowBuffer) add(row StoredRow) (full bool) {
	const maxRows, maxBytes = 1 << 16, 2 << 20
	b.text = append(append(b.text, row.Key...), row.Parent...)
	b.rows = append(b.rows, bufferedRow{int32(len(b.text) - len(row.Parent)), int32(len(b.text)), row.Marked})
	return len(b.rows) == maxRows || len(b.text) >= maxBytes
}

func (b *rowBuffer) all(yield func(StoredRow) bool) {
	var start int32
	for _, row := range b.rows {
		if !yield(StoredRow{b.text[start:row.keyEnd], b.text[row.keyEnd:row.end], row.marked}) {
			return
		}
		start = row.end
	}
}

func (b *rowBuffer) flush(ahead func(int, iter.Seq[StoredRow]), visit func(StoredRow) error) error {
	if ahead != nil {
		ahead(len(b.rows), b.all)
	}
	for row := range b.all {
		if err := visit(row); err != nil {
			return callerError{err}
		}
	}
	b.text, b.rows = b.text[:0], b.rows[:0]
	return nil
}

// StoredRow is a row as a scan reads it, good until the next. Key and Parent are in canonical form.
type StoredRow struct {
	Key, Parent []byte
	Marked      bool
}

// PartOfParent returns the canonical form of some of the parent's columns, given in rising order by their places in Scan.Parent.
func (r StoredRow) PartOfParent(columns []int) (part []byte) {
	rest := append(slices.Clip(r.Parent), ',')
	for column := 0; len(rest) > 0; column++ {
		n := literalLength(rest)
		if i := slices.Index(columns, column); i >= 0 {
			part = append(appendComma(part, i), rest[:n]...)
		}
		rest = rest[n+1:]
	}
	return part
}

// AppendKey appends the canonical form of the values at some places of a row. It reports false if no stored row can have them.
func (s *Sink) AppendKey(dst []byte, places []int, row []record.Value) ([]byte, bool) {
	return s.layout.appendKey(dst, places, row)
}

// HasWholeKey reports whether a row would find itself if it were written twice. NULLs never collide in a unique key.
func (s *Sink) HasWholeKey(row []record.Value) bool {
	return !slices.ContainsFunc(s.layout.key, func(place int) bool {
		literal, _, reject := s.layout.fields[place].encode(s.layout.scratch[:0], row[place])
		return reject != nil || string(literal) == "NULL"
	})
}

// Comparable reports whether the column at a place gives back exactly the canonical form that it was given.
func (s *Sink) Comparable(place int) bool { return s.layout.filled[place].readsBack() }

// KeyNames returns the names of the columns of Key.
func (s *Sink) KeyNames() []string { return s.keyNames(s.layout) }

func (s *settings) expandDeletes() (err error) {
	if s.Deletes != nil {
		if s.deletesWhere, err = s.Params.Expand(s.Deletes.Where, param.SQL); err != nil {
			return fmt.Errorf("deletes.where: %w", err)
		}
	}
	return nil
}

// isMark reports whether a column is the one in which deletes marks rows.
func (s *settings) isMark(c *column) bool {
	return s.Deletes != nil && s.Deletes.Mark && strings.EqualFold(c.name, s.Deletes.Column)
}

// scope returns the condition for the rows that the job answers for.
func (s *Sink) scope() string { return s.layout.keyDefaults + enclose(cmp.Or(s.deletesWhere, "TRUE")) }

func (s *Sink) hasTimestamp(places []int) bool {
	return slices.ContainsFunc(places, func(place int) bool { return s.layout.filled[place].base == "timestamp" })
}

func (s *Sink) markedCondition() (string, error) {
	if s.Deletes == nil || !s.Deletes.Mark {
		return "FALSE", nil
	}
	m, err := s.mark()
	return m.isSet, fault.Permanent(err)
}

// CountScope counts the rows that the job answers for and that are not marked, up to a limit.
func (s *Sink) CountScope(ctx context.Context, limit int64) (int64, error) {
	marked, err := s.markedCondition()
	if err != nil {
		return 0, err
	}
	return s.count(ctx, s.target, s.scope()+" AND NOT ("+marked+")", limit)
}

func (s *Sink) scanQuery(scan Scan) (string, error) {
	l := s.layout
	marked, err := s.markedCondition()
	if err != nil {
		return "", err
	}
	columns := []string{marked + " AS ferry_marked"}
	for _, place := range collect.Distinct(slices.Concat(l.key, scan.Parent)) {
		name := mysqlconn.Quote(l.filled[place].name)
		if l.filled[place].base == "timestamp" { // In UTC, while the session keeps the zone that the job's condition is meant in.
			name = fmt.Sprintf("TIMESTAMP'1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP(%s) SECOND AS %[1]s", name)
		}
		columns = append(columns, name)
	}
	cells := l.selectRow(slices.Concat(l.key, scan.Parent), "ferry_marked")
	table, where := s.target, s.scope()
	if scan.loaded {
		table, where = l.name, l.keyDefaults+"TRUE"
	}
	if scan.dropped {
		where += " AND " + s.droppedCondition()
	}
	if scan.Narrow && !s.hasTimestamp(slices.Concat(l.key, scan.Parent)) {
		if narrow := fmt.Sprintf(" AND (%s OR %s)", s.startsWithOneOf(l.key, scan.Keys), s.startsWithOneOf(scan.Parent, scan.Parents)); len(narrow) < l.maxRowBytes/2 {
			where += narrow
		}
	}
	return fmt.Sprintf("SELECT /* ferry */ %s FROM (SELECT %s FROM %s WHERE %s) scanned", cells, strings.Join(columns, ", "), table, where), nil
}

// startsWithOneOf tests the first column alone, which is quick with or without an index.
func (s *Sink) startsWithOneOf(places []int, keys [][]byte) string {
	if len(keys) == 0 {
		return "FALSE"
	}
	values := collect.Map(keys, func(key []byte) string { return string(key[:literalLength(append(slices.Clip(key), ','))]) })
	return fmt.Sprintf("%s IN (%s)", mysqlconn.Quote(s.layout.filled[places[0]].name), strings.Join(collect.Distinct(values), ","))
}

// ScanRows reads rows without locking them. If the connection breaks, it calls restart and begins again.
func (s *Sink) ScanRows(ctx context.Context, scan Scan, restart func(), visit func(StoredRow) error) error {
	query, err := s.scanQuery(scan)
	if err != nil {
		return err
	}
	sess, l := s.idle[0], s.layout
	if strings.Contains(sess.variables, "time_zone") {
		sess.close()
	}
	var row StoredRow
	var stored sql.RawBytes
	cells := []any{&stored}
	err = sess.retry(ctx, func(bool) error {
		restart()
		var buffer rowBuffer
		err := sess.conn.Each(ctx, func(rows *sql.Rows) error {
			if err := rows.Scan(cells...); err != nil {
				return err
			}
			if len(stored) == 0 {
				return fault.Permanent(errors.New("a row is larger than the server's max_allowed_packet: raise that setting"))
			}
			row.Key, row.Marked = l.appendStoredKey(row.Key[:0], l.key, stored), stored[len(stored)-1] == '1'
			if scan.Parent != nil {
				rest := []byte(stored)
				for range l.key {
					_, rest = cutCell(rest)
				}
				row.Parent = l.appendStoredKey(row.Parent[:0], scan.Parent, rest)
			}
			if buffer.add(row) {
				return buffer.flush(scan.Ahead, visit)
			}
			return nil
		}, query)
		if err != nil {
			return err
		}
		return buffer.flush(scan.Ahead, visit)
	})
	if err != nil {
		return fmt.Errorf("read the keys of %s: %w", s.target, err)
	}
	return nil
}
