package jobfile

import (
	"cmp"
	"slices"
	"strings"

	"ferry/shared/data/record"
	"ferry/shared/data/transform"
	"ferry/shared/job"
)

func isAllFields(keys columnKeys) bool {
	return strings.TrimSpace(keys.Name) == "*" && keys.Value == nil
}

// matchByName completes the writer of a reader with "*". Its columns then start with one for each that the reader names.
func (p *parser) matchByName(s *job.Sync, content *contentKeys) {
	reader, w := &s.Reader, s.Writer.MySQL
	if w == nil || content.Writer.Parameter == nil {
		return
	}
	columns := cmp.Or(content.Writer.Parameter.member("column"), content.Writer.Parameter)
	switch {
	case !reader.AllFields && p.writesAllFields && w.Columns != nil:
		p.fail(columns, `* stands for all columns: use it alone, name each, or put * among the reader's columns too`)
	case !reader.AllFields && w.NewColumns != "" && w.NewColumns != job.NoteColumns:
		p.fail(content.Writer.Parameter, `"newColumns" is for the fields that * finds: put * among the columns of the reader and the writer, or remove it`)
	case !reader.AllFields:
	case p.writesAllFields && w.Columns == nil && reader.Columns != nil && s.Transform.SQL != "":
		p.fail(columns, "the values of transformSql are matched by position: name their columns beside *")
	case p.writesAllFields && w.Columns == nil:
		for _, c := range reader.Columns {
			name := record.Unique(cmp.Or(record.SnakeCase(c.Name), "field"), func(name string) bool {
				return slices.ContainsFunc(w.Columns, func(other job.TableColumn) bool { return other.Name == name })
			})
			w.Columns = append(w.Columns, job.TableColumn{Name: name})
		}
	case p.writesAllFields && len(w.Columns) != len(reader.Columns), !p.writesAllFields && len(w.Columns) <= len(reader.Columns):
		p.fail(columns, "beside * the reader has %s and the writer has %s: those are matched by position, so make the two agree, with * on both sides",
			plural(len(reader.Columns), "column"), plural(len(w.Columns), "column"))
	case !p.writesAllFields && (w.Create || w.NewColumns == job.AddColumns):
		p.fail(columns, `with * in the reader, Ferry makes columns only for * in the writer: write "column": ["*"] here, or name the reader's fields`)
	}
}

// checkBesideAllFields holds a transform to the columns that the reader names. Those that "*" finds pass by it, row by row.
func (p *parser) checkBesideAllFields(content *contentKeys, s *job.Sync, program *transform.Program) {
	switch named, made := len(s.Reader.Columns), len(program.Columns()); {
	case program.Plan() != nil || program.NamesTargets():
		p.reject(&content.Transformer, "beside *, transformSql must be a SELECT that takes one row at a time: name all of the reader's fields")
	case made != named:
		p.reject(&content.Transformer, "beside * the reader has %s and transformSql gives %s: give one for each", plural(named, "column"), plural(made, "value"))
	}
}
