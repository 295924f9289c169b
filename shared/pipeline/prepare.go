package pipeline

import (
	"context"
	"errors"
	"io"
	"slices"

	"ferry/shared/data/record"
	"ferry/shared/source"
)

// The first pages are read before the target is touched. They end at the first that has every
// expected field, and otherwise at one of these.
const (
	firstPagesMaxRecords = 2048
	firstPagesMax        = 50
)

// prepare checks the first pages of a claim, and only then readies the target. It returns those pages.
func (l *loader) prepare(ctx context.Context, pages *prefetcher) ([]source.Page, error) {
	first, err := l.readFirstPages(pages)
	if err == nil {
		err = l.matchFields(ctx, recordsOf(first))
	}
	if err != nil {
		return nil, err
	}
	if first, err = l.guardPreSQL(ctx, first, pages); err != nil {
		return nil, err
	}
	if err := l.begin(ctx, first); err != nil {
		return nil, err
	}
	return first, l.watchPresence(ctx)
}

// begin readies the target. One that did not exist, or that preSql may have changed, is matched to the fields afresh.
func (l *loader) begin(ctx context.Context, first []source.Page) error {
	var sample [][]record.Value
	if l.table != nil && l.table.Missing() {
		sample = l.rowsOf(recordsOf(first), firstPagesMaxRecords)
	}
	if err := l.sink.Begin(ctx, sample); err != nil {
		return err
	}
	if err := l.startLoadMatching(ctx); err != nil {
		return err
	}
	return l.matchFields(ctx, recordsOf(first))
}

// readFirstPages reads the first pages of a claim, so that neither a failing API nor a wrong path or renamed field
// gets as far as preSql.
func (l *loader) readFirstPages(pages *prefetcher) (first []source.Page, err error) {
	var missing, recordColumns []int
	if l.pending.Read == 0 && l.results == nil {
		missing, recordColumns = l.expectedColumns(), fieldColumns(l.columns)
	}
	found := func(column int) bool { return l.extractor.Found()[column] }
	records, lacking := 0, make([]int64, len(l.columns))
	shapesTable := l.sync.Reader.AllFields && l.table != nil && l.table.Missing() // The more records, the fewer changes to it.
	for (records == 0 || shapesTable || len(missing)+len(recordColumns) > 0) && records < firstPagesMaxRecords && len(first) < firstPagesMax {
		page, ok := pages.next(nil)
		if !ok {
			break
		}
		first = append(first, page)
		records += len(page.Records)
		for _, rec := range page.Records {
			if l.isFlagged(rec) { // It may have nothing but its key.
				records--
				continue
			}
			if len(missing)+len(recordColumns) == 0 {
				break
			}
			_, _ = l.extractor.Extract(rec, page.Params) // Only the fields that it meets matter here.
			if missing = slices.DeleteFunc(missing, found); slices.ContainsFunc(recordColumns, found) {
				recordColumns = nil
			}
			for _, column := range missing {
				if !l.extractor.HasEmptyParent(rec, column) { // {"owner": null} says nothing of owner.name.
					lacking[column]++
				}
			}
		}
	}
	if err := l.checkRenamed(missing, lacking, records); err != nil {
		return nil, err
	}
	switch {
	case records > 0 && len(recordColumns) > 0:
		return nil, l.noField(records)
	case pages.err == nil || errors.Is(pages.err, io.EOF):
	case len(first) == 0, records == 0 && !Unfinished(pages.err):
		return nil, pages.err
	}
	return first, nil
}
