package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"ferry/shared/data/dirty"
	"ferry/shared/data/record"
	"ferry/shared/data/state"
	"ferry/shared/job"
	"ferry/shared/sink"
	"ferry/shared/source"
)

// A batch keeps its pages in memory until it commits, so these bound it even when few of their bytes become rows.
const (
	maxBatchBytes   = 8 << 20
	maxBatchRecords = 50_000
)

// maxDirtyPart bounds the dirty records that are encoded at once, and that a replay takes at once.
const maxDirtyPart = 10_000

// pageBatch is whole pages on their way to one commit. It implements sink.Commit.
type pageBatch struct {
	*loader
	rows sink.Batch

	pages      []pageStart
	records    []record.Record
	added      []int32 // For each row, its place in records.
	rejected   []rejected
	reloadKeys []uint64 // For each record, the hash of its key, if the batch reloads them.
	bytes      int
	setRows    []byte
	keyless    int64 // As the deletes had counted them before this batch.
	dirtyParts int   // The parts of the dirty log that these records came from.
	dropped    int64 // Other records of those parts, which the source has deleted.

	journal []source.Entry
	uploads *errgroup.Group // Of the keys, if there are any.

	due       context.Context // Ends when the batch has waited long enough.
	stopTimer context.CancelFunc

	pending checkpoint // The loader's when the batch was submitted.
	next    checkpoint // What the last Seal returned.
}

type pageStart struct {
	number int64
	params string
	first  int // Its first record's place in the batch.
}

type rejected struct {
	record int
	record.Reject
}

// newPageBatch makes room for as many records as the last batch had, since growing to that would allocate five times as much.
func (l *loader) newPageBatch() *pageBatch {
	return &pageBatch{
		loader: l, rows: l.sink.NewBatch(), records: make([]record.Record, 0, l.lastBatch), added: make([]int32, 0, l.lastBatch),
		stopTimer: func() {}, keyless: l.pending.Deletes.Keyless,
	}
}

func (b *pageBatch) setTimer(ctx context.Context, after time.Duration) {
	due, stop := context.WithCancel(ctx)
	b.due, b.stopTimer = due, stop
	clock := b.env.Clock
	deadline := clock.Now().Add(after)
	go func() {
		defer stop()
		_ = clock.Until(due, deadline) // It fails only when the timer is no longer wanted.
	}()
}

func (b *pageBatch) startPage(number int64, params string, bytes int) {
	b.pages = append(b.pages, pageStart{number, params, len(b.records)})
	b.bytes += bytes
}

func (b *pageBatch) reloads() bool { return b.reloadKeys != nil }

func (b *pageBatch) params() string { return b.pages[len(b.pages)-1].params }

func (b *pageBatch) add(rec record.Record) { b.addWith(rec, b.params()) }

// all yields the batch's records, each with its request's parameters.
func (b *pageBatch) all() iter.Seq2[record.Record, string] {
	records, pages := b.records, b.pages
	return func(yield func(record.Record, string) bool) {
		page := 0
		for i, rec := range records {
			for page+1 < len(pages) && pages[page+1].first <= i {
				page++
			}
			if !yield(rec, pages[page].params) {
				return
			}
		}
	}
}

// refill makes the batch's rows again, for columns that have changed.
func (b *pageBatch) refill() {
	records := b.all()
	b.rows, b.records, b.added, b.rejected = b.sink.NewBatch(), b.records[:0], nil, nil
	for rec, params := range records {
		b.addWith(rec, params)
	}
}

func (b *pageBatch) addWith(rec record.Record, params string) {
	row, keep, reject := b.row(rec, params)
	if b.presence != nil {
		b.presence.addRecord(rec, params, row, keep, reject)
	}
	if reject == nil && keep {
		if reject = b.rows.Add(row); reject == nil {
			b.added = append(b.added, int32(len(b.records)))
		}
	}
	if reject != nil {
		b.rejected = append(b.rejected, rejected{len(b.records), *reject})
	}
	b.records = append(b.records, rec)
}

// addToSet keeps a record's part of the parameter set that the job publishes, whatever becomes of its row.
func (b *pageBatch) addToSet(rec record.Record) {
	values, _ := b.setExtractor.Extract(rec, b.params())
	if b.setRows = appendObject(b.setRows, b.sync.Reader.Publish.Columns, values); b.isFlagged(rec) {
		b.setRows = state.MarkDeleted(b.setRows)
	}
	b.setRows = append(b.setRows, '\n')
}

// appendObject appends a row as JSON, by its columns' names.
func appendObject(to []byte, columns []job.Column, row []record.Value) []byte {
	separator := byte('{')
	for i, value := range row {
		to = value.AppendJSON(append(gjson.AppendJSONString(append(to, separator), columns[i].Name), ':'))
		separator = ','
	}
	return append(to, '}')
}

func (b *pageBatch) full() bool {
	limit := b.sync.Limit.Records
	return b.rows.Full() || b.bytes >= maxBatchBytes || len(b.records) >= maxBatchRecords ||
		limit != nil && int64(len(b.rejected)) > *limit
}

// BeforeCommit implements sink.Commit. It stores the dirty records before it names them in a checkpoint.
func (b *pageBatch) BeforeCommit(ctx context.Context, r sink.Result) (_ []byte, err error) {
	if b.uploads != nil {
		if err := b.uploads.Wait(); err != nil {
			return nil, err
		}
	}
	rejects := slices.Clone(b.rejected)
	for _, refusal := range r.Refused {
		if !refusal.Ignored {
			rejects = append(rejects, rejected{int(b.added[refusal.Row]), refusal.Reject})
		}
	}
	if b.reloads() {
		if rejects = slices.DeleteFunc(rejects, b.wasReported); b.reloadable.dirty.Err() != nil {
			return nil, b.reloadable.dirty.Err()
		}
	}
	slices.SortFunc(rejects, func(x, y rejected) int { return x.record - y.record })

	base, next := b.lastCommit(), b.pending
	b.count(&next, base, r, len(rejects))
	next.DirtyLog, next.Set, next.DirtyExample = base.DirtyLog, base.Set, base.DirtyExample
	next.DirtyLog.First += b.dirtyParts
	if len(rejects) > 0 && (b.dirtyParts > 0 || base.Dirty == base.Staging.Dirty) { // A replay and a query's results have causes of their own.
		next.DirtyExample = ""
	}
	for part := range slices.Chunk(rejects, maxDirtyPart) {
		if err := b.storeDirty(ctx, &next, part); err != nil {
			return nil, fmt.Errorf("store dirty records: %w", err)
		}
	}
	if len(b.setRows) > 0 {
		next.Set.Len += int64(bytes.Count(b.setRows, []byte{'\n'}))
		if next.Set.Parts, err = next.Set.Append(ctx, b.codec, b.run.Claim.Fence, b.setRows); err != nil {
			return nil, fmt.Errorf("store parameter set %q: %w", next.Set.Name, err)
		}
	}
	if next.Journal, err = b.appendJournal(ctx, base.Journal, b.journal); err != nil {
		return nil, fmt.Errorf("store the run's journal: %w", err)
	}
	if position := string(next.Position); position != "" && b.layout.Sliced() || b.env.Redactor.String(position) != position {
		if next.SealedPosition, err = b.codec.Seal(ctx, next.Position); err != nil {
			return nil, fmt.Errorf("seal the run's checkpoint: %w", err)
		}
		next.Position = nil
	}
	b.next = next
	return json.Marshal(next)
}

// count sets next to the counts of base and the batch. A reloaded record counts only if it is newly dirty, or adds a row.
func (b *pageBatch) count(next *checkpoint, base checkpoint, r sink.Result, dirty int) {
	written := len(b.added) - len(r.Refused)
	filtered := len(b.records) - written - dirty
	if next.Reloaded = base.Reloaded; b.reloads() {
		next.Reloaded += int64(written - r.Inserted)
		written, filtered, r = r.Inserted, 0, sink.Result{Inserted: r.Inserted}
	}
	next.Written, next.Filtered, next.Dirty = base.Written+int64(written), base.Filtered+int64(filtered), base.Dirty+int64(dirty)
	if base.SplitsWritten() {
		next.Inserted, next.Updated = base.Inserted+int64(r.Inserted), base.Updated+int64(r.Updated)
		next.Unchanged, next.Older = base.Unchanged+int64(r.Unchanged), base.Older+int64(r.Older)
	}
	if b.dirtyParts > 0 {
		next.Dirty, next.Filtered = next.Dirty-int64(len(b.records))-b.dropped, next.Filtered+b.dropped
	}
	if b.spansRows {
		next.balance()
	} else if next.SecondReadAll { // Reloaded records were not counted as they were read.
		next.Read = next.Written + next.Dirty + next.Filtered
	}
}

func (b *pageBatch) storeDirty(ctx context.Context, next *checkpoint, rejects []rejected) error {
	now, pages := b.env.Clock.Now().In(b.run.Job.Zone), b.pages
	records := make([]dirty.Record, len(rejects))
	for i, r := range rejects {
		for len(pages) > 1 && pages[1].first <= r.record {
			pages = pages[1:]
		}
		source := b.records[r.record]
		records[i] = dirty.Record{
			Job: b.run.Job.Name, Run: b.run.ID, Time: now, Page: pages[0].number,
			Column: r.Column, Category: r.Category, Error: r.Cause,
			Source: dirty.Source{
				Record: json.RawMessage(source.JSON), Parent: json.RawMessage(source.Parent),
				Params: json.RawMessage(b.extractor.ColumnParams(pages[0].params)),
			},
		}
	}
	lines, err := b.codec.Encode(ctx, records)
	if err != nil {
		return err
	}
	b.mu.Lock()
	b.storedDirty = true
	b.mu.Unlock()
	next.DirtyExample = cmp.Or(next.DirtyExample, b.env.Redactor.Excerpt(fmt.Sprintf("page %d, %s", records[0].Page, rejects[0].Error())))
	next.DirtyLog, err = next.DirtyLog.Append(ctx, b.env.Files, b.run.Claim.Fence, lines)
	return err
}

// AfterCommit implements sink.Commit.
func (b *pageBatch) AfterCommit() error {
	b.setCommitted(b.next)
	if b.dirtyParts > 0 {
		return nil
	}
	return b.guardCommit(b.next)
}
