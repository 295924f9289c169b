package chaos

import (
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

const (
	records   = 720
	pageSize  = 60 // Two pages make a batch, which is enough rows for LOAD DATA.
	groups    = 4
	nameWidth = 20

	unwanted = 7  // The quantity that jobs filter out.
	refused  = -1 // The quantity that only MySQL knows to be wrong.

	moved = 255 // The id of a record that a first read may miss.
)

// item is a record of the API.
type item struct {
	ID       int    `json:"id"`
	Key      int    `json:"k"`
	Name     string `json:"name"`
	Quantity any    `json:"qty"`
	Unmapped bool   `json:"unmapped"` // Gives each job's first run something to note.
	Late     any    `json:"late,omitempty"`
}

// lateValue is that of a field which the first items lack, and which is a number or a boolean before it is text.
func lateValue(id int, boolean bool) any {
	switch {
	case id > 600:
		return fmt.Sprint("t", id)
	case id > 380 && boolean: // No batch has both, so the same rows are respelled wherever the batches end.
		return nil
	case id > 240 && boolean:
		return id%2 == 0
	case id > 240:
		return id
	}
	return nil
}

func newItem(id int) item {
	it := item{ID: id, Key: id % 500, Name: fmt.Sprintf("é\t'👑\\%d", id), Quantity: id % 50}
	switch {
	case id%97 == 0:
		it.Quantity = "n/a"
	case id%43 == 0:
		it.Name = strings.Repeat("x", nameWidth+1)
	case id == 333, id == 610:
		it.Quantity = refused
	case id%240 > 0 && id%240 < 3 && id > 240:
		it.Key = id - 100 // Also in the batch before, which may be in flight.
	}
	return it
}

func (it item) loads() bool {
	return it.Quantity != unwanted && it.Quantity != refused && it.Quantity != "n/a" && len(it.Name) <= nameWidth
}

func itemsBetween(after, last int) []item {
	items := []item{}
	for id := after + 1; id <= last; id++ {
		items = append(items, newItem(id))
	}
	return items
}

// api adds to serveItems what depends on the requests before.
type api struct {
	polls, strictRequests atomic.Int64
	hidesMoved            atomic.Bool // Until a second read begins.
	late                  bool        // Items have that field.
	respells              bool
}

func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch strict := r.FormValue("strict") != ""; {
	case r.URL.Path == "/exports":
		fmt.Fprint(w, `{"id": 7}`)
	case r.URL.Path == "/exports/7" && a.polls.Add(1) == 1:
		fmt.Fprint(w, `{"url": null}`)
	case r.URL.Path == "/exports/7":
		fmt.Fprintf(w, `{"url": "/items.csv.gz?sig=poll-%d"}`, a.polls.Load())
	case r.URL.Path == "/items.csv.gz":
		serveFile(w)
	case strict && r.FormValue("group") == "0":
		http.Error(w, "no such group", http.StatusConflict)
	case strict && a.strictRequests.Add(1) == 2:
		fmt.Fprint(w, `{"busy": true, "items": []}`)
	default:
		a.serveItems(w, r)
	}
}

// serveFile pads the rows, so that the file is read in parts of about two pages' records.
func serveFile(w io.Writer) {
	file := gzip.NewWriter(w)
	defer file.Close()
	rows := [][]string{{"id", "k", "name", "qty", "unmapped"}}
	for _, it := range itemsBetween(0, records) {
		rows = append(rows, []string{strconv.Itoa(it.ID), strconv.Itoa(it.Key), it.Name, fmt.Sprint(it.Quantity), strings.Repeat("x", 2000)})
	}
	_ = csv.NewWriter(file).WriteAll(rows) // The runner may have been killed.
}

// serveItems answers every kind of paging at once.
func (a *api) serveItems(w http.ResponseWriter, r *http.Request) {
	number := func(name string) int {
		n, _ := strconv.Atoi(r.FormValue(name)) // One that is absent counts as 0.
		return n
	}
	first, last := number("since"), records
	if r.FormValue("asOf") == "0200" {
		last = records / 2
	}
	// Records with one key have ids a multiple of 100 apart, and so are in one slice. Slices may be loaded in any order.
	list := slices.DeleteFunc(itemsBetween(first, last), func(it item) bool {
		return it.ID == moved && a.hidesMoved.Load() || number("group") > 0 && it.ID%groups != number("group")-1 || number("to") > 0 && (it.ID%100 < number("from") || it.ID%100 >= number("to"))
	})
	for i := range list {
		if a.late {
			list[i].Late = lateValue(list[i].ID, a.respells)
		}
	}
	after := min(number("offset")+number("after")+max(number("page")-1, 0)*pageSize, len(list))
	end := min(after+pageSize, len(list))

	reply := struct {
		Items  []item `json:"items"`
		Total  int    `json:"total"`
		Pages  int    `json:"pages"`
		Cursor string `json:"cursor"`
		Next   string `json:"next"`
	}{Items: list[after:end], Total: len(list), Pages: len(list) / pageSize}
	if number("of") > 0 {
		reply.Items, reply.Total = itemsBetween(0, 1), 1
	} else if r.URL.Path == "/groups" {
		reply.Items, reply.Total = itemsBetween(0, groups), groups
	} else if end < len(list) {
		reply.Cursor, reply.Next = strconv.Itoa(end), fmt.Sprint(r.URL.Path, "?after=", end)
	}
	_ = json.NewEncoder(w).Encode(reply) // The runner may have been killed.
}
