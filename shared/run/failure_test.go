package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"ferry/localstack/must"
	"ferry/shared/base/fault"
	"ferry/shared/base/secret"
)

func TestAnErrorStoredAsTextAloneLeadsWithItsCause(t *testing.T) {
	for text, want := range map[string]fault.Explanation{
		`page 2: GET https://a.example:8443/x?y=1: HTTP 422 Unprocessable Entity: {"error":"no"}`: {
			Cause: `HTTP 422 Unprocessable Entity: {"error":"no"}`, Place: "page 2: GET https://a.example:8443/x?y=1",
		},
		`the child of {"id": 3}: POST http://a.example/3 failed 6 times: HTTP 502`: {
			Cause: "HTTP 502", Place: `the child of {"id": 3}: POST http://a.example/3 failed 6 times`,
		},
		"HTTP 403 Forbidden (GET https://a.example/x): twice": {Cause: "HTTP 403 Forbidden (GET https://a.example/x): twice"},
		"write to t: the table is full":                       {Cause: "write to t: the table is full"},
		"":                                                    {},
	} {
		if got := (&Run{Error: text}).Explanation(); got != want {
			t.Errorf("%s: got %+v", text, got)
		}
	}
}

func TestNoPartOfAStoredErrorOrWaitHasACredential(t *testing.T) {
	var redactor secret.Redactor
	redactor.Add("open-sesame")
	now := newRun(JobSnapshot{}).Created
	for name, outcome := range map[string]error{
		"failure":     fmt.Errorf("no open-sesame (%w); %w", fault.Place("for key=open-sesame"), fault.Remedy("renew open-sesame")),
		"wait":        fault.At(&fault.Wait{Until: now.Add(time.Hour), Reason: "HTTP 429 (for key=open-sesame)"}, "page 2"),
		"a long wait": &fault.Wait{Until: now.Add(2 * maxIdle), Reason: "HTTP 429", Place: "GET /open-sesame"},
	} {
		r := newRun(JobSnapshot{})
		work(t, r, time.Second, pages(0), redactor.Error(outcome))
		if stored := fmt.Sprint(r.Error, r.Failure, r.Reason); strings.Contains(stored, "open-sesame") || !strings.Contains(stored, secret.Mask) {
			t.Errorf("%s is stored as %s", name, stored)
		}
	}
}

func TestYesToARetryAcceptsOnlyWhatStoppedTheRun(t *testing.T) {
	for failure, want := range map[error]string{
		errors.New("HTTP 401"):                              "0 rows, newer rows true, afresh false",
		&fault.Shrink{Rows: 1000, Removed: 990}:             "990 rows, newer rows false, afresh true",
		&fault.Shrink{Rows: 1000, Removed: 990, Done: true}: "990 rows, newer rows false, afresh false",
	} {
		r := newRun(JobSnapshot{})
		end, load := work(t, r, time.Second, pages(0), fault.Permanent(failure)), r.LoadID
		err := r.Retry(Retry{Yes: true}, end)
		if got := fmt.Sprintf("%d rows, newer rows %t, afresh %t", r.AcceptedRemoval, !r.BlockIfNewerSucceeded, r.LoadID != load); err != nil || got != want {
			t.Errorf("after %v: %s, %v", failure, got, err)
		}
	}
}

func TestTheKindOfAFailureIsStoredAndOwesNothingToItsText(t *testing.T) {
	var redactor secret.Redactor
	refused := fault.BadCredential.Mark(errors.New("no"))
	for _, c := range []struct {
		err  error
		want fault.Kind
	}{
		{refused, fault.BadCredential},
		{fault.CauseFirst(fault.In(refused, "log in")), fault.BadCredential},
		{fault.At(fault.Stored{Text: "no", Parts: fault.Explain(refused)}, "for shop 2"), fault.BadCredential},
		{errors.New("HTTP 401: invalid_grant; run `ferry replay a`"), ""},
	} {
		r := newRun(JobSnapshot{})
		work(t, r, time.Second, pages(0), redactor.Error(fault.Permanent(c.err)))
		for _, kept := range []*Run{r, r.brief()} {
			var read Run
			must.Do(t, json.Unmarshal(must.Get(json.Marshal(kept)), &read))
			if got := read.Explanation(); got.Kind != c.want || got.Cause == "" {
				t.Errorf("%v is stored as %+v", c.err, got)
			}
		}
	}
}
