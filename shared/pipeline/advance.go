package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"ferry/shared/base/blob"
	"ferry/shared/base/fault"
	"ferry/shared/data/incremental"
	"ferry/shared/data/state"
	"ferry/shared/source"
)

// keepSliceCursors is how long the cursor of a slice that is no longer listed waits for it to come back.
const keepSliceCursors = 400 * 24 * time.Hour

// move is what a run's journal says of one cursor.
type move struct {
	progress *incremental.Progress // Of the pages so far.
	value    string                // Where the cursor may go; empty for nowhere.
	unproven string
	read     bool
	gap      bool
	failure  string
}

// settle decides where a cursor may go after a whole read.
func (m *move) settle(l *loader, slice string, read incremental.Progress) {
	bookmark, known := l.cursors.stored.Slices[slice]
	if !known {
		bookmark = l.cursors.stored.Bookmark
	}
	if bookmark.Run == l.run.ID { // An earlier claim stored it, so this run has proved nothing of it.
		bookmark.Unproven = ""
	}
	m.value, m.unproven = l.follower.Settle(read, l.env.Clock.Now(), bookmark.Unproven)
	m.progress = nil
}

// readMoves returns the journal's account of each cursor.
func (l *loader) readMoves(ctx context.Context, done checkpoint, whole bool) (map[string]*move, error) {
	moves, began := map[string]*move{}, done.Cursor.Began
	for entry, err := range l.journalEntries(ctx, done.Journal) {
		if err != nil {
			return nil, err
		}
		if entry.Data != nil {
			continue
		}
		m := moves[entry.Slice]
		if m == nil {
			m = &move{}
			moves[entry.Slice] = m
		}
		switch {
		case entry.Event == source.SliceFailed:
			m.failure = entry.Value
		case entry.Event == source.SliceGap || m.gap, entry.Event == source.SliceAtCap && (!whole && l.mayLoadAgain() || done.Caps.Waits):
			m.gap = true
		case entry.Event == source.SliceHigh:
			if m.progress == nil {
				m.progress = new(l.follower.Begin(l.lastValue(entry.Slice, done.Cursor), began))
			}
			l.follower.Raise(m.progress, entry.Value)
			m.progress.EndPage()
		case entry.Event == source.SliceUnordered:
			m.progress.Unordered = true
		case entry.Event == source.SliceRead:
			if m.read, m.failure = true, ""; m.progress != nil {
				m.settle(l, entry.Slice, *m.progress)
			}
		case entry.Event == source.SlicePassed:
			// What a window will have after the load began is not there yet.
			passed, _ := time.Parse(time.RFC3339Nano, entry.Value) // The source wrote it so.
			if passed.After(began) {
				passed = began
			}
			m.read, m.failure, m.value = true, "", passed.UTC().Truncate(time.Second).Format(time.RFC3339)
		}
	}
	return moves, nil
}

// advanceCursors stores how far a load has come. whole says that it has succeeded. It is repeatable.
func (l *loader) advanceCursors(ctx context.Context, done checkpoint, whole bool) error {
	c, load := &l.cursors, done.Cursor
	if l.follower == nil || l.run.Backfill || load.Aside {
		return nil
	}
	if load.Source != "" && load.Source != c.source.ID {
		l.notes = append(l.notes, "the job's request or table was changed during the run, so the cursor was not moved")
		return nil
	}
	if load.Ahead > 0 && whole {
		l.notes = append(l.notes, fmt.Sprintf("%d times name no zone and are in the future in %s, so the next run reads them again: "+
			"if the API is in another zone, set incremental.zone", load.Ahead, l.run.Job.Zone))
	}
	moves, err := l.readMoves(ctx, done, whole)
	if errors.Is(err, blob.ErrNotFound) && whole {
		return nil // An earlier claim has stored them, and deleted the journal.
	} else if err != nil {
		return err
	}
	now := l.env.Clock.Now()
	// A load that began in format 1 had one cursor for all its slices, which becomes the one that they start from.
	if oneCursor := !c.perSlice || load.Source == ""; oneCursor && whole && load.Moved {
		moves[""] = &move{read: true}
		if !done.Caps.Waits {
			moves[""].settle(l, "", load.Progress)
		}
	}
	if len(moves) == 0 {
		return nil
	}
	return c.store.Update(ctx, l.run.Job.Name, c.source, load.Resets, func(stored *state.Cursor) {
		stored.Wrote = stored.Wrote || done.Written > 0
		if stored.Cyctime.Before(l.run.Cyctime) {
			stored.Cyctime = l.run.Cyctime
		}
		l.applyMoves(stored, moves, load.Began)
		if whole && c.perSlice && load.Source != "" {
			stored.Bookmark = state.Bookmark{Run: l.run.ID, Updated: now}
			l.dropUnlisted(stored, moves)
		}
	})
}

func (l *loader) applyMoves(stored *state.Cursor, moves map[string]*move, began time.Time) {
	now := l.env.Clock.Now()
	moved := func(bookmark state.Bookmark, m *move) state.Bookmark {
		if m.value != "" && (l.follower.Less(bookmark.Value, m.value) || !l.follower.Trusts(bookmark.Value, now)) {
			bookmark.Value = m.value
		}
		if m.value != "" {
			bookmark.Unproven = m.unproven
		}
		if bookmark.Error = m.failure; m.read {
			bookmark.Run, bookmark.Updated = l.run.ID, now
		}
		return bookmark
	}
	if stored.Slices == nil && l.cursors.perSlice {
		stored.Slices = make(map[string]state.Bookmark, len(moves))
	}
	for slice, m := range moves {
		bookmark, known := stored.Slices[slice]
		if !known {
			bookmark = state.Bookmark{Value: stored.Value}
		}
		if setByUser := bookmark.Run == "" && bookmark.Updated.After(began); slice != "" && !setByUser {
			stored.Slices[slice] = moved(bookmark, m)
		}
	}
	if m := moves[""]; m != nil {
		stored.Bookmark = moved(stored.Bookmark, m)
	}
}

// dropUnlisted forgets the slices that a whole load did not meet: at once if their rows may have been deleted, else in time.
func (l *loader) dropUnlisted(stored *state.Cursor, moves map[string]*move) {
	deletes := l.deletes() != nil && l.fullRead
	maps.DeleteFunc(stored.Slices, func(slice string, bookmark state.Bookmark) bool {
		return moves[slice] == nil && (deletes || l.env.Clock.Now().Sub(bookmark.Updated) > keepSliceCursors)
	})
}

// keepProgress moves the cursors of the slices and windows that a load has finished, when it ends or pauses short of the rest.
// It does not where their rows are not in place until the load succeeds, or a guard would fail the load as it stands.
func (l *loader) keepProgress(ctx context.Context, cause error) {
	table, done := l.sync.Writer.MySQL, l.lastCommit()
	staged := l.removesRows() || table != nil && len(table.PostSQL) > 0 || l.sync.Reader.Publish != nil
	if staged || done.Journal.isEmpty() || errors.Is(cause, fault.ErrFenced) || l.guardCommit(done) != nil || l.guardFinish(done) != nil {
		return
	}
	if err := l.advanceCursors(ctx, done, false); err != nil {
		l.env.Log.Warn("the cursors of the finished slices were not moved, and will be when the run succeeds", "error", err)
	}
}
