package control

import (
	"context"
	"slices"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/run"
	"ferry/shared/run/store"
)

func (c *Control) noJob(name string) error {
	return fault.Invalidf("job %q of owner %s: %w; %s lists those that exist", name, c.Owner, store.ErrNotFound, c.Wording.of(JobList))
}

// Select returns the names of the jobs that Matcher patterns, or the names of sources, name. Each pattern must name at least one.
func (c *Control) Select(ctx context.Context, patterns ...string) ([]string, error) {
	g, err := c.graph(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, pattern := range patterns {
		found := []string{pattern}
		if streams := g.streams(pattern); streams != nil {
			found = streams
		} else if g[pattern] == nil {
			matches := Matcher(pattern)
			found = slices.DeleteFunc(g.names(), func(name string) bool { return !matches(name) })
		}
		// An empty pattern is more often an unset shell variable than a wish for every job.
		if len(found) == 0 || pattern == "" {
			return nil, c.noJob(pattern)
		}
		names = append(names, found...)
	}
	return collect.Distinct(names), nil
}

// SetPaused pauses or resumes a job. The fire times in between get no runs; runs that exist go on.
func (c *Control) SetPaused(ctx context.Context, name string, paused bool) (Job, error) {
	deployed, err := c.store.SetPaused(ctx, c.Owner, name, paused)
	if err != nil {
		return Job{}, err
	}
	c.wake(ctx, deployed.Key)
	return viewJob(deployed, nil, c.Clock.Now()), nil
}

// Delete removes jobs and returns the names of those removed. Their runs go on, and their history stays until
// it expires. Without force it removes none if a job that is left needs one of them.
func (c *Control) Delete(ctx context.Context, names []string, force bool) (deleted []string, err error) {
	g, err := c.graph(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if g[name] == nil {
			return nil, c.noJob(name)
		}
	}
	if err := g.checkRemoval(names, "delete them together, or pass --force"); err != nil && !force {
		return nil, err
	}
	var keys []run.Key
	defer func() { c.wake(ctx, keys...) }()
	for _, name := range collect.Distinct(names) {
		if err := c.delete(ctx, name); err != nil {
			return deleted, err
		}
		deleted, keys = append(deleted, name), append(keys, c.key(name))
	}
	return deleted, nil
}

func (c *Control) delete(ctx context.Context, name string) error {
	unfinished, err := c.store.Unfinished(ctx, c.Owner, name)
	if err != nil {
		return err
	}
	if err := c.store.DeleteJob(ctx, c.Owner, name); err != nil {
		return err
	}
	if len(unfinished) > 0 {
		c.warn("the unfinished runs of %s (%d) go on: stop them with `ferry cancel %[1]s`", name, len(unfinished))
	}
	return nil
}
