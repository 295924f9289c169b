package state

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"ferry/shared/base/blob"
	"ferry/shared/base/fault"
)

// Cursors holds how far each incremental job has come.
//
// A job has a Cursor for each source, which is one resolved request and table, and a head that records what the user has done.
type Cursors struct{ files blob.Store }

// NewCursors returns the cursors in an owner's place.
func NewCursors(files blob.Store) *Cursors { return &Cursors{files} }

// Bookmark is the highest value of its field that successful reads have met.
type Bookmark struct {
	Value    string    `json:"value"` // Empty while the job is still at its start value.
	Run      string    `json:"run,omitempty"`
	Updated  time.Time `json:"updated,omitzero"`
	Unproven string    `json:"unproven,omitempty"` // A higher value, to which the next whole read may move it.
	Error    string    `json:"error,omitempty"`    // Why a slice's last read failed.
}

// Cursor is where the loads of one source go on. Where slices have cursors of their own, its Value is
// for those that have none yet, and is empty unless it was set by the user or stored in format 1.
type Cursor struct {
	blob.Versioned
	Bookmark
	Slices map[string]Bookmark `json:"slices,omitempty"`

	Wrote   bool      `json:"wrote,omitempty"` // Its runs have written rows.
	Cyctime time.Time `json:"cyctime,omitzero"`

	// Resets counts the user's changes, so that a run that began before one does not undo it.
	Resets int `json:"resets,omitempty"`
}

// head is a job's whole cursor in format 1. Its value is taken over by the first source that it suits.
type head struct {
	blob.Versioned
	Bookmark
	Source string `json:"source,omitempty"` // As format 1 identified one. It is empty in a value that the user set.
	Resets int    `json:"resets,omitempty"`
	Latest string `json:"latest,omitempty"` // The source that moved last.
}

// Source identifies what a cursor is true of.
type Source struct {
	ID      string // It starts with Table.
	Format1 string // The same, as format 1 has it.
	Table   string
}

func headKey(job string) string      { return "state/cursors/" + blob.Segment(job) + ".json" }
func cursorFolder(job string) string { return "state/cursors/" + blob.Segment(job) + ".d/" }

// cursorKey has the count of the user's changes, so that one change puts every earlier cursor out of use.
func cursorKey(job string, resets int, source string) string {
	return cursorFolder(job) + strconv.Itoa(resets) + "/" + source + ".json"
}

func (c *Cursors) load(ctx context.Context, job, key string, into any) (found bool, err error) {
	version, err := blob.Load(ctx, c.files, key, into)
	if blob.IsDamaged(err) {
		err = fault.Permanent(fmt.Errorf("the job's cursor is damaged: %w; start it again with `ferry cursor %s --reset`", err, job))
	}
	return version != "", err
}

// Open returns the cursor of a source, and whether the job has only those of others.
func (c *Cursors) Open(ctx context.Context, job string, source Source) (cursor Cursor, restarts bool, err error) {
	var h head
	if _, err := c.load(ctx, job, headKey(job), &h); err != nil {
		return cursor, false, err
	}
	if found, err := c.load(ctx, job, cursorKey(job, h.Resets, source.ID), &cursor); err != nil || found {
		return cursor, false, err
	}
	cursor = h.handOver(source)
	return cursor, cursor.Value == "" && h.Value+h.Latest != "", nil
}

// handOver returns the cursor of a source that has none of its own yet.
func (h head) handOver(source Source) Cursor {
	switch {
	case h.Value != "" && h.Source == "":
		return Cursor{Bookmark: h.Bookmark, Resets: h.Resets}
	case h.Value != "" && h.Source == source.Format1:
		return Cursor{Bookmark: h.Bookmark, Resets: h.Resets, Wrote: true}
	}
	return Cursor{Resets: h.Resets}
}

// Update changes the cursor of a source, unless the user has changed the job's since resets was read. change may be called several times.
func (c *Cursors) Update(ctx context.Context, job string, source Source, resets int, change func(*Cursor)) error {
	var h head
	if _, err := c.load(ctx, job, headKey(job), &h); err != nil || h.Resets != resets {
		return err
	}
	err := blob.Update(ctx, c.files, cursorKey(job, resets, source.ID), func(cursor *Cursor) (bool, error) {
		if isNew := cursor.Cyctime.IsZero(); isNew {
			*cursor = h.handOver(source)
		}
		change(cursor)
		return true, nil
	})
	if err != nil || h.Latest == source.ID {
		return err
	}
	if h.Latest == "" && resets > 0 {
		outOfUse := func(key string) bool { return path.Dir(key) != path.Dir(cursorKey(job, resets, source.ID)) }
		if err := c.drop(ctx, job, outOfUse); err != nil {
			return err
		}
	}
	return blob.Update(ctx, c.files, headKey(job), func(h *head) (bool, error) {
		if h.handOver(source).Value != "" {
			h.Bookmark, h.Source = Bookmark{}, ""
		}
		h.Latest = source.ID
		return h.Resets == resets, nil
	})
}

func (c *Cursors) drop(ctx context.Context, job string, unwanted func(key string) bool) error {
	keys, err := c.files.List(ctx, cursorFolder(job))
	for _, key := range keys {
		if err == nil && unwanted(key) {
			err = c.files.Delete(ctx, key)
		}
	}
	return err
}

// Forget drops every cursor of a job that is true of a source's table.
func (c *Cursors) Forget(ctx context.Context, job string, source Source) error {
	err := c.drop(ctx, job, func(key string) bool { return strings.HasPrefix(path.Base(key), source.Table) })
	if err != nil {
		return err
	}
	return blob.Update(ctx, c.files, headKey(job), func(h *head) (bool, error) {
		fromFormat1 := h.Source != ""
		h.Bookmark, h.Source = Bookmark{}, ""
		return fromFormat1, nil
	})
}

// Get returns the cursor that moved last, or that the user has set since. It is zero if the job has none.
func (c *Cursors) Get(ctx context.Context, job string) (Cursor, error) {
	var h head
	if _, err := c.load(ctx, job, headKey(job), &h); err != nil || h.Latest == "" {
		return Cursor{Bookmark: h.Bookmark, Resets: h.Resets}, err
	}
	var cursor Cursor
	_, err := c.load(ctx, job, cursorKey(job, h.Resets, h.Latest), &cursor)
	return cursor, err
}

// Set moves all a job's cursors to a value of the user's choice, or with "" back to its start value. It repairs damaged ones.
func (c *Cursors) Set(ctx context.Context, job, value string) error {
	err := blob.Update(ctx, c.files, headKey(job), func(h *head) (bool, error) {
		*h = head{Bookmark: Bookmark{Value: value}, Resets: h.Resets + 1}
		return true, nil
	})
	if blob.IsDamaged(err) { // The count is lost, so it goes on from one that no cursor has.
		return blob.Save(ctx, c.files, headKey(job), head{Bookmark: Bookmark{Value: value}, Resets: 1<<20 + rand.IntN(1<<30)})
	}
	return err
}

// Matching returns the slices that have every value in a name. So shop=7 finds "shop=7, kind=a" and "shop=7, kind=b".
func (c Cursor) Matching(name string) map[string]Bookmark {
	if bookmark, known := c.Slices[name]; known {
		return map[string]Bookmark{name: bookmark}
	}
	found := maps.Clone(c.Slices)
	for part := range strings.SplitSeq(name, ", ") {
		maps.DeleteFunc(found, func(slice string, _ Bookmark) bool { return !slices.Contains(strings.Split(slice, ", "), part) })
	}
	return found
}

// SetSlice is Set for the matching slices of the cursor that moved last. A run that began before now will not undo it.
func (c *Cursors) SetSlice(ctx context.Context, job, slice, value string, now time.Time) error {
	var h head
	if _, err := c.load(ctx, job, headKey(job), &h); err != nil {
		return err
	}
	return blob.Update(ctx, c.files, cursorKey(job, h.Resets, h.Latest), func(cursor *Cursor) (bool, error) {
		matching := cursor.Matching(slice)
		if len(matching) == 0 {
			return false, fault.Invalidf("%s has no slice %q: `ferry cursor %[1]s` lists them", job, slice)
		}
		for name := range matching {
			cursor.Slices[name] = Bookmark{Value: value, Updated: now}
		}
		return true, nil
	})
}
