package jobfile

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"unicode"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema returns the JSON Schema of job files and source files, for editors. It has the forms that Parse
// accepts, but not the rules that span several keys.
func Schema() ([]byte, error) {
	defs := definitions{}
	root := defs.document()
	root.Schema, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", "Ferry job or source", defs
	text, err := json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
}

// definitions holds the schema of each kind of object by name.
type definitions map[string]*jsonschema.Schema

func (d definitions) reference(t reflect.Type) *jsonschema.Schema {
	name := strings.TrimSuffix(t.Name(), "Keys")
	if d[name] == nil {
		d[name] = &jsonschema.Schema{} // An object may hold another of its kind.
		d[name] = d.object(t)
	}
	return refer(name)
}

func (d definitions) object(t reflect.Type) *jsonschema.Schema {
	s := shapeOf(t)
	object := &jsonschema.Schema{
		Type: "object", Properties: map[string]*jsonschema.Schema{},
		PatternProperties:    map[string]*jsonschema.Schema{commentKey().String(): {}},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
	for _, key := range s.ignored {
		object.Properties[key] = &jsonschema.Schema{}
	}
	for _, f := range s.fields {
		for _, key := range f.keys {
			value := d.value(f.typ, f)
			if key == "parameter" && parameterKeys[t] != nil {
				value = &jsonschema.Schema{}
				for _, variant := range parameterKeys[t] {
					value.AnyOf = append(value.AnyOf, d.reference(variant))
				}
			}
			if value.Ref != "" { // Draft 7 ignores what stands beside a reference.
				value = &jsonschema.Schema{AllOf: []*jsonschema.Schema{value}}
			}
			value.Description, object.Properties[key] = f.doc, value
		}
		if f.is(isRequired) && len(f.keys) == 1 && f.only == nil {
			object.Required = append(object.Required, f.keys[0])
		}
	}
	return object
}

func (d definitions) value(t reflect.Type, f field) *jsonschema.Schema {
	switch {
	case t == nodeType:
		return &jsonschema.Schema{}
	case t.Kind() == reflect.Pointer:
		return d.value(t.Elem(), f)
	case t == pathType:
		return &jsonschema.Schema{Type: "string"}
	case t.Kind() == reflect.Slice && isPairs(t):
		plain := func() *jsonschema.Schema { return &jsonschema.Schema{Type: "object"} }
		return anyOf(plain(), &jsonschema.Schema{Type: "array", Items: anyOf(d.reference(t.Elem()), plain())})
	case t.Kind() == reflect.Slice:
		return anyOf(d.value(t.Elem(), f), &jsonschema.Schema{Type: "array", Items: d.value(t.Elem(), f)})
	case t.Kind() == reflect.Struct:
		if short, ok := shapeOf(t).with(isShort); ok {
			return anyOf(d.reference(t), d.value(short.typ, short))
		}
		return d.reference(t)
	case f.enum != nil:
		usual := &jsonschema.Schema{}
		for _, value := range f.values() {
			usual.Enum = append(usual.Enum, value)
		}
		return anyOf(usual, &jsonschema.Schema{Type: "string", Pattern: anyCase(f.enum) + `|\$`})
	case t == durationType:
		return &jsonschema.Schema{Types: []string{"string", "number"}, Pattern: `^-?\d|\$`}
	case t.Kind() == reflect.String:
		return &jsonschema.Schema{Types: []string{"string", "number", "boolean"}}
	case t.Kind() == reflect.Bool:
		return &jsonschema.Schema{Types: []string{"boolean", "string"}, Pattern: anyCase([][]string{{"true", "false", "yes", "no", "on", "off"}}) + `|\$`}
	}
	return &jsonschema.Schema{Types: []string{"number", "string"}, Pattern: `^-?[\d.]*$|\$`}
}

// anyCase returns a pattern for the words in any letter case. The patterns of JSON Schema have no flag for that.
func anyCase(enum [][]string) string {
	var words []string
	for _, spellings := range enum {
		for _, word := range spellings {
			var pattern strings.Builder
			for _, c := range word {
				if unicode.IsLetter(c) {
					pattern.WriteString("[" + string(unicode.ToLower(c)) + string(unicode.ToUpper(c)) + "]")
				} else {
					pattern.WriteString(regexp.QuoteMeta(string(c)))
				}
			}
			words = append(words, pattern.String())
		}
	}
	return "^(" + strings.Join(words, "|") + ")$"
}
