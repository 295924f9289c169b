package infer

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"ferry/shared/base/clock"
	"ferry/shared/base/secret"
	"ferry/shared/job"
	"ferry/shared/jobfile"
)

func TestFindRecords(t *testing.T) {
	for reply, want := range map[string]string{
		`[{"a":1}]`: "$",
		`{"errors":[],"data":{"list":[{"a":1}],"orders":[]}}`:     "data.list",
		`{"included":[{"a":1},{"a":2}],"people":[{"a":1}]}`:       "people",
		`{"data":[],"suggestions":[{"a":1}]}`:                     "data",
		`{"hits":{"total":{"value":1},"hits":[{"_id":"1"}]}}`:     "hits.hits",
		`{"_embedded":{"orders":[{"a":1}]},"page":{"size":1}}`:    "_embedded.orders",
		`{"d":"{\"rows\":[{\"a\":1}]}"}`:                          "d.rows",
		`{"ids":[1,2]}`:                                           "ids",
		`{"id":5,"lines":[{"a":1}]}`:                              "$",
		`{"code":0,"data":{"id":5,"lines":[{"a":1}]}}`:            "data",
		`{"jsonrpc":"2.0","id":1,"result":[{"a":1}]}`:             "result",
		`{"city":"Oslo","wind":{"speed":3},"links":[{"a":"/x"}]}`: "$",
	} {
		if path, _ := findRecords(gjson.Parse(reply), false); spell(path) != want {
			t.Errorf("%s: found %s, want %s", reply, spell(path), want)
		}
	}
}

func TestOnlyAnIdentifierIsTakenForTheKey(t *testing.T) {
	for records, want := range map[string]string{
		`{"userId":1,"id":1} {"userId":2,"id":2}`:                 "id",
		`{"userId":1,"categoryId":1} {"userId":2,"categoryId":2}`: "category_id",
		`{"userId":1} {"userId":2}`:                               "",
		`{"id":1,"uuid":"a"} {"id":1,"uuid":"b"}`:                 "uuid",
		`{"id":1} {"id":null}`:                                    "",
		`{"owner":{"id":1}} {"owner":{"id":2}}`:                   "",
	} {
		var got string
		if key := likelyKey(findColumns(strings.Fields(records), false), []string{"categories"}); key != nil {
			got = key.name
		}
		if got != want {
			t.Errorf("%s: the key is %q, want %q", records, got, want)
		}
	}
}

func TestOnlyAnOperationThatReadsIsChosen(t *testing.T) {
	for name, want := range map[string]bool{
		"ListOrders": true, "getAllUsers": true, "query_stock": true,
		"Purge": false, "GetAndDelete": false, "findOrCreate": false, "ListenForJobs": false,
	} {
		if onlyReads(name) != want {
			t.Errorf("%s is taken to only read: %t", name, !want)
		}
	}
}

// checkDraft drafts a job from a reply, and checks that the job names just what was found.
func checkDraft(t interface{ Fatalf(string, ...any) }, name, reply string) {
	path, _ := findRecords(gjson.Parse(reply), false)
	table, err := newTable("t", []string{reply}, false, nil, nil)
	if err != nil {
		t.Fatalf("%v", err)
	}
	g := &userInput{database: job.Database{URL: "jdbc:mysql://db.test/app", Username: "u"}}
	endpoint := job.Endpoint{Request: job.Request{Method: "GET", URL: "http://api.test"}, Format: job.FormatJSON, Records: path}
	text := findings{"j", endpoint, spell(path), pagingGuess{}, table, &secret.Redactor{}}.file(jobfile.IsYAML(name), g)
	doc, err := jobfile.LoadText(name, []byte(text), jobfile.Options{})
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	reader := doc.Jobs[0].Job.Sync.Reader
	if !slices.Equal(reader.Records, path) {
		t.Fatalf("the records are at %q, want %q", reader.Records, path)
	}
	for i, c := range table.columns {
		if got := reader.Columns[i]; !slices.Equal(got.Path, c.path) || got.Constant != nil || got.Decode != nil {
			t.Fatalf("a column reads %q, want %q", got.Path, c.path)
		}
	}
}

func TestAnyFieldNameSurvivesTheJobFile(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "B", "0", " ", ".", "$", "${", "$[", "}", "]", "[", "*", "'", `"`, `\`, "-", ">", "@", "\n", "(", ")", "constant", "#", ": ", "no", "\u0085", "\u00a0", "é", "😀"})
	name := rapid.Map(rapid.SliceOfN(pieces, 0, 5), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		reply, err := json.Marshal(rapid.MapOfN(name, rapid.MapOfN(name, rapid.Just([]int{1}), 0, 2), 1, 4).Draw(t, "reply"))
		if err != nil {
			t.Fatal(err)
		}
		checkDraft(t, "j.json", string(reply))
		checkDraft(t, "j.yaml", string(reply))
	})
}

func TestAFieldNamedStarIsNotEveryField(t *testing.T) { checkDraft(t, "j.yaml", `{"*":[1]}`) }

func FuzzDraft(f *testing.F) {
	f.Add(`{"data":[{"id":1}],"meta":{"next":"/x?page=2","total":3},"${a}":{"b.c":1.5}}`)
	f.Fuzz(func(t *testing.T, reply string) {
		if json.Valid([]byte(reply)) && strings.ToValidUTF8(reply, "") == reply {
			checkDraft(t, "j.yaml", reply)
		}
	})
}

func TestATotalAtAUsualCapIsWarnedOf(t *testing.T) {
	for total, warns := range map[int]bool{1000: true, 1200: false} {
		api := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			var hits []string
			from, _ := strconv.Atoi(r.FormValue("offset"))
			for id := from; id < min(from+20, total); id++ {
				hits = append(hits, fmt.Sprintf(`{"id":%d}`, id))
			}
			fmt.Fprintf(out, `{"hits":[%s],"offset":%d,"estimatedTotalHits":%d}`, strings.Join(hits, ","), from, total)
		}))
		defer api.Close()
		draft, err := Source(t.Context(), Options{URL: api.URL + "/search", Clock: clock.System{}, Redactor: &secret.Redactor{}})
		if err != nil {
			t.Fatal(err)
		}
		if strings.Contains(strings.Join(draft.Warnings, ""), "estimatedTotalHits is a usual limit") != warns {
			t.Errorf("with a total of %d, the warnings are %q", total, draft.Warnings)
		}
	}
}
