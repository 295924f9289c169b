package main

import (
	"context"
	"io"
	"log/slog"
	"time"

	"ferry/shared/base/secret"
	"ferry/shared/data/tally"
	"ferry/shared/pipeline"
	"ferry/shared/run"
	"ferry/shared/run/runlog"
)

const flushLimit = 5 * time.Second

// runLogger logs one claim twice, with credentials masked: as JSON for CloudWatch and as text in the run's own log.
type runLogger struct {
	*slog.Logger
	function *slog.Logger // CloudWatch alone.
	file     *runlog.Writer
	redactor *secret.Redactor
	replay   bool

	counts tally.Counts // As last logged, and when.
	at     time.Time
}

func newRunLogger(r *run.Run, env pipeline.Env, out io.Writer) *runLogger {
	options := &slog.HandlerOptions{ReplaceAttr: func(groups []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.TimeKey && len(groups) == 0 {
			return slog.Time(slog.TimeKey, env.Clock.Now().UTC())
		}
		return env.Redactor.ReplaceAttr(groups, attr)
	}}
	j := &runLogger{file: runlog.NewWriter(env.Files, r.ID, r.Fence), redactor: env.Redactor, replay: r.Replay != nil, counts: r.Result.Counts}
	j.function = slog.New(slog.NewJSONHandler(out, options)).With("owner", r.Owner, "job", r.Job(), "run", r.ID)
	j.Logger = slog.New(slog.NewMultiHandler(j.function.Handler(), slog.NewTextHandler(j.file, options)))
	return j
}

// Write adds what a job prints to the run's log.
func (j *runLogger) Write(text []byte) (int, error) {
	_, err := io.WriteString(j.file, j.redactor.String(string(text)))
	return len(text), err
}

// flush never fails a run.
func (j *runLogger) flush(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, flushLimit)
	defer cancel()
	if err := j.file.Flush(ctx); err != nil {
		j.function.Warn("the run's log is incomplete", "error", err)
	}
}

func (j *runLogger) started(r *run.Run) {
	what := "started"
	if j.replay {
		what = "replaying dirty records"
	} else if r.Fence > 1 {
		what = "resumed"
	}
	j.Info(what, "trigger", r.Trigger, "cyctime", r.Cyctime, "attempt", r.Attempt, "invocation", r.Fence)
}

// progress logs new counts, twice a minute at most.
func (j *runLogger) progress(result tally.Result, now time.Time) {
	if result.Counts != j.counts && now.Sub(j.at) >= 30*time.Second {
		j.counts, j.at = result.Counts, now
		j.Info("progress", counts(result.Counts)...)
	}
}

func (j *runLogger) settled(r *run.Run) {
	state, why, prefix := r.State, r.Error, ""
	if j.replay && r.Replay == nil {
		state, why, prefix = r.Replayed.State, r.Replayed.Error, "replay "
	}
	var attrs []any
	if !r.OneShot {
		attrs = counts(r.Result.Counts)
	}
	if state.Ended() {
		for _, note := range r.Result.Notes {
			j.Warn(note)
		}
	}
	switch state {
	case run.Running:
		j.Info(r.Reason, attrs...)
	case run.Succeeded:
		j.Info(prefix+string(state), attrs...)
	case run.Retrying:
		j.Warn("the attempt failed", append(attrs, "error", why, "next", r.Reason)...)
	default:
		j.Error(prefix+string(state), append(attrs, "error", why)...)
	}
}

func counts(c tally.Counts) []any {
	return []any{
		"read", c.Read, "written", c.Written, "dirty", c.Dirty, "filtered", c.Filtered, "pages", c.Pages,
		"inserted", c.Inserted, "updated", c.Updated, "unchanged", c.Unchanged, "deleted", c.Deleted, "restored", c.Restored,
	}
}
