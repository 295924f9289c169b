package pipeline

import (
	"context"
	"errors"
	"fmt"

	"ferry/shared/base/blob"
	"ferry/shared/base/fault"
	"ferry/shared/data/keyset"
)

// latestLoad names the one load of a job that may delete some rows for their absence. An earlier one that is
// resumed has not seen the records that came since, and would delete their rows.
type latestLoad struct {
	blob.Versioned
	LoadID string `json:"loadId"`
	Run    string `json:"run"`
}

// latestKey is empty if the job deletes nothing for its absence.
func (j *resolvedJob) latestKey() string {
	deletes := j.deletes()
	if deletes == nil || deletes.Partial {
		return ""
	}
	rows := keyset.Hash(tableIdentity(j.sync.Writer, j.params) + "\n" + j.params.Show(deletes.Where))
	return fmt.Sprintf("state/deletes/%s/%016x.json", blob.Segment(j.run.Job.Name), rows)
}

// claimLatest makes a new load the latest, and fails one that goes on after a later one has written.
func (l *loader) claimLatest(ctx context.Context, isNew bool) error {
	key := l.latestKey()
	if key == "" {
		return nil
	}
	var latest latestLoad
	if _, err := blob.Load(ctx, l.env.Files, key, &latest); err != nil || latest.LoadID == l.run.Claim.LoadID {
		return err
	}
	if isNew {
		if err := l.holdScopeBefore(ctx, latest.LoadID); err != nil {
			return err
		}
		return blob.Save(ctx, l.env.Files, key, latestLoad{LoadID: l.run.Claim.LoadID, Run: l.run.ID})
	}
	if latest.Run == "" {
		return fault.Permanent(errors.New("a later run has loaded the table, and this one would delete the rows that are new since it began: start a new run"))
	}
	return fault.Permanent(fmt.Errorf("the later run %s has written to the table, and this one would delete its new rows: go on with that run, or start a new one", latest.Run))
}

// releaseLatest removes the name of a load that has finished.
func (j *resolvedJob) releaseLatest(ctx context.Context) {
	if key := j.latestKey(); key != "" {
		if err := j.env.Files.Delete(ctx, key); err != nil {
			j.env.Log.Warn("a small file remains, which the next run will replace", "file", key, "error", err)
		}
	}
}
