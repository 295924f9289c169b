package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/data/state"
	"ferry/shared/job"
	"ferry/shared/sink/mysql"
)

// recordNewColumns follows a change to the table, or to the columns that are written.
func (l *loader) recordNewColumns(f *fields) {
	if f.Altering != nil {
		made := l.table.Made(f.Altering)
		f.Outdated = f.Outdated || outdates(made) && l.lastCommit().Written > 0
		f.Altered, f.Altering = slices.Concat(f.Altered, made), nil
	}
	if l.shape.Written != nil && l.leavesOlderRows() {
		known := slices.Concat(l.shape.Written, addedColumns(f.Altered))
		f.Unfilled = slices.DeleteFunc(l.writtenColumns(f.Matched), func(name string) bool {
			return slices.ContainsFunc(known, func(other string) bool { return strings.EqualFold(name, other) })
		})
	}
}

// leavesOlderRows reports whether the table keeps rows of earlier runs that this one does not read again.
func (j *resolvedJob) leavesOlderRows() bool {
	table := j.sync.Writer.MySQL
	switch {
	case table == nil || table.Swap || mysql.Empties(*table, j.params.Show) || j.params.Uses(table.Table).Time:
		return false
	case j.follower != nil:
		return !j.fullRead && (j.cursors.stored.Value != "" || len(j.cursors.stored.Slices) > 0)
	}
	return j.run.Job.UsesTime
}

// writtenColumns returns the names of the table's columns that the job names, and of those that "*" has matched.
func (j *resolvedJob) writtenColumns(matched map[string]job.Path) []string {
	table := j.sync.Writer.MySQL
	if table == nil {
		return nil
	}
	names := j.program.Columns()
	if j.sync.Reader.AllFields {
		names = names[:len(j.sync.Reader.Columns)]
	}
	for i := range min(len(names), len(table.Columns)) {
		names[i] = table.Columns[i].Name
	}
	return append(names, slices.Sorted(maps.Keys(matched))...)
}

// findLoss looks for the table's rows, for the columns that earlier runs wrote and this one would add again, empty,
// and for those that someone else has. Rows that another load has outdated count as lost too.
func (j *resolvedJob) findLoss(ctx context.Context) (mysql.Loss, error) {
	if err := j.loadShape(ctx); err != nil {
		return "", err
	}
	table, shape := j.sync.Writer.MySQL, j.shape
	var columns []string
	if table.Create || j.sync.Reader.AllFields && table.NewColumns == job.AddColumns {
		columns = slices.DeleteFunc(slices.Clone(shape.Written), func(name string) bool {
			_, matched := shape.Matched[name]
			named := slices.ContainsFunc(table.Columns, func(c job.TableColumn) bool { return c.Name == name })
			return !named && (!matched || !j.sync.Reader.AllFields)
		})
	}
	for _, mark := range j.markColumn() {
		if _, had := shape.Sample.First[mark]; had && table.Create {
			columns = append(columns, mark)
		}
	}
	loss, err := mysql.FindLoss(ctx, *table, j.databaseOptions(), columns, shape.Sample)
	if j.outdatedByOther() != "" {
		loss = cmp.Or(loss, mysql.OutdatedRows)
	}
	return loss, err
}

// outdatedByOther returns the load whose outdated rows this one must repair. Its own are left to the next, also after a crash.
func (j *resolvedJob) outdatedByOther() string {
	if j.shape.OutdatedBy == j.run.Claim.LoadID {
		return ""
	}
	return j.shape.OutdatedBy
}

// reliesOnRows reports whether later runs skip the records that have rows, and would repair those rows by reading everything.
func (l *loader) reliesOnRows(c checkpoint) bool {
	table := l.sync.Writer.MySQL
	skips := l.follower != nil && !l.sync.Reader.Incremental.KeepEmpty || c.Visits.Versions != nil
	return l.table != nil && skips && len(table.PostSQL) == 0 && (table.Mode == job.Update || table.Mode == job.Replace)
}

// markOlderRows has the next load read everything if some changes outdate rows. It comes before they are made, as this load may never end.
func (l *loader) markOlderRows(ctx context.Context, planned []mysql.Alteration) error {
	if !outdates(planned) || !l.reliesOnRows(l.pending) {
		return nil
	}
	l.shape.OutdatedBy = l.run.Claim.LoadID
	return l.shape.Save(ctx, l.env.Files, l.run.Job.Name)
}

// markColumn returns the column in which deletes are marked, if there is one.
func (j *resolvedJob) markColumn() []string {
	if deletes := j.deletes(); deletes != nil && deletes.Mark {
		return []string{deletes.Column}
	}
	return nil
}

// sampleTable returns the sample by which findLoss knows an emptied column, if reading everything again would fill it.
// A column that is missing keeps its part, for when it comes back.
func (l *loader) sampleTable(ctx context.Context, done checkpoint, written []string) (none state.Sample) {
	const minRows, maxRows, maxBytes = 10, 1000, 8 << 20
	table, earlier := l.sync.Writer.MySQL, l.shape.Sample
	if !l.reliesOnRows(done) {
		return none
	}
	columns := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Concat(written, l.markColumn()), maps.Keys(earlier.First)))))
	rows := min(max(maxBytes*max(done.Read, 1)/max(done.Bytes, 1), minRows), maxRows)
	sample, err := mysql.SampleColumns(ctx, *table, l.databaseOptions(), columns, rows)
	if err != nil {
		l.env.Log.Warn("the table was not sampled, so the next run cannot tell if a column has lost its values", "error", err)
	}
	if len(sample.First) == 0 {
		return none
	}
	for i, column := range l.program.Output() { // A constant may be a flag, which others set in every row.
		if column.Constant != nil && i < len(written) {
			sample.First[written[i]] = state.Values{Variety: min(sample.First[written[i]].Variety, 1)}
			delete(sample.Last, written[i])
		}
	}
	sample.First, sample.Last = collect.Merge(earlier.First, sample.First), collect.Merge(earlier.Last, sample.Last)
	return sample
}

func outdates(changes []mysql.Alteration) bool {
	return slices.ContainsFunc(changes, func(a mysql.Alteration) bool { return a.Outdates })
}

func addedColumns(changes []mysql.Alteration) (names []string) {
	for _, change := range changes {
		if change.From == "" && !slices.Contains(names, change.Column) {
			names = append(names, change.Column)
		}
	}
	return names
}

// alterationNotes sums up a load's changes to the table, so that it does not matter which batches brought them.
func alterationNotes(changes []mysql.Alteration, done checkpoint) (notes []string) {
	added, widened := addedColumns(changes), map[string]mysql.Alteration{}
	if added != nil {
		slices.Sort(added)
		rows := "rows that this run did not read"
		if done.hasOutdatedRows() && slices.ContainsFunc(changes, func(a mysql.Alteration) bool { return a.From == "" && a.Outdates }) {
			rows = "rows that this run wrote before that, or did not read,"
		}
		notes = append(notes, "added to the table: "+strings.Join(added, ", ")+"; "+rows+" hold NULL there until the next full read")
	}
	for _, change := range changes {
		if first, again := widened[change.Column]; again {
			change.From, change.Outdates = first.From, change.Outdates || first.Outdates
		}
		if change.From != "" {
			widened[change.Column] = change
		}
	}
	for _, name := range slices.Sorted(maps.Keys(widened)) {
		change := widened[name]
		switch note := fmt.Sprintf("column %s was widened from %s to %s", name, change.From, change.To); {
		case slices.Contains(added, name) && (!change.Outdates || !done.hasOutdatedRows()): // As if it had been added with this type.
		case change.Outdates && done.SecondReadAll && !done.hasOutdatedRows():
			notes = append(notes, note+"; the source was read again, to give its rows the API's spelling")
		case change.Outdates:
			notes = append(notes, note+"; older rows have MySQL's spelling of their values until the next full read")
		default:
			notes = append(notes, note)
		}
	}
	return notes
}

func (j *resolvedJob) unfilledNote(names []string) []string {
	if len(names) == 0 {
		return nil
	}
	remedy := "a backfill of their dates"
	if j.follower != nil {
		remedy = "the next full read, which `ferry cursor JOB --reset` asks for"
	}
	return []string{fmt.Sprintf("new in the job: %s; rows from earlier runs hold NULL or a default there until %s", strings.Join(names, ", "), remedy)}
}
