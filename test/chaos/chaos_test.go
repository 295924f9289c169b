// Package chaos runs jobs on the real binaries and a real database while things go wrong, and checks that
// each ends exactly as it does undisturbed.
//
// A seed fixes the job and the faults. It does not fix how threads interleave, so a failure may need -count.
package chaos

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"ferry/localstack/must"
	"ferry/shared/run"
)

var (
	firstSeed = flag.Int("seed", 0, "the first seed")
	schedules = flag.Int("schedules", 18, "how many seeds to try")
	everyJob  = flag.Bool("every-job", false, "kill at every commit of a job of each source and target, not only of one")
)

// baseline is a variant's undisturbed run.
type baseline struct {
	once    sync.Once
	outcome outcome
	moments map[point]int
}

var baselines = make([]baseline, variants)

// undisturbed runs a variant with no faults, once, and checks that run against what the API holds.
func undisturbed(t *testing.T, v variant) *baseline {
	t.Helper()
	b := &baselines[v.number]
	b.once.Do(func() {
		tr := newTrial(t, v, schedule{})
		o := tr.play()
		b.moments, _ = tr.seen()
		if wrong := o.differences(outcome{subjectRows: v.rows()})[subjectRows]; wrong != "" {
			t.Fatalf("undisturbed, %v has the wrong rows: %s\n%s", v, wrong, o["runs"])
		}
		dirty, announced := 0, v.source.runs
		var deleted, restored int64
		for _, r := range tr.runs() {
			c := r.Result.Counts
			if deleted, restored = deleted+c.Deleted, restored+c.Restored; v.target.shrinks && r.Job() == "items" {
				announced++
			}
			if dirty += int(c.Dirty); r.State != run.Succeeded || c.Read != c.Written+c.Dirty+c.Filtered || c.Written != c.Inserted+c.Updated+c.Unchanged {
				t.Fatalf("undisturbed, %v gives %s", v, o["runs"])
			}
		}
		if v.reload && b.moments[atCompare] == 0 {
			t.Fatalf("undisturbed, %v compares no batch", v)
		}
		if dirty == 0 || dirty != len(o["dirty records"]) || len(o["notifications"]) != announced {
			t.Fatalf("undisturbed, %v counts %d dirty records, stores %d and announces %q", v, dirty, len(o["dirty records"]), o["notifications"])
		}
		if (deleted == goneRows) != (v.target.gone != "") || (restored == 1) != v.target.marks() {
			t.Fatalf("undisturbed, %v deletes %d rows and restores %d", v, deleted, restored)
		}
		// A batch after one that met a row is upserted. Where slices take turns, every batch may be such a one.
		mayUpsertAll := v.reload || v.source.sideBySide()
		if loads := b.moments[atLoadData]; loads > 0 && !v.loadData || loads == 0 && v.loadData && !mayUpsertAll {
			t.Fatalf("undisturbed, %v sends LOAD DATA %d times", v, loads)
		}
		b.outcome = o
	})
	if b.outcome == nil {
		t.Fatalf("%v fails even undisturbed", v)
	}
	return b
}

// survives fails the test unless a schedule changes nothing. It returns the faults that struck.
func survives(t *testing.T, v variant, s schedule) []fault {
	t.Helper()
	want := undisturbed(t, v).outcome
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("job: %v\nfaults: %v, lagging indexes %t", v, s.faults, s.lag)
		}
	})
	tr := newTrial(t, v, s)
	for subject, difference := range tr.play().differences(want) {
		t.Errorf("%s: %s", subject, difference)
	}
	_, struck := tr.seen()
	return struck
}

func TestSchedules(t *testing.T) {
	var mu sync.Mutex
	tally := map[harm]int{}
	t.Cleanup(func() {
		for _, h := range slices.Sorted(maps.Keys(tally)) {
			t.Logf("%5d × %s", tally[h], h)
		}
	})
	for seed := *firstSeed; seed < *firstSeed+*schedules; seed++ {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("to repeat it: make chaos SEED=%d SCHEDULES=1", seed)
				}
			})
			v := newVariant(seed / 2 % variants) // Neighbours share an undisturbed run.
			struck := survives(t, v, draw(seed, undisturbed(t, v).moments))
			mu.Lock()
			defer mu.Unlock()
			for _, f := range struck {
				tally[f.harm]++
			}
		})
	}
}

func TestKillAtEveryCommit(t *testing.T) {
	first, last := 1, 1
	if *everyJob {
		first, last = 0, len(sources)-1
	}
	for n := first; n <= last; n++ {
		v := newVariant(n)
		commits := undisturbed(t, v).moments[atCommit]
		for nth := range commits {
			certain := !v.source.sideBySide() || nth < commits-2 // Pages that come in another order may fill fewer batches.
			for _, h := range []harm{killBefore, killAfter} {
				t.Run(fmt.Sprintf("%s/%s %d", v.source.name, h, nth+1), func(t *testing.T) {
					t.Parallel()
					if len(survives(t, v, schedule{faults: []fault{{harm: h, at: atCommit, nth: nth + 1, times: 1}}})) == 0 && certain {
						t.Error("the run had no such commit")
					}
				})
			}
		}
	}
}

// The last calls of a run tell later runs what it has learnt, which must not change what it says itself.
func TestKillAtTheLastCallsToTheBucket(t *testing.T) {
	v := newVariant(1)
	for back := range 3 {
		t.Run(strconv.Itoa(back), func(t *testing.T) {
			t.Parallel()
			survives(t, v, schedule{faults: []fault{{harm: killAfter, at: atBucket, nth: undisturbed(t, v).moments[atBucket] - back, times: 1}}})
		})
	}
}

func TestFaultsWhileTheTableIsReadWhole(t *testing.T) {
	for _, h := range []harm{killAfter, cutAfter, freezeBefore} {
		t.Run(string(h), func(t *testing.T) {
			t.Parallel()
			if len(survives(t, newVariant(3), schedule{faults: []fault{{harm: h, at: atSnapshot, nth: 1, times: 1}}})) == 0 {
				t.Error("the run took no snapshot")
			}
		})
	}
}

func TestTheErrorLimitCountsAcrossRunners(t *testing.T) {
	t.Parallel()
	v := newVariant(0)
	v.errorLimit = 10 // More than any one batch has.
	want := newTrial(t, v, schedule{}).play()
	if runs := want["runs"]; !strings.Contains(runs[0], "errorLimit.record") {
		t.Fatalf("undisturbed, the job gives %s", runs)
	}
	tr := newTrial(t, v, schedule{faults: []fault{{harm: killAfter, at: atCommit, nth: 1, times: 3}}})
	for subject, difference := range tr.play().differences(want) {
		t.Errorf("%s: %s", subject, difference)
	}
}

func TestAFollowersStopIsAnnouncedOnce(t *testing.T) {
	t.Parallel()
	v := newVariant(0)
	v.source = sources[slices.IndexFunc(sources, func(s source) bool { return s.name == "set" })]
	v.source.runs = 1
	play := func(t *testing.T, s schedule) (*trial, outcome) {
		tr := newTrial(t, v, s)
		paused := must.Get(tr.store.SetPaused(t.Context(), owner, "groups", true))
		tr.Jump(paused.FollowersDue.Truncate(time.Minute).Add(time.Minute))
		return tr, tr.play()
	}
	tr, want := play(t, schedule{})
	if told := want["notifications"]; len(told) != 1 || !strings.Contains(told[0], "groups was paused") {
		t.Fatalf("undisturbed, the pause gives %q", want)
	}
	moments, _ := tr.seen()
	for nth := range moments[atTable] {
		if *everyJob || nth%8 == 4 {
			t.Run(strconv.Itoa(nth+1), func(t *testing.T) {
				t.Parallel()
				_, got := play(t, schedule{faults: []fault{{harm: killAfter, at: atTable, nth: nth + 1, times: 1}}})
				for subject, difference := range got.differences(want) {
					t.Errorf("%s: %s", subject, difference)
				}
			})
		}
	}
}
