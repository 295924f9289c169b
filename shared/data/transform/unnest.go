package transform

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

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
	byName := len(u.fields) > 1 && collection.IsArray() && slices.ContainsFunc(collection.Array(), u.hasNamedField)
	for key, element := range collection.ForEach {
		count++
		u.out = append(u.out[:0], row...)
		cells := u.cells(key, element, collection.IsObject(), byName)
		if cells == nil {
			return sqlReject(fmt.Errorf("an object in UNNEST has none of the fields %s, nor one value for each; name the columns as its fields", strings.Join(u.fields, ", ")))
		}
		for _, cell := range cells {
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

func (u *unnest) hasNamedField(element gjson.Result) bool {
	return slices.ContainsFunc(u.fields, func(field string) bool { return element.Get(gjson.Escape(field)).Exists() })
}

// cells spreads an element over the columns. Several take an object's fields by name or, if no element of the array has
// one of those, by position. It is nil for an object with too few or too many fields, whose positions mean nothing.
func (u *unnest) cells(key, element gjson.Result, inMap, byName bool) []gjson.Result {
	switch {
	case inMap:
		return []gjson.Result{key, element}
	case len(u.fields) == 1:
		return []gjson.Result{element}
	case byName && element.IsObject():
		return collect.Map(u.fields, func(field string) gjson.Result { return element.Get(gjson.Escape(field)) })
	}
	cells, values := make([]gjson.Result, len(u.fields)), element.Get("@values").Array()
	if element.IsObject() && len(values) > 0 && len(values) != len(cells) {
		return nil
	}
	copy(cells, values)
	return cells
}
