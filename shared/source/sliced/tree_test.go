package sliced_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"ferry/shared/base/blob"
	"ferry/shared/base/fault"
	"ferry/shared/source/sourcetest"
)

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

func sometimes(t *rapid.T) func() bool {
	return func() bool { return rapid.IntRange(0, 3).Draw(t, "pause") == 0 }
}

func TestShortSlicesComeInOrderWhateverThePauses(t *testing.T) {
	files := blob.NewDir(t.TempDir())
	rapid.Check(t, func(t *rapid.T) {
		// Row r lists the parents 0 to r-1, and parent p has the children 0 to p-1.
		sizes := rapid.SliceOfN(rapid.IntRange(0, 5), 0, 4).Draw(t, "rows")
		var rows, want []string
		for _, size := range sizes {
			rows = append(rows, fmt.Sprintf(`{"n":%d}`, size))
			for parent := range size {
				for child := range parent {
					want = append(want, fmt.Sprintf("%d/%d", parent, child))
				}
			}
		}
		a := sourcetest.Serve(t, func(r *http.Request, _ string) (int, string) {
			n, _ := strconv.Atoi(r.FormValue("of"))
			return cursorPage(r, upTo(n), 2, "")
		})
		a.Options.Sets = publish(t, files, fmt.Sprint("load", sizes), []string{"n"}, rows...)
		a.Options.Requests = rapid.IntRange(0, 4).Draw(t, "requests")
		r := a.Start(`"httpUrl": "API/", "requestParams": {"of": "redis(s)"}, ` + byCursor + `, "child": {"httpUrl": "API/?of=${parent.id}", ` + byCursor + `}`)
		if r.Read(sometimes(t)); r.Err != nil || !slices.Equal(r.IDs(), want) {
			t.Fatalf("got %q, %v; want %q", r.IDs(), r.Err, want)
		}
	})
}

func TestSetIsPinnedAndKeepsTypes(t *testing.T) {
	files, columns := blob.NewDir(t.TempDir()), []string{"sn", "no"}
	a := sourcetest.Script(t, sourcetest.Replies{
		`/ {"sn":"${a}","in":{"no":9007199254740993}}`: `{"code":0,"data":[{"id":0}]}`,
		`/ {"sn":"b","in":{"no":null}}`:                `{"code":0,"data":null}`,
		`/ {"sn":"c","in":{"no":3}}`:                   `{"code":0,"data":[{"id":1}]}`,
	})
	posting := func(params string) string {
		return `"httpUrl": "API/", "requestType": "POST", "resultChannel": "data", "requestParams": ` + params
	}
	a.Options.Sets = publish(t, files, "first", columns, `{"sn":"${a}","no":9007199254740993}`, `{"sn":"b","no":null}`, `{"sn":"c","no":3}`)
	r := a.Start(posting(`{"sn":"redis(s, sn)","in":{"no":"redis(s)"}}`)).Read(func() bool {
		publish(t, files, "second", columns, `{"sn":"x","no":0}`)
		return true
	})
	if r.Expect("0 1", ""); r.Pages[2].Params != `{"sn":"c","in":{"no":3}}` {
		t.Errorf("the last page has the parameters %s", r.Pages[2].Params)
	}
	a.Start(posting(`{"sn":"redis(s,sn)"}`)).Read(sourcetest.Never).Expect("", `sn=x, row 1 of parameter set "s"`)
	a.Start(posting(`{"a":"redis(s,serial)"}`)).Read(sourcetest.Never).Expect("", `no column "serial"`)
	a.Start(posting(`{"a":"redis(other,sn)"}`)).Read(sourcetest.Never).Expect("", `"other" does not exist`)
}

// barrier answers no request after the first until so many are waiting.
func barrier(waiting int64, answer func(*http.Request) (int, string)) func(*http.Request, string) (int, string) {
	var seen atomic.Int64
	var all sync.WaitGroup
	all.Add(int(waiting))
	return func(r *http.Request, _ string) (int, string) {
		if n := seen.Add(1); n > 1 && n <= 1+waiting {
			all.Done()
			all.Wait()
		}
		return answer(r)
	}
}

func TestRowsAreFetchedTogetherAndStayInOrder(t *testing.T) {
	a := sourcetest.Serve(t, barrier(4, func(r *http.Request) (int, string) { return http.StatusOK, records(r.FormValue("at")) }))
	a.Options.Requests = 4
	a.Options.Sets = publish(t, blob.NewDir(t.TempDir()), "load", []string{"id"}, strings.Split(strings.Trim(records(upTo(9)...), "[]"), ",")...)
	if r := a.Start(`"httpUrl": "API/", "requestParams": {"at": "redis(s,id)"}`).Read(sourcetest.Never); r.Err != nil || strings.Join(r.IDs(), "") != "012345678" {
		t.Errorf("got %q, %v", r.IDs(), r.Err)
	}
}

func TestLongSlicesAreReadSideBySide(t *testing.T) {
	// The second parent's first page is not answered until the third has been read to its end, which is more than is fetched ahead.
	thirdRead := make(chan struct{})
	a := sourcetest.Serve(t, func(r *http.Request, _ string) (int, string) {
		switch r.RequestURI {
		case "/":
			return http.StatusOK, records(1, 2, 3)
		case "/1":
			return cursorPage(r, upTo(1), 1, "")
		case "/2":
			<-thirdRead
		case "/3?c=19":
			close(thirdRead)
		}
		return cursorPage(r, upTo(20), 1, "")
	})
	if r := a.Start(`"httpUrl": "API/", "child": {"httpUrl": "API/${parent.id}", ` + byCursor + `}`).Read(sourcetest.Never); r.Err != nil || len(r.IDs()) != 41 {
		t.Errorf("got %q, %v", r.IDs(), r.Err)
	}
}

const detail = `"httpUrl": "API/", "child": {"httpUrl": "API/${parent.id}"}`

func TestParentsMayChangeDuringAPause(t *testing.T) {
	answers := sourcetest.Replies{"/": records(1, 2, 3), "/1": records(1), "/2": records(2), "/3": records(3)}
	r := sourcetest.Script(t, answers).Start(detail).Claim(sourcetest.After(2))
	r.Reader.Request.URL += "gone"
	r.Read(sourcetest.Always).Expect("1/1 2/2 3/3", "")
}

// The positions are in the first release's format, after the second page of each read.
func TestFormat1PositionsResume(t *testing.T) {
	const inChildren = `{"version":1,"at":{"listing":{"done":true},"seed":{"index":1,"sum":1717498564722409055,"last":6927017134761466251}}}`
	resume := func(parents string) *sourcetest.Run {
		r := sourcetest.Script(t, sourcetest.Replies{"/": parents, "/1": records(1), "/2": records(2), "/3": records(3)}).Start(detail)
		r.Position = []byte(inChildren)
		return r.Read(sourcetest.Always)
	}
	resume(records(1, 2, 3)).Expect("3/3", "")
	r := resume(records(0, 1, 2, 3))
	if r.Expect("3/3", ""); !strings.Contains(fmt.Sprint(r.Pages[0].Notes), "moved") {
		t.Errorf("with a new first parent, the notes are %q", r.Pages[0].Notes)
	}
	if r := resume(records(2, 3)); !fault.IsPermanent(r.Err) {
		t.Errorf("with a parent gone: got %q, %v", r.IDs(), r.Err)
	}

	a := sourcetest.Serve(t, func(r *http.Request, _ string) (int, string) {
		return cursorPage(r, []string{r.FormValue("of") + "0", r.FormValue("of") + "1"}, 1, "")
	})
	a.Options.Sets = publish(t, blob.NewDir(t.TempDir()), "load", []string{"of"}, `{"of":"a"}`, `{"of":"b"}`, `{"of":"c"}`)
	r = a.Start(`"httpUrl": "API/", "requestParams": {"of": "redis(s)"}, ` + byCursor)
	r.Position = []byte(`{"version":1,"set":"20270101T000000.000-load","at":{"listing":{"next":{"token":"\"1\""},"pages":1,"read":1,"last":1,"widest":1,"head":"AAAAAAAAAAA"},"seed":{"index":1}}}`)
	r.Read(sourcetest.Always).Expect("b1 c0 c1", "")
}

func TestChildrenAndNestedArrays(t *testing.T) {
	const each = `"httpUrl": "API/", "each": "lines"`
	child := func(keys string) string { return `"httpUrl": "API/", "child": {` + keys + `}` }
	for name, c := range map[string]struct {
		keys       string
		replies    sourcetest.Replies
		ids, fails string
	}{
		"id stays in its place": {detail, sourcetest.Replies{"/": records("x/y?z"), "/x%2Fy%3Fz": `{"id":1}`}, "x/y?z/1", ""},
		"several segments":      {child(`"httpUrl": "API/${path:parent.id}"`), sourcetest.Replies{"/": records("x/y?z"), "/x/y%3Fz": `{"id":1}`}, "x/y?z/1", ""},
		"a whole URL": {
			child(`"httpUrl": "${parent.url}/lines?b=2"`), sourcetest.Replies{"/": `[{"url":"http://HOST/o/1{/number}?a=1"},{"url":"/o/2"}]`, "/o/1/lines?a=1&b=2": records(1), "/o/2/lines?b=2": records(2)}, "1 2", "",
		},
		"a URL on another host": {child(`"httpUrl": "${parent.url}"`), sourcetest.Replies{"/": `[{"url":"http://elsewhere.invalid/o/1"}]`}, "", "cannot choose another host"},
		"parents are bare ids":  {child(`"httpUrl": "API/${parent}"`), sourcetest.Replies{"/": `["a"]`, "/a": records(1)}, "1", ""},
		"a field named parent":  {child(`"httpUrl": "API/${parent.parent.id}"`), sourcetest.Replies{"/": `[{"parent":{"id":7}}]`, "/7": records(1)}, "1", ""},
		"no parents":            {detail, sourcetest.Replies{"/": `[]`}, "", ""},
		"child fails":           {detail, sourcetest.Replies{"/": records(0, 1), "/0": records(5)}, "0/5", `(for parent.id=1)`},
		"parent has no id":      {detail, sourcetest.Replies{"/": `[{"ID":1}]`}, "", `no "id" for ${parent.id}`},
		"where":                 {child(`"httpUrl": "API/${parent.id}", "where": "id > 1"`), sourcetest.Replies{"/": records(1, 2), "/2": records(5)}, "2/5", ""},
		"all are skipped":       {detail + `, "onReply": [{"status": 404, "then": "skip"}]`, sourcetest.Replies{"/": records(1, 2)}, "", "skipped every slice (2)"},
		"each":                  {each, sourcetest.Replies{"/": `[{"id":1,"lines":[{"id":2},{"id":3}]},{"id":4},{"id":5,"lines":{"id":6}}]`}, "1/2 1/3 5/6", ""},
		"each finds nothing":    {each, sourcetest.Replies{"/": records(0, 1)}, "", `no record has "lines"`},
		"each in a child":       {detail + `, "each": "lines"`, sourcetest.Replies{"/": records(1), "/1": records(2)}, "", `no record has "lines"`},
	} {
		t.Run(name, func(t *testing.T) {
			for _, pause := range []func() bool{sourcetest.Never, sourcetest.Always} {
				sourcetest.Script(t, c.replies).Start(c.keys).Read(pause).Expect(c.ids, c.fails)
			}
		})
	}
}

func TestADeepTreeGivesAncestorsFieldsToRequestsAndColumns(t *testing.T) {
	a := sourcetest.Script(t, sourcetest.Replies{
		"/orgs": `[{"id":1,"name":"acme"}]`, "/acme": `[{"id":2,"name":"api"},{"id":3,"name":"empty"}]`,
		"/acme/api": `[{"id":4,"number":9}]`, "/acme/empty": "409 the repository is empty", "/acme/api/9": records(5),
	})
	r := a.Start(`"httpUrl": "API/orgs", "as": "orgs", "onReply": [{"status": 409, "then": "skip"}],
		"column": ["id", "parent(parent.id)", "constant(${orgs.name}#${parent.number})", {"name": "none", "value": "${orgs.absent}"}],
		"child": {"httpUrl": "API/${parent.name}", "child": {"httpUrl": "API/${parent.parent.name}/${parent.name}",
			"child": {"httpUrl": "API/${orgs.name}/${parent.parent.name}/${parent.number}"}}}`).Read(sourcetest.Always)
	r.Expect("4/5", "")
	var params, skipped string
	for _, page := range r.Pages {
		if skipped += strings.Join(page.Skipped, ";"); len(page.Records) > 0 {
			params = page.Params
		}
	}
	if want := `[2,"acme#9",null]`; gjson.Get(params, "@values").Raw != want || !strings.HasPrefix(skipped, "parent.parent.name=acme, parent.name=empty: ") {
		t.Errorf("the columns are %s, want %s; skipped: %s", params, want, skipped)
	}
}

func TestMistakesAreFoundBeforeARun(t *testing.T) {
	const window = `"window": {"from": "2026-01-01", "step": "1d"`
	for keys, want := range map[string]string{
		`"requestParams": {"a": "redis(s,sn)", "b": ["redis(t,sn)"]}`: "two parameter sets",
		`"requestParams": {"a": "x redis(s)"}`:                        "whole value",
		`"forEach": {"shop": ["a"]}`:                                  "no request uses ${shop}",
		`"forEach": {"parent": ["a"]}`:                                "already means something else",
		`"forEach": {"shop": {"values": ["a"], "sql": "SELECT 1"}}`:   "exactly one",
		`"forEach": {"shop": {"value": ["a"]}}`:                       `did you mean "values"`,
		`"child": {"httpUrl": "API/${parent.id}", "where": "id >"}`:   "write a condition",
		`"child": {"httpUrl": "API/${repos.id}", "as": "repos"}`:      "${repos.id} is not defined",
		window + `}`: "no request uses ${window.start}",
		window + `, "format": "HH:mm"}, "requestParams": {"a": "${window.start}"}`:            "does not name one time",
		window + `, "maxRecords": 9}, "requestParams": {"a": "${window.start}"}`:              "both",
		`"window": {"from": "soon", "step": "1d"}, "requestParams": {"a": "${window.start}"}`: "window.from",
		`"window": {"step": "1d"}, "requestParams": {"a": "${window.start}"}`:                 `"from" is missing`,
		`"window": {"from": "0", "step": "0d"}, "requestParams": {"a": "${window}"}`:          "not a length of time",
	} {
		if _, err := (&sourcetest.API{URL: "http://api.test"}).Parse(`"httpUrl": "API/", ` + keys); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v, want %q", keys, err, want)
		}
	}
}
