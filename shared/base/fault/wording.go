package fault

import (
	"errors"
	"reflect"
	"strings"

	"ferry/shared/base/lazy"
)

// Ferry words its errors in one way, so most need no marks:
//
//	fmt.Errorf("read table %s: %w", name, err)             A label before or after a wrapped error is a place.
//	fmt.Errorf("the reply is not valid XML: %w", err)      A sentence there is part of the cause.
//	errors.New("the run is too old: start a new one")      A clause that gives an order is the remedy.
//
// Use Place and Remedy for what is worded in another way. Nothing is decided by these parts: they are only shown.

const orders = `add|apply|ask|change|check|choose|correct|create|delete|deploy|drop|enable|exchange|give|go on|grant|keep|leave|lengthen|let|load|` +
	`make|move|name|narrow|page by|put|raise|remove|rename|replay|reset|restore|resume|retry|run|say|see|set|shorten|sort|split|start|store|upgrade|use|wait|write`

var (
	order = lazy.Regexp(`(?i)[:;.] ((?:first |(?:if|for|to) [^;]*? )?(?:` + orders + `))[ ,]`)

	finiteVerb     = lazy.Regexp(`\b(is|are|was|were|has|have|can|cannot|may|must|needs|does|would|came)\b`)
	relativeClause = lazy.Regexp(` (that|which) .*`)

	// quotation starts what a server has sent, which is never Ferry's advice.
	quotation = lazy.Regexp(`(?s)([;.] [\w ]+ (starts|has)| failed): .*`)

	messageAndReply = lazy.Regexp(`^(HTTP \d+[^:;]*: .+?); the reply starts: `)

	// socketFirst is how package net starts its errors, as in "dial tcp 10.0.0.1:443: connect: connection refused".
	socketFirst = lazy.Regexp(`^((?:dial|read|write) (?:tcp|udp)(?: \S+?|: lookup .+?)): (?:(?:connect|read|write): )?`)

	plainError = reflect.TypeOf(errors.New(""))
)

// wordedParts returns the parts that an error's own words have, around the errors that it wraps.
func wordedParts(err error, inner []error) (parts []*part) {
	before, after, wraps := ownWords(err.Error(), inner)
	if !wraps && reflect.TypeOf(err) != plainError { // It may hold a server's message.
		return nil
	}
	if label, ok := strings.CutPrefix(after, " ("); ok && strings.HasSuffix(label, ")") && isLabel(label) {
		parts = append(parts, &part{place: strings.TrimSuffix(label, ")"), spellings: []string{after}})
	}
	if advice := adviceIn(after); advice != "" {
		parts = append(parts, &part{remedy: advice[len(": "):], spellings: []string{advice}})
	}
	// The AWS SDK puts a comma where others put a colon.
	if (strings.HasSuffix(before, ": ") || strings.HasSuffix(before, ", ")) && isLabel(before) && !isRemedy(inner[0]) {
		parts = append(parts, &part{place: strings.TrimRight(before, ":, "), spellings: []string{before}})
	}
	return parts
}

// ownWords returns what stands before the first of the inner errors, and after the last. With none, all is after.
func ownWords(text string, inner []error) (before, after string, wraps bool) {
	start, end := len(text), 0
	for _, e := range inner {
		if e == nil || e.Error() == "" {
			continue
		}
		if at := strings.LastIndex(text, e.Error()); at >= 0 {
			start, end, wraps = min(start, at), max(end, at+len(e.Error())), true
		}
	}
	return text[:min(start, end)], text[end:], wraps
}

func isRemedy(err error) bool { return reflect.TypeOf(err) == reflect.TypeFor[Remedy]() }

// isLabel tells "store the keys that the run has seen" from "the reply is not valid XML".
func isLabel(words string) bool {
	return !finiteVerb().MatchString(relativeClause().ReplaceAllString(words, ""))
}

// adviceIn returns the words from the first order on, with the punctuation before it.
func adviceIn(words string) string {
	words = quotation().ReplaceAllString(words, "")
	for _, at := range order().FindAllStringIndex(words, -1) {
		if quoted := strings.Count(words[:at[0]], `"`)%2 == 1; !quoted {
			return words[at[0]:]
		}
	}
	return ""
}
