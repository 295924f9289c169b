package mysql

import (
	"fmt"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/sink/mysqlconn"
)

// uniqueKey is a primary key or a unique index.
type uniqueKey struct {
	name    string
	columns []*column // An expression is nil.
	prefix  bool      // It holds only the start of some value.
}

// merges reports whether the index takes some different values for one, as most collations do with "a", "A" and "a ".
func (k uniqueKey) merges() bool {
	return k.prefix || slices.ContainsFunc(k.columns, func(c *column) bool {
		return c.isText() && !strings.HasSuffix(c.collation, "_0900_bin") && !strings.HasSuffix(c.collation, "_nopad_bin")
	})
}

// chooseKey picks the unique key that says which row is a record's own: the one that the job names as primaryKey,
// else the first that has a column of the job's. The server lists the primary key first. Where a default supplies
// a part, as it may a tenant's number, the job's rows are those that have it, and the other parts tell them apart.
// Rows are not compared by a key with a generated part.
func (l *layout) chooseKey(s *settings) {
	var candidates []uniqueKey
	for _, key := range l.keys {
		if !slices.ContainsFunc(key.columns, func(c *column) bool { return c == nil || !l.fills(c) && !c.generated }) {
			l.rowKeys = append(l.rowKeys, key.columns)
		}
		varies := func(c *column) bool {
			return c == nil || !l.fills(c) && !c.generated && (c.autoIncrement || !c.hasDefault || c.computedDefault)
		}
		if slices.ContainsFunc(key.columns, l.fills) && !slices.ContainsFunc(key.columns, varies) {
			candidates = append(candidates, key)
		}
	}
	if len(candidates) == 0 {
		return
	}
	named := slices.IndexFunc(candidates, func(key uniqueKey) bool {
		return len(key.columns) == len(s.Key) && !slices.ContainsFunc(key.columns, func(c *column) bool { return !inKey(s.Key, c.name) })
	})
	if l.index = candidates[max(named, 0)]; slices.ContainsFunc(l.index.columns, func(c *column) bool { return c.generated }) {
		return
	}
	for _, c := range l.index.columns {
		place := slices.Index(l.filled, c)
		if place < 0 {
			l.keyDefaults += fmt.Sprintf("%s=DEFAULT(%[1]s) AND ", mysqlconn.Quote(c.name))
			continue
		}
		l.key = append(l.key, place)
		// NULLs never collide, so each run would add such a record again.
		l.fields[place].inKey, l.fields[place].identifies = true, !s.onlyAdds
	}
}

// checkNamedKey refuses a table that would make one row of records which the job's primaryKey tells apart.
// In insert mode each of those is dirty. In a table that the job did not create, a key of which it fills no column
// is meant for other tables, as a source's may be.
func (l *layout) checkNamedKey(s *settings) error {
	holdsAll := func(key uniqueKey) bool {
		return slices.ContainsFunc(key.columns, func(c *column) bool { return c == nil || c.generated }) ||
			!slices.ContainsFunc(s.Key, func(name string) bool { return !slices.Contains(key.columns, l.column(name)) })
	}
	fills := func(name string) bool {
		c := l.column(name)
		assumed := s.ByName && s.found == nil && !s.names(name) // Only records can tell whether "*" has a field for it.
		return l.fills(c) && (!assumed || slices.Contains(l.index.columns, c))
	}
	applies := s.mayHaveCreated(l.table) || slices.ContainsFunc(s.Key, fills)
	if !applies || l.index.columns == nil || s.Mode == job.Insert || slices.ContainsFunc(l.keys, holdsAll) {
		return nil
	}
	return fault.Invalidf("primaryKey is (%s), but table %s tells its rows apart by (%s), so records could overwrite each other: %w",
		strings.Join(s.Key, ", "), s.target, strings.Join(columnNames(l.index.columns), ", "),
		fault.Remedy("correct primaryKey, alter the table's key, or drop the table and let the job create it"))
}

// keyNames returns the columns by which a record finds its row. With no layout, the table is yet to be created.
func (s *settings) keyNames(l *layout) []string {
	if l == nil {
		return s.Key
	}
	return columnNames(l.keyColumns())
}

func (l *layout) keyColumns() []*column {
	return collect.Map(l.key, func(place int) *column { return l.filled[place] })
}

// otherKeys returns the names of the other unique keys on which a record may collide with a row.
func (l *layout) otherKeys() (names []string) {
	for _, key := range l.keys {
		numbered := slices.ContainsFunc(key.columns, func(c *column) bool { return c != nil && c.autoIncrement && !l.fills(c) })
		if l.index.columns != nil && key.name != l.index.name && !numbered {
			names = append(names, key.name)
		}
	}
	return names
}

// mayMeetOtherRows reports whether the row that a record collides with can be that of another key.
func (l *layout) mayMeetOtherRows() bool { return l.index.merges() || len(l.otherKeys()) > 0 }

// otherRowCause explains why a record that collided with the row of another key is dirty.
func (l *layout) otherRowCause() string {
	var causes []string
	if others := l.otherKeys(); len(others) > 0 {
		causes = append(causes, "a row with another key has the same value of unique key "+strings.Join(others, " or ")+": correct that row or the record")
	}
	if names := strings.Join(columnNames(l.index.columns), ", "); l.index.prefix {
		causes = append(causes, "the key ("+names+") starts as that of another row does, and its index holds only the start: index all of it")
	} else if l.index.merges() {
		causes = append(causes, "the key ("+names+") differs from another row's only by what its collation ignores, such as case: "+
			"use the collation utf8mb4_0900_bin, or utf8mb4_nopad_bin in MariaDB")
	}
	return strings.Join(causes, "; or ")
}

// A key in canonical form is the SQL literals of its columns, joined by commas, with one spelling for each stored value.
// So a record and a row have the same key exactly when those bytes are the same.

// appendKey appends in canonical form the values at some places of a row, with TIMESTAMP values in UTC. It reports
// false if a column cannot hold its value. Only the goroutine that adds rows may call it.
func (l *layout) appendKey(dst []byte, places []int, row []record.Value) ([]byte, bool) {
	l.zone = sessionZone{}
	for i, place := range places {
		f := &l.fields[place]
		literal, _, reject := f.encode(l.scratch[:0], row[place])
		if reject != nil {
			return dst, false
		}
		l.scratch, dst = literal, f.appendCanonical(appendComma(dst, i), literal)
	}
	return dst, true
}

// appendStoredKey is appendKey for the value of selectRow(places), read in a session in UTC.
func (l *layout) appendStoredKey(dst []byte, places []int, stored []byte) []byte {
	for i, place := range places {
		var cell string
		cell, stored = cutCell(stored)
		dst = l.fields[place].appendCell(appendComma(dst, i), cell)
	}
	return dst
}

func appendComma(dst []byte, before int) []byte {
	if before > 0 {
		return append(dst, ',')
	}
	return dst
}
