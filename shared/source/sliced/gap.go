package sliced

import (
	"context"
	"errors"
	"iter"
	"math"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"ferry/shared/data/record"
	"ferry/shared/source/httpapi"
)

// Where the API includes a window's end, one window ends at 23:59:59 and the next starts at 00:00:00. If its times are finer than
// that, 23:59:59.5 may be in neither. Such a window is followed by a request for its gap, from 23:59:59 to 00:00:00.
//
// The windows themselves do not overlap, since a report would then have partial totals for the next day.

// precision is what a run has learnt of the API's times. It is empty until a record has shown something.
type precision string

const (
	asFormat precision = "format" // An end takes in all of its unit, so there are no gaps.
	finer    precision = "finer"
)

// gap returns a window's last unit, to be asked for with the next window's start as its end.
func (w *windows) gap(s span) span {
	return span{From: w.floor(time.UnixMicro(s.To - 1)).UnixMicro(), To: s.To, isGap: true}
}

// leavesGap reports whether a window may. An API that takes a day or an hour as its end means all of it.
func (w *windows) leavesGap(s span) bool {
	return w.Inclusive && w.halves && w.gap(s).length() <= time.Minute
}

func (s span) length() time.Duration { return time.Duration(s.To-s.From) * time.Microsecond }

// timesWithin yields the times that records have, at any depth, within a span.
func (w *windows) timesWithin(s span, records ...string) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		var visit func(_, value gjson.Result) bool
		goOn := true
		visit = func(_, value gjson.Result) bool {
			if value.Type == gjson.JSON {
				value.ForEach(visit)
			} else if t, err := w.anyTime.Read(record.FromResult(value).Text); err == nil && s.From <= t.UnixMicro() && t.UnixMicro() < s.To {
				goOn = yield(t)
			}
			return goOn
		}
		for i := 0; i < len(records) && goOn; i++ {
			visit(gjson.Result{}, gjson.Parse(records[i]))
		}
	}
}

// isInGap reports whether a record in the reply for a gap is of that gap, and not of the next window.
func (e *engine) isInGap(s *slice, text string) bool {
	for range e.windows.timesWithin(e.asked(s), text) {
		return true
	}
	return false
}

// asked returns the span that a slice's requests ask for.
func (e *engine) asked(s *slice) span {
	if s.Gap {
		return e.windows.gap(s.Window)
	}
	return s.Window
}

// learnPrecision looks at the times in the first records of a window's page.
func (e *engine) learnPrecision(s *slice, texts []string) {
	const sample = 3
	w := e.windows
	if e.state.Precision == finer || s.Gap || !w.leavesGap(s.Window) {
		return
	}
	var moment span
	unit := w.gap(s.Window).length()
	for t := range w.timesWithin(s.Window, texts[:min(len(texts), sample)]...) {
		if !w.floor(t).Equal(t) {
			e.state.Precision = finer
			return
		}
		// A report's periods start and end on the hour, and its rows are no events that a gap could hide.
		past := t.Sub(time.UnixMicro(s.Window.From)) % time.Hour
		if end := t.Add(unit).UnixMicro(); moment == (span{}) && past != 0 && past+unit != time.Hour && end < s.Window.To {
			moment = span{From: t.UnixMicro(), To: end}
		}
	}
	if e.state.Precision == "" && moment != (span{}) {
		e.state.Precision = e.probePrecision(s, moment)
	}
}

// probePrecision asks for the one unit at which a record says that it is. An API that hides a fraction does not find it there.
func (e *engine) probePrecision(s *slice, moment span) precision {
	ctx, cancel := context.WithCancel(e.ctx)
	defer cancel()
	list, err := e.lister(ctx, s)
	if err != nil {
		return finer
	}
	listing, err := list(math.MinInt64, moment, nil)
	if err != nil {
		return finer
	}
	if page, err := listing.Next(ctx); err != nil || len(page.Texts) == 0 {
		return finer
	}
	return asFormat
}

// refusesGap reports whether an API that has shown no finer times will not be asked for a gap, as one that takes only whole days.
func (e *engine) refusesGap(s *slice, err error) bool {
	status, ok := errors.AsType[*httpapi.StatusError](err)
	return ok && s.Gap && e.state.Precision != finer && (status.Status == http.StatusBadRequest || status.Status == http.StatusUnprocessableEntity)
}

// gapAfter returns the slice that is to follow one that has been read, if any.
func (e *engine) gapAfter(s *slice) []*slice {
	if s.Level != e.windowLevel || s.Gap || !e.windows.leavesGap(s.Window) {
		return nil
	}
	if mayHideFirstRecord := e.state.Precision == "" && s.Count == 0; e.state.Precision != finer && !mayHideFirstRecord {
		return nil
	}
	gap := e.replacement(s, s.Window, s.loadedPart()) // The API may have taken the end to mean its whole second.
	gap.Gap = true
	return []*slice{gap}
}
