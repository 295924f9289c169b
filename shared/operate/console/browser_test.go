package console_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"ferry/localstack/emulator/awstest"
	"ferry/localstack/front"
	"ferry/localstack/samplejobs"
	"ferry/shared/base/fault"
	"ferry/shared/data/tally"
	"ferry/shared/operate/control"
	"ferry/shared/run"
	"ferry/shared/run/runlog"
)

// scene is one scenario at one width. The scenarios share a browser and a sample.
type scene struct {
	tab
	rig   *rig
	phone bool
	job   string // A name of its own, for a job that it changes.
}

func (s scene) show(path, id string) { s.t.Helper(); s.open(s.rig.address(path, id)) }

func (s scene) hasRuns(want int) {
	s.t.Helper()
	if got := len(s.rig.runs(s.job)); got != want {
		s.t.Fatalf("%s has %d runs, not %d", s.job, got, want)
	}
}

func TestInABrowser(t *testing.T) {
	t.Parallel()
	browser, sample := openBrowser(t), start(t, samplejobs.Stories+3)
	for _, c := range []struct {
		name string
		play func(scene)
	}{
		{"layout", everyPageFits},
		{"search", searchFindsCausesAndNames},
		{"counts", runsStreamsAndCursorsAreShown},
		{"refresh", aRefreshMovesNothing},
		{"trigger", aTriggerAsksFirstAndKeepsItsValues},
		{"unanswered", aFormOutlastsAServerThatDoesNotAnswer},
		{"pause", aDoubleClickResumesOnce},
		{"backfill", aBackfillIsRefusedStartedCancelledAndRepaired},
		{"dirty", everyCauseAndAnEmptyReplayAreShown},
		{"shrink", aShrinkIsAcceptedOnlyByItsOwnBox},
		{"secret", aRevokedTokenIsReplacedAndKeptNowhere},
		{"sooner", aRetryingRunIsRetriedNowOrCancelled},
		{"replay", dirtyRecordsAreReplayedBeforeTheRetry},
		{"rollback", aVersionIsRolledBack},
		{"retry", aRetryReleasesTheBlockedJob},
		{"gaps", gapsAndStuckRunsAreInView}, // Last, as it moves the clock.
	} {
		for _, width := range []int64{1280, 390} {
			t.Run(fmt.Sprintf("%s-%d", c.name, width), func(t *testing.T) {
				r := *sample
				r.t = t
				s := scene{tab{t, browser.ctx}, &r, width == 390, fmt.Sprintf("a_vendor_with_a_very_long_common_prefix_%s_%d", c.name, width)}
				s.do(chromedp.EmulateViewport(width, 640))
				c.play(s)
			})
		}
	}
}

// everyPageFits also tries a width between the two.
func everyPageFits(s scene) {
	r, widths := s.rig, map[bool][]int64{false: {1280, 960}, true: {640, 390}}
	for name, address := range map[string]string{
		"overview": r.home.String(),
		"job":      r.address("/job", samplejobs.Name(samplejobs.Failing)),
		"stream":   r.address("/job", samplejobs.SlicedStream),
		"failed":   r.address("/run", r.latest(samplejobs.Rejected).ID),
		"shrunk":   r.address("/run", r.latest(samplejobs.Shrunk).ID),
		"backfill": r.address("/do/backfill", samplejobs.Name(samplejobs.Failing)) + "&from=2027-02-28&to=2027-03-02",
	} {
		s.open(address)
		for _, width := range widths[s.phone] {
			s.do(chromedp.EmulateViewport(width, 1000))
			s.fits()
			s.shoot(fmt.Sprintf("%s-%d", name, width))
		}
	}
}

func searchFindsCausesAndNames(s scene) {
	const shown = `$$("[data-standing] .name").map((a) => a.text)`
	s.open(s.rig.home.String())
	s.click(`[data-tile="late"]`)
	s.want(shown, samplejobs.Name(samplejobs.Throttled))
	s.click(`[data-tile=""]`)
	s.fill("#search", "RETIRED field")
	s.want(shown, samplejobs.Name(samplejobs.Rejected))
	s.want(`$$(".why")[0].innerText.split(" · ")[0]`, "HTTP 422 Unprocessable Entity: the field loyalty_tier has been retired")
	s.follow(".why a")
	s.sees("#failure", "has been retired Where: GET http://127.0.0.1")
	s.sees("#failure", ", page 7")

	// The job that is listed first only mentions the one that is wanted.
	s.rig.deploy(s.job+"_old", "")
	s.rig.deploy(s.job, "")
	s.rig.settle(s.rig.trigger(s.job+"_old", ""), tally.Result{}, fault.Permanent(errors.New("replaced by "+s.job)))
	s.open(s.rig.home.String())
	s.fill("#search", s.job)
	s.want(shown, s.job+"_old,"+s.job)
	s.leave(func() { s.do(chromedp.KeyEvent("\r")) })
	s.want(`$("#job").text`, s.job)
}

func runsStreamsAndCursorsAreShown(s scene) {
	old := s.rig.runs(samplejobs.Name(samplejobs.Shrunk))[1]
	s.show("/job", old.Job)
	s.want(`$$(".runs tbody tr:nth-child(2) td").slice(5, 9).map((td) => td.textContent.replace(/\D/g, ""))`,
		fmt.Sprintf("%d,%d,%d,%d", old.Inserted, old.Updated, old.Unchanged, old.Deleted))
	s.follow(".runs tbody tr:nth-child(2) a")
	s.want(`$("#rows").textContent.replace(/[\s,]/g, "")`, fmt.Sprintf("Inserted%dUpdated%dUnchanged%dDeleted%dPages%d", old.Inserted, old.Updated, old.Unchanged, old.Deleted, old.Pages))

	s.open(s.rig.home.String())
	s.sees("#source-grid .name", "grid.meters grid.readings")
	s.follow("#source-grid h2 a")
	s.follow("#pause")
	s.follow("#go")
	s.sees("td .state", "paused paused")
	s.follow("#resume")
	s.sees("td .state", "ok ok")
	s.follow(`[id="job-grid.readings"] .name`)
	s.sees("#cursors .name", "region=east region=north region=south")
	s.sees("#cursors", "2027-03-1")
}

func aRefreshMovesNothing(s scene) {
	r := s.rig
	r.deploy(s.job, "")
	id := r.trigger(s.job, "")
	s.open(r.home.String())
	s.fill("#search", "sample job")
	s.run(`$("#search").setSelectionRange(2, 4), scrollTo(0, 60), window.row = $$("[data-standing]")[0], await refresh()`)
	s.want(`[document.activeElement.id, $("#search").value, $("#search").selectionStart, scrollY, row === $$("[data-standing]")[0]]`, "search,sample job,2,60,true")

	key, log := run.Key{Owner: owner, ID: id}, runlog.NewWriter(r.store.Files, id, 1)
	slot := r.store.NewSlot()
	_, err := r.store.Claim(s.t.Context(), key, "runner", slot)
	awstest.Require(s.t, errors.Join(err, slot.Release(s.t.Context())))
	write := func() {
		fmt.Fprint(log, strings.Repeat("a line of the log\n", 50))
		awstest.Require(s.t, log.Flush(s.t.Context()))
	}
	write()
	s.show("/run", id)
	const logTop = `$("#log pre").getBoundingClientRect().top - $("#log").getBoundingClientRect().top`
	s.run(`$("#log").scrollTop = -100, window.was = ` + logTop + `, getSelection().setBaseAndExtent($("#log pre").firstChild, 2, $("#log pre").firstChild, 6)`)
	write()
	_, err = r.store.Settle(s.t.Context(), key, "runner", samplejobs.Loaded(12345), nil)
	awstest.Require(s.t, err)
	s.sees("h1", "succeeded") // With no help.
	s.sees(".sum", "12,345")
	s.want(`[getSelection(), Math.abs(`+logTop+` - was) < 2, $("#log pre").textContent.split("\n").length]`, "line,true,101")

	defer r.account.Intercept(front.Next(100, "GetObject", front.Outage))()
	s.run("await refresh()")
	s.sees("#unread", "The log cannot be read")
	s.want(`$("main").innerText.includes("Nothing has been logged")`, "false")
}

func aTriggerAsksFirstAndKeepsItsValues(s scene) {
	s.rig.deploy(s.job, "")
	s.show("/do/trigger", s.job)
	s.fill("#params", "shpo=b")
	s.click("#go")
	s.sees("#questions", "no parameter named shpo")
	s.hasRuns(0)
	s.fill("#params", "shop=b")
	s.follow("#go")
	s.sees(".messages", "The run was created")

	s.back()
	s.want(`$("#params").value`, "shop=b")
	s.click("#go")
	s.sees("#questions", "you did this with the same values")
	s.hasRuns(1)
	s.click("#accept")
	s.follow("#go")
	s.hasRuns(2)

	id := s.rig.runs(s.job)[0].ID
	_, err := s.rig.control.Cancel(s.t.Context(), id)
	awstest.Require(s.t, err)
	s.show("/run", id)
	s.follow("#again")
	s.want(`$("#params").value`, "shop=b")
}

func aFormOutlastsAServerThatDoesNotAnswer(s scene) {
	s.rig.deploy(s.job, "")
	s.show("/do/trigger", s.job)
	s.fill("#params", "shop=b")
	s.rig.stopped.Store(true)
	defer s.rig.stopped.Store(false)
	s.click("#go")
	s.sees("#unsent", "No answer came")
	s.want(`$("#params").value`, "shop=b")
	s.rig.stopped.Store(false)

	reached, release := make(chan struct{}), make(chan struct{})
	arrive, goOn := sync.OnceFunc(func() { close(reached) }), sync.OnceFunc(func() { close(release) })
	defer goOn()
	defer s.rig.account.Intercept(func(front.Call) front.Fault { arrive(); <-release; return front.Pass })()
	s.click("#go")
	select {
	case <-reached:
	case <-s.ctx.Done():
	}
	s.run("stop()")
	s.sees("#unsent", "No answer came")
	goOn()
	s.follow("#go")
	s.sees(".messages", "done already")
	s.hasRuns(1)
}

func aDoubleClickResumesOnce(s scene) {
	s.rig.deploy(s.job, "")
	s.rig.settle(s.rig.trigger(s.job, ""), tally.Result{}, fault.Permanent(errors.New("broken")))
	s.show("/job", s.job)
	s.follow("#pause")
	s.follow("#go")
	s.open(s.rig.home.String())
	s.click(`[data-tile="paused"]`)
	s.want(`[$('[data-tile="paused"] b').textContent, $$("[data-standing] .name").map((a) => a.text)]`, "2,"+s.job+","+samplejobs.Name(samplejobs.Paused))

	s.follow(".name")
	s.follow("#resume")
	s.run(`addEventListener("click", (event) => (window.ignored = event.defaultPrevented))`)
	s.press("#pause", 2)
	s.want(`[window.ignored, $("h1").innerText.includes("paused")]`, "true,false")
}

func aBackfillIsRefusedStartedCancelledAndRepaired(s scene) {
	r := s.rig
	r.deploy(s.job, "")
	s.show("/do/backfill", s.job)
	s.fill("#from", "2027-02-26")
	s.fill("#to", "2027-02-30")
	s.click("#preview")
	s.sees("#refusal", `To: "2027-02-30" is not a time`)
	s.want(`[$("#from").value, $("#to").value]`, "2027-02-26,2027-02-30")
	s.fill("#to", "2027-02-27")
	s.click("#preview")
	s.sees("h2", "Runs to make: 2")
	s.fill("#to", "2027-02-28")
	s.want(`$("#go")`, "null") // What was previewed is no longer what would start.
	s.click("#preview")
	s.sees("h2", "Runs to make: 3")
	s.follow("#go")
	s.back()
	s.want(`[$("#from").value, $("#to").value]`, "2027-02-26,2027-02-28")

	backfills, err := r.control.Backfills(s.t.Context(), s.job)
	awstest.Require(s.t, err)
	id, claims := backfills[0].ID, 0
	awstest.Require(s.t, r.store.Do(s.t.Context(), id, func(context.Context, *run.Run) (tally.Result, error) {
		if claims++; claims > 1 {
			return tally.Result{}, &fault.Wait{Until: r.store.Clock.Now().Add(time.Hour), Reason: "the API asks for a pause"}
		}
		return samplejobs.Loaded(100), nil
	}))
	s.show("/do/cancel", id)
	s.follow("#go")
	r.settle(id, tally.Result{}, nil)
	s.run("await refresh()")
	s.sees("h1", "cancelled")
	s.want(`$("progress").value + " of " + $("progress").max`, "1 of 3")

	second := r.runs(s.job)[1].ID
	s.show("/run", second)
	s.follow("#retry")
	r.settle(second, samplejobs.Loaded(100), nil)
	s.show("/run", id)
	s.sees("h2", "2 of 3 runs have succeeded")
	s.sees(".sum", "read 200")
}

func everyCauseAndAnEmptyReplayAreShown(s scene) {
	r := s.rig
	r.deploy(s.job, "")
	id, result := r.trigger(s.job, ""), tally.Result{}
	awstest.Require(s.t, r.store.Do(s.t.Context(), id, func(ctx context.Context, claimed *run.Run) (tally.Result, error) {
		err := r.store.Reject(ctx, claimed, &result, 10_000, 7)
		return result, err
	}))
	s.show("/run", id)
	s.sees("summary b", "10,000 7")
	s.click("#cause-1 summary")
	s.run("await refresh()")
	s.sees("#cause-1[open] pre", "<b>replace</b>")

	s.follow("#replay")
	s.follow("#go")
	r.settle(id, result, nil)
	s.run("await refresh()")
	s.sees("#replayed.warn", "0 loaded, 10,007 still dirty")
}

func aShrinkIsAcceptedOnlyByItsOwnBox(s scene) {
	r := s.rig
	r.deploy(s.job, "")
	id := r.trigger(s.job, "")
	guarded := func(_ context.Context, claimed *run.Run) (tally.Result, error) {
		if claimed.AcceptedRemoval == 0 {
			return tally.Result{}, fault.Permanent(&fault.Shrink{Table: "t", Rows: 1000, Removed: 990, Cause: "the swap"})
		}
		return samplejobs.Loaded(10), nil
	}
	awstest.Require(s.t, r.store.Do(s.t.Context(), id, guarded))
	s.show("/run", id)
	s.sees("#failure", "would remove 990 of the 1000 rows of t, so they were kept What to do")
	s.click("#retry")
	s.sees("#questions", "tick “Remove the rows”")
	s.click("#accept")
	s.follow("#go")
	awstest.Require(s.t, r.store.Do(s.t.Context(), id, guarded))
	s.run("await refresh()")
	s.sees("h1", "failed")

	s.follow("#shrink")
	s.sees("#sheet", "would remove 990")
	s.click(`[name="shrink"]`)
	s.follow("#go")
	awstest.Require(s.t, r.store.Do(s.t.Context(), id, guarded))
	s.run("await refresh()")
	s.sees("h1", "succeeded")
}

func aRevokedTokenIsReplacedAndKeptNowhere(s scene) {
	const token = "a-new-token\nof-two-lines"
	r := s.rig
	r.deploy(s.job+"_other", "")
	r.deployReader(s.job, `"retries": 0,`, `"auth": {"type": "bearer", "token": "revoked-`+s.job+`"},`)
	id := r.trigger(s.job, "")
	r.settle(id, tally.Result{}, fault.At(fault.BadCredential.Mark(errors.New("HTTP 401 Unauthorized")), "page 1"))
	s.open(r.home.String())
	s.sees("#troubled-"+s.job+" .button", "Secret…")
	s.follow("#troubled-" + s.job + " .why a")
	s.follow("#failure #secrets")
	s.sees(".tick b", "reader.auth.token writer.password")
	s.sees(".tick .soft", "Other jobs that this changes")
	s.sees(".tick", "Give only what follows “Bearer”")
	s.click(".tick")
	s.fill("#secret", "Bearer "+token)
	s.click("#go")
	s.sees("#refusal", "give only what follows it")
	s.fill("#secret", token)
	s.shoot(s.job)
	const kept = `JSON.stringify([history.state, navigation.entries().map((e) => e.url), localStorage, sessionStorage, document.cookie, document.documentElement.outerHTML]).includes("a-new-token")`
	s.want(`[getComputedStyle($("#secret")).webkitTextSecurity, `+kept+`]`, "disc,false")

	mend := r.account.Intercept(front.Next(1, "PutParameter", front.Outage))
	s.click("#go")
	s.sees("#refusal", "store secret")
	mend()
	s.want(`[$("#secret").value, $(":checked + span b").innerText, `+kept+`]`, token+",reader.auth.token,false")
	s.follow("#go")
	s.sees(".messages", "The secret was replaced")
	s.want(`[$(".id").textContent, $$("#retry").length, `+kept+`]`, id+",1,false")
	s.back()
	s.want(`[$("#secret").value, `+kept+`]`, ",false")

	secrets, err := r.control.SecretsOf(s.t.Context(), s.job)
	awstest.Require(s.t, err)
	for i, want := range []string{token, "p"} {
		if got, err := r.account.Deployment.Secrets(r.account.Config, owner)(s.t.Context(), "secret", secrets[i].Name); got != want {
			s.t.Errorf("%s holds %q: %v", secrets[i].Keys, got, err)
		}
	}
}

func aRetryingRunIsRetriedNowOrCancelled(s scene) {
	r, row := s.rig, "#troubled-"+s.job
	r.deploy(s.job, `"retryDelay": "1h",`)
	key := run.Key{Owner: owner, ID: r.trigger(s.job, "")}
	attempt := func(outcome error) {
		slot := r.store.NewSlot()
		_, err := r.store.Claim(s.t.Context(), key, "runner", slot)
		awstest.Require(s.t, errors.Join(err, slot.Release(s.t.Context())))
		_, err = r.store.Settle(s.t.Context(), key, "runner", tally.Result{}, outcome)
		awstest.Require(s.t, err)
	}
	attempt(errors.New("the API is down"))
	s.open(r.home.String())
	s.follow(row + " button")
	attempt(errors.New("the API is still down"))
	s.show("/do/cancel", key.ID)
	s.follow("#go")
	r.settle(key.ID, tally.Result{}, nil)
	s.open(r.home.String())
	s.sees(row, "cancelled after an attempt had failed with the API is still down")

	s.follow(row + " .button")
	s.follow("#retry")
	attempt(errors.New("the API is down"))
	s.show("/run", key.ID)
	s.sees("#retry", "Retry now")
	s.follow("#retry")
	attempt(nil)
	s.show("/job", s.job)
	s.sees("h1 .state", "ok")
}

func dirtyRecordsAreReplayedBeforeTheRetry(s scene) {
	r := s.rig
	r.deploy(s.job, "")
	id := r.trigger(s.job, "")
	awstest.Require(s.t, r.store.Do(s.t.Context(), id, func(ctx context.Context, claimed *run.Run) (result tally.Result, err error) {
		awstest.Require(s.t, r.store.Reject(ctx, claimed, &result, 1, 1))
		return result, fault.Permanent(fault.DirtyRecords.Mark(errors.New("2 records are dirty")))
	}))
	s.show("/run", id)
	s.sees("#failure", "replay the dirty records, and then retry the run")
	s.want(`$$(".primary").map((e) => e.id)`, "replay")
	s.follow("#replay")
	s.follow("#go")
	r.settle(id, samplejobs.Loaded(2), nil)
	s.show("/run", id)
	s.sees("#failure", "loaded now, so retry the run")
	s.want(`$$(".primary").map((e) => e.id)`, "retry")
}

func aVersionIsRolledBack(s scene) {
	s.rig.deploy(s.job, `"description": "the good one",`)
	s.rig.deploy(s.job, `"description": "the bad one",`)
	s.show("/job", s.job)
	s.follow("#versions .button")
	s.sees("#diff", `+ "description": "the good one"`)
	s.follow("#go")
	s.sees(".head", "the good one")
	s.sees("#versions", "3 same as 1")
}

// aRetryReleasesTheBlockedJob takes the older of the sample's two failures on the desktop, where a question comes first.
func aRetryReleasesTheBlockedJob(s scene) {
	r, age := s.rig, map[bool]int{false: 1, true: 0}[s.phone]
	failed, blocked := r.runs(samplejobs.Name(samplejobs.Failing))[age], r.runs(samplejobs.Name(samplejobs.Blocked))[age]
	s.show("/run", blocked.ID)
	s.follow(".upstream")
	s.want(`$(".id").textContent`, failed.ID)
	if s.phone {
		s.follow("#retry")
	} else {
		s.click("#retry")
		s.sees("#questions", "newer rows")
		s.click("#accept")
		s.follow("#go")
	}
	r.settle(failed.ID, samplejobs.Loaded(9000), nil)
	s.show("/run", blocked.ID)
	s.sees("h1", "succeeded")
}

func gapsAndStuckRunsAreInView(s scene) {
	r, follower, stuck := s.rig, s.job+"_follower", s.job+"_stuck"
	now := r.store.Clock.Now()
	r.store.Clock.Advance(now.Truncate(24 * time.Hour).Add(24 * time.Hour).Sub(now))
	r.deploy(s.job, `"schedule": {"every": "6h"},`)
	r.deploy(follower, fmt.Sprintf(`"after": [%q],`, s.job))
	r.deploy(stuck, `"schedule": {"every": "1h"}, "overlap": "skip",`)
	setPaused := func(name string, paused bool) {
		_, err := r.control.SetPaused(s.t.Context(), name, paused)
		awstest.Require(s.t, err)
	}
	date := control.Bizdate(r.store.Clock.Now())
	setPaused(follower, true)
	for hour := 1; hour <= 24; hour++ {
		r.store.Clock.Advance(time.Hour)
		r.settle(stuck, tally.Result{}, &fault.Wait{Until: r.store.Clock.Now().Add(30 * time.Hour), Reason: "the API asks for a pause"})
		if r.settle(s.job, samplejobs.Loaded(10), nil); hour == 7 || hour == 13 {
			setPaused(s.job, hour == 7)
		}
	}
	s.open(r.home.String())
	s.sees("#troubled-"+stuck, "late")

	s.show("/job", s.job)
	s.until(`$$(".month .missing").map((a) => a.title)`, date+": missing, ", strings.HasPrefix)
	setPaused(follower, false)
	s.show("/job", follower)
	s.until(`$$(".month .missing").map((a) => a.title)`, date+": missing", strings.HasPrefix)

	// A failure long ago is in view, and the months between are folded away.
	r.deploy(s.job+"_old", "")
	for _, at := range []string{"2026-09-10", "2026-11-10", "2027-03-10"} {
		r.settle(r.trigger(s.job+"_old", at), tally.Result{}, map[string]error{"2026-09-10": fault.Permanent(errors.New("broken"))}[at])
	}
	s.show("/job", s.job+"_old")
	s.sees(".month h3", "September 2026 February 2027 March 2027")
}
