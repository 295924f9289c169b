package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"ferry/shared/base/fault"
	"ferry/shared/operate/control"
	"ferry/shared/run/store"
)

// explainSource replaces the error for a job that does not exist, if its name is that of a source.
func explainSource(ctx context.Context, c *control.Control, args []string, err error) error {
	if len(args) != 1 || !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if streams, _ := c.Streams(ctx, args[0]); streams != nil { // Otherwise err stands.
		return fault.Invalidf("%s is a source, and this needs one of its jobs: %s", args[0], strings.Join(streams, ", "))
	}
	return err
}

// eachStream calls do for the job with this name or, under a heading, for each job of the source.
func (a *app) eachStream(ctx context.Context, c *control.Control, name string, do func(job string) error) error {
	jobs, err := c.Expand(ctx, name)
	for _, job := range jobs {
		if job != name && !a.asJSON {
			a.say("== %s", job)
		}
		err = errors.Join(err, do(job))
	}
	return err
}

// triggerSource starts the first streams of a source. With --wait it also follows the runs that those start.
func (a *app) triggerSource(ctx context.Context, c *control.Control, streams []string, req control.TriggerRequest) error {
	var queue []control.Run
	var failures error
	for _, req.Job = range streams {
		r, err := c.Trigger(ctx, req)
		if failures = errors.Join(failures, err); err == nil {
			queue = append(queue, r)
		}
	}
	for ; len(queue) > 0 && ctx.Err() == nil; queue = queue[1:] {
		var ended control.Run
		failures = errors.Join(failures, a.followRun(ctx, c, queue[0], func(r control.Run) error {
			ended = r
			return runError(r)
		}))
		if a.wait {
			followers, err := c.WaitForFollowers(ctx, ended)
			queue, failures = append(queue, followers...), errors.Join(failures, err)
		}
	}
	return failures
}

// runsOfStreams is control.Runs for a filter whose job may be a source.
func runsOfStreams(ctx context.Context, c *control.Control, filter control.RunFilter) ([]control.Run, error) {
	streams, err := c.Streams(ctx, filter.Job)
	if err != nil || streams == nil {
		return c.Runs(ctx, filter)
	}
	all := []control.Run{}
	for _, filter.Job = range streams {
		runs, err := c.Runs(ctx, filter)
		if err != nil {
			return nil, err
		}
		all = append(all, runs...)
	}
	slices.SortStableFunc(all, func(a, b control.Run) int { return b.FireTime.Compare(a.FireTime) })
	return all, nil
}
