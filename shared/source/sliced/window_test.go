package sliced_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"ferry/localstack/must"
	"ferry/shared/base/datefmt"
	"ferry/shared/job"
	"ferry/shared/source"
	"ferry/shared/source/sourcetest"
)

const inWindows = `"httpUrl": "API/", "requestParams": {"from": "${window.start}", "to": "${window.end}"}, `

// The API compares the texts of times, as one does that knows no zones. The days around each start have a clock change.
func TestWindowsMeetExactly(t *testing.T) {
	zones := []*time.Location{must.Get(time.LoadLocation("America/New_York")), must.Get(time.LoadLocation("Australia/Lord_Howe")), must.Get(time.LoadLocation("America/Santiago"))}
	starts := []string{"2026-03-07T21:10:07.5Z", "2026-10-31T21:00:00Z", "2026-04-04T01:00:00Z", "2026-09-05T12:00:00Z", "2026-10-03T05:00:00Z"}
	rapid.Check(t, func(t *rapid.T) {
		format := rapid.SampledFrom([]string{"yyyy-MM", "yyyy-MM-dd", "yyyyMMddHH", "yyyy-MM-dd HH:mm", "yyyy-MM-dd HH:mm:ss.SSS", "seconds", "micros"}).Draw(t, "format")
		step, end := rapid.SampledFrom([]string{"1d", "1mo", "150m", "7h"}).Draw(t, "step"), rapid.SampledFrom([]string{"exclusive", "inclusive"}).Draw(t, "end")
		zone, from := rapid.SampledFrom(zones).Draw(t, "zone"), must.Get(time.Parse(time.RFC3339, rapid.SampledFrom(starts).Draw(t, "from")))
		length, writer := time.Duration(rapid.IntRange(1, 40*60).Draw(t, "minutes"))*time.Minute, must.Get(datefmt.NewReader(format, zone))
		var texts, want []string
		for at := from; at.Before(from.Add(length)); at = at.Add(10 * time.Minute) {
			texts, want = append(texts, writer.Write(at)), append(want, strconv.Itoa(len(texts)))
		}
		a := sourcetest.Serve(t, func(r *http.Request, _ string) (int, string) {
			var ids []int
			for id, text := range texts {
				if text >= r.FormValue("from") && (text < r.FormValue("to") || end == "inclusive" && text == r.FormValue("to")) {
					ids = append(ids, id)
				}
			}
			return http.StatusOK, records(ids...)
		})
		a.Options.Zone = zone
		a.Start(inWindows+fmt.Sprintf(`"window": {"from": %q, "to": %q, "step": %q, "format": %q, "end": %q}`,
			from.Format(time.RFC3339Nano), from.Add(length).Format(time.RFC3339Nano), step, format, end)).Read(sourcetest.Never).Expect(strings.Join(want, " "), "")
	})
}

func TestInclusiveWindowsLoseNoTimeThatIsFinerThanTheirFormat(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// A record's id is its time, in half seconds from the start. The first has a fraction.
		first := rapid.SampledFrom([]int{3, 5}).Draw(t, "first")
		ids := append([]int{first}, rapid.SliceOfNDistinct(rapid.IntRange(6, 23), 0, 12, rapid.ID).Draw(t, "ids")...)
		shown := rapid.SampledFrom([]string{time.RFC3339Nano, time.RFC3339}).Draw(t, "what the API shows")
		if first == 5 { // It is in the first gap, and shows nothing of the later ones.
			ids = ids[:1]
		}
		precision := rapid.SampledFrom([]time.Duration{time.Millisecond, time.Second}).Draw(t, "what the API compares")
		a := sourcetest.Serve(t, func(r *http.Request, _ string) (int, string) {
			from, to := must.Get(time.Parse(time.RFC3339, r.FormValue("from"))), must.Get(time.Parse(time.RFC3339, r.FormValue("to")))
			var found []string
			for _, id := range ids {
				if at := sourcetest.Now.Add(time.Duration(id-24) * time.Second / 2); !at.Before(from) && !at.Truncate(precision).After(to) {
					found = append(found, fmt.Sprintf(`{"id":%d,"meta":{"at":%q}}`, id, at.Format(shown)))
				}
			}
			return http.StatusOK, "[" + strings.Join(found, ",") + "]"
		})
		a.Start(inWindows+`"window": {"from": "2026-12-31T23:59:48Z", "step": "3s", "end": "inclusive"}`).
			Read(sometimes(t)).Expect(strings.Trim(fmt.Sprint(ids), "[]"), "")
	})
}

func TestInclusiveWindowsAskNoGapsOfAnAPIThatHasNone(t *testing.T) {
	a := sourcetest.Serve(t, func(r *http.Request, _ string) (int, string) {
		var found []string
		for id := range 10 {
			if at := sourcetest.Now.Add(time.Duration(id-10)*time.Minute + 7*time.Second).Format(time.RFC3339); r.FormValue("from") <= at && at <= r.FormValue("to") {
				found = append(found, fmt.Sprintf(`{"id":%d,"at":%q}`, id, at))
			}
		}
		return http.StatusOK, "[" + strings.Join(found, ",") + "]"
	})
	a.Start(inWindows+`"window": {"from": "2026-12-31T23:50:00Z", "step": "1m", "end": "inclusive"}`).Read(sourcetest.Never).Expect("0 1 2 3 4 5 6 7 8 9", "")
	if asked := a.Asked(); len(strings.Fields(asked)) > 11 {
		t.Errorf("ten windows took the requests %s", asked)
	}
}

func TestAReportThatTakesOnlyWholeDaysMayHaveAnEmptyOne(t *testing.T) {
	a := sourcetest.Serve(t, func(r *http.Request, _ string) (int, string) {
		switch day := r.FormValue("from")[:len(time.DateOnly)]; {
		case !strings.HasPrefix(r.FormValue("to"), day):
			return http.StatusBadRequest, "from and to must be on one day"
		case day == "2026-12-30":
			return http.StatusOK, "[]"
		default:
			return http.StatusOK, fmt.Sprintf(`[{"id":%s,"day":%q}]`, day[8:], day)
		}
	})
	a.Start(inWindows+`"window": {"from": "2026-12-29T00:00:00Z", "step": "1d", "end": "inclusive"}`).Read(sourcetest.Always).Expect("29 31", "")
}

// capped serves the records whose ids, in seconds before now, are in a window: no more than limit, in pages of three.
func capped(ids []int, limit int, saysTotal bool) func(*http.Request, string) (int, string) {
	return func(r *http.Request, _ string) (int, string) {
		from, _ := strconv.ParseInt(r.FormValue("from"), 10, 64)
		to, _ := strconv.ParseInt(r.FormValue("to"), 10, 64)
		found := slices.DeleteFunc(slices.Clone(ids), func(id int) bool {
			return sourcetest.Now.Unix()-int64(id) < from || sourcetest.Now.Unix()-int64(id) >= to
		})
		var total string
		if saysTotal {
			total = fmt.Sprintf(`,"total":%d`, len(found))
		}
		return cursorPage(r, found[:min(len(found), limit)], 3, total)
	}
}

func lastSeconds(more string) string {
	return inWindows + byCursor + `, "window": {"from": "2026-12-31T23:58:20Z", "step": "40s", "format": "seconds"` + more + `}`
}

func TestACappedWindowIsHalvedAndNoRecordComesTwice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ids := rapid.SliceOfNDistinct(rapid.IntRange(1, 100), 0, 40, rapid.ID).Draw(t, "ids")
		saysTotal, more := rapid.Bool().Draw(t, "total"), `, "maxRecords": 7`
		if saysTotal && rapid.Bool().Draw(t, "the job does not know the cap") {
			more = ""
		}
		a := sourcetest.Serve(t, capped(ids, 7, saysTotal))
		a.Options.Requests = rapid.IntRange(1, 4).Draw(t, "requests")
		a.Start(lastSeconds(more)).Read(sometimes(t)).Expect(strings.Trim(fmt.Sprint(ids), "[]"), "")
	})
}

// The API neither lists nor counts more than 1,000, and the job does not know that.
func TestAWindowWithAUsualCapOfRecordsIsHalved(t *testing.T) {
	const perSecond, all = 30, 1500
	for _, total := range []string{"", `,"total":%d`} {
		a := sourcetest.Serve(t, func(r *http.Request, _ string) (int, string) {
			var found []int
			for id := range all {
				if at := strconv.FormatInt(sourcetest.Now.Unix()-100+int64(id/perSecond), 10); at >= r.FormValue("from") && at < r.FormValue("to") && len(found) < 1000 {
					found = append(found, id)
				}
			}
			return cursorPage(r, found, 300, strings.Replace(total, "%d", strconv.Itoa(len(found)), 1))
		})
		want := make([]string, all)
		for id := range want {
			want[id] = strconv.Itoa(id)
		}
		a.Start(lastSeconds("")).Read(sourcetest.Never).Expect(strings.Join(want, " "), "")
	}
}

func TestHalvingAWindowDoesNotHideThatARecordCameTwice(t *testing.T) {
	a := sourcetest.Serve(t, func(r *http.Request, _ string) (int, string) {
		pages := map[string][]int{"1": {1, 2, 3}, "2": {4, 5, 2}, "3": {6, 7, 8}}
		if r.FormValue("from") != strconv.FormatInt(sourcetest.Now.Unix()-100, 10) || r.FormValue("to") != strconv.FormatInt(sourcetest.Now.Unix(), 10) {
			pages = nil
		}
		return http.StatusOK, records(pages[r.FormValue("page")]...)
	})
	a.Start(`"httpUrl": "API/?from=${window.start}&to=${window.end}", "pagination": {"type": "page"},
		"window": {"from": "`+strconv.FormatInt(sourcetest.Now.Unix()-100, 10)+`", "step": "100s", "format": "seconds", "maxRecords": 8}`).
		Read(sourcetest.Never).Expect("1 2 3 4 5 2", "a record came twice")
}

// The records have no id, so only another read can tell one that came twice from two that are alike.
func TestHalvingAWindowLoadsEachRecordWithNoIDOnce(t *testing.T) {
	for name, c := range map[string]struct {
		first, later, halves string // The pages of the window's first read and of later ones, and the records of each half.
		green                bool
	}{
		"pushed down by a new one": {first: "abc cde fgh", later: "zab cde fgh", halves: "zabcd efgh"},
		"alike":                    {first: "abc cde fgh", later: "abc cde fgh", halves: "abccd efgh", green: true},
		"alike, in both halves":    {first: "abc dea fab", later: "abc dea fab", halves: "abcd eafab", green: true},
	} {
		from, reads := sourcetest.Now.Unix()-100, 0
		a := sourcetest.Serve(t, func(r *http.Request, _ string) (int, string) {
			page, pages := must.Get(strconv.Atoi(r.FormValue("page"))), strings.Fields(c.halves)
			switch isFirst, isLast := r.FormValue("from") == fmt.Sprint(from), r.FormValue("to") == fmt.Sprint(from+100); {
			case !isLast:
				pages = pages[:1]
			case !isFirst:
				pages = pages[1:]
			default:
				if pages = strings.Fields(c.later); page == 1 {
					reads++
				}
				if reads == 1 {
					pages = strings.Fields(c.first)
				}
			}
			if page < 1 || page > len(pages) {
				return http.StatusOK, "[]"
			}
			return http.StatusOK, `[{"v":"` + strings.Join(strings.Split(pages[page-1], ""), `"},{"v":"`) + `"}]`
		})
		a.Options.Requests = 1
		r := a.Start(fmt.Sprintf(`"httpUrl": "API/?from=${window.start}&to=${window.end}", "pagination": {"type": "page"}, "column": ["v"],
			"window": {"from": "%d", "step": "100s", "format": "seconds", "maxRecords": 8}`, from)).Read(sourcetest.Never)
		var got []byte
		for _, page := range r.Pages {
			for _, rec := range page.Records {
				got = append(got, rec.JSON[len(`{"v":"`)])
			}
		}
		want := []byte(strings.ReplaceAll(c.halves, " ", ""))
		slices.Sort(got)
		if slices.Sort(want); c.green && (r.Err != nil || !slices.Equal(got, want)) || !c.green && !strings.Contains(fmt.Sprint(r.Err), "no key") {
			t.Errorf("%s: got %s for %s, %v", name, got, want, r.Err)
		}
	}
}

func TestAWindowThatCannotBeHalvedFailsByName(t *testing.T) {
	r := sourcetest.Serve(t, capped([]int{5, 5, 5, 5, 5}, 4, true)).Start(lastSeconds(`, "maxRecords": 3`)).Read(sourcetest.Never)
	r.Expect("", "cannot be halved")
	r.Expect("", fmt.Sprintf("the window %d to %d", sourcetest.Now.Unix()-5, sourcetest.Now.Unix()-4))
}

func TestTheCursorPassesOnlyFinishedStretches(t *testing.T) {
	for status, want := range map[int]string{http.StatusForbidden: "2026-12-29T00:00:00Z", http.StatusOK: "2027-01-01T00:00:00Z"} {
		a := sourcetest.Serve(t, func(r *http.Request, _ string) (int, string) {
			if r.FormValue("day") == "2026-12-29" {
				return status, "[]"
			}
			return http.StatusOK, records(1)
		})
		a.Options.Cursor = func(string) (string, time.Time, error) { return "", sourcetest.Now.AddDate(0, 0, -5), nil }
		r := a.Start(`"httpUrl": "API/?day=${window.start}", "forEach": {"n": [1]}, "requestHeader": {"N": "${n}"},
			"window": {"step": "1d", "format": "yyyy-MM-dd"}, "incremental": {"start": "2020-01-01"}`).Read(sourcetest.Never)
		if passed := r.Events(source.SlicePassed); !slices.IsSorted(passed) || passed[len(passed)-1] != want {
			t.Errorf("the cursor passed %q, want up to %s", passed, want)
		}
	}
}

func TestARecordThatMovesBetweenWindowsEndsAtItsNewestVersion(t *testing.T) {
	// The second day's reply is made before the record moves to the third, and arrives after the third's.
	thirdGiven, once := make(chan struct{}), sync.Once{}
	a := sourcetest.Serve(t, func(r *http.Request, _ string) (_ int, reply string) {
		switch reply = "[]"; r.FormValue("from") {
		case "2026-12-30":
			once.Do(func() {
				<-thirdGiven
				reply = `[{"id":1,"v":"old"},{"id":2}]`
			})
			return http.StatusOK, strings.Replace(reply, "[]", `[{"id":2}]`, 1)
		case "2026-12-31":
			reply = `[{"id":1,"v":"new"}]`
		}
		return http.StatusOK, reply
	})
	a.Options.Keyed, a.Options.Key = true, []job.Path{{"id"}}
	r := a.Start(inWindows + `"window": {"from": "2026-12-29", "step": "1d", "format": "yyyy-MM-dd"}`)
	r.Read(func() bool {
		if len(r.Pages) == 2 {
			close(thirdGiven)
		}
		return false
	}).Expect("1 2", "")
	if got := r.Pages[1].Records[0].JSON; !strings.Contains(got, "new") {
		t.Errorf("the record is %s", got)
	}
}
