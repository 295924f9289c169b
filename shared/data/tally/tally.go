// Package tally is the account of a run: what it has committed and what it has to say.
package tally

import (
	"fmt"

	"ferry/shared/base/blob"
)

// Counts covers committed pages only, so Read is always Written + Dirty + Filtered.
type Counts struct {
	Read     int64 `json:"read"`
	Written  int64 `json:"written"`
	Dirty    int64 `json:"dirty"`
	Filtered int64 `json:"filtered"`
	Pages    int64 `json:"pages"`
	Bytes    int64 `json:"bytes"`

	// These three add up to Written, or are all 0 in a run that began before Ferry counted them.
	Inserted  int64 `json:"inserted"`
	Updated   int64 `json:"updated"`
	Unchanged int64 `json:"unchanged"`
	Older     int64 `json:"older,omitempty"` // Of the unchanged, those whose row has a higher version.

	Deleted  int64 `json:"deleted"`            // The rows that deletes removed or marked.
	Restored int64 `json:"restored,omitempty"` // The marked rows whose records came back, and whose marks were cleared.
	Skipped  int64 `json:"skipped"`            // The slices that onReply skipped.
}

// Gained returns by how many rows that are not marked the table has grown.
func (c Counts) Gained() int64 { return c.Inserted + c.Restored - c.Deleted }

// SplitsWritten reports whether each written record is counted as inserted, updated or unchanged.
func (c Counts) SplitsWritten() bool { return c.Inserted+c.Updated+c.Unchanged == c.Written }

func (c Counts) String() string {
	text := fmt.Sprintf("read %d, written %d, dirty %d, filtered %d, pages %d", c.Read, c.Written, c.Dirty, c.Filtered, c.Pages)
	if c.Written > 0 && c.SplitsWritten() {
		text += fmt.Sprintf("; inserted %d, updated %d, unchanged %d", c.Inserted, c.Updated, c.Unchanged)
	}
	if c.Older > 0 {
		text += fmt.Sprintf(" (%d older than their rows)", c.Older)
	}
	if c.Deleted > 0 {
		text += fmt.Sprintf("; deleted %d", c.Deleted)
	}
	if c.Restored > 0 {
		text += fmt.Sprintf("; restored %d", c.Restored)
	}
	if c.Skipped > 0 {
		text += fmt.Sprintf("; slices skipped %d", c.Skipped)
	}
	return text
}

// Result is the account of a whole run so far, across its invocations. It is small and holds no credential.
type Result struct {
	Counts
	Reread   int64    `json:"reread,omitempty"`  // Pages that were read again, and had nothing new.
	Total    int64    `json:"total,omitempty"`   // The records expected, when the API says.
	Notes    []string `json:"notes,omitempty"`   // What the user should know, though the run did not fail for it.
	Output   string   `json:"output,omitempty"`  // Of a SQL or function job.
	DirtyLog blob.Log `json:"dirtyLog,omitzero"` // The dirty records, under the owner's place.

	Cursor string `json:"cursor,omitempty"` // The ${cursor} that the run used, unless each slice had its own.
}
