package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/data/record"
	"ferry/shared/data/transform"
	"ferry/shared/job"
)

func (j *resolvedJob) compileFlag() (err error) {
	if deletes := j.deletes(); deletes != nil && deletes.When != "" {
		if j.flag, err = transform.CompileCondition(deletes.When, transform.Options{Zone: j.run.Job.Zone, Now: j.env.Clock.Now(), Params: j.params}); err != nil {
			return fmt.Errorf("deletes.when: %w", err)
		}
	}
	return nil
}

// checkFlag reports whether the API says that a record is deleted. One of which that cannot be told is dirty.
func (j *resolvedJob) checkFlag(rec record.Record) (bool, *record.Reject) {
	if j.flag == nil {
		return false, nil
	}
	flagged, err := j.flag.Holds(rec.JSON)
	if err != nil {
		return false, &record.Reject{Category: record.Transform, Cause: "deletes.when: " + err.Error()}
	}
	return flagged, nil
}

func (j *resolvedJob) isFlagged(rec record.Record) bool {
	flagged, _ := j.checkFlag(rec)
	return flagged
}

// withFlagFields adds to some names those of the condition's fields that any of some records has.
func (j *resolvedJob) withFlagFields(names []string, records []record.Record) []string {
	if j.flag == nil {
		return names
	}
	for _, path := range j.flag.Fields() {
		has := func(rec record.Record) bool { return record.Lookup(rec.JSON, path).Exists() }
		if name := dotted(path); !slices.Contains(names, name) && slices.ContainsFunc(records, has) {
			names = append(slices.Clip(names), name)
		}
	}
	return names
}

// withTakenFields adds to some names those of the fields that columns have taken from a record.
func (j *resolvedJob) withTakenFields(names []string) []string {
	if j.flag == nil {
		return names
	}
	for i, column := range j.columns {
		if name := dotted(column.Path); j.extractor.Met(i) && !column.FromParent && !slices.Contains(names, name) {
			names = append(slices.Clip(names), name)
		}
	}
	return names
}

// checkFlagFields fails a run whose condition has a field's name as a column might spell it, and so never holds.
// A field that is merely absent is no fault, as many APIs send the flag only with deleted records.
// Nor is a condition with both spellings, which the streams of a source may share.
func (j *resolvedJob) checkFlagFields(c checkpoint) error {
	if j.flag == nil || c.Deletes.Flagged || c.Deletes.Unnamed {
		return nil
	}
	named, sent := collect.Map(j.flag.Fields(), dotted), slices.Concat(c.Fields.Unmapped, c.Fields.Taken)
	for _, name := range named {
		isAlike := func(field string) bool { return j.mayMisspell(name, field) }
		if slices.ContainsFunc(c.Fields.OfFlag, isAlike) {
			continue
		}
		const never = "deletes.when names the field %q, which no record has, so no row was deleted: "
		alike := slices.DeleteFunc(slices.Clone(sent), func(field string) bool { return !isAlike(field) })
		if len(alike) > 0 && !slices.ContainsFunc(alike, func(field string) bool { return slices.Contains(named, field) }) {
			return fault.Invalidf(never+"write %q, as the API does", name, alike[0])
		}
		if slices.Contains(c.Fields.Taken, name) && (j.sync.Reader.IgnoreCase || j.readsXML()) { // A column then takes other spellings too.
			return fault.Invalidf(never+"write it as the API does, in the same letter case and with no @ or prefix of XML", name)
		}
	}
	return nil
}

// mayMisspell reports whether a name could have been meant for a field. Nobody adds a sign by mistake, as in _deleted or @removed,
// but for the @ with which a column may spell an attribute of XML.
func (j *resolvedJob) mayMisspell(name, field string) bool {
	signs := "_$@"
	if j.readsXML() {
		signs = "_$"
	}
	addsSign := strings.IndexAny(name, signs) == 0 && !strings.HasPrefix(field, name[:1])
	return !addsSign && record.SnakeCase(name) == record.SnakeCase(field)
}

func dotted(path job.Path) string { return strings.Join(path, ".") }
