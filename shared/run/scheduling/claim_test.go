package scheduling_test

import (
	"testing"
	"time"

	"ferry/localstack/front"
	"ferry/localstack/must"
	"ferry/shared/base/fault"
	"ferry/shared/data/tally"
	"ferry/shared/job"
	"ferry/shared/run"
	"ferry/shared/run/store"
)

func TestOfTwoRunnersOneGetsTheRun(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("a")
		key := f.trigger("a")
		f.before("TransactWriteItems", "gate", func() { f.claim(key) })
		f.Equal("fence", f.refuse(key, run.Running).Fence, int64(1))
	})
}

func TestAClaimWhoseReplyIsLostStillHolds(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("a", overlap(job.OverlapAllow))
		key := f.trigger("a")
		f.account.Intercept(front.Next(3, "PutItem", front.LoseReply))
		c := f.claim(key)
		f.Equal("fence and attempt", []int{int(c.Fence), c.Attempt}, []int{1, 1})
		free, _ := must.Get(f.Capacity(f.ctx)).Free()
		f.Equal("free slots", free, 4)
	})
}

func TestATakeoverFencesOffTheOldRunner(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("a")
		key := f.trigger("a")
		old := f.claim(key)
		f.clock.Advance(run.LeaseTime - time.Second)
		must.Get(f.Renew(f.ctx, key, old.token, pages(2)))
		f.check(f.Checkpoints(key, old.token).Save(f.ctx, []byte("page 2")))
		f.clock.Advance(run.LeaseTime - time.Second)
		f.refuse(key, run.Running)
		f.Equal("ready while leased", len(must.Get(f.Ready(f.ctx, run.Live, 5))), 0)

		f.clock.Advance(time.Second)
		successor := newFixture(f.t, f.account) // The old runner's store remembers the run as it last wrote it.
		successor.clock.Advance(f.clock.Now().Sub(start))
		next := successor.claim(must.Get(f.Ready(f.ctx, run.Live, 5))[0].Key)
		_, err := f.Checkpoints(key, old.token).Load(f.ctx)
		f.is(err, fault.ErrFenced)
		f.Equal("what the successor gets", []any{next.Fence, next.Attempt, next.LoadID, next.Result}, []any{int64(2), 1, old.LoadID, pages(2)})
		_, err = f.Renew(f.ctx, key, old.token, pages(9))
		f.is(err, fault.ErrFenced)
		_, err = f.Settle(f.ctx, key, old.token, pages(9), nil)
		f.is(err, fault.ErrFenced)
		f.is(f.Checkpoints(key, old.token).Save(f.ctx, []byte("page 9")), fault.ErrFenced)
		f.Equal("checkpoint", string(must.Get(f.Checkpoints(key, next.token).Load(f.ctx))), "page 2")
	})
}

func TestARunKeepsItsTurnAcrossContinuationsAndRetries(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("a", func(j *job.Job) { j.Policy.Retries = 1 })
		first := f.triggerAt("a", at(5))
		c := f.claim(first)
		newer, older := f.triggerAt("a", at(6)), f.triggerAt("a", at(4))

		c.settle(pages(1), run.ErrUnfinished)
		f.Mentions(f.refuse(older, run.Waiting).Reason, first.ID)
		f.claim(first).settle(pages(2), errLoad)
		f.refuse(newer, run.Waiting)
		f.refuse(first, run.Retrying)

		f.clock.Advance(time.Minute)
		f.Equal("woken", f.claim(first).end(nil).Work[0].Key, older)
		f.Equal("order", f.drain(), []string{older.ID, newer.ID})
	})
}

func TestTwoRunsThatEachSeemFirstDoNotBothStart(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("a")
		newer := f.triggerAt("a", at(6))
		f.before("TransactWriteItems", "gate", func() { f.claim(f.triggerAt("a", at(5))) })
		f.refuse(newer, run.Waiting)
	})
}

func TestARunIsNotParkedBehindOneThatHasJustEnded(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("a")
		holder := f.claim(f.trigger("a"))
		next := f.trigger("a")
		f.before("PutItem", "waiting for its turn", func() { holder.end(nil) })
		f.claim(next)
	})
}

func TestTheSweepReleasesWhatADeadRunnerDidNot(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("a")
		holder := f.claim(f.trigger("a"))
		next := f.trigger("a")
		f.refuse(next, run.Waiting)
		holder.settle(pages(1), errLoad)
		hints := f.sweep()
		f.Equal("woken", hints.Work[0].Key, next)
		f.Equal("to announce", hints.Notify, []run.Key{holder.Key})
	})
}

func TestOverlapSkip(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("a", hourly, overlap(job.OverlapSkip))
		f.goTo(at(2).Add(time.Minute))
		f.sweep()
		f.goTo(at(3))
		f.sweep()
		f.drain()
		f.goTo(at(4))
		f.sweep()
		f.expect(f.triggerAt("a", at(9)), run.Skipped)
		f.Equal("runs", f.history("a"), []string{"1 succeeded", "2 succeeded", "3 skipped", "4 queued", "9 skipped"})
	})
}

func TestSlotsBoundRunnersAndKeepTwoForLiveWork(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("live", overlap(job.OverlapAllow))
		f.apply("stream", overlap(job.OverlapAllow), func(j *job.Job) { j.Sync.Reader.Poll = &job.Poll{Stream: true} })
		full := func(name string) run.Key {
			key := f.trigger(name)
			_, err := f.Claim(f.ctx, key, "token", f.NewSlot())
			f.is(err, store.ErrNoSlot)
			return key
		}
		stream := f.claim(f.trigger("stream"))
		f.claim(f.trigger("stream"))
		f.claim(f.trigger("stream"))
		fourth := full("stream")
		f.claim(f.trigger("live"))
		f.claim(f.trigger("live"))
		sixth := full("live")

		stream.settle(pages(1), run.ErrUnfinished)
		f.Equal("the stream whose turn it is", must.Get(f.Ready(f.ctx, run.Background, 1))[0].Key, fourth)
		f.claim(fourth)
		f.clock.Advance(run.LeaseTime) // They have all died.
		f.claim(sixth)
	})
}

func TestCancelAndCompletionRaceForOneEnding(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("a")
		c := f.claim(f.trigger("a"))
		f.before("PutItem", "cancelling", func() { c.settle(pages(1), nil) })
		_, err := f.Cancel(f.ctx, c.Key)
		f.Mentions(err.Error(), "already ended as succeeded")

		c = f.claim(f.trigger("a"))
		behind := f.trigger("a")
		must.Get(f.Cancel(f.ctx, c.Key))
		f.refuse(behind, run.Waiting) // Its runner may still be writing.
		f.Equal("the heartbeat sees it", must.Get(f.Renew(f.ctx, c.Key, c.token, pages(1))).Cancelling, true)
		c.end(run.ErrUnfinished)
		f.Equal("notices", len(f.expect(c.Key, run.Cancelled).Outbox), 1)
		f.claim(behind)
	})
}

func TestRetryKeepsTheDefinitionAndRenewsTheLoadOnlyAfresh(t *testing.T) {
	onBoth(t, func(f *fixture) {
		old := f.applyText("a", "old")
		first := f.claim(must.Get(f.Trigger(f.ctx, owner, "a", run.Request{Params: map[string]string{"k": "v"}})).Key)
		first.end(errLoad)
		f.applyText("a", "new")

		must.Get(f.Retry(f.ctx, first.Key, run.Retry{}))
		c := f.claim(first.Key)
		f.Equal("continued", []any{c.Definition, c.Params["k"], c.LoadID, c.Fence, c.Result}, []any{old.Definition, "v", first.LoadID, int64(2), pages(1)})
		c.end(nil)

		_, err := f.Retry(f.ctx, first.Key, run.Retry{})
		f.Mentions(err.Error(), "afresh")
		must.Get(f.Retry(f.ctx, first.Key, run.Retry{Afresh: true}))
		c = f.claim(first.Key)
		f.Equal("afresh", []any{c.Definition, c.LoadID == first.LoadID, c.Attempt, c.Result}, []any{old.Definition, false, 3, tally.Result{}})
	})
}

func TestAReplayTakesATurnAndGivesTheRunItsStateBack(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.applyText("a", "old")
		c := f.claim(f.trigger("a"))
		ended := c.settle(tally.Result{Counts: tally.Counts{Read: 10, Written: 7, Dirty: 3}}, errLoad)
		fixed := f.applyText("a", "fixed")
		other := f.claim(f.trigger("a"))

		id := must.Get(f.Replay(f.ctx, c.Key, true)).Replay.ID
		f.refuse(c.Key, run.Waiting)
		other.end(nil)
		replay := f.claim(c.Key)
		f.Equal("the claim", []any{replay.LoadID, replay.Replay.Definition, replay.Replay.Overwrite}, []any{c.LoadID, fixed.Definition, true})
		replay.end(nil)

		r := f.expect(c.Key, run.Failed)
		f.Equal("the run", []any{r.Error, r.Ended, r.Attempt, r.Result, len(r.Outbox)}, []any{ended.Error, ended.Ended, 1, pages(1), 1})
		f.Equal("the replay", []any{r.Replayed.ID, r.Replayed.State}, []any{id, run.Succeeded})
		_, err := f.Replay(f.ctx, c.Key, false)
		f.Mentions(err.Error(), "no dirty records")
	})
}

func TestNoDecisionRestsOnAnIndexThatLags(t *testing.T) {
	f := onKumo(t)
	f.apply("a", hourly)
	f.apply("b", hourly, dependsOn("a"))
	f.goTo(at(1))
	f.check(f.account.HoldIndexes(f.ctx))
	f.sweep()
	f.sweep() // The index still has both jobs as due.
	second := f.trigger("a")
	f.refuse(second, run.Waiting)
	f.refuse(scheduled("b", 1), run.Waiting)
	f.Equal("woken", len(f.claim(scheduled("a", 1)).end(nil).Work), 2)
	f.claim(second)
	f.claim(scheduled("b", 1))
	f.Equal("runs", f.history("b"), []string{"1 running"})
}

func TestAScheduledRunThatFoundItsJobIdleNeverStartsBesideAnother(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("a", hourly)
		f.goTo(at(1))
		// Another run starts between the look at the empty queue and the making of the run, and ranks behind it.
		var other *claim
		f.before("PutItem", `reserved`, func() { other = f.claim(f.triggerAt("a", at(9))) })
		f.sweep()
		f.Equal("reserved", f.refuse(scheduled("a", 1), run.Waiting).Reserved, true)
		other.end(nil)
		f.Equal("then", f.drain(), []string{scheduled("a", 1).ID})

		// Another comes between its claim's look at the queue and its write.
		f.goTo(at(2))
		f.sweep()
		f.before("PutItem", `holding`, func() { f.refuse(f.triggerAt("a", at(0)), run.Waiting) })
		f.claim(scheduled("a", 2))
	})
}

func TestTheFollowersOfAScheduledRunOutliveItsRunner(t *testing.T) {
	f := onKumo(t)
	f.apply("a", hourly)
	f.apply("next", func(j *job.Job) { j.Policy.After = []string{"a"} })
	f.goTo(at(1))
	f.sweep()
	f.claim(scheduled("a", 1)).settle(pages(1), nil)
	f.sweep()
	f.Equal("runs", f.history("next"), []string{"1 queued"})
}
