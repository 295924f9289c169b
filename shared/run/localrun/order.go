package localrun

import (
	"context"
	"iter"

	"ferry/shared/base/blob"
	"ferry/shared/job"
	"ferry/shared/jobfile"
	"ferry/shared/run/order"
)

// comparedRuns is how many of a job's latest runs that loaded a later time a run is compared with.
const comparedRuns = 10

// load gives a run whose definition no longer parses a job that writes nothing.
func (r *Run) load() order.Load {
	l := order.Load{ID: r.ID(), Job: &job.Job{}, Cyctime: r.Cyctime, Params: r.Params, Resumed: r.Result.Written > 0, Succeeded: r.Status == Succeeded}
	if file, err := jobfile.Parse(r.Definition, jobfile.Options{}); err == nil {
		l.Job = file.Job
	}
	return l
}

// latestFirst yields a job's runs with numbers above one, from the last.
func (s Store) latestFirst(ctx context.Context, job string, above int) iter.Seq2[*Run, error] {
	return func(yield func(*Run, error) bool) {
		number, err := s.lastNumber(ctx, job)
		if err != nil {
			yield(nil, err)
			return
		}
		for ; number > above; number-- {
			run := &Run{Job: job, Number: number}
			if version, err := blob.Load(ctx, s.Dir, run.key(), run); (err != nil || version != "") && !yield(run, err) {
				return
			}
		}
	}
}

// RiskToNewerRows says how a run would overwrite the rows of one for a later time, or returns "".
// No run has data from after now, so one that is for now can be older only by the dates that it was given.
func (s Store) RiskToNewerRows(ctx context.Context, run *Run, forNow bool) (string, error) {
	older, compared := run.load(), 0
	givenDate := order.IsGivenDate(ctx, older)
	if forNow && !givenDate {
		return "", nil
	}
	for other, err := range s.latestFirst(ctx, run.Job, 0) {
		if err != nil || compared == comparedRuns {
			return "", err
		}
		later := !forNow && other.Cyctime.After(run.Cyctime)
		if !later && !givenDate || other.Status != Succeeded && other.Result.Written == 0 {
			continue
		}
		newer := other.load()
		if harm := order.Harm(ctx, older, newer); harm != "" && (later || order.IsGivenEarlierDate(ctx, older, newer)) {
			return order.Risk(other.ID(), harm), nil
		}
		compared++
	}
	return "", nil
}

// ClearedBy returns the id of a later run that may have taken away a run's rows, or "".
func (s Store) ClearedBy(ctx context.Context, run *Run) (string, error) {
	own := run.load()
	for other, err := range s.latestFirst(ctx, run.Job, run.Number) {
		if err != nil {
			return "", err
		}
		if (other.Result.Pages > 0 || other.Status != Failed) && order.Clears(ctx, other.load(), own) {
			return other.ID(), nil
		}
	}
	return "", nil
}
