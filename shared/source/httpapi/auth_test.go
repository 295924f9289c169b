package httpapi

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"ferry/localstack/must"
	"ferry/shared/job"
)

func TestStaticAuth(t *testing.T) {
	for want, auth := range map[string]job.Auth{
		"Authorization: Basic YWRzOmEmYg==": {Kind: job.AuthBasic, Username: "ads", Password: "${tenant}"},
		"Authorization: Bearer t0ken":       {Kind: job.AuthBearer, Token: "Bearer t0ken\n"},
		"X-Api-Key: s3cret":                 {Kind: job.AuthAPIKey, Token: "s3cret"},
	} {
		api := serve(t, answer(""))
		c := newWorld(t).client(job.Client{Auth: &auth}, api.URL)
		_, err := get(t, c, api.URL)
		must.Do(t, err)
		name, value, _ := strings.Cut(want, ": ")
		equal(t, name, api.requests()[0].Header.Get(name), value)
		equal(t, "masked", c.redactor.Holds(value), true)
	}
}

// The digests come from md5sum and openssl dgst.
func TestSignedRequests(t *testing.T) {
	w, api := newWorld(t), serve(t, firstThen(2, answer(""), firstThen(3, status(503), answer(""))))
	signed := func(a job.Auth, r Request) {
		a.Kind, a.Signature.Secret, r.URL = job.AuthSigned, "shh!", api.URL+r.URL
		_, err := w.client(job.Client{Auth: &a}, api.URL).Do(t.Context(), r)
		must.Do(t, err)
	}
	signed(job.Auth{InQuery: true, Signature: job.Signature{
		Algorithm: "md5", Template: "{params}&key={secret}", Equals: "=", Between: "&", Encoding: "HEX", TimestampParam: "ts",
	}}, Request{Method: "POST", URL: "/?c=3", Params: `{"b":"x y","a":1}`})
	equal(t, "body", api.requests()[0].body, `{"b":"x y","a":1,"ts":"1803866400","sign":"9F507F0D55450DBBE44CAC39C53713BF"}`)

	signed(job.Auth{Name: "X-Sign", Signature: job.Signature{Algorithm: "hmac-sha256", Template: "{method}\n{path}\n{params}", Encoding: "base64"}},
		Request{URL: "/v1?b=2&a=1"})
	equal(t, "header", api.requests()[1].Header.Get("X-Sign"), "EFXmXr+jjThMyNfTHAIl/GilGjsexaJUnFed7XL3Bfs=")

	signed(job.Auth{InQuery: true, Signature: job.Signature{Algorithm: "hmac-sha1", NonceParam: "n"}}, Request{})
	first, retry := api.requests()[2].URL.Query(), api.requests()[3].URL.Query()
	if first.Get("n") == retry.Get("n") || first.Get("sign") == retry.Get("sign") {
		t.Errorf("a retry repeats its nonce: %v and %v", first, retry)
	}
}

// vendor honours only the last token that it issued.
type vendor struct {
	*server
	logins, valid atomic.Int64
}

func newVendor(t *testing.T, refuse handler) *vendor {
	t.Helper()
	v := &vendor{}
	v.server = serve(t, func(w http.ResponseWriter, r seen, number int) {
		switch {
		case r.URL.Path == "/login":
			v.valid.Store(v.logins.Add(1))
			fmt.Fprintf(w, `{"data":{"token":"canary-%d","expiresIn":7200}}`, v.valid.Load())
		case r.URL.Path != "/denied" && strings.Contains(r.Header.Get(authorization)+r.body+r.RequestURI, fmt.Sprintf("canary-%d", v.valid.Load())):
			fmt.Fprint(w, "[1]")
		default:
			refuse(w, r, number)
		}
	})
	return v
}

func (v *vendor) spec(user string) job.Client {
	return job.Client{Login: &job.Login{
		Request:   job.Request{Method: "POST", URL: v.URL + "/login", Params: job.JSON(`{"who":"` + user + `"}`)},
		TokenPath: job.Path{"data", "token"}, CacheKey: "accessToken", InHeader: true, Prefix: "Bearer ",
	}}
}

func together(count int, work func() error) error {
	errs := make([]error, count)
	var group sync.WaitGroup
	for i := range count {
		group.Go(func() { errs[i] = work() })
	}
	group.Wait()
	return errors.Join(errs...)
}

func TestOneLoginForAllRequestsInFlight(t *testing.T) {
	for name, refuse := range map[string]handler{
		"401":             status(401),
		"code in a 200":   answer(`{"code":401,"data":null}`),
		"words in a 200":  answer(`{"errcode":42001,"errmsg":"access_token expired"}`),
		"Chinese":         answer(`{"code":"10002","msg":"accessToken过期或异常"}`),
		"the reader says": answer(`{"rc":17}`),
	} {
		t.Run(name, func(t *testing.T) {
			v := newVendor(t, refuse)
			c := newWorld(t).client(v.spec("ads"), v.URL)
			for round := range int64(3) {
				must.Do(t, together(16, func() error {
					reply, err := c.Do(t.Context(), Request{URL: v.URL, Unusable: func(r Reply) bool { return r.Body == `{"rc":17}` }})
					equal(t, "body", reply.Body, "[1]")
					return err
				}))
				equal(t, "logins", v.logins.Load(), round+1)
				v.valid.Store(0)
			}
		})
	}
}

func TestATokenThatNeverWorksIsReplacedOnce(t *testing.T) {
	v := newVendor(t, func(w http.ResponseWriter, r seen, _ int) {
		http.Error(w, r.Header.Get(authorization), http.StatusUnauthorized)
	})
	c := newWorld(t).client(v.spec("ads"), v.URL)
	fails(t, together(16, func() error { _, err := get(t, c, v.URL+"/denied"); return err }), "HTTP 401")
	equal(t, "logins", v.logins.Load(), 2)
}

func TestTokensAreCachedAcrossRuns(t *testing.T) {
	w, v := newWorld(t), newVendor(t, status(401))
	run := func(user string, logins int64) {
		t.Helper()
		_, err := get(t, w.client(v.spec(user), v.URL), v.URL)
		must.Do(t, err)
		equal(t, "logins", v.logins.Load(), logins)
	}
	run("ads", 1)
	w.clock.Advance(118 * time.Minute)
	run("ads", 1)
	w.clock.Advance(90 * time.Second) // Within a minute of the expiry that the API stated.
	run("ads", 2)
	run("crm", 3)
	run("ads", 4)
}

func TestTokenAsAParameter(t *testing.T) {
	w, v := newWorld(t), newVendor(t, status(401))
	spec := v.spec("ads")
	spec.Login.InHeader, spec.Login.Name, spec.Login.Prefix = false, "access.token", ""
	c := w.client(spec, v.URL)
	for _, method := range []string{"GET", "POST"} {
		_, err := c.Do(t.Context(), Request{Method: method, URL: v.URL, Params: `{"page":1}`})
		must.Do(t, err)
	}
	equal(t, "query", v.requests()[1].RequestURI, "/?page=1&access.token=canary-1")
	equal(t, "body", v.requests()[2].body, `{"page":1,"access.token":"canary-1"}`)
}

func TestFailedLogins(t *testing.T) {
	for want, handle := range map[string]handler{
		"HTTP 400":                   func(w http.ResponseWriter, r seen, _ int) { http.Error(w, r.body, http.StatusBadRequest) },
		`msg="wrong password"`:       answer(`{"code":7,"msg":"wrong password","data":null}`),
		"data->jwt=***, message=***": answer(`{"data":{"jwt":"canary-1"},"message":"canary-0123456789"}`),
		"not a JSON object":          answer("<html>canary</html>"),
	} {
		v := &vendor{server: serve(t, handle)}
		c := newWorld(t).client(v.spec("canary-user"), v.URL)
		err := together(8, func() error { _, err := get(t, c, v.URL); return err })
		fails(t, err, want)
		equal(t, "tries at the password", len(v.requests()), 1)
		_, isStatus := errors.AsType[*StatusError](err)
		equal(t, "could pass for the end of paging", isStatus, false)
	}
}
