package pipeline

import (
	"iter"
	"slices"
	"strings"

	"ferry/shared/base/fault"
	"ferry/shared/data/record"
	"ferry/shared/job"
)

// A transform may be there to mask a field. So no column from "*" gets the plain value of a field that the job
// changes, not even one that had it before the job named the field.

// transformedFields returns the named fields that no result of the transform has unchanged.
func (j *resolvedJob) transformedFields() record.Hidden {
	var paths []job.Path
	for _, c := range j.sync.Reader.Columns {
		passes := func(result job.Column) bool {
			return !result.Discovered && !result.FromParent && result.Decode == nil && slices.Equal(result.Path, c.Path)
		}
		if len(c.Path) > 0 && !c.FromParent && !slices.ContainsFunc(j.program.Output(), passes) {
			paths = append(paths, c.Path)
		}
	}
	return record.NewHidden(paths, j.readsXML(), j.sync.Reader.IgnoreCase)
}

// isTransformed reports whether the field of a column from "*" is a transformed one, or lies inside one.
func (j *resolvedJob) isTransformed(c job.Column) bool { return j.matcher.transformed.Covers(c.Path) }

// checkKey refuses a key that "*" would fill with a transformed field, or with an object that holds one.
// Without the field, the key would no longer tell the records apart.
func (j *resolvedJob) checkKey(records iter.Seq2[record.Record, string], columns ...job.Column) error {
	for _, c := range columns {
		if c.Discovered && j.matcher.inKey(c) && (j.isTransformed(c) || j.needsTransformedPart(c, records)) {
			return fault.Invalidf("key column %s holds the plain value of the field %q, which the job now transforms, in whole or in part: "+
				"to go on filling it, name that field for that column too; otherwise give the table another key", c.Name, fieldName(c))
		}
	}
	return nil
}

func (m matcher) inKey(c job.Column) bool {
	return m.table != nil && slices.ContainsFunc(m.table.KeyNames(), func(name string) bool { return strings.EqualFold(name, c.Name) })
}

// needsTransformedPart reports whether a column's value would lack a transformed field that lies inside it.
// That of an XML element is only its text, so it lacks nothing unless the element has none.
func (j *resolvedJob) needsTransformedPart(c job.Column, records iter.Seq2[record.Record, string]) bool {
	parts := j.matcher.transformed.Inside(c.Path)
	if parts == nil || !j.readsXML() {
		return parts != nil
	}
	columns := []job.Column{c}
	for _, part := range parts {
		columns = append(columns, job.Column{Path: slices.Concat(c.Path, part)})
	}
	e := record.NewExtractor(columns, j.sync.Reader.IgnoreCase)
	e.ExpectXML()
	for rec := range records {
		if row, _ := e.Extract(rec, ""); row[0].Kind == record.JSON || row[0].Text == "" && slices.Contains(e.Found()[1:], true) {
			return true
		}
	}
	return false
}

// withhold leaves a column that "*" has filled as it is.
func (m *matcher) withhold(column string) {
	m.fields.Exclude(column, job.Column{})
	m.withheld = append(m.withheld, column)
}

func (m matcher) withheldNote() []string {
	if m.withheld == nil {
		return nil
	}
	return []string{"no longer filled: " + strings.Join(m.withheld, ", ") + "; the job now transforms the field, and older rows keep its plain value there: drop the column"}
}
