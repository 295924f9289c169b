package mysql

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"ferry/shared/sink/mysqlconn"
)

const (
	minRangeRows = 100 // Fewer are looked up as cheaply one by one.
	keysPerQuery = 999 // From 1,000 on, MariaDB turns the list into a table.
)

// rowState is how a row of a batch stands to the table.
type rowState uint8

const (
	rowMissing rowState = iota // No row has exactly its key.
	rowSame
	rowDiffers
	rowHasExtras // The job's columns are the same, and a replace has others to return to their defaults.
)

// comparison is what was found for one row of a batch.
type comparison struct {
	state  rowState
	column *column // The first that differs.

	first, next int // The batch's first and next row with the same key. Next is 0 if there is none.
}

// comparer compares one batch after another with the table. It keeps its memory between them.
type comparer struct {
	*layout
	batch *batch

	rows    []comparison
	byKey   map[string]int // The first row with each key.
	found   int            // The keys that the table has.
	likely  int            // The row after the last that was found.
	missing []string       // The keys that were looked up one by one.
	cells   []string
	literal [2][]byte

	ranges     backoff // Of reading a range of keys.
	cannotJoin bool    // Only MySQL from 8.0.19 on takes lookup.byJoin.
}

// compareBatch reads the rows that a batch's keys name, without locking them. The layout must have a key, and the session
// be in the batch's zone. The result has an entry for each row of the batch, and is good until the next call.
func (s *Sink) compareBatch(ctx context.Context, sess *session, b *batch) ([]comparison, error) {
	c := &sess.comparer
	c.start(s.layout, b)
	if s.snapshot != nil && s.snapshot.findSame(c) {
		return c.rows, c.readMissing(ctx, sess)
	}
	if len(c.byKey) >= minRangeRows && c.ranges.over() {
		if whole, err := c.readRange(ctx, sess); whole || err != nil {
			return c.rows, err
		}
	}
	return c.rows, c.readMissing(ctx, sess)
}

func (c *comparer) start(l *layout, b *batch) {
	if c.byKey == nil {
		c.byKey = make(map[string]int, len(b.rows))
	}
	clear(c.byKey)
	c.layout, c.batch, c.found, c.likely, c.missing = l, b, 0, 0, c.missing[:0]
	c.rows = slices.Grow(c.rows[:0], len(b.rows))[:len(b.rows)]
	for i := range slices.Backward(c.rows) {
		if c.rows[i] = (comparison{first: i}); !b.rows[i].nullKey {
			key := view(b.key(i))
			c.rows[i].next, c.byKey[key] = c.byKey[key], i
		}
	}
	for _, row := range c.rows {
		if row.next != 0 {
			c.rows[row.next].first = row.first
		}
	}
}

// readRange reads the rows between the batch's lowest and highest key. When a source lists its records in the order of their
// keys, those are just the rows that are wanted, and the server finds them in half the time that a lookup of each takes.
// It reports whether no wanted row can be missing, which it knows only of whole numbers from 0 up: other bounds are a guess.
func (c *comparer) readRange(ctx context.Context, sess *session) (whole bool, err error) {
	leading := &c.fields[c.key[0]]
	_, whole = leading.codec.(*integers)
	order := func(x, y []byte) int {
		if leading.numeric {
			return cmp.Or(len(x)-len(y), bytes.Compare(x, y))
		}
		return bytes.Compare(x, y)
	}
	var lowest, highest []byte
	for i, row := range c.batch.rows {
		if row.nullKey {
			continue
		}
		value := c.batch.key(i)
		if len(c.key) > 1 {
			value = value[:literalLength(value)]
		}
		whole = whole && value[0] != '-'
		if lowest == nil || order(value, lowest) < 0 {
			lowest = value
		}
		if highest == nil || order(value, highest) > 0 {
			highest = value
		}
	}
	sess.text = fmt.Appendf(sess.text[:0], "%s%s BETWEEN %s AND %s LIMIT %d", c.selectWhere, mysqlconn.Quote(leading.name), lowest, highest, 2*len(c.byKey))
	read, err := c.read(ctx, sess)
	if 2*c.found <= read && read > 0 && c.found < len(c.byKey) {
		c.ranges.failed()
	}
	return whole && read < 2*len(c.byKey), err
}

// readMissing looks up the keys that have not been found yet. In order, they share more of their way through the index.
func (c *comparer) readMissing(ctx context.Context, sess *session) error {
	for i, row := range c.rows {
		if row.state == rowMissing && row.first == i && !c.batch.rows[i].nullKey {
			c.missing = append(c.missing, view(c.batch.key(i)))
		}
	}
	slices.Sort(c.missing)
	for keys := c.missing; len(keys) > 0; {
		query, joins := c.byList, c.byJoin.start != "" && !c.cannotJoin && len(keys) >= minRangeRows
		if joins {
			query = c.byJoin
		}
		text, n := append(sess.text[:0], query.start...), 0
		for ; n < min(len(keys), keysPerQuery) && (n == 0 || len(text)+len(keys[n])+len(query.end) < min(statementBytes, c.maxRowBytes)); n++ {
			text = append(c.appendListed(append(appendComma(text, n), query.openKey...), keys[n]), ')')
		}
		sess.text = append(text, query.end...)
		switch _, err := c.read(ctx, sess); {
		case err == nil:
			keys = keys[n:]
		case joins && mysqlconn.IsRefusal(err):
			c.cannotJoin = true
		default:
			return err
		}
	}
	return nil
}

// appendListed appends a key for a list of them. In a list of several columns, MariaDB does not convert text to its column's
// character set, so it would not find 'é' in latin1.
func (c *comparer) appendListed(dst []byte, key string) []byte {
	if len(c.key) == 1 {
		return append(dst, key...)
	}
	c.literal[0] = append(append(c.literal[0][:0], key...), ',')
	rest := c.literal[0]
	for i, place := range c.key {
		n := literalLength(rest)
		if charset, _, _ := strings.Cut(c.fields[place].collation, "_"); c.fields[place].isText() && !strings.HasPrefix(charset, "utf8") {
			dst = fmt.Appendf(appendComma(dst, i), "CONVERT(%s USING %s)", rest[:n], charset)
		} else {
			dst = append(appendComma(dst, i), rest[:n]...)
		}
		rest = rest[n+1:]
	}
	return dst
}

// read runs the session's query, and returns how many rows it gave.
func (c *comparer) read(ctx context.Context, sess *session) (n int, err error) {
	var stored sql.RawBytes
	cells := []any{&stored}
	err = sess.conn.Each(ctx, func(rows *sql.Rows) error {
		if err := rows.Scan(cells...); err != nil {
			return err
		}
		n++
		c.match(stored)
		return nil
	}, view(sess.text))
	return n, err
}

// match compares a row of the table with the batch's rows that have exactly its key.
func (c *comparer) match(stored []byte) {
	c.cells = c.cells[:0]
	for stored != nil {
		var cell string
		cell, stored = cutCell(stored)
		c.cells = append(c.cells, cell)
	}
	if len(c.cells) != len(c.fields)+1 { // The server drops a value that is larger than its packet.
		return
	}
	key := c.literal[0][:0]
	for i, place := range c.key {
		key = c.fields[place].appendCell(appendComma(key, i), c.cells[place])
	}
	c.literal[0] = key
	i, wanted := c.find(key)
	if !wanted || c.rows[i].state != rowMissing {
		return
	}
	c.found++
	for more := true; more; i, more = c.rows[i].next, c.rows[i].next != 0 {
		switch row := &c.rows[i]; {
		case c.differs(c.batch.row(i), row):
			row.state = rowDiffers
		case c.cells[len(c.fields)] != "1":
			row.state = rowHasExtras
		default:
			row.state = rowSame
		}
	}
}

// find returns the batch's first row with a key. The table's rows often come in the batch's order, which spares the map.
func (c *comparer) find(key []byte) (first int, ok bool) {
	if i := c.likely; i < len(c.rows) && !c.batch.rows[i].nullKey && bytes.Equal(c.batch.key(i), key) {
		c.likely++
		return c.rows[i].first, true
	}
	if first, ok = c.byKey[view(key)]; ok {
		c.likely = first + 1
	}
	return first, ok
}

// differs reports whether writing a row's text would change one of the cells, and notes which.
func (c *comparer) differs(text []byte, row *comparison) bool {
	for i := range c.fields {
		f, cell := &c.fields[i], c.cells[i]
		text = text[1:] // The bracket or the comma.
		n := f.startsWithCell(text, cell)
		if n == 0 {
			n = literalLength(text)
			c.literal[0], c.literal[1] = f.appendCanonical(c.literal[0][:0], text[:n]), f.appendCell(c.literal[1][:0], cell)
			if kept := f.generates || c.keepOnNull && view(text[:n]) == "NULL"; !kept && !bytes.Equal(c.literal[0], c.literal[1]) {
				row.column = f.column
				return true
			}
		}
		text = text[n:]
	}
	return false
}

// lookup is the texts of the queries that compare.
type lookup struct {
	selectAll   string
	selectWhere string // Up to the condition. After the job's columns, a cell says whether a replace would leave the others as they are.
	byList      keyQuery

	// byJoin is for a key that is one text, and otherwise empty. It takes the server a quarter less
	// time than a list, which it sorts and searches by the collation, before and after each lookup.
	byJoin keyQuery
}

// keyQuery is the text around some keys, each of which is closed by a bracket.
type keyQuery struct{ start, openKey, end string }

func newLookup(l *layout) lookup {
	atDefaults := []string{"1"}
	for _, c := range l.reset {
		switch name := mysqlconn.Quote(c.name); {
		case c.computedDefault || !c.hasDefault && !c.nullable:
			atDefaults = append(atDefaults, "0")
		case c.hasDefault:
			atDefaults = append(atDefaults, fmt.Sprintf("%s<=>DEFAULT(%[1]s) AND CAST(%[1]s AS BINARY)<=>CAST(DEFAULT(%[1]s) AS BINARY)", name))
		default:
			atDefaults = append(atDefaults, name+" IS NULL")
		}
	}
	places := make([]int, len(l.fields))
	for i := range places {
		places[i] = i
	}
	selectFrom := "SELECT /* ferry */ " + l.selectRow(places, strings.Join(atDefaults, " AND ")) + " FROM "
	indexed := fmt.Sprintf("%s FORCE INDEX (%s)", l.name, mysqlconn.Quote(l.index.name))
	q := lookup{selectWhere: selectFrom + indexed + " WHERE " + l.keyDefaults}
	q.selectAll = fmt.Sprintf("%s%s WHERE %sTRUE", selectFrom, l.name, l.keyDefaults)
	q.byList = keyQuery{q.selectWhere + quotedList(l.keyColumns()) + " IN (", "(", ")"}
	if key := l.index.columns; len(key) == 1 && key[0].isText() && strings.HasPrefix(key[0].collation, "utf8mb4_") {
		q.byJoin = keyQuery{selectFrom + "(VALUES ", "ROW(",
			fmt.Sprintf(") ferry_keys (ferry_key) STRAIGHT_JOIN %s ON %s = ferry_key COLLATE %s", indexed, mysqlconn.Quote(key[0].name), key[0].collation)}
	}
	return q
}
