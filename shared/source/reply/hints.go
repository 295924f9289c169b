package reply

import (
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"ferry/shared/job"
)

// Total returns the name and value of a field around the records that seems to count them all. The value is 0 if none does.
func (d *Document) Total() (key string, total int64) {
	for key, value := range d.surroundings() {
		if !totalName().MatchString(plain(key)) {
			continue
		}
		if value.Get("relation").Exists() {
			value = value.Get("value")
		}
		if n, err := strconv.ParseInt(value.String(), 10, 64); err == nil {
			return key, n
		}
	}
	return "", 0
}

const smallestCap = 1000

// LargestCap is the last of UsualCaps.
const LargestCap = 10_000

// UsualCaps are the counts at which search engines stop counting or listing, in rising order.
var UsualCaps = [...]int64{smallestCap, LargestCap}

// IsUsualCap reports whether a count is one of them.
func IsUsualCap(count int64) bool { return slices.Contains(UsualCaps[:], count) }

// TotalBound returns the name and value of a total that is only the point at which the API stopped counting, as in
// {"total":{"value":10000,"relation":"gte"}} or {"estimatedTotalHits":1000}. The value is 0 if there is none.
func (d *Document) TotalBound() (key string, bound int64) {
	const round = 1000
	for key, value := range d.surroundings() {
		switch {
		case value.IsObject() && value.Get("relation").Str == "gte":
			return key, value.Get("value").Int()
		case value.Type == gjson.Number && value.Int()%round == 0 && estimateName().MatchString(plain(key)):
			return key, value.Int()
		case key == "totalHits" && IsUsualCap(value.Int()): // Meilisearch counts no further than it lists.
			return key, value.Int()
		}
	}
	return "", 0
}

// TotalIsExact reports whether the reply says that it has counted every record.
func (d *Document) TotalIsExact() bool {
	for key, value := range d.surroundings() {
		if value.IsObject() && value.Get("relation").Str == "eq" || value.Type == gjson.True && exactName().MatchString(plain(key)) {
			return true
		}
	}
	return false
}

// CapSign is a field that would be too weak a sign of more records, but for a list that ends at a usual cap.
type CapSign struct {
	Field string `json:"field"`
	Count int64  `json:"count"` // The API seems to have at least so many.
}

// CapSign returns a number that may be a total above a usual cap, as in {"nbHits":5230}, or a flag which
// says that the total is not exact, as in {"exhaustiveNbHits":false}.
func (d *Document) CapSign() (sign CapSign) {
	for key, value := range d.surroundings() {
		switch {
		case value.Type == gjson.Number && value.Int() > max(sign.Count, smallestCap) && PossibleTotalName().MatchString(plain(key)):
			sign = CapSign{key, value.Int()}
		case value.Type == gjson.True && cappedName().MatchString(plain(key)), value.Type == gjson.False && exactName().MatchString(plain(key)):
			return CapSign{key, math.MaxInt32}
		}
	}
	return sign
}

// More returns the name of a flag or link around the records which says that others follow, or "".
func (d *Document) More() (key string, isFlag bool) {
	var link string
	for key, value := range d.surroundings() {
		switch name := plain(key); {
		case value.Type == gjson.True && MoreName().MatchString(name):
			return key, true
		case value.Type == gjson.False && MoreName().MatchString(name):
			return "", false
		case strings.Contains(value.Str, "://") && nextName().MatchString(name):
			link = key
		}
	}
	return link, false
}

// surroundings yields the members of the objects on the way to the list of records, and of the paging objects
// among them. An object with an id is a thing, such as an order, whose total and flags are its own.
func (d *Document) surroundings() iter.Seq2[string, gjson.Result] {
	return func(yield func(string, gjson.Result) bool) {
		if d.list == nil {
			return
		}
		object := d.envelope.Result
		for _, step := range d.list.path {
			var next gjson.Result
			isThing := object.Get("id").Exists()
			for key, value := range members(object) {
				if key == step {
					next = value
				}
				if !isThing && !yield(key, value) {
					return
				}
				if !value.IsObject() || !pagingName().MatchString(plain(key)) {
					continue
				}
				for key, value := range members(value) {
					if !yield(key, value) {
						return
					}
				}
			}
			object = next
		}
	}
}

// OtherList returns the path of a list that looks like the records, when the job's path to them is absent. Otherwise it is nil.
func (d *Document) OtherList() job.Path {
	if d.Value(d.endpoint.Records).Exists() {
		return nil
	}
	const depth = 3
	return otherList(d.envelope.Result, depth)
}

func otherList(object gjson.Result, depth int) job.Path {
	for key, value := range members(object) {
		if value.IsArray() && value.Get("0").IsObject() && ListName().MatchString(plain(key)) {
			return job.Path{key}
		}
		if depth == 1 {
			continue
		}
		if rest := otherList(value, depth-1); rest != nil {
			return slices.Insert(rest, 0, key)
		}
	}
	return nil
}
