package paged_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"ferry/shared/job"
	"ferry/shared/source/sourcetest"
)

const longCount = 1500

// longFile has longCount records, of a kilobyte each, which makes it long enough to be read in parts.
func longFile(format job.Format, version string) string {
	var text strings.Builder
	row, padding := `{"id":%d,"text":"%s"}`+"\n", strings.Repeat("é", 500)
	if format == job.FormatCSV {
		text.WriteString("Report\n\nid;text\n")
		row = "%d;\"%s\n\"\n"
	}
	for id := range longCount {
		fmt.Fprintf(&text, row, id, version+padding)
	}
	if format == job.FormatCSV {
		text.WriteString("End of report\n")
	}
	return text.String()
}

func fileReader(format job.Format) job.Reader {
	return job.Reader{Endpoint: job.Endpoint{Request: job.Request{Method: http.MethodGet, URL: "/"}, Format: format, Fields: []string{"id"}}}
}

// serveFile passes each request to a handler with its number, counted from 1.
func serveFile(t *testing.T, handle func(w http.ResponseWriter, number int64)) *sourcetest.API {
	var requests atomic.Int64
	return sourcetest.Handle(t, func(w http.ResponseWriter, _ *http.Request) { handle(w, requests.Add(1)) })
}

func TestALongFileLoadsInPartsAndResumesAfterEach(t *testing.T) {
	for _, format := range []job.Format{job.FormatCSV, job.FormatJSONLines} {
		text := longFile(format, "")
		a := serveFile(t, func(w http.ResponseWriter, _ int64) {
			file := gzip.NewWriter(w)
			defer file.Close()
			_, _ = io.WriteString(file, text)
		})
		for _, pause := range []func() bool{sourcetest.Never, sourcetest.Always} {
			if got := read(a, fileReader(format), pause); got.Err != nil || idsOf(got) != ids(0, longCount) || len(got.Pages) < 5 {
				t.Errorf("%s: %d pages, %v", format, len(got.Pages), got.Err)
			}
		}
	}
}

func TestABrokenDownloadGoesOn(t *testing.T) {
	text := longFile(job.FormatCSV, "")
	for name, c := range map[string]struct {
		sent func(number int64) int
		want string
	}{
		"each time a little further": {func(n int64) int { return min(1<<20+int(n)*100_000, len(text)) }, ""},
		"always at one place":        {func(int64) int { return len(text) - 9 }, "before the reply was complete"},
	} {
		got := read(serveFile(t, func(w http.ResponseWriter, number int64) {
			w.Header().Set("Content-Length", fmt.Sprint(len(text)))
			_, _ = io.WriteString(w, text[:c.sent(number)])
		}), fileReader(job.FormatCSV), sourcetest.Never)
		if c.want == "" && (got.Err != nil || idsOf(got) != ids(0, longCount)) || c.want != "" && !strings.Contains(fmt.Sprint(got.Err), c.want) {
			t.Errorf("%s: %d pages, %v", name, len(got.Pages), got.Err)
		}
	}
}

func TestAFileThatChangesDuringAPause(t *testing.T) {
	old := longFile(job.FormatJSONLines, "old")
	for name, c := range map[string]struct {
		then        string
		keyed       bool
		fails, ends string
	}{
		"after the part that is loaded": {then: old + `{"id":"added"}`, ends: ids(0, longCount) + " added"},
		"within it, with a key":         {then: longFile(job.FormatJSONLines, "new"), keyed: true, ends: " " + ids(0, longCount)},
		"to a short one, with a key":    {then: `{"id":"only"}`, keyed: true, ends: " only"},
		"within it, with no key":        {then: longFile(job.FormatJSONLines, "new"), fails: "would double rows"},
		"to a short one, with no key":   {then: `{"id":"only"}`, fails: "would double rows"},
	} {
		a := serveFile(t, func(w http.ResponseWriter, number int64) {
			_, _ = io.WriteString(w, map[bool]string{true: old, false: c.then}[number == 1])
		})
		a.Options.Keyed = c.keyed
		got := read(a, fileReader(job.FormatJSONLines), sourcetest.Always)
		if c.fails != "" && !strings.Contains(fmt.Sprint(got.Err), c.fails) || c.fails == "" && (got.Err != nil || !strings.HasSuffix(idsOf(got), c.ends)) {
			t.Errorf("%s: %d pages, %v", name, len(got.Pages), got.Err)
		}
		if noted := strings.Contains(notesOf(got), "loaded again from the top"); noted != c.keyed {
			t.Errorf("%s: the notes are %q", name, notesOf(got))
		}
	}
	restless := serveFile(t, func(w http.ResponseWriter, number int64) {
		_, _ = io.WriteString(w, longFile(job.FormatJSONLines, fmt.Sprint(number)))
	})
	restless.Options.Keyed = true
	if got := read(restless, fileReader(job.FormatJSONLines), sourcetest.Always); !strings.Contains(fmt.Sprint(got.Err), "each time that its download was resumed") {
		t.Errorf("a file that always changes: %v", got.Err)
	}
}

func TestALongFileIsCheckedAsAShortOneIs(t *testing.T) {
	for want, c := range map[string]struct {
		format     job.Format
		tail, link string
	}{
		"line 3005 of the CSV has 3 values": {format: job.FormatCSV, tail: "1;2;3\n"},
		`error in "error"`:                  {format: job.FormatJSONLines, tail: `{"error":"timed out"}`},
		"more records follow":               {format: job.FormatJSONLines, link: "</2>; rel=next"},
	} {
		text := strings.Replace(longFile(c.format, ""), "End of report", "", 1) + c.tail
		got := read(serveFile(t, func(w http.ResponseWriter, _ int64) {
			w.Header().Set("Link", c.link)
			_, _ = io.WriteString(w, text)
		}), fileReader(c.format), sourcetest.Always)
		if !strings.Contains(fmt.Sprint(got.Err), want) {
			t.Errorf("got %.300v, want %q", got.Err, want)
		}
	}
}
