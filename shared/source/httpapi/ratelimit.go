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
	p := &rateLimiter{clock: clk}
	if limit.PerSecond > 0 {
		p.gap = time.Duration(float64(time.Second) / limit.PerSecond)
		if limit.Name != "" && p.gap > 0 {
			p.files, p.key = files, "state/limits/"+blob.Segment(limit.Name)+".json"
		}
	}
	return p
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

func (p *rateLimiter) hold(pause time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held = clock.Latest(p.held, p.clock.Now().Add(pause))
}

// take returns the time at which the caller may send; zero when nothing has ever limited it.
func (p *rateLimiter) take(ctx context.Context) (time.Time, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.gap == 0 {
		return p.held, nil
	}
	slot := clock.Latest(p.next, p.held, p.clock.Now())
	if p.files != nil && slot.Add(p.gap).After(p.reservedUntil) {
		var err error
		if slot, err = p.reserve(ctx, slot); err != nil {
			return slot, fmt.Errorf("book a turn in the shared rate limit: %w", err)
		}
	}
	p.next = slot.Add(p.gap)
	return slot, nil
}

// reserve takes the first free turn from earliest on, and returns its start.
func (p *rateLimiter) reserve(ctx context.Context, earliest time.Time) (start time.Time, err error) {
	length := max(reservationLength.Truncate(p.gap), p.gap)
	err = blob.Update(ctx, p.files, p.key, func(b *reservation) (bool, error) {
		start = clock.Latest(earliest, b.Until, p.clock.Now())
		b.Until = start.Add(length)
		return true, nil
	})
	if err == nil {
		p.reservedUntil = start.Add(length)
	}
	return start, err
}

// Space keeps the starts of the client's requests at least gap apart, whatever its rate limit allows.
func (c *Client) Space(gap time.Duration) {
	c.rateLimiter.mu.Lock()
	defer c.rateLimiter.mu.Unlock()
	c.rateLimiter.gap = max(c.rateLimiter.gap, gap)
}
