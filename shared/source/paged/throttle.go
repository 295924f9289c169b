package paged

import (
	"sync"
	"time"

	"ferry/shared/source/httpapi"
)

const (
	// adaptiveRequests is the most in flight when the job does not say.
	adaptiveRequests = 8

	// aheadBytes bounds the replies that are fetched before they are needed.
	aheadBytes = 24 << 20

	// spareBytes bounds those among them that are beyond the limit of requests in flight.
	spareBytes = 1 << 20

	// streamBytes is about what a reply that is read in parts holds at once.
	streamBytes = 4 << 20

	// latencyNoise is a rise in latency too small to say anything about the server's load.
	latencyNoise = 50 * time.Millisecond
)

// concurrency chooses how many requests may be in flight, from how the API has answered. It is pure.
type concurrency struct {
	limit, most int
	adaptive    bool
	backedOff   bool // The API has pushed back, so the limit grows by one in a round.
	round       int  // Replies since the limit changed.
	slowed      bool // The change was a cut.

	latency, best time.Duration
	replyBytes    int // Near the largest of recent replies.
}

func newConcurrency(requests int) concurrency {
	if requests > 0 {
		return concurrency{limit: 1, most: requests}
	}
	return concurrency{limit: 1, most: adaptiveRequests, adaptive: true}
}

func (p concurrency) after(r httpapi.Reply) concurrency {
	size := len(r.Body)
	if r.Stream != nil {
		size = streamBytes
	}
	p.replyBytes = max(size, p.replyBytes-p.replyBytes/16)
	p.round++
	if r.Throttled {
		// The replies of one round were all sent before the cut, and count as one complaint.
		if !p.slowed || p.round > p.limit {
			return p.cut(p.limit / 2)
		}
		return p
	}
	if p.best == 0 {
		p.latency, p.best = r.Elapsed, r.Elapsed
	}
	p.latency += (r.Elapsed - p.latency) / 8
	p.best = min(p.best, p.latency)
	switch {
	case p.adaptive && p.latency > 2*p.best+latencyNoise:
		if p.limit == 1 {
			p.best = p.latency // It is slow by itself, as deep pages are.
		} else if p.round >= p.limit {
			return p.cut(p.limit - 1)
		}
	case p.backedOff:
		if p.round >= 4*p.limit {
			p.limit, p.round, p.slowed = min(p.limit+1, p.most), 0, false
		}
	case p.adaptive:
		p.limit = min(2*p.limit, p.most)
	default:
		p.limit = p.most
	}
	return p
}

func (p concurrency) cut(limit int) concurrency {
	p.limit, p.round, p.backedOff, p.slowed = max(limit, 1), 0, true, true
	return p
}

// depth returns how many things to have under way when each may hold so many replies. It is more
// than the limit, so that one slow reply or a busy reader does not leave the others' places idle.
func (p concurrency) depth(replies int) int {
	size := replies * max(p.replyBytes, 1)
	spare := min(p.limit, max(spareBytes/size, 1))
	return max(1, min(p.limit+spare, aheadBytes/size))
}

// throttle runs a source's requests in the order they are submitted, at its pace.
type throttle struct {
	tasks *workers // Every goroutine of the source.

	mu          sync.Mutex
	concurrency concurrency
	running     int
	queue       []request
}

// request sends one request and calls release as soon as it has an answer, with nil for a failure.
type request func(release func(*httpapi.Reply))

func (t *throttle) submit(r request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.queue = append(t.queue, r)
	t.dispatch()
}

func (t *throttle) release(r *httpapi.Reply) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.running--
	if r != nil {
		t.concurrency = t.concurrency.after(*r)
	}
	t.dispatch()
}

// weigh counts a reply by the size of its records, which for CSV may be ten times its own: each has every column's name.
func (t *throttle) weigh(records []string) {
	size := 0
	for _, r := range records {
		size += len(r)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.concurrency.replyBytes = max(t.concurrency.replyBytes, size)
}

func (t *throttle) dispatch() {
	for len(t.queue) > 0 && t.running < t.concurrency.limit {
		next := t.queue[0]
		t.queue[0], t.queue = nil, t.queue[1:]
		t.running++
		t.tasks.run(func() { next(t.release) })
	}
}

func (t *throttle) current() concurrency {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.concurrency
}
