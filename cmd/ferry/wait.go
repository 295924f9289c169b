package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"ferry/shared/operate/control"
	"ferry/shared/run"
)

// followRun prints the id of a run that was just queued and, if asked, waits for it. The outcome is the exit status.
func (a *app) followRun(ctx context.Context, c *control.Control, r control.Run, outcome func(control.Run) error) error {
	if !a.asJSON {
		a.say("%s", r.ID)
	}
	var failure error
	if a.wait {
		var err error
		if r, err = a.waitForRun(ctx, c, r.ID); err != nil {
			return err
		}
		failure = outcome(r)
		a.printNotes(r.ID, r.Notes, r.Dirty > 0 && failure == nil)
		if r.Output != "" && !a.asJSON {
			a.say("%s", r.Output)
		}
	}
	if a.asJSON {
		return errors.Join(failure, a.printJSON(r))
	}
	return failure
}

func (a *app) printNotes(id string, notes []string, pointToDirty bool) {
	for _, note := range notes {
		a.tell("note: %s", note)
	}
	if pointToDirty {
		a.tell("note: see the dirty records with `ferry dirty %s`", id)
	}
}

func (a *app) waitForRun(ctx context.Context, c *control.Control, id string) (control.Run, error) {
	bar := progress{out: a.stderr}
	defer bar.close()
	return c.Wait(ctx, id, func(r control.Run) {
		caption := r.Status()
		if r.Read > 0 || r.Pages > 0 {
			caption += fmt.Sprint(": ", r.Counts)
		}
		if !r.State.Ended() && r.Reason != "" {
			caption += " (" + r.Remark() + ")"
		}
		bar.show(r.Read, r.Total, caption)
	})
}

func runError(r control.Run) error {
	if r.State == run.Succeeded {
		return nil
	}
	return fmt.Errorf("%s %s: %s", r.ID, r.State, r.Error)
}

// followBackfill is followRun for a backfill.
func (a *app) followBackfill(ctx context.Context, c *control.Control, b control.Backfill) error {
	if !a.asJSON {
		a.say("%s", b.ID)
	}
	var failure error
	if a.wait {
		var err error
		if b, err = a.waitForBackfill(ctx, c, b.ID); err != nil {
			return err
		}
		failure = backfillError(b)
	} else {
		a.tell("Runs: %d. Follow them with `ferry result --wait %s`", b.Runs, b.ID)
	}
	if a.asJSON {
		return errors.Join(failure, a.printJSON(b))
	}
	return failure
}

func (a *app) waitForBackfill(ctx context.Context, c *control.Control, id string) (control.Backfill, error) {
	bar := progress{out: a.stderr}
	defer bar.close()
	return c.WaitBackfill(ctx, id, func(b control.Backfill) { bar.show(int64(b.Done), int64(b.Runs), b.Tally()) })
}

func backfillError(b control.Backfill) error {
	if b.State == run.Succeeded {
		return nil
	}
	return fmt.Errorf("%s %s: %s\n%s", b.ID, b.State, cmp.Or(b.Error, b.Tally()), cmp.Or(b.Remedy, "Go on with `ferry resume "+b.ID+"`"))
}
