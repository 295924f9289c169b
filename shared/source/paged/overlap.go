package paged

import (
	"errors"
	"slices"

	"ferry/shared/job"
	"ferry/shared/source/reply"
	"ferry/shared/source/reread"
)

// Numbered pages prove that nothing slid past them when each begins with the last record of the one before.
// An offset can say so directly: 0, 99, 198. A page number can when the size varies: after page 1 of 100
// come page 2 of 99, which starts at 99, and page 3 of 98, which starts at 196.
//
// The proof is in the records, not in that arithmetic. With an API that counts otherwise, the pages do not
// overlap, and the listing goes back to plain pages.

const (
	// cheapOverlap is the smallest page for which one record more is at most 2% more requests.
	cheapOverlap = 51

	// smallestVariedPage leaves enough smaller sizes to choose from.
	smallestVariedPage = 10

	// maxMisses is how many replies in a row may bring the listing no further.
	maxMisses = 4
)

// errLostPlace ends a pass whose last records are nowhere near their place any more.
var errLostPlace = errors.New("the pages no longer overlap")

// overlap is the progress of a pass whose pages overlap.
type overlap struct {
	By     int   `json:"by,omitempty"`  // The records that a page should share with the one before. Zero for plain pages.
	End    int64 `json:"end,omitempty"` // How many records of the list are above the end of the last page.
	Works  bool  `json:"works,omitempty"`
	Off    bool  `json:"off,omitempty"`    // It was tried, and is not to be tried again.
	Misses int   `json:"misses,omitempty"` // Replies in a row that had none of the last records.
	Stalls int   `json:"stalls,omitempty"` // And those that had nothing after them.

	ArrivedBehind bool `json:"arrived,omitempty"` // The shared records came later in a page than they should,
	LeftBehind    bool `json:"left,omitempty"`    // or earlier, or not at all.

	refused bool // One of the misses was an error.
}

func (o overlap) on() bool { return o.By > 0 }

func (o overlap) moved() bool { return o.ArrivedBehind || o.LeftBehind }

// startOverlap makes the pages after the first overlap, if the run wants that and the paging allows it.
func (r rules) startOverlap(s progress, mustConfirm bool) progress {
	var wanted bool
	switch r.kind {
	case job.PagingOffset:
		wanted = s.LastCount >= cheapOverlap || mustConfirm && s.LastCount > 1
	case job.PagingPage:
		wanted = mustConfirm && r.first <= 1 && s.LastCount >= smallestVariedPage && s.LastCount <= r.size
	default:
	}
	if wanted && s.Pages == 1 && !s.Done && !s.Overlap.Off {
		s.Overlap = overlap{By: 1, End: int64(s.LastCount)}
		s.Next = r.overlapping(s)
	}
	return s
}

// overlapping returns the page that reaches furthest while it starts with records that have been read.
// After a miss it starts further back.
func (r rules) overlapping(s progress) pageRef {
	o := s.Overlap
	from := max(o.End-int64(max(o.By, o.Misses*s.LargestPage*2/3)), 0)
	if r.kind == job.PagingOffset {
		return pageRef{At: r.first + from}
	}
	var best pageRef
	var reach int64
	for size := int64(s.LargestPage); size > 1 && from+size > reach; size-- {
		if end := (from/size + 1) * size; end > reach {
			best, reach = pageRef{At: r.first + from/size, size: int(size)}, end
		}
	}
	return best
}

// window returns how many records are above a page that overlaps, and how many it has when it is full.
func (r rules) window(s progress, page pageRef) (start int64, size int) {
	if r.kind == job.PagingOffset {
		return page.At - r.first, s.LargestPage
	}
	return (page.At - r.first) * int64(page.size), page.size
}

// advanceOverlapping is advance for the pages after the first of a pass that overlaps.
func (r rules) advanceOverlapping(s progress, f pageInfo) (progress, int, error) {
	if f.refusal != nil || r.checkReply(s, f) != nil {
		return r.overlapRefused(s, f)
	}
	start, size := r.window(s, s.Next)
	expected := int(s.Overlap.End - start)
	shared, inOrder := sharedRecords(s.LastRecords, f.hashes, expected)
	// An API may answer a size that it does not offer with one of its own. A smaller page would pass for the last.
	ignoresSize := r.kind == job.PagingPage && (f.Count > size || !s.Overlap.Works && f.Count < size && shared != expected)
	switch {
	case !inOrder, ignoresSize:
		return r.dropOverlap(s)
	case shared == 0:
		return r.stepBack(s)
	}
	fresh, full := f.hashes[shared:], f.Count >= size
	saysLast, saysMore := r.saysLast(s, f, start, full), r.saysMore(s, f, start)
	atEnd := saysLast || len(fresh) == 0 && !full && !saysMore
	o := s.Overlap
	if len(fresh) == 0 && !atEnd && (!o.Works || o.Stalls >= maxMisses) {
		return r.dropOverlap(s)
	}
	o.ArrivedBehind, o.LeftBehind = o.ArrivedBehind || shared > expected, o.LeftBehind || shared < expected || o.Misses > 0
	if o.End = start + int64(f.Count); len(fresh) == 0 && !atEnd {
		// The page holds only known records. Wider overlaps would stand still, so the next one is the narrowest.
		o.Stalls, o.Misses, o.By = o.Stalls+1, 0, 1
		s.Overlap = o
		s.Next = r.overlapping(s)
		return s, 0, nil
	}
	if o.Misses > 0 {
		o.By = max(min(4*o.By, s.LargestPage/4), 1) // A list that moves once will move again.
	}
	o.Works, o.Misses, o.Stalls, o.refused = true, 0, 0, false
	f.pages, f.size = noNumber, noNumber // They are those of another page size.
	s.Overlap, s.LastRecords = o, s.LastRecords.with(fresh)
	if s = s.after(f, fresh); atEnd {
		s, err := r.finish(s)
		return s, len(fresh), err
	}
	s.Next = r.overlapping(s)
	return s, len(fresh), r.withinLimits(s)
}

// sharedRecords returns how far into a page the records go that were read last, and whether they have kept their order.
func sharedRecords(last, page hashes, expected int) (count int, inOrder bool) {
	if n := min(expected, len(last)); n > 0 && expected <= len(page) && slices.Equal(last.last(n), page[expected-n:expected]) {
		return expected, true
	}
	places := make(map[uint64]int, len(last))
	for i, hash := range last {
		places[hash] = i
	}
	before := -1
	for i, hash := range page {
		if place, known := places[hash]; known && place < before {
			return 0, false
		} else if known {
			count, before = i+1, place
		}
	}
	return count, true
}

// saysLast reports whether a page's flag or total makes it the last. A total may lag, so in a list that moves a full page is not.
func (r rules) saysLast(s progress, f pageInfo, start int64, full bool) bool {
	reachesTotal := !r.ignoreTotal && f.total > 0 && start+int64(f.Count) == r.expected(s, f.total)
	steady := f.total == s.Highest && !s.totalChanged() && !s.Overlap.moved() && !reply.IsUsualCap(f.total)
	return f.more == no || f.more == notSaid && reachesTotal && (!full || steady)
}

// saysMore reports whether a page's flag or counts say that it is not the last.
func (r rules) saysMore(s progress, f pageInfo, start int64) bool {
	if f.more != notSaid || r.ignoreTotal {
		return f.more == yes
	}
	return f.total > 0 && start+int64(f.Count) < r.expected(s, f.total) || r.kind == job.PagingPage && s.Next.At < r.lastPage(s.withCounts(f)) && f.pages > 0
}

// stepBack looks further up for the last records, which deletes have moved there.
func (r rules) stepBack(s progress) (progress, int, error) {
	start, _ := r.window(s, s.Next)
	if start == 0 || s.Overlap.Misses >= maxMisses || !s.Overlap.Works && s.Overlap.Misses > 0 {
		return r.dropOverlap(s)
	}
	s.Overlap.Misses++
	s.Next = r.overlapping(s)
	return s, 0, nil
}

// overlapRefused takes an error. The page may be past an end that deletes have moved up, so it is believed only the second time.
func (r rules) overlapRefused(s progress, f pageInfo) (progress, int, error) {
	switch {
	case !s.Overlap.Works:
		return r.dropOverlap(s)
	case f.refusal != nil && r.totalReached(s) && !s.Overlap.moved():
		if err := r.checkRefusal(s, f); err != nil {
			return s, 0, err
		}
		s, err := r.finish(s)
		return s, 0, err
	case !s.Overlap.refused:
		s.Overlap.refused = true
		return r.stepBack(s)
	case f.refusal != nil && s.reportedTotal()-s.Overlap.End <= int64(s.LargestPage) && s.Bound.Count == 0:
		// offset=9980&limit=500 passes a limit of 10,000 that offset=9500&limit=500 would keep to.
		s.Overlap.Off = true
		return s, 0, errLostPlace
	case f.refusal != nil:
		return s, 0, r.depthError(s, f.refusal)
	}
	return s, 0, r.checkReply(s, f)
}

// dropOverlap goes back to plain pages if only the first has been taken, and otherwise ends the pass.
func (r rules) dropOverlap(s progress) (progress, int, error) {
	if s.Overlap.Works {
		return s, 0, errLostPlace
	}
	s.Overlap, s.Next = overlap{Off: true}, pageRef{At: r.first + r.stride(s.LastCount)}
	return s, 0, nil
}

// guessOverlapping is guessAhead for a pass that overlaps.
func (r rules) guessOverlapping(s progress, k int) (pageRef, bool) {
	_, lastSize := r.window(s, s.Next)
	if !s.Overlap.Works || s.Overlap.Misses > 0 || 2*s.LastCount < lastSize {
		return pageRef{}, false
	}
	guess := s.Next
	for range k {
		start, size := r.window(s, guess)
		if s.Overlap.End = start + int64(size); s.Total > 0 && s.Overlap.End >= r.expected(s, s.Total) {
			return pageRef{}, false
		}
		guess = r.overlapping(s)
	}
	return guess, true
}

// proof returns what links the pages of a pass.
func (r rules) proof(s progress) reread.Proof {
	switch {
	case s.Overlap.on() && s.Overlap.moved():
		return reread.MovedOverlap
	case s.Overlap.on():
		return reread.Overlap
	case r.numbered() || s.Positional:
		return reread.NoProof
	}
	return reread.Token
}
