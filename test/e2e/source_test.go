package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"ferry/localstack/mysqld"
	"ferry/localstack/mysqld/mysqltest"
	"ferry/localstack/stack"
)

const shopSource = `
baseUrl: %s
database: {jdbcUrl: %q, username: %s, password: %s}
timeZone: UTC
schedule: {scheduleTime: "02:00"}
primaryKey: id
environments:
  test: {database: {jdbcUrl: %q}, schedule: null}
streams:
  orders:
    httpUrl: /orders?region=north&since=${cursor}
    incremental: {field: id, start: 0}
    columns: [id]
  lines: {parent: orders, httpUrl: "/orders/${orders.id}/lines"}
  notes: {parent: orders, httpUrl: "/orders/${orders.id}/notes"}
`

func TestASourceIsDeployedInTwoEnvironments(t *testing.T) {
	f, other := setup(t, 0, stack.Options{}), mysqltest.New(t)
	var listed atomic.Int64
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/orders" {
			fmt.Fprintf(w, `[{"id": %s0}]`, strings.Split(r.URL.Path, "/")[2])
			return
		}
		listed.Add(1)
		fmt.Fprint(w, `[{"id": 1, "total": 5}, {"id": 2, "total": 7}]`)
	}))
	t.Cleanup(api.Close)
	says := func(text string, parts ...string) {
		t.Helper()
		for _, part := range parts {
			if !strings.Contains(text, part) {
				t.Errorf("%q is not in:\n%s", part, text)
			}
		}
	}
	const counts = "SELECT (SELECT COUNT(*) FROM orders), (SELECT SUM(id) FROM `lines`), (SELECT SUM(id) FROM notes)"
	source := fmt.Sprintf(shopSource, api.URL, f.db.JDBC(), mysqld.User, mysqld.Password, other.JDBC())
	path := f.Write("shop.yaml", source)
	f.Ferry("apply", path)
	f.Ferry("apply", path, "--env", "test")

	f.Advance(2 * time.Minute)
	if got := f.db.Text(counts); got != "2|30|30" || listed.Load() != 1 {
		t.Errorf("the schedule loaded %s, with %d requests for the parents", got, listed.Load())
	}
	says(f.Ferry("trigger", "shop-test", "--wait"), "shop-test.orders@", "shop-test.lines@", "shop-test.notes@")
	if got := other.Text(counts); got != "2|30|30" || listed.Load() != 2 {
		t.Errorf("the trigger loaded %s, with %d requests for the parents in all", got, listed.Load())
	}
	if runs := f.Ferry("runs", "shop"); strings.Count(runs, "succeeded") != 3 || strings.Contains(runs, "shop-test") {
		t.Errorf("the source's runs are:\n%s", runs)
	}
	abroad := f.User
	abroad.Env = append(abroad.Env, "TZ=America/New_York")
	says(abroad.Ferry("runs", "shop", "--since", "2027-03-01 02:00"), "shop.orders@") // In the source's zone.
	says(f.Ferry("runs", "shop", "--state", "failed", "--json"), "[]")
	says(f.Ferry("cursor", "shop"), "2")
	says(f.Ferry("result", "shop"), "== shop.orders", "== shop.notes")
	says(f.Try("retry", "shop").Stderr, "shop is a source", "shop.orders, shop.lines, shop.notes")

	edited := strings.NewReplacer("north", "south", "columns: [id]", "columns: [id, total]", `/lines"`, `/lines", database: {jdbcUrl: "`+other.JDBC()+`"}`, "  notes:", "  #")
	path = f.Write("shop.yaml", edited.Replace(source))
	plan := f.Try("apply", path, "--dry-run")
	says(plan.Stdout, "its cursor restarts", "adds the column total", "it writes to the table lines in the database "+other.Name, "instead of the table lines in the database "+f.db.Name)
	says(plan.Stderr, "shop.notes is no longer a stream of shop")
	f.Ferry("apply", path)
	if undone := f.Ferry("rollback", "shop"); strings.Count(undone, "updated") != 2 {
		t.Errorf("the rollback says:\n%s", undone)
	}
	if again := f.Ferry("apply", f.Write("shop.yaml", source)); strings.Count(again, "unchanged") != 3 {
		t.Errorf("after the rollback, the first file gives:\n%s", again)
	}

	says(f.Ferry("pause", "shop"), "paused shop.orders", "paused shop.notes")
	says(f.Ferry("delete", "shop"), "deleted shop.lines")
	if left := f.Ferry("jobs"); strings.Contains(left, "shop.") || strings.Count(left, "\nshop-test.") != 3 {
		t.Errorf("the jobs left are:\n%s", left)
	}
}

func TestABackfillVisitsTheParentsOfEachDate(t *testing.T) {
	f := setup(t, 0, stack.Options{})
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `[{"id": %s}]`, r.URL.Query().Get("id"))
	}))
	t.Cleanup(api.Close)
	f.Ferry("apply", f.Write("shop.yaml", fmt.Sprintf(`
baseUrl: %s
database: {jdbcUrl: %q, username: %s, password: %s}
timeZone: UTC
primaryKey: id
streams:
  orders: /orders?id=$[yyyyMMdd]
  items: {parent: orders, httpUrl: "/items?id=${orders.id}"}
  notes: {parent: items, httpUrl: "/notes?id=${items.id}"}
`, api.URL, f.db.JDBC(), mysqld.User, mysqld.Password)))

	// The children are held back until the parent has listed every date, as slower children are.
	f.Ferry("pause", "shop.items")
	for _, stream := range []string{"shop.orders", "shop.items"} {
		f.Ferry("backfill", stream, "--from", "2027-02-10", "--to", "2027-02-12", "--wait")
		f.Settle()
	}
	for _, table := range []string{"items", "notes"} {
		if got := f.db.Text("SELECT GROUP_CONCAT(id ORDER BY id) FROM " + table); got != "20270211,20270212,20270213" {
			t.Errorf("%s has %s", table, got)
		}
	}
}
