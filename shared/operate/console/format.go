package console

import (
	"crypto/rand"
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"

	"ferry/shared/base/terminal"
	"ferry/shared/data/tally"
	"ferry/shared/operate/control"
	"ferry/shared/run"
)

// tone is a class of the style sheet. Each has a shape as well as a colour.
type tone string

const (
	toneOK    tone = "ok"
	toneDirty tone = "dirty"
	toneBad   tone = "bad"
	toneWarn  tone = "warn"
	toneLive  tone = "live"
	toneWait  tone = "wait"
	toneOff   tone = "off"
)

func toneOfState(state run.State) tone {
	switch state {
	case run.Succeeded:
		return toneOK
	case run.Running:
		return toneLive
	case run.Queued, run.Waiting:
		return toneWait
	case run.Retrying:
		return toneWarn
	case run.Cancelled, run.Skipped:
		return toneOff
	}
	return toneBad
}

func toneOfRun(r control.Run) tone {
	switch {
	case r.Late && !r.State.Ended():
		return toneWarn
	case r.State == run.Succeeded && r.Dirty > 0:
		return toneDirty
	}
	return toneOfState(r.State)
}

func (s *Console) funcs() template.FuncMap {
	return template.FuncMap{
		"link": s.link, "to": s.linkTo, "do": s.linkToAction, "bizdate": control.Bizdate, "cut": terminal.Cut, "join": strings.Join,
		"tone": toneOfRun, "stateTone": toneOfState, "number": number, "when": when, "stamp": stamp,
		"relative": func(t time.Time) string { return relative(t, s.control.Clock.Now()) },
		"once":     rand.Text, "itemized": tally.Counts.SplitsWritten,
		"isRun": func(id string) bool { return !run.Key{ID: id}.IsJob() },
	}
}

// number groups the digits of a count in threes.
func number(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// when writes a time briefly, in its own zone.
func when(t time.Time) string { return t.Format("Jan 2 15:04 MST") }

// stamp writes a time in full, in its own zone.
func stamp(t time.Time) string { return t.Format("2006-01-02 15:04:05 MST") }

func relative(t, now time.Time) string {
	var span string
	switch d := t.Sub(now).Abs(); {
	case d < time.Minute && t.After(now):
		span = "under 1 min"
	case d < time.Minute:
		return "now"
	case d < 90*time.Minute:
		span = fmt.Sprintf("%.0f min", d.Minutes())
	case d < 48*time.Hour:
		span = fmt.Sprintf("%.0f h", d.Hours())
	default:
		span = fmt.Sprintf("%.0f days", d.Hours()/24)
	}
	if t.After(now) {
		return "in " + span
	}
	return span + " ago"
}
