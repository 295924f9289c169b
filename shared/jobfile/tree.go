package jobfile

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"ferry/shared/base/collect"
	"ferry/shared/base/terminal"
	"ferry/shared/job"
)

// The kinds of node, as hujson spells them.
const (
	kindNull   hujson.Kind = 'n'
	kindString hujson.Kind = '"'
	kindNumber hujson.Kind = '0'
	kindObject hujson.Kind = '{'
	kindArray  hujson.Kind = '['
)

// node is a JSON value, where it stands, and what decoding has learnt about it.
type node struct {
	kind     hujson.Kind
	text     string // A string's content, or another literal as written.
	children []*node

	parent *node
	key    string // In an object.
	index  int    // In an array.
	offset int    // Of its key when it has one.
	origin *node  // In a job that was made from a stream: where the source file has this value.

	use     use
	secret  bool // It is a credential, or for a URL, every value in its query is.
	dropped bool // It means nothing to Ferry.
	failed  bool
	bare    bool // It is a parameter outside quotes.
	plain   bool // It is YAML text outside quotes.
}

func newNode(v hujson.Value, parent *node, text string) *node {
	n := &node{kind: v.Value.Kind(), parent: parent, offset: v.StartOffset}
	if name, ok := strings.CutPrefix(text[v.StartOffset:v.EndOffset], "$"); ok {
		n.kind, n.bare, n.text = kindString, true, "${number:"+strings.Trim(name, "{}")+"}"
		return n
	}
	switch v := v.Value.(type) {
	case hujson.Literal:
		n.text = v.String()
	case *hujson.Array:
		for i, element := range v.Elements {
			child := newNode(element, n, text)
			child.index = i
			n.children = append(n.children, child)
		}
	case *hujson.Object:
		for _, member := range v.Members {
			child := newNode(member.Value, n, text)
			child.key, child.offset = member.Name.Value.(hujson.Literal).String(), member.Name.StartOffset
			n.children = append(n.children, child)
		}
	}
	return n
}

func (n *node) scalar() bool { return n.kind != kindObject && n.kind != kindArray }

// member returns the value at key, or nil. n may be nil.
func (n *node) member(key string) *node {
	if n == nil || n.kind != kindObject {
		return nil
	}
	return collect.Find(n.children, func(c *node) bool { return c.key == key })
}

// all yields n and every value within it that has not been dropped.
func (n *node) all() iter.Seq[*node] {
	return func(yield func(*node) bool) { n.walk(yield) }
}

func (n *node) walk(yield func(*node) bool) bool {
	return n.dropped || yield(n) && !slices.ContainsFunc(n.children, func(c *node) bool { return !c.walk(yield) })
}

func (n *node) within(outer *node) bool {
	return n != nil && (n == outer || n.parent.within(outer))
}

func (n *node) path() string {
	switch {
	case n.origin != nil:
		return n.origin.path()
	case n.parent == nil:
		return ""
	case n.parent.kind == kindArray:
		return fmt.Sprintf("%s[%d]", n.parent.path(), n.index)
	}
	return strings.TrimPrefix(n.parent.path()+"."+clip(n.key), ".")
}

// describe names n's kind. It never shows the value, which may be a credential.
func (n *node) describe() string {
	switch n.kind {
	case kindObject:
		return "an object"
	case kindArray:
		return "a list"
	case kindString:
		return "text"
	case kindNumber:
		return "a number"
	}
	return n.text
}

// json returns n as standard JSON, or nothing when n is nil.
func (n *node) json() job.JSON {
	if n == nil {
		return ""
	}
	return job.JSON(n.appendJSON(nil, nil))
}

// appendJSON leaves out what was dropped, and writes the strings in replaced instead of their nodes.
func (n *node) appendJSON(out []byte, replaced map[*node]string) []byte {
	if text, ok := replaced[n]; ok {
		return append(out, hujson.String(text)...)
	}
	if n.kind == kindString {
		return append(out, hujson.String(n.text)...)
	}
	if n.scalar() {
		return append(out, n.text...)
	}
	out = append(out, byte(n.kind))
	start := len(out)
	for _, child := range n.children {
		if child.dropped {
			continue
		}
		if len(out) > start {
			out = append(out, ',')
		}
		if n.kind == kindObject {
			out = append(append(out, hujson.String(child.key)...), ':')
		}
		out = child.appendJSON(out, replaced)
	}
	if n.kind == kindObject {
		return append(out, '}')
	}
	return append(out, ']')
}

// clip shortens text for a message.
func clip(text string) string { return terminal.Cut(text, 80) }
