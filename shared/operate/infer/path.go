package infer

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"ferry/shared/base/lazy"
	"ferry/shared/data/record"
	"ferry/shared/job"
)

// maxDepth is how far into a reply its records and their paging are looked for.
const maxDepth = 8

// members yields the fields of the object at path that a job can name. Any other value has none.
func members(value gjson.Result, path job.Path) iter.Seq2[string, gjson.Result] {
	return func(yield func(string, gjson.Result) bool) {
		if value.IsObject() && len(path) < maxDepth {
			value.ForEach(func(key, child gjson.Result) bool { return !record.Nameable(key.Str) || yield(key.Str, child) })
		}
	}
}

func with(path job.Path, key string) job.Path { return append(slices.Clip(path), key) }

func last(path job.Path) string {
	if len(path) == 0 {
		return ""
	}
	return path[len(path)-1]
}

var bareKey = lazy.Regexp(`^([\pL\pN_][\pL\pN_:-]*|\*)$`)

// spell writes a path as a job does.
func spell(path job.Path) string {
	if len(path) == 0 {
		return "$"
	}
	var text strings.Builder
	for _, key := range path {
		switch {
		case bareKey().MatchString(key) && (key != "*" || len(path) > 1): // By itself, that is every field.
			text.WriteString("." + key)
		case strings.Contains(key, "'"):
			text.WriteString(`["` + key + `"]`)
		default:
			text.WriteString("['" + key + "']")
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

// plain reduces a name to its letters and digits, in lower case.
func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}
