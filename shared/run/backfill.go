package run

import (
	"fmt"
	"slices"
	"time"

	"ferry/shared/base/fault"
	"ferry/shared/data/tally"
	"ferry/shared/job/schedule"
)

// The limits of one backfill.
const (
	MaxBackfillRuns = 20000
	MaxParallel     = 32
)

// BackfillRequest asks for a run at each of many times.
type BackfillRequest struct {
	Cyctimes []time.Time
	Parallel int // One when zero.
	Params   map[string]string
	Force    bool // Its runs do not wait for other jobs.
	Yes      bool // Its runs may overwrite newer rows.
}

// Backfill is a set of runs that are paced, cancelled, resumed and announced together.
type Backfill struct {
	Key
	Deployed              DeployedJob       `json:"plan"` // The job as it was when the backfill was asked for.
	Cyctimes              Times             `json:"cyctimes"`
	Made                  int               `json:"made"` // How many of them have their runs.
	Parallel              int               `json:"parallel"`
	Params                map[string]string `json:"params,omitempty"`
	Force                 bool              `json:"force,omitempty"`
	BlockIfNewerSucceeded bool              `json:"wary,omitempty"`

	State   State     `json:"state"` // Running, Succeeded, Failed or Cancelled.
	Created time.Time `json:"created"`
	Ended   time.Time `json:"ended,omitzero"`
	Summary Summary   `json:"summary,omitzero"` // Set when it ends.

	Cancelling bool      `json:"cancelling,omitempty"`
	Resuming   bool      `json:"resuming,omitempty"` // Its unsuccessful runs have yet to be queued again.
	Reopened   bool      `json:"reopened,omitempty"` // It had ended, and runs again only for runs that announce themselves.
	Round      int       `json:"round,omitempty"`    // Counts cancels and resumes.
	Due        time.Time `json:"due,omitzero"`
	Outbox     Outbox    `json:"outbox,omitempty"`
}

// Summary adds up a backfill's runs.
type Summary struct {
	From   time.Time     `json:"from"` // The first and last cyctimes.
	To     time.Time     `json:"to"`
	Total  int           `json:"total"`
	States map[State]int `json:"states"`
	Counts tally.Counts  `json:"counts"`
	Error  string        `json:"error,omitempty"`  // Of the first run that failed or was blocked.
	Remedy string        `json:"remedy,omitempty"` // What releases that run, if it was blocked.
}

// NewBackfill returns a backfill that has made no runs yet.
func (p *DeployedJob) NewBackfill(req BackfillRequest, now time.Time) (*Backfill, error) {
	switch n := len(req.Cyctimes); {
	case p.Stream:
		return nil, fault.Invalidf("%s is a stream, whose runs never end, so it cannot be backfilled", p.ID)
	case n == 0 || n > MaxBackfillRuns:
		return nil, fault.Invalidf("a backfill has from 1 to %d runs, not %d: choose another range", MaxBackfillRuns, n)
	case req.Parallel < 0 || req.Parallel > MaxParallel:
		return nil, fault.Invalidf("a backfill has from 1 to %d runs in parallel, not %d", MaxParallel, req.Parallel)
	}
	b := &Backfill{
		Key:      Key{Owner: p.Owner, ID: p.ID + backfillInfix + Stamp(now) + "-" + tagOf(Token())[:6]},
		Deployed: *p, Parallel: max(req.Parallel, 1), Params: req.Params, Force: req.Force, BlockIfNewerSucceeded: !req.Yes,
		State: Running, Created: now, Due: now,
	}
	for _, t := range req.Cyctimes {
		b.Cyctimes = append(b.Cyctimes, t.Unix())
	}
	slices.Sort(b.Cyctimes)
	b.Cyctimes = slices.Compact(b.Cyctimes)
	return b, nil
}

// Span returns the first and the last cyctime.
func (b *Backfill) Span() (from, to time.Time) {
	return time.Unix(b.Cyctimes[0], 0).UTC(), time.Unix(b.Cyctimes[len(b.Cyctimes)-1], 0).UTC()
}

// Making reports whether some of its runs have yet to be made.
func (b *Backfill) Making() bool {
	return b.State == Running && !b.Cancelling && !b.Reopened && b.Made < len(b.Cyctimes)
}

// Make returns up to limit more of its runs, each waiting for its turn.
func (b *Backfill) Make(calendar *schedule.Calendar, now time.Time, limit int) []*Run {
	deployed := b.Deployed
	deployed.Key = Key{Owner: b.Owner, ID: b.Job()}
	var runs []*Run
	for ; b.Making() && len(runs) < limit; b.Made++ {
		req := Request{Trigger: ByBackfill, Cause: b.ID, Once: b.ID, Cyctime: time.Unix(b.Cyctimes[b.Made], 0).UTC(), Params: b.Params, Force: b.Force}
		req.Yes = !b.BlockIfNewerSucceeded
		r := deployed.NewRun(req, calendar, now)
		b.enqueue(r)
		runs = append(runs, r)
	}
	return runs
}

// Resumes reports whether resuming the backfill changes one of its runs.
func (b *Backfill) Resumes(r *Run) bool {
	return r.State != Succeeded && (r.State.Ended() || r.BlockIfNewerSucceeded && !b.BlockIfNewerSucceeded && r.AcceptedRemoval == 0)
}

// Requeue puts a run that Resumes back in the queue. One that is still there only learns that its risk is accepted.
func (b *Backfill) Requeue(r *Run, now time.Time) {
	if !r.State.Ended() {
		r.BlockIfNewerSucceeded, r.Confirmed = false, true
		return
	}
	r.rerun(Retry{Yes: !b.BlockIfNewerSucceeded}, now)
	b.enqueue(r)
}

// enqueue gives a run no due time of its own: the run before it wakes it, or else the backfill does.
func (b *Backfill) enqueue(r *Run) {
	r.Parallel, r.State, r.Reason, r.Due = b.Parallel, Waiting, "waiting for its turn in the backfill", time.Time{}
}

// Summarize adds up the backfill's runs.
func (b *Backfill) Summarize(runs []*Run) Summary {
	s := Summary{Total: len(b.Cyctimes), States: map[State]int{}}
	s.From, s.To = b.Span()
	for _, r := range runs {
		s.States[r.State]++
		s.Counts = s.Counts.Plus(r.Result.Counts)
		if s.Error == "" && (r.State == Failed || r.State == Blocked) {
			s.Error = fmt.Sprintf("%s (%s)", r.Explanation().Brief(), r.ID)
			if r.State == Blocked {
				s.Remedy = r.Explanation().Remedy
			}
		}
	}
	return s
}

// End ends a backfill all of whose runs have ended, and owes its one announcement.
func (b *Backfill) End(s Summary, now time.Time) {
	var why string
	switch left := s.Total - s.States[Succeeded]; {
	case left == 0:
		b.State = Succeeded
	case b.Cancelling, b.Reopened && s.States[Failed]+s.States[Blocked] == 0:
		b.State, why = Cancelled, fmt.Sprintf("the backfill was cancelled with %d of %d runs left", left, s.Total)
	default:
		b.State, why = Failed, fmt.Sprintf("%d of %d runs did not succeed", left, s.Total)
	}
	if why != "" && s.Error != "" {
		why += "; " + s.Error
	}
	b.Summary, b.Ended, b.Due, b.Cancelling = s, now, time.Time{}, false
	if b.Reopened {
		return
	}
	b.Outbox.add(Notice{
		Occasions: occasions(b.State, s.Counts.Dirty), Job: b.Job(), Description: b.Deployed.Description,
		Definition: b.Deployed.Definition, Zone: b.Deployed.Zone, RunID: b.ID, Trigger: ByBackfill, State: b.State, Error: why,
		Cyctime: s.To, Started: b.Created, Ended: now, Result: tally.Result{Counts: s.Counts}, Backfill: &s,
	}, b.Deployed.Channels, now)
}

// Reopen makes an ended backfill follow a run of its own that has been retried, replayed or released.
func (b *Backfill) Reopen(now time.Time) {
	if b.State != Running {
		b.Reopened = true
		b.State, b.Ended, b.Summary, b.Due = Running, time.Time{}, Summary{}, now
	}
}

// Cancel asks for the backfill's unfinished runs to be cancelled.
func (b *Backfill) Cancel(now time.Time) error {
	if b.State != Running {
		return fault.Invalidf("%s has already ended as %s", b.ID, b.State)
	}
	b.Cancelling, b.Resuming, b.Due = true, false, now
	b.Round++
	return nil
}

// Resume asks for the runs that did not succeed to go on from their checkpoints.
// A yes means to each what it means in a Retry.
func (b *Backfill) Resume(yes bool, now time.Time) error {
	switch {
	case b.State == Succeeded:
		return fault.Invalidf("%s has succeeded, so nothing is left to resume", b.ID)
	case b.Cancelling:
		return fault.Invalidf("%s is still being cancelled: resume it when it has ended", b.ID)
	}
	b.State, b.Resuming, b.Ended, b.Summary, b.Due = Running, true, time.Time{}, Summary{}, now
	b.BlockIfNewerSucceeded, b.Reopened = !yes, false
	b.Round++
	return nil
}

// SchedulerDue returns when the backfill needs the scheduler, or zero for never.
func (b *Backfill) SchedulerDue() time.Time { return earliest(b.Due, b.Outbox.Due()) }

// Expires returns when the backfill may be forgotten, or zero while it has anything left to do.
func (b *Backfill) Expires(history time.Duration) time.Time {
	if !b.SchedulerDue().IsZero() {
		return time.Time{}
	}
	return b.Ended.Add(history)
}
