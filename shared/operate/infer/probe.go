package infer

import (
	"context"
	"iter"
	"slices"
	"strconv"

	"ferry/shared/base/collect"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/source/httpapi"
)

// firstPage is the first page of a source, as the user asked for it or cut down by a size parameter.
type firstPage struct {
	page
	sizeParam job.Path
	cut       []string // The records that it was cut down by.
}

// prober finds a way of paging by experiment. After an error it asks nothing more and finds nothing.
type prober struct {
	*sampler
	ctx context.Context
	err error
}

func number(parameter job.Path, n int) setting { return setting{parameter, strconv.Itoa(n)} }

// fetchAtSize is fetchChanged with the page size of v.
func (p *prober) fetchAtSize(v firstPage, settings ...setting) (found page) {
	if v.sizeParam != nil {
		settings = append(settings, number(v.sizeParam, len(v.records)))
	}
	if p.err == nil {
		found, p.err = p.fetchChanged(p.ctx, settings...)
	}
	return found
}

func (p *prober) run(paging *job.Paging, pages, records int) (r trialRead) {
	if p.err == nil {
		r, p.err = p.try(p.ctx, paging, pages, records)
	}
	return r
}

// confirms reports whether the reader gets a second page of other records by this paging, with no gap that shows.
func (p *prober) confirms(v firstPage, paging *job.Paging) bool {
	if paging.SizeParam = v.sizeParam; v.sizeParam != nil {
		paging.Size = len(v.records)
	}
	r := p.run(paging, 2, 0)
	if len(r.pages) == 2 {
		skips := len(v.cut) > 0 && p.startsAt(v.records, 0, r.pages[0]) && p.shared(slices.Concat(r.pages...), v.cut[:1]) == 0
		return p.follows(r.pages[0], r.pages[1]) && !skips
	}
	// A link needs no guess at a parameter, so it is as good when it leads to an empty last page.
	return paging.Kind == job.PagingLink && r.ended && r.requests > 1 && r.count > 0 && v.total(r.count+1).path == nil
}

// candidates yields the parameters to try for a role. The usual names are first sent all
// at once, with a value that would change the page, which rules them out in one request.
func (p *prober) candidates(v firstPage, r paramRole, value string, hints ...string) iter.Seq[job.Path] {
	const most = 6
	return func(yield func(job.Path) bool) {
		tried := p.suggested(r, v.page, hints...)
		if r.name() == sizeRole.name() || v.sizeParam != nil { // Only a gap tells a page number from another filter.
			tried = append(tried, unnamedRole.among(p.parameters)...)
		}
		tried = slices.DeleteFunc(tried[:min(len(tried), most)], func(name job.Path) bool { return slices.Equal(name, v.sizeParam) })
		for _, name := range tried {
			if !yield(name) {
				return
			}
		}
		if p.paramsDeclared {
			return
		}
		var all []setting
		for _, name := range addUsual(tried, r)[len(tried):] {
			if !slices.Equal(name, v.sizeParam) {
				all = append(all, setting{name, value})
			}
		}
		if got := p.fetchAtSize(v, all...).records; len(got) == len(v.records) && p.startsAt(v.records, 0, got) {
			return
		}
		for _, one := range all {
			if !yield(one.parameter) {
				return
			}
		}
	}
}

func addUsual(paths []job.Path, r paramRole) []job.Path {
	for _, name := range r.usual {
		paths = addNew(paths, job.Path{name})
	}
	return paths
}

// shrink returns a smaller first page, so that a source with one page today shows how it gives its second.
// A page of one record is made larger instead.
func (p *prober) shrink(v firstPage) (firstPage, bool) {
	size := min((len(v.records)+1)/2, 10)
	if len(v.records) == 1 {
		size = 2
	}
	for name := range p.candidates(v, sizeRole, strconv.Itoa(size)) {
		small := p.fetchAtSize(v, number(name, size))
		if len(small.records) == size && (p.repeats(v.records, small.records) || p.startsAt(v.records, 0, small.records)) {
			return firstPage{small, name, v.records[min(size, len(v.records)):]}, true
		}
	}
	return v, false
}

func (p *prober) byLink(v firstPage) *job.Paging {
	const most = 3
	ways := collect.Map(v.links(), func(link field) *job.Paging { return &job.Paging{Kind: job.PagingLink, NextPath: link.path} })
	if httpapi.NextLink(v.header) != "" {
		ways = append(ways, &job.Paging{Kind: job.PagingLink})
	}
	ways = ways[:min(len(ways), most)]
	if name := v.nextHeader(); name != "" && address().MatchString(v.header.Get(name)) {
		ways = append(ways, &job.Paging{Kind: job.PagingLink, NextHeader: name})
	}
	return collect.Find(ways, func(paging *job.Paging) bool { return p.confirms(v, paging) })
}

// byHeader is for a cursor that comes in a header.
func (p *prober) byHeader(v firstPage) *job.Paging {
	header := v.nextHeader()
	if header == "" {
		return nil
	}
	return p.byParameter(v, job.Paging{NextHeader: header}, quote(v.header.Get(header)))
}

// byParameter looks for the parameter that takes a cursor, which stands where paging says.
func (p *prober) byParameter(v firstPage, paging job.Paging, cursor string, hints ...string) *job.Paging {
	paging.Kind = job.PagingCursor
	for paging.Param = range p.candidates(v, cursorRole, cursor, hints...) {
		if p.follows(v.records, p.fetchAtSize(v, setting{paging.Param, cursor}).records) && p.confirms(v, &paging) {
			return &paging
		}
	}
	return nil
}

// byToken leaves cursors that are numbers to byCounter: they are often page numbers, which can be fetched ahead.
func (p *prober) byToken(v firstPage) *job.Paging   { return p.byCursor(v, false) }
func (p *prober) byCounter(v firstPage) *job.Paging { return p.byCursor(v, true) }

func (p *prober) byCursor(v firstPage, numeric bool) *job.Paging {
	cursors := slices.DeleteFunc(v.cursors(), func(f field) bool { return f.number() >= 0 != numeric })
	for _, cursor := range cursors[:min(len(cursors), 3)] {
		if paging := p.byParameter(v, job.Paging{NextPath: cursor.path}, cursor.value.Raw, cursorHints(last(cursor.path))...); paging != nil {
			return paging
		}
	}
	return nil
}

func (p *prober) byPage(v firstPage) *job.Paging {
	for name := range p.candidates(v, pageRole, "2") {
		paging := &job.Paging{Kind: job.PagingPage, Param: name, First: new(int64(1))}
		one := p.fetchAtSize(v, number(name, 1)).records
		own := p.has(name) // The user's own page need not be the first.
		if own || !p.repeats(v.records, one) {
			zero := p.fetchAtSize(v, number(name, 0)).records
			zeroIsAll := p.repeats(zero, one) // As APIs answer that take page 0 for no paging.
			if p.follows(one, zero) && !zeroIsAll && (own || p.repeats(v.records, zero)) {
				paging.First = new(int64(0))
			} else if !own {
				continue
			}
		}
		if p.confirms(v, paging) {
			return paging
		}
	}
	return nil
}

// byOffset wants each step of the parameter to skip just one record. A page number would skip more, unseen.
func (p *prober) byOffset(v firstPage) *job.Paging {
	for name := range p.candidates(v, offsetRole, "2") {
		start := v.records
		one := p.fetchAtSize(v, number(name, 1)).records
		if p.has(name) {
			if start = p.fetchAtSize(v, number(name, 0)).records; len(start) == 0 {
				start = one
			}
		}
		paging := &job.Paging{Kind: job.PagingOffset, Param: name, First: new(int64(0))}
		switch {
		case p.startsAt(start, 1, one), len(start) == 1 && p.follows(start, one):
		case p.startsAt(start, 0, one) && p.startsAt(start, 1, p.fetchAtSize(v, number(name, 2)).records):
			paging.First = new(int64(1))
		default:
			continue
		}
		if p.confirms(v, paging) {
			return paging
		}
	}
	return nil
}

// byKey wants the records after a key to be the next in the list. A filter on an unsorted list would skip some.
func (p *prober) byKey(v firstPage) *job.Paging {
	if p.identity == nil {
		return nil
	}
	at := (len(v.records) - 1) / 2
	key := record.Lookup(v.records[at], p.identity).Raw
	if key == "" {
		return nil
	}
	for name := range p.candidates(v, keyRole, key) {
		got := p.fetchAtSize(v, setting{name, key}).records
		if at > 0 && p.startsAt(v.records, at, got) {
			got = got[1:]
		}
		rest := v.records[at+1:]
		paging := &job.Paging{Kind: job.PagingKeyset, Param: name, KeyPath: p.identity}
		if len(got) >= len(rest) && p.shared(rest, got[:len(rest)]) == len(rest) && p.shared(v.records[:at+1], got) == 0 && p.confirms(v, paging) {
			return paging
		}
	}
	return nil
}

func (p *prober) has(parameter job.Path) bool {
	return slices.ContainsFunc(p.parameters, func(own job.Path) bool { return slices.Equal(own, parameter) })
}

func firstOf(v firstPage, ways ...func(firstPage) *job.Paging) *job.Paging {
	for _, way := range ways {
		if paging := way(v); paging != nil {
			return paging
		}
	}
	return nil
}
