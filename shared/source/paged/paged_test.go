package paged_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/source/paged"
	"ferry/shared/source/sourcetest"
)

func numbered(change func(*job.Paging)) job.Reader {
	p := &job.Paging{Kind: job.PagingPage, Param: path("p"), SizeParam: path("n"), Size: 3}
	if change != nil {
		change(p)
	}
	return get(p)
}

func withTotal(p *job.Paging) { p.TotalPath = path("total") }
func withPages(p *job.Paging) { p.PagesPath = path("pages") }

func cursors() job.Reader {
	return get(&job.Paging{Kind: job.PagingCursor, Param: path("c"), NextPath: path("next"), HasMorePath: path("more"), TotalPath: path("total")})
}

func links(next job.Path) job.Reader {
	return get(&job.Paging{Kind: job.PagingLink, NextPath: next, IsLastPath: path("last")})
}

func byKey() job.Reader {
	return get(&job.Paging{Kind: job.PagingKeyset, Param: path("k"), KeyPath: path("t")})
}

func sending(r job.Reader, method, url string, params job.JSON) job.Reader {
	r.Request = job.Request{Method: method, URL: url, Params: params}
	return r
}

// page writes a reply with the given records and other members.
func page(first, end int, members ...string) string {
	return "{" + strings.Join(append(members, `"data":`+records(first, end)), ",") + "}"
}

type listingCase struct {
	reader  job.Reader
	replies sourcetest.Replies
	ids     string
	fails   string
	note    string
}

// check reads the API in one go, and again with a resume after every page.
func (c listingCase) check(t *testing.T) {
	for _, pause := range []func() bool{sourcetest.Never, sourcetest.Always} {
		a := sourcetest.Script(t, c.replies)
		a.Options.Requests, a.Options.Keyed = 1, true
		o := read(a, c.reader, pause)
		if idsOf(o) != c.ids || (o.Err == nil) != (c.fails == "") || !strings.Contains(fmt.Sprint(o.Err), c.fails) {
			t.Errorf("got %q, %v; want %q, %q; requests: %q", idsOf(o), o.Err, c.ids, c.fails, a.Requests())
		}
		if !strings.Contains(notesOf(o), c.note) || c.note == "" && notesOf(o) != "" {
			t.Errorf("notes are %q, want %q", notesOf(o), c.note)
		}
	}
}

func TestNumberedPages(t *testing.T) {
	const p1, p2, p3, probe = "/?p=1&n=3", "/?p=2&n=3", "/?p=3&n=3", "/?p=2&n=1"
	for name, c := range map[string]listingCase{
		"a short page is not the end": {reader: numbered(nil), replies: sourcetest.Replies{p1: page(0, 2), p2: page(2, 4), p3: page(0, 0)}, ids: ids(0, 4)},
		"404 after a short page":      {reader: numbered(nil), replies: sourcetest.Replies{p1: page(0, 3), p2: page(3, 4)}, ids: ids(0, 4)},
		"404 after a full page":       {reader: numbered(nil), replies: sourcetest.Replies{p1: page(0, 3), p2: page(3, 6)}, ids: ids(0, 6), fails: "page 3"},
		"one page, sent again":        {reader: numbered(nil), replies: sourcetest.Replies{p1: page(0, 2), p2: page(0, 2), probe: page(1, 2)}, ids: ids(0, 2)},
		"page number ignored":         {reader: numbered(nil), replies: sourcetest.Replies{p1: page(0, 2), p2: page(0, 2), probe: page(0, 1)}, ids: ids(0, 2), fails: "if the API has none (page 2)"},
		"current page does not move": {
			reader:  numbered(func(p *job.Paging) { p.CurrentPath = path("at") }),
			replies: sourcetest.Replies{p1: page(0, 3, `"at":1`), p2: page(1, 4, `"at":1`)}, ids: ids(0, 3), fails: "stalled",
		},
		"pages counted from 0": {reader: numbered(withTotal), replies: sourcetest.Replies{p1: page(3, 5, `"total":5`), p2: page(0, 0, `"total":5`)}, ids: ids(3, 5), fails: "counted from 0"},
		"counted from 0, with only a page count": {
			reader:  numbered(withPages),
			replies: sourcetest.Replies{p1: page(3, 6, `"pages":3`), p2: page(6, 7, `"pages":3`), p3: page(0, 0, `"pages":3`)}, ids: ids(3, 7), fails: "counted from 0",
		},
		"page 0 is page 1": {
			reader:  sending(numbered(withPages), "GET", "/", `{"p":0}`),
			replies: sourcetest.Replies{"/?p=0&n=3": page(0, 3), p1: page(0, 3), "/?p=1&n=2": page(0, 2)}, ids: ids(0, 3), fails: "start at 1",
		},
		"page 0 is empty": {
			reader:  sending(numbered(withPages), "GET", "/", `{"p":0}`),
			replies: sourcetest.Replies{"/?p=0&n=3": page(0, 0, `"pages":2`), p1: page(0, 3, `"pages":2`), p2: page(3, 4, `"pages":2`)}, ids: ids(0, 4),
		},
		"empty page within the page count": {
			reader:  numbered(withPages),
			replies: sourcetest.Replies{p1: page(0, 3, `"pages":3`), p2: page(0, 0, `"pages":3`), p3: page(3, 4, `"pages":3`)}, ids: ids(0, 4),
		},
		"total falls to zero": {reader: numbered(withTotal), replies: sourcetest.Replies{p1: page(0, 3, `"total":5`), p2: `{"total":0}`}, ids: ids(0, 3), fails: "only 3 records came, but the API's total is 5"},
		"total not counted":   {reader: numbered(withTotal), replies: sourcetest.Replies{p1: page(0, 3, `"total":0`), p2: page(3, 4, `"total":0`)}, ids: ids(0, 4), note: "not checked"},
		"total too small":     {reader: numbered(withTotal), replies: sourcetest.Replies{p1: page(0, 3, `"total":2`), p2: page(3, 4, `"total":2`)}, ids: ids(0, 4)},
		"total grows":         {reader: numbered(withTotal), replies: sourcetest.Replies{p1: page(0, 3, `"total":4`), p2: page(2, 5, `"total":5`)}, ids: ids(0, 5)},
		"total ignored": {
			reader:  numbered(func(p *job.Paging) { p.TotalPath, p.IgnoreTotal = path("total"), true }),
			replies: sourcetest.Replies{p1: page(0, 3, `"total":3`), p2: page(3, 4, `"total":9`), p3: page(0, 0)}, ids: ids(0, 4),
		},
		"unstable order": {
			reader:  numbered(withTotal),
			replies: sourcetest.Replies{p1: page(0, 3, `"total":5`), p2: page(2, 4, `"total":5`), p3: page(0, 0)}, ids: ids(0, 4), fails: "unstable",
		},
		"later first page": {
			reader:  sending(numbered(withTotal), "GET", "/", `{"p":2}`),
			replies: sourcetest.Replies{p2: page(3, 6, `"total":7`), p3: page(6, 7, `"total":7`)}, ids: ids(3, 7),
		},
		"null with a total of 0":      {reader: numbered(withTotal), replies: sourcetest.Replies{p1: `{"total":0,"data":null}`}},
		"null on the first page":      {reader: numbered(nil), replies: sourcetest.Replies{p1: `{"code":0,"data":null}`}, fails: `no records at "data" (page 1); the reply starts: {"code":0`},
		"null with the good status":   {reader: numbered(nil), replies: sourcetest.Replies{p1: page(0, 3, `"code":0`), p2: `{"code":0,"data":null}`}, ids: ids(0, 3)},
		"empty with another status":   {reader: numbered(nil), replies: sourcetest.Replies{p1: page(0, 3, `"code":0`), p2: page(0, 0, `"code":7`)}, ids: ids(0, 3), fails: "code=7 where good ones had code=0"},
		"empty with an odd code":      {reader: numbered(nil), replies: sourcetest.Replies{p1: page(0, 0, `"code":10007`)}, fails: "looks like an error"},
		"empty with a complaint":      {reader: numbered(nil), replies: sourcetest.Replies{p1: page(0, 0, `"code":1`, `"msg":"签名错误"`)}, fails: "looks like an error"},
		"empty with a usual code":     {reader: numbered(nil), replies: sourcetest.Replies{p1: page(0, 0, `"code":20000`, `"msg":"no error"`)}},
		"an odd code is the good one": {reader: numbered(nil), replies: sourcetest.Replies{p1: page(0, 3, `"code":101`), p2: page(0, 0, `"code":101`)}, ids: ids(0, 3)},
		"a message for records":       {reader: numbered(nil), replies: sourcetest.Replies{p1: `{"data":["no such shop"]}`}, fails: "a text where"},
		"no content":                  {reader: numbered(nil), replies: sourcetest.Replies{p1: page(0, 3), p2: "204"}, ids: ids(0, 3)},
		"too many pages":              {reader: numbered(withPages), replies: sourcetest.Replies{p1: page(0, 3, `"pages":1000001`)}, fails: "limit of 1000000 pages"},
		"body keeps its types": {
			reader:  sending(numbered(func(p *job.Paging) { p.Size, p.TotalPath = 0, path("total") }), "POST", "/?v=2", `{"q":{"p":0,"n":"2"}}`),
			replies: sourcetest.Replies{`/?v=2 {"q":{"p":0,"n":"2"}}`: page(0, 2, `"total":"3"`), `/?v=2 {"q":{"p":1,"n":"2"}}`: page(2, 3, `"total":"3"`)}, ids: ids(0, 3),
		},
		"parameters in the URL of a POST": {
			reader:  sending(numbered(func(p *job.Paging) { p.InQuery = true }), "POST", "/?p=1&z=a%2Cb", `{"a":1}`),
			replies: sourcetest.Replies{`/?p=1&z=a%2Cb&n=3 {"a":1}`: page(0, 3), `/?p=2&z=a%2Cb&n=3 {"a":1}`: page(0, 0)}, ids: ids(0, 3),
		},
		"placeholders": {
			reader:  sending(get(&job.Paging{Kind: job.PagingPage, Size: 2}), "GET", "/${page}/${pageSize}", ""),
			replies: sourcetest.Replies{"/1/2": page(0, 2), "/2/2": page(2, 3)}, ids: ids(0, 3),
		},
		"nowhere for the page": {reader: get(&job.Paging{Kind: job.PagingOffset}), fails: "${offset}"},
	} {
		t.Run(name, c.check)
	}
}

func TestTokens(t *testing.T) {
	const a = `"next":"a"`
	for name, c := range map[string]listingCase{
		"empty page with a live cursor": {reader: cursors(), replies: sourcetest.Replies{"/": page(0, 0, a), "/?c=a": page(0, 2, `"next":""`)}, ids: ids(0, 2)},
		"cursor repeats":                {reader: cursors(), replies: sourcetest.Replies{"/": page(0, 2, a), "/?c=a": page(2, 3, a)}, ids: ids(0, 3)},
		"cursor repeats with more":      {reader: cursors(), replies: sourcetest.Replies{"/": page(0, 2, a), "/?c=a": page(2, 3, a, `"more":true`)}, ids: ids(0, 3), fails: "stalled"},
		"cursor repeats short of total": {reader: cursors(), replies: sourcetest.Replies{"/": page(0, 2, a, `"total":9`), "/?c=a": page(2, 3, a)}, ids: ids(0, 3), fails: "total is 9"},
		"cursor ignored":                {reader: cursors(), replies: sourcetest.Replies{"/": page(0, 2, a), "/?c=a": page(0, 2, a)}, ids: ids(0, 2), fails: "check the name of the cursor parameter"},
		"cursor expired":                {reader: cursors(), replies: sourcetest.Replies{"/": page(0, 2, a), "/?c=a": page(2, 3, `"next":"b"`)}, ids: ids(0, 3), fails: "404"},
		"more with no cursor":           {reader: cursors(), replies: sourcetest.Replies{"/": page(0, 2, `"more":true`)}, fails: "no next cursor"},
		"cursor elsewhere":              {reader: cursors(), replies: sourcetest.Replies{"/": page(0, 2, `"meta":{"next_cursor":"a"}`)}, fails: `"meta->next_cursor"`},
		"64-bit cursor":                 {reader: cursors(), replies: sourcetest.Replies{"/": page(0, 1, `"next":9007199254740993`), "/?c=9007199254740993": page(1, 2, `"next":0`, `"total":2`)}, ids: ids(0, 2)},
		"GraphQL": {
			reader:  sending(cursors(), "POST", "/", `{"variables":{"c":null}}`),
			replies: sourcetest.Replies{`/ {"variables":{"c":null}}`: page(0, 1, a, `"total":2`), `/ {"variables":{"c":"a"}}`: page(1, 2, `"next":"b"`, `"more":false`)}, ids: ids(0, 2),
		},
		"link is not added to": {
			reader:  sending(links(path("next")), "GET", "/x/y", `{"limit":1}`),
			replies: sourcetest.Replies{"/x/y?limit=1": page(0, 1, `"next":"z?offset=1&limit=1"`), "/x/z?offset=1&limit=1": page(1, 2, `"next":{"href":"/x/z"}`, `"last":true`)}, ids: ids(0, 2),
		},
		"Link header": {
			reader: links(nil),
			replies: sourcetest.Replies{
				"/":       page(0, 1, `"headers":{"Link":"</0>; title=\"a, <b>\"; rel=prev, <http://HOST/?i=1,2>; rel=\"last next\""}`),
				"/?i=1,2": page(1, 2, `"headers":{"Link":"</>; rel=\"prev\""}`),
			}, ids: ids(0, 2),
		},
		"link to a file": {reader: links(path("next")), replies: sourcetest.Replies{"/": page(0, 1, `"next":"file:///a"`)}, fails: "not an http"},
		"key means from": {
			reader: byKey(),
			replies: sourcetest.Replies{
				"/":     `{"data":[{"id":0,"t":1},{"id":1,"t":2},{"id":2,"t":2}]}`,
				"/?k=2": `{"data":[{"id":2,"t":2},{"id":1,"t":2},{"id":3,"t":3}]}`, "/?k=3": `{"data":[{"id":3,"t":3}]}`,
			}, ids: ids(0, 4),
		},
		"one key fills a page": {
			reader:  byKey(),
			replies: sourcetest.Replies{"/": `{"data":[{"id":0,"t":1},{"id":1,"t":1}]}`, "/?k=1": `{"data":[{"id":0,"t":1},{"id":1,"t":1}]}`}, ids: ids(0, 2), fails: "unique",
		},
		"newest first": {
			reader:  byKey(),
			replies: sourcetest.Replies{"/": `{"data":[{"id":9,"t":9},{"id":8,"t":8},{"id":7,"t":7}]}`, "/?k=7": `{"data":[{"id":9,"t":9},{"id":8,"t":8}]}`}, ids: "9 8 7", fails: "key's order",
		},
		"record without the key": {reader: byKey(), replies: sourcetest.Replies{"/": page(0, 1)}, fails: `no "t"`},
	} {
		if c.reader.Paging.TotalPath != nil && c.fails == "" && !strings.Contains(fmt.Sprint(c.replies), "total") {
			c.note = "not checked"
		}
		t.Run(name, c.check)
	}
}

func TestPositionHoldsNoCredential(t *testing.T) {
	a := sourcetest.Serve(t, func(r *http.Request, _ string) (int, string) {
		switch query := r.URL.Query(); {
		case r.URL.Path != "/CANARY-s/a" || !slices.Equal(query["app"], []string{"CANARY-s"}) ||
			!slices.Equal(query["api_key"], []string{"CANARY-key"}) || !slices.Equal(query["k"], []string{"CANARY-auth"}):
			return http.StatusForbidden, r.RequestURI
		case query.Has("page_token"):
			return http.StatusOK, page(1, 2)
		}
		return http.StatusOK, page(0, 1, `"next":"`+r.RequestURI+`&page_token=abcdef"`)
	})
	r := sending(links(path("next")), "GET", "/${secret:s}/a?app=${secret:s}", `{"api_key":"CANARY-key"}`)
	r.Client.Auth = &job.Auth{Kind: job.AuthAPIKey, Name: "k", Token: "CANARY-auth", InQuery: true}
	o := read(a, r, sourcetest.Always)
	if o.Err != nil || idsOf(o) != ids(0, 2) || strings.Contains(string(o.Pages[0].Position), "CANARY") {
		t.Errorf("got %q, %v, from %v", idsOf(o), o.Err, o.Pages)
	}
}

func TestStoredPosition(t *testing.T) {
	stored, err := os.ReadFile("testdata/position-1.json")
	if err != nil {
		t.Fatal(err)
	}
	// The second page is the first one again, which only the stored hashes can show.
	a := sourcetest.Script(t, sourcetest.Replies{"/?p=2&n=3": page(0, 3, `"total":5`)})
	o := a.StartReader(numbered(withTotal))
	if o.Position = stored; o.Read(sourcetest.Never).Err == nil || !strings.Contains(o.Err.Error(), "same page again") {
		t.Errorf("got %q, %v", idsOf(o), o.Err)
	}
	o.Position = json.RawMessage(`{"version":2,"at":7}`)
	if _, err := o.Open(); !fault.IsPermanent(err) || !strings.Contains(err.Error(), "upgrade Ferry") {
		t.Errorf("a newer position gave %v", err)
	}
}

func TestLargeUnpagedReply(t *testing.T) {
	const count = 100_000
	body := `{"data":[` + strings.Repeat(`{"text":"`+strings.Repeat("x", 1000)+`"},`, count-1) + `{}]}`
	a := sourcetest.Serve(t, func(*http.Request, string) (int, string) { return http.StatusOK, body })
	if o := read(a, get(nil), sourcetest.Never); o.Err != nil || len(o.Pages) != 1 || len(o.Pages[0].Records) != count {
		t.Errorf("got %d pages, %v", len(o.Pages), o.Err)
	}
}

func TestDescribe(t *testing.T) {
	want := `page paging, which ends at the total in "total", else at an empty page. The run fails if fewer records come than "total" says.`
	if got := paged.Describe(numbered(withTotal).Paging); got != want {
		t.Errorf("got %s", got)
	}
}

func TestOffsetsThatSlipDoNotHideAGap(t *testing.T) {
	a := sourcetest.Script(t, sourcetest.Replies{
		"/?o=0": page(0, 3, `"total":8`), "/?o=3": `{"data":[{"id":3},{"id":5}]}`, "/?o=5": page(5, 8), "/?o=8": page(0, 0),
	})
	r := get(&job.Paging{Kind: job.PagingOffset, Param: path("o"), TotalPath: path("total")})
	if o := read(a, r, sourcetest.Always); !strings.Contains(fmt.Sprint(o.Err), "only 7 records came") {
		t.Errorf("got %q, %v", idsOf(o), o.Err)
	}
}
