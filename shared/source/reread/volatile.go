package reread

import (
	"errors"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/base/hashset"
)

// A record with no key and no id is known by what is loaded of it. If that includes a field such as the time of the reply,
// a second pass knows no record. That pass then loads nothing, and the two are compared field by field: the list stood
// still if the fields that tell its records apart came in the same order, and no other field's value went to another record.

var errVolatile = fault.Permanent(errors.New("the records differ in every reply, and no key, steady total or other field shows that each was loaded once. " +
	`Give the table a unique key and the writeMode "update" or, if records change but never come, go or move, set "readOnce": true; then start the run afresh`))

// fieldSums has, by the hash of a top-level field's name, a hash of its values in their order.
type fieldSums map[uint32]uint64

// maxFields keeps a position small. Further fields are taken to differ.
const maxFields = 64

func fieldID(name gjson.Result) uint32 { return uint32(xxhash.Sum64String(name.Str)) }

func valueKey(name, value gjson.Result) uint64 {
	return xxhash.Sum64String(value.Raw) + uint64(fieldID(name))*spread
}

// comparesFields reports whether the list may come to need that comparison.
func (t *pageTaker) comparesFields() bool {
	return t.run.confirm && !t.knowsRecords() && t.State.Number <= 2 && t.Proof == NoProof
}

// sumFields adds a page to the pass's sums. The first pass also remembers values of the page's own that a later one may meet elsewhere.
func (t *pageTaker) sumFields() {
	sums := collect.Merge(t.State.Pass.Fields) // Positions that have been given share the old map.
	for _, text := range t.Texts {
		for name, value := range gjson.Parse(text).ForEach {
			id := fieldID(name)
			if sum, known := sums[id]; known || len(sums) < maxFields {
				sums[id] = sum*spread + xxhash.Sum64String(value.Raw)
			}
		}
	}
	t.State.Pass.Fields, t.State.Pass.Count = sums, t.State.Pass.Count+int64(len(t.Texts))
	if len(t.Texts) >= len(t.largestPage) {
		t.largestPage = t.Texts
	}
	if n := len(t.Texts); n > 1 && !t.Rereading() {
		before := gjson.Parse(t.Texts[n-2]).Map()
		for name, value := range gjson.Parse(t.Texts[n-1]).ForEach {
			if value.Raw != before[name.Str].Raw {
				t.add(valueKey(name, value))
			}
		}
	}
}

// knowsNone reports whether a later pass has come to a page with no record that it knows, where there should be some.
func (t *pageTaker) knowsNone() bool {
	s := t.State
	if !t.Rereading() || t.knowsRecords() || len(t.identities) == 0 || s.Pass.New > 0 || s.Pass.Known >= s.Loaded {
		return false
	}
	for _, key := range t.identities {
		if t.run.seen.Has(key ^ t.salt) {
			return false
		}
	}
	return s.Pass.Pages == 1 || t.comparesFields() && len(t.identities) > 1
}

// startComparing makes the rest of the pass load nothing. A steady total spares it.
func (t *pageTaker) startComparing() error {
	s := &t.State
	switch {
	case s.Pass.Pages == 1 && s.Complete == 1 && !s.Doubled && s.Lowest == s.Highest && s.Loaded == s.Highest:
		s.Pass.Sample = true
	case t.comparesFields() && s.FirstFields != nil:
		s.Pass.Comparing = true
	default:
		return errVolatile
	}
	return nil
}

// noteRecurring notes the fields in which an unknown record has a value from the first pass.
func (t *pageTaker) noteRecurring() {
	recurring := collect.Merge(t.State.Pass.Recurring)
	for i, text := range t.Texts {
		if t.run.seen.Has(t.identities[i] ^ t.salt) {
			continue
		}
		for name, value := range gjson.Parse(text).ForEach {
			if t.run.seen.Has(valueKey(name, value) ^ t.salt) {
				recurring[fieldID(name)] = 1
			}
		}
	}
	t.State.Pass.Recurring = recurring
}

// stoodStill compares the second pass with the first.
func (l *Listing) stoodStill() bool {
	s := l.State
	isSteady := func(id uint32) bool {
		sum, known := s.FirstFields[id]
		return known && sum == s.Pass.Fields[id]
	}
	for id := range s.Pass.Recurring {
		if _, summed := s.FirstFields[id]; summed && !isSteady(id) {
			return false
		}
	}
	var records hashset.Set
	for _, text := range l.largestPage {
		var sum uint64
		for name, value := range gjson.Parse(text).ForEach {
			if isSteady(fieldID(name)) {
				sum = sum*spread + valueKey(name, value)
			}
		}
		records.Add(sum)
	}
	return s.Pass.Count == s.Loaded && records.Len() == len(l.largestPage) && (records.Len() > 1 || s.Loaded == 1)
}
