// Package keyset remembers which keys a run has seen, in bounded memory and across its claims.
//
// A key is a 64-bit hash. Among 50 million keys, a given one is mistaken for another less than once in 10^11 times.
package keyset

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"ferry/shared/base/hashset"
)

// How many keys stay in memory before they go to the file. Each move rewrites the file, so the
// number doubles whenever the file has become so many times as large.
const (
	minInMemory = 80_000 // They fit a table of 1 MB, and so the processor's cache.
	maxInMemory = 32 * minInMemory
	fileFactor  = 32
)

// Hash returns the key of a text. It is stored, so it never changes.
func Hash(text string) uint64 { return xxhash.Sum64String(text) }

// HashBytes is Hash of bytes.
func HashBytes(text []byte) uint64 { return xxhash.Sum64(text) }

// Set is an exact set of keys, for one goroutine. The zero Set is empty. It needs 8 MB of memory for
// 5 million keys and 70 MB for 50 million, and a temporary file of 8 bytes a key.
type Set struct {
	recent hashset.Set
	older  sortedFile
	limit  int // Of recent, once it is not the least.
	err    error
}

// Expect makes room for about so many keys, in up to 8 MB. It is for a set that is filled once the load's batches are gone.
func (s *Set) Expect(n int64) {
	s.limit = 8 * minInMemory
	s.recent.Reserve(int(min(n, int64(s.limit))))
}

// Add puts a key in the set and reports whether it is new.
func (s *Set) Add(key uint64) (added bool) {
	if s.Has(key) {
		return false
	}
	s.recent.Add(key)
	if limit := cmp.Or(s.limit, minInMemory); s.recent.Len() >= limit && s.err == nil {
		if s.err = s.recent.Drain(s.older.merge); s.older.count >= fileFactor*limit {
			s.limit = min(2*limit, maxInMemory)
		}
	}
	return true
}

// Has reports whether a key is in the set.
func (s *Set) Has(key uint64) (has bool) {
	if has = s.recent.Has(key); !has && s.err == nil {
		has, s.err = s.older.has(key)
	}
	return has
}

// Prefetch makes the Has or Add of a key that follows soon quicker. It pays when called for many keys in a row.
func (s *Set) Prefetch(key uint64) {
	s.recent.Prefetch(key)
	s.older.prefetch(key)
}

// Absent returns those of many keys that the set lacks, in place of them. It is much quicker than Has for each.
func (s *Set) Absent(keys []uint64) []uint64 {
	const fitsCache = 1024
	absent := keys[:0]
	for some := range slices.Chunk(keys, fitsCache) {
		for _, key := range some {
			s.recent.Prefetch(key)
		}
		absent = append(absent, slices.DeleteFunc(some, s.recent.Has)...)
	}
	if s.err == nil {
		absent, s.err = s.older.absent(absent)
	}
	return absent
}

// Len returns the number of keys.
func (s *Set) Len() int64 { return int64(s.recent.Len() + s.older.count) }

// Err returns the first failure of the temporary file. The answers given since then are not to be trusted.
func (s *Set) Err() error {
	if s.err != nil {
		return fmt.Errorf("keep the keys that the run has seen in a temporary file: %w", s.err)
	}
	return nil
}

// Close releases the set's memory and its file.
func (s *Set) Close() {
	s.older.close()
	*s = Set{}
}
