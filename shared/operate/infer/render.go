package infer

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"ferry/shared/base/collect"
	"ferry/shared/base/jsontext"
	"ferry/shared/base/lazy"
)

// lineWidth is where comments and lists of keys are wrapped.
const lineWidth = 120

// member is a key of an object in a drafted file. One with neither a value nor members is left out.
type member struct {
	key      string
	value    string   // JSON, which is written on one line.
	members  []member // Instead, an object that is written over several.
	comments []string // Each a single line.
	wrapped  bool     // In YAML, its members share lines.
}

func raw(key, value string) member { return member{key: key, value: value} }

func text(key, value string) member {
	if value == "" {
		return member{}
	}
	return raw(key, quote(value))
}

func nested(key string, members ...member) member {
	return member{key: key, members: nonEmpty(members)}
}

// inline is nested on one line.
func inline(key string, members ...member) member {
	pairs := collect.Map(nonEmpty(members), func(m member) string { return quote(m.key) + ": " + m.json() })
	if pairs == nil {
		return member{}
	}
	return raw(key, "{"+strings.Join(pairs, ", ")+"}")
}

func (m member) json() string {
	if m.members != nil {
		return inline(m.key, m.members...).value
	}
	return m.value
}

func nonEmpty(members []member) []member {
	kept := slices.DeleteFunc(slices.Clone(members), func(m member) bool { return m.json() == "" })
	if len(kept) == 0 {
		return nil
	}
	return kept
}

func (m member) withComments(comments ...string) member {
	m.comments = comments
	return m
}

// render writes a whole file.
func render(asYAML bool, head []string, members ...member) string {
	if asYAML {
		return comment("#", head) + yamlLines(nonEmpty(members))
	}
	return comment("//", head) + jsonBlock(nonEmpty(members)) + "\n"
}

func (m member) render(asYAML bool) string {
	if asYAML {
		return strings.TrimSuffix(yamlLines([]member{m}), "\n")
	}
	value := m.value
	if m.members != nil {
		value = jsonBlock(m.members)
	}
	return comment("//", m.comments) + quote(m.key) + ": " + value
}

func jsonBlock(members []member) string {
	return "{\n" + indent(collect.Join(members, ",\n", func(m member) string { return m.render(false) })+"\n") + "}"
}

func indent(lines string) string {
	return "  " + strings.ReplaceAll(strings.TrimSuffix(lines, "\n"), "\n", "\n  ") + "\n"
}

func yamlLines(members []member) string {
	var out strings.Builder
	for _, m := range members {
		out.WriteString(comment("#", m.comments) + yamlText(m.key) + ":")
		switch {
		case m.members == nil:
			out.WriteString(" " + yamlValue(gjson.Parse(m.value)) + "\n")
		case m.wrapped:
			pairs := yamlItems(gjson.Parse(m.json()))
			for i := range len(pairs) - 1 {
				pairs[i] += ","
			}
			out.WriteString(" {" + strings.Join(wrap(pairs), "\n    ") + "}\n")
		default:
			out.WriteString("\n" + indent(yamlLines(m.members)))
		}
	}
	return out.String()
}

// yamlValue writes JSON as YAML on one line.
func yamlValue(value gjson.Result) string {
	switch {
	case value.IsObject():
		return "{" + strings.Join(yamlItems(value), ", ") + "}"
	case value.IsArray():
		return "[" + strings.Join(yamlItems(value), ", ") + "]"
	case value.Type == gjson.String:
		return yamlText(value.Str)
	}
	return value.Raw
}

func yamlItems(value gjson.Result) (items []string) {
	for key, item := range value.ForEach {
		if value.IsObject() {
			items = append(items, yamlText(key.Str)+": "+yamlValue(item))
		} else {
			items = append(items, yamlValue(item))
		}
	}
	return items
}

var (
	plainInYAML   = lazy.Regexp(`^[\pL_/][\pL\pN_./-]*$`)
	keywordInYAML = lazy.Regexp(`(?i)^(true|false|null|y|n|yes|no|on|off)$`)
)

func yamlText(text string) string {
	if plainInYAML().MatchString(text) && !keywordInYAML().MatchString(text) {
		return text
	}
	return strconv.Quote(text) // YAML has all of Go's escapes.
}

// comment wraps sentences into comment lines.
func comment(sign string, sentences []string) string {
	var out strings.Builder
	for _, sentence := range sentences {
		for _, line := range wrap(strings.Fields(sentence)) {
			out.WriteString(sign + " " + line + "\n")
		}
	}
	return out.String()
}

func wrap(words []string) (lines []string) {
	for _, word := range words {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(word) < lineWidth {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

func list(texts []string) string {
	return "[" + collect.Join(texts, ", ", quote) + "]"
}

var quote = jsontext.Quote

// literal keeps an API's text from being taken for a placeholder.
var literal = strings.NewReplacer("${", "$${", "$[", "$$[").Replace
