package sliced

import (
	"context"
	"slices"

	"ferry/shared/data/transform"
	"ferry/shared/source/httpapi"
	"ferry/shared/source/paged"
)

// pagesAhead is how many pages a slice may read before its turn.
const pagesAhead = 4

// level is the slices of one request.
type level struct {
	open  []*slice // Those that the position holds, being read or next to be.
	queue []*slice // Those after them, which the journal holds.

	answered bool // A reply has come, whose status shows the others what a good one is.
	long     bool // A slice has had more than pagesAhead pages.
	turn     int  // Where the search for a result starts, when slices are read side by side.

	link  string               // The placeholder that is the start of its URL, if any.
	where *transform.Condition // Picks its parents.
	kept  keptFields           // Of its own records.

	offered, picked int64 // Parents, in this claim.
}

func (l *level) hasOpen(account int64) bool {
	return slices.ContainsFunc(l.open, func(s *slice) bool { return s.Account == account && s.running() })
}

// result is a page of a slice, or the error that ends it.
type result struct {
	paged.Page
	err error

	hashes []uint64 // Of a window's records.
}

// inOrder reports whether a level's pages are given slice by slice. Short children and rows of a parameter set are,
// and with one request at a time, all of them.
func (e *engine) inOrder(l *level) bool {
	return (!l.long || e.o.Requests == 1) && len(e.reader.ForEach) == 0 && e.windows == nil
}

// width returns how many slices of a level are read at once.
func (e *engine) width(level int) int {
	switch l := e.levels[level]; {
	case !l.answered || e.format1.child != nil:
		return 1
	case e.specs[level].Paging == nil:
		return e.session.Depth(1)
	case e.inOrder(l):
		return e.session.Depth(pagesAhead + 2)
	default:
		return e.session.Depth(3)
	}
}

// fill starts slices, the lowest level first, until each level is at its width or has no more.
func (e *engine) fill() error {
	for i, l := range slices.Backward(e.levels) {
		width, running := e.width(i), 0
		for _, s := range l.open {
			if s.running() {
				running++
			}
		}
		for running < width && e.steps < maxSteps {
			s, err := e.nextToStart(i, width)
			if e.halfChanged = err != nil; e.halfChanged {
				return err
			}
			if s == nil {
				break
			}
			if _, failed := e.failed[s.Account]; failed {
				e.postpone(s, failure{})
				e.steps++
			} else if err := e.start(s); err == nil {
				running++
			} else if err := e.fail(s, err); err != nil {
				return err
			}
		}
		if first := slices.IndexFunc(l.open, (*slice).running); first >= 0 {
			l.open[first].listing.FetchAhead()
		}
	}
	return nil
}

// nextToStart returns an open slice of a level that is not being read, opening one if need be, or nil.
// Stretches take turns to give a window, so that the accounts' own limits are used side by side.
func (e *engine) nextToStart(level, width int) (*slice, error) {
	l := e.levels[level]
	for {
		stretches := 0
		for _, s := range l.open {
			if _, failed := e.failed[s.Account]; !s.running() && (!s.Uncut || failed) {
				return s, nil
			}
			if s.Uncut {
				stretches++
			}
		}
		if stretches < width {
			if s, err := e.nextToOpen(level); err != nil {
				return nil, err
			} else if s != nil {
				l.open = append(l.open, s)
				continue
			}
		}
		if stretches == 0 {
			return nil, nil
		}
		e.cut(l.open[slices.IndexFunc(l.open, func(s *slice) bool { return s.Uncut })])
	}
}

func (e *engine) nextToOpen(level int) (s *slice, err error) {
	switch l := e.levels[level]; {
	case e.state.Retried < e.state.Due && e.postponed[e.state.Retried].Slice.Level == level:
		s = e.postponed[e.state.Retried].Slice
		e.state.Retried++
	case len(l.queue) > 0:
		s, l.queue[0], l.queue = l.queue[0], nil, l.queue[1:]
		e.state.Levels[level].Started++
	case level == 0 && !e.format1.ended:
		if s, err = e.nextAccount(); s != nil {
			s.Progress, e.format1.progress = e.format1.progress, nil
		}
	}
	return s, err
}

// cut replaces a stretch with its first window, and the rest of it at the back of the level.
func (e *engine) cut(stretch *slice) {
	var pieces []*slice
	if stretch.Window.From < stretch.Window.To {
		first := e.derive(stretch)
		first.Window = e.windows.first(stretch.Window)
		pieces = append(pieces, first)
		if first.Window.To < stretch.Window.To {
			rest := e.derive(stretch)
			rest.Window.From, rest.Uncut = first.Window.To, true
			pieces = append(pieces, rest)
		}
	}
	e.replace(stretch, pieces...)
}

// replace ends a slice, and opens others in its stead.
func (e *engine) replace(s *slice, others ...*slice) {
	e.remove(s)
	for _, other := range others {
		e.hold(other)
	}
	e.levels[s.Level].open = append(e.levels[s.Level].open, others...)
	e.release(s)
}

// remove stops reading a slice and takes it out of the position.
func (e *engine) remove(s *slice) {
	if s.running() {
		s.cancel()
		s.listing, s.results = nil, nil
	}
	l := e.levels[s.Level]
	l.open = slices.DeleteFunc(l.open, func(open *slice) bool { return open == s })
}

// start makes a slice's first request, so that those go out in the slices' order, and reads on in a goroutine.
func (e *engine) start(s *slice) error {
	ctx, cancel := context.WithCancel(e.ctx)
	list, err := e.lister(ctx, s)
	if err == nil && s.Level == e.depth() {
		s.columns, err = e.columnValues(s)
	}
	if err == nil {
		s.listing, err = list(s.ID, e.asked(s), s.Progress)
	}
	if err != nil {
		cancel()
		return err
	}
	ahead := 1
	if e.inOrder(e.levels[s.Level]) {
		ahead = pagesAhead + 1
	}
	s.cancel, s.results, s.since = cancel, make(chan result, ahead), e.given
	r := &reader{
		listing: s.listing, results: s.results, wake: e.wake,
		isWindow: s.Level == e.windowLevel, loaded: s.Loaded, keyed: e.o.Keyed,
		relist: func(window span) (*paged.Listing, error) { return list(-s.ID, window, nil) },
	}
	e.session.Go(func() { r.run(ctx) })
	return nil
}

// lister returns the function that starts a slice's listing, for its own window or another. Any goroutine may call it.
func (e *engine) lister(ctx context.Context, s *slice) (func(id int64, window span, progress []byte) (*paged.Listing, error), error) {
	requests, err := e.requestsOf(e.ctx, s)
	if err != nil {
		return nil, err
	}
	values, err := e.values(s, e.refs[s.Level])
	if err != nil {
		return nil, err
	}
	values[CursorName] = s.Cursor
	var edit func(*httpapi.Request) error
	if link := e.levels[s.Level].link; link != "" {
		if edit, err = followLink(requests.origins[s.Level], values[link]); err != nil {
			return nil, err
		}
	} else if s.Level == 0 && len(e.setCalls) > 0 {
		edit = func(req *httpapi.Request) error { return fillSetCalls(e.setCalls, s.Rows[len(s.Rows)-1], req) }
	}
	status := e.state.Levels[s.Level].Status
	return func(id int64, window span, progress []byte) (*paged.Listing, error) {
		value := func(name string) string {
			if e.windows != nil && (name == "window.start" || name == "window.end") {
				return e.windows.boundaryText(window, name == "window.end")
			}
			return values[name]
		}
		return requests.endpoints[s.Level].List(ctx, paged.Slice{ID: uint64(id), Value: value, Edit: edit, Progress: progress, Status: status})
	}, nil
}

// reader is the goroutine that reads one slice's pages.
type reader struct {
	listing *paged.Listing
	results chan<- result
	wake    chan<- struct{}

	isWindow, keyed bool
	loaded          []*loadedPart
	relist          func(span) (*paged.Listing, error)
}

func (r *reader) run(ctx context.Context) {
	var next result
	for _, part := range r.loaded {
		if next.err == nil {
			next.err = part.recall(ctx, r.relist, r.keyed)
		}
	}
	for ; ; next = (result{}) {
		if next.err == nil {
			next.Page, next.err = r.listing.Next(ctx)
		}
		if r.isWindow {
			next.hashes = hashRecords(next.Texts)
		}
		select {
		case r.results <- next:
		case <-ctx.Done():
			return
		}
		select {
		case r.wake <- struct{}{}:
		default:
		}
		if next.err != nil || next.Last {
			return
		}
	}
}
