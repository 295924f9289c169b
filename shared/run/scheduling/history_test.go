package scheduling_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"ferry/localstack/front"
	"ferry/localstack/must"
	"ferry/shared/job"
	"ferry/shared/run"
	"ferry/shared/run/scheduling"
	"ferry/shared/run/store"
)

func TestANoticeWhoseReceiptIsLostIsSentAgainWithTheSameID(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("a")
		c := f.claim(f.trigger("a"))
		c.end(errLoad)
		var first scheduling.Message
		_, err := f.Deliver(f.ctx, c.Key, func(_ context.Context, p scheduling.Message) error {
			first = p
			f.Equal("sent by a second invocation", len(f.deliver(c.Key)), 0)
			f.account.Intercept(front.Next(1, "PutItem", front.Outage))
			return nil
		})
		f.Mentions(err.Error(), "Outage")

		f.clock.Advance(2 * time.Minute)
		f.Equal("sent again", f.deliver(f.sweep().Notify[0]), []scheduling.Message{first})
		f.Equal("channel", first.Channel, run.StackTopic)
		f.Equal("due", len(must.Get(f.Due(f.ctx))), 0)
	})
}

func TestADeadChannelHoldsUpNothingButTheRunsExpiry(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("a", func(j *job.Job) {
			j.OnComplete = []job.Channel{{On: []job.Occasion{job.OnSuccess}}, {On: []job.Occasion{job.OnFailure}}, {On: []job.Occasion{job.OnSuccess}}}
		})
		c := f.claim(f.trigger("a"))
		c.end(nil)
		var mu sync.Mutex
		sends, lost := map[int]int{}, 0
		for range run.MaxDeliveries {
			f.Equal("expires", f.rawRun(c.Key)["expires"], types.AttributeValue(nil))
			lost += must.Get(f.Deliver(f.ctx, c.Key, func(_ context.Context, p scheduling.Message) error {
				mu.Lock()
				defer mu.Unlock()
				if sends[p.Channel]++; p.Channel == 0 {
					return errLoad
				}
				return nil
			}))
			f.clock.Advance(time.Hour)
		}
		f.Equal("sends and losses", []any{sends, lost}, []any{map[int]int{0: run.MaxDeliveries, 2: 1}, 1})
		r := f.get(c.Key)
		f.Equal("shown", []any{r.Outbox[0].Deliveries[0].GaveUp(), r.Outbox[0].Deliveries[0].Error}, []any{true, errLoad.Error()})
		f.Equal("expires", f.rawRun(c.Key)["expires"].(*types.AttributeValueMemberN).Value, fmt.Sprint(r.Ended.Add(30*day).Unix()))

		must.Get(f.Retry(f.ctx, c.Key, run.Retry{Afresh: true}))
		f.Equal("expires once retried", f.rawRun(c.Key)["expires"], types.AttributeValue(nil))
	})
}

func TestARunThatHasNotSucceededInTimeIsAnnouncedOnce(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("a", hourly, func(j *job.Job) { j.Policy.LateAfter = 10 * time.Minute })
		f.goTo(at(1))
		f.sweep()
		f.drain()
		f.goTo(at(2))
		f.sweep()
		f.clock.Advance(10 * time.Minute)
		f.Equal("late", f.sweep().Notify, []run.Key{scheduled("a", 2)})
		f.Equal("occasions", f.deliver(scheduled("a", 2))[0].Notice.Occasions, []job.Occasion{job.OnLate})
		f.drain()
		f.Equal("announced again", len(f.sweep().Notify), 0)
		f.Equal("late", []bool{f.get(scheduled("a", 1)).Late, f.get(scheduled("a", 2)).Late}, []bool{false, true})
	})
}

func TestRunsAreListedByJobStateAndTime(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("a", hourly)
		f.apply("ab", cron("0 2 * * *"))
		f.goTo(at(3))
		f.sweep()
		f.drain(scheduled("a", 2), scheduled("ab", 2))
		manual := f.triggerAt("a", at(-100))
		list := func(filter store.Filter) (keys []run.Key) {
			filter.Owner = owner
			for _, r := range must.Get(f.Runs(f.ctx, filter)) {
				keys = append(keys, r.Key)
			}
			return keys
		}
		f.Equal("newest", list(store.Filter{Limit: 3}), []run.Key{manual, scheduled("a", 3), scheduled("ab", 2)})
		f.Equal("failed", list(store.Filter{States: []run.State{run.Failed}}), []run.Key{scheduled("ab", 2), scheduled("a", 2)})
		f.Equal("in a range", list(store.Filter{Job: "a", From: at(1), To: at(2)}), []run.Key{scheduled("a", 2), scheduled("a", 1)})
		f.Equal("in a backward range", list(store.Filter{From: at(2), To: at(1)}), []run.Key(nil))
		f.Equal("unfinished", must.Get(f.Unfinished(f.ctx, owner, "a"))[0].Key, manual)
	})
}

func TestAListingReadsOnePageForEachStateHoweverLongTheHistory(t *testing.T) {
	f := onKumo(t)
	f.apply("a")
	f.backfill("a", 300, 1)
	before := len(f.account.Calls())
	f.Equal("runs", len(must.Get(f.Runs(f.ctx, store.Filter{Owner: owner, Limit: 20}))), 20)
	calls := f.account.Calls()[before:]
	f.Equal("calls", len(calls), len(run.States)+1) // The waiting runs of backfills are listed apart.
	for _, c := range calls {
		f.Equal("asked for", []any{c.Action, c.Get("Limit").Int(), c.Get("FilterExpression").Exists()}, []any{"Query", int64(20), false})
	}
}

func TestAJobFromBeforeVersionsBecomesTheFirstAndOnlyTheLatestAreKept(t *testing.T) {
	f := onKumo(t)
	text := []byte("old")
	old := run.NewDeployedJob(owner, newJob("a"), text)
	f.check(f.SaveJob(f.ctx, old, text, func(*run.DeployedJob, bool) ([]store.Write, error) { return nil, nil }))
	f.Equal("the next version", f.applyText("a", "new").Version, 2)
	f.Equal("the first", must.Get(f.Versions(f.ctx, old.Key, 9))[1].Definition, old.Definition)

	for i := range store.KeptVersions - 1 {
		must.Get(f.PutJob(f.ctx, owner, newJob("a"), fmt.Append(nil, i)))
	}
	usage := must.Get(f.Usage(f.ctx, f.clock.Now()))
	f.Equal("definitions that the cleanup drops", must.Get(f.DropDefinitions(f.ctx, usage[owner], func([]byte) {})), 1)
	_, err := f.Definition(f.ctx, owner, "a", old.Definition)
	f.is(err, store.ErrNotFound)
}
