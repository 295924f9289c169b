package mirror_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"ferry/localstack/must"
	"ferry/shared/data/state"
	"ferry/shared/jobfile"
	"ferry/shared/pipeline"
)

const (
	removingAll = upsert + `, "deletes": {"where": "TRUE"}`

	runTime      = `$[yyyy-MM-dd]T$[HH:mm:ss]Z`
	inWindows    = `"requestParams": {"since": "${window.start}", "until": "${window.end}"}, "window": {"step": "10d"`
	fullRead     = `"incremental": {"field": "name", "start": "2027-02-01T00:00:00Z", "fullRead": "1m"}`
	cursorAndEnd = `"requestParams": {"since": "${cursor}", "until": "` + runTime + `"}, ` + fullRead
)

// serveByChange lists 20 records by their last change, between the request's since and until. Record 1 is edited as each
// later run starts, and the last record is deleted.
func (w *world) serveByChange() {
	var changed []time.Time
	for days := range 20 {
		changed = append(changed, w.clock.Now().AddDate(0, 0, -days))
	}
	loads := 1
	w.answer(func(out http.ResponseWriter, r *http.Request) {
		if loads < w.loads {
			loads, changed[0], changed = w.loads, w.clock.Now(), changed[:len(changed)-1]
		}
		var records []string
		for i, at := range changed {
			if text := at.Format(time.RFC3339); r.FormValue("since") <= text && text < r.FormValue("until") {
				records = append(records, fmt.Sprintf(`{"id":%d,"name":%q}`, i+1, text))
			}
		}
		w.list(out, r, records)
	})
}

func TestARecordThatIsEditedAfterTheRunsTimeKeepsItsRow(t *testing.T) {
	for name, c := range map[string]struct{ reader, writer string }{
		"windows":             {inWindows + `, "from": "2027-02-01"}`, removingAll},
		"windows and a swap":  {inWindows + `, "from": "$[yyyy-MM-dd-30]", "to": "` + runTime + `"}`, swapping},
		"incremental windows": {inWindows + `}, ` + fullRead, removingAll},
		"an end":              {`"requestParams": {"until": "` + runTime + `"}`, swapping},
		"a cursor and an end": {cursorAndEnd, removingAll},
	} {
		t.Run(name, func(t *testing.T) {
			w := newTokenWorld(t, items, c.writer)
			w.reader += ", " + c.reader
			w.serveByChange()
			w.ok(w.try())
			w.next()
			w.clock.Advance(10 * time.Minute)
			w.ok(w.resume())
			w.want("SELECT COUNT(*), MIN(id), MAX(id), MAX(name) FROM items", "19|1|19|"+w.clock.Now().Format(time.RFC3339))
		})
	}
}

func TestALateRunForOneDayTakesNoRecordOfALaterDay(t *testing.T) {
	w := newTokenWorld(t, items, swapping+`, "maxShrink": 1`)
	w.reader += `, "requestParams": {"since": "$[yyyy-MM-dd]", "until": "$[yyyy-MM-dd+1]"}`
	w.serveByChange()
	w.ok(w.try())
	w.wantRows(1)
	w.next()
	w.clock.Advance(24 * time.Hour)
	w.ok(w.resume())
	w.wantRows(0)
}

func TestAnElementThatMovesToAnotherArrayKeepsItsRow(t *testing.T) {
	w := newTokenWorld(t, "CREATE TABLE items (order_id INT, sku VARCHAR(9) PRIMARY KEY)", removing+`, "column": ["*"]`)
	w.reader, w.pageSize = strings.Replace(w.reader, `["id", "name"]`, `["parent(id)", "sku"], "each": "lines"`, 1), 1
	orders := func(first, second string) []string {
		return []string{`{"id":1,"lines":[{"sku":"a"}` + first + `]}`, `{"id":2,"lines":[{"sku":"b"}` + second + `]}`}
	}
	w.load(orders(`,{"sku":"c"}`, `,{"sku":"d"}`))
	w.serveReads(orders("", ""), orders(`,{"sku":"d"}`, ""))
	w.deleted(w.ok(w.try()), 1)
	w.want(allLines, "1a 1d 2b")
}

func TestTheResultSaysHowManyMarkedRowsCameBack(t *testing.T) {
	w := newWorld(t, "CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(20), deleted_at DATETIME)", upsert+`, "deletes": "mark"`)
	w.load(named(1, 20))
	if gone, back := w.load(named(1, 15)), w.load(named(1, 18)); gone.Restored != 0 || !strings.HasSuffix(back.String(), "unchanged 18; restored 3") {
		t.Errorf("the counts are %q, and then %q", gone.Counts, back.Counts)
	}
}

// listParents runs a job that only publishes the ids of the API's records, for the world's own job to visit.
func (w *world) listParents(keys string) {
	w.t.Helper()
	w.loadParents("", ", "+keys, `{"name": "streamwriter", "parameter": {"print": false}}`)
}

// loadParents is listParents with a path and a writer. Its keys start with a comma.
func (w *world) loadParents(path, keys, writer string) {
	w.t.Helper()
	file, err := jobfile.Parse(fmt.Appendf(nil, `{"timeZone": "UTC", "job": {"content": [{"writer": %s,
		"reader": {"name": "httpreader", "parameter": {"httpUrl": %q, "resultChannel": "data", "column": ["id"] %s,
		"redisParamsConfig": {"isEnable": true, "paramsKey": "orders", "column": ["id"], "key": ["id"]}}}}]}}`, writer, w.url+path, keys), jobfile.Options{Name: "orders"})
	must.Do(w.t, err)
	run := *w.next()
	run.Job, run.Claim.Job, run.Claim.Fence, run.Claim.Checkpoints = file.Job, "orders", 1, &checkpointStore{}
	w.clock.Advance(10 * time.Minute)
	env := w.env()
	env.Stdout = io.Discard
	w.ok(pipeline.Execute(w.t.Context(), run, env))
}

func TestAParentThatIsEditedAfterTheRunsTimeStaysInItsSet(t *testing.T) {
	for name, keys := range map[string]string{
		"windows":             inWindows + `, "from": "2027-02-01"}`,
		"a cursor and an end": cursorAndEnd,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "", removing)
			w.serveByChange()
			w.listParents(keys)
			w.listParents(keys)
			if set := must.Get(state.NewSets(w.files, w.clock.Now).Current(t.Context(), "orders")); set.Len != 19 {
				t.Errorf("the set has %d parents", set.Len)
			}
		})
	}
}

func TestTheChildrenOfOtherDaysParentsKeepTheirRows(t *testing.T) {
	w := newWorld(t, lines, removing+`, "column": ["*"]`)
	w.path, w.reader = "/orders/${order.id}", byCursor+`, "column": [{"name": "order", "value": "${order.id}"}, "sku"], "forEach": {"order": {"set": "orders"}}`
	s := &shop{lines: map[int]string{1: "a", 2: "ab", 3: "ab"}}
	s.open(w)
	const byDay = `"requestParams": {"since": "$[yyyyMMdd]"}`
	s.changed = []int{1, 2}
	w.listParents(byDay)
	w.ok(w.try())

	w.clock.Advance(24 * time.Hour)
	s.changed, s.lines[2] = []int{2, 3}, "a"
	w.listParents(byDay)
	w.says(fmt.Sprint(w.ok(w.try()).Notes), "the rows of other parents were kept")
	w.want(allLines, "1a 2a 3a 3b")
	if diff := w.diff(); diff.Count() > 0 {
		t.Errorf("the diff finds %+v", diff)
	}

	w.writer = removingAll + `, "column": ["*"]`
	w.deleted(w.ok(w.try()), 1)
}
