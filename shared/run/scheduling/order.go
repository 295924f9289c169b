package scheduling

import (
	"context"
	"time"

	"ferry/shared/base/fault"
	"ferry/shared/data/dirty"
	"ferry/shared/job"
	"ferry/shared/jobfile"
	"ferry/shared/run"
	"ferry/shared/run/order"
)

// comparedRuns is how many of the latest runs, and of the next after its own, a run is compared with.
// They differ when the table's name has a date in it.
const comparedRuns = 10

// loads describes runs to package order. It reads each definition once.
type loads struct {
	*Engine
	jobs map[string]*job.Job // By definition.
}

func (e *Engine) loads() loads { return loads{e, map[string]*job.Job{}} }

// jobOf gives a definition that is lost or invalid a job that writes nothing: its runs can only fail.
func jobOf(key run.Key, text []byte) *job.Job {
	file, err := jobfile.Parse(text, jobfile.Options{Name: key.Job()})
	if err != nil {
		return &job.Job{}
	}
	return file.Job
}

func (l loads) of(ctx context.Context, r *run.Run) (order.Load, error) {
	if l.jobs[r.Definition] == nil {
		text, err := l.Definition(ctx, r.Owner, r.Job(), r.Definition)
		if err != nil && !fault.IsPermanent(err) {
			return order.Load{}, err
		}
		l.jobs[r.Definition] = jobOf(r.Key, text)
	}
	return order.Load{
		ID: r.ID, Job: l.jobs[r.Definition], Cyctime: r.Cyctime, Params: r.Params, Literals: r.Literals,
		Resumed: r.Result.Written > 0, Succeeded: r.State == run.Succeeded,
	}, nil
}

func (l loads) pair(ctx context.Context, a, b *run.Run) (first, second order.Load, err error) {
	if first, err = l.of(ctx, a); err == nil {
		second, err = l.of(ctx, b)
	}
	return first, second, err
}

// RiskToNewerRows says how a run would overwrite the rows of one for a later time, or returns "".
// The run need not be stored, so that a command can ask before it makes one.
func (e *Engine) RiskToNewerRows(ctx context.Context, r *run.Run) (string, error) {
	l := e.loads()
	risk, more, err := l.compareWithNewer(ctx, r, r.Cyctime, true)
	if more {
		risk, _, err = l.compareWithNewer(ctx, r, r.Cyctime, false)
	}
	if risk != "" || err != nil || len(r.Params) == 0 {
		return risk, err
	}
	own, err := l.of(ctx, r)
	if err == nil && order.IsGivenDate(ctx, own) {
		risk, _, err = l.compareWithNewer(ctx, r, time.Time{}, true)
	}
	return risk, err
}

// compareWithNewer looks among the runs with a cyctime after since. It reports more if it found no risk and left runs unread.
// It stops at a past time that the run's backfill has yet to load, since that will put newer rows back.
func (l loads) compareWithNewer(ctx context.Context, r *run.Run, since time.Time, latestFirst bool) (risk string, more bool, err error) {
	compared := 0
	for other, err := range l.RunsAfter(ctx, r.Owner, r.Job(), since, latestFirst) {
		if err != nil {
			return "", false, err
		}
		if r.Parallel > 0 && other.Cause == r.Cause && !other.State.Ended() && other.Cyctime.Before(other.Created) {
			break
		}
		if !other.LoadedAfter(since) {
			continue
		}
		older, newer, err := l.pair(ctx, r, other)
		if err != nil {
			return "", false, err
		}
		isNewer := other.LoadedAfter(r.Cyctime) || order.IsGivenEarlierDate(ctx, older, newer)
		if harm := order.Harm(ctx, older, newer); isNewer && harm != "" {
			return order.Risk(other.ID, harm), false, nil
		}
		if compared++; compared == comparedRuns {
			return "", true, nil
		}
	}
	return "", false, nil
}

// ClearedBy returns the id of a run that may have taken away r's rows since r began, or "".
func (e *Engine) ClearedBy(ctx context.Context, r *run.Run) (string, error) {
	if may, err := e.mayHaveCleared(ctx, r.Key); !may {
		return "", err
	}
	l := e.loads()
	for other, err := range e.AllRuns(ctx, r.Owner, r.Job()) {
		if err != nil {
			return "", err
		}
		// Its ending rather than its start, which a retry does not renew.
		if other.ID == r.ID || other.Started.IsZero() || other.State.Ended() && !other.Ended.After(r.Started) {
			continue
		}
		later, own, err := l.pair(ctx, other, r)
		if err != nil {
			return "", err
		}
		if order.Clears(ctx, later, own) {
			return other.ID, nil
		}
	}
	return "", nil
}

// mayHaveCleared reports whether any definition of key's job takes rows away. A job has far fewer of those than runs.
func (e *Engine) mayHaveCleared(ctx context.Context, key run.Key) (bool, error) {
	for text, err := range e.Definitions(ctx, key.Owner, key.Job()) {
		if err != nil && !fault.IsPermanent(err) {
			return false, err
		}
		if order.MayClear(jobOf(key, text)) {
			return true, nil
		}
	}
	return false, nil
}

// keepInOrder has new runs take turns although their job allows overlap, if one that ended last could undo a later one.
func (e *Engine) keepInOrder(ctx context.Context, runs ...*run.Run) error {
	l := e.loads()
	for _, r := range runs {
		if !r.Overlaps() || r.Stream || r.OneShot {
			continue
		}
		own, err := l.of(ctx, r)
		if err != nil {
			return err
		}
		if order.CanUndoLater(ctx, own) {
			r.Policy.Overlap = job.OverlapQueue
		}
	}
	return nil
}

// overtaken returns the obstacle of a run or a replay that would undo what a later run has done, or nil.
func (e *Engine) overtaken(ctx context.Context, r *run.Run) (*run.Obstacle, error) {
	switch {
	case r.Replay != nil && !r.Replay.Overwrite:
		other, err := e.ClearedBy(ctx, r)
		if other == "" {
			return nil, err
		}
		return &run.Obstacle{Reason: dirty.Superseded(r.ID, other, "--overwrite").Error(), Blocks: true}, nil
	case r.ChecksOrder():
		risk, err := e.RiskToNewerRows(ctx, r)
		if risk == "" {
			return nil, err
		}
		return r.BehindNewer(risk), nil
	}
	return nil, nil
}
