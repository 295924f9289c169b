// Package mirror_test checks what a run does to rows that are in its table already, on a real MySQL.
package mirror_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"ferry/localstack/must"
	"ferry/localstack/mysqld"
	"ferry/localstack/mysqld/mysqltest"
	"ferry/localstack/mysqlproxy"
	"ferry/shared/base/blob"
	"ferry/shared/base/clock/clocktest"
	"ferry/shared/base/fault"
	"ferry/shared/base/secret"
	"ferry/shared/data/tally"
	"ferry/shared/jobfile"
	"ferry/shared/pipeline"
	"ferry/shared/sink"
)

const (
	items    = "CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(20))"
	byCursor = `"resultChannel": "data", "pagination": {"type": "cursor", "cursorParam": "from", "cursorPath": "next"}`
)

// world is an API, a database and a job from the one to the other.
type world struct {
	*mysqltest.Database
	t     *testing.T
	clock *clocktest.Clock
	files blob.Dir
	url   string

	// The job: the API's path, and further keys of the reader and the writer.
	path, reader, writer string
	transformer          string // A key of the content, with its comma.
	jdbc, user           string

	mu       sync.Mutex
	records  []string
	pageSize int
	handle   http.HandlerFunc // Answers in place of the list of records.

	last   pipeline.Run
	loads  int
	shrink *fault.Shrink // What stopped the last claim, if maxShrink did.
}

func newWorld(t *testing.T, schema, writer string) *world {
	t.Parallel()
	return worldOn(t, mysqltest.New(t), schema, writer)
}

func worldOn(t *testing.T, db *mysqltest.Database, schema, writer string) *world {
	w := &world{
		Database: db, t: t, clock: clocktest.New(time.Date(2027, 3, 3, 10, 0, 0, 0, time.UTC)), files: blob.NewDir(t.TempDir()),
		reader: byCursor + `, "column": ["id", "name"]`, writer: writer, jdbc: db.JDBC(), user: mysqld.User, pageSize: 100,
	}
	if schema != "" {
		w.Exec(schema)
	}
	api := httptest.NewServer(w)
	t.Cleanup(api.Close)
	w.url = api.URL
	return w
}

func (w *world) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.handle != nil {
		w.handle(out, r)
	} else {
		w.list(out, r, w.records)
	}
}

func (w *world) list(out http.ResponseWriter, r *http.Request, records []string) {
	from, _ := strconv.Atoi(r.FormValue("from") + r.FormValue("after")) // The first request has none.
	from = min(from, len(records))
	to, next := min(from+w.pageSize, len(records)), "null"
	if to < len(records) {
		next = strconv.Itoa(to)
	}
	fmt.Fprintf(out, `{"data":[%s],"next":%s}`, strings.Join(records[from:to], ","), next)
}

// numbered returns records in which # stands for the numbers from first to last.
func numbered(first, last int, record string) []string {
	var records []string
	for i := first; i <= last; i++ {
		records = append(records, strings.ReplaceAll(record, "#", strconv.Itoa(i)))
	}
	return records
}

func named(first, last int) []string { return numbered(first, last, `{"id":#,"name":"n#"}`) }

func (w *world) serve(lists ...[]string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.records = nil
	for _, list := range lists {
		w.records = append(w.records, list...)
	}
}

func (w *world) answer(handle http.HandlerFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.handle = handle
}

func (w *world) text() string {
	writer := w.writer
	if !strings.Contains(writer, `"column": [`) {
		writer += `, "column": ["id", "name"]`
	}
	return fmt.Sprintf(`{"timeZone": "UTC", "job": {"content": [{"reader": {"name": "httpreader", "parameter": {"httpUrl": %q, %s}}, %s
		"writer": {"name": "mysqlwriter", "parameter": {"jdbcUrl": %q, "username": %q, "password": %q, "table": "items", %s}}}]}}`,
		w.url+cmp.Or(w.path, "/items"), w.reader, w.transformer, w.jdbc, w.user, mysqld.Password, writer)
}

func (w *world) parse() (*jobfile.File, error) {
	return jobfile.Parse([]byte(w.text()), jobfile.Options{Name: "items"})
}

func (w *world) env() pipeline.Env {
	return pipeline.Env{Clock: w.clock, Log: slog.New(slog.DiscardHandler), Redactor: new(secret.Redactor), Files: w.files}
}

// next makes a new run the last one.
func (w *world) next() *pipeline.Run {
	w.t.Helper()
	file, err := w.parse()
	must.Do(w.t, err)
	w.loads++
	w.clock.Advance(time.Hour)
	id := fmt.Sprint("r", w.loads)
	w.last = pipeline.Run{Job: file.Job, ID: id, Claim: sink.Claim{Job: "items", LoadID: id, Checkpoints: &checkpointStore{}}, Cyctime: w.clock.Now()}
	return &w.last
}

type checkpointStore struct{ saved []byte }

func (s *checkpointStore) Load(context.Context) ([]byte, error) { return s.saved, nil }

func (s *checkpointStore) Save(_ context.Context, data []byte) error {
	s.saved = data
	return nil
}

func (w *world) try() (tally.Result, error) {
	w.t.Helper()
	w.next()
	return w.resume()
}

// resume makes another claim on the last run.
func (w *world) resume() (tally.Result, error) {
	w.last.Claim.Fence++
	result, err := pipeline.Execute(w.t.Context(), w.last, w.env())
	w.shrink, _ = errors.AsType[*fault.Shrink](err)
	return result, err
}

func (w *world) ok(result tally.Result, err error) tally.Result {
	w.t.Helper()
	must.Do(w.t, err)
	return result
}

// load runs the job on these records, and wants it to succeed.
func (w *world) load(lists ...[]string) tally.Result {
	w.t.Helper()
	w.serve(lists...)
	return w.ok(w.try())
}

// fails runs the job, and wants an error that says all the parts.
func (w *world) fails(parts ...string) {
	w.t.Helper()
	_, err := w.try()
	if err == nil {
		w.t.Fatal("the run succeeded")
	}
	w.says(err.Error(), parts...)
}

func (w *world) says(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.t.Fatalf("%q is not in: %s", part, text)
		}
	}
}

// refuses runs the job, and wants it stopped by maxShrink.
func (w *world) refuses(parts ...string) {
	w.t.Helper()
	_, err := w.try()
	w.says(fmt.Sprint(err), parts...)
	if w.shrink == nil || !fault.IsPermanent(err) {
		w.t.Fatalf("got %v, want a permanent *fault.Shrink", err)
	}
}

// accept resumes the last run as --yes does.
func (w *world) accept() tally.Result {
	w.t.Helper()
	return w.ok(w.sayYes())
}

func (w *world) sayYes() (tally.Result, error) {
	var afresh bool
	if w.last.AcceptedRemoval, afresh = w.shrink.Continue(true); afresh {
		w.last.Claim.LoadID += "+"
	}
	return w.resume()
}

// want compares a query's rows, joined by spaces.
func (w *world) want(query, want string) {
	w.t.Helper()
	if got := strings.Join(w.Rows(query), " "); got != want {
		w.t.Fatalf("%s:\n got %.600s\nwant %.600s", query, got, want)
	}
}

func (w *world) wantRows(n int) {
	w.t.Helper()
	w.want("SELECT COUNT(*) FROM items", strconv.Itoa(n))
}

func (w *world) proxied() *mysqlproxy.Proxy {
	proxy, err := mysqlproxy.Start(w.Server.Addr)
	must.Do(w.t, err)
	w.t.Cleanup(proxy.Close)
	w.jdbc = proxy.JDBC(w.Name)
	return proxy
}

// asUser gives the job an account of its own. In the grants, DB stands for the test's database.
func (w *world) asUser(grants ...string) {
	w.user = w.Name
	w.Exec("CREATE USER "+w.user+" IDENTIFIED BY ?", mysqld.Password)
	for _, grant := range grants {
		w.Exec("GRANT " + strings.ReplaceAll(grant, "DB", w.Name) + " TO " + w.user)
	}
}
