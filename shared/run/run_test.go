package run

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"ferry/shared/base/fault"
	"ferry/shared/data/tally"
	"ferry/shared/job"
)

var (
	start   = time.Date(2027, 3, 1, 2, 0, 0, 0, time.UTC)
	errLoad = errors.New("the API is down")
)

func newRun(terms JobSnapshot) *Run {
	return (&DeployedJob{Key: Key{"ads", "a"}, JobSnapshot: terms}).NewRun(Request{}, nil, start)
}

func pages(n int) tally.Result { return tally.Result{Counts: tally.Counts{Pages: int64(n)}} }

// work claims a run as soon as it is due and settles it after a time.
func work(t *testing.T, r *Run, after time.Duration, result tally.Result, outcome error) (end time.Time) {
	t.Helper()
	end = r.Due.Add(after)
	r.Claim("token", r.Due)
	if err := r.Settle("token", result, outcome, end); err != nil {
		t.Fatal(err)
	}
	return end
}

func expect(t *testing.T, r *Run, state State, why string) {
	t.Helper()
	if r.State != state || !strings.Contains(r.Error, why) {
		t.Fatalf("the run is %s (%s), want %s (%s)", r.State, r.Error, state, why)
	}
}

func TestRetriesBackOffUntilTheyAreSpent(t *testing.T) {
	r := newRun(JobSnapshot{Policy: job.Policy{Retries: 4, RetryDelay: 20 * time.Minute}})
	for _, want := range []time.Duration{20 * time.Minute, 40 * time.Minute, time.Hour, time.Hour} {
		if end := work(t, r, time.Second, pages(0), errLoad); r.State != Retrying || r.Due.Sub(end) != want || len(r.Outbox) > 0 {
			t.Fatalf("the run is %s for %s with %d notices, want a quiet retry after %s", r.State, r.Due.Sub(end), len(r.Outbox), want)
		}
	}
	work(t, r, time.Second, pages(0), errLoad)
	expect(t, r, Failed, errLoad.Error())
}

func TestAPermanentFailureIsNotRetried(t *testing.T) {
	r := newRun(JobSnapshot{Policy: job.Policy{Retries: 4}})
	work(t, r, 0, pages(0), fault.Permanent(errLoad))
	expect(t, r, Failed, errLoad.Error())
}

func TestATimeoutSpansInvocationsAndWaits(t *testing.T) {
	r := newRun(JobSnapshot{Policy: job.Policy{Timeout: 20 * time.Minute, Retries: 1}})
	work(t, r, 14*time.Minute, pages(1), ErrUnfinished)
	work(t, r, 0, pages(1), &fault.Wait{Until: start.Add(time.Hour)})
	if r.Attempt != 1 || r.Due != start.Add(20*time.Minute) || !r.Closing(r.Due) {
		t.Fatalf("attempt %d is due at %s", r.Attempt, r.Due)
	}
	work(t, r, 0, pages(1), ErrUnfinished)
	expect(t, r, Retrying, "timeout of 20m")
	work(t, r, 14*time.Minute, pages(2), ErrUnfinished)
	expect(t, r, Running, "")
}

func TestARunThatKeepsDyingGetsOneLastLook(t *testing.T) {
	dying := func() *Run {
		r := newRun(JobSnapshot{})
		for range MaxStalls {
			if r.Claim("dead", r.Due); r.Closing(start) || r.Abandon(start) {
				t.Fatalf("gave up after %d claims", r.Stalls)
			}
		}
		return r
	}
	for name, c := range map[string]struct {
		result  tally.Result
		outcome error
		want    State
	}{
		"it had finished":  {pages(0), nil, Succeeded},
		"it had committed": {pages(1), ErrUnfinished, Running},
		"it had not":       {pages(0), ErrUnfinished, Failed},
	} {
		r := dying()
		if work(t, r, 0, c.result, c.outcome); r.State != c.want {
			t.Errorf("%s: the run is %s, want %s", name, r.State, c.want)
		}
	}
	r := dying()
	if r.Claim("dead", r.Due); !r.Closing(start) || !r.Abandon(r.Due) {
		t.Fatal("the last look was not the last")
	}
	expect(t, r, Failed, "died or ran out of time")
}

func TestOnlyAStreamGoesOnForEver(t *testing.T) {
	bounded, stream := newRun(JobSnapshot{}), newRun(JobSnapshot{Stream: true, Policy: job.Policy{Retries: 1}})
	for n := range MaxInvocations {
		work(t, bounded, time.Minute, pages(n+1), ErrUnfinished)
		work(t, stream, time.Minute, pages(n+1), errLoad)
		for range MaxStalls + 1 {
			work(t, stream, time.Minute, pages(n+1), ErrUnfinished)
		}
	}
	expect(t, bounded, Failed, "after 1000 invocations")
	expect(t, stream, Running, "")
}

func TestOneShotWorkIsNeverRepeatedUnasked(t *testing.T) {
	r := newRun(JobSnapshot{OneShot: true})
	work(t, r, time.Minute, pages(0), ErrUnfinished)
	expect(t, r, Failed, "within one invocation")

	r = newRun(JobSnapshot{OneShot: true, Policy: job.Policy{Retries: 1}})
	for _, want := range []State{Retrying, Failed} {
		r.Claim("dead", r.Due)
		r.Abandon(r.Due)
		expect(t, r, want, "may or may not have been done")
	}
}

func TestAudience(t *testing.T) {
	type on = []job.Occasion
	success, failure, dirty, late := job.OnSuccess, job.OnFailure, job.OnDirty, job.OnLate
	for _, c := range []struct {
		channels  []on
		occasions on
		want      []int
	}{
		{nil, on{success}, nil},
		{nil, on{success, dirty}, []int{StackTopic}},
		{nil, on{late}, []int{StackTopic}},
		{[]on{{success}}, on{failure}, []int{StackTopic}},
		{[]on{{success, dirty}, {failure}, {dirty}}, on{success, dirty}, []int{0, 2}},
		{[]on{{success}, {failure}}, on{late}, []int{1}},
		{[]on{{late}, {failure}}, on{late}, []int{0}},
	} {
		if got := audience(c.channels, c.occasions); !slices.Equal(got, c.want) {
			t.Errorf("%v among %v goes to %v, want %v", c.occasions, c.channels, got, c.want)
		}
	}
}

func TestTheLargestRunFitsAnItem(t *testing.T) {
	long := strings.Repeat("\x00é<", 1<<18)
	r := newRun(JobSnapshot{})
	r.Params, r.Checkpoint = map[string]string{"k": strings.Repeat("v", maxParams)}, make([]byte, MaxCheckpoint)
	for range 2 * maxNotices {
		work(t, r, 0, tally.Result{Output: long, Notes: slices.Repeat([]string{long}, 50)}, errors.New(long))
		if err := r.Retry(Retry{}, start); err != nil {
			t.Fatal(err)
		}
	}
	if body, err := json.Marshal(r); err != nil || len(body) > 390<<10 {
		t.Errorf("the run takes %d KB: %v", len(body)>>10, err)
	}
}

// Whatever happens to a run in whatever order, something is always due to move it on, and its ending is announced.
func TestNoRunIsEverStranded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, now := newRun(JobSnapshot{
			OneShot: rapid.Bool().Draw(t, "oneShot"), Channels: [][]job.Occasion{{job.OnSuccess, job.OnFailure}},
			Policy: job.Policy{Retries: rapid.IntRange(0, 2).Draw(t, "retries"), Timeout: time.Hour, LateAfter: time.Hour},
		}), start
		tokens, before := []string{"nobody's"}, *r
		t.Repeat(map[string]func(*rapid.T){
			"pass":   func(t *rapid.T) { now = now.Add(time.Duration(rapid.IntRange(1, 40).Draw(t, "minutes")) * time.Minute) },
			"review": func(*rapid.T) { r.CheckTimers(now) },
			"wake":   func(*rapid.T) { r.Wake(now) },
			"cancel": func(*rapid.T) { _ = r.Cancel(now) },
			"retry":  func(t *rapid.T) { _ = r.Retry(Retry{Afresh: rapid.Bool().Draw(t, "afresh")}, now) },
			"replay": func(*rapid.T) { _ = r.StartReplay("fixed", false, now) },
			"claim": func(t *rapid.T) {
				switch {
				case !r.Ready(now) || r.Abandon(now):
				case !r.HoldsLock && rapid.Bool().Draw(t, "obstructed"):
					r.Hold(Obstacle{Reason: Token(), Blocks: r.ChecksUpstream() && rapid.Bool().Draw(t, "blocks")}, now)
				default:
					tokens = append(tokens, Token())
					r.Claim(tokens[len(tokens)-1], now)
				}
			},
			"settle": func(t *rapid.T) {
				at := len(tokens) - 1 - rapid.IntRange(0, min(1, len(tokens)-1)).Draw(t, "stale")
				outcome := rapid.SampledFrom([]error{nil, errLoad, ErrUnfinished, &fault.Wait{Until: now.Add(time.Minute)}}).Draw(t, "outcome")
				if err := r.Settle(tokens[at], tally.Result{Counts: tally.Counts{Dirty: 1}}, outcome, now); err == nil && at != len(tokens)-1 {
					t.Fatal("an earlier claim settled the run")
				}
			},
			"": func(t *rapid.T) {
				ended := r.State.Ended()
				switch {
				case r.Fence < before.Fence:
					t.Fatal("the fence went down")
				case ended != (r.QueuePosition() == ""), ended && (r.Lease != "" || r.HoldsLock || r.Replay != nil || r.Ready(now)):
					t.Fatalf("an ended run holds something, or a live one has no place: %+v", r)
				case !ended && (r.Due.IsZero() || r.WorkDue().IsZero() && r.SchedulerDue().IsZero() || !r.Expires(0).IsZero()):
					t.Fatalf("nothing is due for an unfinished run: %+v", r)
				case ended && !before.State.Ended() && r.FollowUp.WakeWaiting == before.FollowUp.WakeWaiting:
					t.Fatal("its ending releases nobody")
				case ended && !before.State.Ended() && before.Replay == nil && r.Outbox[len(r.Outbox)-1].State != r.State:
					t.Fatal("its ending is not announced")
				case ended && before.Replay != nil && r.State != before.Replay.State:
					t.Fatal("a replay changed how the run ended")
				}
				before = *r
			},
		})
	})
}

func TestTimesSurviveStorage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var times, read Times
		for i, step := range rapid.SliceOf(rapid.Int64Range(1, 3)).Draw(t, "steps") {
			if times = append(times, step); i > 0 {
				times[i] += times[i-1]
			}
		}
		stored, err := json.Marshal(times)
		if err = errors.Join(err, json.Unmarshal(stored, &read)); err != nil || !slices.Equal(read, times) {
			t.Fatalf("%v came back from %s as %v: %v", times, stored, read, err)
		}
	})
}

func TestARetryBetweenAttemptsNeedNotWait(t *testing.T) {
	r := newRun(JobSnapshot{Policy: job.Policy{Retries: 1, RetryDelay: time.Hour}})
	now := work(t, r, time.Second, pages(3), errLoad)
	if err := r.Retry(Retry{Afresh: true}, now); !fault.IsInvalid(err) || r.Ready(now) {
		t.Fatalf("afresh: %v", err)
	}
	if err := r.Retry(Retry{}, now); err != nil || !r.Ready(now.Add(-time.Second)) || r.Result.Pages != 3 {
		t.Fatalf("got %+v, %v", r, err)
	}
	if now = work(t, r, time.Second, pages(3), errLoad); r.State != Retrying || r.Ready(now) {
		t.Fatalf("it has no new retries, or no wait before them: %+v", r)
	}
}

func TestACancelledRunKeepsWhyItWasBeingRetried(t *testing.T) {
	r := newRun(JobSnapshot{Policy: job.Policy{Retries: 1, RetryDelay: time.Hour}})
	if err := r.Cancel(work(t, r, time.Second, pages(0), fault.At(errLoad, "page 2"))); err != nil {
		t.Fatal(err)
	}
	want := fault.Explanation{Cause: "the run was cancelled after an attempt had failed with the API is down", Place: "page 2"}
	if r.State != Cancelled || r.Explanation() != want {
		t.Errorf("the run is %s: %+v", r.State, r.Explanation())
	}
}
