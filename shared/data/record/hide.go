package record

import (
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"ferry/shared/job"
)

// hiddenField is a field inside the value of a column, with its path from there.
type hiddenField struct {
	column int
	path   job.Path
}

// Hide takes some fields out of the objects and lists that the columns from "*" hold whole.
func (e *Extractor) Hide(fields []job.Path) {
	for i, column := range e.columns {
		for _, path := range fields {
			if depth := len(column.Path); column.Discovered && depth < len(path) && IsWithin(path, column.Path, e.ignoreCase) {
				e.hidden = append(e.hidden, hiddenField{i, path[depth:]})
			}
		}
	}
}

// IsWithin reports whether a path leads to a field, or to something inside it.
func IsWithin(path, field job.Path, ignoreCase bool) bool {
	return len(path) >= len(field) &&
		slices.EqualFunc(path[:len(field)], field, func(a, b string) bool { return foldCase(a, ignoreCase) == foldCase(b, ignoreCase) })
}

// without returns a JSON value less the field at a path. An element of a list becomes null, so that the others keep their places.
func (e *Extractor) without(value gjson.Result, path job.Path) string {
	if value.Type != gjson.JSON {
		return value.Raw
	}
	text, isList := []byte{value.Raw[0]}, value.IsArray()
	for key, member := range value.ForEach {
		name, lead := key.Str, key.Raw+":"
		if isList {
			name, lead = strconv.Itoa(int(key.Num)), ""
		}
		switch {
		case e.fold(name) != e.fold(path[0]):
		case len(path) > 1:
			member.Raw = e.without(member, path[1:])
		case isList:
			member.Raw = "null"
		default:
			continue
		}
		if len(text) > 1 {
			text = append(text, ',')
		}
		text = append(append(text, lead...), member.Raw...)
	}
	if isList {
		return string(append(text, ']'))
	}
	return string(append(text, '}'))
}
