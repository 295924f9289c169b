package run

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"ferry/shared/base/clock"
)

// ChecksUpstream reports whether other jobs can still hold the run back.
func (r *Run) ChecksUpstream() bool { return !r.Force && r.Started.IsZero() }

// Premature reports whether the run was asked for and started before its cyctime, when its source may not have had
// all the data for that time.
func (r *Run) Premature() bool {
	return !r.Started.IsZero() && r.Started.Before(r.Cyctime) && r.Created.Before(r.Cyctime)
}

// LoadedAfter reports whether the run has written data of a time after t. A premature run had none past its start.
func (r *Run) LoadedAfter(t time.Time) bool {
	return (r.State == Succeeded || r.Result.Written > 0) && r.Cyctime.After(t) && (!r.Premature() || r.Started.After(t))
}

// InPeriod reports whether a cyctime that is not after the run's own is after its previous fire time.
func (r *Run) InPeriod(cyctime time.Time) bool {
	return !r.Previous.IsZero() && cyctime.After(r.Previous)
}

// Awaiting returns the obstacle of an upstream job that has yet to make a run that r needs, or nil.
func (r *Run) Awaiting(upstream *DeployedJob, until time.Time) *Obstacle {
	if !upstream.Firing(until) {
		return nil
	}
	reason := fmt.Sprintf("waiting for the run of %s at %s", upstream.ID, upstream.Next.Format(time.RFC3339))
	return &Obstacle{Reason: reason, Upstream: upstream.ID, From: upstream.Next, To: until}
}

// Behind returns the obstacle of an unfinished run of another job.
func Behind(other *Run) *Obstacle {
	return &Obstacle{Reason: "waiting for " + other.ID, Upstream: other.Job(), Run: other.ID, From: other.Cyctime, To: other.Cyctime}
}

func triggerOrForce(upstream, at string) string {
	return fmt.Sprintf("run ferry trigger %s --at %s, or retry this run with --force", upstream, at)
}

// CheckUpstream returns what keeps r from starting, given the upstream runs that it depends on, or nil.
// A failure does not count once another run with the same cyctime has succeeded, unless that was premature.
func (r *Run) CheckUpstream(upstream string, runs []*Run) *Obstacle {
	if len(runs) == 0 {
		at := r.Cyctime.Format(time.RFC3339)
		return &Obstacle{
			Reason:   fmt.Sprintf("the upstream job %s has no run at or before %s", upstream, at),
			Remedy:   triggerOrForce(upstream, at),
			Upstream: upstream, To: r.Cyctime, Blocks: true,
		}
	}
	done := map[int64]bool{}
	for _, other := range slices.Backward(runs) {
		if !other.State.Ended() {
			return Behind(other)
		}
		if other.State == Succeeded && !other.Premature() {
			done[other.Cyctime.Unix()] = true
		}
	}
	for _, other := range runs {
		if other.State != Succeeded && !done[other.Cyctime.Unix()] {
			return &Obstacle{
				Reason:   fmt.Sprintf("the upstream run %s ended as %s", other.ID, other.State),
				Remedy:   fmt.Sprintf("this run starts when ferry retry %s succeeds", other.ID),
				Upstream: upstream, Run: other.ID, From: other.Cyctime, To: clock.Latest(other.Cyctime, r.Cyctime), Blocks: true,
				Announced: r.Source != "" && r.Source == other.Source && other.HasOutcome() && reflect.DeepEqual(r.Channels, other.Channels),
			}
		}
	}
	return nil
}
