// Package sink is what the pipeline writes to. Its subpackages are the writers.
//
// To add a writer: add its type to job.Writer and its keys in jobfile/writer.go. Implement sink.Sink, with
// sink/stream as the small example, and open it in pipeline/open.go. A target that cannot commit a checkpoint with
// its rows keeps it in sink.CheckpointStore.
package sink

import (
	"context"

	"ferry/shared/data/record"
)

// Sink is one claim's hold on a target. Opening one fences off every earlier claim of the
// same load; after that their calls fail with fault.ErrFenced. One goroutine calls it.
type Sink interface {
	// Checkpoint returns what the load's last commit stored, nil if there was none, and whether Finish has completed.
	Checkpoint() (checkpoint []byte, finished bool)

	// Finishing reports whether an earlier claim had begun Finish, so that nothing but Finish is left to call.
	Finishing() bool

	// Key returns the places in a row of the columns of a unique key of the target, or nil if rows carry none.
	Key() []int

	// Begin readies the target once the first page has arrived. Every claim calls it; what must happen
	// once in a load (preSql, creating tables) happens once. The sample shapes a table that is created.
	Begin(ctx context.Context, sample [][]record.Value) error

	// NewBatch returns an empty batch. It must not be called before Begin.
	NewBatch() Batch

	// Write queues a batch, which may have no rows, and blocks only while every connection is busy.
	// Batches commit in the order of these calls, and none commits after one has failed.
	// An error may be that of an earlier batch.
	Write(ctx context.Context, b Batch, c Commit) error

	// Flush waits until every queued batch has committed or failed.
	Flush(ctx context.Context) error

	// Finish completes a load that succeeded (swap, postSql), once.
	Finish(ctx context.Context) error

	// Notes returns what the run's result should tell the user about the target. It works after Close too.
	Notes() []string

	// Close abandons what is not committed and releases every goroutine, lock and connection.
	Close()
}

// Batch collects the rows of whole pages.
type Batch interface {
	// Add converts a row and keeps none of its slice. A rejected row is not added.
	Add(row []record.Value) *record.Reject

	// Full reports whether the batch is big enough to write.
	Full() bool
}

// Commit ties a batch to the pipeline's progress. Its methods are called for one batch
// at a time, after every earlier batch has committed.
type Commit interface {
	// BeforeCommit is told what became of the rows, and returns the checkpoint to commit with them.
	// It is called again if the transaction is retried. An error rolls the batch back.
	BeforeCommit(ctx context.Context, r Result) (checkpoint []byte, err error)

	// AfterCommit is called once, when the last BeforeCommit has taken effect. An error stops the batches behind it.
	AfterCommit() error
}

// Result is what became of a batch's rows. Each is refused, inserted, updated or unchanged.
type Result struct {
	Refused []Refusal // In order.

	Inserted, Updated, Unchanged int
	Older                        int // Of the unchanged, those whose row has a higher version.
}

// Refusal is a row that the target did not take.
type Refusal struct {
	Row int // Among the rows added to the batch, from 0.
	record.Reject

	// Ignored is set when the job asked for the row to be dropped (insert ignore): it is filtered, not dirty.
	Ignored bool
}

// CheckpointStore keeps a load's progress outside the target, for targets that cannot keep it with their rows.
// Both methods fail with fault.ErrFenced when a later claim owns the run. That is such a target's only fence,
// so neither may answer from memory.
type CheckpointStore interface {
	// Load returns what was last saved for this load, or nil.
	Load(ctx context.Context) ([]byte, error)

	Save(ctx context.Context, data []byte) error
}

// Claim says which load a sink works on, and with what right.
type Claim struct {
	Job    string
	LoadID string // Random; kept when a run resumes and renewed when it starts afresh.
	Fence  int64  // Higher than that of every earlier claim on the load.

	Checkpoints CheckpointStore

	// HistoryDays is how long the run may be retried or replayed, where that is known. The target keeps its checkpoint at least so long.
	HistoryDays int
}

// ResumableDays is how long a load's checkpoint, and what that names, is kept. After that its run cannot be continued or replayed.
// It has a floor because other deployments and local runs may share the ledger.
func (c Claim) ResumableDays() int { return max(c.HistoryDays, 400) }
