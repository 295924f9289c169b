package mirror_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"ferry/localstack/mysqld"
)

const (
	lines    = "CREATE TABLE items (order_id INT, sku VARCHAR(9), PRIMARY KEY (order_id, sku))"
	allLines = "SELECT CONCAT(order_id, sku) FROM items ORDER BY 1"
)

// shop has orders, whose lines are in each and also at a path of their own. An order with the line "!" refuses to list them.
type shop struct {
	lines   map[int]string // One letter for each line.
	changed []int          // What a request with a cursor gets.
}

func (s *shop) skus(order int) (records []string) {
	for _, sku := range s.lines[order] {
		records = append(records, fmt.Sprintf(`{"sku":"%c"}`, sku))
	}
	return records
}

func (s *shop) open(w *world) {
	w.answer(func(out http.ResponseWriter, r *http.Request) {
		var order int
		if _, err := fmt.Sscanf(r.URL.Path, "/orders/%d", &order); err == nil {
			if s.lines[order] == "!" {
				out.WriteHeader(http.StatusConflict)
			}
			w.list(out, r, s.skus(order))
			return
		}
		var orders []string
		for order := range 10 {
			if _, exists := s.lines[order]; exists && (r.FormValue("since") <= "0" || slices.Contains(s.changed, order)) {
				orders = append(orders, fmt.Sprintf(`{"id":%d,"lines":[%s]}`, order, strings.Join(s.skus(order), ",")))
			}
		}
		w.list(out, r, orders)
	})
}

func childReader(w *world) string {
	return byCursor + `, "column": ["parent(id)", "sku"], "child": {"httpUrl": "` + w.url + `/orders/${parent.id}", "resultChannel": "data"}`
}

func TestRowsGoWhenTheyLeaveTheirParentOrItGoes(t *testing.T) {
	for _, kind := range []string{"child", "each"} {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t, lines, removing+`, "column": ["*"]`)
			if w.reader = childReader(w); kind == "each" {
				w.reader = byCursor + `, "column": ["parent(id)", "sku"], "each": "lines"`
			}
			s := &shop{lines: map[int]string{1: "abc", 2: "ab", 3: "a", 4: "ab", 5: "ab"}}
			s.open(w)
			w.load()
			s.lines[1], s.lines[2] = "ac", ""
			delete(s.lines, 3)
			w.deleted(w.load(), 4)
			w.want(allLines, "1a 1c 4a 4b 5a 5b")
			w.wantNoDiff()
		})
	}
}

func TestASkippedParentKeepsItsRows(t *testing.T) {
	const skips = `, "onReply": [{"status": 409, "then": "skip"}]`
	w := newWorld(t, lines, removing+`, "column": ["*"]`)
	w.reader = childReader(w)
	s := &shop{lines: map[int]string{1: "abc", 2: "ab", 3: "a", 4: "ab"}}
	s.open(w)
	w.load()
	s.lines[1], s.lines[2] = "ac", "!"
	delete(s.lines, 3)
	w.fails("HTTP 409")
	w.wantRows(8)

	w.reader += skips
	w.deleted(w.load(), 2)
	w.want(allLines, "1a 1c 2a 2b 4a 4b")
	w.wantNoDiff()
	w.says(fmt.Sprint(w.diff().Notes), "the rows of 1 skipped parents or slices were not compared", "HTTP 409")
}

// Each line is a request of its own here, so an order that is skipped is two levels above the rows.
func TestASkippedGrandparentKeepsOnlyItsOwnRows(t *testing.T) {
	w := newWorld(t, "CREATE TABLE items (sku VARCHAR(9), order_id INT, PRIMARY KEY (order_id, sku))", removing+`, "column": ["sku", "order_id"]`)
	w.reader = byCursor + `, "column": ["parent(sku)", "constant(${parent.parent.id})"], "onReply": [{"status": 409, "then": "skip"}],
		"child": {"httpUrl": "` + w.url + `/orders/${parent.id}", "resultChannel": "data",
			"child": {"httpUrl": "` + w.url + `/orders/4?sku=${parent.sku}", "resultChannel": "data"}}`
	s := &shop{lines: map[int]string{1: "abc", 2: "ab", 3: "ab", 4: "a"}}
	s.open(w)
	w.load()
	s.lines[1], s.lines[2] = "ac", "!"
	delete(s.lines, 3)
	w.deleted(w.load(), 3)
	w.want(allLines, "1a 1c 2a 2b 4a")
	w.wantNoDiff()
}

func TestWithNoColumnForTheParentASkipStopsAllDeletes(t *testing.T) {
	w := newWorld(t, "CREATE TABLE items (sku CHAR(1) PRIMARY KEY)", removing+`, "column": ["sku"]`)
	w.reader = strings.Replace(childReader(w), `"parent(id)", `, "", 1) + `, "onReply": [{"status": 409, "then": "skip"}]`
	s := &shop{lines: map[int]string{1: "abc", 2: "de"}}
	s.open(w)
	w.load()
	s.lines[1], s.lines[2] = "ac", "!"
	result := w.load()
	w.deleted(result, 0)
	w.says(strings.Join(result.Notes, "\n"), "no column says which rows are its own")
}

func TestAnIncrementalRunAnswersOnlyForTheParentsThatItReads(t *testing.T) {
	for _, kind := range []string{"child", "each"} {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t, lines, removing+`, "column": ["*"]`)
			if w.reader = childReader(w); kind == "each" {
				w.reader = byCursor + `, "column": ["parent(id)", "sku"], "each": "lines"`
			}
			w.path, w.reader = "/?since=${cursor}", w.reader+`, "incremental": {"field": "id", "start": 0, "fullRead": "1d"}`
			s := &shop{lines: map[int]string{1: "abc", 2: "ab", 3: "a", 4: "ab", 5: "ab"}}
			s.open(w)
			w.load()
			s.lines[1], s.lines[2], s.changed = "ac", "", []int{1, 2}
			delete(s.lines, 3)
			w.deleted(w.load(), 3)
			w.want(allLines, "1a 1c 3a 4a 4b 5a 5b")
			w.clock.Advance(24 * time.Hour)
			w.deleted(w.load(), 1)
			w.wantNoDiff()
		})
	}
}

func TestEachAccountAnswersForItsOwnRows(t *testing.T) {
	w := newWorld(t, lines+"; CREATE TABLE shops (id INT); INSERT INTO shops VALUES (1), (2), (3), (4)", removing+`, "column": ["*"]`)
	w.path, w.reader = "/orders/${shop.id}", byCursor+`, "column": [{"name": "shop", "value": "${shop.id}"}, "sku"],
		"forEach": {"shop": {"sql": "SELECT id FROM shops"}}, "onReply": [{"status": 409, "then": "skip"}]`
	s := &shop{lines: map[int]string{1: "abc", 2: "ab", 3: "a", 4: "ab"}}
	s.open(w)
	w.load()
	s.lines[1], s.lines[2] = "ac", "!"
	w.Exec("DELETE FROM shops WHERE id = 3")
	w.deleted(w.load(), 2)
	w.want(allLines, "1a 1c 2a 2b 4a 4b")
}

func TestARedRunKeepsTheCursorsOfAccountsWhoseDeletesAreStillDue(t *testing.T) {
	w := newWorld(t, items, upsert+`, "deletes": {"when": "gone"}`)
	w.path, w.reader = "/${shop}?since=${cursor}", w.reader+`, "forEach": {"shop": {"values": ["a", "b"]}}, "incremental": {"field": "at", "start": 0}`
	changes, broken := []string{`{"id":1,"name":"n","at":1}`, `{"id":2,"name":"n","at":2}`}, false
	w.answer(func(out http.ResponseWriter, r *http.Request) {
		switch since := int(r.FormValue("since")[0] - '0'); {
		case r.URL.Path == "/a":
			w.list(out, r, changes[since:])
		case broken:
			out.WriteHeader(http.StatusBadRequest)
		default:
			w.list(out, r, nil)
		}
	})
	w.load()
	changes, broken = append(changes, `{"id":1,"gone":true,"at":3}`), true
	w.fails("HTTP 400")
	broken = false
	w.deleted(w.load(), 1)
}

func TestRowsGoWithAParentThatTheAPIFlagsAsDeleted(t *testing.T) {
	const incremental = `, "incremental": {"field": "v", "start": 0}`
	for name, c := range map[string]struct{ path, reader, visit string }{
		"all are listed":       {path: "/"},
		"changes are listed":   {path: "/?since=${cursor}", reader: incremental},
		"changes are followed": {path: "/?since=${cursor}", reader: incremental, visit: `, "changed": true`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, lines+"; CREATE TABLE orders (id INT PRIMARY KEY)", removing+`, "column": ["*"]`)
			orders := numbered(1, 3, `{"id":#,"v":#}`)
			w.answer(func(out http.ResponseWriter, r *http.Request) {
				switch {
				case r.URL.Path == "/" && r.FormValue("since") > "0":
					w.list(out, r, orders[2:])
				case r.URL.Path == "/":
					w.list(out, r, orders)
				case r.URL.Path == "/orders/3" && strings.Contains(orders[2], "gone"):
					out.WriteHeader(http.StatusConflict)
				default:
					w.list(out, r, []string{`{"sku":"a"}`})
				}
			})
			w.path = "/orders/${order.id}"
			w.reader = byCursor + `, "column": [{"name": "order", "value": "${order.id}"}, "sku"], "forEach": {"order": {"set": "orders"` + c.visit + `}}`
			parent := fmt.Sprintf(`{"name": "mysqlwriter", "parameter": {"jdbcUrl": %q, "username": %q, "password": %q, "table": "orders", "column": ["id"], %s,
				"deletes": {"when": "gone"}}}`, w.jdbc, w.user, mysqld.Password, upsert)
			for _, step := range [][2]string{{orders[2], "1a 2a 3a"}, {`{"id":3,"v":4,"gone":true}`, "1a 2a"}, {`{"id":3,"v":5}`, "1a 2a 3a"}} {
				w.mu.Lock()
				orders[2] = step[0]
				w.mu.Unlock()
				w.loadParents(c.path, c.reader, parent)
				w.ok(w.try())
				w.want(allLines, step[1])
				w.wantNoDiff()
			}
		})
	}
}
