package keyset

import (
	"encoding/binary"
	"math/bits"
	"os"
	"slices"
	"sort"
)

const (
	keyBytes       = 8
	blockKeys      = 128 // A lookup reads one block.
	windowBlocks   = 64
	chunkKeys      = 64 * blockKeys
	partWords      = 4096
	maxFilterParts = 1024
)

// sortedFile is keys in order in a temporary file, with an index and a Bloom filter in memory.
type sortedFile struct {
	file   *os.File
	count  int
	firsts []uint64 // The first key of each block.

	// filter has about a byte a key, and spares nearly every new key the read. It is in parts, so that growing it leaves no garbage.
	filter []*[partWords]uint64

	fetched uint64 // Keeps the compiler from dropping the reads of prefetch.

	in, out []byte // Buffers for a merge.

	window      []byte // What was last read of the file.
	windowStart int
}

func keyAt(data []byte, i int) uint64 { return binary.LittleEndian.Uint64(data[i*keyBytes:]) }

// filterBits picks the word by a key's high bits, so that sorted keys fill the filter in order.
func (f *sortedFile) filterBits(key uint64) (word *uint64, mask uint64) {
	i, _ := bits.Mul64(key, uint64(len(f.filter))*partWords)
	return &f.filter[i/partWords][i%partWords], 1<<(key&63) | 1<<(key>>6&63) | 1<<(key>>12&63) | 1<<(key>>18&63)
}

func (f *sortedFile) has(key uint64) (bool, error) { return f.search(key, 1) }

func (f *sortedFile) prefetch(key uint64) {
	if f.count > 0 {
		word, _ := f.filterBits(key)
		f.fetched += *word
	}
}

// absent drops the keys that the file has. It sorts them, and where they are close together it reads many blocks at once.
func (f *sortedFile) absent(keys []uint64) (_ []uint64, err error) {
	if f.count == 0 {
		return keys, nil
	}
	slices.Sort(keys)
	blocks := 1
	if len(keys)*8 > len(f.firsts) {
		blocks = windowBlocks
	}
	keys = slices.DeleteFunc(keys, func(key uint64) (has bool) {
		if err == nil {
			has, err = f.search(key, blocks)
		}
		return has
	})
	return keys, err
}

// search looks for a key. If its block is not in the window, the window becomes so many blocks from that one on.
func (f *sortedFile) search(key uint64, blocks int) (bool, error) {
	if f.count == 0 {
		return false, nil
	}
	if word, mask := f.filterBits(key); *word&mask != mask {
		return false, nil
	}
	after, found := slices.BinarySearch(f.firsts, key)
	if found || after == 0 {
		return found, nil
	}
	start := (after - 1) * blockKeys
	if start < f.windowStart || start >= f.windowStart+len(f.window)/keyBytes {
		size := min(blocks*blockKeys, f.count-start) * keyBytes
		f.window, f.windowStart = slices.Grow(f.window[:0], size)[:size], start
		if _, err := f.file.ReadAt(f.window, int64(start*keyBytes)); err != nil {
			return false, err
		}
	}
	block, n := f.window[(start-f.windowStart)*keyBytes:], min(blockKeys, f.count-start)
	i := sort.Search(n, func(i int) bool { return keyAt(block, i) >= key })
	return i < n && keyAt(block, i) == key, nil
}

// merge adds sorted keys that the file lacks. It works from the end backwards, and so needs no second
// file: 50 million keys just fit the 512 MB that Lambda gives.
func (f *sortedFile) merge(keys []uint64) (err error) {
	if f.file == nil {
		if f.file, err = os.CreateTemp("", "ferry-keys-"); err != nil {
			return err
		}
		if err := os.Remove(f.file.Name()); err != nil { // So a crash leaves nothing behind.
			return err
		}
		f.in, f.out = make([]byte, chunkKeys*keyBytes), make([]byte, chunkKeys*keyBytes)
	}
	unread := f.count
	f.window = f.window[:0]
	f.count += len(keys)
	f.firsts = make([]uint64, (f.count+blockKeys-1)/blockKeys)
	for _, part := range f.filter {
		clear(part[:])
	}
	for len(f.filter) < min(f.count/keyBytes/partWords+1, maxFilterParts) {
		f.filter = append(f.filter, new([partWords]uint64))
	}
	in, out, buffered := f.in, f.out, 0
	for place := f.count - 1; place >= 0; place-- {
		if buffered == 0 && unread > 0 {
			buffered = min(unread, chunkKeys)
			unread -= buffered
			if _, err := f.file.ReadAt(in[:buffered*keyBytes], int64(unread*keyBytes)); err != nil {
				return err
			}
		}
		var key uint64
		if last := len(keys) - 1; last >= 0 && (buffered == 0 || keys[last] > keyAt(in, buffered-1)) {
			key, keys = keys[last], keys[:last]
		} else {
			buffered--
			key = keyAt(in, buffered)
		}
		word, mask := f.filterBits(key)
		*word |= mask
		f.firsts[place/blockKeys] = key
		binary.LittleEndian.PutUint64(out[place%chunkKeys*keyBytes:], key)
		if place%chunkKeys == 0 {
			if _, err := f.file.WriteAt(out[:min(chunkKeys, f.count-place)*keyBytes], int64(place*keyBytes)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *sortedFile) close() {
	if f.file != nil {
		_ = f.file.Close() // Nothing in it is wanted any more.
	}
}
