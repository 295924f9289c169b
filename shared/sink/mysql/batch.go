package mysql

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/maphash"
	"io"
	"iter"

	"ferry/shared/base/hashset"
	"ferry/shared/data/record"
)

// Larger batches are hardly faster, and one is in memory for each connection, with its pages.
const (
	defaultBatchRows = 7000
	bytesPerRow      = 224 // A batch of wider rows has fewer.
	maxBatchBytes    = 4 << 20

	// longLoadRows is from where the keys that a run has seen need more memory than a batch, and batches give way to them.
	longLoadRows      = 1_000_000
	longLoadBatchRows = 3000

	// readingBatchRows is for batches that are mostly unchanged. Reading takes memory of its own.
	readingBatchRows = 5000

	// idleBatchRows is enough when the server has nothing to do, so that little is left to write when a slow source ends.
	idleBatchRows = 1000
)

// maxRoundedKeys bounds the memory for keys that were rounded. Keys that round alike mostly come close together.
const maxRoundedKeys = 1 << 18

var keySeed = maphash.MakeSeed()

// batch is rows as the text of a VALUES list, each as "(1,'a')," with its comma.
type batch struct {
	sink    *Sink
	maxRows int // Unless the job says.
	rows    []batchRow
	text    []byte
	keyText []byte      // The rows' keys in canonical form, but in the batch's zone.
	hashes  []uint64    // Of those.
	keys    hashset.Set // The same, once the batch is handed over.
	zone    sessionZone

	repeatedUntil map[int]string // By row. See notOlder.
	starts        []int          // Where the literals of the row being added are.
}

type batchRow struct {
	end, keyEnd int32
	nullKey     bool
	roundedKey  bool // Its column has cut or rounded the key, or the same key of an earlier record.
	superseded  bool // An earlier record has its key and a higher version.
}

// Add implements sink.Batch.
func (b *batch) Add(row []record.Value) *record.Reject {
	l := b.sink.layout
	l.zone = b.zone
	text, starts, roundedKey := append(b.text, '('), b.starts[:0], false
	for i := range l.fields {
		f := &l.fields[i]
		starts = append(starts, len(text))
		var loss string
		var reject *record.Reject
		if text, loss, reject = f.encode(text, row[i]); reject != nil {
			return reject
		}
		if f.inKey {
			_, _, until := f.repeatedTime(row[i])
			roundedKey = roundedKey || !until.IsZero() // It has lost which of two hours it is in.
		}
		if loss != "" {
			if roundedKey = roundedKey || f.inKey; !f.noted {
				f.noted = true
				b.sink.note(fmt.Sprintf("some values of column %s (%s) %s", f.name, f.base, loss))
			}
		}
		text = append(text, ',')
	}
	b.starts = append(starts, len(text))
	text = append(text[:len(text)-1], "),"...)
	if len(text)-len(b.text) > l.maxRowBytes {
		return &record.Reject{Category: record.Oversize, Cause: "the row is larger than the server's max_allowed_packet: raise that setting"}
	}
	b.text, b.rows = text, append(b.rows, batchRow{end: int32(len(text))})
	if l.key == nil {
		return nil
	}
	if key := b.addKey(roundedKey); l.versionPlace >= 0 {
		b.orderVersion(&l.fields[l.versionPlace], row[l.versionPlace], key)
	}
	return nil
}

// addKey records the key of the last row, and returns its hash.
func (b *batch) addKey(rounded bool) uint64 {
	l, row, start := b.sink.layout, &b.rows[len(b.rows)-1], len(b.keyText)
	for i, place := range l.key {
		literal := b.text[b.starts[place] : b.starts[place+1]-1]
		row.nullKey = row.nullKey || view(literal) == "NULL"
		b.keyText = l.fields[place].appendCanonical(appendComma(b.keyText, i), literal)
	}
	row.keyEnd = int32(len(b.keyText))
	hash := maphash.Bytes(keySeed, b.keyText[start:])
	if row.nullKey {
		return hash + uint64(len(b.rows)) // It is no other row's key.
	}
	b.hashes = append(b.hashes, hash)
	known := &b.sink.roundedKeys
	if row.roundedKey = rounded || known.Has(hash); rounded {
		if known.Len() >= maxRoundedKeys {
			known.Clear()
		}
		known.Add(hash)
	}
	return hash
}

// Full implements sink.Batch.
func (b *batch) Full() bool {
	s := b.sink
	return len(b.rows) >= cmp.Or(s.BatchRows, b.maxRows) || len(b.text)+len(b.keyText) >= min(cmp.Or(s.BatchBytes, b.maxRows*bytesPerRow), maxBatchBytes) ||
		len(b.rows) >= idleBatchRows && s.BatchRows == 0 && s.allWritten()
}

func (b *batch) reset(zone sessionZone) {
	b.rows, b.text, b.keyText, b.zone, b.repeatedUntil = b.rows[:0], b.text[:0], b.keyText[:0], zone, map[int]string{}
	b.hashes = b.hashes[:0]
}

// indexKeys fills keys all at once. Between rows, each would miss the processor's cache.
func (b *batch) indexKeys() {
	b.keys.Clear()
	for _, hash := range b.hashes {
		b.keys.Add(hash)
	}
}

// overlaps reports whether two batches may have a key in common. In another zone a TIMESTAMP has another text.
func (b *batch) overlaps(other *batch) bool {
	return b.zone != other.zone || b.keys.Overlaps(&other.keys)
}

// before returns the row before one, whose ends are that one's starts.
func (b *batch) before(i int) batchRow {
	if i == 0 {
		return batchRow{}
	}
	return b.rows[i-1]
}

func (b *batch) row(i int) []byte { return b.text[b.before(i).end:b.rows[i].end] }

func (b *batch) key(i int) []byte { return b.keyText[b.before(i).keyEnd:b.rows[i].keyEnd] }

// reader returns the text of some rows, which are in order.
func (b *batch) reader(rows []int) io.Reader {
	var runs []io.Reader
	for start, i := 0, 0; i < len(rows); i++ {
		if i == len(rows)-1 || rows[i+1] != rows[i]+1 {
			runs = append(runs, bytes.NewReader(b.text[b.before(rows[start]).end:b.rows[rows[i]].end]))
			start = i + 1
		}
	}
	return io.MultiReader(runs...)
}

// split yields runs of rows that can share a statement, and have at most maxBytes when marked or are one row.
func (b *batch) split(rows []int, maxBytes int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		start, size := 0, 0
		for i, row := range rows {
			n := len(b.row(row)) + len(markerOpen) + len(markerClose)
			if size += n; i > start && (size > maxBytes || len(b.repeatedUntil) > 0 && b.repeatedUntil[row] != b.repeatedUntil[rows[start]]) {
				if !yield(rows[start:i]) {
					return
				}
				start, size = i, n
			}
		}
		if start < len(rows) {
			yield(rows[start:])
		}
	}
}
