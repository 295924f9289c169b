// Package sourcetest serves an API and reads it as a load does, for the tests of the readers.
package sourcetest

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"ferry/shared/base/blob"
	"ferry/shared/source"
)

// Tester is what testing.T, testing.B and rapid.T share.
type Tester interface {
	Helper()
	Cleanup(func())
	Context() context.Context
	Fatalf(format string, args ...any)
}

// API is a server and the options with which it is read.
type API struct {
	T       Tester
	URL     string
	Options source.Options
	Files   blob.Store // The client's.

	mu       sync.Mutex
	requests []string
}

// Handle serves an API with a handler.
func Handle(t Tester, handler http.HandlerFunc) *API {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return &API{T: t, URL: server.URL}
}

// Serve answers each request with the status and body that answer gives. A 429 asks for a pause of an hour,
// and the members of a body's "headers" are sent as headers too.
func Serve(t Tester, answer func(r *http.Request, body string) (int, string)) (a *API) {
	a = Handle(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		a.mu.Lock()
		a.requests = append(a.requests, spell(r, string(body)))
		a.mu.Unlock()
		status, text := answer(r, string(body))
		if status == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "3600")
		}
		for name, value := range gjson.Get(text, "headers").ForEach {
			w.Header().Set(name.Str, value.Str)
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, text)
	})
	return a
}

func spell(r *http.Request, body string) string { return strings.TrimSpace(r.RequestURI + " " + body) }

// Replies has each reply by its request: the URI, then the body if it has one. A reply may start with its status.
type Replies map[string]string

// Script answers with replies, in which HOST stands for the server, and otherwise with 404.
func Script(t Tester, replies Replies) *API {
	return Serve(t, func(r *http.Request, body string) (int, string) {
		text, ok := replies[spell(r, body)]
		if !ok {
			return http.StatusNotFound, "no such page"
		}
		if status, err := strconv.Atoi(text[:min(3, len(text))]); err == nil {
			return status, text[3:]
		}
		return http.StatusOK, strings.ReplaceAll(text, "HOST", r.Host)
	})
}

// Requests returns those that Serve has had, in order and spelt as in Replies.
func (a *API) Requests() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.requests)
}

// Asked returns those requests sorted, and forgets them.
func (a *API) Asked() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	requests := a.requests
	a.requests = nil
	slices.Sort(requests)
	return strings.Join(requests, " ")
}
