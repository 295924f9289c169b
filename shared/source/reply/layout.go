package reply

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"ferry/shared/data/record"
	"ferry/shared/job"
)

// reshape makes a list of objects of records that a reply writes in another way. It takes and
// returns the names that a first row gave, for a reply that is read in parts.
func (d *Document) reshape(names []string) []string {
	e := d.endpoint
	if e.Format == job.FormatText || d.list != nil && e.Layout == "" && (len(d.list.elements) == 0 || d.list.elements[0][0] != '[') {
		return names
	}
	found, err := d.Records()
	path, isLone := e.Records, d.list == nil && len(found) == 1 && found[0][0] == '{' && !d.envelope.xml
	switch wildcard := slices.Index(path, job.Wildcard); {
	case err != nil || len(found) == 0:
		return names
	case wildcard >= 0:
		path = path[:wildcard]
	case e.Layout == job.LayoutColumns:
		found, d.unreadable = fromColumns(found, e.Fields)
	case e.Layout == job.LayoutRows, found[0][0] == '[' && (e.TakesAll || namesFields(e.Fields)):
		found, names, d.unreadable = d.fromRows(found, names)
	case isLone:
		if found, d.unreadable = d.fromSparseList(gjson.Parse(found[0])); found == nil {
			return names
		}
	default:
		return names
	}
	if d.list == nil {
		d.list = &list{path: path}
		d.cutOut(path)
	}
	d.list.elements = found
	return names
}

// cutOut keeps the records' own fields from being taken for the reply's. Records at the top may be an error instead, and stay.
func (d *Document) cutOut(path job.Path) {
	if len(path) == 0 {
		d.endpoint.Records = nil
	} else if at := record.GJSONPath(path); d.envelope.Get(at).IsObject() {
		if text, err := sjson.SetRaw(d.envelope.Raw, at, "[]"); err == nil {
			d.envelope.Result = gjson.Parse(text)
		}
	}
}

// namesFields reports whether a job takes values by name, not as [0] and [1].
func namesFields(fields []string) bool {
	return len(fields) > 0 && !slices.ContainsFunc(fields, job.IsIndex)
}

// fromSparseList returns the values of {"3": {…}, "4": {…}}, which is how PHP writes a list
// that does not start at 0. It returns nil for an object that is itself the record.
func (d *Document) fromSparseList(object gjson.Result) ([]string, error) {
	e, fields := d.endpoint, foldedSet(d.endpoint.Fields)
	var values []string
	numbered, keyed := true, false
	for key, value := range object.ForEach {
		if fields[strings.ToLower(key.Str)] {
			return nil, nil
		}
		numbered = numbered && job.IsIndex(key.Str) && value.IsObject()
		keyed = keyed || value.IsObject() && countNamed(Keys(value), fields) > 0
		values = append(values, value.Raw)
	}
	switch {
	case numbered && (keyed || len(fields) == 0 && e.Paging != nil) && !fields[job.KeyField]:
		return values, nil
	case keyed && len(e.Fields) > 0 && (e.Paging != nil || fields[job.KeyField]):
		return nil, fmt.Errorf(`the reply keeps its records under keys, not in a list; set "resultChannel": %q`, strings.Join(append(slices.Clip(e.Records), job.Wildcard), "."))
	case len(fields) > 0 && e.Paging != nil:
		return nil, fmt.Errorf("%w: in their place is one object that has none of the job's columns", ErrNoRecords)
	}
	return nil, nil
}

// Keys returns those of an object, in order.
func Keys(object gjson.Result) (keys []string) {
	for key := range object.ForEach {
		keys = append(keys, key.Str)
	}
	return keys
}

// fromRows names the values of records that are arrays.
func (d *Document) fromRows(rows, names []string) (records, _ []string, err error) {
	if names == nil {
		var inFirstRow bool
		if names, inFirstRow, err = d.findNames(gjson.Parse(rows[0])); err != nil {
			return nil, nil, err
		}
		if header := rows[0]; inFirstRow { // Each of several tables may start with it.
			rows = slices.DeleteFunc(rows[1:], func(row string) bool { return row == header && len(names) > 1 })
		}
	}
	keys := make([]string, len(names))
	for i, name := range names {
		if slices.Contains(names[:i], name) && name != "" && (len(d.endpoint.Fields) == 0 || slices.Contains(d.endpoint.Fields, name)) {
			return nil, nil, fmt.Errorf("the names of the rows' values have %q twice; ask the API for columns with names of their own", name)
		}
		keys[i] = string(gjson.AppendJSONString(nil, cmp.Or(name, "#"+strconv.Itoa(i+1)))) + ":"
	}
	var out listBuilder
	for n, row := range rows {
		if row[0] != '[' {
			return nil, nil, fmt.Errorf(`row %d is not an array; check "resultChannel" and "resultLayout"`, n+1)
		}
		text, i := append(out.begin(), '{'), 0
		for _, value := range gjson.Parse(row).ForEach {
			if i == len(keys) {
				return nil, nil, fmt.Errorf(`row %d has more values than the %d that have names; check "namesPath"`, n+1, len(keys))
			}
			text, i = append(append(append(text, keys[i]...), value.Raw...), ','), i+1
		}
		if i > 0 { // A spreadsheet's blank row is an empty array.
			out.end(append(text[:len(text)-1], '}'))
		}
	}
	_, records = out.finish()
	return records, names, nil
}

// findNames returns those at the job's path, else those around the rows or in the first of them that have most of the job's fields.
func (d *Document) findNames(first gjson.Result) (names []string, inFirstRow bool, err error) {
	e := d.endpoint
	if e.NamesPath != nil {
		if names = Names(d.Value(e.NamesPath)); names == nil {
			return nil, false, fmt.Errorf(`the reply has no list of names at %q; correct "namesPath"`, Spell(e.NamesPath))
		}
		return names, false, d.checkSameNames(e.NamesPath, names)
	}
	if len(e.Fields) == 0 && e.Layout == "" {
		return nil, false, errors.New(`the records are arrays, so "*" needs their names; set "namesPath" to the list of them, or "resultLayout": "rows" if the first row has them`)
	}
	fields, count := foldedSet(e.Fields), len(first.Array())
	names, inFirstRow = Names(first), true
	if len(fields) == 0 && names != nil {
		return names, true, nil
	}
	var path job.Path
	for _, list := range NameLists(d.envelope.Result) {
		if len(list.Names) == count && countNamed(list.Names, fields) > countNamed(names, fields) {
			names, path, inFirstRow = list.Names, list.Path, false
		}
	}
	if countNamed(names, fields) == 0 {
		return nil, false, errors.New(`the records are arrays, and neither the first of them nor a list beside them names the job's columns; ` +
			`set "namesPath", or take the values by position, as "[0]" and "[1]"`)
	}
	if inFirstRow {
		return names, true, nil
	}
	return names, false, d.checkSameNames(path, names)
}

// checkSameNames refuses rows that come from several tables of a reply, unless each has these names at path.
func (d *Document) checkSameNames(path job.Path, names []string) error {
	var inEach job.Path // The path without the indexes of arrays that the records' path goes through whole.
	for records := d.endpoint.Records; len(path) > 0; path = path[1:] {
		if len(records) > 0 && records[0] == path[0] {
			inEach, records = append(inEach, path[0]), records[1:]
		} else if len(records) == 0 || !job.IsIndex(path[0]) {
			inEach, records = append(inEach, path[0]), nil
		} else if job.IsIndex(records[0]) { // The job reads another table than this one.
			inEach, records = append(inEach, records[0]), records[1:]
		}
	}
	var s search
	s.follow(d.envelope, inEach)
	if slices.ContainsFunc(s.found, func(n node) bool { return !slices.Equal(Names(n.Result), names) }) {
		return fmt.Errorf(`the reply has tables with different columns at %q; choose one by its number, in "resultChannel" and in "namesPath"`, Spell(inEach))
	}
	return nil
}

// Names returns the texts of an array, or the names of its objects. It is nil for any other value.
func Names(array gjson.Result) (names []string) {
	if !array.IsArray() {
		return nil
	}
	for _, name := range array.ForEach {
		for _, key := range []string{"name", "fieldName", "field", "id", "key", "label", "title"} {
			if name.IsObject() && name.Get(key).Type == gjson.String {
				name = name.Get(key)
			}
		}
		if name.Type != gjson.String {
			return nil
		}
		names = append(names, trim(name.Str))
	}
	return names
}

// NameList is an array in a reply that may name the values of its rows.
type NameList struct {
	Path  job.Path
	Names []string
}

// NameLists returns such arrays in a reply, also those in the first element of another array.
func NameLists(reply gjson.Result) []NameList { return appendNameLists(nil, reply, nil) }

func appendNameLists(found []NameList, value gjson.Result, path job.Path) []NameList {
	const deepest = 6
	if names := Names(value); names != nil {
		found = append(found, NameList{path, names})
	}
	if len(path) == deepest {
		return found
	}
	if first := value.Get("0"); value.IsArray() && first.IsObject() {
		return appendNameLists(found, first, append(slices.Clip(path), "0"))
	}
	if value.IsObject() {
		for key, child := range value.ForEach {
			found = appendNameLists(found, child, append(slices.Clip(path), key.Str))
		}
	}
	return found
}

// fromColumns makes a record of the values at each index of an object's arrays. Its other members go into each record.
func fromColumns(objects, fields []string) ([]string, error) {
	type column struct {
		key    string
		values []gjson.Result
		single string
	}
	var out listBuilder
	wanted := foldedSet(fields)
	for _, object := range objects {
		var columns []column
		count, first := -1, ""
		for key, value := range gjson.Parse(object).ForEach {
			switch values := value.Array(); {
			case object[0] != '{' || len(wanted) > 0 && !wanted[strings.ToLower(key.Str)]:
			case !value.IsArray():
				columns = append(columns, column{key: key.Raw, single: value.Raw})
			case count >= 0 && len(values) != count:
				return nil, fmt.Errorf("the arrays %q and %q have %d and %d values, so they are not columns of one table; leave one out of the job", first, key.Str, count, len(values))
			default:
				columns, count, first = append(columns, column{key: key.Raw, values: values}), len(values), key.Str
			}
		}
		if count < 0 {
			return nil, fmt.Errorf(`%w: there is no array for any of the job's columns, which "resultLayout": "columns" needs`, ErrNoRecords)
		}
		for i := range count {
			text, separator := out.begin(), byte('{')
			for _, c := range columns {
				if text, separator = append(append(append(text, separator), c.key...), ':'), ','; c.single != "" {
					text = append(text, c.single...)
				} else {
					text = append(text, c.values[i].Raw...)
				}
			}
			out.end(append(text, '}'))
		}
	}
	_, records := out.finish()
	return records, nil
}

// withKeys gives a value that wildcards led to the keys that they stood for.
func withKeys(value gjson.Result, keys []string) string {
	text := []byte{'{'}
	for i, key := range keys {
		name := job.KeyField
		if i > 0 {
			name += strconv.Itoa(i + 1)
		}
		text = append(gjson.AppendJSONString(append(gjson.AppendJSONString(text, name), ':'), key), ',')
	}
	switch {
	case !value.IsObject():
		return string(text) + `"` + job.ValueField + `":` + value.Raw + "}"
	case firstByte(value.Raw[1:]) == '}':
		return string(text[:len(text)-1]) + "}"
	}
	return string(text) + value.Raw[1:]
}
