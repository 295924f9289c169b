package poll

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"ferry/shared/base/collect"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/source/httpapi"
)

// errAbsent means that a variable has no value yet.
var errAbsent = errors.New("no value")

// step works out the values of one request, each once and only after those that it uses.
type step struct {
	script  *script
	now     time.Time
	carried map[string]value // From the last request and its reply; nil for the first.
	values  map[*entry]value
}

func (p *script) newStep(now time.Time, carried map[string]value) *step {
	return &step{script: p, now: now.Truncate(time.Second), carried: carried, values: make(map[*entry]value, len(p.entries))}
}

// variable is a lookup in which entries are those of this request.
func (s *step) variable(name string) (value, error) {
	switch {
	case name == currentTime:
		return value{Text: s.script.clock.Write(s.now), At: s.now}, nil
	case name == intervalTime:
		return value{Text: strconv.FormatInt(s.script.spec.Interval.Milliseconds(), 10)}, nil
	case name == uuid:
		var id [16]byte
		_, _ = rand.Read(id[:]) // It never fails.
		return value{Text: hex.EncodeToString(id[:])}, nil
	case isEntry(name):
		return s.valueOf(s.script.byName[name])
	default:
		return s.carriedValue(name)
	}
}

func (s *step) carriedValue(name string) (value, error) {
	if v, ok := s.carried[name]; ok {
		return v, nil
	}
	return value{}, errAbsent
}

func (s *step) valueOf(e *entry) (value, error) {
	if v, ok := s.values[e]; ok {
		return v, nil
	}
	get := func(name string) (value, error) {
		if s.script.byName[name] == e {
			return s.carriedValue(e.id)
		}
		return s.variable(name)
	}
	formula := e.next
	if s.carried == nil {
		formula = e.first
	}
	v, err := formula.evaluate(get, e.dates)
	if errors.Is(err, errAbsent) { // No reply has given this stream a cursor yet.
		v, err = s.carriedValue(e.id)
	}
	if err != nil {
		return v, fmt.Errorf("%s: %w", e.id, err)
	}
	s.values[e] = v
	return v, nil
}

// request returns the step's request, and its query and body together as one JSON object.
func (s *step) request() (r httpapi.Request, params string, err error) {
	if r, err = s.script.template.Render(lookup(s.variable).text); err != nil {
		return r, "", err
	}
	params = "{}"
	for _, e := range s.script.entries {
		v, err := s.valueOf(e)
		if err != nil {
			return r, "", err
		}
		switch {
		case strings.HasPrefix(e.id, headerPrefix):
			r.Header[e.Name] = []string{strings.TrimSpace(v.Text)} // As it is spelt.
		case strings.HasPrefix(e.id, queryPrefix):
			r.Query = append(r.Query, job.Pair{Name: e.Name, Value: v.Text})
			params = setRaw(params, job.Path{e.Name}, quote(v.Text))
		case r.Method != http.MethodGet: // As in FlinkX, the body entries of a GET are only variables.
			raw, err := e.typed(v.Text)
			if err != nil {
				return r, "", err
			}
			r.Params, params = setRaw(r.Params, e.path(), raw), setRaw(params, e.path(), raw)
		}
	}
	return r, params, nil
}

func (e *entry) path() job.Path {
	if len(e.Path) == 0 {
		return job.Path{e.Name}
	}
	return e.Path
}

// kinds gives the JSON type that each of an entry's types is sent as.
var kinds = map[record.Kind][]string{
	record.String: {"", "string", "varchar", "char", "text", "date", "time", "datetime", "timestamp"},
	record.Number: {"int", "integer", "long", "bigint", "short", "smallint", "tinyint", "float", "double", "decimal", "bigdecimal", "number"},
	record.Bool:   {"boolean", "bool"},
	record.JSON:   {"json", "object", "map", "array", "list"},
}

func kindOf(declared string) (record.Kind, error) {
	name, _, _ := strings.Cut(declared, "(")
	for kind, names := range kinds {
		if slices.Contains(names, name) {
			return kind, nil
		}
	}
	return record.Null, fmt.Errorf("the type %q is unknown; use string, int, long, decimal, boolean or json", declared)
}

// typed writes the value of a body entry as JSON.
func (e *entry) typed(text string) (string, error) {
	raw := strings.TrimSpace(text)
	if e.kind == record.Bool {
		raw = strings.ToLower(raw)
	}
	switch {
	case e.kind == record.String:
		return quote(text), nil
	case raw == "":
		return "null", nil
	case gjson.Valid(raw) && (e.kind == record.JSON || record.FromResult(gjson.Parse(raw)).Kind == e.kind):
		return raw, nil
	default:
		return "", fmt.Errorf("%s: %w", e.id, fmt.Errorf("%q is not of type %s", text, e.Type))
	}
}

func quote(text string) string { return string(gjson.AppendJSONString(nil, text)) }

// setRaw sets a value in a JSON object, which may be empty. Keys made of digits stay keys.
func setRaw(object string, path job.Path, raw string) string {
	keys := collect.Map(path, func(key string) string { return ":" + gjson.Escape(key) })
	object, _ = sjson.SetRaw(cmp.Or(object, "{}"), strings.Join(keys, "."), raw) // The path is escaped, so it is valid.
	return object
}
