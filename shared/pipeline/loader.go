package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"ferry/shared/base/fault"
	"ferry/shared/data/dirty"
	"ferry/shared/data/record"
	"ferry/shared/data/tally"
	"ferry/shared/sink"
	"ferry/shared/sink/mysql"
	"ferry/shared/source"
)

// loader is one claim's work on a sync job.
type loader struct {
	*resolvedJob
	sink  sink.Sink
	table *mysql.Sink // The sink, if it is a table.
	codec *dirty.Codec

	// What the reading goroutine owns. Of pending, only what is known on reading a page is kept current;
	// what depends on the target's answer is taken from committed when a batch is sealed.
	pending      checkpoint
	filling      *pageBatch
	lastBatch    int      // How many records the batch before it had.
	sourceKeys   []uint64 // Those of its pages.
	setExtractor *record.Extractor
	presence     *presence // Nil unless the job deletes.
	absent       absent    // What a second read looks for.
	reloadable   reloadable
	changes      *mysql.Changes // What deletes are to do, if that is known already.
	keyText      []byte         // Of keyOf.
	uploading    sync.WaitGroup
	notes        []string // Of this claim alone.

	mu          sync.Mutex // Guards what the sink's goroutines write.
	committed   checkpoint
	storedDirty bool // This claim has stored dirty records, which a retried transaction may have left uncommitted.
}

func (j *resolvedJob) executeSync(ctx context.Context) (tally.Result, error) {
	var target sink.Sink
	var err error
	if j.env.OpenSink != nil {
		target = j.env.OpenSink(j.run.Claim)
	} else if target, err = j.openSink(ctx); err != nil {
		return j.run.Known, err
	}
	if j.run.wrapSink != nil {
		target = j.run.wrapSink(j, target)
	}
	stored, finished := target.Checkpoint()
	table, _ := target.(*mysql.Sink)
	if j.spansRows = table != nil && j.program.Plan() != nil; j.spansRows && stored == nil && j.run.Replay == nil {
		var staged tally.Result
		if stored, staged, err = j.stage(ctx, table); err != nil {
			target.Close()
			return staged, err
		}
	}
	l, err := j.newLoader(ctx, target, stored)
	if err != nil {
		return j.run.Known, err
	}
	if j.run.Replay != nil {
		err = l.replay(ctx)
	} else {
		err = l.loadSource(ctx, finished)
	}
	l.close()

	result := l.lastCommit().Result
	j.note(&result, slices.Concat(alterationNotes(l.pending.Fields.Altered, l.lastCommit()), l.notes, target.Notes())...)
	if j.run.Replay != nil {
		j.note(&result, j.run.Known.Notes...)
	} else if !Unfinished(err) && !errors.Is(err, fault.ErrFenced) {
		if err == nil {
			j.note(&result, l.fieldNotes()...)
		}
		if failure := j.reportMetrics(ctx, result.Counts); failure != nil {
			j.note(&result, "the run's metrics were not delivered: "+failure.Error())
		}
	}
	return result, err
}

// newLoader takes the target over, and closes it if it fails.
func (j *resolvedJob) newLoader(ctx context.Context, target sink.Sink, stored []byte) (l *loader, err error) {
	l = &loader{resolvedJob: j, sink: target, codec: &dirty.Codec{Files: j.env.Files, Redactor: j.env.Redactor}}
	l.table, _ = target.(*mysql.Sink)
	if l.pending, err = j.restore(ctx, stored); err == nil {
		err = j.loadShape(ctx)
	}
	if stored == nil {
		l.pending.Fields.Repairs = j.outdatedByOther()
	}
	if l.committed = l.pending; err != nil {
		l.close()
	}
	return l, err
}

// close waits for what is under way, and releases what the claim holds.
func (l *loader) close() {
	l.sink.Close()
	l.uploading.Wait()
	l.absent.close()
	l.reloadable.close()
	l.dropChanges()
}

// loadSource takes a load through its three steps: prepare, load and finish.
func (l *loader) loadSource(ctx context.Context, finished bool) error {
	switch {
	case !finished && l.stopped():
		return ErrStopped
	case finished || l.sink.Finishing():
		return l.complete(ctx)
	case l.pending.Deletes.Started:
		if err := l.startLoadMatching(ctx); err != nil {
			return err
		}
		return l.complete(ctx)
	}
	outcome, err := l.prepareAndLoad(ctx)
	if err == nil {
		outcome, err = l.readAgainIfAbsent(ctx, outcome)
	}
	if err != nil {
		return err
	}
	return l.finish(ctx, outcome)
}

// prepareAndLoad writes what is left of the source to the sink, and returns how the read ended.
func (l *loader) prepareAndLoad(ctx context.Context) (none source.Outcome, _ error) {
	if err := cmp.Or(CheckOverrides(ctx, l.run, l.run.Job.Params, l.env), l.guardCommit(l.pending)); err != nil {
		return none, err
	}
	if err := l.startLoadMatching(ctx); err != nil {
		return none, err
	}
	if err := l.planVisits(ctx); err != nil {
		return none, err
	}
	pages, err := l.startReading(ctx)
	if err != nil {
		return none, err
	}
	defer pages.close()

	first, err := l.prepare(ctx, pages)
	if err == nil && l.pending.SecondRead {
		_, err = l.findAbsent(ctx)
	}
	if err != nil {
		return none, err
	}
	if err := l.load(ctx, first, pages); err != nil {
		if !l.spansRows { // No part of the source is in the table before all of it is.
			l.keepProgress(ctx, err)
		}
		return none, err
	}
	return pages.outcome, nil
}

// flush commits what has been read and, once this claim can commit no more, removes the dirty files that no commit names.
func (l *loader) flush(ctx context.Context) error {
	if err := l.submit(ctx); err != nil {
		return err
	}
	if err := l.sink.Flush(ctx); err != nil {
		return err
	}
	l.mu.Lock()
	log, mayHaveUncommitted := l.committed.DirtyLog, l.storedDirty || l.run.Claim.Fence > 1
	l.mu.Unlock()
	if mayHaveUncommitted {
		if err := log.Prune(ctx, l.env.Files, l.run.Claim.Fence); err != nil {
			l.env.Log.Warn("uncommitted dirty files may remain; Ferry never reads them", "error", err)
		}
	}
	return nil
}

func (l *loader) setCommitted(c checkpoint) {
	l.mu.Lock()
	l.committed = c
	l.mu.Unlock()
	if l.env.Progress != nil {
		l.env.Progress(c.Result)
	}
}

func (l *loader) lastCommit() checkpoint {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.committed
}
