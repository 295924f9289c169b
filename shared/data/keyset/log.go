package keyset

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"ferry/shared/base/blob"
	"ferry/shared/base/fault"
)

const (
	// maxInline is how many keys travel in the checkpoint itself, so that a small run stores no file.
	maxInline = 1000

	parallelRequests = 16
)

// Series is one of the lists of keys that a load keeps.
type Series int

// The series.
const (
	Source Series = iota // As the source knows its records.
	Rows                 // What the read has observed of the table's rows.

	seriesCount
)

// Log is the stored form of a load's keys. Like blob.Log it is a value that travels in a checkpoint, so it has exactly
// the keys of the pages that have committed. A part has a line for each series, as S3 charges for each file.
type Log struct {
	Parts  blob.Log            `json:"parts,omitzero"`
	Inline [seriesCount][]byte `json:"inline,omitzero"`
	First  [seriesCount]int    `json:"first,omitzero"` // The parts before it have been dropped from the series.
}

// Drop empties a series.
func (l *Log) Drop(s Series) { l.Inline[s], l.First[s] = nil, l.Parts.Next }

// Folder is where one load keeps its log.
type Folder string

func jobFolder(job string) string { return "state/keys/" + blob.Segment(job) + "/" }

// NewFolder returns the folder of a load that starts now.
func NewFolder(job, loadID string, now time.Time) Folder {
	return Folder(jobFolder(job) + now.UTC().Format(time.DateOnly) + "-" + blob.Segment(loadID) + "/")
}

// Writer appends to the log of one claim.
type Writer struct {
	Files  blob.Store
	Folder Folder
	Fence  int64

	// Uploads stores the files in the background. A log may be committed once its Wait has returned nil.
	Uploads *errgroup.Group
}

// Append returns the log with more keys in each series.
func (w Writer) Append(ctx context.Context, l Log, keys [seriesCount][]uint64) Log {
	var full bool
	var size int
	for s, more := range keys {
		data := slices.Grow(slices.Clip(l.Inline[s]), len(more)*keyBytes)
		for _, key := range more {
			data = binary.LittleEndian.AppendUint64(data, key)
		}
		l.Inline[s], size, full = data, size+len(data), full || len(data) > maxInline*keyBytes
	}
	if !full {
		return l
	}
	l.Parts.Prefix = string(w.Folder)
	parts, file := l.Parts.Reserve(w.Fence)
	w.Uploads.Go(func() error {
		text := make([]byte, 0, base64.StdEncoding.EncodedLen(size)+8*len(keys))
		for _, data := range l.Inline {
			text = append(base64.StdEncoding.AppendEncode(text, data), '\n')
		}
		if err := w.Files.Put(ctx, file, text); err != nil {
			return fmt.Errorf("store the keys that the run has seen: %w", err)
		}
		return nil
	})
	return Log{Parts: parts, First: l.First}
}

// Load returns the set of a series' keys, which the caller closes.
func (l Log) Load(ctx context.Context, files blob.Store, s Series) (*Set, error) {
	set := &Set{}
	err := l.Backward(ctx, files, s, set, func(key uint64) { set.Add(key) })
	if err = errors.Join(err, set.Err()); err != nil {
		set.Close()
		return nil, err
	}
	return set, nil
}

// Backward visits a series' keys, the latest first, for a function that adds them to a set.
func (l Log) Backward(ctx context.Context, files blob.Store, s Series, to *Set, add func(uint64)) error {
	addAll := func(data []byte) {
		for i := range len(data) / keyBytes {
			to.Prefetch(keyAt(data, i))
		}
		for i := len(data)/keyBytes - 1; i >= 0; i-- {
			add(keyAt(data, i))
		}
	}
	addAll(l.Inline[s])
	l.Parts.First = l.First[s]
	all := l.Parts.Keys()
	slices.Reverse(all)
	parts := make([][]byte, parallelRequests)
	for names := range slices.Chunk(all, parallelRequests) {
		var reads errgroup.Group
		for i, name := range names {
			reads.Go(func() (err error) {
				parts[i], err = readPart(ctx, files, name, s, parts[i][:0])
				return err
			})
		}
		if err := reads.Wait(); errors.Is(err, blob.ErrNotFound) {
			return fault.Permanent(fmt.Errorf("the keys that this run has seen are gone (%w): start the run afresh", err))
		} else if err != nil {
			return fmt.Errorf("read the keys that the run has seen: %w", err)
		}
		for _, part := range parts[:len(names)] {
			addAll(part)
		}
	}
	return nil
}

func readPart(ctx context.Context, files blob.Store, name string, s Series, dst []byte) ([]byte, error) {
	text, _, err := files.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	lines := bytes.Split(text, []byte("\n"))
	if len(lines) != int(seriesCount)+1 {
		return nil, fmt.Errorf("%s is damaged", name)
	}
	return base64.StdEncoding.AppendDecode(dst, lines[s])
}

// Remove deletes the folder, and those of the job's loads that began before the day of a time, and so can no longer be resumed.
func (f Folder) Remove(ctx context.Context, files blob.Store, job string, oldest time.Time) error {
	stored, err := files.List(ctx, jobFolder(job))
	if err != nil {
		return err
	}
	expired := jobFolder(job) + oldest.UTC().Format(time.DateOnly)
	return files.Delete(ctx, slices.DeleteFunc(stored, func(name string) bool {
		return name >= expired && (f == "" || !strings.HasPrefix(name, string(f)))
	})...)
}
