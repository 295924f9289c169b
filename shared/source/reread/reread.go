// Package reread decides whether a listing has been read whole, or must be read again.
//
// Say that a list is read in pages of 100, and record 5 is deleted after the first. Record 101 slides
// onto page 1, and no reply shows it. A reader whose paging cannot rule that out makes another pass over the list.
// A Listing tells it which records of that pass are new to the run, and when the passes may end.
package reread

import (
	"cmp"
	"log/slog"
	"sync"
	"time"

	"ferry/shared/data/keyset"
	"ferry/shared/job"
	"ferry/shared/source"
)

// Run is what the listings of one source share. They may use it at the same time.
type Run struct {
	confirm, removes, keepEdited, checkEnd bool // As in source.Options.

	readOnce bool
	log      *slog.Logger
	fields   map[string]bool // As loadedFields.

	mu        sync.Mutex
	seen      *keyset.Set
	spareUsed bool
}

// NewRun returns the Run of a source.
func NewRun(spec job.Reader, o source.Options) *Run {
	r := &Run{
		confirm: o.Confirm, removes: o.Removes, keepEdited: o.KeepEdited, checkEnd: o.CheckEnd, readOnce: spec.ReadOnce || o.Preview,
		log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)), seen: o.Seen,
	}
	if r.confirm {
		r.fields = loadedFields(spec)
	}
	if r.seen == nil {
		r.seen = &keyset.Set{}
	}
	return r
}

// MustConfirm reports whether each listing has to be confirmed, whatever requests that takes.
func (r *Run) MustConfirm() bool { return r.confirm }

// ChecksEnd reports whether an empty page must be doubted where nothing else says that a list has ended.
func (r *Run) ChecksEnd() bool { return r.checkEnd }

// ReadsOnce reports whether one pass will do: the job says that its source does not move, or this is a preview.
func (r *Run) ReadsOnce() bool { return r.readOnce }

// cheapEvery is how many requests pay for one more: 2%.
const cheapEvery = 50

// affordsRequest reports whether a plain load may add a request to a listing of so many.
// It may add 2% to each, and one more in all.
func (r *Run) affordsRequest(requests int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if requests < cheapEvery && r.spareUsed {
		return false
	}
	r.spareUsed = r.spareUsed || requests < cheapEvery
	return true
}

// Listing follows the passes over one list of records.
type Listing struct {
	// State is to be stored with each page's position, and given back on a resume.
	State State

	run    *Run
	salt   uint64
	table  Table
	recent recentSet

	largestPage []string // Of this claim, if fields may have to be compared.
}

// Table is what the target does with a record that comes twice.
type Table struct {
	Keyed    bool // It keeps one row for both.
	KeyKnown bool // Records.Keys has that key, and not a guess.

	// Parents says that the records are not loaded, but each has its children read. Those must not be read twice.
	Parents bool
}

// Listing starts on a list, or goes on from its state. The id differs from that of the run's other lists.
// last holds the hashes of the last records that were read.
func (r *Run) Listing(id uint64, table Table, state State, last []uint64) *Listing {
	l := &Listing{State: state, run: r, salt: id * spread, table: table}
	l.State.Pass.Resumed = state.Pass.Replies > 0
	l.recent.add(last)
	return l
}

// spread is odd and has no pattern in its bits, so that multiples of it do not collide with hashes.
const spread = 0x9E3779B97F4A7C15

// State is what a Listing knows. The zero State is that of a list which is not followed, and so is never read again.
type State struct {
	Number int  `json:"number"`         // Of the pass, from 1.
	ByID   bool `json:"byId,omitempty"` // The table has no key, and "id" tells records apart.

	Loaded   int64 `json:"loaded,omitempty"`   // The records handed on, less identical ones that make one row.
	Distinct int64 `json:"distinct,omitempty"` // Their keys.
	Doubled  bool  `json:"doubled,omitempty"`  // A key was handed on from two pages.

	// The least and the most records that the API's totals have called for.
	Lowest  int64 `json:"lowest,omitempty"`
	Highest int64 `json:"highest,omitempty"`

	FirstPage uint64 `json:"firstPage,omitempty"` // The sum of its keys.
	Previous  uint64 `json:"previous,omitempty"`  // The KeySum of the pass before, if that reached the end.
	Complete  int    `json:"complete,omitempty"`  // The passes in a row, before this one, that reached the end.
	Clean     int    `json:"clean,omitempty"`     // The last of those that found no missed record.

	FirstFields fieldSums `json:"firstFields,omitempty"` // The Fields of the first pass, during the second.

	Pass Pass `json:"pass,omitzero"`
}

// Pass is what one pass has shown so far.
type Pass struct {
	Replies int64  `json:"replies,omitempty"`
	Pages   int64  `json:"pages,omitempty"`    // Replies with records.
	KeySum  uint64 `json:"sequence,omitempty"` // The sum of all their keys.
	Known   int64  `json:"known,omitempty"`    // Records that an earlier page or pass had.
	New     int64  `json:"new,omitempty"`

	Total     int64 `json:"total,omitempty"` // That of the last reply which had one.
	LastCount int   `json:"lastCount,omitempty"`
	PageCount int64 `json:"pageCount,omitempty"`

	// Sample ends the pass at its first page, if that is as it was.
	Sample bool `json:"sample,omitempty"`

	// While TimeField is set, that field of every record has been before Began.
	TimeField string    `json:"timeField,omitempty"`
	Began     time.Time `json:"began,omitzero"`

	BeganOld bool `json:"beganOld,omitempty"` // The first page ended with a record from before Began,
	Arrived  bool `json:"arrived,omitempty"`  // and a later one with a record from after it.

	AllOnOnePage bool `json:"allOnOnePage,omitempty"` // By the first page's own total.
	Resumed      bool `json:"resumed,omitempty"`
	TotalChanged bool `json:"totalChanged,omitempty"` // Or the count of pages.
	KeyRepeated  bool `json:"keyRepeated,omitempty"`
	Unordered    bool `json:"unordered,omitempty"` // An unchanged record came again, after one that had not come.
	Missed       bool `json:"missed,omitempty"`    // A new record lay where an earlier pass could have missed it.

	// These are for records that have nothing to be known by, and differ in every reply.
	Comparing bool      `json:"comparing,omitempty"` // The pass has found that they do.
	Count     int64     `json:"count,omitempty"`
	Fields    fieldSums `json:"fields,omitempty"`
	Recurring fieldSums `json:"recurring,omitempty"`

	Last      uint64 `json:"last,omitempty"`      // The key of the last record.
	LastKnown uint64 `json:"lastKnown,omitempty"` // And of the last that was not new.
	AfterNew  bool   `json:"afterNew,omitempty"`  // New ones have come since that.
}

// Follow starts to follow the list, before its first page is taken.
func (l *Listing) Follow() { l.State.Number = 1 }

// Followed reports whether the list can be read again.
func (l *Listing) Followed() bool { return l.State.Number > 0 }

// KeepsEdited reports whether the list must also give the records that an edit moves behind the reader.
// A confirmed read needs such a parent, as its children may well be unchanged.
func (l *Listing) KeepsEdited() bool { return l.run.keepEdited || l.run.confirm && l.table.Parents }

// Rereading reports whether the first pass is over.
func (l *Listing) Rereading() bool { return l.State.Number > 1 }

// knowsRecords reports whether a record that has changed is still known as the same one, or does no harm if it is not.
func (l *Listing) knowsRecords() bool { return l.table.Keyed || l.State.ByID }
