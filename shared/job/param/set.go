// Package param expands the ${name} and $[time] placeholders of a job, encoding each value for where it lands.
//
// Every error that a job file or a call can cause is a fault.Invalid.
package param

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"ferry/shared/base/collect"
	"ferry/shared/base/datefmt"
	"ferry/shared/base/fault"
	"ferry/shared/base/secret"
)

// Options are what a run's parameters come from.
type Options struct {
	Cyctime time.Time // In the job's zone.

	RunID, AttemptID, JobName string

	Params    map[string]string // The job's own.
	Overrides map[string]string // Given for this run.
	Literals  map[string]string // Data, such as an event's fields, which is never expanded.

	Secrets  secret.Source    // Nil refuses every reference.
	Redactor *secret.Redactor // Told of each resolved reference; may be nil.
}

// Set is the parameters of one run. It is safe for concurrent use.
type Set struct {
	*run
	data, listed map[string]string
	unmasked     bool
}

// run is what a Set shares with those made from it by With.
type run struct {
	Options
	base     time.Time // What $[...] counts from.
	usedTime atomic.Bool
	fetch    func(scheme, name string) (string, error)

	mu         sync.Mutex // Guards references, and makes concurrent users of one fetch it once.
	references map[string]string
}

// New checks the parameters for cycles and malformed placeholders. References are
// resolved when first used, under ctx, and added to the Redactor.
func New(ctx context.Context, o Options) (*Set, error) {
	s := &Set{run: &run{Options: o, base: o.Cyctime, references: map[string]string{}}, data: o.Literals}
	s.fetch = func(scheme, name string) (string, error) { return o.Secrets(ctx, scheme, name) }
	for _, name := range s.names() {
		if _, err := s.display(name); err != nil {
			return nil, err
		}
	}
	if err := s.moveBase(); err != nil {
		return nil, err
	}
	return s, nil
}

// moveBase lets a custom cyctime move what $[...] counts from.
func (s *Set) moveBase() error {
	for _, name := range cyctimeNames {
		if _, _, ok := s.custom(name); !ok {
			continue
		}
		text, err := s.Expand("${"+name+"}", Plain)
		if err != nil {
			return err
		}
		base, err := secondPattern.Parse(text, s.Cyctime.Location())
		if err != nil {
			return fault.Invalidf("parameter %s: %w", name, err)
		}
		s.base = base
		return nil
	}
	return nil
}

// With returns a Set that also has name. Its value is data: it is encoded wherever it lands and never expanded.
func (s *Set) With(name, value string) *Set {
	return &Set{s.run, collect.Merge(s.data, map[string]string{name: value}), s.listed, s.unmasked}
}

// WithListed returns a Set that also has the values of one row of forEach's lists. They are data too, but
// come from the job's author and not from an API, so they may choose a host or a secret.
func (s *Set) WithListed(values map[string]string) *Set {
	return &Set{s.run, s.data, values, s.unmasked}
}

// Unmasked returns a Set that does not tell the Redactor of the references that it resolves.
// It is for a name that may be an everyday word, which the caller masks where it stands as that name.
func (s *Set) Unmasked() *Set { return &Set{s.run, s.data, s.listed, true} }

// UsedTime reports whether any text expanded or compiled so far depends on the run's time.
func (s *Set) UsedTime() bool { return s.usedTime.Load() }

// Resolved returns the three system times and every custom parameter, for display.
// References, and names that have no value yet, stay as written.
func (s *Set) Resolved() map[string]string {
	resolved := map[string]string{}
	for _, name := range append(s.names(), "sf.system.bizdate", "sf.system.bizcurdate", "sf.system.cyctime") {
		resolved[name], _ = s.display(name) // New has returned any error.
	}
	return resolved
}

func (s *Set) display(name string) (string, error) {
	e := expander{set: s, display: true}
	value, err := e.named(name)
	return value.String(), err
}

func (s *Set) names() []string { return slices.Sorted(maps.Keys(collect.Merge(s.Params, s.Overrides))) }

func (s *Set) custom(name string) (text string, from origin, ok bool) {
	if text, ok := s.Overrides[name]; ok {
		return text, given, true
	}
	text, ok = s.Params[name]
	return text, authored, ok
}

func (s *Set) reference(scheme, name string) (string, error) {
	key := scheme + ":" + name
	if s.Secrets == nil {
		return "", fault.Invalidf("${%s} cannot be read here", key)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	value, ok := s.references[key]
	if !ok {
		var err error
		if value, err = s.fetch(scheme, name); err != nil {
			return "", fmt.Errorf("read ${%s}: %w", key, err)
		}
		s.references[key] = value
	}
	if s.Redactor != nil && !s.unmasked {
		s.Redactor.Add(value)
	}
	return value, nil
}

// BackfillCyctime returns the cyctime of the backfill run for slot: a day later, so that bizdate is the slot's date.
func BackfillCyctime(slot time.Time) time.Time { return datefmt.AddDays(slot, 1) }

var (
	datePattern, _   = datefmt.Compile("yyyyMMdd")
	secondPattern, _ = datefmt.Compile("yyyyMMddHHmmss")
	cyctimeNames     = []string{"sf.system.cyctime", "dw.system.cyctime", "system.datetime"}
)

// system returns a parameter that Swordfish or DolphinScheduler defines.
func (s *Set) system(name string) (text string, timed, ok bool) {
	if rest, old := strings.CutPrefix(name, "dw."); old {
		name = "sf." + rest
	}
	switch name {
	case "sf.system.bizdate", "system.biz.date":
		return datePattern.Format(datefmt.AddDays(s.Cyctime, -1)), true, true
	case "sf.system.bizcurdate", "system.biz.curdate":
		return datePattern.Format(s.Cyctime), true, true
	case "sf.system.cyctime", "system.datetime":
		return secondPattern.Format(s.base), true, true
	case "sf.system.execId", "system.workflow.instance.id":
		return s.RunID, false, true
	case "sf.system.jobId", "system.task.instance.id":
		return s.AttemptID, false, true
	case "system.workflow.definition.name", "system.task.definition.name":
		return s.JobName, false, true
	}
	return "", false, false
}
