package paged

import (
	"cmp"
	"errors"
	"fmt"

	"ferry/shared/job"
	"ferry/shared/source"
	"ferry/shared/source/reread"
)

// shortfall is the error of a pass that ended with fewer records or pages than the API said. Another pass may find them.
type shortfall struct{ error }

func (s *shortfall) Unwrap() error { return s.error }

// finish ends a pass, unless it has fewer records than the API ever said there were.
func (r rules) finish(s progress) (progress, error) {
	if err := s.Bound.Check(s.Read); err != nil && !r.ignoreTotal {
		return s, err
	}
	if err := r.checkTotal(s); err != nil {
		return s, &shortfall{err}
	}
	s.Done = true
	return s, nil
}

func (r rules) checkTotal(s progress) error {
	want := r.expected(s, cmp.Or(s.Lowest, s.GuessedTotal))
	if r.ignoreTotal || s.counted() >= want {
		return nil
	}
	fail := func(cause string) error {
		return fmt.Errorf(`only %d records came, but the API's total is %d; %s. If its total is wrong, set "checkTotal": false`, s.counted(), want, cause)
	}
	absent := int(want - s.Read)
	lacksPageZero := r.kind == job.PagingPage && r.first == 1 && (absent == s.LargestPage || absent == r.size || s.Read == 0)
	lacksOffsetZero := r.kind == job.PagingOffset && r.first == 1 && absent == 1
	zeroIsEmpty := r.numbered() && r.first == 0 && s.Read == 0
	switch {
	case absent <= 0:
		return fail(fmt.Sprintf("%d came twice in place of others, so the API's order is unstable or it leaves records out: sort by a unique field", s.Repeats))
	case lacksPageZero, lacksOffsetZero, zeroIsEmpty:
		return fail(r.startHint())
	case r.kind == job.PagingPage && r.size > s.LargestPage && s.LargestPage > 0:
		return fail(fmt.Sprintf("the API may be cutting pages of %d down to %d: ask for that size", r.size, s.LargestPage))
	}
	return source.Capped(fail("the API may leave records out, or limit how deep it pages: ask for less at a time, as with a window"))
}

// depthError explains the refusal of a page that should be there, which is how many APIs limit the depth of their paging.
func (r rules) depthError(s progress, refusal error) error {
	if short := cmp.Or(s.Bound.Check(s.Read), r.checkTotal(s)); short != nil && !r.ignoreTotal {
		refusal = fmt.Errorf("%w; %w", refusal, short)
	}
	return source.Capped(refusal)
}

// endsUnsaid reports whether a reply ends a list only by being empty, after a page that may have been full.
// Most slices have one short page, and a request more for each would be dear, so there a lone page needs a usual size.
func (r rules) endsUnsaid(s progress, f pageInfo) bool {
	usualSize := s.LastCount == r.size || s.LastCount%5 == 0 || s.LastCount%16 == 0
	said := f.more != notSaid || s.reportedTotal() > 0 || s.PageCount > 0 || r.ignoreTotal
	return f.Count == 0 && f.refusal == nil && !said && !s.Overlap.on() && s.probeCause == nil &&
		reread.MayBeFull(s.LastCount, s.LargestPage) && (!r.sliced || s.Pages > 1 || usualSize)
}

// hasOneSmallPage reports whether all the records came on one page that is too small to have been cut short by the API.
func (r rules) hasOneSmallPage(s progress) bool {
	return s.Read == int64(s.LargestPage) && s.LargestPage < min(r.size, smallestVariedPage)
}

func (r rules) startHint() string {
	if r.first == 0 {
		return fmt.Sprintf("its %ss may be counted from 1: start at 1", r.kind)
	}
	return fmt.Sprintf("its %ss may be counted from 0: start at 0", r.kind)
}

// expected returns how much of a total is to be read: all, unless the job starts after the first page.
func (r rules) expected(s progress, total int64) int64 {
	switch {
	case r.first <= 1:
		return total
	case r.kind == job.PagingOffset:
		return max(total-r.first, 0)
	case s.Read > int64(s.LargestPage):
		return max(total-(r.first-1)*int64(s.LargestPage), 0)
	default:
		return max(total-(r.first-1)*cmp.Or(s.PageSize, int64(r.size), int64(s.LargestPage)), 0)
	}
}

// lastPage returns the number of the last page by the API's page count.
func (r rules) lastPage(s progress) int64 {
	if r.first == 0 && !s.FromOne {
		return s.PageCount - 1
	}
	return s.PageCount
}

// totalReached reports whether the API's total accounts for what was read. A steady
// total that is exceeded is a wrong one, and shows nothing.
func (r rules) totalReached(s progress) bool {
	want := r.expected(s, s.Total)
	return s.Total > 0 && (s.counted() == want || s.counted() > want && s.totalChanged() && r.numbered())
}

// pastLast reports whether the API's counts put s.Next after the last page.
func (r rules) pastLast(s progress) bool {
	return r.totalReached(s) || r.kind == job.PagingPage && s.PageCount > 0 && s.Next.At == r.lastPage(s)+1
}

// refusedOrRepeated takes a 400, a 404 or a page that came before. These are how many APIs answer after
// their last page, and also how they fail, so each is the end only with something to show for it.
func (r rules) refusedOrRepeated(s progress, f pageInfo) (progress, error) {
	cause := f.refusal
	if cause == nil {
		cause = r.stallError(s)
	}
	if err := r.checkRefusal(s, f); err != nil {
		return s, err
	}
	// The API has the pages that it had, but answers with the same one whatever is asked.
	ignoresParameter := f.refusal == nil && r.first != 0 && !s.short()
	// The last page of several, sent again for its own cursor or link.
	repeatsLast := s.Pages > 1 && s.Read > int64(s.LastCount) && (s.SameToken || s.PageHashes.endsWith(reread.Sum(f.hashes)))
	switch short := r.checkTotal(s); {
	case s.Pages == 0 || s.More && f.refusal == nil:
		return s, cause
	case short != nil && ignoresParameter:
		return s, &shortfall{fmt.Errorf("%w (%d of %d records came)", cause, s.counted(), r.expected(s, cmp.Or(s.Lowest, s.GuessedTotal)))}
	case short != nil && r.proof(s) == reread.NoProof:
		return s, &shortfall{fmt.Errorf("%w; %w", cause, short)}
	case short != nil:
		return s, fmt.Errorf("%w; %w", cause, short)
	case s.More:
	case r.pastLast(s):
		return r.finish(s)
	case r.kind == job.PagingPage && !r.ignoreTotal && s.Total == 0 && s.Next.At <= r.lastPage(s):
		return s, &shortfall{fmt.Errorf("%w; the API said that there are %d pages; %s", cause, s.PageCount, r.startHint())}
	case r.kind == job.PagingCursor || r.kind == job.PagingLink:
		// The API itself named this page, so it has no excuse to refuse it.
		if f.refusal == nil && (s.short() || repeatsLast) {
			return r.finish(s)
		}
		return s, cause
	case s.short():
		return r.finish(s)
	case s.Pages == 1 && r.numbered() && s.LastCount > 0:
		return r.probe(s, cause)
	}
	if f.refusal != nil && r.numbered() {
		return s, r.depthError(s, cause)
	}
	return s, cause
}

// checkRefusal fails a refusal that names a limit on depth, though the total has been reached.
func (r rules) checkRefusal(s progress, f pageInfo) error {
	if r.ignoreTotal || s.Bound.Exact || s.reportedTotal() != s.Read {
		return nil
	}
	return source.CheckRefusal(s.Read, f.refusal)
}

// checkContinuity fails a page that does not carry on from the one before, when no total would show it.
func (r rules) checkContinuity(s progress, f pageInfo, fresh hashes) error {
	// {"data":[]} after {"data":[…],"hasMore":true}
	emptyAfterMore := s.More && f.Count == 0 && f.more == notSaid && f.next == ""
	// [{"day":6},…] for day=5, after a full page that ended […,{"day":5},{"day":5}]
	skipsSharedKey := len(s.LastKeyRecords) > 1 && !s.short() && len(fresh) == f.Count && f.Count > 0
	switch {
	case s.Total > 0 && !r.ignoreTotal:
	case emptyAfterMore:
		return errors.New("the page before said that more remain, but this one is empty and does not say that it is the last")
	case skipsSharedKey && !r.ignoreTotal && s.GuessedTotal == 0:
		return errors.New("the page before ended on records that share the key, and the API goes on after that key, so others with it " +
			`may be missed: page by a key that is unique. If the API never parts such records, set "checkTotal": false`)
	}
	return nil
}

func (r rules) stallError(s progress) error {
	const same = "paging has stalled: the API sent the same page again"
	switch {
	case r.kind == job.PagingLink:
		return errors.New(same)
	case r.kind == job.PagingKeyset:
		return errors.New(same + "; check the name of the key's parameter, and that records come in the key's order")
	case r.kind == job.PagingPage && r.first == 0 && s.Pages == 1:
		return fmt.Errorf("%s; %s, or else check the name of the page parameter", same, r.startHint())
	default:
		return fmt.Errorf("%s; check the name of the %s parameter, or turn paging off if the API has none", same, r.kind)
	}
}

// probe asks for a second page that starts at the first one's last record. A source with one
// page answers with that record alone; one that ignores the parameter starts at its first again.
func (r rules) probe(s progress, cause error) (progress, error) {
	switch {
	case s.LastCount == 1 && r.size != 1:
		return r.finish(s) // No server caps pages at one record.
	case s.LastCount == 1:
		s.Next = pageRef{At: r.first, size: 2}
	case r.kind == job.PagingOffset:
		s.Next = pageRef{At: r.first + int64(s.LastCount) - 1}
	case r.size == 0:
		return s, cause
	default:
		s.Next = pageRef{At: r.first + 1, size: s.LastCount - 1}
	}
	s.probeCause = cause
	return s, nil
}

func (r rules) checkProbe(s progress, f pageInfo) (progress, error) {
	if f.Count != 1 || s.LastCount > 1 && f.hashes[0] == s.FirstRecord[0] {
		return s, s.probeCause
	}
	s.probeCause = nil
	return r.finish(s)
}

// notes returns what the user should know about a page that was taken.
func (r rules) notes(s progress, f pageInfo, p *job.Paging) []string {
	var notes []string
	if f.Missing != nil && s.Read == 0 && f.total != 0 {
		notes = append(notes, fmt.Sprintf("%v, but is otherwise a good one, so it was taken to be empty", f.Missing))
	}
	if p == nil {
		return notes
	}
	if s.Done && s.Read > 0 && s.Total == 0 && s.GuessedTotal == 0 && s.PageCount == 0 && p.TotalPath != nil && !r.ignoreTotal {
		notes = append(notes, "the replies give no total where the job says, so the number of records was not checked")
	}
	return notes
}
