package reread

import (
	"errors"
	"slices"
	"sync"

	"ferry/shared/base/fault"
)

// A job that starts at page 1, or offset 1, of an API that counts from 0 never gets the first records. A total would show
// that. With none, one request for page 0 does: an API that counts from 1 refuses it, or sends nothing that has not come.

// StartCheck is that check for all the listings of one request. They may use it at the same time.
type StartCheck struct {
	mu      sync.Mutex
	settled bool
	empty   int // Listings with no record.
	failure error
}

// Fetch gets a page by its number or offset, and reports whether it came.
type Fetch func(at int64) (Page, bool)

// CheckStart fails a list, once its first pass has been taken, that has records before the page at which it started.
// The remedy says how the job starts at 0.
func (l *Listing) CheckStart(c *StartCheck, fetch Fetch, remedy string) error {
	if l.State.Number != 1 || l.State.Pass.Total > 0 {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	isEmpty := l.State.Distinct == 0 // Its page 0 may well be empty too, which shows nothing.
	if isEmpty {
		c.empty++
	}
	if c.settled || isEmpty && c.empty%cheapEvery != 1 {
		return c.failure
	}
	zero, _ := fetch(0)
	c.settled = !isEmpty || len(zero.Hashes) > 0
	if !l.startsWithUnread(zero) {
		// It was the request that a plain load may add, unless it shows a first page that has changed.
		if len(zero.Hashes) == 0 || Sum(l.identities(zero)) == l.State.FirstPage || l.identities(zero)[len(zero.Hashes)-1] == l.State.Pass.Last {
			l.run.affordsRequest(l.State.Pass.Replies)
		}
		return nil
	}
	// Page 0 may be page 1, with a record that is new or that differs in every reply.
	unread := l.identities(zero)[0]
	if one, ok := fetch(1); !ok && !isEmpty || l.startsWithUnread(one) || slices.Contains(l.identities(one), unread) {
		return nil
	}
	// An API that has yet other records on page -1 makes them up.
	if below, _ := fetch(-1); l.startsWithUnread(below) && !slices.Contains(l.identities(below), unread) {
		return nil
	}
	if again, _ := fetch(0); slices.Contains(l.identities(again), unread) {
		c.failure = fault.Permanent(errors.New("the API counts from 0, and the job starts at 1, so it lacks the first records: " + remedy +
			`, or set "checkTotal": false to leave them out`))
	}
	return c.failure
}

func (l *Listing) startsWithUnread(page Page) bool {
	l.run.mu.Lock()
	defer l.run.mu.Unlock()
	return len(page.Hashes) > 0 && !l.run.seen.Has(l.identities(page)[0]^l.salt)
}
