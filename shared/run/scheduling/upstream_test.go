package scheduling_test

import (
	"slices"
	"testing"
	"time"

	"ferry/localstack/must"
	"ferry/shared/job"
	"ferry/shared/run"
	"ferry/shared/run/scheduling"
)

func TestARunWaitsForEveryUpstreamRunOfItsPeriod(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("load", hourly)
		f.apply("sum", cron("0 */3 * * *"), dependsOn("load"))
		sum := scheduled("sum", 3)
		f.goTo(at(3))
		must.Get(f.Process(f.ctx, jobKey("sum"), scheduling.ViaRule))
		f.Mentions(f.refuse(sum, run.Waiting).Reason, "the run of load at") // Its trigger came first.

		f.sweep()
		f.drain(scheduled("load", 2))
		f.Mentions(f.expect(sum, run.Blocked).Error, scheduled("load", 2).ID)
		f.Equal("announced", f.deliver(sum)[0].Notice.State, run.Blocked)

		f.goTo(at(6))
		f.sweep()
		f.drain()
		f.Equal("the next period", f.history("sum"), []string{"3 blocked", "6 succeeded"})
		must.Get(f.Retry(f.ctx, scheduled("load", 2), run.Retry{}))
		f.Equal("released", f.drain(), []string{scheduled("load", 2).ID, sum.ID})
	})
}

func TestWithNoneInItsPeriodARunHeedsTheLatestEarlierOne(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("daily", cron("0 2 * * *"))
		f.apply("hourly", hourly, dependsOn("daily"))
		f.goTo(at(3))
		f.sweep()
		f.drain(scheduled("daily", 2))
		f.Equal("runs", f.history("hourly"), []string{"1 blocked", "2 blocked", "3 blocked"})
		f.Mentions(f.get(scheduled("hourly", 1)).Error, "has no run at or before")

		f.triggerAt("daily", at(2)) // Another run for the same time will do.
		f.drain()
		f.Equal("runs", f.history("hourly"), []string{"1 blocked", "2 succeeded", "3 succeeded"})
		must.Get(f.Retry(f.ctx, scheduled("hourly", 1), run.Retry{Force: true}))
		f.claim(scheduled("hourly", 1))
	})
}

func TestAnUpstreamThatEndsWhileARunIsLookingStillWakesIt(t *testing.T) {
	for name, body := range map[string]string{"before it asks": "follower#", "before it parks": "waiting for up"} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(f *fixture) {
				f.apply("up")
				f.apply("down", dependsOn("up"))
				up := f.claim(f.trigger("up"))
				down := f.trigger("down")
				f.before("PutItem", body, func() { up.end(nil) })
				f.claim(down)
			})
		})
	}
}

func TestTwoParentsThatEndTogetherReleaseTheirChild(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("left")
		f.apply("right")
		f.apply("child", dependsOn("left", "right"))
		left, right := f.claim(f.trigger("left")), f.claim(f.trigger("right"))
		child := f.trigger("child")
		f.refuse(child, run.Waiting)
		f.before("DeleteItem", "follower#", func() { f.refuse(child, run.Waiting); right.end(nil) })
		left.end(nil)
		f.Equal("ran", f.drain(), []string{child.ID})
	})
}

func TestARunWaitsForTheCatchUpRunThatCoversItsTime(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("up", hourly, func(j *job.Job) { j.UsesTime = false })
		f.apply("down", hourly, dependsOn("up"))
		f.goTo(at(1))
		f.sweep()
		f.drain()
		f.goTo(at(3))
		f.sweep()
		f.Mentions(f.refuse(scheduled("down", 2), run.Waiting).Reason, scheduled("up", 3).ID)
		f.Equal("order", f.drain(), []string{scheduled("up", 3).ID, scheduled("down", 2).ID, scheduled("down", 3).ID})
	})
}

func TestARunIsBlockedByAFireTimeThatItsUpstreamWasPausedOver(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("up", hourly)
		f.apply("down", hourly, dependsOn("up"))
		f.triggerAt("up", at(0))
		f.drain()
		must.Get(f.SetPaused(f.ctx, owner, "up", true))
		f.goTo(at(1))
		f.sweep()
		f.Mentions(f.refuse(scheduled("down", 1), run.Blocked).Error, "ferry trigger up --at 2027-03-01T01:00:00Z")

		f.goTo(at(2).Add(time.Minute)) // Its run for two o'clock is first looked at after the pause.
		must.Get(f.SetPaused(f.ctx, owner, "up", false))
		f.goTo(at(3))
		f.sweep()
		f.drain()
		f.Equal("runs", f.history("down"), []string{"1 blocked", "2 blocked", "3 succeeded"})
		f.triggerAt("up", at(2))
		f.drain()
		f.Equal("once that time is loaded", f.history("down"), []string{"1 blocked", "2 succeeded", "3 succeeded"})
	})
}

func TestARunIsBlockedByASuccessThatAPausedFollowerIgnored(t *testing.T) {
	f := onKumo(t)
	f.apply("load", hourly)
	f.apply("sum", func(j *job.Job) { j.Policy.After = []string{"load"} })
	f.apply("report", hourly, dependsOn("sum"))
	for hour, paused := range []bool{false, true, false} {
		f.clock.Advance(time.Minute)
		must.Get(f.SetPaused(f.ctx, owner, "sum", paused))
		f.goTo(at(hour + 1))
		f.sweep()
		f.drain()
	}
	f.Equal("runs", f.history("report"), []string{"1 succeeded", "2 blocked", "3 succeeded"})
}

func TestTwoAppliesAtOnceStoreNoCycle(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.before("TransactWriteItems", "#graph", func() { f.apply("b", dependsOn("a")) })
		_, err := f.PutJob(f.ctx, owner, newJob("a", dependsOn("b")), []byte("{}"))
		f.is(err, run.ErrCycle)
	})
}

func TestEachSuccessStartsTheJobsAfterItOnce(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("up")
		f.apply("next", func(j *job.Job) { j.Policy.After = []string{"up"} })
		f.claim(f.triggerAt("up", at(1))).end(errLoad)

		c := f.claim(f.triggerAt("up", at(2)))
		f.before("PutItem", "#job#next", func() { f.sweep() })
		c.end(nil)
		f.Equal("runs", f.history("next"), []string{"2 queued"})

		f.apply("next")
		f.claim(f.triggerAt("up", at(3))).end(nil)
		f.Equal("runs after the edit", f.history("next"), []string{"2 queued"})
	})
}

func TestAConsumerWaitsForAProducerThatIsDueOrRunning(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("devices", hourly, func(j *job.Job) { j.Sync.Reader.Publish = &job.ParamSet{Name: "ids"} })
		f.applyText("readings", `{"id": "redis(ids, id)"}`, hourly)
		f.claim(f.trigger("readings")).end(nil)

		f.goTo(at(1))
		must.Get(f.Process(f.ctx, jobKey("readings"), scheduling.ViaRule))
		f.refuse(scheduled("readings", 1), run.Waiting)
		f.sweep()
		producer := f.claim(scheduled("devices", 1))
		f.trigger("devices") // It came due later, so it does not count.
		producer.end(errLoad)
		f.claim(scheduled("readings", 1))
	})
}

func TestARunWaitsForAnUpstreamRunThatAnotherJobHasYetToStart(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("load", hourly)
		f.apply("sum", func(j *job.Job) { j.Policy.After = []string{"load"} })
		f.apply("report", hourly, dependsOn("sum"))
		f.goTo(at(1))
		f.sweep()
		f.drain()

		f.goTo(at(2))
		f.sweep()
		load, report := scheduled("load", 2), scheduled("report", 2)
		f.Mentions(f.refuse(report, run.Waiting).Reason, load.ID)
		f.drain(load)
		f.Mentions(f.expect(report, run.Blocked).Error, load.ID)
		must.Get(f.Retry(f.ctx, load, run.Retry{}))
		f.Equal("the last to run", f.drain()[2], report.ID)

		f.goTo(at(3))
		f.sweep()
		f.claim(scheduled("load", 3)).settle(pages(1), nil) // Its runner dies before it starts sum.
		f.Mentions(f.refuse(scheduled("report", 3), run.Waiting).Reason, scheduled("sum", 3).ID)
		f.sweep()
		f.drain()
		f.Equal("sums", f.history("sum"), []string{"1 succeeded", "2 succeeded", "3 succeeded"})
		f.expect(scheduled("report", 3), run.Succeeded)
	})
}

func TestARunAheadOfItsTimeDoesNotMakeUpForALaterFailure(t *testing.T) {
	f := onKumo(t)
	f.apply("up", hourly)
	f.apply("down", hourly, dependsOn("up"))
	f.claim(f.triggerAt("up", at(1))).end(nil)
	f.goTo(at(1))
	f.sweep()
	f.drain(scheduled("up", 1))
	f.Mentions(f.expect(scheduled("down", 1), run.Blocked).Error, scheduled("up", 1).ID)
}

func TestARunThatCannotBeAdmittedGoesToTheBackOfTheQueue(t *testing.T) {
	f := onKumo(t)
	f.apply("bad", dependsOn("not/a/name"))
	f.apply("good")
	bad, good := f.trigger("bad"), f.trigger("good")
	f.clock.Advance(time.Second)
	if _, err := f.Claim(f.ctx, bad, "token", f.NewSlot()); err == nil {
		t.Fatal("the claim did not fail")
	}
	f.Equal("the first in the queue", must.Get(f.Ready(f.ctx, run.Live, 1))[0].Key, good)
}

func TestAJobThatStopsWithAPausedOneIsBlockedAndAnnouncedOnceADay(t *testing.T) {
	f := onKumo(t)
	after := func(names ...string) option { return func(j *job.Job) { j.Policy.After = names } }
	f.apply("up", hourly)
	f.apply("other")
	f.apply("stopped", after("up"))
	f.apply("fed", after("up", "other"))
	must.Get(f.SetPaused(f.ctx, owner, "up", true))
	for _, step := range []struct {
		hour int
		want []string
	}{{1, nil}, {2, []string{"1 blocked"}}, {25, []string{"1 blocked"}}, {26, []string{"1 blocked", "26 blocked"}}} {
		f.goTo(at(step.hour))
		f.sweep()
		f.Equal("runs", f.history("stopped"), step.want)
	}
	last := must.Get(f.History(f.ctx, owner, "stopped", time.Time{}, time.Time{}, 1))[0]
	f.Mentions(last.Error, "ferry resume up")
	f.Equal("announcements", len(last.Outbox), 1)
	f.Equal("runs of a job that another starts", len(f.history("fed")), 0)

	must.Get(f.SetPaused(f.ctx, owner, "up", false))
	f.goTo(at(27))
	f.sweep()
	f.drain()
	f.Equal("runs once resumed", f.history("stopped"), []string{"1 blocked", "26 blocked", "27 succeeded"})
	f.Equal("due", must.Get(f.Job(f.ctx, owner, "up")).FollowersDue, time.Time{})
}

func TestAFollowerRunsOnceForATimeThatItsPausedJobLoadsLater(t *testing.T) {
	f := onKumo(t)
	f.apply("up", hourly)
	f.apply("next", func(j *job.Job) { j.Policy.After = []string{"up"} })
	must.Get(f.SetPaused(f.ctx, owner, "up", true))
	f.goTo(at(2))
	f.sweep()
	f.triggerAt("up", at(1))
	f.drain()
	f.Equal("runs", slices.Sorted(slices.Values(f.history("next"))), []string{"1 blocked", "1 succeeded"})
}

func TestAFollowerHasNotStoppedWhileItsPausedJobIsTriggered(t *testing.T) {
	f := onKumo(t)
	f.apply("up", hourly)
	f.apply("next", func(j *job.Job) { j.Policy.After = []string{"up"} })
	must.Get(f.SetPaused(f.ctx, owner, "up", true))
	for _, hour := range []int{1, 2, 20, 26, 50} {
		f.goTo(at(hour))
		if f.sweep(); hour == 1 || hour == 20 {
			f.trigger("up")
			f.drain()
		}
	}
	f.Equal("runs", f.history("next"), []string{"1 succeeded", "20 succeeded", "50 blocked"})
}
