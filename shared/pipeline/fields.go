package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"ferry/shared/base/fault"
	"ferry/shared/base/terminal"
	"ferry/shared/data/state"
	"ferry/shared/job"
	"ferry/shared/sink/mysql"
)

// Records whose keys are data would otherwise swell the checkpoint.
const (
	maxUnmapped    = 200
	maxFieldLength = 100
)

// fields is what a load has seen of its records' shape.
type fields struct {
	Found    map[string]int64    `json:"found,omitempty"`   // How many records had each column.
	Matched  map[string]job.Path `json:"matched,omitempty"` // The field of each column that "*" fills.
	Unmapped []string            `json:"unmapped,omitempty"`
	// New is those of them that the last successful run had not met. A claim that
	// follows a crash cannot work that out, as this run may by then be the last.
	New []string `json:"new,omitempty"`

	OfFlag []string `json:"ofFlag,omitempty"` // The fields of deletes.when that a record had.
	Taken  []string `json:"taken,omitempty"`  // With deletes.when, the fields that columns took from a record, as the columns spell them.

	Altering []mysql.Alteration `json:"altering,omitempty"` // Changes to the table that this load may have made.
	Altered  []mysql.Alteration `json:"altered,omitempty"`  // Those that it has.
	Unfilled []string           `json:"unfilled,omitempty"` // Columns that the table had and earlier runs did not write, in rows that this one does not read.

	Outdated bool   `json:"outdated,omitempty"` // A change to the columns has outdated rows that the load had written.
	Repairs  string `json:"repairs,omitempty"`  // As outdatedByOther, when the load began.
}

// with returns f with one page's counts added.
func (f fields) with(columns []job.Column, found []int64) fields {
	before := f.Found
	f.Found = make(map[string]int64, len(columns))
	maps.Copy(f.Found, before)
	for i, column := range columns {
		f.Found[column.Name] = before[column.Name] + found[i]
	}
	return f
}

// countFound counts the columns that the last record had.
func (j *resolvedJob) countFound(found []int64) {
	for column, had := range j.extractor.Found() {
		if had {
			found[column]++
		}
	}
}

func (j *resolvedJob) mergeUnmapped(known, more []string) []string {
	merged := slices.Clone(known)
	for _, name := range more {
		name = terminal.Cut(j.env.Redactor.String(name), maxFieldLength)
		if len(merged) < maxUnmapped && !slices.Contains(merged, name) {
			merged = append(merged, name)
		}
	}
	return merged
}

// unmapped returns the fields that have been met and no column takes.
func (j *resolvedJob) unmapped() []string {
	if j.matcher.started {
		return j.matcher.unmatched
	}
	return j.extractor.Unmapped()
}

// recordFields adds to the pending checkpoint the fields that "*" has matched, those that no column takes, and the columns that are new.
func (l *loader) recordFields() {
	f := &l.pending.Fields
	if l.matcher.started {
		f.Matched = l.matchedPaths()
	}
	f.Unmapped = l.mergeUnmapped(f.Unmapped, l.unmapped())
	f.New = slices.DeleteFunc(slices.Clone(f.Unmapped), func(name string) bool { return slices.Contains(l.shape.Unmapped, name) })
	if l.results == nil {
		f.Taken = l.withTakenFields(f.Taken)
	}
	l.recordNewColumns(f)
	l.note(&l.pending.Result, l.matcher.withheldNote()...)
}

// expectedColumns returns the places of the columns that nearly every record of earlier runs had.
func (l *loader) expectedColumns() []int {
	var places []int
	for i, column := range l.columns {
		if !column.Optional && slices.Contains(l.shape.Usual, column.Name) {
			places = append(places, i)
		}
	}
	return places
}

// readsPart reports whether a run reads only what is new, so that its few records need not be typical.
func (j *resolvedJob) readsPart() bool {
	return j.sync.Reader.Incremental != nil || j.run.Job.UsesTime
}

// Sizes of a run from which its records say something, and say it surely.
const someRecords, manyRecords = 20, 1000

// absence is what is known of an expected field that none of a run's first records has.
type absence struct {
	records  int64 // So many lack it now.
	lacked   int64 // So many did in a whole earlier run.
	replaced bool  // Each missing field has a new one that could stand for it.
	part     bool  // As readsPart.
	ordinary bool  // The run reads only changes, and they have no new field.
}

// looksRenamed tells a field that the API has renamed or dropped from a few sparse records.
func (a absence) looksRenamed() bool {
	unusual := a.records > 2*a.lacked
	if a.replaced {
		return unusual || a.records >= manyRecords
	}
	if a.ordinary && a.lacked > 0 { // Some records go without it, and all changes may be of that kind, as new tickets lack closedAt.
		return false
	}
	return unusual && (!a.part || a.records >= someRecords)
}

// checkRenamed looks at the expected columns that none of the first records has. For each column, lacking says how many could have had it.
func (l *loader) checkRenamed(missing []int, lacking []int64, records int) error {
	missing = slices.DeleteFunc(missing, func(place int) bool { return lacking[place] == 0 })
	fresh := slices.DeleteFunc(l.mergeUnmapped(nil, l.extractor.Unmapped()), func(name string) bool { return slices.Contains(l.shape.Unmapped, name) })
	for _, place := range missing {
		a := absence{
			records: lacking[place], lacked: l.shape.Lacked[l.columns[place].Name],
			replaced: len(fresh) >= len(missing), part: l.readsPart(), ordinary: len(fresh) == 0 && l.leavesOlderRows(),
		}
		if a.looksRenamed() {
			return l.renamedField(place, records)
		}
	}
	return nil
}

func (l *loader) renamedField(place, records int) error {
	column := l.columns[place]
	return fault.Permanent(fmt.Errorf("the records of the last successful run had the field %q, and none of the first %d records has it now%s; "+
		`nothing was written: correct the reader's column if the field was renamed, or write it as {"name": %[1]q, "optional": true}`,
		column.Name, records, nearest(column, l.extractor.Unmapped())))
}

// fieldColumns returns the places of the columns that take from the record, unless all of them are optional.
func fieldColumns(columns []job.Column) []int {
	var places []int
	needed := false
	for i, column := range columns {
		if column.Constant == nil && !column.FromParent {
			places, needed = append(places, i), needed || !column.Optional
		}
	}
	if !needed {
		return nil
	}
	return places
}

func (j *resolvedJob) noField(records int) error {
	const shown = 12
	others, have := j.mergeUnmapped(nil, j.extractor.Unmapped()), ""
	if len(others) > 0 {
		have = " (they have " + strings.Join(others[:min(shown, len(others))], ", ") + ")"
	}
	return fault.Permanent(fmt.Errorf("none of the first %d records has any of the reader's columns%s; "+
		"nothing was written: check the path to the records, and the columns' names and letter case", records, have))
}

// nearest names the fields most like a column's, as a clause to append.
func nearest(column job.Column, candidates []string) string {
	if len(candidates) == 0 {
		return ""
	}
	want := strings.ToLower(strings.Join(column.Path, "."))
	distance := func(name string) int { return levenshtein.ComputeDistance(want, strings.ToLower(name)) }
	sorted := slices.SortedStableFunc(slices.Values(candidates), func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	return " (nearest fields: " + strings.Join(sorted[:min(3, len(sorted))], ", ") + ")"
}

// fieldNotes tells of columns that no record had, and of columns and fields that are new since the last successful run.
func (l *loader) fieldNotes() []string {
	done := l.lastCommit()
	if done.Read == 0 {
		return nil
	}
	notes := l.absentColumns(done.Fields, done.Read)
	notes = append(notes, l.unfilledNote(done.Fields.Unfilled)...)
	return append(notes, unmappedNote(done.Fields.New)...)
}

func unmappedNote(names []string) []string {
	if len(names) == 0 {
		return nil
	}
	return []string{"the API sends fields that the job does not map: " + strings.Join(names, ", ")}
}

func (j *resolvedJob) absentColumns(f fields, records int64) []string {
	var notes []string
	for _, column := range j.columns {
		if f.Found[column.Name] == 0 && !column.Optional {
			notes = append(notes, fmt.Sprintf("column %q is in none of the %d records, so it is NULL%s", column.Name, records, nearest(column, f.Unmapped)))
		}
	}
	return notes
}

func (l *loader) saveShape(ctx context.Context, done checkpoint) error {
	shape := l.shape
	if shape.AtCap = done.Caps.Keys; l.movesCursor() && !done.Caps.Waits {
		shape.AtCap = 0
	}
	if done.Caps.Passed != nil {
		shape.Passed = done.Caps.Passed
	}
	if shape.OutdatedBy == done.Fields.Repairs {
		shape.OutdatedBy = ""
	}
	if done.Read > 0 {
		l.learnFields(&shape, done)
	}
	if done.Read > 0 || done.Deleted > 0 {
		shape.Sample = l.sampleTable(ctx, done, shape.Written)
	}
	if identityText(shape) == identityText(l.shape) {
		return nil
	}
	return shape.Save(ctx, l.env.Files, l.run.Job.Name)
}

// learnFields gives a shape what a load has seen of its records.
func (l *loader) learnFields(shape *state.Shape, done checkpoint) {
	shape.Usual, shape.Lacked, shape.Unmapped = nil, map[string]int64{}, l.mergeUnmapped(l.shape.Unmapped, done.Fields.Unmapped)
	if done.Fields.Matched != nil {
		shape.Matched = done.Fields.Matched
	}
	shape.Written = l.writtenColumns(shape.Matched)
	records := cmp.Or(done.Staging.Read, done.Read)
	for _, column := range l.columns {
		lacked := records - done.Fields.Found[column.Name]
		usual := lacked <= records/10
		if l.readsPart() && slices.Contains(l.shape.Usual, column.Name) {
			// A small run does not outweigh the earlier ones.
			usual, lacked = usual || records < manyRecords, max(lacked, l.shape.Lacked[column.Name])
		}
		if usual {
			shape.Usual = append(shape.Usual, column.Name)
		}
		if usual && lacked > 0 {
			shape.Lacked[column.Name] = lacked
		}
	}
}
