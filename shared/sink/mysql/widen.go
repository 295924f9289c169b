package mysql

import (
	"strings"

	"ferry/shared/data/record"
)

// untyped is the type of a column that has had only NULLs. It holds nothing else, so the first value widens it.
const untyped = "CHAR(0)"

// widening says how far a column whose type Ferry chose may change.
type widening uint8

const (
	fixed    widening = iota
	sameKind          // A number may get more digits, and text may get longer.
	anyKind           // It may also turn into text.
)

// samples returns values for which RoomyType gives a type that holds all that t does. It reports
// false for a type that RoomyType never gives, which someone else has therefore chosen.
func (t columnType) samples() ([]record.Value, bool) {
	var v record.Value
	switch {
	case t.unsigned:
		return nil, false
	case t.base == "char" && t.size == 0:
	case t.base == "tinyint":
		v = record.Value{Kind: record.Bool, Text: "true"}
	case t.base == "bigint":
		v = record.Value{Kind: record.Number, Text: "1"}
	case t.base == "decimal":
		v = record.Value{Kind: record.Number, Text: strings.TrimSuffix(strings.Repeat("9", t.size-t.scale)+"."+strings.Repeat("9", t.scale), ".")}
	case t.base == "datetime":
		v = record.Value{Kind: record.String, Text: "2001-01-01"}
	case t.base == "json":
		v = record.Value{Kind: record.JSON, Text: "{}"}
	case t.base == "text":
		v = record.Value{Kind: record.String, Text: "x"}
	default:
		return nil, false
	}
	return []record.Value{v}, true
}

// widening returns how far a column may change: not at all, unless it is still as Ferry made it.
func (s *settings) widening(c *column) widening {
	switch _, usual := c.samples(); {
	case !usual || !strings.HasPrefix(c.comment, chosenComment) || c.hasDefault && !c.nullable || c.autoIncrement:
		return fixed
	case s.ByName || c.base == "char":
		return anyKind
	}
	return sameKind
}

// keeps reports whether a column that took a value would give it back as it came. A BIGINT takes "007" and true, and does not.
func (f *field) keeps(v record.Value) bool {
	switch f.base {
	case "tinyint":
		return v.Kind == record.Bool || v.Text == "0" || v.Text == "1"
	case "bigint", "decimal":
		if v.Kind != record.String {
			return v.Kind == record.Number
		}
		whole, rest := cutDigits(strings.TrimPrefix(v.Text, "-"))
		return canonical(whole) && strings.Trim(rest, ".0123456789") == ""
	case "datetime":
		return v.Kind == record.String
	case "char":
		return false
	}
	return true
}

// outgrows reports whether a value, which the codec has found to fit or not, needs a wider column and may have one.
func (f *field) outgrows(v record.Value, fits bool) bool {
	return f.widening != fixed && (!fits || !f.keeps(v)) && f.widerType([]record.Value{v}) != ""
}

// widerType returns a type for what the column holds and for values that it cannot, or "" if it may have no wider one.
func (f *field) widerType(values []record.Value) string {
	held, _ := f.samples()
	now, wider := RoomyType(held), RoomyType(append(held, values...))
	switch {
	case f.base == "char":
		return wider
	case f.base == "json": // Only a number with too many digits is beyond it.
		wider = "LONGTEXT"
	case wider == now && (now != "TEXT" || f.isText()): // RoomyType gives TEXT for the longest numbers of a DECIMAL(65,0).
		return ""
	case f.base == "decimal" && f.scale > 0 && strings.HasPrefix(wider, "DECIMAL"):
		wider = "DECIMAL(65,30)" // One more digit at a time would rebuild the table for each.
	}
	if f.widening == sameKind && f.base != "text" && !strings.HasPrefix(wider, "DECIMAL") {
		return ""
	}
	return wider
}

// respelledAs reports whether a wider type would hold the column's values as text in MySQL's spelling, such as 1 for true.
// Whole numbers keep theirs, but outside a key a NULL among them may stand for "".
func (f *field) respelledAs(wider string) bool {
	wholeNumbers := f.base == "bigint" || f.base == "decimal" && f.scale == 0
	return !f.isText() && !strings.HasPrefix(wider, "DECIMAL") && (!wholeNumbers || !f.inKey)
}

// rejectOutgrown asks for a wider column, unless that would respell a key: the record true would not find the row 1, and add another.
func (f *field) rejectOutgrown(v record.Value) *record.Reject {
	if f.inKey && f.respelledAs(f.widerType([]record.Value{v})) {
		return f.reject(record.Conversion, "the value needs a text column, but as text the keys in this "+f.spelling+
			" would no longer match their records: empty the table, make the column a VARCHAR, and load everything again")
	}
	return f.reject(record.Outgrown, "the value needs a wider column than "+f.spelling)
}

// widenings returns the clauses of ALTER TABLE that make room for some rows, and those of the changes that users may notice.
func (l *layout) widenings(rows [][]record.Value, collation string) (clauses []string, changes []Alteration) {
	for i := range l.fields {
		f := &l.fields[i]
		definition, outgrown := l.widened(i, rows)
		if !outgrown {
			continue
		}
		clauses = append(clauses, "MODIFY "+definition.sql(collation))
		if f.base != "char" {
			changes = append(changes, Alteration{Column: f.name, From: f.spelling, Outdates: f.respelledAs(definition.kind)})
		}
	}
	return clauses, changes
}

// widened returns what the field at a place in some rows must become to hold them, if they have outgrown it.
func (l *layout) widened(place int, rows [][]record.Value) (definition columnDefinition, outgrown bool) {
	f := &l.fields[place]
	var tooBig []record.Value
	for _, row := range rows {
		if _, _, reject := f.encode(l.scratch[:0], row[place]); reject != nil && reject.Category == record.Outgrown {
			tooBig = append(tooBig, row[place])
		}
	}
	if tooBig == nil {
		return definition, false
	}
	definition = columnDefinition{name: f.name, kind: f.widerType(tooBig), comment: f.comment}
	if f.inKey {
		definition.keyColumns = len(l.key)
	}
	return definition, true
}
