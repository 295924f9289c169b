package sliced

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"ferry/shared/base/fault"
	"ferry/shared/data/record"
	"ferry/shared/source"
	"ferry/shared/source/httpapi"
	"ferry/shared/source/paged"
	"ferry/shared/source/reply"
)

// maxSteps is how many results may pass with no records before an empty page lets the run keep its progress.
const maxSteps = 50

// Next implements source.Source. What is left to say when the read ends, well or not, comes in a last, empty page.
func (e *engine) Next(ctx context.Context) (source.Page, error) {
	for e.err == nil {
		if e.format1.child != nil {
			e.steps = 0 // There is no position to give until the old one has been found again.
		} else if e.steps >= maxSteps {
			return e.give(e.emptyPage())
		}
		var page *source.Page
		if page, e.err = e.step(ctx); page != nil && e.err == nil {
			return e.give(*page)
		}
	}
	p := e.pending
	hasNews := len(p.Notes)+len(p.Journal)+len(p.Ended)+len(p.Skipped) > 0 || e.given == 0 && len(e.o.Position) == 0 && errors.Is(e.err, io.EOF)
	if hasNews && ctx.Err() == nil && e.format1.child == nil && !e.halfChanged {
		return e.give(e.emptyPage())
	}
	return source.Page{}, e.err
}

// emptyPage returns a page that only carries news. It counts as a page if it stands for replies that no other will.
func (e *engine) emptyPage() source.Page {
	return source.Page{Reread: e.pending.Bytes == 0 && e.given > 0}
}

// give adds to a page what has happened since the last one.
func (e *engine) give(page source.Page) (_ source.Page, err error) {
	p := e.pending
	page.Total = 0
	page.Notes, page.Keys, page.Ended = append(p.Notes, page.Notes...), append(p.Keys, page.Keys...), append(page.Ended, p.Ended...)
	page.Skipped, page.Journal = p.Skipped, p.Journal
	e.pending, e.steps = source.Page{}, 0
	if page.Reread && len(page.Records) == 0 { // It is not counted, so the bytes of parents wait for a page that is.
		e.pending.Bytes = p.Bytes
	} else {
		page.Bytes += p.Bytes
	}
	e.given++
	page.Position, err = e.encodePosition()
	return page, err
}

func (e *engine) record(entry source.Entry) { e.pending.Journal = append(e.pending.Journal, entry) }

func (e *engine) note(notes ...string) {
	e.pending.Notes = append(e.pending.Notes, e.state.Fresh(notes)...)
}

// step takes one result, waiting for it if need be. It returns a page if that has records to load.
func (e *engine) step(ctx context.Context) (*source.Page, error) {
	if err := e.fill(); err != nil {
		return nil, err
	}
	if s := e.ready(); s != nil {
		e.steps++
		return e.take(s, <-s.results)
	}
	if e.steps >= maxSteps {
		return nil, nil
	}
	if slices.ContainsFunc(e.levels, func(l *level) bool { return len(l.open)+len(l.queue) > 0 }) {
		select {
		case <-e.wake:
			return nil, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	switch {
	case e.state.Retried < e.state.Due || e.retryPostponed():
		return nil, nil
	case e.format1.child != nil:
		return nil, errParentsChanged
	}
	for i, l := range e.levels {
		if l.offered > 0 && l.picked == 0 {
			e.note(fmt.Sprintf("none of the %d parents met the condition %s", l.offered, e.specs[i].Where))
		}
	}
	return nil, cmp.Or(e.incomplete(), io.EOF)
}

// ready returns a slice whose next result can be taken, or nil. Parents are taken only as their children run short.
func (e *engine) ready() *slice {
	for i, l := range e.levels {
		if i < e.depth() && len(e.levels[i+1].queue) >= e.width(i+1) {
			continue
		}
		if e.inOrder(l) && len(l.open) > 0 {
			// A slice that has read as far ahead as it may is a long one, and is not kept waiting.
			if l.long = l.long || slices.ContainsFunc(l.open[1:], (*slice).blocked); e.inOrder(l) {
				if first := l.open[0]; len(first.results) > 0 {
					return first
				}
				continue
			}
		}
		for n := range l.open {
			if s := l.open[(l.turn+n)%len(l.open)]; len(s.results) > 0 {
				l.turn = (l.turn + n + 1) % len(l.open)
				return s
			}
		}
	}
	return nil
}

func (s *slice) blocked() bool { return len(s.results) > pagesAhead }

func (e *engine) take(s *slice, r result) (*source.Page, error) {
	l, counts := e.levels[s.Level], &e.state.Levels[s.Level]
	l.answered = true
	isWindow := s.Level == e.windowLevel
	atLeast := max(r.Total, r.AtLeast, s.Count+int64(len(r.Texts)))
	switch limit := e.maxRecords(); {
	case errors.Is(r.err, io.EOF), e.refusesGap(s, r.err): // The first was opened after its last page.
		e.replace(s)
		return nil, nil
	case errors.Is(r.err, httpapi.ErrSkip):
		e.skip(s, r.err)
		return nil, nil
	case isWindow && e.windows.halves && isCapped(r.err):
		return nil, e.halve(s, r.err)
	case r.err != nil:
		return nil, e.fail(s, r.err)
	case isWindow && limit > 0 && atLeast >= limit:
		return nil, e.halve(s, fmt.Errorf("the window has at least window.maxRecords (%d) records", limit))
	case isWindow && e.windows.halves && reply.IsUsualCap(atLeast) && (r.Last || max(r.Total, r.AtLeast) == atLeast):
		if _, _, ok := e.windows.halve(s.Window); ok { // Its halves show whether there are more.
			return nil, e.halve(s, nil)
		}
	}
	e.failuresInARow, counts.Status = 0, cmp.Or(counts.Status, r.Status)
	s.pages++
	l.long = l.long || s.pages > pagesAhead
	if isWindow {
		r.Texts = e.newRecords(s, r)
	}
	page, err := e.use(s, r.Page)
	if err != nil {
		e.halfChanged = e.halfChanged || isWindow // Its records have been counted.
		return nil, e.fail(s, err)
	}
	if r.Last && e.inScope(s) && e.state.Result().Status != source.Confirmed { // The run will fail, and keep what progress it may.
		e.record(source.Entry{Event: source.SliceGap, Slice: s.Scope})
	}
	if r.Reach.Cap > 0 && e.inScope(s) {
		e.record(source.Entry{Event: source.SliceAtCap, Slice: s.Scope})
	}
	s.Progress, s.encoded = r.Position, nil
	switch {
	case !r.Last:
	case s.Again:
		again := e.replacement(s, s.Window, s.loadedPart())
		again.Repeats++
		e.replace(s, again)
	default:
		counts.Read++
		if page != nil && e.reader.Each == nil {
			page.Ended = append(page.Ended, source.SliceEnd{Parent: s.parent(), Params: page.Params})
		}
		e.replace(s, e.gapAfter(s)...)
	}
	return page, nil
}

func (e *engine) maxRecords() int64 {
	if e.windows == nil {
		return 0
	}
	return e.windows.MaxRecords
}

// use returns a page of the loaded level as the pipeline takes it. Of another level, it queues a slice for each record.
func (e *engine) use(s *slice, p paged.Page) (*source.Page, error) {
	if s.Level < e.depth() {
		if err := e.queueChildren(s, p.Texts); err != nil {
			return nil, err
		}
		e.state.Count(p, s.Level)
		e.note(p.Notes...)
		if e.pending.Keys = append(e.pending.Keys, p.Keys...); !p.Reread || len(p.Texts) > 0 {
			e.pending.Bytes += p.Bytes
		}
		return nil, nil
	}
	p.Params = withColumns(p.Params, s.columns)
	page, err := e.state.Load(p, s.Level, e.reader.Each, s.parent(), e.o.Redactor)
	if page.Slice = s.Scope; e.cursorLevel >= 0 && e.cursorLevel < s.Level {
		page.Followed = s.Parents[e.cursorLevel]
	}
	return &page, err
}

func (e *engine) queueChildren(s *slice, parents []string) (err error) {
	if e.format1.child != nil {
		if parents, err = e.seekFormat1(parents, e.shared.endpoints[1].Late()); err != nil {
			return err
		}
	}
	l := e.levels[s.Level+1]
	picked := make([]bool, len(parents))
	for i, parent := range parents {
		if picked[i] = l.where == nil; picked[i] {
			continue
		}
		if picked[i], err = l.where.Holds(parent); err != nil {
			return fault.Permanent(fmt.Errorf("where: %w; the parent starts: %s", err, e.o.Redactor.Excerpt(parent)))
		}
	}
	for i, parent := range parents {
		child := e.derive(s)
		child.Level, child.Parents, child.wholeParent = s.Level+1, append(slices.Clip(s.Parents), e.levels[s.Level].kept.of(parent)), parent
		if l.offered++; !picked[i] {
			e.leaveOut(child)
			continue
		}
		if e.isRepeat(s, child) {
			continue
		}
		if e.format1.child != nil {
			child.Progress, e.format1.child = e.format1.child.Listing, nil
		}
		if err := e.admit(child); err != nil {
			e.halfChanged = true
			return err
		}
		l.picked++
		l.queue = append(l.queue, child)
		e.record(source.Entry{Event: queued, Data: child.encode()})
	}
	return nil
}

// isRepeat reports whether a parent has come on an earlier page too, as one does that changes while its list is read.
// A table with no key would get its children twice.
func (e *engine) isRepeat(list, child *slice) bool {
	id := record.Lookup(child.wholeParent, usualKey[0]).Raw
	if e.o.Keyed || id == "" || e.specs[list.Level].Paging == nil {
		return false
	}
	child.Once = xxhash.Sum64String(fmt.Sprint(list.ID, id, e.name(child, e.allRefs(child.Level, false))))
	if e.followed.Has(child.Once) {
		return true
	}
	e.followed.Add(child.Once)
	return false
}

// skip ends a slice as onReply asks.
func (e *engine) skip(s *slice, reason error) {
	e.state.Levels[s.Level].Skipped++
	e.lastSkip = fmt.Sprintf("%v (for %s)", reason, e.describe(s))
	e.pending.Skipped = append(e.pending.Skipped, e.describe(s)+": "+reason.Error())
	if e.inScope(s) && s.Level == e.cursorLevel {
		e.record(source.Entry{Event: source.SliceGap, Slice: s.Scope})
	}
	e.leaveOut(s)
	e.replace(s)
}

// leaveOut says that a slice's records were not all read, so that their absence is not taken for their deletion.
func (e *engine) leaveOut(s *slice) { e.endUnread(s, true) }

// endUnread ends a slice that is either skipped or known to have no records.
func (e *engine) endUnread(s *slice, skipped bool) {
	end := source.SliceEnd{Skipped: skipped}
	columns, err := e.columnValues(s)
	if err == nil {
		end.Params = withColumns("", columns)
	}
	if s.Level == e.depth() && e.reader.Each == nil && (e.windows == nil || s.Window != span{}) {
		if end.Parent = s.parent(); s.running() {
			end.Params = withColumns(s.listing.Params(), s.columns)
		}
	}
	if n := len(e.pending.Ended); n == 0 || e.pending.Ended[n-1] != end {
		e.pending.Ended = append(e.pending.Ended, end)
	}
}
