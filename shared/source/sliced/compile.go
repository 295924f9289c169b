package sliced

import (
	"fmt"
	"slices"
	"strings"

	"ferry/shared/base/fault"
	"ferry/shared/data/transform"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/source"
	"ferry/shared/source/paged"
)

// newEngine does all that can be done with no secret, list or request.
func newEngine(r *job.Reader, o source.Options) (e *engine, err error) {
	e = &engine{
		Layout: NewLayout(r, o.Params), o: o, wake: make(chan struct{}, 1),
		accounts: map[int64]*account{}, scopes: map[string]*scope{}, failed: map[int64]failure{},
	}
	e.state = position{Version: positionVersion, Sets: map[string]string{}, Levels: make([]levelCounts, len(e.specs))}
	e.listRefs = slices.DeleteFunc(e.allRefs(0, true), func(r ref) bool { return r.kind != fromList })
	for _, step := range []func() error{e.compileLevels, e.compileLists, e.compileWindows, e.compileColumns} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return e, nil
}

func (e *engine) condition(text string) (*transform.Condition, error) {
	o := transform.Options{Zone: e.o.Zone, Now: e.o.Params.Cyctime, Params: e.o.Params}
	return transform.CompileCondition(text, o)
}

func (e *engine) compileLevels() error {
	for i, spec := range e.specs {
		l := &level{kept: keptFields{names: []string{"id"}}}
		l.link, _ = e.link(i)
		e.levels = append(e.levels, l)
		calls, err := findSetCalls(spec.Request, e.o.Params)
		if i == 0 {
			e.setCalls = calls
		} else if len(calls) > 0 {
			err = fault.Invalidf("redis() cannot be used in a child's request: use it in the parent's")
		}
		if err == nil && spec.Where != "" {
			if l.where, err = e.condition(spec.Where); err != nil {
				err = fmt.Errorf("where: %w", err)
			}
		}
		if err != nil {
			return inChild(i, err)
		}
	}
	for _, r := range e.allRefs(0, true) {
		if r.kind == fromAncestor {
			e.levels[r.index].kept.add(r.path)
		}
	}
	if e.cursorLevel >= 0 && len(e.reader.Incremental.Field) > 0 {
		for _, l := range e.levels[e.cursorLevel:] {
			l.kept.add(e.reader.Incremental.Field)
		}
	}
	columns := e.reader.Columns
	if e.reader.Publish != nil {
		columns = slices.Concat(columns, e.reader.Publish.Columns)
	}
	for _, column := range columns {
		if column.FromParent && e.depth() > 0 && e.reader.Each == nil {
			e.levels[e.depth()-1].kept.add(column.Path)
		}
	}
	return nil
}

func (e *engine) compileLists() (err error) {
	for i, spec := range e.reader.ForEach {
		if !slices.ContainsFunc(e.allRefs(0, false), func(r ref) bool { return r.kind == fromList && r.index == i }) {
			return fault.Invalidf("no request uses ${%s}, so each of its rows would load the same records: put it in the request, or remove forEach.%[1]s", spec.Name)
		}
		l := &list{List: spec}
		if e.lists = append(e.lists, l); spec.Where == "" {
			continue
		}
		if l.where, err = e.condition(spec.Where); err != nil {
			return fmt.Errorf("forEach.%s.where: %w", spec.Name, err)
		}
	}
	if len(e.setCalls) > 0 {
		e.lists = append(e.lists, &list{List: job.List{Set: e.setCalls[0].set}})
	}
	return nil
}

func (e *engine) compileWindows() (err error) {
	if e.reader.Window == nil {
		return nil
	}
	uses := func(name string) bool {
		return e.windowLevel >= 0 && slices.ContainsFunc(e.refs[e.windowLevel], func(r ref) bool { return r.name == name })
	}
	switch {
	case !uses("window.start") && !uses("window.end"):
		return fault.Invalidf("no request uses ${window.start} or ${window.end}, so each window would load the same records: put them in the request")
	case e.reader.Window.MaxRecords > 0 && (!uses("window.start") || !uses("window.end")):
		return fault.Invalidf("a window can be halved only if the request has both ${window.start} and ${window.end}: add the other, or remove maxRecords")
	case e.cursorLevel >= 0 && e.cursorLevel != e.windowLevel:
		return fault.Invalidf("${cursor} and the window are in different requests, and a job has one cursor: remove ${cursor}, as the window starts from it")
	}
	if e.windows, err = newWindows(e.reader, e.o.Params, e.o.Zone); err == nil {
		e.windows.halves = uses("window.start") && uses("window.end")
	}
	return err
}

func (e *engine) compileColumns() error {
	for _, text := range e.columns {
		template, err := e.o.Params.Compile(text, param.Plain, func(name string) bool { return HasValue(e.reader, e.depth(), name) })
		if err != nil {
			return fmt.Errorf("column %s: %w", text, err)
		}
		e.columnTemplates = append(e.columnTemplates, template)
	}
	return nil
}

// Check returns the mistakes in a reader's requests that Open would, and makes none of them. Secrets and lists' rows are stood in for.
func Check(spec job.Reader, params *param.Set) error {
	e, err := newEngine(&spec, source.Options{Params: params, Zone: params.Cyctime.Location()})
	if err != nil {
		return err
	}
	if w := e.windows; w != nil && !strings.Contains(w.From+w.To, "$") {
		if err := w.resolve(params); err != nil {
			return err
		}
	}
	standIns := map[string]string{}
	for _, r := range e.listRefs {
		standIns[r.name] = "1"
	}
	params = e.bindLists(params, standIns)
	for level, endpoint := range e.specs {
		checked := *endpoint
		if name, rest := e.link(level); name != "" {
			checked.Request.URL = "http://host" + linkPlaceholder + rest
		}
		if err := paged.Check(checked, params, e.role(level)); err != nil {
			return inChild(level, err)
		}
	}
	return nil
}
