package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"ferry/shared/source"
	"ferry/shared/source/sliced"
)

// defaultFlushInterval bounds how long a slow source's rows wait for their batch to fill.
const defaultFlushInterval = 2 * time.Second

// startReading opens the source after the last page that was committed.
func (l *loader) startReading(ctx context.Context) (_ *prefetcher, err error) {
	if l.pending.SealedPosition != nil {
		if l.pending.Position, err = l.codec.Open(ctx, l.pending.SealedPosition); err != nil {
			return nil, fmt.Errorf("read the run's checkpoint: %w", err)
		}
		l.pending.SealedPosition = nil
	}
	if l.pending.Staging.Ended {
		return l.readResults(ctx)
	}
	if publish := l.sync.Reader.Publish; publish != nil {
		if l.setExtractor, err = l.newExtractor(publish.Columns); err != nil {
			return nil, err
		}
	}
	if l.follower != nil {
		l.params = l.params.With(sliced.CursorName, l.pending.Cursor.From)
	}
	if l.pending.Pages == 0 {
		l.pending.Keys.Paths = l.keyPaths(l.sink.Key())
	}
	later, err := l.paramsUntil(ctx, l.pending.SecondReadUntil)
	if err != nil {
		return nil, err
	}
	return l.prefetch(ctx, sourceOptions{
		loadID: l.run.Claim.LoadID, later: later,
		position: l.pending.Position, seen: l.pending.Keys.Log, journal: l.sourceJournal(ctx), cursor: l.pending.Cursor,
		requests: l.sync.Speed.Requests, key: l.sink.Key(), keyPaths: l.pending.Keys.Paths, again: l.pending.SecondRead,
	}), nil
}

// load writes pages until the source ends or fails or the run must stop, and commits all that it read.
// When it returns nil, pages.outcome says how the read ended.
func (l *loader) load(ctx context.Context, first []source.Page, pages *prefetcher) (err error) {
	for i := range first {
		if err := l.addPage(ctx, first[i]); err != nil {
			return err
		}
		first[i] = source.Page{}
	}
	for pages.err == nil {
		var due <-chan struct{}
		if l.filling != nil {
			due = l.filling.due.Done()
		}
		if page, ok := pages.next(due); ok {
			err = l.addPage(ctx, page)
		} else {
			err = l.submit(ctx)
		}
		if err != nil {
			return err
		}
	}
	if err := l.flush(ctx); err != nil || errors.Is(pages.err, io.EOF) {
		return err
	}
	return pages.err
}

// addPage adds a page to the open batch, and writes the batch if that fills it.
func (l *loader) addPage(ctx context.Context, page source.Page) error {
	if l.pending.SecondRead {
		return l.addSecondPage(ctx, page)
	}
	return l.addRecords(ctx, page, nil)
}

// addRecords is addPage for a page of which all is to be loaded. With reloadKeys, one for each record, they are reloaded.
func (l *loader) addRecords(ctx context.Context, page source.Page, reloadKeys []uint64) error {
	reloads := reloadKeys != nil
	if b := l.filling; b != nil && len(b.records) > 0 && len(page.Records) > 0 && b.reloads() != reloads {
		if err := l.submit(ctx); err != nil {
			return err
		}
	}
	if l.filling == nil {
		l.filling = l.newPageBatch()
		l.filling.setTimer(ctx, l.flushInterval())
	}
	pending := &l.pending
	counted := len(page.Records) - len(reloadKeys)
	if !page.Reread || counted > 0 {
		pending.Pages++
		pending.Bytes += int64(page.Bytes)
	} else {
		pending.Reread++
	}
	pending.Read += int64(counted)
	pending.Total, pending.Position = page.Total, page.Position
	l.note(&pending.Result, page.Notes...)
	l.countSkips(&pending.Result, page.Skipped)

	pending.Fields.OfFlag = l.withFlagFields(pending.Fields.OfFlag, page.Records)
	found := make([]int64, len(l.columns))
	l.filling.startPage(pending.Pages, page.Params, page.Bytes)
	l.sourceKeys = append(l.sourceKeys, page.Keys...)
	l.filling.reloadKeys = append(l.filling.reloadKeys, reloadKeys...)
	for _, rec := range page.Records {
		if l.filling.add(rec); reloads {
			continue
		}
		l.countFound(found)
		if l.setExtractor != nil {
			l.filling.addToSet(rec)
		}
	}
	if l.presence != nil {
		l.presence.addEnds(page.Ended)
	}
	if l.results == nil {
		if !pending.SecondRead {
			l.filling.journal = append(l.filling.journal, l.observe(page)...)
		}
		l.filling.journal = append(l.filling.journal, page.Journal...)
		pending.Fields = pending.Fields.with(l.columns, found)
	}
	// A source that has given its total often asks once more, to check. The rows need not wait for that.
	if l.filling.full() || pending.Read == page.Total && counted > 0 && l.lastBatch > 0 {
		return l.submit(ctx)
	}
	return nil
}

func (l *loader) flushInterval() time.Duration {
	if table := l.sync.Writer.MySQL; table != nil {
		return cmp.Or(table.FlushInterval, defaultFlushInterval)
	}
	return defaultFlushInterval
}

// submit hands the open batch, if there is one, to the sink.
func (l *loader) submit(ctx context.Context) error {
	b := l.filling
	if b == nil {
		return nil
	}
	l.filling, l.lastBatch = nil, len(b.records)
	b.stopTimer()
	if err := l.fitColumns(ctx, b); err != nil {
		return err
	}
	l.recordFields()
	if l.table != nil { // The next claim may have no cause to say it again.
		l.note(&l.pending.Result, l.table.Notes()...)
	}
	l.storeKeys(ctx, b)
	b.pending = l.pending
	return l.sink.Write(ctx, b.rows, b)
}
