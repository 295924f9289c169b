package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"ferry/localstack/must"
	"ferry/shared/base/clock/clocktest"
	"ferry/shared/base/secret"
)

func TestCheckFolder(t *testing.T) {
	d := newDesk(t, "CREATE TABLE things (id INT)")
	d.job("insert", `"colour": 1`)
	for name, text := range map[string]string{
		"report.json": `{"function": "ferry-report", "params": {"day": null}}`,
		"same.json":   `{"function": "ferry-report", "name": "report"}`,
		"slip.json":   "{\"function\": \"ferry-report\",\n  \"retrys\": 1}",
	} {
		if err := os.WriteFile(filepath.Join(d.dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	d.ferry(exitInvalid, []string{"check", d.dir, "-p", "site=north"},
		"report.json (function job report)", "each run must be given: day", `is called "report" too`,
		`slip.json:2:3: retrys: unknown key "retrys": did you mean "retries"?`,
		"things.json (DataX job things)", "warning: ", "2 of 4 jobs can run as they are")

	var reports []checkReport
	if err := json.Unmarshal([]byte(d.ferry(exitInvalid, []string{"check", d.dir, "--json"})), &reports); err != nil {
		t.Fatal(err)
	}
	if len(reports) != 4 || reports[0].Status != statusOK || reports[3].Status != statusInvalid ||
		!strings.Contains(reports[3].Problems[0].Message, "${site} is not defined") {
		t.Errorf("got %+v", reports)
	}
	if n := d.requests.Load(); n != 0 {
		t.Errorf("check made %d requests", n)
	}
}

func TestCheckConnect(t *testing.T) {
	d := newDesk(t, "CREATE TABLE things (id INT PRIMARY KEY, name VARCHAR(50), site VARCHAR(50))")
	args := []string{"check", "--connect", d.job("update", ""), "-p", "site=north"}
	d.ferry(0, args, "ok ", "takes the job's 3 columns", "the API answers")
	if tables := d.db.Rows("SHOW TABLES"); len(tables) != 1 {
		t.Errorf("check left the tables %v", tables)
	}
	d.expectRows("")

	wrong := filepath.Join(t.TempDir(), "wrong.json")
	text, err := os.ReadFile(args[2])
	if err == nil {
		err = os.WriteFile(wrong, regexp.MustCompile(`"column": *\["id", *"name"`).ReplaceAll(text, []byte(`"column": ["ID", "NAME"`)), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	d.ferry(exitFailed, []string{"check", "--connect", wrong, "-p", "site=north"}, "any of the reader's columns")

	d.broken.Store(1)
	d.ferry(exitFailed, args, "failed ", "403")
}

func TestParams(t *testing.T) {
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{"${sf.system.cyctime}", "--tz", "Asia/Tokyo"}, 0, "20270301210000\n"},
		{[]string{"${sf.system.bizdate} $[MM-dd]", "--at", "2027-02-28", "--backfill"}, 0, "20270228 03-01\n"},
		{[]string{"$[yyyyMMdd-${n}] $k ${env:HOME}", "--tz", "UTC", "-p", "-Dn=1 -Dk=v"}, 0, "20270228 v ${env:HOME}\n"},
		{[]string{"${n}"}, exitInvalid, ""},
	} {
		var stdout, stderr strings.Builder
		a := &app{stdout: &stdout, stderr: &stderr, clock: clocktest.New(time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)), redactor: &secret.Redactor{}}
		if status := a.main(t.Context(), append([]string{"params"}, c.args...)); status != c.status || stdout.String() != c.want {
			t.Errorf("params %q exited with %d and printed %q %s", c.args, status, &stdout, &stderr)
		}
	}
}

func TestASourceWithADateFromTodayIsCheckedAndAddedTo(t *testing.T) {
	d := newDesk(t, "CREATE TABLE things (id INT)")
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `[{"id": 1}, {"id": 2}]`) }))
	defer api.Close()
	path := filepath.Join(d.dir, "shop.yaml")
	must.Do(t, os.WriteFile(path, fmt.Appendf(nil, `baseUrl: %s
database: %s
schedule: {scheduleTime: "02:00", endDate: today()+30}
environments: {prod: {description: Live}}
streams:
  orders: {httpUrl: /orders, primaryKey: id}
`, api.URL, d.db.JDBC()), 0o600))
	d.ferry(0, []string{"check", path}, "ok ")
	d.ferry(0, []string{"init", "/refunds", "--add", path}, "Added the stream refunds")
}
