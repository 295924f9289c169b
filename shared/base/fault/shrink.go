package fault

import (
	"cmp"
	"fmt"
)

// Shrink means that a run would remove more of a table than the job's maxShrink allows. A person may accept that.
// The run keeps its numbers.
type Shrink struct {
	Table    string `json:"-"`
	Cause    string `json:"-"` // What removes the rows, such as "the swap".
	Rows     int64  `json:"rows"`
	Removed  int64  `json:"removed"`
	Done     bool   `json:"done,omitempty"` // They are gone already.
	Replaced bool   `json:"-"`              // Others take their place, and it is not known how many of them differ.
	Remedy   Remedy `json:"-"`              // If it is not maxShrink's own.
}

// Continue says how a run goes on that s stopped, or that something else did if s is nil. A yes accepts the number of rows
// that the person was shown. If those are still there, the run starts afresh, as the source may have them again.
func (s *Shrink) Continue(yes bool) (accepted int64, afresh bool) {
	if s != nil && yes {
		accepted = s.Removed
	}
	return accepted, s != nil && !s.Done
}

const shrinkRemedy Remedy = `if the source has really shrunk, resume or retry the run with --yes, or raise "maxShrink"`

func (s *Shrink) Unwrap() error { return cmp.Or(s.Remedy, shrinkRemedy) }

func (s *Shrink) Error() string {
	verb := "remove"
	switch {
	case s.Done && s.Replaced:
		return fmt.Sprintf("%s has replaced %d rows of %s, and not all with the same records; %s", s.Cause, s.Removed, s.Table, s.Unwrap())
	case s.Done:
		return fmt.Sprintf("%s has lost %d of its %d rows, which %s removed and the run did not load again; %s", s.Table, s.Removed, s.Rows, s.Cause, s.Unwrap())
	case s.Replaced:
		verb = "replace"
	}
	return fmt.Sprintf("%s would %s %d of the %d rows of %s, so they were kept; %s", s.Cause, verb, s.Removed, s.Rows, s.Table, s.Unwrap())
}
