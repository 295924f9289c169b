package main

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/data/incremental"
	"ferry/shared/data/state"
	"ferry/shared/job"
	"ferry/shared/jobfile"
	"ferry/shared/operate/control"
)

type cursorFlags struct {
	set, slice string
	reset      bool
}

func newCursorCommand(a *app) *cobra.Command {
	var flags cursorFlags
	command := &cobra.Command{
		Use:   "cursor JOB | FILE",
		Short: "Show, reset or set an incremental job's cursor",
		Long: `Show, reset or set an incremental job's cursor. A name is a deployed job.
The path of a job file is that job as ferry run runs it, with no AWS account.`,
		Example: `  ferry cursor orders
  ferry cursor orders.json --reset
  ferry cursor orders --set 2027-01-01T00:00:00Z
  ferry cursor orders --slice shop.id=7 --reset`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("set") && flags.set == "" {
				return fault.Invalidf("--set has no value: to go back to the start value, use --reset")
			}
			if info, err := os.Stat(args[0]); err == nil && !info.IsDir() {
				from, err := a.loadLocalFile(args[0], &a.flags, nil)
				if err != nil {
					return err
				}
				jobs := collect.Map(from.selected, func(file *jobfile.File) *job.Job { return file.Job })
				return a.cursors(command.Context(), state.NewCursors(a.state()), jobs, flags)
			}
			return a.onDeployment(func(ctx context.Context, c *control.Control, args []string) error {
				if a.flags.environment+a.flags.stream != "" {
					return fault.Invalidf("--env and --stream are for a file: give a deployed stream by its job's name, as `ferry jobs` lists it")
				}
				names, err := c.Expand(ctx, args[0])
				jobs := make([]*job.Job, len(names))
				for i := 0; i < len(names) && err == nil; i++ {
					jobs[i], _, err = c.Definition(ctx, names[i])
				}
				if err != nil {
					return err
				}
				return a.cursors(ctx, c.Cursors(), jobs, flags)
			})(command, args)
		},
	}
	command.Flags().BoolVar(&flags.reset, "reset", false, "send the job back to its start value")
	command.Flags().StringVar(&flags.set, "set", "", "move the cursor to a `value`, written as the API writes the field")
	command.Flags().StringVar(&flags.slice, "slice", "", "show or change only the slices with these `values`")
	command.MarkFlagsMutuallyExclusive("reset", "set")
	return a.addFlags(command, "env", "stream", "state-dir", "json")
}

// cursors is cursor for the incremental ones among the jobs of a source.
func (a *app) cursors(ctx context.Context, cursors *state.Cursors, jobs []*job.Job, flags cursorFlags) (err error) {
	withCursor := slices.DeleteFunc(slices.Clone(jobs), func(j *job.Job) bool { return j.Sync == nil || j.Sync.Reader.Incremental == nil })
	switch {
	case len(jobs) == 1:
		return a.cursor(ctx, cursors, jobs[0], flags)
	case len(withCursor) == 0:
		return fault.Invalidf(`%s has no cursor: none of its streams has "incremental"`, jobs[0].Source)
	case len(withCursor) > 1 && flags.set+flags.slice != "":
		return fault.Invalidf("%s has %d cursors: name one stream", jobs[0].Source, len(withCursor))
	}
	for _, j := range withCursor {
		if !a.asJSON {
			a.tell("== %s", j.Name)
		}
		err = errors.Join(err, a.cursor(ctx, cursors, j, flags))
	}
	return err
}

func (a *app) cursor(ctx context.Context, cursors *state.Cursors, j *job.Job, flags cursorFlags) error {
	if j.Sync == nil || j.Sync.Reader.Incremental == nil {
		return fault.Invalidf(`%s has no cursor: its reader has no "incremental"`, j.Name)
	}
	err := checkCursorValue(j, flags.set)
	switch changes := flags.reset || flags.set != ""; {
	case err != nil:
	case changes && flags.slice != "":
		err = cursors.SetSlice(ctx, j.Name, flags.slice, flags.set, a.clock.Now())
	case changes:
		err = cursors.Set(ctx, j.Name, flags.set)
	}
	if err != nil {
		return err
	}
	cursor, err := cursors.Get(ctx, j.Name)
	if err != nil {
		return err
	}
	if bookmark, known := cursor.Slices[flags.slice]; known {
		cursor.Bookmark, cursor.Slices = bookmark, nil
	} else if flags.slice != "" {
		if cursor.Slices = cursor.Matching(flags.slice); len(cursor.Slices) == 0 {
			return fault.Invalidf("%s has no slice %q: `ferry cursor %[1]s` lists them", j.Name, flags.slice)
		}
	}
	return a.printCursor(j, cursor)
}

// checkCursorValue refuses a value that would fail every run, and take the place of a good one.
func checkCursorValue(j *job.Job, value string) error {
	spec := *j.Sync.Reader.Incremental
	if strings.Contains(spec.Lookback, "$") { // Only a run has the parameter's value.
		spec.Lookback = ""
	}
	follower, err := incremental.New(spec, j.Zone, false)
	if err == nil && value != "" && !follower.Reads(value) {
		return fault.Invalidf("%q is no value for the cursor of %s: give a time such as 2027-01-31T00:00:00Z, or a number for a counter", value, j.Name)
	}
	return nil // The next run reports a mistake in the job.
}

func (a *app) printCursor(j *job.Job, cursor state.Cursor) error {
	type slice struct {
		Name string `json:"slice"`
		state.Bookmark
	}
	var bookmarks []slice
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(cursor.Slices)) {
		bookmark := cursor.Slices[name]
		bookmarks = append(bookmarks, slice{name, bookmark})
		rows = append(rows, []string{name, cmp.Or(bookmark.Value, "start"), timeCell(bookmark.Updated.In(j.Zone)), bookmark.Error})
	}
	start := j.Sync.Reader.Incremental.Start
	switch {
	case a.asJSON:
		return a.printJSON(struct {
			Job string `json:"job"`
			state.Bookmark
			Start  string  `json:"start"`
			Slices []slice `json:"slices,omitempty"`
		}{j.Name, cursor.Bookmark, start, bookmarks})
	case rows != nil:
		return a.printTable([]string{"SLICE", "CURSOR", "LAST READ", "ERROR"}, rows)
	case cursor.Value == "":
		a.tell("%s is at its start value, %q", j.Name, start)
		return nil
	}
	a.say("%s", cursor.Value)
	if cursor.Run != "" {
		a.tell("moved by %s at %s", cursor.Run, timeCell(cursor.Updated.In(j.Zone)))
	}
	return nil
}
