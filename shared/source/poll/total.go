package poll

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"ferry/shared/source"
	"ferry/shared/source/reread"
)

const wrongTotal = `If that total is wrong, set "checkTotal": false`

// totals compares the records that came with the totals beside them. The lowest total counts, which also
// suits an API whose total is what remains, or is that of one period among many.
type totals struct {
	Read      int64  `json:"read,omitempty"`
	Keys      uint64 `json:"keys,omitempty"` // The sum of their keys, up to the largest usual cap.
	Total     int64  `json:"total,omitempty"`
	TotalFrom string `json:"totalFrom,omitempty"`

	Bound   source.Bound `json:"bound,omitzero"`
	Last    int          `json:"last,omitempty"`    // The records of the last reply,
	Largest int          `json:"largest,omitempty"` // and of the largest.
	Whole   bool         `json:"whole,omitempty"`   // The last reply was no 206.
}

// pastEnd reports whether the records so far make the next reply likely to be empty.
func (t totals) pastEnd() bool {
	if t.Total > 0 {
		return t.Read >= t.Total
	}
	return t.Last > 0 && t.Last < t.Largest
}

// checkExtent fails a reply that says that it is only a part, unless that is how the API pages.
func (s *poller) checkExtent(extent source.Extent) error {
	t, acceptsAny := &s.at.Totals, s.layout.endpoint.FirstOnly
	if err := extent.Check(s.script.advances && !s.byPeriods || acceptsAny); err != nil {
		return err
	}
	if err := extent.CheckAfterWhole(); err != nil && t.Whole && t.Total == 0 && !acceptsAny && !s.script.spec.Stream {
		return err
	}
	t.Whole = extent == source.Whole
	return nil
}

// countRecords counts a reply's records, and returns its total if it has one. It fails a reply that is to be whole and is not.
func (s *poller) countRecords(page *source.Page, a response) (total int64, err error) {
	p, t := s.script, &s.at.Totals
	count, listed := s.layout.count(a, page)
	if t.Last, t.Largest = count, max(t.Largest, count); !listed || s.layout.endpoint.FirstOnly || !s.layout.split || p.spec.Stream && !s.byPeriods {
		return 0, nil
	}
	hints := source.FindHints(a.doc, a.header, s.at.Done || s.byPeriods)
	// {"data":[…],"next":null,"hasMore":true}: the API did not end the job, a missing field or an empty list did.
	ranOut := s.at.Done && (a.absent || a.rule == nil && !s.endedItself(a))
	switch {
	case !p.advances && !p.stops && p.spec.Cycles == 0:
		return 0, hints.Unfinished(count)
	case s.byPeriods && !a.passed:
		return 0, wholePeriod(hints, count)
	case hints.Total > 0 && hints.Total <= cmp.Or(t.Total, hints.Total):
		t.Total, t.TotalFrom = hints.Total, hints.TotalFrom
	case hints.Flagged && t.Total == 0 && ranOut:
		return 0, fmt.Errorf(`the reply's %q says that more records follow, but the job has no further request to make; `+
			`check each nextValue. If it is wrong, set "checkTotal": false`, hints.MoreFrom)
	}
	t.Read, t.Bound = t.Read+int64(count), t.Bound.With(hints.Bound)
	if s.at.Done && !s.startsLate && !s.endedItself(a) {
		return hints.Total, t.Bound.Check(t.Read)
	}
	return hints.Total, nil
}

// measure notes the reach of a list that ends with this reply. Each period is a list of its own.
func (s *poller) measure(page *source.Page, a response, records reread.Records) {
	switch t := s.at.Totals; {
	case s.layout.endpoint.FirstOnly || !s.layout.split || s.script.spec.Stream || t.Bound.Exact:
	case s.byPeriods:
		s.at.Reach = s.at.Reach.And(source.ReachOfReply(t.Last, records.KeySum(), page.Params))
	case !s.at.Done:
	case !s.script.advances:
		s.at.Reach = source.ReachOfReply(t.Last, t.Keys, page.Params)
	case !s.startsLate && !s.endedItself(a):
		s.at.Reach = source.ReachOf(t.Read, t.Keys)
	}
}

// checkTotal fails a pass that has ended with fewer records than the API says.
func (s *poller) checkTotal(page *source.Page, a response) error {
	p, t := s.script, s.at.Totals
	if !s.at.Done || t.Read >= t.Total {
		return nil
	}
	short := fmt.Sprintf("only %d records came, but the API's %q is %d", t.Read, t.TotalFrom, t.Total)
	switch {
	case s.endedItself(a) && (t.Last > 0 || !p.advances): // One that had paged on to an empty reply left nothing out.
		s.endEarly(page, short+": the job's own stop rule or cycles left the rest out")
		return nil
	case s.startsLate:
		page.Notes = append(page.Notes, short+": the job's own first value left the rest out")
		return nil
	}
	return fmt.Errorf(`%s; check the first value, the step against the size of a page, and the stop rules. %s`, short, wrongTotal)
}

// wholePeriod fails a reply that has only a part of its period. A total outweighs a flag, which may speak of later periods.
func wholePeriod(hints source.Hints, count int) error {
	const remedy = "ask for a larger page or a shorter period"
	switch {
	case hints.Total > int64(count):
		return fmt.Errorf(`%d records came for this period and the reply's %q is %d; %s. %s`, count, hints.TotalFrom, hints.Total, remedy, wrongTotal)
	case hints.Flagged && hints.Total == 0 && count > 0:
		return fmt.Errorf(`the reply's %q says that more records follow; %s. If it speaks of later periods, set "checkTotal": false`, hints.MoreFrom, remedy)
	}
	return hints.Bound.Check(int64(count))
}

// endedItself reports whether the last reply was the last by the job's own choice.
func (s *poller) endedItself(a response) bool {
	if a.rule != nil {
		return a.rule.bounds()
	}
	return s.at.Requests == s.script.spec.Cycles
}

// count returns the length of a reply's list of records, if it has one, or 0 if they were not taken.
func (s recordLayout) count(a response, page *source.Page) (count int, listed bool) {
	if a.failure != nil || a.doc == nil || len(s.endpoint.Records) == 0 && a.doc.JSON[0] != '[' {
		return 0, false
	}
	if s.each == nil {
		return len(page.Records), true
	}
	parents, err := a.doc.Records()
	return len(parents), err == nil
}

// endValues are the values by which APIs say that nothing is left.
var endValues = []string{"", "null", "true", "false", "0", "1", "-1", "[]", "y", "n", "yes", "no", "none", "end", "eof"}

func isEndValue(text string) bool { return slices.Contains(endValues, strings.ToLower(text)) }

// bounds reports whether a stop rule names a place of the job's own choosing, not the end of what the API has.
func (r *rule) bounds() bool {
	return !r.onReply || len(r.sides[1].names()) == 0 && !r.onStatus && !isEndValue(r.Value) && !isEndValue(r.Key)
}

// startsLate reports whether the job begins after the first page or record. The lowest counter says so, since another
// may be where the first page ends. With no counter, a number or a time that the replies carry on does.
func (p *script) startsLate(first map[*entry]value) bool {
	var counted, followed bool
	for _, e := range p.entries {
		start, ok := e.dates.quantity(first[e])
		late := ok && start.Cmp(apd.New(1, 0)) > 0
		switch {
		case p.direction(e) == 0 || e.stepsTime():
			followed = followed || late && slices.ContainsFunc(e.next.names(), isResponse)
		case !late:
			return false
		default:
			counted = true
		}
	}
	return counted || followed
}

// byPeriods reports whether only times change from one request to the next, so that each has to be answered in full.
func (p *script) byPeriods(first map[*entry]value) (timed bool) {
	for _, e := range p.entries {
		if e.NextValue == "" || len(e.next.names()) == 0 {
			continue
		}
		if timed = e.stepsTime() || e.isInstant(first[e]); !timed {
			return false
		}
	}
	return timed && len(p.cursors) == 0
}
