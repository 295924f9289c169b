package run

import (
	"errors"
	"fmt"
	"time"

	"ferry/shared/base/clock"
	"ferry/shared/base/fault"
	"ferry/shared/data/tally"
)

const (
	// LeaseTime is how long a claim lasts unless it is renewed.
	LeaseTime = time.Minute

	// MaxStalls is how many invocations in a row may die or run out of time with nothing committed.
	MaxStalls = 5

	// MaxInvocations bounds the invocations of a run that is not a stream: ten days of full ones.
	MaxInvocations = 1000

	maxRetryDelay = time.Hour

	// maxIdle is how long a run may wait with no progress: long enough for a daily quota, and not for the next.
	maxIdle = 36 * time.Hour
)

// ErrUnfinished is the outcome of an invocation that stopped with work left.
var ErrUnfinished = errors.New("the run is unfinished")

// Claim gives a ready run to the holder of token and raises its fence.
func (r *Run) Claim(token string, now time.Time) {
	if r.State != Running {
		r.Deadline = time.Time{}
		if r.Policy.Timeout > 0 {
			r.Deadline = now.Add(r.Policy.Timeout)
		}
		if r.Replay == nil {
			r.Attempt++
		}
	}
	if r.Started.IsZero() {
		r.Started = now
		r.setError(nil)
	}
	r.State, r.Reason, r.Upstream, r.HoldsLock = Running, "", "", true
	r.Lease, r.Due = token, now.Add(LeaseTime)
	r.startLateTimer(now)
	r.Fence++
	r.Invocations++
	r.Stalls++ // Counted now, since a runner that dies reports nothing.
}

// Closing reports whether this claim may do no new work. It still fences off the runner before it and
// learns what that one committed, which may be everything.
func (r *Run) Closing(now time.Time) bool {
	return r.Cancelling || passed(r.Deadline, now) || r.Stalls > MaxStalls
}

// Abandon gives up on a ready run that another claim cannot help, and reports whether it did:
// a one-shot run whose runner has died, or any other whose closing claim has.
func (r *Run) Abandon(now time.Time) bool {
	switch died := r.OneShot && r.Lease != ""; {
	case died && r.Cancelling:
		r.endCancelled(now)
	case died:
		r.Lease = ""
		r.fail(errors.New("its runner died, so the work may or may not have been done: check, then retry the run"), now)
	case r.Stalls > MaxStalls:
		r.end(Failed, errStalled, now)
	default:
		return false
	}
	return true
}

var errStalled = fmt.Errorf("%d invocations in a row died or ran out of time before committing anything: %w", MaxStalls,
	fault.Remedy("give the runner more memory, or make the page or statement small enough for one invocation"))

// Renew extends a claim and records its progress. It returns fault.ErrFenced if token does not hold the run.
func (r *Run) Renew(token string, progress tally.Result, now time.Time) error {
	if r.Lease != token {
		return fault.ErrFenced
	}
	r.Due = now.Add(LeaseTime)
	r.record(progress)
	if r.lateByDefault() {
		r.noteLateness(now)
	}
	return nil
}

func (r *Run) record(result tally.Result) {
	if result.Counts != r.Result.Counts || result.Reread != r.Result.Reread {
		r.Stalls, r.IdleSince = 0, time.Time{}
		if r.Stream {
			r.Failures = 0
		}
	}
	r.Result = bounded(result)
}

// Settle gives up a claim with its outcome: nil for success, ErrUnfinished, a *fault.Wait or a failure.
// It returns fault.ErrFenced if token does not hold the run.
func (r *Run) Settle(token string, result tally.Result, outcome error, now time.Time) error {
	if r.Lease != token {
		return fault.ErrFenced
	}
	r.record(result)
	r.Lease = ""
	if r.Replay == nil {
		r.Shrink, _ = errors.AsType[*fault.Shrink](outcome)
	}
	wait, waits := errors.AsType[*fault.Wait](outcome)
	if r.IdleSince = earliest(r.IdleSince, now); !waits {
		r.IdleSince = time.Time{}
	}
	switch {
	case outcome == nil:
		r.end(Succeeded, nil, now)
	case r.Cancelling:
		r.endCancelled(now)
	case !waits && !errors.Is(outcome, ErrUnfinished):
		r.fail(outcome, now)
	case passed(r.Deadline, now):
		r.fail(fmt.Errorf("the attempt took longer than the job's timeout of %s", r.Policy.Timeout), now)
	case r.OneShot && !waits:
		r.fail(errors.New("the work did not finish within one invocation of the runner, and may have been done in part: split it into smaller jobs"), now)
	case r.Stalls > MaxStalls:
		r.end(Failed, errStalled, now)
	case r.Invocations >= MaxInvocations && !r.Stream:
		r.end(Failed, fmt.Errorf("the run is unfinished after %d invocations: %w", MaxInvocations, fault.Remedy("ferry retry continues it")), now)
	case waits && earliest(wait.Until, r.Deadline).Sub(r.IdleSince) > maxIdle:
		r.end(Failed, fmt.Errorf("%w, which would make over %.0f hours of waiting with nothing loaded: %w",
			wait, maxIdle.Hours(), fault.Remedy("ferry retry goes on from here")), now)
	case waits:
		r.Stalls, r.Due, r.Reason = 0, earliest(clock.Latest(wait.Until, now), r.Deadline), cut(fault.Explain(wait).Cause, maxReason)
	default:
		r.Due, r.Reason = now, "continuing in another invocation"
		if r.Stream {
			r.Stalls = 0 // A quiet source is not a stall.
		}
	}
	return nil
}

func (r *Run) fail(cause error, now time.Time) {
	r.Failures++
	if r.Failures > r.Policy.Retries || fault.IsPermanent(cause) {
		r.end(Failed, cause, now)
		return
	}
	r.State, r.Stalls = Retrying, 0
	r.setError(cause)
	r.Due = now.Add(backoff(r.Policy.RetryDelay, r.Failures, maxRetryDelay))
	r.Reason = fmt.Sprintf("retry %d of %d at %s", r.Failures, r.Policy.Retries, r.Due.UTC().Format(time.RFC3339))
}
