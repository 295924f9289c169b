package source

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"ferry/shared/base/lazy"
	"ferry/shared/source/httpapi"
)

var contentRange = lazy.Regexp(`^[A-Za-z =]*(\d+)-(\d+)\s*/\s*(\d+)\s*$`)

// Extent is how much of what was asked for a reply says that it has.
type Extent int

// The extents.
const (
	Whole       Extent = iota // Any reply but a 206 that nobody asked for.
	SomeRecords               // A 206 whose Content-Range says which, as some APIs send for each page.
	SomePart                  // A 206 that does not say.
	SomeBytes
)

// ExtentOf returns the extent of the reply to a request.
func ExtentOf(request httpapi.Request, r httpapi.Reply) Extent {
	if r.Status != http.StatusPartialContent {
		return Whole
	}
	for name := range request.Header {
		if strings.EqualFold(name, "Range") {
			return Whole
		}
	}
	span := r.Header.Get("Content-Range")
	switch {
	case span == "":
		return SomePart
	case coversAll(span):
		return Whole
	case strings.HasPrefix(strings.ToLower(span), "bytes"):
		return SomeBytes
	}
	return SomeRecords
}

// coversAll reports whether a range such as "bytes 0-49/50" or "items 1-50/50" is as long as the whole. Some APIs write "0-50/50".
func coversAll(span string) bool {
	match := contentRange().FindStringSubmatch(span)
	if match == nil {
		return false
	}
	first, _ := strconv.ParseInt(match[1], 10, 64)
	last, _ := strconv.ParseInt(match[2], 10, 64)
	whole, _ := strconv.ParseInt(match[3], 10, 64)
	return last-first+1 >= whole
}

var errPartial = errors.New("the API answered 206 Partial Content")

// Check fails a reply whose rest no other request will fetch. paged says that the job goes on to further pages, or needs none.
func (e Extent) Check(paged bool) error {
	switch {
	case e == SomeBytes:
		return fmt.Errorf("%w, with only some of the reply's bytes, though the job asked for all", errPartial)
	case e != Whole && !paged:
		return Capped(fmt.Errorf(`%w, %s`, errPartial, noPaging))
	}
	return nil
}

// CheckAfterWhole fails a page that is partial in a list whose earlier pages were not. That is not how the API pages.
func (e Extent) CheckAfterWhole() error {
	if e == SomePart {
		return fmt.Errorf(`%w after whole pages, so this one may lack records. If it does not, set "checkTotal": false`, errPartial)
	}
	return nil
}
