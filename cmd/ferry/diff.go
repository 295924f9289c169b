package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"ferry/shared/pipeline"
)

func newDiffCommand(a *app) *cobra.Command {
	var examples int
	command := &cobra.Command{
		Use:   "diff FILE",
		Short: "Read the whole source and list the rows that are missing, stale or extra in the table, writing nothing",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.inspect(command.Context(), args[0], func(local *localJob, env pipeline.Env) error {
				diff, err := pipeline.Diff(command.Context(), local.previewRun(a.flags.backfill), env, examples)
				if err != nil {
					return err
				}
				if diff.Count() > 0 {
					err = fmt.Errorf("table %s differs from its source", diff.Table)
				}
				if a.asJSON {
					return errors.Join(err, a.printJSON(struct {
						Job string `json:"job"`
						pipeline.DiffResult
					}{local.job.Name, diff}))
				}
				a.printDiff(diff)
				return err
			})
		},
	}
	command.Flags().IntVarP(&examples, "examples", "n", 5, "the most examples to show of each kind")
	return a.addFlags(command, append(localRunFlags, "json")...)
}

func (a *app) printDiff(diff pipeline.DiffResult) {
	a.say("%s: read %d, missing %d, stale %d, extra %d, dirty %d", diff.Table, diff.Read, diff.Missing.Count, diff.Stale.Count, diff.Extra.Count, diff.Dirty.Count)
	show := func(kind string, lines []string) {
		for _, line := range lines {
			a.say("%s: %s", kind, line)
		}
	}
	show("missing", diff.Missing.Examples)
	show("stale", diff.Stale.Examples)
	show("extra", diff.Extra.Examples)
	show("dirty", diff.Dirty.Examples)
	show("note", diff.Notes)
}
