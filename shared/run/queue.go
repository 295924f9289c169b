package run

import (
	"errors"
	"fmt"
	"time"

	"ferry/shared/base/fault"
)

// The ranks of a job's queue, in the order in which they are served.
const (
	RankStarted  = "0#"
	RankLive     = "1#"
	RankBackfill = "2#"
	RankOverlap  = "3#" // Last, so that they hold up nobody.
)

// QueuePosition returns where the run stands among the job's unfinished runs, as text that sorts.
// It is empty for an ended run.
//
// The queue is the job's lock: a run that has started stays at the front until it ends.
func (r *Run) QueuePosition() string {
	order := Stamp(r.Cyctime) + r.Created.UTC().Format("#20060102T150405.000000000#") + r.LoadID
	switch {
	case r.State.Ended():
		return ""
	case r.Overlaps():
		return RankOverlap + order
	case r.HoldsLock, r.Reserved:
		return RankStarted + order
	case r.Trigger == ByBackfill:
		return RankBackfill + r.Cause + "#" + order
	default:
		return RankLive + order
	}
}

// Reserve puts a new scheduled run first in its job's empty queue. If it is still alone there when it is claimed,
// it needs no lock: whichever run comes later finds it ahead.
func (r *Run) Reserve() {
	r.Reserved = r.State == Queued && !r.Overlaps() && len(r.Policy.DependsOn)+len(r.Sets) == 0
}

// CanRunBeside reports whether the run may start beside all that are ahead of it in the queue.
func (r *Run) CanRunBeside(ahead []*Run) bool {
	for _, other := range ahead {
		if r.Trigger != ByBackfill || other.Cause != r.Cause || len(ahead) >= r.Parallel {
			return false
		}
	}
	return true
}

// Obstacle is why a run cannot start.
type Obstacle struct {
	Reason    string
	Remedy    string    // What clears one that blocks.
	Upstream  string    // The job in the way; empty when it is another run of the same job.
	Run       string    // That job's run in the way, if it has one.
	From, To  time.Time // The cyctimes of the upstream runs whose end may clear it.
	Blocks    bool      // It will not clear by itself.
	Announced bool      // Its cause has an alert of its own, or will have if it lasts.
}

// BehindInQueue returns the obstacle of another run of the same job.
func BehindInQueue(other *Run) *Obstacle {
	return &Obstacle{Reason: "waiting for its turn, behind " + other.ID, Announced: other.Priority() == Live && other.Replay == nil}
}

// ChecksOrder reports whether the run must be compared with those for later times before it starts. A replay spares
// newer rows by itself, and nothing has overtaken a run that has been first in the queue since its fire time.
func (r *Run) ChecksOrder() bool {
	onTime := r.Reserved && r.Created.Sub(r.Cyctime) <= 2*time.Minute
	return r.BlockIfNewerSucceeded && r.Replay == nil && !onTime
}

// BehindNewer returns the obstacle of a run that would overwrite newer rows, in the way that risk says.
func (r *Run) BehindNewer(risk string) *Obstacle {
	remedy := "retry " + r.ID
	if r.Parallel > 0 {
		remedy = "resume " + r.Cause
	}
	return &Obstacle{Reason: risk, Remedy: fmt.Sprintf("run ferry %s --yes to go ahead", remedy), Blocks: true}
}

// Hold sets a run aside until Wake. In case that never comes, a waiting run looks again now and then.
// A replay that is blocked fails.
func (r *Run) Hold(o Obstacle, now time.Time) {
	if o.Blocks && r.Replay != nil {
		r.end(Failed, errors.New(o.Reason), now)
		return
	}
	if o.Blocks {
		why := fmt.Errorf("%s: %w", o.Reason, fault.Remedy(o.Remedy))
		news := r.Error != why.Error() && !o.Announced
		r.finish(Blocked, why, now)
		if news {
			r.announce(now)
		}
	} else {
		soonest := time.Minute
		if o.Upstream != "" {
			soonest = 5 * time.Minute // Looking costs more, and all the jobs of a chain do it.
		}
		r.State, r.Reason = Waiting, o.Reason
		r.Due = now.Add(min(max(now.Sub(r.Created)/2, soonest), time.Hour))
		if r.startLateTimer(now); o.Announced && r.lateByDefault() {
			r.LateAt = time.Time{}
		}
	}
	r.Upstream, r.UpstreamRun = o.Upstream, o.Run
}

// Wake queues a run that was set aside. It changes a queued run too, so that a runner
// that is about to park it on what it saw earlier has to look again.
func (r *Run) Wake(now time.Time) {
	switch r.State {
	case Blocked:
		r.Parallel = 0 // Its backfill may have been summed up already, so it speaks for itself.
		r.BlockIfNewerSucceeded = !r.Confirmed && (r.BlockIfNewerSucceeded || r.Trigger != ByBackfill)
		fallthrough
	case Waiting:
		r.State, r.Reason, r.Upstream, r.Due, r.Ended = Queued, "", "", now, time.Time{}
	case Queued:
		r.Wakes++
	default:
	}
}

// CheckTimers does what the passing of time asks: it announces lateness and lets a waiting run look again.
func (r *Run) CheckTimers(now time.Time) {
	r.noteLateness(now)
	if r.State == Waiting && passed(r.Due, now) {
		r.Wake(now)
	}
}
