package run

import (
	"errors"
	"fmt"
	"time"

	"ferry/shared/base/fault"
	"ferry/shared/data/tally"
	"ferry/shared/job"
)

var errCancelled = errors.New("the run was cancelled")

// retryAsked is the Reason of a run whose next attempt need not wait for its time.
const retryAsked = "a retry was asked for"

// Replay is a load of an ended run's dirty records, for which the run is opened again.
type Replay struct {
	ID         string `json:"id"`
	Overwrite  bool   `json:"overwrite,omitempty"`
	Definition string `json:"definition"`      // The job's, when the replay was asked for.
	Dirty      int64  `json:"dirty,omitempty"` // How many records it began with.

	// What the run gets back afterwards.
	State   State             `json:"state"`
	Error   string            `json:"error,omitempty"`
	Failure fault.Explanation `json:"failure,omitzero"`
	Ended   time.Time         `json:"ended"`
}

// Replayed is how a replay ended.
type Replayed struct {
	ID     string    `json:"id"`
	State  State     `json:"state"`
	Error  string    `json:"error,omitempty"`
	Ended  time.Time `json:"ended"`
	Loaded *int64    `json:"loaded,omitempty"` // The records that are no longer dirty; nil if they were not counted.
}

// end ends the run and owes its announcement in the same change, or ends its replay.
func (r *Run) end(state State, why error, now time.Time) {
	if replay := r.Replay; replay != nil {
		r.finish(replay.State, why, replay.Ended)
		r.Replay, r.Replayed = nil, &Replayed{ID: replay.ID, State: state, Error: r.Error, Ended: now}
		r.Error, r.Failure = replay.Error, replay.Failure
		if replay.Dirty > 0 {
			r.Replayed.Loaded = new(replay.Dirty - r.Result.Dirty)
		}
		return
	}
	if !r.lateByDefault() {
		r.noteLateness(now)
	}
	r.finish(state, why, now)
	r.announce(now)
	if state == Succeeded {
		r.FollowUp.StartFollowers = r.LoadID
	}
}

func (r *Run) finish(state State, why error, at time.Time) {
	r.State, r.Ended = state, at
	r.setError(why)
	r.Reason, r.Upstream, r.Lease, r.Due = "", "", "", time.Time{}
	r.HoldsLock, r.Reserved, r.Cancelling, r.AcceptedRemoval = false, false, false, 0
	r.FollowUp.WakeWaiting = Token()
	if state != Failed && state != Blocked || r.lateByDefault() {
		r.LateAt = time.Time{}
	}
}

// announce owes notice of how the run ended. A backfill's summary speaks for its runs.
func (r *Run) announce(now time.Time) {
	if r.Parallel == 0 {
		r.Outbox.add(r.notice(occasions(r.State, r.Result.Dirty)), r.Channels, now)
	}
}

func (r *Run) notice(occasions []job.Occasion) Notice {
	return Notice{
		Occasions: occasions, Job: r.Job(), Source: r.Source, Description: r.Description, Definition: r.Definition, Zone: r.Zone,
		RunID: r.ID, Trigger: r.Trigger, State: r.State, Reason: r.Reason, Error: r.Error, Attempt: r.Attempt,
		Cyctime: r.Cyctime, Started: r.Started, Ended: r.Ended, Result: r.Result,
	}
}

// Refuse fails a new run whose parameters cannot be kept.
func (r *Run) Refuse(cause error, now time.Time) {
	r.Params, r.Literals, r.LateAt = nil, nil, time.Time{}
	r.end(Failed, cause, now)
}

// Cancel ends the run or, if a runner may be at work on it, asks that runner to.
func (r *Run) Cancel(now time.Time) error {
	switch {
	case r.State == Blocked: // It must not start when its upstream recovers, and has been announced already.
		r.finish(Cancelled, errCancelled, now)
	case r.State.Ended():
		return fault.Invalidf("%s has already ended as %s", r.ID, r.State)
	case r.Lease != "":
		r.Cancelling = true
	default:
		r.endCancelled(now)
	}
	return nil
}

// endCancelled keeps the error of a failed attempt, which cancelling has not mended.
func (r *Run) endCancelled(now time.Time) {
	why := errCancelled
	if r.Error != "" && r.Failures > 0 {
		why = fmt.Errorf("%w after an attempt had failed with %w", why, fault.Stored{Text: r.Error, Parts: r.Failure})
	}
	r.end(Cancelled, why, now)
}

// Retry is how an ended run is run again.
type Retry struct {
	Afresh bool // From the first page, not from its checkpoint.
	Force  bool // Without waiting for other jobs.
	Yes    bool // Accepts what stopped it: a removal past maxShrink, or else that it may overwrite newer rows.
}

// Retry queues an ended run again, with the definition and parameters that it always had.
// A run that is between two attempts makes the next one now.
func (r *Run) Retry(how Retry, now time.Time) error {
	switch {
	case r.State == Retrying && r.Replay == nil && !how.Afresh:
		r.Reason, r.Due, r.Failures = retryAsked, now, 0
		return nil
	case !r.State.Ended():
		return fault.Invalidf("%s is %s: wait for it to end, or cancel it", r.ID, r.State)
	case r.State == Succeeded && !how.Afresh:
		return fault.Invalidf("%s has succeeded, so nothing is left to continue: retry it afresh to load it again", r.ID)
	}
	r.Force = r.Force || how.Force
	r.Parallel = 0 // It leaves its backfill's pace and summary.
	r.rerun(how, now)
	return nil
}

// rerun opens an ended run again to finish its load.
func (r *Run) rerun(how Retry, now time.Time) {
	toldOnlyOfShrink := r.State == Failed && r.Shrink != nil && !r.Confirmed
	r.Confirmed = how.Yes && !toldOnlyOfShrink
	r.BlockIfNewerSucceeded = !r.Confirmed
	r.reopen(now)
	var afresh bool
	if r.AcceptedRemoval, afresh = r.Shrink.Continue(how.Yes); afresh || how.Afresh {
		r.LoadID, r.Checkpoint, r.Result, r.Replayed, r.Started = Token(), nil, tally.Result{}, nil, time.Time{}
	}
}

// StartReplay opens an ended run again to load its dirty records with the given definition.
func (r *Run) StartReplay(definition string, overwrite bool, now time.Time) error {
	switch {
	case !r.State.Ended():
		return fault.Invalidf("%s is %s: wait for it to end, or cancel it", r.ID, r.State)
	case r.Result.Dirty == 0:
		return fault.Invalidf("%s has no dirty records to replay", r.ID)
	}
	r.Replay = &Replay{
		ID: Token(), Overwrite: overwrite, Definition: definition, Dirty: r.Result.Dirty,
		State: r.State, Error: r.Error, Failure: r.Failure, Ended: r.Ended,
	}
	r.reopen(now)
	return nil
}

func (r *Run) reopen(now time.Time) {
	r.State, r.Upstream, r.Ended, r.Due = Queued, "", time.Time{}, now
	r.setError(nil)
	r.Failures, r.Invocations, r.Stalls, r.IdleSince = 0, 0, 0, time.Time{}
	if r.lateByDefault() && r.Replay == nil {
		r.Late = false
	}
}
