package reread

import "errors"

// With no total, an empty page ends a list. An API that fails on one page may send that empty, or as a 204, at every try.
// One request for the page after it shows that.

// Gap is an empty page that ended a pass, and the page after it, by their numbers or offsets.
type Gap struct {
	Fetch       Fetch
	Empty, Next int64
}

var errGap = errors.New(`the page is empty, but the next one has records, so the API has failed to send some. ` +
	`If it leaves pages empty on purpose, give "pagesPath" or "hasMorePath"; to end at this one, set "checkTotal": false`)

// MayBeFull reports whether the last page with records may have been cut at the page size.
func MayBeFull(last, largest int) bool { return last > 0 && last == largest }

// goesOn reports whether a list has records past the page that ended it. It asks once for the passes in a row that reach
// the end. There is no error if that page has records by now.
func (l *Listing) goesOn(g *Gap) (bool, error) {
	if g == nil || !l.run.checkEnd || l.State.Complete > 0 {
		return false, nil
	}
	if next, _ := g.Fetch(g.Next); !l.startsWithUnread(next) {
		return false, nil
	}
	if again, _ := g.Fetch(g.Empty); len(again.Hashes) > 0 {
		return true, nil
	}
	return true, errGap
}
