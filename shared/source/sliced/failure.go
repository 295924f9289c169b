package sliced

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/base/terminal"
	"ferry/shared/source"
	"ferry/shared/source/httpapi"
)

// maxFailuresInARow ends a run whose API is down, where every account would fail in turn.
const maxFailuresInARow = 100

// postponement is a slice that waits for a later claim, because it or another of its account has failed.
type postponement struct {
	Slice *slice `json:"slice"`
	failure
}

// failure is why an account's slices wait. It is empty in all but the slice that failed.
type failure struct {
	Error     string    `json:"error,omitempty"`
	Name      string    `json:"name,omitempty"`
	Permanent bool      `json:"permanent,omitempty"`
	Until     time.Time `json:"until,omitzero"` // Set when the API only asked for a pause.

	Parts fault.Explanation `json:"parts,omitzero"` // Of Error.
}

func isCapped(err error) bool { return errors.Is(err, source.ErrCapped) }

// fail ends the read with a slice's error or, under forEach, only sets that slice's account aside.
func (e *engine) fail(s *slice, err error) error {
	name := e.describe(s)
	wait, waits := errors.AsType[*fault.Wait](err)
	if len(e.reader.ForEach) == 0 || e.o.FailFast || e.halfChanged || waits && !e.ownClients || e.ctx.Err() != nil {
		return fault.At(err, "for %s", name)
	}
	masked := fault.CauseFirst(e.o.Redactor.Error(err))
	parts := fault.Explain(masked)
	f := failure{
		Error: terminal.Cut(masked.Error(), 600), Name: name, Permanent: fault.IsPermanent(err),
		Parts: fault.Explanation{Cause: terminal.Cut(parts.Cause, 300), Place: terminal.Cut(parts.Place, 300), Remedy: terminal.Cut(parts.Remedy, 300), Kind: parts.Kind},
	}
	if waits {
		f.Error, f.Until = wait.Reason, wait.Until
	} else if e.inScope(s) && e.o.SliceCursors {
		e.record(source.Entry{Event: source.SliceFailed, Slice: s.Scope, Value: terminal.Cut(f.Error, 200)})
	}
	_, known := e.failed[s.Account]
	e.postpone(s, f)
	status, refused := errors.AsType[*httpapi.StatusError](err)
	if !known && !waits && !f.Permanent && (!refused || status.Status >= http.StatusInternalServerError) {
		e.failuresInARow++
	}
	if e.failuresInARow >= maxFailuresInARow {
		return fmt.Errorf("%w; %d slices in a row have failed, so the rest were not tried", fault.At(err, "for %s", name), e.failuresInARow)
	}
	return nil
}

// postpone moves a slice from the position to the journal. It stays unfinished, so its cursor waits for it.
func (e *engine) postpone(s *slice, f failure) {
	e.remove(s)
	if _, known := e.failed[s.Account]; !known {
		e.failed[s.Account] = f
	}
	if !slices.ContainsFunc(e.levels, func(l *level) bool { return l.hasOpen(s.Account) }) {
		e.accountOf(s).close()
	}
	p := postponement{s, f}
	data, _ := json.Marshal(p) // As slice.encode.
	e.postponed = append(e.postponed, p)
	e.record(source.Entry{Event: postponed, Data: data})
}

// findFailed finds the accounts that have slices which are not yet due again.
func (e *engine) findFailed() {
	clear(e.failed)
	for _, p := range e.postponed[e.state.Due:] {
		if e.failed[p.Slice.Account].Error == "" {
			e.failed[p.Slice.Account] = p.failure
		}
	}
	maps.DeleteFunc(e.failed, func(_ int64, f failure) bool { return f.Error == "" })
}

// retryPostponed makes the postponed slices due when all else is done, if an earlier claim left some. It does so once.
func (e *engine) retryPostponed() bool {
	if !e.mayRetry {
		return false
	}
	e.mayRetry, e.state.Due = false, len(e.postponed)
	e.findFailed()
	return true
}

// incomplete returns why a read that has nothing left to try is not complete, or nil.
func (e *engine) incomplete() error {
	var failures []failure
	var wait *fault.Wait
	for _, account := range slices.Sorted(maps.Keys(e.failed)) {
		if f := e.failed[account]; f.Until.IsZero() {
			failures = append(failures, f)
		} else if wait == nil || f.Until.Before(wait.Until) {
			wait = &fault.Wait{Until: f.Until, Reason: fmt.Sprintf("%s (for %s)", f.Error, f.Name)}
		}
	}
	switch {
	case wait != nil:
		return wait
	case len(failures) > 0:
		return summarize(failures, e.state.Levels[e.depth()].Read > 0)
	case e.state.Due < len(e.postponed):
		return &fault.Wait{Until: e.o.Clock.Now(), Reason: "slices that were set aside are to be read"}
	}
	for _, counts := range e.state.Levels { // A few changed parents may well all be skipped.
		if counts.Skipped > 0 && counts.Read == 0 && (!e.o.ChangesOnly || counts.Skipped >= maxFailuresInARow) {
			return fault.Permanent(fmt.Errorf("onReply skipped every slice (%d), so nothing shows that the request is right: %s; once that is corrected, start the run afresh",
				counts.Skipped, cmp.Or(e.lastSkip, "see the run's result")))
		}
	}
	return e.state.End(e.reader.Each)
}

func summarize(failures []failure, someLoaded bool) error {
	const named = 10
	first := failures[0]
	err := fault.At(fault.Stored{Text: first.Error, Parts: first.Parts}, "for %s", first.Name)
	if others := failures[1:]; len(others) > 0 {
		names := collect.Map(others[:min(len(others), named)], func(f failure) string { return f.Name })
		if len(others) > named {
			names = append(names, "and others")
		}
		err = fmt.Errorf("%w; %d more failed: %s", err, len(others), strings.Join(names, "; "))
	}
	if someLoaded {
		err = fmt.Errorf("%w; %w", err, fault.Remedy("the other slices were loaded, and a retry reads only what is left"))
	}
	if first.Parts.Kind == fault.NotFound {
		err = fmt.Errorf("%w; %w", err, fault.Remedy(`if some have no such list, skip them with "onReply": [{"status": 404, "then": "skip"}]`))
	}
	if slices.ContainsFunc(failures, func(f failure) bool { return !f.Permanent }) {
		return err
	}
	return fault.Permanent(err)
}
