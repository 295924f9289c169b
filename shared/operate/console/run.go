package console

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"ferry/shared/base/collect"
	"ferry/shared/base/terminal"
	"ferry/shared/operate/control"
	"ferry/shared/run"
)

// What a page shows at most. The commands show everything.
const (
	logTail      = 128 << 10 // Bytes.
	backfillRuns = 400
)

type runBody struct {
	control.Detail
	Shares []share
	Log    string
	LogCut bool
	Causes causes

	LogError, CausesError error
}

// GivenLines returns the parameters that the run was started with, as a form takes them.
func (b runBody) GivenLines() string {
	return collect.Join(slices.Sorted(maps.Keys(b.Given)), "\n", func(name string) string {
		if needsQuotes(b.Given[name]) {
			return name + "=" + strconv.Quote(b.Given[name])
		}
		return name + "=" + b.Given[name]
	})
}

// share is one outcome's part of the records read, in percent.
type share struct {
	Class    string
	X, Width float64
}

func (s *Console) runPage(v *visit) (page, error) {
	id := v.FormValue("id")
	if control.IsBackfill(id) {
		return backfillPage(v, id)
	}
	detail, err := v.control.Detail(v.Context(), id)
	if err != nil {
		return page{}, err
	}
	body := runBody{Detail: detail, Shares: sharesOf(detail.Run)}
	var group sync.WaitGroup
	group.Go(func() { body.LogError = body.addLog(v) })
	group.Go(func() { body.Causes, body.CausesError = s.summaries.of(v, detail.Run) })
	group.Wait()
	p := page{template: "run.html", Title: detail.ID, Job: detail.Job, Refresh: refreshLive, Body: body}
	if detail.State.Ended() {
		p.Refresh = refreshQuiet
	}
	return p, nil
}

// sharesOf measures against the records expected, so that the shares of an unfinished run are its progress.
func sharesOf(r control.Run) []share {
	var (
		shares []share
		x      float64
	)
	for _, part := range []struct {
		class string
		count int64
	}{{"written", r.Written}, {"filtered", r.Filtered}, {"rejected", r.Dirty}} {
		if part.count > 0 {
			width := max(percent(float64(part.count), float64(max(r.Read, r.Total))), 0.5)
			shares = append(shares, share{part.class, min(x, 100-width), width})
			x += width
		}
	}
	return shares
}

func (b *runBody) addLog(v *visit) error {
	_, err := v.control.Logs(v.Context(), b.ID, false, func(text string) { b.Log += text })
	if b.LogCut = len(b.Log) > logTail; b.LogCut {
		b.Log = b.Log[len(b.Log)-logTail:]
		b.Log = b.Log[strings.IndexByte(b.Log[:len(b.Log)-1], '\n')+1:]
	}
	b.Log = terminal.Text(b.Log)
	return err
}

type backfillBody struct {
	control.Backfill
	Succeeded int
	Listed    []control.Run
}

func backfillPage(v *visit, id string) (page, error) {
	b, err := v.control.Backfill(v.Context(), id)
	if err != nil {
		return page{}, err
	}
	filter := control.RunFilter{Job: id, Limit: backfillRuns}
	if b.Runs > backfillRuns {
		filter.States = []run.State{run.Running, run.Retrying, run.Failed, run.Blocked}
	}
	runs, err := v.control.Runs(v.Context(), filter)
	p := page{template: "backfill.html", Title: id, Job: b.Job, Refresh: refreshLive, Body: backfillBody{b, b.States[run.Succeeded], runs}}
	if b.State.Ended() {
		p.Refresh = refreshQuiet
	}
	return p, err
}
