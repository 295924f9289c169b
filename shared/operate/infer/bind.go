package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"ferry/shared/base/collect"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/jobfile"
	"ferry/shared/operate/openapi"
)

// argument is the field of a stream's records that fills a parameter of a path below it.
type argument struct {
	stream *apiStream
	path   job.Path
}

func (a argument) placeholder() string {
	return "${" + a.stream.name + "." + strings.Join(a.path, ".") + "}"
}

// parentRecord is a sampled record, and the values that the parameters of its own list had.
type parentRecord struct {
	json   string
	values []string
}

// bind finds the fields that fill the path's parameters, and returns their values for each sampled parent.
// Names suggest fields, and the API confirms them: it cannot be told from names whether {index} is an id or a number.
func (st *apiStream) bind(ctx context.Context) ([][]string, error) {
	switch {
	case st.Parent == nil:
		return nil, fmt.Errorf("the document has no list of what %s stands for", st.Owner)
	case st.parent == nil:
		return nil, fmt.Errorf("it hangs from %s", st.Parent.Path)
	case st.parent.visits == nil:
		return nil, fmt.Errorf("%s has no records to try it with", st.parent.name)
	}
	parents := st.parent.sampledRecords()
	records := collect.Map(parents, func(parent parentRecord) string { return parent.json })
	inherited := 0
	if st.parent.Owner != "" && strings.HasPrefix(withoutParameterNames(st.Path), withoutParameterNames(st.parent.Owner)) {
		inherited = len(st.parent.arguments)
	}
	combinations := [][]job.Path{nil}
	own := openapi.Parameters(st.Path)[inherited:]
	for _, parameter := range own {
		var longer [][]job.Path
		for _, combination := range combinations {
			for _, field := range candidateFields(parameter, records) {
				longer = append(longer, append(slices.Clip(combination), field))
			}
		}
		combinations = longer[:min(len(longer), mostCombinations)]
	}
	for _, fields := range combinations {
		lists := make([][]string, len(parents))
		for i, parent := range parents {
			lists[i] = slices.Clone(parent.values[:inherited])
			for _, field := range fields {
				lists[i] = append(lists[i], record.Lookup(parent.json, field).String())
			}
		}
		if ok, err := st.confirmsFields(ctx, parents, lists); err != nil {
			return nil, err
		} else if ok {
			st.arguments = slices.Clone(st.parent.arguments[:inherited])
			for _, field := range fields {
				st.arguments = append(st.arguments, argument{st.parent, field})
			}
			return lists, nil
		}
	}
	return nil, fmt.Errorf("no field of %s was found that fills {%s}", st.parent.name, strings.Join(own, "} and {"))
}

const mostCombinations = 16

func withoutParameterNames(path string) string {
	return openapi.Fill(path, slices.Repeat([]string{"{}"}, len(openapi.Parameters(path))))
}

// sampledRecords takes the records of the visits in turn, so that the first few are of different parents.
func (st *apiStream) sampledRecords() (records []parentRecord) {
	for i, found := 0, true; found; i++ {
		found = false
		for _, v := range st.visits {
			if i < len(v.records) {
				// From both ends, since old records have more below them, and either end may be the old one.
				at := []int{i / 2, len(v.records) - 1 - i/2}[i%2]
				records, found = append(records, parentRecord{v.records[at], v.values}), true
			}
		}
	}
	return records
}

// confirmsFields asks for some parents by these values, and wants each back. Where the API cannot be asked for one
// record, it is enough that it answers for the lists of most.
func (st *apiStream) confirmsFields(ctx context.Context, parents []parentRecord, lists [][]string) (bool, error) {
	const trials = 4
	path, query, answered := st.Path, st.query, 0
	if st.OwnerIsKnown {
		path, query = st.Owner, ""
	}
	tried := min(len(parents), trials)
	for i := range tried {
		r, err := st.base.at(fillPath(path, lists[i]), query).send(ctx, []setting{})
		_, refused := errors.AsType[refusal](err)
		switch {
		case err != nil && !refused && statusOf(err) == 0:
			return false, err
		case st.OwnerIsKnown && (err != nil || !st.parent.isAnswer(r.Body, parents[i].json)):
			return false, nil
		case err == nil:
			answered++
		}
	}
	return 2*answered >= tried, nil
}

// isAnswer reports whether a reply is this record of the stream, bare or in an envelope.
func (st *apiStream) isAnswer(body, wanted string) bool {
	if st.key == nil || !gjson.Valid(body) {
		return true
	}
	key := st.key[len(st.key)-1].path
	is := func(value gjson.Result) bool {
		return record.Lookup(value.Raw, key).String() == record.Lookup(wanted, key).String()
	}
	reply := gjson.Parse(body)
	if record.Lookup(body, key).Exists() {
		return is(reply)
	}
	return slices.ContainsFunc(reply.Get("@values").Array(), is)
}

var usualHandles = []string{"login", "username", "name", "slug", "key", "code", "handle", "number", "iid", "sha", "uuid", "id"}

// candidateFields returns the fields that may fill a path's parameter, the likeliest first. Each record has each.
func candidateFields(parameter string, records []string) []job.Path {
	const most = 5
	name := plain(parameter)
	rank := func(path job.Path) int {
		field := plain(last(path))
		usual := slices.Index(usualHandles, field)
		switch whole := plain(strings.Join(path, "")); {
		case whole == name: // orderId for {order_id}.
			return 0
		case len(path) == 2 && plain(path[0]) == name && usual >= 0: // owner.login for {owner}.
			return 100 + usual
		case len(path) == 1 && usual >= 0 && strings.HasSuffix(name, field): // id for {order_id}.
			return 200 - len(field)
		case len(path) == 1 && slices.Contains([]string{"index", "no", "num"}, name) && field == "number":
			return 200
		case len(path) == 1 && usual >= 0:
			return 300 + usual
		case len(path) == 1 && strings.HasSuffix(field, name): // orderId for {id}.
			return 400
		}
		return -1
	}
	var fields []job.Path
	for _, f := range leaves(gjson.Parse(records[0]), nil, nil) {
		isMissing := func(rec string) bool { return record.Lookup(rec, f.path).String() == "" }
		isOdd := func(key string) bool { return !jobfile.PlainName().MatchString(key) }
		if rank(f.path) >= 0 && !f.value.IsArray() && !slices.ContainsFunc(f.path, isOdd) && !slices.ContainsFunc(records, isMissing) {
			fields = append(fields, f.path)
		}
	}
	slices.SortStableFunc(fields, func(a, b job.Path) int { return cmp.Compare(rank(a), rank(b)) })
	return fields[:min(len(fields), most)]
}
