package pipeline

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"ferry/shared/base/fault"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/sink/mysql"
	"ferry/shared/source"
)

// table is a table that "*" is matched to: that of a load, or of a preview. Nil takes every field.
type table interface {
	Offered() []job.Column
	AddsColumns() bool
	KeyNames() []string
	SetFields(ctx context.Context, found []job.Column) error
	RowColumns() []job.Column
}

// matcher is what a job with "*" knows of its records' fields.
type matcher struct {
	table     table
	fields    *record.Fields
	started   bool     // It has had a record.
	unmatched []string // The fields that the table has no column for.

	transformed record.Hidden // As transformedFields.
	withheld    []string      // The columns that those had, and that it no longer fills.
}

// startMatching begins with the columns of a table, and those that earlier runs matched. It does nothing for a job without "*".
func (j *resolvedJob) startMatching(t table, earlier map[string]job.Path) error {
	reader, writer := j.sync.Reader, j.sync.Writer.MySQL
	if !reader.AllFields {
		return nil
	}
	j.matcher = matcher{table: t, fields: record.NewFields(j.readsXML(), reader.IgnoreCase), transformed: j.transformedFields()}
	for i, c := range reader.Columns {
		name := c.Name
		if writer != nil {
			name = writer.Columns[i].Name
		}
		j.matcher.fields.Exclude(name, c)
	}
	if deletes := j.deletes(); deletes != nil && deletes.Mark {
		j.matcher.fields.Exclude(deletes.Column, job.Column{})
	}
	if t == nil {
		return j.useColumns(nil)
	}
	columns := slices.Clone(t.RowColumns()[len(reader.Columns):])
	for _, c := range t.Offered() {
		j.matcher.fields.Offer(c)
		if path, known := earlier[c.Name]; known && !c.Discovered {
			c.Path, c.Discovered = path, true
		}
		if err := j.checkKey(recordsOf(nil), c); err != nil {
			return err
		}
		if j.isTransformed(c) {
			j.matcher.withhold(c.Name)
		} else if c.Discovered {
			j.matcher.fields.Restore(c.Name, c.Path)
		}
		if i := slices.IndexFunc(columns, func(other job.Column) bool { return other.Name == c.Name }); i >= 0 {
			c.Optional = !c.Discovered || t.AddsColumns() // Otherwise a renamed field would leave its values out of the table.
			columns[i] = c                                // So that the source can be told where the key is.
		}
	}
	return j.useColumns(columns)
}

// matchFields gives columns to the fields of some records. Rows then have those that the table takes.
func (j *resolvedJob) matchFields(ctx context.Context, records iter.Seq2[record.Record, string]) error {
	m, reader := &j.matcher, j.sync.Reader
	if m.fields == nil {
		return nil
	}
	for rec := range records {
		if !m.started && reader.FieldsInOrder {
			m.fields.PairInOrder(rec.JSON)
		}
		m.fields.Add(rec.JSON)
		m.started = true
	}
	if !m.started {
		return nil
	}
	m.fields.Assign()
	found := slices.DeleteFunc(slices.Clone(m.fields.Columns()), j.isTransformed)
	if m.table == nil {
		return j.useColumns(found)
	}
	if err := j.checkKey(records, m.fields.Columns()...); err != nil {
		return err
	}
	if err := m.table.SetFields(ctx, found); err != nil {
		return err
	}
	taken := m.table.RowColumns()[len(reader.Columns):]
	m.unmatched = nil
	for _, c := range found {
		if !slices.ContainsFunc(taken, func(other job.Column) bool { return other.Name == c.Name }) {
			m.unmatched = append(m.unmatched, fieldName(c))
		}
	}
	switch fields := j.env.Redactor.Excerpt(strings.Join(m.unmatched, ", ")); {
	case m.unmatched == nil:
	case len(taken) == 0 && fieldColumns(reader.Columns) == nil:
		return fault.Permanent(fmt.Errorf(`the table has a column for none of the records' fields (%s): check the path to the records, or set "newColumns" to "add"`, fields))
	case j.sync.Writer.MySQL.NewColumns == job.FailOnColumns:
		return fault.Permanent(fmt.Errorf(`the table has no column for the fields %s, and "newColumns" is "fail": add the columns, or set it to "add" or "note"`, fields))
	}
	return j.useColumns(taken)
}

func fieldName(c job.Column) string {
	if len(c.Path) == 0 {
		return "$"
	}
	return strings.Join(c.Path, ".")
}

// matchedPaths returns the fields of the columns that "*" fills. A later run sets those columns to NULL
// where a record lacks the field, even if none has it.
func (j *resolvedJob) matchedPaths() map[string]job.Path {
	paths := map[string]job.Path{}
	for _, c := range j.columns {
		if c.Discovered {
			paths[c.Name] = c.Path
		}
	}
	return paths
}

// recordsOf yields the records of some pages, each with its request's parameters.
func recordsOf(pages []source.Page) iter.Seq2[record.Record, string] {
	return func(yield func(record.Record, string) bool) {
		for _, page := range pages {
			for _, rec := range page.Records {
				if !yield(rec, page.Params) {
					return
				}
			}
		}
	}
}

// rowsOf returns the rows that at most so many records make.
func (j *resolvedJob) rowsOf(records iter.Seq2[record.Record, string], most int) (rows [][]record.Value) {
	for rec, params := range records {
		if len(rows) == most {
			break
		}
		if row, keep, _ := j.row(rec, params); keep {
			rows = append(rows, slices.Clone(row))
		}
	}
	return rows
}

// startComparing is startMatching for a preview or a diff.
func (j *resolvedJob) startComparing(ctx context.Context, t table) error {
	if !j.sync.Reader.AllFields {
		return nil
	}
	if err := j.loadShape(ctx); err != nil {
		return err
	}
	return j.startMatching(t, j.shape.Matched)
}

// matchPage is matchFields for a page that is still to be extracted, if it has anything new.
func (j *resolvedJob) matchPage(ctx context.Context, page source.Page) error {
	if j.matcher.fields == nil {
		return nil
	}
	for _, rec := range page.Records {
		_, _ = j.extractor.Extract(rec, page.Params) // Only the fields that it meets matter here.
	}
	if !j.needsMatching() {
		return nil
	}
	return j.matchFields(ctx, recordsOf([]source.Page{page}))
}

// needsMatching reports whether the records extracted since the last call may have a field that has not been matched.
func (j *resolvedJob) needsMatching() bool {
	return j.matcher.fields != nil && (j.extractor.Missed() || !j.matcher.started)
}

// startLoadMatching is startMatching for a load, whose target need not be a table. One that is resumed goes on with
// the columns that it has matched, and so with the same key, whatever records are left.
func (l *loader) startLoadMatching(ctx context.Context) error {
	matched := l.pending.Fields.Matched
	switch {
	case l.table == nil:
		return l.startMatching(nil, nil)
	case len(matched) == 0:
		return l.startMatching(l.table, l.shape.Matched)
	}
	if err := l.startMatching(l.table, matched); err != nil {
		return err
	}
	l.matcher.started = true
	return l.matchFields(ctx, recordsOf(nil))
}

// fitColumns changes the table if a batch has new fields or values that outgrow their columns, and then fills the batch again.
func (l *loader) fitColumns(ctx context.Context, b *pageBatch) error {
	outgrown := slices.ContainsFunc(b.rejected, func(r rejected) bool { return r.Category == record.Outgrown })
	unmatched := l.needsMatching()
	if !outgrown && !unmatched && (l.table == nil || !l.table.LacksColumns()) {
		return nil
	}
	if err := l.sink.Flush(ctx); err != nil { // Batches on their way use the extractor.
		return err
	}
	if unmatched {
		if err := l.matchFields(ctx, b.all()); err != nil {
			return err
		}
	}
	if l.table != nil {
		err := l.table.Fit(ctx, l.rowsOf(b.all(), len(b.records)), func(planned []mysql.Alteration) error {
			if err := l.markOlderRows(ctx, planned); err != nil {
				return err
			}
			c := l.lastCommit()
			c.Fields.Altering = slices.Concat(c.Fields.Altering, planned)
			l.pending.Fields.Altering = c.Fields.Altering
			return l.saveCheckpoint(ctx, c)
		})
		if err != nil {
			return err
		}
	}
	if p := l.presence; p != nil {
		if p.forgetBatch(b.keyless); l.lastCommit().Pages == 0 { // No observation of a key is left.
			l.pending.Deletes.Types.Key = p.types().Key
		}
	}
	b.refill()
	return nil
}
