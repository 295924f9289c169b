package mirror_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"ferry/localstack/mysqlproxy"
	"ferry/shared/data/tally"
	"ferry/shared/pipeline"
)

var (
	firstSeed = flag.Int("seed", 0, "the first seed of each model")
	histories = flag.Int("histories", 12, "how many seeds each model tries")
)

func forEachSeed(t *testing.T, try func(t *testing.T, seed int)) {
	for seed := *firstSeed; seed < *firstSeed+*histories; seed++ {
		t.Run(strconv.Itoa(seed), func(t *testing.T) { try(t, seed) })
	}
}

// trial is a source that changes between any two requests, and the faults that strike its job. The world's lock guards it.
// The table has the columns id, v and deleted_at.
type trial struct {
	*world
	random *rand.Rand

	versions map[int]int  // Of each record, by id. They rise with each change.
	touched  map[int]bool // The records of which this run promises nothing, such as those that change during it.
	version  int

	changes int // So many more may happen during this run.
	faultIn int // So many more requests and statements pass before the next fault.
	stop    chan struct{}
	crash   context.CancelFunc
}

func newTrial(t *testing.T, seed int, schema string) *trial {
	tr := &trial{world: newWorld(t, schema, ""), random: rand.New(rand.NewPCG(uint64(seed), 0)), versions: map[int]int{}, touched: map[int]bool{}}
	tr.proxied().SetRule(tr.statement)
	return tr
}

// number is 0 for a parameter that is absent.
func number(r *http.Request, name string) int {
	n, _ := strconv.Atoi(r.FormValue(name))
	return n
}

// changesNow reports whether the source changes before this request.
func (tr *trial) changesNow() bool {
	if tr.changes == 0 || tr.random.IntN(3) > 0 {
		return false
	}
	tr.changes--
	return true
}

func (tr *trial) strikes() bool {
	tr.faultIn--
	return tr.faultIn == 0
}

func (tr *trial) statement(text string) mysqlproxy.Action {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if text != "COMMIT" && !strings.Contains(text, "`items`") || !tr.strikes() {
		return mysqlproxy.Pass
	}
	switch tr.random.IntN(3) {
	case 0:
		tr.crash()
	case 1:
		close(tr.stop)
	}
	return []mysqlproxy.Action{mysqlproxy.Pass, mysqlproxy.CutBefore, mysqlproxy.CutAfter}[tr.random.IntN(3)]
}

// claim works on the last run once, with at most one fault.
func (tr *trial) claim(faulty bool) (tally.Result, error) {
	ctx, crash := context.WithCancel(tr.t.Context())
	defer crash()
	env := tr.env()
	tr.mu.Lock()
	if tr.faultIn, tr.crash, tr.stop = 0, crash, make(chan struct{}); faulty {
		tr.faultIn = 1 + tr.random.IntN(40)
	}
	env.Stop = tr.stop
	tr.mu.Unlock()
	tr.last.Claim.Fence++
	return pipeline.Execute(ctx, tr.last, env)
}

// table returns the version of each row that is not marked.
func (tr *trial) table() map[int]int {
	rows := map[int]int{}
	for _, row := range tr.Rows("SELECT id, v FROM items WHERE deleted_at IS NULL") {
		var id, version int
		if _, err := fmt.Sscanf(row, "%d|%d", &id, &version); err != nil {
			tr.t.Fatal(err)
		}
		rows[id] = version
	}
	return rows
}

// runWithFaults makes a run, and resumes it a few times or abandons it.
// One that reads a part of the source need not bring back a record that changed before it, but it must not delete it.
func (tr *trial) runWithFaults(readsAPart bool) {
	before := tr.table()
	tr.mu.Lock()
	tr.changes = tr.random.IntN(4)
	claims := 1 + tr.random.IntN(6)
	tr.mu.Unlock()
	tr.next()
	for range claims {
		result, err := tr.claim(true)
		if err != nil {
			continue
		}
		tr.mu.Lock()
		defer tr.mu.Unlock()
		after := tr.table()
		for id, version := range tr.versions {
			if _, had := before[id]; !tr.touched[id] && (after[id] == 0 && had || after[id] != version && !readsAPart) {
				tr.t.Fatalf("after green run %s, record %d has version %d, and its row %d", tr.last.ID, id, version, after[id])
			}
		}
		if int64(len(after)-len(before)) != result.Inserted+result.Restored-result.Deleted {
			tr.t.Fatalf("the table went from %d rows to %d, and the result is %v", len(before), len(after), result.Counts)
		}
		return
	}
}

// runQuietly makes a run with no change or fault, once a full read is due. The table must then equal the source.
func (tr *trial) runQuietly() {
	tr.mu.Lock()
	tr.changes = 0
	tr.mu.Unlock()
	tr.clock.Advance(2 * time.Hour)
	tr.next().AcceptedRemoval = int64(len(tr.table()))
	tr.ok(tr.claim(false))
	if table := tr.table(); !maps.Equal(table, tr.versions) {
		tr.t.Fatalf("the table has %d rows and the source %d records:\n%.300v\n%.300v", len(table), len(tr.versions), fmt.Sprint(table), fmt.Sprint(tr.versions))
	}
	tr.wantNoDiff()
}
