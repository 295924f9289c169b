package poll_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	_ "time/tzdata"

	"ferry/localstack/must"
	"ferry/shared/base/blob"
	"ferry/shared/base/clock/clocktest"
	"ferry/shared/job/param"
	"ferry/shared/jobfile"
	"ferry/shared/source"
	"ferry/shared/source/sourcetest"
)

// start is ten to one in the night on which New York's clocks go back.
var start = time.Date(2027, time.November, 7, 4, 50, 0, 0, time.UTC)

// rig is a run of a job, and the requests that its API has had.
type rig struct {
	*sourcetest.Run
	clock *clocktest.Clock

	mu       sync.Mutex
	requests []string // The query and the body of each.
	headers  []http.Header
}

// newRig takes the reader's keys, in which ' stands for ", and the replies, of which the last repeats.
// A # in a reply becomes the number of the request.
func newRig(t testing.TB, keys string, stream bool, replies ...string) *rig {
	t.Helper()
	r := &rig{clock: clocktest.New(start)}
	api := sourcetest.Handle(t, func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		query, _ := url.QueryUnescape(request.URL.RawQuery)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.requests, r.headers = append(r.requests, query+string(body)), append(r.headers, request.Header)
		reply := replies[min(len(r.requests), len(replies))-1]
		fmt.Fprint(w, strings.ReplaceAll(quotes(reply), "#", fmt.Sprint(len(r.requests))))
	})
	if !strings.Contains(keys, "requestMode") {
		keys = `'requestMode':'get',` + keys
	}
	file, err := jobfile.Parse([]byte(quotes(fmt.Sprintf(`{'timeZone':'America/New_York','params':{'step':'100'},'job':{
		'setting':{'restore':{'isRestore':true,'isStream':%t}},
		'content':[{'writer':{'name':'streamwriter'},'reader':{'name':'restapireader','parameter':{'url':'%s',%s}}}]}}`,
		stream, api.URL, keys))), jobfile.Options{Name: "test"})
	if err != nil {
		t.Fatal(err)
	}
	params := must.Get(param.New(t.Context(), param.Options{Cyctime: start.In(file.Job.Zone), Params: file.Job.Params}))
	api.Files, api.Options = blob.NewDir(t.TempDir()), source.Options{Params: params, Clock: r.clock, Zone: file.Job.Zone, Requests: 1}
	r.Run = &sourcetest.Run{API: api, Reader: file.Job.Sync.Reader}
	r.Reader.ReadOnce = true // The replies come in one order, whatever is asked.
	return r
}

func quotes(text string) string { return strings.ReplaceAll(text, "'", `"`) }

// read opens the source at the last position and reads up to that many pages.
func (r *rig) read(pages int) error { return r.Claim(sourcetest.After(pages)).Err }

type scenario struct {
	keys     string
	replies  []string
	stream   int    // How many pages to read of a stream.
	requests string // Separated by |; not checked when empty.
	records  string // Separated by spaces.
	note     string
	problem  string
}

// check runs a scenario in one go, and again with the source reopened at every position.
func (c scenario) check(t *testing.T) {
	t.Helper()
	const endless = 1100
	for _, atOnce := range []int{endless, 1} {
		r := newRig(t, c.keys, c.stream > 0, c.replies...)
		limit := endless
		if c.stream > 0 {
			limit = c.stream
		}
		var err error
		for read := 0; err == nil && read < limit; read += atOnce {
			err = r.read(min(atOnce, limit))
		}
		var records, notes []string
		for _, page := range r.Pages {
			for _, record := range page.Records {
				records = append(records, record.JSON)
			}
			if notes = append(notes, page.Notes...); len(page.Position) > 1000 || strings.Contains(string(page.Position), "canary") {
				t.Errorf("the position is large or holds a credential: %s", page.Position)
			}
		}
		if got := fmt.Sprint(err); strings.Contains(got, "canary") || c.problem != "" && !strings.Contains(got, c.problem) ||
			c.problem == "" && (c.stream > 0 && err != nil || c.stream == 0 && !errors.Is(err, io.EOF)) {
			t.Errorf("it ended with %v, want %q", err, c.problem)
		}
		if atOnce == 1 && r.Reader.Paging != nil { // A source that is closed may have asked for its next page already.
			r.requests = slices.Compact(r.requests)
		}
		if got := strings.Join(r.requests, "|"); c.requests != "" && got != quotes(c.requests) {
			t.Errorf("requests\n got %.500s\nwant %s", got, quotes(c.requests))
		}
		if got := strings.Join(records, " "); got != quotes(c.records) {
			t.Errorf("records\n got %.500s\nwant %s", got, quotes(c.records))
		}
		if got := strings.Join(notes, " "); !strings.Contains(got, c.note) || c.note == "" && got != "" {
			t.Errorf("notes: got %q, want %q", got, c.note)
		}
	}
}

func run(t *testing.T, scenarios map[string]scenario) {
	t.Helper()
	for name, c := range scenarios {
		t.Run(name, c.check)
	}
}

func replies(texts ...string) []string { return texts }

const (
	subject    = `'dataSubject':'${data}',`
	pages      = subject + `'param':[{'key':'p','value':'1','nextValue':'${param.p}+1'}]`
	cursor     = subject + `'param':[{'key':'c','value':'','nextValue':'${response.next}'}]`
	untilTotal = `,'strategy':[{'key':'${param.p}','value':'${response.pages}','handle':'stop'}]`
	untilCode  = `,'strategy':[{'key':'${response.code}','value':'3000','handle':'stop'}]`
)
