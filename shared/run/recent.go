package run

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"ferry/shared/base/clock"
	"ferry/shared/base/fault"
	"ferry/shared/data/tally"
	"ferry/shared/job"
)

// RecentRuns is how many of a job's latest runs its status holds.
const RecentRuns = 14

// clockSkew is how far the clock of a command may be behind the scheduler's.
const clockSkew = time.Minute

// Status is a job's latest ended runs in brief, so that a listing of jobs need not read the runs of each.
// It is a copy, and no decision rests on it.
type Status struct {
	Recent []*Run `json:"recent"`
}

// Add records runs that have ended, in place of earlier endings of the same runs.
func (s *Status) Add(runs []*Run, now time.Time) {
	for _, r := range runs {
		at := slices.IndexFunc(s.Recent, func(old *Run) bool { return old.ID == r.ID })
		switch {
		case !r.State.Ended():
		case at < 0:
			s.Recent = append(s.Recent, r.brief())
		case !r.Ended.Before(s.Recent[at].Ended):
			s.Recent[at] = r.brief()
		}
	}
	s.Recent = Latest(s.Recent, now)
}

// brief returns what listings show of a run. Fourteen of them compress to about one write unit.
func (r *Run) brief() *Run {
	b := &Run{
		Key: Key{ID: r.ID}, Trigger: r.Trigger, Cause: r.Cause, State: r.State, Attempt: r.Attempt, Late: r.Late, Upstream: r.Upstream,
		JobSnapshot: JobSnapshot{Version: r.Version, Zone: r.Zone, Stream: r.Stream, Policy: job.Policy{LateAfter: r.Policy.LateAfter}},
		Cyctime:     r.Cyctime, FireTime: r.FireTime.Truncate(time.Second), Created: r.Created.Truncate(time.Second),
		Started: r.Started.Truncate(10 * time.Millisecond), Ended: r.Ended.Truncate(10 * time.Millisecond),
		Error: cut(r.Error, maxReason), Result: tally.Result{Counts: r.Result.Counts}, Shrink: r.Shrink,
	}
	if r.State != Succeeded {
		b.Next, b.UpstreamRun = r.Next, r.UpstreamRun
	}
	if cause := r.Explanation().Brief(); cause != r.Error || r.Failure.Kind != "" {
		b.Failure = fault.Explanation{Cause: cut(cause, maxReason), Kind: r.Failure.Kind}
	}
	if len(r.Result.Notes) > 0 {
		b.Result.Notes = []string{cut(r.Result.Notes[0], maxReason)}
	}
	if r.Outbox.Undelivered() {
		b.Outbox = Outbox{{Deliveries: []Delivery{{Error: "not delivered"}}}}
	}
	return b
}

// HasOutcome reports whether the run says if its job works. One that cannot be read says that it does not.
func (r *Run) HasOutcome() bool {
	return slices.Contains([]State{Succeeded, Failed, Blocked, Missed, ""}, r.State)
}

// Latest returns the RecentRuns latest of some runs by cyctime and, of those with one cyctime, the last to be made
// or end first. If none of them has an outcome, the latest that has one follows.
// Runs for times still to come would hide how the job is doing now, so they count only if there is no other.
func Latest(runs []*Run, now time.Time) []*Run {
	future := func(r *Run) bool { return r.Cyctime.After(now.Add(clockSkew)) }
	if past := slices.DeleteFunc(slices.Clone(runs), future); len(past) > 0 {
		runs = past
	}
	changed := func(r *Run) time.Time { return clock.Latest(r.Created, r.Ended) }
	// An id begins with the cyctime, and is all that an unreadable run has.
	stamp := func(r *Run) string { return r.ID[:min(len(r.ID), len(r.Job())+len("@")+len(Stamp(now)))] }
	runs = slices.SortedStableFunc(slices.Values(runs), func(a, b *Run) int {
		return cmp.Or(strings.Compare(stamp(b), stamp(a)), changed(b).Compare(changed(a)))
	})
	if at := slices.IndexFunc(runs, (*Run).HasOutcome); at >= RecentRuns {
		return append(runs[:RecentRuns], runs[at])
	}
	return runs[:min(len(runs), RecentRuns)]
}
