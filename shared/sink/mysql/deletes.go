package mysql

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"ferry/shared/base/fault"
	"ferry/shared/sink/mysqlconn"
)

// RowsPerChange keeps each transaction short, so that it holds up neither other writers nor a replica.
const RowsPerChange = 1000

// RowStatus is what the source says of a row.
type RowStatus int

// The statuses.
const (
	Unknown RowStatus = iota // The run does not answer for it.
	Present
	Gone
)

// mark is how a column says that a row is gone.
type mark struct{ isSet, set, clear string }

func (s *Sink) mark() (mark, error) {
	c := s.layout.column(s.Deletes.Column)
	switch {
	case c == nil:
		return mark{}, fmt.Errorf("table %s has no column %s to mark deleted rows in: run ALTER TABLE %[1]s ADD %[3]s DATETIME NULL", s.target, s.Deletes.Column, mysqlconn.Quote(s.Deletes.Column))
	case slices.Contains(s.layout.filled, c):
		return mark{}, fmt.Errorf(`the job writes column %s, in which "deletes" marks rows: give the mark a column of its own`, c.name)
	}
	name, now := mysqlconn.Quote(c.name), s.Clock.Now()
	switch {
	case strings.HasSuffix(c.base, "int") && c.base != "point" || c.base == "bit":
		return mark{"COALESCE(" + name + ", 0) <> 0", name + " = 1", name + " = 0"}, nil
	case c.nullable && c.base == "timestamp":
		return mark{name + " IS NOT NULL", fmt.Sprintf("%s = FROM_UNIXTIME(%d)", name, now.Unix()), name + " = NULL"}, nil
	case c.nullable && (c.base == "datetime" || c.base == "date"):
		return mark{name + " IS NOT NULL", fmt.Sprintf("%s = CAST('%s' AS %s)", name, now.In(s.db.Zone).Format(time.DateTime), c.base), name + " = NULL"}, nil
	}
	return mark{}, fmt.Errorf("column %s cannot mark deleted rows: make it a DATETIME that allows NULL, or a BOOLEAN", c.name)
}

// addsMarkTo reports whether a table that the job would create lacks the column that its deletes need. It is nil if it does not exist.
func (s *settings) addsMarkTo(l *layout) bool {
	return s.Deletes != nil && s.Deletes.Mark && s.Create && (l == nil || l.column(s.Deletes.Column) == nil)
}

func (s *Sink) addMarkColumn(ctx context.Context, sess *session) error {
	if !s.addsMarkTo(s.layout) {
		return nil
	}
	const duplicateColumn = 1060
	err := sess.exec(ctx, fmt.Sprintf("ALTER TABLE %s ADD %s DATETIME NULL", s.target, mysqlconn.Quote(s.Deletes.Column)))
	if err != nil && mysqlconn.Code(err) != duplicateColumn {
		return fmt.Errorf("add column %s to %s: %w", s.Deletes.Column, s.target, err)
	}
	return s.bindLoading(ctx, sess)
}

// checkDeletes finds, before any row is written, what would keep the job's deletes from working.
func (s *Sink) checkDeletes(ctx context.Context, c *mysqlconn.Conn) error {
	if s.Deletes == nil || s.addsMarkTo(s.layout) {
		return nil
	}
	if err := s.checkKey(`"deletes"`); err != nil {
		return err
	}
	change, _, err := s.changeStatements()
	if err != nil {
		return fault.Permanent(err)
	}
	query, err := s.scanQuery(Scan{})
	if err != nil {
		return err
	}
	for _, statement := range []string{query, change + "FALSE"} {
		if err := c.Rehearse(ctx, statement); mysqlconn.IsTransient(err) {
			return err
		} else if err != nil {
			return fault.Permanent(fmt.Errorf(`%w: "deletes" needs a valid "where", and the privileges to SELECT and to %s`, err, strings.Fields(change)[0]))
		}
	}
	return nil
}

func (s *Sink) checkKey(user string) error {
	if s.layout.key == nil {
		return fault.Permanent(fmt.Errorf("the job's columns include no primary or unique key of table %s, by which %s could tell its rows apart: add one", s.target, user))
	}
	for _, place := range s.layout.key {
		if c := s.layout.filled[place]; !c.readsBack() {
			return fault.Permanent(fmt.Errorf("key column %s is a %s, which cannot be compared exactly, as %s must: make it an integer, a decimal or text", c.name, c.base, user))
		}
	}
	return nil
}

// changeStatements returns, up to their condition, the statements that delete rows and that bring them back.
func (s *Sink) changeStatements() (remove, restore string, err error) {
	if !s.Deletes.Mark {
		return fmt.Sprintf("DELETE FROM %s WHERE ", s.target), "", nil
	}
	m, err := s.mark()
	update := "UPDATE " + s.target.String() + " SET "
	return update + m.set + " WHERE NOT (" + m.isSet + ") AND ", update + m.clear + " WHERE (" + m.isSet + ") AND ", err
}

// Changes is the rows that a scan has found to delete or to bring back. They wait in a temporary file, as there may be millions.
type Changes struct {
	Rows int64 // That the scan met, without the marked ones.
	Gone int64

	file    *os.File
	encoder *gob.Encoder
	filling [2]change
}

// change is one transaction.
type change struct {
	Restore bool
	Keys    [][]byte
	bytes   int
}

func (c *Changes) add(key []byte, restore bool, maxBytes int) error {
	next := &c.filling[0]
	if restore {
		next = &c.filling[1]
	}
	next.Restore, next.Keys, next.bytes = restore, append(next.Keys, slices.Clone(key)), next.bytes+len(key)
	if len(next.Keys) < RowsPerChange && next.bytes < maxBytes {
		return nil
	}
	if c.file == nil {
		var err error
		if c.file, err = os.CreateTemp("", "ferry-deletes-"); err != nil {
			return err
		}
		c.encoder = gob.NewEncoder(c.file)
		if err := os.Remove(c.file.Name()); err != nil { // So a crash leaves nothing behind.
			return err
		}
	}
	full := *next
	*next = change{}
	return c.encoder.Encode(full)
}

func (c *Changes) each(visit func(change) error) error {
	if c.file != nil {
		for stored := gob.NewDecoder(io.NewSectionReader(c.file, 0, 1<<62)); ; {
			var next change
			if err := stored.Decode(&next); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return fmt.Errorf("read back the rows to delete: %w", err)
			}
			if err := visit(next); err != nil {
				return err
			}
		}
	}
	for _, last := range c.filling {
		if len(last.Keys) > 0 {
			if err := visit(last); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close releases the file.
func (c *Changes) Close() {
	if c.file != nil {
		_ = c.file.Close() // Nothing in it is wanted any more.
	}
	*c = Changes{}
}

// FindChanges scans the table and asks about each row. It changes nothing. The caller closes the result.
func (s *Sink) FindChanges(ctx context.Context, scan Scan, statusOf func(StoredRow) RowStatus) (*Changes, error) {
	c := &Changes{}
	err := s.ScanRows(ctx, scan, c.Close, func(row StoredRow) error {
		if !row.Marked {
			c.Rows++
		}
		switch status := statusOf(row); {
		case status == Gone && !row.Marked:
			c.Gone++
		case status == Present && row.Marked: // Its record has come back.
		default:
			return nil
		}
		return c.add(row.Key, row.Marked, s.layout.maxRowBytes/8)
	})
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Apply makes the changes in small transactions. Each commits with the checkpoint that before returns for the
// rows that it deletes or brings back. An error from after stops it.
func (s *Sink) Apply(ctx context.Context, c *Changes, before func(deleted, restored int64) ([]byte, error), after func() error) error {
	remove, restore, err := s.changeStatements()
	if err != nil {
		return err
	}
	// Keys have their TIMESTAMP values in UTC, in which the job's condition might mean other rows.
	// Otherwise that is tested again, as another job may have taken a row over since the scan.
	var zone *sessionZone
	if s.hasTimestamp(s.layout.key) {
		zone = &sessionZone{}
	} else {
		remove += s.scope() + " AND "
	}
	sess := s.idle[0]
	return c.each(func(next change) error {
		statement := remove
		if next.Restore {
			statement = restore
		}
		statement += s.keyCondition(next.Keys)
		err := sess.retry(ctx, func(again bool) error {
			if again {
				if landed, err := s.ledger.recover(ctx, sess); err != nil || landed {
					return err
				}
			}
			if err := sess.begin(ctx, zone, false); err != nil {
				return err
			}
			deleted, err := sess.conn.Exec(ctx, statement)
			if err != nil {
				return err
			}
			var restored int64
			if next.Restore {
				deleted, restored = 0, deleted
			}
			state := s.ledger.at(phaseLoad, 0)
			if state.Checkpoint, err = before(deleted, restored); err != nil {
				return callerError{err}
			}
			return s.ledger.commit(ctx, sess, state)
		})
		switch {
		case isReferenced(err):
			return fault.Permanent(fmt.Errorf(`a row that has left the source cannot be deleted (%w): delete what refers to it, or let "deletes" mark rows`, err))
		case err != nil:
			return fmt.Errorf("delete from %s: %w", s.target, err)
		}
		return after()
	})
}

// keyCondition selects the rows with these keys. Both servers use the index for this form, which also matches NULL.
func (s *Sink) keyCondition(keys [][]byte) string {
	text := []byte(s.layout.keyDefaults + "(")
	for i, key := range keys {
		if i > 0 {
			text = append(text, " OR "...)
		}
		rest := append(slices.Clip(key), ',')
		for j, place := range s.layout.key {
			if j > 0 {
				text = append(text, " AND "...)
			}
			n := literalLength(rest)
			text, rest = fmt.Appendf(text, "%s<=>%s", mysqlconn.Quote(s.layout.filled[place].name), rest[:n]), rest[n+1:]
		}
	}
	return string(append(text, ')'))
}
