package main

import (
	"context"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"ferry/shared/data/dirty"
	"ferry/shared/operate/control"
	"ferry/shared/run/localrun"
)

func newDirtyCommand(a *app) *cobra.Command {
	var all bool
	show := func(records iter.Seq2[dirty.Record, error]) error {
		if all {
			return a.printDirtyRecords(records)
		}
		groups, err := dirty.Summarize(records)
		if err != nil {
			return err
		}
		if a.asJSON {
			return a.printJSON(groups)
		}
		return dirty.WriteSummary(a.stdout, groups)
	}
	command := &cobra.Command{
		Use:   "dirty RUN",
		Short: "Show a run's dirty records by column and cause",
		Long: `Show a run's dirty records by column and cause, with examples. A deployed job's name stands
for its latest run. The id of a local run works too, with no AWS account.`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if isLocalRun(args[0]) {
				r, err := a.endedRun(command.Context(), args[0])
				if err != nil {
					return err
				}
				return show(dirty.Read(command.Context(), a.state(), r.Result.DirtyLog))
			}
			return a.onDeployment(func(ctx context.Context, c *control.Control, args []string) error {
				r, records, err := c.Dirty(ctx, args[0])
				if err != nil {
					return err
				}
				if !r.State.Ended() {
					a.tell("%s is %s, so this may change", r.ID, r.Status())
				}
				return show(records)
			})(command, args)
		},
	}
	command.Flags().BoolVar(&all, "all", false, "print every record instead, as one line of JSON each")
	return a.addFlags(command, "state-dir", "json")
}

func isLocalRun(id string) bool { return localrun.IsID(id) && !strings.Contains(id, "@") }

func (a *app) printDirtyRecords(records iter.Seq2[dirty.Record, error]) error {
	for record, err := range records {
		if err == nil {
			err = a.printJSON(record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
