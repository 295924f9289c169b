package mirror_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"ferry/localstack/must"
	"ferry/shared/data/dirty"
)

const upsert = `"writeMode": "update"`

func TestOnlyTheJobsOwnParametersFillAColumn(t *testing.T) {
	for name, test := range map[string]struct{ path, paging string }{
		"a size parameter": {"/?shop=a", `{"type": "page", "pageParam": "page", "sizeParam": "size", "size": 100}`},
		"a placeholder":    {"/?shop=a&page=${page}&size=${pageSize}", `{"type": "page", "size": 100}`},
		"a next link":      {"/?shop=a", `{"type": "link"}`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "CREATE TABLE items (id INT PRIMARY KEY, size INT, page INT, shop TEXT)", `"column": ["*"]`)
			w.path, w.reader = test.path, `"resultChannel": "data", "column": ["id", "size", "page", "shop"], "pagination": `+test.paging
			w.answer(func(out http.ResponseWriter, r *http.Request) {
				switch r.FormValue("page") {
				case "", "1":
					out.Header().Set("Link", `</?shop=a&page=2&size=100>; rel="next"`)
					fmt.Fprint(out, `{"data":[{"id":1,"size":7}]}`)
				case "2":
					fmt.Fprint(out, `{"data":[{"id":2}]}`)
				default:
					fmt.Fprint(out, `{"data":[]}`)
				}
			})
			w.load()
			w.want("SELECT * FROM items", "1|7|NULL|a 2|NULL|NULL|a")
		})
	}
}

func TestARenamedFieldIsRedThoughARecordLackedIt(t *testing.T) {
	w := newWorld(t, items, upsert)
	w.pageSize = 1000
	w.load(named(1, 4999), []string{`{"id":5000}`})
	w.serve(numbered(1, 5000, `{"id":#,"title":"n#"}`))
	w.fails(`had the field "name"`, "nearest fields: title")
	w.serve(numbered(1, 5000, `{"id":#}`))
	w.fails(`had the field "name"`)
	w.want("SELECT COUNT(name) FROM items", "4999")
}

func TestAFieldThatTheFirstRecordsAlwaysLackIsNotRenamed(t *testing.T) {
	w := newWorld(t, items, upsert)
	w.pageSize = 1
	for range 2 {
		w.load(numbered(1, 51, `{"id":#}`), named(52, 520))
	}
}

func TestSparseRecordsDoNotFailASmallIncrementalRun(t *testing.T) {
	w := newWorld(t, items, upsert)
	w.path, w.reader = "/?since=${cursor}", w.reader+`, "incremental": {"field": "id", "start": 0}`
	w.load(named(1, 100))
	w.load([]string{`{"id":101}`})
	w.serve(numbered(102, 104, `{"id":#,"title":"n#"}`))
	w.fails(`had the field "name"`)
}

func TestChangesMayAllLackAFieldThatSomeRecordsAlwaysDid(t *testing.T) {
	w := newWorld(t, items, upsert)
	w.path, w.reader = "/?since=${cursor}", w.reader+`, "incremental": {"field": "id", "start": 0, "fullRead": "7d"}`
	w.load(named(1, 299), []string{`{"id":300}`})
	w.serve(numbered(301, 500, `{"id":#,"title":"n#"}`))
	w.fails(`had the field "name"`, "nearest fields: title")
	w.noted(w.load(numbered(301, 500, `{"id":#}`)), `column "name" is in none of the 200 records`)

	// A full read does not empty the column.
	w.clock.Advance(7 * 24 * time.Hour)
	w.serve(numbered(1, 500, `{"id":#}`))
	w.fails(`had the field "name"`)
}

func TestChangesMayNotAllLackAFieldThatEveryRecordHad(t *testing.T) {
	w := newWorld(t, items, upsert)
	w.path, w.reader = "/?since=${cursor}", w.reader+`, "incremental": {"field": "id", "start": 0}`
	w.load(named(1, 300))
	w.serve(numbered(301, 500, `{"id":#}`))
	w.fails(`had the field "name"`)
}

func TestAFieldWhoseParentIsEmptyIsNotRenamed(t *testing.T) {
	for name, c := range map[string]struct{ path, full, empty, renamed string }{
		"null":          {"a.n", `{"n":"x"}`, "null", `{"m":"x"}`},
		"null above":    {"a.b.n", `{"b":{"n":"x"}}`, "null", `{"c":{"n":"x"}}`},
		"an empty list": {"a.0.n", `[{"n":"x"}]`, "[ ]", `[{"m":"x"}]`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, items, upsert)
			w.reader = byCursor + `, "column": ["id", "` + c.path + `"]`
			w.load(numbered(1, 300, `{"id":#,"a":`+c.full+`}`))
			empty := numbered(1, 300, `{"id":#,"a":`+c.empty+`}`)
			w.serve(empty[:250], numbered(251, 300, `{"id":#,"a":`+c.renamed+`}`))
			w.fails(`had the field "` + c.path + `"`)
			w.load(empty)
			w.want("SELECT COUNT(name) FROM items", "0")
		})
	}
}

func TestTheElementsOfALargeArrayDoNotEachCarryIt(t *testing.T) {
	w := newWorld(t, "CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(20), parent INT)", `"column": ["*"]`)
	w.reader = byCursor + `, "each": "body.lines", "column": ["id", "parent(body.name)", "parent(id)"]`
	lines := strings.Join(append(numbered(1, 29_000, `{"id":#}`), numbered(1, 1000, `{"id":"x#"}`)...), ",")
	result := w.load([]string{`{"body":{"lines":[` + lines + `],"name":"big"},"spare":true,"id":7}`})
	w.want("SELECT COUNT(*), MIN(name), MIN(parent) FROM items", "29000|big|7")
	n := 0
	for stored, err := range dirty.Read(t.Context(), w.files, result.DirtyLog) {
		must.Do(t, err)
		if n++; string(stored.Parent) != `{"body":{"name":"big"},"spare":true,"id":7}` {
			t.Fatalf("a dirty record's parent is %.100s", stored.Parent)
		}
	}
	if n != 1000 {
		t.Errorf("%d dirty records are stored", n)
	}
}
