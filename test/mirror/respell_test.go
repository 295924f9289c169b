package mirror_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"ferry/localstack/must"
	"ferry/shared/data/state"
)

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
			w.noted(w.ok(result, err), "loaded and counted twice")
			w.want("SELECT id, paid FROM items ORDER BY id", "1|true 2|false 4|soon 5|false")
			if result.Dirty != 1 || result.Inserted != 2 || result.Deleted != 1 {
				t.Errorf("the counts are %v", result.Counts)
			}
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
			w.noted(w.put(records...), "column paid was widened")
			w.want("SELECT n FROM items ORDER BY n", "1 2 3")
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
