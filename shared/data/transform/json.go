package transform

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"ferry/shared/base/jsontext"
	"ferry/shared/base/lazy"
	"ferry/shared/data/record"
	"ferry/shared/job"
)

var jsonFunctions = map[string]function{
	"JSON_VALUE": {takes: "aj", gives: text, body: func(m *machine, r *value, a []*value) *value {
		if found := record.FromResult(m.atPath(a)); found.Kind != record.Null && found.Kind != record.JSON {
			return r.setText(found.Text)
		}
		return null
	}},
	"JSON_QUERY": {takes: "aj", gives: document, body: func(m *machine, r *value, a []*value) *value {
		if found := m.atPath(a); found.Type == gjson.JSON {
			return r.setDocument(found.Raw)
		}
		return null
	}},
	"JSON_EXISTS": {takes: "aj", gives: boolean, body: func(m *machine, _ *value, a []*value) *value { return truth(m.atPath(a).Type != gjson.Null) }},
	"JSON_STRING": {takes: "a", gives: text, body: func(m *machine, r *value, a []*value) *value { return r.setText(string(m.appendJSON(nil, a[0]))) }},
	"JSON_OBJECT": {takes: "|a*", build: func(c *compiler, a []*node) *node { return c.lenient(document, jsonObject, a...) }},
	"JSON_ARRAY":  {takes: "|a*", build: func(c *compiler, a []*node) *node { return c.lenient(document, jsonArray(false), a...) }},
}

// jsonValue takes a missing value for empty under a lax path, and for an error under a strict one. A path that
// names no mode is strict, as in Flink, unless only ON EMPTY is given.
func (c *compiler) jsonValue(args []*node, call *call) *node {
	n := c.function("JSON_VALUE", args...)
	if call.Fallbacks != nil && c.problem == nil {
		path, m := args[1], c.machine
		fallbacks := map[bool]*node{}
		for _, f := range call.Fallbacks {
			switch fallbacks[f.OnError] = constant(unknown, null); {
			case f.Default != nil:
				fallbacks[f.OnError] = c.expression(f.Default)
			case f.Fails:
				fallbacks[f.OnError] = &node{eval: func() *value { return m.fail("JSON_VALUE finds no single value at %.60s", path.eval().text) }}
			}
		}
		n = c.coalesce([]*node{n, c.strict(unknown, func(_ *machine, _ *value, a []*value) *value {
			mode := strings.ToLower(strings.TrimSpace(a[0].text))
			isError := strings.HasPrefix(mode, "strict") || !strings.HasPrefix(mode, "lax") && fallbacks[true] != nil
			if fallback := fallbacks[isError]; fallback != nil {
				return fallback.eval()
			}
			return null
		}, path)})
	}
	if call.Returning != nil {
		n = c.cast(n, call.Returning, false)
	}
	return n
}

// atPath finds nothing in text that is not JSON.
func (m *machine) atPath(a []*value) gjson.Result {
	source := m.spell(a[0])
	if a[0].kind != document && !json.Valid([]byte(source)) {
		return gjson.Result{}
	}
	if a[1].path == "" {
		return gjson.Parse(source)
	}
	return gjson.Get(source, a[1].path)
}

var (
	jsonPathStart = lazy.Regexp(`^\s*(?i:(?:lax|strict)\s+)?\$`)
	jsonPathStep  = lazy.Regexp(`^(?:\."([^"]+)"|\.([^.\[*]+)|\.?\[(?:(\d+)|'([^']+)'|"([^"]+)")\])`)
)

// parseJSONPath returns gjson's spelling of path, which for the whole value is empty.
func parseJSONPath(path string) (string, error) {
	start := jsonPathStart().FindString(path)
	var keys job.Path
	for rest := strings.TrimSpace(path[len(start):]); rest != "" || start == ""; {
		step := jsonPathStep().FindStringSubmatch(rest)
		if step == nil || start == "" {
			return "", fmt.Errorf("%.60q is not a JSON path such as $.items[0].name; wildcards and filters are not supported", path)
		}
		keys, rest = append(keys, strings.Join(step[1:], "")), rest[len(step[0]):]
	}
	if keys == nil {
		return "", nil
	}
	return record.GJSONPath(keys), nil
}

func (m *machine) appendJSON(b []byte, v *value) []byte {
	switch v.kind {
	case unknown:
		return append(b, "null"...)
	case boolean, number, document:
		return append(b, m.spell(v)...)
	}
	return append(b, jsontext.Quote(m.spell(v))...)
}

func jsonObject(m *machine, r *value, a []*value) *value {
	b := []byte{'{'}
	for i := 0; i+1 < len(a) && m.fits(len(b)); i += 2 {
		if a[i].isNull() {
			return m.fail("a key of an object or a map is NULL")
		}
		if i > 0 {
			b = append(b, ',')
		}
		b = m.appendJSON(append(append(b, jsontext.Quote(m.spell(a[i]))...), ':'), a[i+1])
	}
	return r.setDocument(string(append(b, '}')))
}

// jsonArray leaves NULLs out for JSON_ARRAY, as Flink does by default, and keeps them for ARRAY.
func jsonArray(keepNulls bool) body {
	return func(m *machine, r *value, a []*value) *value {
		b := []byte{'['}
		for _, v := range a {
			if v.isNull() && !keepNulls || !m.fits(len(b)) {
				continue
			}
			if len(b) > 1 {
				b = append(b, ',')
			}
			b = m.appendJSON(b, v)
		}
		return r.setDocument(string(append(b, ']')))
	}
}
