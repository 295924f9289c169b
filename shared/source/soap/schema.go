package soap

import (
	"maps"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/data/xmljson"
)

// field is an element or attribute that a message may have.
type field struct {
	name                         qname // Without a namespace if it is unqualified.
	typeName                     qname // Empty for an anonymous type.
	complex                      definition
	simple                       bool // It holds only text. If it is neither simple nor complex, nothing is known of it.
	attribute                    bool
	optional, repeated, nillable bool
}

// shape is what a complex type holds.
type shape struct {
	fields []field
	open   bool   // It allows fields that it does not declare.
	item   *field // Of a SOAP-encoded array.
}

func (s shape) index(name string) int {
	name, attribute := strings.CutPrefix(name, "@")
	for _, equal := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		if i := slices.IndexFunc(s.fields, func(f field) bool { return equal(f.name.local, name) && (f.attribute || !attribute) }); i >= 0 {
			return i
		}
	}
	return -1
}

func (s shape) names() string {
	if len(s.fields) == 0 {
		return "nothing"
	}
	return collect.Join(s.fields, ", ", func(f field) string { return f.name.local })
}

// shapeOf is worked out when needed, because types may hold themselves.
func (w *WSDL) shapeOf(f field) shape {
	s := shape{open: !f.simple && !f.complex.Exists()}
	w.collect(&s, f.complex, field{}, map[xmljson.Element]bool{})
	return s
}

// collect adds the fields under d. They are optional or repeated if around is.
func (w *WSDL) collect(s *shape, d definition, enclosing field, seen map[xmljson.Element]bool) {
	if seen[d.Element] {
		return
	}
	seen[d.Element] = true
	for e := range d.Children() {
		child, occurs := definition{e, d.space}, occurrence(e, enclosing)
		switch e.Name() {
		case "element", "attribute":
			if item := e.Attribute("arrayType"); item != "" {
				s.item = new(w.typed(field{name: qname{local: "item"}}, e, "arrayType"))
				continue
			}
			f := w.declared(child)
			f.optional, f.repeated = occurs.optional || f.attribute, occurs.repeated
			s.fields = append(s.fields, f)
		case "any":
			s.open = true
		case "group", "attributeGroup":
			w.collect(s, w.find(e.Name(), e, "ref"), occurs, seen)
		case "extension":
			w.collect(s, w.find("complexType", e, "base"), enclosing, seen)
			w.collect(s, child, enclosing, seen)
		case "restriction":
			w.collect(s, child, enclosing, seen)
			if space, base := e.Resolve(e.Attribute("base")); space == xmljson.Encoding11 && base == "Array" {
				s.becomeArray()
			}
		case "sequence", "all", "choice", "complexContent", "simpleContent":
			occurs.optional = occurs.optional || e.Name() == "choice"
			w.collect(s, child, occurs, seen)
		}
	}
}

func (s *shape) becomeArray() {
	if s.item == nil {
		s.item = &field{name: qname{local: "item"}, typeName: qname{xmljson.Schema, "anyType"}}
		if len(s.fields) > 0 && !s.fields[0].attribute {
			*s.item = s.fields[0]
		}
	}
	s.fields = nil
}

func occurrence(e xmljson.Element, enclosing field) field {
	most := e.Attribute("maxOccurs")
	return field{optional: enclosing.optional || e.Attribute("minOccurs") == "0", repeated: enclosing.repeated || most != "" && most != "0" && most != "1"}
}

// declared reads the declaration of an element or attribute.
func (w *WSDL) declared(d definition) field {
	kind := d.Name()
	if reference := d.Attribute("ref"); reference != "" {
		space, local := d.Resolve(reference)
		if d = w.find(kind, d.Element, "ref"); !d.Exists() {
			return field{name: qname{space, local}, attribute: kind == "attribute"}
		}
	}
	f := field{name: qname{local: d.Attribute("name")}, attribute: kind == "attribute", nillable: d.Attribute("nillable") == "true"}
	if isQualified(d.Element) {
		f.name.space = d.space
	}
	if anonymous := d.Child("complexType"); anonymous.Exists() {
		f.complex = definition{anonymous, d.space}
		return f
	}
	f.simple = d.Child("simpleType").Exists()
	return w.typed(f, d.Element, "type")
}

func isQualified(declaration xmljson.Element) bool {
	if form := declaration.Attribute("form"); form != "" {
		return form == "qualified"
	}
	schema := declaration.Parent()
	for schema.Exists() && schema.Name() != "schema" {
		schema = schema.Parent()
	}
	return declaration.Parent() == schema || schema.Attribute(declaration.Name()+"FormDefault") == "qualified"
}

// typed gives f the type that an attribute of e names.
func (w *WSDL) typed(f field, e xmljson.Element, attribute string) field {
	name, _, _ := strings.Cut(e.Attribute(attribute), "[")
	if name == "" {
		return f
	}
	f.typeName.space, f.typeName.local = e.Resolve(name)
	f.complex = w.lookup("complexType", f.typeName)
	if slices.Contains(builtIn, f.typeName.space) {
		f.simple = !slices.Contains([]string{"anyType", "Array", "Struct"}, f.typeName.local)
	} else {
		f.simple = !f.complex.Exists() && w.lookup("simpleType", f.typeName).Exists()
	}
	return f
}

// part reads a part of a message.
func (w *WSDL) part(e xmljson.Element) field {
	name := e.Attribute("element")
	if name == "" {
		return w.typed(field{name: qname{local: e.Attribute("name")}}, e, "type")
	}
	if d := w.find("element", e, "element"); d.Exists() {
		return w.declared(d)
	}
	space, local := e.Resolve(name)
	return field{name: qname{space, local}}
}

// arraysIn returns the names that, anywhere in s, belong only to SOAP-encoded arrays.
func (w *WSDL) arraysIn(s shape) []string {
	isArray, shapes := map[string]bool{}, map[definition]shape{}
	for queue := slices.Clone(s.fields); len(queue) > 0; queue = queue[1:] {
		f := queue[0]
		inner, seen := shapes[f.complex]
		if !seen {
			inner = w.shapeOf(f)
			shapes[f.complex], queue = inner, append(queue, inner.fields...)
			if inner.item != nil {
				queue = append(queue, *inner.item)
			}
		}
		always, met := isArray[f.name.local]
		isArray[f.name.local] = inner.item != nil && (always || !met)
	}
	maps.DeleteFunc(isArray, func(_ string, is bool) bool { return !is })
	return slices.Collect(maps.Keys(isArray))
}
