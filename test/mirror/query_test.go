package mirror_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"ferry/localstack/mysqld/mysqltest"
	"ferry/localstack/mysqlproxy"
	"ferry/shared/data/tally"
	"ferry/shared/pipeline"
)

// sales has text that differs only by case, numbers that a float would spoil, NULLs, and two spellings of one instant.
var sales = []string{
	`{"id":1,"shop":"a","qty":2,"price":0.10,"at":"2027-01-01T10:00:00Z","tags":["x","y"]}`,
	`{"id":2,"shop":"A","qty":5,"price":9007199254740993.01,"at":"2027-01-02T10:00:00Z","tags":[]}`,
	`{"id":3,"shop":"a","qty":"3","price":0.2,"at":"2027-01-01T12:00:00+02:00","tags":["x"]}`,
	`{"id":4,"shop":null,"qty":null,"price":-10,"at":"2027-01-01T09:30:00-01:00"}`,
	`{"id":5,"shop":"a ","qty":10,"price":0.1,"at":null,"tags":[{"k":"p","v":1}]}`,
}

// newQuery returns a world whose job writes the results of a query, in order, to columns of text.
func newQuery(t *testing.T, sql string, columns int, writer string) *world {
	names := numbered(1, columns, "c#")
	w := worldOn(t, mysqltest.New(t), "CREATE TABLE items (n INT AUTO_INCREMENT PRIMARY KEY, "+strings.Join(names, " TEXT, ")+" TEXT)",
		writer+`"column": ["`+strings.Join(names, `", "`)+`"]`)
	w.reader = byCursor + `, "column": ["id", "shop", {"name": "qty", "type": "INT"}, "price", {"name": "at", "type": "TIMESTAMP"}, "tags"]`
	w.transformer, w.pageSize = fmt.Sprintf(`"transformer": {"transformSql": %q},`, sql), 2
	return w
}

func (w *world) wantResults(result tally.Result, columns int, want string) {
	w.t.Helper()
	w.want("SELECT "+strings.Join(numbered(1, columns, "c#"), ", ")+" FROM items ORDER BY n", want)
	w.wantRows(int(result.Written))
	w.want(`SHOW TABLES LIKE '\_ferry%'`, "")
	if c := result.Counts; c.Read != c.Written+c.Dirty+c.Filtered || c.Filtered < 0 || c.Inserted != c.Written {
		w.t.Errorf("the counts do not add up: %+v", c)
	}
}

// The rows are worked out from Flink's documentation of each form.
func TestQueriesThatSpanRows(t *testing.T) {
	t.Parallel()
	for sql, want := range map[string]string{
		"SELECT DISTINCT shop FROM t": "a A NULL a ",
		"SELECT COUNT(DISTINCT price), COUNT(DISTINCT at), COUNT(shop), COUNT(*), COUNT(*) FILTER (WHERE qty > 2) FROM t":           "4|3|4|5|3",
		"SELECT shop, SUM(price), AVG(qty), AVG(price) FROM t GROUP BY shop":                                                        "a|0.30|2|0.15 A|9007199254740993.01|5|9007199254740993.01 NULL|-10|NULL|-10 a |0.1|10|0.1",
		"SELECT MIN(shop), MAX(shop), MIN(qty), MAX(qty), MIN(price), HOUR(MAX(at)), SUM(DISTINCT price) FROM t":                    "A|a |2|10|-10|10|9007199254740983.31",
		"SELECT UPPER(TRIM(t.shop)), COUNT(*) * 2 FROM t GROUP BY upper(trim(t.shop)) HAVING SUM(qty) > 5":                          "A|8",
		"SELECT COUNT(*), SUM(qty), MAX(shop), LISTAGG(shop) FROM t WHERE id > 9":                                                   "0|NULL|NULL|NULL",
		"SELECT LISTAGG(shop, ';'), LISTAGG(DISTINCT shop), ARRAY_AGG(qty), FIRST_VALUE(qty), LAST_VALUE(shop) FROM t WHERE id < 5": "a;A;a|a,A|[2,5,3,null]|2|a",
		"SELECT VAR_POP(qty * 1.0), VAR_SAMP(qty), STDDEV_POP(id * 0 + 3), VAR_SAMP(id) FILTER (WHERE id = 1) FROM t":               "9.5|12|0|NULL",
		"SELECT id FROM t ORDER BY qty":                                                      "4 1 3 2 5",
		"SELECT id FROM t ORDER BY qty DESC":                                                 "5 2 3 1 4",
		"SELECT id FROM t ORDER BY at NULLS LAST, id DESC LIMIT 3 OFFSET 1":                  "1 4 2",
		"SELECT shop AS s, id FROM t ORDER BY s DESC NULLS FIRST, 2 FETCH FIRST 3 ROWS ONLY": "NULL|4 a |5 a|1",
		"SELECT shop FROM t GROUP BY shop ORDER BY SUM(price) DESC LIMIT 2":                  "A a",
		"SELECT LAST_VALUE(qty) OVER (ORDER BY id), FIRST_VALUE(qty) OVER (ORDER BY price), LAST_VALUE(id) OVER (ORDER BY price DESC) FROM t": "2|2|1 5|2|2 3|2|3 3|NULL|4 10|2|1",
		"SELECT MAX(qty) OVER (ORDER BY price), MIN(qty) OVER (ORDER BY price DESC), SUM(price) OVER (ORDER BY id) FROM t":                    "10|2|0.10 10|5|9007199254740993.11 10|3|9007199254740993.31 NULL|2|9007199254740983.31 10|2|9007199254740983.41",
		"SELECT LAST_VALUE(id) OVER (ORDER BY shop DESC NULLS FIRST, at ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) FROM t":                     "1 2 3 4 5",
		"SELECT SUM(total) OVER (ORDER BY shop) FROM (SELECT shop, SUM(price) AS total FROM t WHERE id <> 2 GROUP BY shop)":                   "-9.70 -10.00 -9.60",
		"SELECT id FROM t LIMIT 2":                                                                                                                           "1 2",
		"SELECT id FROM t WHERE price NOT IN (SELECT '0.1' FROM t)":                                                                                          "2 3 4",
		"SELECT COUNT(*) FROM t GROUP BY IF(id = 3, '0.1', price)":                                                                                           "3 1 1",
		`SELECT k, v FROM t, UNNEST('[{"note": "gift"}, {"k": "p", "v": 1}]') AS u (k, v) WHERE id = 5`:                                                      "NULL|NULL p|1",
		"SELECT a, b FROM (SELECT tags FROM t WHERE id = 5), UNNEST(tags) AS u (a, b)":                                                                       "p|1",
		"SELECT id FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY shop ORDER BY at DESC) AS rn FROM t) WHERE rn = 1":                                        "2 3 4 5",
		"SELECT id FROM (SELECT id, ROW_NUMBER() OVER (PARTITION BY shop ORDER BY PROCTIME()) AS rn FROM t) WHERE rn <= 1":                                   "1 2 4 5",
		"SELECT RANK() OVER (ORDER BY price), DENSE_RANK() OVER (ORDER BY price), NTILE(2) OVER (ORDER BY id) FROM t":                                        "2|2|1 5|4|1 4|3|1 1|1|2 2|2|2",
		"SELECT LAG(qty, 1, -1) OVER (ORDER BY id), LEAD(shop) OVER (ORDER BY id) FROM t":                                                                    "-1|A 2|a 5|NULL 3|a  NULL|NULL",
		"SELECT SUM(qty) OVER (ORDER BY at), COUNT(*) OVER (PARTITION BY shop), MAX(qty) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) FROM t": "15|2|2 20|1|5 15|2|5 15|1|3 10|1|10",
		"SELECT shop, RANK() OVER (ORDER BY SUM(qty) DESC) FROM t GROUP BY shop":                                                                             "a|2 A|2 NULL|4 a |1",
		"SELECT shop FROM t WHERE id < 3 UNION SELECT shop FROM t WHERE id = 3":                                                                              "a A",
		"SELECT id FROM t WHERE id = 1 UNION ALL SELECT COUNT(*) FROM t UNION ALL SELECT qty FROM t WHERE id = 2 ORDER BY 1 DESC":                            "5 5 1",
		"WITH s (k, n) AS (SELECT shop, SUM(qty) FROM t GROUP BY shop) SELECT k, n / 2 FROM s WHERE n = (SELECT MAX(n) FROM s)":                              "a |5",
		"SELECT id FROM t WHERE shop IN (SELECT shop FROM t GROUP BY shop HAVING COUNT(*) > 1)":                                                              "1 3",
		"SELECT id, id NOT IN (SELECT qty FROM t) FROM t WHERE id < 3":                                                                                       "1|NULL 2|false",
		"SELECT id, tag FROM t CROSS JOIN UNNEST(tags) AS u (tag) WHERE id < 5":                                                                              "1|x 1|y 3|x",
		"SELECT t.id, u.* FROM t LEFT JOIN UNNEST(tags) WITH ORDINALITY AS u (id, n) ON TRUE WHERE t.id < 3":                                                 "1|x|1 1|y|2 2|NULL|NULL",
		"SELECT v, k, x FROM t, UNNEST(tags) AS u (v, k), UNNEST(STR_TO_MAP('m=1,n=2')) AS m (x, y) WHERE id = 5":                                            "1|p|m 1|p|n",
		"INSERT INTO items (c2, c1) SELECT MIN(id), MAX(id) FROM t":                                                                                          "5|1",
	} {
		t.Run(sql, func(t *testing.T) {
			columns := strings.Count(strings.Fields(strings.ReplaceAll(want, " |", "|"))[0], "|") + 1
			w := newQuery(t, sql, columns, "")
			w.wantResults(w.put(sales...), columns, want)
		})
	}
}

func TestRowsThatAQueryCannotComputeAreDirty(t *testing.T) {
	t.Parallel()
	w := newQuery(t, "SELECT shop, 10 / (SUM(6 / (id - 2)) - 3) FROM t GROUP BY shop", 2, "")
	result := w.load(sales[1:])
	w.wantResults(result, 2, "a|3.3333333333333333333333333333333333333 a |-10")
	if result.Dirty != 2 || result.Read != 4 {
		t.Errorf("got %v, want one dirty record and one dirty group", result)
	}
	w.last.Replay = &pipeline.Replay{ID: "again"}
	_, err := w.resume()
	w.says(fmt.Sprint(err), "start a new run")

	w.transformer = `"transformer": {"transformSql": "SELECT id, (SELECT id FROM t) FROM t"},`
	w.fails("stands for one value has 4 rows")
}

func TestUnnestDoesNotGuessWhichFieldIsMissing(t *testing.T) {
	t.Parallel()
	w := newQuery(t, "SELECT sku, n FROM t, UNNEST(tags) AS u (sku, n)", 2, "")
	result := w.load([]string{`{"id":1,"tags":[{"note":"gift"}]}`, `{"id":2,"tags":[{"sku":"a"},{}]}`})
	w.wantResults(result, 2, "a|NULL NULL|NULL")
	if result.Dirty != 1 {
		t.Errorf("got %v, want one dirty record", result)
	}
}

func TestAQueryKeepsTheGuardsOfItsTable(t *testing.T) {
	t.Parallel()
	w := newQuery(t, "SELECT shop, COUNT(*) FROM t GROUP BY shop", 2, `"swap": true, `)
	w.put(sales...)
	w.serve()
	w.refuses("would remove 4 of the 4 rows")
	w.wantResults(w.put(sales[:3]...), 2, "a|2 A|1")

	w.reader += `, "requestParams": {"since": "${cursor}"}, "incremental": {"field": "id", "start": "0"}`
	w.writer = `"column": ["c1", "c2"]`
	for _, column := range []string{"COUNT(*) OVER ()", "ROW_NUMBER() OVER (ORDER BY id)", "(SELECT MAX(id) FROM t)"} {
		w.transformer = `"transformer": {"transformSql": "SELECT id, ` + column + ` FROM t"},`
		_, err := w.parse()
		w.says(fmt.Sprint(err), "only the new records")
	}
}

func TestAQueryTakesEffectOnceWhereverItCrashes(t *testing.T) {
	t.Parallel()
	const sql = "SELECT id, total FROM (SELECT id, SUM(id) OVER (ORDER BY id) AS total FROM t, UNNEST(ARRAY[1, 2]) AS u (n)) WHERE id >= (SELECT MIN(id) + 1 FROM t) ORDER BY id DESC"
	for commit := int64(1); ; commit++ {
		w := newQuery(t, sql, 2, `"batchSize": 4, `)
		w.serve(sales)
		ctx, crash := context.WithCancel(t.Context())
		var commits atomic.Int64
		w.proxied().SetRule(func(statement string) mysqlproxy.Action {
			if !strings.HasPrefix(statement, "COMMIT") || commits.Add(1) != (commit+1)/2 {
				return mysqlproxy.Pass
			}
			crash()
			return []mysqlproxy.Action{mysqlproxy.CutBefore, mysqlproxy.CutAfter}[commit%2]
		})
		w.next().Claim.Fence++
		w.last.Known, _ = pipeline.Execute(ctx, w.last, w.env())
		crashed := ctx.Err() != nil
		crash()
		result := w.ok(w.resume())
		w.wantResults(result, 2, "5|30 5|30 4|20 4|20 3|12 3|12 2|6 2|6")
		if result.Read != 8 || result.Pages != 3 {
			t.Errorf("after a crash at commit %d: %v", commit, result)
		}
		if !crashed {
			return
		}
	}
}

func TestAQueryOverSlicesWritesItsResultsOnce(t *testing.T) {
	t.Parallel()
	w := newQuery(t, "SELECT COUNT(*) FROM t", 1, "")
	w.path, w.reader = "/${shop.id}", w.reader+`, "forEach": {"shop": {"sql": "SELECT 1 AS id UNION SELECT 2"}}`
	w.serve(sales)
	ctx, crash := context.WithCancel(t.Context())
	defer crash()
	env := w.env()
	env.Progress = func(r tally.Result) {
		if r.Written > 0 {
			crash()
		}
	}
	w.next().Claim.Fence++
	if _, err := pipeline.Execute(ctx, w.last, env); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want a crash after the results", err)
	}
	w.wantResults(w.ok(w.resume()), 1, "10")
}

func TestAQueryWhoseResultsAreAllDirtyIsRed(t *testing.T) {
	t.Parallel()
	w := newQuery(t, "SELECT 1 / (COUNT(*) - 5) FROM t", 1, "")
	w.serve(sales)
	w.fails("so nothing was loaded")
}
