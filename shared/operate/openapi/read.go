// Package openapi finds the lists that an API serves, and which hang from which, in its OpenAPI 2 or 3 document.
package openapi

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"

	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
)

// API is what a document says of an API.
type API struct {
	Title       string
	Server      string        // Its address, which may be relative to the document's.
	Collections []*Collection // By path.
}

var yamlVersion = lazy.Regexp(`(?m)^["']?(openapi|swagger)["']?\s*:\s*["']?[23]\.`)

// IsDocument reports whether text is meant as an OpenAPI document, in JSON or YAML.
func IsDocument(text string) bool {
	if top := gjson.Parse(text); top.IsObject() {
		return (top.Get("openapi").Exists() || top.Get("swagger").Exists()) && top.Get("paths").IsObject()
	}
	return yamlVersion().MatchString(text)
}

// MaxSize is the most bytes that a document may have.
const MaxSize = 128 << 20

// ErrTooLarge means that a document is over MaxSize.
var ErrTooLarge = fault.Invalidf("an OpenAPI document may have at most %d MB: give the address of one request instead", MaxSize>>20)

// Read parses a document. It follows references only within it, and passes over those that lead
// nowhere, which published documents often have: the API itself shows what is true later.
func Read(text string) (*API, error) {
	if len(text) > MaxSize {
		return nil, ErrTooLarge
	}
	doc, err := parse(text)
	if err != nil {
		return nil, fault.Invalidf("this is not a valid OpenAPI document: %.300s", err)
	}
	return &API{Title: doc.Info.Title, Server: doc.server(), Collections: doc.collections()}, nil
}

func parse(text string) (doc document, err error) {
	if gjson.Parse(text).IsObject() {
		err = decodeJSON([]byte(text), &doc)
	} else {
		err = parseYAML(text, &doc)
	}
	if doc.Swagger != nil {
		doc.Components = components{doc.Definitions, doc.Parameters, doc.Responses}
	}
	return doc, err
}

func parseYAML(text string, doc *document) error {
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(text), &root); err != nil {
		return err
	}
	if hasTooManyCopies(&root, len(text)) {
		return errors.New("its YAML aliases make it many times its size: use $ref in their place")
	}
	return decodeYAML(&root, doc)
}

// decodeJSON passes over a part that has the wrong type, as a schema of true or a path's extension has.
func decodeJSON[T any](data []byte, into *T) error {
	if err := json.Unmarshal(data, into); !errors.As(err, new(*json.UnmarshalTypeError)) {
		return err
	}
	return nil
}

// decodeYAML is as decodeJSON. It lets a key repeat, as the error for that would leave out all beside it.
func decodeYAML[T any](node *yaml.Node, into *T) error {
	if err := node.Load(into, yaml.WithUniqueKeys(false)); !errors.As(err, new(*yaml.LoadErrors)) {
		return err
	}
	return nil
}

// optional is an object that says something just by being there. Its value stays nil if the document has
// anything else in its place, of which the decoders would make an empty object.
type optional[T any] struct{ value *T }

func (o *optional[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return nil
	}
	o.value = new(T)
	return decodeJSON(data, o.value)
}

func (o *optional[T]) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return nil
	}
	o.value = new(T)
	return decodeYAML(node, o.value)
}

// hasTooManyCopies reports whether aliases, each of which is read as a copy, give a document far more values than it has bytes.
func hasTooManyCopies(root *yaml.Node, size int) bool {
	left := size + 100_000
	for pending := []*yaml.Node{root}; len(pending) > 0 && left >= 0; {
		n := pending[len(pending)-1]
		n = cmp.Or(n.Alias, n)
		pending, left = append(pending[:len(pending)-1], n.Content...), left-len(n.Content)-len(n.Value)/32
	}
	return left < 0
}
