package console_test

import (
	"context"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"ferry/localstack/emulator/awstest"
	"ferry/localstack/samplejobs"
	"ferry/shared/base/clock/clocktest"
	"ferry/shared/data/tally"
	"ferry/shared/jobfile"
	"ferry/shared/operate/console"
	"ferry/shared/operate/control"
	"ferry/shared/run"
)

const (
	owner    = "sample"
	password = "correct-horse-battery"
)

// rig is a console over the sample jobs, on a deployment whose functions do nothing.
type rig struct {
	t       testing.TB
	account *awstest.Account
	control *control.Control
	store   *samplejobs.Runner // As the functions see it.
	home    *url.URL
	stopped *atomic.Bool // While it is set, the console answers nothing.
}

func start(t testing.TB, jobs int) *rig {
	t.Helper()
	r := &rig{t: t, account: awstest.New(t), stopped: new(atomic.Bool)}
	clock := clocktest.New(time.Date(2027, time.March, 18, 8, 30, 20, 0, time.UTC))
	awstest.Require(t, samplejobs.Deploy(t.Context(), r.account.Account, samplejobs.Options{
		Owner: owner, Now: clock.Now(), Jobs: jobs, Days: 5, ViewOnly: true,
		API: "http://127.0.0.1:1", JDBC: "jdbc:mysql://127.0.0.1:1/shop", User: "loader", Password: password,
	}))
	r.store = samplejobs.NewRunner(r.account.Account, owner, clock)
	var err error
	r.control, err = control.Open(t.Context(), r.account.Operator(owner).Config, control.Options{
		Stack: r.account.Deployment.Stack, Owner: owner, Clock: clock, Warn: func(string) {},
	})
	awstest.Require(t, err)

	server := httptest.NewUnstartedServer(nil)
	ui := console.New(r.control, server.Listener.Addr().String())
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if r.stopped.Load() {
			panic(http.ErrAbortHandler)
		}
		ui.ServeHTTP(w, request)
	})
	server.Start()
	t.Cleanup(server.Close)
	r.home, err = url.Parse(ui.URL())
	awstest.Require(t, err)
	return r
}

func (r *rig) address(path, id string) string {
	return "http://" + r.home.Host + path + "?id=" + url.QueryEscape(id) + "&" + r.home.RawQuery
}

// latest returns the newest run of a sample job.
func (r *rig) latest(job int) control.Run {
	r.t.Helper()
	j, err := r.control.Job(r.t.Context(), samplejobs.Name(job), 1)
	awstest.Require(r.t, err)
	return j.Recent[0]
}

// deploy applies a job that loads a table by day, with more keys at its top.
func (r *rig) deploy(name, keys string) { r.t.Helper(); r.deployReader(name, keys, "") }

func (r *rig) deployReader(name, keys, readerKeys string) {
	r.t.Helper()
	file, err := jobfile.Parse(fmt.Appendf(nil, `{%s "timeZone": "UTC", "params": {"day": "$[yyyy-MM-dd-1]", "shop": "a"}, "job": {"content": [{
		"reader": {"name": "httpreader", "parameter": {%s "httpUrl": "http://127.0.0.1:1/${shop}/${day}", "column": ["id"]}},
		"writer": {"name": "mysqlwriter", "parameter": {"writeMode": "update", "username": "u", "password": "p", "column": ["id"],
			"connection": [{"jdbcUrl": "jdbc:mysql://127.0.0.1:1/shop", "table": ["t"]}]}}}]}}`, keys, readerKeys), jobfile.Options{Name: name})
	awstest.Require(r.t, err)
	_, err = r.control.Apply(r.t.Context(), []*jobfile.File{file}, control.ApplyOptions{})
	awstest.Require(r.t, err)
}

// settle gives an outcome to each run that becomes ready when a job, run or backfill is seen to.
func (r *rig) settle(id string, result tally.Result, outcome error) {
	r.t.Helper()
	awstest.Require(r.t, r.store.Do(r.t.Context(), id, func(context.Context, *run.Run) (tally.Result, error) { return result, outcome }))
}

// trigger returns the id of a new run. An empty time is now.
func (r *rig) trigger(name, at string) string {
	r.t.Helper()
	made, err := r.control.Trigger(r.t.Context(), control.TriggerRequest{Job: name, At: at, Yes: true})
	awstest.Require(r.t, err)
	return made.ID
}

func (r *rig) runs(name string) []control.Run {
	r.t.Helper()
	runs, err := r.control.History(r.t.Context(), name, time.Time{}, time.Time{}, 0)
	awstest.Require(r.t, err)
	return runs
}

type reply struct {
	t      testing.TB
	status int
	header http.Header
	url    *url.URL // After redirects.
	body   string
}

func (r *rig) send(method, address, form string, header ...string) reply {
	r.t.Helper()
	request, err := http.NewRequestWithContext(r.t.Context(), method, address, strings.NewReader(form))
	awstest.Require(r.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	awstest.Require(r.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	awstest.Require(r.t, err)
	return reply{r.t, response.StatusCode, response.Header, response.Request.URL, string(body)}
}

func (r *rig) get(path, id string) reply {
	r.t.Helper()
	return r.send(http.MethodGet, r.address(path, id), "")
}

func (r *rig) act(action, id, form string) reply {
	r.t.Helper()
	return r.send(http.MethodPost, r.address("/do/"+action, id), form, "Origin", "http://"+r.home.Host)
}

// answer returns the field that accepts the page's questions.
func (r reply) answer() string {
	r.t.Helper()
	box := regexp.MustCompile(`id="accept" name="(\w+)" value="(\w+)"`).FindStringSubmatch(r.body)
	if box == nil {
		r.t.Fatalf("%s asks nothing:\n%s", r.url, r.body)
	}
	return "&" + box[1] + "=" + box[2]
}

// want checks the status, and that the page has the texts in that order.
func (r reply) want(status int, texts ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("%s: status %d, not %d:\n%s", r.url, r.status, status, r.body)
	}
	rest := html.UnescapeString(r.body)
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			r.t.Fatalf("%s lacks %q, or has it out of order:\n%s", r.url, text, r.body)
		}
	}
	return r
}
