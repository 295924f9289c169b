package chaos

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"ferry/localstack/emulator/awstest"
	"ferry/shared/data/dirty"
	"ferry/shared/run"
	"ferry/shared/run/notice"
)

// outcome is all that a user can see of a trial, as lines by subject. Faults must change none of it.
type outcome map[string][]string

const subjectRows = "rows"

// dirtyExample quotes the first dirty record, which may be any slice's.
var dirtyExample = regexp.MustCompile(`for one, page \d+, .*\), and`)

func (tr *trial) outcome(runs []*run.Run) outcome {
	tr.t.Helper()
	last := "qty"
	if tr.variant.hasLate() {
		last = "CONCAT_WS(' ', qty, late)"
	}
	o := outcome{
		subjectRows: slices.Sorted(slices.Values(tr.db.Rows("SELECT id, k, name, " + last + " FROM items WHERE NOT " + cmp.Or(tr.variant.target.gone, "FALSE")))),
		"all rows":  tr.db.Rows("SELECT COUNT(*) FROM items"),
		"columns":   tr.db.Rows("SELECT column_name, column_type FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'items' ORDER BY 1"),
		"hooks":     tr.db.Rows("SELECT * FROM audit ORDER BY 1, 2"),
		"tables":    tr.db.Rows("SHOW TABLES"),
	}
	for _, r := range runs {
		name := r.Job() + " at " + r.Cyctime.Format("15:04")
		if tr.variant.target.noLedger { // A batch that a crash repeats finds its own rows.
			r.Result.Inserted, r.Result.Updated, r.Result.Unchanged = 0, 0, 0
		}
		notes := strings.ReplaceAll(strings.Join(r.Result.Notes, "; "), tr.api, "API")
		o["runs"] = append(o["runs"], fmt.Sprintf("%s %s %q: %v, %d bytes, notes %q", name, r.State, r.Error, r.Result.Counts, r.Result.Bytes, notes))
		if r.Replayed != nil {
			o["replays"] = append(o["replays"], fmt.Sprintf("%s %s %q", name, r.Replayed.State, r.Replayed.Error))
		}
		for d, err := range dirty.Read(tr.t.Context(), tr.Deployment.Files(tr.Config, owner), r.Result.DirtyLog) {
			awstest.Require(tr.t, err)
			if tr.variant.source.sideBySide() {
				d.Page = 0
			}
			o["dirty records"] = append(o["dirty records"], fmt.Sprintf("%s page %d, %s %s: %s", name, d.Page, d.Column, d.Category, d.Record))
		}
	}
	if tr.variant.source.sideBySide() {
		slices.Sort(o["dirty records"])
	}

	// A repeat is allowed if it is the same message, event id and all.
	messages := map[string]string{}
	for _, m := range tr.Messages() {
		var n notice.Notice
		awstest.Require(tr.t, json.Unmarshal([]byte(m.Body), &n))
		if tr.variant.target.noLedger {
			n.Result, _, _ = strings.Cut(n.Result, ";")
		}
		if tr.variant.source.sideBySide() {
			n.Result = dirtyExample.ReplaceAllString(n.Result, "")
		}
		messages[m.Body] = fmt.Sprintf("%s at %s %s: %s", n.JobID, n.Cyctime.Format("15:04"), n.Status, n.Result)
	}
	o["notifications"] = slices.Sorted(maps.Values(messages))
	return o
}

// differences returns, for each subject in which o is not as wanted, the first line that differs.
func (o outcome) differences(want outcome) map[string]string {
	found := map[string]string{}
	for _, subject := range slices.Concat(slices.Collect(maps.Keys(o)), slices.Collect(maps.Keys(want))) {
		got, want := append(slices.Clone(o[subject]), "the end"), append(slices.Clone(want[subject]), "the end")
		for i := range min(len(got), len(want)) {
			if got[i] != want[i] {
				found[subject] = fmt.Sprintf("there are %d and should be %d; number %d is\n\t%s\nand should be\n\t%s", len(got)-1, len(want)-1, i+1, got[i], want[i])
				break
			}
		}
	}
	return found
}
