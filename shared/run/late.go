package run

import (
	"time"

	"ferry/shared/job"
)

// Without lateAfter, a scheduled run has until the job's next fire time, within these bounds. Any other has the longer.
const (
	minLateAfter = time.Hour
	maxLateAfter = 24 * time.Hour
)

// lateByDefault reports whether the run can be late although its job sets no lateAfter. Such lateness is
// announced only where nothing else is: not for a run that has ended, or waits behind another live one.
func (r *Run) lateByDefault() bool { return r.Policy.LateAfter == 0 && r.Priority() == Live }

func (r *Run) lateAfter() time.Duration {
	switch {
	case r.Policy.LateAfter > 0:
		return r.Policy.LateAfter
	case r.Next.IsZero():
		return maxLateAfter
	}
	return min(max(r.Next.Sub(r.Cyctime), minLateAfter), maxLateAfter)
}

// startLateTimer starts the default timer, unless it is running or has gone off.
func (r *Run) startLateTimer(now time.Time) {
	if r.lateByDefault() && r.LateAt.IsZero() && !r.Late && r.Replay == nil {
		r.LateAt = now.Add(r.lateAfter()).Truncate(time.Second)
	}
}

// lateTimer returns when the scheduler must look at the run's lateness, or zero. The default timer stays out of
// the index, where it would cost two writes, while a heartbeat or the job's next fire time will look anyway.
func (r *Run) lateTimer() time.Time {
	if r.lateByDefault() && (r.Lease != "" || r.State == Queued && r.Reason == "" && r.Trigger == BySchedule) {
		return time.Time{}
	}
	return r.LateAt
}

func (r *Run) noteLateness(now time.Time) {
	if passed(r.LateAt, now) {
		r.Late, r.LateAt = true, time.Time{}
		r.Outbox.add(r.notice([]job.Occasion{job.OnLate}), r.Channels, now)
	}
}

// Overdue reports whether the run should have succeeded by now and has not, whether or not that was announced.
func (r *Run) Overdue(now time.Time) bool {
	switch {
	case r.State == Succeeded || r.Replay != nil:
		return false
	case r.State.Ended():
		return r.Late || r.Trigger == BySchedule && r.Priority() == Live && passed(r.FireTime.Add(r.lateAfter()), now)
	}
	return r.Late || passed(r.LateAt, now)
}

// ExplainUnclaimed says on a ready run that the runners which were started have claimed nothing.
func (r *Run) ExplainUnclaimed(now time.Time) {
	if r.Lease == "" && r.Ready(now) {
		r.Reason = "runners are started but claim nothing: most likely the runner is in a VPC with no NAT route and cannot reach DynamoDB; run ferry doctor"
		r.startLateTimer(now)
		r.noteLateness(now)
	}
}
