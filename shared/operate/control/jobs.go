package control

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"ferry/shared/job"
	"ferry/shared/run"
)

// Job is a job as users see it. Its times are in its zone.
type Job struct {
	Name        string `json:"name"`
	Source      string `json:"source,omitempty"`
	Version     int    `json:"version,omitempty"`
	Description string `json:"description,omitempty"`
	Zone        string `json:"timeZone"`
	Health      Health `json:"health"`
	Paused      bool   `json:"paused"`
	Problem     string `json:"problem,omitempty"` // What is wrong with the job itself, rather than with a run.

	Schedule string    `json:"schedule,omitempty"` // In words.
	Next     time.Time `json:"next,omitzero"`
	Rule     string    `json:"rule,omitempty"` // Empty while the minute sweep serves the schedule.
	OnEvent  bool      `json:"onEvent,omitempty"`

	DependsOn  []string `json:"dependsOn,omitempty"`
	After      []string `json:"after,omitempty"`
	Upstream   []string `json:"upstream,omitempty"` // Those two, and the producers of its parameter sets.
	Downstream []string `json:"downstream,omitempty"`

	Created time.Time `json:"created,omitzero"`
	Updated time.Time `json:"updated,omitzero"`
	Recent  []Run     `json:"recent"` // By cyctime, newest first.

	starved string // Which upstream job, directly or through others, keeps new data from it.

	Culprit *Run `json:"-"` // The run that makes the job failing or late, or is to be warned of.
}

// Busy reports whether one of the job's recent runs is unfinished.
func (j Job) Busy() bool {
	return slices.ContainsFunc(j.Recent, func(r Run) bool { return !r.State.Ended() })
}

// Jobs returns the jobs that a Matcher pattern names, by name, each with up to recent of its latest runs.
// Their health does not depend on that number.
func (c *Control) Jobs(ctx context.Context, pattern string, recent int) ([]Job, error) {
	if streams, err := c.Streams(ctx, pattern); err == nil && streams != nil {
		return c.JobsNamed(ctx, streams, recent)
	}
	return c.jobs(ctx, Matcher(pattern), recent)
}

// JobsNamed is Jobs for exact names. It leaves out those that no job has.
func (c *Control) JobsNamed(ctx context.Context, names []string, recent int) ([]Job, error) {
	return c.jobs(ctx, func(name string) bool { return slices.Contains(names, name) }, recent)
}

// Job returns one job with up to recent of its latest runs.
func (c *Control) Job(ctx context.Context, name string, recent int) (Job, error) {
	jobs, err := c.JobsNamed(ctx, []string{name}, recent)
	if err != nil {
		return Job{}, err
	}
	if len(jobs) == 0 {
		return Job{}, c.noJob(name)
	}
	return jobs[0], nil
}

func (c *Control) jobs(ctx context.Context, wanted func(name string) bool, recent int) ([]Job, error) {
	g, err := c.graph(ctx)
	if err != nil {
		return nil, err
	}
	names := slices.DeleteFunc(g.names(), func(name string) bool { return !wanted(name) })
	runs, err := c.latestRuns(ctx, g, g.withUpstream(names))
	if err != nil {
		return nil, err
	}
	backfills, err := c.store.Backfills(ctx, c.Owner, "")
	a := assessment{graph: g, runs: runs, backfills: backfills, now: c.Clock.Now(), views: map[string]*Job{}}
	jobs, downstream := make([]Job, len(names)), g.downstream()
	for i, name := range names {
		jobs[i] = *a.view(name)
		jobs[i].Downstream, jobs[i].Recent = downstream[name], jobs[i].Recent[:min(len(jobs[i].Recent), max(recent, 1))]
	}
	return jobs, err
}

// viewJob judges a job by itself and by its runs: the latest, and those that are unfinished.
func viewJob(p *run.DeployedJob, runs []*run.Run, now time.Time) Job {
	zone := zoneOf(p.Zone)
	view := Job{
		Name: p.ID, Source: p.Source, Version: p.Version, Description: p.Description, Zone: p.Zone, Paused: p.Paused, Problem: p.Rules.Problem,
		Rule: p.Rules.Schedule, OnEvent: p.Event != "", DependsOn: p.Policy.DependsOn, After: p.Policy.After,
		Created: p.Created.In(zone), Updated: p.Updated.In(zone), Recent: []Run{},
	}
	for _, r := range run.Latest(runs, now) {
		view.Recent = append(view.Recent, viewRun(r, now))
	}
	var culprit *run.Run
	if view.Health, culprit = health(runs, p.Paused, now); culprit != nil {
		view.Culprit = new(viewRun(culprit, now))
		view.Culprit.Edited = culprit.Version != p.Version
	}
	if !p.Paused {
		view.Next = p.Next.In(zone)
	}
	calendar, err := p.Calendar()
	if calendar != nil {
		view.Schedule = calendar.String()
	}
	switch {
	case p.Unreadable != "":
		view.Health, view.Problem = Failing, p.Unreadable
	case err != nil:
		view.Health, view.Problem = Failing, err.Error()
	case p.LacksEventRule():
		view.Health = Failing // Events are being lost.
	case p.Firing(now.Add(-overdueAfter)):
		view.Problem = "its fire time has passed without a run: check the scheduler function"
		if view.Health != Failing {
			view.Health = Late
		}
	case view.Health == Warning && culprit.State == run.Succeeded:
		view.Problem = fmt.Sprintf("%d of the %d records of its latest run are dirty", culprit.Result.Dirty, culprit.Result.Read)
	}
	return view
}

// Definition returns a job, and its stored text laid out for reading. Neither holds a credential.
func (c *Control) Definition(ctx context.Context, name string) (*job.Job, string, error) {
	_, def, err := c.current(ctx, name)
	if err != nil {
		return nil, "", err
	}
	return def.Job, indent(def.text), nil
}

// indent lays out JSON. It returns nothing for what is not JSON.
func indent(text []byte) string {
	var out bytes.Buffer
	if json.Indent(&out, bytes.TrimSpace(text), "", "  ") != nil {
		return ""
	}
	return out.String() + "\n"
}
