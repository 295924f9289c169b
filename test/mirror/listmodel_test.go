package mirror_test

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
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

// history is one list, whose records gain a field that changes its kind.
type history struct {
	*trial
	extras map[int]string // Each record's field x, as JSON, if it has one.
	ids    int
	kinds  []string // Those that x has yet to take. A change gives it the first.
}

func newHistory(t *testing.T, seed int) *history {
	h := &history{trial: newTrial(t, seed, "CREATE TABLE items (id INT PRIMARY KEY, v INT, deleted_at DATETIME)"), extras: map[int]string{}, ids: 60, kinds: []string{""}}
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

func (h *history) reply(out http.ResponseWriter, r *http.Request) {
	if h.changesNow() {
		h.change(true)
	}
	struck := h.strikes()
	if struck && h.random.IntN(2) == 0 {
		out.WriteHeader(http.StatusBadRequest)
		return
	}
	var records []string
	for _, id := range slices.Sorted(maps.Keys(h.versions)) {
		if id > number(r, "after") && h.versions[id] >= number(r, "since") {
			records = append(records, strings.Replace(fmt.Sprintf(`{"id":%d,"v":%d,"x":%s}`, id, h.versions[id], h.extras[id]), `,"x":}`, "}", 1))
		}
	}
	size := cmp.Or(number(r, "size"), h.pageSize)
	from := min(number(r, "offset")+max(number(r, "page")-1, 0)*size, len(records))
	total := ""
	if r.Form.Has("size") {
		total = fmt.Sprintf(`"total":%d,`, len(records))
	}
	if struck && (r.Form.Has("after") || total != "") { // The page is empty, this once. With no total, an empty first page is an empty list.
		size = 0
	}
	fmt.Fprintf(out, `{%s"data":[%s]}`, total, strings.Join(records[from:min(from+size, len(records))], ","))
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

// troubledRun makes a run while the source changes.
func (h *history) troubledRun() {
	h.meddle()
	h.mu.Lock()
	for range h.random.IntN(h.ids / 4) {
		h.change(true)
	}
	if len(h.kinds) > 1 { // Some records have the new kind now, and some get it during the run.
		h.kinds = h.kinds[1:]
		h.change(false)
	}
	clear(h.touched)
	h.mu.Unlock()
	h.runWithFaults(h.path != "")
}

func TestAfterAnyHistoryAQuietRunMakesTheTableEqualItsSource(t *testing.T) {
	forEachSeed(t, func(t *testing.T, seed int) {
		h := newHistory(t, seed)
		for range 4 {
			h.troubledRun()
		}
		h.runQuietly()
		h.wantExtras()
	})
}
