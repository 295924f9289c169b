package mysql

import "sync"

// batchesAfterRefusal is how many clean batches it takes before rows go unmarked again.
const batchesAfterRefusal = 4

// strategy is what the batches so far have taught about the next ones. It bears on speed alone.
type strategy struct {
	mu                sync.Mutex
	foundRows         bool // Some of the last batch's rows were in the table.
	mostlyChanges     bool // Few of them were there unchanged.
	mostlySkipped     bool // Comparing saved most of them.
	lookedUp          int  // The keys of such batches that were looked up one by one.
	compare           backoff
	loadable          bool
	load              backoff
	markedBatchesLeft int
	parallel          backoff
	collision         chan struct{} // Closed and replaced to make batches that ran ahead of their turn roll back.
}

// backoff sets something aside for longer each time that it fails.
type backoff struct{ left, length int }

func (b *backoff) failed() {
	if b.left == 0 { // The batches that were under way together fail together.
		b.length = min(max(4*b.length, maxConnections), 4096)
	}
	b.left = b.length
}

func (b *backoff) over() bool {
	if b.left == 0 {
		return true
	}
	b.left--
	return false
}

func (s *strategy) mayLoad() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.loadable && s.load.over()
}

func (s *strategy) loadFailed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.load.failed()
}

func (s *strategy) forbidLoad() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loadable = false
}

func (s *strategy) expectsRefusals() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.markedBatchesLeft > 0
}

func (s *strategy) metRefusal() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.markedBatchesLeft = batchesAfterRefusal
}

// mayCompare reports whether reading the next batch's rows is likely to save more than it costs.
func (s *strategy) mayCompare() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.mostlyChanges && s.compare.over()
}

func (s *strategy) compareFailed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.compare.failed()
}

func (s *strategy) skipsMostRows() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.mostlySkipped
}

func (s *strategy) lookups() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lookedUp
}

func (s *strategy) expectsNewRows() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.foundRows
}

// wroteBatch learns from a batch. The server's counts show unchanged rows too, so comparing resumes as soon as there are some.
func (s *strategy) wroteBatch(w *batchWriter) {
	const readsPerWrite = 8 // About so many rows are read in the time that one is overwritten.
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.markedBatchesLeft = max(s.markedBatchesLeft-1, 0); w.serverRefused {
		s.markedBatchesLeft = batchesAfterRefusal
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
	s.foundRows, s.mostlyChanges, s.mostlySkipped = w.Updated+w.Unchanged > 0, needless*readsPerWrite < rows, 2*w.skipped > rows
	if s.mostlySkipped {
		s.lookedUp += len(w.session.comparer.missing)
	}
	if w.compared != nil && !s.mostlyChanges && w.skipped*readsPerWrite < rows { // As when a trigger alters the values.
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
