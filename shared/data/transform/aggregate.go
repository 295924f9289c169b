package transform

import (
	"fmt"
	"slices"
	"strings"
)

// aggregation is one call of a function that spans rows, with its arguments compiled.
type aggregation struct {
	*compiler
	step     *Step
	args     []*node
	distinct string // "DISTINCT " or nothing.
	over     *overClause
	filter   *node
}

// acrossFunction is an entry in the table of functions that span rows.
type acrossFunction struct {
	least, most int // Arguments.
	usedIn      use
	build       func(a *aggregation) *node
}

// use is where such a function may stand.
type use uint8

const (
	inGroups   use = 1 << iota
	inFrames       // Over a window, with a frame or without.
	inOrder        // Over a window, where it goes by the row's place alone.
	amongPeers     // The same, but rows with equal keys share a place.
)

var acrossFunctions = map[string]acrossFunction{
	"COUNT":         {0, 16, inGroups | inFrames, (*aggregation).count},
	"SUM":           {1, 1, inGroups | inFrames, func(a *aggregation) *node { return a.sum(a.args[0]) }},
	"AVG":           {1, 1, inGroups | inFrames, (*aggregation).average},
	"MIN":           {1, 1, inGroups | inFrames, extremeOfRows("MIN")},
	"MAX":           {1, 1, inGroups | inFrames, extremeOfRows("MAX")},
	"VAR_POP":       {1, 1, inGroups | inFrames, variance(0, false)},
	"VAR_SAMP":      {1, 1, inGroups | inFrames, variance(1, false)},
	"VARIANCE":      {1, 1, inGroups | inFrames, variance(1, false)},
	"STDDEV_POP":    {1, 1, inGroups | inFrames, variance(0, true)},
	"STDDEV_SAMP":   {1, 1, inGroups | inFrames, variance(1, true)},
	"FIRST_VALUE":   {1, 1, inGroups | inFrames, firstOrLast("MIN")},
	"LAST_VALUE":    {1, 1, inGroups | inFrames, firstOrLast("MAX")},
	"LISTAGG":       {1, 2, inGroups, (*aggregation).joined},
	"ARRAY_AGG":     {1, 1, inGroups, func(a *aggregation) *node { return a.list(a.nullable(a.args[0])) }},
	"JSON_ARRAYAGG": {1, 1, inGroups, func(a *aggregation) *node { return a.list(a.json(a.args[0])) }},
	"ROW_NUMBER":    {0, 0, inOrder, rank("ROW_NUMBER", integer)},
	"RANK":          {0, 0, amongPeers, rank("RANK", integer)},
	"DENSE_RANK":    {0, 0, amongPeers, rank("DENSE_RANK", integer)},
	"PERCENT_RANK":  {0, 0, amongPeers, rank("PERCENT_RANK", number)},
	"CUME_DIST":     {0, 0, amongPeers, rank("CUME_DIST", number)},
	"NTILE":         {1, 1, inOrder, func(a *aggregation) *node { return a.call(integer, "NTILE", fmt.Sprint(a.whole(0, 1))) }},
	"LAG":           {1, 3, inOrder, neighbour("LAG")},
	"LEAD":          {1, 3, inOrder, neighbour("LEAD")},
}

func spansRows(name string) bool { return acrossFunctions[name].build != nil }

func (c *compiler) acrossRows(name string, call *call, args []*expression) *node {
	f, a := acrossFunctions[name], &aggregation{compiler: c, step: c.grouping}
	switch {
	case len(args) < f.least || len(args) > f.most || call.Star != (name == "COUNT" && len(args) == 0) || call.Star && call.Distinct:
		return c.refuse("the arguments of %s are not written as it takes them", name)
	case call.Over == nil && f.usedIn&inGroups == 0:
		return c.refuse("%s needs a window: add OVER (PARTITION BY … ORDER BY …)", name)
	case call.Over == nil && c.grouping == nil, call.Over != nil && !c.windows:
		return c.refuse("%s cannot be used here; compute it in an inner SELECT", name)
	case call.Over != nil && (f.usedIn == inGroups || call.Distinct):
		return c.refuse("%s over a window %s", strings.TrimSpace(name+map[bool]string{true: " with DISTINCT"}[call.Distinct]), usePostSQL)
	case call.Distinct:
		a.distinct = "DISTINCT "
	}
	c.plan.Summarises = true
	outer, position := c.scope, c.position
	if call.Over == nil {
		c.grouping, c.annotates, c.windows, c.covered = nil, c.ungrouped, false, true
	} else {
		a.step = c.annotation(name)
		c.annotates, c.windows = nil, false
		a.over = c.window(a.step, call.Over, f.usedIn)
	}
	if a.args = c.expressions(args); call.Filter != nil {
		a.filter = c.as(boolean, c.expression(call.Filter))
	}
	c.scope, c.position = outer, position
	return f.build(a)
}

// filtered is NULL for the rows that the call's FILTER leaves out.
func (a *aggregation) filtered(n *node) *node {
	if a.filter == nil {
		return n
	}
	return a.choose([]*node{a.filter}, []*node{n, constant(unknown, null)})
}

func (a *aggregation) input(n *node) string { return a.step.input(a.filtered(n)) }

func (a *aggregation) call(gives kind, function, arguments string) *node {
	return a.result(a.step, gives, "%s(%s)%s", function, arguments, a.over)
}

// json gives the step a value as JSON, or NULL.
func (a *aggregation) json(n *node) string { return a.input(a.encoded(n, (*machine).appendCell)) }

// nullable gives the step a value as JSON, in which NULL is a value too.
func (a *aggregation) nullable(n *node) string {
	return a.input(a.coalesce([]*node{a.encoded(n, (*machine).appendCell), textConstant("null")}))
}

func (m *machine) appendCell(b []byte, v *value) []byte { return m.cell(v).AppendJSON(b) }

// whole returns an argument that must be a number written out.
func (a *aggregation) whole(i int, least int64) int64 {
	if n := a.args[i]; n.constant && n.kind == integer {
		if whole, err := n.eval().num.Int64(); err == nil && whole >= least {
			return whole
		}
	}
	a.refuse("argument %d must be a whole number from %d up, written out", i+1, least)
	return least
}

func (a *aggregation) count() *node {
	switch {
	case a.distinct != "":
		return a.call(integer, "COUNT", a.distinct+a.step.hashed(a.filtered(a.strictIdentity(a.args...))))
	case len(a.args) == 0 && a.filter == nil:
		return a.call(integer, "COUNT", "*")
	}
	return a.call(integer, "COUNT", a.input(a.strict(integer, func(_ *machine, r *value, _ []*value) *value { return r.setInt(1) }, a.args...)))
}

// MySQL adds as DECIMAL(65,30), which is exact within these digits. Five whole ones are left for the sum to grow into.
const sumDigits, sumDecimals = 30, 30

// sum has as many decimals as the longest of its numbers or, over a window, of all rows' numbers.
func (a *aggregation) sum(n *node) *node {
	gives := number
	if n.kind == integer {
		gives = integer
	}
	var cut value
	column := a.input(a.encoded(a.as(number, n), func(m *machine, b []byte, v *value) []byte {
		if v.num.NumDigits()+int64(v.num.Exponent) > sumDigits {
			m.fail("%s is too large to add up; it has more than %d digits", m.spell(v), sumDigits)
		}
		return m.round(&cut, v, min(max(-int(v.num.Exponent), 0), sumDecimals), halfUp).num.Append(b, 'f')
	}))
	total := a.call(number, "SUM", fmt.Sprintf("%sCAST(%s AS DECIMAL(65,%d))", a.distinct, column, sumDecimals))
	most := fmt.Sprintf("MAX(IF(LOCATE('.', %s), LENGTH(%[1]s) - LOCATE('.', %[1]s), 0))", column)
	if a.over != nil { // MySQL would go through the whole frame for each row.
		most = fmt.Sprintf("(SELECT %s %s)", most, ownRows)
	}
	decimals := a.result(a.step, integer, "%s", most)
	return a.strict(gives, func(m *machine, r *value, v []*value) *value { return m.round(r, v[0], v[1].n, halfUp) }, total, a.argument('i', decimals))
}

// numbers counts the values that sum adds.
func (a *aggregation) numbers() *node {
	counted := *a
	counted.args = []*node{a.as(number, a.args[0])}
	return counted.count()
}

// average truncates for integers, as in Flink.
func (a *aggregation) average() *node { return a.arithmetic("/", a.sum(a.args[0]), a.numbers()) }

// variance is (n Σx² - (Σx)²) / (n (n - lost)), where a sample loses one.
func variance(lost int, root bool) func(*aggregation) *node {
	return func(a *aggregation) *node {
		if a.distinct != "" {
			return a.refuse("a variance with DISTINCT %s", usePostSQL)
		}
		x := &node{kind: number, eval: a.as(number, a.args[0]).eval}
		n, total := a.numbers(), a.sum(x)
		spread := a.arithmetic("-", a.arithmetic("*", n, a.sum(a.arithmetic("*", x, x))), a.arithmetic("*", total, total))
		result := a.arithmetic("/", spread, a.nullIf([]*node{a.arithmetic("*", n, a.arithmetic("-", n, intConstant(lost))), intConstant(0)}))
		if root {
			result = a.function("SQRT", a.function("ABS", result))
		}
		if a.args[0].kind == integer {
			return &node{kind: integer, eval: a.function("FLOOR", result).eval}
		}
		return result
	}
}

// afterKey returns the value that stands behind a key and a zero byte, in the MIN or MAX of such texts.
// Rows that are peers in a window have the same order by among as by their keys.
func (a *aggregation) afterKey(function, keyed, among string) *node {
	over := a.over.forExtreme(fmt.Sprintf("%s IS NULL, %s%s", keyed, among, map[string]string{"MAX": " DESC"}[function]))
	return a.result(a.step, a.args[0].kind, "SUBSTRING_INDEX(%s(%s)%s, X'00', -1)", function, keyed, over)
}

func extremeOfRows(function string) func(*aggregation) *node {
	return func(a *aggregation) *node {
		keyed := a.input(a.encoded(a.args[0], func(m *machine, b []byte, v *value) []byte {
			return m.appendCell(append(m.appendKey(b, v), 0), v)
		}))
		return a.afterKey(function, keyed, fmt.Sprintf("LEFT(%s, %d)", keyed, sortBytes))
	}
}

// firstOrLast passes over NULLs, as Flink does in a window too. MySQL's functions cannot, so it takes the MIN or MAX of the rows' places.
func firstOrLast(extreme string) func(*aggregation) *node {
	return func(a *aggregation) *node {
		place, arrival := "''", "id"
		if a.over != nil {
			if place = a.step.input(a.over.place); a.over.backward {
				arrival = "~id"
			}
		}
		return a.afterKey(extreme, fmt.Sprintf("CONCAT(%s, LPAD(%s, 20, '0'), X'00', %s)", place, arrival, a.json(a.args[0])), arrival)
	}
}

func (a *aggregation) list(column string) *node {
	return a.result(a.step, document, "CONCAT('[', GROUP_CONCAT(%s%s ORDER BY id SEPARATOR ','), ']')", a.distinct, column)
}

func (a *aggregation) joined() *node {
	args := append(slices.Clone(a.args), textConstant(","))
	if !args[1].constant {
		return a.refuse("the separator of LISTAGG must be written out")
	}
	return a.function("ARRAY_JOIN", a.list(a.json(a.as(text, args[0]))), args[1])
}

func rank(function string, gives kind) func(*aggregation) *node {
	return func(a *aggregation) *node { return a.call(gives, function, "") }
}

// neighbour tells a row whose value is NULL from no row, for which there may be a default.
func neighbour(function string) func(*aggregation) *node {
	return func(a *aggregation) *node {
		distance, otherwise := int64(1), constant(unknown, null)
		if len(a.args) > 1 {
			distance = a.whole(1, 0)
		}
		if len(a.args) > 2 {
			otherwise = a.args[2]
		}
		found := a.result(a.step, document, "CONCAT('[', %s(%s, %d)%s, ']')", function, a.nullable(a.args[0]), distance, a.over)
		return a.choose([]*node{a.is(found, "NULL")}, []*node{otherwise, a.restored(a.element(found, intConstant(1)), a.args[0].kind)})
	}
}
