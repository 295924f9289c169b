package run

import (
	"fmt"
	"time"

	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/job/schedule"
)

// minCatchUp keeps an ordinary late trigger from counting as an outage.
const minCatchUp = 10 * time.Minute

// Request asks for a run outside the schedule.
type Request struct {
	Trigger Trigger // ByHand when empty.
	Cause   string
	// Once makes the request repeatable: those with the same Once and Cyctime make one run.
	Once     string
	Cyctime  time.Time // Now when zero.
	Params   map[string]string
	Literals map[string]string
	Hidden   string    // Set by HideCredentials.
	Refusal  error     // If set, the run fails at once for this reason.
	Blocked  *Obstacle // If set, the run ends at once as blocked by it.
	Force    bool      // Does not wait for other jobs.
	Yes      bool      // May overwrite newer rows.
}

// NewRun returns the queued run that a request asks for. The calendar is the deployed job's own.
func (p *DeployedJob) NewRun(req Request, calendar *schedule.Calendar, now time.Time) *Run {
	if req.Trigger == "" {
		req.Trigger = ByHand
	}
	if req.Cyctime.IsZero() {
		req.Cyctime = now
	}
	r := &Run{
		JobSnapshot: p.JobSnapshot, Trigger: req.Trigger, Cause: req.Cause, Params: req.Params, Literals: req.Literals, Hidden: req.Hidden, Force: req.Force,
		Cyctime: req.Cyctime.Truncate(time.Second), FireTime: now, Created: now,
		State: Queued, Due: now, Work: Work{LoadID: Token()},
		Confirmed: req.Yes, BlockIfNewerSucceeded: !req.Yes && !p.OneShot && (p.UsesTime || req.Trigger != BySchedule),
	}
	var tag string
	switch {
	case r.Trigger == BySchedule:
		r.FireTime = r.Cyctime
	case req.Once == "":
		tag = tagOf(Token())
	default:
		tag = tagOf(string(r.Trigger) + " " + req.Once)
	}
	r.Key = Key{Owner: p.Owner, ID: runID(p.ID, r.Cyctime, tag)}
	if calendar != nil && r.Trigger == BySchedule {
		r.Next, _ = calendar.Next(r.Cyctime)
	}
	if calendar != nil && len(p.Policy.DependsOn) > 0 {
		r.Previous, _ = calendar.Unbounded().Prev(r.Cyctime)
	}
	if p.Policy.LateAfter > 0 && r.Priority() == Live {
		r.LateAt = r.FireTime.Add(p.Policy.LateAfter)
	}
	r.startLateTimer(now)
	return r
}

// Expand returns the runs of up to limit fire times that have come, oldest first, and moves Next past them.
// Via is what woke the scheduler.
func (p *DeployedJob) Expand(calendar *schedule.Calendar, via string, now time.Time, limit int) []*Run {
	var runs []*Run
	oldest := now.Add(-max(p.Policy.CatchUp, minCatchUp))
	for len(runs) < limit && p.Firing(now) {
		first, at := p.Next, p.Next
		if after, _ := calendar.Next(at); passed(after, now) && (!p.UsesTime || p.Stream) {
			at, _ = calendar.Prev(now.Truncate(time.Second).Add(time.Second))
		}
		r := p.NewRun(Request{Trigger: BySchedule, Cause: via, Cyctime: at}, calendar, now)
		if first.Before(at) {
			r.Covers = first
		}
		if passed(r.Next, now) {
			r.LateAt = time.Time{} // The newest run speaks for a whole outage.
		}
		p.Last, p.Next = at, r.Next
		if at.Before(oldest) {
			p.miss(r, !passed(r.Next, oldest.Add(-time.Nanosecond)), now)
		}
		runs = append(runs, r)
	}
	if len(runs) > 0 && (p.Next.IsZero() || p.Rules.Schedule != "" && !p.Rules.Counted) {
		p.Rules.Due = now
	}
	return runs
}

// miss ends a run whose fire time is too old. The last of a stretch announces them all.
func (p *DeployedJob) miss(r *Run, last bool, now time.Time) {
	p.Missed = MissedRange{From: earliest(p.Missed.From, r.Cyctime), Count: p.Missed.Count + 1}
	what := "this fire time is"
	if last && p.Missed.Count > 1 {
		what = fmt.Sprintf("the %d fire times from %s to this one are", p.Missed.Count, p.Missed.From.Format(time.RFC3339))
	}
	r.finish(Missed, fmt.Errorf("%s older than the catch-up window: %w", what, fault.Remedy("run ferry backfill --fire-times to load what was missed")), now)
	if last {
		r.announce(now)
		p.Missed = MissedRange{}
	}
}

// SkipsOverlap reports whether new runs give way to an unfinished one. A stream's
// always do unless it allows overlap, since they would queue for ever.
func (t JobSnapshot) SkipsOverlap() bool {
	return t.Policy.Overlap == job.OverlapSkip || t.Stream && t.Policy.Overlap != job.OverlapAllow
}

// SkipBehind ends a new run that SkipsOverlap if other, an unfinished one, was there when it came due. Fire times
// that are caught up together never overlapped, so they all run.
func (r *Run) SkipBehind(other *Run, now time.Time) {
	if r.SkipsOverlap() && r.State == Queued && other != nil && other.ID != r.ID && !other.Overlaps() && !other.Created.After(r.FireTime) {
		r.finish(Skipped, fmt.Errorf("%s had not finished", other.ID), now)
	}
}
