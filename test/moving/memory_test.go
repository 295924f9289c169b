package moving

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"ferry/shared/base/blob"
	"ferry/shared/data/record"
	"ferry/shared/sink"
)

// table has the revisions of the rows with each id. Only one with no key has more than one.
type table map[int][]int

// memorySink is a table that commits its rows and their checkpoint together, as MySQL does, at a small part of the cost.
type memorySink struct {
	scenario
	rows, next table // A swap fills next.

	load       string
	checkpoint []byte
	finished   bool
}

func (m *memorySink) open(claim sink.Claim) sink.Sink {
	if claim.LoadID != m.load {
		m.load, m.checkpoint, m.finished, m.next = claim.LoadID, nil, false, m.rows
		if m.swaps() {
			m.next = table{}
		}
	}
	return m
}

func (m *memorySink) Checkpoint() ([]byte, bool)                  { return m.checkpoint, m.finished }
func (*memorySink) Finishing() bool                               { return false }
func (*memorySink) Begin(context.Context, [][]record.Value) error { return nil }
func (m *memorySink) NewBatch() sink.Batch                        { return &memoryBatch{size: m.Size} }
func (*memorySink) Flush(context.Context) error                   { return nil }
func (*memorySink) Notes() []string                               { return nil }
func (*memorySink) Close()                                        {}

func (m *memorySink) Key() []int {
	if m.keyed() {
		return []int{0}
	}
	return nil
}

func (*memorySink) AppendKey(dst []byte, _ []int, row []record.Value) ([]byte, bool) {
	return append(dst, row[0].Text...), true
}

func (m *memorySink) ScanDropped(_ context.Context, visit func(key []byte)) error {
	for id := range m.rows {
		if m.next[id] == nil {
			visit([]byte(strconv.Itoa(id)))
		}
	}
	return nil
}

func (m *memorySink) Write(ctx context.Context, b sink.Batch, c sink.Commit) error {
	rows := b.(*memoryBatch).rows
	checkpoint, err := c.BeforeCommit(ctx, sink.Result{Inserted: len(rows)})
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	for _, r := range rows {
		if m.keyed() {
			m.next[r.id] = nil
		}
		m.next[r.id] = append(m.next[r.id], r.revision)
	}
	m.checkpoint = checkpoint
	return c.AfterCommit()
}

func (m *memorySink) Finish(ctx context.Context) error {
	if ctx.Err() == nil {
		m.rows, m.finished = m.next, true
	}
	return ctx.Err()
}

type memoryBatch struct {
	size int
	rows []row
}

func (b *memoryBatch) Add(values []record.Value) *record.Reject {
	id, _ := strconv.Atoi(values[0].Text)
	revision, _ := strconv.Atoi(values[1].Text)
	b.rows = append(b.rows, row{id: id, revision: revision})
	return nil
}

func (b *memoryBatch) Full() bool { return len(b.rows) >= b.size }

// memoryFiles is a blob.Store whose versions are the contents.
type memoryFiles struct {
	mu    sync.Mutex
	files map[string]string
}

func (m *memoryFiles) Get(_ context.Context, key string) ([]byte, string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if data, ok := m.files[key]; ok {
		return []byte(data), data, nil
	}
	return nil, "", blob.ErrNotFound
}

func (m *memoryFiles) Put(_ context.Context, key string, data []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.files[key] = string(data)
	return nil
}

func (m *memoryFiles) PutIf(ctx context.Context, key string, data []byte, version string) error {
	if _, current, _ := m.Get(ctx, key); current != version {
		return blob.ErrChanged
	}
	return m.Put(ctx, key, data)
}

func (m *memoryFiles) List(_ context.Context, prefix string) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.files)), func(key string) bool { return !strings.HasPrefix(key, prefix) }), nil
}

func (m *memoryFiles) Delete(_ context.Context, keys ...string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, key := range keys {
		delete(m.files, key)
	}
	return nil
}
