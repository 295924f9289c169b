package scheduling_test

import (
	"strings"
	"testing"
	"time"

	"ferry/localstack/must"
	"ferry/shared/base/fault"
	"ferry/shared/data/tally"
	"ferry/shared/job"
	"ferry/shared/run"
)

func TestABlockedRunThatIsReleasedLateDoesNotOverwriteNewerRows(t *testing.T) {
	f := onKumo(t)
	f.apply("up", hourly)
	f.applyText("down", upsertsADay, hourly, dependsOn("up"))
	f.goTo(at(2))
	f.sweep()
	f.drain(scheduled("up", 1))
	must.Get(f.Retry(f.ctx, scheduled("up", 1), run.Retry{}))
	f.drain()
	f.Mentions(f.expect(scheduled("down", 1), run.Blocked).Error, "ferry retry "+scheduled("down", 1).ID+" --yes")
	f.Equal("announced again", len(f.get(scheduled("down", 1)).Outbox), 2)

	must.Get(f.Retry(f.ctx, scheduled("down", 1), run.Retry{Yes: true}))
	f.Equal("once accepted", f.drain(), []string{scheduled("down", 1).ID})
}

func TestAFollowerKeepsItsNewerRowsUnlessItsCauseHadYes(t *testing.T) {
	f := onKumo(t)
	f.apply("up")
	f.applyText("next", upsertsADay, func(j *job.Job) { j.Policy.After = []string{"up"} })
	for _, req := range []run.Request{{Cyctime: at(0)}, {Cyctime: at(-2)}, {Cyctime: at(-1), Yes: true}} {
		must.Get(f.Trigger(f.ctx, owner, "up", req))
		f.drain()
	}
	f.Equal("runs", f.history("next"), []string{"-2 blocked", "-1 succeeded", "0 succeeded"})
}

func TestTheRowsOfAFailedRunAreNewerTooButNotThoseOfOneAheadOfItsTime(t *testing.T) {
	f := onKumo(t)
	f.applyText("a", upsertsADay)
	f.claim(f.triggerAt("a", at(24))).end(nil)
	f.goTo(at(2))
	f.claim(f.triggerAt("a", at(2))).end(errLoad)
	f.refuse(f.triggerAt("a", at(1)), run.Blocked)
}

func TestYesAcceptsAShrinkOnce(t *testing.T) {
	f := onKumo(t)
	f.apply("a")
	key := f.trigger("a")
	f.claim(key).end(fault.Permanent(&fault.Shrink{Table: "t", Rows: 10, Removed: 9}))
	f.Equal("stopped", f.get(key).Shrink != nil, true)
	for _, yes := range []bool{true, false} {
		must.Get(f.Retry(f.ctx, key, run.Retry{Yes: yes}))
		c := f.claim(key)
		f.Equal("accepted", c.AcceptedRemoval == 9, yes)
		c.end(errLoad)
	}
}

func TestYesToAShrinkIsNoYesToOverwritingNewerRows(t *testing.T) {
	f := onKumo(t)
	f.applyText("a", upsertsADay)
	key := f.triggerAt("a", at(-2))
	f.claim(key).end(fault.Permanent(&fault.Shrink{Rows: 10, Removed: 9}))
	f.claim(f.triggerAt("a", at(-1))).end(nil)
	must.Get(f.Retry(f.ctx, key, run.Retry{Yes: true}))
	f.refuse(key, run.Blocked)
	must.Get(f.Retry(f.ctx, key, run.Retry{Yes: true}))
	f.Equal("accepted", f.claim(key).AcceptedRemoval, int64(9))
}

func TestRunsThatMayOverlapTakeTurnsIfOneCouldUndoAnother(t *testing.T) {
	f := onKumo(t)
	for name, test := range map[string]struct {
		text  string
		turns bool
	}{
		"upsert":    {upsertsADay, true},
		"versioned": {strings.Replace(upsertsADay, `"writeMode"`, `"versionColumn": "id", "writeMode"`, 1), false},
		"own-table": {strings.Replace(upsertsADay, `["t"]`, `["t$[yyyyMMddHH]"]`, 1), false},
		"no-time":   {strings.Replace(upsertsADay, "$[yyyyMMddHH]", "", 1), false},
		"swap":      {strings.NewReplacer("$[yyyyMMddHH]", "", `"writeMode"`, `"swap": true, "writeMode"`).Replace(upsertsADay), true},
		"truncate":  {strings.NewReplacer("$[yyyyMMddHH]", "", `"writeMode"`, `"preSql": ["TRUNCATE t"], "writeMode"`).Replace(upsertsADay), true},
	} {
		f.applyText(name, test.text, overlap(job.OverlapAllow))
		first, second := f.claim(f.triggerAt(name, at(-2))), f.triggerAt(name, at(-1))
		if test.turns {
			f.refuse(second, run.Waiting)
		} else {
			f.claim(second).end(nil)
		}
		first.end(nil)
		f.drain()
		f.Equal(name, f.history(name), []string{"-2 succeeded", "-1 succeeded"})
	}
}

func TestAReplayDoesNotStartAfterARunThatMayHaveDeletedItsRecords(t *testing.T) {
	f := onKumo(t)
	f.applyText("a", upsertsADay)
	key := f.triggerAt("a", at(-2))
	f.claim(key).settle(tally.Result{Counts: tally.Counts{Read: 2, Written: 1, Dirty: 1}}, nil)
	f.applyText("a", strings.Replace(upsertsADay, `"writeMode"`, `"deletes": {"when": "gone"}, "writeMode"`, 1))
	later := f.triggerAt("a", at(-1))
	f.claim(later).end(nil)

	must.Get(f.Replay(f.ctx, key, false))
	f.Mentions(f.refuse(key, run.Succeeded).Replayed.Error, later.ID+" has run since")
	must.Get(f.Replay(f.ctx, key, true))
	f.claim(key)
}

func TestEventsThatMayOverlapTakeTurnsOverOneTablesRows(t *testing.T) {
	f := onKumo(t)
	f.applyText("a", strings.Replace(upsertsADay, "$[yyyyMMddHH]", "", 1), overlap(job.OverlapAllow))
	event := func(id string) run.Key {
		return must.Get(f.Trigger(f.ctx, owner, "a", run.Request{Trigger: run.ByEvent, Once: id, Literals: map[string]string{"event.id": id}})).Key
	}
	f.claim(event("first"))
	f.refuse(event("second"), run.Waiting)
}

func TestYesToABackfillsShrinkIsNoYesToOverwritingNewerRows(t *testing.T) {
	f := onKumo(t)
	f.applyText("a", upsertsADay)
	b := must.Get(f.StartBackfill(f.ctx, owner, "a", run.BackfillRequest{Cyctimes: []time.Time{at(-2)}}))
	f.sweep()
	key := must.Get(f.BackfillRuns(f.ctx, must.Get(f.Backfill(f.ctx, b.Key))))[0].Key
	f.claim(key).end(fault.Permanent(&fault.Shrink{Rows: 10, Removed: 9}))
	f.claim(f.triggerAt("a", at(-1))).end(nil)
	resume := func() {
		must.Get(f.ResumeBackfill(f.ctx, b.Key, true))
		f.sweep()
	}
	resume()
	f.refuse(key, run.Blocked)
	resume()
	f.Equal("accepted", f.claim(key).AcceptedRemoval, int64(9))
}

func TestTheHistoryIsSearchedOnlyIfSomeDefinitionTakesRowsAway(t *testing.T) {
	f := onKumo(t)
	f.applyText("a", upsertsADay)
	key := f.triggerAt("a", at(-2))
	f.claim(key).end(nil)
	first, before := must.Get(f.Run(f.ctx, key)), len(f.account.Calls())
	f.Equal("cleared by", must.Get(f.ClearedBy(f.ctx, first)), "")
	calls := f.account.Calls()[before:]
	f.Equal("calls", len(calls), 1)
	f.Mentions(calls[0].Get("ExpressionAttributeValues").Raw, "definition#")

	f.applyText("a", strings.Replace(upsertsADay, `"writeMode"`, `"preSql": ["TRUNCATE t"], "writeMode"`, 1))
	later := f.triggerAt("a", at(-1))
	f.claim(later).end(nil)
	f.applyText("a", upsertsADay)
	f.Equal("cleared by, though the edit is undone", must.Get(f.ClearedBy(f.ctx, first)), later.ID)
}
