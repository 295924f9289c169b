package pipeline

import (
	"context"
	"time"

	"ferry/shared/base/blob"
)

// lastFullRead is when the last successful run that read from the start value began.
type lastFullRead struct {
	blob.Versioned
	At     time.Time `json:"at"`
	Source string    `json:"source"` // The request and table that it read.
}

// fullReadKey is the same for all a table's requests if each would delete the rows of the others. So when the
// edit of a filter is undone, the old cursor comes back with a full read, which brings back those rows.
func (j *resolvedJob) fullReadKey() string {
	name := j.cursors.source.ID
	if deletes := j.deletes(); deletes != nil && !deletes.Partial && deletes.Where == "" {
		name = j.cursors.source.Table
	}
	return "state/fullreads/" + blob.Segment(j.run.Job.Name) + "/" + blob.Segment(name) + ".json"
}

// decideFullRead says whether a new load of an incremental job leaves its cursor aside.
func (j *resolvedJob) decideFullRead(ctx context.Context) error {
	spec := j.sync.Reader.Incremental
	if j.fullRead = j.run.readsAll; j.fullRead || spec == nil || spec.FullRead == 0 || j.run.Backfill {
		return nil
	}
	var last lastFullRead
	_, err := blob.Load(ctx, j.env.Files, j.fullReadKey(), &last)
	j.fullRead = last.Source != j.cursors.source.ID || fullReadIsDue(last.At, j.env.Clock.Now(), spec.FullRead)
	return err
}

// fullReadIsDue allows for a late start, or a daily job with "1d" would read in full every other day.
func fullReadIsDue(last, now time.Time, every time.Duration) bool {
	return now.Sub(last) >= every-min(every/20, time.Hour) || last.After(now)
}

func (j *resolvedJob) saveFullRead(ctx context.Context, began time.Time) error {
	if began.IsZero() {
		return nil
	}
	return blob.Save(ctx, j.env.Files, j.fullReadKey(), lastFullRead{At: began, Source: j.cursors.source.ID})
}

// forgetFullRead makes a full read due until one succeeds.
func (j *resolvedJob) forgetFullRead(ctx context.Context) error {
	if j.sync.Reader.Incremental.FullRead == 0 {
		return nil
	}
	return blob.Save(ctx, j.env.Files, j.fullReadKey(), lastFullRead{})
}
