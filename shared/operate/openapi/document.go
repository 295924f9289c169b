package openapi

import (
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"ferry/shared/data/record"
)

// document is the few parts of an OpenAPI document that tell of its lists. The libraries that
// read all of one compile its JSON Schema when the program starts, which slows every command.
type document struct {
	Info       struct{ Title string }
	Paths      map[string]*pathItem
	Components components
	Servers    []struct {
		URL       string
		Variables map[string]struct{ Default string }
	}

	// Version 2 has these in place of components and servers.
	Swagger     any
	Definitions map[string]*schema
	Parameters  map[string]*parameter
	Responses   map[string]*response
	Schemes     []string
	Host        string
	BasePath    string `yaml:"basePath"`
}

type components struct {
	Schemas    map[string]*schema
	Parameters map[string]*parameter
	Responses  map[string]*response
}

type pathItem struct {
	Get, Post, Delete optional[operation]
	Parameters        []*parameter
}

type operation struct {
	Summary    string
	Parameters []*parameter
	Responses  map[string]optional[response]
}

type parameter struct {
	Ref      string `json:"$ref" yaml:"$ref"`
	Name, In string
	Required bool
	Schema   *schema

	Default scalar // Version 2 has these two in place of a schema.
	Enum    []scalar
}

type response struct {
	Ref     string `json:"$ref" yaml:"$ref"`
	Content map[string]struct{ Schema *schema }
	Schema  *schema // In version 2.
}

type schema struct {
	Ref        string `json:"$ref" yaml:"$ref"`
	Type       any    // A name, or a list of them.
	Items      *schema
	Properties map[string]*schema
	AllOf      []*schema `yaml:"allOf"`
	OneOf      []*schema `yaml:"oneOf"`
	AnyOf      []*schema `yaml:"anyOf"`
	Default    scalar
	Enum       []scalar
}

// scalar is a value as the document spells it, which is how the API takes it. It is empty for an object, an array or null.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if value := record.FromResult(gjson.ParseBytes(data)); value.Kind != record.JSON {
		*s = scalar(value.Text)
	}
	return nil
}

func (s *schema) mayBeObject() bool {
	names, _ := s.Type.([]any)
	return s.Type == nil || s.Type == "object" || slices.Contains(names, "object")
}

func (d document) server() string {
	if len(d.Servers) > 0 {
		address := d.Servers[0].URL
		for name, variable := range d.Servers[0].Variables {
			address = strings.ReplaceAll(address, "{"+name+"}", variable.Default)
		}
		return address
	}
	address := url.URL{Host: d.Host, Path: d.BasePath}
	if d.Host != "" && len(d.Schemes) > 0 {
		address.Scheme = slices.Max(d.Schemes[:min(len(d.Schemes), 2)]) // https rather than http.
	}
	return address.String()
}

// maxLinks ends references that go in a circle.
const maxLinks = 8

// resolve returns the schema that s stands for, and its name if it has one. The schema is nil if that is unknown.
func (d document) resolve(s *schema) (_ *schema, name string) {
	for range maxLinks {
		switch {
		case s != nil && s.Ref != "":
			name = path.Base(s.Ref)
			s = d.Components.Schemas[name]
		case s != nil && len(s.AllOf) == 1 && len(s.Properties) == 0:
			s = s.AllOf[0]
		default:
			return s, name
		}
	}
	return nil, name
}

// properties includes those of the schemas that s is made of.
func (d document) properties(s *schema) map[string]*schema {
	all := map[string]*schema{}
	if s == nil {
		return all
	}
	for _, part := range slices.Concat(s.AllOf, s.OneOf, s.AnyOf) {
		if part, _ := d.resolve(part); part != nil {
			maps.Copy(all, part.Properties)
		}
	}
	maps.Copy(all, s.Properties)
	return all
}

// reply returns the schema of what an operation answers, and the kinds of content that it comes as.
func (d document) reply(op *operation) (s *schema, kinds []string) {
	if op == nil {
		return nil, nil
	}
	for _, status := range []string{"200", "2XX", "206", "default"} {
		r := op.Responses[status].value
		if r != nil && r.Ref != "" {
			r = d.Components.Responses[path.Base(r.Ref)]
		}
		if r == nil {
			continue
		}
		s, kinds = r.Schema, slices.Sorted(maps.Keys(r.Content))
		for _, kind := range kinds {
			if s == nil || strings.Contains(kind, "json") {
				s = r.Content[kind].Schema
			}
		}
		break
	}
	return s, kinds
}

// parameters returns those of a path's GET.
func (d document) parameters(item *pathItem) (all []*parameter) {
	for _, p := range slices.Concat(item.Get.value.Parameters, item.Parameters) {
		if p != nil && p.Ref != "" {
			p = d.Components.Parameters[path.Base(p.Ref)]
		}
		if p != nil && !slices.ContainsFunc(all, func(known *parameter) bool { return known.Name == p.Name && known.In == p.In }) {
			all = append(all, p)
		}
	}
	return all
}
