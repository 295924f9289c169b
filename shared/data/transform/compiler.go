package transform

import (
	"fmt"
	"slices"
	"strings"

	"ferry/shared/base/collect"

	"github.com/alecthomas/participle/v2/lexer"
)

// compiler turns syntax into nodes. After a problem it goes on with NULL, so callers check once, at the end.
type compiler struct {
	*machine
	scope
	queries

	takesFields bool // A name is a field of a record, and becomes a column when it is first met.

	position lexer.Position // Of the operand being compiled; zero outside SQL.
	problem  error
}

func (c *compiler) refuse(format string, args ...any) *node {
	switch {
	case c.problem != nil:
	case c.position.Line == 0:
		c.problem = fmt.Errorf(format, args...)
	default:
		c.problem = at(c.position, format, args...)
	}
	return constant(unknown, null)
}

// fold evaluates n now if its input is constant, so that a bad literal fails the job and not each row.
func (c *compiler) fold(input, n *node) *node {
	if !input.constant {
		return n
	}
	c.err = nil
	v := n.eval()
	if c.err != nil {
		return c.refuse("%v", c.err)
	}
	return constant(n.kind, v)
}

func (c *compiler) isTable(name string) bool {
	return slices.ContainsFunc(c.qualifiers, func(q string) bool { return strings.EqualFold(q, name) })
}

// operand returns all that e is, if it has no operator.
func (e *expression) operand() *operand {
	if e == nil || len(e.Or) > 1 || len(e.Or[0].And) > 1 {
		return nil
	}
	p := e.Or[0].And[0]
	if len(p.Nots)+len(p.Tests)+len(p.Left.Rest)+len(p.Left.First.Rest)+len(p.Left.First.First.Signs) > 0 {
		return nil
	}
	return p.Left.First.First
}

// names returns the dotted name that o starts with, and the steps after it.
func (o *operand) names() ([]string, []*subpart) {
	first := o.Primary.Word + string(o.Primary.Quoted)
	if first == "" {
		return nil, o.Steps
	}
	names, rest := []string{first}, o.Steps
	for ; len(rest) > 0 && rest[0].Index == nil; rest = rest[1:] {
		names = append(names, string(rest[0].Field))
	}
	return names, rest
}

func (c *compiler) expressions(list []*expression) []*node {
	return collect.Map(list, c.expression)
}

func (c *compiler) expression(e *expression) *node {
	defer c.coverIfKey(e.Tokens)()
	var alternatives []*node
	for _, conjunction := range e.Or {
		alternatives = append(alternatives, c.connect(no, collect.Map(conjunction.And, c.predicate)))
	}
	return c.connect(yes, alternatives)
}

func (c *compiler) predicate(p *predicate) *node {
	before := c.annotations
	n := c.sum(p.Left)
	for _, t := range p.Tests {
		if t.InQuery != nil && c.annotations > before { // Both would be results of one step.
			return c.refuse("the left side of IN cannot itself use a subquery or a window; compute it in an inner SELECT")
		}
		n = c.test(n, t)
	}
	for range p.Nots {
		n = c.not(n)
	}
	return n
}

func (c *compiler) test(left *node, t *test) *node {
	var n *node
	negated := t.Not
	switch {
	case t.Operator != "":
		n = c.comparison(t.Operator, left, c.sum(t.Right))
	case t.Is != nil && t.Is.DistinctFrom != nil:
		n, negated = c.distinct(left, c.sum(t.Is.DistinctFrom)), t.Is.Not
	case t.Is != nil:
		n, negated = c.is(left, strings.ToUpper(t.Is.What)), t.Is.Not
	case t.Between != nil:
		n = c.between(left, c.sum(t.Between.Low), c.sum(t.Between.High), t.Between.Symmetric)
	case t.InQuery != nil:
		n = c.inQuery(left, t.InQuery)
	case t.Like != nil:
		n = c.like(left, t.Like)
	default:
		n = c.in(left, c.expressions(t.In))
	}
	if negated {
		return c.not(n)
	}
	return n
}

func (c *compiler) sum(s *sum) *node {
	defer c.coverIfKey(s.Tokens)()
	n := c.product(s.First)
	for _, next := range s.Rest {
		n = c.arithmetic(next.Operator, n, c.product(next.Operand))
	}
	return n
}

func (c *compiler) product(p *product) *node {
	defer c.coverIfKey(p.Tokens)()
	n := c.operand(p.First)
	for _, next := range p.Rest {
		if next.Operator == "||" {
			n = c.function("CONCAT", n, c.operand(next.Operand))
		} else {
			n = c.arithmetic(next.Operator, n, c.operand(next.Operand))
		}
	}
	return n
}

func (c *compiler) operand(o *operand) *node {
	defer c.coverIfKey(o.Tokens)()
	c.position = o.Pos
	var n *node
	names, steps := o.names()
	if len(names) > 0 {
		n = c.reference(names)
	} else {
		n = c.primary(o.Primary)
	}
	for _, step := range steps {
		if step.Index == nil {
			n = c.element(n, textConstant(string(step.Field)))
		} else {
			n = c.element(n, c.expression(step.Index))
		}
	}
	for _, sign := range slices.Backward(o.Signs) {
		if sign == "-" {
			n = c.fold(n, c.arithmetic("*", n, intConstant(-1)))
		}
	}
	return n
}

func (c *compiler) primary(p *primary) *node {
	switch {
	case p.Number != nil:
		return c.numberLiteral(*p.Number)
	case p.String != nil:
		return textConstant(unquote(*p.String))
	case strings.EqualFold(p.Constant, "NULL"):
		return constant(unknown, null)
	case p.Constant != "":
		return constant(boolean, truth(strings.EqualFold(p.Constant, "TRUE")))
	case p.Query != nil:
		return c.scalarQuery(p.Query)
	case p.Collection != nil:
		return c.collection(p.Collection)
	case p.Inner != nil:
		return c.expression(p.Inner)
	case p.Case != nil:
		return c.caseExpression(p.Case)
	case p.Cast != nil:
		return c.cast(c.expression(p.Cast.Value), p.Cast.Type, p.Cast.Try)
	case p.Time != nil:
		return c.timeLiteral(p.Time)
	case p.Interval != nil:
		return c.intervalLiteral(p.Interval)
	}
	return c.call(p.Call)
}

func (c *compiler) numberLiteral(literal string) *node {
	n := c.as(number, textConstant(literal))
	if !strings.ContainsAny(literal, ".eE") {
		n.kind = integer
	}
	return n
}

func textConstant(s string) *node { return constant(text, new(value).setText(s)) }
func intConstant(n int) *node     { return constant(integer, new(value).setInt(int64(n))) }
