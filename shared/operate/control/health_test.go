package control_test

import (
	"errors"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"ferry/localstack/emulator/awstest"
	"ferry/localstack/must"
	"ferry/shared/base/fault"
	"ferry/shared/data/tally"
	"ferry/shared/jobfile"
	"ferry/shared/operate/control"
	"ferry/shared/run"
	"ferry/shared/run/scheduling"
)

var listedJobs = flag.Int("jobs", 40, "how many jobs the listing has")

func (d *desk) table() *scheduling.Engine {
	return scheduling.Of(d.account.Config, d.account.Deployment, d.clock)
}

// end plays a runner that ends a run with an outcome.
func (d *desk) end(id string, outcome error) {
	d.t.Helper()
	table, key := d.table(), run.Key{Owner: "ads", ID: id}
	_, err := table.Claim(d.t.Context(), key, "token", table.NewSlot())
	awstest.Require(d.t, err)
	_, err = table.Settle(d.t.Context(), key, "token", tally.Result{}, outcome)
	awstest.Require(d.t, err)
}

func (d *desk) parse(text string) *jobfile.File {
	d.t.Helper()
	file, err := jobfile.Parse([]byte(text), jobfile.Options{Name: "orders", Zone: time.UTC})
	awstest.Require(d.t, err)
	return file
}

func (d *desk) expectHealth(want control.Health) {
	d.t.Helper()
	if j, err := d.Job(d.t.Context(), "orders", 5); err != nil || j.Health != want {
		d.t.Errorf("the job is %s (%v), want %s", j.Health, err, want)
	}
}

func TestRunsAheadOfTheirTimeDoNotHideAFailure(t *testing.T) {
	t.Parallel()
	d := open(t)
	d.apply(control.ApplyOptions{}, d.file("orders", "x"))
	for _, at := range []string{"2027-03-01 02:00:00", "2027-03-02 02:00:00"} {
		r, err := d.Trigger(t.Context(), control.TriggerRequest{Job: "orders", At: at})
		awstest.Require(t, err)
		d.end(r.ID, nil)
	}
	d.expectHealth(control.OK)

	d.clock.Advance(2 * time.Hour)
	_, err := d.table().Process(t.Context(), run.Key{Owner: "ads", ID: "orders"}, scheduling.ViaRule)
	awstest.Require(t, err)
	d.end("orders@20270301T020000Z", errors.New("the database is down"))
	d.expectHealth(control.Failing)
	plan, err := d.PreviewBackfill(t.Context(), control.BackfillRequest{Job: "orders", From: "2027-03-01", To: "2027-03-02", FireTimes: true})
	if err != nil || plan.Runs[0].Coverage != control.Failed || plan.Runs[1].Coverage != control.Missing {
		t.Errorf("got %+v, %v", plan.Runs, err)
	}
}

func TestAJobWithoutItsEventRuleIsFailing(t *testing.T) {
	t.Parallel()
	d := open(t)
	d.apply(control.ApplyOptions{}, d.parse(`{"event": {"source": ["shop"]}, "function": "ferry-task-a"}`))
	d.expectHealth(control.Idle)
	awstest.Require(t, d.table().SyncRules(t.Context(), run.Key{Owner: "ads", ID: "orders"}, func(*run.DeployedJob) run.Rules {
		return run.Rules{Problem: "no rules are left"}
	}))
	d.expectHealth(control.Failing)
}

func TestApplyRefusesAFunctionThatTheStackWould(t *testing.T) {
	t.Parallel()
	d := open(t)
	for _, text := range []string{`{"function": "payroll"}`, `{"function": "ferry-task-a", "onComplete": {"function": "payroll"}}`} {
		_, err := d.Apply(t.Context(), []*jobfile.File{d.parse(text)}, control.ApplyOptions{})
		if !fault.IsInvalid(err) || !strings.Contains(err.Error(), "FunctionPrefix") || d.writes() != 0 {
			t.Errorf("%s: got %v after %d writes", text, err, d.writes())
		}
	}
}

func TestManyJobsAreListedInAFewCallsWithTheHealthThatEachHasAlone(t *testing.T) {
	t.Parallel()
	d, ctx := open(t), t.Context()
	table := d.table()
	add := func(name, keys string) {
		text := []byte(`{` + keys + ` "timeZone": "UTC", "function": "ferry-task-a"}`)
		must.Get(table.PutJob(ctx, "ads", must.Get(jobfile.Parse(text, jobfile.Options{Name: name})).Job, text))
	}
	process := func(id string) { must.Get(table.Process(ctx, run.Key{Owner: "ads", ID: id}, scheduling.ViaRule)) }
	work := func(key run.Key, result tally.Result, outcome error) {
		slot := table.NewSlot()
		must.Get(table.Claim(ctx, key, "token", slot))
		must.Get(table.Settle(ctx, key, "token", result, outcome))
		must.Do(t, slot.Release(ctx))
		process(key.ID)
	}
	once := func(name string, result tally.Result, outcome error) {
		work(must.Get(table.Trigger(ctx, "ads", name, run.Request{})).Key, result, outcome)
	}
	want := map[string]control.Health{
		"ok": control.OK, "failed": control.Failing, "stuck": control.Late, "dirty": control.Warning, "backfill": control.Warning,
		"follower": control.Warning, "next": control.Warning, "orphan": control.Warning, "cancelled": control.Failing,
		"retrying": control.Warning, "again": control.Warning, "stopped": control.Warning, "starved": control.Warning, "unstarted": control.OK,
		"child": control.Warning, "grandchild": control.Warning, "fed": control.Idle,
	}
	keys := map[string]string{
		"stuck": `"schedule": {"every": "1h"}, "overlap": "skip",`, "follower": `"dependsOn": ["failed"],`, "next": `"after": ["follower"],`, "orphan": `"after": ["deleted"],`,
		"retrying": `"retries": 2, "lateAfter": "48h",`, "again": `"retries": 2, "lateAfter": "48h",`,
		"stopped": `"retries": 2, "lateAfter": "48h",`, "starved": `"dependsOn": ["stopped"],`,
		"child": `"after": ["again"],`, "grandchild": `"after": ["child"],`, "fed": `"after": ["dirty"],`,
	}
	for name := range want {
		add(name, keys[name])
	}
	for i := range *listedJobs - len(want) {
		add(fmt.Sprint("idle", i), "")
	}
	once("ok", tally.Result{Counts: tally.Counts{Read: 100, Dirty: 1}}, nil)
	once("dirty", tally.Result{Counts: tally.Counts{Read: 3, Dirty: 2}}, nil)
	once("failed", tally.Result{}, errors.New("down"))
	once("cancelled", tally.Result{}, errors.New("down"))
	for _, name := range []string{"retrying", "again", "stopped"} {
		once(name, tally.Result{}, nil)
		d.clock.Advance(time.Second)
		once(name, tally.Result{}, errors.New("down"))
	}
	once("unstarted", tally.Result{}, nil)
	d.clock.Advance(time.Second)
	must.Get(table.Trigger(ctx, "ads", "unstarted", run.Request{}))
	for _, name := range []string{"stopped", "unstarted"} {
		process(must.Get(d.Cancel(ctx, name))[0])
	}
	b := must.Get(table.StartBackfill(ctx, "ads", "backfill", run.BackfillRequest{Cyctimes: []time.Time{d.clock.Now().Add(-time.Hour)}}))
	process(b.ID)
	work(must.Get(table.BackfillRuns(ctx, b))[0].Key, tally.Result{}, errors.New("down"))
	once("backfill", tally.Result{}, nil)
	for range run.RecentRuns + 2 {
		d.clock.Advance(time.Hour)
		process("stuck")
		process("stuck@" + run.Stamp(d.clock.Now()))
		process(must.Get(table.Cancel(ctx, must.Get(table.Trigger(ctx, "ads", "cancelled", run.Request{})).Key)).ID)
	}
	again := run.Key{Owner: "ads", ID: must.Get(d.Job(ctx, "again", 1)).Recent[0].ID}
	work(again, tally.Result{}, &fault.Wait{Until: d.clock.Now().Add(time.Hour), Reason: "HTTP 429"})

	before := len(d.account.Calls())
	jobs := must.Get(d.Jobs(ctx, "", 5))
	calls := len(d.account.Calls()) - before
	if t.Logf("%d jobs took %d calls", len(jobs), calls); len(jobs) != *listedJobs || calls >= 20 {
		t.Errorf("%d jobs took %d calls", len(jobs), calls)
	}
	for _, j := range jobs {
		if want[j.Name] == "" {
			continue
		}
		if alone := must.Get(d.Job(ctx, j.Name, 1)); j.Health != want[j.Name] || alone.Health != j.Health || alone.Remark() != j.Remark() {
			t.Errorf("%s is %s (%s) among the others and %s (%s) alone, want %s", j.Name, j.Health, j.Remark(), alone.Health, alone.Remark(), want[j.Name])
		}
	}
}

func TestAFollowersCalendarShowsTheDatesThatItLacks(t *testing.T) {
	t.Parallel()
	d := open(t)
	d.apply(control.ApplyOptions{}, d.file("first", "x"), d.parse(`{"after": ["first"], "function": "ferry-task-a"}`))
	must.Get(d.SetPaused(t.Context(), "orders", true))
	d.clock.Advance(time.Hour)
	r := must.Get(d.Trigger(t.Context(), control.TriggerRequest{Job: "first"}))
	d.end(r.ID, nil)
	must.Get(d.table().Process(t.Context(), run.Key{Owner: "ads", ID: r.ID}, scheduling.ViaSweep))
	if days := must.Get(d.Calendar(t.Context(), "orders")).Days; len(days) != 1 || !days[0].IsGap() {
		t.Errorf("got %+v", days)
	}
}
