package jobfile

import (
	"reflect"
	"slices"
	"strings"

	"ferry/shared/base/lazy"

	"github.com/agnivade/levenshtein"
)

// usualPlaces says where the keys belong that are most often put at the wrong level.
var usualPlaces = []struct {
	keys  reflect.Type
	where string
}{
	{reflect.TypeFor[fileKeys](), `at the top of the file, beside "job"`},
	{reflect.TypeFor[settingKeys](), `in the job's "setting"`},
	{reflect.TypeFor[readerKeys](), `in the reader's "parameter"`},
}

// unknownKeys drops and reports the keys of n that s does not declare. It returns the keys that were misspelt.
func (p *parser) unknownKeys(s shape, n *node) (misspelt []string) {
	if n.kind != kindObject {
		return nil
	}
	given := map[string]bool{}
	for _, c := range n.children {
		if f, ok := s.keyed(c.key); ok {
			given[f.keys[0]] = true
		}
	}
	for _, c := range n.children {
		if _, ok := s.keyed(c.key); ok {
			continue
		}
		c.dropped = true
		if slices.Contains(s.ignored, c.key) || commentKey().MatchString(c.key) {
			continue
		}
		// Beside the right key, a similar one is an old value that its author has set aside.
		f, key := s.nearest(c.key)
		if key != "" && !given[f.keys[0]] {
			p.fail(c, "unknown key %q: did you mean %q?", clip(c.key), key)
			misspelt = append(misspelt, f.keys[0])
			continue
		}
		if remedy := remedyIfHarmful(s, c); remedy != "" && (key == "" || isReaderKey(c.key)) {
			p.fail(c, "%q would change what is read, and has no effect here: %s", clip(c.key), remedy)
			continue
		}
		p.warn(c, "unknown key %q is ignored: %s", clip(c.key), remedyForUnknown(c.key))
	}
	return misspelt
}

func remedyForUnknown(key string) string {
	for _, home := range usualPlaces {
		if _, ok := shapeOf(home.keys).keyed(key); ok {
			return "Ferry reads it " + home.where
		}
	}
	return "remove it"
}

// commentKey matches the keys by which people comment in tools that allow no comments.
var commentKey = lazy.Regexp(`^(//|#|_*[cC]omment)`)

// nearest returns the declared key that key is a likely misspelling of, if any.
func (s shape) nearest(key string) (best field, spelling string) {
	least := 0
	for _, f := range s.fields {
		for _, known := range f.keys {
			if d, near := distance(fold(key), fold(known)); near && (spelling == "" || d < least) {
				best, spelling, least = f, known, d
			}
		}
	}
	return best, spelling
}

// distance allows one slip in a short word, two in a long one, and two swapped letters in any.
func distance(typed, known string) (int, bool) {
	if len(typed) > len(known)+2 {
		return 0, false
	}
	d := levenshtein.ComputeDistance(typed, known)
	sorted := func(word string) []byte { return slices.Sorted(slices.Values([]byte(word))) }
	return d, d == 0 || d == 1 && len(known) > 3 || d == 2 && (len(known) > 6 || slices.Equal(sorted(typed), sorted(known)))
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// fold removes what people vary in a word without meaning another.
func fold(word string) string { return separators.Replace(strings.ToLower(word)) }
