package source_test

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"ferry/localstack/must"
	"ferry/shared/base/collect"
	"ferry/shared/job"
	"ferry/shared/source"
)

// The tests in this file are the contract that every reader keeps.

func (m model) read(t *rapid.T) (*run, error) {
	r := newRun(t, m.Reader, m.keys(), m.answer)
	r.Options.Requests, r.Options.Confirm = rapid.IntRange(0, 4).Draw(t, "requests"), rapid.Bool().Draw(t, "confirm")
	if !rapid.Bool().Draw(t, "keyed") {
		r.Options.Keyed, r.Options.Key = false, nil
	}
	return r, r.attempt(rapid.SliceOfN(rapid.IntRange(1, 12), 0, 4).Draw(t, "pauses")...)
}

func TestSoundAPIIsReadWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := drawModel(t)
		r, err := m.read(t)
		width := min(m.Size, m.Cap)
		// A refusal straight after a full page looks just like a limit on depth.
		ambiguous := !m.SaysTotal && !m.SaysPages && !m.SaysMore && m.PastEnd != "empty" && m.PastEnd != "null" &&
			(m.Total%width == 0 && m.Total > width || m.Kind == job.PagingOffset && m.PastEnd == "last" || m.FixedSize && m.Total <= width)
		if err != nil && ambiguous {
			return
		}
		if err != nil || !r.hasAll(m.Total) || !slices.IsSorted(r.ids()) {
			t.Fatalf("%+v gave %v, %v", m, r.ids(), err)
		}
		ended := r.Outcome
		if ended.Status == source.Moved || r.Options.Confirm && ended.Status != source.Confirmed {
			t.Fatalf("%+v ended %+v", m, ended)
		}
		if err := r.attempt(); err != nil || len(r.ids()) != m.Total || !reflect.DeepEqual(r.Outcome, ended) {
			t.Fatalf("%+v, opened after its last page, gave %v, %v, %+v", m, r.ids(), err, r.Outcome)
		}
	})
}

func TestFaultyAPIIsReadWholeOrFails(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := drawModel(t)
		width := min(m.Size, m.Cap)
		faults := []string{"500", "400", "404", "error in a 200", "no records", "not finished", "accepted", "cut short", "ignores the parameter"}
		if m.SaysTotal { // Nothing else can expose these.
			faults = append(faults, "ends early", "drops a record", "another first page")
		}
		if m.SaysPages && !m.SaysMore && m.Total > width {
			faults = append(faults, "another first page")
		}
		m.Fault = rapid.SampledFrom(faults).Draw(t, "fault")
		m.FaultyFrom = rapid.IntRange(0, m.Total).Draw(t, "faulty from")
		if m.Fault == "another first page" && m.Kind == job.PagingPage {
			m.First = 1 - m.Base
		}
		// These cannot be told from a sound API.
		switch {
		case m.Fault == "drops a record" && m.Kind == job.PagingOffset:
			m.FaultyFrom = max(m.FaultyFrom, width) // A short first page may be a capped one.
		case (m.Fault == "400" || m.Fault == "404") && m.Kind == job.PagingPage && width == 2:
			m.FaultyFrom = max(m.FaultyFrom, 2*width) // No smaller page reaches past the end of the first.
		}
		if r, err := m.read(t); err == nil && !r.hasAll(m.Total) {
			t.Fatalf("%+v succeeded with %v", m, r.ids())
		}
	})
}

func everyReader(t *testing.T, test func(t *testing.T, reader string)) {
	for _, reader := range readers {
		t.Run(reader, func(t *testing.T) { test(t, reader) })
	}
}

func TestEmptyReplyThatIsNoEnd(t *testing.T) {
	everyReader(t, func(t *testing.T, reader string) {
		for fault, want := range map[string]string{"error in a 200": "code=10007", "accepted": "202 Accepted", "not finished": "status=running"} {
			m := model{Reader: reader, Kind: job.PagingPage, Total: 6, Size: 2, Cap: 2, Base: 1, First: 1, Fault: fault, FaultyFrom: 2}
			if err := newRun(t, reader, m.keys(), m.answer).attempt(); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%s on page 2 gave %v", fault, err)
			}
		}
		var requests atomic.Int64
		busy := func(*http.Request, http.Header) (int, string) {
			if requests.Add(1) == 1 {
				return http.StatusOK, `{"code":0,"msg":"ok","data":[{"id":0},{"id":1}]}`
			}
			return http.StatusOK, `{"code":0,"msg":"Too many requests","data":[]}`
		}
		paging := model{Reader: reader, Kind: job.PagingPage, Size: 2, Base: 1, First: 1}
		if err := newRun(t, reader, paging.keys(), busy).attempt(); !strings.Contains(fmt.Sprint(err), "looks like an error") {
			t.Errorf("a refusal with the usual code gave %v", err)
		}
		running := func(*http.Request, http.Header) (int, string) { return http.StatusOK, `{"status":"running","data":[]}` }
		if err := newRun(t, reader, "", running).attempt(); !strings.Contains(fmt.Sprint(err), "not finished") {
			t.Errorf("a report that is still running gave %v", err)
		}
	})
}

func TestTotalThatIsABound(t *testing.T) {
	everyReader(t, func(t *testing.T, reader string) {
		for total, c := range map[string]struct {
			served int
			capped bool
		}{
			`"total":{"value":1000,"relation":"gte"}`: {1000, true},
			`"estimatedTotalHits":1000`:               {1000, true},
			`"total":{"relation":"gte","value":1000}`: {1500, false},
			`"total":{"value":1000,"relation":"eq"}`:  {1000, false},
			`"total":1000`:                            {1000, false},
			`"totalHits":1000`:                        {1000, true},
			`"totalHits":2000`:                        {2000, false},
			`"nbHits":5230`:                           {1000, true},
			`"nbHits":1000`:                           {1000, false},
			`"total":1000,"total_capped":true`:        {1000, true},
			`"count":5230`:                            {950, false},
			`"estimatedTotalHits":950`:                {950, false},
		} {
			m := model{Reader: reader, Kind: job.PagingOffset, Total: c.served, Size: 250, Cap: 250}
			r := newRun(t, reader, m.keys(), func(r *http.Request, header http.Header) (int, string) {
				status, text := m.answer(r, header)
				return status, "{" + total + "," + text[1:]
			})
			err := r.attempt()
			if errors.Is(err, source.ErrCapped) != c.capped || c.capped && !strings.Contains(err.Error(), "keyset") || !c.capped && (err != nil || !r.hasAll(c.served)) {
				t.Errorf("%s with %d records gave %d, %v", total, c.served, len(r.ids()), err)
			}
		}
	})
}

// A page that repeats a record once leaves the list one short. The attempt reads again; if the fault lasts, so does the retry.
func TestPageThatRepeatsARecord(t *testing.T) {
	everyReader(t, func(t *testing.T, reader string) {
		for times, attempts := range map[int64]int{1: 1, 2: 2} {
			m := model{Reader: reader, Kind: job.PagingPage, Total: 9, Size: 3, Cap: 3, Base: 1, First: 1, SaysTotal: true}
			var served atomic.Int64
			r := newRun(t, reader, m.keys(), func(r *http.Request, header http.Header) (int, string) {
				status, text := m.answer(r, header)
				if strings.Contains(text, `{"id":3}`) && served.Add(1) <= times {
					text = strings.Replace(text, `{"id":3}`, `{"id":2}`, 1)
				}
				return status, text
			})
			for i := 1; i <= attempts; i++ {
				if err := r.attempt(); (err == nil) != (i == attempts) {
					t.Errorf("with the fault %d times, attempt %d gave %v", times, i, err)
				}
			}
			if !r.hasAll(9) {
				t.Errorf("with the fault %d times, got %v", times, r.ids())
			}
		}
	})
}

func TestNextPageInAHeader(t *testing.T) {
	answer := func(r *http.Request, header http.Header) (int, string) {
		at, _ := arguments(r)
		page, _ := strconv.Atoi(at)
		if page = max(page, 1); page < 3 {
			header.Set("X-Next-Page", strconv.Itoa(page+1))
			header.Set("X-Next-Url", fmt.Sprint("/?at=", page+1))
		}
		return http.StatusOK, `{"data":` + records(2*page-2, 2*page) + `}`
	}
	const cursor = `"pagination":{"type":"cursor","cursorParam":"at",`
	everyReader(t, func(t *testing.T, reader string) {
		for keys, fails := range map[string]bool{
			"": true, cursor + `"cursorPath":"next"}`: true, `"pagination":{"type":"link"}`: true,
			cursor + `"cursorHeader":"x-next-page"}`: false, `"pagination":{"type":"link","nextHeader":"X-Next-Url"}`: false,
		} {
			if reader == soapReader && strings.Contains(keys, "link") {
				continue
			}
			r := newRun(t, reader, keys, answer)
			if err := r.attempt(1); fails && !strings.Contains(fmt.Sprint(err), "X-Next-Page") || !fails && (err != nil || !r.hasAll(6)) {
				t.Errorf("%s gave %v, %v", keys, r.ids(), err)
			}
		}
	})
}

func TestScrollTokenThatStaysTheSame(t *testing.T) {
	everyReader(t, func(t *testing.T, reader string) {
		var served atomic.Int64
		m := model{Reader: reader, Kind: job.PagingCursor, Size: 2}
		r := newRun(t, reader, m.keys(), func(*http.Request, http.Header) (int, string) {
			end := int(served.Add(2))
			return http.StatusOK, `{"next":77,"data":` + records(end-2, min(end, 7)) + `}`
		})
		if err := r.attempt(); err != nil || !r.hasAll(7) {
			t.Errorf("got %v, %v", r.ids(), err)
		}
	})
}

// Each reply has a new time in every record, so no page can be seen to overlap.
func TestRecordsThatDifferInEveryReply(t *testing.T) {
	everyReader(t, func(t *testing.T, reader string) {
		for _, kind := range []job.PagingKind{job.PagingPage, job.PagingOffset} {
			for _, keyed := range []bool{true, false} {
				m := model{Reader: reader, Kind: kind, Total: 45, Size: 12, Cap: 12}
				var served atomic.Int64
				r := newRun(t, reader, m.keys(), func(r *http.Request, header http.Header) (int, string) {
					status, text := m.answer(r, header)
					return status, strings.ReplaceAll(text, `{"id"`, fmt.Sprintf(`{"now":%d,"id"`, served.Add(1)))
				})
				if r.Options.Confirm = true; !keyed {
					r.Options.Keyed, r.Options.Key = false, nil
				}
				if err := r.attempt(); err != nil || !r.hasAll(45) || r.Outcome.Status != source.Confirmed {
					t.Errorf("%s paging, with a key %t: %v, %v, %+v", kind, keyed, r.ids(), err, r.Outcome)
				}
			}
		}
	})
}

// The one request more is for the first page, to see whether the list has moved.
func TestNoRequestPastKnownLastPage(t *testing.T) {
	for _, m := range []model{{Kind: job.PagingPage, SaysPages: true}, {Kind: job.PagingPage, SaysTotal: true}, {Kind: job.PagingOffset, SaysTotal: true}} {
		m.Total, m.Size, m.Cap = 75, 100, 5
		var requests, firstPages atomic.Int64
		r := newRun(t, httpReader, m.keys(), func(r *http.Request, header http.Header) (int, string) {
			if requests.Add(1); r.FormValue("at") == "0" {
				firstPages.Add(1)
			}
			return m.answer(r, header)
		})
		r.Options.Requests = 0
		if err := r.attempt(); err != nil || !r.hasAll(75) || requests.Load() != 16 || firstPages.Load() != 2 {
			t.Errorf("%+v: %v after %d requests", m, err, requests.Load())
		}
	}
}

// The API refuses a page that reaches past its first 1,000 records, as search engines do.
func TestLimitOnDepth(t *testing.T) {
	for _, total := range []int{995, 1000, 3000} {
		for _, saysTotal := range []bool{true, false} {
			m := model{Kind: job.PagingOffset, Total: total, Size: 100, Cap: 100, SaysTotal: saysTotal}
			r := newRun(t, httpReader, m.keys(), func(r *http.Request, header http.Header) (int, string) {
				if at, _ := strconv.Atoi(r.FormValue("at")); at+100 > 1000 {
					return http.StatusBadRequest, "the window is too large"
				}
				return m.answer(r, header)
			})
			capped := total > 1000 || total == 1000 && !saysTotal
			if err := r.attempt(); errors.Is(err, source.ErrCapped) != capped || !capped && (err != nil || !r.hasAll(total)) {
				t.Errorf("%+v gave %d records, %v", m, len(r.ids()), err)
			}
		}
	}
}

func TestTotalThatStopsCountingUnsaid(t *testing.T) {
	for _, kind := range []job.PagingKind{job.PagingPage, job.PagingOffset} {
		m := model{Kind: kind, Total: 1300, Size: 250, Cap: 250, SaysTotal: true}
		r := newRun(t, httpReader, m.keys(), func(r *http.Request, header http.Header) (int, string) {
			status, text := m.answer(r, header)
			return status, strings.Replace(text, `"total":1300`, `"total":1000`, 1)
		})
		if err := r.attempt(); err != nil || !r.hasAll(1300) {
			t.Errorf("%s paging gave %d records, %v", kind, len(r.ids()), err)
		}
	}
}

func TestJobThatStopsEarlyIsNotConfirmed(t *testing.T) {
	m := model{Reader: restAPIReader, Kind: job.PagingPage, Total: 9, Size: 3, Cap: 3, Base: 1, First: 1, SaysTotal: true}
	for keys, want := range map[string]source.Status{
		`,"cycles":2`: source.Unconfirmed, `,"cycles":2,"checkTotal":false`: source.Confirmed, `,"cycles":3`: source.Confirmed,
	} {
		r := newRun(t, m.Reader, m.keys()+keys, m.answer)
		r.Options.Confirm = true
		if err := r.attempt(); err != nil || r.Outcome.Status != want {
			t.Errorf("%s ended with %v, %+v", keys, err, r.Outcome)
		}
	}
}

func TestSizeThatTheAPIDoesNotOffer(t *testing.T) {
	for _, fallback := range []int{5, 10, 15, 30} {
		r := newRun(t, httpReader, `"pagination":{"type":"page","start":1,"limitParam":"size","limit":20}`, func(r *http.Request, _ http.Header) (int, string) {
			page, size := must.Get(strconv.Atoi(r.FormValue("page"))), fallback
			if r.FormValue("size") == "20" {
				size = 20
			}
			return http.StatusOK, idsFrom((page-1)*size, min(page*size, 75))
		})
		r.Options.Confirm = true
		if err := r.attempt(); err != nil || !r.hasAll(75) {
			t.Errorf("with pages of %d for other sizes: %v, %v", fallback, r.ids(), err)
		}
	}
}

func TestRecordsWithNoIDThatDifferInEveryReply(t *testing.T) {
	const size, count = 12, 45
	for name, c := range map[string]struct {
		columns      string
		total, green bool
		repliesATick int64 // How many share one value of now.
		deletesAfter int64 // The first record goes after so many replies.
	}{
		"now is not loaded":            {columns: "n", green: true, repliesATick: 1},
		"a total":                      {columns: "now", total: true, green: true, repliesATick: 1},
		"another field":                {columns: "n now", green: true, repliesATick: 1},
		"the clock ticks in pass two":  {columns: "n now", green: true, repliesATick: 8},
		"a record slides past":         {columns: "n now", repliesATick: 1, deletesAfter: 1},
		"and the places stay the same": {columns: "n now place", repliesATick: 1, deletesAfter: 1},
	} {
		for _, reader := range []string{httpReader, restAPIReader} {
			var served atomic.Int64
			keys := model{Reader: reader, Kind: job.PagingPage, Size: size, SaysTotal: c.total}.keys()
			r := newRun(t, reader, keys, func(r *http.Request, _ http.Header) (int, string) {
				replies, gone, total := served.Add(1), 0, ""
				if c.deletesAfter > 0 && replies > c.deletesAfter {
					gone = 1
				}
				var records []string
				for place := must.Get(strconv.Atoi(r.FormValue("at"))) * size; len(records) < size && place < count-gone; place++ {
					text := fmt.Sprintf(`{"now":%d,"n":"%d","place":%d}`, replies/c.repliesATick, place+gone, place)
					if !strings.Contains(c.columns, "place") {
						text = text[:strings.LastIndex(text, ",")] + "}"
					}
					records = append(records, text)
				}
				if c.total {
					total = fmt.Sprintf(`"total":%d,`, count)
				}
				return http.StatusOK, "{" + total + `"data":[` + strings.Join(records, ",") + "]}"
			})
			r.Options, r.Reader.Columns = source.Options{Confirm: true, Requests: 1}, nil
			for column := range strings.FieldsSeq(c.columns) {
				r.Reader.Columns = append(r.Reader.Columns, job.Column{Path: job.Path{column}})
			}
			err := r.attempt(2)
			if green := err == nil && r.Outcome.Status == source.Confirmed; green != c.green || green && len(r.ids()) != count {
				t.Errorf("%s, %s: %d records, %v, %+v", name, reader, len(r.ids()), err, r.Outcome)
			}
		}
	}
}

func TestPagesThatCountFromZero(t *testing.T) {
	for _, c := range []struct{ reader, keys string }{
		{httpReader, `"pagination":{"type":"page"}`},
		{httpReader, `"pagination":{"type":"page","start":1}`},
		{restAPIReader, `"param":[{"name":"page","value":"1","nextValue":"${param.page}+1"}]`},
	} {
		for _, count := range []int{0, 7, 20, 35} {
			// What page 0 is, in an API whose other pages count from 1.
			for _, zero := range []string{"its own", "its own, with a total", "first", "last", "empty", "an error"} {
				var tries atomic.Int64
				own := strings.HasPrefix(zero, "its own")
				r := newRun(t, c.reader, c.keys, func(r *http.Request, _ http.Header) (int, string) {
					page := must.Get(strconv.Atoi(r.FormValue("page")))
					switch {
					case zero == "its own, with a total":
						return http.StatusOK, fmt.Sprintf(`{"total":%d,%s`, count, idsFrom(page*10, min(page*10+10, count))[1:])
					case own && page < 0:
						return http.StatusBadRequest, ""
					case own:
					case page > 0:
						page--
					case tries.Add(1) > 0 && zero == "an error":
						return http.StatusInternalServerError, ""
					default:
						page = map[string]int{"first": 0, "last": (count - 1) / 10, "empty": 9}[zero]
					}
					return http.StatusOK, idsFrom(page*10, min(page*10+10, count))
				})
				err := r.attempt()
				if misses := own && count > 0; misses != (err != nil) || misses && !regexp.MustCompile("from 0|the first value").MatchString(err.Error()) ||
					!misses && !r.hasAll(count) || tries.Load() > 1 {
					t.Errorf("%s, %d records, and page 0 is %s: %v, %v, %d tries", c.keys, count, zero, r.ids(), err, tries.Load())
				}
			}
		}
	}
}

func TestLinksThatStartAtPageOne(t *testing.T) {
	for _, paging := range []string{`{"type":"link","nextPath":"link"}`, `{"type":"cursor","cursorParam":"page","cursorPath":"next"}`} {
		for base := range 2 {
			r := newRun(t, httpReader, `"requestParams":{"page":1},"pagination":`+paging, func(r *http.Request, _ http.Header) (int, string) {
				page := max(must.Get(strconv.Atoi(r.FormValue("page"))), base)
				from, next := (page-base)*10, `"link":null,"next":null`
				if from+10 < 25 {
					next = fmt.Sprintf(`"link":"/?page=%d","next":%[1]d`, page+1)
				}
				return http.StatusOK, "{" + next + "," + idsFrom(from, min(from+10, 25))[1:]
			})
			if err := r.attempt(); (base == 0) != strings.Contains(fmt.Sprint(err), "counts from 0") || base == 1 && (err != nil || !r.hasAll(25)) {
				t.Errorf("%s from %d: %v, %v", paging, base, r.ids(), err)
			}
		}
	}
}

func TestAFilterThatIsNamedLikeAPageNumberIsNone(t *testing.T) {
	r := newRun(t, httpReader, `"requestParams":{"current":1},"pagination":{"type":"link","nextPath":"link"}`, func(r *http.Request, _ http.Header) (int, string) {
		if r.FormValue("current") == "0" {
			return http.StatusOK, idsFrom(10, 15)
		}
		return http.StatusOK, `{"link":null,` + idsFrom(0, 10)[1:]
	})
	if err := r.attempt(); err != nil || !r.hasAll(10) {
		t.Errorf("got %v, %v", r.ids(), err)
	}
}

func TestOffsetsThatCountFromZero(t *testing.T) {
	for base := range 2 {
		r := newRun(t, httpReader, `"pagination":{"type":"offset","start":1}`, func(r *http.Request, _ http.Header) (int, string) {
			from := max(must.Get(strconv.Atoi(r.FormValue("offset")))-base, 0)
			return http.StatusOK, idsFrom(from, min(from+10, 25))
		})
		if err := r.attempt(); (base == 0) != strings.Contains(fmt.Sprint(err), `"start": 0`) || base == 1 && (err != nil || !r.hasAll(25)) {
			t.Errorf("from %d: %v, %v", base, r.ids(), err)
		}
	}
}

// Record 12 goes after the second page, so 20 slides onto it. The first page stays as it was.
func TestPageCountThatChangesIsMovement(t *testing.T) {
	var requests atomic.Int64
	r := newRun(t, httpReader, `"pagination":{"type":"page","pagesPath":"pages"}`, func(r *http.Request, _ http.Header) (int, string) {
		list := gjson.Parse(records(0, 41)).Array()
		if requests.Add(1) > 2 {
			list = slices.Delete(list, 12, 13)
		}
		from := max(must.Get(strconv.Atoi(r.FormValue("page")))-1, 0) * 10
		page := collect.Map(list[min(from, len(list)):min(from+10, len(list))], func(r gjson.Result) string { return r.Raw })
		return http.StatusOK, fmt.Sprintf(`{"pages":%d,"data":[%s]}`, (len(list)+9)/10, strings.Join(page, ","))
	})
	if err := r.attempt(); err != nil || !r.hasAll(41) {
		t.Errorf("got %v, %v", r.ids(), err)
	}
}

func TestRefusalAtAUsualCap(t *testing.T) {
	const tooDeep = `{"error":"Result window is too large"}`
	for _, c := range []struct {
		total, refusal string
		capped         bool
	}{{"1000", tooDeep, true}, {`{"value":1000,"relation":"eq"}`, tooDeep, false}, {"1000", "no such page", false}} {
		for _, kind := range []job.PagingKind{job.PagingPage, job.PagingOffset} {
			m := model{Kind: kind, Total: 1000, Size: 250, Cap: 250}
			r := newRun(t, httpReader, m.keys(), func(r *http.Request, header http.Header) (int, string) {
				_, text := m.answer(r, header)
				if at := must.Get(strconv.Atoi(r.FormValue("at"))); at > 750 || kind == job.PagingPage && at > 3 {
					return http.StatusBadRequest, c.refusal
				}
				return http.StatusOK, `{"total":` + c.total + "," + text[1:]
			})
			r.Reader.Paging.TotalPath = map[bool]job.Path{true: {"total"}, false: {"total", "value"}}[c.total == "1000"]
			if err := r.attempt(); errors.Is(err, source.ErrCapped) != c.capped || !c.capped && (err != nil || !r.hasAll(1000)) {
				t.Errorf("%s, %+v: %d records, %v", kind, c, len(r.ids()), err)
			}
		}
	}
}

func TestPartialContentThatNobodyAskedFor(t *testing.T) {
	everyReader(t, func(t *testing.T, reader string) {
		paging := model{Reader: reader, Kind: job.PagingPage, Total: 6, Size: 2, Cap: 2}
		for name, c := range map[string]struct {
			keys, contentRange string
			from               int // The first page that is a 206.
			fails              bool
		}{
			"one reply":                               {fails: true},
			"some of its records":                     {contentRange: "items 0-1/*", fails: true},
			"all of its records":                      {contentRange: "items 0-1/2"},
			"all of its bytes":                        {contentRange: "bytes 0-99/100"},
			"a range that ends after its last record": {contentRange: "items 0-2/2"},
			"the first will do":                       {keys: `"checkTotal":false`},
			"every page":                              {keys: paging.keys()},
			"a page after whole ones":                 {keys: paging.keys(), from: 1, fails: true},
			"some bytes of a page":                    {keys: paging.keys(), contentRange: "bytes 0-99/500", fails: true},
		} {
			r := newRun(t, reader, c.keys, func(r *http.Request, header http.Header) (int, string) {
				at, _ := arguments(r)
				page, _ := strconv.Atoi(at)
				text := idsFrom(2*page, min(2*page+2, 6))
				if page < c.from {
					return http.StatusOK, text
				}
				header.Set("Content-Range", c.contentRange)
				return http.StatusPartialContent, text
			})
			if err := r.attempt(); (err != nil) != c.fails || c.fails && !strings.Contains(err.Error(), "206 Partial Content") {
				t.Errorf("%s gave %v, %v", name, r.ids(), err)
			}
		}
	})
}

func TestNoContentAfterTheLastPage(t *testing.T) {
	for _, reader := range []string{httpReader, restAPIReader} {
		m := model{Reader: reader, Kind: job.PagingPage, Total: 6, Size: 2, Cap: 2}
		r := newRun(t, reader, m.keys(), func(r *http.Request, header http.Header) (int, string) {
			if must.Get(strconv.Atoi(r.FormValue("at"))) > 2 {
				return http.StatusNoContent, ""
			}
			return m.answer(r, header)
		})
		if err := r.attempt(); err != nil || !r.hasAll(6) {
			t.Errorf("%s gave %v, %v", reader, r.ids(), err)
		}
	}
}

func TestLastPageThatOnReplyEndsCountsTowardTheTotal(t *testing.T) {
	everyReader(t, func(t *testing.T, reader string) {
		m := model{Reader: reader, Kind: job.PagingPage, Total: 5, Size: 2, Cap: 2, SaysTotal: true}
		r := newRun(t, reader, m.keys()+`,"onReply":[{"path":"more","equals":false,"then":"end"}]`, m.answer)
		if err := r.attempt(); err != nil || !r.hasAll(5) {
			t.Errorf("got %v, %v", r.ids(), err)
		}
	})
}

func idsFrom(from, to int) string {
	var records []string
	for id := from; id < to; id++ {
		records = append(records, fmt.Sprintf(`{"id":%d}`, id))
	}
	return `{"data":[` + strings.Join(records, ",") + `]}`
}

// Pages of nine, with no total. The second or the third is empty for so many requests.
func TestEmptyPageInTheMiddleOfAList(t *testing.T) {
	for _, reader := range readers {
		for _, kind := range []job.PagingKind{job.PagingPage, job.PagingOffset} {
			for _, c := range []struct{ page, times int64 }{{2, 0}, {2, 1}, {2, 1000}, {3, 1}, {3, 1000}} {
				m := model{Reader: reader, Kind: kind, Total: 50, Size: 10, Cap: 9}
				if reader == "restapireader" { // Its offset rises by the size that it asks for.
					m.Size = m.Cap
				}
				var emptied atomic.Int64
				r := newRun(t, reader, m.keys(), func(r *http.Request, header http.Header) (int, string) {
					status, text := m.answer(r, header)
					if strings.Contains(text, fmt.Sprintf(`{"id":%d}`, 9*c.page-4)) && emptied.Add(1) <= c.times {
						return http.StatusOK, `{"code":0,"data":[]}`
					}
					return status, text
				})
				r.Options.Confirm, r.Options.CheckEnd = true, true
				for range 2 {
					if err := r.attempt(); (err != nil) != (c.times > 1) || err == nil && !r.hasAll(50) {
						t.Errorf("%s by %s, %+v: %d records, %v", reader, kind, c, len(r.ids()), err)
					}
				}
			}
		}
	}
}

func TestListThatEndsAtAUsualCap(t *testing.T) {
	for _, reader := range readers {
		for _, kind := range []job.PagingKind{job.PagingPage, job.PagingOffset, job.PagingCursor} {
			for total, want := range map[int]source.Reach{999: {}, 1000: {Cap: 1000}, 1001: {Passed: 1000}} {
				m := model{Reader: reader, Kind: kind, Total: total, Size: 250, Cap: 250, SaysTotal: kind != job.PagingOffset}
				var sums []uint64
				for _, confirm := range []bool{false, true} {
					r := newRun(t, reader, m.keys(), m.answer)
					r.Options.Confirm = confirm
					err := r.attempt(2, 4)
					got := append(r.Outcome.Reach, source.Reach{})[0]
					if sums, got.Keys = append(sums, got.Keys), 0; err != nil || got != want {
						t.Errorf("%+v: %+v, %v", m, got, err)
					}
				}
				if sums[0] != sums[1] || (sums[0] != 0) != (total == 1000) {
					t.Errorf("%+v: the keys of two reads are %v", m, sums)
				}
			}
		}
	}
}
