package mirror_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"ferry/localstack/must"
	"ferry/localstack/mysqld/mysqltest"
	"ferry/localstack/mysqlproxy"
	"ferry/shared/base/blob"
	"ferry/shared/base/collect"
	"ferry/shared/data/tally"
	"ferry/shared/jobfile"
	"ferry/shared/pipeline"
	"ferry/shared/sink/mysql"
)

const (
	byName  = `"writeMode": "update", "batchSize": 1, "column": ["*"]`
	creates = byName + `, "createTable": true, "primaryKey": ["id"]`
)

// newMirror returns a world whose job takes every field, with each record a batch of its own.
func newMirror(t *testing.T, schema, writer string) *world {
	w := newWorld(t, schema, writer)
	w.reader, w.pageSize = byCursor+`, "column": ["*"]`, 1
	return w
}

func (w *world) put(records ...string) tally.Result {
	w.t.Helper()
	result := w.load(records)
	if result.Dirty > 0 {
		w.t.Fatalf("records are dirty: %v", result)
	}
	return result
}

// wantColumns compares names and types. MariaDB calls JSON longtext.
func (w *world) wantColumns(want string) {
	w.t.Helper()
	w.want(`SELECT CONCAT(column_name, ':', REPLACE(data_type, 'json', 'longtext')) FROM information_schema.columns
		WHERE table_schema = DATABASE() AND table_name = 'items' ORDER BY ordinal_position`, want)
}

func (w *world) noted(result tally.Result, parts ...string) {
	w.t.Helper()
	w.says(strings.Join(result.Notes, "\n"), parts...)
}

func TestEveryFieldGetsAColumn(t *testing.T) {
	w := newMirror(t, "", creates)
	w.put(`{"id":1,"userName":"a","owner":{"id":7},"tags":[1],"closedAt":null}`, `{"open":true,"id":2}`)
	w.wantColumns("id:bigint user_name:text owner_id:bigint tags:longtext closed_at:char open:tinyint")

	result := w.put(`{"id":1,"owner":{"id":7}}`, `{"id":3,"owner":{"it's ❤️ \"x":"k"},"closedAt":"2027-01-02T03:04:05Z","ra'te🙂":1.5}`)
	w.wantColumns("id:bigint user_name:text owner_id:bigint tags:longtext closed_at:datetime open:tinyint owner:longtext ra_te:decimal")
	w.noted(result, "added to the table: owner, ra_te", "hold NULL")
	w.want("SELECT id, user_name, owner_id, DATE(closed_at), open, ra_te = 1.5 FROM items ORDER BY id", "1|NULL|7|NULL|NULL|NULL 2|NULL|NULL|NULL|1|NULL 3|NULL|NULL|2027-01-02|NULL|1")

	// The table alone says which field a column holds.
	w.files = blob.NewDir(t.TempDir())
	if result = w.put(`{"id":3,"ra_te":2,"ra'te🙂":3}`); result.Updated != 1 {
		t.Errorf("got %v, want one update", result)
	}
	w.want("SELECT ra_te = 3, ra_te_2, closed_at FROM items WHERE id = 3", "1|2|NULL")
}

func TestColumnsWiden(t *testing.T) {
	long := strings.Repeat("x", 70_000)
	for _, c := range []struct{ first, then, kind, stored string }{
		{`1`, `"12"`, "bigint", "12"},
		{`1`, `2.5`, "decimal", "2.500000000000000000"},
		{`1`, `99999999999999999999`, "decimal", "99999999999999999999"},
		{`1.5`, `0.1234567890123456789`, "decimal", "0.123456789012345678900000000000"},
		{`1.5`, `1e-40`, "text", "1e-40"},
		{`99999999999999999999`, `"soon"`, "text", "soon"},
		{`99999999999999999999`, `1.5`, "text", "1.5"},
		{`1`, `"007"`, "text", "007"},
		{`1`, `true`, "text", "true"},
		{`true`, `7`, "text", "7"},
		{`"2027-01-02"`, `"soon"`, "text", "soon"},
		{`"2027-01-02"`, `1800000000`, "text", "1800000000"},
		{`"a"`, `"` + long + `"`, "longtext", long},
		{`[1]`, `[123456789012345678901234567890]`, "longtext", "[123456789012345678901234567890]"},
		{`null`, `""`, "text", ""},
	} {
		t.Run(fmt.Sprintf("%s then %.20s", c.first, c.then), func(t *testing.T) {
			w := newMirror(t, "", creates)
			w.put(`{"id":1,"v":` + c.first + `}`)
			w.put(`{"id":2,"v":` + c.then + `}`)
			w.wantColumns("id:bigint v:" + c.kind)
			w.want("SELECT v FROM items WHERE id = 2", c.stored)
			w.want("SELECT v IS NULL FROM items WHERE id = 1", map[bool]string{true: "1", false: "0"}[c.first == "null"])
		})
	}
}

func TestNamedColumnsOfACreatedTableKeepTheirKind(t *testing.T) {
	w := newWorld(t, "", `"writeMode": "update", "createTable": true, "primaryKey": ["id"]`)
	w.put(`{"id":1,"name":1}`)
	if result := w.load([]string{`{"id":2,"name":2.5}`, `{"id":3,"name":"n/a"}`}); result.Dirty != 1 {
		t.Errorf("got %v, want one dirty record", result)
	}
	w.reader, w.writer = byCursor+`, "column": ["id", "name", "at"]`, w.writer+`, "column": ["id", "name", "at"]`
	w.put(`{"id":1,"name":1,"at":"2027-01-02"}`)
	w.wantColumns("id:bigint name:decimal at:datetime")
}

func TestAUsersTableIsMatchedByName(t *testing.T) {
	w := newMirror(t, "CREATE TABLE items (user_id INT PRIMARY KEY, fullName VARCHAR(3), address JSON, mine VARCHAR(9), late INT)", byName)
	result := w.put(`{"userId":1,"fullName":"a","address":{"zip":1},"extra":1}`, `{"userId":2,"late":5}`)
	w.noted(result, "does not map: extra")
	w.Exec("UPDATE items SET mine = 'kept'")

	w.put(`{"userId":1,"fullName":"a","address":{"zip":1}}`, `{"userId":2}`)
	w.want("SELECT user_id, fullName, JSON_EXTRACT(address, '$.zip'), mine, late FROM items ORDER BY 1", "1|a|1|kept|NULL 2|NULL|NULL|kept|NULL")
	if result = w.load([]string{`{"userId":1,"fullName":"too long"}`, `{"userId":2}`}); result.Dirty != 1 {
		t.Errorf("got %v, want a dirty record and no wider column", result)
	}

	w.writer = byName + `, "newColumns": "fail", "preSql": ["DELETE FROM @table"]`
	w.serve([]string{`{"userId":1,"extra":1}`, `{"userId":2}`})
	w.fails("no column for the fields extra")
	w.wantRows(2)
	w.writer = byName + `, "newColumns": "add"`
	w.put(`{"userId":1,"extra":1}`)
	w.want("SELECT extra FROM items WHERE user_id = 1", "1")
}

func TestARenamedFieldDoesNotEmptyAUsersColumn(t *testing.T) {
	w := newMirror(t, items, byName)
	w.pageSize = 100
	w.load(named(1, 50))
	w.serve(numbered(1, 50, `{"id":#,"title":"n#"}`))
	w.fails(`had the field "name"`, "title")
	w.want("SELECT COUNT(name) FROM items", "50")
}

func TestNamedColumnsStandBesideEveryField(t *testing.T) {
	w := newMirror(t, "", `"writeMode": "update", "createTable": true, "primaryKey": ["id"], "deletes": {"mode": "mark"}, "column": ["*", "shop", "made"]`)
	w.reader = byCursor + `, "column": ["constant(north)", "*", {"name": "created", "format": "seconds"}]`
	w.put(`{"id":1,"created":1800000000,"shop":"own","deleted_at":"never"}`)
	w.want("SELECT shop, DATE(made), id, shop_2, deleted_at_2, deleted_at FROM items", "north|2027-01-15|1|own|never|NULL")
}

func TestAColumnGoesOnBeingFilledWhenItsFieldIsAlsoNamed(t *testing.T) {
	for name, schema := range map[string]string{"Ferry's": "", "a user's": "CREATE TABLE items (id INT PRIMARY KEY, name TEXT, title TEXT)"} {
		t.Run(name, func(t *testing.T) {
			w := newMirror(t, schema, creates)
			w.put(`{"id":1,"name":"old"}`)
			w.reader, w.writer = byCursor+`, "column": ["name", "*"]`, strings.Replace(creates, `"*"`, `"title", "*"`, 1)
			for _, value := range []string{"new", "newer"} {
				w.put(`{"id":1,"name":"` + value + `"}`)
				w.want("SELECT name, title FROM items", value+"|"+value)
			}
			w.wantNoDiff()
		})
	}
}

func TestAKeyOfLongWholeNumbersBecomesText(t *testing.T) {
	w := newMirror(t, "", creates)
	w.put(`{"id":99999999999999999999}`)
	w.put(`{"id":"a"}`, `{"id":99999999999999999999}`)
	w.want("SELECT id FROM items ORDER BY id", "99999999999999999999 a")
}

func TestAnEmptySourceMakesATableThatGrows(t *testing.T) {
	w := newMirror(t, "", creates+`, "deletes": "remove"`)
	w.put()
	w.put(`{"id":"a","n":1}`, `{"id":"A","n":2}`)
	w.want("SELECT * FROM items ORDER BY n", "a|1 A|2")
	w.serve([]string{`{"key":1}`})
	w.Exec("DROP TABLE items")
	w.files = blob.NewDir(t.TempDir())
	w.fails("no field for id", "their columns are key")
}

func TestAKeyThatWidensMidwayDeletesNothingWrongly(t *testing.T) {
	w := newMirror(t, "", creates+`, "deletes": "remove"`)
	w.load(named(1, 4))
	w.noted(w.load(named(1, 3), []string{`{"id":"x"}`}), "left to the next one")
	w.want("SELECT id FROM items ORDER BY id", "1 2 3 4 x")
	w.load(named(1, 3), []string{`{"id":"x"}`})
	w.want("SELECT id FROM items ORDER BY id", "1 2 3 x")
}

func TestASwapCarriesNewColumnsIn(t *testing.T) {
	w := newMirror(t, "", `"swap": true, "createTable": true, "batchSize": 1, "column": ["*"]`)
	w.put(`{"a":1}`)
	w.put(`{"a":1}`, `{"a":"x","b":2}`)
	w.want("SELECT * FROM items ORDER BY a", "1|NULL x|2")
}

func TestFieldsBeyondTheRoomOfATableAreKept(t *testing.T) {
	var fields []string
	for i := range 400 {
		fields = append(fields, fmt.Sprintf(`"%s%d":"text"`, strings.Repeat("long", 20), i))
	}
	w := newMirror(t, "", creates)
	w.put(`{"id":1}`)
	w.put(`{` + strings.Join(fields, ",") + `,"id":1}`)
	w.want("SELECT id, JSON_LENGTH(record) FROM items", "1|401")
}

func TestManyNamedTextColumnsLoad(t *testing.T) {
	names := `"id"` + strings.Join(numbered(1, 250, `,"c#"`), "")
	w := newWorld(t, "", `"createTable": true, "column": [`+names+`]`)
	w.reader = byCursor + `, "column": [` + names + `]`
	w.put(`{"id":1` + strings.Join(numbered(1, 250, `,"c#":"text"`), "") + `}`)
	w.want("SELECT c250 FROM items", "text")
}

func TestAUserWhoMayNotAlterIsToldWhatToRun(t *testing.T) {
	w := newMirror(t, "", creates)
	w.put(`{"id":1}`)
	w.asUser("SELECT, INSERT, UPDATE, DELETE ON DB.*")
	w.serve([]string{`{"id":1,"n":1}`})
	w.fails("grant the job's user ALTER", "ADD COLUMN `n` BIGINT")
}

func TestPreviewShowsTheColumnsThatARunWouldAdd(t *testing.T) {
	w := newMirror(t, "", creates)
	w.put(`{"id":1,"n":1}`)
	w.serve([]string{`{"id":1,"n":"one"}`, `{"id":2,"more":true}`})
	preview, err := pipeline.Preview(t.Context(), *w.next(), w.env(), 5)
	w.says(fmt.Sprint(preview.Columns, preview.Rows, preview.Dirty, err), "n text more boolean] [[1 one NULL] [2 NULL true]] [] <nil>")
	w.says(fmt.Sprint(preview.Notes), "would widen column n from bigint", "would add to ", ".items: more boolean")
	w.wantColumns("id:bigint n:bigint")
}

func TestPreviewGivesTheTypesThatTheNextRunMakes(t *testing.T) {
	w := newMirror(t, "", creates)
	const types = `SELECT CONCAT(column_name, ' ', REPLACE(column_type, 'bigint(20)', 'bigint'))
		FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'items' ORDER BY ordinal_position`
	before := ""
	for _, step := range []struct{ record, changed string }{
		{`{"id":"a","n":1,"later":null}`, "id n later"},
		{`{"id":"a","n":1.5,"later":"2027-01-02T03:04:05Z","more":{"on":true}}`, "n later more_on"},
		{`{"id":"b","n":2}`, ""},
	} {
		w.serve([]string{step.record})
		preview := must.Get(pipeline.Preview(t.Context(), *w.next(), w.env(), 0))
		if got := collect.Join(preview.Changes, " ", func(c mysql.Alteration) string { return c.Column }); got != step.changed {
			t.Errorf("%s would change %q, want %q", step.record, got, step.changed)
		}
		w.want(types, before)
		w.put(step.record)
		before = strings.ReplaceAll(strings.Join(preview.Columns, " "), "boolean", "tinyint(1)")
		w.want(types, before)
	}
}

func TestPreviewOfANewTableNamesTheColumnThatMarksDeletedRows(t *testing.T) {
	w := newMirror(t, "", creates+`, "deletes": {"mode": "mark", "column": "gone"}`)
	w.serve([]string{`{"id":1}`})
	preview := must.Get(pipeline.Preview(t.Context(), *w.next(), w.env(), 5))
	w.says(fmt.Sprint(preview.Notes), "would create ", ".items with: id bigint, gone datetime")
}

func TestPreviewOfRecordsThatLackSomeOfTheWritersColumns(t *testing.T) {
	w := newMirror(t, "CREATE TABLE items (id INT PRIMARY KEY, a TEXT, b TEXT)", `"column": ["id", "a", "b"]`)
	w.serve([]string{`{"id":1,"b":"x"}`})
	preview, err := pipeline.Preview(t.Context(), *w.next(), w.env(), 5)
	w.says(fmt.Sprint(preview.Columns, preview.Rows, err), " b text] [[1 x]] <nil>")
}

func TestTheManualsRecord(t *testing.T) {
	_, manual, _ := strings.Cut(string(must.Get(os.ReadFile("../../docs/columns.md"))), "```json\n")
	lines := strings.Split(manual, "\n")
	w := newMirror(t, "", creates)
	w.put(lines[0])
	var want []string
	for i, name := range strings.Split(strings.Trim(lines[3], "| "), " | ") {
		kind, _, _ := strings.Cut(strings.Split(strings.Trim(lines[5], "|` "), "` | `")[i], "(")
		want = append(want, name+":"+strings.Replace(kind, "json", "longtext", 1))
	}
	w.wantColumns(strings.Join(want, " "))
}

func TestAddaxPairsFieldsByPositionUnlessTheNamesAgree(t *testing.T) {
	for columns, want := range map[string]string{`"id", "name"`: "1|a", `"name", "id"`: "1|a", `"*"`: "1|a"} {
		for _, record := range []string{`{"name":"a","id":1}`, `{"no":1,"title":"a"}`} {
			if columns == `"name", "id"` && strings.Contains(record, "title") {
				record = `{"title":"a","no":1}`
			}
			w := worldOn(t, mysqltest.New(t), items, `"column": [`+columns+`]`)
			w.serve([]string{record})
			text := strings.Replace(w.text(), fmt.Sprintf(`"httpUrl": "%s/items", %s`, w.url, w.reader),
				`"connection": {"url": "`+w.url+`"}, "resultKey": "data", "column": ["*"]`, 1)
			w.next().Job = must.Get(jobfile.Parse([]byte(text), jobfile.Options{Name: "items"})).Job
			w.ok(w.resume())
			w.want("SELECT * FROM items", want)
		}
	}
}

// The connection breaks at the statement, and then the run itself at its next commit.
func TestAChangeToTheTableSurvivesACrash(t *testing.T) {
	for _, action := range []mysqlproxy.Action{mysqlproxy.CutBefore, mysqlproxy.CutAfter} {
		w := worldOn(t, mysqltest.New(t), "", `"createTable": true, "batchSize": 1, "column": ["*"]`)
		w.reader, w.pageSize = byCursor+`, "column": ["*"]`, 1
		w.put(`{"id":1}`)
		w.serve([]string{`{"id":2}`, `{"id":3.5,"userId":1}`, `{"id":4,"user_id":2}`})
		ctx, crash := context.WithCancel(t.Context())
		var alters atomic.Int64
		w.proxied().SetRule(func(statement string) mysqlproxy.Action {
			if strings.HasPrefix(statement, "ALTER") && alters.Add(1) == 1 {
				return action
			}
			if strings.HasPrefix(statement, "COMMIT") && alters.Load() > 0 && ctx.Err() == nil {
				crash()
				return mysqlproxy.CutBefore
			}
			return mysqlproxy.Pass
		})
		w.next().Claim.Fence++
		if _, err := pipeline.Execute(ctx, w.last, w.env()); err == nil || alters.Load() == 0 {
			t.Fatalf("the run did not crash after its ALTER: %v", err)
		}
		crash()
		w.ok(w.resume())
		w.want("SELECT ROUND(id, 1), user_id, user_id_2 FROM items ORDER BY id", "1.0|NULL|NULL 2.0|NULL|NULL 3.5|1|NULL 4.0|NULL|2")
	}
}

func TestDiffFindsAFieldThatHasNoColumnYet(t *testing.T) {
	w := newMirror(t, "", creates)
	w.put(`{"id":1,"n":1}`, `{"id":2,"o":{"p":1}}`)
	for records, want := range map[string]string{
		`{"id":1,"n":1},{"id":2,"o":{"p":1}}`:       "{0 []}",
		`{"id":1,"n":1},{"id":2,"o":{"p":1,"q":2}}`: "{1 [the table has no column yet for the field o.q]}",
		`{"id":1},{"id":2,"o":{"p":1}}`:             "{1 [id = 1, in column n]}",
	} {
		w.serve([]string{records})
		diff, err := pipeline.Diff(t.Context(), *w.next(), w.env(), 5)
		w.says(fmt.Sprint(diff.Stale, diff.Count()-diff.Stale.Count, err), want+" 0 <nil>")
	}
}

func TestAColumnThatIsAddedToAnIncrementalJobIsNotedOnce(t *testing.T) {
	w := newWorld(t, items+"; ALTER TABLE items ADD title TEXT, ADD more TEXT", upsert)
	const incremental = `, "incremental": {"field": "id", "start": 0, "fullRead": "7d"}`
	load := func(columns string) string {
		w.reader, w.writer = byCursor+incremental+`, "column": [`+columns+`]`, upsert+`, "column": [`+columns+`]`
		return strings.Join(w.load(numbered(w.loads+1, w.loads+1, `{"id":#,"name":"","title":"","more":""}`)).Notes, "\n")
	}
	w.path = "/?since=${cursor}"
	load(`"id", "name"`)
	w.says(load(`"id", "name", "title"`), "new in the job: title; rows from earlier runs hold NULL")
	notes := load(`"id", "name", "title"`)
	w.clock.Advance(7 * 24 * time.Hour)
	if notes += load(`"id", "name", "title", "more"`); notes != "" {
		t.Errorf("the next run and a full read say: %s", notes)
	}
}

func TestAChangeToTheTableIsNotedThoughItsClaimCommitsNothingMore(t *testing.T) {
	w := newMirror(t, "", creates)
	w.put(`{"id":1,"n":1}`)
	w.Exec("CREATE TRIGGER stop BEFORE INSERT ON items FOR EACH ROW INSERT INTO missing VALUES (1)")
	w.serve([]string{`{"id":2,"n":2.5,"late":1}`})
	w.fails("missing")
	w.Exec("DROP TRIGGER stop")
	w.noted(w.ok(w.resume()), "added to the table: late", "column n was widened from bigint", "to decimal(")
}

func TestEveryOtherFieldPassesByATransform(t *testing.T) {
	w := newMirror(t, "", upsert+`, "createTable": true, "primaryKey": ["id"], "deletes": "remove", "column": ["loud", "*"]`)
	w.reader = byCursor + `, "column": ["name", "*"]`
	w.transformer = `"transformer": {"transformSql": "SELECT UPPER(name) FROM t WHERE name <> 'no'"},`
	w.put(`{"id":1,"name":"a"}`, `{"id":2,"name":"b"}`, `{"id":3,"name":"no"}`)
	w.put(`{"id":1,"name":"a"}`, `{"id":2,"name":"no"}`, `{"id":4,"name":"d","late":7}`)
	w.want("SELECT id, loud, late FROM items ORDER BY id", "1|A|NULL 4|D|7")
	w.wantColumns("loud:text id:bigint late:bigint")
	w.wantNoDiff()
}

func TestADroppedColumnOfAnIncrementalJobIsFilledAgain(t *testing.T) {
	for _, columns := range []string{`"id", "name", "note"`, `"*"`} {
		t.Run(columns, func(t *testing.T) {
			w := newMirror(t, "", creates)
			w.path = "/?since=${cursor}"
			load := func(columns, record string) string {
				w.reader = byCursor + `, "incremental": {"field": "id", "start": 0, "lookback": 0}, "column": [` + columns + `]`
				w.writer = upsert + `, "createTable": true, "primaryKey": ["id"], "column": [` + columns + `]`
				return "from " + w.load(numbered(1, 3, record)).Cursor
			}
			const record = `{"id":#,"name":"a","note":"b"}`
			load(columns, record)
			w.says(load(columns, record), "from 3")
			w.Exec("ALTER TABLE items DROP name")
			w.says(load(columns, record), "from 0")
			w.says(load(columns, record), "from 3")

			// One that the job or the API no longer has costs at most one full read.
			w.Exec("ALTER TABLE items DROP note")
			fewer := strings.TrimSuffix(columns, `, "note"`)
			if first := load(fewer, `{"id":#,"name":"a"}`); fewer != columns {
				w.says(first, "from 3")
			}
			w.says(load(fewer, `{"id":#,"name":"a"}`), "from 3")
		})
	}
}

// newNotes is an incremental job whose first two records have a note. It has run once.
func newNotes(t *testing.T, columns string) *world {
	w := newWorld(t, "CREATE TABLE items (id INT PRIMARY KEY, name TEXT, note JSON)", upsert+`, "column": [`+columns+`]`)
	w.path = "/?since=${cursor}"
	w.reader = byCursor + `, "incremental": {"field": "id", "start": 0, "lookback": 0}, "column": [` + columns + `]`
	w.serve(numbered(1, 2, `{"id":#,"name":"n#","note":[#]}`), numbered(3, 4, `{"id":#,"name":"n#","note":null}`))
	w.answer(func(out http.ResponseWriter, r *http.Request) {
		w.list(out, r, w.records[max(must.Get(strconv.Atoi(r.FormValue("since"))), 1)-1:])
	})
	w.startsAt("0")
	return w
}

func (w *world) startsAt(cursor string) {
	w.t.Helper()
	w.says("from "+w.ok(w.try()).Cursor, "from "+cursor)
}

// alter changes the table at a later time than its last change, which the server keeps in whole seconds.
// MariaDB takes that from a file and not from the session's clock, so there the time that Ferry has stored is put back.
func (w *world) alter(statements string) {
	w.Exec(fmt.Sprintf("SET timestamp = %d; %s; SET timestamp = DEFAULT", w.clock.Now().Unix(), statements))
	if strings.Contains(w.Text("SELECT VERSION()"), "MariaDB") {
		const key = "state/shapes/items.json"
		shape, _, err := w.files.Get(w.t.Context(), key)
		must.Do(w.t, err)
		must.Do(w.t, w.files.Put(w.t.Context(), key, must.Get(sjson.SetBytes(shape, "sample.altered", 1))))
	}
}

func TestAColumnThatIsDroppedAndAddedBackIsFilledAgain(t *testing.T) {
	for name, again := range map[string]string{"NULL": "TEXT AFTER id", "a default": "VARCHAR(9) NOT NULL DEFAULT 'none'"} {
		t.Run(name, func(t *testing.T) {
			w := newNotes(t, `"id", "name", "note"`)
			w.alter("ALTER TABLE items DROP name; ALTER TABLE items ADD name " + again)
			w.startsAt("0")
			w.want("SELECT name FROM items ORDER BY id", "n1 n2 n3 n4")
			w.startsAt("4")
		})
	}
	t.Run("a run comes between the two", func(t *testing.T) {
		w := newNotes(t, `"*"`)
		w.Exec("ALTER TABLE items DROP note")
		w.startsAt("4")
		w.alter("ALTER TABLE items ADD note JSON")
		w.startsAt("0")
		w.want("SELECT COUNT(note) FROM items", "2")
	})
}

// newSince is an incremental job that creates its table, and gets the records with an id from its cursor on.
func newSince(t *testing.T, writer, incremental string) *world {
	w := newMirror(t, "", creates+writer)
	w.path, w.pageSize = "/?since=${cursor}", 5000
	w.reader += `, "incremental": {"field": "id", "start": 0, "lookback": 0` + incremental + `}`
	w.answer(func(out http.ResponseWriter, r *http.Request) {
		since := must.Get(strconv.ParseInt(r.FormValue("since"), 10, 64))
		w.list(out, r, slices.DeleteFunc(slices.Clone(w.records), func(record string) bool { return gjson.Get(record, "id").Int() < since }))
	})
	return w
}

func TestAColumnThatOnlyTheLastRowsHadIsFilledAgain(t *testing.T) {
	w := newSince(t, "", "")
	w.load(named(1, 1100), numbered(1101, 1105, `{"id":#,"name":"","late":#}`))
	w.alter("ALTER TABLE items DROP late; ALTER TABLE items ADD late BIGINT")
	w.startsAt("0")
	w.want("SELECT COUNT(late) FROM items", "5")
	w.startsAt("1105")
}

func TestMarksThatAreLostWithTheirColumnAreSetAgain(t *testing.T) {
	for name, again := range map[string]string{"dropped": "", "added back": "; ALTER TABLE items ADD deleted_at DATETIME"} {
		t.Run(name, func(t *testing.T) {
			w := newSince(t, `, "deletes": "mark"`, `, "fullRead": "7d"`)
			w.load(named(1, 5))
			w.clock.Advance(7 * 24 * time.Hour)
			w.deleted(w.load(named(3, 5)), 2)
			w.alter("ALTER TABLE items DROP deleted_at" + again)
			if again != "" { // The run that finds the loss is abandoned.
				w.serve([]string{"{"})
				w.fails()
			}
			w.deleted(w.load(named(3, 5)), 2)
			w.startsAt("5")
		})
	}
}

func TestAnIncrementalJobRespellsAColumnThatBecameText(t *testing.T) {
	w := newSince(t, "", "")
	old := []string{`{"id":1,"price":0.25,"paid":true}`, `{"id":2,"price":3,"paid":false}`}
	w.load(old)
	w.load(old, []string{`{"id":3,"price":"free","paid":"soon"}`})
	w.noted(w.ok(w.try()), "a column has become text")
	w.want("SELECT price, paid FROM items ORDER BY id", "0.25|true 3|false free|soon")
	w.startsAt("3")
}

func TestValuesThatAreTakenAwayOnPurposeAreNotLoadedAgain(t *testing.T) {
	w := newNotes(t, `"id", "name", "note"`)
	w.Exec("UPDATE items SET name = NULL")
	w.startsAt("4")
	w.alter("DELETE FROM items WHERE note IS NOT NULL; ALTER TABLE items FORCE")
	w.startsAt("4")
	w.want("SELECT id, COALESCE(name, '-') FROM items ORDER BY id", "3|- 4|n4")
}

func TestARunSucceedsIfItsTableCannotBeSampled(t *testing.T) {
	w := newNotes(t, `"id", "name", "note"`)
	var cut atomic.Bool
	w.proxied().SetRule(func(statement string) mysqlproxy.Action {
		if strings.Contains(statement, "CRC32") && !cut.Swap(true) {
			return mysqlproxy.CutBefore
		}
		return mysqlproxy.Pass
	})
	if w.ok(w.try()); !cut.Load() {
		t.Error("no sample was taken")
	}
}

func TestASampleOfLargeRecordsHasFewerRows(t *testing.T) {
	w := newWorld(t, "CREATE TABLE items (id INT PRIMARY KEY, name MEDIUMTEXT)", upsert)
	w.path, w.reader = "/?since=${cursor}", w.reader+`, "incremental": {"field": "id", "start": 0}`
	var sampled atomic.Value
	w.proxied().SetRule(func(statement string) mysqlproxy.Action {
		if strings.Contains(statement, "CRC32") {
			sampled.Store(statement)
		}
		return mysqlproxy.Pass
	})
	w.load(numbered(1, 2, `{"id":#,"name":"`+strings.Repeat("x", 200_000)+`"}`))
	w.says(fmt.Sprint(sampled.Load()), "LIMIT 41)")
}
