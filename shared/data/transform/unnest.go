package transform

import (
	"errors"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"ferry/shared/base/collect"
	"ferry/shared/data/record"
	"ferry/shared/job"
)

// unnest repeats a row for each element of an array or entry of a map, which it puts in further columns.
type unnest struct {
	of      *node
	fields  []string // The names of those columns, without the element's number.
	ordinal bool
	left    bool // A row with no element is kept.
	out     []record.Value
}

func (c *compiler) unnest(r relation, u *unnesting) relation {
	op := &unnest{of: c.as(document, c.expression(u.Of)), ordinal: u.Ordinal, left: u.Left}
	if u.Alias == nil || len(u.Alias.Columns) == 0 || u.Ordinal && len(u.Alias.Columns) == 1 {
		c.refuse("UNNEST needs a name for its table and for each of its columns, as in UNNEST(tags) AS t (tag)")
		return r
	}
	r = r.then(op)
	r.columns, r.kinds = slices.Clone(r.columns), slices.Clone(r.kinds)
	for _, name := range u.Alias.Columns {
		op.fields = append(op.fields, string(name))
		r.columns, r.kinds = append(r.columns, job.Column{Name: string(u.Alias.Name + "." + name)}), append(r.kinds, unknown)
	}
	if u.Ordinal {
		op.fields, r.kinds[len(r.kinds)-1] = op.fields[:len(op.fields)-1], integer
	}
	return r
}

func (u *unnest) each(m *machine, row []record.Value, next func([]record.Value) *record.Reject) *record.Reject {
	m.row, m.err = row, nil
	collection, count := gjson.Parse(u.of.eval().text), 0
	if m.err != nil {
		return sqlReject(m.err)
	}
	if collection.IsObject() && len(u.fields) != 2 {
		return sqlReject(errors.New("UNNEST of a map gives two columns, a key and a value"))
	}
	for key, element := range collection.ForEach {
		count++
		u.out = append(u.out[:0], row...)
		for _, cell := range u.cells(key, element, collection.IsObject()) {
			u.out = append(u.out, record.FromResult(cell))
		}
		if u.ordinal {
			u.out = append(u.out, record.Value{Kind: record.Number, Text: strconv.Itoa(count)})
		}
		if reject := next(u.out); reject != nil {
			return reject
		}
	}
	if count > 0 || !u.left {
		return nil
	}
	u.out = append(append(u.out[:0], row...), make([]record.Value, len(u.fields))...)
	if u.ordinal {
		u.out = append(u.out, record.Value{})
	}
	return next(u.out)
}

// cells spreads an element over the columns. Several take an object's fields by name or, if it has none of theirs, by position.
func (u *unnest) cells(key, element gjson.Result, inMap bool) []gjson.Result {
	switch {
	case inMap:
		return []gjson.Result{key, element}
	case len(u.fields) == 1:
		return []gjson.Result{element}
	}
	cells := collect.Map(u.fields, func(field string) gjson.Result { return element.Get(gjson.Escape(field)) })
	if !slices.ContainsFunc(cells, gjson.Result.Exists) {
		copy(cells, element.Get("@values").Array())
	}
	return cells
}
