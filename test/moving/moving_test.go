// Package moving loads a source whose rows change between any two requests, through the real pipeline, and checks that
// a green run has every record that stayed as it was.
package moving

import (
	"flag"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"ferry/localstack/mysqld/mysqltest"
)

var (
	seed       = flag.Uint64("seed", 1, "the first seed")
	seeds      = flag.Uint64("seeds", 100, "how many seeds to load into memory")
	mysqlSeeds = flag.Uint64("mysql-seeds", 6, "how many to load into MySQL")
	command    = flag.String("ferry", "", "a ferry command for TestOnMySQL to run, in place of this build's pipeline")
)

func TestInMemory(t *testing.T) {
	var red, keyless, keylessRed int
	for n := range *seeds {
		s := draw(*seed + n)
		r := newTrial(t, s, nil, nil).check()
		if r.wrong != "" {
			t.Errorf("%s\n%+v\nrepeat it with -run TestInMemory -seeds 1 -seed %d", r.wrong, s, s.Seed)
		}
		switch {
		case !s.keyed():
			if keyless++; r.red != nil {
				keylessRed++
			}
		case r.red != nil:
			red++
			t.Logf("red: %v\n%+v", r.red, s)
		}
	}
	keyed := int(*seeds) - keyless
	t.Logf("busy runs that were red: %d of %d with a key, %d of %d with none", red, keyed, keylessRed, keyless)
	if red > 2+keyed/25 {
		t.Errorf("%d of %d busy runs with a key were red", red, keyed)
	}
}

func TestOnMySQL(t *testing.T) {
	for n := range *mysqlSeeds {
		s := draw(*seed + n)
		switch {
		case *command == "" && n%3 == 0:
			s.Mode = deletes
		case *command != "" && (s.Shops || s.Windows || s.Export || s.Refusals):
			continue // The first release has none of these.
		case *command != "" && s.Mode == incremental:
			s.Mode = swap // A command has the real clock, which the rows' times are not from.
		}
		if r := newTrial(t, s, mysqltest.New(t), nil).check(); r.wrong != "" {
			t.Errorf("%s\n%+v", r.wrong, s)
		}
	}
}

// With readOnce a listing is believed after one pass, with no overlap. The model must find what that loses.
func TestOnePassLosesRecords(t *testing.T) {
	for n := range uint64(200) {
		s := draw(n)
		s.ReadOnce = true
		if s.keyed() && strings.HasPrefix(newTrial(t, s, nil, nil).check().wrong, "after the busy run, record") {
			return
		}
	}
	t.Error("no record was lost")
}

// everyPaging runs a test on 1,000 rows in pages of 100, sorted by their time, for each kind of paging with and without a total.
func everyPaging(t *testing.T, test func(*testing.T, scenario)) {
	for paging := range pagings {
		for _, total := range []bool{false, true} {
			t.Run(fmt.Sprint(paging, "/total=", total), func(t *testing.T) {
				test(t, scenario{Rows: 1000, Size: 100, Order: "updated", Paging: paging, Total: total, Mode: upsert, Requests: 1})
			})
		}
	}
}

func TestRowChangesAfterFirstPage(t *testing.T) {
	changes := map[string]func(*api){
		"updated":             func(a *api) { a.update(&a.rows[4]) },
		"deleted":             func(a *api) { a.rows = append(a.rows[:4], a.rows[5:]...) },
		"deleted, and one in": func(a *api) { a.rows = append(a.rows[:4], a.rows[5:]...); a.insert() },
	}
	everyPaging(t, func(t *testing.T, s scenario) {
		for name, change := range changes {
			for _, s.Mode = range []string{upsert, swap} {
				tr := newTrial(t, s, nil, afterRequest(1, change))
				result, _, err := tr.run(false)
				tr.server.Close()
				if rows := tr.table(); err != nil || len(rows[101]) != 1 || len(rows) < 1000 || result.Read > 1001 {
					t.Errorf("%s, with row 5 %s: %v, %d rows, row 101 is %v; %v", s.Mode, name, err, len(rows), rows[101], result)
				}
			}
		}
	})
}

// afterRequest changes the source once, after so many requests.
func afterRequest(count int, change func(*api)) func(*api) http.HandlerFunc {
	return func(a *api) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			a.ServeHTTP(w, r)
			a.mu.Lock()
			defer a.mu.Unlock()
			if a.requests == count {
				change(a)
			}
		}
	}
}

func TestQuietPlainLoadIsReadOnce(t *testing.T) {
	everyPaging(t, func(t *testing.T, s scenario) {
		for _, s.Size = range []int{10, 100} {
			s.Rows = 12*s.Size + 5
			var requests [2]int
			for i, once := range []bool{true, false} {
				s.ReadOnce = once
				tr := newTrial(t, s, nil, nil)
				result, count, err := tr.run(false)
				tr.server.Close()
				if requests[i] = count; err != nil || result.Read != int64(s.Rows) {
					t.Fatalf("%v, %v", result, err)
				}
			}
			if requests[1] > requests[0]+requests[0]/50+1 {
				t.Errorf("pages of %d took %d requests, where one pass takes %d", s.Size, requests[1], requests[0])
			}
		}
	})
}

func TestQuietSwapWithATotalIsReadOnce(t *testing.T) {
	for _, paging := range []string{"link", "fixed page", "restapi page"} {
		tr := newTrial(t, scenario{Rows: 950, Size: 100, Order: "name", Paging: paging, Total: true, Mode: swap, Requests: 1}, nil, nil)
		result, requests, err := tr.run(false)
		if tr.server.Close(); err != nil || result.Read != 950 || requests > 12 {
			t.Errorf("%s: %v after %d requests, %v", paging, result, requests, err)
		}
	}
}

// Row 105 goes, another comes, and the first page stays as it was. Only the new row's time shows that the total deceives.
func TestSteadyTotalHidesNoRecord(t *testing.T) {
	everyPaging(t, func(t *testing.T, s scenario) {
		for _, s.Mode = range []string{swap, upsert} {
			if !s.confirms() && !s.Total {
				continue
			}
			tr := newTrial(t, s, nil, afterRequest(2, func(a *api) { a.rows = append(a.rows[:104], a.rows[105:]...); a.insert() }))
			if result, _, err := tr.run(false); err != nil || tr.compare(tr.api.snapshot(), result) != "" {
				t.Errorf("%s: %v: %s", s.Mode, err, tr.compare(tr.api.snapshot(), result))
			}
			tr.server.Close()
		}
	})
}

func TestBusySourceEndsGreenAndWhole(t *testing.T) {
	for _, paging := range []string{"page", "offset", "fixed page", "restapi page"} {
		for _, changes := range []string{"u", "iu"} {
			s := scenario{Rows: 2000, Size: 100, Order: "updated", Paging: paging, Total: true, Mode: incremental, Requests: 1, Rate: 0.25, Changes: changes, Seed: 1}
			if r := newTrial(t, s, nil, nil).check(); r.red != nil || r.wrong != "" {
				t.Errorf("%+v: %v %s", s, r.red, r.wrong)
			}
		}
	}
}

// New records push old ones past the cap, before the run and during it.
func TestCappedListThatMovesLosesNoRow(t *testing.T) {
	everyPaging(t, func(t *testing.T, s scenario) {
		if s.Paging == "keyset" {
			return // A cap is on the list that a request asks for, which the key makes a new one.
		}
		t.Parallel()
		s.Rows, s.Size, s.Cap, s.Order, s.Mode, s.Changes, s.Rate, s.Seed = 990, 250, 1000, "newest", swap, "iiid", 0.3, *seed
		tr := newTrial(t, s, mysqltest.New(t), nil)
		defer tr.server.Close()
		if _, _, err := tr.run(false); err != nil {
			t.Fatal(err)
		}
		rows, edits := tr.table(), tr.api.edits()
		tr.api.pause(100)
		busy := s.Total || s.Paging != "cursor" // With neither a total nor places, a list that moves has no exact length.
		if _, _, err := tr.run(busy); err == nil || tr.lostRow(rows, edits) != "" {
			t.Errorf("got %v; %s", err, tr.lostRow(rows, edits))
		}
	})
}

func TestTotalThatCollapsesIsRed(t *testing.T) {
	everyPaging(t, func(t *testing.T, s scenario) {
		if s.Mode = swap; !s.Total {
			return
		}
		tr := newTrial(t, s, nil, afterRequest(2, func(a *api) { a.rows = a.rows[:200] }))
		defer tr.server.Close()
		if _, _, err := tr.run(false); err == nil || !strings.Contains(err.Error(), "fell from 1000 to 200") || len(tr.table()) > 0 {
			t.Errorf("got %v and %d rows", err, len(tr.table()))
		}
	})
}

func TestOrderThatChangesIsWholeOrRed(t *testing.T) {
	shuffle := func(a *api) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			a.mu.Lock()
			for i := range a.rows {
				a.rows[i].name = a.random.IntN(1 << 20)
			}
			a.mu.Unlock()
			a.ServeHTTP(w, r)
		}
	}
	everyPaging(t, func(t *testing.T, s scenario) {
		if s.Order, s.Rows, s.Size = "name", 300, 60; s.Paging == "cursor" || s.Paging == "keyset" {
			return // Their places need an order.
		}
		for _, s.Mode = range []string{upsert, swap, keylessSwap} {
			tr := newTrial(t, s, nil, shuffle)
			result, _, err := tr.run(false)
			tr.server.Close()
			if wrong := tr.compare(tr.api.snapshot(), result); err == nil && wrong != "" {
				t.Errorf("%s: %s", s.Mode, wrong)
			}
		}
	})
}
