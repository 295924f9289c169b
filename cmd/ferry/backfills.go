package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"ferry/shared/operate/control"
)

func newBackfillsCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "backfills [JOB]",
		Short: "List backfills and their progress, newest first",
		Args:  cobra.MaximumNArgs(1),
		RunE: a.onDeployment(func(ctx context.Context, c *control.Control, args []string) error {
			backfills := []control.Backfill{}
			jobs, err := c.Expand(ctx, strings.Join(args, ""))
			for i := 0; i < len(jobs) && err == nil; i++ {
				var found []control.Backfill
				found, err = c.Backfills(ctx, jobs[i])
				backfills = append(backfills, found...)
			}
			if err != nil {
				return err
			}
			return printList(a, backfills, []string{"BACKFILL", "STATE", "BIZDATES", "DONE", "RUNS"}, func(b control.Backfill) []string {
				return []string{b.ID, string(b.State), control.Bizdate(b.From) + " to " + control.Bizdate(b.To), fmt.Sprintf("%d/%d", b.Done, b.Runs), b.Tally()}
			})
		}),
	}
	return a.addFlags(command, "json")
}
