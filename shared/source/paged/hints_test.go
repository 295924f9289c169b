package paged_test

import (
	"testing"

	"github.com/tidwall/gjson"

	"ferry/shared/job"
	"ferry/shared/source/sourcetest"
)

func TestUnnamedSignsOfMoreFailARun(t *testing.T) {
	const p1, p2 = "/?p=1&n=3", "/?p=2&n=3"
	firstOnly := get(nil)
	firstOnly.FirstOnly = true
	for name, c := range map[string]listingCase{
		"a total":             {reader: get(nil), replies: sourcetest.Replies{"/": page(0, 2, `"total_count":5`)}, fails: `2 records came and the reply's "total_count" is 5`},
		"a flag":              {reader: get(nil), replies: sourcetest.Replies{"/": page(0, 2, `"meta":{"has_more":true}`)}, fails: `"has_more" says that more`},
		"a link":              {reader: get(nil), replies: sourcetest.Replies{"/": page(0, 2, `"next":"http://HOST/2"`)}, fails: `"next" says that more`},
		"a Link header":       {reader: get(nil), replies: sourcetest.Replies{"/": page(0, 2, `"headers":{"Link":"</2>; rel=next"}`)}, fails: `"Link" says that more`},
		"a total in a header": {reader: get(nil), replies: sourcetest.Replies{"/": page(0, 2, `"headers":{"Content-Range":"0-1/5"}`)}, fails: `"Content-Range" is 5`},
		"a search timed out":  {reader: get(nil), replies: sourcetest.Replies{"/": page(0, 2, `"timed_out":true`)}, fails: `"timed_out"`},
		"the first will do":   {reader: firstOnly, replies: sourcetest.Replies{"/": page(0, 2, `"total":5`, `"has_more":true`)}, ids: ids(0, 2)},
		"all came":            {reader: get(nil), replies: sourcetest.Replies{"/": page(0, 2, `"total":2`, `"next":"http://HOST/2"`, `"has_more":false`)}, ids: ids(0, 2)},
		"an order's total":    {reader: get(nil), replies: sourcetest.Replies{"/": page(0, 2, `"id":7`, `"total":1999`)}, ids: ids(0, 2)},
		"a range of bytes":    {reader: get(nil), replies: sourcetest.Replies{"/": page(0, 2, `"headers":{"Content-Range":"bytes 0-49/50"}`)}, ids: ids(0, 2)},
		"pages end short of a total": {
			reader: numbered(nil), replies: sourcetest.Replies{p1: page(0, 3, `"headers":{"Content-Range":"0-2/5"}`), p2: page(0, 0)}, ids: ids(0, 3), fails: "the API's total is 5",
		},
		"the total grows behind the pages": {
			reader:  links(path("next")),
			replies: sourcetest.Replies{"/": page(0, 2, `"total":3`, `"next":"/2"`), "/2": page(2, 3, `"total":4`)}, ids: ids(0, 3),
		},
	} {
		t.Run(name, c.check)
	}
}

func TestFalseEnds(t *testing.T) {
	const p1, p2, p3 = "/?p=1&n=3", "/?p=2&n=3", "/?p=3&n=3"
	inHand := func(first, end int) string {
		text := page(first, end)
		return page(first, end, `"pages":1`, `"total":`+gjson.Get(text, "data.#").Raw)
	}
	pagesInHand := sourcetest.Replies{p1: inHand(0, 3), p2: inHand(3, 6), p3: inHand(6, 7), "/?p=4&n=3": inHand(0, 0)}
	counted := numbered(func(p *job.Paging) { withTotal(p); withPages(p) })
	withSuccessWhen := get(nil)
	withSuccessWhen.SuccessWhen = &job.Condition{Path: path("code"), Equals: "0"}
	csv := get(nil)
	csv.Format, csv.Records, csv.Columns = job.FormatCSV, nil, []job.Column{{Path: path("id")}}
	for name, c := range map[string]listingCase{
		"the total counts one page":  {reader: numbered(withTotal), replies: pagesInHand, ids: ids(0, 7)},
		"so does the page count":     {reader: counted, replies: pagesInHand, ids: ids(0, 7)},
		"one full page is all":       {reader: counted, replies: sourcetest.Replies{p1: inHand(0, 3), p2: inHand(0, 3)}, ids: ids(0, 3)},
		"no content, with more due":  {reader: cursors(), replies: sourcetest.Replies{"/": page(0, 2, `"next":"a"`, `"more":true`), "/?c=a": "204"}, ids: ids(0, 2), fails: "more remain"},
		"a complaint after a page":   {reader: numbered(nil), replies: sourcetest.Replies{p1: page(0, 3), p2: page(0, 0, `"message":"Rate limit exceeded"`)}, ids: ids(0, 3), fails: "looks like an error"},
		"a complaint after the last": {reader: numbered(nil), replies: sourcetest.Replies{p1: page(0, 3), p2: page(3, 4), p3: page(0, 0, `"message":"Invalid page"`)}, ids: ids(0, 4)},
		"accepted for later":         {reader: get(nil), replies: sourcetest.Replies{"/": "202" + page(0, 0)}, fails: "not ready"},
		"records at another path":    {reader: withSuccessWhen, replies: sourcetest.Replies{"/": `{"code":0,"result":{"list":[{"id":1}]}}`}, fails: `has a list at "result->list"`},
		"a message for a CSV":        {reader: csv, replies: sourcetest.Replies{"/": "Try again later"}, fails: "not an empty CSV"},
		"an empty CSV":               {reader: csv, replies: sourcetest.Replies{"/": "id,name\n"}},
		"CSV rows end in a return":   {reader: csv, replies: sourcetest.Replies{"/": "id\r1\r2\r"}, ids: "1 2"},
		"CSV values keep theirs":     {reader: csv, replies: sourcetest.Replies{"/": "id\r\n\"a\r\n\"\"\rb\"\r\n2\r\n"}, ids: "a\r\n\"\rb 2"},
		"a page parts records with one key": {
			reader:  byKey(),
			replies: sourcetest.Replies{"/": `{"data":[{"id":0,"t":1},{"id":1,"t":2},{"id":2,"t":2}]}`, "/?k=2": `{"data":[{"id":4,"t":3}]}`},
			ids:     ids(0, 3), fails: "page by a key that is unique",
		},
	} {
		t.Run(name, c.check)
	}
}
