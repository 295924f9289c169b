package paged

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"math/bits"
	"slices"

	"ferry/shared/source"
	"ferry/shared/source/reread"
)

// pageRef names one page.
type pageRef struct {
	At    int64  `json:"at,omitempty"`    // Its number or offset.
	Token string `json:"token,omitempty"` // Its cursor or the key before it, as JSON, or its link. Empty for the first page.
	size  int    // Overrides the page size, for a probe.

	outOfTurn bool // It is asked for by its number, whatever the paging.
}

// progress is all that paging knows of one listing. It is a value: advancing it leaves the old one as it was.
// Its JSON names are a stored format, and so outlast those of the fields.
type progress struct {
	Done bool    `json:"done,omitempty"`
	Next pageRef `json:"next,omitzero"`

	Pages       int64  `json:"pages,omitempty"`
	Read        int64  `json:"read,omitempty"`
	Repeats     int64  `json:"repeats,omitempty"` // Records identical to one on an earlier page.
	LastCount   int    `json:"last,omitempty"`    // Records on the last page.
	LargestPage int    `json:"widest,omitempty"`
	Keys        uint64 `json:"keys,omitempty"`  // The sum of the records' keys, if they have any.
	Empty       int    `json:"empty,omitempty"` // Empty pages in a row.

	// What the API has said. The counts are zero until it gives one above zero.
	Total        int64  `json:"total,omitempty"`
	Lowest       int64  `json:"lowest,omitempty"`
	Highest      int64  `json:"highest,omitempty"`
	GuessedTotal int64  `json:"hinted,omitempty"` // The lowest total in a place that the job does not name.
	PageCount    int64  `json:"pageCount,omitempty"`
	PageSize     int64  `json:"pageSize,omitempty"`
	Current      int64  `json:"current,omitempty"`
	More         bool   `json:"more,omitempty"`
	Whole        bool   `json:"whole,omitempty"`  // The last reply was no 206.
	Status       string `json:"status,omitempty"` // Of the first good reply.

	Bound source.Bound `json:"bound,omitzero"`

	// SameToken says that Next is the cursor or link that fetched the last page too.
	SameToken bool `json:"sameToken,omitempty"`

	// Positional says that the next link or cursor is a page number or an offset in disguise.
	Positional bool `json:"positional,omitempty"`

	Overlap overlap      `json:"overlap,omitzero"`
	Passes  reread.State `json:"passes,omitzero"` // All else is of the current pass,
	Reach   source.Reach `json:"reach,omitzero"`  // but for this, which is of the last that reached the end.

	// FromOne says that page 0 was empty, so the page count is taken to start at 1.
	FromOne bool `json:"fromOne,omitempty"`

	FirstRecord    hashes       `json:"head,omitempty"`       // The first record, once there is one.
	LastKeyRecords hashes       `json:"edge,omitempty"`       // The records that have the last key.
	LastRecords    hashes       `json:"tail,omitempty"`       // To find the place again, and to know repeats after a resume.
	LastKeySum     uint64       `json:"lastKeySum,omitempty"` // Of the last page.
	PageHashes     loopDetector `json:"digests,omitzero"`
	TokenHashes    loopDetector `json:"tokens,omitzero"`

	// probeCause is the dead end that the next request, a probe, is to explain.
	probeCause error
}

// short reports whether the last page was smaller than an earlier one.
func (s progress) short() bool { return s.LastCount > 0 && s.LastCount < s.LargestPage }

// reportedTotal returns the API's total, wherever it gave it, or zero.
func (s progress) reportedTotal() int64 { return cmp.Or(s.Total, s.GuessedTotal) }

func (s progress) totalChanged() bool { return s.Lowest != s.Highest }

// counted returns the records that count toward the total. While that moves, repeats are to be expected.
func (s progress) counted() int64 {
	if s.totalChanged() {
		return s.Read
	}
	return s.Read - s.Repeats
}

// loopDetector remembers a few of a sequence's values: the latest, and each whose number is a power
// of two. That finds a short loop at once and a loop of any length within a few rounds.
type loopDetector struct {
	Samples hashes `json:"marks,omitempty"`
	Latest  hashes `json:"latest,omitempty"`
}

func (t loopDetector) has(value uint64) bool {
	return slices.Contains(t.Latest, value) || slices.Contains(t.Samples, value)
}

func (t loopDetector) endsWith(value uint64) bool {
	return len(t.Latest) > 0 && t.Latest[len(t.Latest)-1] == value
}

func (t loopDetector) with(number int64, value uint64) loopDetector {
	const kept = 16
	t.Latest = append(slices.Clip(t.Latest.last(kept-1)), value)
	if bits.Len64(uint64(number)) > len(t.Samples) {
		t.Samples = append(slices.Clip(t.Samples), value)
	}
	return t
}

// hashes stand for records, pages or cursors. They are stored, so the hash function is part of the format.
type hashes []uint64

func (h hashes) last(n int) hashes { return h[max(len(h)-n, 0):] }

// with returns the last of h and more together, as many as a position keeps.
func (h hashes) with(more hashes) hashes {
	const kept = 256
	if len(more) >= kept {
		return more.last(kept)
	}
	return slices.Concat(h.last(kept-len(more)), more)
}

func (h hashes) MarshalText() ([]byte, error) {
	packed, err := binary.Append(nil, binary.LittleEndian, []uint64(h))
	return base64.RawStdEncoding.AppendEncode(nil, packed), err
}

func (h *hashes) UnmarshalText(text []byte) error {
	packed, err := base64.RawStdEncoding.AppendDecode(nil, text)
	if err != nil {
		return err
	}
	*h = make(hashes, len(packed)/8)
	_, err = binary.Decode(packed, binary.LittleEndian, []uint64(*h))
	return err
}
