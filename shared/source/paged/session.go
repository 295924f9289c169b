package paged

import (
	"log/slog"

	"ferry/shared/base/clock"
	"ferry/shared/base/secret"
	"ferry/shared/job"
	"ferry/shared/source"
	"ferry/shared/source/httpapi"
	"ferry/shared/source/reread"
)

// session is what all the listings of one source share.
type session struct {
	client     *httpapi.Client
	clock      clock.Clock
	redactor   *secret.Redactor
	throttle   *throttle
	log        *slog.Logger
	run        *reread.Run
	authParams []string // The parameters that the client adds to sign in.
	loadID     string
	preview    bool
}

func newSession(spec job.Reader, o source.Options) *session {
	return &session{
		client: o.Client, clock: o.Clock, redactor: o.Redactor, authParams: authParamNames(spec.Client),
		loadID: o.LoadID, preview: o.Preview, log: o.Log, run: reread.NewRun(spec, o), throttle: &throttle{tasks: newWorkers(), concurrency: newConcurrency(o.Requests)},
	}
}
