package jobfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"ferry/shared/base/fault"
	"ferry/shared/job"
)

var inUTC = Options{Name: "test", Zone: time.UTC}

const (
	plainReader = `"httpUrl": "http://127.0.0.1/items", "column": ["id"]`
	flinkReader = `"url": "http://127.0.0.1/items", "requestMode": "get"`
	plainWriter = `"column": ["id"], "connection": [{"jdbcUrl": "jdbc:mysql://127.0.0.1/db", "table": ["t"]}]`
)

// parts is a job file by its pieces, each a list of members. Reader and writer have defaults.
type parts struct{ top, readerName, reader, writer, content, setting string }

func (p parts) String() string {
	or := func(text, otherwise string) string {
		if text == "" {
			return otherwise
		}
		return strings.Replace(text, "...", otherwise, 1)
	}
	return fmt.Sprintf(`{"job": {"content": [{
"reader": {"name": %q, "parameter": {%s}},
"writer": {"name": "mysqlwriter", "parameter": {%s}},
%s}], "setting": {%s}},
%s}`, or(p.readerName, "httpreader"), or(p.reader, plainReader), or(p.writer, plainWriter), p.content, p.setting, p.top)
}

func mustParse(t testing.TB, text string, o Options) *File {
	t.Helper()
	f, err := Parse([]byte(text), o)
	if err != nil {
		t.Fatalf("%v\nin %s", err, text)
	}
	return f
}

func problemsOf(t testing.TB, text string) Problems {
	t.Helper()
	_, err := Parse([]byte(text), inUTC)
	problems, ok := errors.AsType[Problems](err)
	if !ok || !fault.IsInvalid(err) {
		t.Fatalf("got %v, want problems in %.500s", err, text)
	}
	return problems
}

func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func diff(want, got any) string {
	return cmp.Diff(want, got, cmp.Transformer("name", (*time.Location).String))
}

func same(t testing.TB, want, got any) {
	t.Helper()
	if d := diff(want, got); d != "" {
		t.Errorf("-want +got:\n%s", d)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := sample(t, "datax.json")
	want := mustParse(t, clean, Options{}).Job
	replace := func(pairs ...string) string {
		for i := 0; i < len(pairs); i += 2 {
			if !strings.Contains(clean, pairs[i]) {
				t.Fatalf("the sample has no %s", pairs[i])
			}
		}
		return strings.NewReplacer(pairs...).Replace(clean)
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"byte-order mark":   "\ufeff" + clean,
		"UTF-16":            utf16,
		"CRLF":              replace("\n", "\r\n"),
		"comments":          "// 说明\n" + replace(`"job": {`, `/* "{[ */ "job": { // }`) + "// the end",
		"comment keys":      replace(`"job": {`, `"job": {"//": "a", "_comment": "b",`),
		"trailing commas":   replace(`0.02 }`, `0.02, }`, `"state"]`, `"state",]`),
		"quoted scalars":    replace(`true,`, `"True",`, `1048576`, `" 1048576"`, `0.02`, `"0.02"`, `[1, 5]`, `["1", "Friday"]`),
		"whole decimals":    replace(`"channel": 3`, `"channel": 3.0`, `-1 }`, `-1.0 }`),
		"content object":    replace("\"content\": [", `"content":`, "      }\n    ]", "}"),
		"list or not":       replace(`"jdbc:mysql://127.0.0.1:3306/grid?useSSL=false"`, `["jdbc:mysql://127.0.0.1:3306/grid?useSSL=false"]`, `["meters"]`, `"meters"`),
		"letter case":       replace(`"post"`, `"Post"`, `"update"`, `"UPDATE"`, `"json"`, `"JSON"`, `"W"`, `"weekly"`, `"httpreader"`, `"HttpReader"`),
		"upstream's keys":   replace(`"job": {`, `"core": {"transport": {}}, "job": {`, `"channel": 3`, `"channel": 3, "rebalance": true`),
		"params object":     replace(`[{ "prop": "since", "value": "$[yyyy-MM-dd-1]" }]`, `{"since": "$[yyyy-MM-dd-1]"}`),
		"header list":       replace(`{ "X-Tenant": "north" }`, `[{"name": "X-Tenant", "value": "north"}]`),
		"header as text":    replace(`{ "X-Tenant": "north" }`, `"{\"X-Tenant\": \"north\"}"`),
		"nulls and blanks":  replace(`"channel": 3`, `"channel": 3, "record": null, "readerChannel": ""`),
		"a repeated key":    replace(`"channel": 3`, `"channel": 3, "channel": 3`),
		"paths with dots":   replace(`result->rows`, `$.result.rows[*]`, `data->token`, `data.token`),
		"spaces in a value": replace(`"http://127.0.0.1:8080/meters"`, `" http://127.0.0.1:8080/meters "`, `result->rows`, `result -> rows`, `"prop": "since"`, `"prop": " since "`),
	} {
		t.Run(name, func(t *testing.T) {
			f := mustParse(t, text, Options{})
			same(t, want, f.Job)
			same(t, []Problem(nil), f.Warnings)
		})
	}
}

func TestReadNamesTheJobAndInlinesCertificates(t *testing.T) {
	const pem = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
	dir := t.TempDir()
	text := parts{reader: `..., "ca": "ca.pem"`}.String()
	write(t, dir, "ca.pem", pem)
	doc, err := Load(write(t, dir, "设备 list.json", text), Options{Zone: time.UTC})
	if err != nil {
		t.Fatal(err)
	}
	f := doc.Jobs[0]
	same(t, "设备 list", f.Job.Name)
	same(t, "设备 list", Name(filepath.Join(dir, "设备 list.json"), Options{}))
	same(t, "inner", Name(write(t, dir, "invalid.json", `{"name": "inner"}`), Options{}))
	stored, _ := store(t, f)
	same(t, pem, mustParse(t, stored, Options{}).Job.Sync.Reader.Client.CA)

	text = parts{reader: fmt.Sprintf(`..., "ca": %q`, filepath.Join(dir, "ca.pem"))}.String()
	if got := problemsOf(t, text).Error(); !strings.Contains(got, "no file can be read here") {
		t.Errorf("Parse said %s", got)
	}
}

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFind(t *testing.T) {
	dir := t.TempDir()
	want := []string{write(t, dir, "a.json", ""), write(t, dir, "sub/B.JSONC", ""), write(t, dir, "notes.txt", "")}
	for _, name := range []string{".git/x.json", "._a.json", "ferry.schema.json", "empty/readme.md"} {
		write(t, dir, name, "")
	}
	got, err := Find(dir, want[0], want[2])
	if err != nil {
		t.Fatal(err)
	}
	same(t, want, got)
	for _, name := range []string{"empty", "missing"} {
		if _, err := Find(filepath.Join(dir, name)); !fault.IsInvalid(err) {
			t.Errorf("Find(%s) = %v", name, err)
		}
	}
}

func TestZone(t *testing.T) {
	t.Setenv("TZ", "Europe/Paris")
	zone := func(top string, o Options) string {
		o.Name = "test"
		return mustParse(t, parts{top: top}.String(), o).Job.Zone.String()
	}
	same(t, "Europe/Paris", zone(``, Options{}))
	same(t, "Etc/GMT-8", zone(`"timeZone": "GMT+08:00"`, Options{}))
	same(t, "UTC", zone(`"timeZone": "Asia/Tokyo"`, Options{Zone: time.UTC}))
}

func TestParametersInTypedValues(t *testing.T) {
	text := parts{
		top: `"params": {"n": 2, "mode": "replace"}`, setting: `"speed": {"channel": "${n}", "record": "$r"}`,
		reader: `"httpUrl": "${api}/items", "column": ["${field}"]`, writer: `..., "writeMode": "${mode}"`,
	}.String()
	f := mustParse(t, text, Options{Name: "test", Zone: time.UTC, Params: map[string]string{"n": "4", "r": "50", "api": "http://127.0.0.1", "field": "a.b"}})
	stored, _ := store(t, f)
	for _, s := range []*job.Sync{f.Job.Sync, mustParse(t, stored, Options{}).Job.Sync} {
		same(t, job.Speed{Requests: 4, Connections: 4, RecordsPerSecond: 50}, s.Speed)
		same(t, job.Replace, s.Writer.MySQL.Mode)
		same(t, job.Path{"a", "b"}, s.Reader.Columns[0].Path)
		same(t, "${api}/items", s.Reader.Request.URL)
	}
}

func TestParametersThatArriveLater(t *testing.T) {
	f := mustParse(t, parts{
		top:    `"params": {"order": null}, "event": {"source": ["shop"]}`,
		reader: `"httpUrl": "http://127.0.0.1/${order}?at=${event.time}", "column": ["id"]`,
	}.String(), inUTC)
	stored, _ := store(t, f)
	for _, f := range []*File{f, mustParse(t, stored, Options{})} {
		same(t, []string{"order"}, f.Awaits)
		same(t, map[string]string{}, f.Job.Params)
		same(t, job.JSON(`{"source":["shop"]}`), f.Job.Event)
	}
}

func TestUsesTime(t *testing.T) {
	for writer, want := range map[string]bool{
		`...`:                                     false,
		`..., "postSql": "call p('${day}')"`:      true,
		`..., "preSql": "$[yyyy]"`:                true,
		`..., "postSql": "call p('$${day}')"`:     false,
		`..., "postSql": "${sf.system.execId}"`:   false,
		`..., "postSql": "${sf.system.bizdate} "`: true,
	} {
		if got := mustParse(t, parts{top: `"params": {"day": "$[yyyyMMdd]"}`, writer: writer}.String(), inUTC).Job.UsesTime; got != want {
			t.Errorf("%s: UsesTime = %v", writer, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range []string{"datax.json", "flinkx.json", "addax.json"} {
		f.Add(sample(f, name))
	}
	f.Add(everyCredential)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse([]byte(text), inUTC)
		if err != nil {
			if problems, _ := errors.AsType[Problems](err); len(problems) == 0 || !fault.IsInvalid(err) {
				t.Fatalf("unclassified error %v", err)
			}
			return
		}
		if !strings.Contains(text, "env:") {
			store(t, file)
		}
	})
}
