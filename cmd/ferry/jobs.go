package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"ferry/shared/base/terminal"
	"ferry/shared/operate/control"
)

// recentRuns is how many of a job's runs --json shows.
const recentRuns = 5

func newJobsCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "jobs [PATTERN]",
		Short:   "List jobs, with their health and next fire times",
		Long:    "List jobs, with their health and next fire times. In a pattern, % is any text and ? is one character.",
		Example: "  ferry jobs 'orders%'",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.onDeployment(func(ctx context.Context, c *control.Control, args []string) error {
			jobs, err := c.Jobs(ctx, strings.Join(args, ""), recentRuns)
			if err != nil {
				return err
			}
			return printList(a, jobs, []string{"JOB", "HEALTH", "STARTS", "ZONE", "NEXT", "LAST RUN", "REMARK"}, jobRow)
		}),
	}
	return a.addFlags(command, "json")
}

func jobRow(j control.Job) []string {
	next, last, said := timeCell(j.Next), "-", j.Remark()
	if j.Paused {
		next = "paused"
	}
	if len(j.Recent) > 0 {
		last = j.Recent[0].Status()
	}
	return []string{j.Name, string(j.Health), terminal.Cut(j.Starts(), 48), j.Zone, next, last, terminal.Cut(said, remarkLength)}
}
