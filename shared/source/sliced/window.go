package sliced

import (
	"cmp"
	"fmt"
	"time"

	"ferry/shared/base/datefmt"
	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/job/param"
)

// MaxWindows is the most steps that a stretch of time may be cut into.
const MaxWindows = 1_000_000

// windows cuts time into the spans that requests ask for. It is pure.
//
// Every boundary is an instant that the format can write and read back, so one window ends at the very text with which the next starts.
type windows struct {
	job.Window
	zone     *time.Location
	format   *datefmt.Reader
	anyTime  *datefmt.Reader
	from, to time.Time // From is zero when the cursor gives it.
	halves   bool      // The request has both ends of a window, so a shorter one has fewer records.
}

func newWindows(r *job.Reader, params *param.Set, zone *time.Location) (w *windows, err error) {
	if r.Incremental != nil {
		zone = cmp.Or(r.Incremental.Zone, zone)
	}
	w = &windows{Window: *r.Window, zone: cmp.Or(zone, time.UTC), to: params.Cyctime}
	format := cmp.Or(w.Format, "yyyy-MM-dd'T'HH:mm:ss'Z'")
	if w.format, err = datefmt.NewReader(format, datefmt.ZoneOf(format, w.zone)); err != nil {
		return nil, fault.Invalidf("window.format: %w", err)
	}
	if w.anyTime, err = datefmt.NewReader("", w.zone); err != nil {
		return nil, err
	}
	if sample := time.Date(2027, time.March, 10, 12, 0, 0, 0, time.UTC); sample.Sub(w.floor(sample)).Abs() > 366*24*time.Hour {
		return nil, fault.Invalidf("window.format %q does not name one time: give it a year, then each smaller unit that the API takes", format)
	}
	return w, nil
}

// resolve reads the ends of the stretch, which may be parameters.
func (w *windows) resolve(params *param.Set) error {
	for _, end := range []struct {
		key, text string
		at        *time.Time
	}{{"from", w.From, &w.from}, {"to", w.To, &w.to}} {
		if end.text == "" {
			continue
		}
		text, err := params.Expand(end.text, param.Plain)
		if err == nil {
			*end.at, err = w.read(text)
		}
		if err != nil {
			return fmt.Errorf("window.%s: %w", end.key, err)
		}
	}
	if w.To != "" && w.from.After(w.to) {
		return fault.Invalidf("window.from, %s, is after window.to, %s: exchange them", w.format.Write(w.from), w.format.Write(w.to))
	}
	return nil
}

func (w *windows) read(text string) (time.Time, error) {
	t, err := w.anyTime.Read(text)
	if err == nil {
		return t, nil
	}
	if t, inFormat := w.format.Read(text); inFormat == nil {
		return t, nil
	}
	return t, fault.Invalid(err)
}

// floor returns the instant that the API takes t's text to mean. It is zero if the format cannot be read back.
func (w *windows) floor(t time.Time) time.Time {
	aligned, _ := w.format.Read(w.format.Write(t)) // newWindows has tried the format.
	return aligned
}

// units are the distances at which the next boundary may be, whatever the format's precision and the zone's clock changes.
var units = []time.Duration{
	0, time.Microsecond, 10 * time.Microsecond, 100 * time.Microsecond, time.Millisecond, 10 * time.Millisecond, 100 * time.Millisecond,
	time.Second, time.Minute, 30 * time.Minute, time.Hour, 2 * time.Hour, 22 * time.Hour, 26 * time.Hour,
	27 * 24 * time.Hour, 32 * 24 * time.Hour, 360 * 24 * time.Hour, 367 * 24 * time.Hour,
}

// ceil returns the first boundary that is not before t.
func (w *windows) ceil(t time.Time) time.Time {
	for _, unit := range units {
		if boundary := w.floor(t.Add(unit)); !boundary.Before(t) {
			return boundary
		}
	}
	return t
}

// stretch returns the span that covers the time from a start to the end. It may be empty.
func (w *windows) stretch(from time.Time) (span, error) {
	if !from.Before(w.to) {
		return span{From: w.to.UnixMicro(), To: w.to.UnixMicro()}, nil
	}
	s := span{From: w.floor(from).UnixMicro(), To: w.ceil(w.to.Truncate(time.Microsecond)).UnixMicro()}
	if first := w.first(s); (s.To-s.From)/max(first.To-first.From, 1) > MaxWindows {
		return s, fault.Invalidf("the time from %s to %s is more than %d windows: lengthen window.step", w.format.Write(from), w.format.Write(w.to), MaxWindows)
	}
	return s, nil
}

// first returns the first step of a stretch.
func (w *windows) first(s span) span {
	start := time.UnixMicro(s.From).In(w.zone)
	end := w.floor(datefmt.AddDays(datefmt.AddMonths(start, w.Step.Months), w.Step.Days).Add(w.Step.Duration))
	if !end.After(start) {
		end = w.ceil(start.Add(max(w.Step.Duration, time.Microsecond)))
	}
	return span{From: s.From, To: min(end.UnixMicro(), s.To)}
}

// halve returns false for a window that has no boundary inside it.
func (w *windows) halve(s span) (first, second span, ok bool) {
	middle := time.UnixMicro(s.From + (s.To-s.From+1)/2)
	for _, boundary := range []time.Time{w.floor(middle), w.ceil(middle)} {
		if at := boundary.UnixMicro(); s.From < at && at < s.To {
			return span{From: s.From, To: at}, span{From: at, To: s.To}, true
		}
	}
	return s, s, false
}

// boundaryText writes a window's start or end. Where the API includes the end, that is the last text before the next window's start.
func (w *windows) boundaryText(s span, end bool) string {
	switch {
	case !end:
		return w.format.Write(time.UnixMicro(s.From))
	case w.Inclusive && !s.isGap:
		return w.format.Write(time.UnixMicro(s.To).Add(-time.Nanosecond))
	default:
		return w.format.Write(time.UnixMicro(s.To))
	}
}
