package paged

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/source"
	"ferry/shared/source/reply"
	"ferry/shared/source/reread"
)

// The limits of one listing. They stop an API whose paging never ends.
const (
	MaxPages      = 1_000_000
	MaxEmptyPages = 10_000 // In a row.
)

var errTooManyPages = fault.Permanent(fmt.Errorf(
	"the listing has more than the limit of %d pages: ask for larger pages, or for less in each run", MaxPages))

// rules decides, from what replies say, which page comes next and whether a listing ended complete. It is pure.
type rules struct {
	kind        job.PagingKind // Empty when one reply is all there is.
	first       int64          // The first page's number or offset.
	size        int            // The page size asked for; zero when requests do not say.
	ignoreTotal bool
	keyed       bool // Identical records are one row.
	sliced      bool // The run may have many such lists.
}

func (r rules) numbered() bool { return r.kind == job.PagingPage || r.kind == job.PagingOffset }

// advance takes the reply to s.Next. It returns the progress after it, and how many of its
// records, counted from its end, are to be loaded.
func (r rules) advance(s progress, f pageInfo) (progress, int, error) {
	if s.Overlap.on() {
		return r.advanceOverlapping(s, f)
	}
	if s.probeCause != nil {
		s, err := r.checkProbe(s, f)
		return s, 0, err
	}
	if f.refusal != nil {
		s, err := r.refusedOrRepeated(s, f)
		return s, 0, err
	}
	if err := r.checkReply(s, f); err != nil {
		return s, 0, err
	}
	s.Status = cmp.Or(s.Status, f.Status)
	if r.kind == "" {
		s.Done = true
		return s, f.Count, f.hints.Unfinished(f.Count)
	}
	fresh := f.hashes[sentAgain(s, f):]
	if r.repeated(s, f, fresh) {
		s, err := r.refusedOrRepeated(s, f)
		return s, 0, err
	}
	if r.kind == job.PagingOffset {
		f.repeats = max(f.repeats, offsetLag(s, f))
	}
	if err := r.checkContinuity(s, f, fresh); err != nil {
		return s, 0, err
	}
	s = s.after(f, fresh)
	if s.Positional = s.Positional || s.Pages == 1 && f.positional; r.numbered() || s.Positional || r.keyed && s.Total > 0 {
		s.LastRecords = s.LastRecords.with(fresh)
	}
	var err error
	if r.numbered() {
		s, err = r.followNumber(s, f)
	} else {
		s, err = r.followToken(s, f)
	}
	if err == nil && !s.Done {
		err = r.withinLimits(s)
	}
	return s, len(fresh), err
}

// checkReply fails a reply that may be an error in disguise.
func (r rules) checkReply(s progress, f pageInfo) error {
	if f.otherList != nil && s.Read == 0 && f.total != 0 {
		return fmt.Errorf("%w, but has a list at %q: correct the path", f.Missing, reply.Spell(f.otherList))
	}
	if err := f.extent.CheckAfterWhole(); err != nil && s.Whole && s.reportedTotal() == 0 && !r.ignoreTotal {
		return err
	}
	return f.Check(reply.Expectation{
		GoodStatus: s.Status,
		PastEnd:    s.Read > 0 && !s.Overlap.on() && (s.short() && !s.More || r.pastLast(s)),
		SaysNone:   f.total == 0 || f.pages == 0 || f.more == no || s.Pages > 0 && r.pastLast(s.withCounts(f)),
	})
}

// sentAgain returns how many records at the start of a page were at the end of the one before,
// as they are when an API takes a key to mean "from", not "after".
func sentAgain(s progress, f pageInfo) int {
	if len(s.LastKeyRecords) == 0 {
		return 0
	}
	withLastKey := slices.Sorted(slices.Values(s.LastKeyRecords))
	for i, hash := range f.hashes {
		if _, found := slices.BinarySearch(withLastKey, hash); !found {
			return i
		}
	}
	return f.Count
}

// offsetLag returns how many records a page shares with the end of the one before, once pages have been
// uneven. An API that filters a page after cutting it leaves the offset behind, and the repeats would hide the gap.
func offsetLag(s progress, f pageInfo) int {
	if s.LastCount >= max(s.LargestPage, f.Count) && s.Repeats == 0 {
		return 0
	}
	for n := min(len(s.LastRecords), f.Count); n > 0; n-- {
		if slices.Equal(s.LastRecords.last(n), f.hashes[:n]) {
			return n
		}
	}
	return 0
}

// repeated reports whether a page is one that has come before.
func (r rules) repeated(s progress, f pageInfo, fresh hashes) bool {
	if len(fresh) == 0 || s.Read == 0 {
		return false
	}
	backAtStart := r.kind == job.PagingKeyset && fresh[0] == s.FirstRecord[0]
	samePageNumber := r.kind == job.PagingPage && f.current != noNumber && f.current == s.Current // {"page":1} for page=2
	sameKeysForSameToken := s.SameToken && reread.Sum(f.keys) == s.LastKeySum
	return backAtStart || samePageNumber || sameKeysForSameToken || s.PageHashes.has(reread.Sum(f.hashes))
}

// after counts a page.
func (s progress) after(f pageInfo, fresh hashes) progress {
	s = s.withCounts(f)
	s.Pages++
	s.Read += int64(len(fresh))
	s.Repeats += int64(max(f.repeats-(f.Count-len(fresh)), 0))
	s.LastCount, s.LargestPage = f.Count, max(s.LargestPage, f.Count)
	s.More, s.Current, s.Whole = f.more == yes, f.current, f.extent == source.Whole
	if len(fresh) == 0 {
		s.Empty++
		return s
	}
	if s.FirstRecord == nil {
		s.FirstRecord = hashes{fresh[0]}
	}
	s.Empty, s.LastKeyRecords = 0, f.hashes.last(f.lastKeyCount)
	s.PageHashes, s.LastKeySum = s.PageHashes.with(s.Pages, reread.Sum(f.hashes)), reread.Sum(f.keys)
	if (reread.Records{Hashes: f.hashes, Keys: f.keys}).HaveKeys() {
		s.Keys += s.LastKeySum - reread.Sum(f.keys[:f.Count-len(fresh)])
	}
	return s
}

// withCounts notes a reply's counts. Zero is not taken for one: it is what APIs say when
// they have not counted, and what they say beside an empty page when they fail.
func (s progress) withCounts(f pageInfo) progress {
	if f.total > 0 {
		s.Total, s.Highest = f.total, max(s.Highest, f.total)
		s.Lowest = min(cmp.Or(s.Lowest, f.total), f.total)
	}
	if total := f.hints.Total; total > 0 {
		s.GuessedTotal = min(cmp.Or(s.GuessedTotal, total), total)
	}
	s.Bound = s.Bound.With(f.hints.Bound)
	if f.pages > 0 {
		s.PageCount = f.pages
	}
	if f.size > 0 {
		s.PageSize = f.size
	}
	return s
}

func (r rules) followNumber(s progress, f pageInfo) (progress, error) {
	switch {
	case f.more == no:
		return r.finish(s)
	case f.more == yes && f.Count == 0 && r.kind == job.PagingOffset:
		return s, errors.New("paging has stalled: the page is empty, but the API says that more remain")
	case f.more == yes:
	case f.Count == 0 && r.kind == job.PagingPage && !r.ignoreTotal && s.PageCount > 0:
		s.FromOne = s.FromOne || s.Next.At == 0
		// {"pages":3,"data":[]} for page 2: the API has filtered the page after cutting it.
		if saysMorePages := f.pages > 0 && s.Next.At < r.lastPage(s); saysMorePages {
			break
		}
		// With no total to check, only the page count can show that this page should have records.
		if withinCount := s.Next.At < r.lastPage(s) || s.Next.At == r.lastPage(s) && s.Read > 0; withinCount && s.Total == 0 {
			return s, &shortfall{fmt.Errorf("the page is empty, but the API said that there are %d pages; %s", s.PageCount, r.startHint())}
		}
		return r.finish(s)
	case f.Count == 0 || !r.ignoreTotal && r.atLast(s):
		return r.finish(s)
	}
	s.Next.At += r.stride(f.Count)
	return s, nil
}

// atLast reports whether the API's counts say that the page just read is the last. Counts that
// disagree with the records are not believed while pages are full: an empty page then ends it.
func (r rules) atLast(s progress) bool {
	// {"total":100,"data":[100 records]}: some APIs count only the page in hand, which they may have capped at a round size.
	mayCountOnePage := s.Pages == 1 && s.Total == s.Read && (s.LastCount == r.size || s.LastCount%50 == 0)
	if mayCountOnePage || reply.IsUsualCap(s.Total) && s.Read == s.Total && !s.short() {
		return false
	}
	want := r.expected(s, s.Total)
	if r.kind == job.PagingPage && s.PageCount > 0 {
		// {"pages":2,"total":150} with a full page 3: both counts are too low.
		fullBeyondCounts := s.Next.At > r.lastPage(s) && s.counted() > want && !s.short()
		totalAgrees := s.Total == 0 || !fullBeyondCounts && (s.counted() >= want || s.short())
		return s.Next.At >= r.lastPage(s) && totalAgrees
	}
	// {"total":250}, then {"total":150}, then {"total":50}: a total that has fallen may count what remains.
	hasNotFallen := s.Total > 0 && s.Total == s.Highest
	return hasNotFallen && (s.counted() == want || s.counted() > want && s.short())
}

func (r rules) stride(count int) int64 {
	if r.kind == job.PagingOffset {
		return int64(count)
	}
	return 1
}

func (r rules) followToken(s progress, f pageInfo) (progress, error) {
	what := string(r.kind)
	if r.kind == job.PagingKeyset {
		what = "key"
	}
	token := xxhash.Sum64String(f.next)
	used := s.TokenHashes.has(token)
	// {"_scroll_id":"a","hits":[new records]} for the scroll "a": the server keeps the place, and the token only names it.
	mayGoOn := used && r.kind != job.PagingKeyset && f.Count > 0 && !r.totalReached(s) &&
		(!s.short() || f.more == yes || s.reportedTotal() > s.Read && !r.ignoreTotal)
	// [{"day":5},{"day":5}] for day=5: the next request would be this one again.
	keyFillsPage := used && r.kind == job.PagingKeyset && f.Count > 1 && f.Count == s.LargestPage
	switch {
	case f.more == no, f.more == notSaid && f.Count == 0 && r.totalReached(s):
		return r.finish(s)
	case f.next == "" && f.more == yes:
		return s, fmt.Errorf("the API says that more remain, but the reply has no next %s", what)
	case f.next == "" && f.otherNext != "" && s.Pages == 1 && !r.totalReached(s):
		return s, fmt.Errorf("the reply has no next %s where the job says, but has one at %q: correct the path in pagination, "+
			"or give cursorHeader or nextHeader for a header", what, f.otherNext)
	case mayGoOn:
	case used && f.more == yes:
		return s, fmt.Errorf("paging has stalled: the next %s is one already used, but the API says that more remain", what)
	case keyFillsPage && !r.totalReached(s):
		return s, errors.New("paging has stalled: a whole page ends on a key already used; page by a key that is unique, or ask for larger pages")
	case f.next == "" || used:
		return r.finish(s)
	}
	s.SameToken = f.next == s.Next.Token
	s.Next.Token, s.TokenHashes = f.next, s.TokenHashes.with(s.Pages, token)
	return s, nil
}

func (r rules) withinLimits(s progress) error {
	switch {
	case s.Pages >= MaxPages, s.PageCount > MaxPages && !r.ignoreTotal:
		return errTooManyPages
	case s.Empty >= MaxEmptyPages:
		return fault.Permanent(fmt.Errorf("paging has stalled: %d pages in a row were empty", s.Empty))
	}
	return nil
}

// guessAhead returns the page that should come k after s.Next, if it is worth asking for already.
func (r rules) guessAhead(s progress, k int) (pageRef, bool) {
	if s.Overlap.on() {
		return r.guessOverlapping(s, k)
	}
	if !r.numbered() || s.LastCount == 0 || s.probeCause != nil {
		return pageRef{}, false
	}
	guess := pageRef{At: s.Next.At + int64(k)*r.stride(s.LastCount)}
	switch want := r.expected(s, s.Total); {
	case r.kind == job.PagingPage && s.PageCount > 0 && s.Next.At <= r.lastPage(s)+1:
		return guess, guess.At <= r.lastPage(s)
	case s.Total > 0 && s.Read <= want:
		return guess, s.Read+int64(k*s.LargestPage) < want
	default:
		return guess, !s.short() && (s.Pages > 1 || s.LastCount >= r.size)
	}
}
