// Package hashset is a set of 64-bit hashes. Every record passes through several, and with
// Go's map, which hashes them again, that was a tenth of a load's CPU time.
package hashset

import (
	"math/bits"
	"slices"
)

// Set is a table with linear probing, at most five eighths full. The zero Set is empty.
//
// A hash's high bits are its place, so they must be evenly spread, and many hashes must not be added in sorted order.
type Set struct {
	slots   []uint64 // Zero is a free slot.
	used    int
	hasZero bool
	fetched uint64 // Keeps the compiler from dropping the reads of Prefetch.
}

// Len returns the number of hashes.
func (s *Set) Len() int {
	if s.hasZero {
		return s.used + 1
	}
	return s.used
}

// find returns the slot that has a hash, or that would take it.
func (s *Set) find(hash uint64) *uint64 {
	i, _ := bits.Mul64(hash, uint64(len(s.slots)))
	for s.slots[i] != 0 && s.slots[i] != hash {
		i = (i + 1) & uint64(len(s.slots)-1)
	}
	return &s.slots[i]
}

// Has reports whether a hash is in the set.
func (s *Set) Has(hash uint64) bool {
	if hash == 0 {
		return s.hasZero
	}
	return s.used > 0 && *s.find(hash) != 0
}

// Prefetch brings a hash's slot into the processor's cache. Unlike Has it does not wait for it, so many are fetched at once.
func (s *Set) Prefetch(hash uint64) {
	if i, _ := bits.Mul64(hash, uint64(len(s.slots))); s.used > 0 {
		s.fetched += s.slots[i]
	}
}

// Add puts a hash in the set.
func (s *Set) Add(hash uint64) {
	if hash == 0 {
		s.hasZero = true
		return
	}
	if 8*s.used >= 5*len(s.slots) {
		s.Reserve(2 * s.used)
	}
	if slot := s.find(hash); *slot == 0 {
		*slot = hash
		s.used++
	}
}

// Reserve makes room for so many hashes in all.
func (s *Set) Reserve(n int) {
	old, size := s.slots, 16
	for 5*size < 8*n {
		size *= 2
	}
	if size <= len(old) {
		return
	}
	s.slots = make([]uint64, size)
	for _, hash := range old {
		if hash != 0 {
			*s.find(hash) = hash
		}
	}
}

// Overlaps reports whether two sets have a hash in common.
func (s *Set) Overlaps(other *Set) bool {
	for _, hash := range s.slots {
		if hash != 0 && other.Has(hash) {
			return true
		}
	}
	return s.hasZero && other.hasZero
}

// Clear empties the set and keeps its memory.
func (s *Set) Clear() {
	clear(s.slots)
	s.used, s.hasZero = 0, false
}

// Drain empties the set, and first lends its hashes to a function, in order and without a copy.
func (s *Set) Drain(use func(hashes []uint64) error) error {
	defer s.Clear()
	hashes := slices.DeleteFunc(s.slots, func(hash uint64) bool { return hash == 0 })
	if s.hasZero {
		hashes = append(hashes, 0)
	}
	// Each is within a few places of its own, so an insertion sort takes linear time.
	for i, hash := range hashes {
		for ; i > 0 && hashes[i-1] > hash; i-- {
			hashes[i] = hashes[i-1]
		}
		hashes[i] = hash
	}
	return use(hashes)
}
