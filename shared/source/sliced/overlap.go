package sliced

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"ferry/shared/base/fault"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/source/paged"
	"ferry/shared/source/reread"
)

// maxRemembered is the most records of one window whose hashes are kept in memory.
const maxRemembered = 1 << 20

// overlap is what keeps a record from being loaded twice when a window is halved or read again.
type overlap struct {
	// Of the records that the window has given, whether loaded now or before.
	Count int64  `json:"count,omitempty"`
	Sum   uint64 `json:"sum,omitempty"`

	Loaded []*loadedPart `json:"loaded,omitempty"` // Of the windows that this one replaces.

	Again   bool `json:"again,omitempty"`   // A record was held back, so the window is to be read once more.
	Repeats int  `json:"repeats,omitempty"` // How often it has been.

	hashes    []uint64 // Of the records in Sum, unless some are forgotten.
	forgotten bool
	since     int64 // How many pages the run had given when the listing started.
}

// loadedPart is the first records of a window, which were loaded before it was given up.
//
// Only their number and sum are stored. A claim that lacks their hashes reads them again, and the sum shows whether they are the same.
type loadedPart struct {
	Window span   `json:"window"`
	Count  int64  `json:"count"`
	Sum    uint64 `json:"sum"`

	mu     sync.Mutex
	copies map[uint64]int // Of each record, those that no later window has met yet. Nil until known.
}

func hashRecords(texts []string) []uint64 {
	hashes := make([]uint64, len(texts))
	for i, text := range texts {
		hashes[i] = xxhash.Sum64String(text)
	}
	return hashes
}

func countCopies(copies map[uint64]int, hashes []uint64) {
	for _, hash := range hashes {
		copies[hash]++
	}
}

// count notes a record that the window has given.
func (o *overlap) count(hash uint64) {
	o.Count, o.Sum = o.Count+1, o.Sum+hash
	if o.forgotten = o.forgotten || len(o.hashes) >= maxRemembered; o.forgotten {
		o.hashes = nil
	} else {
		o.hashes = append(o.hashes, hash)
	}
}

// replacement returns a slice for some of the window of s, which will not load again what s has.
func (e *engine) replacement(s *slice, window span, part *loadedPart) *slice {
	next := e.derive(s)
	next.Window, next.Loaded, next.Repeats = window, s.Loaded, s.Repeats
	if part.Count > 0 {
		next.Loaded = append(slices.Clip(s.Loaded), part)
	}
	return next
}

func (s *slice) loadedPart() *loadedPart {
	part := &loadedPart{Window: s.Window, Count: s.Count, Sum: s.Sum}
	if !s.forgotten {
		part.copies = make(map[uint64]int, len(s.hashes))
		countCopies(part.copies, s.hashes)
	}
	return part
}

// halve replaces a window that the API will not serve whole with its two halves.
func (e *engine) halve(s *slice, cause error) error {
	first, second, ok := e.windows.halve(s.Window)
	if !ok {
		return e.fail(s, fault.Permanent(fmt.Errorf("%w; the window cannot be halved, as window.format has no finer unit: "+
			"give it one, or narrow the request with forEach", cause)))
	}
	part := s.loadedPart()
	if !e.o.Keyed && int64(len(part.copies)) < part.Count {
		part.copies = nil // Two records are identical, or one came twice. Reading them again shows which.
	}
	e.replace(s, e.replacement(s, first, part), e.replacement(s, second, part))
	return nil
}

// recall makes sure that a part's records are known. Where they cannot be, they are loaded again if that does no harm.
func (p *loadedPart) recall(ctx context.Context, list func(span) (*paged.Listing, error), harmless bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.copies != nil {
		return nil
	}
	listing, err := list(p.Window)
	var count int64
	var sum uint64
	copies := map[uint64]int{}
	for err == nil && count < p.Count {
		var page paged.Page
		page, err = listing.Next(ctx)
		texts := page.Texts[:min(int64(len(page.Texts)), p.Count-count)]
		hashes := hashRecords(texts)
		for i, hash := range hashes {
			if !harmless && copies[hash] > 0 && record.Lookup(texts[i], usualKey[0]).Exists() {
				return reread.NeedsKey("a record came twice")
			}
		}
		count, sum = count+int64(len(hashes)), sum+reread.Sum(hashes)
		countCopies(copies, hashes)
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF) && !isCapped(err):
		return err
	case count == p.Count && sum == p.Sum:
		p.copies = copies
	case harmless:
		p.copies = map[uint64]int{}
	default:
		return reread.NeedsKey("a window that was partly loaded and then halved has changed")
	}
	return nil
}

// takeLoaded reports whether a window that this one replaces has loaded a record. Each copy that it loaded
// stands for one record in one of its halves, since two records of a table with no key may be identical.
func (o *overlap) takeLoaded(hash uint64) bool {
	for _, part := range slices.Backward(o.Loaded) {
		if part.copies[hash] > 0 {
			part.copies[hash]--
			return true
		}
	}
	return false
}

// maxRepeats bounds the reads of a window whose records keep meeting those of others, as when each window has its own totals under one key.
const maxRepeats = 2

// versions remembers the records that windows have lately given, by key.
type versions struct {
	young, old map[uint64]version
}

type version struct {
	hash        uint64
	slice, page int64
}

const versionsSize = 1 << 15

// usualKey stands in for a key that is not simply fields of the record.
var usualKey = []job.Path{{"id"}}

// mayBeOlder reports whether another window has given another version of a record since s started.
// Requests overlap, so either may be the newer. A request that is made now will get the newest.
func (e *engine) mayBeOlder(s *slice, text string, hash uint64) bool {
	if s.Level != e.depth() || !e.o.Keyed || e.o.WindowInKey {
		return false
	}
	paths := e.o.Key
	if len(paths) == 0 || e.reader.Each != nil {
		paths = usualKey
	}
	key := xxhash.Sum64String(s.parent()) + uint64(s.Account)
	for _, path := range paths {
		value := record.Lookup(text, path)
		if !value.Exists() {
			return false
		}
		key = key*31 + xxhash.Sum64String(value.Raw)
	}
	v := &e.versions
	last, known := v.young[key]
	if !known {
		last, known = v.old[key]
	}
	if known && last.slice != s.ID && last.page >= s.since && last.hash != hash && s.Repeats < maxRepeats {
		return true
	}
	if v.young == nil || len(v.young) >= versionsSize {
		v.old, v.young = v.young, map[uint64]version{}
	}
	v.young[key] = version{hash, s.ID, e.given}
	return false
}

// newRecords counts a window's page and returns those of its records that are to be loaded.
func (e *engine) newRecords(s *slice, r result) []string {
	e.learnPrecision(s, r.Texts)
	texts := make([]string, 0, len(r.Texts))
	for i, text := range r.Texts {
		switch {
		case s.Gap && !e.isInGap(s, text):
			continue
		case s.takeLoaded(r.hashes[i]):
		case e.mayBeOlder(s, text, r.hashes[i]):
			s.Again = true
			continue
		default:
			texts = append(texts, text)
		}
		s.count(r.hashes[i])
	}
	return texts
}
