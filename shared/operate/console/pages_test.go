package console_test

import (
	"errors"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"ferry/localstack/emulator/awstest"
	"ferry/localstack/front"
	"ferry/localstack/samplejobs"
	"ferry/shared/base/fault"
	"ferry/shared/data/tally"
	"ferry/shared/jobfile"
	"ferry/shared/operate/control"
	"ferry/shared/run"
	"ferry/shared/run/runlog"
)

func TestPages(t *testing.T) {
	t.Parallel()
	r := start(t, 10)
	name := samplejobs.Name

	r.get("/", "").want(http.StatusOK, "Needs attention",
		name(samplejobs.Failing), "token expired", "Secret…", name(samplejobs.Blocked), "ended as failed", "Upstream",
		name(samplejobs.Throttled), "429 Too Many Requests", "Other jobs", name(samplejobs.Running), "no runs yet")
	job := r.get("/job", name(samplejobs.Failing)).want(http.StatusOK,
		"Backfill 4 gaps", "2027-02-28: missing", "2027-03-16: failed", "Records read", "Duration", "Downstream", name(samplejobs.Blocked), "${secret:")
	if strings.Contains(job.body, password) {
		t.Error("the job's page shows its password")
	}
	r.get("/job", name(samplejobs.Blocked)).want(http.StatusOK, "Mar 19 14:30 CST", "Asia/Shanghai", "Upstream", name(samplejobs.Failing))
	r.get("/job", name(samplejobs.New)).want(http.StatusOK, "No date has had a run", "No runs.")

	dirty := r.latest(samplejobs.Dirty)
	r.get("/run", dirty.ID).want(http.StatusOK, "Replay", "dirty<dd>23", ">18<", "battery", `"n/a" is not a number`, ">5<", "NOT NULL",
		"day", control.Bizdate(dirty.Cyctime), "generated sample")
	r.get("/run", r.latest(samplejobs.Failing).ID).want(http.StatusOK, "token expired", "3,000 of the", "Notifications", "sns", "sent")
	r.get("/run", r.latest(samplejobs.Running).ID).want(http.StatusOK, `data-refresh="2"`, "Cancel", "So far")
}

// A retry would only meet the error limit again, so the overview leads to the run, where the replay is.
func TestAFailureWithDirtyRecordsIsNotOfferedARetry(t *testing.T) {
	t.Parallel()
	r := start(t, 1)
	key := run.Key{Owner: owner, ID: r.act("trigger", samplejobs.Name(0), "").want(http.StatusOK).url.Query().Get("id")}
	_, err := r.store.Claim(t.Context(), key, "runner", r.store.NewSlot())
	awstest.Require(t, err)
	_, err = r.store.Settle(t.Context(), key, "runner", tally.Result{Counts: tally.Counts{Read: 2, Dirty: 2}}, fault.Permanent(errors.New("too dirty")))
	awstest.Require(t, err)
	if page := r.get("/", "").want(http.StatusOK, "too dirty", "Open run"); strings.Contains(page.body, "/do/retry") {
		t.Error("the overview offers a retry")
	}
}

func TestAJobNeedsAttentionFromItsFirstFailedAttempt(t *testing.T) {
	t.Parallel()
	r := start(t, 0)
	r.deploy("orders", `"retries": 2,`)
	id := r.trigger("orders", "")
	key := run.Key{Owner: owner, ID: id}
	_, err := r.store.Claim(t.Context(), key, "runner", r.store.NewSlot())
	awstest.Require(t, err)
	_, err = r.store.Settle(t.Context(), key, "runner", tally.Result{}, errors.New("token revoked"))
	awstest.Require(t, err)
	r.get("/", "").want(http.StatusOK, "Needs attention", "token revoked", "retry 1 of", "/do/retry")

	r.deploy("orders", `"description": "mended",`)
	r.get("/run", id).want(http.StatusOK, "has been edited since", "Cancel this run first")
}

// A retry would use the old definition, and so fail again.
func TestAFailureOfAJobThatWasEditedSinceIsOfferedANewRun(t *testing.T) {
	t.Parallel()
	r := start(t, 0)
	for i := range 7 { // So many are listed from their statuses, which hold less of each run.
		r.deploy(fmt.Sprint("other", i), "")
	}
	r.deploy("orders", "")
	id := r.trigger("orders", "")
	r.settle(id, tally.Result{}, fault.Permanent(errors.New("no such path")))
	r.get("/", "").want(http.StatusOK, "/do/retry")

	r.deploy("orders", `"description": "mended",`)
	if page := r.get("/", "").want(http.StatusOK, "no such path", "Open run"); strings.Contains(page.body, "/do/retry") {
		t.Error("the overview offers a retry")
	}
	r.get("/run", id).want(http.StatusOK, `class="button primary" id="again"`)
}

func TestEmptyAndErrorPagesSayWhatToDo(t *testing.T) {
	t.Parallel()
	r := start(t, 0)
	r.get("/", "").want(http.StatusOK, "No jobs yet", "ferry apply")
	r.get("/job", "gone").want(http.StatusNotFound, "gone", "may have been deleted")
	r.get("/run", "gone@20270101T000000Z").want(http.StatusNotFound, "Not found")
	r.get("/elsewhere", "").want(http.StatusNotFound, "no page")
	r.act("delete", "gone", "").want(http.StatusNotFound, "no page")

	r.account.Intercept(front.Next(100, "Query", front.Outage))
	r.get("/", "").want(http.StatusBadGateway, "The deployment cannot be read", "keeps trying")
}

func TestTextFromJobsAndAPIsStaysText(t *testing.T) {
	t.Parallel()
	const markup = `"'><img src=x>`
	r, ctx, name := start(t, 0), t.Context(), "订单 &id=?%"+markup
	file, err := jobfile.Parse(fmt.Appendf(nil, `{"description": %[1]q, "params": {"p": %[1]q}, "timeZone": "UTC",
		"sql": {"jdbcUrl": "jdbc:mysql://127.0.0.1:1/shop", "username": "u", "password": "p", "statements": ["SELECT 1"]}}`, markup), jobfile.Options{Name: "plain"})
	awstest.Require(t, err)
	_, err = r.control.Apply(ctx, []*jobfile.File{file}, control.ApplyOptions{})
	awstest.Require(t, err)

	id := r.act("trigger", "plain", "").want(http.StatusOK).url.Query().Get("id")
	key := run.Key{Owner: owner, ID: id}
	_, err = r.store.Claim(ctx, key, "runner", r.store.NewSlot())
	awstest.Require(t, err)
	log := runlog.NewWriter(r.account.Deployment.Files(r.account.Config, owner), id, 1)
	fmt.Fprintln(log, "logged", markup)
	awstest.Require(t, log.Flush(ctx))
	_, err = r.store.Settle(ctx, key, "runner", tally.Result{Output: markup, Notes: []string{markup}},
		fmt.Errorf("%s (%w); %w", markup, fault.Place("at "+markup), fault.Remedy("try "+markup)))
	awstest.Require(t, err)

	for _, got := range []reply{r.get("/", ""), r.get("/job", "plain"), r.get("/run", id), r.get("/job", name), r.get("/do/trigger", name)} {
		if strings.Contains(got.body, "<img src=x") || !strings.Contains(got.body, "&lt;img src=x&gt;") {
			t.Errorf("%s does not show the markup as text:\n%s", got.url, got.body)
		}
	}
	back := regexp.MustCompile(`id="job" href="([^"]*)"`).FindStringSubmatch(r.get("/do/trigger", name).body)
	if got := r.send("GET", "http://"+r.home.Host+html.UnescapeString(back[1]), "").url.Query().Get("id"); got != name {
		t.Errorf("the link to %q leads to %q", name, got)
	}
}

func BenchmarkOverviewOf200Jobs(b *testing.B) {
	r := start(b, 200)
	for b.Loop() {
		r.get("/", "").want(http.StatusOK)
	}
}
