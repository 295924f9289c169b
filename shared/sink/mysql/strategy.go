package mysql

import (
	"sync"
	"sync/atomic"
)

// batchesAfterRefusal is how many clean batches it takes before rows go unmarked again.
const batchesAfterRefusal = 4

// strategy is what the batches so far have taught about the next ones. It bears on speed alone. It is safe for concurrent use.
type strategy struct {
	foundRows         atomic.Bool  // Some of the last batch's rows were in the table.
	mostlyChanges     atomic.Bool  // Few of them were there unchanged.
	mostlySkipped     atomic.Bool  // Comparing saved most of them.
	lookups           atomic.Int64 // The keys of such batches that were looked up one by one.
	loadable          atomic.Bool
	markedBatchesLeft atomic.Int32

	compare, load, parallel backoff

	mu        sync.Mutex
	collision chan struct{} // Closed and replaced to make batches that ran ahead of their turn roll back.
}

// backoff sets something aside for longer each time that it fails.
type backoff struct {
	mu           sync.Mutex
	left, length int
}

func (b *backoff) failed() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.left == 0 { // The batches that were under way together fail together.
		b.length = min(max(4*b.length, maxConnections), 4096)
	}
	b.left = b.length
}

func (b *backoff) over() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.left == 0 {
		return true
	}
	b.left--
	return false
}

func (s *strategy) mayLoad() bool { return s.loadable.Load() && s.load.over() }

func (s *strategy) expectsRefusals() bool { return s.markedBatchesLeft.Load() > 0 }

func (s *strategy) metRefusal() { s.markedBatchesLeft.Store(batchesAfterRefusal) }

// mayCompare reports whether reading the next batch's rows is likely to save more than it costs.
func (s *strategy) mayCompare() bool { return !s.mostlyChanges.Load() && s.compare.over() }

// wroteBatch learns from a batch. The server's counts show unchanged rows too, so comparing resumes as soon as there are some.
func (s *strategy) wroteBatch(w *batchWriter) {
	const readsPerWrite = 8 // About so many rows are read in the time that one is overwritten.
	if w.serverRefused {
		s.metRefusal()
	} else if s.expectsRefusals() {
		s.markedBatchesLeft.Add(-1)
	}
	rows, needless := len(w.batch.rows), w.Unchanged-w.Older
	if rows == 0 {
		return
	}
	for _, r := range w.Refused {
		if r.Ignored {
			needless++
		}
	}
	s.foundRows.Store(w.Updated+w.Unchanged > 0)
	mostlyChanges, mostlySkipped := needless*readsPerWrite < rows, 2*w.skipped > rows
	s.mostlyChanges.Store(mostlyChanges)
	if s.mostlySkipped.Store(mostlySkipped); mostlySkipped {
		s.lookups.Add(int64(len(w.session.comparer.missing)))
	}
	if w.compared != nil && !mostlyChanges && w.skipped*readsPerWrite < rows { // As when a trigger alters the values.
		s.compare.failed()
	}
}

// mayWriteEarly returns nil if the next batch should wait for its turn, and otherwise what tells it to roll back.
func (s *strategy) mayWriteEarly() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.parallel.over() {
		return nil
	}
	if s.collision == nil {
		s.collision = make(chan struct{})
	}
	return s.collision
}

func (s *strategy) collided() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.parallel.failed()
	if s.collision != nil {
		close(s.collision)
		s.collision = nil
	}
}
