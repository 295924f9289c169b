package httpapi

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"ferry/localstack/must"
	"ferry/shared/base/fault"
	"ferry/shared/base/netguard"
	"ferry/shared/job"
)

// redirectTo copies the request's query into the new address, as web servers' rewrite rules do.
func redirectTo(code int, address string) handler {
	return func(w http.ResponseWriter, r seen, _ int) {
		http.Redirect(w, r.Request, address+r.URL.RawQuery, code)
	}
}

var keyInQuery = job.Client{Auth: &job.Auth{Kind: job.AuthAPIKey, Name: "k", InQuery: true, Token: canary}}

func TestAnotherHostGetsNoCredential(t *testing.T) {
	w, other := newWorld(t), serve(t, answer("file"))
	api := serve(t, redirectTo(302, other.URL+"/f?Signature=its-own&"))
	c := w.client(keyInQuery, api.URL)
	request := w.request(job.Request{
		Method: "GET", URL: api.URL, Params: `{"page":2,"secret":"canary-1"}`,
		Header: []job.Pair{{Name: "X-Tenant", Value: "canary-2"}, {Name: "Accept", Value: "text/csv"}, {Name: "Referer", Value: "canary-3"}},
	})
	reply, err := c.Do(t.Context(), request)
	must.Do(t, err)
	equal(t, "redirected to", reply.URL, other.URL+"/f?Signature=its-own&page=2")

	request.URL = other.URL + "/link"
	_, err = c.Do(t.Context(), request)
	must.Do(t, err)
	for _, r := range other.requests() {
		if text := fmt.Sprint(r.RequestURI, r.Header); strings.Contains(text, "canary") || r.Referer() != "" || r.Header.Get("Accept") != "text/csv" {
			t.Errorf("the other host got %s", text)
		}
	}

	request.URL = other.URL + "/link?back=" + url.QueryEscape("/?k="+url.QueryEscape(canary))
	_, err = c.Do(t.Context(), request)
	fails(t, err, "may not have a credential")
	equal(t, "requests to the other host", len(other.requests()), 2)
}

func TestAHostThatTheJobNamesGetsItsHeadersButNotTheAuth(t *testing.T) {
	w, child := newWorld(t), serve(t, answer(""))
	c := w.client(keyInQuery, "http://127.0.0.1:1")
	_, err := c.Do(t.Context(), w.request(job.Request{Method: "POST", URL: child.URL, Header: []job.Pair{{Name: "X-Key", Value: "its own"}}}))
	must.Do(t, err)
	equal(t, "header", child.requests()[0].Header.Get("X-Key"), "its own")
	equal(t, "query", child.requests()[0].URL.RawQuery, "")
}

func TestRedirectedPosts(t *testing.T) {
	for code, want := range map[int]string{301: `POST {"a":1}`, 302: `POST {"a":1}`, 303: "GET ", 307: `POST {"a":1}`, 308: `POST {"a":1}`} {
		w, other := newWorld(t), serve(t, answer(""))
		home := serve(t, firstThen(1, redirectTo(code, "/moved?"), answer("")))
		_, err := w.client(keyInQuery, home.URL).Do(t.Context(), Request{Method: "POST", URL: home.URL, Params: `{"a":1}`})
		must.Do(t, err)
		got := home.requests()[1]
		equal(t, fmt.Sprint(code), got.Method+" "+got.body, want)
		equal(t, "key", fmt.Sprint(got.URL.Query()["k"]), "["+canary+"]")

		away := serve(t, redirectTo(code, other.URL+"?"))
		_, err = w.client(keyInQuery, away.URL).Do(t.Context(), Request{Method: "POST", URL: away.URL, Params: `{"a":1}`})
		if code != http.StatusSeeOther {
			fails(t, err, "put its new address in the job")
			equal(t, "requests to the other host", len(other.requests()), 0)
		}
	}
}

func TestBadRedirects(t *testing.T) {
	denies := serve(t, status(401))
	for want, to := range map[string]string{"more than 10 redirects": "/?", "not an http or https URL": "gopher:x?", "gets none of the credentials": denies.URL + "?"} {
		api := serve(t, redirectTo(302, to))
		_, err := get(t, newWorld(t).client(keyInQuery, api.URL), api.URL)
		fails(t, err, want)
	}
}

func TestCovers(t *testing.T) {
	parse := func(text string) *url.URL {
		u, err := parseURL(text)
		must.Do(t, err)
		return u
	}
	for pair, want := range map[[2]string]bool{
		{"https://a.example", "https://A.example:443/x"}: true, {"http://a.example", "https://a.example"}: true,
		{"https://a.example", "http://a.example"}: false, {"https://a.example:8443", "http://a.example:8443"}: false,
		{"https://a.example", "https://x.a.example"}: false, {"https://a.example", "https://a.example:8443"}: false,
		{"https://a.example", "https://a.example@b.example"}: false,
	} {
		equal(t, fmt.Sprint(pair), sameOrigin(parse(pair[0]), parse(pair[1])), want)
	}
	equal(t, "a link", restoreHTTPS(parse("http://a.example/?p=2"), parse("https://a.example")).String(), "https://a.example/?p=2")
}

func TestCertificates(t *testing.T) {
	w := newWorld(t)
	secure := func(handle handler) *server {
		s := unstarted(t, handle)
		s.TLS, s.EnableHTTP2 = &tls.Config{ClientAuth: tls.RequestClientCert}, true
		s.StartTLS()
		return s
	}
	other := secure(answer(""))
	api := secure(redirectTo(302, other.URL+"/file"))
	key, err := x509.MarshalPKCS8PrivateKey(api.TLS.Certificates[0].PrivateKey)
	must.Do(t, err)
	cert := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: api.Certificate().Raw}))

	_, err = get(t, w.client(job.Client{}, api.URL), api.URL)
	fails(t, err, "give that CA in the job")
	equal(t, "permanent", fault.IsPermanent(err), true)

	_, err = get(t, w.client(job.Client{CA: cert, Cert: cert, Key: string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))}, api.URL), api.URL)
	must.Do(t, err)
	equal(t, "certificates shown to the API", len(api.requests()[0].TLS.PeerCertificates), 1)
	equal(t, "certificates shown to the other host", len(other.requests()[0].TLS.PeerCertificates), 0)
	equal(t, "protocols", api.requests()[0].Proto+other.requests()[0].Proto, "HTTP/1.1HTTP/2.0")
}

func TestProxy(t *testing.T) {
	proxy, api := serve(t, answer("by proxy")), serve(t, answer("directly"))
	c := newWorld(t).client(job.Client{Proxy: strings.Replace(proxy.URL, "http://", "ads:canary@", 1)}, api.URL)
	reply, err := get(t, c, api.URL+"/x")
	must.Do(t, err)
	equal(t, "body", reply.Body, "by proxy")
	equal(t, "URI", proxy.requests()[0].RequestURI, api.URL+"/x")
	equal(t, "credentials", proxy.requests()[0].Header.Get("Proxy-Authorization"), "Basic "+basicToken("ads", "canary"))
	equal(t, "masked", c.redactor.Holds(basicToken("ads", "canary")), true)
}

func TestHostedJobsCannotReachTheRuntime(t *testing.T) {
	w, runtime, proxy := newWorld(t), serve(t, answer("")), serve(t, answer(""))
	t.Setenv("AWS_LAMBDA_RUNTIME_API", runtime.Listener.Addr().String())
	api := serve(t, redirectTo(302, runtime.URL))
	for name, c := range map[string]struct{ url, proxy string }{
		"directly": {runtime.URL, ""}, "by redirect": {api.URL, ""}, "by proxy": {runtime.URL, proxy.URL}, "as a proxy": {api.URL, runtime.URL},
	} {
		o := w.options(c.url)
		o.Hosted = true
		client, err := New(job.Client{Proxy: c.proxy}, o)
		must.Do(t, err)
		_, err = get(t, client, c.url)
		equal(t, name, errors.Is(err, netguard.ErrForbidden), true)
	}
	equal(t, "requests to other loopback ports", len(api.requests()), 1)
	equal(t, "requests that got through", len(runtime.requests())+len(proxy.requests()), 0)
}

func TestEachClientCertificateHasItsOwnToken(t *testing.T) {
	w := newWorld(t)
	api := unstarted(t, answer(`{"access_token": "a-token"}`))
	api.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	api.StartTLS()
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: api.Certificate().Raw}))
	key := keyPEM(t, api.TLS.Certificates[0].PrivateKey)
	for _, spec := range []job.Client{
		{Login: &job.Login{Request: job.Request{URL: api.URL + "/login"}, TokenPath: job.Path{"access_token"}, InHeader: true}},
		{Auth: &job.Auth{Kind: job.AuthOAuth2, TokenURL: api.URL + "/login", ClientID: "shared"}},
	} {
		before := len(api.requests())
		for _, cert := range []string{ca, ca + ca, ca} {
			spec.CA, spec.Cert, spec.Key = ca, cert, key
			must.Get(get(t, w.client(spec, api.URL), api.URL))
		}
		equal(t, "three requests and their logins", len(api.requests())-before, 5)
	}
}
