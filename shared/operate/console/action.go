package console

import (
	"context"
	"fmt"
	"strings"

	"ferry/shared/operate/control"
)

// previewedRuns is how many of a backfill's runs its preview lists.
const previewedRuns = 100

// action does what a command does.
type action struct {
	verb string

	// do returns the id of the job, run or backfill to show next, and what to say there.
	do        func(ctx context.Context, c *control.Control, f *form) (next, said string, err error)
	preview   func(v *visit, f *form) error // If set, it adds to the form what the action would do.
	makesRuns bool                          // Doing it twice makes twice as many.
}

var actions = map[string]action{
	"trigger":  {verb: "Trigger", do: trigger, preview: previewTrigger, makesRuns: true},
	"backfill": {verb: "Backfill", do: backfill, preview: previewBackfill, makesRuns: true},
	"retry":    {verb: "Retry", do: retry, preview: previewRetry},
	"rollback": {verb: "Roll back", do: rollback, preview: previewRollback},
	"secret":   {verb: "Replace a secret", do: replaceSecret, preview: previewSecrets},
	"replay":   {verb: "Replay", do: replay},
	"cancel":   {verb: "Cancel", do: cancel},
	"pause":    {verb: "Pause", do: pause},
	"resume":   {verb: "Resume", do: resume},
}

func trigger(ctx context.Context, c *control.Control, f *form) (string, string, error) {
	if streams, err := c.FirstStreams(ctx, f.ID); err != nil {
		return "", "", err
	} else if streams != nil {
		return triggerSource(ctx, c, f, streams)
	}
	params, err := f.params()
	if err != nil {
		return "", "", err
	}
	r, err := c.Trigger(ctx, control.TriggerRequest{Job: f.ID, At: strings.TrimSpace(f.Get("at")), Params: params, Force: f.On("force"), Yes: f.accepted(acceptRisks)})
	return r.ID, "The run was created.", err
}

// triggerSource counts as done once one stream has started, so that sending the form again does not start that one twice.
func triggerSource(ctx context.Context, c *control.Control, f *form, streams []string) (string, string, error) {
	var started []string
	for _, name := range streams {
		switch _, err := c.Trigger(ctx, control.TriggerRequest{Job: name}); {
		case err == nil:
			started = append(started, name)
			c.Approve = func([]string) error { return nil } // A run for now has no risk, and the form's question is answered.
		case started == nil:
			return "", "", err
		default:
			c.Warn(fmt.Sprintf("%s was not started: %v", name, err))
		}
	}
	return f.ID, "Started " + strings.Join(started, ", ") + ".", nil
}

func previewTrigger(v *visit, f *form) (err error) {
	f.Streams, err = v.control.FirstStreams(v.Context(), f.ID)
	return err
}

func retry(ctx context.Context, c *control.Control, f *form) (string, string, error) {
	r, err := c.Retry(ctx, f.ID, control.RetryOptions{Afresh: f.On("afresh"), Force: f.On("force"), Yes: f.On("shrink") || f.accepted(acceptRisks)})
	return r.ID, "The run was queued again.", err
}

func previewRetry(v *visit, f *form) error {
	r, err := v.control.Run(v.Context(), f.ID)
	if r.StoppedByShrink {
		f.Shrink = r.Failure.Cause
	}
	return err
}

func replay(ctx context.Context, c *control.Control, f *form) (string, string, error) {
	r, err := c.Replay(ctx, f.ID, f.On("overwrite"))
	return r.ID, "The replay was queued.", err
}

func cancel(ctx context.Context, c *control.Control, f *form) (string, string, error) {
	cancelled, err := c.Cancel(ctx, f.ID)
	return f.ID, "Cancelling " + strings.Join(cancelled, ", ") + ".", err
}

func pause(ctx context.Context, c *control.Control, f *form) (string, string, error) {
	return f.ID, f.ID + " was paused.", setPaused(ctx, c, f.ID, true)
}

// setPaused takes the name of a job or of a source.
func setPaused(ctx context.Context, c *control.Control, name string, paused bool) error {
	names, err := c.Expand(ctx, name)
	for i := 0; i < len(names) && err == nil; i++ {
		_, err = c.SetPaused(ctx, names[i], paused)
	}
	return err
}

func resume(ctx context.Context, c *control.Control, f *form) (string, string, error) {
	if f.IsBackfill() {
		_, err := c.ResumeBackfill(ctx, f.ID, f.On("shrink") || f.accepted(acceptRisks))
		return f.ID, "The backfill was resumed.", err
	}
	return f.ID, f.ID + " was resumed.", setPaused(ctx, c, f.ID, false)
}

func backfill(ctx context.Context, c *control.Control, f *form) (string, string, error) {
	req, err := f.backfillRequest()
	if err != nil {
		return "", "", err
	}
	b, err := c.StartBackfill(ctx, req)
	if b.Runs == 0 {
		return f.ID, "Nothing in that range needed a backfill.", err
	}
	return b.ID, fmt.Sprintf("The backfill was started, for %s to %s.", req.From, req.To), err
}

func previewBackfill(v *visit, f *form) error {
	if !f.On("from") && !f.On("preview") {
		return nil
	}
	req, err := f.backfillRequest()
	if err != nil {
		return err
	}
	plan, err := v.control.PreviewBackfill(v.Context(), req)
	f.Previewed, f.Runs, f.Planned = err == nil, len(plan.Runs), plan.Runs[:min(len(plan.Runs), previewedRuns)]
	if warnings := v.takeWarnings(); f.Questions == nil {
		f.ask(warnings, plan.Risks)
	}
	return err
}

func rollback(ctx context.Context, c *control.Control, f *form) (string, string, error) {
	version, err := f.number("version", "Version")
	if err == nil {
		_, _, err = c.Rollback(ctx, f.ID, version, false)
	}
	return f.ID, fmt.Sprintf("The job is as it was in version %d. Trigger it to load the table now.", version), err
}

func previewRollback(v *visit, f *form) error {
	version, err := f.number("version", "Version")
	if err == nil {
		f.Changes, _, err = v.control.Rollback(v.Context(), f.ID, version, true)
	}
	return err
}

func replaceSecret(ctx context.Context, c *control.Control, f *form) (string, string, error) {
	err := c.ReplaceSecretOf(ctx, f.Job(), f.Get("name"), strings.ReplaceAll(f.secret, "\r\n", "\n"), f.accepted(acceptRisks))
	return f.ID, "The secret was replaced. Each run uses it from its next attempt, so retry those that have failed.", err
}

func previewSecrets(v *visit, f *form) (err error) {
	f.Secrets, err = v.control.SecretsOf(v.Context(), f.Job())
	if len(f.Secrets) == 1 {
		f.Set("name", f.Secrets[0].Name)
	}
	return err
}
