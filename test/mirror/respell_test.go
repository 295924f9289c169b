package mirror_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"ferry/localstack/must"
	"ferry/shared/data/state"
	"ferry/shared/data/tally"
	"ferry/shared/pipeline"
)

// What a run says of a column that has become text.
const (
	respelled    = "the source was read again, to give its rows the API's spelling"
	notRespelled = "older rows have MySQL's spelling"
)

func (w *world) wantCounts(result tally.Result, want string) {
	w.t.Helper()
	if got := result.String(); got != want {
		w.t.Fatalf("the counts:\n got %s\nwant %s", got, want)
	}
}

// newTokenMirror is newMirror with the paging of newTokenWorld.
func newTokenMirror(t *testing.T, schema, writer string) *world {
	w := newMirror(t, schema, writer)
	w.reader = strings.Replace(w.reader, `"from"`, `"after"`, 1)
	return w
}

// serveTwoReads is serveReads for lists whose records are parted by spaces.
func (w *world) serveTwoReads(first, later string) {
	w.serveReads(strings.Fields(first), strings.Fields(later))
}

func TestRowsGetTheAPIsSpellingInTheRunThatMakesTheirColumnText(t *testing.T) {
	records := []string{
		`{"id":1,"paid":true}`, `{"id":2,"paid":true}`, `{"id":2,"paid":false}`, `{"id":null,"paid":true}`,
		`{"id":3,"paid":true}`, `{"id":3,"paid":true,"gone":1}`, `{"id":4,"paid":"soon"}`, `{"id":5,"paid":false}`,
	}
	for failing := range 2*len(records) + 1 {
		t.Run(fmt.Sprint("request ", failing, " fails"), func(t *testing.T) {
			w := newMirror(t, "", creates+`, "deletes": {"when": "gone = 1"}`)
			w.reader += `, "redisParamsConfig": {"isEnable": true, "paramsKey": "ids", "column": ["id"]}`
			w.load([]string{records[0], records[1], records[4]})
			requests := 0
			w.answer(func(out http.ResponseWriter, r *http.Request) {
				if requests++; requests == failing {
					out.WriteHeader(http.StatusBadRequest)
				}
				w.list(out, r, records)
			})
			w.next()
			result, err := w.resume()
			if err != nil {
				result, err = w.resume()
			}
			w.noted(w.ok(result, err), respelled)
			w.want("SELECT id, paid FROM items ORDER BY id", "1|true 2|false 4|soon 5|false")
			w.wantCounts(result, "read 8, written 6, dirty 1, filtered 1, pages 8; inserted 2, updated 1, unchanged 3; deleted 1")
			set := must.Get(state.NewSets(w.files, w.clock.Now).Current(t.Context(), "ids"))
			if set.Len != int64(len(records)) {
				t.Errorf("the set has %d rows", set.Len)
			}
		})
	}
}

func TestAColumnThatBecomesTextDoublesNoRow(t *testing.T) {
	const keyedBy = `"writeMode": "update", "batchSize": 1, "swap": true, "createTable": true, "primaryKey": `
	for name, c := range map[string]struct{ schema, writer, reader, transformer string }{
		"a NULL in a unique key": {
			schema: "CREATE TABLE items (id INT, UNIQUE (id))", writer: byName + `, "swap": true, "newColumns": "add"`, reader: `["*"]`,
		},
		"a request's end in the key": {
			writer: keyedBy + `["n", "until"], "column": ["until", "*"]`, reader: `["until", "*"], "requestParams": {"since": "2027-01-01T00:00:00Z", "until": "` + runTime + `"}`,
		},
		"a window's end in the key": {
			writer: keyedBy + `["n", "until"], "column": ["until", "*"]`,
			reader: `[{"name": "until", "value": "${window.end}"}, "*"], ` + inWindows + `, "from": "2027-03-01T00:00:00Z"}`,
		},
		"a random key": {
			writer: keyedBy + `["u"], "column": ["n", "u", "*"]`, reader: `["n", "id", "*"]`,
			transformer: `"transformer": {"transformSql": "SELECT n, UUID() AS u FROM t"},`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newMirror(t, c.schema, c.writer)
			w.reader, w.transformer = byCursor+`, "column": `+c.reader, c.transformer
			records := []string{`{"n":1,"id":null,"paid":true}`, `{"n":2,"id":2,"paid":true}`, `{"n":3,"id":3,"paid":"soon"}`}
			w.put(records[:2]...)
			result := w.put(records...)
			w.want("SELECT n FROM items ORDER BY n", "1 2 3")
			w.noted(result, "column paid was widened", notRespelled)
		})
	}
}

func TestAColumnThatBecomesTextMakesNoRecordDirtyTwice(t *testing.T) {
	w := newMirror(t, "CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(3))", byName+`, "newColumns": "add"`)
	w.put(`{"id":1,"paid":true}`)
	asked := 0
	w.answer(func(out http.ResponseWriter, r *http.Request) {
		asked++
		w.list(out, r, strings.Fields(fmt.Sprintf(`{"id":1,"paid":true} {"id":2,"name":"long","at":%d} {"id":null,"at":%[1]d} {"id":3,"paid":"soon"}`, asked)))
	})
	w.wantDirty(w.ok(w.try()), 2)
	w.want("SELECT id, paid FROM items ORDER BY id", "1|true 3|soon")
}

func TestAKeyThatTheAPIMakesAnewDoublesNoRow(t *testing.T) {
	w := newTokenMirror(t, "", creates+`, "swap": true`)
	w.put(`{"id":"a","paid":true}`)
	w.serveTwoReads(`{"id":"a","paid":true} {"id":"b","paid":"soon"}`, `{"id":"c","paid":true} {"id":"d","paid":"soon"}`)
	result := w.ok(w.try())
	w.want("SELECT id FROM items ORDER BY id", "a b")
	w.noted(result, notRespelled)
}

func TestARecordThatIsDirtyForANewCauseIsReported(t *testing.T) {
	const schema = "CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(3), n INT, CHECK (n <> 1), CHECK (n <> 2))"
	for name, c := range map[string]struct{ first, second string }{
		"another column":     {`"name":"long"`, `"n":"x"`},
		"another constraint": {`"n":1`, `"n":2`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newTokenMirror(t, schema, byName+`, "newColumns": "add"`)
			w.put(`{"id":1,"paid":true}`)
			list := `{"id":1,` + c.first + `} {"id":1,%s} {"id":2,"paid":"soon"}`
			w.serveTwoReads(fmt.Sprintf(list, `"paid":true`), fmt.Sprintf(list, c.second))
			result := w.ok(w.try())
			w.wantDirty(result, 2)
			w.noted(result, notRespelled)
		})
	}
}

func TestARecordThatOnlyTheSecondReadHasIsCountedOnce(t *testing.T) {
	const (
		first  = `{"id":1,"paid":true} {"id":3,"paid":true} {"id":4,"paid":"soon"} {"id":5,"paid":true}`
		second = `{"id":1,"paid":true} {"id":3,"paid":true} {"id":4,"paid":"soon"} {"id":2,"paid":false} {"id":5,"paid":true}`
	)
	for writer, split := range map[string]string{`"deletes": {}`: "inserted 2, updated 1, unchanged 2", `"swap": true`: "inserted 5, updated 0, unchanged 0"} {
		for stopAt := range 8 {
			t.Run(fmt.Sprint(writer, ", stopped at commit ", stopAt), func(t *testing.T) {
				w := newTokenMirror(t, "", creates+", "+writer)
				w.pageSize = 2
				w.put(numbered(1, 3, `{"id":#,"paid":true}`)...)
				w.serveTwoReads(first, second)
				w.next().Claim.Fence++
				ctx, crash := context.WithCancel(t.Context())
				defer crash()
				env, commits := w.env(), 0
				env.Progress = func(tally.Result) {
					if commits++; commits == stopAt+2 { // With no commit, the next claim would start at the first page and get the second list.
						crash()
					}
				}
				result, err := pipeline.Execute(ctx, w.last, env)
				if err != nil {
					result = w.ok(w.resume())
				}
				w.want("SELECT id, paid FROM items ORDER BY id", "1|true 2|false 3|true 4|soon 5|true")
				w.wantCounts(result, "read 5, written 5, dirty 0, filtered 0, pages 3; "+split)
				w.noted(result, respelled)
			})
		}
	}
}

func TestAColumnThatBecomesTextInTheSecondReadIsNotSaidToBeRespelled(t *testing.T) {
	w := newTokenMirror(t, "", creates)
	const old = `{"id":1,"paid":true,"sent":true}`
	w.put(old)
	w.serveTwoReads(old+` {"id":2,"paid":"soon"}`, old+` {"id":2,"paid":"soon","sent":"soon"}`)
	result := w.ok(w.try())
	w.want("SELECT paid, sent FROM items ORDER BY id", "true|1 soon|soon")
	w.noted(result, notRespelled)
}

func TestLoadingRecordsAgainHelpsNoRunPastAGuard(t *testing.T) {
	few := append(numbered(1, 5, `{"id":#,"paid":true}`), `{"id":6,"paid":"soon"}`)
	t.Run("maxShrink", func(t *testing.T) {
		w := newTokenMirror(t, "", creates+`, "swap": true`)
		w.put(numbered(1, 20, `{"id":#,"paid":true}`)...)
		w.serve(few)
		w.refuses("the source sent 6 records")
	})
	t.Run("errorLimit.percentage", func(t *testing.T) {
		w := newTokenMirror(t, "CREATE TABLE items (id INT PRIMARY KEY, n INT)", byName+`, "newColumns": "add"`)
		w.put(few[0])
		w.serveTwoReads(strings.Join(few, " "), strings.Join(append(numbered(1, 3, `{"id":#,"n":"x"}`), few[3:]...), " "))
		w.next().Job.Sync.Limit.Fraction = new(0.3)
		_, err := w.resume()
		w.says(fmt.Sprint(err), "3 of the 9 records read are dirty")
	})
}

func TestRowsAreRespelledAfterAPreSQLThatClearsAPart(t *testing.T) {
	w := newTokenMirror(t, "", creates+`, "preSql": ["DELETE FROM items WHERE id < 9"]`)
	w.put(`{"id":1,"paid":true}`, `{"id":9,"paid":null}`)
	w.put(`{"id":1,"paid":true}`, `{"id":2,"paid":"soon"}`)
	w.want("SELECT id, paid FROM items ORDER BY id", "1|true 2|soon 9|NULL")
}

func TestAnUpsertKeepsTheNewRecordsOfItsSecondRead(t *testing.T) {
	w := newTokenMirror(t, "CREATE TABLE items (id INT PRIMARY KEY, n INT)", byName+`, "newColumns": "add"`)
	w.put(`{"id":1,"paid":true}`)
	w.serveTwoReads(`{"id":2,"paid":true} {"id":3,"paid":"soon"}`, `{"id":4,"paid":true} {"id":5,"paid":true} {"id":6,"n":"x"}`) // As a queue does.
	result := w.ok(w.try())
	w.want("SELECT id FROM items ORDER BY id", "1 2 3 4 5")
	w.wantCounts(result, "read 5, written 4, dirty 1, filtered 0, pages 2; inserted 4, updated 0, unchanged 0")
	w.noted(result, notRespelled)
}

func TestAnUpsertDoublesNoRowWhoseKeyIsNotTheRecordsOwn(t *testing.T) {
	const writer = `"writeMode": "update", "batchSize": 1, "createTable": true, "primaryKey": ["n", "u"], "column": ["n", "u", "*"]`
	for name, c := range map[string]struct{ reader, transformer string }{
		"computed": {byCursor + `, "column": ["n", "id", "*"]`, `"transformer": {"transformSql": "SELECT n, UUID() AS u FROM t"},`},
		"asked for": {reader: byCursor + `, "column": ["n", "u", "*"], "requestParams": {"u": "` + runTime + `"},
			"redisParamsConfig": {"isEnable": true, "paramsKey": "ids", "column": ["n"]}`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newMirror(t, "", writer)
			w.reader, w.transformer = c.reader, c.transformer
			w.put(`{"n":1,"id":1,"paid":true}`)
			w.put(`{"n":2,"id":2,"paid":true}`, `{"n":3,"id":3,"paid":"soon"}`)
			w.want("SELECT n FROM items ORDER BY n", "1 2 3")
		})
	}
}
