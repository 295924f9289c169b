package jobfile

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"ferry/shared/base/collect"
)

// use is when a value's parameters are expanded, and how they are encoded.
type use string

const (
	useFixed    use = ""         // When the file is read: counts, switches, paths and names.
	useVerbatim use = "verbatim" // Never.
	useLater    use = "later"    // The value is decoded once its dialect is known.

	// The rest are expanded by each run.
	useText   use = "text"
	useURL    use = "url"
	useHook   use = "hook" // A URL whose path is secret too.
	useForm   use = "form" // A body that is written as a URL's query is.
	useSQL    use = "sql"
	useHeader use = "header"
	useJSON   use = "json"
	useParam  use = "param" // A parameter's own value.
)

func (u use) perRun() bool { return u != useFixed && u != useVerbatim && u != useLater }

// field is the declaration of one key, read from these struct tags:
//
//	key   its spellings, the usual one first
//	doc   what it means, for the schema and the manual
//	use   a use; a list's elements and a pair's value inherit it
//	enum  its values, as "a|b=alias=alias", matched in any letter case
//	unit  what a bare number counts in a duration, such as "ms"
//	for   the values of the struct's first field with which it may be given
//	is    any of the traits below
//
// A field named _ lists keys that other tools use and Ferry passes over. An embedded struct adds its keys.
type field struct {
	index  []int
	typ    reflect.Type
	keys   []string
	doc    string
	use    use
	enum   [][]string
	unit   string
	only   []string
	traits []string
}

// The traits of a field.
const (
	isRequired = "required"
	isSecret   = "secret" // A credential, as is everything within it that a run expands.
	isShort    = "short"  // A lone value stands for an object that has only this key.
	isName     = "name"   // With isValue: a list of these structs may be written as a plain object.
	isValue    = "value"
	isSigned   = "signed" // A negative number is allowed.
)

func (f field) is(trait string) bool { return slices.Contains(f.traits, trait) }

// shape is the keys of one kind of object.
type shape struct {
	fields  []field
	ignored []string
}

var shapes sync.Map // Of reflect.Type to shape.

func shapeOf(t reflect.Type) shape {
	if s, ok := shapes.Load(t); ok {
		return s.(shape)
	}
	var s shape
	s.add(t, nil)
	shapes.Store(t, s)
	return s
}

func (s *shape) add(t reflect.Type, outer []int) {
	for f := range t.Fields() {
		index := slices.Concat(outer, f.Index)
		tag := func(name, separator string) []string {
			if f.Tag.Get(name) == "" {
				return nil
			}
			return strings.Split(f.Tag.Get(name), separator)
		}
		switch {
		case f.Anonymous:
			s.add(f.Type, index)
		case f.Name == "_":
			s.ignored = append(s.ignored, tag("key", ",")...)
		default:
			enum := collect.Map(tag("enum", "|"), func(spellings string) []string { return strings.Split(spellings, "=") })
			s.fields = append(s.fields, field{
				index: index, typ: f.Type, keys: tag("key", ","), doc: f.Tag.Get("doc"), use: use(f.Tag.Get("use")),
				enum: enum, unit: f.Tag.Get("unit"), only: tag("for", "|"), traits: tag("is", ","),
			})
		}
	}
}

func (s shape) with(trait string) (field, bool) {
	f := collect.Find(s.fields, func(f field) bool { return f.is(trait) })
	return f, f.typ != nil
}

func (s shape) keyed(key string) (field, bool) {
	f := collect.Find(s.fields, func(f field) bool { return slices.Contains(f.keys, key) })
	return f, f.typ != nil
}

func (f field) values() []string {
	return collect.Map(f.enum, func(spellings []string) string { return spellings[0] })
}

// isPairs reports whether a slice's elements are named values.
func isPairs(slice reflect.Type) bool {
	if slice.Elem().Kind() != reflect.Struct {
		return false
	}
	_, named := shapeOf(slice.Elem()).with(isName)
	return named
}
