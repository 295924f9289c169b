package pipeline

import (
	"context"
	"errors"

	"ferry/shared/base/fault"
	"ferry/shared/data/tally"
	"ferry/shared/sink/sqljob"
)

// ErrStopped means that the run committed what it had when Env.Stop closed, and is unfinished.
var ErrStopped = errors.New("the run stopped before its end")

// Execute works on a sync or SQL job until it ends or must pause. A nil error means that the
// run succeeded. ErrStopped and *fault.Wait ask for another claim; fault.ErrFenced means that
// there already is one; any other error fails the attempt. The result is good in every case.
func Execute(ctx context.Context, run Run, env Env) (tally.Result, error) {
	result, err := execute(ctx, run, env)
	return result, env.Redactor.Error(err)
}

func execute(ctx context.Context, run Run, env Env) (tally.Result, error) {
	j, err := resolve(ctx, run, env)
	switch {
	case err != nil:
		return run.Known, err
	case run.Job.Sync != nil:
		result, err := j.executeSync(ctx)
		if j.interrupted(err) {
			err = ErrStopped
		}
		return result, err
	case run.Job.SQL == nil:
		return run.Known, fault.Invalidf("job %s invokes a Lambda function, so it runs only in a deployment: use `ferry apply` and `ferry trigger`", run.Job.Name)
	case j.stopped():
		return run.Known, ErrStopped
	}
	output, err := sqljob.Run(ctx, *run.Job.SQL, j.databaseOptions())
	if j.interrupted(err) {
		err = errors.New("interrupted: the statement under way was stopped, and those before it have taken effect")
	}
	return tally.Result{Output: env.Redactor.String(output)}, err
}

// Unfinished reports whether an error from Execute only asks for another claim.
func Unfinished(err error) bool {
	_, waits := errors.AsType[*fault.Wait](err)
	return waits || errors.Is(err, ErrStopped)
}

func (j *resolvedJob) stopped() bool {
	select {
	case <-j.env.Stop:
		return true
	default:
		return false
	}
}

// interrupt is Stop where that means Ctrl-C. In Lambda it means that time is short, and a statement under way may still end.
func (j *resolvedJob) interrupt() <-chan struct{} {
	if j.env.Hosted {
		return nil
	}
	return j.env.Stop
}

// interrupted reports whether Ctrl-C has ended one of the job's own statements with this error.
func (j *resolvedJob) interrupted(err error) bool {
	return !j.env.Hosted && j.stopped() && errors.Is(err, context.Canceled)
}
