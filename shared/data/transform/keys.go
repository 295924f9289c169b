package transform

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/tidwall/gjson"
)

// MySQL sees values only as the bytes made here. So its collations and types have no say in what is equal or lower.

// sortBytes is how much of a key MySQL orders by. It is below the default max_sort_length.
const sortBytes = 1000

// appendKey appends text that is equal for equal values, and whose bytes are in the values' order.
func (m *machine) appendKey(b []byte, v *value) []byte {
	switch {
	case v.isNull():
		return b
	case v.kind == number:
		return appendNumberKey(append(b, 'n'), &v.num)
	case v.kind.isTime(): // Two times on a clock can be one instant, where it skips an hour.
		return v.wall().AppendFormat(m.instant(v).UTC().AppendFormat(append(b, 't'), "20060102150405.000000000"), time.TimeOnly)
	case v.kind == document:
		return append(append(b, 'x'), gjson.Get(v.text, "@ugly").Raw...)
	case v.kind == boolean:
		return append(append(b, 'b'), m.spell(v)...)
	}
	return append(append(b, 's'), v.text...)
}

// appendNumberKey writes the sign, the exponent and the digits. For a negative number the last two count downwards.
func appendNumberKey(b []byte, d *apd.Decimal) []byte {
	const middle = 5000 // Keeps every exponent at four digits.
	if d.IsZero() {
		return append(b, '1')
	}
	digits := d.Coeff.String()
	exponent := len(digits) + int(d.Exponent)
	if digits = strings.TrimRight(digits, "0"); !d.Negative {
		return append(strconv.AppendInt(append(b, '2'), int64(middle+exponent), 10), digits...)
	}
	b = strconv.AppendInt(append(b, '0'), int64(middle-exponent), 10)
	for _, digit := range []byte(digits) {
		b = append(b, '9'-digit+'0')
	}
	return append(b, '~')
}

// encoded is a node for the bytes that a step gets of a value. NULL stays NULL.
func (c *compiler) encoded(n *node, encode func(m *machine, b []byte, v *value) []byte) *node {
	var b []byte
	return c.strict(text, func(m *machine, r *value, a []*value) *value {
		b = encode(m, b[:0], a[0])
		return r.setText(m.keep(append(m.scratch[:0], b...)))
	}, n)
}

// identity is a node for a hash of several values, which are the same to it if they are equal or both NULL.
// A number or a boolean counts as its shortest text, since APIs send 7 and "7" in one field, and = takes them as equal.
func (c *compiler) identity(nodes ...*node) *node {
	var b []byte
	var reduced apd.Decimal
	return c.lenient(text, func(m *machine, r *value, a []*value) *value {
		b = b[:0]
		for _, v := range a {
			switch v.kind {
			case number:
				reduced.Reduce(&v.num)
				b = reduced.Append(append(b, 's'), 'f')
			case boolean:
				b = append(append(b, 's'), m.spell(v)...)
			default:
				b = m.appendKey(b, v)
			}
			b = append(b, 0xff) // Which no text holds.
		}
		sum := sha256.Sum256(b)
		return r.setText(m.keep(hex.AppendEncode(m.scratch[:0], sum[:16])))
	}, nodes...)
}

// strictIdentity is NULL if any of the values is.
func (c *compiler) strictIdentity(nodes ...*node) *node {
	hash := c.identity(nodes...)
	return c.strict(text, func(*machine, *value, []*value) *value { return hash.eval() }, nodes...)
}

// hashed gives a step an identity, and returns the SQL for it.
func (s *Step) hashed(identity *node) string { return "LEFT(" + s.input(identity) + ", 32)" }

// sorted gives a step a sort key, and returns the SQL that orders by it. In Flink, as in MySQL, NULL is lowest.
func (c *compiler) sorted(s *Step, n *node, key *sortKey) string {
	column := s.input(c.encoded(n, (*machine).appendKey))
	sql := fmt.Sprintf("LEFT(%s, %d)", column, sortBytes)
	if key.Descending {
		sql += " DESC"
	}
	switch strings.ToUpper(key.Nulls) {
	case "FIRST":
		return column + " IS NOT NULL, " + sql
	case "LAST":
		return column + " IS NULL, " + sql
	}
	return sql
}
