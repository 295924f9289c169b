package soap

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"ferry/shared/data/record"
	"ferry/shared/data/xmljson"
)

// member is a key of a JSON object and its value. Keys keep their order and may repeat.
type member struct {
	name  string
	value gjson.Result
}

func members(object gjson.Result) []member {
	var all []member
	if object.IsObject() {
		for key, value := range object.ForEach {
			all = append(all, member{key.Str, value})
		}
	}
	return all
}

// placeArguments places the arguments whose names the operation does not have. DataX lists the fields of
// a structured argument beside the other arguments, and passes arguments by position, whatever their names.
func (w *writer) placeArguments(arguments []member) []member {
	takes := w.input.members
	if takes.open {
		return arguments
	}
	var arranged []member
	gathered := map[string]int{} // The structured arguments, and where each is in arranged.
	for _, m := range arguments {
		owner := ""
		if takes.index(m.name) < 0 {
			owner = w.owner(m.name, arguments)
		}
		if owner == "" {
			arranged = append(arranged, m)
			continue
		}
		pair := string(gjson.AppendJSONString(nil, m.name)) + ":" + m.value.Raw + "}"
		if i, ok := gathered[owner]; ok {
			arranged[i].value = gjson.Parse(strings.TrimSuffix(arranged[i].value.Raw, "}") + "," + pair)
		} else {
			gathered[owner] = len(arranged)
			arranged = append(arranged, member{owner, gjson.Parse("{" + pair)})
		}
	}
	if len(arranged) != len(takes.fields) {
		return arranged
	}
	for i, m := range arranged {
		if at := takes.index(m.name); at >= 0 && at != i {
			return arranged
		}
	}
	for i := range arranged {
		arranged[i].name = takes.fields[i].name.local
	}
	return arranged
}

// owner returns the one argument, of those not given, that has a field of that name.
func (w *writer) owner(name string, given []member) string {
	takes, owner := w.input.members, ""
	for i, f := range takes.fields {
		if slices.ContainsFunc(given, func(m member) bool { return takes.index(m.name) == i }) || w.wsdl.shapeOf(f).index(name) < 0 {
			continue
		}
		if owner != "" {
			return ""
		}
		owner = f.name.local
	}
	return owner
}

// sortedMembers is an object's members, sorted by what they are to a type.
type sortedMembers struct {
	values     [][]gjson.Result // For each of the type's fields.
	undeclared []member
	attributes []attribute
	text       string
}

func (w *writer) match(of string, s shape, given []member) sortedMembers {
	m := sortedMembers{values: make([][]gjson.Result, len(s.fields))}
	for _, g := range given {
		i := s.index(g.name)
		switch name, marked := strings.CutPrefix(g.name, "@"); {
		case g.name == "@xmlns" || g.name == "@xsi:type":
		case g.name == xmljson.TextKey:
			m.text = textOf(g.value)
		case i >= 0 && !s.fields[i].attribute:
			m.values[i] = append(m.values[i], g.value)
		case g.value.Type == gjson.Null && (i >= 0 || marked):
		case i >= 0:
			m.attributes = append(m.attributes, attribute{s.fields[i].name, textOf(g.value)})
		case name == "mustUnderstand" && marked:
			m.attributes = append(m.attributes, attribute{qname{w.envelope, name}, textOf(g.value)})
		case marked:
			m.attributes = append(m.attributes, attribute{qname{local: name}, textOf(g.value)})
		case s.open:
			m.undeclared = append(m.undeclared, g)
		default:
			w.fail("%s has no %.60q; it takes %.2000s", of, g.name, s.names())
		}
	}
	return m
}

// textOf keeps a number's digits, and gives an object as JSON for services that take that in a string.
func textOf(value gjson.Result) string { return record.FromResult(value).Text }

// content writes elements in the order that the type declares. Undeclared ones are put in space.
func (w *writer) content(s shape, m sortedMembers, space string) {
	for i, f := range s.fields {
		if len(m.values[i]) == 0 && !f.optional && (f.nillable || w.encoded && w.depth == 2) {
			w.field(f, gjson.Result{}, space)
		}
		for _, value := range m.values[i] {
			w.field(f, value, space)
		}
	}
	for _, extra := range m.undeclared {
		w.field(field{name: qname{space, extra.name}, nillable: true}, extra.value, space)
	}
	w.text(xmljson.TextKey, m.text)
}

// field writes each occurrence of f.
func (w *writer) field(f field, value gjson.Result, space string) {
	if !value.IsArray() || !f.repeated && (f.simple || f.complex.Exists() || w.encoded) {
		w.occurrence(f, value, space)
		return
	}
	for _, each := range value.Array() {
		w.occurrence(f, each, space)
	}
}

func (w *writer) occurrence(f field, value gjson.Result, space string) {
	if value.Type == gjson.Null {
		if f.nillable || !f.optional {
			w.leaf(f.name, "", attribute{qname{xmljson.Instance, "nil"}, "true"})
		}
		return
	}
	given, typed := members(value), w.encoded
	for _, m := range given {
		switch m.name {
		case "@xmlns":
			f.name.space, space = m.value.Str, m.value.Str
		case "@xsi:type":
			f, typed = w.subtype(f, m.value.Str), true
		}
	}
	var attributes []attribute
	if name := typeOf(f, value); typed && name.local != "" {
		attributes = []attribute{{qname{xmljson.Instance, "type"}, w.spell(name)}}
	}
	switch s := w.wsdl.shapeOf(f); {
	case f.simple:
		w.leaf(f.name, textOf(value), attributes...)
	case s.item != nil || value.IsArray() && w.encoded && s.open:
		w.encodedArray(f, s, value, attributes)
	case value.IsObject():
		w.complex(f, s, given, attributes, space)
	case len(s.fields) == 1 && s.fields[0].repeated: // Such as .NET's ArrayOfString.
		w.complex(f, s, []member{{s.fields[0].name.local, value}}, attributes, space)
	case value.IsArray() || textOf(value) != "" && !s.open && slices.ContainsFunc(s.fields, func(f field) bool { return !f.attribute }):
		w.fail("%s takes one object, with %.2000s", f.name.local, s.names())
	default:
		w.leaf(f.name, textOf(value), attributes...)
	}
}

func (w *writer) complex(f field, s shape, given []member, attributes []attribute, space string) {
	m := w.match(f.name.local, s, given)
	w.element(f.name, append(attributes, m.attributes...), func() { w.content(s, m, space) })
}

func (w *writer) subtype(f field, name string) field {
	name = name[strings.IndexByte(name, ':')+1:]
	if f.complex = w.wsdl.findLocal("complexType", name); !f.complex.Exists() {
		w.fail("the WSDL has no type %.60q, or has several", name)
	}
	f.typeName, f.simple = qname{f.complex.space, name}, false
	return f
}

// typeOf is the declared type or, where any will do, the nearest to the value's.
func typeOf(f field, value gjson.Result) qname {
	if f.simple || f.complex.Exists() {
		return f.typeName
	}
	switch value.Type {
	case gjson.String:
		return qname{xmljson.Schema, "string"}
	case gjson.True, gjson.False:
		return qname{xmljson.Schema, "boolean"}
	case gjson.Number:
		if _, err := strconv.ParseInt(value.Raw, 10, 64); err == nil {
			return qname{xmljson.Schema, "long"}
		}
		return qname{xmljson.Schema, "double"}
	}
	return qname{}
}

func (w *writer) encodedArray(f field, s shape, value gjson.Result, attributes []attribute) {
	s.becomeArray()
	items, itemType := value.Array(), "xsd:anyType"
	if w.prefix(xmljson.Schema); s.item.typeName.local != "" {
		itemType = w.spell(s.item.typeName)
	}
	if size := strconv.Itoa(len(items)); w.envelope == xmljson.Envelope12 {
		attributes = append(attributes, attribute{qname{w.encoding(), "itemType"}, itemType}, attribute{qname{w.encoding(), "arraySize"}, size})
	} else {
		attributes = append(attributes, attribute{qname{w.encoding(), "arrayType"}, itemType + "[" + size + "]"})
	}
	w.element(f.name, attributes, func() {
		for _, item := range items {
			w.occurrence(*s.item, item, "")
		}
	})
}
