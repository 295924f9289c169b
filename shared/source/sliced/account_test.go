package sliced_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"ferry/shared/base/blob"
	"ferry/shared/base/clock/clocktest"
	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/source"
	"ferry/shared/source/sourcetest"
)

func TestAFailingAccountHoldsUpNoOtherAndARetryReadsWhatIsLeft(t *testing.T) {
	var mended atomic.Bool
	a := sourcetest.Serve(t, func(r *http.Request, _ string) (int, string) {
		shop := r.URL.Path[1:]
		if r.Header.Get("Authorization") != "Bearer CANARY-key-"+shop || shop == "b" && r.FormValue("c") != "" && !mended.Load() {
			return http.StatusForbidden, "no"
		}
		return cursorPage(r, []string{shop + "0", shop + "1"}, 1, "")
	})
	queries := 0
	a.Options.Query = func(context.Context, string) ([]string, error) {
		queries++
		return []string{`{"id":"a"}`, `{"id":"b"}`, `{"id":"c"}`}, nil
	}
	a.Options.SliceCursors, a.Options.Cursor = true, func(slice string) (string, time.Time, error) { return slice[len(slice)-1:], time.Time{}, nil }
	r := a.Start(`"httpUrl": "API/${shop.id}?s=${cursor}", "forEach": {"shop": {"sql": "SELECT id FROM shops"}}, ` + byCursor + `,
		"auth": {"type": "bearer", "token": "${secret:key-${shop.id}}"}, "incremental": {"field": "id", "start": "0"}`)
	r.Read(sourcetest.Never).Expect("a0 a1 b0 c0 c1", "(for shop.id=b); the other slices were loaded")
	if e := fault.Explain(r.Err); e.Cause != "HTTP 403 Forbidden: no" || !strings.HasPrefix(e.Place, "GET ") || !strings.HasSuffix(e.Place, "for shop.id=b") {
		t.Errorf("the cause and the place are not apart: %+v", e)
	}
	if read := slices.Sorted(slices.Values(r.Events(source.SliceRead))); fmt.Sprint(read) != "[shop.id=a shop.id=c]" {
		t.Errorf("the cursors that may move are %q", read)
	}
	a.Asked()
	mended.Store(true)
	if r.Read(sourcetest.Always).Expect("a0 a1 b0 b1 c0 c1", ""); a.Asked() != "/b?s=b&c=1" || queries != 1 || len(r.Events(source.SliceRead)) != 3 {
		t.Errorf("after a retry, the query has run %d times and the cursors that may move are %q", queries, r.Events(source.SliceRead))
	}
}

func TestNoSliceIsSaidToBeLoadedIfAllFailed(t *testing.T) {
	a := sourcetest.Serve(t, func(*http.Request, string) (int, string) { return http.StatusForbidden, "no" })
	r := a.Start(`"httpUrl": "API/${shop}", "forEach": {"shop": ["a", "b"]}, ` + byCursor).Read(sourcetest.Never)
	if r.Expect("", "1 more failed"); strings.Contains(r.Err.Error(), "loaded") {
		t.Error(r.Err)
	}
}

func TestASliceThatMovedKeepsItsCursor(t *testing.T) {
	a := sourcetest.Script(t, sourcetest.Replies{
		"/a?s=0&page=1": `{"total":3,"data":[{"id":1},{"id":2}]}`,
		"/a?s=0&page=2": `{"total":4,"data":[{"id":4},{"id":5}]}`,
	})
	a.Options.SliceCursors, a.Options.Cursor = true, func(string) (string, time.Time, error) { return "0", time.Time{}, nil }
	r := a.Start(`"httpUrl": "API/${shop}?s=${cursor}", "forEach": {"shop": ["a"]}, "resultChannel": "data", "readOnce": true,
		"pagination": {"type": "page", "start": 1, "totalPath": "total"}, "incremental": {"field": "id", "start": "0"}`).Read(sourcetest.Never)
	if r.Expect("1 2 4 5", ""); len(r.Events(source.SliceGap)) != 1 || r.Journal[len(r.Journal)-1].Event == source.SliceGap {
		t.Errorf("the journal lets the cursor move: %v", r.Journal)
	}
}

func TestAnAccountThatMustWaitDoesSoAfterTheOthers(t *testing.T) {
	a := sourcetest.Script(t, sourcetest.Replies{"/a": "429", "/b": records(1)})
	r := a.Start(`"httpUrl": "API/${shop}", "forEach": {"shop": ["a", "b"]}, "auth": {"type": "bearer", "token": "${secret:${shop}}"}`).Read(sourcetest.Never)
	if wait, ok := errors.AsType[*fault.Wait](r.Err); !ok || !strings.Contains(wait.Reason, "shop=a") || len(r.IDs()) != 1 {
		t.Errorf("got %q, %v", r.IDs(), r.Err)
	}
}

func TestARunGivesUpOnAnAPIThatIsDown(t *testing.T) {
	a := sourcetest.Serve(t, func(*http.Request, string) (int, string) { return http.StatusOK, "<html>" })
	r := a.Start(`"httpUrl": "API/${n.id}", "forEach": {"n": ` + records(upTo(1000)...) + `}`).Read(sourcetest.Never)
	if r.Expect("", "100 slices in a row have failed"); len(a.Requests()) > 150 {
		t.Errorf("it made %d requests", len(a.Requests()))
	}
}

func TestListsCombineInEveryDialect(t *testing.T) {
	const lists = `"forEach": {"kind": ["x", "y"], "shop": {"set": "s", "where": "open"}}`
	for _, keys := range []string{
		`"httpUrl": "API/${shop.owner.name}", "requestParams": {"k": "${kind}"}`,
		`"url": "API/${shop.owner.name}", "requestMode": "get", "decode": "json", "param": [{"name": "k", "value": "${kind}"}]`,
	} {
		a := sourcetest.Serve(t, func(r *http.Request, _ string) (int, string) {
			return http.StatusOK, records(r.URL.Path[1:] + r.FormValue("k"))
		})
		a.Options.Sets = publish(t, blob.NewDir(t.TempDir()), "load", []string{"owner.name", "open"},
			`{"owner.name":"a","open":true}`, `{"owner.name":"b","open":false}`, `{"owner.name":"c","open":true}`)
		a.Start(keys+", "+lists).Read(sourcetest.Always).Expect("ax ay cx cy", "")
	}
}

func TestACredentialIsNoPartOfASlicesName(t *testing.T) {
	for rows, want := range map[string]string{
		`[{"id": 1, "k": "CANARY-1"}, {"id": 2, "k": "CANARY-2"}]`: "[shop.id=1 shop.id=2]",
		`[{"k": "CANARY-1"}, {"k": "CANARY-2"}]`:                   "[shop.k=#",
	} {
		a := sourcetest.Script(t, sourcetest.Replies{"/?s=0": records(1)})
		a.Options.SliceCursors, a.Options.Cursor = true, func(string) (string, time.Time, error) { return "0", time.Time{}, nil }
		r := a.Start(`"httpUrl": "API/?s=${cursor}", "requestHeader": {"X-Api-Key": "${shop.k}"}, "forEach": {"shop": ` + rows + `},
			"incremental": {"field": "id", "start": "0"}`).Read(sourcetest.Never)
		names := collect.Distinct(r.Events(source.SliceRead))
		if got := fmt.Sprint(names); len(names) != 2 || !strings.HasPrefix(got, want) || strings.Contains(got, "CANARY") {
			t.Errorf("the slices are named %s, want %s", got, want)
		}
	}
}

func TestAccountsShareARateLimitUnlessItIsNamedAfterThem(t *testing.T) {
	for limit, want := range map[string]time.Duration{`{"perSecond": 1}`: 2 * time.Second, `{"perSecond": 1, "name": "shop-${shop}"}`: 0} {
		a := sourcetest.Serve(t, func(*http.Request, string) (int, string) { return http.StatusOK, records(1) })
		clock := clocktest.New(sourcetest.Now)
		a.Options.Clock, a.Options.Requests = clock, 1
		r := a.Start(`"httpUrl": "API/", "forEach": {"shop": ["a", "b", "c"]}, "auth": {"type": "bearer", "token": "${secret:${shop}}"}, "rateLimit": ` + limit)
		if r.Read(sourcetest.Never).Expect("1 1 1", ""); clock.Now().Sub(sourcetest.Now) != want {
			t.Errorf("with %s, three requests took %s, want %s", limit, clock.Now().Sub(sourcetest.Now), want)
		}
	}
}

func TestAPositionDoesNotGrowWithTheSlices(t *testing.T) {
	a := sourcetest.Serve(t, func(r *http.Request, _ string) (int, string) {
		if r.URL.Path == "/" {
			return http.StatusOK, records(upTo(1500)...)
		}
		return http.StatusOK, records(1)
	})
	for _, page := range a.Start(detail).Read(sourcetest.Never).Pages {
		if len(page.Position) > 2000 {
			t.Fatalf("a position has %d bytes", len(page.Position))
		}
	}
}

func TestAnAccountWithNoSuchListNamesOnReply(t *testing.T) {
	a := sourcetest.Serve(t, func(*http.Request, string) (int, string) { return http.StatusNotFound, "no" })
	a.Options.Query = func(context.Context, string) ([]string, error) { return []string{`{"id":"a"}`}, nil }
	r := a.Start(`"httpUrl": "API/${shop.id}", "forEach": {"shop": {"sql": "SELECT id FROM shops"}}, ` + byCursor)
	r.Read(sourcetest.Never).Expect("", `skip them with "onReply"`)
}
