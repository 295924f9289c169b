package infer

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"ferry/shared/job"
	"ferry/shared/source/reply"
)

// How much is read for the columns' types, and the page size to ask for.
const (
	samplePages   = 10
	sampleRecords = 1000
	wantedSize    = 100
	modestSize    = 20
)

// pagingGuess is what was learnt of an API's paging.
type pagingGuess struct {
	paging *job.Paging // Nil for one request.
	sample []string

	reason      string
	warnings    []string
	blocker     string
	unreachable bool // There are more records, and no known way to them.
}

// findPaging is given names for what the records are, by which it looks for their key.
func (s *sampler) findPaging(ctx context.Context, first page, subjects []string) (pagingGuess, error) {
	if key := likelyKey(findColumns(first.records, s.xml), subjects); key != nil {
		s.identity = key.path
	}
	p := &prober{sampler: s, ctx: ctx}
	whole := firstPage{page: first}
	paging, v := p.search(whole)
	if paging == nil && !s.paramsDeclared && s.endpoint.Request.Method != http.MethodGet {
		s.inQuery = true
		if found, at := p.search(whole); found != nil {
			paging, v = found, at
		}
		s.inQuery = paging != nil
	}
	var result pagingGuess
	if paging == nil {
		result = p.unpaged(whole, v)
	} else {
		addCounts(paging, v, whole)
		result = p.paged(paging, whole)
	}
	if p.err != nil {
		return result, fmt.Errorf("look for a second page: %w", p.err)
	}
	return result, nil
}

// search returns a confirmed way of paging or nil, and the first page that it was tried on.
func (p *prober) search(whole firstPage) (*job.Paging, firstPage) {
	// A link or cursor would go on from wherever the user's own page number or offset points.
	midway := len(pageRole.among(p.parameters))+len(offsetRole.among(p.parameters)) > 0
	if !midway {
		if paging := firstOf(whole, p.byLink, p.byToken); paging != nil {
			return p.withSize(paging, whole)
		}
	}
	v, shrunk := p.shrink(whole)
	ways := []func(firstPage) *job.Paging{p.byPage, p.byOffset, p.byCounter, p.byHeader, p.byKey}
	if midway {
		ways = slices.Insert(ways, 2, p.byLink, p.byToken)
	} else if shrunk {
		ways = slices.Insert(ways, 0, p.byLink, p.byToken)
	}
	paging := firstOf(v, ways...)
	if paging == nil && shrunk && midway {
		if paging = firstOf(whole, p.byLink, p.byToken); paging != nil {
			return paging, whole
		}
	}
	return paging, v
}

// withSize looks for a size parameter to go with a link or a cursor. Not every one does:
// OData's $top cuts the whole list, and Laravel's links forget the size.
func (p *prober) withSize(paging *job.Paging, whole firstPage) (*job.Paging, firstPage) {
	if small, ok := p.shrink(whole); ok {
		if sized := *paging; p.confirms(small, &sized) {
			return &sized, small
		}
		if numbered := p.byPage(small); numbered != nil {
			return numbered, small
		}
	}
	return paging, whole
}

// addCounts names the fields by which a run can tell that it has everything. Since v has a
// second page, a field that says otherwise means something else, as a count of one page's records does.
func addCounts(paging *job.Paging, v, whole firstPage) {
	total := v.total(len(v.records) + 1)
	if before := whole.where(func(f field) bool { return slices.Equal(f.path, total.path) }); len(before) > 0 && 2*total.number() >= 3*before[0].number() {
		total = field{} // It grew as the pages shrank, so it counts them.
	}
	paging.TotalPath = total.path
	if paging.Kind == job.PagingPage && total.path == nil && *paging.First == 1 {
		paging.PagesPath = v.pageCount()
	}
	if paging.HasMorePath = v.hasMore(true); paging.HasMorePath == nil {
		paging.IsLastPath = v.isLast(false)
	}
}

// paged settles the page size and reads the sample.
func (p *prober) paged(paging *job.Paging, whole firstPage) pagingGuess {
	var r trialRead
	if paging.SizeParam == nil {
		r = p.run(paging, samplePages, sampleRecords)
	} else {
		r = p.enlarge(paging, len(whole.records))
	}
	v := pagingGuess{paging: paging, sample: slices.Concat(r.pages...), reason: "Paging: " + describe(paging) + ". A second page confirmed it."}
	if len(v.sample) < len(whole.records) {
		v.sample = whole.records
	}
	switch {
	case r.failure != nil:
		v.blocker = fmt.Sprintf("The job failed after %d records, as a run would: %v", r.count, r.failure)
	case r.ended && r.count < len(whole.records):
		v.blocker = fmt.Sprintf("Paging ended after %d records, though the first reply alone had %d: correct pagination.", r.count, len(whole.records))
	case r.ended:
		v.reason += fmt.Sprintf(" It ended after %d records.", r.count)
	}
	if paging.TotalPath != nil {
		v.reason += fmt.Sprintf(" A run fails if fewer come than %s says.", spell(paging.TotalPath))
	}
	if path := whole.first(func(f field) bool {
		return slices.Equal(f.path, paging.TotalPath) && reply.IsUsualCap(int64(f.number()))
	}); path != nil {
		v.warnings = append(v.warnings, fmt.Sprintf("The total in %s is a usual limit, so the API may not list every record, and a run may fail for that. "+
			"If it has more, page by a keyset or use a window.", spell(path)))
	}
	return v
}

// enlarge asks for pages as large as the API serves. It never asks for more than that,
// since some servers cut such a page short but still skip by the size that they were asked for.
func (p *prober) enlarge(paging *job.Paging, usual int) trialRead {
	usual = min(usual, sampleRecords)
	paging.Size = max(usual, wantedSize)
	switch r := p.run(paging, 2, 0); {
	case len(r.pages) == 0:
		paging.Size = usual
	case len(r.pages[0]) < paging.Size && (len(r.pages) > 1 || !r.ended):
		paging.Size = max(len(r.pages[0]), min(usual, len(r.pages[len(r.pages)-1])))
	case len(r.pages[0]) < paging.Size && paging.Kind == job.PagingPage:
		// Either that is all, or the second page was skipped to. Pages of this size tell which.
		// If it is all, the API's cap is unknown, and only a total would expose a skip later.
		if paging.Size = r.count; len(p.run(paging, 2, 0).pages) < 2 {
			paging.Size = max(r.count, modestSize)
			if paging.TotalPath != nil {
				paging.Size = max(r.count, wantedSize)
			}
		}
	}
	return p.run(paging, samplePages, sampleRecords)
}

// unpaged judges a source that gave no second page. Small is its first page at a smaller size, if it has one.
func (p *prober) unpaged(whole, small firstPage) pagingGuess {
	count := len(whole.records)
	v := pagingGuess{sample: whole.records}
	signs := whole.signsOfMore()
	if small.sizeParam != nil {
		for _, size := range []int{count + 1, 2 * count} {
			if signs == nil && len(p.fetchAtSize(whole, number(small.sizeParam, size)).records) > count {
				signs = append(signs, "a larger "+spell(small.sizeParam)+" gives more")
			}
		}
	}
	if signs != nil {
		v.unreachable = true
		v.blocker = fmt.Sprintf("The API has more than the %d records that came (%s), but no way to its second page was found. "+
			"The job will not run until you fill in pagination from the API's manual.", count, strings.Join(signs, "; "))
		return v
	}
	v.reason = "Paging: none was found, and nothing in the reply points to more. Check that the API's manual agrees."
	if v.paging = pagingForOnePage(whole); v.paging != nil {
		v.reason = "Paging: everything is on one page today, so none could be confirmed. If a reply ever says that there is more, the run follows its link or fails."
		return v
	}
	switch {
	case small.sizeParam != nil || len(sizeRole.among(p.parameters)) > 0:
		v.warnings = append(v.warnings, "The API takes a page size, but no way to a second page was found. If it caps its replies, records will be missed: check its manual.")
	case whole.first(func(f field) bool {
		return reply.PossibleNextName().MatchString(f.name()) || pageRole.name().MatchString(f.name())
	}) != nil:
		v.warnings = append(v.warnings, "The reply has fields for paging, but only one page today. Records will be missed once there are two: add pagination from the API's manual.")
	case count >= 10 && count%5 == 0 || count >= 16 && count&(count-1) == 0:
		v.warnings = append(v.warnings, fmt.Sprintf("Exactly %d records came, which may be the size of a page. If there are more, they will be missed: check the API's manual.", count))
	}
	return v
}

// pagingForOnePage returns link paging for a reply of one page that will be able to say when there are two, or else nil.
func pagingForOnePage(v firstPage) *job.Paging {
	paging := &job.Paging{
		Kind: job.PagingLink, HasMorePath: v.hasMore(false), IsLastPath: v.isLast(true),
		NextPath: v.first(func(f field) bool { return linkName().MatchString(f.name()) && f.value.String() == "" }),
	}
	// A mere count may be that of the page.
	if total := v.total(len(v.records)); strings.Contains(total.name(), "total") || paging.NextPath != nil {
		paging.TotalPath = total.path
	}
	if paging.HasMorePath == nil && paging.IsLastPath == nil && paging.NextPath == nil && paging.TotalPath == nil {
		return nil
	}
	return paging
}

func describe(p *job.Paging) string {
	switch {
	case p.Kind == job.PagingPage:
		return fmt.Sprintf("by the page number in %s, from %d", paramName(p.Param), *p.First)
	case p.Kind == job.PagingOffset:
		return fmt.Sprintf("by the offset in %s, from %d", paramName(p.Param), *p.First)
	case p.NextHeader != "" && p.Kind == job.PagingCursor:
		return fmt.Sprintf("by the cursor in the header %s, sent as %s", p.NextHeader, paramName(p.Param))
	case p.NextHeader != "":
		return "by the address in the header " + p.NextHeader
	case p.Kind == job.PagingCursor:
		return fmt.Sprintf("by the cursor at %s, sent as %s", spell(p.NextPath), paramName(p.Param))
	case p.Kind == job.PagingKeyset:
		return fmt.Sprintf("by the last record's %s, sent as %s", spell(p.KeyPath), paramName(p.Param))
	case p.NextPath == nil:
		return "by the Link header"
	}
	return "by the link at " + spell(p.NextPath)
}
