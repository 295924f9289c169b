package mirror_test

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"ferry/localstack/must"
	"ferry/localstack/mysqlproxy"
	"ferry/shared/data/tally"
	"ferry/shared/jobfile"
	"ferry/shared/pipeline"
	"ferry/shared/sink"
)

const (
	removing = upsert + `, "deletes": "remove"`
	ids      = "SELECT id FROM items ORDER BY id"
)

func (w *world) deleted(result tally.Result, want int64) {
	w.t.Helper()
	if result.Deleted != want {
		w.t.Fatalf("deleted %d, want %d: %v %q", result.Deleted, want, result.Counts, result.Notes)
	}
}

func (w *world) diff() pipeline.DiffResult {
	w.t.Helper()
	last := w.last
	diff, err := pipeline.Diff(w.t.Context(), *w.next(), w.env(), 2)
	must.Do(w.t, err)
	w.last = last
	return diff
}

func (w *world) wantNoDiff() {
	w.t.Helper()
	if diff := w.diff(); diff.Count() > 0 {
		w.t.Fatalf("the table differs: %+v", diff)
	}
}

func TestRowsGoWithTheirRecordsWithinMaxShrink(t *testing.T) {
	w := newWorld(t, items, removing)
	w.pageSize = 1000
	w.deleted(w.load(named(1, 5000)), 0)
	w.deleted(w.load(named(2, 2000), named(4101, 5001)), 2101)
	w.want("SELECT COUNT(*), MIN(id), MAX(id) FROM items", "2900|2|5001")
	w.wantNoDiff()
	if left := must.Get(w.files.List(t.Context(), "state/keys/")); len(left) > 0 {
		t.Errorf("files of keys remain: %v", left)
	}

	w.serve(named(10_001, 13_000)) // New rows do not make up for it.
	w.refuses(`"deletes" would remove 2900 of the 2900 rows`)
	w.wantRows(5900)
	w.deleted(w.accept(), 2900)
	w.serve()
	w.refuses("would remove 3000 of the 3000")
	w.wantRows(3000)
}

func TestAFewRowsAreGuardedOnlyAgainstBeingEmptied(t *testing.T) {
	w := newWorld(t, items, removing)
	w.load(named(1, 5))
	w.deleted(w.load(named(1, 1)), 4)
	w.deleted(w.load(named(2, 2)), 1)
	w.serve()
	w.refuses("1 of the 1 rows")
}

func TestARecordThatComesBackClearsItsMark(t *testing.T) {
	for column, test := range map[string]struct{ shown, marked, clear string }{
		"DATETIME(3) NULL":           {"gone", "2027-03-03 12:00:00.000", "NULL"},
		"TIMESTAMP NULL":             {"UNIX_TIMESTAMP(gone)", "1804075200", "NULL"},
		"BOOLEAN NOT NULL DEFAULT 0": {"gone", "1", "0"},
	} {
		t.Run(column, func(t *testing.T) {
			w := newWorld(t, items+"; ALTER TABLE items ADD gone "+column, upsert+`, "column": ["*"], "deletes": {"mode": "mark", "column": "gone"}`)
			w.load(named(1, 3))
			w.deleted(w.load(named(1, 2)), 1)
			w.deleted(w.load(named(1, 2)), 0) // The mark keeps its time.
			w.want("SELECT "+test.shown+" FROM items WHERE id > 1 ORDER BY id", test.clear+" "+test.marked)
			w.wantNoDiff()
			for _, back := range []string{`{"id":3,"name":"n3"}`, `{"id":3,"name":"edited"}`} {
				w.serve(named(1, 2), []string{back})
				diff := w.diff()
				w.says(fmt.Sprint(diff.Missing, diff.Count()), "{1 [id = 3, which is marked as deleted]} 1")
			}
			w.deleted(w.load(named(1, 3)), 0)
			w.want("SELECT DISTINCT "+test.shown+" FROM items", test.clear)
		})
	}
}

func TestATableThatTheJobCreatesGetsItsMarkColumn(t *testing.T) {
	w := newWorld(t, "", upsert+`, "createTable": true, "primaryKey": ["id"], "deletes": "mark"`)
	w.load(named(1, 3))
	w.load(named(2, 3))
	w.want("SELECT id FROM items WHERE deleted_at IS NOT NULL", "1")
}

func TestADirtyRecordCountsAsSeen(t *testing.T) {
	w := newWorld(t, items, removing)
	w.load(named(1, 5))
	long := `{"id":2,"name":"` + strings.Repeat("x", 30) + `"}`
	w.deleted(w.load(named(1, 1), []string{long, `{"id":3,"name":"\ud83d"}`, `{"id":"junk","name":""}`}, named(5, 5)), 1)
	w.want(ids, "1 2 3 5")

	w.deleted(w.load(named(1, 3), []string{`{"name":"who?"}`}), 1)
}

func TestADirtyRecordWhoseKeyIsNotComputedKeepsEveryRow(t *testing.T) {
	w := newWorld(t, items, removing)
	w.transformer = `"transformer": {"transformSql": "SELECT CAST(id AS INT) + 0 AS id, CAST(name AS INT) AS name FROM t"},`
	w.load(numbered(1, 4, `{"id":#,"name":"#"}`))
	result := w.load(numbered(1, 2, `{"id":#,"name":"#"}`), named(3, 3))
	w.deleted(result, 0)
	w.noted(result, "fails for 1 dirty records before it gives their key")
}

func TestAFlaggedRecordWithNoKeyStopsNoDeletes(t *testing.T) {
	w := newWorld(t, items, upsert+`, "deletes": {"when": "gone"}`)
	w.load(named(1, 4))
	result := w.load(named(1, 3), []string{`{"gone":true}`})
	w.deleted(result, 1)
	w.noted(result, "flagged records have no key")
}

func TestWhereBoundsTheRowsThatARunAnswersFor(t *testing.T) {
	w := newWorld(t, "CREATE TABLE items (day CHAR(8), id INT, name TEXT, PRIMARY KEY (day, id))", removing+`, "column": ["*"]`)
	w.reader = byCursor + `, "column": ["constant($[yyyyMMdd])", "id", "name"]`
	w.serve(named(1, 20))
	w.fails("key column day is a constant")
	w.path = "/?day=$[yyyyMMdd]"
	_, err := w.parse()
	w.says(fmt.Sprint(err), "depends on the run's time", `add "where"`)

	w.writer = upsert + `, "column": ["*"], "deletes": {"where": "day = '$[yyyyMMdd]' -- today"}`
	w.load(named(1, 100))
	w.clock.Advance(24 * time.Hour)
	w.deleted(w.load(named(1, 20)), 0)
	w.deleted(w.load(named(1, 19)), 1)
	w.wantNoDiff()
	w.serve(named(1, 2))
	w.refuses("17 of the 19 rows")
	w.want("SELECT COUNT(*) FROM items GROUP BY day ORDER BY day", "100 19")
}

// A key that is read back in another form than it was written in would have its row deleted.
func TestKeysOfEveryTypeAreKnownAgain(t *testing.T) {
	for column, keys := range map[string][]string{
		"BIGINT UNSIGNED":                   {`18446744073709551615`, `"007"`, `18446744073709551614`},
		"INT(5) ZEROFILL":                   {`1`, `2.0`, `3`},
		"DECIMAL(10,3)":                     {`1.5`, `"-0.250"`, `1e2`},
		"VARCHAR(20)":                       {`"a'b\\c, d"`, `"👑 "`, `"x' OR '1'='1"`},
		"CHAR(9) CHARACTER SET latin1":      {`"é"`, `"pad  "`, `"ü?"`},
		"BINARY(4)":                         {`"ab,c"`, `"👑"`, `"b\u0000\u0000\u0000"`},
		"DATETIME(3)":                       {`"2027-01-01T08:00:00+08:00"`, `"2027-01-02 00:00:00.5"`, `"2027-01-03"`},
		"TIMESTAMP(2) DEFAULT '2000-01-01'": {`"2027-01-01T08:00:00+08:00"`, `"2027-01-02 00:00:00.5"`, `"2027-01-03"`},
		"ENUM('1', 'b', '0')":               {`"B"`, `"0"`, `"1"`},
		"BIT(8)":                            {`1`, `65`, `48`},
	} {
		t.Run(column, func(t *testing.T) {
			w := newWorld(t, "CREATE TABLE items (id "+column+", name VARCHAR(9), PRIMARY KEY (id, name)) DEFAULT CHARSET utf8mb4",
				removing+`, "session": ["SET time_zone = '+05:30'"]`)
			var records []string
			for _, key := range keys {
				records = append(records, `{"name":"n","id":`+key+`}`)
			}
			w.deleted(w.load(records), 0)
			w.wantRows(3)
			w.deleted(w.load(records[:2]), 1)
			w.wantNoDiff()
			w.deleted(w.load(records[2:]), 2)
			w.wantNoDiff()
		})
	}
}

func TestWhereKeepsTheSessionsZone(t *testing.T) {
	w := newWorld(t, "CREATE TABLE items (id TIMESTAMP DEFAULT '2000-01-01' PRIMARY KEY, name TEXT)",
		upsert+`, "session": ["SET time_zone = '+08:00'"], "deletes": {"where": "id < '2027-01-02'"}`)
	records := numbered(13, 18, `{"id":"2027-01-01T#:00:00Z","name":"#"}`)
	w.load(records)
	w.deleted(w.load(records[:2]), 1)
	w.want("SELECT name FROM items ORDER BY id", "13 14 16 17 18")
}

func TestAnIncrementalJobDeletesByFlagAndByFullRead(t *testing.T) {
	w := newWorld(t, items, upsert+`, "deletes": {"when": "state = 'gone'"}`)
	w.path, w.reader = "/?since=${cursor}", w.reader+`, "incremental": {"field": "id", "start": 0, "fullRead": "7d"}`
	var since string
	w.answer(func(out http.ResponseWriter, r *http.Request) {
		since = r.FormValue("since")
		w.list(out, r, w.records)
	})
	gone := func(first, last int) []string { return numbered(first, last, `{"id":#,"state":"gone"}`) }
	w.load(named(1, 100))
	w.deleted(w.load(named(101, 101)), 0)
	w.deleted(w.load(gone(1, 30), named(30, 31), gone(31, 31), gone(500, 500)), 30)
	w.want("SELECT COUNT(*), MIN(id) FROM items", "71|30")
	w.serve(gone(30, 90))
	w.refuses("60 of the 71 rows")
	if since == "0" {
		t.Fatal("the cursor was not used")
	}

	w.clock.Advance(7 * 24 * time.Hour)
	w.Exec("UPDATE items SET name = 'edited' WHERE id = 50")
	w.deleted(w.load(named(40, 101)), 9)
	if since != "0" {
		t.Fatalf("the full read began at %s", since)
	}
	w.wantNoDiff()
	w.deleted(w.load(named(101, 101)), 0)
}

func TestUndoingAFilterBringsBackTheRowsThatItDeleted(t *testing.T) {
	w := newWorld(t, items, removing)
	w.path, w.reader = "/?since=${cursor}", w.reader+`, "incremental": {"field": "id", "start": 0, "fullRead": "7d"}`
	w.answer(func(out http.ResponseWriter, r *http.Request) {
		since, _ := strconv.Atoi(r.FormValue("since"))
		if r.FormValue("state") == "open" {
			since = max(since, 3)
		}
		w.list(out, r, named(max(since, 1), 10))
	})
	w.load()
	w.path += "&state=open"
	w.deleted(w.load(), 2)
	w.path = "/?since=${cursor}"
	w.load()
	w.want("SELECT COUNT(*) FROM items", "10")
}

func TestAnIncrementalRunClearsAMark(t *testing.T) {
	w := newWorld(t, items+"; ALTER TABLE items ADD deleted_at DATE", upsert+`, "deletes": {"mode": "mark", "when": "gone"}`)
	w.path, w.reader = "/?since=${cursor}", w.reader+`, "incremental": {"field": "id", "start": 0}`
	w.load(named(1, 3))
	w.deleted(w.load(numbered(1, 2, `{"id":#,"gone":true}`)), 2)
	w.load(named(2, 2))
	w.want("SELECT deleted_at FROM items ORDER BY id", "2027-03-03 NULL NULL")
}

func TestAFailedReadDeletesNothing(t *testing.T) {
	w := newWorld(t, items, removing)
	w.pageSize = 1100
	w.load(named(1, 3000))
	w.answer(func(out http.ResponseWriter, r *http.Request) {
		if r.FormValue("from") == "2200" {
			out.WriteHeader(http.StatusBadRequest)
		}
		w.list(out, r, w.records)
	})
	w.serve(named(11, 3000))
	w.fails("HTTP 400")
	w.wantRows(3000)
	w.answer(nil)
	w.deleted(w.ok(w.resume()), 10)
}

func TestARunThatALaterOneHasFollowedDeletesNothing(t *testing.T) {
	w := newWorld(t, items, removing)
	w.load(named(1, 100))
	w.serve(named(1, 10))
	w.refuses()
	first := w.last
	resumeFirst := func(want string) {
		first.Claim.Fence, first.AcceptedRemoval = first.Claim.Fence+1, 90
		_, err := pipeline.Execute(t.Context(), first, w.env())
		w.says(fmt.Sprint(err), want)
	}
	w.serve(named(1, 10), named(101, 101))
	w.refuses()
	resumeFirst("the later run r3")
	w.accept()
	resumeFirst("a later run has loaded")
	w.wantRows(11)
}

func TestDeletesAreCountedOnceThroughLostRepliesAndPauses(t *testing.T) {
	w := newWorld(t, items, removing+`, "maxShrink": 0.9`)
	w.pageSize = 1000
	w.load(named(1, 4000))
	w.serve(named(1, 500))
	stop := make(chan struct{})
	var mu sync.Mutex
	deletes, commits := 0, 0
	w.proxied().SetRule(func(statement string) mysqlproxy.Action {
		mu.Lock()
		defer mu.Unlock()
		if strings.HasPrefix(statement, "DELETE FROM") {
			deletes++
		} else if statement == "COMMIT" && deletes > 0 {
			if commits++; commits == 3 {
				close(stop)
			}
			return map[int]mysqlproxy.Action{1: mysqlproxy.CutAfter, 2: mysqlproxy.CutBefore}[commits]
		}
		return mysqlproxy.Pass
	})
	run, env := w.next(), w.env()
	run.Claim.Fence, env.Stop = 1, stop
	result, err := pipeline.Execute(t.Context(), *run, env)
	if !errors.Is(err, pipeline.ErrStopped) {
		t.Fatal(err)
	}
	w.deleted(result, 2000)
	w.answer(http.NotFound) // The read is over.
	w.deleted(w.ok(w.resume()), 3500)
	w.deleted(w.ok(w.resume()), 3500)
	w.wantRows(500)
}

func TestDeletesThatCannotWorkAreRefused(t *testing.T) {
	for name, test := range map[string]struct{ schema, path, reader, writer, want string }{
		"insert":         {writer: `"deletes": "remove"`, want: `set "writeMode" to update`},
		"swap":           {writer: removing + `, "swap": true`, want: "a swap already drops"},
		"event":          {path: "/?shop=${event.detail.shop}", want: "depends on ${event.detail.shop}"},
		"incremental":    {path: "/?since=${cursor}", reader: `, "incremental": {"field": "id", "start": 0}`, want: `add "fullRead"`},
		"bad when":       {writer: upsert + `, "deletes": {"when": "a = = 1"}`, want: "deletes.when"},
		"bad where":      {writer: upsert + `, "deletes": {"where": "nope = 1"}`, want: "Unknown column 'nope'"},
		"no key":         {schema: "CREATE TABLE items (id INT, name TEXT)", want: "no primary or unique key"},
		"float key":      {schema: "CREATE TABLE items (id DOUBLE PRIMARY KEY, name TEXT)", want: "cannot be compared exactly"},
		"no mark column": {writer: upsert + `, "deletes": "mark"`, want: "ADD `deleted_at` DATETIME NULL"},
		"written mark":   {writer: upsert + `, "deletes": {"column": "name"}`, want: "of its own"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, cmp.Or(test.schema, items), cmp.Or(test.writer, removing))
			w.path, w.reader = test.path, w.reader+test.reader
			w.serve(named(1, 1))
			_, err := w.parse()
			if err == nil {
				_, err = w.try()
			}
			w.says(fmt.Sprint(err), test.want)
			w.wantRows(0)
		})
	}
}

func TestDiffListsWhatDiffersAndWritesNothing(t *testing.T) {
	w := newWorld(t, items+"; INSERT INTO items VALUES (1, 'n1'), (2, 'N2'), (3, 'n3'), (9, 'x')", upsert)
	w.asUser("SELECT ON DB.*")
	w.serve([]string{`{"id":3,"name":"earlier"}`, `{"id":"x","name":""}`}, named(1, 6))
	diff := w.diff()
	w.says(fmt.Sprint(diff.Read, diff.Missing, diff.Stale, diff.Extra, diff.Dirty.Count), "8 {3 [id = 4 id = 5]} {1 [id = 2, in column name]} {1 [id = 9]} 1")
	w.want("SHOW TABLES", "items")
	if stored := must.Get(w.files.List(t.Context(), "state/")); len(stored) > 0 {
		t.Errorf("stored %v", stored)
	}
}

func TestDiffComparesWholeRowsWhereThereIsNoKey(t *testing.T) {
	w := newWorld(t, "CREATE TABLE items (n DECIMAL(5,2), doc JSON, at TIMESTAMP NULL, f FLOAT, note TEXT)", `"swap": true, "column": ["*"]`)
	w.reader = byCursor + `, "column": ["n", "doc", "at", "f", "note"]`
	twice := numbered(1, 2, `{"n":1.5,"doc":{"b":[1],"a":"x"},"at":"2027-01-01T08:00:00+08:00","f":0.1,"note":"it's, here"}`)
	w.load(twice, []string{`{"n":2}`, `{"n":3}`})
	w.wantNoDiff()
	w.serve(twice[:1], []string{`{"n":2}`, `{"n":3}`, `{"n":3}`, `{"n":"x"}`})
	diff := w.diff()
	w.says(fmt.Sprint(diff.Missing, diff.Extra, diff.Dirty.Count, diff.Notes), "{1 [n = 3", "{1 [n = 1.5", "]} 1 [", "left out: f")
}

func TestARunThatIsGivenAnotherRequestDeletesNoRowsOfTheUsualOne(t *testing.T) {
	const defaults = `{"params": {"api": "API/items", "shop": "a", "size": "5", "from": "0", "table": "items"},`
	for name, test := range map[string]struct{ given, where, refused string }{
		"the usual shop":            {given: "shop=a size=9 token=t"},
		"another shop":              {given: "shop=b", refused: "shop"},
		"a narrower URL":            {given: "api=API/items/open", refused: "api"},
		"a where for all":           {given: "shop=b", where: "TRUE", refused: "shop"},
		"a where for another":       {given: "shop=b from=1", where: "id > ${from}", refused: "shop"},
		"a where for the shop":      {given: "shop=b", where: "'${shop}' <> ''"},
		"a table":                   {given: "table=items"},
		"a table, and another shop": {given: "shop=b table=items", refused: "shop"},
		"a table for all":           {given: "shop=b table=items", where: "TRUE"},
		"no default":                {given: "region=x", where: "id > 0", refused: "region"},
		"no default, and for all":   {given: "region=x", where: "TRUE"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, items, removing)
			w.load(named(1, 20))
			w.serve(named(6, 25))
			w.path, w.writer = "?shop=${shop}&limit=${size}", fmt.Sprintf(`%s, "deletes": {"where": %q}`, upsert, test.where)
			if strings.Contains(test.given, "region") {
				w.path += "&region=${region}"
			}
			text := strings.ReplaceAll(defaults, "API", w.url) + strings.Replace(w.text()[1:], w.url, "${api}", 1)
			text = strings.Replace(text, `"table": "items", "w`, `"table": "${table}", "w`, 1)
			if strings.Contains(test.given, "table") {
				text = strings.Replace(text, `"table": "items"}`, `"table": "usual"}`, 1)
			}
			w.last = pipeline.Run{Params: map[string]string{}, Claim: sink.Claim{Job: "items", LoadID: "given"}}
			for given := range strings.FieldsSeq(strings.ReplaceAll(test.given, "API", w.url)) {
				name, value, _ := strings.Cut(given, "=")
				w.last.Params[name] = value
			}
			w.last.Job = must.Get(jobfile.Parse([]byte(text), jobfile.Options{Name: "items", Params: map[string]string{"region": "x"}})).Job
			delete(w.last.Job.Params, "region")
			_, err := w.resume()
			if test.refused == "" {
				must.Do(t, err)
				w.want("SELECT MIN(id), MAX(id) FROM items", "6|25")
				return
			}
			w.says(fmt.Sprint(err), "its own "+test.refused+" this run", `a "where"`)
			w.want("SELECT MIN(id), MAX(id) FROM items", "1|20")
		})
	}
}

func TestRowsThatARefusedRunAddedDoNotLetTheNextOneDelete(t *testing.T) {
	w := newWorld(t, items, removing)
	w.load(named(1, 100))
	w.serve(named(1001, 1150)) // Another account's records.
	w.refuses("would remove 100 of the 100 rows")
	w.refuses("would remove 100 of the 100 rows")
	w.accept()
	w.deleted(w.load(named(1071, 1150)), 70)
}

func TestAReplayLeavesOutARecordThatItsRunLaterSawDeleted(t *testing.T) {
	w := newWorld(t, items, upsert+`, "deletes": {"when": "gone"}`)
	long := func(id int) []string { return numbered(id, id, `{"id":#,"name":"`+strings.Repeat("x", 30)+`"}`) }
	gone := numbered(1, 2, `{"id":#,"gone":true}`)
	w.pageSize = 1000
	w.load(long(1), named(3, 1200), gone, long(2))
	w.Exec("ALTER TABLE items MODIFY name TEXT")
	w.last.Replay = &pipeline.Replay{ID: "replay"}
	w.says(w.ok(w.resume()).String(), "read 1202, written 1199, dirty 0, filtered 3")
	w.want("SELECT id FROM items WHERE id < 3", "2")
	if left := must.Get(w.files.List(t.Context(), "state/keys/")); len(left) > 0 {
		t.Errorf("files remain: %v", left)
	}
}

func TestAFlagThatIsSpelledAsItsColumnFailsTheRun(t *testing.T) {
	for _, columns := range []string{`"*"`, `"id", "name"`} {
		t.Run(columns, func(t *testing.T) {
			w := newWorld(t, "", `"writeMode": "update", "createTable": true, "primaryKey": ["id"], "column": [`+columns+`], "deletes": {"when": "is_deleted"}`)
			w.reader = byCursor + `, "column": [` + columns + `]`
			w.load(named(1, 3))
			w.serve(named(1, 2), []string{`{"id":3,"name":"n3","isDeleted":true}`})
			w.fails(`the field "is_deleted", which no record has`, `write "isDeleted"`)
			w.writer = strings.Replace(w.writer, "is_deleted", "isDeleted", 1)
			w.deleted(w.ok(w.try()), 1)
		})
	}
}

func TestAReplaceCountsAMarkedRowThatComesBack(t *testing.T) {
	w := newWorld(t, items+"; ALTER TABLE items ADD deleted_at DATETIME", `"writeMode": "replace", "deletes": "mark"`)
	w.load(named(1, 4))
	w.load(named(2, 4))
	w.says(w.load(named(1, 4)).String(), "unchanged 4; restored 1")
	w.wantNoDiff()
}

func TestAFlagThatIsSpelledRightlyPassesBesideASimilarField(t *testing.T) {
	for name, c := range map[string]struct{ when, fields, reader string }{
		"both spellings are named":     {"is_deleted OR isDeleted", `"isDeleted":false`, `"column": ["id", "name"]`},
		"the records have it too":      {"meta.gone", `"meta":{"gone":false},"metaGone":1`, `"column": ["id", "name"]`},
		"a column ignores its case":    {"Name = 'gone'", `"Name":"n"`, `"column": ["id", "name"], "columnCaseSensitivity": false`},
		"only deleted records have it": {"_deleted", `"deleted":0`, `"column": ["id", "name"]`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, items, upsert+`, "deletes": {"when": "`+c.when+`"}`)
			w.reader = byCursor + ", " + c.reader
			w.load(numbered(1, 3, `{"id":#,`+c.fields+`}`))
			w.wantRows(3)
		})
	}
}

func TestAFlagThatOnlyAColumnWouldFindFailsTheRun(t *testing.T) {
	const xml = `<item gone="true"><id>1</id><name>n</name></item>`
	for name, c := range map[string]struct{ when, reader, xml, remedy string }{
		"an attribute":               {"`@gone`", `"column": ["id", "name"]`, xml, `write "gone"`},
		"an attribute with a column": {"`@gone`", `"column": ["id", "@gone"]`, xml, "write it as the API does"},
		"another letter case":        {"gone", `"column": ["id", "gone"], "columnCaseSensitivity": false`, "", "write it as the API does"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, items, upsert+`, "deletes": {"when": "`+c.when+`"}`)
			w.reader = byCursor + ", " + c.reader
			if w.serve([]string{`{"id":1,"Gone":true}`}); c.xml != "" {
				w.serveXML(c.xml)
			}
			w.fails("which no record has", c.remedy)
		})
	}
}

func TestAFlagWhoseColumnARequestParameterFillsPasses(t *testing.T) {
	for name, xml := range map[string]string{"any letter case": "", "XML": "<item><id>1</id></item>"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, items, upsert+`, "deletes": {"when": "name = 'gone'"}`)
			w.reader += `, "requestParams": {"name": "any"}`
			if xml == "" {
				w.reader += `, "columnCaseSensitivity": false`
			} else {
				w.serveXML(xml)
			}
			w.load([]string{`{"id":1}`})
			w.want("SELECT id, name FROM items", "1|any")
			if xml == "" {
				w.serve([]string{`{"id":1,"Name":"gone"}`})
				w.fails("which no record has", "letter case")
			}
		})
	}
}
