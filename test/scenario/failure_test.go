package scenario_test

import (
	"regexp"
	"strings"
	"testing"

	"ferry/shared/base/fault"
)

var (
	// A step, such as "read table t: ", or a key of the job, such as "deletes.where: ".
	placeFirst = regexp.MustCompile(`^((read|write|store|connect|create|delete|count|set up|dial|page|column|line|parameter|header) [^:;,]*|[a-z]+[A-Z.]\S*( statement[ \w]*)?): `)

	placeOrRemedy = regexp.MustCompile(`\((GET|POST|page|request|for) [^o]|[:;] (check|correct|set|add|give|use|start|run|raise|grant|ask|if) `)
	firstClause   = regexp.MustCompile(`^[^;(]*\w`)
	word          = regexp.MustCompile(`\w+`)
)

// checkFailure holds for every run that fails: its error starts with its cause, which is free of the place and the
// remedy, and the three together say all that the error does.
func checkFailure(t *testing.T, r run, text string, parts fault.Explanation) {
	own, _, _ := strings.Cut(parts.Cause, "the reply starts: ")
	first := firstClause.FindString(parts.Cause)
	if first == "" || !strings.HasPrefix(text, first) || !strings.HasPrefix(text, r.Cause) || placeFirst.MatchString(own) || placeOrRemedy.MatchString(own) {
		t.Errorf("the error does not lead with its cause alone:\n%s\n%#v", text, parts)
	}
	expect(t, "the parts of the error", parts.Cause+" "+parts.Place+" "+parts.Remedy, word.FindAllString(text, -1))
	expect(t, "the place", parts.Place, r.Place)
	expect(t, "the remedy", parts.Remedy, r.Remedy)
}
