package scheduling_test

import (
	"testing"
	"time"

	"ferry/localstack/front"
	"ferry/localstack/must"
	"ferry/shared/data/tally"
	"ferry/shared/job"
	"ferry/shared/run"
	"ferry/shared/run/scheduling"
)

func hearsAll(j *job.Job) {
	j.OnComplete = []job.Channel{{On: []job.Occasion{job.OnSuccess, job.OnFailure, job.OnDirty}}}
}

// upsertsADay is the text of a job whose older runs can overwrite the rows of newer ones.
const upsertsADay = `{"timeZone": "UTC", "job": {"content": [{
	"reader": {"name": "httpreader", "parameter": {"httpUrl": "https://api.example.com/$[yyyyMMddHH]", "column": ["id"]}},
	"writer": {"name": "mysqlwriter", "parameter": {"writeMode": "update", "username": "u", "password": "p", "column": ["id"],
		"connection": [{"jdbcUrl": "jdbc:mysql://db.example.com/shop", "table": ["t"]}]}}}]}}`

func hours(n int) (times []time.Time) {
	for hour := range n {
		times = append(times, at(hour-n))
	}
	return times
}

func (f *fixture) backfill(name string, n, parallel int) (*run.Backfill, []run.Key) {
	b := must.Get(f.StartBackfill(f.ctx, owner, name, run.BackfillRequest{Cyctimes: hours(n), Parallel: parallel}))
	f.sweep()
	var keys []run.Key
	for _, r := range must.Get(f.BackfillRuns(f.ctx, b)) {
		keys = append(keys, r.Key)
	}
	return b, keys
}

func TestABackfillKeepsItsPaceAndGivesWayToLiveRuns(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("a", hearsAll)
		b, runs := f.backfill("a", 4, 2)
		f.Equal("ready", len(must.Get(f.Ready(f.ctx, run.Background, 9))), 2)
		first, second := f.claim(runs[0]), f.claim(runs[1])
		live := f.trigger("a")
		f.refuse(live, run.Waiting)
		f.Equal("woken while one still writes", len(first.end(nil).Work), 0)
		second.end(nil)
		f.Equal("order", f.drain(), []string{live.ID, runs[2].ID, runs[3].ID})

		sent := f.deliver(b.Key)
		f.Equal("summaries", len(sent), 1)
		f.Equal("summary", []any{sent[0].Notice.State, sent[0].Notice.Backfill.Total, sent[0].Notice.Result.Read}, []any{run.Succeeded, 4, int64(40)})
		f.Equal("a run's own notices", len(f.get(runs[0]).Outbox), 0)
		f.Equal("due", must.Get(f.Due(f.ctx)), []run.Key{live})
	})
}

func TestABackfillIsCancelledAndResumed(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("a")
		b, runs := f.backfill("a", 4, 1)
		f.claim(runs[0]).end(nil)
		f.claim(runs[1]).end(errLoad)
		working := f.claim(runs[2])
		must.Get(f.CancelBackfill(f.ctx, b.Key))
		f.sweep()
		f.Equal("while a runner has one", must.Get(f.Backfill(f.ctx, b.Key)).State, run.Running)
		f.Equal("to announce", working.end(run.ErrUnfinished).Notify, []run.Key{b.Key})
		f.Equal("runs", f.history("a"), []string{"-4 succeeded", "-3 failed", "-2 cancelled", "-1 cancelled"})
		f.Mentions(f.deliver(b.Key)[0].Notice.Error, "cancelled with 3 of 4 runs left")

		must.Get(f.ResumeBackfill(f.ctx, b.Key, true))
		f.sweep()
		f.Equal("resumed", f.drain(runs[3]), []string{runs[1].ID, runs[2].ID, runs[3].ID})
		f.Mentions(f.deliver(b.Key)[0].Notice.Error, "1 of 4 runs did not succeed; the API is down ("+runs[3].ID+")")
		f.Equal("listed", must.Get(f.Backfills(f.ctx, owner, "a"))[0].State, run.Failed)
	})
}

func TestABackfillThatWasInterruptedMakesEachRunOnce(t *testing.T) {
	f := onKumo(t)
	old := f.applyText("a", "old")
	b := must.Get(f.StartBackfill(f.ctx, owner, "a", run.BackfillRequest{Cyctimes: hours(120)}))
	f.applyText("a", "new")
	transactions := 0
	remove := f.account.Intercept(func(c front.Call) front.Fault {
		if c.Action == "TransactWriteItems" {
			if transactions++; transactions == 2 {
				return front.Outage
			}
		}
		return front.Pass
	})
	_, err := f.Process(f.ctx, b.Key, scheduling.ViaSweep)
	f.Mentions(err.Error(), "Outage")
	remove()

	f.Equal("woken", len(f.sweep().Work), 1)
	runs := must.Get(f.BackfillRuns(f.ctx, b))
	f.Equal("runs", len(runs), 120)
	f.Equal("the last one's definition", runs[119].Definition, old.Definition)
}

func TestABackfillsRunsStopBehindANewerSuccessOnly(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.applyText("a", upsertsADay)
		tomorrow := at(30)
		b := must.Get(f.StartBackfill(f.ctx, owner, "a", run.BackfillRequest{Cyctimes: append(hours(3), tomorrow), Parallel: 2}))
		f.sweep()
		runs := must.Get(f.BackfillRuns(f.ctx, b))
		f.claim(runs[1].Key).end(nil)
		f.claim(runs[0].Key).end(errLoad) // Its backfill has yet to load a later time.

		f.goTo(at(2))
		live := f.triggerAt("a", at(2))
		working := f.claim(live)
		must.Get(f.Retry(f.ctx, runs[0].Key, run.Retry{}))
		working.end(nil)
		f.Mentions(f.refuse(runs[0].Key, run.Blocked).Error, "ferry retry "+runs[0].ID+" --yes")
		f.sweep()
		f.Mentions(f.refuse(runs[2].Key, run.Blocked).Error, live.ID+" has already loaded")
		f.sweep()
		f.Equal("later than the live run", f.drain(), []string{runs[3].ID})

		must.Get(f.ResumeBackfill(f.ctx, b.Key, true))
		f.sweep()
		f.Equal("once accepted", f.drain(), []string{runs[0].ID, runs[2].ID})
	})
}

func TestARunThatGoesAgainStopsBehindItsOwnBackfillsNewerSuccess(t *testing.T) {
	for name, again := range map[string]func(*fixture, *run.Backfill, run.Key){
		"retried": func(f *fixture, _ *run.Backfill, key run.Key) {
			must.Get(f.Retry(f.ctx, key, run.Retry{}))
		},
		"resumed": func(f *fixture, b *run.Backfill, _ run.Key) { must.Get(f.ResumeBackfill(f.ctx, b.Key, false)) },
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(f *fixture) {
				f.applyText("a", upsertsADay)
				b := must.Get(f.StartBackfill(f.ctx, owner, "a", run.BackfillRequest{Cyctimes: hours(2)}))
				f.sweep()
				runs := must.Get(f.BackfillRuns(f.ctx, b))
				f.claim(runs[0].Key).end(errLoad)
				last := f.claim(runs[1].Key)
				again(f, b, runs[0].Key)
				f.sweep()
				last.end(nil)
				f.Mentions(f.refuse(runs[0].Key, run.Blocked).Error, runs[1].ID+" has already loaded")
			})
		})
	}
}

func TestYesReachesTheRunsThatStillWait(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.applyText("a", upsertsADay)
		b := must.Get(f.StartBackfill(f.ctx, owner, "a", run.BackfillRequest{Cyctimes: hours(3)}))
		f.sweep()
		runs := must.Get(f.BackfillRuns(f.ctx, b))
		first := f.claim(runs[0].Key)
		must.Get(f.ResumeBackfill(f.ctx, b.Key, true))
		f.sweep()
		live := f.trigger("a")
		first.end(nil)
		f.Equal("runs", f.drain(), []string{live.ID, runs[1].ID, runs[2].ID})
	})
}

func TestAnEndedBackfillFollowsARunThatGoesAgain(t *testing.T) {
	f := onKumo(t)
	f.apply("a")
	b, runs := f.backfill("a", 2, 1)
	f.claim(runs[0]).end(errLoad)
	c := f.claim(runs[1])
	c.settle(tally.Result{Counts: tally.Counts{Read: 10, Written: 7, Dirty: 3}}, nil)
	f.sweep()
	expect := func(state run.State, succeeded int, dirty int64) {
		t.Helper()
		f.sweep()
		b := must.Get(f.Backfill(f.ctx, b.Key))
		f.Equal("the backfill", []any{b.State, b.Summary.States[run.Succeeded], b.Summary.Counts.Dirty, len(b.Outbox)}, []any{state, succeeded, dirty, 1})
	}
	expect(run.Failed, 1, 3)

	must.Get(f.Process(f.ctx, must.Get(f.Retry(f.ctx, runs[0], run.Retry{})).Key, scheduling.ViaSweep))
	expect(run.Running, 0, 0)
	f.claim(runs[0]).end(nil)
	expect(run.Succeeded, 2, 3)

	must.Get(f.Replay(f.ctx, runs[1], false))
	f.claim(runs[1]).end(nil)
	expect(run.Succeeded, 2, 0)
}
