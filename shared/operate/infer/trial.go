package infer

import (
	"cmp"
	"context"
	"errors"
	"io"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/source/paged"
)

// trialRead is what the job's own reader made of the start of a source.
type trialRead struct {
	pages    [][]string // Those with records.
	requests int
	count    int
	ended    bool
	failure  error
}

// try reads with a way of paging until it has so many pages, or so many records on two pages at least.
func (s *sampler) try(ctx context.Context, paging *job.Paging, pages, records int) (trialRead, error) {
	const emptyPages = 20
	spec := job.Reader{Endpoint: s.endpoint, Columns: []job.Column{{}}}
	spec.Paging, paging.InQuery = paging, s.inQuery
	var r trialRead
	from, err := paged.Open(ctx, spec, s.options)
	if err != nil {
		return r, err
	}
	defer from.Close()
	for len(r.pages) < 2 || len(r.pages) < pages && r.count < records {
		p, err := from.Next(ctx)
		if _, wait := errors.AsType[*fault.Wait](err); wait || ctx.Err() != nil {
			return r, cmp.Or(ctx.Err(), err)
		}
		if r.ended = errors.Is(err, io.EOF); r.ended {
			break
		}
		if r.failure = err; err != nil || r.requests > pages+emptyPages {
			break
		}
		r.requests++
		texts := collect.Map(p.Records, func(rec record.Record) string { return rec.JSON })
		if len(texts) > 0 {
			r.pages, r.count = append(r.pages, texts), r.count+len(texts)
		}
	}
	return r, nil
}

func (s *sampler) identify(rec string) string {
	return cmp.Or(record.Lookup(rec, s.identity).Raw, rec)
}

// shared counts the records of b that a has too.
func (s *sampler) shared(a, b []string) (n int) {
	in := make(map[string]bool, len(a))
	for _, rec := range a {
		in[s.identify(rec)] = true
	}
	for _, rec := range b {
		if in[s.identify(rec)] {
			n++
		}
	}
	return n
}

// repeats and follows allow for a source that gains a few records between two requests.
func (s *sampler) repeats(a, b []string) bool { return 2*s.shared(a, b) > len(b) }
func (s *sampler) follows(a, b []string) bool { return 2*s.shared(a, b) < len(b) }

// startsAt reports whether b begins with a's record of that index.
func (s *sampler) startsAt(a []string, index int, b []string) bool {
	return index < len(a) && len(b) > 0 && s.identify(a[index]) == s.identify(b[0])
}
