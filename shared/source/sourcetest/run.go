package sourcetest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"ferry/shared/base/clock/clocktest"
	"ferry/shared/base/secret"
	"ferry/shared/data/keyset"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/jobfile"
	"ferry/shared/source"
	"ferry/shared/source/httpapi"
	"ferry/shared/source/poll"
	"ferry/shared/source/sliced"
)

// Now is the time of every run.
var Now = time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)

// Run is a read that keeps, as a load does, what its pages leave for the next claim.
type Run struct {
	*API
	Reader   job.Reader
	Position json.RawMessage
	Journal  []source.Entry
	Pages    []source.Page
	Outcome  source.Outcome
	Err      error

	keys []uint64
}

// Parse reads a job whose reader has these keys, in which API stands for the server.
func (a *API) Parse(keys string) (*jobfile.File, error) {
	reader := "httpreader"
	if strings.Contains(keys, `"requestMode"`) {
		reader = "restapireader"
	}
	if !strings.Contains(keys, `"column"`) {
		keys += `, "column": ["id"]`
	}
	text := `{"job": {"content": [{"reader": {"name": "` + reader + `", "parameter": {` + strings.ReplaceAll(keys, "API", a.URL) + `}},
		"writer": {"name": "mysqlwriter", "parameter": {"jdbcUrl": "jdbc:mysql://db/app", "username": "u", "table": "t", "column": ["*"]}}}]}}`
	return jobfile.Parse([]byte(text), jobfile.Options{Name: "job", Zone: cmp.Or(a.Options.Zone, time.UTC)})
}

// Start returns a run of the reader with these keys.
func (a *API) Start(keys string) *Run {
	a.T.Helper()
	file, err := a.Parse(keys)
	if err != nil {
		a.T.Fatalf("the job: %v", err)
	}
	return &Run{API: a, Reader: file.Job.Sync.Reader}
}

// StartReader returns a run of a reader whose URL is a path on the server.
func (a *API) StartReader(r job.Reader) *Run {
	r.Request.URL = a.URL + r.Request.URL
	return &Run{API: a, Reader: r}
}

// Open opens the source at the run's position. Unless Options has Params, the secret x has the value CANARY-x.
func (r *Run) Open() (source.Source, error) {
	o := r.Options
	if o.Clock == nil {
		o.Clock = clocktest.New(Now)
	}
	o.Redactor, o.Position, o.Log, o.Zone, o.Seen = &secret.Redactor{}, r.Position, slog.New(slog.DiscardHandler), cmp.Or(o.Zone, time.UTC), &keyset.Set{}
	for _, key := range r.keys {
		o.Seen.Add(key)
	}
	o.Journal = func(yield func(source.Entry, error) bool) {
		for _, entry := range r.Journal {
			if !yield(entry, nil) {
				return
			}
		}
	}
	var err error
	secrets := func(_ context.Context, _, name string) (string, error) { return "CANARY-" + name, nil }
	if o.Params == nil {
		if o.Params, err = param.New(r.T.Context(), param.Options{Cyctime: Now.In(o.Zone), Redactor: o.Redactor, Secrets: secrets}); err != nil {
			return nil, err
		}
	}
	o.NewClient = func(spec job.Client, _ string, params *param.Set) (*httpapi.Client, error) {
		client, err := httpapi.New(spec, httpapi.Options{Params: params, Clock: o.Clock, Redactor: o.Redactor, Origin: r.URL, Connections: o.Requests, Files: r.Files})
		r.T.Cleanup(client.Close)
		return client, err
	}
	if !sliced.NewLayout(&r.Reader, o.Params).OwnClients() {
		if o.Client, err = o.NewClient(r.Reader.Client, "", o.Params); err != nil {
			return nil, err
		}
	}
	if r.Reader.Poll != nil {
		return poll.Open(r.T.Context(), r.Reader, o)
	}
	return sliced.Open(r.T.Context(), r.Reader, o)
}

// Read goes on to the end or an error, and opens the source anew after each page for which pause is true.
func (r *Run) Read(pause func() bool) *Run {
	for r.Err = nil; r.Err == nil; {
		r.Claim(pause)
	}
	if errors.Is(r.Err, io.EOF) {
		r.Err = nil
	}
	return r
}

// Claim opens the source and reads until pause is true.
func (r *Run) Claim(pause func() bool) *Run {
	var s source.Source
	if s, r.Err = r.Open(); r.Err != nil {
		return r
	}
	defer s.Close()
	for paused := false; !paused && r.Err == nil; paused = pause() {
		var page source.Page
		if page, r.Err = s.Next(r.T.Context()); r.Err == nil {
			r.Pages, r.Position = append(r.Pages, page), page.Position
			r.Journal, r.keys = append(r.Journal, page.Journal...), append(r.keys, page.Keys...)
		}
	}
	r.Outcome = s.Outcome()
	return r
}

// Never is a pause that does not come.
func Never() bool { return false }

// Always is a pause after every page.
func Always() bool { return true }

// After returns a pause that comes after so many pages.
func After(pages int) func() bool {
	return func() bool {
		pages--
		return pages <= 0
	}
}

// IDs returns the records' ids, each after its parent's if that has one.
func (r *Run) IDs() []string {
	var ids []string
	for _, page := range r.Pages {
		for _, rec := range page.Records {
			ids = append(ids, strings.TrimPrefix(gjson.Get(rec.Parent, "id").String()+"/", "/")+gjson.Get(rec.JSON, "id").String())
		}
	}
	return ids
}

// Expect checks the ids, in any order, and that the error has a text. "" is no error.
func (r *Run) Expect(ids, failure string) {
	r.T.Helper()
	got, want := slices.Sorted(slices.Values(r.IDs())), slices.Sorted(strings.FieldsSeq(ids))
	if !slices.Equal(got, want) || (r.Err == nil) != (failure == "") || !strings.Contains(fmt.Sprint(r.Err), failure) {
		r.T.Fatalf("got %v, %v; want %v, %q", got, r.Err, want, failure)
	}
}

// Events returns the values of the journal's entries of one kind, each after its slice.
func (r *Run) Events(event source.Event) (values []string) {
	for _, entry := range r.Journal {
		if entry.Event == event {
			values = append(values, strings.TrimSpace(entry.Slice+" "+entry.Value))
		}
	}
	return values
}
