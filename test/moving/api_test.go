package moving

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"ferry/shared/base/clock/clocktest"
)

// row is a record of the source. A change raises its revision and its time, and may rename it.
type row struct {
	id, revision, name, group int
	updated                   time.Time
}

// orders gives what a list is sorted by. The id breaks ties.
var orders = map[string]func(r row) int64{
	"id":           func(r row) int64 { return int64(r.id) },
	"newest":       func(r row) int64 { return -int64(r.id) },
	"updated":      func(r row) int64 { return r.updated.Unix() },
	"last updated": func(r row) int64 { return -r.updated.Unix() },
	"name":         func(r row) int64 { return int64(r.name) },
}

// timeForms gives the ways to write a time as JSON.
var timeForms = map[string]func(time.Time) string{
	"":        func(t time.Time) string { return strconv.Quote(t.UTC().Format(time.RFC3339)) },
	"no zone": func(t time.Time) string { return strconv.Quote(t.UTC().Add(-12 * time.Hour).Format(time.DateTime)) },
	"date":    func(t time.Time) string { return strconv.Quote(t.UTC().Add(-12 * time.Hour).Format(time.DateOnly)) },
	"seconds": func(t time.Time) string { return fmt.Sprint(t.Unix()) },
	"millis":  func(t time.Time) string { return fmt.Sprint(t.UnixMilli()) },
}

// api serves rows that are inserted, updated and deleted between any two requests.
type api struct {
	scenario
	clock *clocktest.Clock

	mu       sync.Mutex
	random   *rand.Rand
	rows     []row
	groups   []row // The parents, where the job has a child. Only empty ones are deleted.
	lastID   int
	busy     bool
	requests int
	exports  []export
	refused  map[string]bool // The addresses that have been answered "busy", which each is once at most.
}

func newAPI(s scenario, clock *clocktest.Clock) *api {
	a := &api{scenario: s, clock: clock, refused: map[string]bool{}, random: rand.New(rand.NewPCG(s.Seed, 1))}
	for range s.Groups {
		a.groups = append(a.groups, a.newRow())
	}
	for range s.Rows {
		a.insert()
	}
	return a
}

func (a *api) newRow() row {
	a.lastID++
	a.clock.Advance(time.Second)
	return row{id: a.lastID, name: a.random.IntN(1 << 20), updated: a.clock.Now()}
}

func (a *api) insert() {
	r := a.newRow()
	if len(a.groups) > 0 {
		r.group = a.groups[a.random.IntN(1+a.random.IntN(1+a.random.IntN(len(a.groups))))].id // A few have many.
	}
	a.rows = append(a.rows, r)
}

func (a *api) update(r *row) {
	a.clock.Advance(time.Second)
	if r.revision, r.updated = r.revision+1, a.clock.Now(); a.random.IntN(2) == 0 {
		r.name = a.random.IntN(1 << 20)
	}
}

func (a *api) isEmpty(group int) bool {
	return !slices.ContainsFunc(a.rows, func(r row) bool { return r.group == group })
}

// change makes one change of a kind that the scenario has.
func (a *api) change() {
	kind, ofGroup := a.Changes[a.random.IntN(len(a.Changes))], len(a.groups) > 0 && a.random.IntN(3) == 0
	switch {
	case ofGroup && kind == 'i':
		a.groups = append(a.groups, a.newRow())
	case ofGroup:
		i := a.random.IntN(len(a.groups))
		if kind == 'd' && a.isEmpty(a.groups[i].id) && len(a.groups) > 1 {
			a.groups = slices.Delete(a.groups, i, i+1)
		} else if kind == 'u' {
			a.update(&a.groups[i])
		}
	case kind == 'i':
		a.insert()
	case len(a.rows) <= 1:
	case kind == 'u', kind == 'm':
		r := &a.rows[a.random.IntN(len(a.rows))]
		if a.update(r); kind == 'm' && len(a.groups) > 0 {
			r.group = pick(a.random, a.groups...).id
		}
	default:
		i := a.random.IntN(len(a.rows))
		a.rows = slices.Delete(a.rows, i, i+1)
	}
}

// pause lets time pass with no request, as between two claims or two runs.
func (a *api) pause(changes int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for range changes {
		a.change()
	}
	a.clock.Advance(time.Second)
}

// snapshot returns each row's revision, by its id.
func (a *api) snapshot() map[int]int {
	a.mu.Lock()
	defer a.mu.Unlock()
	revisions := make(map[int]int, len(a.rows))
	for _, r := range a.rows {
		revisions[r.id] = r.revision
	}
	return revisions
}

// edits returns how often each row and its parent have been changed, by the row's id.
func (a *api) edits() map[int]int {
	edits := a.snapshot()
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, r := range a.rows {
		if i := slices.IndexFunc(a.groups, func(group row) bool { return group.id == r.group }); i >= 0 {
			edits[r.id] += a.groups[i].revision
		}
	}
	return edits
}

// start sets whether rows change from now on, and returns how many requests there were since it was last called.
func (a *api) start(busy bool) (requests int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.busy, requests, a.requests = busy, a.requests, 0
	return requests
}

func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.requests++
	for a.busy && a.random.Float64() < a.Rate/(1+a.Rate) { // Rate times, on average.
		a.change()
	}
	w.Header().Set("Date", a.clock.Now().UTC().Format(http.TimeFormat))
	if strings.HasPrefix(r.URL.Path, "/exports") {
		a.serveExport(w, r)
		return
	}
	if a.Refusals && !a.refused[r.URL.String()] && a.random.IntN(5) == 0 {
		a.refused[r.URL.String()] = true
		fmt.Fprint(w, `{"code":"busy","next":null,"data":[]}`)
		return
	}
	query := r.URL.Query()
	number := func(name string, otherwise int) int {
		if n, err := strconv.Atoi(query.Get(name)); err == nil {
			return n
		}
		return otherwise
	}
	since, _ := time.Parse(time.RFC3339, query.Get("since"))
	before, _ := time.Parse(time.RFC3339, query.Get("before"))
	group, shop := number("group", 0), number("shop", 0)
	rows := a.rows
	if query.Has("export") {
		rows = a.exports[number("export", 0)].rows
	}
	if a.Refusals && group > 0 && a.isEmpty(group) {
		http.Error(w, "the group is empty", http.StatusConflict)
		return
	}
	list := slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
		return r.group != group || shop > 0 && r.id%3 != shop-1 || r.updated.Before(since) || !before.IsZero() && !r.updated.Before(before)
	})
	if r.URL.Path == "/groups" {
		list = slices.Clone(a.groups)
	}
	order := orders[a.Order]
	place := func(r row) int64 { return order(r)<<20 + int64(r.id) }
	slices.SortFunc(list, func(x, y row) int { return cmp.Compare(place(x), place(y)) })
	if a.Cap > 0 {
		list = list[:min(len(list), a.Cap)]
	}

	size, page := min(number("limit", a.Size), a.Size), max(number("page", 1), 1)
	start := number("offset", (page-1)*size)
	if query.Get("after") != "" {
		start, _ = slices.BinarySearchFunc(list, int64(number("after", 0))+1, func(r row, after int64) int { return cmp.Compare(place(r), after) })
	}
	if start >= len(list) && page > 1 && a.RefusesPastEnd {
		http.Error(w, "no such page", http.StatusNotFound)
		return
	}
	end := min(start+size, len(list))
	idField := "id"
	if a.HiddenKey && r.URL.Path != "/groups" {
		idField = "code"
	}
	var records []string
	for _, r := range list[min(start, end):end] {
		var key string
		if a.Paging == "keyset" {
			key = fmt.Sprintf(`,"place":%d`, place(r))
		}
		records = append(records, fmt.Sprintf(`{%q:%d,"revision":%d,"updated":%s%s}`, idField, r.id, r.revision, timeForms[a.TimeForm](r.updated), key))
	}
	next := "null"
	if end < len(list) {
		next = fmt.Sprintf(`"%d"`, place(list[end-1]))
		query.Set("page", strconv.Itoa(page+1))
		if a.Paging == "link" {
			w.Header().Set("Link", fmt.Sprintf(`<%s?%s>; rel="next"`, r.URL.Path, query.Encode()))
		}
	}
	var total string
	if a.Total {
		total = fmt.Sprintf(`"total":%d,`, len(list))
	}
	fmt.Fprintf(w, `{%s"next":%s,"data":[%s]}`, total, next, strings.Join(records, ","))
}
