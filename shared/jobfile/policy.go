package jobfile

import (
	"cmp"
	"time"

	"ferry/shared/job"
)

type policyKeys struct {
	Retries    *int           `key:"retries" doc:"How many more attempts follow a failed one. Default: 2, but 0 for sql and function, which would start over."`
	RetryDelay *time.Duration `key:"retryDelay" doc:"The wait before the first retry. It doubles after each. Default: 1m."`
	Timeout    time.Duration  `key:"timeout" doc:"How long one attempt may take, across invocations. Default: no limit."`
	Overlap    job.Overlap    `key:"overlap" enum:"queue|skip|allow" doc:"For a run that comes due while another is unfinished. Default: queue."`
	CatchUp    *time.Duration `key:"catchUp" doc:"How far back missed fire times are still run. Default: 7d."`
	LateAfter  time.Duration  `key:"lateAfter" doc:"How long after its fire time a run is late. Default: until the next one, from an hour to a day."`
	DependsOn  []string       `key:"dependsOn" doc:"Jobs whose runs in the same period must succeed first."`
	After      []string       `key:"after" doc:"Jobs whose every success starts this one."`
}

func (p *parser) policy(keys *policyKeys) job.Policy {
	for _, names := range [][]string{keys.DependsOn, keys.After} {
		for i, name := range names {
			p.checkName(&names[i], name)
			if name == p.file.Job.Name {
				p.reject(&names[i], "a job cannot wait for itself: name another job")
			}
		}
	}
	retries := 0
	if p.spec.Job != nil {
		retries = 2
	}
	return job.Policy{
		Retries:    valueOr(keys.Retries, retries),
		RetryDelay: valueOr(keys.RetryDelay, time.Minute),
		Timeout:    keys.Timeout,
		Overlap:    cmp.Or(keys.Overlap, job.OverlapQueue),
		CatchUp:    valueOr(keys.CatchUp, 7*24*time.Hour),
		LateAfter:  keys.LateAfter,
		DependsOn:  keys.DependsOn,
		After:      keys.After,
	}
}

func valueOr[T any](given *T, otherwise T) T {
	return *cmp.Or(given, &otherwise)
}
