package paged

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"ferry/shared/base/lazy"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/source"
	"ferry/shared/source/httpapi"
	"ferry/shared/source/reply"
	"ferry/shared/source/reread"
)

// pageInfo is what one reply says, as far as paging cares.
type pageInfo struct {
	refusal error // The reply was a 400 or a 404, and says nothing else.
	reply.Summary
	otherList job.Path // The records' path is absent, and this one has a list like them.
	hints     source.Hints
	extent    source.Extent

	hashes  hashes // Of each record, when there is paging.
	keys    hashes
	repeats int // How many of them were on earlier pages.

	total, pages, size, current int64 // Or noNumber.
	more                        optionalBool

	next         string // The next page's token, or empty.
	positional   bool   // That is a page number or an offset.
	otherNext    string // The job's path to that is missing, and this field or header looks like it.
	lastKeyCount int    // How many records at the end have the last key.
}

const noNumber = -1

var errText = errors.New("the reply has a text where its records should be")

// optionalBool is a yes or no that a reply may not give.
type optionalBool uint8

const (
	notSaid optionalBool = iota
	yes
	no
)

// parsedPage is what a fetching goroutine makes of a reply.
type parsedPage struct {
	pageInfo
	records []string
	askedAt time.Time
}

// emptyPage is a reply that is known to be good and says nothing, such as a 204.
func emptyPage() pageInfo {
	return pageInfo{Summary: reply.Summary{KnownGood: true}, total: noNumber, pages: noNumber, size: noNumber, current: noNumber}
}

func (c *call) parse(r httpapi.Reply) (parsedPage, error) {
	d := parsedPage{pageInfo: emptyPage()}
	if r.Status == http.StatusNoContent {
		return d, nil
	}
	doc, err := c.read(r.Body)
	if err != nil {
		return d, err
	}
	if err := doc.Failure(); err != nil {
		return d, err
	}
	if d.records, err = doc.Records(); err != nil && !errors.Is(err, reply.ErrNoRecords) {
		return d, err
	}
	if len(d.records) == 1 && d.records[0][0] == '"' && !c.wantsText {
		d.records, err = nil, errText
	}
	c.throttle.weigh(d.records)
	d.Summary = doc.Summarize(r.Status, len(d.records), err)
	if d.Missing != nil && !c.isChild { // One parent may well lack a list that others have.
		d.otherList = doc.OtherList()
	}
	p := c.spec.Paging
	if p == nil {
		if !c.spec.FirstOnly {
			d.hints = source.FindHints(doc, r.Header, true)
		}
		return d, nil
	}
	d.total, d.pages = number(doc.Value(p.TotalPath)), number(doc.Value(p.PagesPath))
	if d.hints = source.FindHints(doc, r.Header, false); d.total == d.hints.Bound.Count && d.total > 0 {
		d.total = noNumber
	} else if d.total != noNumber {
		d.hints.Total = 0
	}
	if d.hints.Bound.ExplainSign(d.total); c.rules.first > 1 {
		d.hints.Bound.Sign = reply.CapSign{}
	}
	d.size, d.current = number(doc.Value(p.SizePath)), number(doc.Value(p.CurrentPath))
	if d.more = flag(doc.Value(p.HasMorePath), yes, no); d.more == notSaid {
		d.more = flag(doc.Value(p.IsLastPath), no, yes)
	}
	identities := reread.Identify(d.records, c.key)
	d.hashes, d.keys, d.askedAt = identities.Hashes, identities.Keys, reread.AskedAt(r.Header, r.Elapsed)
	return d, c.findNext(&d, doc, r)
}

func (c *call) read(body string) (*reply.Document, error) {
	if c.operation != nil {
		var err error
		if body, err = c.operation.Result(body); err != nil {
			return nil, err
		}
	}
	return reply.Read(body, c.spec)
}

func (c *call) findNext(d *parsedPage, doc *reply.Document, r httpapi.Reply) (err error) {
	p := c.spec.Paging
	if p.Kind == job.PagingKeyset {
		return d.findKey(p.KeyPath)
	}
	if c.rules.numbered() {
		return nil
	}
	value := doc.Value(p.NextPath)
	if p.NextHeader != "" {
		value = headerValue(r.Header, p.NextHeader)
	}
	switch {
	case p.Kind == job.PagingCursor:
		// Some APIs write the absence of a cursor as 0 or -1.
		if text := value.String(); text != "" && text != "false" && (d.more == yes || text != "0" && text != "-1") {
			d.next = value.Raw
			d.positional = len(p.Param) > 0 && reread.IsPosition(p.Param[len(p.Param)-1], text) || text == "2" && d.Count != 2
		}
	case p.NextPath == nil && p.NextHeader == "":
		d.next, err = c.keepLink(r.URL, httpapi.NextLink(r.Header))
	case value.IsObject():
		d.next, err = c.keepLink(r.URL, value.Get("href").Str)
	default:
		d.next, err = c.keepLink(r.URL, value.Str)
	}
	if p.Kind == job.PagingLink {
		d.positional = linksToPosition(d.next)
	}
	if d.next == "" && !value.Exists() {
		d.otherNext = cmp.Or(reply.Spell(doc.NextField()), source.NextHeader(r.Header))
	}
	return err
}

// headerValue returns a header as a JSON string, or as nothing when the reply lacks it. "null" is an empty one.
func headerValue(header http.Header, name string) gjson.Result {
	if len(header.Values(name)) == 0 {
		return gjson.Result{}
	}
	text := header.Get(name)
	if text == "null" {
		text = ""
	}
	return gjson.ParseBytes(gjson.AppendJSONString(nil, text))
}

var pageInPath = lazy.Regexp(`(?i)/pages?/\d+(/|$)`)

// linksToPosition reports whether a link asks for a page by its number or offset, as /issues?page=2 does.
func linksToPosition(link string) bool {
	q := httpapi.ParseLink(link)
	for name, value := range q.All {
		if reread.IsPosition(name, value) {
			return true
		}
	}
	return pageInPath().MatchString(q.Address)
}

func (d *parsedPage) findKey(path job.Path) error {
	for i := len(d.records) - 1; i >= 0; i-- {
		key := record.Lookup(d.records[i], path)
		if d.lastKeyCount > 0 && key.Raw != d.next {
			break
		}
		if key.Type == gjson.Null {
			return fmt.Errorf("the page's last record has no %q to continue from", reply.Spell(path))
		}
		d.next = key.Raw
		d.lastKeyCount++
	}
	return nil
}

// number reads a count, which may be written as text or with a fraction of zero.
func number(value gjson.Result) int64 {
	n, err := strconv.ParseFloat(value.String(), 64)
	if err != nil || !(n >= 0 && n < 1<<53) {
		return noNumber
	}
	return int64(n)
}

func flag(value gjson.Result, whenTrue, whenFalse optionalBool) optionalBool {
	switch set, err := strconv.ParseBool(value.String()); {
	case err != nil:
		return notSaid
	case set:
		return whenTrue
	default:
		return whenFalse
	}
}
