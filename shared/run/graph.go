package run

import (
	"errors"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
)

// ErrCycle is wrapped by the refusal of jobs that would wait for each other.
var ErrCycle = errors.New("these jobs would wait for each other in a cycle")

// Graph is an owner's jobs by name, and who waits for whom.
type Graph map[string]*DeployedJob

// NewGraph returns the graph of some jobs.
func NewGraph(jobs []*DeployedJob) Graph {
	g := Graph{}
	for _, p := range jobs {
		g[p.ID] = p
	}
	return g
}

// Upstream returns the jobs that one follows or waits for, whether or not they exist.
func (g Graph) Upstream(name string) []string {
	p := g[name]
	if p == nil {
		return nil
	}
	names := slices.Concat(p.Policy.DependsOn, p.Policy.After)
	for _, set := range p.Sets {
		for _, producer := range g {
			if producer.Publishes == set && producer != p {
				names = append(names, producer.ID)
			}
		}
	}
	return collect.Distinct(names)
}

// CheckCycles refuses a cycle that one of the named jobs would wait on.
func (g Graph) CheckCycles(names []string) error {
	sound := map[string]bool{}
	var visit func(path []string, name string) error
	visit = func(path []string, name string) error {
		if sound[name] {
			return nil
		}
		if i := slices.Index(path, name); i >= 0 {
			return fault.Invalidf("%w: %s -> %s; remove one dependsOn, after or parameter set",
				ErrCycle, strings.Join(path[i:], " -> "), name)
		}
		for _, upstream := range g.Upstream(name) {
			if err := visit(append(path, name), upstream); err != nil {
				return err
			}
		}
		sound[name] = true
		return nil
	}
	for _, name := range names {
		if err := visit(nil, name); err != nil {
			return err
		}
	}
	return nil
}

// Rewires reports whether putting the job in place of old, which may be nil, could close a cycle.
func (p *DeployedJob) Rewires(old *DeployedJob) bool {
	relations := func(p *DeployedJob) []string {
		return slices.Concat(p.Policy.DependsOn, p.Policy.After, []string{"", p.Publishes}, p.Sets)
	}
	return len(p.Policy.DependsOn)+len(p.Policy.After)+len(p.Sets) > 0 && (old == nil || !slices.Equal(relations(p), relations(old)))
}
