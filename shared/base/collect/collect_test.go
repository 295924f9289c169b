package collect

import (
	"maps"
	"slices"
	"strconv"
	"testing"
)

func TestSlices(t *testing.T) {
	numbers, even := []int{1, 2, 3, 4}, func(n int) bool { return n%2 == 0 }
	if got := Join(numbers, ", ", strconv.Itoa); got != "1, 2, 3, 4" {
		t.Errorf("joined %q", got)
	}
	if first, none := Find(numbers, even), Find(numbers[:1], even); first != 2 || none != 0 {
		t.Errorf("found %d and %d", first, none)
	}
	if repeated := []int{3, 1, 3}; !slices.Equal(Distinct(repeated), []int{1, 3}) || repeated[0] != 3 {
		t.Errorf("the distinct items of %v are %v", repeated, Distinct(repeated))
	}
	if Map([]int{}, strconv.Itoa) != nil {
		t.Error("no items gave a slice that is not nil")
	}
}

func TestMerge(t *testing.T) {
	under := map[string]int{"a": 1, "b": 1}
	if got := Merge(under, nil, map[string]int{"b": 2}); !maps.Equal(got, map[string]int{"a": 1, "b": 2}) || under["b"] != 1 {
		t.Errorf("merged %v from %v", got, under)
	}
	if Merge(map[string]int(nil)) == nil {
		t.Error("nothing merged is nil")
	}
}
