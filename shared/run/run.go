// Package run is the life of a deployed job's runs, as values and pure changes to them.
//
// Nothing here reads a clock or a table. The store loads a value, applies a change and saves the
// whole of it if nobody else has; when each value next needs attention follows from its state.
package run

import (
	"slices"
	"time"

	"ferry/shared/base/clock"
	"ferry/shared/base/fault"
	"ferry/shared/data/tally"
	"ferry/shared/job"
)

// State is where a run stands.
type State string

// The states of an unfinished run.
const (
	Queued   State = "queued"   // Needs a runner.
	Waiting  State = "waiting"  // For its turn or for another job.
	Running  State = "running"  // Also between two invocations.
	Retrying State = "retrying" // Between two attempts.
)

// The states of an ended run.
const (
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Cancelled State = "cancelled"
	Skipped   State = "skipped" // By the overlap policy.
	Missed    State = "missed"  // Its fire time was older than the catch-up window.
	Blocked   State = "blocked" // By an upstream run, whose success queues it again, or by newer rows.
)

// States lists every state.
var States = []State{Queued, Waiting, Running, Retrying, Succeeded, Failed, Cancelled, Skipped, Missed, Blocked}

// Ended reports whether nothing more happens to a run unless someone asks.
func (s State) Ended() bool {
	return !slices.Contains([]State{Queued, Waiting, Running, Retrying}, s)
}

// Trigger is what made a run.
type Trigger string

// The triggers.
const (
	BySchedule Trigger = "schedule"
	ByHand     Trigger = "manual"
	ByBackfill Trigger = "backfill"
	ByEvent    Trigger = "event"
	ByUpstream Trigger = "after"
)

// Priority is the kind of slot that a run needs.
type Priority string

// The priorities. Live work goes first.
const (
	Live       Priority = "live"
	Background Priority = "background" // Streams and backfills.
)

// Run is one execution of a job for one time.
type Run struct {
	Key
	JobSnapshot
	Trigger Trigger `json:"trigger"`
	// Cause is "rule" or "sweep" for a scheduled run, else the id of the event, upstream run or backfill.
	Cause    string            `json:"cause,omitempty"`
	Parallel int               `json:"parallel,omitempty"` // How many runs of its backfill may write at once; zero once it runs on its own.
	Params   map[string]string `json:"params,omitempty"`   // They override the job's.
	Literals map[string]string `json:"literals,omitempty"` // Parameters from an event, which are never expanded.
	Hidden   string            `json:"hidden,omitempty"`   // The file that has the credentials among them.
	Force    bool              `json:"force,omitempty"`    // It does not wait for other jobs.

	BlockIfNewerSucceeded bool `json:"wary,omitempty"` // It does not start if it would overwrite the rows of a later cyctime.
	Confirmed             bool `json:"yes,omitempty"`  // A person has accepted that risk, also for the jobs that run after it.

	Shrink          *fault.Shrink `json:"shrink,omitempty"`          // What maxShrink stopped it from doing, if that is how it last failed.
	AcceptedRemoval int64         `json:"acceptedRemoval,omitempty"` // Until it next ends, so many removed rows do not count towards maxShrink.

	Cyctime  time.Time `json:"cyctime"`
	FireTime time.Time `json:"fireTime"`          // When it was meant to start: its cyctime if scheduled, else when it was asked for.
	Previous time.Time `json:"previous,omitzero"` // The job's fire time before Cyctime, if it depends on other jobs.
	Next     time.Time `json:"next,omitzero"`     // The fire time after a scheduled run's.
	Covers   time.Time `json:"covers,omitzero"`   // The first fire time that it stands for, if it catches up for several.
	Created  time.Time `json:"created"`
	Started  time.Time `json:"started,omitzero"`
	Ended    time.Time `json:"ended,omitzero"`

	State    State        `json:"state"`
	Reason   string       `json:"reason,omitempty"`   // What an unfinished run is waiting for.
	Upstream string       `json:"upstream,omitempty"` // The job that it waits for or is blocked by.
	Error    string       `json:"error,omitempty"`    // Why it, or its last attempt, did not succeed.
	Result   tally.Result `json:"result,omitzero"`
	Attempt  int          `json:"attempt,omitempty"` // From 1, once started.
	Late     bool         `json:"late,omitempty"`
	LateAt   time.Time    `json:"lateAt,omitzero"` // Zero once lateness is announced or ruled out.

	Failure     fault.Explanation `json:"failure,omitzero"`      // Error in parts, if it has more than a cause.
	UpstreamRun string            `json:"upstreamRun,omitempty"` // While Upstream is set, that job's run in the way, if it has one.

	// Due is when a runner is next needed or, for a waiting run, when it looks again unwoken.
	Due        time.Time `json:"due,omitzero"`
	Cancelling bool      `json:"cancelling,omitempty"`
	Replay     *Replay   `json:"replay,omitempty"`   // The replay in progress.
	Replayed   *Replayed `json:"replayed,omitempty"` // How the last one ended.

	Work
	FollowUp FollowUp `json:"owes,omitzero"`
	Outbox   Outbox   `json:"outbox,omitempty"`
}

// Work is what the runners of one run pass on to each other.
type Work struct {
	LoadID     string `json:"loadId,omitempty"`
	Fence      int64  `json:"fence,omitempty"` // Raised by every claim.
	Lease      string `json:"lease,omitempty"` // The token of the claim that holds it until Due.
	Checkpoint []byte `json:"memo,omitempty"`  // For a target that cannot keep its own checkpoint.

	HoldsLock   bool      `json:"holding,omitempty"`  // It has started and not ended, so it has the job's turn.
	Reserved    bool      `json:"reserved,omitempty"` // It found its job idle when it was made, so it is first in the queue from the start.
	IdleSince   time.Time `json:"idleSince,omitzero"` // When it was first told to wait since its last progress.
	Deadline    time.Time `json:"deadline,omitzero"`  // Of this attempt.
	Failures    int       `json:"failures,omitempty"`
	Invocations int       `json:"slices,omitempty"` // Claims since it was last queued by hand.
	Stalls      int       `json:"stalls,omitempty"` // Claims since the last progress.
	Wakes       int       `json:"wakes,omitempty"`
}

// FollowUp is what other runs are owed since this one ended.
type FollowUp struct {
	WakeWaiting    string `json:"release,omitempty"` // A token for the ending that those waiting have not heard of.
	StartFollowers string `json:"follow,omitempty"`  // The load whose success has not yet started the jobs that run after it.
}

// Priority returns the kind of slot that the run needs.
func (r *Run) Priority() Priority {
	if r.Stream || r.Trigger == ByBackfill {
		return Background
	}
	return Live
}

// WorkDue returns when the run needs a runner, or zero for not until something else happens.
func (r *Run) WorkDue() time.Time {
	if r.State == Waiting || r.State.Ended() {
		return time.Time{}
	}
	return r.Due
}

// Ready reports whether a runner may claim the run. One that was asked for does not wait
// for the clock, which may be behind that of whoever asked.
func (r *Run) Ready(now time.Time) bool {
	return passed(r.WorkDue(), now) || r.State == Queued && r.Trigger != BySchedule || r.State == Retrying && r.Reason == retryAsked
}

// SchedulerDue returns when the run needs the scheduler, or zero for never.
func (r *Run) SchedulerDue() time.Time {
	due := earliest(r.lateTimer(), r.Outbox.Due())
	if r.State == Waiting {
		due = earliest(due, r.Due)
	}
	if r.FollowUp != (FollowUp{}) {
		due = earliest(due, r.Created)
	}
	return due
}

// Expires returns when the run may be forgotten, or zero while it has anything left to do.
// A scheduled run outlasts the next fire time, because dependent jobs look for it until then.
func (r *Run) Expires(history time.Duration) time.Time {
	if !r.State.Ended() || !r.SchedulerDue().IsZero() {
		return time.Time{}
	}
	return clock.Latest(r.Ended, r.Next).Add(history)
}

// Overlaps reports whether the run pays no heed to the job's other runs.
func (r *Run) Overlaps() bool {
	return r.Policy.Overlap == job.OverlapAllow && r.Trigger != ByBackfill
}

// passed reports whether t is set and not after now.
func passed(t, now time.Time) bool { return !t.IsZero() && !t.After(now) }

// earliest returns the earlier of the times that are set.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || passed(b, a) {
		return b
	}
	return a
}

// backoff doubles first for each failure after the first, up to a limit that never shortens first itself.
func backoff(first time.Duration, failures int, limit time.Duration) time.Duration {
	delay := first
	for n := 1; n < failures && delay < limit; n++ {
		delay = min(2*delay, limit)
	}
	return delay
}
