package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/tidwall/gjson"

	"ferry/localstack/emulator"
	"ferry/localstack/emulator/awstest"
	"ferry/localstack/eventbus"
	"ferry/localstack/front"
	"ferry/localstack/lambdas"
	"ferry/localstack/must"
	"ferry/shared/base/clock/clocktest"
	"ferry/shared/job"
	"ferry/shared/run"
	"ferry/shared/run/notice"
	"ferry/shared/run/scheduling"
	"ferry/shared/run/store"
)

var start = time.Date(2027, 3, 1, 1, 30, 0, 0, time.UTC)

// fixture is the scheduler in this process, under its own role, as its rules' target.
type fixture struct {
	must.Checker
	*scheduler
	t       *testing.T
	account *awstest.Account
	clock   *clocktest.Clock

	mu  sync.Mutex
	out bytes.Buffer
}

func (f *fixture) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.out.Write(line)
}

func newFixture(t *testing.T, quota int) *fixture {
	t.Parallel()
	f := &fixture{Checker: must.Checker{TB: t}, t: t, clock: clocktest.New(start)}
	f.account = awstest.With(t, emulator.Options{Clock: f.clock, RuleQuota: quota})
	d := f.account.Deployment
	f.scheduler = newScheduler(f.account.Function("Scheduler").Config, d, f.clock, f)
	f.account.Lambda.Add(lambdas.Function{Name: functionName(d.Scheduler), Timeout: time.Minute, Handler: func(ctx context.Context, payload []byte) ([]byte, error) {
		var req request
		err := json.Unmarshal(payload, &req)
		if err == nil {
			err = f.handle(ctx, req)
		}
		if err != nil {
			t.Errorf("handle %s: %v", payload, err)
		}
		return nil, nil
	}})
	return f
}

func functionName(arn string) string { return arn[strings.LastIndex(arn, ":")+1:] }

func (f *fixture) check(err error) {
	f.t.Helper()
	must.Do(f.t, err)
}

func newJob(name, cron string) *job.Job {
	j := &job.Job{Name: name, Zone: time.UTC, UsesTime: true, Sync: &job.Sync{}, Policy: job.Policy{Overlap: job.OverlapQueue, CatchUp: 7 * 24 * time.Hour}}
	if cron != "" {
		j.Schedule = &job.Schedule{Cron: cron}
	}
	return j
}

func (f *fixture) wake(keys ...run.Key) {
	f.t.Helper()
	f.check(f.handle(f.t.Context(), request{Wake: run.Wake{Keys: keys}}))
}

func (f *fixture) apply(j *job.Job, text string) *run.DeployedJob {
	f.wake(must.Get(f.store.PutJob(f.t.Context(), "ads", j, []byte(text))).Key)
	return f.job(j.Name)
}

func (f *fixture) job(name string) *run.DeployedJob {
	return must.Get(f.store.Job(f.t.Context(), "ads", name))
}

func (f *fixture) runs(name string) []*run.Run {
	f.check(f.account.Lambda.Settle(f.t.Context()))
	return must.Get(f.store.History(f.t.Context(), "ads", name, time.Time{}, time.Time{}, 0))
}

func (f *fixture) jobRules() []eventbus.Rule {
	return slices.DeleteFunc(f.account.Bus.Rules(), func(r eventbus.Rule) bool { return !strings.HasPrefix(r.Name, f.deployment.Stack+".") })
}

func (f *fixture) sweepAfter(d time.Duration) {
	f.t.Helper()
	f.clock.Advance(d)
	f.check(f.handle(f.t.Context(), request{}))
}

// invoked returns the jobs for which a function has been invoked, sorted.
func (f *fixture) invoked(function string) (jobs []string) {
	for _, c := range f.account.Calls() {
		if c.Action == "Invoke" && functionName(c.Function()) == functionName(function) {
			jobs = append(jobs, run.Key{ID: c.Get("id").Str}.Job())
		}
	}
	slices.Sort(jobs)
	return jobs
}

func TestARuleFollowsItsJobAndMakesItsRuns(t *testing.T) {
	f := newFixture(t, 0)
	name := "设备 <list> " + strings.Repeat("x", 100)
	j := newJob(name, "0 10 * * *")
	j.Zone = must.Get(time.LoadLocation("Asia/Shanghai"))
	p := f.apply(j, "{}")
	rule := f.jobRules()[0]
	f.Equal("the rule", []any{rule.ScheduleExpression, p.Rules}, []any{"cron(0 2 * * ? *)", run.Rules{Schedule: "cron(0 2 * * ? *)", Counted: true}})

	f.clock.Advance(30 * time.Minute)
	f.account.Bus.FireRule(rule, f.clock.Now())
	f.account.Bus.FireRule(rule, f.clock.Now())
	runs := f.runs(name)
	f.Equal("runs", []any{len(runs), runs[0].ID, runs[0].Cause}, []any{1, name + "@20270301T020000Z", scheduling.ViaRule})
	f.Equal("runners started", f.invoked(f.deployment.Runner), []string{name})

	f.wake(must.Get(f.store.SetPaused(t.Context(), "ads", name, true)).Key)
	f.Equal("rules while paused", len(f.jobRules()), 0)
	must.Get(f.store.SetPaused(t.Context(), "ads", name, false))
	f.sweepAfter(0)
	f.Equal("rules once resumed", len(f.jobRules()), 1)
	f.check(f.store.DeleteJob(t.Context(), "ads", name))
	f.sweepAfter(0)
	f.Equal("rules once deleted", len(f.jobRules()), 0)
}

func TestARuleGoesWhenItsScheduleEnds(t *testing.T) {
	f := newFixture(t, 0)
	j := newJob("a", "0 2 * * *")
	j.Schedule.EndDate = "2027-03-01"
	f.apply(j, "{}")
	f.sweepAfter(30 * time.Minute)
	f.Equal("runs and rules", []int{len(f.runs("a")), len(f.jobRules())}, []int{1, 0})
}

func TestTheSweepServesAScheduleThatHasNoRule(t *testing.T) {
	f := newFixture(t, 3)
	f.apply(newJob("first", "0 2 * * *"), "{}")
	f.account.Intercept(front.Next(1, "PutTargets", front.Outage))
	f.Equal("with no target", f.apply(newJob("broken", "0 2 * * *"), "{}").Rules.Schedule, "")
	f.Equal("past the quota", f.apply(newJob("extra", "0 2 * * *"), "{}").Rules.Problem,
		"its schedule is served by the minute sweep: the account has no EventBridge rules left")

	f.sweepAfter(30 * time.Minute)
	f.Equal("cause", f.runs("extra")[0].Cause, scheduling.ViaSweep)
	f.Equal("repaired", f.job("broken").Rules, run.Rules{Schedule: "cron(0 2 * * ? *)", Counted: true})
	f.check(f.store.DeleteJob(t.Context(), "ads", "first"))
	f.sweepAfter(time.Minute)
	f.sweepAfter(24 * time.Hour)
	f.Equal("once there is room", f.job("extra").Rules.Problem, "")
}

func TestAnEventStartsOneRunWithWhatTheJobRefersTo(t *testing.T) {
	f := newFixture(t, 0)
	j := newJob("a", "")
	j.Event = `{"source":["shop"]}`
	f.apply(j, `"${event.detail.order} ${event.detail.note} ${event.detail.absent} ${event.detail-type}"`)
	event := eventbus.Event{
		ID: "e1", Source: "shop", DetailType: "paid", Time: start,
		Detail: json.RawMessage(`{"order":9007199254740993,"note":"${secret:x}","card":"4111"}`),
	}
	f.account.Bus.Put(event)
	f.clock.Advance(time.Minute)
	f.account.Bus.Put(event)
	runs := f.runs("a")
	f.Equal("runs", len(runs), 1)
	f.Equal("parameters", runs[0].Literals, map[string]string{"event.detail.order": "9007199254740993", "event.detail.note": "${secret:x}", "event.detail-type": "paid"})

	event.ID = "e2"
	f.check(f.handle(t.Context(), request{Owner: "ads", Job: "a", Token: "not the rule's", Event: must.Get(json.Marshal(event))}))
	f.Equal("runs after a request without the job's token", len(f.runs("a")), 1)
	f.account.Bus.Put(event)
	f.Equal("runs after another event", len(f.runs("a")), 2)
}

func TestAJobHearsOnlyItsOwnersNotifications(t *testing.T) {
	f := newFixture(t, 0)
	j := newJob("a", "")
	j.Event = `{"source":["ferry"]}`
	f.apply(j, `"${event.detail.result}"`)
	for _, n := range []notice.Notice{
		{Stack: f.deployment.Stack, Owner: "crm", Result: "another owner's"},
		{Stack: "staging", Owner: "ads", Result: "another stack's"},
		{Stack: f.deployment.Stack, Owner: "ads", JobID: "a", Result: "the job's own"},
		{Stack: f.deployment.Stack, Owner: "ads", Result: "her own"},
	} {
		f.account.Bus.Put(eventbus.Event{ID: n.Result, Source: notice.EventSource, Time: start, Detail: must.Get(json.Marshal(n))})
	}
	runs := f.runs("a")
	f.Equal("runs", len(runs), 1)
	f.Equal("parameters", runs[0].Literals, map[string]string{"event.detail.result": "her own"})
}

func TestAnEventTooLargeToKeepIsAnnouncedAsAFailedRun(t *testing.T) {
	f := newFixture(t, 0)
	j := newJob("a", "")
	j.Event = `{"source":["shop"]}`
	f.apply(j, `"${event.detail}"`)
	f.account.Bus.Put(eventbus.Event{ID: "e1", Source: "shop", Time: start, Detail: fmt.Appendf(nil, `{"note":"%0100000d"}`, 0)})
	r := f.runs("a")[0]
	f.Equal("the run", []any{r.State, r.Cause, r.Error}, []any{run.Failed, "e1", "the run's parameters are 97 KB long: the limit is 32 KB"})
	f.Equal("announced", f.invoked(f.deployment.OnComplete), []string{"a"})
}

func TestAnIdleSweepMakesThreeCalls(t *testing.T) {
	f := newFixture(t, 0)
	for i := range 10 {
		f.apply(newJob(fmt.Sprint("job", i), "0 2 * * *"), "{}")
	}
	before := len(f.account.Calls())
	f.sweepAfter(time.Minute)
	f.Equal("calls", len(f.account.Calls())-before, 3)
}

func TestTheSweepRepairsLostInvokesLiveWorkFirst(t *testing.T) {
	f := newFixture(t, 0)
	f.apply(newJob("past", ""), "{}")
	f.apply(newJob("now", ""), "{}")
	var times []time.Time
	for day := range 9 {
		times = append(times, start.AddDate(0, 0, -day))
	}
	must.Get(f.store.StartBackfill(t.Context(), "ads", "past", run.BackfillRequest{Cyctimes: times, Parallel: 9}))
	f.sweepAfter(0)
	f.Equal("started", f.invoked(f.deployment.Runner), []string{"past", "past", "past"})

	for range 4 {
		must.Get(f.store.Trigger(t.Context(), "ads", "now", run.Request{}))
	}
	must.Get(f.store.Cancel(t.Context(), must.Get(f.store.Trigger(t.Context(), "ads", "now", run.Request{})).Key))
	f.sweepAfter(90 * time.Second)
	f.Equal("started", f.invoked(f.deployment.Runner), []string{"now", "now", "now", "now", "past", "past", "past", "past"})
	f.Equal("announced", f.invoked(f.deployment.OnComplete), []string{"now"})
	f.Equal("metrics", gjson.Get(f.out.String(), "[..#.Ticks,..#.BacklogSeconds]").Raw, "[[1,1],[0,90]]")
}

func TestAnUnreadableJobStopsNoOther(t *testing.T) {
	f := newFixture(t, 0)
	f.apply(newJob("good", "0 2 * * *"), "{}")
	item := map[string]types.AttributeValue{}
	for name, value := range map[string]string{"pk": "ads#jobs", "sk": "bad", "body": "[", "chores": "due", "due": "2000"} {
		item[name] = &types.AttributeValueMemberS{Value: value}
	}
	must.Get(dynamodb.NewFromConfig(f.account.Config).PutItem(t.Context(), &dynamodb.PutItemInput{TableName: &f.deployment.Table, Item: item}))
	f.sweepAfter(30 * time.Minute)
	f.Equal("started", f.invoked(f.deployment.Runner), []string{"good"})
	f.Equal("logged", gjson.Get(f.out.String(), `..#(level=="ERROR").job`).Str, "bad")
}

func TestAStackTakesNoMoreThanItsShareOfRules(t *testing.T) {
	f := newFixture(t, 0)
	for i := range maxScheduleRules + 1 {
		f.apply(newJob(fmt.Sprint("job", i), "0 2 * * *"), "{}")
	}
	extra := fmt.Sprint("job", maxScheduleRules)
	f.Equal("rules", len(f.jobRules()), maxScheduleRules)
	f.Equal("the job past the cap", f.job(extra).Rules, run.Rules{})

	// An earlier release gave it a rule, which it loses at its next fire time.
	must.Get(store.Update(t.Context(), f.store.Store, f.job(extra).Key, func(p *run.DeployedJob) error { p.Rules.Schedule = "cron(0 2 * * ? *)"; return nil }))
	f.clock.Advance(30 * time.Minute)
	f.wake(f.job(extra).Key)
	f.Equal("its runs and rule", []any{len(f.runs(extra)), f.job(extra).Rules}, []any{1, run.Rules{}})

	f.wake(must.Get(f.store.SetPaused(t.Context(), "ads", "job0", true)).Key)
	f.Equal("once there is room", f.apply(newJob(extra, "0 3 * * *"), "{}").Rules.Schedule, "cron(0 3 * * ? *)")
}

func TestAJobThatStaysWithoutItsEventRuleIsAnnouncedOnceADay(t *testing.T) {
	f := newFixture(t, 1)
	j := newJob("a", "")
	j.Event = `{"source":["shop"]}`
	f.apply(j, "{}")
	f.Equal("runs after one try", len(f.runs("a")), 0)
	f.sweepAfter(time.Hour)
	f.sweepAfter(time.Hour)
	runs := f.runs("a")
	f.Equal("runs", []any{len(runs), runs[0].State, strings.Contains(runs[0].Error, "no EventBridge rules left")}, []any{1, run.Failed, true})
	f.Equal("announced", f.invoked(f.deployment.OnComplete), []string{"a"})
}
