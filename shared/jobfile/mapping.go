package jobfile

import (
	"cmp"
	"slices"
	"strings"
)

// mappedColumnKeys is the long form of one entry of a stream's "columns".
type mappedColumnKeys struct {
	Path     string `key:"path" is:"short" doc:"The field, as in a reader's column. Default: the one with the column's name."`
	Value    string `key:"value" doc:"A constant to use instead. A short entry with ${...} in it is one too."`
	Type     string `key:"type" doc:"The column's type in a created table."`
	Format   string `key:"format" doc:"How to read it as a time: seconds, millis, micros or a Java date pattern."`
	Optional bool   `key:"optional" doc:"The field may be missing from every record."`
}

// everyField stands for the fields that no other column names.
const everyField = "*"

// mapColumns turns one mapping into the reader's and the writer's lists, which therefore line up.
func (s *source) mapColumns(st *stream, columns, reader, writer *node) {
	if listed := cmp.Or(reader.member("column"), writer.member("column")); listed != nil {
		if columns != nil {
			s.fail(listed, `"columns" is given too: keep one of the two`)
		}
		if reader.member("column") != nil && writer.member("column") != nil {
			return // A job's two lists.
		}
		columns = listed.parent.remove("column")
	}
	columns = cmp.Or(columns, st.keys.newText(everyField))
	fields, names := reader.add("column", columns.derive(kindArray, "")), writer.add("column", columns.derive(kindArray, ""))
	for _, entry := range columnEntries(columns) {
		field, name := s.mapColumn(entry)
		fields.add("", field)
		names.add("", name)
	}
}

// columnEntries reads {a: b}, [a, {c: d}] and [{name: a, type: INT}] alike. Each entry has the column's name as its key.
func columnEntries(columns *node) (entries []*node) {
	for _, element := range columns.elements() {
		switch name := element.member("name"); {
		case element.scalar():
			entry := element.derive(kindNull, "null")
			entry.key, entries = element.text, append(entries, entry)
		case element != columns && name != nil && name.scalar() && len(element.children) > 1:
			element.key, entries = element.remove("name").text, append(entries, element)
		case element.kind == kindObject:
			entries = append(entries, element.children...)
		default:
			entries = append(entries, element)
		}
	}
	return entries
}

// mapColumn returns the reader's and the writer's column for one entry.
func (s *source) mapColumn(entry *node) (field, column *node) {
	name := entry.key
	if name == everyField {
		return entry.newText(everyField), entry.newText(everyField)
	}
	field, column = entry.derive(kindObject, ""), entry.derive(kindObject, "")
	column.add("name", entry.newText(name))
	switch {
	case entry.kind == kindNull:
	case entry.kind == kindArray:
		s.fail(entry, `expected a field, not a list: write its path, in quotes if it starts with [`)
	case entry.scalar() && strings.Contains(strings.ReplaceAll(entry.text, "$${", ""), "${") && !call().MatchString(entry.text):
		field.add("value", entry.newText(entry.text))
	case entry.scalar():
		field.add("name", entry.newText(entry.text))
	}
	for _, key := range slices.Clone(entry.children) {
		switch key.key {
		case "path":
			field.add("name", key)
		case "type":
			column.add("type", key)
		case "value", "format", "optional":
			field.add(key.key, key)
		default:
			s.fail(key, "unknown key %q: a column has path, value, type, format and optional", clip(key.key))
		}
	}
	field.setDefault("name", entry.newText(name))
	if len(field.children) == 1 {
		field = field.children[0]
	}
	if len(column.children) == 1 {
		column = column.children[0]
	}
	return field, column
}

// fieldOf returns a copy of the reader's column that fills the table's column of this name.
func fieldOf(name, reader, writer *node) *node {
	fields := reader.member("column").elements()
	for i, column := range writer.member("column").elements() {
		if strings.EqualFold(cmp.Or(column.member("name"), column).text, name.text) && i < len(fields) {
			return fields[i].clone()
		}
	}
	return name.newText(name.text)
}
