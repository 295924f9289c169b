package paged_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"ferry/shared/base/blob"
	"ferry/shared/base/clock/clocktest"
	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/source"
	"ferry/shared/source/sourcetest"
)

// exporter is an API whose exports are numbered from 1.
type exporter struct {
	*sourcetest.API
	clock  *clocktest.Clock
	orders int
	reader job.Reader
}

// newExporter answers the poll of an export with what state gives, and any other request with what file gives.
func newExporter(t *testing.T, state func(order string) (int, string), file func(r *http.Request) (int, string)) *exporter {
	x := &exporter{clock: clocktest.New(time.Unix(1_800_000_000, 0))}
	x.API = sourcetest.Serve(t, func(r *http.Request, _ string) (int, string) {
		if order, isPoll := strings.CutPrefix(r.URL.Path, "/exports/"); isPoll {
			return state(order)
		} else if r.Method != http.MethodPost {
			return file(r)
		}
		x.orders++
		return http.StatusAccepted, fmt.Sprintf(`{"id":%d}`, x.orders)
	})
	x.Files, x.Options = blob.NewDir(t.TempDir()), source.Options{Clock: x.clock, LoadID: "load"}
	x.reader = job.Reader{Endpoint: job.Endpoint{
		Request: job.Request{Method: http.MethodPost, URL: "/exports"}, Format: job.FormatJSONLines,
		Export: &job.Export{
			Poll: job.Request{URL: x.URL + "/exports/${start.id}"}, Result: job.Request{URL: "${poll.files.url}"},
			Ready: &job.Match{Path: path("state"), Values: []string{"done"}}, Timeout: time.Hour,
		},
	}}
	return x
}

func done(order string) (int, string) {
	return http.StatusOK, `{"state":"done","files":[{"url":"/files/` + order + `a"},{"url":"/files/` + order + `b"}]}`
}

func fileNamed(r *http.Request) (int, string) {
	return http.StatusOK, fmt.Sprintf(`{"id":%q}`, strings.TrimPrefix(r.URL.Path, "/files/"))
}

func (x *exporter) expect(got *sourcetest.Run, ids, failure string, orders int) {
	x.T.Helper()
	if idsOf(got) != ids || (got.Err == nil) != (failure == "") || !strings.Contains(fmt.Sprint(got.Err), failure) || x.orders != orders {
		x.T.Fatalf("got %.100q and %v after %d orders; want %.100q and %q after %d", idsOf(got), got.Err, x.orders, ids, failure, orders)
	}
}

func TestALongWaitForAnExportHoldsNoRunner(t *testing.T) {
	var x *exporter
	var readyAt time.Time
	x = newExporter(t, func(order string) (int, string) {
		if x.clock.Now().Before(readyAt) {
			return http.StatusOK, `{"state":"running"}`
		}
		return done(order)
	}, fileNamed)
	readyAt = x.clock.Now().Add(50 * time.Minute)
	for claims := 1; ; claims++ {
		began := x.clock.Now()
		got := read(x.API, x.reader, sourcetest.Always)
		wait, waits := errors.AsType[*fault.Wait](got.Err)
		if !waits {
			x.expect(got, "1a 1b", "", 1)
			return
		}
		if held := x.clock.Now().Sub(began); held > time.Minute || claims > 1 && held > 0 || claims > 30 {
			t.Fatalf("claim %d held its runner for %s", claims, held)
		}
		_ = x.clock.Sleep(t.Context(), wait.Until.Sub(x.clock.Now()))
	}
}

func TestAnExportThatCannotBeReadIsReplaced(t *testing.T) {
	for name, c := range map[string]struct {
		status        int
		state, failed string
	}{
		"failed":       {200, `{"state":"FAILED","why":"no room"}`, "no room"},
		"never ready":  {200, `{"state":"queued"}`, "not ready after"},
		"forgotten":    {404, ``, ""},
		"expired":      {200, `{"state":"expired"}`, ""},
		"file is gone": {200, `{"state":"done","files":[{"url":"/gone"}]}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			x := newExporter(t, func(order string) (int, string) {
				if order == "1" {
					return c.status, c.state
				}
				return done(order)
			}, func(r *http.Request) (int, string) {
				if r.URL.Path == "/gone" {
					return http.StatusGone, ""
				}
				return fileNamed(r)
			})
			x.reader.Export.Timeout = 30 * time.Second
			x.reader.Request.OnReply = []job.ReplyRule{{Status: []int{404, 410}, Then: job.ReplySkip}}
			if c.failed != "" {
				x.expect(read(x.API, x.reader, sourcetest.Never), "", c.failed, 1)
			}
			x.expect(read(x.API, x.reader, sourcetest.Never), "2a 2b", "", 2)
		})
	}
}

func TestAnExportThatExpiresHalfLoaded(t *testing.T) {
	for _, keyed := range []bool{true, false} {
		x := newExporter(t, done, func(r *http.Request) (int, string) {
			if r.URL.Path == "/files/1b" {
				return http.StatusNotFound, ""
			}
			return fileNamed(r)
		})
		if x.Options.Keyed = keyed; keyed {
			x.expect(read(x.API, x.reader, sourcetest.Always), "1a 2a 2b", "", 2)
		} else {
			x.expect(read(x.API, x.reader, sourcetest.Always), "1a", "would double rows", 2)
		}
	}
}

func TestMistakesInAnExport(t *testing.T) {
	for state, want := range map[string]string{
		`{"status":"done"}`:                       `has no "state"`,
		`{"state":"done"}`:                        "0 values for ${poll.files.url}",
		`{"state":"done","files":[]}`:             "",
		`{"state":"done","files":[{"url":null}]}`: "",
	} {
		x := newExporter(t, func(string) (int, string) { return http.StatusOK, state }, fileNamed)
		x.expect(read(x.API, x.reader, sourcetest.Never), "", want, 1)
	}
	x := newExporter(t, done, func(*http.Request) (int, string) { return http.StatusNotFound, "" })
	x.expect(read(x.API, x.reader, sourcetest.Never), "", "3 exports in a row were gone", 3)
}

func TestAnExportsResultMayHavePages(t *testing.T) {
	x := newExporter(t, done, func(r *http.Request) (int, string) {
		return http.StatusOK, map[string]string{"/rows/1": `{"data":[{"id":1}],"next":"b"}`, "/rows/1?after=b": `{"data":[{"id":2}]}`}[r.RequestURI]
	})
	x.reader.Export.Result = job.Request{Method: http.MethodGet, URL: x.URL + "/rows/${start.id}"}
	x.reader.Format, x.reader.Records, x.reader.Paging = job.FormatJSON, path("data"), &job.Paging{Kind: job.PagingCursor, Param: path("after"), NextPath: path("next")}
	x.expect(read(x.API, x.reader, sourcetest.Always), "1 2", "", 1)
}

func TestAnExportsFileGetsNoCredentialAndItsAddressIsNotStored(t *testing.T) {
	text := longFile(job.FormatJSONLines, "")
	storage := sourcetest.Serve(t, func(r *http.Request, _ string) (int, string) {
		if sent := fmt.Sprint(r.Header, r.URL); strings.Contains(sent, "CANARY") || r.URL.RawQuery != "sig=a%2Fb+signed" {
			t.Errorf("the file's host got %s", sent)
		}
		return http.StatusOK, text
	})
	x := newExporter(t, func(string) (int, string) {
		return http.StatusOK, `{"state":"done","files":{"url":"` + storage.URL + `/1?sig=a%2Fb+signed"}}`
	}, fileNamed)
	x.reader.Client.Auth = &job.Auth{Kind: job.AuthBearer, Token: "${secret:token}"}
	x.reader.Export.Result.Header = []job.Pair{{Name: "X-Tenant", Value: "${secret:tenant}"}}
	got := read(x.API, x.reader, sourcetest.Always)
	x.expect(got, ids(0, longCount), "", 1)
	for _, page := range got.Pages {
		if stored := string(page.Position) + page.Params; strings.Contains(stored, "signed") {
			t.Errorf("a page has %s", stored)
		}
	}
}

func TestAccountsWithTheSameRequestHaveTheirOwnExports(t *testing.T) {
	x := newExporter(t, done, fileNamed)
	for _, c := range []struct {
		token, ids string
		orders     int
	}{{"token-a", "1a 1b", 1}, {"token-b", "2a 2b", 2}, {"token-a", "1a 1b", 2}} {
		x.reader.Client.Auth = &job.Auth{Kind: job.AuthBearer, Token: c.token}
		x.expect(read(x.API, x.reader, sourcetest.Never), c.ids, "", c.orders)
	}
	x.Options.LoadID = "the next run"
	x.expect(read(x.API, x.reader, sourcetest.Never), "3a 3b", "", 3)
}
