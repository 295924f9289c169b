package sliced

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"ferry/shared/base/fault"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/source/paged"
	"ferry/shared/source/reply"
)

// slice is one set of request values, and how far its listing has been read. Its exported fields are stored.
type slice struct {
	ID      int64    `json:"id"` // Unique within the run.
	Level   int      `json:"level,omitempty"`
	Account int64    `json:"account,omitempty"` // The place of Rows among the combinations of the lists.
	Rows    []string `json:"rows,omitempty"`    // One from each list, as JSON.
	Parents []string `json:"parents,omitempty"` // One from each level above, with only the fields that the job uses.
	Once    uint64   `json:"once,omitempty"`    // Identifies its parent, where that must not be followed twice.

	Window span `json:"window,omitzero"`
	Uncut  bool `json:"uncut,omitempty"` // Window is yet to be cut into steps.
	Gap    bool `json:"gap,omitempty"`   // Only the gap at its end is left to read.

	Scope  string `json:"scope,omitempty"`  // The name of its cursor.
	Cursor string `json:"cursor,omitempty"` // Its ${cursor}.

	Progress json.RawMessage `json:"progress,omitempty"`
	overlap

	wholeParent string // The last of Parents with all its fields, unless the run has resumed since.
	encoded     []byte // Nil when an exported field has changed.

	// These are set while the listing is being read.
	listing *paged.Listing
	results chan result
	cancel  context.CancelFunc
	pages   int
	columns string // The values of the columns that it fills, as the members of a JSON object.
}

// span is a half-open stretch of time, in microseconds since 1970.
type span struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`

	isGap bool
}

func (s *slice) running() bool { return s.listing != nil }

func (s *slice) encode() []byte {
	if s.encoded == nil {
		s.encoded, _ = json.Marshal(s) // Progress, the only field that could be refused, came from json.Marshal.
	}
	return s.encoded
}

// parent returns the record that the slice's own records hang from, or "".
func (s *slice) parent() string {
	if s.Level == 0 {
		return ""
	}
	return cmp.Or(s.wholeParent, s.Parents[s.Level-1])
}

// derive returns a slice that has the values of s and has read nothing.
func (e *engine) derive(s *slice) *slice {
	e.state.IDs++
	return &slice{
		ID: e.state.IDs, Level: s.Level, Account: s.Account, Rows: s.Rows, Parents: s.Parents, Window: s.Window,
		Scope: s.Scope, Cursor: s.Cursor, wholeParent: s.wholeParent,
	}
}

// lookup returns a placeholder's value in a slice.
func (e *engine) lookup(s *slice, r ref) gjson.Result {
	switch r.kind {
	case fromAncestor:
		return record.Lookup(s.Parents[r.index], r.path)
	case fromWindow:
		text := e.windows.boundaryText(s.Window, r.path[0] == "end")
		return gjson.Result{Type: gjson.String, Str: text, Raw: string(gjson.AppendJSONString(nil, text))}
	default:
		return listValue(s.Rows[r.index], r.path)
	}
}

// listValue lets ${shop} stand for the only column of a row.
func listValue(row string, path job.Path) gjson.Result {
	value := record.Lookup(row, path)
	if len(path) == 0 && value.IsObject() {
		if members := value.Get("@values").Array(); len(members) == 1 {
			return members[0]
		}
	}
	return value
}

// values returns the text of each of some placeholders. A request cannot be made without them.
func (e *engine) values(s *slice, refs []ref) (map[string]string, error) {
	values := make(map[string]string, len(refs))
	for _, r := range refs {
		value := e.lookup(s, r)
		switch {
		case value.Type != gjson.Null:
			values[r.name] = record.FromResult(value).Text
		case r.kind == fromList:
			return nil, fault.Permanent(fmt.Errorf("the row has no %q for ${%s}", reply.Spell(r.path), r.name))
		default:
			return nil, fault.Permanent(fmt.Errorf(`the parent record has no %q for ${%s}: correct the name, or leave such parents out with "where"`,
				reply.Spell(r.path), r.name))
		}
		if slices.Contains(e.credentials, r.name) {
			e.o.Redactor.Add(values[r.name])
		}
	}
	return values, nil
}

// columnValues returns the values of the columns that slices fill. A lone placeholder keeps its type, and is NULL if it is missing.
// So is a column that only the slices below s can fill.
func (e *engine) columnValues(s *slice) (string, error) {
	var members []byte
	for i, column := range e.columnTemplates {
		var last gjson.Result
		var below bool
		text, err := column.Render(func(name string) (string, error) {
			r := e.columnRefs[slices.IndexFunc(e.columnRefs, func(r ref) bool { return r.name == name })]
			if below = below || r.kind == fromAncestor && r.index >= s.Level || r.kind == fromWindow && s.Window == (span{}); below {
				return "", nil
			}
			last = e.lookup(s, r)
			return record.FromResult(last).Text, nil
		})
		if err != nil {
			return "", err
		}
		members = append(gjson.AppendJSONString(append(members, ','), e.columns[i]), ':')
		if value := record.FromResult(last); below {
			members = append(members, "null"...)
		} else if text == value.Text && len(column.Late()) == 1 {
			members = value.AppendJSON(members)
		} else {
			members = gjson.AppendJSONString(members, text)
		}
	}
	return strings.TrimPrefix(string(members), ","), nil
}

// withColumns adds members to a request's parameters.
func withColumns(params, members string) string {
	if members == "" {
		return params
	}
	if rest, isObject := strings.CutPrefix(strings.TrimSpace(params), "{"); isObject && strings.TrimSpace(rest) != "}" {
		return "{" + members + "," + rest
	}
	return "{" + members + "}"
}

// name tells a slice from the others by the values that some requests take from it, as in "shop.id=7, parent.id=12".
// A credential is left out: the id of its row or record stands for it, or else a hash.
func (e *engine) name(s *slice, refs []ref) string {
	var parts []string
	add := func(name, value string) {
		if part := name + "=" + value; !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	for _, r := range refs {
		if r.kind == fromWindow || r.kind == fromAncestor && r.index >= s.Level {
			continue
		}
		text := record.FromResult(e.lookup(s, r)).Text
		if !slices.Contains(e.credentials, r.name) {
			add(r.name, text)
			continue
		}
		owner := strings.TrimSuffix(r.name, "."+strings.Join(r.path, "."))
		if id := record.FromResult(e.lookup(s, ref{kind: r.kind, index: r.index, path: job.Path{"id"}})).Text; id != "" && id != text {
			add(owner+".id", id)
		} else if r.kind != fromList || !e.lists[r.index].distinctWithoutCredentials {
			add(r.name, fmt.Sprintf("#%08x", uint32(xxhash.Sum64String(text))))
		}
	}
	for _, call := range e.setCalls {
		value := record.FromResult(record.Lookup(s.Rows[len(s.Rows)-1], job.Path{call.column})).Text
		if call.credential {
			value = fmt.Sprintf("#%016x", xxhash.Sum64String(value))
		}
		add(call.column, value)
	}
	const longest = 200
	name := strings.Join(parts, ", ")
	if shown := e.o.Redactor.String(name); len(name) > longest || shown != name {
		return fmt.Sprintf("%.*s #%016x", longest, shown, xxhash.Sum64String(name))
	}
	return name
}

// describe says which slice something happened to.
func (e *engine) describe(s *slice) string {
	parts := []string{e.name(s, slices.Concat(e.clientRefs, e.listRefs, e.refs[s.Level]))}
	if len(e.setCalls) > 0 && len(e.lists) == 1 {
		parts = append(parts, fmt.Sprintf("row %d of parameter set %q", s.Account+1, e.lists[0].Set))
	}
	if s.Level > 0 && parts[0] == "" {
		parts = append(parts, "the child request for "+e.o.Redactor.Excerpt(s.parent()))
	}
	if s.Window != (span{}) {
		parts = append(parts, "the window "+e.windows.boundaryText(s.Window, false)+" to "+e.windows.boundaryText(s.Window, true))
	}
	return cmp.Or(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", "), "the first request")
}

// keptFields is the fields of a level's records that the slices below need.
type keptFields struct {
	whole bool
	names []string
}

func (k *keptFields) add(path job.Path) {
	if len(path) == 0 {
		k.whole = true
		return
	}
	k.names = append(k.names, path[0], strings.Join(path, "."))
}

// of returns a record with only the kept fields.
func (k *keptFields) of(text string) string {
	value := gjson.Parse(text)
	if k.whole || !value.IsObject() {
		return text
	}
	var members []string
	for key, member := range value.ForEach {
		if slices.ContainsFunc(k.names, func(name string) bool { return strings.EqualFold(name, key.Str) }) {
			members = append(members, key.Raw+":"+member.Raw)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}
