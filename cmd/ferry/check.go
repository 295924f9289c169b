package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"ferry/shared/base/fault"
	"ferry/shared/jobfile"
	"ferry/shared/pipeline"
)

// The statuses of a checked file.
const (
	statusOK      = "ok"
	statusInvalid = "invalid"
	statusFailed  = "failed" // It is valid, but --connect found that a run would fail.
)

func statusOf(failure error) string {
	if fault.IsInvalid(failure) {
		return statusInvalid
	}
	return statusFailed
}

// worstOf returns the error for the exit status, given how many files have been reported with each status.
func worstOf(counts map[string]int) error {
	switch {
	case counts[statusInvalid] > 0:
		return fault.Invalid(errReported)
	case counts[statusFailed] > 0:
		return errReported
	}
	return nil
}

// checkReport is what ferry check found out about one file.
type checkReport struct {
	File     string            `json:"file"`
	Status   string            `json:"status"`
	Name     string            `json:"name,omitempty"`
	Streams  []string          `json:"streams,omitempty"` // The jobs of a source.
	Dialect  string            `json:"dialect,omitempty"`
	Awaits   []string          `json:"awaits,omitempty"`
	Problems []jobfile.Problem `json:"problems,omitempty"`
	Warnings []jobfile.Problem `json:"warnings,omitempty"`
	Findings []string          `json:"findings,omitempty"`
	Error    string            `json:"error,omitempty"` // One that has no place in the file.
}

// checker checks one job file after another.
type checker struct {
	*app
	connect, strict bool

	names jobNames
	valid []*jobfile.Document
}

func newCheckCommand(a *app) *cobra.Command {
	c := &checker{app: a, names: jobNames{}}
	command := &cobra.Command{
		Use:   "check PATH...",
		Short: "Say which job files run as they are, and why the others do not",
		Long:  "Say which job files run as they are, and why the others do not. A PATH is a file or a folder of them.",
		Example: `  ferry check jobs/
  ferry check devices.json --connect -p site=north`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return c.checkAll(command.Context(), args) },
	}
	command.Flags().BoolVar(&c.connect, "connect", false, "also try the API, the table, its columns and keys, and the grants, writing nothing")
	command.Flags().BoolVar(&c.strict, "strict", false, "count a file with a warning as invalid")
	command.Flags().BoolVar(&c.asJSON, "json", false, "print the reports as JSON")
	return a.addFlags(command, localRunFlags...)
}

func (c *checker) checkAll(ctx context.Context, args []string) error {
	options, err := c.flags.options()
	if err != nil {
		return err
	}
	paths, err := jobfile.Find(args...)
	if err != nil {
		return err
	}
	var reports []checkReport
	counts := map[string]int{}
	for _, path := range paths {
		if err := ctx.Err(); err != nil {
			return err
		}
		report := c.check(ctx, path, options)
		reports = append(reports, report)
		if counts[report.Status]++; !c.asJSON {
			c.print(report)
		}
	}
	if c.asJSON {
		if err := c.printJSON(reports); err != nil {
			return err
		}
	} else if len(paths) > 1 {
		c.say("%d of %d jobs can run as they are", counts[statusOK], len(paths))
	}
	return cmp.Or(worstOf(counts), c.flags.checkEnvironment(c.valid...))
}

func (c *checker) check(ctx context.Context, path string, options jobfile.Options) checkReport {
	report := checkReport{File: path, Status: statusOK}
	doc, selected, err := c.load(path, options, c.flags.stream)
	if err == nil {
		c.valid = append(c.valid, doc)
		report.Name, report.Dialect, report.Awaits, report.Warnings = doc.Name, selected[0].Dialect, selected[0].Awaits, doc.Warnings
		for _, file := range selected {
			if doc.IsSource {
				report.Dialect, report.Streams = "source", append(report.Streams, file.Job.Name)
			}
		}
		err = c.names.claim(path, selected)
	}
	if err == nil && options.Environment == "" {
		err = c.checkEnvironments(path, options, doc)
	}
	if err == nil && c.strict && len(doc.Warnings) > 0 {
		err = fault.Invalidf("--strict allows no warning: do as each says")
	}
	if err == nil && c.connect {
		report.Findings, err = c.connectAll(ctx, path)
	}
	if err == nil {
		return report
	}
	report.Status = statusOf(err)
	if report.Problems, _ = errors.AsType[jobfile.Problems](err); report.Problems == nil {
		report.Error = c.redactor.String(err.Error())
	}
	return report
}

// checkEnvironments finds a mistake in an environment before the day on which it is applied.
func (c *checker) checkEnvironments(path string, options jobfile.Options, doc *jobfile.Document) error {
	for _, options.Environment = range doc.Environments {
		if _, _, err := c.load(path, options, ""); err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) connectAll(ctx context.Context, path string) (findings []string, err error) {
	flags := c.flags
	if len(c.valid[len(c.valid)-1].Environments) == 0 {
		flags.environment = "" // It is meant for other files of the folder.
	}
	from, err := c.loadLocalFile(path, &flags, nil)
	if err != nil {
		return nil, err
	}
	err = c.eachJob(ctx, from, func(local *localJob, env pipeline.Env) error {
		found, err := pipeline.Connect(ctx, local.previewRun(flags.backfill), env)
		for _, finding := range found {
			if from.IsSource {
				finding = local.job.Name + ": " + finding
			}
			findings = append(findings, finding)
		}
		return err
	})
	return findings, err
}

func (c *checker) print(r checkReport) {
	about := ""
	if r.Streams != nil {
		about = fmt.Sprintf(" (source %s: %s)", r.Name, strings.Join(r.Streams, ", "))
	} else if r.Name != "" {
		about = fmt.Sprintf(" (%s job %s)", r.Dialect, r.Name)
	}
	c.say("%-7s %s%s", r.Status, r.File, about)
	if r.Awaits != nil {
		c.say("        each run must be given: %s", strings.Join(r.Awaits, ", "))
	}
	for _, finding := range r.Findings {
		c.say("        %s", finding)
	}
	for _, warning := range r.Warnings {
		c.tell("warning: %s", warning)
	}
	for _, problem := range r.Problems {
		c.tell("%s", problem)
	}
	if r.Error != "" {
		c.tell("%s: %s", r.File, r.Error)
	}
}
