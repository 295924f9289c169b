package jobfile

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"ferry/shared/base/datefmt"
	"ferry/shared/data/transform"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/sink/mysqlconn"
	"ferry/shared/source/poll"
	"ferry/shared/source/sliced"
)

func (p *parser) checkDatabase(address *string, db job.Database) {
	url, known := p.preview(db.URL, useURL)
	if !known || !p.given(address) {
		return
	}
	if _, err := mysqlconn.ParseURL(url, nil); err != nil {
		p.reject(address, "%v", err)
	}
}

func (p *parser) checkTable(text *string) {
	if name, known := p.preview(strings.TrimSpace(*text), useText); known {
		if _, err := mysqlconn.ParseTable(name); err != nil {
			p.reject(text, "%v", err)
		}
	}
}

// timeFormat returns the unit or the date pattern at text.
func (p *parser) timeFormat(text *string) string {
	format := cmp.Or(map[string]string{
		"seconds": "seconds", "millis": "millis", "milliseconds": "millis", "micros": "micros", "microseconds": "micros",
	}[strings.ToLower(*text)], *text)
	if _, err := datefmt.NewReader(format, time.UTC); err != nil {
		p.reject(text, "%v", err)
	}
	return format
}

// checkSync has the packages that will run a sync compile their parts of it.
func (p *parser) checkSync(s *job.Sync, set *param.Set) {
	content := &p.spec.Job.Content[0]
	if p.reader != nil && !p.failedWithin(content.Reader.Parameter) {
		p.checkSlices(s, set)
		if err := p.checkRequests(s.Reader, set); err != nil {
			p.fail(content.Reader.Parameter, "%v", err)
		}
	}
	p.checkRows(content, s, set)
	p.checkDeletes(s, set)
}

func (p *parser) checkRequests(r job.Reader, set *param.Set) error {
	if r.Poll != nil {
		return poll.Check(r, set, p.file.Job.Zone)
	}
	return sliced.Check(r, set)
}

// checkRows follows the rows from the reader through the transform to the writer.
func (p *parser) checkRows(content *contentKeys, s *job.Sync, set *param.Set) {
	if s.Reader.AllFields && len(s.Reader.Columns) == 0 && (s.Transform.SQL != "" || s.Transform.Steps != nil) {
		p.reject(&content.Transformer, "a transform must know its columns, and * finds them only during a run: name the fields that it uses beside *")
	}
	if len(s.Reader.Columns) == 0 || content.Transformer != nil && p.failedWithin(p.at(&content.Transformer)) {
		return
	}
	program, err := transform.Compile(s.Transform, s.Reader.Columns, transform.Options{Zone: p.file.Job.Zone, Now: anyTime, Params: set})
	if err != nil {
		p.reject(&content.Transformer, "%v", err)
		return
	}
	if p.options.isStream && !program.NamesTargets() {
		p.checkValueOrder(content, s, program.Columns())
	}
	if s.Reader.AllFields {
		p.checkBesideAllFields(content, s, program)
		return
	}
	p.checkQuery(content, s, program)
	width, source := len(program.Columns()), "reader"
	if s.Transform.SQL != "" {
		source = "transformSql"
	}
	if w := s.Writer.MySQL; w != nil && w.Columns != nil && len(w.Columns) != width {
		p.fail(cmp.Or(content.Writer.Parameter.member("column"), content.Writer.Parameter),
			"the %s has %s and the writer has %s: they are matched by position, so add or remove some until the two agree",
			source, plural(width, "column"), plural(len(w.Columns), "column"))
	}
}

// checkValueOrder refuses a stream's SELECT that names its columns in another order. The values go by position,
// so each would fill the other's column.
func (p *parser) checkValueOrder(content *contentKeys, s *job.Sync, values []string) {
	if s.Writer.MySQL == nil {
		return
	}
	columns := s.Writer.MySQL.Columns
	for i, name := range values[:min(len(values), len(columns), len(s.Reader.Columns))] {
		isNamed := func(c job.TableColumn) bool { return strings.EqualFold(c.Name, name) }
		place := slices.IndexFunc(columns, isNamed)
		if place < 0 || place < len(values) && strings.EqualFold(values[place], name) || strings.EqualFold(s.Reader.Columns[i].Name, name) {
			continue
		}
		p.reject(&content.Transformer, `transformSql would put %s into column %s: select the values in the order of "columns", or write AS %[2]s`, clip(name), clip(columns[i].Name))
		return
	}
}

// checkQuery refuses what cannot go with a transformSql that spans rows or names the table's columns.
func (p *parser) checkQuery(content *contentKeys, s *job.Sync, program *transform.Program) {
	w, plan := s.Writer.MySQL, program.Plan()
	switch {
	case plan == nil:
	case w == nil:
		p.reject(&content.Transformer, "this transformSql spans rows, which is done in MySQL: use mysqlwriter")
	case s.Reader.Poll != nil && s.Reader.Poll.Stream:
		p.reject(&content.Transformer, "this transformSql spans rows, so it needs the source to end, and a stream never does")
	case w.Deletes != nil:
		p.reject(&content.Transformer, `this transformSql spans rows, so "deletes" cannot tell which records made a row: use "swap": true instead`)
	case plan.Summarises && s.Reader.Incremental != nil:
		p.reject(&content.Transformer, `this transformSql would see only the new records of each run, and overwrite its totals or ranks with theirs: `+
			`remove "incremental", or load the records and do the rest in postSql; to keep each key's newest record, use "versionColumn"`)
	}
	if w == nil || !program.NamesTargets() {
		return
	}
	if w.Columns == nil {
		for _, name := range program.Columns() {
			w.Columns = append(w.Columns, job.TableColumn{Name: name})
		}
	}
	written := slices.Clone(w.Columns)
	for i, name := range program.Columns()[:min(len(written), len(program.Columns()))] {
		place := slices.IndexFunc(written, func(c job.TableColumn) bool { return strings.EqualFold(c.Name, name) })
		if place < 0 {
			p.reject(&content.Transformer, `INSERT names the column %q, which is not in the writer's "column": make the two lists agree`, clip(name))
			return
		}
		w.Columns[i] = written[place]
	}
}
