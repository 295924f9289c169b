package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"iter"

	"ferry/shared/base/blob"
	"ferry/shared/source"
)

// maxJournalTail is how much of a journal a checkpoint holds itself, so that a small run stores no file for it.
const maxJournalTail = 16 << 10

// journal is what a sliced source has to remember and a position has no room for: a line for each source.Entry.
// It is sealed, since the rows and parents in it may hold credentials.
type journal struct {
	Parts blob.Log `json:"parts,omitzero"`
	Tail  []byte   `json:"tail,omitempty"` // The lines after those in Parts.
}

func (j journal) isEmpty() bool { return j.Parts.Next == 0 && j.Tail == nil }

// appendJournal returns a journal that also has entries. It counts once the checkpoint that has it is committed.
func (l *loader) appendJournal(ctx context.Context, j journal, entries []source.Entry) (_ journal, err error) {
	if len(entries) == 0 {
		return j, nil
	}
	var tail []byte
	if j.Tail != nil {
		if tail, err = l.codec.Open(ctx, j.Tail); err != nil {
			return j, err
		}
	}
	lines := bytes.NewBuffer(tail)
	encoder := json.NewEncoder(lines)
	for _, entry := range entries {
		if err := encoder.Encode(entry); err != nil {
			return j, err
		}
	}
	if j.Tail, err = l.codec.Seal(ctx, lines.Bytes()); err != nil || len(j.Tail) <= maxJournalTail {
		return j, err
	}
	if j.Parts.Prefix == "" {
		j.Parts.Prefix = "state/journals/" + blob.Segment(l.run.Job.Name) + "/" + blob.Segment(l.run.Claim.LoadID) + "/"
	}
	j.Parts, err = j.Parts.Append(ctx, l.env.Files, l.run.Claim.Fence, base64.StdEncoding.AppendEncode(nil, j.Tail))
	j.Tail = nil
	return j, err
}

// sealedParts yields the files' contents, and then the tail.
func (j journal) sealedParts(ctx context.Context, files blob.Store) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for part, err := range j.Parts.Lines(ctx, files) {
			sealed, invalid := base64.StdEncoding.DecodeString(part)
			if !yield(sealed, cmp.Or(err, invalid)) {
				return
			}
		}
		if j.Tail != nil {
			yield(j.Tail, nil)
		}
	}
}

func (l *loader) journalEntries(ctx context.Context, j journal) iter.Seq2[source.Entry, error] {
	return func(yield func(source.Entry, error) bool) {
		for lines, err := range j.sealedParts(ctx, l.env.Files) {
			if err == nil {
				lines, err = l.codec.Open(ctx, lines)
			}
			for decoder := json.NewDecoder(bytes.NewReader(lines)); err == nil && decoder.More(); {
				var entry source.Entry
				if err = decoder.Decode(&entry); err == nil && !yield(entry, nil) {
					return
				}
			}
			if err != nil {
				yield(source.Entry{}, fmt.Errorf("read the run's journal: %w", err))
				return
			}
		}
	}
}

// removeJournal deletes the files of a load that has finished.
func (l *loader) removeJournal(ctx context.Context, j journal) {
	if j.Parts.Next == 0 {
		return
	}
	j.Parts.First = j.Parts.Next
	if err := j.Parts.Prune(ctx, l.env.Files, l.run.Claim.Fence); err != nil {
		l.env.Log.Warn("files of the run's journal remain; Ferry never reads them", "folder", j.Parts.Prefix, "error", err)
	}
}
