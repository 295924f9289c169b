package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"ferry/shared/base/fault"
	"ferry/shared/data/dirty"
	"ferry/shared/jobfile"
	"ferry/shared/operate/control"
	"ferry/shared/pipeline"
	"ferry/shared/run/localrun"
)

// startRun records a new run of one of a file's jobs.
func (a *app) startRun(ctx context.Context, from *localFile, file *jobfile.File) (*localrun.Run, *localJob, error) {
	local, err := a.localJob(from, file)
	if err != nil {
		return nil, nil, err
	}
	run := &localrun.Run{
		Job: local.job.Name, File: local.path, Environment: from.flags.environment, Definition: local.definition, Params: local.params,
		Cyctime: local.cyctime, Backfill: from.flags.backfill,
	}
	if !a.yes {
		if risk, err := a.runs().RiskToNewerRows(ctx, run, from.flags.at == ""); risk != "" {
			return nil, nil, fault.Invalid(&control.ConfirmationError{Risk: risk})
		} else if err != nil {
			return nil, nil, err
		}
	}
	return run, local, a.runs().Start(ctx, run)
}

// resumeRun claims a job's unfinished run, if it has one. Only the credentials come from the file as it is now.
func (a *app) resumeRun(ctx context.Context, name, path string) (*localrun.Run, *localJob, error) {
	run, err := a.runs().Unfinished(ctx, name)
	if run == nil {
		return nil, nil, err
	}
	local, err := a.rereadJob(run, path, a.flags)
	if err != nil {
		return nil, nil, err
	}
	frozen, err := jobfile.Parse(run.Definition, jobfile.Options{})
	if err != nil {
		return nil, nil, fmt.Errorf("the definition of %s: %w", run.ID(), err)
	}
	local.job = frozen.Job
	a.tell("resuming %s, for %s", run.ID(), run.Cyctime.Format(time.RFC3339))
	if !run.Froze(local.definition) || a.flags.at != "" && !local.cyctime.Equal(run.Cyctime) {
		a.tell("it keeps the definition, time and parameters that it began with; run without --resume to use the new ones")
	}
	return run, local, a.runs().Resume(ctx, run, a.yes)
}

func (a *app) endedRun(ctx context.Context, id string) (*localrun.Run, error) {
	run, err := a.runs().Get(ctx, id)
	if err == nil && run.Status == localrun.Running {
		return nil, fault.Invalidf("%s has not ended: wait for it or, if it was killed, finish it with `ferry run --resume %s`", id, run.File)
	}
	return run, err
}

// replayLocal loads a local run's dirty records by the job file as it is now, by default the one that the run came from.
func (a *app) replayLocal(ctx context.Context, id, path string, overwrite bool) error {
	began := a.clock.Now()
	run, err := a.endedRun(ctx, id)
	if err != nil {
		return err
	}
	frozen, err := jobfile.Parse(run.Definition, jobfile.Options{})
	if err != nil {
		return fmt.Errorf("the definition of %s: %w", id, err)
	}
	local, err := a.rereadJob(run, cmp.Or(path, run.File), jobFlags{zone: frozen.Job.Zone})
	if err != nil {
		return err
	}
	if !overwrite && run.Result.Dirty > 0 {
		if other, err := a.runs().ClearedBy(ctx, run); other != "" {
			return dirty.Superseded(id, other, "--overwrite")
		} else if err != nil {
			return err
		}
	}
	if err := a.runs().Claim(ctx, run); err != nil {
		return err
	}
	result, err := a.work(ctx, run, local, &pipeline.Replay{ID: rand.Text(), Overwrite: overwrite})
	saved := a.runs().Save(context.WithoutCancel(ctx), run, func(stored *localrun.Run) { stored.Result = result })
	if err = cmp.Or(err, saved); err == nil && result.Dirty > 0 {
		err = fmt.Errorf("%d of the %d records are still dirty: `ferry dirty %s` says why", result.Dirty, run.Result.Dirty, id)
	}
	if err == nil && run.Status == localrun.Failed {
		a.tell("the run itself had failed: finish it with `ferry run --resume %s`", run.File)
	}
	return a.printReport(newRunReport(run, result), began, err)
}
