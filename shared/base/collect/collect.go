// Package collect has the few operations on slices and maps that the standard library lacks.
package collect

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Map returns what convert makes of each item, in order. It is nil for no items.
func Map[T, R any](items []T, convert func(T) R) []R {
	results := slices.Grow([]R(nil), len(items))
	for _, item := range items {
		results = append(results, convert(item))
	}
	return results
}

// Join returns the text of each item, with a separator between them.
func Join[T any](items []T, separator string, text func(T) string) string {
	return strings.Join(Map(items, text), separator)
}

// Find returns the first item that is wanted, or else the zero value.
func Find[T any](items []T, wanted func(T) bool) (first T) {
	if i := slices.IndexFunc(items, wanted); i >= 0 {
		first = items[i]
	}
	return first
}

// Distinct returns the items in order, each once. It leaves its argument as it is.
func Distinct[T cmp.Ordered](items []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

// Merge returns a new map, never nil, in which a later layer's value replaces an earlier one's.
func Merge[K comparable, V any](layers ...map[K]V) map[K]V {
	merged := map[K]V{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}
