package main

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"ferry/localstack/emulator"
	"ferry/localstack/emulator/awstest"
	"ferry/localstack/front"
	"ferry/localstack/lambdas"
	"ferry/localstack/must"
	"ferry/shared/base/clock/clocktest"
	"ferry/shared/data/tally"
	"ferry/shared/jobfile"
	"ferry/shared/pipeline"
	"ferry/shared/run"
	"ferry/shared/run/runlog"
	"ferry/shared/run/scheduling"
	"ferry/shared/run/store"
)

var start = time.Date(2027, 3, 1, 2, 0, 0, 0, time.UTC)

const syncJob = `"job": {"content": [{
	"reader": {"name": "httpreader", "parameter": {"httpUrl": "http://127.0.0.1/", "column": ["id"]}},
	"writer": {"name": "streamwriter"}}]}`

// fixture is the runner in this process, under its own role. Tests stand in for the pipeline.
type fixture struct {
	must.Checker
	*runner
	t       *testing.T
	account *awstest.Account
	clock   *clocktest.Clock
	root    *scheduling.Engine

	mu     sync.Mutex
	output bytes.Buffer
}

func (f *fixture) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.output.Write(line)
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{Checker: must.Checker{TB: t}, t: t, clock: clocktest.New(start)}
	f.account = awstest.With(t, emulator.Options{Clock: f.clock})
	f.runner = newRunner(f.account.Function("Runner").Config, f.account.Deployment, f.clock, f)
	f.root = scheduling.New(f.account.Config, f.deployment.Table, store.Options{Clock: f.clock})
	return f
}

func (f *fixture) apply(name, keys string) {
	text := []byte(`{"timeZone": "Asia/Shanghai", ` + keys + `}`)
	must.Get(f.root.PutJob(f.t.Context(), "ads", must.Get(jobfile.Parse(text, jobfile.Options{Name: name})).Job, text))
}

func (f *fixture) trigger(keys string) run.Key {
	f.apply("a", keys)
	return must.Get(f.root.Trigger(f.t.Context(), "ads", "a", run.Request{})).Key
}

func (f *fixture) run(key run.Key) *run.Run {
	f.t.Helper()
	if err := f.handle(f.t.Context(), request{Key: key}); err != nil {
		f.t.Fatal(err)
	}
	return must.Get(f.root.Run(f.t.Context(), key))
}

func (f *fixture) runLog(key run.Key) string {
	return string(must.Get(runlog.NewReader(f.deployment.Files(f.account.Config, "ads"), key.ID).Next(f.t.Context())))
}

// awaitBeat moves the clock to the next heartbeat and waits until that has stored the log.
func (f *fixture) awaitBeat(env pipeline.Env) {
	stored := make(chan struct{})
	signal := sync.OnceFunc(func() { close(stored) })
	f.account.Observe(func(c front.Call) {
		if c.Action == "PutObject" {
			signal()
		}
	})
	env.Log.Info("something to store")
	f.clock.Advance(beat)
	<-stored
}

func pages(n int64) tally.Result {
	return tally.Result{Counts: tally.Counts{Read: n, Written: n, Pages: n}}
}

func stopped(env pipeline.Env) bool {
	select {
	case <-env.Stop:
		return true
	default:
		return false
	}
}

func TestARunThatOutlastsItsInvocationIsLeftDueAndInvokesNothing(t *testing.T) {
	f := newFixture(t)
	key := f.trigger(syncJob)
	f.execute = func(_ context.Context, claim pipeline.Run, env pipeline.Env) (tally.Result, error) {
		if claim.Claim.Fence > 1 {
			f.Equal("the second claim", []any{claim.Known, claim.Cyctime.Hour(), env.Hosted}, []any{pages(1), 10, true})
			return pages(2), nil
		}
		env.Progress(pages(1))
		f.awaitBeat(env)
		f.Equal("live progress", must.Get(f.root.Run(t.Context(), key)).Result, pages(1))
		f.Mentions(f.runLog(key), "time=2027-03-01T02:00:05.000Z level=INFO msg=progress read=1")
		f.Equal("stopped early", stopped(env), false)
		f.clock.Advance(14*time.Minute - beat)
		<-env.Stop
		return pages(1), pipeline.ErrStopped
	}
	r := f.run(key)
	f.Equal("between invocations", []any{r.State, r.Ready(f.clock.Now())}, []any{run.Running, true})
	r = f.run(key)
	f.Equal("the end", []any{r.State, r.Attempt, r.Result, r.FollowUp}, []any{run.Succeeded, 1, pages(2), run.FollowUp{}})
	f.Mentions(f.runLog(key), "msg=succeeded read=2")
	for _, c := range f.account.Calls() {
		f.Equal("an invoke", c.Action == "Invoke", false)
	}
}

func TestABackfillKeepsItsInvocationWhileAStreamWaits(t *testing.T) {
	f := newFixture(t)
	f.apply("a", syncJob)
	f.apply("stream", syncJob)
	stream := must.Get(f.root.Job(t.Context(), "ads", "stream"))
	stream.Stream = true
	_, _, err := f.root.Start(t.Context(), stream, run.Request{})
	f.Equal("starting the stream", err, nil)
	f.clock.Advance(time.Second)
	b := must.Get(f.root.StartBackfill(t.Context(), "ads", "a", run.BackfillRequest{Cyctimes: []time.Time{start.Add(-time.Hour), start}}))
	var ran []string
	f.execute = func(_ context.Context, claim pipeline.Run, _ pipeline.Env) (tally.Result, error) {
		ran = append(ran, claim.Job.Name)
		return pages(1), nil
	}
	f.run(must.Get(f.root.Process(t.Context(), b.Key, scheduling.ViaSweep)).Work[0].Key)
	f.Equal("runs", ran, []string{"a", "a", "stream"})
}

func TestOneInvocationWorksThroughABackfillThoughTheIndexLags(t *testing.T) {
	f := newFixture(t)
	f.apply("a", `"onComplete": [{"on": "success", "sns": true}], `+syncJob)
	var times, ran []time.Time
	for day := range 20 {
		times = append(times, start.AddDate(0, 0, day-20))
	}
	b := must.Get(f.root.StartBackfill(t.Context(), "ads", "a", run.BackfillRequest{Cyctimes: times}))
	first := must.Get(f.root.Process(t.Context(), b.Key, scheduling.ViaSweep)).Work[0].Key
	f.Equal("holding the indexes", f.account.HoldIndexes(t.Context()), nil)
	f.execute = func(_ context.Context, claim pipeline.Run, _ pipeline.Env) (tally.Result, error) {
		f.Equal("a backfill", claim.Backfill, true)
		ran = append(ran, claim.Cyctime)
		return pages(1), nil
	}
	f.run(first)
	f.Equal("runs", ran, times)
	var announced []string
	for _, c := range f.account.Calls() {
		if c.Action == "Invoke" {
			announced = append(announced, c.Get("id").Str)
		}
	}
	f.Equal("announced", announced, []string{b.ID})
	free, _ := must.Get(f.root.Capacity(t.Context())).Free()
	f.Equal("free slots", free, 5)
}

func TestWorkThatIsStuckIsCutOff(t *testing.T) {
	for name, c := range map[string]struct {
		happen func(f *fixture, key run.Key)
		state  run.State
		log    string
	}{
		"cancel": {func(f *fixture, key run.Key) {
			must.Get(f.root.Cancel(f.t.Context(), key))
			f.clock.Advance(beat)
		}, run.Cancelled, "msg=cancelled"},
		"timeout": {func(f *fixture, _ run.Key) { f.clock.Advance(10 * time.Minute) }, run.Failed, "timeout of 10m"},
		"takeover": {func(f *fixture, key run.Key) {
			later := scheduling.New(f.account.Config, f.deployment.Table, store.Options{Clock: clocktest.New(start.Add(run.LeaseTime))})
			must.Get(later.Claim(f.t.Context(), key, "successor", later.NewSlot()))
			f.clock.Advance(beat)
		}, run.Running, "another runner has the run now"},
		"outage": {func(f *fixture, _ run.Key) {
			f.account.Intercept(front.Next(1, "PutItem", front.Outage))
			f.clock.Advance(6 * time.Minute)
		}, run.Running, "the lease on the run is lost"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			key := f.trigger(`"retries": 0, "timeout": "10m", ` + syncJob)
			f.execute = func(ctx context.Context, _ pipeline.Run, _ pipeline.Env) (tally.Result, error) {
				c.happen(f, key)
				<-ctx.Done()
				return pages(1), ctx.Err()
			}
			f.Equal("state", f.run(key).State, c.state)
			f.Mentions(f.runLog(key), c.log)
		})
	}
}

func TestCancellingADeadRunnersRunStillFencesItOff(t *testing.T) {
	f := newFixture(t)
	key := f.trigger(syncJob)
	must.Get(f.root.Claim(t.Context(), key, "dead", f.root.NewSlot()))
	must.Get(f.root.Cancel(t.Context(), key))
	f.clock.Advance(run.LeaseTime)
	f.execute = func(_ context.Context, claim pipeline.Run, env pipeline.Env) (tally.Result, error) {
		f.Equal("the claim", []any{claim.Claim.Fence, stopped(env)}, []any{int64(2), true})
		return pages(7), pipeline.ErrStopped
	}
	r := f.run(key)
	f.Equal("the run", []any{r.State, r.Result}, []any{run.Cancelled, pages(7)})
}

func TestAFailureIsRecordedWithoutItsCredentialsThroughOutages(t *testing.T) {
	f := newFixture(t)
	key := f.trigger(`"retries": 0, ` + syncJob)
	f.execute = func(_ context.Context, _ pipeline.Run, env pipeline.Env) (tally.Result, error) {
		env.Redactor.Add("hunter2")
		env.Log.Info("signing in", "password", "hunter2")
		must.Get(env.Stdout.Write([]byte("row hunter2\n")))
		f.account.Intercept(front.Next(2, "PutItem", front.Outage))
		f.account.Intercept(front.Next(1, "Invoke", front.Outage))
		return pages(0), errors.New("hunter2 was refused")
	}
	r := f.run(key)
	f.Equal("the run", []any{r.State, r.Error, r.Outbox.Ready(f.clock.Now())}, []any{run.Failed, "*** was refused", true})
	f.Mentions(f.output.String(), `"job":"a","run":"`+key.ID+`","password":"***"`)
	f.Mentions(f.output.String(), `"RunsFailed":1`)
	f.Equal("leaked", strings.Contains(f.output.String()+f.runLog(key), "hunter2"), false)
}

func TestFunctionJobs(t *testing.T) {
	f := newFixture(t)
	name, calls := f.deployment.FunctionPrefix+"echo", 0
	f.account.Lambda.Add(lambdas.Function{Name: name, Timeout: time.Minute, Handler: func(_ context.Context, payload []byte) ([]byte, error) {
		if calls++; string(payload) == "{}" {
			return nil, errors.New("nothing to echo")
		}
		return payload, nil
	}})
	call := func(name, more string) *run.Run {
		return f.run(f.trigger(`"function": {"name": "` + name + `"` + more + `}`))
	}

	f.Equal("output", call(name, `, "payload": {"day":"$[yyyyMMdd]"}`).Result.Output, `{"day":"20270301"}`)
	f.Mentions(call(name, "").Error, "nothing to echo")
	f.Mentions(call(name+"2", "").Error, "there is no function")
	f.Mentions(call("other", "").Error, "only functions whose names start with")

	f.apply("paid", `"event": {"source": ["shop"]}, "function": {"name": "`+name+`", "payload": {"order":"${event.detail.orderId}"}}`)
	event := run.Request{Trigger: run.ByEvent, Literals: map[string]string{"event.detail.orderId": `"${secret:x}`}}
	f.Equal("an event's value", f.run(must.Get(f.root.Trigger(t.Context(), "ads", "paid", event)).Key).Result.Output, `{"order":"\"${secret:x}"}`)

	f.account.Intercept(front.Next(1, "Invoke", front.Throttle))
	throttled := call(name, `, "payload": [1]`)
	f.Mentions(throttled.Reason, "throttling")
	f.clock.Advance(outageWait)
	f.account.Intercept(front.Next(1, "Invoke", front.LoseReply))
	f.Equal("after a lost reply", []any{f.run(throttled.Key).State, calls}, []any{run.Failed, 4})
}
