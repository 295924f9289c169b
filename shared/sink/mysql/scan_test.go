package mysql_test

import (
	"fmt"
	"iter"
	"strings"
	"testing"

	"ferry/shared/job"
	"ferry/shared/sink/mysql"
)

func TestAScanShowsRowsAheadOfTheirVisit(t *testing.T) {
	l := newLoad(t, keyed+"; INSERT INTO t VALUES (1, 'a'), (2, NULL), (30, 'c,d')", job.Update, "id", "v")
	s, err := mysql.OpenToCompare(t.Context(), l.spec, l.options)
	l.ok(err)
	defer s.Close()
	var seen []string
	l.ok(s.ScanRows(t.Context(), mysql.Scan{Parent: []int{1}, Ahead: func(_ int, rows iter.Seq[mysql.StoredRow]) {
		for row := range rows {
			seen = append(seen, string(row.Key))
		}
	}}, func() {}, func(row mysql.StoredRow) error {
		seen = append(seen, fmt.Sprintf("%s:%s", row.Key, row.Parent))
		return nil
	}))
	l.equal("seen", strings.Join(seen, " "), "1 2 30 1:'a' 2:NULL 30:'c,d'")
}
