package source

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"ferry/shared/base/lazy"
	"ferry/shared/source/httpapi"
	"ferry/shared/source/reply"
)

// Hints is what a reply says of other records in places that the job does not name.
// They never steer paging, but a listing does not end against them.
type Hints struct {
	Total     int64 // Or zero.
	TotalFrom string
	Bound     Bound
	MoreFrom  string // What says that more follow.
	Flagged   bool   // That is a flag, not a link, which some APIs give even on their last page.
}

var totalHeaders = []string{"X-Total-Count", "X-Total", "Total-Count", "X-Wp-Total", "X-Pagination-Total-Count", "Content-Range"}

// FindHints looks around a reply's records and in its header. It looks for what says that more follow
// only if last is set, for a reply that no request will continue.
func FindHints(doc *reply.Document, header http.Header, last bool) (h Hints) {
	if h.TotalFrom, h.Total = doc.Total(); h.Total <= 0 {
		h.TotalFrom, h.Total = HeaderTotal(header)
	}
	if h.Bound.Field, h.Bound.Count = doc.TotalBound(); h.Bound.Count == h.Total {
		h.Total = 0
	}
	h.Bound.Sign, h.Bound.Exact = doc.CapSign(), reply.IsUsualCap(h.Total) && doc.TotalIsExact()
	h.Bound.ExplainSign(h.Total)
	if !last {
		return h
	}
	if h.MoreFrom, h.Flagged = doc.More(); h.MoreFrom == "" && httpapi.NextLink(header) != "" {
		h.MoreFrom = "Link"
	}
	h.MoreFrom = cmp.Or(h.MoreFrom, NextHeader(header))
	return h
}

var nextHeaderName = lazy.Regexp(`(?i)(^|-)(next(-?(page|cursor|token|link|url|marker|offset|key))*|continuation(-?token)?|sforce-locator)$`)

// NextHeader returns the name of a header that seems to lead to another page, such as X-Next-Page, or "".
func NextHeader(header http.Header) (name string) {
	for key, values := range header {
		if (name == "" || key < name) && nextHeaderName().MatchString(key) && !slices.Contains([]string{"", "null", "false", "0", "-1"}, values[0]) {
			name = key
		}
	}
	return name
}

// Bound is what says that the API has more records than it will list. The zero Bound is none.
type Bound struct {
	Field string `json:"field,omitempty"`
	Count int64  `json:"count,omitempty"` // A total at which the API stopped counting.

	Sign reply.CapSign `json:"sign,omitzero"`

	// Exact says that the API calls a total exact which is a usual cap, as in {"value":10000,"relation":"eq"}.
	Exact bool `json:"exact,omitempty"`
}

// With returns what two replies of one list say together.
func (b Bound) With(later Bound) Bound {
	if later.Count > 0 {
		b.Field, b.Count = later.Field, later.Count
	}
	b.Sign, b.Exact = cmp.Or(later.Sign, b.Sign), b.Exact || later.Exact
	return b
}

// ExplainSign drops a sign that is just the list's total, which has checks of its own.
func (b *Bound) ExplainSign(total int64) {
	if b.Sign.Count == total {
		b.Sign = reply.CapSign{}
	}
}

const capRemedy = `Page by a keyset, or ask for less at a time with a window. If these are all, set "checkTotal": false`

// Check fails a list that ended, after so many records, without getting past the bound.
func (b Bound) Check(read int64) error {
	switch {
	case b.Count > 0 && read <= b.Count:
		return Capped(fmt.Errorf("the API stops counting at %d (%q) and sent %d records, so it probably has more that it will not page to. %s", b.Count, b.Field, read, capRemedy))
	case reply.IsUsualCap(read) && b.Sign.Count > read:
		return Capped(fmt.Errorf("the list ends at exactly %d records, a usual limit, and its %q says that the API has more. %s", read, b.Sign.Field, capRemedy))
	}
	return nil
}

var depthLimit = lazy.Regexp(`(?i)result.?window|too deep|(first|more than|up to|maximum of|limited to|limit of) 10?,?000\b`)

// CheckRefusal fails a list that ends at a usual cap because the API will page no further. Its total may be capped too.
func CheckRefusal(read int64, refusal error) error {
	if status, ok := errors.AsType[*httpapi.StatusError](refusal); ok && reply.IsUsualCap(read) && depthLimit().MatchString(status.Body) {
		return Capped(fmt.Errorf("the API lists no more than %d records, and may count no further. %s: %w", read, capRemedy, refusal))
	}
	return nil
}

// HeaderTotal returns the name and value of a header that counts all records. The value is 0 if none does.
func HeaderTotal(header http.Header) (name string, total int64) {
	for _, name := range totalHeaders {
		value := header.Get(name)
		if value == "" || strings.HasPrefix(value, "bytes") {
			continue
		}
		if n, err := strconv.ParseInt(value[strings.LastIndexByte(value, '/')+1:], 10, 64); err == nil && n > 0 {
			return name, n
		}
	}
	return "", 0
}

const noPaging = `but the job has no paging: add "pagination", or "checkTotal": false if these are all that it needs`

// Unfinished fails a job with no paging whose one reply, with count records, says that it is not all there is.
func (h Hints) Unfinished(count int) error {
	switch {
	case h.Total > int64(count):
		return Capped(fmt.Errorf("%d records came and the reply's %q is %d, %s", count, h.TotalFrom, h.Total, noPaging))
	case h.MoreFrom != "":
		return Capped(fmt.Errorf("the reply's %q says that more records follow, %s", h.MoreFrom, noPaging))
	}
	return h.Bound.Check(int64(count))
}
