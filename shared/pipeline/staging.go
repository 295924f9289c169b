package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"ferry/shared/base/fault"
	"ferry/shared/data/record"
	"ferry/shared/data/tally"
	"ferry/shared/data/transform"
	"ferry/shared/sink"
	"ferry/shared/sink/mysql"
)

// A transformSql that spans rows makes a load of two parts, each exactly once. The first writes the source to a
// staging table and runs the steps that stay within it. The second takes over its checkpoint, and is an ordinary
// load of the target from the query's results, which are in results.go.

// stagingProgress is that load's part of the checkpoint.
type stagingProgress struct {
	Ended bool  `json:"ended,omitempty"` // The source has, with these counts.
	Read  int64 `json:"read,omitempty"`
	Dirty int64 `json:"dirty,omitempty"`
	Pages int64 `json:"pages,omitempty"`
	Bytes int64 `json:"bytes,omitempty"`

	Done stepPosition `json:"done,omitzero"` // Of the steps that feed the staging table.
}

// stepPosition is how many steps are complete, and how many rows of the next.
type stepPosition struct {
	Steps int   `json:"steps"`
	Rows  int64 `json:"rows"`
}

// balance keeps read = written + dirty + filtered, though records and rows are not one to one. Records that
// the query merges count as filtered, and rows that it adds as read.
func (c *checkpoint) balance() {
	if s := c.Staging; s.Ended {
		c.Read, c.Pages, c.Bytes = max(s.Read, c.Written+c.Dirty), s.Pages, s.Bytes
	} else {
		c.Written = 0
	}
	c.Filtered = c.Read - c.Written - c.Dirty
}

// queryResults returns the counts of the second part alone, in which a few dirty rows may stand for many records.
func (c checkpoint) queryResults() (results checkpoint) {
	if c.Staging.Ended {
		results.Dirty, results.DirtyExample = c.Dirty-c.Staging.Dirty, c.DirtyExample
		results.Read = results.Dirty + c.Written
	}
	return results
}

// stage does the first part, or what is left of it, and returns the checkpoint that it has reached.
// At its end the target has that checkpoint, and no later claim comes here.
func (j *resolvedJob) stage(ctx context.Context, target *mysql.Sink) (stored []byte, _ tally.Result, err error) {
	table := target.Staging()
	rows, err := table.Open(ctx, j.program.Plan().Columns())
	if err != nil {
		return nil, j.run.Known, err
	}
	stored, _ = rows.Checkpoint()
	l, err := j.newLoader(ctx, stagingSink{rows, j.program.Plan()}, stored)
	if err != nil {
		return nil, j.run.Known, err
	}
	if !l.pending.Staging.Ended {
		err = l.stageSource(ctx, rows)
	}
	if err == nil {
		err = l.runSteps(ctx, table, rows)
	}
	l.close()
	done := l.lastCommit()
	if err == nil {
		stored, err = json.Marshal(done)
	}
	if err == nil {
		err = target.SaveCheckpoint(ctx, stored)
	}
	return stored, done.Result, err
}

func (l *loader) stageSource(ctx context.Context, rows *mysql.Sink) error {
	if l.stopped() {
		return ErrStopped
	}
	outcome, err := l.prepareAndLoad(ctx)
	if err == nil {
		err = l.guardRead(ctx, outcome)
	}
	if err != nil {
		return err
	}
	c := l.lastCommit()
	l.note(&c.Result, l.notes...)
	c.Staging = stagingProgress{Ended: true, Read: c.Read, Dirty: c.Dirty, Pages: c.Pages, Bytes: c.Bytes}
	c.Position, c.SealedPosition = nil, nil
	return cmp.Or(rows.Write(ctx, rows.NewBatch(), stepCommit{l, c}), rows.Flush(ctx))
}

// runSteps runs the steps whose results go back into the staging table. A row that fails there fails the run,
// as the later steps would otherwise give wrong results without it.
func (l *loader) runSteps(ctx context.Context, table mysql.Staging, rows *mysql.Sink) error {
	if err := rows.Begin(ctx, nil); err != nil {
		return err
	}
	c := l.lastCommit()
	batch := &stagedBatch{Batch: rows.NewBatch()}
	write := func(at stepPosition) error {
		c.Staging.Done = at
		if batch.failure != nil {
			return batch.failure
		}
		if err := rows.Write(ctx, batch.Batch, stepCommit{l, c}); err != nil {
			return err
		}
		batch = &stagedBatch{Batch: rows.NewBatch()}
		return nil
	}
	visit := func(step *transform.Step, selected []string, after stepPosition) error {
		if reject := step.Take(selected, batch.add); reject != nil {
			return l.failedRow(reject, selected)
		}
		if !batch.Full() {
			return nil
		}
		if err := write(after); err != nil || !l.stopped() {
			return err
		}
		return ErrStopped
	}
	err := l.eachResult(ctx, table, transform.Intermediate, c.Staging.Done, visit, func(after stepPosition) error {
		return cmp.Or(write(after), rows.Flush(ctx)) // The next step selects these rows.
	})
	return cmp.Or(rows.Flush(ctx), err)
}

func (j *resolvedJob) failedRow(reject *record.Reject, selected []string) error {
	return fault.Permanent(fmt.Errorf("%w, for the row %s of an inner query: correct the query, and start a new run", reject, j.env.Redactor.Excerpt(selected[0])))
}

// eachResult visits the rows of the steps that have a role, after a position. It runs the scalar steps among them itself.
func (j *resolvedJob) eachResult(ctx context.Context, table mysql.Staging, role transform.Role, from stepPosition,
	visit func(step *transform.Step, selected []string, after stepPosition) error, stepEnded func(after stepPosition) error) error {
	steps := j.program.Plan().Steps()
	for i, step := range steps {
		wanted := func(s *transform.Step) bool { return s.Role == role }
		if step.Role == transform.Scalar && !slices.ContainsFunc(steps[max(i, from.Steps):], wanted) ||
			step.Role != transform.Scalar && (i < from.Steps || !wanted(step)) {
			continue
		}
		at := stepPosition{Steps: i}
		err := table.Select(ctx, step.SQL, func(selected []string) error {
			if step.Role == transform.Scalar {
				if reject := step.Take(selected, nil); reject != nil {
					return j.failedRow(reject, selected)
				}
			} else if at.Rows++; i > from.Steps || at.Rows > from.Rows {
				return visit(step, selected, at)
			}
			return nil
		})
		if err == nil && wanted(step) {
			err = stepEnded(stepPosition{Steps: i + 1})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// stepCommit commits a checkpoint with staged rows.
type stepCommit struct {
	loader *loader
	next   checkpoint
}

func (c stepCommit) BeforeCommit(_ context.Context, r sink.Result) ([]byte, error) {
	if r.Refused != nil {
		return nil, refusedByStaging(&r.Refused[0].Reject)
	}
	return json.Marshal(c.next)
}

func (c stepCommit) AfterCommit() error {
	c.loader.setCommitted(c.next)
	return nil
}

func refusedByStaging(reject *record.Reject) error {
	return fault.Permanent(fmt.Errorf("transformSql cannot store a row: %w", reject))
}

// stagingSink takes the reader's rows, and writes what the plan makes of each.
type stagingSink struct {
	*mysql.Sink
	plan *transform.Plan
}

func (s stagingSink) Key() []int { return nil }

func (s stagingSink) NewBatch() sink.Batch {
	return &stagedBatch{Batch: s.Sink.NewBatch(), plan: s.plan}
}

func (s stagingSink) Write(ctx context.Context, b sink.Batch, c sink.Commit) error {
	staged, ok := b.(*stagedBatch)
	if !ok {
		return errors.New("the batch is not one of this sink's")
	}
	if staged.failure != nil {
		return staged.failure
	}
	return s.Sink.Write(ctx, staged.Batch, sourceCommit{c})
}

// sourceCommit keeps the staged rows out of the run's counts.
type sourceCommit struct{ sink.Commit }

func (c sourceCommit) BeforeCommit(ctx context.Context, r sink.Result) ([]byte, error) {
	if r.Refused != nil {
		return nil, refusedByStaging(&r.Refused[0].Reject)
	}
	return c.Commit.BeforeCommit(ctx, sink.Result{})
}

type stagedBatch struct {
	sink.Batch
	plan    *transform.Plan
	made    []record.Value // The rows of one record, end to end.
	failure error
}

// Add stages all of a record's rows, or none.
func (b *stagedBatch) Add(row []record.Value) *record.Reject {
	width := 1
	b.made = b.made[:0]
	if reject := b.plan.Stage(row, func(staged []record.Value) { b.made, width = append(b.made, staged...), len(staged) }); reject != nil {
		return reject
	}
	for staged := range slices.Chunk(b.made, width) {
		b.add(staged)
	}
	return nil
}

func (b *stagedBatch) add(staged []record.Value) {
	if reject := b.Batch.Add(staged); reject != nil {
		b.failure = refusedByStaging(reject)
	}
}
