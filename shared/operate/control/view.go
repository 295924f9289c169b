package control

import (
	"sync"
	"time"

	"ferry/shared/base/fault"
	"ferry/shared/data/tally"
	"ferry/shared/run"
)

// Run is a run as users see it. Its times are in its job's zone.
type Run struct {
	ID      string      `json:"id"`
	Job     string      `json:"job"`
	State   run.State   `json:"state"` // Empty when the run cannot be read, and Error says why.
	Trigger run.Trigger `json:"trigger"`
	Cause   string      `json:"cause,omitempty"` // As in run.Run.

	JobVersion int `json:"jobVersion,omitempty"` // As ferry history numbers them.

	Cyctime  time.Time `json:"cyctime"`
	FireTime time.Time `json:"fireTime"`
	Started  time.Time `json:"started,omitzero"`
	Ended    time.Time `json:"ended,omitzero"`
	Seconds  float64   `json:"seconds"` // From its start to its end, or to now.
	Attempt  int       `json:"attempt"`

	tally.Counts
	Total  int64    `json:"total,omitempty"`  // The records expected, when the API says.
	Cursor string   `json:"cursor,omitempty"` // The one that it used.
	Output string   `json:"output,omitempty"`
	Notes  []string `json:"notes,omitempty"`

	Error       string `json:"error,omitempty"`
	Reason      string `json:"reason,omitempty"`   // What an unfinished run is waiting for.
	Upstream    string `json:"upstream,omitempty"` // The job that it waits for or is blocked by.
	Late        bool   `json:"late,omitempty"`
	Cancelling  bool   `json:"cancelling,omitempty"`
	Undelivered bool   `json:"undelivered,omitempty"` // A notification has failed and not got through since.

	Failure     fault.Explanation `json:"failure,omitzero"`      // Error in parts. A listing of many jobs has only the cause and the kind.
	UpstreamRun string            `json:"upstreamRun,omitempty"` // The run of Upstream that is in its way, if there is one.

	StoppedByShrink bool `json:"stoppedByShrink,omitempty"` // A retry with Yes lets it remove the rows.

	Edited bool `json:"-"` // Its job has changed since it was made. Only a job's Culprit has this set.

	Replaying bool          `json:"replaying,omitempty"`
	Replayed  *run.Replayed `json:"replayed,omitempty"` // How its last replay ended.
}

func viewRun(r *run.Run, now time.Time) Run {
	zone := zoneOf(r.Zone)
	view := Run{
		ID: r.ID, Job: r.Job(), State: r.State, Trigger: r.Trigger, Cause: r.Cause,
		Cyctime: r.Cyctime.In(zone), FireTime: r.FireTime.In(zone), Started: r.Started.In(zone), Ended: r.Ended.In(zone), Attempt: r.Attempt,
		Counts: r.Result.Counts, Total: r.Result.Total, Cursor: r.Result.Cursor, Output: r.Result.Output, Notes: r.Result.Notes,
		Error: r.Error, Reason: r.Reason, Upstream: r.Upstream, Late: r.Late || !r.State.Ended() && r.Overdue(now), Undelivered: r.Outbox.Undelivered(), JobVersion: r.Version,
		Cancelling: r.Cancelling, Failure: r.Explanation(),
		StoppedByShrink: r.Shrink != nil, Replaying: r.Replay != nil, Replayed: r.Replayed,
	}
	if r.Upstream != "" {
		view.UpstreamRun = r.UpstreamRun
	}
	if r.State.Ended() {
		now = r.Ended
	}
	if !r.Started.IsZero() {
		view.Seconds = max(now.Sub(r.Started), 0).Round(time.Millisecond).Seconds()
	}
	return view
}

func (c *Control) viewRuns(runs []*run.Run) []Run {
	now := c.Clock.Now()
	views := make([]Run, len(runs))
	for i, r := range runs {
		views[i] = viewRun(r, now)
	}
	return views
}

// zones spares a listing from reading the zone database for each of its runs.
var zones sync.Map

// zoneOf returns the zone in which to show times, which is UTC if the name is unknown here.
func zoneOf(name string) *time.Location {
	cached, _ := zones.Load(name)
	if zone, ok := cached.(*time.Location); ok {
		return zone
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return time.UTC
	}
	zones.Store(name, zone)
	return zone
}
