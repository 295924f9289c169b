package httpapi

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"ferry/localstack/must"
	"ferry/shared/base/blob"
	"ferry/shared/base/clock/clocktest"
	"ferry/shared/base/fault"
	"ferry/shared/base/secret"
	"ferry/shared/job"
	"ferry/shared/job/param"
)

const canary = "canary/9f+3 x"

var start = time.Date(2027, time.March, 1, 2, 0, 0, 0, time.UTC)

// seen is a request as a server got it.
type seen struct {
	*http.Request
	body string
}

// server records its requests, and passes each to a handler with its number, counted from 1.
type server struct {
	*httptest.Server
	mu   sync.Mutex
	seen []seen
}

type handler func(w http.ResponseWriter, r seen, number int)

func unstarted(t *testing.T, handle handler) *server {
	t.Helper()
	s := &server{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.seen = append(s.seen, seen{r, string(body)})
		number := len(s.seen)
		s.mu.Unlock()
		handle(w, seen{r, string(body)}, number)
	}))
	s.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	t.Cleanup(s.Close)
	return s
}

func serve(t *testing.T, handle handler) *server {
	t.Helper()
	s := unstarted(t, handle)
	s.Start()
	return s
}

func answer(body string) handler {
	return func(w http.ResponseWriter, _ seen, _ int) { fmt.Fprint(w, body) }
}

func (s *server) requests() []seen {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]seen(nil), s.seen...)
}

// world is what the runs of one owner share.
type world struct {
	t      *testing.T
	clock  *clocktest.Clock
	files  blob.Store
	params *param.Set
}

func newWorld(t *testing.T) *world {
	t.Helper()
	params, err := param.New(t.Context(), param.Options{Cyctime: start, Params: map[string]string{"tenant": "a&b"}})
	must.Do(t, err)
	return &world{t, clocktest.New(start), blob.NewDir(t.TempDir()), params}
}

func (w *world) options(origin string) Options {
	return Options{Params: w.params, Clock: w.clock, Files: w.files, Redactor: new(secret.Redactor), Origin: origin}
}

func (w *world) client(spec job.Client, origin string) *Client {
	w.t.Helper()
	c, err := New(spec, w.options(origin))
	must.Do(w.t, err)
	w.t.Cleanup(c.Close)
	return c
}

func (w *world) request(r job.Request) Request {
	w.t.Helper()
	template, err := Compile(r, w.params, nil)
	must.Do(w.t, err)
	request, err := template.Render(nil)
	must.Do(w.t, err)
	return request
}

func get(t *testing.T, c *Client, url string) (Reply, error) {
	t.Helper()
	return c.Do(t.Context(), Request{URL: url})
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// fails also holds every error to the promise that it shows no credential.
func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "canary") {
		t.Errorf("got error %v, want one with %q and no credential", err, want)
	}
}

func TestRequestsOnTheWire(t *testing.T) {
	const params = `{"id":9007199254740993,"q":"a b&c","tags":[1,"x"],"none":null,"filter":{"a":1},"page":2}`
	const encoded = `id=9007199254740993&q=a%20b%26c&tags=1&tags=x&filter=%7B%22a%22%3A1%7D&page=2`
	for name, c := range map[string]struct {
		request          job.Request
		uri, body, media string
	}{
		"get keeps the query and sends each name once": {job.Request{Method: "GET", URL: "/x?k=%2f&page=1&t=${tenant}", Params: params}, "/x?k=%2f&t=a%26b&" + encoded, "", ""},
		"a query as people type it":                    {job.Request{Method: "GET", URL: "/x?$filter=a eq '中'#top"}, "/x?$filter=a%20eq%20'%E4%B8%AD'", "", ""},
		"post keeps types":                             {job.Request{Method: "POST", URL: "/x", Params: params}, "/x", params, jsonType},
		"post with nothing":                            {job.Request{Method: "POST", URL: "/x"}, "/x", "{}", jsonType},
		"form":                                         {job.Request{Method: "POST", URL: "/x", Params: params, Header: []job.Pair{{Name: "content-type", Value: formType}}}, "/x", encoded, formType},
	} {
		t.Run(name, func(t *testing.T) {
			w, api := newWorld(t), serve(t, answer("{}"))
			c.request.URL = api.URL + c.request.URL
			_, err := w.client(job.Client{}, api.URL).Do(t.Context(), w.request(c.request))
			must.Do(t, err)
			got := api.requests()[0]
			equal(t, "URI", got.RequestURI, c.uri)
			equal(t, "body", got.body, c.body)
			equal(t, "type", got.Header.Get(contentType), c.media)
		})
	}
}

func TestMultipartForm(t *testing.T) {
	w := newWorld(t)
	api := serve(t, func(w http.ResponseWriter, r seen, _ int) {
		r.Body = io.NopCloser(strings.NewReader(r.body))
		fmt.Fprint(w, r.FormValue("q"))
	})
	reply, err := w.client(job.Client{}, api.URL).Do(t.Context(), Request{
		Method: "POST", URL: api.URL, Params: `{"q":"a\nb"}`, Header: http.Header{contentType: {"multipart/form-data"}},
	})
	must.Do(t, err)
	equal(t, "field", reply.Body, "a\nb")
}

func TestNoCredentialIsShown(t *testing.T) {
	w := newWorld(t)
	api := serve(t, func(w http.ResponseWriter, r seen, _ int) {
		cookie, _ := r.Cookie("sid")
		http.Error(w, fmt.Sprint(r.URL.Query(), r.body, cookie.Value, strings.Fields(r.Header.Get("X-Token"))[1], r.Header.Get(authorization)), http.StatusBadRequest)
	})
	origin := strings.Replace(api.URL, "//", "//ads:canary-0@", 1)
	var traced string
	o := w.options(origin)
	o.Trace = func(text string) { traced += text }
	c, err := New(job.Client{}, o)
	must.Do(t, err)
	request := w.request(job.Request{
		Method: "POST", URL: origin + "/?api_key=canary%2F1&day=monday", Params: `{"in":{"password":"` + canary + `"}}`,
		Header: []job.Pair{{Name: "X-Token", Value: "Token canary-2"}, {Name: "cookie", Value: "a=b; sid=canary-3"}},
	})
	_, err = c.Do(t.Context(), request)
	fails(t, err, "HTTP 400 Bad Request: map[")
	for _, text := range []string{err.Error(), traced} {
		if !strings.Contains(text, "monday") || strings.Contains(text, "canary") || strings.Contains(text, basicToken("ads", "canary-0")) {
			t.Errorf("shown: %s", text)
		}
	}
}

func TestLateValuesAreNotCredentials(t *testing.T) {
	w, api := newWorld(t), serve(t, answer("{}"))
	template, err := Compile(job.Request{Method: "GET", URL: api.URL + "?pageToken=${next}"}, w.params, func(name string) bool { return name == "next" })
	must.Do(t, err)
	request, err := template.Render(func(string) (string, error) { return "page-two", nil })
	must.Do(t, err)
	c := w.client(job.Client{}, api.URL)
	_, err = c.Do(t.Context(), request)
	must.Do(t, err)
	equal(t, "masked", c.redactor.Holds("page-two"), false)
}

func TestOrigin(t *testing.T) {
	w := newWorld(t)
	origin, err := Origin(" https://u:p@api.example:8443/${page}/x?a=${parent.id}", w.params)
	must.Do(t, err)
	equal(t, "origin", origin, "https://u:p@api.example:8443")
	for text, want := range map[string]string{"${base}/x": "${base} is not defined", "https://${sub}.example/": "${sub} is not defined", "ftp://x": "http://"} {
		_, err := Origin(text, w.params)
		fails(t, err, want)
		equal(t, "invalid", fault.IsInvalid(err), true)
	}
}

func TestInvalidClients(t *testing.T) {
	w := newWorld(t)
	for want, spec := range map[string]job.Client{
		"charset":             {Encoding: "klingon"},
		"holds no certificat": {CA: "ca.pem"},
		"unencrypted key":     {Cert: "x", Key: canary},
		"socks5":              {Proxy: "ftp://ads:canary@host"},
		"line break":          {Auth: &job.Auth{Kind: job.AuthBearer, Token: "canary\nx"}},
		"{secret}":            {Auth: &job.Auth{Kind: job.AuthSigned, Signature: job.Signature{Algorithm: "md5", Template: "{params}"}}},
		"is not defined":      {Login: &job.Login{Request: job.Request{URL: "http://127.0.0.1/${nope}"}}},
	} {
		_, err := New(spec, w.options(""))
		fails(t, err, want)
		equal(t, want+" is invalid", fault.IsInvalid(err), true)
	}
}
