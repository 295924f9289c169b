package main

import (
	"context"

	"ferry/shared/base/collect"
	"ferry/shared/cloud/deployment"
	"ferry/shared/run"
	"ferry/shared/run/store"
)

func (s *scheduler) startRunners(ctx context.Context, work []store.Work) error {
	keys := collect.Map(work, func(w store.Work) run.Key { return w.Key })
	return s.invoke(ctx, s.deployment.Runner, "start a runner for", keys)
}

func (s *scheduler) notify(ctx context.Context, keys []run.Key) error {
	return s.invoke(ctx, s.deployment.OnComplete, "start oncomplete for", keys)
}

func (s *scheduler) invoke(ctx context.Context, function, what string, keys []run.Key) error {
	return s.each(ctx, keys, what, tableCalls, callTime, func(key run.Key) error {
		return deployment.Wake(ctx, s.lambda, function, key)
	})
}
