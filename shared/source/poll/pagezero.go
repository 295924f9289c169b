package poll

import (
	"context"
	"strconv"
	"strings"

	"ferry/shared/source/reread"
)

// counterFromOne returns the entry that is the page number or offset, if it starts at 1 and no other entry changes.
func (p *script) counterFromOne(first map[*entry]value) (counter *entry) {
	for _, e := range p.entries {
		if e.NextValue == "" || len(e.next.names()) == 0 {
			continue
		}
		if _, name, _ := strings.Cut(e.id, "."); counter != nil || first[e].Text != "1" || !reread.IsPosition(name, "1") {
			return nil
		}
		counter = e
	}
	return counter
}

// fetchPage makes the first request with another value of the counter, and reports whether it was answered.
func (s *poller) fetchPage(ctx context.Context, at int64) (reread.Page, bool) {
	if s.pause(ctx) != nil {
		return reread.Page{}, false
	}
	st := s.script.newStep(s.Clock.Now(), nil)
	st.values[s.fromOne] = value{Text: strconv.FormatInt(at, 10)}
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
