package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"ferry/shared/base/fault"
	"ferry/shared/base/gcpace"
	"ferry/shared/base/terminal"
	"ferry/shared/data/tally"
	"ferry/shared/jobfile"
	"ferry/shared/pipeline"
	"ferry/shared/run/localrun"
)

// localRunner is the call of ferry run.
type localRunner struct {
	*app
	resume bool
}

func newRunCommand(a *app) *cobra.Command {
	r := &localRunner{app: a}
	command := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a job file, or the streams of a source file, here and now",
		Example: `  ferry run devices.json
  ferry run devices.json --at 2027-01-01 --backfill -p site=north
  ferry run devices.json --resume
  ferry run shop.yaml --env prod --stream orders`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return r.runFile(command.Context(), args[0]) },
	}
	command.Flags().BoolVar(&r.resume, "resume", false, "take over the job's last run if it is unfinished, with the definition and times that it began with")
	command.Flags().BoolVar(&r.asJSON, "json", false, "end standard output with the result as one line of JSON")
	command.Flags().BoolVar(&r.dryRun, "dry-run", false, "do as ferry preview does: show the first rows and the columns that would be added or widened, and change nothing")
	return a.addFlags(command, append(localRunFlags, "yes")...)
}

// runReport is what ferry run and a local replay end with.
type runReport struct {
	Status localrun.Status `json:"status"`
	tally.Counts
	Error   string   `json:"error"`
	Job     string   `json:"job,omitempty"`
	Run     string   `json:"run,omitempty"`
	Cursor  string   `json:"cursor,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	Output  string   `json:"output,omitempty"`
	Seconds float64  `json:"seconds"`

	Failure fault.Explanation `json:"failure,omitzero"` // Error in parts.

	// Only in the total of a source.
	Source  string                     `json:"source,omitempty"`
	Streams map[string]localrun.Status `json:"streams,omitempty"`
}

func newRunReport(run *localrun.Run, result tally.Result) runReport {
	return runReport{Job: run.Job, Run: run.ID(), Counts: result.Counts, Cursor: result.Cursor, Notes: result.Notes, Output: result.Output}
}

func (r *localRunner) runFile(ctx context.Context, path string) error {
	switch {
	case r.dryRun && r.resume:
		return fault.Invalidf("--dry-run shows the start of a new run: leave out --resume")
	case r.dryRun:
		return r.preview(ctx, path, previewRows)
	}
	began := r.clock.Now()
	// An unfinished run has the parameters without which its file may not be valid.
	if name := jobfile.Name(path, jobfile.Options{Environment: r.flags.environment}); r.resume && name != "" {
		if report, err := r.resumeJob(ctx, name, path); report.Run != "" || err != nil {
			return r.printReport(report, began, err)
		}
	}
	from, err := r.readLocalFile(path)
	switch {
	case err != nil:
		return r.printReport(runReport{}, began, err)
	case len(from.selected) > 1:
		return r.runStreams(ctx, from)
	}
	report, err := r.runJob(ctx, from, from.selected[0], r.newParentLists(from, r.state()))
	return r.printReport(report, began, err)
}

// runJob first has lists fetch the job's parents, unless their streams have just run.
func (r *localRunner) runJob(ctx context.Context, from *localFile, file *jobfile.File, lists *parentLists) (runReport, error) {
	if r.resume && from.IsSource {
		if report, err := r.resumeJob(ctx, file.Job.Name, from.path); report.Run != "" || err != nil {
			return report, err
		}
	}
	asked := pipeline.Run{Job: file.Job, Cyctime: from.now, Params: from.params}
	if err := pipeline.CheckOverrides(ctx, asked, file.Defaults, r.localEnv(r.state(), nil)); err != nil {
		return runReport{Job: file.Job.Name}, err
	}
	if err := lists.fetch(ctx, file.Parent); err != nil {
		return runReport{Job: file.Job.Name}, err
	}
	run, local, err := r.startRun(ctx, from, file)
	if err != nil {
		return runReport{}, err
	}
	return r.runLocal(ctx, run, local)
}

// resumeJob returns an empty report if the job has no unfinished run.
func (r *localRunner) resumeJob(ctx context.Context, name, path string) (runReport, error) {
	run, local, err := r.resumeRun(ctx, name, path)
	if run == nil || err != nil {
		return runReport{}, err
	}
	return r.runLocal(ctx, run, local)
}

// runLocal executes a claimed run and stores how it ended.
func (a *app) runLocal(ctx context.Context, run *localrun.Run, local *localJob) (runReport, error) {
	result, err := a.work(ctx, run, local, nil)
	return newRunReport(run, result), cmp.Or(err, a.runs().End(context.WithoutCancel(ctx), run, result, err))
}

// work executes a claimed run to its end, sitting out long waits. An interrupt commits what has been read.
func (a *app) work(ctx context.Context, run *localrun.Run, local *localJob, replay *pipeline.Replay) (tally.Result, error) {
	gcpace.Start()
	env := a.localEnv(a.state(), local.credentials)
	env.Stop = ctx.Done()
	if terminal.Is(a.stderr) && local.job.Sync != nil && local.job.Sync.Writer.MySQL != nil {
		env.Progress = func(result tally.Result) { fmt.Fprintf(a.stderr, "\x1b[K%s\r", result.Counts) }
		defer fmt.Fprint(a.stderr, "\x1b[K")
	}
	result := run.Result
	for {
		var err error
		result, err = pipeline.Execute(context.WithoutCancel(ctx), pipeline.Run{
			Job: local.job, ID: run.ID(), Claim: a.runs().SinkClaim(run),
			Cyctime: run.Cyctime, Backfill: run.Backfill, Known: result, Replay: replay, AcceptedRemoval: run.AcceptedRemoval,
		}, env)
		if wait, ok := errors.AsType[*fault.Wait](err); ok {
			a.tell("%s", wait)
			if a.clock.Sleep(ctx, wait.Until.Sub(a.clock.Now())) != nil {
				err = pipeline.ErrStopped
			} else if err = a.runs().Reclaim(ctx, run); err == nil {
				continue
			}
		}
		if errors.Is(err, pipeline.ErrStopped) && replay == nil {
			err = errors.New("interrupted: what was read is committed, and `ferry run --resume` goes on from there")
		}
		return result, fault.CauseFirst(a.redactor.Error(err))
	}
}

// printReport prints the outcome of a run and returns the error for the exit status.
func (a *app) printReport(report runReport, began time.Time, failure error) error {
	elapsed := a.clock.Now().Sub(began).Round(time.Millisecond)
	report.Status, report.Seconds = localrun.Succeeded, elapsed.Seconds()
	if failure != nil {
		report.Status, report.Error = localrun.Failed, a.redactor.String(failure.Error())
		report.Failure = fault.Explain(a.redactor.Error(failure))
	}
	a.printNotes(report.Run, report.Notes, report.Dirty > 0 && failure == nil)
	if a.asJSON {
		return errors.Join(failure, a.printJSON(report))
	}
	if report.Output != "" {
		a.say("%s", report.Output)
	}
	if report.Run != "" {
		a.tell("%s %s in %s: %s", report.Run, report.Status, elapsed, report.Counts)
	}
	return failure
}
