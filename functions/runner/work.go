package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"ferry/shared/base/blob"
	"ferry/shared/base/fault"
	"ferry/shared/base/secret"
	"ferry/shared/cloud/deployment"
	"ferry/shared/cloud/metric"
	"ferry/shared/data/tally"
	"ferry/shared/jobfile"
	"ferry/shared/pipeline"
	"ferry/shared/run"
	"ferry/shared/sink"
)

const (
	settleTries = 4
	outageWait  = 30 * time.Second
)

// newEnv returns the surroundings of an owner's job, without a log.
func (r *runner) newEnv(owner string) pipeline.Env {
	cfg := r.asOwner(owner)
	return pipeline.Env{
		Clock: r.clock, Redactor: &secret.Redactor{}, Hosted: true,
		Secrets: r.deployment.Secrets(cfg, owner), Files: r.deployment.Files(cfg, owner), RDSToken: deployment.RDSToken(cfg),
	}
}

// work does what it can of a claimed run and records the outcome. It returns nil if the run was taken over.
func (s *invocation) work(ctx context.Context, r *run.Run, token string) (*run.Run, error) {
	env := s.newEnv(r.Owner)
	log := newRunLogger(r, env, s.out)
	env.Log, env.Stdout = log.Logger, log
	log.started(r)

	working, h := s.startHeartbeat(ctx, r, token, log)
	env.Stop, env.Progress = h.stopped, h.report
	result, outcome := s.perform(working, r, token, env)
	// Settling works out what an interruption means: a cancel, a timeout, a takeover or just more to do.
	if outcome != nil && (working.Err() != nil || errors.Is(outcome, pipeline.ErrStopped) || errors.Is(outcome, fault.ErrFenced)) {
		outcome = run.ErrUnfinished
	}
	outcome = env.Redactor.Error(outcome)
	seen := h.finish()

	// The log is stored first, so that whoever sees the run end has all of it.
	if seen.Settle(token, result, outcome, s.clock.Now()) == nil {
		log.settled(seen)
	}
	log.flush(ctx)
	settled, err := s.settle(ctx, r.Key, token, result, outcome)
	if errors.Is(err, fault.ErrFenced) {
		log.Warn("another runner has the run now, so this one's outcome does not count")
		log.flush(ctx)
		return nil, nil
	}
	if err == nil && settled.State == run.Failed && r.Replay == nil {
		s.count(metric.RunsFailed)
	}
	return settled, err
}

// settle outlasts a short outage of the table, since a one-shot run's outcome is known nowhere else.
func (s *invocation) settle(ctx context.Context, key run.Key, token string, result tally.Result, outcome error) (*run.Run, error) {
	for try := 1; ; try++ {
		r, err := s.store.Settle(ctx, key, token, result, outcome)
		if err == nil || errors.Is(err, fault.ErrFenced) || try == settleTries || s.clock.Sleep(ctx, time.Second) != nil {
			return r, err
		}
	}
}

func (s *invocation) perform(ctx context.Context, r *run.Run, token string, env pipeline.Env) (tally.Result, error) {
	claim := pipeline.Run{
		ID: r.ID, Claim: sink.Claim{
			Job: r.Job(), LoadID: r.LoadID, Fence: r.Fence, Checkpoints: s.store.Checkpoints(r.Key, token), HistoryDays: s.deployment.HistoryDays,
		},
		Params: r.Params, Backfill: r.Trigger == run.ByBackfill, Known: r.Result, AcceptedRemoval: r.AcceptedRemoval,
	}
	definition := r.Definition
	if r.Replay != nil {
		definition, claim.Replay = r.Replay.Definition, &pipeline.Replay{ID: r.Replay.ID, Overwrite: r.Replay.Overwrite}
	}
	text, err := s.definition(ctx, r, definition)
	if fault.IsPermanent(err) {
		return r.Result, err
	}
	if err == nil {
		if claim.Literals, err = run.RevealCredentials(ctx, env.Files, r.Literals, r.Hidden, env.Redactor); errors.Is(err, blob.ErrNotFound) {
			return r.Result, fault.Permanent(err)
		}
	}
	if err != nil {
		return r.Result, &fault.Wait{Until: s.clock.Now().Add(outageWait), Reason: err.Error()}
	}
	file, err := jobfile.Parse(text, jobfile.Options{Name: r.Job()})
	if err != nil {
		return r.Result, fault.Permanent(fmt.Errorf("read the stored job: %w", err))
	}
	claim.Job, claim.Cyctime = file.Job, r.Cyctime.In(file.Job.Zone)
	claim.Job.Name = r.Job()
	if claim.Job.Function != nil {
		return s.callFunction(ctx, r.Owner, claim, env)
	}
	return s.execute(ctx, claim, env)
}

// definition returns a stored text of a run's job. Those never change, so a warm runner keeps the small ones.
func (r *runner) definition(ctx context.Context, of *run.Run, id string) (text []byte, err error) {
	const maxTexts, maxSize = 1000, 16 << 10
	key := run.Key{Owner: of.Owner, ID: id}
	if text = r.texts[key]; text == nil {
		text, err = r.store.Definition(ctx, of.Owner, of.Job(), id)
	}
	if err == nil && len(text) <= maxSize && len(r.texts) < maxTexts {
		r.texts[key] = text
	}
	return text, err
}
