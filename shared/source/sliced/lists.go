package sliced

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"github.com/tidwall/gjson"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/data/record"
	"ferry/shared/data/state"
	"ferry/shared/data/transform"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/source"
)

// MaxRows is the most rows that a query of forEach may give.
const MaxRows = 1_000_000

// list is the rows of one list of forEach, or of the parameter set that redis() names. They are fixed for the whole run.
type list struct {
	job.List
	rows  []string   // Nil for the one set that is not held in memory.
	set   *state.Set // That set.
	where *transform.Condition

	// distinctWithoutCredentials says that no two rows differ only in the values that stand where a credential goes.
	distinctWithoutCredentials bool
}

// openLists reads the lists, or finds what an earlier claim read: queries in the journal, and sets by their versions.
func (e *engine) openLists(ctx context.Context, queried map[string][]string) error {
	for i, l := range e.lists {
		var err error
		switch rows, known := queried[l.Name]; {
		case l.Set != "":
			err = e.openSet(ctx, i)
		case known:
			l.rows = rows
		case l.SQL != "":
			err = e.query(ctx, l)
		default:
			l.rows, err = expandValues(l.Values, e.o.Params)
		}
		if err != nil && l.Name != "" {
			return fmt.Errorf("%w (forEach.%s)", err, l.Name)
		} else if err != nil {
			return err
		}
		l.distinctWithoutCredentials = l.Set == "" && e.distinct(i)
	}
	return nil
}

func expandValues(values job.JSON, params *param.Set) ([]string, error) {
	template, err := params.CompileJSON(values, nil)
	if err != nil {
		return nil, err
	}
	text, err := template.Render(nil)
	rows := collect.Map(gjson.Parse(text).Array(), func(row gjson.Result) string { return row.Raw })
	return rows, err
}

func (e *engine) query(ctx context.Context, l *list) error {
	sql, err := e.o.Params.Expand(l.SQL, param.SQL)
	if err != nil {
		return err
	}
	if l.rows, err = e.o.Query(ctx, sql); err != nil {
		return err
	}
	if len(l.rows) == 0 {
		e.note(fmt.Sprintf("the query of forEach.%s gave no rows, so nothing was asked of the API", l.Name))
	}
	data, err := json.Marshal(l.rows)
	e.record(source.Entry{Event: listed, Slice: l.Name, Data: data})
	return err
}

// openSet pins a set's version. Only the last set is streamed, since the rows of the others are needed again and again.
func (e *engine) openSet(ctx context.Context, i int) error {
	l := e.lists[i]
	name, err := e.o.Params.Expand(l.Set, param.Plain)
	if l.Name == "" {
		name, err = l.Set, nil // redis() has it expanded.
	}
	if err != nil {
		return err
	}
	set, err := e.o.Sets.Open(ctx, name, e.state.Sets[name])
	if err != nil {
		return err
	}
	e.state.Sets[name] = set.Version
	if l.Name == "" {
		err = resolveSetCalls(e.setCalls, set)
	}
	if err != nil || !slices.ContainsFunc(e.lists[i+1:], func(later *list) bool { return later.Set != "" }) {
		l.set = set
		return err
	}
	for row, err := range set.Rows(ctx, 0) {
		if err != nil {
			return err
		}
		l.rows = append(l.rows, row)
	}
	return nil
}

// distinct reports whether the values of a list that are used, and are no credentials, tell its rows apart.
func (e *engine) distinct(i int) bool {
	refs := slices.DeleteFunc(slices.Clone(e.listRefs), func(r ref) bool { return r.index != i })
	open := slices.DeleteFunc(slices.Clone(refs), func(r ref) bool { return slices.Contains(e.credentials, r.name) })
	if len(open) == len(refs) || len(open) == 0 {
		return false
	}
	names := make(map[string]bool, len(e.lists[i].rows))
	for _, row := range e.lists[i].rows {
		var name string
		for _, r := range open {
			name += record.FromResult(listValue(row, r.path)).Text + "\x00"
		}
		names[name] = true
	}
	return len(names) == len(e.lists[i].rows)
}

// combinations yields each choice of one row from every list, after the first skip of them. With no lists it yields one, which is empty.
// The streamed set changes most slowly, and otherwise the first list.
func (e *engine) combinations(ctx context.Context, skip int64) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		streamed := slices.IndexFunc(e.lists, func(l *list) bool { return l.set != nil })
		inner := int64(1)
		for i, l := range e.lists {
			if i != streamed {
				inner *= int64(len(l.rows))
			}
			if inner > 100*MaxRows {
				yield(nil, fault.Invalidf("the lists of forEach have more than %d combinations: shorten them, or split the job", 100*MaxRows))
				return
			}
		}
		if inner == 0 {
			return
		}
		outer := func(yield func(string, error) bool) { _ = skip >= inner || yield("", nil) }
		if streamed >= 0 {
			outer = e.lists[streamed].set.Rows(ctx, skip/inner)
		}
		first := skip % inner
		for outerRow, err := range outer {
			for n := first; n < inner; n++ {
				if !yield(e.combination(n, streamed, outerRow), err) {
					return
				}
			}
			first = 0
		}
	}
}

func (e *engine) combination(n int64, streamed int, streamedRow string) []string {
	rows := make([]string, len(e.lists))
	for i, l := range slices.Backward(e.lists) {
		if rows[i] = streamedRow; i != streamed {
			rows[i], n = l.rows[n%int64(len(l.rows))], n/int64(len(l.rows))
		}
	}
	return rows
}

// nextAccount returns the slice for the next combination that every list's condition picks, or nil.
func (e *engine) nextAccount() (*slice, error) {
	for {
		rows, err, ok := e.pull()
		if !ok || err != nil {
			return nil, err
		}
		s := e.derive(&slice{Account: e.state.Levels[0].Started, Rows: rows})
		picked, deleted := true, false
		for i, l := range e.lists {
			if deleted = deleted || l.Set != "" && state.IsDeleted(rows[i]); l.where == nil || !picked {
				continue
			}
			if picked, err = l.where.Holds(rows[i]); err != nil {
				return nil, fault.Permanent(fmt.Errorf("%w (the where of forEach.%s, for %s)", err, l.Name, cmp.Or(e.name(s, e.listRefs), "a row")))
			}
		}
		e.state.Levels[0].Started++
		if picked && !deleted {
			return s, e.admit(s)
		}
		e.endUnread(s, !deleted)
	}
}
