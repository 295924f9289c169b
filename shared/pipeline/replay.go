package pipeline

import (
	"context"
	"iter"

	"ferry/shared/base/blob"
	"ferry/shared/base/fault"
	"ferry/shared/data/dirty"
	"ferry/shared/data/keyset"
	"ferry/shared/data/record"
)

// replayProgress is how far a replay has to go. The dirty log is a queue: a replay takes parts from its
// front, and adds to its back the records that are still dirty, in the transaction that loads the others.
type replayProgress struct {
	ID  string `json:"id"`
	End int    `json:"end"` // The first part that this replay added itself.
}

func (l *loader) replay(ctx context.Context) error {
	if l.spansRows {
		return fault.Invalidf("the job's transformSql spans rows, so its dirty records cannot be loaded without the others: start a new run")
	}
	log := l.pending.DirtyLog
	if l.pending.Replay.ID != l.run.Replay.ID {
		l.pending.Replay = replayProgress{l.run.Replay.ID, log.Next}
	}
	if log.First >= l.pending.Replay.End {
		return nil
	}
	if err := l.sink.Begin(ctx, nil); err != nil {
		return err
	}
	if err := l.startLoadMatching(ctx); err != nil {
		return err
	}
	var flagged keyset.Set
	defer flagged.Close()
	if err := l.loadFlagged(ctx, &flagged); err != nil {
		return err
	}
	var outcome error
	for part := log.First; part < l.pending.Replay.End; part++ {
		if l.stopped() {
			outcome = ErrStopped
			break
		}
		one := log
		one.First, one.Next = part, part+1
		if err := l.replayPart(ctx, one, &flagged); err != nil {
			return err
		}
	}
	if err := l.flush(ctx); err != nil {
		return err
	}
	if _, finished := l.sink.Checkpoint(); finished && !l.lastCommit().replayNeedsKeys() && l.pending.Deletes.Flagged {
		l.removeKeys(ctx, l.pending.Keys)
	}
	return outcome
}

// replayNeedsKeys reports whether the API may have flagged a record as deleted after it had sent it dirty.
func (c checkpoint) replayNeedsKeys() bool { return c.Deletes.Flagged && c.Dirty > 0 }

// loadFlagged adds to a set what the load observed, from which wasDeleted tells how it last saw a key.
func (l *loader) loadFlagged(ctx context.Context, known *keyset.Set) error {
	if !l.pending.replayNeedsKeys() {
		return nil
	}
	return l.loadObservations(ctx, l.pending, known)
}

func (l *loader) wasDeleted(known *keyset.Set, d dirtyRecord) bool {
	if !l.pending.Deletes.Flagged {
		return false
	}
	key, ok := l.keyOf(d.Record, d.params)
	return ok && known.Has(recordFlagged.of(key)) && !known.Has(recordSeen.of(key))
}

// dirtyRecord is a stored dirty record as the API sent it.
type dirtyRecord struct {
	record.Record
	params string
	page   int64

	column, cause string
}

func (l *loader) dirtyRecords(ctx context.Context, log blob.Log) iter.Seq2[dirtyRecord, error] {
	return func(yield func(dirtyRecord, error) bool) {
		for stored, err := range dirty.Read(ctx, l.env.Files, log) {
			var sent dirty.Source
			if err == nil {
				sent, err = l.codec.Received(ctx, stored)
			}
			if !yield(dirtyRecord{record.Record{JSON: string(sent.Record), Parent: string(sent.Parent)}, string(sent.Params), stored.Page, stored.Column, stored.Error}, err) {
				return
			}
		}
	}
}

func (l *loader) replayPart(ctx context.Context, part blob.Log, flagged *keyset.Set) error {
	if l.filling == nil {
		l.filling = l.newPageBatch()
	}
	l.filling.dirtyParts++
	for d, err := range l.dirtyRecords(ctx, part) {
		switch {
		case err != nil:
			return err
		case l.wasDeleted(flagged, d):
			l.filling.dropped++
		default:
			l.filling.startPage(d.page, d.params, len(d.JSON))
			l.filling.add(d.Record)
		}
	}
	if err := flagged.Err(); err != nil {
		return err
	}
	if l.filling.full() {
		return l.submit(ctx)
	}
	return nil
}
