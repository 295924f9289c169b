// Package store keeps a deployment's jobs, runs and backfills in one DynamoDB table, which is also its queue.
//
// Every change reads an item, applies one of package run's transitions and writes the whole item back on
// condition that its revision is the one read. Indexes other than the queue may lag: they are used for
// hints and listings, never for decisions. Package scheduling takes those.
package store

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"ferry/shared/base/clock"
)

// The outcomes that callers branch on.
var (
	ErrNotFound = errors.New("not found")
	ErrExists   = errors.New("already exists")
	ErrNoSlot   = errors.New("every runner slot is taken")
)

// UnreadableError is an item that is damaged or was written by a later release.
type UnreadableError struct {
	Item  string
	Newer bool
	Cause error
}

func (e *UnreadableError) Error() string { return fmt.Sprintf("cannot read %s: %v", e.Item, e.Cause) }
func (e *UnreadableError) Unwrap() error { return e.Cause }

// Options are a store's settings. The zero value of each is its default.
type Options struct {
	Clock       clock.Clock
	HistoryDays int // How long ended runs are kept.
	Slots       int // How many runners may work at once.
}

// Store is one deployment's table. It is safe for concurrent use.
type Store struct {
	db      client
	table   string
	clock   clock.Clock
	history time.Duration
	slots   int

	// claimed is the run that was last saved under a lease. Its runner saves it again without reading it first.
	claimed atomic.Pointer[item]
}

// New returns the store in a table.
func New(cfg aws.Config, table string, o Options) *Store {
	if o.Clock == nil {
		o.Clock = clock.System{}
	}
	return &Store{
		db: newClient(cfg), table: table, clock: o.Clock,
		history: time.Duration(cmp.Or(o.HistoryDays, 30)) * 24 * time.Hour, slots: cmp.Or(o.Slots, 5),
	}
}

// Now returns the time by the store's clock.
func (s *Store) Now() time.Time { return s.clock.Now().UTC().Truncate(time.Microsecond) }
