package param

import (
	"encoding/json"
	"strings"

	"ferry/shared/base/fault"
	"ferry/shared/base/jsontext"
	"ferry/shared/base/lazy"
	"ferry/shared/job"
)

// jsonString matches a string and, if it is a key, the colon after it.
var jsonString = lazy.Regexp(`("(?:[^"\\]|\\.)*")(\s*:)?`)

var jsonNumber = lazy.Regexp(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)

// numberPrefix, as in ${number:limit}, matters only in JSON.
const numberPrefix = "number:"

// CompileJSON is Compile for every string in raw, and renders JSON. All else stays as written.
// Strings stay strings, but for one that is exactly "${number:NAME}", which becomes a number.
func (s *Set) CompileJSON(raw job.JSON, late func(name string) bool) (*Template, error) {
	t, text, done := &Template{}, string(raw), 0
	e := expander{set: s, late: late}
	for _, match := range jsonString().FindAllStringSubmatchIndex(text, -1) {
		start, end, isKey := match[2], match[3], match[4] >= 0
		var content string
		if err := json.Unmarshal([]byte(text[start:end]), &content); err != nil {
			return nil, fault.Invalidf("read a JSON string: %w", err)
		}
		if !strings.Contains(content, "$") || isKey && !isPlaceholderKey(content) {
			continue
		}
		values, err := e.split(content)
		if err != nil {
			return nil, err
		}
		whole, encode := value{origin: given, parts: values}, uniform(inJSONString)
		if !isKey && len(values) == 3 && values[1].written == content && strings.HasPrefix(content, "${"+numberPrefix) {
			whole, encode = values[1], uniform(matching(jsonNumber(), "is not a number"))
		} else {
			start, end = start+1, end-1
		}
		t.tail.WriteString(text[done:start])
		if err := t.add([]value{whole}, encode); err != nil {
			return nil, err
		}
		done = end
	}
	t.tail.WriteString(text[done:])
	return t, nil
}

// isPlaceholderKey is false for a key such as "$filter", which is OData's even when a parameter has that name.
func isPlaceholderKey(key string) bool { return strings.ContainsAny(key, "{[") }

func inJSONString(text string) (string, error) {
	quoted := jsontext.Quote(text)
	return quoted[1 : len(quoted)-1], nil
}
