package mysql

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/sink/mysqlconn"
)

// A row is read back as one value, because the driver spends more on each column of a result than a
// comparison takes. Its cells are UTF-8, which never has these bytes.
const (
	cellSeparator = 0xFF
	nullCell      = "\xFE"
)

// selectRow returns the expression that reads some of the job's columns, and then more.
func (l *layout) selectRow(places []int, more ...string) string {
	cells := collect.Map(places, func(place int) string { return l.fields[place].selectCell() })
	return fmt.Sprintf("CONCAT_WS(CAST(X'%X' AS BINARY),%s)", cellSeparator, strings.Join(append(cells, more...), ","))
}

func cutCell(stored []byte) (cell string, rest []byte) {
	if end := bytes.IndexByte(stored, cellSeparator); end >= 0 {
		return view(stored[:end]), stored[end+1:]
	}
	return view(stored), nil
}

func (f *field) selectCell() string {
	name := mysqlconn.Quote(f.name)
	cell := name
	switch {
	case f.readAsHex:
		cell = "HEX(CONCAT(" + name + "))"
	case f.base == "float" || f.base == "double":
		// A FLOAT prints six digits, and a DOUBLE 22 characters, which are too few for some with a long exponent or many zeros.
		cell = fmt.Sprintf("IF(ABS(%s) BETWEEN 1e-3 AND 1e15 OR %[1]s+0e0=CONCAT(%[1]s+0e0)+0e0,%[1]s+0e0,'?')", name)
	case f.base == "vector":
		cell = "CONCAT('0x',HEX(" + name + "))"
	case f.base == "bit" || strings.Contains(f.spelling, "zerofill"):
		cell += "+0"
	case f.collation != "" && !strings.HasPrefix(f.collation, "utf8"):
		cell = "CONVERT(" + name + " USING utf8mb4)"
	}
	if f.nullable {
		return fmt.Sprintf("IF(%s IS NULL,X'%X',CAST(%s AS BINARY))", name, nullCell, cell)
	}
	return cell
}

// readsBack reports whether every value of this column is read back as it was written.
// Some floating-point numbers are not, and a type that Ferry does not know may respell its values.
func (c *column) readsBack() bool {
	switch codec, holdsEmpty := c.codec(nil, nil); codec.(type) {
	case *texts:
		return holdsEmpty
	case *floats:
		return false
	}
	return true
}

// canonicalizer is a codec whose type stores several texts as one value.
type canonicalizer interface {
	// canonical returns the one spelling of the value that text, which is a cell or a literal without its quotes, is stored as.
	canonical(text string) string
}

var unescapes = strings.NewReplacer(`\0`, "\x00", `\'`, `'`, `\\`, `\`)

// unquote returns the text of a literal that a codec made.
func unquote(literal string) string {
	if literal[0] != '\'' {
		return literal
	}
	if literal = literal[1 : len(literal)-1]; strings.IndexByte(literal, '\\') < 0 {
		return literal
	}
	return unescapes.Replace(literal)
}

// appendCanonical appends the canonical literal of a literal's value.
func (f *field) appendCanonical(dst, literal []byte) []byte {
	if f.canonicalizer == nil || view(literal) == "NULL" {
		return append(dst, literal...)
	}
	return f.appendText(dst, unquote(view(literal)))
}

// appendCell appends the canonical literal of a cell's value.
func (f *field) appendCell(dst []byte, cell string) []byte {
	if cell == nullCell {
		return append(dst, "NULL"...)
	}
	if f.readAsHex {
		decoded, _ := hex.DecodeString(cell) // The server has encoded it.
		cell = view(decoded)
	}
	return f.appendText(dst, cell)
}

func (f *field) appendText(dst []byte, text string) []byte {
	if f.canonicalizer != nil {
		text = f.canonicalizer.canonical(text)
	}
	if f.numeric {
		return append(dst, text...)
	}
	return appendQuoted(dst, text)
}

// startsWithCell returns the length of the literal that a row's text starts with, if that plainly spells the cell, and else 0.
// It is the quick way to find that most cells are unchanged.
func (f *field) startsWithCell(text []byte, cell string) int {
	n := len(cell)
	switch {
	case len(text) < n+2 || f.readAsHex:
	case f.numeric && (text[n] == ',' || text[n] == ')') && view(text[:n]) == cell:
		return n
	case text[0] == '\'' && text[n+1] == '\'' && view(text[1:n+1]) == cell && strings.IndexByte(cell, '\\') < 0 && strings.IndexByte(cell, '\'') < 0:
		return n + 2
	}
	return 0
}
