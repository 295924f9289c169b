package control

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"ferry/shared/base/fault"
	"ferry/shared/base/terminal"
	"ferry/shared/run"
)

// Status is the run's state in words, with what is being done to it.
func (r Run) Status() string {
	state := cmp.Or(string(r.State), "unreadable")
	switch {
	case r.Cancelling:
		state = "cancelling"
	case r.Replaying:
		state = "replaying"
	}
	if r.Late {
		state += " (late)"
	}
	return state
}

// Took is the run's duration so far, or a dash if it has not started.
func (r Run) Took() string {
	d := time.Duration(r.Seconds * float64(time.Second))
	switch {
	case r.Started.IsZero():
		return "-"
	case d < 10*time.Second:
		return d.Round(10 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// Remark is the one thing most worth saying about the run, if anything is.
func (r Run) Remark() string {
	cause := cmp.Or(r.Failure.Brief(), r.Error)
	switch {
	case r.Error != "" && r.Reason != "":
		return cause + "; " + r.Reason
	case r.Undelivered && r.Error == "":
		return "a notification was not delivered"
	case len(r.Notes) > 0:
		return cmp.Or(cause, r.Reason, r.Notes[0])
	}
	return cmp.Or(cause, r.Reason)
}

// NeedsCredential reports whether the run's error is one that another token or password may mend.
func (r Run) NeedsCredential() bool { return r.Failure.Kind == fault.BadCredential }

// BetweenAttempts reports whether a retry would make the run's next attempt now.
func (r Run) BetweenAttempts() bool { return r.State == run.Retrying && !r.Replaying }

// StoppedByDirty reports whether the run failed on dirty records that a replay can load. A retry fails again until one has.
func (r Run) StoppedByDirty() bool {
	return r.State == run.Failed && r.Failure.Kind == fault.DirtyRecords
}

// RemarkIn is Remark cut to about so many characters. What a retrying run waits for outlasts the end of a long cause.
func (r Run) RemarkIn(length int) string {
	if r.Error != "" && r.Reason != "" && len(r.Reason) < length/2 {
		return terminal.Cut(cmp.Or(r.Failure.Brief(), r.Error), length-len(r.Reason)) + "; " + r.Reason
	}
	return terminal.Cut(r.Remark(), length)
}

// Remark is the one thing most worth saying about the job, if anything is.
func (j Job) Remark() string {
	switch {
	case j.Problem != "" || len(j.Recent) == 0:
		return j.Problem
	case j.Culprit != nil:
		return j.Culprit.Remark()
	}
	return j.Recent[0].Remark()
}

// Starts says what starts the job.
func (j Job) Starts() string {
	var starts []string
	if j.Schedule != "" {
		starts = append(starts, j.Schedule)
	}
	if len(j.After) > 0 {
		starts = append(starts, "after "+strings.Join(j.After, ","))
	}
	if j.OnEvent {
		starts = append(starts, "on an event")
	}
	return cmp.Or(strings.Join(starts, "; "), "by hand")
}

// Tally counts the backfill's runs by state.
func (b Backfill) Tally() string {
	var counts []string
	for _, state := range run.States {
		if n := b.States[state]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, state))
		}
	}
	return cmp.Or(strings.Join(counts, ", "), "starting")
}
