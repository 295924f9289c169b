package pipeline

import (
	"context"

	"golang.org/x/sync/errgroup"

	"ferry/shared/data/keyset"
	"ferry/shared/job"
)

// keyLogs is the part of the checkpoint that names the keys which the load has seen.
type keyLogs struct {
	Folder keyset.Folder `json:"folder,omitempty"`
	Log    keyset.Log    `json:"log,omitzero"`

	// Paths is the fields that the source knows its records by. They stay as the load began, though "*" may find the key later.
	Paths []job.Path `json:"paths,omitempty"`
}

// storeKeys adds a batch's keys to the pending checkpoint. Their file is stored while the target writes the rows.
func (l *loader) storeKeys(ctx context.Context, b *pageBatch) {
	var observations []uint64
	if l.presence != nil {
		observations, l.presence.observations = l.presence.observations, l.presence.observations[:0]
	}
	if len(l.sourceKeys)+len(observations) == 0 {
		return
	}
	logs := &l.pending.Keys
	if logs.Folder == "" {
		logs.Folder = keyset.NewFolder(l.run.Job.Name, l.run.Claim.LoadID, l.env.Clock.Now())
	}
	b.uploads = &errgroup.Group{}
	w := keyset.Writer{Files: l.env.Files, Folder: logs.Folder, Fence: l.run.Claim.Fence, Uploads: b.uploads}
	logs.Log = w.Append(ctx, logs.Log, [...][]uint64{keyset.Source: l.sourceKeys, keyset.Rows: observations})
	l.sourceKeys = l.sourceKeys[:0]
	l.uploading.Go(func() { _ = w.Uploads.Wait() }) // The batch's commit reports a failure.
}

// removeKeys deletes the files of a load that has finished.
func (l *loader) removeKeys(ctx context.Context, logs keyLogs) {
	if logs.Log.Parts.Next == 0 {
		return
	}
	oldest := l.env.Clock.Now().AddDate(0, 0, -l.run.Claim.ResumableDays())
	if err := logs.Folder.Remove(ctx, l.env.Files, l.run.Job.Name, oldest); err != nil {
		l.env.Log.Warn("files of keys remain, which a later run will delete", "folder", logs.Folder, "error", err)
	}
}
