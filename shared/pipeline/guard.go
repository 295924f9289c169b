package pipeline

import (
	"cmp"
	"fmt"

	"ferry/shared/base/fault"
	"ferry/shared/source"
)

// A guard is a check that fails a run before it does harm. Those on the first pages are in prepare.go,
// and those that count the table's rows in shrink.go.

// guardCommit runs after each commit, and when a claim starts. It fails a run as soon as it has more dirty records than its job allows.
func (j *resolvedJob) guardCommit(c checkpoint) error {
	if limit := j.sync.Limit.Records; limit != nil && c.Dirty > *limit {
		return j.tooDirty(c, fmt.Sprintf("more than errorLimit.record allows (%d)", *limit))
	}
	return nil
}

// guardFinish runs when the source has ended, before anything is swapped or deleted and before a cursor moves.
func (j *resolvedJob) guardFinish(c checkpoint) error {
	return cmp.Or(j.checkDirtyShare(c), j.checkCursorField(c), j.checkFlagFields(c))
}

// checkWholeRead does not rely on a source to fail when it cannot confirm a read that it was asked to.
func (j *resolvedJob) checkWholeRead(outcome source.Outcome) error {
	if outcome.Status == source.Confirmed || !j.needsWholeRead() {
		return nil
	}
	return fault.Permanent(fmt.Errorf("the read may have missed records (%s), so nothing was swapped or deleted and the cursor stays: start a new run",
		cmp.Or(outcome.Reason, "nothing shows that it is whole")))
}

func (j *resolvedJob) checkDirtyShare(c checkpoint) error {
	fraction := j.sync.Limit.Fraction
	switch {
	case c.Read == 0:
		return nil
	case c.Dirty == c.Read:
		return j.tooDirty(c, "so nothing was loaded")
	case fraction != nil && float64(c.Dirty)/float64(c.Read) > *fraction:
		return j.tooDirty(c, fmt.Sprintf("more than errorLimit.percentage allows (%.6g%%)", *fraction*100))
	}
	return nil
}

func (j *resolvedJob) tooDirty(c checkpoint, reason string) error {
	finish := "ferry run FILE --resume"
	if j.env.Hosted {
		finish = "ferry retry " + j.run.ID
	}
	remedy := fmt.Sprintf("after a fix load them with `ferry replay %s`, and then finish the run with `%s`", j.run.ID, finish)
	kind := fault.DirtyRecords
	if j.spansRows {
		kind, remedy = "", "and after a fix start a new run"
	}
	return fault.Permanent(kind.Mark(fmt.Errorf("%d of the %d records read are dirty, %s; for one, %s; %w",
		c.Dirty, c.Read, reason, c.DirtyExample, fault.Remedy(fmt.Sprintf("see them with `ferry dirty %s`, %s", j.run.ID, remedy)))))
}
