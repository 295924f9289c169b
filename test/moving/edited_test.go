package moving

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"ferry/localstack/must"
	"ferry/localstack/mysqld/mysqltest"
	"ferry/shared/data/state"
	"ferry/shared/data/tally"
)

// reload loads a quiet source, makes one change to it, and loads it again while it changes once more after the second request.
func reload(t *testing.T, s scenario, before, during func(*api)) (tr *trial, result tally.Result, requests [2]int) {
	t.Helper()
	var db *mysqltest.Database
	if s.Mode == deletes || s.OnMySQL {
		db = mysqltest.New(t)
	}
	tr = newTrial(t, s, db, func(a *api) http.HandlerFunc {
		return afterRequest(2, func(a *api) {
			if tr.runs == 2 {
				during(a)
			}
		})(a)
	})
	t.Cleanup(tr.server.Close)
	for i := range requests {
		var err error
		if result, requests[i], err = tr.run(false); err != nil {
			t.Fatalf("%+v: %v", s, err)
		}
		if i == 0 {
			before(tr.api)
		}
	}
	return tr, result, requests
}

func unchanged(*api) {}

// renameLastToFirst moves the last record of a list by name to a page that has been read.
func renameLastToFirst(a *api) {
	slices.SortFunc(a.rows, func(x, y row) int { return x.name - y.name })
	last := &a.rows[len(a.rows)-1]
	a.update(last)
	last.name = -1
}

func TestChildrenOfAnEditedParentAreLoaded(t *testing.T) {
	for _, paging := range []string{"cursor", "keyset"} {
		s := scenario{Rows: 40, Groups: 12, Size: 5, Order: "last updated", Paging: paging, Mode: incremental, Requests: 1}
		tr := newTrial(t, s, nil, afterRequest(1, func(a *api) { a.update(&a.groups[0]) })) // It goes from the last page to the first.
		t.Cleanup(tr.server.Close)
		result, _, err := tr.run(false)
		if wrong := tr.compare(tr.api.snapshot(), result); err != nil || wrong != "" {
			t.Errorf("by %s: %s, %v", paging, wrong, err)
		}
	}
}

func TestEditedRecordKeepsItsRow(t *testing.T) {
	changes := map[string]func(*api){
		"moves":                     renameLastToFirst,
		"moves, and another leaves": func(a *api) { renameLastToFirst(a); a.rows = a.rows[1:] },
	}
	check := func(t *testing.T, s scenario) {
		for name, change := range changes {
			tr, result, _ := reload(t, s, unchanged, change)
			if wrong := tr.compare(tr.api.snapshot(), result); wrong != "" || result.Read > int64(s.Rows) {
				t.Errorf("%s, when a record %s: %s; %v", s.Mode, name, wrong, result)
			}
		}
	}
	everyPaging(t, func(t *testing.T, s scenario) {
		s.Rows, s.Size, s.Order = 95, 20, "name"
		for _, s.Mode = range []string{swap, keylessSwap} {
			check(t, s)
		}
	})
	for _, mode := range []string{swap, deletes} {
		t.Run(mode+" on MySQL", func(t *testing.T) {
			check(t, scenario{OnMySQL: true, Rows: 95, Size: 20, Order: "name", Paging: "cursor", Mode: mode, Requests: 1})
		})
	}
}

func TestSecondReadIsOnlyForRowsThatDependOnIt(t *testing.T) {
	deleteOne := func(a *api) { a.rows = a.rows[1:] }
	for _, mode := range []string{swap, deletes} {
		for _, c := range []struct {
			name   string
			rows   int
			total  bool
			change func(*api)
			reads  int
		}{
			{"no row goes", 95, false, (*api).insert, 1},
			{"a row goes", 95, false, deleteOne, 2},
			{"a total and times show that none moved", 95, true, deleteOne, 1},
			{"one reply has all", 15, false, deleteOne, 1},
		} {
			t.Run(fmt.Sprint(mode, "/", c.name), func(t *testing.T) {
				s := scenario{Rows: c.rows, Size: 20, Order: "name", Paging: "cursor", Total: c.total, Mode: mode, Requests: 1}
				tr, result, requests := reload(t, s, c.change, unchanged)
				if want := tr.api.snapshot(); requests[1] != c.reads*requests[0] || len(tr.table()) != len(want) || result.Read != int64(len(want)) {
					t.Errorf("%v requests gave %d rows for %d records; %v", requests, len(tr.table()), len(want), result)
				}
			})
		}
	}
}

// Other jobs would delete the children of a parent that its set lacks.
func TestEditedParentStaysInItsSet(t *testing.T) {
	s := scenario{Rows: 95, Size: 20, Order: "name", Paging: "cursor", Mode: upsert, Requests: 1, Publishes: true}
	for _, c := range []struct {
		during func(*api)
		reads  int
	}{{unchanged, 1}, {renameLastToFirst, 2}} {
		tr, _, requests := reload(t, s, unchanged, c.during)
		set := must.Get(state.NewSets(tr.files, tr.api.clock.Now).Current(t.Context(), "items"))
		if set.Len != 95 || requests[1] != c.reads*requests[0] {
			t.Errorf("%v requests left %d parents", requests, set.Len)
		}
	}
}

// An insert keeps the total steady while a record moves behind the reader. Only the new record's time shows it.
func TestTimesInAnyFormSpareASecondReadOnlyIfTheyAreOld(t *testing.T) {
	for form := range timeForms {
		s := scenario{Rows: 95, Size: 20, Order: "name", Paging: "cursor", Total: true, TimeForm: form, Mode: swap, Requests: 1}
		if _, _, requests := reload(t, s, func(a *api) { a.rows = a.rows[1:] }, unchanged); requests[1] != requests[0] {
			t.Errorf("with old times as %q, the requests were %v", form, requests)
		}
		tr, result, _ := reload(t, s, unchanged, func(a *api) {
			renameLastToFirst(a)
			a.rows = a.rows[1:]
			a.insert()
			a.rows[len(a.rows)-1].name = 1 << 20
		})
		if wrong := tr.compare(tr.api.snapshot(), result); wrong != "" {
			t.Errorf("with a new time as %q, %s", form, wrong)
		}
	}
}
