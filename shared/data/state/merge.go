package state

import (
	"context"
	"hash/maphash"
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"ferry/shared/base/blob"
)

// partSize is about how many bytes of rows go into one part of a set.
const partSize = 4 << 20

// Current returns the current version of a set, also if it has expired, or nil if there is none.
func (s *Sets) Current(ctx context.Context, name string) (*Set, error) { return s.Find(ctx, name, "") }

// Find returns a version of a set, or nil if it is gone.
func (s *Sets) Find(ctx context.Context, name, version string) (*Set, error) {
	set := &Set{codec: s.codec}
	if stored, err := blob.Load(ctx, s.files, manifestKey(name, version), set); err != nil || stored == "" {
		return nil, err
	}
	return set, nil
}

// Merge returns a version to publish that has the rows of a load's draft and of the current version. Where both have
// a key, the row of the run that began later stays. If that is the current one's, the result is a newer version than either.
func (s *Sets) Merge(ctx context.Context, draft Set, current *Set, key []string, fence int64) (merged Set, err error) {
	draft.codec, draft.Partial, draft.FullRead = s.codec, draft.Partial || current.Partial, current.FullRead
	merged, newer, older := draft, &draft, current
	if began(current.Version) > began(draft.Version) {
		merged, newer, older = s.Draft(draft.Name, draft.Version, draft.Columns), current, &draft
		merged.Source, merged.Partial, merged.FullRead = draft.Source, draft.Partial, draft.FullRead
		if merged, err = s.appendOthers(ctx, merged, current.Rows(ctx, 0), (&Set{codec: s.codec}).Rows(ctx, 0), fence, wholeRow); err != nil {
			return merged, err
		}
	}
	return s.appendOthers(ctx, merged, older.Rows(ctx, 0), newer.Rows(ctx, 0), fence, func(row string) string { return RowKey(row, key) })
}

// RowKey returns a text that is the same for the rows with one key.
func RowKey(row string, key []string) (values string) {
	for name, value := range gjson.Parse(row).ForEach {
		if !slices.Contains(key, name.Str) {
			continue
		}
		if value.Type == gjson.Null {
			return row // It has no key, and only an equal row can stand for it.
		}
		values += value.Raw + "\x00"
	}
	return values
}

// deletedEnd closes the row of a record that the API has flagged as deleted. Such a row stays in its set, so that it
// takes the place of an earlier one and is among the changes. No column has an empty name.
const deletedEnd = `,"":"deleted"}`

// MarkDeleted changes the row that ends a text to that of a deleted record.
func MarkDeleted(text []byte) []byte { return append(text[:len(text)-1], deletedEnd...) }

// IsDeleted reports whether MarkDeleted has changed a row.
func IsDeleted(row string) bool { return strings.HasSuffix(row, deletedEnd) }

// DraftRows yields the rows that a draft has so far.
func (s *Sets) DraftRows(ctx context.Context, draft Set) iter.Seq2[string, error] {
	draft.codec = s.codec
	return draft.Rows(ctx, 0)
}

// Changes returns a draft with the rows of a set added that an earlier version did not have.
func (s *Sets) Changes(ctx context.Context, draft Set, set, earlier *Set, fence int64) (Set, error) {
	return s.appendOthers(ctx, draft, set.Rows(ctx, 0), earlier.Rows(ctx, 0), fence, wholeRow)
}

func wholeRow(row string) string { return row }

// appendOthers adds to a draft those of rows whose identity none of known has. It holds 128 bits for each of those.
func (s *Sets) appendOthers(ctx context.Context, draft Set, rows, known iter.Seq2[string, error], fence int64, identity func(row string) string) (Set, error) {
	first, second := maphash.MakeSeed(), maphash.MakeSeed()
	hash := func(row string) [2]uint64 {
		text := identity(row)
		return [2]uint64{maphash.String(first, text), maphash.String(second, text)}
	}
	seen := map[[2]uint64]struct{}{}
	for row, err := range known {
		if err != nil {
			return draft, err
		}
		seen[hash(row)] = struct{}{}
	}
	var part []byte
	flush := func() (err error) {
		if len(part) > 0 {
			draft.Parts, err = draft.Append(ctx, s.codec, fence, part)
		}
		part = nil
		return err
	}
	for row, err := range rows {
		if _, has := seen[hash(row)]; err == nil && !has {
			part, draft.Len = append(append(part, row...), '\n'), draft.Len+1
		}
		if err == nil && len(part) >= partSize {
			err = flush()
		}
		if err != nil {
			return draft, err
		}
	}
	err := flush()
	return draft, err
}

// visited is the version of a set that a job's last successful run went through.
type visited struct {
	blob.Versioned
	Version string `json:"version"`
	Source  string `json:"source"` // Identifies the job's request and table.
}

func visitedKey(set, job string) string {
	return "state/visited/" + blob.Segment(job) + "/" + blob.Segment(set) + ".json"
}

// Visited returns the version of a set that a job has last gone through for this source, or "".
func (s *Sets) Visited(ctx context.Context, set, job, source string) (string, error) {
	var v visited
	_, err := blob.Load(ctx, s.files, visitedKey(set, job), &v)
	if blob.IsDamaged(err) || err == nil && v.Source != source {
		return "", nil
	}
	return v.Version, err
}

// SetVisited notes that a job has gone through a version of a set.
func (s *Sets) SetVisited(ctx context.Context, set, job, source, version string) error {
	return blob.Save(ctx, s.files, visitedKey(set, job), visited{Version: version, Source: source})
}
