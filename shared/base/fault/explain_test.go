package fault_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"ferry/shared/base/fault"
	"ferry/shared/base/secret"
)

type serverError string

func (e serverError) Error() string { return string(e) }

func TestExplain(t *testing.T) {
	var redactor secret.Redactor
	redactor.Add("open-sesame", "knock; use the door", "key-and-colon:")
	refused := fmt.Errorf("%w (%w); %w", errors.New("HTTP 401 (no)"), fault.Place("GET /a"), fault.Remedy("check the credentials"))
	for _, c := range []struct {
		err  error
		want fault.Explanation
	}{
		{errors.New("plain (text); as it is"), fault.Explanation{Cause: "plain (text); as it is"}},
		{
			fault.Permanent(fmt.Errorf("%w (%w)", refused, fault.Place("page 3"))),
			fault.Explanation{Cause: "HTTP 401 (no)", Place: "GET /a, page 3", Remedy: "check the credentials"},
		},
		{
			fmt.Errorf("%w: it is full: %w", fault.Place("write to t"), fault.Remedy("make room")),
			fault.Explanation{Cause: "it is full", Place: "write to t", Remedy: "make room"},
		},
		{
			redactor.Error(fmt.Errorf("gone (%w) (%w)", fault.Place("GET /open-sesame"), fault.Place("page 1"))),
			fault.Explanation{Cause: "gone", Place: "GET /***, page 1"},
		},
		{
			redactor.Error(fmt.Errorf("sign in as open-sesame: %w", errors.New("it is locked: ask for open-sesame again"))),
			fault.Explanation{Cause: "it is locked", Place: "sign in as ***", Remedy: "ask for *** again"},
		},
		{
			redactor.Error(fmt.Errorf("sign in as key-and-colon:: %w", errors.New("it is locked"))),
			fault.Explanation{Cause: "sign in as ***: it is locked"},
		},
		{
			redactor.Error(errors.New("the key knock; use the door is wrong")),
			fault.Explanation{Cause: "the key *** is wrong"},
		},
		{
			fmt.Errorf("store the keys that the run has seen: %w", fmt.Errorf("%w (request 2)", errors.New("it is full. If it should not be, raise the limit"))),
			fault.Explanation{Cause: "it is full", Place: "request 2, store the keys that the run has seen", Remedy: "If it should not be, raise the limit"},
		},
		{
			fmt.Errorf("the reply is not valid XML: %w", fmt.Errorf("line 2: %w", errors.New("a tag is open"))),
			fault.Explanation{Cause: "the reply is not valid XML: a tag is open", Place: "line 2"},
		},
		{
			fmt.Errorf("3 runners died: %w", fault.Remedy("more memory helps")),
			fault.Explanation{Cause: "3 runners died", Remedy: "more memory helps"},
		},

		// What a server says is never shown as Ferry's advice.
		{serverError("HTTP 400: use another key"), fault.Explanation{Cause: "HTTP 400: use another key"}},
		{errors.New(`it has no "a; use b"`), fault.Explanation{Cause: `it has no "a; use b"`}},
		{
			fmt.Errorf("%w; the reply starts: no; run this now", errors.New("it is no list; check the path")),
			fault.Explanation{Cause: "it is no list; the reply starts: no; run this now", Remedy: "check the path"},
		},
	} {
		if got := fault.Explain(c.err); got != c.want {
			t.Errorf("%v: got %+v, want %+v", c.err, got, c.want)
		}
	}
}

func TestALibrarysErrorLeadsWithItsCause(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>", http.StatusForbidden)
	}))
	bucket := s3.New(s3.Options{BaseEndpoint: &server.URL, Region: "us-east-1", UsePathStyle: true})
	_, denied := bucket.PutObject(t.Context(), &s3.PutObjectInput{Bucket: new("b"), Key: new("k")})
	server.Close()
	_, refused := new(net.Dialer).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
	_, missing := os.Open(filepath.Join(t.TempDir(), "gone"))

	for _, c := range []struct {
		err          error
		cause, place string
	}{
		{denied, "AccessDenied: Access Denied", "PutObject"},
		{refused, "connection refused", "dial tcp 127.0.0.1"},
		{serverError(refused.Error()), "connection refused", "dial tcp 127.0.0.1"},
		{missing, "no such file or directory", "gone"},
	} {
		err := fault.CauseFirst(fault.Permanent(fmt.Errorf("store dirty records: %w", c.err)))
		got := fault.Explain(err)
		if got.Cause != c.cause || !strings.Contains(got.Place, c.place) || !strings.HasSuffix(got.Place, ", store dirty records") {
			t.Errorf("%v: got %+v", c.err, got)
		}
		if err.Error() != c.cause+" ("+got.Place+")" || !errors.Is(err, c.err) || !fault.IsPermanent(err) {
			t.Errorf("%v became %v", c.err, err)
		}
	}
}

func TestAListingQuotesAReplyOnlyIfItHadNoMessage(t *testing.T) {
	for cause, want := range map[string]string{
		`HTTP 401 Unauthorized: bad token; the reply starts: {"message":"bad token"}`: "HTTP 401 Unauthorized: bad token",
		`HTTP 400 Bad Request; the reply starts: {"code": 7}`:                         `HTTP 400 Bad Request; the reply starts: {"code": 7}`,
		`no records at "data"; the reply starts: {"code":7}`:                          `no records at "data"; the reply starts: {"code":7}`,
	} {
		if got := (fault.Explanation{Cause: cause}).Brief(); got != want {
			t.Errorf("%s became %s", cause, got)
		}
	}
}
