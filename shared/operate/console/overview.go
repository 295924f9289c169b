package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"ferry/shared/operate/control"
	"ferry/shared/run"
)

// stripRuns is how many of a job's runs its row shows.
const stripRuns = run.RecentRuns

// standing is how the console sums up a job.
type standing struct {
	Word string
	Tone tone
}

var (
	failing = standing{"failing", toneBad}
	late    = standing{"late", toneWarn}
	warning = standing{"warning", toneWarn}
	running = standing{"running", toneLive}
	healthy = standing{"ok", toneOK}
	paused  = standing{"paused", toneOff}
	idle    = standing{"idle", toneWait}
)

// jobRow is a job, ready to be shown.
type jobRow struct {
	control.Job
	Standing standing
	Strip    []control.Run // Oldest first.
}

func newJobRow(j control.Job) jobRow {
	row := jobRow{Job: j, Standing: idle, Strip: slices.Clone(j.Recent)}
	slices.Reverse(row.Strip)
	switch {
	case j.Health == control.Failing:
		row.Standing = failing
	case j.Health == control.Late:
		row.Standing = late
	case j.Health == control.Warning:
		row.Standing = warning
	case j.Busy():
		row.Standing = running
	case j.Paused:
		row.Standing = paused
	case j.Health == control.OK:
		row.Standing = healthy
	}
	return row
}

// Standings returns all that the job counts as: a paused job may be failing too.
func (j jobRow) Standings() []standing {
	if j.Paused && j.Standing != paused {
		return []standing{j.Standing, paused}
	}
	return []standing{j.Standing}
}

// Troubled reports whether the job needs someone's attention.
func (j jobRow) Troubled() bool {
	return j.Standing == failing || j.Standing == late || j.Standing == warning || j.Problem != ""
}

// urgency puts causes before their effects: a job that is blocked mends when its upstream job does.
func (j jobRow) urgency() int {
	switch {
	case j.Standing == failing && (j.Culprit == nil || j.Culprit.State != run.Blocked):
		return 0
	case j.Standing == failing:
		return 1
	case j.Standing == late, j.Standing == warning && j.Culprit != nil:
		return 2
	case j.Standing == warning:
		return 3
	case j.Standing == running:
		return 4
	case len(j.Recent) > 0 && (j.Recent[0].Dirty > 0 || j.Recent[0].Undelivered):
		return 5
	}
	return 6
}

type overview struct {
	Total          int
	Counts         []count
	Troubled, Rest []jobRow
	Sources        []source // They have their troubled streams too.
}

type count struct {
	standing
	Jobs int
}

func overviewPage(v *visit) (page, error) {
	jobs, err := v.control.Jobs(v.Context(), "", stripRuns)
	if err != nil {
		return page{}, err
	}
	rows := make([]jobRow, len(jobs))
	for i, j := range jobs {
		rows[i] = newJobRow(j)
	}
	slices.SortStableFunc(rows, func(a, b jobRow) int { return cmp.Compare(a.urgency(), b.urgency()) })

	body, counts, streams := overview{Total: len(rows)}, map[standing]int{}, map[string][]jobRow{}
	for _, row := range rows {
		for _, s := range row.Standings() {
			counts[s]++
		}
		if row.Troubled() {
			body.Troubled = append(body.Troubled, row)
		}
		if row.Source != "" {
			streams[row.Source] = append(streams[row.Source], row)
		} else if !row.Troubled() {
			body.Rest = append(body.Rest, row)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(streams)) {
		body.Sources = append(body.Sources, source{Name: name, Streams: streams[name]})
	}
	for _, s := range []standing{failing, late, warning, running, healthy, paused, idle} {
		body.Counts = append(body.Counts, count{s, counts[s]})
	}
	p := page{template: "overview.html", Title: "Jobs", Refresh: refreshQuiet, Body: body}
	if n := len(body.Troubled); n > 0 {
		p.Title = fmt.Sprintf("(%d) Jobs", n)
	}
	return p, nil
}
