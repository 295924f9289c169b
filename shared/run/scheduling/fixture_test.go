package scheduling_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"ferry/localstack/emulator/awstest"
	"ferry/localstack/front"
	"ferry/localstack/must"
	"ferry/shared/base/clock/clocktest"
	"ferry/shared/data/tally"
	"ferry/shared/job"
	"ferry/shared/run"
	"ferry/shared/run/scheduling"
	"ferry/shared/run/store"
)

const (
	owner = "ads"
	day   = 24 * time.Hour
)

var (
	start   = time.Date(2027, 3, 1, 0, 30, 0, 0, time.UTC)
	errLoad = errors.New("the API is down")
)

// fixture is a store on an emulator, with the parts of the three functions played by its methods.
type fixture struct {
	must.Checker
	*scheduling.Engine
	t       *testing.T
	ctx     context.Context
	account *awstest.Account
	clock   *clocktest.Clock
	db      *dynamodb.Client
}

func newFixture(t *testing.T, a *awstest.Account) *fixture {
	clk := clocktest.New(start)
	return &fixture{
		Engine:  scheduling.New(a.Config, a.Deployment.Table, store.Options{Clock: clk}),
		Checker: must.Checker{TB: t}, t: t, ctx: t.Context(), account: a, clock: clk, db: dynamodb.NewFromConfig(a.Config),
	}
}

// onBoth runs a test on each emulator.
func onBoth(t *testing.T, test func(f *fixture)) {
	t.Parallel()
	awstest.OnBoth(t, func(t *testing.T, a *awstest.Account) { test(newFixture(t, a)) })
}

// onKumo is for tests of more items than moto handles in seconds.
func onKumo(t *testing.T) *fixture {
	t.Parallel()
	return newFixture(t, awstest.New(t))
}

func (f *fixture) check(err error) {
	f.t.Helper()
	must.Do(f.t, err)
}

func (f *fixture) is(err, want error) {
	f.t.Helper()
	if !errors.Is(err, want) {
		f.t.Fatalf("got the error %v, want %v", err, want)
	}
}

type option = func(*job.Job)

func cron(expression string) option {
	return func(j *job.Job) { j.Schedule = &job.Schedule{Cron: expression} }
}
func overlap(o job.Overlap) option  { return func(j *job.Job) { j.Policy.Overlap = o } }
func dependsOn(up ...string) option { return func(j *job.Job) { j.Policy.DependsOn = up } }

var hourly = cron("0 * * * *")

func newJob(name string, options ...option) *job.Job {
	j := &job.Job{
		Name: name, Zone: time.UTC, UsesTime: true, Sync: &job.Sync{},
		Policy: job.Policy{Overlap: job.OverlapQueue, CatchUp: 7 * day, RetryDelay: time.Minute},
	}
	for _, o := range options {
		o(j)
	}
	return j
}

func (f *fixture) apply(name string, options ...option) *run.DeployedJob {
	return f.applyText(name, "{}", options...)
}

func (f *fixture) applyText(name, text string, options ...option) *run.DeployedJob {
	p := must.Get(f.PutJob(f.ctx, owner, newJob(name, options...), []byte(text)))
	f.check(f.SyncRules(f.ctx, p.Key, func(*run.DeployedJob) run.Rules { return run.Rules{} }))
	return p
}

func jobKey(name string) run.Key { return run.Key{Owner: owner, ID: name} }

// at is the time of a full hour, counted from midnight of the first day.
func at(hour int) time.Time { return start.Truncate(day).Add(time.Duration(hour) * time.Hour) }

func scheduled(name string, hour int) run.Key {
	return run.Key{Owner: owner, ID: name + "@" + run.Stamp(at(hour))}
}

func (f *fixture) goTo(t time.Time) { f.clock.Advance(t.Sub(f.clock.Now())) }

func (f *fixture) trigger(name string) run.Key { return f.triggerAt(name, time.Time{}) }

func (f *fixture) triggerAt(name string, cyctime time.Time) run.Key {
	f.clock.Advance(time.Second)
	return must.Get(f.Trigger(f.ctx, owner, name, run.Request{Cyctime: cyctime})).Key
}

func (f *fixture) get(key run.Key) *run.Run { return must.Get(f.Run(f.ctx, key)) }

func (f *fixture) expect(key run.Key, want run.State) *run.Run {
	f.t.Helper()
	r := f.get(key)
	if r.State != want {
		f.t.Fatalf("%s is %s (%s%s), want %s", key.ID, r.State, r.Reason, r.Error, want)
	}
	return r
}

// history returns each run of a job as its hour and its state, oldest first.
func (f *fixture) history(name string) []string {
	var list []string
	for _, r := range must.Get(f.History(f.ctx, owner, name, time.Time{}, time.Time{}, 0)) {
		list = append([]string{fmt.Sprint(int(r.Cyctime.Sub(at(0)).Hours()), " ", r.State)}, list...)
	}
	return list
}

func (f *fixture) sweep() (hints scheduling.Hints) {
	for _, key := range must.Get(f.Due(f.ctx)) {
		hints.Add(must.Get(f.Process(f.ctx, key, scheduling.ViaSweep)))
	}
	return hints
}

// claim is a runner's hold on a run.
type claim struct {
	*run.Run
	f     *fixture
	token string
	slot  *store.Slot
}

// try returns nil if the run was not to be had.
func (f *fixture) try(key run.Key) *claim {
	c := &claim{f: f, token: run.Token(), slot: f.NewSlot()}
	if c.Run = must.Get(f.Claim(f.ctx, key, c.token, c.slot)); c.Lease != c.token {
		f.check(c.slot.Release(f.ctx))
		return nil
	}
	return c
}

func (f *fixture) claim(key run.Key) *claim {
	f.t.Helper()
	c := f.try(key)
	if c == nil {
		f.expect(key, "claimed")
	}
	return c
}

// refuse checks that a claim leaves the run in some other state.
func (f *fixture) refuse(key run.Key, want run.State) *run.Run {
	f.t.Helper()
	if f.try(key) != nil {
		f.t.Fatalf("%s was claimed", key.ID)
	}
	return f.expect(key, want)
}

func pages(n int64) tally.Result {
	return tally.Result{Counts: tally.Counts{Read: 10 * n, Written: 10 * n, Pages: n}}
}

// settle records an outcome and tells nobody, as a runner would that died next.
func (c *claim) settle(result tally.Result, outcome error) *run.Run {
	defer func() { c.f.check(c.slot.Release(c.f.ctx)) }()
	return must.Get(c.f.Settle(c.f.ctx, c.Key, c.token, result, outcome))
}

func (c *claim) end(outcome error) scheduling.Hints {
	c.settle(pages(1), outcome)
	return must.Get(c.f.Process(c.f.ctx, c.Key, scheduling.ViaSweep))
}

// drain works on every ready run until none is left, and returns their ids in order. Those named fail.
func (f *fixture) drain(failing ...run.Key) (ids []string) {
	for {
		work := append(must.Get(f.Ready(f.ctx, run.Live, 1)), must.Get(f.Ready(f.ctx, run.Background, 1))...)
		if len(work) == 0 {
			return ids
		}
		c := f.try(work[0].Key)
		if c == nil {
			must.Get(f.Process(f.ctx, work[0].Key, scheduling.ViaSweep))
			continue
		}
		var outcome error
		for _, key := range failing {
			if key == c.Key {
				outcome = errLoad
			}
		}
		c.end(outcome)
		ids = append(ids, c.ID)
	}
}

// deliver sends what is owed and returns it.
func (f *fixture) deliver(key run.Key) (sent []scheduling.Message) {
	var mu sync.Mutex
	must.Get(f.Deliver(f.ctx, key, func(_ context.Context, p scheduling.Message) error {
		mu.Lock()
		defer mu.Unlock()
		sent = append(sent, p)
		return nil
	}))
	return sent
}

// before has something happen just ahead of the next call of an action whose body has a text.
func (f *fixture) before(action, text string, interloper func()) {
	var done atomic.Bool
	f.account.Intercept(func(c front.Call) front.Fault {
		if c.Action == action && strings.Contains(string(c.Body), text) && !done.Swap(true) {
			interloper()
		}
		return front.Pass
	})
	f.t.Cleanup(func() {
		if !done.Load() {
			f.t.Errorf("no %s call had %q", action, text)
		}
	})
}

type attributes = map[string]types.AttributeValue

func text(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }

func (f *fixture) raw(pk, sk string) attributes {
	return must.Get(f.db.GetItem(f.ctx, &dynamodb.GetItemInput{TableName: &f.account.Deployment.Table, Key: attributes{"pk": text(pk), "sk": text(sk)}})).Item
}

func (f *fixture) rawRun(key run.Key) attributes {
	return f.raw(owner+"#job#"+key.Job(), "run#"+strings.TrimPrefix(key.ID, key.Job()+"@"))
}

// put writes an item as it is, with some attributes replaced.
func (f *fixture) put(item attributes, changes attributes) {
	for name, value := range changes {
		item[name] = value
	}
	must.Get(f.db.PutItem(f.ctx, &dynamodb.PutItemInput{TableName: &f.account.Deployment.Table, Item: item}))
}
