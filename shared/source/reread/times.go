package reread

import (
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"ferry/shared/base/datefmt"
	"ferry/shared/base/lazy"
)

// A list whose total stays the same, and which gives that many different records, is whole unless a record was
// deleted and another put in. The times in the records rule that out, if each is from before the first request.

var (
	updatedName = lazy.Regexp(`(?i)^(last_?)?(updated?|modified|changed)_?(at|on|time|date)?$`)
	createdName = lazy.Regexp(`(?i)^created?_?(at|on|time|date)?$`)
)

// AskedAt returns a time on the API's own clock that is before it made a reply, or zero if the reply does not say.
func AskedAt(header http.Header, elapsed time.Duration) time.Time {
	date, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		return time.Time{}
	}
	return date.Add(-elapsed).Truncate(time.Second)
}

// checkTimes gives up on the times at the first record that is not known to be older than the read.
func (l *Listing) checkTimes(page Page) {
	s, pass := &l.State, &l.State.Pass
	wanted := l.run.removes || l.run.confirm && page.Proof == NoProof
	if s.Number == 1 && pass.Replies == 1 && len(page.Texts) > 0 {
		pass.Began, pass.TimeField = page.AskedAt, timeField(page.Texts[0])
	}
	if !wanted || page.Total == 0 && len(page.Texts) > 0 {
		pass.TimeField = ""
	}
	longBefore := pass.Began.UTC().AddDate(0, 0, -2).Format(time.DateOnly)
	for i := 0; i < len(page.Texts) && pass.TimeField != ""; i++ {
		if value := findField(page.Texts[i], pass.TimeField); !hasDateBefore(value.Str, longBefore) && !isBefore(value, pass.Began) {
			pass.TimeField = ""
		}
	}
}

// findField is gjson.Get for a top-level field. It parses nothing else where the braces show that the name is not nested.
func findField(record, name string) gjson.Result {
	before, after, _ := strings.Cut(record, name)
	value, isName := strings.CutPrefix(after, `":`)
	if isName && strings.HasSuffix(before, `"`) && (strings.Count(after, "}") == 1 || strings.Count(before, "{") == 1) {
		return gjson.Parse(value)
	}
	return gjson.Get(record, name)
}

var anyTime, _ = datefmt.NewReader("", time.UTC) // Only a format can be wrong.

// readTime reads a text or a count since 1970. One with no zone is no instant, and is given as if it were in UTC.
func readTime(value gjson.Result) (at time.Time, instant bool, err error) {
	if value.Type == gjson.Number {
		return anyTime.Wall(value.Raw)
	}
	return anyTime.Wall(value.Str)
}

// hasDateBefore is the quick way for most records. It reports whether a text starts with an ISO date that is before another.
func hasDateBefore(text, date string) bool {
	return len(text) >= len(date) && text[4] == '-' && text[7] == '-' && text >= "1970" && text < date
}

// isBefore reports whether a value is a time before a moment, in whatever zone it is meant.
func isBefore(value gjson.Result, moment time.Time) bool {
	const furthestBehindUTC, day = 12 * time.Hour, 24 * time.Hour
	at, instant, err := readTime(value)
	if !instant {
		hidden := time.Minute
		if at.Truncate(day).Equal(at) { // It may be just a date.
			hidden = day
		}
		at = at.Add(furthestBehindUTC + hidden)
	}
	return err == nil && at.Before(moment)
}

// noteArrival looks at a page's last record, which is where a new one usually is, for a time within the read.
// Beside a steady total it is the only sign of a delete. Times that are not old on the first page show nothing.
func (l *Listing) noteArrival(page Page) {
	const rounding, longestReply = time.Second, 2 * time.Minute
	pass := &l.State.Pass
	if l.State.Number > 1 || page.Proof != NoProof || page.Total == 0 || len(page.Texts) == 0 || pass.Began.IsZero() {
		return
	}
	last := page.Texts[len(page.Texts)-1]
	at, instant, _ := readTime(gjson.Get(last, timeField(last))) // What is no time is no instant.
	if pass.Replies == 1 {
		pass.BeganOld = instant && at.Before(pass.Began)
	} else if pass.BeganOld && instant && !at.Before(pass.Began.Add(rounding)) && at.Before(page.AskedAt.Add(longestReply)) {
		pass.Arrived = true
	}
}

// timeField returns the path of the field that says when a record last changed, or else when it was made.
func timeField(record string) (path string) {
	for key := range gjson.Parse(record).ForEach {
		if updatedName().MatchString(key.Str) {
			return key.Str
		} else if createdName().MatchString(key.Str) {
			path = key.Str
		}
	}
	return path
}

// wholeByCount reports whether the first pass had as many records as a steady total, all of them older than the read.
func (l *Listing) wholeByCount() bool {
	s := l.State
	return s.Pass.TimeField != "" && l.looksStill() && s.Lowest == s.Highest && s.Distinct == s.Highest
}
