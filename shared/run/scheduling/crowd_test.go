package scheduling_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"ferry/localstack/front"
	"ferry/localstack/must"
	"ferry/shared/job"
	"ferry/shared/run"
	"ferry/shared/run/scheduling"
	"ferry/shared/run/store"
)

// Runners and sweeps work at once on a chain of jobs and a backfill while writes fail and lose their
// replies, and runners die at each step. The faults are seeded; the interleaving is the machine's.
func TestACrowdOfFailingRunnersFinishesEverythingInOrder(t *testing.T) {
	f := onKumo(t)
	fiveTimes := cron("0 1-5 1 3 *")
	f.apply("load", fiveTimes, hearsAll)
	f.apply("sum", fiveTimes, hearsAll, dependsOn("load"))
	f.apply("report", hearsAll, func(j *job.Job) { j.Policy.After = []string{"sum"} })
	f.apply("often", cron("1-6 5 1 3 *"), hearsAll) // Its scheduled runs race those that are asked for.
	f.goTo(at(5))
	b := must.Get(f.StartBackfill(f.ctx, owner, "load", run.BackfillRequest{Cyctimes: hours(6), Parallel: 2}))

	var mu sync.Mutex // Guards what follows.
	random := rand.New(rand.NewPCG(4, 2))
	writing, worked, announced := map[run.Key]*run.Run{}, map[string][]time.Time{}, map[string]string{}
	chance := func(n int) bool {
		mu.Lock()
		defer mu.Unlock()
		return random.IntN(n) == 0
	}
	remove := f.account.Intercept(func(c front.Call) front.Fault {
		switch {
		case c.Action == "GetItem" || c.Action == "Query" || !chance(12):
			return front.Pass
		case chance(10):
			return front.LoseReply
		case chance(2):
			return front.Conflict
		}
		return front.Outage
	})

	// write stands for the load, and checks who else is at it.
	write := func(r *run.Run) {
		mu.Lock()
		defer mu.Unlock()
		peers := 0
		for _, other := range writing {
			if other.Job() != r.Job() || other.Key == r.Key || f.get(other.Key).State.Ended() {
				continue
			}
			if peers++; r.Cause != b.ID || other.Cause != b.ID || peers >= b.Parallel {
				t.Errorf("%s writes while %s is unfinished", r.ID, other.ID)
			}
		}
		if r.Job() == "sum" && f.get(run.Key{Owner: owner, ID: "load@" + run.Stamp(r.Cyctime)}).State != run.Succeeded {
			t.Errorf("%s writes before its upstream has succeeded", r.ID)
		}
		if writing[r.Key] = r; r.Trigger == run.BySchedule {
			worked[r.Job()] = append(worked[r.Job()], r.Cyctime)
		}
	}
	process := func(key run.Key) {
		hints, _ := f.Process(f.ctx, key, scheduling.ViaSweep)
		for _, key := range hints.Notify {
			_, _ = f.Deliver(f.ctx, key, func(_ context.Context, p scheduling.Message) error {
				mu.Lock()
				defer mu.Unlock()
				if id, again := announced[key.ID]; again && id != p.Notice.ID {
					t.Errorf("%s is announced under two ids", key.ID)
				}
				announced[key.ID] = p.Notice.ID
				return nil
			})
		}
	}
	runner := func() {
		slot := f.NewSlot()
		for _, w := range append(must.Get(f.Ready(f.ctx, run.Live, 9)), must.Get(f.Ready(f.ctx, run.Background, 9))...) {
			token := run.Token()
			r, err := f.Claim(f.ctx, w.Key, token, slot)
			if err != nil || r.Lease != token {
				continue
			}
			if write(r); r.Stalls < 3 && chance(8) {
				return
			}
			var outcome error
			if chance(4) {
				outcome = run.ErrUnfinished
			}
			if _, err := f.Settle(f.ctx, r.Key, token, pages(r.Fence), outcome); err != nil || chance(8) {
				return
			}
			process(r.Key)
		}
		_ = slot.Release(f.ctx)
	}
	sweep := func() {
		for _, key := range must.Get(f.Due(f.ctx)) {
			process(key)
		}
	}
	asked := 0
	ask := func() {
		if asked < 6 {
			if _, err := f.Trigger(f.ctx, owner, "often", run.Request{Once: "once", Cyctime: at(asked)}); err == nil {
				asked++
			}
		}
	}
	const endings = 5 + 5 + 5 + 1 + 6 + 6
	for minute := 0; len(announced) < endings && minute < 500; minute++ {
		var crowd sync.WaitGroup
		for _, part := range []func(){sweep, sweep, ask, runner, runner, runner} {
			crowd.Go(part)
		}
		crowd.Wait()
		f.clock.Advance(time.Minute)
	}
	remove()

	f.Equal("announced", len(announced), endings)
	f.Equal("succeeded", len(must.Get(f.Runs(f.ctx, store.Filter{Owner: owner, States: []run.State{run.Succeeded}}))), 5+5+5+6+6+6)
	for name, times := range worked {
		f.Equal(name+" ran oldest first", slices.IsSortedFunc(times, time.Time.Compare), true)
	}
}
