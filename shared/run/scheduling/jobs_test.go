package scheduling_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"ferry/localstack/front"
	"ferry/localstack/must"
	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/run"
	"ferry/shared/run/scheduling"
	"ferry/shared/run/store"
)

func TestJobsAreAddedListedAndDeleted(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("b", hourly)
		p := f.applyText("a", `{"v":1}`)
		_, err := f.AddJob(f.ctx, owner, newJob("a"), []byte("{}"))
		f.is(err, store.ErrExists)
		f.Equal("jobs", len(must.Get(f.Jobs(f.ctx, owner))), 2)
		f.Equal("another owner's jobs", len(must.Get(f.Jobs(f.ctx, "crm"))), 0)

		f.check(f.DeleteJob(f.ctx, owner, "a"))
		_, err = f.Job(f.ctx, owner, "a")
		f.is(err, store.ErrNotFound)
		f.is(f.DeleteJob(f.ctx, owner, "a"), store.ErrNotFound)
		f.Equal("rules to remove", f.sweep().Rules, []run.Key{p.Key})
		f.check(f.SyncRules(f.ctx, p.Key, func(*run.DeployedJob) run.Rules { return run.Rules{} }))
		f.Equal("attributes left", len(f.raw(owner+"#jobs", "a")), 0)
		f.Equal("the deleted job's text", string(must.Get(f.Definition(f.ctx, owner, "a", p.Definition))), `{"v":1}`)

		for _, name := range []string{"", "a@b", "a#b", "a/b"} {
			_, err := f.PutJob(f.ctx, owner, newJob(name), nil)
			f.Equal("refusing "+name, fault.IsInvalid(err), true)
		}
		_, err = f.PutJob(f.ctx, "ads#job", newJob("a"), nil)
		f.Equal("refusing the owner", fault.IsInvalid(err), true)
	})
}

func TestOneFireTimeMakesOneRun(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("a", hourly)
		f.goTo(at(1))
		var triggers sync.WaitGroup
		for range 6 {
			triggers.Go(func() { must.Get(f.Process(f.ctx, jobKey("a"), scheduling.ViaRule)) })
		}
		triggers.Wait()
		f.Equal("cause", f.get(scheduled("a", 1)).Cause, scheduling.ViaRule)

		f.goTo(at(2))
		f.account.Intercept(front.Next(2, "PutItem", front.LoseReply))
		f.Equal("hints after a lost reply", len(f.sweep().Work), 1)
		f.goTo(at(3))
		f.account.Intercept(front.Next(2, "PutItem", front.Conflict))
		f.sweep()
		f.sweep()
		f.Equal("runs", f.history("a"), []string{"1 queued", "2 queued", "3 queued"})
	})
}

func TestAnEditThatRacesExpansionNeitherLosesNorRepeatsARun(t *testing.T) {
	onBoth(t, func(f *fixture) {
		old := f.applyText("a", "old", hourly)
		f.goTo(at(1))
		f.before("PutItem", "run#", func() { f.applyText("a", "new", cron("0 */2 * * *")) })
		f.sweep()
		f.goTo(at(3))
		f.sweep()
		f.Equal("runs", f.history("a"), []string{"1 queued", "2 queued"})
		f.Equal("the first run's definition", f.get(scheduled("a", 1)).Definition, old.Definition)
		f.Equal("the second run's definition", f.get(scheduled("a", 2)).Definition, run.DefinitionID([]byte("new")))
	})
}

func TestPausedFireTimesGetNoRuns(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("a", hourly)
		f.goTo(at(1))
		must.Get(f.SetPaused(f.ctx, owner, "a", true))
		f.goTo(at(3))
		f.Equal("paused after an edit", f.apply("a", hourly).Paused, true)
		must.Get(f.Process(f.ctx, jobKey("a"), scheduling.ViaRule))
		must.Get(f.SetPaused(f.ctx, owner, "a", false))
		f.goTo(at(4))
		f.sweep()
		f.Equal("runs", f.history("a"), []string{"1 queued", "4 queued"})
	})
}

func TestAJobAddedAgainOnASlowClockPassesOverItsOldRuns(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("a", hourly)
		f.goTo(at(1))
		f.sweep()
		f.drain()
		f.check(f.DeleteJob(f.ctx, owner, "a"))
		f.check(f.SyncRules(f.ctx, jobKey("a"), func(*run.DeployedJob) run.Rules { return run.Rules{} }))
		newFixture(f.t, f.account).apply("a", hourly)
		f.goTo(at(2))
		f.sweep()
		f.Equal("runs", f.history("a"), []string{"1 succeeded", "2 queued"})
	})
}

func TestAnOutageIsCaughtUpInOrderAndTheRestAnnouncedOnce(t *testing.T) {
	f := onKumo(t)
	f.apply("a", hourly, func(j *job.Job) { j.Policy.CatchUp = 2 * time.Hour })
	f.goTo(at(60))
	hints := f.sweep()
	history := f.history("a")
	f.Equal("runs", len(history), 60)
	f.Equal("the latest", history[56:], []string{"57 missed", "58 queued", "59 queued", "60 queued"})
	f.Equal("notices", hints.Notify, []run.Key{scheduled("a", 57)})
	f.Mentions(f.deliver(hints.Notify[0])[0].Notice.Error, "the 57 fire times from 2027-03-01T01:00:00Z")
	f.refuse(scheduled("a", 60), run.Waiting)
	f.Equal("order", f.drain(), []string{scheduled("a", 58).ID, scheduled("a", 59).ID, scheduled("a", 60).ID})
}

func TestAJobWithNoTimeParameterCatchesUpWithOneRun(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("a", hourly, func(j *job.Job) { j.UsesTime = false })
		f.goTo(at(300))
		f.sweep()
		f.Equal("runs", f.history("a"), []string{"300 queued"})
	})
}

func TestAnEditDuringTheRulesUpdateIsNotForgotten(t *testing.T) {
	onBoth(t, func(f *fixture) {
		p := must.Get(f.PutJob(f.ctx, owner, newJob("a", hourly), nil))
		var installed []string
		f.check(f.SyncRules(f.ctx, p.Key, func(p *run.DeployedJob) run.Rules {
			if installed == nil {
				f.apply("a", cron("5 * * * *")) // Another scheduler sees to this edit first.
			}
			installed = append(installed, p.Schedule.Cron)
			return run.Rules{Schedule: p.Schedule.Cron}
		}))
		f.Equal("installed", installed, []string{"0 * * * *", "5 * * * *"})
	})
}

func TestUnreadableItemsStepAside(t *testing.T) {
	onBoth(t, func(f *fixture) {
		for _, name := range []string{"damaged", "newer", "sound"} {
			f.apply(name, hourly)
		}
		poison := f.trigger("sound")
		f.put(f.raw(owner+"#jobs", "damaged"), attributes{"body": text("{")})
		f.put(f.raw(owner+"#jobs", "newer"), attributes{"version": &types.AttributeValueMemberN{Value: "2"}})
		f.put(f.rawRun(poison), attributes{"body": &types.AttributeValueMemberBOOL{Value: true}})

		f.goTo(at(1))
		for _, key := range must.Get(f.Due(f.ctx)) {
			_, err := f.Process(f.ctx, key, scheduling.ViaSweep)
			f.Equal(key.ID+" is unreadable", store.IsUnreadable(err), key.ID != "sound")
		}
		_, err := f.Claim(f.ctx, poison, "token", f.NewSlot())
		f.Equal("the run is unreadable", store.IsUnreadable(err), true)
		f.Equal("due", must.Get(f.Due(f.ctx)), []run.Key{})
		f.Equal("ready", must.Get(f.Ready(f.ctx, run.Live, 1))[0].Key, scheduled("sound", 1))

		jobs := must.Get(f.Jobs(f.ctx, owner))
		f.Mentions(jobs[1].Unreadable, "upgrade Ferry")
		f.Equal("the sound job", jobs[2].Unreadable, "")
		f.apply("damaged", hourly)
		_, err = f.PutJob(f.ctx, owner, newJob("newer"), nil)
		f.Equal("replacing a newer job is refused", store.IsUnreadable(err), true)
	})
}

func TestAnItemsBodyHasNoSayInWhoseItIs(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.apply("a")
		key := f.trigger("a")
		item := f.rawRun(key)
		body := strings.NewReplacer(`"owner":"ads"`, `"owner":"crm"`, `"id":"a@`, `"id":"b@`).Replace(item["body"].(*types.AttributeValueMemberS).Value)
		f.Mentions(body, `"owner":"crm"`)
		f.put(item, attributes{"body": text(body), "ownerState": text("crm#queued")})
		f.Equal("crm's runs", len(must.Get(f.Runs(f.ctx, store.Filter{Owner: "crm"}))), 0)
		f.Equal("the claimed run", f.claim(key).Key, key)
	})
}

func TestAChangedDefinitionIsRefused(t *testing.T) {
	onBoth(t, func(f *fixture) {
		old, edited := f.applyText("a", "old"), f.applyText("a", "edited")
		f.put(f.raw(owner+"#job#a", "definition#"+edited.Definition), attributes{"sk": text("definition#" + old.Definition)})
		_, err := f.Definition(f.ctx, owner, "a", old.Definition)
		f.Equal("refused for good", fault.IsPermanent(err), true)
	})
}

func TestADeletedJobFromBeforeVersionsCanBeBroughtBack(t *testing.T) {
	f := onKumo(t)
	text := []byte(`{"v":1}`)
	p := run.NewDeployedJob(owner, newJob("a"), text)
	f.check(f.SaveJob(f.ctx, p, text, func(*run.DeployedJob, bool) ([]store.Write, error) { return nil, nil }))
	f.check(f.DeleteJob(f.ctx, owner, "a"))
	f.Equal("versions", must.Get(f.Versions(f.ctx, p.Key, 2)), []store.Version{{Number: 1, Definition: p.Definition}})
	f.Equal("the next version", f.apply("a").Version, 2)
}
