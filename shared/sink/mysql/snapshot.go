package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"hash/maphash"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	"ferry/shared/base/hashset"
	"ferry/shared/sink/mysqlconn"
)

const (
	// rowsPerLookup says when a snapshot is taken: once one row in so many has been looked up. A lookup costs
	// what reading five rows does, but a job that has come so far through a table mostly goes on to its end.
	rowsPerLookup = 16
	minLookups    = 50

	maxSnapshotRows = 2_000_000 // 16 MB. The rest of a larger table is looked up.
	maxSnapshotAge  = 15 * time.Minute
	maxSnapshotTime = 10 * time.Second // Well within what a runner has between being asked to stop and being cut off.
)

// snapshot is a hash of each row, from one reading of the whole table. It serves a job whose records come in no order
// of their keys: a record that it has is unchanged, and needs no lookup. Of any other it says nothing.
// The hashes are seeded afresh in each process, and a changed record passes for one of them once in 10^13.
type snapshot struct {
	layout *layout
	zone   sessionZone
	taken  time.Time

	mu      sync.RWMutex
	rows    []uint64    // Sorted.
	written hashset.Set // The keys that the claim has sent since. A later record may undo such a change.
}

// refreshSnapshot takes or drops the snapshot, before a batch is queued. It waits for the pending batches if it does either.
func (s *Sink) refreshSnapshot(ctx context.Context, zone sessionZone) error {
	if old := s.snapshot; old != nil {
		if old.layout == s.layout && old.zone == zone && s.Clock.Now().Sub(old.taken) < maxSnapshotAge {
			return nil
		}
		if err := s.Flush(ctx); err != nil {
			return err
		}
		s.dropSnapshot()
		return nil
	}
	lookups := int(s.strategy.lookups.Load()) - s.oldLookups
	if lookups < max(minLookups, s.tableRows/rowsPerLookup) || !s.layout.writesOnlyOwnRow() {
		return nil
	}
	if err := s.Flush(ctx); err != nil {
		return err
	}
	s.takeSnapshot(ctx, zone, lookups)
	return nil
}

func (s *Sink) dropSnapshot() { s.snapshot, s.oldLookups = nil, int(s.strategy.lookups.Load()) }

// writesOnlyOwnRow reports whether a record can change no row but the one that is read back with exactly its key.
func (l *layout) writesOnlyOwnRow() bool {
	replacesOthers := l.replaces && l.guarded
	return !replacesOthers && !slices.ContainsFunc(l.keyColumns(), func(c *column) bool { return !c.readsBack() })
}

// takeSnapshot does nothing if the table proves too large for so many lookups. A snapshot only saves time, so it has
// one try and little time. If the server, a proxy or that limit ends its query, the rows so far still serve.
func (s *Sink) takeSnapshot(ctx context.Context, zone sessionZone, lookups int) {
	sess, taken := s.idle[len(s.idle)-1], &snapshot{layout: s.layout, zone: zone, taken: s.Clock.Now()}
	err := sess.retry(ctx, func(bool) (err error) {
		s.tableRows, err = plannedRows(ctx, sess.conn, s.layout.name)
		return err
	})
	if err == nil {
		if lookups < s.tableRows/rowsPerLookup {
			return
		}
		reading, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() {
			defer cancel()
			_ = s.Clock.Until(reading, taken.taken.Add(maxSnapshotTime))
		}()
		err = taken.read(reading, sess, s.tableRows)
	}
	if err != nil {
		s.Log.Debug("the table cannot be read whole", "error", err)
		sess.close()
	}
	slices.Sort(taken.rows)
	s.snapshot = taken
}

// plannedRows asks the optimizer how many rows a table has, as information_schema may give the figure of a day ago.
// A server that does not say is taken to have too many.
func plannedRows(ctx context.Context, conn *mysqlconn.Conn, table mysqlconn.Table) (rows int, err error) {
	rows = math.MaxInt
	err = show(ctx, conn, "EXPLAIN FORMAT=TRADITIONAL SELECT 1 FROM "+table.String(), func(row map[string]string) {
		if n, err := strconv.Atoi(row["rows"]); err == nil {
			rows = n
		}
	})
	return rows, err
}

func (s *snapshot) read(ctx context.Context, sess *session, estimate int) error {
	l := s.layout
	if err := sess.begin(ctx, l.zoneToSet(&s.zone), false); err != nil {
		return err
	}
	s.rows = make([]uint64, 0, min(estimate+estimate/8, maxSnapshotRows))
	var stored sql.RawBytes
	var text []byte
	cells := []any{&stored}
	err := sess.conn.Each(ctx, func(rows *sql.Rows) error {
		if err := rows.Scan(cells...); err != nil || len(stored) == 0 { // The server drops a value that is larger than its packet.
			return err
		}
		rest := []byte(stored)
		text = text[:0]
		for i := range l.fields {
			var cell string
			if cell, rest = cutCell(rest); !l.fields[i].generates {
				text = append(l.fields[i].appendCell(text, cell), ',')
			}
		}
		if view(rest) == "1" {
			s.rows = append(s.rows, maphash.Bytes(keySeed, text))
		}
		return nil
	}, fmt.Sprintf("%s LIMIT %d", l.selectAll, maxSnapshotRows))
	if err != nil {
		return err
	}
	return sess.exec(ctx, "ROLLBACK")
}

// findSame marks the rows of the comparer's batch that the snapshot has. A key that the batch repeats is left to a lookup.
// It reports false if the snapshot is no longer of use.
func (s *snapshot) findSame(c *comparer) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if len(s.rows) == 0 {
		return false
	}
	for i := range c.rows {
		row := &c.rows[i]
		if row.first != i || row.next != 0 || c.batch.rows[i].nullKey || s.written.Has(maphash.Bytes(keySeed, c.batch.key(i))) {
			continue
		}
		text, rest := c.literal[0][:0], c.batch.row(i)
		for place := range c.fields {
			n := literalLength(rest[1:]) // After the bracket or the comma.
			if f := &c.fields[place]; !f.generates {
				text = append(f.appendCanonical(text, rest[1:n+1]), ',')
			}
			rest = rest[n+1:]
		}
		c.literal[0] = text
		if _, same := slices.BinarySearch(s.rows, maphash.Bytes(keySeed, text)); same {
			row.state = rowSame
		}
	}
	return true
}

// forget is told of the rows that are about to be sent. When they are many, the snapshot is no longer worth their memory.
func (s *snapshot) forget(b *batch, rows []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.written.Len()+len(rows) > len(s.rows)/4 {
		s.rows, s.written = nil, hashset.Set{}
		return
	}
	for _, i := range rows {
		s.written.Add(maphash.Bytes(keySeed, b.key(i)))
	}
}
