package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"ferry/shared/base/blob"
	"ferry/shared/base/collect"
	"ferry/shared/base/secret"
	"ferry/shared/job"
	"ferry/shared/jobfile"
	"ferry/shared/operate/recording"
	"ferry/shared/pipeline"
)

// testReport is what ferry test found out about one job.
type testReport struct {
	File        string   `json:"file"`
	Job         string   `json:"job,omitempty"`
	Status      string   `json:"status"` // statusOK, statusFailed or statusInvalid.
	Requests    int      `json:"requests"`
	Rows        int      `json:"rows"`
	Differences []string `json:"differences,omitempty"`
}

// tester is the call of ferry test.
type tester struct {
	*app
	record bool

	docs []*jobfile.Document
}

func newTestCommand(a *app) *cobra.Command {
	t := &tester{app: a}
	command := &cobra.Command{
		Use:   "test PATH...",
		Short: "Run jobs against recorded replies, and show how their requests or rows have changed",
		Long: `Run jobs against recorded replies, with no API, credential or database. The exit status is 1 if
their requests or rows have changed. --record calls the API and keeps its replies beside each file,
without credentials. Neither writes to a table.`,
		Example: `  ferry test shop.yaml --record
  ferry test jobs/`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return t.testAll(command.Context(), args) },
	}
	flags := command.Flags()
	flags.BoolVar(&t.record, "record", false, "call the API, and keep its replies and the rows as what is right")
	flags.StringVar(&t.flags.at, "at", "", "the `time` to record for (default now)")
	a.addFlags(command, "tz", "param", "env", "stream", "state-dir", "json")
	command.MarkFlagsMutuallyExclusive("record", "stream")
	return command
}

func (t *tester) testAll(ctx context.Context, args []string) error {
	paths, err := jobfile.Find(args...)
	if err != nil {
		return err
	}
	if options, err := t.flags.options(); err == nil && t.record {
		for _, path := range paths { // Each recording keeps every -p value, and only a later file may show one to be a credential.
			_, _, _ = t.load(path, options, "") // testFile reports what is wrong.
		}
	}
	reports, counts := []testReport{}, map[string]int{}
	for _, path := range paths {
		found, err := t.testFile(ctx, path)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			found = []testReport{{File: path, Status: statusOf(err), Differences: []string{err.Error()}}}
		}
		for _, report := range found {
			report.Differences = collect.Map(report.Differences, t.redactor.String)
			if counts[report.Status]++; !t.asJSON {
				t.print(report)
			}
			reports = append(reports, report)
		}
	}
	if t.asJSON {
		err = t.printJSON(reports)
	} else if counts[statusFailed] > 0 && !t.record {
		t.tell("If a change is meant, record again with `ferry test --record`.")
	}
	return cmp.Or(worstOf(counts), errors.Join(err, t.flags.checkEnvironment(t.docs...)))
}

func (t *tester) print(r testReport) {
	if r.Job == "" {
		t.say("%-7s %s", r.Status, r.File)
	} else {
		t.say("%-7s %s (requests %d, rows %d)", r.Status, r.Job, r.Requests, r.Rows)
	}
	for _, line := range r.Differences {
		t.say("        %s", line)
	}
}

func (t *tester) testFile(ctx context.Context, path string) ([]testReport, error) {
	options, err := t.flags.options()
	if err != nil {
		return nil, err
	}
	place := recording.Path(path, options.Environment)
	recorded, missing := recording.Open(place)
	if missing == nil && !t.record { // It has the zone and the parameters without which the file may not be valid.
		options.Params = collect.Merge(recorded.Params, options.Params)
		options.DefaultZone, _ = jobfile.ParseZone(recorded.Zone) // A zone with no name leaves this machine's.
	}
	doc, selected, err := t.load(path, options, t.flags.stream)
	if err != nil {
		return nil, err
	}
	t.docs = append(t.docs, doc)
	var jobs []*job.Job
	for _, file := range doc.Jobs {
		if file.Job.Sync != nil { // The others read no API.
			jobs = append(jobs, file.Job)
		}
	}
	switch {
	case jobs == nil:
		return nil, nil
	case t.record:
		return t.recordFile(ctx, path, place, jobs, options)
	case missing != nil:
		return nil, missing
	}
	outcomes, err := t.replay(ctx, recorded, jobs)
	var reports []testReport
	for _, outcome := range outcomes {
		if slices.ContainsFunc(selected, func(file *jobfile.File) bool { return file.Job.Name == outcome.Name }) {
			reports = append(reports, newTestReport(path, outcome, recorded.Differences(outcome)))
		}
	}
	for _, old := range recorded.Jobs {
		if t.flags.stream == "" && !slices.ContainsFunc(jobs, func(j *job.Job) bool { return j.Name == old.Name }) {
			reports = append(reports, testReport{File: path, Job: old.Name, Status: statusFailed, Differences: []string{"it is recorded, and no longer in the file"}})
		}
	}
	return reports, err
}

func newTestReport(path string, outcome recording.Outcome, differences []string) testReport {
	report := testReport{File: path, Job: outcome.Name, Status: statusOK, Requests: len(outcome.Exchanges), Rows: len(outcome.Rows), Differences: differences}
	if differences != nil {
		report.Status = statusFailed
	}
	return report
}

func (t *tester) recordFile(ctx context.Context, path, place string, jobs []*job.Job, options jobfile.Options) ([]testReport, error) {
	header := recording.Header{Zone: jobs[0].Zone.String(), Params: map[string]string{}}
	for name, value := range options.Params {
		if header.Params[name] = value; t.redactor.String(value) != value {
			header.Params[name] = "${secret:" + name + "}" // A test has a stand-in for any secret.
		}
	}
	var err error
	if header.At, err = t.flags.cyctime(t.clock.Now().Truncate(time.Second), jobs[0].Zone); err != nil {
		return nil, err
	}
	var recorded *recording.Recording
	err = withScratch(func(scratch blob.Store) (err error) {
		own := *t.app
		own.redactor = t.fileRedactor()
		env := own.localEnv(t.scratchState(scratch, "private/"), nil)
		recorded, err = recording.Record(ctx, jobs, header, env)
		return err
	})
	if err != nil {
		return nil, err
	}
	outcomes, err := t.replay(ctx, recorded, jobs)
	if err != nil {
		return nil, err
	}
	var reports []testReport
	for i, outcome := range outcomes {
		if outcome.Failure != nil {
			return nil, fmt.Errorf("%s does not run against its own recording, as when a request has a random value: %w", outcome.Name, outcome.Failure)
		}
		recorded.Jobs[i], reports = &outcome.Job, append(reports, newTestReport(path, outcome, nil))
	}
	t.tell("recorded %s", place)
	return reports, recorded.Save(place)
}

func (t *tester) replay(ctx context.Context, recorded *recording.Recording, jobs []*job.Job) (outcomes []recording.Outcome, err error) {
	err = withScratch(func(scratch blob.Store) error {
		env := pipeline.Env{Redactor: t.fileRedactor(), Files: scratch, Log: slog.New(slog.DiscardHandler)}
		for _, j := range jobs {
			outcomes = append(outcomes, recorded.Replay(ctx, j, env))
		}
		return nil
	})
	return outcomes, err
}

// fileRedactor knows only the credentials of the file at hand. Those of another could change what is recorded of this one.
func (t *tester) fileRedactor() *secret.Redactor {
	redactor := new(secret.Redactor)
	for _, file := range t.docs[len(t.docs)-1].Jobs {
		redactor.Add(file.Credentials()...)
	}
	return redactor
}
