package jobfile

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"ferry/shared/job"
)

// sharedKeys is the least that a source needs beside its streams. It has three lines.
const sharedKeys = "baseUrl: http://127.0.0.1\ndatabase: jdbc:mysql://127.0.0.1/db\nprimaryKey: id\n"

func mustLoad(t testing.TB, text string, o Options) *Document {
	t.Helper()
	doc, err := LoadText("api.yaml", []byte(text), o)
	if err != nil {
		t.Fatalf("%v\nin %s", err, text)
	}
	return doc
}

func sourceProblems(t testing.TB, text string) Problems {
	t.Helper()
	_, err := LoadText("api.yaml", []byte(text), Options{})
	problems, ok := errors.AsType[Problems](err)
	if !ok {
		t.Fatalf("got %v, want problems in %.500s", err, text)
	}
	return problems
}

func jobNames(doc *Document) (names []string) {
	for _, file := range doc.Jobs {
		names = append(names, file.Job.Name)
	}
	return names
}

func TestAStreamIsAnOrdinaryJob(t *testing.T) {
	doc := mustLoad(t, sample(t, "shop.yaml"), Options{Name: "shop"})
	same(t, []string{"shop.orders", "shop.rates", "shop.totals"}, jobNames(doc))
	same(t, mustParse(t, `{"name": "shop.orders", "source": "shop", "timeZone": "UTC", "schedule": {"every": "1h"}, "timeout": "2h",
		"params": {"base": "http://127.0.0.1:3000", "db": "jdbc:mysql://127.0.0.1/shop"},
		"job": {"setting": {"errorLimit": {"record": 0}}, "content": [{
		"reader": {"name": "httpreader", "parameter": {
			"httpUrl": "${base}/api/orders", "auth": {"type": "bearer", "token": "${secret:shop-token}"}, "timeout": "30s",
			"requestHeader": {"Accept": "application/json"}, "requestParams": {"since": "${cursor}", "archived": "no"},
			"pagination": {"type": "page", "sizeParam": "limit", "size": 50}, "rateLimit": {"perSecond": 5, "name": "shop"},
			"incremental": {"field": "updated", "start": "2020-01-01"},
			"column": ["id", "customer.name", {"name": "placedAt", "format": "millis"}, {"name": "site", "value": "${base}"}]}},
		"writer": {"name": "mysqlwriter", "parameter": {
			"jdbcUrl": "${db}", "username": "ferry", "password": "${secret:db}", "table": "orders", "createTable": true,
			"primaryKey": ["id"], "writeMode": "update", "column": ["id", "buyer", {"name": "placed", "type": "DATETIME"}, "site"]}}}]}}`, Options{}).Job, doc.Jobs[0].Job)

	rates, totals := doc.Jobs[1].Job.Sync, doc.Jobs[2].Job
	if r := rates.Reader; r.Request.URL != "http://127.0.0.3/rates" || r.Paging != nil || r.Client.Auth != nil || !rates.Writer.MySQL.Swap {
		t.Errorf("rates is %+v", rates)
	}
	same(t, []job.TableColumn{{Name: "currency"}, {Name: "per_euro"}}, rates.Writer.MySQL.Columns)
	same(t, &job.SQL{Database: job.Database{URL: "${db}", Username: "ferry", Password: "${secret:db}"}, Statements: []string{"CALL totals()"}}, totals.SQL)
	same(t, []any{[]string{"shop.orders"}, (*job.Schedule)(nil)}, []any{totals.Policy.After, totals.Schedule})

	for _, file := range doc.Jobs {
		stored, err := file.Stored(nil)
		if err != nil {
			t.Fatal(err)
		}
		same(t, file.Job, mustParse(t, string(stored), Options{}).Job)
	}
}

func TestTheManualsSourceIsValid(t *testing.T) {
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(readText(t, "../../docs/source-file.md"))[1]
	doc := mustLoad(t, example, Options{Name: "shop"})
	same(t, []string{"shop.customers", "shop.orders", "shop.lines", "shop.totals"}, jobNames(doc))
	same(t, []Problem(nil), doc.Warnings)

	orders, lines := doc.Jobs[1].Job, doc.Jobs[2].Job
	same(t, []string{"id", "status"}, job.ColumnNames(orders.Sync.Reader.Publish.Columns))
	same(t, []job.List{{Name: "orders", Set: "shop.orders", Where: "status <> 'draft'"}}, lines.Sync.Reader.ForEach)
	same(t, []string{"shop.orders"}, lines.Policy.After)
}

func TestASourceInJSONIsTheSame(t *testing.T) {
	root, _, err := parseYAML(sample(t, "shop.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	inJSON, err := LoadText("api.json", []byte(root.json()), Options{})
	if err != nil {
		t.Fatal(err)
	}
	for i, file := range mustLoad(t, sample(t, "shop.yaml"), Options{}).Jobs {
		same(t, file.Job, inJSON.Jobs[i].Job)
	}
}

func TestEveryKeyOfAJobHasAPlaceInASource(t *testing.T) {
	for _, keys := range []reflect.Type{reflect.TypeFor[fileKeys](), reflect.TypeFor[dataXKeys](), reflect.TypeFor[mysqlKeys](), reflect.TypeFor[settingKeys]()} {
		for _, f := range shapeOf(keys).fields {
			if _, ok := sectionOf(f.keys[0]); !ok && !strings.Contains("job source connection restore", f.keys[0]) {
				t.Errorf("%s has none", f.keys[0])
			}
		}
	}
}

func TestEnvironments(t *testing.T) {
	doc := mustLoad(t, sample(t, "shop.yaml"), Options{Environment: "prod", Params: map[string]string{"base": "http://127.0.0.9"}})
	same(t, []string{"api-prod.orders", "api-prod.totals"}, jobNames(doc))
	orders := doc.Jobs[0].Job
	same(t, map[string]string{"base": "http://127.0.0.9", "db": "jdbc:mysql://127.0.0.2/shop"}, orders.Params)
	same(t, &job.Schedule{Cron: "0 2 * * *"}, orders.Schedule)
	same(t, "api-prod", orders.Source)

	named := sharedKeys + "streams: {api: {httpUrl: /a, columns: id}}\nenvironments: {prod: {name: api}, test: }"
	same(t, []string{"api"}, jobNames(mustLoad(t, named, Options{Environment: "prod"})))
	same(t, []string{"api-test"}, jobNames(mustLoad(t, named, Options{Environment: "test"})))
	if _, err := LoadText("api.yaml", []byte(named), Options{Environment: "prd"}); !strings.Contains(fmt.Sprint(err), `no environment "prd": use prod or test`) {
		t.Errorf("got %v", err)
	}
}

func TestExtends(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "shared/ca.pem", "-----BEGIN CERTIFICATE-----")
	write(t, dir, "shared/db.json", `{"database": {"jdbcUrl": "jdbc:mysql://127.0.0.1/db", "username": "a", "ca": "ca.pem"}, "retries": 5}`)
	write(t, dir, "shared/all.yaml", "extends: db.json\nretries: ${n}\nparams: {n: 7}\nenvironments: {prod: {params: {n: 9}}}")
	write(t, dir, "compose.yml", "services:\n  db: {image: mysql}\n---\nother: 1")
	path := write(t, dir, "api.yaml", "extends: shared/all.yaml\ndatabase: {username: b}\nstreams: {a: {httpUrl: 'http://127.0.0.1', primaryKey: id, columns: id}}")
	doc, err := Load(path, Options{Environment: "prod"})
	if err != nil {
		t.Fatal(err)
	}
	j := doc.Jobs[0].Job
	same(t, job.Database{URL: "jdbc:mysql://127.0.0.1/db", Username: "b", CA: "-----BEGIN CERTIFICATE-----"}, j.Sync.Writer.MySQL.Database)
	same(t, 9, j.Policy.Retries)

	damaged := write(t, dir, "damaged.yaml", "streams:\n\ta: 1")
	found, err := Find(dir)
	if err != nil {
		t.Fatal(err)
	}
	same(t, []string{path, damaged}, found)

	for text, want := range map[string]string{
		"extends: db.json\n\noverlap: never": filepath.Join(dir, "shared/all.yaml") + `:3:1: overlap: "never" is not supported`,
		"extends: ../api.yaml":               "would extend itself",
		"extends: none.yaml":                 "all.yaml:1:1: extends: there is no file",
	} {
		write(t, dir, "shared/all.yaml", text)
		if _, err := Load(path, Options{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("with %q: got %v, want %s", text, err, want)
		}
	}
}

func TestAJobFileInYAML(t *testing.T) {
	doc := mustLoad(t, `
environments: {prod: {retries: 4}}
job:
  content:
    - reader: {name: httpreader, parameter: {httpUrl: "http://127.0.0.1/items", column: [id]}}
      writer: {name: mysqlwriter, parameter: {column: [id], jdbcUrl: "jdbc:mysql://127.0.0.1/db", table: t}}
`, Options{Name: "test", Zone: time.UTC, Environment: "prod"})
	same(t, mustParse(t, parts{top: `"retries": 4`}.String(), inUTC).Job, doc.Jobs[0].Job)
}

func TestYAMLValuesStayAsWritten(t *testing.T) {
	doc := mustLoad(t, sharedKeys+`x-paging: &paging {type: page, size: 1e2}
retries: 08
schedule: {scheduleTime: [02:00, 12:30], startDate: 2027-01-31}
streams:
  a:
    httpUrl: /a
    requestType: POST
    requestParams: {country: NO, month: 08, version: 1.10, code: 0x1F, day: 2027-01-01, at: 12:30, all: True, id: 12345678901234567890, n: !!str 5}
    pagination: {<<: *paging, pageParam: p, sizeParam: s}
    password: True
    username: 1e3
    createTable: off
    columns: {id: id, no: no, 2024: 2024}
`, Options{})
	j := doc.Jobs[0].Job
	r, w := j.Sync.Reader, j.Sync.Writer.MySQL
	same(t, job.JSON(`{"country":"NO","month":"08","version":1.10,"code":"0x1F","day":"2027-01-01","at":"12:30","all":true,"id":12345678901234567890,"n":"5"}`), r.Request.Params)
	same(t, []any{8, 100, "True", "1e3", false}, []any{j.Policy.Retries, r.Paging.Size, w.Database.Password, w.Database.Username, w.Create})
	same(t, []string{"id", "no", "2024"}, job.ColumnNames(r.Columns))
	same(t, &job.Schedule{Frequency: job.Daily, Times: []string{"02:00", "12:30"}, StartDate: "2027-01-31"}, j.Schedule)
}

// Each mistake must give exactly one problem, however many streams it touches, and quote no value.
func TestMistakesInASource(t *testing.T) {
	top := func(line string) string {
		return sharedKeys + line + "\ncolumns: id\nstreams:\n  a: /a\n  b: /b\n"
	}
	stream := func(keys string) string { return sharedKeys + "columns: id\nstreams:\n  a: /a\n  b: {" + keys + "}\n" }
	bomb := "a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1]\n"
	for i := range 20 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%[2]d, *a%[2]d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for _, c := range []struct{ text, want string }{
		{"# nothing\n", "the file is empty"},
		{stream(`httpUrl: /b, columns: [id, n], transformSql: "SELECT n, id FROM b"`), "would put n into column id"},
		{stream(`httpUrl: /b, columns: [id, n, "*"], transformSql: "SELECT n * 2 AS n, id FROM b"`), "would put n into column id"},
		{"- a\n", "holds one object, not a list"},
		{"streams:\n\ta: /a\n", "2:1: YAML cannot be indented with tabs"},
		{"streams:\n  a: /a\n\tb: /b\n", "3:1: YAML cannot be indented with tabs"},
		{"streams:\n\u00a0\u00a0a: /a\n", "2:1: there is a no-break space"},
		{"streams:\n    a: /a\n  b: /b\n", "3:3: this line is not indented like"},
		{"```yaml\nstreams: {}\n```\n", "Markdown fence"},
		{"baseUrl:\u00a0x\nstreams: {}\n", "1:8: this is not a plain colon and a plain space"},
		{top("password：canary"), "4:9: this is not a plain colon"},
		{top("// a note"), "use #"},
		{top("---"), "5:1: a second document"},
		{top("password: *canary"), "4:11: in YAML a value that starts with *"},
		{top("schedule: */5 * * * *"), "starts with *"},
		{top("password: !canary"), "is a tag"},
		{top("password: &canary"), "is an anchor"},
		{top("password: #canary"), "4:1: in YAML # starts a comment"},
		{top("password: @canary"), "cannot start with '@'"},
		{top("password: canary: x"), "this colon is out of place"},
		{top("password:canary"), "4:1: this line has no key"},
		{top("password: “canary”"), "curly quotes"},
		{top(`password: "canary\d"`), "backslash"},
		{top(`password: "canary`), "4:11: this quote is never closed"},
		{top("requestParams: {fields: id,name}"), "4:28: this is read as a key with no value"},
		{top("requestParams: {since: ${day}}"), "needs quotes"},
		{top("requestParams: {since: $[yyyy]}"), "needs quotes"},
		{top("primaryKey: no"), `4:1: "primaryKey" is given already`},
		{bomb, "the aliases make more than"},
		{"a: &a [*a]", "nested more than 64"},
		{"a: " + strings.Repeat("[", 100_000), "nested more than 64"},

		{sharedKeys, `"streams" is missing`},
		{sharedKeys + "stream: {a: /a}", `did you mean "streams"?`},
		{sharedKeys + "streams:\n", "expected streams by name, not nothing"},
		{sharedKeys + "streams:\n  a: /a\nb:\n  httpUrl: /b", "6:1: b: this looks like a stream"},
		{sharedKeys + "streams: {a.b: /a}", "cannot be a stream's name"},
		{top("overlap: never"), `4:1: overlap: "never" is not supported`},
		{top("pagination: {type: page, pageParm: p}"), `4:26: pagination.pageParm: unknown key "pageParm": did you mean "pageParam"?`},
		{top("headers: {a: b}"), `did you mean "requestHeader"?`},
		{top("colour: red"), `unknown key "colour"`},
		{strings.Replace(top(""), "database", "#", 1), "the database is missing"},
		{strings.Replace(top(""), "jdbc:mysql://127.0.0.1/db", "{host: h}", 1), `database.host: unknown key "host"`},
		{"database: jdbc:mysql://h/d\nstreams: {a: {httpUrl: /a, primaryKey: id, columns: id}}", `streams.a.httpUrl: this is only a path: add "baseUrl"`},
		{stream("primaryKey: id"), `7:3: streams.b: "httpUrl" is missing`},
		{stream("httpUrl: /b, primaryKey: null"), `streams.b: "primaryKey" is missing`},
		{stream("httpUrl: /b, primaryKey: sku"), `streams.b.primaryKey: "sku" is not in`},
		{stream("httpUrl: /b, extends: x"), "only at the top"},
		{stream("httpUrl: /b, columns: {id: {field: x}}"), `streams.b.columns.id.field: unknown key`},
		{stream("httpUrl: /b, columns: {id: 'a[?]'}"), `streams.b.columns.id: "a[?]" is not a path`},
		{stream("httpUrl: /b, parent: c"), `streams.b.parent: there is no stream "c": use a or b`},
		{stream("httpUrl: /b, parent: b"), "in a circle, b -> b"},
		{stream("httpUrl: /b, parent: a"), "nothing in this stream uses its parent"},
		{stream("httpUrl: '/b/${a.id}'"), `streams.b.httpUrl: ${a.id} has a value only in the streams below a`},
		{stream("httpUrl: '/b/${a.id}', parent: {stream: a, changed: true}"), `give it "incremental"`},
	} {
		problems := sourceProblems(t, c.text)
		if got := problems.Error(); len(problems) != 1 || !strings.Contains(got, c.want) || strings.Contains(got, "canary") {
			t.Errorf("got  %s\nwant %s\nin %.300s", got, c.want, c.text)
		}
	}
}

func TestADamagedSourceIsReadOrRefused(t *testing.T) {
	clean := sample(t, "shop.yaml")
	pieces := []string{"", "\n", "  ", "\t", ":", ": ", "- ", "{", "}", "[", "]", ",", "#", "&a ", "*a", "null", "${", "\r", "\u2028", "é", "<<: ", "? ", "parent: orders\n"}
	rapid.Check(t, func(t *rapid.T) {
		text := clean
		for range rapid.IntRange(1, 4).Draw(t, "edits") {
			from := rapid.IntRange(0, len(text)).Draw(t, "from")
			to := min(from+rapid.IntRange(0, 30).Draw(t, "length"), len(text))
			text = text[:from] + rapid.SampledFrom(pieces).Draw(t, "piece") + text[to:]
		}
		doc, err := LoadText("api.yaml", []byte(text), Options{Environment: rapid.SampledFrom([]string{"", "prod"}).Draw(t, "environment")})
		if problems, _ := errors.AsType[Problems](err); doc == nil && len(problems) == 0 {
			t.Fatalf("got %v", err)
		}
	})
}
