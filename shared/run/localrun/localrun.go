// Package localrun keeps the runs of ferry run in a state directory, so that they can be resumed and replayed.
package localrun

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"ferry/shared/base/blob"
	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
	"ferry/shared/data/tally"
	"ferry/shared/sink"
)

// Status is how a run's last claim ended.
type Status string

// The statuses. A run whose process was killed stays Running.
const (
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
)

// Run is a run on this machine.
type Run struct {
	blob.Versioned
	Job    string `json:"job"`
	Number int    `json:"number"`
	LoadID string `json:"loadId"`
	Fence  int64  `json:"fence"`

	// What was frozen when the run began. The definition holds no credential: those are read from File again.
	File        string            `json:"file"`
	Environment string            `json:"environment,omitempty"`
	Definition  json.RawMessage   `json:"definition"`
	Params      map[string]string `json:"params,omitempty"` // With which File reads as it did.
	Cyctime     time.Time         `json:"cyctime"`
	Backfill    bool              `json:"backfill,omitempty"`

	Shrink          *fault.Shrink `json:"shrink,omitempty"`          // What maxShrink stopped it from doing, if that is how it last failed.
	AcceptedRemoval int64         `json:"acceptedRemoval,omitempty"` // Until it next ends, so many removed rows do not count towards maxShrink.

	Status     Status       `json:"status"`
	Result     tally.Result `json:"result"`
	Error      string       `json:"error,omitempty"`
	Checkpoint []byte       `json:"memo,omitempty"`
}

var idPattern = lazy.Regexp(`^local-(.+)-(\d+)$`)

// IsID reports whether id is spelt like a local run's.
func IsID(id string) bool { return idPattern().MatchString(id) }

// ID names the run to the user.
func (r *Run) ID() string { return fmt.Sprintf("local-%s-%d", r.Job, r.Number) }

// Froze reports whether the run began with this definition.
func (r *Run) Froze(definition json.RawMessage) bool {
	then, _ := json.Marshal(r.Definition) // Marshalling gives both one layout. One that is not JSON comes out empty.
	now, _ := json.Marshal(definition)
	return bytes.Equal(then, now)
}

func folder(job string) string { return "runs/" + blob.Segment(job) + "/" }

func (r *Run) key() string { return fmt.Sprintf("%s%08d.json", folder(r.Job), r.Number) }

// Store is the runs in a state directory.
type Store struct{ Dir blob.Dir }

// Get returns the run with an id.
func (s Store) Get(ctx context.Context, id string) (*Run, error) {
	if parts := idPattern().FindStringSubmatch(id); parts != nil {
		number, _ := strconv.Atoi(parts[2]) // One too large names no run.
		run := &Run{Job: parts[1], Number: number}
		if version, err := blob.Load(ctx, s.Dir, run.key(), run); err != nil || version != "" {
			return run, err
		}
	}
	return nil, fault.Invalidf("there is no run %s in %s: give the --state-dir that it ran with", id, s.Dir)
}

var runFile = lazy.Regexp(`^\d{8}\.json$`)

// lastNumber passes over other files, such as the copies that editors and backup tools leave.
func (s Store) lastNumber(ctx context.Context, job string) (int, error) {
	keys, err := s.Dir.List(ctx, folder(job))
	for _, key := range slices.Backward(keys) {
		if name := strings.TrimPrefix(key, folder(job)); runFile().MatchString(name) {
			return strconv.Atoi(strings.TrimSuffix(name, ".json"))
		}
	}
	return 0, err
}

// Unfinished returns a job's last run if that has not succeeded, and otherwise nil. An earlier
// one is not offered, as it would write old data over that of a later run.
func (s Store) Unfinished(ctx context.Context, job string) (*Run, error) {
	number, err := s.lastNumber(ctx, job)
	if err != nil || number == 0 {
		return nil, err
	}
	run, err := s.Get(ctx, (&Run{Job: job, Number: number}).ID())
	if err != nil || run.Status == Succeeded {
		return nil, err
	}
	return run, nil
}

// Start numbers and stores a new run, claimed by the caller.
func (s Store) Start(ctx context.Context, run *Run) (err error) {
	run.LoadID, run.Fence, run.Status = rand.Text(), 1, Running
	if run.Number, err = s.lastNumber(ctx, run.Job); err != nil {
		return err
	}
	for {
		run.Number++
		data, err := json.Marshal(run)
		if err != nil {
			return err
		}
		if err := s.Dir.PutIf(ctx, run.key(), data, ""); !errors.Is(err, blob.ErrChanged) {
			return err
		}
	}
}

// Claim takes a run over at once, from whichever process may still be working on it.
func (s Store) Claim(ctx context.Context, run *Run) error {
	return s.claim(ctx, run, func(*Run) {})
}

// Resume is Claim for finishing the run's load. Yes accepts the removal that maxShrink stopped, if it did.
func (s Store) Resume(ctx context.Context, run *Run, yes bool) error {
	return s.claim(ctx, run, func(stored *Run) {
		accepted, afresh := stored.Shrink.Continue(yes)
		if afresh {
			stored.LoadID, stored.Checkpoint, stored.Result = rand.Text(), nil, tally.Result{}
		}
		stored.Status, stored.Shrink, stored.AcceptedRemoval = Running, nil, max(stored.AcceptedRemoval, accepted)
	})
}

func (s Store) claim(ctx context.Context, run *Run, change func(*Run)) error {
	return blob.Update(ctx, s.Dir, run.key(), func(stored *Run) (bool, error) {
		stored.Fence++
		change(stored)
		*run = *stored
		return true, nil
	})
}

// End stores how the caller's claim on a load has ended: with a failure, or nil.
func (s Store) End(ctx context.Context, run *Run, result tally.Result, failure error) error {
	return s.Save(ctx, run, func(stored *Run) {
		stored.Status, stored.Result, stored.Error, stored.AcceptedRemoval = Succeeded, result, "", 0
		if stored.Shrink, _ = errors.AsType[*fault.Shrink](failure); failure != nil {
			stored.Status, stored.Error = Failed, failure.Error()
		}
	})
}

// Reclaim gives the caller a new claim after a pause, or fault.ErrFenced if another has been made since.
func (s Store) Reclaim(ctx context.Context, run *Run) error {
	var next Run
	err := s.Save(ctx, run, func(stored *Run) {
		stored.Fence++
		next = *stored
	})
	if err == nil {
		*run = next
	}
	return err
}

// Save applies change to a run that the caller has claimed, or returns fault.ErrFenced.
func (s Store) Save(ctx context.Context, run *Run, change func(*Run)) error {
	return blob.Update(ctx, s.Dir, run.key(), func(stored *Run) (bool, error) {
		if stored.Fence != run.Fence {
			return false, fault.ErrFenced
		}
		change(stored)
		return true, nil
	})
}

// SinkClaim returns the caller's claim on a run as a sink needs it.
func (s Store) SinkClaim(run *Run) sink.Claim {
	return sink.Claim{Job: run.Job, LoadID: run.LoadID, Fence: run.Fence, Checkpoints: checkpoints{s, run}}
}

type checkpoints struct {
	store Store
	run   *Run
}

func (c checkpoints) Load(ctx context.Context) ([]byte, error) {
	stored, err := c.store.Get(ctx, c.run.ID())
	if err != nil {
		return nil, err
	}
	if stored.Fence != c.run.Fence {
		return nil, fault.ErrFenced
	}
	return stored.Checkpoint, nil
}

func (c checkpoints) Save(ctx context.Context, data []byte) error {
	return c.store.Save(ctx, c.run, func(stored *Run) { stored.Checkpoint = data })
}
