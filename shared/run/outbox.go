package run

import (
	"errors"
	"slices"
	"time"

	"ferry/shared/base/fault"
	"ferry/shared/data/tally"
	"ferry/shared/job"
)

const (
	// StackTopic is the channel of notices that none of the job's own would carry.
	StackTopic = -1

	// MaxDeliveries is how often a channel is tried, which takes about six hours.
	MaxDeliveries = 12

	deliveryLease = 2 * time.Minute
)

// Notice is something to announce, as things stood when it happened.
type Notice struct {
	ID        string         `json:"id"` // The same in every delivery.
	Occasions []job.Occasion `json:"occasions"`
	At        time.Time      `json:"at"`

	Job         string `json:"job"`
	Source      string `json:"source,omitempty"`
	Description string `json:"description,omitempty"`
	Definition  string `json:"definition"`
	Zone        string `json:"zone"`

	RunID    string       `json:"runId"` // A backfill's id, in its summary.
	Trigger  Trigger      `json:"trigger"`
	State    State        `json:"state"`
	Reason   string       `json:"reason,omitempty"` // What a late run is waiting for.
	Error    string       `json:"error,omitempty"`
	Attempt  int          `json:"attempt,omitempty"`
	Cyctime  time.Time    `json:"cyctime,omitzero"`
	Started  time.Time    `json:"started,omitzero"`
	Ended    time.Time    `json:"ended,omitzero"`
	Result   tally.Result `json:"result,omitzero"`
	Backfill *Summary     `json:"backfill,omitempty"`

	Deliveries []Delivery `json:"deliveries"`
}

// Delivery is a notice's progress on one channel.
type Delivery struct {
	Channel  int       `json:"channel"` // An index into the definition's OnComplete, or StackTopic.
	Attempts int       `json:"attempts,omitempty"`
	Due      time.Time `json:"due,omitzero"` // Zero once it is sent or given up.
	Sent     time.Time `json:"sent,omitzero"`
	Error    string    `json:"error,omitempty"`  // Of the last attempt.
	SameAs   string    `json:"sameAs,omitempty"` // The run whose alert stood in for this one.
}

// Grouped is the outcome of a delivery that another run's alert has made needless.
type Grouped struct{ RunID string }

func (g *Grouped) Error() string { return "announced with " + g.RunID }

// GaveUp reports whether the notice will never reach the channel.
func (d Delivery) GaveUp() bool { return d.Due.IsZero() && d.Sent.IsZero() }

// Outbox is the latest notices of a run or a backfill, oldest first.
type Outbox []Notice

func occasions(state State, dirty int64) []job.Occasion {
	list := []job.Occasion{job.OnFailure}
	if state == Succeeded {
		list[0] = job.OnSuccess
	}
	if dirty > 0 {
		list = append(list, job.OnDirty)
	}
	return list
}

// audience returns the channels that hear of any of the occasions. Bad news is never left without one.
func audience(channels [][]job.Occasion, occasions []job.Occasion) []int {
	var heard []int
	for i, on := range channels {
		if slices.ContainsFunc(on, func(o job.Occasion) bool { return slices.Contains(occasions, o) }) {
			heard = append(heard, i)
		}
	}
	switch {
	case len(heard) > 0:
		return heard
	case slices.Contains(occasions, job.OnLate):
		return audience(channels, []job.Occasion{job.OnFailure})
	case slices.Contains(occasions, job.OnFailure), slices.Contains(occasions, job.OnDirty):
		return []int{StackTopic}
	}
	return nil
}

func (o *Outbox) add(n Notice, channels [][]job.Occasion, now time.Time) {
	n.ID, n.At = Token(), now
	for _, channel := range audience(channels, n.Occasions) {
		n.Deliveries = append(n.Deliveries, Delivery{Channel: channel, Due: now})
	}
	if len(n.Deliveries) == 0 {
		return
	}
	if len(*o) == maxNotices {
		drop := max(slices.IndexFunc(*o, func(old Notice) bool { return old.due().IsZero() }), 0)
		*o = slices.Delete(*o, drop, drop+1)
	}
	*o = append(*o, n)
}

func (n Notice) due() (due time.Time) {
	for _, d := range n.Deliveries {
		due = earliest(due, d.Due)
	}
	return due
}

// Due returns when the next delivery is to be tried, or zero if none is left.
func (o Outbox) Due() (due time.Time) {
	for _, n := range o {
		due = earliest(due, n.due())
	}
	return due
}

// Undelivered reports whether a delivery has failed and not got through since.
func (o Outbox) Undelivered() bool {
	return slices.ContainsFunc(o, func(n Notice) bool {
		return slices.ContainsFunc(n.Deliveries, func(d Delivery) bool { return d.Error != "" })
	})
}

// Ready reports whether a delivery is to be tried now.
func (o Outbox) Ready(now time.Time) bool { return passed(o.Due(), now) }

// Lease takes the deliveries that are due, each of which falls due again unless its outcome is recorded in time.
func (o Outbox) Lease(now time.Time, take func(n Notice, channel int)) {
	for _, n := range o {
		for i := range n.Deliveries {
			if d := &n.Deliveries[i]; passed(d.Due, now) {
				d.Attempts++
				d.Due = now.Add(deliveryLease)
				take(n, d.Channel)
			}
		}
	}
}

// Record stores how a delivery went, and reports whether that gave it up.
func (o Outbox) Record(id string, channel int, outcome error, now time.Time) (gaveUp bool) {
	at := slices.IndexFunc(o, func(n Notice) bool { return n.ID == id })
	if at < 0 {
		return false
	}
	n := &o[at]
	grouped, isGrouped := errors.AsType[*Grouped](outcome)
	for i := range n.Deliveries {
		d := &n.Deliveries[i]
		switch {
		case d.Channel != channel || !d.Sent.IsZero():
		case outcome == nil:
			d.Sent, d.Due, d.Error = now, time.Time{}, ""
		case isGrouped:
			d.Sent, d.Due, d.Error, d.SameAs = now, time.Time{}, "", grouped.RunID
		case d.Attempts >= MaxDeliveries || fault.IsPermanent(outcome):
			d.Due, d.Error, gaveUp = time.Time{}, cut(outcome.Error(), maxReason), true
		default:
			d.Due, d.Error = now.Add(backoff(time.Minute, d.Attempts, time.Hour)), cut(outcome.Error(), maxReason)
		}
	}
	unheard := !slices.ContainsFunc(n.Deliveries, func(d Delivery) bool { return !d.GaveUp() || d.Channel == StackTopic })
	if unheard && len(audience(nil, n.Occasions)) > 0 { // Bad news goes where it would have with no channel.
		n.Deliveries = append(n.Deliveries, Delivery{Channel: StackTopic, Due: now})
	}
	if n.due().IsZero() {
		n.Result = tally.Result{Counts: n.Result.Counts}
	}
	return gaveUp
}
