// Package pipeline runs a job: the same code in Lambda and under ferry run.
//
// A guard fails a run before it does harm. Add one in guard.go, to guardCommit or guardFinish, with a row in
// guard_test.go. One that looks at the first pages goes in prepare.go, and one that must ask the database in
// sink/mysql.
package pipeline

import (
	"context"
	"io"
	"log/slog"
	"time"

	"ferry/shared/base/blob"
	"ferry/shared/base/clock"
	"ferry/shared/base/secret"
	"ferry/shared/data/tally"
	"ferry/shared/job"
	"ferry/shared/sink"
)

// Run is one claim on a run of a job.
type Run struct {
	Job   *job.Job
	ID    string
	Claim sink.Claim

	Cyctime  time.Time         // The base of every time parameter.
	Params   map[string]string // They override the job's own.
	Literals map[string]string // Parameters from outside, such as an event's, which are never expanded.
	Backfill bool              // Leaves the incremental cursor alone.

	// AcceptedRemoval is how many rows a person has agreed to lose. maxShrink applies to the rest of the table.
	AcceptedRemoval int64

	// Known is what earlier claims reported. It exposes a ledger that has lost this load.
	Known tally.Result

	// Replay, when set, loads the run's dirty records instead of calling the API.
	Replay *Replay

	wrapSink  func(*resolvedJob, sink.Sink) sink.Sink // Set by Rows.
	unwritten *job.MySQL                              // The writer that List or Rows has taken out of the job.

	readsAll bool // As a diff does, whatever the cursor says.
}

// Replay is a request to load a run's dirty records.
type Replay struct {
	ID        string `json:"id"`                  // Random; a claim with the same ID continues this replay.
	Overwrite bool   `json:"overwrite,omitempty"` // Also over rows that may be newer.
}

// Env is what a run may use of the place where it runs.
type Env struct {
	Clock    clock.Clock
	Log      *slog.Logger // Expected to redact with Redactor.
	Redactor *secret.Redactor
	Secrets  secret.Source
	Files    blob.Store // The owner's place: dirty/, state/ and private/ go under it.
	Stdout   io.Writer  // For streamwriter.

	// Hosted denies the job this machine's files and link-local addresses.
	Hosted bool

	// RDSToken signs in to a database with IAM. The address is host:port.
	RDSToken func(ctx context.Context, address, user string) (string, error)

	// InterceptQuery, when set, is asked for the rows of each query of forEach, to record them or to give recorded ones.
	InterceptQuery func(query string, run func() ([]string, error)) ([]string, error)

	// OpenSink, when set, stands in for the job's writer, so that a test can make many runs with no database.
	OpenSink func(sink.Claim) sink.Sink

	// Stop, once closed, asks the run to commit what it has and return ErrStopped. Closed from the
	// start, it fences off earlier claims and completes a load that they had finished, but fetches nothing.
	Stop <-chan struct{}

	// Progress, when set, is called after each commit. It must not block.
	Progress func(tally.Result)
}
