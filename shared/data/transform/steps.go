package transform

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/job/param"
)

// transformer is one of DataX's. It builds a column's new value or, for a filter, whether to keep the row.
type transformer struct {
	paras []string // What each is, for errors.
	build func(c *compiler, cell *node, paras []string) *node
}

var transformers = map[string]transformer{
	"dx_substr":  {[]string{"start", "length"}, (*compiler).substrStep},
	"dx_pad":     {[]string{"l or r", "length", "padding"}, (*compiler).padStep},
	"dx_replace": {[]string{"start", "length", "text"}, (*compiler).replaceStep},
	"dx_digest":  {[]string{"md5 or sha1", "toUpperCase or toLowerCase"}, (*compiler).digestStep},
	"dx_filter":  {[]string{"operator", "value"}, (*compiler).filterStep},
}

func (p *Program) addStep(step job.Step) error {
	name := strings.ToLower(step.Name)
	t, ok := transformers[name]
	switch {
	case name == "dx_groovy":
		return fault.Invalidf("Groovy is not supported; write it as transformSql, or load the rows and change them in the writer's postSql")
	case !ok:
		return fault.Invalidf("there is no such transformer; use dx_substr, dx_pad, dx_replace, dx_filter, dx_digest or transformSql")
	case step.Column < 0 || step.Column >= len(p.output):
		return fault.Invalidf("columnIndex is %d, but the reader has %d columns, counted from 0", step.Column, len(p.output))
	case len(step.Args) != len(t.paras):
		return fault.Invalidf("paras has %d entries but needs %d: %s", len(step.Args), len(t.paras), strings.Join(t.paras, ", "))
	}
	paras := slices.Clone(step.Args)
	for i := range paras {
		var err error
		if paras[i], err = p.expand(paras[i], param.Plain); err != nil {
			return err
		}
	}
	c := &compiler{machine: p.machine, scope: scope{columns: p.output}}
	s := &stage{name: name, cells: c.allColumns()}
	if n := t.build(c, c.cellAt(step.Column), paras); name == "dx_filter" {
		s.keep = n
	} else {
		s.cells[step.Column].computed = n
	}
	if c.problem != nil {
		return fault.Invalid(c.problem)
	}
	p.add(s)
	return nil
}

func (c *compiler) count(para string) int {
	n, err := strconv.ParseUint(strings.TrimSpace(para), 10, 31)
	if err != nil {
		c.refuse("%q in paras is not a whole number of 0 or more", para)
	}
	return int(n)
}

func (c *compiler) choice(para string, choices ...string) string {
	choice := collect.Find(choices, func(choice string) bool { return strings.EqualFold(strings.TrimSpace(para), choice) })
	if choice == "" {
		c.refuse("%q in paras is not one of %s", para, strings.Join(choices, ", "))
	}
	return cmp.Or(choice, choices[0])
}

// textOfAtLeast is the cell's text, which must have at least start characters.
func (c *compiler) textOfAtLeast(cell *node, start int) *node {
	return c.strict(text, func(m *machine, _ *value, a []*value) *value {
		if utf8.RuneCountInString(a[0].text) < start {
			return m.fail("%.60q ends before position %d", a[0].text, start)
		}
		return a[0]
	}, c.as(text, cell))
}

func (c *compiler) orEmpty(cell *node) *node { return c.coalesce([]*node{cell, textConstant("")}) }

func (c *compiler) substrStep(cell *node, paras []string) *node {
	start := c.count(paras[0])
	return c.function("SUBSTRING", c.textOfAtLeast(cell, start), intConstant(start+1), intConstant(c.count(paras[1])))
}

func (c *compiler) replaceStep(cell *node, paras []string) *node {
	start, length := c.count(paras[0]), c.count(paras[1])
	return c.strict(text, func(m *machine, r *value, a []*value) *value {
		return m.splice(r, a[0].text, start, length, paras[2])
	}, c.textOfAtLeast(cell, start))
}

func (c *compiler) padStep(cell *node, paras []string) *node {
	if paras[2] == "" {
		return c.refuse("the padding in paras is empty")
	}
	name := strings.ToUpper(c.choice(paras[0], "l", "r")) + "PAD"
	return c.function(name, c.orEmpty(cell), intConstant(c.count(paras[1])), textConstant(paras[2]))
}

func (c *compiler) digestStep(cell *node, paras []string) *node {
	digest := c.function(strings.ToUpper(c.choice(paras[0], "md5", "sha1")), c.orEmpty(cell))
	if c.choice(paras[1], "toUpperCase", "toLowerCase") == "toUpperCase" {
		return c.function("UPPER", digest)
	}
	return digest
}

// filterStep keeps the rows that do not match.
func (c *compiler) filterStep(cell *node, paras []string) *node {
	operator, operand := c.choice(paras[0], "=", "==", "!=", "<", "<=", ">", ">=", "like", "not like"), paras[1]
	var matches *node
	switch {
	case strings.HasSuffix(operator, "like"):
		if _, err := compileRegexp(operand); err != nil {
			return c.refuse("%v", err)
		}
		matches = c.function("REGEXP", cell, textConstant(`\A(?:`+operand+`)\z`))
	case orderings[operator] != nil:
		matches = c.comparison(operator, cell, textConstant(operand))
	case strings.EqualFold(operand, "null"):
		matches = c.connect(yes, []*node{c.is(cell, "NULL"), c.comparison("=", cell, textConstant(operand))})
	default:
		matches = c.comparison("=", cell, textConstant(operand))
	}
	if matches = c.is(matches, "TRUE"); operator == "!=" || operator == "not like" {
		return matches
	}
	return c.not(matches)
}
