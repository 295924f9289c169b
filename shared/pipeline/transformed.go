package pipeline

import (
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
func (m matcher) checkKey(columns ...job.Column) error {
	for _, c := range columns {
		holds := c.Discovered && (m.transformed.Covers(c.Path) || m.transformed.Inside(c.Path) != nil)
		if holds && slices.ContainsFunc(m.table.KeyNames(), func(name string) bool { return strings.EqualFold(name, c.Name) }) {
			return fault.Invalidf("key column %s holds the plain value of the field %q, which the job now transforms, in whole or in part: "+
				"to go on filling it, name that field for that column too; otherwise give the table another key", c.Name, fieldName(c))
		}
	}
	return nil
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
