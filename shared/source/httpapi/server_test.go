package httpapi

import (
	"bufio"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"ferry/localstack/must"
	"ferry/shared/job"
)

func TestHeadersAreSentAsSpelt(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Do(t, err)
	defer listener.Close()
	sent := make(chan string, 1)
	go func() { // net/http's server would hide the spelling.
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		var head string
		for lines := bufio.NewScanner(conn); lines.Scan() && lines.Text() != ""; {
			head += lines.Text() + "\n"
		}
		sent <- head
		fmt.Fprint(conn, "HTTP/1.1 204 No Content\r\n\r\n")
	}()
	w, address := newWorld(t), "http://"+listener.Addr().String()
	request := w.request(job.Request{URL: address, Header: []job.Pair{{Name: "appKey", Value: "1"}, {Name: "user-agent", Value: "2"}, {Name: "soapaction", Value: "old"}}})
	request.Header["SOAPAction"] = []string{"3"}
	_, err = w.client(job.Client{Auth: &job.Auth{Kind: job.AuthAPIKey, Name: "X-API-Key", Token: "4"}}, address).Do(t.Context(), request)
	must.Do(t, err)
	head := <-sent
	for text, want := range map[string]int{"\nappKey: 1\n": 1, "\nSOAPAction: 3\n": 1, "\nX-API-Key: 4\n": 1, "gent: ": 1, "old": 0} {
		equal(t, text+" in "+head, strings.Count(head, text), want)
	}
}

func TestBodiesThatAreNotJSON(t *testing.T) {
	for body, want := range map[string]string{
		"of=${tenant}&b=x y":   formType + " of=a%26b&b=x y",
		"<q of='${tenant}'/>":  "text/xml; charset=utf-8 <q of='a&amp;b'/>",
		"SELECT ${tenant}\n=1": "text/plain; charset=utf-8 SELECT a&b\n=1",
	} {
		w, api := newWorld(t), serve(t, answer("{}"))
		request := w.request(job.Request{Method: "POST", URL: api.URL, Body: body})
		request.Params = `{"page":2}`
		_, err := w.client(job.Client{}, api.URL).Do(t.Context(), request)
		must.Do(t, err)
		got := api.requests()[0]
		equal(t, "request", got.RequestURI+" "+got.Header.Get(contentType)+" "+got.body, "/?page=2 "+want)
	}
}

func TestALoginThatSetsACookie(t *testing.T) {
	for name, c := range map[string]struct {
		answer    handler
		tokenPath job.Path
		token     string
		logins    int // After a second run.
	}{
		"and redirects":     {saying(302, "", "Location", "/home"), nil, "", 3},
		"and says Ok":       {answer("Ok."), nil, "", 3},
		"and gives a token": {answer(`{"csrf":"canary-csrf"}`), job.Path{"csrf"}, "canary-csrf", 2},
	} {
		t.Run(name, func(t *testing.T) {
			w, session, logins := newWorld(t), "", 0
			other := serve(t, answer("[]"))
			api := serve(t, func(out http.ResponseWriter, r seen, n int) {
				switch {
				case r.URL.Path == "/login":
					logins++
					session = fmt.Sprintf("sid=canary-session-%d", logins)
					out.Header().Add("Set-Cookie", session+"; Path=/; HttpOnly")
					c.answer(out, r, n)
				case r.URL.Path == "/home":
					fmt.Fprint(out, "<html>Welcome</html>")
				case r.Header.Get(cookieHeader) != "lang=en; "+session || r.Header.Get(authorization) != c.token:
					http.Redirect(out, r.Request, "/users/sign_in", http.StatusFound)
				case r.URL.Path == "/echo":
					http.Error(out, "bad "+session, http.StatusBadRequest)
				case r.URL.Path == "/away":
					http.Redirect(out, r.Request, other.URL+"/file", http.StatusFound)
				}
			})
			spec := job.Client{Login: &job.Login{Request: job.Request{Method: "POST", URL: api.URL + "/login"}, TokenPath: c.tokenPath, InHeader: true}}
			client := w.client(spec, api.URL)
			ask := func(path string) error {
				_, err := client.Do(t.Context(), Request{URL: api.URL + path, Header: http.Header{cookieHeader: {"lang=en"}}})
				return err
			}
			must.Do(t, ask("/items"))
			session = "ended"
			must.Do(t, ask("/away"))
			equal(t, "logins after the session ended", logins, 2)
			equal(t, "cookies at another host", other.requests()[0].Header.Get(cookieHeader), "")
			client = w.client(spec, api.URL)
			fails(t, ask("/echo"), "bad sid=***")
			equal(t, "logins", logins, c.logins)
		})
	}
}

func TestOAuthShowsTheErrorThatMatters(t *testing.T) {
	for _, basicWorks := range []bool{true, false} {
		api := serve(t, func(w http.ResponseWriter, r seen, n int) {
			if (r.Header.Get(authorization) != "") == basicWorks {
				saying(400, `{"error":"invalid_scope"}`)(w, r, n)
			} else {
				saying(401, `{"error":"invalid_client"}`)(w, r, n)
			}
		})
		auth := &job.Auth{Kind: job.AuthOAuth2, TokenURL: api.URL + "/token", ClientID: "id", ClientSecret: canary}
		_, err := get(t, newWorld(t).client(job.Client{Auth: auth}, api.URL), api.URL)
		equal(t, "error", fmt.Sprint(err), "cannot log in: HTTP 400 Bad Request: invalid_scope (POST "+api.URL+"/token)")
	}
}

func keyPEM(t *testing.T, key any) string {
	t.Helper()
	der, err := x509.MarshalPKCS8PrivateKey(key)
	must.Do(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

func TestTheJWTBearerGrant(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	must.Do(t, err)
	account, err := json.Marshal(map[string]string{"private_key": keyPEM(t, key), "client_email": "robot@example.com", "private_key_id": "k1"})
	must.Do(t, err)
	for want, auth := range map[string]job.Auth{
		"robot@example.com <nil> URL read write k1":     {JWT: job.JWT{PrivateKey: string(account)}, Scopes: []string{"read", "write"}},
		"app ann https://login.example.com <nil> <nil>": {JWT: job.JWT{PrivateKey: keyPEM(t, key), Subject: "ann", Audience: "https://login.example.com"}, ClientID: "app"},
	} {
		w := newWorld(t)
		api := serve(t, answer(`{"access_token":"canary-access"}`))
		auth.Kind, auth.TokenURL = job.AuthOAuth2, api.URL+"/token"
		_, err := get(t, w.client(job.Client{Auth: &auth}, api.URL), api.URL)
		must.Do(t, err)
		form, err := url.ParseQuery(api.requests()[0].body)
		must.Do(t, err)
		claims := jwt.MapClaims{}
		token, err := jwt.ParseWithClaims(form.Get("assertion"), claims, func(*jwt.Token) (any, error) { return &key.PublicKey, nil },
			jwt.WithTimeFunc(w.clock.Now), jwt.WithExpirationRequired(), jwt.WithIssuedAt())
		must.Do(t, err)
		equal(t, "grant", form.Get("grant_type"), "urn:ietf:params:oauth:grant-type:jwt-bearer")
		equal(t, "claims", fmt.Sprintf("%v %v %v %v %v", claims["iss"], claims["sub"], claims["aud"], claims["scope"], token.Header["kid"]), strings.Replace(want, "URL", auth.TokenURL, 1))
		equal(t, "token", api.requests()[1].Header.Get(authorization), "Bearer canary-access")
	}
}

// Go's server cannot renegotiate. OpenSSL's does when it is told R.
func TestACertificateThatIsAskedForByRenegotiation(t *testing.T) {
	if _, err := exec.LookPath("openssl"); err != nil {
		t.Skip("there is no openssl on PATH")
	}
	sample := httptest.NewTLSServer(nil)
	sample.Close()
	cert := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: sample.Certificate().Raw}))
	key, file := keyPEM(t, sample.TLS.Certificates[0].PrivateKey), filepath.Join(t.TempDir(), "server.pem")
	must.Do(t, os.WriteFile(file, []byte(cert+key), 0o600))
	server := exec.CommandContext(t.Context(), "openssl", "s_server", "-accept", "127.0.0.1:0", "-cert", file, "-tls1_2", "-no_dhe", "-state")
	in, err := server.StdinPipe()
	must.Do(t, err)
	out, err := server.StdoutPipe()
	must.Do(t, err)
	server.Stderr = server.Stdout
	must.Do(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // The test's end kills it.
	lines := bufio.NewScanner(out)
	await := func(text string) string {
		for lines.Scan() && !strings.Contains(lines.Text(), text) {
		}
		return lines.Text()
	}
	address := "https://" + strings.TrimPrefix(await("ACCEPT "), "ACCEPT ")
	go func() {
		await("GET /")
		fmt.Fprint(in, "R\n")
		await("read certificate verify")
		await("write finished")
		fmt.Fprint(in, "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nproved")
	}()
	reply, err := newWorld(t).client(job.Client{CA: cert, Cert: cert, Key: key}, address).Do(t.Context(), Request{URL: address, Once: true})
	must.Do(t, err)
	equal(t, "reply", reply.Body, "proved")
}

func TestAListNeverGoesOnAsAStranger(t *testing.T) {
	w, other := newWorld(t), serve(t, answer("[]"))
	api := serve(t, redirectTo(301, other.URL+"/items"))
	host, bearer := strings.TrimPrefix(other.URL, "http://"), &job.Auth{Kind: job.AuthBearer, Token: "canary-token"}
	for name, c := range map[string]struct {
		spec        job.Client
		query, sent string
		refused     bool
	}{
		"by default":             {spec: job.Client{Auth: bearer}, refused: true},
		"a trusted host":         {spec: job.Client{Auth: bearer, TrustedHosts: []string{host}}, sent: "Bearer canary-token"},
		"trust in another port":  {spec: job.Client{Auth: bearer, TrustedHosts: []string{"127.0.0.1:1"}}, refused: true},
		"a public host":          {spec: job.Client{Auth: bearer, PublicHosts: []string{"127.0.0.*"}}},
		"a link with its secret": {spec: job.Client{Auth: bearer}, query: "?Signature=abcdef"},
		"no credentials":         {},
	} {
		requests := []Request{{URL: other.URL + "/p2" + c.query, IsLink: true}}
		if c.query == "" {
			requests = append(requests, Request{URL: api.URL + "/items"})
		}
		for _, request := range requests {
			_, err := w.client(c.spec, api.URL).Do(t.Context(), request)
			if c.refused {
				fails(t, err, other.URL+", which gets none of the credentials meant for "+api.URL)
				fails(t, err, `add "`+host+`" to "trustedHosts"`)
				continue
			}
			must.Do(t, err)
			equal(t, name, other.requests()[len(other.requests())-1].Header.Get(authorization), c.sent)
		}
	}
	secure, plain := &url.URL{Scheme: "https", Host: "a.example"}, &url.URL{Scheme: "http", Host: "b.example"}
	equal(t, "trust down to HTTP", w.client(job.Client{TrustedHosts: []string{"*.example"}}, api.URL).getsCredentials(secure, plain), false)
}

func TestCredentialsWithinAHeader(t *testing.T) {
	for _, value := range []string{"Token token=canary", `Token token="canary", user="ann"`, "ApiKey ann:canary", "Basic " + basicToken("ann", "canary")} {
		w, api := newWorld(t), serve(t, saying(400, "canary is wrong for ann"))
		_, err := w.client(job.Client{}, api.URL).Do(t.Context(), w.request(job.Request{URL: api.URL, Header: []job.Pair{{Name: authorization, Value: value}}}))
		fails(t, err, "*** is wrong for ann")
	}
}

func TestALateValueIsACredentialByItsPlace(t *testing.T) {
	w, api := newWorld(t), serve(t, answer("{}"))
	template, err := Compile(job.Request{
		Method: "POST", URL: api.URL + "?projectKey=${data}&token=${pageCursor}&sk=${query}", Params: `{"n":"${number:n}","password":"${body}"}`,
		Header: []job.Pair{{Name: authorization, Value: "Bearer ${header}"}},
	}, w.params, func(string) bool { return true })
	must.Do(t, err)
	request, err := template.Render(func(name string) (string, error) { return strings.Replace(name, "n", "12345", 1), nil })
	must.Do(t, err)
	c := w.client(job.Client{}, api.URL)
	_, err = c.Do(t.Context(), request)
	must.Do(t, err)
	equal(t, "masked", c.redactor.String("data pageCursor 12345 query body header"), "data pageCursor 12345 *** *** ***")
}
