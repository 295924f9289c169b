package mirror_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"ferry/localstack/must"
	"ferry/shared/data/dirty"
	"ferry/shared/data/tally"
	"ferry/shared/pipeline"
)

const (
	checked  = "CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(20) CHECK (name <> 'bad'))"
	swapping = upsert + `, "swap": true`
)

// newTokenWorld pages by a token. Ferry takes "from" for an offset, and would confirm it by a second pass of its own.
func newTokenWorld(t *testing.T, schema, writer string) *world {
	w := newWorld(t, schema, writer)
	w.reader = strings.Replace(w.reader, `"from"`, `"after"`, 1)
	return w
}

// serveReads gives each read, which a request for the first page starts, its own list. It returns how many there have been.
func (w *world) serveReads(lists ...[]string) (reads *int) {
	reads = new(int)
	w.answer(func(out http.ResponseWriter, r *http.Request) {
		if r.FormValue("after") == "" {
			*reads++
		}
		if list := lists[min(*reads, len(lists))-1]; list != nil {
			w.list(out, r, list)
		} else {
			http.Error(out, "asked before", http.StatusBadRequest)
		}
	})
	return reads
}

func (w *world) wantDirty(result tally.Result, want int) {
	w.t.Helper()
	stored := 0
	for _, err := range dirty.Read(w.t.Context(), w.files, result.DirtyLog) {
		must.Do(w.t, err)
		stored++
	}
	if stored != want || result.Dirty != int64(want) || result.Read != result.Written+result.Dirty+result.Filtered {
		w.t.Fatalf("%d dirty records are stored, and %d should be: %v", stored, want, result)
	}
}

func TestASwapCountsADirtyRecordOnceAndReadsNoMoreForIt(t *testing.T) {
	w := newTokenWorld(t, checked, swapping)
	w.load(named(1, 250))
	reads := w.serveReads(append(named(1, 249), `{"id":250,"name":"bad"}`))
	w.wantDirty(w.ok(w.try()), 1)
	w.says(fmt.Sprint(*reads, " read"), "1 read")
}

func TestADirtyRecordThatOnlyTheSecondReadHasKeepsItsRow(t *testing.T) {
	w := newTokenWorld(t, items, removing)
	w.transformer = `"transformer": {"transformSql": "SELECT id, CAST(name AS INT) AS name FROM t"},`
	all := numbered(1, 250, `{"id":#,"name":"#"}`)
	w.load(all)
	w.serveReads(all[1:], append(slices.Clone(all[1:]), `{"id":1,"name":"one"}`))
	w.wantDirty(w.ok(w.try()), 1)
	w.wantRows(250)
}

func TestASliceThatTheSecondReadSkipsKeepsItsRows(t *testing.T) {
	w := newWorld(t, "CREATE TABLE items (id INT PRIMARY KEY, shop INT)", removing+`, "column": ["id", "shop"]`)
	w.path = "/items?shop=${shop}"
	w.reader = byCursor + `, "column": ["id", {"name": "shop", "value": "${shop}"}], "forEach": {"shop": [1, 2]}, "onReply": [{"status": 409, "then": "skip"}]`
	asked := 0
	w.answer(func(out http.ResponseWriter, r *http.Request) {
		if r.FormValue("shop") == "1" {
			w.list(out, r, named(1, 20))
		} else if asked++; asked < 3 {
			w.list(out, r, named(20+asked, 40))
		} else {
			http.Error(out, "locked", http.StatusConflict)
		}
	})
	w.ok(w.try())
	w.ok(w.try())
	w.wantRows(40)
}

func TestASecondReadThatFailsRemovesNothingAndSaysWhatItWasFor(t *testing.T) {
	for _, writer := range []string{swapping, removing} {
		t.Run(writer, func(t *testing.T) {
			w := newTokenWorld(t, items, writer)
			w.load(named(1, 250))
			w.serveReads(named(3, 250), nil, nil, named(2, 250))
			w.fails("400", "second read", "readOnce")
			_, err := w.resume()
			w.says(fmt.Sprint(err), "400", "second read")
			w.wantRows(250)
			w.ok(w.resume())
			w.want("SELECT MIN(id), COUNT(*) FROM items", "2|249")
		})
	}
}

// Each claim dies at its first commit, so the run is resumed at every point of both reads.
func TestASecondReadTakesEffectOnceThoughEveryClaimDies(t *testing.T) {
	for _, writer := range []string{swapping, removing} {
		t.Run(writer, func(t *testing.T) {
			w := newTokenWorld(t, checked, writer+`, "batchSize": 1`)
			w.pageSize = 10
			w.load(named(1, 40))
			first := append(named(6, 39), `{"id":40,"name":"bad"}`)
			second := slices.Concat(named(2, 2), first[:15], []string{`{"id":3,"name":"bad"}`}, named(2, 2), first[15:], named(4, 5))
			hasBegun := false
			w.answer(func(out http.ResponseWriter, r *http.Request) {
				w.list(out, r, map[bool][]string{false: first, true: second}[hasBegun])
			})
			run := w.next()
			for err := context.Canceled; err != nil; {
				if run.Claim.Fence++; run.Claim.Fence > 20 {
					t.Fatal(err)
				}
				ctx, crash := context.WithCancel(t.Context())
				env := w.env()
				env.Progress = func(tally.Result) { crash() }
				run.Known, err = pipeline.Execute(ctx, *run, env)
				crash()
				w.mu.Lock()
				hasBegun = run.Known.Read >= int64(len(first))
				w.mu.Unlock()
			}
			w.wantDirty(run.Known, 2)
			w.says(run.Known.String(), "read 39, written 37")
			w.want("SELECT id FROM items WHERE id < 6", map[string]string{swapping: "2 4 5", removing: "2 3 4 5"}[writer])
		})
	}
}
