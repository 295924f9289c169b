package source

import (
	"context"
	"encoding/json"
	"iter"
	"time"

	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/source/httpapi"
)

// SliceOptions are what a source needs to read a listing for each account, parent or window.
type SliceOptions struct {
	// Journal yields the entries of the pages that have taken effect, in order. It may be nil.
	Journal iter.Seq2[Entry, error]

	// Cursor returns where a slice's read starts, as the request has it and, if it is one, as a time.
	// It is nil unless the job is incremental. The slice is "" unless SliceCursors is set.
	Cursor       func(slice string) (text string, at time.Time, err error)
	SliceCursors bool

	// NewClient makes the client of an account that has a host or credentials of its own.
	NewClient func(spec job.Client, url string, params *param.Set) (*httpapi.Client, error)

	// Query returns the rows of a query on the job's database, as JSON objects.
	Query func(ctx context.Context, sql string) ([]string, error)

	// WindowInKey says that the table's key has a window's start or end, so that no two windows write one row.
	WindowInKey bool

	// ChangesOnly says that the rows of forEach are those that have changed since a run that made the same request succeeded.
	ChangesOnly bool

	// FailFast ends the read at the first slice that fails, where it would otherwise go on with the other accounts.
	FailFast bool
}

// SliceInfo is what a page says of the slices of its run.
type SliceInfo struct {
	Slice    string // Whose cursor the page's records move.
	Followed string // The ancestor of those records that the cursor selected, if it selected one.

	Ended   []SliceEnd
	Skipped []string // The slices that onReply skipped, each with the reason.

	// Journal is to be stored with the page. It holds what would make a position grow with the run.
	Journal []Entry
}

// SliceEnd says that all the records of one parent or slice have been given.
type SliceEnd struct {
	Parent, Params string // As its records have them. A branch that ended above the loaded level has no Parent, and only its own values.
	Skipped        bool   // It was not read whole, or not at all.
}

// Entry is one line of a run's journal.
type Entry struct {
	Event Event           `json:"event"`
	Slice string          `json:"slice,omitempty"` // As SliceInfo.Slice.
	Value string          `json:"value,omitempty"`
	Data  json.RawMessage `json:"data,omitempty"` // Of the events that a source keeps for itself.
}

// Event is what an entry says.
type Event string

// The events that bear on cursors.
const (
	SliceHigh      Event = "high"      // Value is the highest value of the cursor's field on a page.
	SliceUnordered Event = "unordered" // The page was not in the order of that field.
	SliceRead      Event = "read"      // The slice, with all that hangs from it, has been read.
	SlicePassed    Event = "passed"    // Every window before Value, a time in RFC 3339, has been read.
	SliceGap       Event = "gap"       // A part of the slice was skipped, and its cursor must go no further.
	SliceAtCap     Event = "atCap"     // A list of the slice ended at a usual cap. The whole read decides whether that is a gap.
	SliceFailed    Event = "failed"    // Value is the error.
)
