package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ferry/shared/base/terminal"
	"ferry/shared/operate/control"
)

func newResultCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "result RUN | BACKFILL",
		Short: "Show a run's outcome, counts, parameters and notifications",
		Long:  "Show a run's outcome, counts, parameters and notifications, or a backfill's progress. A job's name stands for its latest run.",
		Args:  cobra.ExactArgs(1),
		RunE: a.onDeployment(func(ctx context.Context, c *control.Control, args []string) error {
			if control.IsBackfill(args[0]) {
				return a.backfillResult(ctx, c, args[0])
			}
			return a.eachStream(ctx, c, args[0], func(id string) error { return a.runResult(ctx, c, id) })
		}),
	}
	return a.addFlags(command, "wait", "json")
}

func (a *app) runResult(ctx context.Context, c *control.Control, id string) error {
	var failure error
	if a.wait {
		r, err := a.waitForRun(ctx, c, id)
		if err != nil {
			return err
		}
		id, failure = r.ID, runError(r)
	}
	r, err := c.Detail(ctx, id)
	if err != nil {
		return err
	}
	if a.asJSON {
		return errors.Join(failure, a.printJSON(r))
	}
	a.field("run", r.ID)
	a.field("state", r.Status())
	a.field("waiting", r.Reason)
	a.field("error", r.Error)
	a.field("advice", r.Advice)
	if r.JobVersion > 0 {
		a.field("job", fmt.Sprintf("%s, version %d", r.Job, r.JobVersion))
	}
	a.field("trigger", strings.TrimSpace(string(r.Trigger)+" "+r.Cause))
	a.field("cyctime", timeCell(r.Cyctime))
	if !r.Started.IsZero() {
		a.field("started", fmt.Sprintf("%s, took %s, attempt %d", timeCell(r.Started), r.Took(), r.Attempt))
	}
	if r.Pages > 0 || r.Read > 0 {
		a.field("records", fmt.Sprint(r.Counts))
	}
	a.field("cursor", r.Cursor)
	if replay := r.Replayed; replay != nil {
		a.field("replay", strings.TrimSpace(string(replay.State)+" "+replay.Error))
	}
	for _, note := range r.Notes {
		a.field("note", note)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Params)) {
		a.field("param", name+"="+r.Params[name])
	}
	a.notifications(r.Notifications)
	if r.Output != "" {
		a.say("\n%s", r.Output)
	}
	return failure
}

func (a *app) backfillResult(ctx context.Context, c *control.Control, id string) error {
	var failure error
	if a.wait {
		b, err := a.waitForBackfill(ctx, c, id)
		if err != nil {
			return err
		}
		failure = backfillError(b)
	}
	b, err := c.Backfill(ctx, id)
	if err != nil {
		return err
	}
	if a.asJSON {
		return errors.Join(failure, a.printJSON(b))
	}
	a.field("backfill", b.ID)
	a.field("state", string(b.State))
	a.field("error", b.Error)
	a.field("cyctimes", timeCell(b.From)+" to "+timeCell(b.To))
	a.field("runs", fmt.Sprintf("%d: %s", b.Runs, b.Tally()))
	a.field("records", fmt.Sprint(b.Counts))
	a.notifications(b.Notifications)
	return failure
}

// field prints a labelled line, unless it has no value.
func (a *app) field(label, value string) {
	if value != "" {
		a.say("%-9s %s", label, terminal.Line(value))
	}
}

func (a *app) notifications(list []control.Notification) {
	for _, n := range list {
		line := fmt.Sprintf("%s %v: %s", n.Channel, n.Occasions, n.Status)
		if n.Error != "" {
			line += fmt.Sprintf(" after attempt %d: %s", n.Attempts, n.Error)
		}
		a.field("notify", line)
	}
}
