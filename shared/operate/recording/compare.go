package recording

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"ferry/shared/base/collect"
	"ferry/shared/base/terminal"
)

// How much of a difference is shown.
const (
	mostExamples = 5
	longestText  = 400
)

// Differences returns the lines that say how an outcome differs from what was recorded. There are none if it does not.
func (r *Recording) Differences(got Outcome) (lines []string) {
	want := r.Job(got.Name)
	if want == nil {
		return []string{"it is not in the recording"}
	}
	unused, _ := differ(requests(want.Exchanges), requests(got.Exchanges))
	if got.Unrecorded != nil {
		// The run ended there, so the requests after it and its rows say nothing.
		return slices.Concat([]string{"the requests have changed:"}, examples("-", nearest(unused, got.Unrecorded[0])), examples("+", got.Unrecorded))
	}
	if got.Failure != nil {
		return []string{"it fails: " + got.Failure.Error()}
	}
	if unused != nil {
		lines = append(append(lines, fmt.Sprintf("%d of the %d requests are no longer made:", len(unused), len(want.Exchanges))), examples("-", unused)...)
	}
	if lost, added := differ(want.Rows, got.Rows); lost != nil || added != nil {
		lines = append(lines, fmt.Sprintf("the rows have changed: %d of %d are gone, and %d are new:", len(lost), len(want.Rows), len(added)))
		lines = append(lines, rowExamples(lost, added)...)
	}
	return lines
}

func requests(exchanges []Exchange) []string {
	return collect.Map(exchanges, func(e Exchange) string { return e.Request })
}

// differ returns what only a has and what only b has. Both are sorted.
func differ(a, b []string) (onlyA, onlyB []string) {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] == b[0]:
			a, b = a[1:], b[1:]
		case a[0] < b[0]:
			onlyA, a = append(onlyA, a[0]), a[1:]
		default:
			onlyB, b = append(onlyB, b[0]), b[1:]
		}
	}
	return append(onlyA, a...), append(onlyB, b...)
}

// nearest returns the one of texts that starts most like text, if there is any.
func nearest(texts []string, text string) []string {
	if texts == nil {
		return nil
	}
	shared := func(other string) (n int) {
		for n < min(len(other), len(text)) && other[n] == text[n] {
			n++
		}
		return n
	}
	return []string{slices.MaxFunc(texts, func(a, b string) int { return shared(a) - shared(b) })}
}

func examples(sign string, texts []string) (lines []string) {
	for _, text := range texts[:min(len(texts), mostExamples)] {
		lines = append(lines, sign+" "+terminal.Cut(strings.Join(strings.Fields(text), " "), longestText))
	}
	return lines
}

// rowExamples pairs a row that is gone with the new one that is most like it, and shows the first column and those that differ.
func rowExamples(lost, added []string) (lines []string) {
	if lost == nil || added == nil {
		return append(examples("-", lost), examples("+", added)...)
	}
	const mostCompared = 1000
	added = slices.Clone(added[:min(len(added), mostCompared)])
	for _, before := range lost[:min(len(lost), len(added), mostExamples)] {
		after := slices.MinFunc(added, func(a, b string) int { return len(changedColumns(a, before)) - len(changedColumns(b, before)) })
		added = slices.DeleteFunc(added, func(row string) bool { return row == after })
		for i, pair := range [][2]string{{before, after}, {after, before}} {
			lines = append(lines, examples("-+"[i:i+1], []string{"{" + strings.Join(changedColumns(pair[0], pair[1]), ", ") + "}"})...)
		}
		if len(added) == 0 {
			break
		}
	}
	return lines
}

// changedColumns returns the first member of a row, and those that the other row does not have alike.
func changedColumns(row, other string) (members []string) {
	others := gjson.Parse(other).Map()
	for name, value := range gjson.Parse(row).ForEach {
		if members == nil || others[name.Str].Raw != value.Raw {
			members = append(members, name.Raw+": "+terminal.Cut(value.Raw, longestText/4))
		}
	}
	return members
}
