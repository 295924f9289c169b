package paged_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"ferry/shared/job"
	"ferry/shared/source"
	"ferry/shared/source/sourcetest"
)

// read reads to the end, and opens the source anew after each page for which pause is true.
func read(a *sourcetest.API, reader job.Reader, pause func() bool) *sourcetest.Run {
	r := a.StartReader(reader)
	return r.Read(func() bool { return pause() && !startsPass(r.Position) })
}

// startsPass reports whether a position is the start of another pass, which an error may follow.
func startsPass(position json.RawMessage) bool {
	return regexp.MustCompile(`\{("next":\{[^}]*\},)?("status":"[^"]*",)?("overlap":\{[^}]*\},)?"passes":`).Match(position)
}

func idsOf(r *sourcetest.Run) string { return strings.Join(r.IDs(), " ") }

func notesOf(r *sourcetest.Run) string {
	var notes []string
	for _, page := range r.Pages {
		notes = append(notes, page.Notes...)
	}
	if r.Outcome.Status == source.Moved {
		notes = append(notes, "moved: "+r.Outcome.Reason)
	}
	return strings.Join(notes, "\n")
}

// records writes the records with ids from first up to but not with end.
func records(first, end int) string {
	var list []string
	for id := first; id < end; id++ {
		list = append(list, fmt.Sprintf(`{"id":%d}`, id))
	}
	return "[" + strings.Join(list, ",") + "]"
}

func ids(first, end int) string {
	return strings.NewReplacer(`{"id":`, "", "}", "", ",", " ", "[", "", "]", "").Replace(records(first, end))
}

func path(text string) job.Path { return strings.Split(text, ".") }

// get is a reader of / whose records are at data.
func get(p *job.Paging) job.Reader {
	return job.Reader{Endpoint: job.Endpoint{Request: job.Request{Method: http.MethodGet, URL: "/"}, Records: path("data"), Paging: p}}
}
