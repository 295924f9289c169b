package reread

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"ferry/shared/base/fault"
	"ferry/shared/source"
)

// MaxPasses is how often one attempt reads a list before it gives up.
const MaxPasses = 8

// End is how a pass reached the end of its list.
type End struct {
	Proof Proof

	// CannotMove says that no record can have changed its page: there is only one, or the pages go by the table's key.
	CannotMove bool

	// ArrivedBehind says that records were put in, or moved to, a part of the list that had been read.
	ArrivedBehind bool

	// LeftBehind says that records were taken out of such a part.
	LeftBehind bool

	// Shortfall is set when the pass had fewer records than the API's total.
	Shortfall error

	// Gap is set when only an empty page says that the list has ended.
	Gap *Gap

	// Checked says that the reader has spent on this list the requests that a plain load may add.
	Checked bool
}

// Decision is what follows a pass: the end of the list, or else another pass.
type Decision struct {
	Done    bool
	Outcome source.Outcome

	// Err fails the attempt, once the page and its position are stored. The next attempt makes the other pass.
	Err error
}

var (
	confirmed   = Decision{Done: true, Outcome: source.Outcome{Status: source.Confirmed}}
	withEdited  = Decision{Done: true, Outcome: source.Outcome{Status: source.Confirmed, WithEdited: true}}
	unconfirmed = Decision{Done: true, Outcome: source.Outcome{Reason: "records can move between numbered pages unseen"}}
)

// endsWithSample reports whether a first pass needs no more than one look at its first page.
func (l *Listing) endsWithSample() bool { return l.looksStill() && !l.run.confirm || l.wholeByCount() }

func (l *Listing) sampled() Decision {
	if l.run.confirm {
		return withEdited
	}
	return unconfirmed
}

// Sampled returns the end of a list whose first page was read again, and was as before or empty.
func (l *Listing) Sampled() (d Decision, ok bool) {
	if l.State.Pass.Sample && l.State.Pass.Replies > 0 {
		return l.sampled(), true
	}
	return d, false
}

// SampleFailed returns the end of a list whose first page could not be read again. That shows nothing, and the
// list had looked whole. An error that asks for a pause is not such a failure.
func (l *Listing) SampleFailed(err error) (d Decision, ok bool) {
	if _, waits := errors.AsType[*fault.Wait](err); l.State.Pass.Sample && !waits && !errors.Is(err, context.Canceled) {
		return l.sampled(), true
	}
	return d, false
}

// Abandon gives up a pass that cannot reach the end, for another.
func (l *Listing) Abandon() Decision {
	l.State.Complete, l.State.Previous, l.State.Clean = 0, 0, 0
	return l.nextPass(nil)
}

// End decides what follows a pass that has reached the end.
func (l *Listing) End(end End) Decision {
	s, pass := &l.State, l.State.Pass
	if pass.Comparing {
		return l.endComparing(end)
	}
	same := s.Complete > 0 && pass.KeySum == s.Previous // Nothing has moved since the pass before began.
	if why := l.whyKeyIsNeeded(end, same); why != "" {
		d := l.Abandon()
		d.Err = NeedsKey(why)
		return d
	}
	if goesOn, err := l.goesOn(end.Gap); goesOn {
		d := l.Abandon()
		d.Err = cmp.Or(err, d.Err)
		return d
	}
	failure := l.failure(end, same)
	if failure == nil && s.Loaded >= s.Lowest {
		if d, ok := l.settled(end, same); ok {
			return d
		}
	}
	sample := end.Shortfall == nil && end.Proof == NoProof && l.endsWithSample()
	s.Complete, s.Previous = s.Complete+1, pass.KeySum
	d := l.nextPass(end.Shortfall)
	if s.Pass.Sample = sample; s.Number == 2 {
		s.FirstFields = pass.Fields
	}
	if failure != nil {
		d.Err = failure
	}
	return d
}

func (l *Listing) endComparing(end End) Decision {
	if end.Shortfall == nil && l.stoodStill() {
		return withEdited
	}
	d := l.Abandon()
	d.Err = errVolatile
	return d
}

// failure returns the error of a list that another pass would not mend.
func (l *Listing) failure(end End, same bool) error {
	const fewest = 50 // In a smaller list, ordinary deletes can be a large share.
	s := l.State
	muchOf := func(total int64) bool { return total-s.Loaded > max(total/4, fewest) }
	switch {
	case end.Shortfall != nil && (same || s.Lowest == 0 || muchOf(s.Lowest) && l.looksStill()):
		return end.Shortfall
	case same && s.Loaded < s.Lowest:
		return fmt.Errorf("only %d different records came, but the API's total is %d; others came twice, so its order is unstable: "+
			`sort by a unique field. If its total is wrong, set "checkTotal": false`, s.Loaded, s.Lowest)
	case end.Shortfall == nil && muchOf(s.Highest) && s.Lowest < s.Highest:
		return fmt.Errorf("the API's total fell from %d to %d while it was read, and only %d records came. "+
			"If so many were deleted, start the run afresh", s.Highest, s.Lowest, s.Loaded)
	}
	return nil
}

// settled returns the outcome of a list that has as many records as its total, if it needs no other pass.
func (l *Listing) settled(end End, same bool) (d Decision, ok bool) {
	s, pass := &l.State, l.State.Pass
	linked := end.Proof == Token || end.Proof != NoProof && !pass.Unordered
	switch {
	case same, end.CannotMove, pass.Replies == 1, pass.Pages == 0 && s.Number == 1, pass.AllOnOnePage, linked && (s.Complete > 0 || l.wholeByCount()):
		return withEdited, true
	case linked:
		// No unchanged record is missing. One that an edit has moved behind the reader is.
		return confirmed, !l.knowsRecords() || !l.KeepsEdited() && (!end.ArrivedBehind || s.Number > 1)
	case l.endsWithSample():
		const fewestPages = 3
		return l.sampled(), end.Checked || pass.Pages < fewestPages || !l.knowsRecords() || !l.run.affordsRequest(pass.Replies)
	}
	matchesTotal := s.Lowest == s.Highest && s.Distinct == s.Highest
	if foundNoMissed := !pass.Missed && !pass.Unordered; s.Complete > 0 && (foundNoMissed || matchesTotal) {
		s.Clean++
	} else {
		s.Clean = 0
	}
	if l.run.confirm {
		return withEdited, s.Clean >= cleanPasses
	}
	return unconfirmed, s.Clean > 0
}

// cleanPasses in a row confirm a list that keeps moving. A record must then have been missed by them, and by the one before.
const cleanPasses = 2

// looksStill reports whether the first pass has shown no sign of movement. A pause is one, unless a total bridges it.
func (l *Listing) looksStill() bool {
	pass := l.State.Pass
	paused := pass.Resumed && pass.Total == 0 && l.knowsRecords()
	return l.State.Number == 1 && !pass.TotalChanged && !pass.KeyRepeated && !pass.Arrived && !paused
}

// whyKeyIsNeeded says why a table with no key may now have two rows for one record, or is empty.
func (l *Listing) whyKeyIsNeeded(end End, same bool) string {
	s, pass := l.State, l.State.Pass
	moved := l.Rereading() || end.Proof == MovedOverlap
	switch {
	case l.table.Keyed || same:
		return ""
	case moved && (s.Doubled || l.Rereading() && pass.Unordered):
		return "a record came twice"
	case !s.ByID && (end.LeftBehind || l.Rereading() && pass.Known < s.Loaded-pass.New):
		return "a record was changed or deleted after it had been read"
	}
	return ""
}

// NeedsKey returns the error of a read that may have given a table with no key two rows for one record.
func NeedsKey(why string) error {
	return fault.Permanent(fmt.Errorf("the source moved while it was read: %s, and a table with no key cannot keep one row for it. "+
		`Give the table a unique key and the writeMode "update", or page by a cursor; then start the run afresh`, why))
}

func (l *Listing) nextPass(shortfall error) (d Decision) {
	s := &l.State
	switch {
	case s.Number%MaxPasses != 0:
	case shortfall != nil:
		d.Err = shortfall
	case s.Pass.Unordered:
		d.Err = fmt.Errorf("the API's order changes between requests, so %d passes did not show that every record had come: sort by a unique field", MaxPasses)
	default:
		d.Err = fmt.Errorf("the source kept moving, so %d passes did not show that every record had come: "+
			"sort by a field that does not change, such as the id, or page by a cursor or a key", MaxPasses)
	}
	s.Number++
	s.Pass, s.FirstFields, l.recent = Pass{}, nil, recentSet{}
	return d
}

// Unfollowed returns the outcome of a list that is read only once: as it needs no more, by the job's choice, or because
// the run began before keys were stored. It is believed unless its total changed.
func Unfollowed(end End, totalChanged bool) source.Outcome {
	if end.Proof == NoProof && totalChanged {
		return source.Outcome{Status: source.Moved, Reason: "its total changed, so some records may have been missed"}
	}
	return source.Outcome{Status: source.Confirmed, WithEdited: end.CannotMove}
}
