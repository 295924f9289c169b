package mirror_test

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"ferry/localstack/must"
	"ferry/localstack/mysqlproxy"
)

var waysToRemove = map[string]string{
	"swap":                `"swap": true`,
	"truncate":            `"preSql": ["TRUNCATE TABLE @table"]`,
	"delete":              `"preSql": ["/* all */ delete from items;"]`,
	"delete with a where": `"preSql": ["DELETE FROM items WHERE id > 0 -- all"]`,
	"drop":                `"preSql": ["DROP TABLE IF EXISTS items", "` + items + `"]`,
}

func TestASourceThatShrinksLeavesTheTableAsItIs(t *testing.T) {
	for name, writer := range waysToRemove {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, items, writer)
			w.load(named(1, 1000))
			w.serve()
			w.refuses("would remove 1000 of the 1000 rows of items", "--yes")
			w.serve(named(1, 499))
			w.refuses("the source sent 499 records", "would remove 501")
			if name != "drop" { // The new table might take them.
				w.serve(named(1, 10), numbered(11, 1000, `{"id":"x#","name":"n"}`))
				w.refuses("990 of the 1000 records read are dirty", "column id")
			}
			w.serve(named(1, 10))
			w.refuses("would remove 990")
			w.wantRows(1000)

			_, err := w.resume()
			w.says(err.Error(), "would remove 990")
			w.accept()
			w.wantRows(10)

			w.load(named(1, 1)) // Of a few rows, all but one may go.
			w.serve()
			w.refuses("would remove 1 of the 1 rows")
			w.load(named(1, 20))
			w.load(named(1, 10))
			w.writer += `, "maxShrink": 1`
			w.load()
			w.wantRows(0)
		})
	}
}

func TestAShrinkThatShowsOnlyAfterPreSQLIsRedBeforePostSQL(t *testing.T) {
	w := newWorld(t, items+"; CREATE TABLE log (n INT); CREATE PROCEDURE wipe() DELETE FROM items",
		`"preSql": ["CALL wipe()"], "postSql": ["INSERT INTO log VALUES (1)"]`)
	w.load(named(1, 100))
	w.serve(named(1, 10))
	w.refuses("items has lost 90 of its 100 rows")
	_, err := w.resume() // The count from before preSql is kept.
	w.says(err.Error(), "has lost 90")
	w.want("SELECT COUNT(*) FROM log", "1")
	w.accept()
	w.want("SELECT COUNT(*) FROM log", "2")
}

func TestRecordsThatShareAKeyDoNotMakeUpForATruncate(t *testing.T) {
	w := newWorld(t, items, `"writeMode": "update", "preSql": ["TRUNCATE items"]`)
	w.load(named(1, 100))
	w.serve(numbered(1, 100, `{"id":1,"name":"n#"}`))
	w.refuses("has lost 99")
}

func TestAPreSQLThatClearsASmallPartIsLeftAlone(t *testing.T) {
	w := newWorld(t, items, `"preSql": ["DELETE FROM items WHERE id > 900"]`)
	w.load(named(1, 1000))
	w.load()
	w.wantRows(900)
}

func TestAnAPIThatFailsEarlyCostsNoRows(t *testing.T) {
	w := newWorld(t, items, waysToRemove["truncate"])
	w.load(named(1, 1000))
	w.answer(func(out http.ResponseWriter, r *http.Request) {
		if r.FormValue("from") == "300" {
			out.WriteHeader(http.StatusBadRequest)
		}
		w.list(out, r, w.records)
	})
	w.fails("HTTP 400")
	w.wantRows(1000)
}

func TestAUserWhoCannotCountIsGuardedByAnEstimateAndThenByItsLastLoad(t *testing.T) {
	w := newWorld(t, items+"; CREATE PROCEDURE wipe() DELETE FROM items", waysToRemove["truncate"])
	w.load(named(1, 100))
	w.Exec("ANALYZE TABLE items")
	w.asUser("INSERT, DROP ON DB.items", "ALL ON DB.ferry_ledger", "EXECUTE ON DB.*")
	w.serve(named(1, 5))
	w.refuses("would remove 45 of the 50 rows")
	w.load(named(1, 200))
	w.serve(named(1, 99))
	w.refuses("would remove 101 of the 200 rows")
	w.wantRows(200)
	w.accept()
	w.load(named(1, 50))

	w.writer = `"preSql": ["CALL wipe()"]`
	w.noted(w.load(named(1, 100)), "maxShrink was not checked")
}

func TestARunThatWasAbandonedDoesNotLetTheNextOneDelete(t *testing.T) {
	t.Run("with a ledger", func(t *testing.T) { abandonRuns(newWorld(t, items, removing)) })
	t.Run("without", func(t *testing.T) {
		w := newWorld(t, items, removing)
		w.asUser("ALL ON DB.items")
		abandonRuns(w)
	})
}

func abandonRuns(w *world) {
	abandon := func(records []string) {
		w.answer(func(out http.ResponseWriter, r *http.Request) {
			if r.FormValue("from") == strconv.Itoa(len(records)) {
				out.WriteHeader(http.StatusBadRequest)
			}
			w.list(out, r, append(records, "{}"))
		})
		w.fails("HTTP 400")
		w.answer(nil)
	}
	abandon(named(1, 200))
	w.deleted(w.load(named(1, 120)), 80) // The table had none of them before.
	abandon(named(1001, 1100))
	abandon(named(1001, 1200))
	w.serve(named(1001, 1200))
	w.refuses("would remove 120 of the 120 rows")
}

func TestRowsOfARefusedRunThatAreRemovedByHandDoNotCountAgainstTheNext(t *testing.T) {
	w := newWorld(t, items, removing)
	w.load(named(1, 100))
	w.serve(named(1001, 1040))
	w.refuses("would remove 100 of the 100 rows")
	w.Exec("DELETE FROM items WHERE id > 1000")
	w.deleted(w.load(named(1, 60)), 40)
}

func TestDeletesThatWereCutShortCountTowardsTheNextRun(t *testing.T) {
	for name, gone := range map[string]string{"absent": "", "flagged": `{"id":#,"gone":true}`} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, items+"; CREATE TABLE kid (id INT, FOREIGN KEY (id) REFERENCES items (id))", upsert+`, "deletes": {"when": "gone"}`)
			keep := func(last int) { w.serve(named(1, last)) }
			if w.pageSize = 1000; gone != "" {
				w.path, w.reader = "/?since=${cursor}", w.reader+`, "incremental": {"field": "id", "start": 0}`
				keep = func(last int) { w.serve(numbered(last+1, 2400, gone)) }
			}
			w.load(named(1, 2400))
			w.Exec("INSERT INTO kid VALUES (2400)")
			keep(1300)
			w.fails("cannot be deleted")
			w.wantRows(1400)
			w.Exec("DELETE FROM kid")
			keep(800)
			w.refuses("1600 of the 2400 rows")
		})
	}
}

func TestASwapIsUndoneWhenAnUnseenTableRefersToIt(t *testing.T) {
	w := newWorld(t, items+"; INSERT INTO items VALUES (1, 'old')", `"swap": true`)
	other := w.Name + "_other"
	w.Exec("CREATE DATABASE " + other + "; CREATE TABLE " + other + ".kid (id INT, FOREIGN KEY (id) REFERENCES " + w.Name + ".items (id))")
	t.Cleanup(func() { w.Exec("DROP DATABASE " + other) })
	w.asUser("ALL ON DB.*")
	w.serve(named(1, 2))
	w.fails("cannot see has a foreign key", "undone")
	_, err := w.resume()
	w.says(err.Error(), "undone")
	w.want("SELECT * FROM items", "1|old")
	w.Exec("INSERT INTO " + other + ".kid VALUES (1)")
	w.want("SELECT referenced_table_name FROM information_schema.key_column_usage WHERE table_schema = '"+other+"'", "items")
}

func TestASwapBehindAnOpenTransactionLetsReadersThrough(t *testing.T) {
	w := newWorld(t, items+"; INSERT INTO items VALUES (1, 'old')", `"swap": true`)
	open := must.Get(w.DB.BeginTx(t.Context(), nil))
	var name string
	must.Do(t, open.QueryRow("SELECT name FROM items").Scan(&name))
	var renames int
	var ended error
	var mu sync.Mutex
	w.proxied().SetRule(func(statement string) mysqlproxy.Action {
		mu.Lock()
		defer mu.Unlock()
		if strings.HasPrefix(statement, "RENAME") {
			if renames++; renames == 2 { // The first has given up, so a reader gets its answer.
				ended = errors.Join(w.DB.QueryRow("SELECT CONCAT(name, '!') FROM items").Scan(&name), open.Commit())
			}
		}
		return mysqlproxy.Pass
	})
	w.serve(named(1, 1))
	_, err := w.try()
	mu.Lock()
	defer mu.Unlock()
	if err != nil || ended != nil || name != "old!" || renames != 2 {
		t.Fatal(err, ended, name, renames)
	}
	w.want("SELECT * FROM items", "1|n1")
}

func TestARunAfterARedOneIsMeasuredAgainstTheTableBeforeIt(t *testing.T) {
	w := newWorld(t, items+"; CREATE PROCEDURE wipe() DELETE FROM items", `"preSql": ["CALL wipe()"]`)
	w.load(named(1, 100))
	w.serve()
	w.refuses("has lost 100 of its 100 rows")
	w.serve(named(1, 20))
	w.refuses("has lost 80 of its 100 rows")
	w.refuses("has lost 80 of its 100 rows")
	w.load(named(1, 60))
	w.load(named(1, 30))
	w.serve(named(1, 12))
	w.refuses("has lost 18 of its 30 rows")
	w.accept()
	w.load(named(1, 12))
}

func TestAYesIsAppliedToANewReadAndToTheRowsThatWereShown(t *testing.T) {
	for _, writer := range []string{removing, waysToRemove["swap"], waysToRemove["truncate"]} {
		t.Run(writer, func(t *testing.T) {
			w := newWorld(t, items, writer)
			w.load(named(1, 100))
			w.serve(named(1, 40))
			w.refuses("would remove 60")
			w.serve(named(1, 100))
			w.accept()
			w.wantRows(100)

			w.serve(named(1, 40))
			w.refuses("would remove 60")
			w.serve()
			_, err := w.sayYes()
			w.says(fmt.Sprint(err), "would remove 100")
			w.serve(named(1, 38))
			w.accept()
			w.wantRows(38)
		})
	}
}
