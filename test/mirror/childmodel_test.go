package mirror_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	orderIDs = 12
	lineIDs  = 40
	byKeyset = `"resultChannel": "data", "pagination": {"type": "keyset", "cursorParam": "after", "recordPath": "id"}`
)

// orderBook is orders with lines, which are the table's records. A line can move to another order, and a deleted one can stay as a flag.
type orderBook struct {
	*trial
	orders  map[int]int // The version of each, which rises when its lines change.
	orderOf map[int]int // Of each line, flagged or not.
	refused int         // An order that does not list its lines during this run, or 0.
	flags   bool
	nested  bool // The lines are inside the order, so none is refused.
}

func newOrderBook(t *testing.T, seed int) *orderBook {
	b := &orderBook{
		trial:  newTrial(t, seed, "CREATE TABLE items (id INT PRIMARY KEY, v INT, order_id INT, deleted_at DATETIME)"),
		orders: map[int]int{}, orderOf: map[int]int{}, nested: seed%3 == 0, flags: seed%5 < 2,
	}
	b.pageSize, b.path = 4, "/"
	b.reader = byKeyset + `, "column": ["id", "v", "parent(id)"], `
	if b.nested {
		b.reader += `"each": "lines"`
	} else {
		b.reader += `"onReply": [{"status": 409, "then": "skip"}, {"status": 404, "then": "skip"}], "child": {"httpUrl": "` + b.url + `/orders/${parent.id}", ` + byKeyset + `}`
	}
	if seed/2%2 == 1 {
		b.path, b.reader = "/?since=${cursor}", b.reader+`, "incremental": {"field": "v", "start": 0, "fullRead": "2h"}`
	}
	deletes := []string{`"where": "TRUE"`, `"column": "deleted_at"`}[seed%2]
	if b.flags {
		deletes += `, "when": "gone"`
	}
	b.writer = fmt.Sprintf(`%s, "column": ["id", "v", "order_id"], "batchSize": 5, "deletes": {%s}`, upsert, deletes)
	for range lineIDs {
		b.putLine(1+b.random.IntN(lineIDs), 1+b.random.IntN(orderIDs))
	}
	b.answer(b.reply)
	return b
}

// touch notes a change to a line, and so to its order.
func (b *orderBook) touch(line int) {
	b.version++
	b.touched[line] = true
	if order, ok := b.orderOf[line]; ok {
		b.orders[order] = b.version
	}
}

func (b *orderBook) putLine(line, order int) {
	b.touch(line)
	b.orderOf[line] = order
	b.touch(line)
	b.versions[line] = b.version
}

func (b *orderBook) dropLine(line int, flagged bool) {
	b.touch(line)
	if delete(b.versions, line); !flagged {
		delete(b.orderOf, line)
	}
}

func (b *orderBook) change() {
	line, order := 1+b.random.IntN(lineIDs), 1+b.random.IntN(orderIDs)
	switch n := b.random.IntN(10); {
	case n == 0:
		for _, line := range b.linesOf(order) {
			b.dropLine(line, false)
		}
		delete(b.orders, order)
	case n < 3:
		b.dropLine(line, b.flags)
	case n < 6 && b.orderOf[line] != 0:
		b.putLine(line, b.orderOf[line])
	default:
		b.putLine(line, order)
	}
}

func (b *orderBook) linesOf(order int) []int {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(b.orderOf)), func(line int) bool { return b.orderOf[line] != order })
}

func (b *orderBook) lineRecords(order, after int) (records []string) {
	for _, line := range b.linesOf(order) {
		if line > after {
			records = append(records, fmt.Sprintf(`{"id":%d,"v":%d,"gone":%t}`, line, b.versions[line], b.versions[line] == 0))
		}
	}
	return records
}

func (b *orderBook) reply(out http.ResponseWriter, r *http.Request) {
	if b.changesNow() {
		b.change()
	}
	var records []string
	switch order, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/orders/")); {
	case b.strikes():
		out.WriteHeader(http.StatusBadRequest)
	case order == 0:
		for _, id := range slices.Sorted(maps.Keys(b.orders)) {
			if id > number(r, "after") && b.orders[id] >= number(r, "since") {
				records = append(records, fmt.Sprintf(`{"id":%d,"v":%d,"lines":[%s]}`, id, b.orders[id], strings.Join(b.lineRecords(id, 0), ",")))
			}
		}
	case b.orders[order] == 0:
		out.WriteHeader(http.StatusNotFound)
	case order == b.refused:
		out.WriteHeader(http.StatusConflict)
	default:
		records = b.lineRecords(order, number(r, "after"))
	}
	fmt.Fprintf(out, `{"data":[%s]}`, strings.Join(records[:min(b.pageSize, len(records))], ","))
}

// troubledRun makes a run while the source changes, in which an order may be skipped.
func (b *orderBook) troubledRun() {
	b.mu.Lock()
	for range b.random.IntN(8) {
		b.change()
	}
	clear(b.touched)
	if b.refused = 0; !b.nested && b.random.IntN(3) == 0 {
		b.refused = 1 + b.random.IntN(orderIDs)
	}
	for _, line := range b.linesOf(b.refused) { // One that has moved here is seen only to have left its order.
		b.touched[line] = len(b.Rows(fmt.Sprintf("SELECT id FROM items WHERE id = %d AND order_id <> %d", line, b.refused))) > 0
	}
	b.mu.Unlock()
	b.runWithFaults(b.path != "/" || b.refused != 0)
}

func TestAfterAnyHistoryAQuietRunMakesChildRowsEqualTheirSource(t *testing.T) {
	forEachSeed(t, func(t *testing.T, seed int) {
		b := newOrderBook(t, seed)
		for range 4 {
			b.troubledRun()
		}
		b.mu.Lock()
		b.refused = 0
		b.mu.Unlock()
		b.runQuietly()
	})
}
