package httpapi

import (
	"context"
	"fmt"
	"sync"
	"time"

	"ferry/shared/base/blob"
	"ferry/shared/base/clock"
	"ferry/shared/job"
)

// reservationLength is about how much of a shared limit a process books at once, so that a fast limit does not cost a write per request.
const reservationLength = 500 * time.Millisecond

// rateLimiter spaces requests evenly, and holds all of them while the API has asked for a pause.
type rateLimiter struct {
	clock clock.Clock
	gap   time.Duration // Zero for no limit.
	files blob.Store    // Nil unless the limit is shared.
	key   string

	mu            sync.Mutex
	held          time.Time // Nothing is sent before it.
	next          time.Time // The earliest free slot.
	reservedUntil time.Time // Slots before it are booked for this process.
}

// reservation is a shared limit as it is stored.
type reservation struct {
	blob.Versioned
	Until time.Time `json:"until"` // Every slot before it is taken.
}

func newRateLimiter(limit job.RateLimit, clk clock.Clock, files blob.Store) *rateLimiter {
	l := &rateLimiter{clock: clk}
	if limit.PerSecond > 0 {
		l.gap = time.Duration(float64(time.Second) / limit.PerSecond)
		if limit.Name != "" && l.gap > 0 {
			l.files, l.key = files, "state/limits/"+blob.Segment(limit.Name)+".json"
		}
	}
	return l
}

func (c *Client) waitForRateLimit(ctx context.Context, m message) error {
	if m.skipsRateLimit {
		return nil
	}
	slot, err := c.rateLimiter.take(ctx)
	if err != nil || slot.IsZero() {
		return err
	}
	if pause := slot.Sub(c.clock.Now()); pause > 0 {
		return c.clock.Sleep(ctx, pause)
	}
	return nil
}

func (l *rateLimiter) hold(pause time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held = clock.Latest(l.held, l.clock.Now().Add(pause))
}

// take returns the time at which the caller may send; zero when nothing has ever limited it.
func (l *rateLimiter) take(ctx context.Context) (time.Time, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.gap == 0 {
		return l.held, nil
	}
	slot := clock.Latest(l.next, l.held, l.clock.Now())
	if l.files != nil && slot.Add(l.gap).After(l.reservedUntil) {
		var err error
		if slot, err = l.reserve(ctx, slot); err != nil {
			return slot, fmt.Errorf("book a turn in the shared rate limit: %w", err)
		}
	}
	l.next = slot.Add(l.gap)
	return slot, nil
}

// reserve takes the first free turn from earliest on, and returns its start.
func (l *rateLimiter) reserve(ctx context.Context, earliest time.Time) (start time.Time, err error) {
	length := max(reservationLength.Truncate(l.gap), l.gap)
	err = blob.Update(ctx, l.files, l.key, func(booked *reservation) (bool, error) {
		start = clock.Latest(earliest, booked.Until, l.clock.Now())
		booked.Until = start.Add(length)
		return true, nil
	})
	if err == nil {
		l.reservedUntil = start.Add(length)
	}
	return start, err
}

// Space keeps the starts of the client's requests at least gap apart, whatever its rate limit allows.
func (c *Client) Space(gap time.Duration) {
	c.rateLimiter.mu.Lock()
	defer c.rateLimiter.mu.Unlock()
	c.rateLimiter.gap = max(c.rateLimiter.gap, gap)
}

// ShareLimit makes a client that has sent nothing yet count against another's rate limit, in place of its own.
func (c *Client) ShareLimit(other *Client) { c.rateLimiter = other.rateLimiter }
