package run

import (
	"fmt"
	"slices"
	"time"

	"ferry/shared/base/clock"
	"ferry/shared/job/schedule"
)

// keptPauses is how many of its latest pauses a job remembers.
const keptPauses = 4

// Pause is a time in which a job got no runs. To is zero while it lasts.
type Pause struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to,omitzero"`
}

// SetPaused pauses or resumes the job. The fire times in between get no runs.
func (p *DeployedJob) SetPaused(paused bool, calendar *schedule.Calendar, now time.Time) {
	if p.Paused == paused {
		return
	}
	if p.Pauses = p.pauses(); paused {
		p.Pauses = append(p.Pauses[max(len(p.Pauses)+1-keptPauses, 0):], Pause{From: now.Truncate(time.Second)})
	} else {
		p.Pauses[len(p.Pauses)-1].To = now
	}
	p.Paused, p.Updated, p.Rules.Due = paused, now, now
	if !paused {
		p.startFrom(calendar, now)
	}
	p.delayFollowers(calendar, now, minLateAfter)
}

// delayFollowers sets FollowersDue to when a paused job will have missed a run, but no sooner than a grace from now.
// If only a person starts the job, a pause changes nothing.
func (p *DeployedJob) delayFollowers(calendar *schedule.Calendar, now time.Time, grace time.Duration) {
	p.FollowersDue = time.Time{}
	switch {
	case !p.Paused:
	case p.Event != "" || len(p.Policy.After) > 0:
		p.FollowersDue = now.Add(maxLateAfter)
	case calendar != nil:
		if fire, ok := calendar.Next(now); ok {
			p.FollowersDue = clock.Latest(fire, now.Add(grace))
		}
	}
}

// FollowersTold has the followers of a paused job told again in a day, or when it next misses a run.
func (p *DeployedJob) FollowersTold(calendar *schedule.Calendar, now time.Time) {
	p.delayFollowers(calendar, now, maxLateAfter)
}

// MissedRun returns, once FollowersDue has come, the request for a blocked run that announces a follower's stop. Else it returns nil.
func (p *DeployedJob) MissedRun(calendar *schedule.Calendar, now time.Time) *Request {
	if !p.Paused || !passed(p.FollowersDue, now) {
		return nil
	}
	at := p.FollowersDue.Truncate(time.Second)
	if calendar != nil {
		if fire, ok := calendar.Prev(at.Add(time.Second)); ok && p.PausedAt(fire) {
			at = fire
		}
	}
	o := PausedOver(p.ID, at, at)
	o.Remedy = fmt.Sprintf("run ferry resume %s, or pause this job too", p.ID)
	return &Request{Trigger: ByUpstream, Cause: p.ID, Once: "paused " + p.ID, Cyctime: at, Blocked: o}
}

// RanDuringPause reports whether a follower's run was started in the last day, while an upstream job was paused.
func (r *Run) RanDuringPause(upstream *DeployedJob, now time.Time) bool {
	return upstream.PausedAt(r.Created) && now.Sub(r.Started) < maxLateAfter
}

// pauses includes the pause of a job that was paused by a release which did not record them.
func (p *DeployedJob) pauses() []Pause {
	if p.Paused && len(p.Pauses) == 0 {
		return []Pause{{From: earliest(p.Updated, p.Next).Add(-time.Second)}}
	}
	return p.Pauses
}

// PausedAt reports whether the job was paused at a time.
func (p *DeployedJob) PausedAt(t time.Time) bool {
	return slices.ContainsFunc(p.pauses(), func(pause Pause) bool {
		return !t.Before(pause.From) && (pause.To.IsZero() || !t.After(pause.To))
	})
}

// SkippedByPause returns the obstacle of a fire time that r needs and that the upstream job was paused over, or nil.
// Runs are those of the upstream job that r depends on. One for a time before the next fire time stands in for it.
func (r *Run) SkippedByPause(upstream *DeployedJob, calendar *schedule.Calendar, runs []*Run) *Obstacle {
	if calendar == nil || len(upstream.pauses()) == 0 {
		return nil
	}
	until := r.Cyctime.Add(time.Second)
	for latest := true; latest || upstream.UsesTime; latest = false { // A job with no time parameter loads all in any run.
		fire, ok := calendar.Prev(until)
		if !ok || !latest && !r.InPeriod(fire) {
			break
		}
		loaded := func(other *Run) bool {
			return !other.Cyctime.Before(fire) && other.Cyctime.Before(until) || passed(other.Covers, fire)
		}
		if upstream.PausedAt(fire) && !slices.ContainsFunc(runs, loaded) {
			return PausedOver(upstream.ID, fire, until.Add(-time.Second))
		}
		until = fire
	}
	return nil
}

// PausedOver returns the obstacle of an upstream job that a pause has left with no run from one cyctime to another.
func PausedOver(upstream string, from, to time.Time) *Obstacle {
	at := from.UTC().Format(time.RFC3339)
	return &Obstacle{
		Reason: fmt.Sprintf("the upstream job %s was paused, so it has no run for %s", upstream, at), Remedy: triggerOrForce(upstream, at),
		Upstream: upstream, From: from, To: to, Blocks: true,
	}
}
