package poll

import (
	"context"
	"strconv"
	"strings"

	"ferry/shared/source/reread"
)

// findCounter returns the entry that is the page number or offset, and its first value, if no other entry changes.
func (p *script) findCounter(first map[*entry]value) (counter *entry, start int64) {
	for _, e := range p.entries {
		if e.NextValue == "" || len(e.next.names()) == 0 {
			continue
		}
		number, err := strconv.ParseInt(first[e].Text, 10, 64)
		if counter != nil || err != nil {
			return nil, 0
		}
		counter, start = e, number
	}
	return counter, start
}

// mayHavePageZero reports whether the API may count from 0 while the job counts from 1, with no total to show it.
func (s *poller) mayHavePageZero() bool {
	if s.counter == nil || s.first != 1 || s.at.Totals.Total > 0 {
		return false
	}
	_, name, _ := strings.Cut(s.counter.id, ".")
	return reread.IsPosition(name, "1")
}

// gap returns the empty page at which the requests have ended, if the ones before were full and no total says that they were all.
func (s *poller) gap(st *step, fetch reread.Fetch) *reread.Gap {
	t, before := s.at.Totals, s.at.Requests-1
	if s.counter == nil || t.Total > 0 || t.Last > 0 || !reread.MayBeFull(int(t.Read-(before-1)*int64(t.Largest)), t.Largest) {
		return nil
	}
	at, err := strconv.ParseInt(st.values[s.counter].Text, 10, 64)
	if err != nil {
		return nil
	}
	return &reread.Gap{Fetch: fetch, Empty: at, Next: at + (at-s.first)/before}
}

// fetchPage makes the first request with another value of the counter, and reports whether it was answered.
func (s *poller) fetchPage(ctx context.Context, at int64) (reread.Page, bool) {
	if s.pause(ctx) != nil {
		return reread.Page{}, false
	}
	st := s.script.newStep(s.Clock.Now(), nil)
	st.values[s.counter] = value{Text: strconv.FormatInt(at, 10)}
	request, _, err := st.request()
	if err != nil {
		return reread.Page{}, false
	}
	request.Once = at < 1 // Many servers fail on page 0, and would at every try.
	r, err := s.Client.Do(ctx, request)
	if s.at.Last = s.Clock.Now(); err != nil {
		return reread.Page{}, false
	}
	doc, err := s.layout.read(r.Body)
	if err != nil {
		return reread.Page{}, false
	}
	records, err := s.layout.records(r.Body, doc)
	return s.identify(records), err == nil
}
