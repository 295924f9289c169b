package jobfile

import (
	"cmp"
	"fmt"
	"slices"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
)

// maxProblems bounds a report, and with it the work that a hopeless file can cause.
const maxProblems = 100

// Problem is a mistake or a doubtful spot in a job file.
type Problem struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`         // In characters, from 1.
	Path    string `json:"path,omitempty"` // Such as job.content[0].reader.name.
	Message string `json:"message"`        // The cause, then the remedy.
}

// String uses the file:line:column form that editors follow.
func (p Problem) String() string {
	where := fmt.Sprintf("line %d, column %d", p.Line, p.Column)
	if p.File != "" {
		where = fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
	}
	if p.Path != "" {
		where += ": " + p.Path
	}
	return where + ": " + p.Message
}

// Problems is everything that makes a file invalid, in the file's order.
type Problems []Problem

func (ps Problems) Error() string {
	return collect.Join(ps, "\n", Problem.String)
}

// report gathers the problems of one file and of those that it extends.
type report struct {
	texts            []fileText
	errors, warnings []finding
}

// fileText is the content of a file. Offsets run on from one file to the next.
type fileText struct {
	path, text string
	start      int
}

// addText returns the offset at which text starts.
func (r *report) addText(path, text string) int {
	start := 0
	if n := len(r.texts); n > 0 {
		start = r.texts[n-1].start + len(r.texts[n-1].text) + 1
	}
	r.texts = append(r.texts, fileText{path, text, start})
	return start
}

// fileOf returns the file in which n is written.
func (r *report) fileOf(n *node) fileText {
	after, _ := slices.BinarySearchFunc(r.texts, n.offset+1, func(t fileText, offset int) int { return cmp.Compare(t.start, offset) })
	return r.texts[after-1]
}

type finding struct {
	node    *node
	message string
}

// fail records an error, unless one is known at that value already: the second would only be its echo.
func (r *report) fail(n *node, format string, args ...any) {
	if !n.failed {
		n.failed = true
		r.add(&r.errors, n, format, args...)
	}
}

func (r *report) warn(n *node, format string, args ...any) {
	r.add(&r.warnings, n, format, args...)
}

func (r *report) add(to *[]finding, n *node, format string, args ...any) {
	if len(*to) < maxProblems {
		*to = append(*to, finding{n, fmt.Sprintf(format, args...)})
	}
}

// include adds what was found in one part of the file.
func (r *report) include(part *report) {
	r.errors = append(r.errors, part.errors[:min(len(part.errors), maxProblems-len(r.errors))]...)
	r.warnings = append(r.warnings, part.warnings[:min(len(part.warnings), maxProblems-len(r.warnings))]...)
}

// err returns the errors as Problems within a fault.Invalid, or nil if there are none.
func (r *report) err() error {
	if len(r.errors) == 0 {
		return nil
	}
	return fault.Invalid(r.locate(r.errors))
}

func (r *report) locate(findings []finding) Problems {
	slices.SortStableFunc(findings, func(a, b finding) int { return cmp.Compare(a.node.offset, b.node.offset) })
	var problems Problems
	var line, column, done int
	for i, f := range findings {
		file := r.fileOf(f.node)
		if i == 0 || done < file.start {
			line, column, done = 1, 1, file.start
		}
		for _, c := range file.text[done-file.start : f.node.offset-file.start] {
			if column++; c == '\n' {
				line, column = line+1, 1
			}
		}
		done = f.node.offset
		// A key that several streams share is at fault in each.
		if problem := (Problem{file.path, line, column, f.node.path(), f.message}); !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	return problems
}

// failedWithin reports whether an error is known at n or inside it.
func (r *report) failedWithin(n *node) bool {
	return slices.ContainsFunc(r.errors, func(f finding) bool { return f.node.within(n) })
}

// misspeltWithin reports whether a key inside n is misspelt, which explains why one seems to be missing.
func (r *report) misspeltWithin(n *node) bool {
	return slices.ContainsFunc(r.errors, func(f finding) bool { return f.node.dropped && f.node.within(n) })
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
