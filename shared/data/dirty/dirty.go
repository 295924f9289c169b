// Package dirty is the stored form of the records that a run could not load.
package dirty

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/url"
	"path"
	"strings"
	"time"

	"ferry/shared/base/blob"
	"ferry/shared/base/fault"
	"ferry/shared/data/record"
)

// Record is one dirty record, stored as one line of JSON.
type Record struct {
	blob.Versioned
	Job  string    `json:"job"`
	Run  string    `json:"run"`
	Time time.Time `json:"time"`
	Page int64     `json:"page"`

	Column   string          `json:"column"`
	Category record.Category `json:"category"`
	Error    string          `json:"error"`

	Source

	// Sealed is set when a credential in Source had to be masked. It is Source as received, encrypted, for a replay.
	Sealed []byte `json:"sealed,omitempty"`
}

// Source is everything that a row is made from.
type Source struct {
	Record json.RawMessage `json:"record"`
	Parent json.RawMessage `json:"parent,omitempty"`
	Params json.RawMessage `json:"params,omitempty"` // The request parameters that columns name.
}

// NewLog returns the empty log of one load's dirty records. The job's dirty.path, folder, may be
// empty or an HDFS URL; whatever it holds, the log stays under dirty/.
func NewLog(folder, job, loadID string) blob.Log {
	if u, err := url.Parse(folder); err == nil && u.Host != "" {
		folder = u.Path
	}
	parts := []string{"dirty"}
	for part := range strings.SplitSeq(path.Clean("/"+folder), "/") {
		parts = append(parts, blob.Segment(part))
	}
	return blob.Log{Prefix: path.Join(append(parts, blob.Segment(job), blob.Segment(loadID))...) + "/"}
}

// Read yields a log's records in source order.
func Read(ctx context.Context, files blob.Store, log blob.Log) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for line, err := range log.Lines(ctx, files) {
			var r Record
			if err == nil {
				err = json.Unmarshal([]byte(line), &r)
			}
			if err != nil {
				yield(r, fmt.Errorf("read dirty records under %s: %w", log.Prefix, err))
				return
			}
			if !yield(r, nil) {
				return
			}
		}
	}
}

// Superseded is the refusal to replay a run's records after another run has cleared the table and loaded it again.
// Overwrite is the name of the option that overrides it.
func Superseded(run, by, overwrite string) error {
	return fault.Invalidf("%s has run since, and may have replaced or deleted rows, so the records of %s could be repeats, out of date or deleted: "+
		"replay the later run if it has dirty records, or give %s to load these all the same", by, run, overwrite)
}
