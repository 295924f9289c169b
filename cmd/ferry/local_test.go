package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"ferry/localstack/mysqld"
	"ferry/localstack/mysqld/mysqltest"
	"ferry/shared/base/clock/clocktest"
	"ferry/shared/base/secret"
	"ferry/shared/data/tally"
)

// desk is a user's machine, with a database and an API of six things on three pages. Things 2 and 5 have long names.
type desk struct {
	t        *testing.T
	db       *mysqltest.Database
	api      string
	dir      string
	requests atomic.Int64
	broken   atomic.Int64 // The page that the API refuses.
}

func newDesk(t *testing.T, schema string) *desk {
	t.Parallel()
	d := &desk{t: t, db: mysqltest.New(t), dir: t.TempDir()}
	d.db.Exec(schema)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.requests.Add(1)
		page, _ := strconv.Atoi(r.FormValue("page"))
		if int64(page) == d.broken.Load() {
			http.Error(w, "no", http.StatusForbidden)
			return
		}
		names := []string{"", "a", "too long, key-CANARY", "c", "d", "too long too", "f"}
		fmt.Fprintf(w, `{"total":6,"data":[{"id":%d,"name":%q,"colour":1},{"id":%d,"name":%q}]}`, 2*page-1, names[2*page-1], 2*page, names[2*page])
	}))
	t.Cleanup(api.Close)
	d.api = api.URL
	return d
}

func (d *desk) job(mode, setting string) string {
	path := filepath.Join(d.dir, "things.json")
	text := fmt.Sprintf(`{"job": {"setting": {%s}, "content": [{
		"reader": {"name": "httpreader", "parameter": {
			"httpUrl": %q, "requestType": "get", "requestParams": {"size": 2, "apiKey": "key-CANARY"}, "resultChannel": "data",
			"column": ["id", "name", "constant(${site})"], "isPageable": true,
			"pageRequestConfig": {"pageNumField": "page", "pageSizeField": "size"}, "pageResultConfig": {"totalField": "total"}}},
		"writer": {"name": "mysqlwriter", "parameter": {
			"writeMode": %q, "username": %q, "password": %q, "column": ["id", "name", "site"],
			"connection": [{"table": ["things"], "jdbcUrl": %q}]}}}]}}`, setting, d.api, mode, mysqld.User, mysqld.Password, d.db.JDBC())
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		d.t.Fatal(err)
	}
	return path
}

// ferry runs a command, checks its exit status and that its output has each text, and returns its standard output.
func (d *desk) ferry(status int, args []string, texts ...string) string {
	d.t.Helper()
	var stdout, stderr strings.Builder
	a := &app{stdout: &stdout, stderr: &stderr, clock: clocktest.New(time.Unix(18e8, 0)), redactor: &secret.Redactor{}}
	got := a.main(d.t.Context(), append(args, "--state-dir", filepath.Join(d.dir, "state")))
	all := stdout.String() + stderr.String()
	if got != status || strings.Contains(all, "CANARY") {
		d.t.Fatalf("ferry %s exited with %d, want %d and no credential:\n%s", args, got, status, all)
	}
	for _, text := range texts {
		if !strings.Contains(all, text) {
			d.t.Errorf("ferry %s did not say %q:\n%s", args, text, all)
		}
	}
	return stdout.String()
}

func (d *desk) expectRows(want string) {
	d.t.Helper()
	if got := strings.Join(d.db.Rows("SELECT id, name, site FROM things ORDER BY id"), "; "); got != want {
		d.t.Errorf("the table holds\n%s\nwant\n%s", got, want)
	}
}

const (
	keyless   = "CREATE TABLE things (id INT, name VARCHAR(5), site TEXT)"
	keyed     = "CREATE TABLE things (id INT PRIMARY KEY, name VARCHAR(5), site TEXT)"
	widen     = "ALTER TABLE things MODIFY name VARCHAR(50)"
	allThings = "1|a|n; 2|too long, key-CANARY|n; 3|c|n; 4|d|n; 5|too long too|n; 6|f|n"
	firstRun  = "local-things-1"
)

func TestReplayLoadsEachDirtyRecordOnceWithoutTheAPI(t *testing.T) {
	d := newDesk(t, keyless)
	d.ferry(0, []string{"run", d.job("insert", ""), "-p", "site=n"}, "written 4, dirty 2", "ferry dirty "+firstRun)
	d.ferry(0, []string{"dirty", firstRun}, "2 dirty", "column name", "too long too")
	asked := d.requests.Load()

	d.db.Exec("ALTER TABLE things MODIFY name VARCHAR(15)")
	d.ferry(1, []string{"replay", firstRun}, "1 of the 2 records are still dirty")
	d.db.Exec(widen)
	var counts tally.Counts
	if err := json.Unmarshal([]byte(d.ferry(0, []string{"replay", firstRun, "--json"})), &counts); err != nil || counts.Read != 6 || counts.Written != 6 {
		t.Errorf("after the replay the counts are %s, %v", counts, err)
	}
	d.ferry(0, []string{"replay", firstRun})
	d.ferry(0, []string{"dirty", firstRun}, "No dirty records")
	d.expectRows(allThings)
	if d.requests.Load() != asked {
		t.Error("a replay called the API")
	}
	if left, _ := filepath.Glob(filepath.Join(d.dir, "state/dirty/*/*/*.jsonl")); len(left) > 0 {
		t.Errorf("these dirty files are left: %s", left)
	}
}

func TestReplayOverwritesOnlyWhenAsked(t *testing.T) {
	d := newDesk(t, keyed)
	d.ferry(0, []string{"run", d.job("update", ""), "-p", "site=n"})
	d.db.Exec(widen + "; INSERT INTO things VALUES (2, 'newer', 'x')")
	d.ferry(1, []string{"replay", firstRun})
	d.ferry(0, []string{"dirty", firstRun}, "--overwrite")
	d.expectRows("1|a|n; 2|newer|x; 3|c|n; 4|d|n; 5|too long too|n; 6|f|n")
	d.ferry(0, []string{"replay", firstRun, "--overwrite"})
	d.expectRows(allThings)
}

func TestReplayIsRefusedOnceTheTableHasBeenLoadedAnew(t *testing.T) {
	d := newDesk(t, keyless)
	path := d.job("insert", "")
	text, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, []byte(strings.Replace(string(text), `"writeMode"`, `"preSql": ["TRUNCATE TABLE things"], "writeMode"`, 1)), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	d.ferry(0, []string{"run", path, "-p", "site=n"}, "dirty 2")
	d.db.Exec(widen)
	d.ferry(0, []string{"run", path, "-p", "site=n"}, "dirty 0")
	d.ferry(2, []string{"replay", firstRun}, "local-things-2 has run since")
	d.expectRows(allThings)
	d.ferry(0, []string{"replay", firstRun, "--overwrite"}, "written 6")
}

func TestARunStoppedByItsErrorLimitGoesOnAfterAReplay(t *testing.T) {
	d := newDesk(t, keyless)
	path := d.job("insert", `"errorLimit": {"record": 0}`)
	d.ferry(1, []string{"run", path, "-p", "site=n"}, "errorLimit.record", "column name")
	d.ferry(1, []string{"run", path, "--resume"}, "errorLimit.record")
	d.db.Exec(widen)
	d.ferry(0, []string{"replay", firstRun}, "--resume")
	d.ferry(0, []string{"run", path, "--resume"}, "read 6, written 6, dirty 0")
	d.expectRows(allThings)
}

func TestResumeKeepsWhatTheRunBeganWith(t *testing.T) {
	d := newDesk(t, keyless+";"+widen)
	d.broken.Store(3)
	d.ferry(1, []string{"run", d.job("insert", ""), "-p", "site=n"}, "page 3", "403")
	d.broken.Store(0)
	d.ferry(0, []string{"run", d.job("insert", ""), "-p", "site=other", "--resume"}, "keeps the definition")
	d.expectRows(allThings)
	d.ferry(0, []string{"run", d.job("insert", ""), "-p", "site=n", "--resume"}, "local-things-2 succeeded")
}

func TestResumeRefusesALedgerThatLostTheRun(t *testing.T) {
	d := newDesk(t, keyless)
	d.broken.Store(3)
	path := d.job("insert", "")
	d.ferry(1, []string{"run", path, "-p", "site=n"})
	d.broken.Store(0)
	d.db.Exec("DELETE FROM ferry_ledger")
	d.ferry(1, []string{"run", path, "--resume"}, "has no checkpoint for it")
	d.expectRows("1|a|n; 3|c|n; 4|d|n")
}

func TestPreviewAndCheckWriteNothing(t *testing.T) {
	d := newDesk(t, keyed)
	path := d.job("update", "")
	d.ferry(0, []string{"preview", path, "-p", "site=n"}, "Request 2", "apiKey=***", "announces 6 records", "name varchar(5)", "dirty: column name", "does not map: colour")
	d.ferry(0, []string{"run", "--dry-run", path, "-p", "site=n"}, "name varchar(5)")
	d.ferry(2, []string{"run", "--dry-run", "--resume", path}, "leave out --resume")
	d.expectRows("")
	d.ferry(0, []string{"check", "--connect", path, "-p", "site=n"}, "takes the job's 3 columns", "the API answers")
	d.db.Exec("ALTER TABLE things DROP site")
	d.ferry(1, []string{"check", "--connect", path, "-p", "site=n"}, "site")
	if tables := d.db.Text("SHOW TABLES"); tables != "things" {
		t.Errorf("the database has the tables %s", tables)
	}
	if _, err := os.Stat(filepath.Join(d.dir, "state")); !os.IsNotExist(err) {
		t.Errorf("the state directory was made: %v", err)
	}
}

func TestMetricsReachAGatewayAndADeadOneFailsNothing(t *testing.T) {
	d := newDesk(t, keyed)
	pushed := make(chan string, 1)
	gateway := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		pushed <- r.Method + " " + r.URL.Path + "\n" + string(body)
	}))
	host, port, _ := strings.Cut(strings.TrimPrefix(gateway.URL, "http://"), ":")
	path := d.job("update", fmt.Sprintf(`"metricPluginConf": {"pluginName": "prometheus", "pluginProp": {"host": %q, "port": %s}}`, host, port))
	d.ferry(0, []string{"run", path, "-p", "site=n"})
	gateway.Close()
	if got := <-pushed; !strings.HasPrefix(got, "PUT /metrics/job/things\n") || !strings.Contains(got, "\nferry_nErrors 2\n") {
		t.Errorf("the gateway got %s", got)
	}
	d.ferry(0, []string{"run", path, "-p", "site=n"}, "metrics were not delivered")
}

func TestAMistakenCallExitsWith2(t *testing.T) {
	d := newDesk(t, keyed)
	d.ferry(2, []string{"run"}, "Usage: ferry run FILE")
	d.ferry(2, []string{"run", d.job("update", "")}, "${site}")
	d.ferry(2, []string{"run", d.job("update", ""), "-p", "site=n", "--at", "soon"}, "--at")
	d.ferry(2, []string{"dirty", "local-things-7"}, "no run local-things-7")
	if d.requests.Load() > 0 {
		t.Error("the API was called")
	}
}

func TestYesToAResumeAcceptsOnlyAShrinkThatWasShown(t *testing.T) {
	d := newDesk(t, keyed+";"+widen)
	d.db.Exec("INSERT INTO things (id) WITH RECURSIVE n (i) AS (SELECT 101 UNION ALL SELECT i + 1 FROM n WHERE i < 120) SELECT i FROM n")
	run := []string{"run", d.jobWith("swap", `"swap": true,`), "-p", "site=n", "--resume", "--yes"}
	d.broken.Store(3)
	d.ferry(1, run, "403")
	d.broken.Store(0)
	d.ferry(1, run, "would remove 14 of the 20 rows")
	d.broken.Store(1)
	d.ferry(1, run, "403") // It reads again.
	d.broken.Store(0)
	d.ferry(1, run, "would remove 14 of the 20 rows")
	d.ferry(0, run, "succeeded")
}
