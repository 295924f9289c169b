package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/sink/mysqlconn"
)

// otherRowMarker is taken for a number when a record collides with the row of another key.
// That fails a strict statement, and is a warning in a lenient one.
const otherRowMarker = "1:ferry-other-row"

// The affected rows of an upsert do not tell an inserted and an unchanged row from an updated one. So it counts
// the rows that it finds in a variable, which has from the top: the statement's serial number, the rows whose
// version is higher than the record's, and all rows found. A statement has fewer than 2^16 rows.
const (
	foundVariable = "@ferry_found"
	serialShift   = 32
	olderShift    = 16
)

// upsert is how a record overwrites its row, in update and in replace mode. REPLACE itself would delete
// every row that the record collides with, and by cascade the rows that refer to them.
type upsert struct {
	assigned   []*column // With the version last, as each assignment sees the ones before it.
	reset      []*column // Those of them that the job does not write, and that a replace returns to their defaults.
	keepOnNull bool
	version    *column
	ownRow     string // The condition that the row has exactly the record's key; empty if it always has.
}

func newUpsert(l *layout, s *settings, version *column) upsert {
	u := upsert{keepOnNull: s.KeepOnNull, version: version}
	if s.Mode == job.Replace {
		u.reset = slices.DeleteFunc(slices.Clone(l.columns), func(c *column) bool {
			primary := len(l.keys) > 0 && l.keys[0].name == "PRIMARY" && slices.Contains(l.keys[0].columns, c)
			return slices.Contains(l.filled, c) || c.generated || c.autoIncrement || primary || s.isMark(c)
		})
	}
	// A row keeps its number or other primary key, which other rows may refer to.
	u.assigned = slices.DeleteFunc(slices.Concat(l.filled, u.reset), func(c *column) bool {
		return c == version || c.autoIncrement && !l.fills(c) && len(l.filled) > 1
	})
	if version != nil {
		u.assigned = append(u.assigned, version)
	}
	if l.guarded {
		var tests []string
		for _, c := range l.index.columns {
			if c.generated { // Not every server has it ready for VALUES().
				continue
			}
			test := "VALUES(%s)=%[1]s"
			if c.isText() {
				test = "CAST(VALUES(%s) AS BINARY)=CAST(%[1]s AS BINARY)"
			}
			tests = append(tests, fmt.Sprintf(test, mysqlconn.Quote(c.name)))
		}
		u.ownRow = strings.Join(tests, " AND ")
	}
	return u
}

// clause returns the end of a statement. It uses VALUES(), as MariaDB and MySQL 5.7 have no row aliases.
// See notOlder for repeatedUntil.
func (u *upsert) clause(lenient bool, serial int64, repeatedUntil string) string {
	var conditions []string // On which each column is overwritten.
	step := "1"
	if u.version != nil {
		conditions = append(conditions, "("+notOlder(u.version, repeatedUntil)+")")
		step = fmt.Sprintf("IF(%s,1,%d)", conditions[0], 1+1<<olderShift)
	}
	once := fmt.Sprintf("(%s:=GREATEST(%[1]s,%d)+%s)", foundVariable, serial<<serialShift, step)
	if u.ownRow != "" {
		once += fmt.Sprintf("+CAST(IF(%s,'1','%s') AS SIGNED)", u.ownRow, otherRowMarker)
		if lenient {
			conditions = append(conditions, u.ownRow)
		}
	}
	assignments := make([]string, len(u.assigned))
	for i, c := range u.assigned {
		name := mysqlconn.Quote(c.name)
		value, old := "VALUES("+name+")", name
		if c.base == "bit" { // IF would turn the number into its digits.
			value, old = value+"+0", old+"+0"
		}
		if u.keepOnNull && c.nullable {
			value = "IFNULL(" + value + "," + old + ")"
		}
		tests := conditions
		if i == 0 {
			tests = append([]string{once}, conditions...)
		}
		if len(tests) > 0 {
			value = "IF(" + strings.Join(tests, " AND ") + "," + value + "," + old + ")"
		}
		assignments[i] = name + "=" + value
	}
	return " ON DUPLICATE KEY UPDATE " + strings.Join(assignments, ",")
}

// readFound returns how many rows the session's last upsert found, and how many of them had a higher version.
func (sess *session) readFound(ctx context.Context) (found, older int, err error) {
	var counts int64
	if err := sess.conn.Row(ctx, "SELECT "+foundVariable).Scan(&counts); err != nil || counts>>serialShift != sess.serial {
		return 0, 0, err
	}
	return int(uint16(counts)), int(uint16(counts >> olderShift)), nil
}

// fitGrants makes do with REPLACE for a user who may not read and update the table, unless that could delete other rows.
func (l *layout) fitGrants(ctx context.Context, s *settings, c *mysqlconn.Conn) error {
	if s.Mode != job.Replace {
		return nil
	}
	if err := c.Rehearse(ctx, l.sampleStatement()); !isDenied(err) {
		if mysqlconn.IsTransient(err) {
			return err
		}
		return nil // The first batch reports it, if it is not a limit on prepared statements.
	}
	l.upserts, l.replaces = false, true
	dangers, err := c.Strings(ctx, `SELECT CONCAT('the rows of ', table_name, ' that refer to it') FROM information_schema.key_column_usage
		WHERE referenced_table_schema = ? AND referenced_table_name = ? LIMIT 1`, l.name.Database, l.name.Name)
	for _, name := range l.otherKeys() {
		dangers = append(dangers, "any other row with the same value of key "+name)
	}
	if err != nil || len(dangers) == 0 {
		return err
	}
	return fault.Permanent(fmt.Errorf("the job's user can replace a row only by deleting it, which could also delete %s: grant it SELECT and UPDATE on %s",
		strings.Join(dangers, " and "), s.target))
}
