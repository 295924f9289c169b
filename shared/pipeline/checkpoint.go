package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"ferry/shared/base/blob"
	"ferry/shared/base/fault"
	"ferry/shared/base/terminal"
	"ferry/shared/data/dirty"
	"ferry/shared/data/state"
	"ferry/shared/data/tally"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/sink/mysql"
)

// A checkpoint and a run's record must stay small, whatever the API gives cause to say.
const (
	maxNotes      = 20
	maxNoteLength = 1000
)

// checkpoint is all that a later claim needs to go on. It commits with the rows.
// Copies share their slices, so those are replaced and never changed in place.
type checkpoint struct {
	blob.Versioned
	tally.Result
	Position json.RawMessage `json:"position,omitempty"`
	Fields   fields          `json:"fields"`
	Cursor   cursor          `json:"cursor,omitzero"`
	Set      state.Set       `json:"set,omitzero"`
	Visits   visits          `json:"visits,omitzero"`
	Keys     keyLogs         `json:"keys,omitzero"`
	Journal  journal         `json:"journal,omitzero"`
	Replay   replayProgress  `json:"replay,omitzero"`

	// SealedPosition stands for a Position that holds a credential, as a next link may in its path and a slice in its values.
	SealedPosition []byte `json:"sealedPosition,omitempty"`

	SecondRead      bool      `json:"secondRead,omitempty"`     // The source is being read again, for the rows that the first read would remove.
	SecondReadAll   bool      `json:"secondReadAll,omitempty"`  // It also loads the other records again, as their rows are outdated.
	SecondReadUntil time.Time `json:"secondReadUntil,omitzero"` // It stands for the run's time in the end of that read's requests.

	// With SecondReadAll, how many records the first read wrote, and how many the second has written over their rows.
	ToReload int64 `json:"toReload,omitempty"`
	Reloaded int64 `json:"reloaded,omitempty"`

	Staging  stagingProgress `json:"staging,omitzero"`
	Deletes  deleteProgress  `json:"deletes,omitzero"`
	FullRead time.Time       `json:"fullRead,omitzero"` // When the load began, if it reads an incremental source from its start.
	Caps     caps            `json:"caps,omitzero"`
	Clearing mysql.Clearing  `json:"clearing,omitzero"`

	DirtyExample string `json:"lastDirty,omitempty"` // The cause of the first dirty record, for a failure to quote.
}

// restore returns the checkpoint that a sink holds, or the one that a load starts from.
func (j *resolvedJob) restore(ctx context.Context, stored []byte) (checkpoint, error) {
	var c checkpoint
	if stored != nil {
		if err := json.Unmarshal(stored, &c); err != nil {
			return c, fault.Permanent(fmt.Errorf("read the run's checkpoint: %w", err))
		}
		j.fullRead, j.visits = !c.FullRead.IsZero(), c.Visits
		return c, nil
	}
	if j.run.Known.Pages > 0 {
		return c, fault.Permanent(errors.New("this run has committed pages, but its target has no checkpoint for it: " +
			"its row in the ledger table has expired or was deleted, or the job now names another database; start the run afresh"))
	}
	folder, err := j.params.Expand(j.sync.DirtyPath, param.Plain)
	if err != nil {
		return c, fmt.Errorf("dirty.path: %w", err)
	}
	c.DirtyLog = dirty.NewLog(j.env.Redactor.String(folder), j.run.Job.Name, j.run.Claim.LoadID)
	if j.fullRead {
		c.FullRead = j.env.Clock.Now()
	}
	if err := j.beginCursor(ctx, &c); err != nil {
		return c, err
	}
	if publish := j.sync.Reader.Publish; publish != nil {
		name, err := j.params.Expand(publish.Name, param.Plain)
		if err != nil {
			return c, fmt.Errorf("redisParamsConfig.paramsKey: %w", err)
		}
		c.Set = j.sets().Draft(name, j.run.Claim.LoadID, job.ColumnNames(publish.Columns))
	}
	return c, nil
}

// note adds to a result what it does not say yet.
func (j *resolvedJob) note(result *tally.Result, notes ...string) {
	for _, text := range notes {
		text = terminal.Cut(j.env.Redactor.String(text), maxNoteLength)
		if len(result.Notes) < maxNotes && !slices.Contains(result.Notes, text) {
			result.Notes = append(slices.Clip(result.Notes), text)
		}
	}
}
