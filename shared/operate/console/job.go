package console

import (
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"ferry/shared/data/state"
	"ferry/shared/operate/control"
	"ferry/shared/run/store"
)

const (
	listedRuns      = 30
	listedBackfills = 5
	listedVersions  = 10
	listedSlices    = 200
)

type jobBody struct {
	jobRow
	Calendar          calendar
	Records, Duration plot
	Runs              []control.Run
	Date              string // The business date that Runs is narrowed to, if any.
	Backfills         []control.Backfill
	Above, Below      []jobRow // Its upstream and downstream jobs.
	Definition        string
	Versions          []control.Version
	HistoryError      error // Why it has no Calendar or Runs.

	Cursor     string
	Slices     []sliceRow // The first of those with a cursor of their own, the failed ones before the others.
	SliceCount int
}

type sliceRow struct {
	Name string
	state.Bookmark
}

func jobPage(v *visit) (page, error) {
	name := v.FormValue("id")
	j, err := v.control.Job(v.Context(), name, stripRuns)
	if errors.Is(err, store.ErrNotFound) {
		if streams, err := v.control.Streams(v.Context(), name); err == nil && streams != nil {
			return sourcePage(v, name, streams)
		}
	}
	if err != nil {
		return page{}, err
	}
	body := jobBody{jobRow: newJobRow(j), Date: v.FormValue("date")}

	// A damaged job still shows what can be read of it.
	var (
		group   errgroup.Group
		history control.Calendar
	)
	group.Go(func() error {
		history, body.HistoryError = v.control.Calendar(v.Context(), name)
		return nil
	})
	group.Go(func() error {
		versions, err := v.control.Versions(v.Context(), name)
		body.Versions = versions[:min(len(versions), listedVersions)]
		return err
	})
	group.Go(func() error { return body.addDefinition(v) })
	group.Go(func() error {
		backfills, err := v.control.Backfills(v.Context(), name)
		body.Backfills = backfills[:min(len(backfills), listedBackfills)]
		return err
	})
	group.Go(func() error { return body.addNeighbours(v) })
	if err := group.Wait(); err != nil {
		v.say(toneWarn, "Part of this page is missing: "+err.Error())
	}

	body.Calendar, body.Records, body.Duration = newCalendar(history), plotRecords(history.Runs), plotDuration(history.Runs)
	body.Runs = history.Runs[:min(len(history.Runs), listedRuns)]
	if body.Date != "" {
		body.Runs = slices.DeleteFunc(history.Runs, func(r control.Run) bool { return control.Bizdate(r.Cyctime) != body.Date })
	}
	p := page{template: "job.html", Title: name, Job: name, Refresh: refreshQuiet, Body: body}
	if j.Busy() {
		p.Refresh = refreshBusy
	}
	return p, nil
}

func (b *jobBody) addDefinition(v *visit) error {
	j, text, err := v.control.Definition(v.Context(), b.Name)
	if b.Definition = text; err != nil || j.Sync == nil || j.Sync.Reader.Incremental == nil {
		return err
	}
	cursor, err := v.control.Cursors().Get(v.Context(), b.Name)
	var failed, others []sliceRow
	for _, name := range slices.Sorted(maps.Keys(cursor.Slices)) {
		row := sliceRow{name, cursor.Slices[name]}
		if row.Updated = row.Updated.In(j.Zone); row.Error != "" {
			failed = append(failed, row)
		} else {
			others = append(others, row)
		}
	}
	b.Cursor, b.SliceCount = cursor.Value, len(cursor.Slices)
	b.Slices = append(failed, others...)[:min(b.SliceCount, listedSlices)]
	return err
}

func (b *jobBody) addNeighbours(v *visit) error {
	names := slices.Concat(b.Upstream, b.Downstream)
	if len(names) == 0 {
		return nil
	}
	jobs, err := v.control.JobsNamed(v.Context(), names, stripRuns)
	for _, j := range jobs {
		if slices.Contains(b.Upstream, j.Name) {
			b.Above = append(b.Above, newJobRow(j))
		} else {
			b.Below = append(b.Below, newJobRow(j))
		}
	}
	return err
}
