package jobfile

import (
	"fmt"
	"strings"
	"testing"
)

func TestColumnsByName(t *testing.T) {
	for _, c := range []struct{ reader, writer, transformer, want string }{
		{`"*"`, `"column": ["*"]`, "", "[]"},
		{`"user.logIn", "*"`, `"column": ["*"]`, "", "[{user_log_in  }]"},
		{`"*", "a"`, `"column": ["b", "*"], "createTable": true, "primaryKey": ["id"]`, "", "[{b  }]"},
		{`"*"`, `"column": ["a", "b"]`, "", "[{a  } {b  }]"},
		{`"*"`, `"column": ["a", "*"]`, "", "make the two agree"},
		{`"*"`, `"column": ["a"], "createTable": true`, "", "only for * in the writer"},
		{`"a", "b"`, `"column": ["a", "*"]`, "", "use it alone"},
		{`"a"`, `"column": ["a"], "newColumns": "add"`, "", "is for the fields that * finds"},
		{`"*"`, `"column": ["*"]`, `, "transformer": {"transformSql": "SELECT a FROM t"}`, "a transform must know its columns"},
		{`"a", "*"`, `"column": ["*"]`, `, "transformer": {"transformSql": "SELECT a FROM t"}`, "name their columns beside *"},
		{`"a", "*"`, `"column": ["a", "*"]`, `, "transformer": {"transformSql": "SELECT a, a AS b FROM t"}`, "transformSql gives 2 values"},
		{`"a", "*"`, `"column": ["a", "*"]`, `, "transformer": {"transformSql": "SELECT MAX(a) FROM t"}`, "one row at a time"},
	} {
		file, err := Parse(fmt.Appendf(nil, `{"job": {"content": [{
			"reader": {"name": "httpreader", "parameter": {"httpUrl": "http://127.0.0.1", "column": [%s]}},
			"writer": {"name": "mysqlwriter", "parameter": {"jdbcUrl": "jdbc:mysql://127.0.0.1/db", "table": "t", %s}}%s}]}}`,
			c.reader, c.writer, c.transformer), Options{Name: "job"})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(file.Job.Sync.Writer.MySQL.Columns)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s into %s: got %s, want %s", c.reader, c.writer, got, c.want)
		}
	}
}
