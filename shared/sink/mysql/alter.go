package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"ferry/shared/base/fault"
	"ferry/shared/data/record"
	"ferry/shared/sink/mysqlconn"
)

// Missing reports whether the table is yet to be created.
func (s *Sink) Missing() bool { return s.layout == nil }

// LacksColumns reports whether the table has yet to get some of the rows' columns, so that Fit must come before a batch.
func (s *Sink) LacksColumns() bool { return s.layout != nil && s.layout.lacksColumns() }

func (l *layout) lacksColumns() bool {
	return slices.ContainsFunc(l.filled, func(c *column) bool { return c.missing })
}

// Fit adds the columns that the table lacks and widens those that the rows have outgrown, once the queued batches have ended.
// DDL commits by itself, so remember is first told what is to change: a later claim sees from the table how much of that was done.
func (s *Sink) Fit(ctx context.Context, rows [][]record.Value, remember func([]Alteration) error) error {
	if err := s.Flush(ctx); err != nil {
		return err
	}
	clauses, planned := s.alterations(rows, portableCollation)
	if clauses == nil {
		return nil
	}
	if planned != nil {
		if err := remember(planned); err != nil {
			return err
		}
	}
	name := s.layout.name
	err := s.script(ctx, func(sess *session) error {
		if err := s.bind(ctx, sess, name); err != nil { // An attempt whose answer was lost may have done it.
			return err
		}
		clauses, _ := s.alterations(rows, exactCollation(sess.conn.Server))
		if clauses == nil {
			return nil
		}
		err := sess.execBehindReaders(ctx, "ALTER TABLE "+name.String()+" "+strings.Join(clauses, ", "), "a change to the columns of "+s.target.String())
		switch {
		case isDenied(err):
			return fault.Permanent(fmt.Errorf(`%w: grant the job's user ALTER, or have an administrator run: ALTER TABLE %s %.1500s`, err, s.target, strings.Join(clauses, ", ")))
		case isTooWide(err):
			return fault.Permanent(fmt.Errorf(`%s has no room for more columns (%w): set "newColumns" to "note", or name an object among the reader's columns to keep it in one`, s.target, err))
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.rebind(ctx)
}

// Alteration is a change to a column that users may notice.
type Alteration struct {
	Column string `json:"column"`
	From   string `json:"from,omitempty"` // Its type before it is widened; empty if it is added.
	To     string `json:"to,omitempty"`   // Set once it is made, and by Report.Fit.

	// Outdates says that rows which were written before it may not hold what their records give after it:
	// they have 1 for true or NULL for "" in a column that becomes text, or NULL in a new one for a value that they had.
	Outdates bool `json:"outdates,omitempty"`
}

// alterations returns the clauses of ALTER TABLE that fit the table to some rows, and those of the changes that users may notice.
func (s *Sink) alterations(rows [][]record.Value, collation string) (clauses []string, changes []Alteration) {
	clauses, changes = s.layout.widenings(rows, collation)
	for i, c := range s.layout.filled {
		if c.missing {
			clauses = append(clauses, "ADD COLUMN "+s.definition(i, rows).sql(collation))
			changes = append(changes, Alteration{Column: c.name, Outdates: s.Source[i].HasParts || s.Source[i].IsPart})
		}
	}
	return clauses, changes
}

// Made returns those of some planned changes that the table has had.
func (s *Sink) Made(planned []Alteration) (made []Alteration) {
	for _, change := range planned {
		if c := s.layout.column(change.Column); c != nil && !c.missing && c.spelling != change.From {
			change.To = c.spelling
			made = append(made, change)
		}
	}
	return made
}

// Types spells the names and types of the columns at some places in the rows. A key's canonical form changes with them.
func (s *Sink) Types(places []int) (types string) {
	for _, place := range places {
		c := s.layout.filled[place]
		types += c.name + " " + c.spelling + ","
	}
	return types
}

func isTooWide(err error) bool {
	const tooManyColumns, rowTooLarge = 1117, 1118
	return mysqlconn.Code(err) == tooManyColumns || mysqlconn.Code(err) == rowTooLarge
}

// execBehindReaders runs a RENAME or an ALTER. That waits for every open transaction that has used the table, and every
// new reader waits behind it. So it gives up after a few seconds, lets the readers through and tries again.
func (sess *session) execBehindReaders(ctx context.Context, statement, what string) error {
	const shortPause, longPause = 3 * time.Second, 30 * time.Second
	for _, seconds := range []int{1, 2, 4} {
		err := sess.execWith(ctx, "lock_wait_timeout", seconds, statement)
		if err == nil {
			return nil
		} else if mysqlconn.Code(err) != mysqlconn.CodeLockTimeout {
			return fmt.Errorf("%s: %w", what, err)
		}
		if err := sess.Clock.Sleep(ctx, shortPause); err != nil {
			return err
		}
	}
	return &fault.Wait{Until: sess.Clock.Now().Add(longPause), Reason: "an open transaction or a long query holds up " + what}
}
