package state

import (
	"context"

	"ferry/shared/base/blob"
	"ferry/shared/job"
)

// Shape is what a job's records looked like in its last successful run.
type Shape struct {
	blob.Versioned
	Source   string           `json:"source"`           // Identifies the API and table; the shape of another pair says nothing.
	Usual    []string         `json:"always"`           // The columns that nine records in ten had.
	Lacked   map[string]int64 `json:"lacked,omitempty"` // For those of them that not every record had, how many did not.
	Unmapped []string         `json:"unmapped"`         // The fields that no column takes, in that run or an earlier one.

	Matched map[string]job.Path `json:"matched,omitempty"` // The field that "*" gave to each column.
	Written []string            `json:"written,omitempty"` // The table's columns that the run wrote.

	Passed []int64 `json:"passed,omitempty"` // For each level of requests, the highest usual cap that a list of any run went past.
	AtCap  uint64  `json:"atCap,omitempty"`  // Stands for the records of the lists that ended at a higher one, unless a cursor has passed them.

	Sample Sample `json:"sample,omitzero"` // Of the table after that run, if later ones rely on its rows.

	// OutdatedBy is a load whose change to the columns has outdated those rows, whether or not it succeeded.
	// It is cleared by the success of a load that began after that, and so read everything.
	OutdatedBy string `json:"outdatedBy,omitempty"`
}

// Sample sums up the rows at both ends of a table. A field that the API has added has values only in the last.
type Sample struct {
	Altered int64   `json:"altered"` // When the table was created or last altered, in Unix seconds.
	Rows    int64   `json:"rows"`    // The most that it covers at each end.
	First   Columns `json:"columns"`
	Last    Columns `json:"last,omitempty"` // By the primary key, if there is one.
}

// Columns sums up some rows, by column.
type Columns map[string]Values

// Values sums up one column.
type Values struct {
	Variety int   `json:"variety"` // 0 if all are NULL, 1 if all are the same, 2 if some are NULL, and otherwise 3.
	Sum     int64 `json:"sum"`     // Of their checksums.
}

// Emptied reports whether a column has lost its values since an earlier sample of the same rows.
// A column of the highest variety, such as the key, shows that they are the same, and not what is left after a purge.
func (c Columns) Emptied(earlier Columns) bool {
	var most, mostKept int
	var lost bool
	for name, now := range c {
		before := earlier[name]
		if most, lost = max(most, before.Variety), lost || now.Variety < min(before.Variety, 2); now == before {
			mostKept = max(mostKept, now.Variety)
		}
	}
	return lost && mostKept == most
}

func shapeKey(job string) string { return "state/shapes/" + blob.Segment(job) + ".json" }

// LoadShape returns the shape that a job last saved for this source, or an empty one.
func LoadShape(ctx context.Context, files blob.Store, job, source string) (Shape, error) {
	var shape Shape
	if _, err := blob.Load(ctx, files, shapeKey(job), &shape); err != nil || shape.Source != source {
		return Shape{Source: source}, err
	}
	return shape, nil
}

// Save makes s the job's shape.
func (s Shape) Save(ctx context.Context, files blob.Store, job string) error {
	return blob.Save(ctx, files, shapeKey(job), s)
}
