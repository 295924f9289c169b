package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ferry/shared/base/blob"
	"ferry/shared/base/fault"
	"ferry/shared/jobfile"
	"ferry/shared/pipeline"
	"ferry/shared/run/localrun"
)

// skipped is the status of a stream that did not run, since one that it follows failed.
const skipped localrun.Status = "skipped"

// runStreams runs every stream of a source. One that fails holds back only those that follow it.
func (r *localRunner) runStreams(ctx context.Context, from *localFile) error {
	total := runReport{Source: from.Name, Streams: map[string]localrun.Status{}}
	lists := r.newParentLists(from, r.state())
	var failures []error
	var unloaded []string // Their jobs.
	for _, file := range from.selected {
		if reason := reasonToSkip(ctx, file, unloaded); reason != "" {
			r.tell("%s skipped: %s", file.Job.Name, reason)
			total.Streams[file.Stream], unloaded = skipped, append(unloaded, file.Job.Name)
			continue
		}
		began := r.clock.Now()
		report, err := r.runJob(ctx, from, file, lists)
		report.Job, lists.fetched[file] = file.Job.Name, nil
		total.Counts, total.Streams[file.Stream] = total.Plus(report.Counts), localrun.Succeeded
		if err = r.printReport(report, began, err); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", file.Job.Name, err))
			total.Streams[file.Stream], unloaded = localrun.Failed, append(unloaded, file.Job.Name)
		}
	}
	if len(failures) == 0 && unloaded != nil {
		failures = append(failures, errors.New("interrupted: `ferry run --resume` runs the rest"))
	}
	if !r.asJSON {
		r.tell("%s: %d of %d streams succeeded in %s: %s",
			from.Name, len(from.selected)-len(unloaded), len(from.selected), r.clock.Now().Sub(from.now).Round(time.Millisecond), total.Counts)
		return errors.Join(failures...)
	}
	return r.printReport(total, from.now, errors.Join(failures...))
}

func reasonToSkip(ctx context.Context, file *jobfile.File, unloaded []string) string {
	upstream := slices.Concat(file.Job.Policy.After, file.Job.Policy.DependsOn)
	if file.Parent != nil {
		upstream = append(upstream, file.Parent.Job.Name)
	}
	if i := slices.IndexFunc(upstream, func(name string) bool { return slices.Contains(unloaded, name) }); i >= 0 {
		return upstream[i] + " did not succeed"
	}
	if ctx.Err() != nil {
		return "interrupted"
	}
	return ""
}

// parentLists fetches the records that a stream visits when the streams above it are not run. It loads no table of theirs.
type parentLists struct {
	*app
	from    *localFile
	files   blob.Store
	fetched map[*jobfile.File]error
}

func (a *app) newParentLists(from *localFile, files blob.Store) *parentLists {
	return &parentLists{app: a, from: from, files: files, fetched: map[*jobfile.File]error{}}
}

// fetch makes the list of a stream, and of each above it, once. The stream may be nil.
func (l *parentLists) fetch(ctx context.Context, file *jobfile.File) error {
	if err, done := l.fetched[file]; done || file == nil {
		return err
	}
	if err := l.fetch(ctx, file.Parent); err != nil {
		return err
	}
	local, err := l.localJob(l.from, file)
	if err == nil {
		err = l.sitOutWaits(ctx, func() error {
			return pipeline.List(ctx, local.previewRun(true), l.localEnv(l.files, local.credentials))
		})
	}
	if err != nil {
		err = fmt.Errorf("list the records of %s: %w", file.Stream, err)
	}
	l.fetched[file] = err
	return err
}

// sitOutWaits calls do again after each long pause that the API asks for.
func (a *app) sitOutWaits(ctx context.Context, do func() error) error {
	for {
		err := do()
		wait, ok := errors.AsType[*fault.Wait](err)
		if !ok {
			return err
		}
		a.tell("%s", wait)
		if err := a.clock.Sleep(ctx, wait.Until.Sub(a.clock.Now())); err != nil {
			return err
		}
	}
}

// inspect is eachJob for a command that prints what it finds. With several jobs, it says which one that is about.
func (a *app) inspect(ctx context.Context, path string, do func(*localJob, pipeline.Env) error) error {
	from, err := a.readLocalFile(path)
	if err != nil {
		return err
	}
	return a.eachJob(ctx, from, func(local *localJob, env pipeline.Env) error {
		if len(from.selected) > 1 && !a.asJSON {
			a.say("== %s", local.job.Name)
		}
		return do(local, env)
	})
}

// eachJob calls do for each selected job of a file, with the lists of its parents fetched, and joins the errors.
// It is for commands that change nothing, so those lists are not kept.
func (a *app) eachJob(ctx context.Context, from *localFile, do func(*localJob, pipeline.Env) error) error {
	if !slices.ContainsFunc(from.selected, func(file *jobfile.File) bool { return file.Parent != nil }) {
		return a.eachJobIn(ctx, from, a.state(), do)
	}
	return withScratch(func(scratch blob.Store) error {
		return a.eachJobIn(ctx, from, a.scratchState(scratch, "private/", "state/cursors/"), do)
	})
}

func (a *app) eachJobIn(ctx context.Context, from *localFile, files blob.Store, do func(*localJob, pipeline.Env) error) error {
	lists := a.newParentLists(from, files)
	var failures []error
	for _, file := range from.selected {
		local, err := a.localJob(from, file)
		if err == nil {
			err = lists.fetch(ctx, file.Parent)
		}
		if err == nil {
			err = do(local, a.localEnv(files, local.credentials))
		}
		if err != nil && len(from.selected) > 1 {
			err = fmt.Errorf("%s: %w", file.Job.Name, err)
		}
		if failures = append(failures, err); ctx.Err() != nil {
			break
		}
	}
	return errors.Join(failures...)
}
