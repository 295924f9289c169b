package pipeline

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"ferry/shared/base/fault"
	"ferry/shared/data/keyset"
	"ferry/shared/data/tally"
	"ferry/shared/sink"
	"ferry/shared/sink/mysql"
	"ferry/shared/source"
)

// DiffResult is how a table differs from its source.
type DiffResult struct {
	Table   string      `json:"table"`
	Key     []string    `json:"key"`
	Read    int64       `json:"read"`
	Missing Differences `json:"missing"` // Records that have no row, or only a marked one.
	Stale   Differences `json:"stale"`   // Rows with other values than their records.
	Extra   Differences `json:"extra"`   // Rows that have no record.
	Dirty   Differences `json:"dirty"`   // Records that the table cannot take.
	Notes   []string    `json:"notes,omitempty"`
}

// Differences is how many there are of one kind, with the first few.
type Differences struct {
	Count    int64    `json:"count"`
	Examples []string `json:"examples,omitempty"`
}

// Count returns the number of differences of every kind.
func (r DiffResult) Count() int64 {
	return r.Missing.Count + r.Stale.Count + r.Extra.Count + r.Dirty.Count
}

// Diff reads the whole source of a sync job and compares it with the table. It writes as little as Preview does.
func Diff(ctx context.Context, run Run, env Env, examples int) (DiffResult, error) {
	result, err := diff(ctx, run, env, examples)
	return result, env.Redactor.Error(err)
}

func diff(ctx context.Context, run Run, env Env, examples int) (DiffResult, error) {
	if run.Job.Sync == nil || run.Job.Sync.Writer.MySQL == nil {
		return DiffResult{}, fault.Invalidf("job %s loads no table, so there is nothing to compare", run.Job.Name)
	}
	if poll := run.Job.Sync.Reader.Poll; poll != nil && poll.Stream {
		return DiffResult{}, fault.Invalidf("job %s polls without end, so its source cannot be read whole", run.Job.Name)
	}
	run.readsAll, run.Claim = true, sink.Claim{LoadID: rand.Text()}
	j, err := resolve(ctx, run, env)
	if err != nil {
		return DiffResult{}, err
	}
	if j.program.Plan() != nil {
		return DiffResult{}, fault.Invalidf("the transformSql of job %s spans rows, which takes a staging table, and a diff writes nothing: run the job and read its counts", run.Job.Name)
	}
	table, err := mysql.OpenToCompare(ctx, *j.sync.Writer.MySQL, j.tableOptions())
	if err != nil {
		return DiffResult{}, err
	}
	defer table.Close()
	if err := cmp.Or(j.startComparing(ctx, table), j.findTimedSets(ctx)); err != nil {
		return DiffResult{}, err
	}
	d := &differ{
		presence: j.newPresence(table, &gaps{}, false), examples: examples, differing: map[uint64]difference{},
		DiffResult: DiffResult{Table: table.Name()},
	}
	defer d.known.Close()
	if d.key != nil {
		err = d.readSource(ctx, d.comparePage)
	}
	if d.Key = table.KeyNames(); d.key == nil {
		d.Read = 0
		err = d.compareWholeRows(ctx)
	} else if err == nil {
		err = d.scanTable(ctx)
	}
	if !d.complete || d.gaps.Keyless > 0 || d.gaps.Unplaced {
		d.Notes = append(d.Notes, "the read does not cover every row of the table, so some extra rows may not be listed")
	}
	for _, field := range j.matcher.unmatched {
		if table.AddsColumns() {
			d.add(&d.Stale, func() string { return "the table has no column yet for the field " + field })
		}
	}
	return d.DiffResult, cmp.Or(err, d.known.Err())
}

// differ is one diff under way.
type differ struct {
	*presence
	DiffResult
	examples int

	known     keyset.Set
	differing map[uint64]difference
	shown     []shownDifference
}

// difference is what the last record with a key has shown.
type difference uint8

const (
	rowMissing difference = iota + 1
	rowStale
	rowFlagged // The record came before, and has since been flagged.
)

type shownDifference struct {
	hash uint64
	kind difference
	text string
}

func (d *differ) readSource(ctx context.Context, compare func(context.Context, source.Page) error) error {
	pages := d.prefetch(ctx, sourceOptions{requests: d.sync.Speed.Requests, key: d.key, keyPaths: d.keyPaths(d.key), trace: func(string) {}})
	defer pages.close()
	var skips tally.Result
	for {
		page, ok := pages.next(nil)
		if !ok {
			break
		}
		d.Read += int64(len(page.Records))
		d.countSkips(&skips, page.Skipped)
		if err := d.matchPage(ctx, page); err != nil {
			return err
		}
		if err := compare(ctx, page); err != nil {
			return err
		}
	}
	if !errors.Is(pages.err, io.EOF) {
		return pages.err
	}
	if skips.Skipped > 0 {
		d.Notes = append(append(d.Notes, fmt.Sprintf("the rows of %d skipped parents or slices were not compared", skips.Skipped)), skips.Notes...)
	}
	if pages.outcome.Status != source.Confirmed {
		d.Notes = append(d.Notes, "the read may have missed records, whose rows then count as extra: "+pages.outcome.Reason)
	}
	return nil
}

func (d *differ) comparePage(ctx context.Context, page source.Page) error {
	if d.key = d.table.Key(); d.key == nil {
		return errors.New(`no field that "*" has found fills the key`) // The diff starts again, by whole rows.
	}
	d.Key = d.table.KeyNames()
	for records := range slices.Chunk(page.Records, maxListed) {
		rows := d.table.NewBatch()
		for _, rec := range records {
			row, keep, reject := d.row(rec, page.Params)
			d.addRecord(rec, page.Params, row, keep, reject)
			if keep {
				reject = rows.Add(row)
			}
			if reject != nil {
				d.add(&d.Dirty, func() string { return fmt.Sprintf("%s, in %s", reject.Error(), rec.JSON) })
			}
		}
		d.learn()
		if err := d.table.Compare(ctx, rows, d.compared); err != nil {
			return err
		}
	}
	d.addEnds(page.Ended)
	d.learn()
	return nil
}

func (d *differ) learn() {
	for _, hash := range d.observations {
		key := hash &^ observationBits
		switch observation(hash & observationBits) {
		case recordFlagged:
			if d.known.Has(key) {
				d.differing[key] = rowFlagged
			}
		case recordSeen:
			if d.differing[key] == rowFlagged {
				delete(d.differing, key)
			}
		}
		d.known.Add(hash)
	}
	d.observations = d.observations[:0]
}

func (d *differ) compared(row mysql.Difference) {
	hash, kind, text := recordSeen.of(row.Key), rowMissing, ""
	switch {
	case d.differing[hash] == rowFlagged:
		return
	case row.Column != "":
		kind, text = rowStale, ", in column "+row.Column
	case !row.Missing:
		delete(d.differing, hash)
		return
	}
	d.differing[hash] = kind
	// Spare examples stand in for those that a later record with the same key makes void.
	if room := 4 * d.examples; d.shownOf(kind) < room {
		d.shown = append(d.shown, shownDifference{hash, kind, d.spell(row.Key) + text})
	}
}

func (d *differ) shownOf(kind difference) (n int) {
	for _, shown := range d.shown {
		if shown.kind == kind {
			n++
		}
	}
	return n
}

func (d *differ) spell(key []byte) string { return strings.Join(d.Key, ",") + " = " + string(key) }

func (d *differ) add(to *Differences, example func() string) {
	if to.Count++; len(to.Examples) < d.examples {
		to.Examples = append(to.Examples, d.env.Redactor.Excerpt(example()))
	}
}

func (d *differ) scanTable(ctx context.Context) error {
	err := d.table.ScanRows(ctx, d.scanFor(&d.known), func() { d.Extra, d.Missing = Differences{}, Differences{} }, func(row mysql.StoredRow) error {
		status, known := d.statusOf(&d.known, row), d.differing[recordSeen.of(row.Key)]
		if known == rowFlagged {
			status = mysql.Gone
		}
		switch {
		case status == mysql.Gone && !row.Marked:
			d.add(&d.Extra, func() string { return d.spell(row.Key) })
		case status == mysql.Present && row.Marked && known != rowMissing:
			delete(d.differing, recordSeen.of(row.Key))
			d.add(&d.Missing, func() string { return d.spell(row.Key) + ", which is marked as deleted" })
		}
		return nil
	})
	kinds := map[difference]*Differences{rowMissing: &d.Missing, rowStale: &d.Stale, rowFlagged: {}}
	for _, shown := range d.shown {
		if to := kinds[shown.kind]; d.differing[shown.hash] == shown.kind && len(to.Examples) < d.examples {
			d.add(to, func() string { return shown.text })
			delete(d.differing, shown.hash)
		}
	}
	for _, kind := range d.differing {
		kinds[kind].Count++
	}
	return err
}
