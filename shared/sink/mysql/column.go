package mysql

import (
	"strconv"
	"strings"

	"ferry/shared/base/datefmt"
	"ferry/shared/base/lazy"
	"ferry/shared/data/record"
)

// columnType is a column's type as the server spells it, taken apart.
type columnType struct {
	spelling  string
	base      string // Such as "varchar".
	args      string // What stands between the brackets.
	size      int    // The first number there, and the second; -1 when absent.
	scale     int
	unsigned  bool
	collation string
}

var typeShape = lazy.Regexp(`(?s)^(\w*)(?:\((.*)\))?(.*)$`)

func parseType(spelling, collation string) columnType {
	match := typeShape().FindStringSubmatch(spelling)
	number := func(text string) int {
		if n, err := strconv.Atoi(text); err == nil {
			return n
		}
		return -1
	}
	size, scale, _ := strings.Cut(match[2], ",")
	return columnType{
		spelling: spelling, base: strings.ToLower(match[1]), args: match[2], size: number(size), scale: number(scale),
		unsigned: strings.Contains(match[3], "unsigned"), collation: collation,
	}
}

func (t columnType) ignoresCase() bool { return strings.HasSuffix(t.collation, "_ci") }

func (t columnType) isText() bool {
	return strings.HasSuffix(t.base, "char") || strings.HasSuffix(t.base, "text")
}

// column is a column of the target.
type column struct {
	columnType
	name            string
	nullable        bool
	hasDefault      bool
	computedDefault bool // Such as the current time.
	autoIncrement   bool
	generated       bool
	invisible       bool
	comment         string
	missing         bool // The table has yet to get it.
}

// A codec appends a value that is not NULL as a literal, which INSERT and LOAD DATA both read as exactly that value.
type codec interface {
	// encode returns a cause when the column cannot hold the value, and loss when it can but
	// only to its declared precision. With a cause, what it appended is rubbish.
	encode(dst []byte, v record.Value) (out []byte, loss, cause string)
}

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

// codec returns the type's codec, and whether the type has a value for "".
func (t columnType) codec(times *datefmt.Reader, stamps *sessionZone) (c codec, holdsEmpty bool) {
	switch t.base {
	case "tinyint", "smallint", "mediumint", "int", "bigint":
		return newIntegers(t, integerBits[t.base]), false
	case "bit":
		t.unsigned = true
		return newIntegers(t, t.size), false
	case "year":
		return years{}, false
	case "decimal":
		return &decimals{t}, false
	case "float":
		return &floats{t, 32, 6}, false
	case "double":
		return &floats{t, 64, 15}, false
	case "date", "datetime":
		return &dates{columnType: t, reader: times}, false
	case "timestamp":
		return &dates{columnType: t, reader: times, zone: stamps}, false
	case "time":
		return clockTimes{t, times}, false
	case "json":
		return documents{verbatim: t.collation != ""}, false
	case "vector":
		return vectors{t}, false
	case "char":
		return paddedTexts{newTexts(t)}, true
	case "enum", "set":
		m := newMembers(t)
		return m, m.set || m.exact[""]
	}
	return newTexts(t), t.isText() || strings.HasSuffix(t.base, "binary") || strings.HasSuffix(t.base, "blob")
}

// field converts the values bound for one column.
type field struct {
	*column
	codec         codec
	canonicalizer canonicalizer // Nil if each value has one spelling.
	numeric       bool          // Its literals have no quotes.
	readAsHex     bool          // Its values need not be text.
	holdsEmpty    bool
	emptyAsNull   bool
	inKey         bool
	identifies    bool // It is in the key, where NULL would not do.
	generates     bool // The job's constant asks for the next AUTO_INCREMENT value.
	widening      widening
	noted         bool // A loss of precision has been reported.
}

func newField(c *column, times *datefmt.Reader, stamps *sessionZone) field {
	f := field{column: c}
	f.codec, f.holdsEmpty = c.codec(times, stamps)
	f.canonicalizer, _ = f.codec.(canonicalizer)
	switch f.codec.(type) {
	case *integers, years, *decimals, *floats, vectors:
		f.numeric = true
	case *texts:
		f.readAsHex = !c.isText()
	}
	return f
}

func (f *field) encode(dst []byte, v record.Value) (out []byte, loss string, reject *record.Reject) {
	if f.generates {
		return append(dst, "NULL"...), "", nil
	}
	if v.Kind == record.String && !f.holdsEmpty && strings.TrimSpace(v.Text) == "" {
		if !f.emptyAsNull {
			return dst, "", f.reject(record.Conversion, "empty text is not a value of "+f.base+", and emptyAsNull is off")
		}
		v.Kind = record.Null
	}
	switch {
	case v.Kind != record.Null:
	case f.autoIncrement:
		return dst, "", f.reject(record.Missing, "the value is missing, and MySQL would invent one; to have it do so, leave this AUTO_INCREMENT column out of the job")
	case !f.nullable:
		return dst, "", f.reject(record.Missing, "the value is missing, and the column is NOT NULL")
	case f.identifies:
		return dst, "", f.reject(record.Missing, "the value is missing, and the column is part of the key by which the record finds its row")
	default:
		return append(dst, "NULL"...), "", nil
	}
	out, loss, cause := f.codec.encode(dst, v)
	if f.outgrows(v, loss == "" && cause == "") {
		return dst, "", f.rejectOutgrown(v)
	}
	if cause != "" {
		return dst, "", f.reject(record.Conversion, cause)
	}
	return out, loss, nil
}

func (f *field) reject(category record.Category, cause string) *record.Reject {
	return &record.Reject{Column: f.name, Category: category, Cause: cause}
}
