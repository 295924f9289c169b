package record

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"ferry/shared/base/jsonspan"
	"ferry/shared/job"
)

// maxUnmapped bounds the field names remembered, for records whose keys are themselves data.
const maxUnmapped = 200

// parentPath roots the parent record's tree, whose unused fields are nobody's concern.
const parentPath = "\x00"

// Extractor takes columns from records. It is not safe for concurrent use.
type Extractor struct {
	columns      []job.Column
	ignoreCase   bool
	xml          bool
	root, parent *node
	hidden       []hiddenField

	row      []Value
	found    []bool
	met      []bool // By column, whether any record has had it.
	reject   *Reject
	unmapped map[string]bool
	missed   bool

	params      string
	paramValues []gjson.Result // Of params, for each column.
}

// NewExtractor returns an extractor of columns, whose constants are already expanded.
func NewExtractor(columns []job.Column, ignoreCase bool) *Extractor {
	e := &Extractor{
		columns: columns, ignoreCase: ignoreCase,
		root: &node{}, parent: &node{path: parentPath},
		row: make([]Value, len(columns)), found: make([]bool, len(columns)), met: make([]bool, len(columns)),
		paramValues: make([]gjson.Result, len(columns)), unmapped: map[string]bool{},
	}
	for i, column := range columns {
		if column.Constant != nil {
			continue
		}
		tree := e.root
		if column.FromParent {
			tree = e.parent
		}
		e.plant(tree, column.Path, i)
		if len(column.Path) > 1 && !column.Discovered {
			dotted := e.reach(tree, asOneKey(column.Path))
			dotted.fallback = append(dotted.fallback, i)
		}
	}
	return e
}

// Extract returns a record's row, which the next call overwrites. A column that the record
// lacks takes the request parameter of its name from params, a JSON object, or else is NULL.
func (e *Extractor) Extract(rec Record, params string) ([]Value, *Reject) {
	clear(e.found)
	e.reject = nil
	start := jsonspan.Space(rec.JSON, 0)
	e.walk(e.root, rec.JSON, start, true)
	if rec.Parent != "" {
		e.walk(e.parent, rec.Parent, jsonspan.Space(rec.Parent, 0), true)
	}
	if e.root.children != nil && e.root.columns == nil && (start == len(rec.JSON) || rec.JSON[start] != '{' && rec.JSON[start] != '[') {
		e.reject = &Reject{Category: Conversion, Cause: "the record is a single value, not an object with fields"}
	}
	for i := range e.columns {
		column := &e.columns[i]
		switch {
		case column.Constant != nil:
			e.row[i], e.found[i] = Value{String, *column.Constant}, true
		case !e.found[i]:
			param := e.param(params, i)
			e.row[i], e.found[i] = FromResult(*param), param.Exists()
		default:
			e.met[i] = true
		}
		if column.Decode != nil {
			e.row[i] = decode(column.Decode, e.row[i])
		}
	}
	for _, h := range e.hidden {
		value := &e.row[h.column]
		if value.Kind == JSON {
			value.Text = e.without(gjson.Parse(value.Text), h.path)
		}
		e.missed = e.missed || h.inKey && (value.Kind == JSON || value.Text == "")
	}
	return e.row, e.reject
}

// Found reports, for each column, whether the last record or its request had it.
func (e *Extractor) Found() []bool { return e.found }

// Met reports whether any record so far had a column itself, and not only its request.
func (e *Extractor) Met(column int) bool { return e.met[column] }

// HasEmptyParent reports whether a column's path ends early in a record, at null, an empty list or an empty element.
func (e *Extractor) HasEmptyParent(rec Record, column int) bool {
	value := gjson.Parse(rec.JSON)
	if e.columns[column].FromParent {
		value = gjson.Parse(rec.Parent)
	}
	for _, want := range e.columns[column].Path {
		if value.Raw == "null" || e.xml && value.Raw == `""` || value.IsArray() && !value.Get("0").Exists() {
			return true
		}
		var next gjson.Result
		for key, member := range value.ForEach {
			if e.fold(key.String()) == e.fold(want) {
				next = member
				break
			}
		}
		value = next
	}
	return false
}

// Unmapped returns the fields met so far that no column takes, sorted.
func (e *Extractor) Unmapped() []string { return slices.Sorted(maps.Keys(e.unmapped)) }

// ColumnParams returns the part of params that columns could take, or "" if there is none.
// It is safe to call while another goroutine extracts.
func (e *Extractor) ColumnParams(params string) string {
	var kept string
	for _, column := range e.columns {
		if value := paramOf(column, params); value.Exists() {
			kept, _ = sjson.SetRaw(kept, gjson.Escape(strings.Join(column.Path, ".")), value.Raw) // The path is escaped, so it is valid.
		}
	}
	return kept
}

func (e *Extractor) param(params string, column int) *gjson.Result {
	if params != e.params {
		e.params = params
		for i, c := range e.columns {
			e.paramValues[i] = paramOf(c, params)
		}
	}
	return &e.paramValues[column]
}

func paramOf(column job.Column, params string) gjson.Result {
	if len(column.Path) == 0 || column.FromParent || column.Discovered {
		return gjson.Result{}
	}
	return Lookup(params, column.Path)
}

// take gives a column a JSON value. Most values are their own text, and need no parsing.
func (e *Extractor) take(column int, raw string, plainString bool) {
	switch e.found[column] = true; {
	case plainString:
		e.row[column] = Value{String, raw[1 : len(raw)-1]}
	case raw != "" && (raw[0] == '-' || raw[0]-'0' <= 9):
		e.row[column] = Value{Number, raw}
	default:
		e.takeParsed(column, gjson.Parse(raw))
	}
}

func (e *Extractor) takeParsed(column int, value gjson.Result) {
	if e.xml && len(e.columns[column].Path) > 0 {
		value = elementText(value)
	}
	e.row[column] = FromResult(value)
	if value.Type == gjson.String && len(value.Raw) != len(value.Str)+2 && lostCharacter(value) {
		e.reject = &Reject{Column: e.columns[column].Name, Category: Conversion,
			Cause: `the text has half of a surrogate pair (a lone \ud800 to \udfff), which is no character`}
	}
}

// lostCharacter reports whether unescaping made a replacement character that the source did not send.
func lostCharacter(value gjson.Result) bool {
	const replacement = "\uFFFD"
	made := strings.Count(value.Str, replacement)
	return made > 0 && made > strings.Count(value.Raw, replacement)+strings.Count(strings.ToLower(value.Raw), `\ufffd`)
}

func decode(d *job.Decode, value Value) Value {
	for _, c := range d.Cases {
		if value.Kind != Null && c.Name == value.Text || value.Kind == Null && strings.EqualFold(c.Name, "null") {
			return Value{String, c.Value}
		}
	}
	if d.Default == nil {
		return Value{}
	}
	return Value{String, *d.Default}
}
