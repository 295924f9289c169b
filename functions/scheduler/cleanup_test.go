package main

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"ferry/localstack/lambdas"
)

func TestOneSweepOfTheWeekStartsTheCleanup(t *testing.T) {
	f := newFixture(t, 0)
	var started atomic.Int32
	f.account.Lambda.Add(lambdas.Function{Name: functionName(f.deployment.Runner), Timeout: time.Minute, Handler: func(_ context.Context, payload []byte) ([]byte, error) {
		if string(payload) == `{"ferryTask":"clean"}` {
			started.Add(1)
		}
		return nil, nil
	}})
	sunday := time.Date(2027, 3, 7, 4, 17, 30, 0, time.UTC)
	for _, offset := range []time.Duration{-24 * time.Hour, -time.Minute, 0, time.Minute} {
		f.sweepAfter(sunday.Add(offset).Sub(f.clock.Now()))
		f.check(f.account.Lambda.Settle(t.Context()))
		f.Equal("whether it has started", started.Load() > 0, offset >= 0)
	}
	f.Equal("cleanups", started.Load(), int32(1))
}
