package jobfile

import (
	"cmp"
	"slices"
	"strings"

	"ferry/shared/data/transform"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/sink/mysqlconn"
)

type deletesKeys struct {
	Mode   string `key:"mode" is:"short" enum:"remove|mark" doc:"What becomes of a row whose record is gone. Default: mark if a column is named, else remove."`
	Column string `key:"column" doc:"Where rows are marked: a time, or a number that is set to 1. Default: deleted_at."`
	Where  string `key:"where" use:"sql" doc:"A MySQL condition for the rows that may go. Default: all."`
	When   string `key:"when" use:"sql" doc:"A condition by which the API flags a record as deleted."`
}

func (p *parser) deletes(keys *deletesKeys, w *job.MySQL) *job.Deletes {
	if keys == nil {
		return nil
	}
	p.deletesKeys = keys
	d := &job.Deletes{Mark: keys.Mode == "mark" || keys.Column != "", Where: strings.TrimSpace(keys.Where), When: strings.TrimSpace(keys.When)}
	if d.Mark {
		d.Column = mysqlconn.Unquote(cmp.Or(keys.Column, "deleted_at"))
	}
	switch {
	case keys.Mode == "remove" && d.Mark:
		p.reject(&keys.Column, `a row that is removed has no mark: set "mode" to mark, or remove this`)
	case w.Swap:
		p.reject(keys, `a swap already drops the rows that are gone: keep one of "swap" and "deletes"`)
	case w.Mode == job.Insert:
		p.reject(keys, `an insert finds every row that stays a duplicate: set "writeMode" to update`)
	case slices.ContainsFunc(w.Columns, func(c job.TableColumn) bool { return d.Mark && strings.EqualFold(c.Name, d.Column) }):
		p.reject(keys, `the job writes %q: give the mark a "column" of its own`, clip(d.Column))
	}
	return d
}

// checkDeletes refuses deletes that would take the rows which a run does not ask for as gone, or that could never delete.
func (p *parser) checkDeletes(s *job.Sync, set *param.Set) {
	keys := p.deletesKeys
	if keys == nil {
		return
	}
	d, reader := s.Writer.MySQL.Deletes, &s.Reader
	if d.When != "" {
		if _, err := transform.CompileCondition(d.When, transform.Options{Now: anyTime, Params: set}); err != nil {
			p.reject(&keys.When, "%v", err)
		}
	}
	if part := p.partAskedFor(s); part != "" && d.Where == "" {
		if d.Partial = true; d.When == "" {
			p.reject(keys, `the request depends on %s, so it covers only part of the table and the other rows would be deleted: `+
				`add "where" with the rows that a run answers for, such as "day = '$[yyyy-MM-dd]'", or "TRUE" for all`, part)
		}
	}
	hasParents := reader.Child != nil || reader.Each != nil || reader.ForEach != nil
	if reader.Incremental != nil && reader.Incremental.FullRead == 0 && d.When == "" && !hasParents {
		p.reject(keys, `an incremental run sees only what has changed, and so not what is gone: add "fullRead": "7d" to "incremental", or "when" if the API flags deleted records`)
	}
}

// partAskedFor names what makes the job's requests differ from run to run while its table stays the same.
func (p *parser) partAskedFor(s *job.Sync) string {
	reader, known := &s.Reader, p.params().known
	var texts []string
	for _, level := range reader.Levels() {
		texts = append(append(texts, param.Texts(level.Request)...), level.Where)
	}
	for _, list := range reader.ForEach {
		texts = append(texts, string(list.Values), list.SQL, list.Set, list.Where)
	}
	if reader.Incremental != nil {
		texts = append(texts, reader.Incremental.Start)
	}
	if reader.Poll != nil {
		for _, entry := range slices.Concat(reader.Poll.Query, reader.Poll.Body, reader.Poll.Header) {
			texts = append(texts, entry.Value, entry.NextValue)
		}
	}
	asked := known.Uses(append(texts, s.Transform.SQL)...)
	table := known.Uses(s.Writer.MySQL.Table, s.Writer.MySQL.Database.URL, s.Writer.MySQL.Database.Schema)
	switch {
	case reader.Window != nil:
		return "a window"
	case (asked.Time || asked.Has("currentTime")) && !table.Time:
		return "the run's time"
	}
	for _, name := range asked.Names {
		if (strings.HasPrefix(name, "event.") || slices.Contains(p.params().awaits, name)) && !table.Has(name) {
			return "${" + name + "}"
		}
	}
	return ""
}
