// Package clock is the only place where Ferry learns the time or waits for it.
package clock

import (
	"context"
	"slices"
	"time"
)

// Clock tells the time and waits. Both waits end early with the context's error.
type Clock interface {
	Now() time.Time

	// Sleep is a pause in the work itself, such as a backoff. A simulated clock skips over it.
	Sleep(ctx context.Context, d time.Duration) error

	// Until is a timer beside the work, such as a heartbeat. A simulated clock
	// holds it until something else has moved the time to t.
	Until(ctx context.Context, t time.Time) error
}

// System is the machine's clock.
type System struct{}

// Now implements Clock.
func (System) Now() time.Time { return time.Now() }

// Sleep implements Clock.
func (System) Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Until implements Clock.
func (s System) Until(ctx context.Context, t time.Time) error {
	return s.Sleep(ctx, time.Until(t))
}

// Latest returns the latest of some times.
func Latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
