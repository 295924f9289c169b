package record

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"ferry/shared/data/xmljson"
	"ferry/shared/job"
)

// ExpectXML says that the records were converted from XML. A column then takes an element's text
// whether or not the element has attributes, and may be spelt with prefixes, @attribute and #text.
func (e *Extractor) ExpectXML() {
	e.xml = true
	for i, column := range e.columns {
		plain := withoutMarkup(column.Path)
		if last := len(plain) - 1; last >= 0 && isOnlyText(plain[last:]) {
			plain = plain[:last]
		}
		if slices.Equal(plain, column.Path) {
			continue
		}
		tree := e.root
		if column.FromParent {
			tree = e.parent
		}
		n := e.reach(tree, plain)
		n.fallback = append(n.fallback, i)
	}
}

// withoutMarkup returns a path less its prefixes and the signs of its attributes.
func withoutMarkup(path job.Path) job.Path {
	plain := slices.Clone(path)
	for i, key := range plain {
		plain[i] = strings.TrimPrefix(key[strings.IndexByte(key, ':')+1:], "@")
	}
	return plain
}

// isOnlyText reports whether a path leads from an element to its own text.
func isOnlyText(path job.Path) bool { return len(path) == 1 && path[0] == xmljson.TextKey }

var textPath = gjson.Escape(xmljson.TextKey)

func elementText(element gjson.Result) gjson.Result {
	if element.Type == gjson.JSON && element.IsObject() {
		if text := element.Get(textPath); text.Exists() {
			return text
		}
	}
	return element
}
