package mysql

import (
	"bytes"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/sink/mysqlconn"
)

// MySQL does not say which row a duplicate or a failed constraint belongs to. So a marked statement
// makes each row raise a harmless warning of its own, by taking this text for a number. The markers before
// a real warning, counted, give its row.
const (
	rowMarker   = "1:ferry-row"
	markerOpen  = "IF('" + rowMarker + "',"
	markerClose = ",NULL)"
)

// statements are the texts before a list of rows.
type statements struct {
	insert       string // Fails whole if one row does.
	insertIgnore string // Skips such rows with a warning.
	replace      string

	loadInto   string // What follows LOAD DATA LOCAL INFILE 'name'.
	loadMarker string
}

func newStatements(t mysqlconn.Table, columns []*column) statements {
	list, first := " "+quotedList(columns), mysqlconn.Quote(columns[0].name)
	into := " /* ferry */ INTO " + t.String() + list + " VALUES "
	return statements{
		insert: "INSERT" + into, insertIgnore: "INSERT IGNORE" + into, replace: "REPLACE" + into,

		// These terminators make the text of a VALUES list a data file.
		loadInto: " INTO TABLE " + t.String() + ` CHARACTER SET utf8mb4 FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\''` +
			` LINES STARTING BY '(' TERMINATED BY '),'` + list,
		loadMarker: " SET " + first + " = " + markerOpen + first + markerClose,
	}
}

func quotedList(columns []*column) string {
	return "(" + collect.Join(columns, ",", func(c *column) string { return mysqlconn.Quote(c.name) }) + ")"
}

// sampleStatement returns the strict statement for one row of placeholders.
func (l *layout) sampleStatement() string {
	row := "(?" + strings.Repeat(",?", len(l.filled)-1) + ")"
	switch {
	case l.replaces:
		return l.replace + row
	case l.upserts:
		return l.insert + row + l.clause(false, 0, "")
	}
	return l.insert + row
}

// render returns the statement for some of the batch's rows. It is good until the next call.
func (w *batchWriter) render(start string, rows []int, marked bool, end string) string {
	text := append(w.session.text[:0], start...)
	for _, i := range rows {
		row := w.batch.row(i)
		if marked {
			end := 1 + literalLength(row[1:])
			text = append(append(append(append(text, '('), markerOpen...), row[1:end]...), markerClose...)
			row = row[end:]
		}
		text = append(text, row...)
	}
	w.session.text = append(text[:len(text)-len(",")], end...)
	return view(w.session.text)
}

// upsertClause returns the end of the next statement, which is empty if the job does not upsert.
func (w *batchWriter) upsertClause(lenient bool, rows []int) string {
	if !w.layout.upserts {
		return ""
	}
	w.session.serial++
	return w.layout.clause(lenient, w.session.serial, w.batch.repeatedUntil[rows[0]])
}

// literalLength returns the length of the literal that text starts with, within a row.
func literalLength(text []byte) int {
	if text[0] != '\'' {
		return bytes.IndexAny(text, ",)")
	}
	i := 1
	for ; text[i] != '\''; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i + 1
}
