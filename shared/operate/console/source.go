package console

import "slices"

// source is the jobs of one source file.
type source struct {
	Name    string
	Streams []jobRow
	Paused  int
	Busy    bool
}

// sourcePage shows the streams in the order given.
func sourcePage(v *visit, name string, streams []string) (page, error) {
	jobs, err := v.control.JobsNamed(v.Context(), streams, stripRuns)
	s, refresh := source{Name: name}, refreshQuiet
	for _, j := range jobs {
		s.Streams = append(s.Streams, newJobRow(j))
		if j.Paused {
			s.Paused++
		}
		if j.Busy() {
			s.Busy, refresh = true, refreshBusy
		}
	}
	slices.SortFunc(s.Streams, func(a, b jobRow) int { return slices.Index(streams, a.Name) - slices.Index(streams, b.Name) })
	return page{template: "source.html", Title: name, Job: name, Refresh: refresh, Body: s}, err
}
