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
	inKey  bool
}

// Hidden is some fields that no column from "*" may have the value of. The zero value has none.
type Hidden struct {
	paths           []job.Path
	xml, ignoreCase bool
}

// NewHidden hides every place in a record where an Extractor looks for the fields at some paths.
func NewHidden(fields []job.Path, xml, ignoreCase bool) Hidden {
	h := Hidden{xml: xml, ignoreCase: ignoreCase}
	for _, path := range fields {
		if h.paths = append(h.paths, path); len(path) > 1 {
			h.paths = append(h.paths, asOneKey(path))
		}
		if plain := withoutMarkup(path); xml && !slices.Equal(plain, path) {
			h.paths = append(h.paths, plain)
		}
	}
	return h
}

// Covers reports whether a column's value is a hidden field, or lies inside one.
func (h Hidden) Covers(column job.Path) bool {
	return slices.ContainsFunc(h.paths, func(path job.Path) bool {
		isText := h.xml && len(column) > 0 && h.isWithin(path, column) && isOnlyText(path[len(column):])
		return isText || h.isWithin(column, path)
	})
}

// Inside returns the hidden fields that a column's value may hold, with their paths from there.
func (h Hidden) Inside(column job.Path) (paths []job.Path) {
	for _, path := range h.paths {
		if len(column) < len(path) && h.isWithin(path, column) {
			paths = append(paths, path[len(column):])
		}
	}
	return paths
}

// isWithin reports whether a path leads to a field, or to something inside it.
func (h Hidden) isWithin(path, field job.Path) bool {
	return len(path) >= len(field) &&
		slices.EqualFunc(path[:len(field)], field, func(a, b string) bool { return foldCase(a, h.ignoreCase) == foldCase(b, h.ignoreCase) })
}

// Hide takes some fields out of the objects and lists that the columns from "*" hold whole.
// Missed tells of a record in which such a column of the key has no text of its own.
func (e *Extractor) Hide(h Hidden, inKey func(job.Column) bool) {
	for i, column := range e.columns {
		for _, path := range h.Inside(column.Path) {
			if column.Discovered {
				e.hidden = append(e.hidden, hiddenField{i, path, inKey(column)})
			}
		}
	}
}

// without returns a JSON value less the field at a path. An element of a list becomes null, so that the others keep their places.
func (e *Extractor) without(value gjson.Result, path job.Path) string {
	if value.Type != gjson.JSON {
		return value.Raw
	}
	text, isList := []byte{value.Raw[0]}, value.IsArray()
	repeats := isList && !job.IsIndex(path[0]) // Several have come where the path expects one.
	for key, member := range value.ForEach {
		name, lead := key.Str, key.Raw+":"
		if isList {
			name, lead = strconv.Itoa(int(key.Num)), ""
		}
		switch {
		case repeats:
			member.Raw = e.without(member, path)
		case e.fold(name) != e.fold(path[0]):
		case len(path) > 1 && (!e.xml || member.IsObject() || !isOnlyText(path[1:])): // An element with no attributes is its own text.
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
