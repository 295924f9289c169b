package mirror_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ferry/shared/data/tally"
)

const (
	keylessItems = "CREATE TABLE items (id INT, name VARCHAR(20))"
	truncating   = `"preSql": ["TRUNCATE TABLE items"]`
	atCap        = "exactly 1000 records"
)

// removers has the table and the writer of each job that removes rows.
var removers = map[string][2]string{
	"deletes":      {items, removing},
	"swap":         {items, swapping},
	"keyless swap": {keylessItems, `"swap": true`},
	"preSql":       {keylessItems, truncating},
}

func eachRemover(t *testing.T, test func(w *world, keyed bool)) {
	for name, job := range removers {
		t.Run(name, func(t *testing.T) { test(newTokenWorld(t, job[0], job[1]), job[0] == items) })
	}
}

func notesCap(result tally.Result) bool {
	return slices.ContainsFunc(result.Notes, func(note string) bool { return strings.Contains(note, atCap) })
}

func (w *world) wantIDs(first, last int) {
	w.t.Helper()
	w.want("SELECT MIN(id), MAX(id), COUNT(*) FROM items", fmt.Sprintf("%d|%d|%d", first, last, last-first+1))
}

func TestAListThatEndsAtAUsualCapRemovesRowsOnlyIfToldTo(t *testing.T) {
	eachRemover(t, func(w *world, keyed bool) {
		below, at := w.load(named(1, 990)), w.load(named(1, 1000))
		if notesCap(below) || !notesCap(at) {
			w.t.Errorf("the notes are %q, and then %q", below.Notes, at.Notes)
		}
		w.load(numbered(1, 1000, `{"id":#,"name":"edited"}`))

		w.serve(named(201, 1200))
		for range 2 {
			w.refuses(atCap, map[bool]string{true: "would remove 200 of", false: "would replace 1000 of"}[keyed], `"checkTotal": false`)
		}
		w.want("SELECT MIN(id) FROM items", "1")
		w.accept()
		w.wantIDs(201, 1200)

		w.reader += `, "checkTotal": false`
		w.load(named(202, 1201))
		w.wantIDs(202, 1201)
	})
}

func TestAListThatHasBeenLongerIsNotTakenForCapped(t *testing.T) {
	eachRemover(t, func(w *world, _ bool) {
		for _, ids := range [][2]int{{1, 1003}, {4, 1003}, {14, 1003}, {14, 1013}, {16, 1015}} {
			if result := w.load(named(ids[0], ids[1])); notesCap(result) {
				w.t.Errorf("the notes are %q", result.Notes)
			}
			w.wantIDs(ids[0], ids[1])
		}

		w.load(named(1, 1400)) // The cap may be new.
		w.serve(named(1, 1000))
		w.refuses(atCap, "400 of")
		w.wantIDs(1, 1400)
	})
}

func TestACapIsFoundInEveryKindOfList(t *testing.T) {
	const columns = `, "column": ["id", "name"]`
	for name, c := range map[string]struct {
		reader  string
		refuses bool
	}{
		"one reply":                 {`"resultChannel": "data"`, true},
		"one reply of a given size": {`"resultChannel": "data", "requestParams": {"top": 1000}`, false},
		"a child's list":            {`"resultChannel": "data", "child": {"httpUrl": "API/?of=${parent.id}", "resultChannel": "data"}`, true},
		"a longer one beside it":    {`"resultChannel": "data", "forEach": {"n": [1, 2]}, "requestParams": {"of": "${n}"}`, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, items, swapping)
			w.reader, w.pageSize = strings.Replace(c.reader, "API", w.url, 1)+columns, 5000
			w.answer(func(out http.ResponseWriter, r *http.Request) {
				switch {
				case r.FormValue("of") == "2":
					w.list(out, r, named(5001, 6001))
				case r.FormValue("of") == "" && strings.Contains(c.reader, "child"):
					w.list(out, r, named(1, 1))
				default:
					w.list(out, r, w.records)
				}
			})
			w.load(named(1, 1000))
			if w.serve(named(101, 1100)); c.refuses {
				w.refuses(atCap, "would remove 100 of")
			} else {
				w.ok(w.try())
			}
		})
	}
}

func TestAnIncrementalRunKeepsTheRowsOfAParentWhoseListIsCapped(t *testing.T) {
	w := newWorld(t, "CREATE TABLE items (owner INT, id INT PRIMARY KEY)", removing+`, "column": ["owner", "id"]`)
	w.path, w.pageSize = "/?since=${cursor}", 5000
	w.reader = `"resultChannel": "data", "incremental": {"field": "id", "start": 0, "fullRead": "7d"}, "column": ["parent(id)", "id"],
		"child": {"httpUrl": "` + w.url + `/?of=${parent.id}", "resultChannel": "data"}`
	w.answer(func(out http.ResponseWriter, r *http.Request) {
		w.list(out, r, map[bool][]string{true: named(1, 1), false: w.records}[r.FormValue("of") == ""])
	})
	w.load(named(1, 990))
	w.serve(named(11, 1010))
	w.refuses(atCap, "would remove 10 of")
}

func TestACappedListTakesNoParentFromItsSet(t *testing.T) {
	w := newTokenWorld(t, items, upsert)
	w.reader += `, "redisParamsConfig": {"isEnable": true, "paramsKey": "orders", "column": ["id"], "key": ["id"]}`
	w.load(named(1, 1000))
	w.serve(named(4, 1003))
	w.refuses(atCap, "would remove 3 of the 1000 rows of the set orders")
	w.accept()
}

// serveSince lists the records from the cursor on, the highest first, and no more than most.
func (w *world) serveSince(most int) {
	w.answer(func(out http.ResponseWriter, r *http.Request) {
		since, _ := strconv.Atoi(r.FormValue("since"))
		list := slices.Clone(w.records[max(since-1, 0):])
		slices.Reverse(list)
		w.list(out, r, list[:min(len(list), most)])
	})
}

func TestACursorWaitsAtAUsualCap(t *testing.T) {
	for name, keys := range map[string]string{"one cursor": "", "one for each slice": `, "forEach": {"n": [1]}, "requestHeader": {"N": "${n}"}`} {
		for then, test := range map[string]func(*world){
			"the list is capped": func(w *world) {
				w.serveSince(1000)
				w.serve(named(1, 1200))
				w.fails(atCap, "the cursor stays")
				w.fails(atCap)
				w.serveSince(5000)
				w.ok(w.try())
				w.wantIDs(1, 1200)
			},
			"it grows": func(w *world) {
				w.load(named(1, 1001))
				w.load(named(1, 2000)) // Exactly 1,000 again.
				if result := w.ok(w.try()); result.Read != 1 {
					w.t.Errorf("the cursor did not move: %v", result)
				}
			},
			"it stays as it is": func(w *world) {
				for range 3 {
					w.says(strings.Join(w.ok(w.try()).Notes, ""), atCap)
				}
				w.serveSince(1000) // The cap was there all along.
				w.serve(named(1, 1001))
				w.fails(atCap, "the cursor stays")
			},
			"it is in no order": func(w *world) {
				w.answer(func(out http.ResponseWriter, r *http.Request) {
					since, _ := strconv.Atoi(r.FormValue("since"))
					list := slices.Clone(w.records[max(since-1, 0):])
					slices.Reverse(list[:len(list)/2])
					w.list(out, r, list)
				})
				w.ok(w.try())
				if result := w.ok(w.try()); result.Read != 1 {
					w.t.Errorf("the cursor did not move: %v", result)
				}
				w.load(named(1, 1999))
			},
			"the oldest come first": func(w *world) {
				w.answer(func(out http.ResponseWriter, r *http.Request) {
					since, _ := strconv.Atoi(r.FormValue("since"))
					list := w.records[max(since, 2):]
					w.list(out, r, list[:min(len(list), 1000)])
				})
				for _, last := range []int{1002, 2002, 2500} {
					w.load(named(1, 2500))
					w.wantIDs(1, last)
				}
			},
		} {
			t.Run(name+", and "+then, func(t *testing.T) {
				w := newTokenWorld(t, items, upsert)
				w.path = "/?since=${cursor}"
				w.reader += `, "incremental": {"field": "id", "start": 0, "lookback": 0}` + keys
				w.serveSince(5000)
				w.says(strings.Join(w.load(named(1, 1000)).Notes, ""), atCap)
				test(w)
			})
		}
	}
}

func TestAnEmptyPageInTheMiddleOfAListRemovesNoRow(t *testing.T) {
	eachRemover(t, func(w *world, _ bool) {
		w.reader = `"resultChannel": "data", "pagination": {"type": "page"}, "column": ["id", "name"]`
		var broken int
		w.answer(func(out http.ResponseWriter, r *http.Request) {
			if page, _ := strconv.Atoi(r.FormValue("page")); page == broken || page < 1 || page > 5 {
				out.WriteHeader(http.StatusNoContent)
			} else {
				w.list(out, r, named(page*10-9, page*10))
			}
		})
		w.ok(w.try())
		broken = 4
		if w.fails("empty, but the next one has records"); w.writer != truncating {
			w.wantIDs(1, 50)
		}
		broken = 0
		w.ok(w.resume())
		w.wantIDs(1, 50)
	})
}

func TestAKeysetPageThatIsEmptyOnceDoesNotEndTheList(t *testing.T) {
	eachRemover(t, func(w *world, _ bool) {
		w.reader = `"resultChannel": "data", "pagination": {"type": "keyset", "cursorParam": "after", "recordPath": "id"}, "column": ["id", "name"]`
		w.pageSize = 10
		var broken []string
		w.answer(func(out http.ResponseWriter, r *http.Request) {
			if at := slices.Index(broken, r.FormValue("after")); at >= 0 {
				broken = slices.Delete(broken, at, at+1)
				w.list(out, r, nil)
			} else {
				w.list(out, r, w.records)
			}
		})
		w.load(named(1, 50))
		broken = []string{"30", "40"}
		w.ok(w.try())
		w.wantIDs(1, 50)
		w.load(named(1, 40))
		w.wantIDs(1, 40)
	})
}

func TestAJobThatInsertsDoesNotLoadAListTwiceForItsLength(t *testing.T) {
	for name, keys := range map[string]string{"one cursor": "", "beside a slice that fails": `, "forEach": {"n": [1, 2]}, "requestHeader": {"N": "${n}"}`} {
		t.Run(name, func(t *testing.T) {
			w := newTokenWorld(t, keylessItems, `"writeMode": "insert"`)
			w.path = "/?above=${cursor}"
			w.reader += `, "incremental": {"field": "id", "start": 0}` + keys
			w.answer(func(out http.ResponseWriter, r *http.Request) {
				if r.Header.Get("N") == "2" {
					out.WriteHeader(http.StatusBadRequest)
				}
				above, _ := strconv.Atoi(r.FormValue("above"))
				list := slices.Clone(w.records[above:])
				slices.Reverse(list)
				w.list(out, r, list)
			})
			for _, last := range []int{1000, 2000, 2001} {
				w.serve(named(1, last))
				if _, err := w.try(); (err != nil) != (keys != "") {
					t.Fatal(err)
				}
				w.wantIDs(1, last)
			}
		})
	}
}

func TestAJobThatInsertsWaitsAtACapIfItsPreSQLClearsFromTheCursor(t *testing.T) {
	w := newTokenWorld(t, keylessItems, `"preSql": ["DELETE FROM items WHERE id >= ${cursor}"]`)
	w.path = "/?since=${cursor}"
	w.reader += `, "incremental": {"field": "id", "start": 0}`
	w.serveSince(1000)
	w.load(named(1, 1200))
	w.serveSince(5000)
	w.ok(w.try())
	w.wantIDs(1, 1200)
}
