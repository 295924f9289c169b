package mysql

import (
	"fmt"
	"time"

	"ferry/shared/data/record"
	"ferry/shared/sink/mysqlconn"
)

// notOlder is the condition on which a record overwrites a row. Whole numbers in a text column, which is what
// XML, CSV or an empty first run makes Ferry create, are compared as numbers: as text, 9 is higher than 10.
//
// Where clocks go back at 02:00, a DATETIME of 01:30 may be older than the second 01:10. So records from the second
// pass through that hour also overwrite the rows whose version is below repeatedUntil, which is then 02:00.
func notOlder(version *column, repeatedUntil string) string {
	test := "VALUES(%[1]s)>=%[1]s"
	switch {
	case version.isText():
		test = "IF(VALUES(%[1]s) REGEXP '^[0-9]{1,65}$' AND %[1]s REGEXP '^[0-9]{1,65}$'," +
			"CAST(VALUES(%[1]s) AS DECIMAL(65))>=CAST(%[1]s AS DECIMAL(65))," + test + ")"
	case repeatedUntil != "":
		test += " OR %[1]s<'" + repeatedUntil + "'"
	}
	return fmt.Sprintf("%[1]s IS NULL OR "+test, mysqlconn.Quote(version.name))
}

// orderVersion looks after the batch's last row if its version is an instant that a DATETIME column cannot tell from another.
// Among a claim's own records, the instants decide.
func (b *batch) orderVersion(f *field, v record.Value, key uint64) {
	t, repeated, until := f.repeatedTime(v)
	if !repeated {
		return
	}
	s, row := b.sink, len(b.rows)-1
	newest, known := s.repeatedVersions[key]
	if b.rows[row].superseded = t.Before(newest); b.rows[row].superseded {
		return
	}
	s.repeatedVersions[key] = t
	if !until.IsZero() && (known || !s.Replay) { // A replayed record came before the row did.
		b.repeatedUntil[row] = until.Format(time.DateTime)
	}
}

// repeatedTime is repeatedHour for a value that names an instant, in a DATETIME column.
func (f *field) repeatedTime(v record.Value) (t time.Time, repeated bool, until time.Time) {
	if codec, ok := f.codec.(*dates); ok && f.base == "datetime" && v.Kind != record.Null {
		if wall, instant, err := codec.reader.Wall(v.Text); err == nil && instant {
			repeated, until = repeatedHour(wall)
			return wall, repeated, until
		}
	}
	return t, false, until
}

// repeatedHour reports whether the clocks of t's zone show its time twice. If t is the second, it also returns when that ends.
func repeatedHour(t time.Time) (repeated bool, until time.Time) {
	const longestShift = 3 * time.Hour
	shiftAt := func(change time.Time) time.Duration {
		_, before := change.Add(-time.Second).Zone()
		_, after := change.Zone()
		return time.Duration(before-after) * time.Second
	}
	start, end := t.ZoneBounds()
	if since := t.Sub(start); !start.IsZero() && since < longestShift && since < shiftAt(start) {
		return true, start.Add(shiftAt(start))
	}
	left := end.Sub(t)
	return !end.IsZero() && left <= longestShift && left <= shiftAt(end), time.Time{}
}
