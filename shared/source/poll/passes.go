package poll

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/source"
	"ferry/shared/source/reply"
	"ferry/shared/source/reread"
)

// countsPages reports whether the requests go through one list by a page number or an offset, which records can slide past.
func (p *script) countsPages(first map[*entry]value) bool {
	return slices.ContainsFunc(p.entries, func(e *entry) bool {
		_, name, _ := strings.Cut(e.id, ".")
		counter := p.direction(e) != 0 && !e.stepsTime() && !e.isInstant(first[e])
		return counter || slices.ContainsFunc(e.next.names(), isResponse) && reread.IsPosition(name, first[e].Text)
	})
}

// startPasses readies the poller to read its list again, if it reads one.
func (s *poller) startPasses(r job.Reader, first map[*entry]value) {
	if s.proof = reread.Token; s.script.countsPages(first) && s.layout.split {
		s.proof = reread.NoProof
	}
	if s.proof == reread.NoProof && !r.FirstOnly && !s.script.bounded() && s.script.spec.Interval <= longestPause {
		s.counter, s.first = s.script.findCounter(first)
	}
	for _, path := range s.Key {
		s.key = append(s.key, record.GJSONPath(path))
	}
	run := reread.NewRun(r, s.Options)
	s.passes = run.Listing(0, reread.Table{Keyed: s.Keyed, KeyKnown: s.Keyed && len(s.key) > 0 && r.Each == nil}, s.at.Passes, nil)
	s.mayReread = !run.ReadsOnce() && !s.script.spec.Stream && !s.byPeriods && s.script.advances && s.layout.split
}

// takePage leaves in a page only what is to be loaded and, after the last, starts another pass if one is needed.
// short is the error of a pass that ended with fewer records than the total.
func (s *poller) takePage(ctx context.Context, page *source.Page, st *step, a response, total int64, short error) (err error) {
	mayHavePageZero := s.mayHavePageZero()
	if s.at.Requests == 1 && !s.passes.Followed() && s.mayReread &&
		(mayHavePageZero || !s.at.Done && (s.proof == reread.NoProof || s.passes.KeepsEdited() || total > 0)) {
		s.passes.Follow()
	}
	var records reread.Page
	if t := &s.at.Totals; s.passes.Followed() || t.Last > 0 && max(t.Read, int64(t.Last)) <= reply.LargestCap && !s.script.spec.Stream {
		if records = s.identify(page.Records); t.Read <= reply.LargestCap {
			t.Keys += records.KeySum()
		}
	}
	if !s.passes.State.Pass.Sample {
		s.measure(page, a, records.Records)
	}
	if !s.passes.Followed() {
		s.at.WithEdited = s.at.Done && s.at.Requests == 1
		return short
	}
	// Such a total counts other things than the records that the job reads.
	if s.startsLate || s.layout.each != nil || s.script.bounded() {
		total = 0
	}
	page.Reread = s.passes.Rereading()
	records.Total, records.Proof, records.AskedAt = total, s.proof, a.askedAt
	if page.Records, page.Keys, err = reread.Take(s.passes, records, page.Records); err != nil {
		return err
	}
	fetch := func(at int64) (reread.Page, bool) { return s.fetchPage(ctx, at) }
	if s.at.Done && mayHavePageZero {
		if err := s.passes.CheckStart(&reread.StartCheck{}, fetch, "give "+s.counter.id+` the value "0"`); err != nil {
			return err
		}
	}
	next, ended := s.passes.Sampled()
	if !ended && s.at.Done {
		next, ended = s.passes.End(reread.End{Proof: s.proof, Shortfall: short, Gap: s.gap(st, fetch)}), true
	}
	switch {
	case next.Done:
		s.end(next.Outcome)
	case ended:
		s.at, s.failure = position{Versioned: s.at.Versioned, Last: s.at.Last, Found: s.at.Found, Status: s.at.Status, Reach: s.at.Reach}, next.Err
	}
	s.at.Passes = s.passes.State
	return nil
}

func (s *poller) end(outcome source.Outcome) {
	s.at.Done, s.at.Unconfirmed, s.at.WithEdited = true, cmp.Or(s.at.Unconfirmed, outcome.Reason), outcome.WithEdited
}

func (s *poller) identify(records []record.Record) reread.Page {
	texts := make([]string, len(records))
	for i, r := range records {
		texts[i] = r.Parent + r.JSON
	}
	if s.layout.each != nil {
		hashes := reread.Identify(texts, nil).Hashes
		return reread.Page{Records: reread.Records{Hashes: hashes, Keys: hashes}}
	}
	return reread.Page{Records: reread.Identify(texts, s.key), Texts: texts}
}

// bounded reports whether the job may end by its own choice, before the list does.
func (p *script) bounded() bool {
	return p.spec.Cycles > 0 || slices.ContainsFunc(p.rules, func(r rule) bool { return !r.Retry && r.bounds() })
}

// Outcome implements source.Source.
func (s *poller) Outcome() source.Outcome {
	outcome := source.Outcome{Status: source.Confirmed, WithEdited: s.at.WithEdited}
	if s.at.Unconfirmed != "" {
		outcome = source.Outcome{Reason: s.at.Unconfirmed}
	}
	if s.at.Reach != (source.Reach{}) {
		outcome.Reach = []source.Reach{s.at.Reach}
	}
	return outcome
}
