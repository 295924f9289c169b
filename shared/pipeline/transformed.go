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

// withhold leaves a column that "*" has filled as it is, if its field is now transformed.
func (j *resolvedJob) withhold(c job.Column) (withheld bool, _ error) {
	if !j.isTransformed(c) {
		return false, nil
	}
	if slices.ContainsFunc(j.matcher.table.KeyNames(), func(name string) bool { return strings.EqualFold(name, c.Name) }) {
		return false, fault.Invalidf("key column %s holds the plain value of the field %q, which the job now transforms: "+
			"to go on filling it, name the field once more, for that column; otherwise give the table another key", c.Name, fieldName(c))
	}
	j.matcher.fields.Exclude(c.Name, job.Column{})
	j.matcher.withheld = append(j.matcher.withheld, c.Name)
	return true, nil
}

func (m matcher) withheldNote() []string {
	if m.withheld == nil {
		return nil
	}
	return []string{"no longer filled: " + strings.Join(m.withheld, ", ") + "; the job now transforms the field, and older rows keep its plain value there: drop the column"}
}
