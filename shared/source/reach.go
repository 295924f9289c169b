package source

import (
	"strconv"

	"github.com/tidwall/gjson"

	"ferry/shared/source/reply"
)

// Reach compares the lists of one request with the usual caps. An API that caps a list and its total gives no sign
// but the list's length, and a longer list shows that it has no such cap. The zero Reach is that of short lists.
type Reach struct {
	Passed int64  `json:"passed,omitempty"` // The highest cap that a list went past.
	Cap    int64  `json:"cap,omitempty"`    // A higher one at which a list ended.
	Keys   uint64 `json:"keys,omitempty"`   // The sum of the keys in such lists. Zero if their records have none.
}

// ReachOf returns the reach of one list.
func ReachOf(length int64, keys uint64) (r Reach) {
	for _, limit := range reply.UsualCaps {
		if length > limit {
			r.Passed = limit
		} else if length == limit {
			r.Cap, r.Keys = limit, keys
		}
	}
	return r
}

// ReachOfReply is ReachOf for a list with no paging. A request that has the number among its parameters got what it asked for.
func ReachOfReply(length int, keys uint64, params string) Reach {
	for _, value := range gjson.Parse(params).ForEach {
		if value.String() == strconv.Itoa(length) {
			return Reach{}
		}
	}
	return ReachOf(int64(length), keys)
}

// And returns the reach of two lists together.
func (r Reach) And(other Reach) Reach {
	if other.Cap == r.Cap {
		r.Keys += other.Keys
	} else if other.Cap > r.Cap {
		r.Cap, r.Keys = other.Cap, other.Keys
	}
	if r.Passed = max(r.Passed, other.Passed); r.Cap <= r.Passed {
		r.Cap, r.Keys = 0, 0
	}
	return r
}
