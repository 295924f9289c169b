package source

import "errors"

// Outcome says how a read ended. Only a confirmed read may move a cursor, swap a table or delete rows.
type Outcome struct {
	Status Status `json:"status,omitempty"`
	Reason string `json:"reason,omitempty"` // Why it is not confirmed, for the user.

	// WithEdited says that a confirmed read also has the records that were edited during it.
	// Otherwise an edit may have moved one to a part of the source that had been read.
	WithEdited bool `json:"withEdited,omitempty"`

	// Reach has that of each level of requests, from the first. It ends at the last that is not zero.
	Reach []Reach `json:"-"`
}

// Status is how sure a source is that a read has every record.
type Status string

// The statuses. The zero value is Unconfirmed, so that nothing is confirmed by omission.
const (
	Confirmed   Status = "confirmed" // Every record that stayed unchanged during the run was read.
	Unconfirmed Status = ""          // Nothing looked wrong, and nothing shows that the read is whole.
	Moved       Status = "moved"     // Records changed places during the read, so some may have been missed.
)

// And returns the outcome of a read that is made of two parts: the worse one, or else the first.
func (o Outcome) And(other Outcome) Outcome {
	if other.Status != Confirmed && (o.Status == Confirmed || o.Status == Unconfirmed && other.Status == Moved) {
		return other
	}
	return o
}

// ErrCapped is in the error of a listing whose API will not serve all of it. A narrower request may be served whole.
var ErrCapped = errors.New("the API limits how many records one listing may have")

// Capped marks err as an ErrCapped, and keeps its text.
func Capped(err error) error { return capped{err} }

type capped struct{ error }

func (c capped) Unwrap() []error { return []error{c.error, ErrCapped} }

// ErrNotPreviewed is in the error of a source that cannot be read without what Options.Preview forbids.
var ErrNotPreviewed = errors.New("only a run orders an export, so no record was read; it would send")
