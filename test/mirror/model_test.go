package mirror_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"ferry/localstack/mysqlproxy"
	"ferry/shared/data/tally"
	"ferry/shared/pipeline"
)

var (
	firstSeed = flag.Int("seed", 0, "the model's first seed")
	histories = flag.Int("histories", 12, "how many seeds the model tries")
)

var pagings = []string{
	`{"type": "keyset", "cursorParam": "after", "recordPath": "id"}`,
	`{"type": "offset", "offsetParam": "offset", "limitParam": "size", "limit": SIZE, "totalPath": "total"}`,
	`{"type": "page", "pageParam": "page", "sizeParam": "size", "size": SIZE, "totalPath": "total"}`,
}

// kindsOfField are what a field may turn into, in which # stands for a number. It is absent at first.
var kindsOfField = [][]string{
	{"", "null", "#", "#.5", `"t#"`},
	{"", "true", "false", "#", `"t#"`},
	{"", "#.25", "true", "null", "#"},
	{"", "#", "null", "#.5", "#"},
	{"", `{"a":#}`, `{"a":#}`, "#", `"t#"`},
	{"", "#", `""`, "#", `"t#"`},
}

// history is a source that changes between any two requests, and the faults that strike its job. The world's lock guards it.
type history struct {
	*world
	random *rand.Rand

	versions map[int]int    // Of each record, by id. They rise with each change.
	extras   map[int]string // Each record's field x, as JSON, if it has one.
	touched  map[int]bool   // Since the last run began.
	ids      int
	version  int
	kinds    []string // Those that x has yet to take. A change gives it the first.

	changes int // So many more may happen during this run.
	faultIn int // So many more requests and statements pass before the next fault.
	stop    chan struct{}
	crash   context.CancelFunc
}

func newHistory(t *testing.T, seed int) *history {
	h := &history{
		world: newWorld(t, "CREATE TABLE items (id INT PRIMARY KEY, v INT, deleted_at DATETIME)", ""), random: rand.New(rand.NewPCG(uint64(seed), 0)),
		versions: map[int]int{}, extras: map[int]string{}, touched: map[int]bool{}, ids: 60, kinds: []string{""},
	}
	if h.pageSize = 7; seed%5 == 4 { // Enough for files of keys.
		h.ids, h.pageSize = 2400, 300
	}
	columns, newColumns := `"column": ["id", "v"]`, ""
	if seed%7%2 == 1 {
		columns, newColumns, h.kinds = `"column": ["*"]`, `, "newColumns": "add"`, kindsOfField[h.random.IntN(len(kindsOfField))]
	}
	h.reader = `"resultChannel": "data", ` + columns + `, "pagination": ` + strings.Replace(pagings[seed%3], "SIZE", strconv.Itoa(h.pageSize), 1)
	h.writer = fmt.Sprintf(`%s, %s, "batchSize": %d, "deletes": %q`, upsert, columns+newColumns, h.pageSize, []string{"remove", "mark"}[seed%2])
	if seed/6%2 == 1 {
		h.path, h.reader = "/?since=${cursor}", h.reader+`, "incremental": {"field": "v", "start": 0, "fullRead": "2h"}`
	}
	for range h.ids {
		h.change(false)
	}
	h.answer(h.reply)
	h.proxied().SetRule(h.statement)
	return h
}

// change adds, updates or deletes a record. One that was deleted may come back.
func (h *history) change(mayDelete bool) {
	id := 1 + h.random.IntN(h.ids)
	h.version++
	h.extras[id] = strings.Replace(h.kinds[0], "#", strconv.Itoa(h.version), 1)
	if h.versions[id], h.touched[id] = h.version, true; mayDelete && h.random.IntN(5) < 2 {
		delete(h.versions, id)
	}
}

func (h *history) strikes() bool {
	h.faultIn--
	return h.faultIn == 0
}

func (h *history) reply(out http.ResponseWriter, r *http.Request) {
	if h.changes > 0 && h.random.IntN(3) == 0 {
		h.changes--
		h.change(true)
	}
	struck := h.strikes()
	if struck && h.random.IntN(2) == 0 {
		out.WriteHeader(http.StatusBadRequest)
		return
	}
	number := func(name string) int {
		n, _ := strconv.Atoi(r.FormValue(name)) // One that is absent counts as 0.
		return n
	}
	var records []string
	for _, id := range slices.Sorted(maps.Keys(h.versions)) {
		if id > number("after") && h.versions[id] >= number("since") {
			records = append(records, strings.Replace(fmt.Sprintf(`{"id":%d,"v":%d,"x":%s}`, id, h.versions[id], h.extras[id]), `,"x":}`, "}", 1))
		}
	}
	size := cmp.Or(number("size"), h.pageSize)
	from := min(number("offset")+max(number("page")-1, 0)*size, len(records))
	total := ""
	if r.Form.Has("size") {
		total = fmt.Sprintf(`"total":%d,`, len(records))
	}
	if struck && (r.Form.Has("after") || total != "") { // The page is empty, this once. With no total, an empty first page is an empty list.
		size = 0
	}
	fmt.Fprintf(out, `{%s"data":[%s]}`, total, strings.Join(records[from:min(from+size, len(records))], ","))
}

func (h *history) statement(text string) mysqlproxy.Action {
	h.mu.Lock()
	defer h.mu.Unlock()
	if text != "COMMIT" && !strings.Contains(text, "`items`") || !h.strikes() {
		return mysqlproxy.Pass
	}
	switch h.random.IntN(3) {
	case 0:
		h.crash()
	case 1:
		close(h.stop)
	}
	return []mysqlproxy.Action{mysqlproxy.Pass, mysqlproxy.CutBefore, mysqlproxy.CutAfter}[h.random.IntN(3)]
}

// claim works on the last run once, with at most one fault.
func (h *history) claim(faulty bool) (tally.Result, error) {
	ctx, crash := context.WithCancel(h.t.Context())
	defer crash()
	env := h.env()
	h.mu.Lock()
	if h.faultIn, h.crash, h.stop = 0, crash, make(chan struct{}); faulty {
		h.faultIn = 1 + h.random.IntN(40)
	}
	env.Stop = h.stop
	h.mu.Unlock()
	h.last.Claim.Fence++
	return pipeline.Execute(ctx, h.last, env)
}

// table returns the version of each row that is not marked.
func (h *history) table() map[int]int {
	rows := map[int]int{}
	for _, row := range h.Rows("SELECT id, v FROM items WHERE deleted_at IS NULL") {
		var id, version int
		if _, err := fmt.Sscanf(row, "%d|%d", &id, &version); err != nil {
			h.t.Fatal(err)
		}
		rows[id] = version
	}
	return rows
}

// typeOfExtra is empty if the table has no column x.
func (h *history) typeOfExtra() string {
	return strings.Join(h.Rows("SELECT data_type FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'items' AND column_name = 'x'"), "")
}

// meddle does to the table what people do by hand.
func (h *history) meddle() {
	switch id := 1 + h.random.IntN(h.ids); h.random.IntN(8) {
	case 0:
		h.Exec("UPDATE items SET v = 1 WHERE id = ?", id)
	case 1:
		h.Exec("DELETE FROM items WHERE id = ?", id)
	case 2:
		h.Exec("REPLACE INTO items (id, v) VALUES (?, 1)", h.ids+id)
	case 3:
		if h.typeOfExtra() != "" {
			h.alter("ALTER TABLE items DROP x")
		}
	}
}

// wantExtras compares column x with the source. Text must have the API's spelling.
func (h *history) wantExtras() {
	var want []string
	kind := h.typeOfExtra()
	for _, id := range slices.Sorted(maps.Keys(h.versions)) {
		switch x := h.extras[id]; {
		case x == "", x == "null", x == `""` && kind != "text":
		case x[0] == '{' && kind == "": // It is only in x_a, which the diff compares.
		default:
			want = append(want, fmt.Sprint(id, "|", strings.Trim(x, `"`)))
		}
	}
	value, ok := map[string]string{"": "NULL", "tinyint": "IF(x, 'true', 'false')", "decimal": "x + 0e0"}[kind]
	if !ok {
		value = "x"
	}
	present := map[bool]string{true: "FALSE", false: "x IS NOT NULL"}[kind == ""]
	h.want("SELECT id, "+value+" FROM items WHERE deleted_at IS NULL AND "+present+" ORDER BY id", strings.Join(want, " "))
}

// troubledRun makes a run while the source changes, and resumes it a few times or abandons it.
func (h *history) troubledRun() {
	h.meddle()
	before := h.table()
	h.mu.Lock()
	for range h.random.IntN(h.ids / 4) {
		h.change(true)
	}
	if len(h.kinds) > 1 { // Some records have the new kind now, and some get it during the run.
		h.kinds = h.kinds[1:]
		h.change(false)
	}
	h.changes, h.touched = h.random.IntN(4), map[int]bool{}
	claims := 1 + h.random.IntN(6)
	h.mu.Unlock()
	h.next()
	for range claims {
		result, err := h.claim(true)
		if err != nil {
			continue
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		after := h.table()
		for id, version := range h.versions {
			// An incremental run need not bring back a record that changed during an earlier one, but it must not delete it.
			if _, had := before[id]; !h.touched[id] && (after[id] == 0 && had || after[id] != version && h.path == "") {
				h.t.Fatalf("after green run %s, record %d has version %d, and its row %d", h.last.ID, id, version, after[id])
			}
		}
		if int64(len(after)-len(before)) != result.Inserted+result.Restored-result.Deleted {
			h.t.Fatalf("the table went from %d rows to %d, and the result is %v", len(before), len(after), result.Counts)
		}
		return
	}
}

func TestAfterAnyHistoryAQuietRunMakesTheTableEqualItsSource(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*histories; seed++ {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			h := newHistory(t, seed)
			for range 4 {
				h.troubledRun()
			}
			h.mu.Lock()
			h.changes = 0
			h.mu.Unlock()
			h.clock.Advance(2 * time.Hour)
			h.next().AcceptedRemoval = int64(len(h.table()))
			h.ok(h.claim(false))
			if table := h.table(); !maps.Equal(table, h.versions) {
				t.Fatalf("the table has %d rows and the source %d records:\n%.300v\n%.300v", len(table), len(h.versions), fmt.Sprint(table), fmt.Sprint(h.versions))
			}
			h.wantExtras()
			h.wantNoDiff()
		})
	}
}
