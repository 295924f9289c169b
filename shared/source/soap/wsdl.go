// Package soap calls the operations that a WSDL 1.1 document describes, over SOAP 1.1 or 1.2.
//
// It sends nothing itself: it makes requests and reads replies for the caller's HTTP client.
package soap

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/data/xmljson"
)

const maxDocuments = 200

type qname struct{ space, local string }

// WSDL is a service description with everything that it imports.
type WSDL struct {
	url *url.URL

	// definitions holds the named things at the top of each document and schema, by their kind, such as message or complexType.
	definitions map[string]map[qname]definition
	services    []definition
	bindings    []definition
	policies    map[string]xmljson.Element
}

// definition is a named element, and the target namespace that it is in.
type definition struct {
	xmljson.Element
	space string
}

type loader struct {
	*WSDL
	get   func(ctx context.Context, url string) (string, error)
	seen  map[string]bool
	hosts []string // Those that the service calls itself by.
}

// Load reads the WSDL at wsdlURL and its imports, each with get.
func Load(ctx context.Context, get func(ctx context.Context, url string) (string, error), wsdlURL string) (*WSDL, error) {
	address, err := url.Parse(wsdlURL)
	if err != nil {
		return nil, fault.Invalidf("the WSDL's address is not a URL: %v", errors.Unwrap(err))
	}
	w := &WSDL{url: address, definitions: map[string]map[qname]definition{}, policies: map[string]xmljson.Element{}}
	l := loader{WSDL: w, get: get, seen: map[string]bool{}}
	if err := l.load(ctx, address, ""); err != nil {
		return nil, err
	}
	if len(w.Operations()) == 0 {
		return nil, fault.Invalidf("the WSDL binds no operation to SOAP; use the address of the whole WSDL, which usually ends in ?wsdl")
	}
	return w, nil
}

// load reads one document. A schema without a target namespace takes space, that of the schema that includes it.
func (l *loader) load(ctx context.Context, address *url.URL, space string) error {
	key := space + " " + address.String()
	if l.seen[key] {
		return nil
	}
	if l.seen[key] = true; len(l.seen) > maxDocuments {
		return fault.Invalidf("the WSDL imports more than %d documents", maxDocuments)
	}
	text, err := l.get(ctx, address.String())
	if err != nil {
		return err
	}
	root, err := xmljson.Parse(text)
	if err != nil {
		return fmt.Errorf("it is not XML (%w); a WSDL's address usually ends in ?wsdl", err)
	}
	switch root.Name() {
	case "definitions", "schema":
		return l.index(ctx, root, address, space)
	case "description":
		return fault.Invalidf("it is WSDL 2.0, and only 1.1 is supported; most servers offer that at ?wsdl")
	}
	return fmt.Errorf("it is <%.60s>, not a WSDL; a WSDL's address usually ends in ?wsdl", root.Name())
}

func (l *loader) index(ctx context.Context, root xmljson.Element, base *url.URL, space string) error {
	if own := root.Attribute("targetNamespace"); own != "" {
		space = own
	}
	for e := range root.Children() {
		l.define(definition{e, space})
	}
	for e := range root.Children() {
		var err error
		switch e.Name() {
		case "import":
			err = l.follow(ctx, e, base, "")
		case "include", "redefine":
			err = l.follow(ctx, e, base, space)
		case "types", "schema":
			err = l.index(ctx, e, base, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) define(d definition) {
	switch d.Name() {
	case "Policy":
		l.policies["#"+d.Attribute("Id")] = d.Element
	case "binding":
		l.bindings = append(l.bindings, d)
	case "service":
		l.services = append(l.services, d)
		for port := range d.All("port") {
			if address, err := url.Parse(port.Child("address").Attribute("location")); err == nil {
				l.hosts = append(l.hosts, address.Host)
			}
		}
	}
	if name := d.Attribute("name"); name != "" {
		if l.definitions[d.Name()] == nil {
			l.definitions[d.Name()] = map[qname]definition{}
		}
		l.definitions[d.Name()][qname{d.space, name}] = d
	}
}

// builtIn are the namespaces whose schemas are never needed.
var builtIn = []string{
	xmljson.Schema, xmljson.Encoding11, xmljson.Encoding12, xmljson.Envelope11, xmljson.Envelope12,
	"http://schemas.xmlsoap.org/wsdl/", "http://www.w3.org/XML/1998/namespace", "http://www.w3.org/2005/05/xmlmime",
	"http://ws-i.org/profiles/basic/1.1/xsd", addressing,
}

func (l *loader) follow(ctx context.Context, e xmljson.Element, base *url.URL, space string) error {
	location := strings.TrimSpace(e.Attribute("location") + e.Attribute("schemaLocation"))
	if location == "" || slices.Contains(builtIn, e.Attribute("namespace")) {
		return nil
	}
	address, err := base.Parse(location)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" {
		return fault.Invalidf("it imports %.200q, which is not an HTTP address", location)
	}
	// A server behind a proxy writes its own, internal, address in its imports.
	if slices.Contains(l.hosts, address.Host) || address.Path == l.url.Path {
		address.Scheme, address.User, address.Host = l.url.Scheme, l.url.User, l.url.Host
	}
	if err := l.load(ctx, address, space); err != nil {
		return fmt.Errorf("import %.200s: %w", location, err)
	}
	return nil
}

// find returns the definition that an attribute of e names.
func (w *WSDL) find(kind string, e xmljson.Element, attribute string) definition {
	space, local := e.Resolve(e.Attribute(attribute))
	return w.lookup(kind, qname{space, local})
}

// lookup settles for a local name that only one definition has, as many WSDLs get a prefix wrong.
func (w *WSDL) lookup(kind string, name qname) definition {
	if d, ok := w.definitions[kind][name]; ok || slices.Contains(builtIn, name.space) {
		return d
	}
	return w.findLocal(kind, name.local)
}

func (w *WSDL) findLocal(kind, local string) definition {
	var found definition
	for name, d := range w.definitions[kind] {
		if name.local != local {
			continue
		}
		if found.Exists() {
			return definition{}
		}
		found = d
	}
	return found
}

// Operations returns the names of the SOAP operations, sorted.
func (w *WSDL) Operations() []string {
	var names []string
	for _, binding := range w.bindings {
		for operation := range binding.All("operation") {
			if versionOf(binding) != "" {
				names = append(names, operation.Attribute("name"))
			}
		}
	}
	return collect.Distinct(names)
}

func versionOf(binding definition) string {
	switch binding.Child("binding").Space() {
	case "http://schemas.xmlsoap.org/wsdl/soap/":
		return "1.1"
	case "http://schemas.xmlsoap.org/wsdl/soap12/":
		return "1.2"
	}
	return ""
}

// endpoint is the WSDL's own address without ?wsdl, since the one that it declares is often
// internal. When the WSDL is a file of its own, only the declared path can be right.
func (w *WSDL) endpoint(declared string) string {
	address := *w.url
	pairs := strings.Split(address.RawQuery, "&")
	kept := slices.DeleteFunc(slices.Clone(pairs), func(pair string) bool {
		name, _, _ := strings.Cut(strings.ToLower(pair), "=")
		return name == "wsdl" || name == "singlewsdl"
	})
	address.RawQuery = strings.Join(kept, "&")
	extension := strings.ToLower(path.Ext(address.Path))
	if own, err := url.Parse(declared); err == nil && own.Host != "" && len(kept) == len(pairs) && (extension == ".wsdl" || extension == ".xml") {
		address.Path, address.RawPath = own.Path, own.RawPath
		address.RawQuery = strings.Trim(own.RawQuery+"&"+address.RawQuery, "&")
	}
	return address.String()
}
