package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"ferry/shared/base/fault"
	"ferry/shared/data/incremental"
	"ferry/shared/data/state"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/sink/mysql"
	"ferry/shared/source"
	"ferry/shared/source/sliced"
)

// cursor is an incremental load's part of the checkpoint.
type cursor struct {
	incremental.Progress
	From   string `json:"from"` // ${cursor} for the whole load, unless slices have their own.
	Resets int    `json:"resets,omitempty"`
	Source string `json:"source,omitempty"` // Empty in a load that began in format 1.

	// Aside says that the load is for an earlier time than the cursor's, so that it neither uses nor moves it.
	Aside bool `json:"aside,omitempty"`
}

// cursors is what a claim knows of the stored cursors of an incremental job.
type cursors struct {
	store    *state.Cursors
	source   state.Source
	bounded  bool // The request has an end that moves with the run's time.
	perSlice bool
	stored   state.Cursor

	start   cursor     // For a load that has committed nothing.
	restart string     // Why that begins at the start value, if there was a cursor.
	lost    mysql.Loss // What the table lacks, though the job has cursors.
	unsure  error      // Why that could not be looked up.
}

// identifyCursor finds what an incremental job's cursor is true of.
func (j *resolvedJob) identifyCursor(ctx context.Context) (err error) {
	spec := j.sync.Reader.Incremental
	if spec == nil {
		return nil
	}
	expanded := *spec
	for _, text := range []*string{&expanded.Start, &expanded.Lookback} {
		if *text, err = j.params.Expand(*text, param.Plain); err != nil {
			return fmt.Errorf("incremental: %w", err)
		}
	}
	table := j.sync.Writer.MySQL
	upserts := table != nil && (table.Mode == job.Update || table.Mode == job.Replace)
	if j.follower, err = incremental.New(expanded, j.run.Job.Zone, upserts); err != nil {
		return err
	}
	c := &j.cursors
	c.store, c.perSlice = state.NewCursors(j.env.Files), j.layout.CursorPerSlice() && !sliced.UsesCursorElsewhere(j.sync, j.params)
	if c.source, c.bounded, err = cursorSource(ctx, j.run, j.params); err != nil {
		return err
	}
	if table != nil && j.run.Replay == nil && j.layout.UsesCursor() && mysql.Empties(*table, j.params.Show) {
		return fault.Invalidf("preSql empties the table, and an incremental run would fill it with just the records that have changed: " +
			`remove that statement and write in update mode, or remove "incremental"`)
	}
	return nil
}

// followCursor reads where the last successful run left off, and defines ${cursor} from it.
// A backfill starts from the job's start value.
func (j *resolvedJob) followCursor(ctx context.Context) (err error) {
	if j.follower == nil {
		return nil
	}
	c, now := &j.cursors, j.env.Clock.Now()
	stored, hasOthers, err := c.store.Open(ctx, j.run.Job.Name, c.source)
	if err != nil {
		return err
	}
	// Any run may be the first to refill the table, after which nothing would show that it was emptied.
	if (stored.Wrote || hasOthers) && j.mustHaveRows() {
		c.lost, c.unsure = j.findLoss(ctx)
	}
	switch {
	case j.run.Backfill:
	case c.lost != "" && stored.Wrote:
		c.restart = string(c.lost)
		j.fullRead = j.fullRead || j.sync.Reader.Incremental.FullRead > 0 // It brings back lost marks too.
	case hasOthers:
		c.restart = "the job's cursor is that of another request or table"
	default:
		c.stored = stored
	}
	c.start = cursor{Resets: stored.Resets, Source: c.source.ID, Aside: c.bounded && j.run.Cyctime.Before(c.stored.Cyctime)}
	if !j.follower.Trusts(c.stored.Value, now) {
		c.restart = fmt.Sprintf("the stored cursor, %s, is in the future", c.stored.Value)
	}
	last := j.lastValue("", c.start)
	c.start.Progress = j.follower.Begin(last, now)
	if c.start.From, _, err = j.follower.From(last, now); err != nil {
		return err
	}
	j.params = j.params.With(sliced.CursorName, c.start.From)
	return nil
}

// mustHaveRows reports whether an empty table would show that the cursor has outlived it. With postSql, it may be a staging table.
func (j *resolvedJob) mustHaveRows() bool {
	table := j.sync.Writer.MySQL
	return table != nil && len(table.PostSQL) == 0 && !j.sync.Reader.Incremental.KeepEmpty &&
		j.run.Replay == nil && j.run.Known.Pages == 0 && j.env.OpenSink == nil
}

// beginCursor gives a load that has committed nothing its cursor. One that has outlived its table is dropped
// before a row is written, or a later run would find rows there and believe it.
func (j *resolvedJob) beginCursor(ctx context.Context, first *checkpoint) error {
	c := &j.cursors
	if first.Cursor = c.start; !c.perSlice {
		first.Result.Cursor = c.start.From
	}
	if c.restart != "" {
		j.note(&first.Result, c.restart+", so this run began at the start value")
	}
	if c.lost == "" {
		return c.unsure
	}
	if err := j.forgetFullRead(ctx); err != nil {
		return err
	}
	return c.store.Forget(ctx, j.run.Job.Name, c.source)
}

// lastValue returns the highest value that earlier runs have read of a slice, or "" if a load is not to go on from it.
func (j *resolvedJob) lastValue(slice string, load cursor) string {
	bookmark, known := j.cursors.stored.Slices[slice]
	if !known {
		bookmark = j.cursors.stored.Bookmark
	}
	if j.fullRead || load.Aside || !j.follower.Trusts(bookmark.Value, j.env.Clock.Now()) {
		return ""
	}
	return bookmark.Value
}

// cursorOf returns source.SliceOptions.Cursor for a load.
func (j *resolvedJob) cursorOf(load cursor) func(string) (string, time.Time, error) {
	if j.follower == nil {
		return nil
	}
	return func(slice string) (string, time.Time, error) {
		return j.follower.From(j.lastValue(slice, load), load.Began)
	}
}

// observe follows the field through a page. It returns what the journal needs to move the cursor of the page's slice.
// Where the cursor selects parents, it is their field if they have it.
func (l *loader) observe(page source.Page) []source.Entry {
	if l.follower == nil {
		return nil
	}
	load := &l.pending.Cursor.Progress
	if l.sync.Reader.Window != nil {
		load.Seen = true // The windows move the cursor.
		return nil
	}
	progress := load
	if l.cursors.perSlice {
		progress = &incremental.Progress{Began: load.Began}
	}
	if page.Followed == "" || !l.follower.Observe(progress, page.Followed) {
		selectsParents := l.layout.CursorInFirstRequest()
		for _, rec := range page.Records {
			if rec.Parent == "" || !selectsParents || !l.follower.Observe(progress, rec.Parent) {
				l.follower.Observe(progress, rec.JSON)
			}
		}
	}
	if progress.EndPage(); !l.cursors.perSlice {
		return nil
	}
	load.Order |= progress.Order
	load.Seen, load.Ahead, load.Moved = load.Seen || progress.Seen, load.Ahead+progress.Ahead, load.Moved || progress.Moved
	if !progress.Moved {
		return nil
	}
	high := l.follower.Value(*progress, load.Began)
	l.follower.Raise(load, high)
	load.EndPage()
	entries := []source.Entry{{Event: source.SliceHigh, Slice: page.Slice, Value: high}}
	if progress.Unordered {
		entries = append(entries, source.Entry{Event: source.SliceUnordered, Slice: page.Slice})
	}
	return entries
}

// checkCursorField fails a load whose records show that the cursor will never move.
func (j *resolvedJob) checkCursorField(c checkpoint) error {
	if c.Read == 0 || j.follower == nil {
		return nil
	}
	field := strings.Join(j.sync.Reader.Incremental.Field, ".")
	switch {
	case !c.Cursor.Seen:
		return fault.Permanent(fmt.Errorf("none of the %d records has a time or a number in the field %q that incremental follows: correct its name or format",
			c.Read, field))
	case c.Cursor.Ahead > 0 && cmp.Or(c.Cursor.High, j.cursors.stored.Run) == "":
		return fault.Permanent(fmt.Errorf("the times in %q name no zone and are all in the future in %s, so every run would read everything: "+
			`give the API's zone as incremental.zone, such as "Asia/Shanghai"`, field, j.run.Job.Zone))
	}
	return nil
}
