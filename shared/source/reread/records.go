package reread

import (
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"ferry/shared/base/hashset"
	"ferry/shared/base/lazy"
	"ferry/shared/job"
)

// Records stands for the records of a page. The hashes are stored, so how they are made is part of the format.
type Records struct {
	Hashes []uint64 // Of all that each record holds.
	Keys   []uint64 // Of its key. One that lacks a part of the key has its hash here.
}

var guessedKey = []string{"id"}

// Identify hashes records. The key's paths are spelt for gjson. With none, the field "id" stands in for them.
func Identify(records, key []string) Records {
	both := make([]uint64, 2*len(records))
	r := Records{Hashes: both[:len(records):len(records)], Keys: both[len(records):]}
	for i, text := range records {
		r.Hashes[i] = xxhash.Sum64String(text)
		switch {
		case len(key) > 0:
			r.Keys[i] = keyHash(text, key, r.Hashes[i])
		case strings.Contains(text, `"id"`):
			r.Keys[i] = keyHash(text, guessedKey, r.Hashes[i])
		default:
			r.Keys[i] = r.Hashes[i]
		}
	}
	return r
}

func keyHash(text string, key []string, otherwise uint64) (hash uint64) {
	for _, path := range key {
		value := gjson.Get(text, path)
		if value.Type == gjson.Null {
			return otherwise
		}
		hash = hash*31 + xxhash.Sum64String(value.Raw)
	}
	return hash
}

// loadedFields returns, in lower case, the top-level fields that a job's rows are made of, or nil if any may be.
func loadedFields(spec job.Reader) map[string]bool {
	if spec.AllFields || spec.Each != nil || len(spec.Columns) == 0 {
		return nil
	}
	fields := map[string]bool{}
	for _, column := range spec.Columns {
		switch {
		case column.Constant != nil || column.FromParent:
		case len(column.Path) == 0:
			return nil
		default:
			fields[strings.ToLower(column.Path[0])], fields[strings.ToLower(strings.Join(column.Path, "."))] = true, true
		}
	}
	return fields
}

// rowHashes stands for each record by what is loaded of it, so that a field such as the time of the reply does not
// make it a new one. A record with none of the fields keeps its hash.
func (p Page) rowHashes(fields map[string]bool) []uint64 {
	rows := slices.Clone(p.Hashes)
	for i, text := range p.Texts {
		var sum uint64
		for name, value := range gjson.Parse(text).ForEach {
			if fields[strings.ToLower(name.Str)] {
				sum += (xxhash.Sum64String(name.Str) | 1) * xxhash.Sum64String(value.Raw)
			}
		}
		if sum != 0 {
			rows[i] = (sum ^ sum>>32) * spread // Sums of these must not cancel when two records trade a value.
		}
	}
	return rows
}

// From returns the records from the one at an index on.
func (r Records) From(index int) Records { return Records{r.Hashes[index:], r.Keys[index:]} }

// HaveKeys reports whether the first record is known by a key, and not by all that it holds.
func (r Records) HaveKeys() bool { return len(r.Keys) > 0 && r.Keys[0] != r.Hashes[0] }

// KeySum returns the sum of the keys, or zero if the records have none.
func (r Records) KeySum() uint64 {
	if !r.HaveKeys() {
		return 0
	}
	return Sum(r.Keys)
}

// haveDistinctIDs reports whether there are several records, each with a key of its own.
func (r Records) haveDistinctIDs() bool {
	var keys hashset.Set
	for i, key := range r.Keys {
		if key == r.Hashes[i] || keys.Has(key) {
			return false
		}
		keys.Add(key)
	}
	return len(r.Keys) > 1
}

// Sum is the same for the same hashes in any order.
func Sum(hashes []uint64) (sum uint64) {
	for _, hash := range hashes {
		sum += hash
	}
	return sum
}

var positionName = lazy.Regexp(`(?i)^(p|current|(current_?)?page_?(no|num|number|index)?|page\[(number|offset)\]|offset|\$?skip|start_?(at|index|row|position)?|from)$`)

// IsPosition reports whether a request's parameter is a page number or an offset, though a link or a reply supplied it.
func IsPosition(name, value string) bool {
	const longest = 9 // A longer number is a time or an id.
	return value != "" && len(value) <= longest && strings.Trim(value, "0123456789") == "" && positionName().MatchString(name)
}

// recentSet is the hashes on recent pages: at least the last recentSize.
// They are indexed only when one is looked for, which a list that stands still never needs.
type recentSet struct {
	newer, older hashset.Set
	waiting      [][]uint64
	count        int // Of the hashes that wait.
}

const recentSize = 1 << 14

func (s *recentSet) has(hash uint64) bool {
	for _, page := range s.waiting {
		s.index(page)
	}
	s.waiting, s.count = nil, 0
	return s.newer.Has(hash) || s.older.Has(hash)
}

func (s *recentSet) add(page []uint64) {
	if len(page) == 0 {
		return
	}
	s.waiting, s.count = append(s.waiting, page), s.count+len(page)
	for s.count-len(s.waiting[0]) >= recentSize {
		s.count -= len(s.waiting[0])
		s.waiting[0], s.waiting = nil, s.waiting[1:]
	}
}

func (s *recentSet) index(page []uint64) {
	if s.newer.Len() >= recentSize {
		s.newer, s.older = s.older, s.newer
		s.newer.Clear()
	}
	for _, hash := range page {
		s.newer.Add(hash)
	}
}
