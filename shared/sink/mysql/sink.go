// Package mysql writes rows to a MySQL or MariaDB table: each batch once, in source order, and no value changed unnoticed.
//
// A batch commits in one transaction with its checkpoint, under the claim's fence. Values are
// converted by their column's type straight into the text of the statement.
package mysql

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"ferry/shared/base/hashset"
	"ferry/shared/sink"
	"ferry/shared/sink/mysqlconn"
)

// Sink is a claim's hold on a table. It implements sink.Sink.
type Sink struct {
	*settings
	ledger     ledger // Belongs to the earliest pending batch while there is one.
	opened     state
	layout     *layout // Nil while the table is yet to be created, and when the load is past its rows.
	bound      bool    // The layout is that of the table that takes the rows.
	strategy   strategy
	maxPending int // The most pending batches at once.

	pending []*pendingBatch // In order.
	idle    []*session
	spare   []*batch
	failure error

	queuedRows int // In this claim.

	snapshot   *snapshot // May be nil. It is set only while no batch is pending.
	oldLookups int       // Those that had been made when the last snapshot was dropped.
	tableRows  int       // As last estimated.

	roundedKeys      hashset.Set          // The hashes of recent keys that their columns cut or rounded.
	repeatedVersions map[uint64]time.Time // By the hash of a key, its newest version from an hour that the clocks repeat.

	zone        sessionZone
	zoneChecked time.Time

	background context.Context // Pending batches outlast the calls that start them.
	cancel     context.CancelFunc

	mu    sync.Mutex
	notes []string
}

// Checkpoint implements sink.Sink.
func (s *Sink) Checkpoint() (checkpoint []byte, finished bool) {
	return s.opened.Checkpoint, s.opened.Phase == phaseDone
}

// Finishing implements sink.Sink.
func (s *Sink) Finishing() bool { return s.opened.Phase == phaseSwap || s.opened.Phase == phasePost }

// Key implements sink.Sink.
func (s *Sink) Key() []int {
	if s.layout != nil {
		return s.layout.key
	}
	var places []int
	for i, c := range s.createdColumns() {
		if inKey(s.MySQL.Key, c.Name) {
			places = append(places, i)
		}
	}
	return places
}

// Notes implements sink.Sink. It is safe for concurrent use.
func (s *Sink) Notes() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.notes)
}

func (s *Sink) note(notes ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, note := range notes {
		if !slices.Contains(s.notes, note) {
			s.notes = append(s.notes, note)
		}
	}
}

// configure sets the sink up for the layout that it has been bound to.
func (s *Sink) configure(server mysqlconn.Server) {
	s.note(s.layout.warnings(s.settings)...)
	// LOAD DATA would take the digits of a number for the bytes of a BIT or a VECTOR, and make up a missing default without a warning.
	s.strategy.loadable.Store(server.LocalInfile && !server.IsTiDB() && !s.layout.writes("bit") && !s.layout.writes("vector") && len(s.layout.requiredButUnwritten()) == 0)
	s.maxPending = min(cmp.Or(s.Connections, defaultConnections), maxConnections)
	if !s.layout.transactional || s.layout.needsSerialInserts() {
		s.maxPending = 1
	}
}

// checkZone learns the offset that the server's zone has now, at most once a minute.
func (s *Sink) checkZone(ctx context.Context, sess *session) error {
	if !s.layout.writes("timestamp") || s.Clock.Now().Sub(s.zoneChecked) < time.Minute {
		return nil
	}
	if sess.variables != "" { // It has been given an offset.
		sess.close()
	}
	s.zoneChecked = s.Clock.Now()
	return sess.retry(ctx, func(bool) error {
		return sess.conn.Row(ctx, "SELECT TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), NOW()) * 60").Scan(&s.zone.seconds)
	})
}

// NewBatch implements sink.Sink.
func (s *Sink) NewBatch() sink.Batch {
	b := &batch{sink: s, maxRows: defaultBatchRows}
	switch {
	case s.queuedRows > longLoadRows:
		b.maxRows = longLoadBatchRows
	case s.strategy.mostlySkipped.Load():
		b.maxRows = readingBatchRows
	}
	if len(s.spare) > 0 {
		if spare := pop(&s.spare); spare.maxRows == b.maxRows {
			b = spare
		}
	}
	b.reset(s.zone)
	if b.text == nil && s.queuedRows >= b.maxRows { // Growing it row by row would allocate five times as much.
		b.text = make([]byte, 0, b.maxRows*bytesPerRow)
	}
	return b
}

// Write implements sink.Sink. The batch must not be used afterwards.
func (s *Sink) Write(ctx context.Context, rows sink.Batch, c sink.Commit) error {
	b, ok := rows.(*batch)
	if !ok {
		return errors.New("the batch is not one of this sink's")
	}
	b.indexKeys()
	s.queuedRows += len(b.rows)
	if err := s.refreshSnapshot(ctx, b.zone); err != nil {
		return err
	}
	if err := s.await(ctx, s.maxPending-1); err != nil {
		return err
	}
	if len(s.idle) == 0 && (len(b.rows) == 0 || !s.addSession(ctx)) {
		if err := s.await(ctx, len(s.pending)-1); err != nil {
			return err
		}
	}
	if s.failure = s.checkZone(ctx, s.idle[len(s.idle)-1]); s.failure != nil {
		return s.failure
	}

	p := &pendingBatch{Sink: s, session: pop(&s.idle), batch: b, commit: c, alone: s.maxPending == 1, done: make(chan struct{})}
	var before *pendingBatch
	rollBack := s.strategy.mayWriteEarly()
	for _, before = range s.pending {
		// The server would sort this out too, but only after a lock wait has timed out.
		if rollBack != nil && b.overlaps(before.batch) {
			rollBack = nil
		}
	}
	s.pending = append(s.pending, p)
	go p.run(s.background, before, rollBack)
	if s.maxPending > 2 { // The others keep the server busy while the next batch fills, so none need wait in memory.
		return s.await(ctx, s.maxPending-1)
	}
	return nil
}

// addSession is for when every session is busy. If the server has no connection to spare, the load makes do with those it has.
func (s *Sink) addSession(ctx context.Context) bool {
	sess := &session{settings: s.settings, slot: len(s.pending)}
	if err := sess.dial(ctx); err != nil {
		s.maxPending = len(s.pending)
		s.Log.Warn("writing with fewer connections", "connections", s.maxPending, "error", err)
		return false
	}
	s.idle = append(s.idle, sess)
	return true
}

// allWritten reports whether every pending batch has ended.
func (s *Sink) allWritten() bool {
	if len(s.pending) == 0 {
		return true
	}
	select {
	case <-s.pending[len(s.pending)-1].done:
		return true
	default:
		return false
	}
}

// Flush implements sink.Sink.
func (s *Sink) Flush(ctx context.Context) error { return s.await(ctx, 0) }

// await waits until at most so many pending batches are left, and takes back the session and the batch of each that has ended.
func (s *Sink) await(ctx context.Context, left int) error {
	for len(s.pending) > 0 {
		p := s.pending[0]
		select {
		case <-p.done:
		default:
			if len(s.pending) <= left && s.failure == nil {
				return nil
			}
			select {
			case <-p.done:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		// Reslicing would leave the pending batch, and the pages that it holds, in the array.
		s.pending, s.idle, s.spare = slices.Delete(s.pending, 0, 1), append(s.idle, p.session), append(s.spare, p.batch)
		s.failure = cmp.Or(s.failure, p.err)
	}
	return s.failure
}

// FreeBatches gives up the memory that writing takes, for a scan that needs it. No batch may be pending.
func (s *Sink) FreeBatches() {
	s.dropSnapshot()
	s.spare = nil
	for _, sess := range s.idle {
		sess.comparer, sess.rows, sess.text = comparer{cannotJoin: sess.comparer.cannotJoin}, nil, nil
	}
	if s.queuedRows > longLoadRows { // Else the scan's large tables would be made beside the garbage.
		debug.FreeOSMemory()
	}
}

// Close implements sink.Sink.
func (s *Sink) Close() {
	s.cancel()
	_ = s.await(context.Background(), 0) // Pending batches that are cut short fail.
	s.disconnect()
}

func (s *Sink) disconnect() {
	for _, sess := range s.idle {
		sess.close()
	}
}

func pop[T any](stack *[]T) T {
	last := len(*stack) - 1
	top := (*stack)[last]
	*stack = (*stack)[:last]
	return top
}
