package sliced

import (
	"encoding/json"
	"errors"

	"github.com/cespare/xxhash/v2"

	"ferry/shared/base/fault"
	"ferry/shared/data/record"
	"ferry/shared/source/paged"
)

// format1Place is where a run stood in position format 1, which had one open slice and found its parent by reading that page again.
type format1Place struct {
	Listing json.RawMessage `json:"listing"` // The open slice's progress. Nil once every slice has ended.
	Status  string          `json:"status"`
	Place   struct {
		Index  int64         `json:"index"`  // In the parameter set, or on the parent's page.
		Parent *format1Place `json:"parent"` // Just before that page.
		Sum    uint64        `json:"sum"`    // Of the requests for that page's records, up to and with this one.
		Last   uint64        `json:"last"`   // Of this one's request alone.
	} `json:"seed"`
}

// format1 is what remains to be found again of a position in that format.
type format1 struct {
	ended    bool
	progress json.RawMessage // Of the first account.
	child    *format1Place
}

var errParentsChanged = fault.Permanent(errors.New(
	"the parent listing changed while the run was paused, so its place cannot be found again: start the run afresh"))

func (e *engine) restoreFormat1(stored json.RawMessage) error {
	var from struct {
		Set string        `json:"set"`
		At  *format1Place `json:"at"`
		paged.Summary
	}
	if err := json.Unmarshal(stored, &from); err != nil {
		return fault.Permanent(err)
	}
	if e.depth() > 1 || len(e.reader.ForEach) > 0 || e.windows != nil || from.At == nil {
		return errOtherShape
	}
	if len(e.lists) > 0 {
		e.state.Sets[e.lists[0].Set] = from.Set
	}
	at := from.At
	e.state.Summary, e.state.Levels[e.depth()] = from.Summary, levelCounts{Read: 1, Status: at.Status}
	if e.format1.ended = at.Listing == nil; e.depth() == 1 && !e.format1.ended {
		e.format1.child, at = at, at.Place.Parent
	}
	if at != nil {
		e.format1.progress, e.state.Levels[0].Started, e.state.Levels[0].Status = at.Listing, at.Place.Index, at.Status
	}
	return nil
}

// seekFormat1 returns the parents that are left of a page which was begun before a pause. Newer records may have pushed them down it.
func (e *engine) seekFormat1(parents []string, names []string) ([]string, error) {
	place := e.format1.child.Place
	ids := make([]uint64, len(parents))
	var sum uint64
	for i, parent := range parents {
		for _, name := range names {
			if r, ok := resolve(e.reader, 1, name); ok {
				ids[i] = ids[i]*31 + xxhash.Sum64String(record.Lookup(parent, r.path).Raw)
			}
		}
		sum += ids[i] // The order within the run does not matter, but for the last of it.
		first := i - int(place.Index)
		if first < 0 {
			continue
		}
		if sum == place.Sum && ids[i] == place.Last {
			if first > 0 {
				e.note("the source moved while it was read: parent records that arrived during a pause were passed over")
			}
			return parents[i:], nil
		}
		sum -= ids[first]
	}
	return nil, errParentsChanged
}
