package paged

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"

	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/source"
	"ferry/shared/source/httpapi"
	"ferry/shared/source/reply"
	"ferry/shared/source/reread"
)

// listing reads the pages of one call in order, and fetches ahead where the rules can name what comes.
type listing struct {
	*call
	sourceCtx context.Context // The source's.
	state     progress
	pending   []*fetch // The first is for state.Next.

	// fetchesAhead is set once the listing's pages are the next that are needed. Until then it fetches one at a time.
	fetchesAhead atomic.Bool

	passes     *reread.Listing
	failure    error // It follows the page that was returned last.
	askedAgain bool  // The last reply was an empty page that is asked for a second time.
}

// listingPage is the records of one reply.
type listingPage struct {
	records []string
	params  string
	bytes   int
	total   int64
	notes   []string
	keys    []uint64 // As in source.Page.
	reread  bool
	outcome source.Outcome // On a listing's last page, how it ended. The others have confirmed.
	reach   source.Reach   // On its last page.
	at      *streamPosition
}

var confirmed = source.Outcome{Status: source.Confirmed}

// fetch is a request under way. Its other fields are set when done is closed.
type fetch struct {
	ref    pageRef
	cancel context.CancelFunc
	done   chan struct{}

	parsedPage
	long         httpapi.Reply // Has a Stream, which cancel closes, when the reply is too long to be read whole.
	params, body string
	err          error
	rejected     bool // The error is the API's answer to this request, and no mishap.
}

// list starts on a call's pages, after those that from has counted, if it is not nil. The id is the same
// whenever a run opens this listing, and differs from that of its others. The status is that of a good reply, if known.
func (c *call) list(ctx context.Context, id uint64, from *progress, status string) *listing {
	l := &listing{call: c, sourceCtx: ctx, state: c.firstProgress(status)}
	if from != nil {
		l.state = *from
	}
	if l.state.Overlap.on() {
		l.state.Next = c.rules.overlapping(l.state)
	}
	l.passes = c.run.Listing(id, reread.Table{Keyed: c.keyed, KeyKnown: c.keyed && len(c.key) > 0, Parents: c.spec.Child != nil}, l.state.Passes, l.state.LastRecords)
	return l
}

func (c *call) firstProgress(status string) progress {
	return progress{Next: pageRef{At: c.rules.first}, Status: status}
}

func (l *listing) next(ctx context.Context) (listingPage, error) {
	for !l.state.Done && l.failure == nil {
		l.fill()
		f := l.pending[0]
		select {
		case <-f.done:
		case <-ctx.Done():
			return listingPage{}, ctx.Err()
		}
		l.pending[0], l.pending = nil, l.pending[1:]
		page, ok, err := l.take(f)
		if end, done := l.passes.SampleFailed(err); err != nil && done {
			page, ok = l.afterPass(end, l.state, listingPage{reread: true}, f), true
		} else if err != nil {
			l.failure = l.explain(err, f)
		}
		if l.fill(); ok {
			return page, nil
		}
	}
	return listingPage{}, cmp.Or(l.failure, io.EOF)
}

// explain adds the page and, unless the error has it already, the start of the reply.
func (l *listing) explain(err error, f *fetch) error {
	switch l.rules.kind {
	case "":
	case job.PagingOffset:
		err = fault.At(err, "page %d, offset %d", l.state.Pages+1, f.ref.At)
	case job.PagingPage:
		err = fault.At(err, "page %d", f.ref.At)
	default:
		err = fault.At(err, "page %d", l.state.Pages+1)
	}
	if _, quoted := errors.AsType[*httpapi.StatusError](err); !quoted && f.body != "" {
		err = reply.Quote(err, f.body, l.redactor)
	}
	return err
}

// fill makes pending start with the page that is needed, and go on with those expected after it.
func (l *listing) fill() {
	over := l.state.Done || l.failure != nil
	if over || len(l.pending) > 0 && l.pending[0].ref != l.state.Next {
		l.abandon()
	}
	if over {
		return
	}
	if len(l.pending) == 0 {
		l.start(l.state.Next)
	}
	if !l.fetchesAhead.Load() {
		return
	}
	concurrency := l.throttle.current()
	depth := concurrency.depth(1)
	if l.state.Total == 0 && l.state.PageCount == 0 {
		depth = min(depth, concurrency.limit) // These may all be past the end.
	}
	for len(l.pending) < depth {
		guess, ok := l.rules.guessAhead(l.state, len(l.pending))
		if !ok {
			return
		}
		l.start(guess)
	}
}

func (l *listing) abandon() {
	for _, f := range l.pending {
		f.cancel()
	}
	l.pending = nil
}

func (l *listing) start(a pageRef) {
	ctx, cancel := context.WithCancel(l.sourceCtx)
	f := &fetch{ref: a, cancel: cancel, done: make(chan struct{})}
	l.pending = append(l.pending, f)
	l.throttle.submit(func(release func(*httpapi.Reply)) {
		defer close(f.done)
		r, extent, err := l.send(ctx, f)
		if r.Stream != nil {
			f.long = r
			context.AfterFunc(ctx, r.Stream.Close)
			release(&r)
			return
		}
		cancel()
		if err == nil {
			release(&r)
			f.body = r.Body
			f.parsedPage, f.err = l.parse(r)
			f.rejected, f.extent = f.err != nil, extent
			return
		}
		release(nil)
		l.takeFailure(f, r, err)
	})
}

func (l *listing) takeFailure(f *fetch, r httpapi.Reply, err error) {
	var status int
	if failure, ok := errors.AsType[*httpapi.StatusError](err); ok && l.operation == nil {
		status = failure.Status
	}
	switch {
	case errors.Is(err, httpapi.ErrEnd):
		// The reply that says that it is the last may still have records.
		if f.parsedPage, err = l.parse(r); err != nil || f.Count == 0 || r.Status >= http.StatusMultipleChoices {
			f.parsedPage = parsedPage{pageInfo: emptyPage()}
		}
		f.body, f.more = r.Body, no
	case status == http.StatusBadRequest || status == http.StatusNotFound:
		f.refusal = err
	default:
		f.err, f.rejected = err, status == http.StatusUnprocessableEntity
	}
}

// unusable reports whether a reply might be how the API says that a token has expired.
func (c *call) unusable(r httpapi.Reply) bool {
	d, err := c.parse(r)
	return err != nil || d.Missing != nil && !d.KnownGood && d.total != 0
}

func (l *listing) send(ctx context.Context, f *fetch) (r httpapi.Reply, _ source.Extent, err error) {
	if err := ctx.Err(); err != nil {
		return r, source.Whole, err
	}
	req, err := l.request(f.ref)
	if err != nil {
		return r, source.Whole, err
	}
	f.params, req.Unusable, req.MayStream = allParams(req), l.unusable, l.streams()
	req.Once = f.ref.outOfTurn && f.ref.At < 1 // Many servers fail on page 0, and would at every try.
	if l.operation != nil {
		r, err = l.sendSOAP(ctx, req)
	} else {
		r, err = l.client.Do(ctx, req)
	}
	extent := source.ExtentOf(req, r)
	if err == nil {
		err = extent.Check(l.spec.Paging != nil || l.spec.FirstOnly)
	}
	if err != nil && r.Stream != nil {
		r.Stream.Close()
		r.Stream = nil
	}
	return r, extent, err
}
