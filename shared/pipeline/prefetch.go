package pipeline

import (
	"context"
	"errors"
	"io"
	"time"

	"ferry/shared/base/fault"
	"ferry/shared/source"
)

// prefetcher reads a source on a goroutine of its own, so that a slow page holds up neither a commit nor a stop.
type prefetcher struct {
	pages   chan source.Page
	ended   error          // Why pages was closed.
	outcome source.Outcome // Set before that, if it was io.EOF.
	stop    <-chan struct{}
	cancel  context.CancelFunc

	// err is why next will return no more pages: io.EOF, ErrStopped or the source's error.
	err error
}

func (j *resolvedJob) prefetch(ctx context.Context, o sourceOptions) *prefetcher {
	return j.startPrefetch(ctx, func(ctx context.Context, to *prefetcher) error {
		err := j.sendPages(ctx, o, to)
		if o.again && !errors.Is(err, io.EOF) {
			return fault.At(err, `in the second read, which comes before rows are removed or after a change to the columns, and which "readOnce" turns off`)
		}
		return err
	})
}

func (j *resolvedJob) startPrefetch(ctx context.Context, sendPages func(context.Context, *prefetcher) error) *prefetcher {
	ctx, cancel := context.WithCancel(ctx)
	p := &prefetcher{pages: make(chan source.Page), stop: j.env.Stop, cancel: cancel}
	go func() {
		defer close(p.pages)
		p.ended = sendPages(ctx, p)
	}()
	return p
}

// sendPages sends pages, no faster than the job's speed allows, until there is an error.
func (j *resolvedJob) sendPages(ctx context.Context, o sourceOptions, to *prefetcher) error {
	src, err := j.openSource(ctx, o)
	if err != nil {
		return err
	}
	defer src.Close()
	speed := j.sync.Speed
	limited := speed.BytesPerSecond > 0 || speed.RecordsPerSecond > 0
	for allowedAt := j.env.Clock.Now(); ; {
		page, err := src.Next(ctx)
		if err != nil {
			to.outcome = src.Outcome()
			return err
		}
		if err := to.send(ctx, page); err != nil {
			return err
		}
		if !limited {
			continue
		}
		// A slow spell earns at most a second's burst.
		now := j.env.Clock.Now()
		allowedAt = allowedAt.Add(max(now.Sub(allowedAt)-time.Second, 0))
		allowedAt = allowedAt.Add(max(timeFor(page.Bytes, speed.BytesPerSecond), timeFor(len(page.Records), speed.RecordsPerSecond)))
		if allowedAt.After(now) {
			if err := j.env.Clock.Sleep(ctx, allowedAt.Sub(now)); err != nil {
				return err
			}
		}
	}
}

func (p *prefetcher) send(ctx context.Context, page source.Page) error {
	select {
	case p.pages <- page:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func timeFor(amount int, perSecond int64) time.Duration {
	if perSecond <= 0 {
		return 0
	}
	return time.Duration(float64(amount) / float64(perSecond) * float64(time.Second))
}

// next waits for a page. It returns false when interrupt closes, or with err set.
func (p *prefetcher) next(interrupt <-chan struct{}) (source.Page, bool) {
	select {
	case page, ok := <-p.pages:
		if !ok {
			p.err = p.ended
		}
		return page, ok
	case <-p.stop:
		p.err = ErrStopped
	case <-interrupt:
	}
	return source.Page{}, false
}

// close ends the goroutine and waits for it.
func (p *prefetcher) close() {
	p.cancel()
	for range p.pages {
	}
}
