package control

import (
	"context"
	"errors"
	"slices"

	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/run"
)

// Cancel stops a run or a backfill or, given a job's or a source's name, all of its own that are unfinished. It returns
// their ids. A run that a runner is working on ends a little later, and keeps what it has committed.
func (c *Control) Cancel(ctx context.Context, id string) (cancelled []string, err error) {
	keys := []run.Key{c.key(id)}
	if c.key(id).IsJob() {
		if keys, err = c.unfinishedOfAll(ctx, id); err != nil {
			return nil, err
		}
	}
	defer c.wake(ctx, keys...)
	var failures error
	for _, key := range keys {
		if key.IsBackfill() {
			_, err = c.store.CancelBackfill(ctx, key)
		} else {
			_, err = c.store.Cancel(ctx, key)
		}
		if err == nil {
			cancelled = append(cancelled, key.ID)
		}
		failures = errors.Join(failures, err)
	}
	return cancelled, failures
}

// unfinishedOfAll takes the name of a job or of a source.
func (c *Control) unfinishedOfAll(ctx context.Context, name string) (keys []run.Key, err error) {
	jobs, err := c.Expand(ctx, name)
	for i := 0; i < len(jobs) && err == nil; i++ {
		var more []run.Key
		more, err = c.unfinished(ctx, jobs[i])
		keys = append(keys, more...)
	}
	if err == nil && len(keys) == 0 {
		err = fault.Invalidf("%s has no unfinished run to cancel", name)
	}
	return keys, err
}

// unfinished returns a job's backfills, then its other runs from the last in the queue, so that none gains a turn.
func (c *Control) unfinished(ctx context.Context, name string) ([]run.Key, error) {
	if err := c.checkKnown(ctx, name); err != nil {
		return nil, err
	}
	backfills, err := c.store.Backfills(ctx, c.Owner, name)
	if err != nil {
		return nil, err
	}
	var keys []run.Key
	for _, b := range backfills {
		if b.State == run.Running {
			keys = append(keys, b.Key)
		}
	}
	runs, err := c.store.Unfinished(ctx, c.Owner, name)
	for _, r := range slices.Backward(runs) {
		if !slices.Contains(keys, c.key(r.Cause)) {
			keys = append(keys, r.Key)
		}
	}
	return keys, err
}

// RetryOptions are how an ended run is run again.
type RetryOptions struct {
	Afresh bool // From the first page, not from its checkpoint.
	Force  bool // Without waiting for other jobs.
	Yes    bool // Even if it may overwrite newer rows, or remove more rows than maxShrink allows.
}

// Retry queues an ended run again, with the definition and parameters that it always had.
// A run that is between two attempts makes the next one now.
func (c *Control) Retry(ctx context.Context, id string, o RetryOptions) (Run, error) {
	r, err := c.find(ctx, id)
	if err != nil {
		return Run{}, err
	}
	def, err := c.definition(ctx, r.Job(), r.Definition)
	if err != nil {
		return Run{}, err
	}
	how := run.Retry{Afresh: o.Afresh, Force: o.Force, Yes: o.Yes}
	// A trial on this copy keeps the user from being asked to confirm what would then be refused.
	if err := r.Retry(how, c.Clock.Now()); err != nil {
		return Run{}, err
	}
	if err := c.checkRerun(ctx, def.Job, []*run.Run{r}, o.Yes); err != nil {
		return Run{}, err
	}
	r, err = c.store.Retry(ctx, r.Key, how)
	return c.changed(ctx, r, err)
}

// checkRerun is what must hold before runs of one definition, oldest first, are run again.
func (c *Control) checkRerun(ctx context.Context, j *job.Job, runs []*run.Run, yes bool) error {
	if len(runs) == 0 {
		return nil
	}
	first := runs[0]
	for _, r := range runs {
		if err := c.checkRowsKept(ctx, j, r); err != nil {
			return err
		}
	}
	alone := *first
	alone.Parallel = 0 // Its backfill is about to change, so nothing rests on the other runs.
	risks, err := c.risksToNewerRows(ctx, &alone)
	if err != nil {
		return err
	}
	if advice := c.editAdvice(ctx, first); advice != "" {
		c.Warn(advice)
	}
	if i := slices.IndexFunc(runs, func(r *run.Run) bool { return r.Shrink != nil }); i >= 0 && !yes {
		c.warn("maxShrink stopped %s, and will again unless the source has recovered: %s", runs[i].ID, c.Wording.of(AcceptShrink))
	}
	return c.confirm(yes, risks...)
}

// Replay queues a load of an ended run's dirty records by the job as it is now, without calling the API.
// Unless overwrite is set, it leaves alone the rows that may be newer.
func (c *Control) Replay(ctx context.Context, id string, overwrite bool) (Run, error) {
	r, err := c.find(ctx, id)
	if err != nil {
		return Run{}, err
	}
	if !overwrite && r.Result.Dirty > 0 {
		if err := c.checkNotReloaded(ctx, r); err != nil {
			return Run{}, err
		}
	}
	r, err = c.store.Replay(ctx, r.Key, overwrite)
	return c.changed(ctx, r, err)
}
