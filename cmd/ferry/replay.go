package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"ferry/shared/base/fault"
	"ferry/shared/operate/control"
	"ferry/shared/run"
)

func newReplayCommand(a *app) *cobra.Command {
	var (
		path      string
		overwrite bool
	)
	command := &cobra.Command{
		Use:   "replay RUN",
		Short: "Load a run's dirty records again, without calling the API",
		Long: `Load a run's dirty records by the job and the table as they are now, without calling the API.
Each is loaded once; those that still do not fit stay dirty. A deployed job's name stands for
its latest run. The id of a local run works too, with no AWS account.`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if isLocalRun(args[0]) {
				return a.replayLocal(command.Context(), args[0], path, overwrite)
			}
			if path != "" {
				return fault.Invalidf("--job is for a local run: for a deployed one, `ferry apply %s` first", path)
			}
			return a.onDeployment(func(ctx context.Context, c *control.Control, args []string) error {
				r, err := c.Replay(ctx, args[0], overwrite)
				if err != nil {
					return err
				}
				return a.followRun(ctx, c, r, a.replayError)
			})(command, args)
		},
	}
	command.Flags().BoolVar(&overwrite, "overwrite", false, "also overwrite rows that may be newer")
	command.Flags().StringVar(&path, "job", "", "for a local run, the job `file` (default the one that it ran)")
	return a.addFlags(command, "state-dir", "wait", "json")
}

func (a *app) replayError(r control.Run) error {
	switch {
	case r.Replayed == nil:
		return fmt.Errorf("%s was started afresh before its replay could be judged", r.ID)
	case r.Replayed.State != run.Succeeded:
		return fmt.Errorf("the replay of %s %s: %s", r.ID, r.Replayed.State, r.Replayed.Error)
	case r.Dirty > 0:
		return fmt.Errorf("%d records are still dirty: `ferry dirty %s` says why", r.Dirty, r.ID)
	case r.State != run.Succeeded:
		a.tell("note: the dirty records are loaded, but the run itself is unfinished: go on with `ferry retry %s`", r.ID)
	}
	return nil
}
