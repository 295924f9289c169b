package source

import (
	"encoding/json"
	"log/slog"
	"time"

	"ferry/shared/base/clock"
	"ferry/shared/base/secret"
	"ferry/shared/data/keyset"
	"ferry/shared/data/state"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/source/httpapi"
)

// Options are what a source is opened with.
type Options struct {
	Client   *httpapi.Client
	Params   *param.Set
	Clock    clock.Clock
	Log      *slog.Logger
	Redactor *secret.Redactor
	Zone     *time.Location
	Sets     *state.Sets
	SliceOptions

	// LoadID is the same in each claim of one load, and empty for a read that is never resumed.
	LoadID string

	// Preview forbids requests that make the API do work, such as the order of an export.
	Preview bool

	// Position is that of the last page that took effect, or empty to start from the beginning.
	Position json.RawMessage

	// Seen starts with the Keys of the pages up to Position. The source adds to it as it reads.
	Seen *keyset.Set

	// Confirm asks for a read that ends confirmed or fails, whatever requests that takes.
	Confirm bool

	// Removes says that rows will be removed if the read lacks their records, so Outcome.WithEdited is worth working out.
	Removes bool

	// KeepEdited asks for another pass over each list that may lack an edited record. It is for a caller that
	// cannot tell which records it lacks, and so cannot look for them itself.
	KeepEdited bool

	// CheckEnd asks for a look past an empty page that ends a list, where nothing else says that it is the end.
	CheckEnd bool

	// Requests is how many may be in flight. Zero adapts to how the API copes.
	Requests int

	// Keyed says that records carry the table's key, so two identical ones are one row.
	Keyed bool

	// Key is where that key is in a record, when known. A key that comes twice shows that the source moved.
	Key []job.Path
}
