package console_test

import (
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"ferry/localstack/emulator/awstest"
	"ferry/localstack/samplejobs"
	"ferry/shared/operate/control"
	"ferry/shared/run"
)

func TestActionsOnJobsAndRuns(t *testing.T) {
	t.Parallel()
	r := start(t, 7)
	name := samplejobs.Name(samplejobs.Failing)

	r.act("pause", name, "").want(http.StatusOK, "was paused", "Resume")
	r.act("resume", name, "").want(http.StatusOK, "was resumed", "Pause")

	r.act("trigger", name, "at=soon&params=day%3D1").want(http.StatusBadRequest, "soon", `value="soon"`, "day=1")
	const form = "at=2027-03-18+07:00:00&params=day%3Dsome+day%0D%0A+%0D%0Atypo%3D1"
	asked := r.act("trigger", name, form).want(http.StatusConflict, "no parameter named typo")
	r.act("trigger", name, form+"2"+asked.answer()).want(http.StatusConflict, "no parameter named typo") // The answer was for other values.
	created := r.act("trigger", name, form+asked.answer()).want(http.StatusOK, "was created", "Mar 18 07:00 UTC", "queued", "some day")
	if again := r.send("GET", created.url.String(), ""); strings.Contains(again.body, "was created") {
		t.Error("a message is shown again on a reload")
	}
	id := created.url.Query().Get("id")
	r.act("cancel", id, "").want(http.StatusOK, "Cancelling", "cancelled")
	r.act("cancel", id, "").want(http.StatusBadRequest, "has already ended")

	r.act("retry", r.latest(samplejobs.Rejected).ID, "").want(http.StatusOK, "queued again")
	if got := r.latest(samplejobs.Rejected); got.State != run.Queued || got.Read == 0 {
		t.Errorf("a retry from the checkpoint left %+v", got)
	}
	r.act("replay", r.latest(samplejobs.Dirty).ID, "overwrite=on").want(http.StatusOK, "replaying")
	stored, err := r.store.Run(t.Context(), run.Key{Owner: owner, ID: r.latest(samplejobs.Dirty).ID})
	awstest.Require(t, err)
	if !stored.Replay.Overwrite {
		t.Error("the replay does not overwrite")
	}
}

func TestRetryBehindANewerSuccessNeedsConsent(t *testing.T) {
	t.Parallel()
	r := start(t, 1)
	j, err := r.control.Job(t.Context(), samplejobs.Name(0), 5)
	awstest.Require(t, err)
	old := j.Recent[4].ID
	asked := r.act("retry", old, "afresh=on").want(http.StatusConflict, `name="afresh" checked`, "may overwrite newer rows", "I accept")
	r.get("/run", old).want(http.StatusOK, `ok">succeeded`)
	r.act("retry", old, "afresh=on"+asked.answer()).want(http.StatusOK, `wait">queued`)
}

func TestRunningAnOvertakenRunAnywayStillWaitsForUpstreamJobs(t *testing.T) {
	t.Parallel()
	r := start(t, 10)
	r.get("/run", r.latest(samplejobs.Blocked).ID).want(http.StatusOK, "force=on", "Run anyway")

	j, err := r.control.Job(t.Context(), samplejobs.Name(0), 5)
	awstest.Require(t, err)
	old := run.Key{Owner: owner, ID: j.Recent[4].ID}
	_, err = r.store.Retry(t.Context(), old, run.Retry{Afresh: true})
	awstest.Require(t, err)
	_, err = r.store.Claim(t.Context(), old, "runner", nil)
	awstest.Require(t, err)
	if page := r.get("/run", old.ID).want(http.StatusOK, "Run anyway", "overwrite newer rows"); strings.Contains(page.body, "force=on") {
		t.Error("the form would skip the wait for upstream jobs")
	}
}

func TestGapsLeadToABackfillOfJustThoseDates(t *testing.T) {
	t.Parallel()
	r := start(t, 1)
	name := samplejobs.Name(samplejobs.Failing)
	link := regexp.MustCompile(`id="fill" href="([^"]*)"`).FindStringSubmatch(r.get("/job", name).body)
	preview := r.send("GET", "http://"+r.home.Host+html.UnescapeString(link[1]), "").
		want(http.StatusOK, "Runs to make: 4", "2027-02-28", "2027-03-01", "2027-03-16", "2027-03-17", "I accept")

	form := preview.url.RawQuery
	r.act("backfill", name, form).want(http.StatusConflict, "may overwrite newer rows", "Start the backfill")
	r.act("backfill", name, form+preview.answer()+"&preview=on").want(http.StatusOK, "Runs to make: 4")
	r.act("backfill", name, form+preview.answer()+"&parallel=many").want(http.StatusBadRequest, "not a whole number")
	if backfills, err := r.control.Backfills(t.Context(), name); err != nil || len(backfills) > 0 {
		t.Fatalf("a preview or a refusal started %v, %v", backfills, err)
	}
	id := r.act("backfill", name, form+preview.answer()).want(http.StatusOK, "was started", "0 of 4 runs").url.Query().Get("id")
	r.get("/job", name).want(http.StatusOK, "Backfills", "2027-02-28 to 2027-03-17")

	r.act("cancel", id, "").want(http.StatusOK, "cancelling")
	_, err := r.store.Process(t.Context(), run.Key{Owner: owner, ID: id}, "")
	awstest.Require(t, err)
	r.get("/run", id).want(http.StatusOK, "cancelled", "Resume")
	r.act("resume", id, "").want(http.StatusOK, "was resumed", "running")
}

func TestRefusalsNameTheFormsOwnFields(t *testing.T) {
	t.Parallel()
	r := start(t, 0)
	r.deploy("plain", "")
	r.deploy("weekly", `"schedule": {"scheduleTime": ["01:00"], "frequency": "W", "days": [1]},`)
	r.settle(r.trigger("plain", "2027-03-02"), samplejobs.Loaded(5), nil)
	for _, c := range []struct{ action, id, form, want string }{
		{"trigger", "plain", "at=soon", `Cyctime: "soon" is not a time`},
		{"trigger", "plain", "params=shop", `Parameters: "shop" is not written as name=value`},
		{"backfill", "plain", "from=&to=2027-03-01", `From: "" is not a time`},
		{"backfill", "plain", "from=2027-03-02&to=2027-03-01", "From 2027-03-02 is after To 2027-03-01"},
		{"backfill", "plain", "from=2027-03-01&to=2027-03-01&fireTimes=on", "leave out “Fire times”"},
		{"backfill", "plain", "from=2027-03-01&to=2027-03-01&parallel=0", "Runs at once"},
		{"backfill", "plain", "from=2027-03-01&to=2027-03-01", "“Only missing” and “Only failed” leaves them out"},
		{"backfill", "weekly", "from=2027-03-01&to=2027-03-14", "unless it has “Keep going” ticked"},
		{"rollback", "plain", "version=9", "the job's page lists"},
	} {
		got := r.act(c.action, c.id, c.form)
		if text := html.UnescapeString(got.body); got.status == http.StatusOK || !strings.Contains(text, c.want) || strings.Contains(text, " --") {
			t.Errorf("%s with %s: status %d, and no %q or a flag in\n%s", c.action, c.form, got.status, c.want, got.body)
		}
	}
}

func TestANewRunHasExactlyTheParametersOfTheOld(t *testing.T) {
	t.Parallel()
	r := start(t, 1)
	r.deploy("orders", "")
	for _, shop := range []string{"north\nday=1", "north ", `"north"`, `"north "`} {
		old, err := r.control.Trigger(t.Context(), control.TriggerRequest{Job: "orders", Params: map[string]string{"shop": shop}})
		awstest.Require(t, err)
		r.act("cancel", old.ID, "")
		_, query, _ := strings.Cut(regexp.MustCompile(`id="again" href="(.*?)"`).FindStringSubmatch(r.get("/run", old.ID).body)[1], "?")
		made := r.act("trigger", "orders", html.UnescapeString(query)).want(http.StatusOK, "was created")
		if got, err := r.control.Detail(t.Context(), made.url.Query().Get("id")); len(got.Given) != 1 || got.Given["shop"] != shop {
			t.Errorf("%q became %q: %v", shop, got.Given, err)
		}
	}
}

func TestASourceIsTriggeredOnceAndCancelledAsAWhole(t *testing.T) {
	t.Parallel()
	r := start(t, samplejobs.Stories+3)
	before := len(r.runs("grid.meters"))
	r.get("/job", "grid").want(http.StatusOK, `id="trigger"`)
	r.get("/do/trigger", "grid").want(http.StatusOK, "Starts grid.meters")
	r.act("trigger", "grid", "once=1").want(http.StatusOK, "Started grid.meters", "Cancel runs")
	r.act("trigger", "grid", "once=1").want(http.StatusOK, "done already")
	r.act("trigger", "grid", "once=2").want(http.StatusConflict, "you did this with the same values")
	if made := len(r.runs("grid.meters")) - before; made != 1 {
		t.Errorf("%d runs were made", made)
	}
	r.act("cancel", "grid", "").want(http.StatusOK, "Cancelling grid.meters@")
	r.act("cancel", "grid", "").want(http.StatusBadRequest, "grid has no unfinished run")
}
