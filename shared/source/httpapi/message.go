package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"golang.org/x/net/http/httpguts"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/job"
)

const (
	contentType = "Content-Type"
	formType    = "application/x-www-form-urlencoded"
	jsonType    = "application/json"
)

// message is a request on its way to one URL. It is passed by value, and its URL and
// header are replaced rather than changed, so each try starts from the same one.
type message struct {
	method  string
	url     *url.URL // With the parameters of a GET, and without user info.
	header  http.Header
	params  string // The body, as JSON, when body is nil.
	body    []byte
	jobHost *url.URL

	spellings map[string]string // Of header names, by their canonical forms.

	final, unusable   func(Reply) bool
	rules             []job.ReplyRule
	jar               http.CookieJar // Of a login; else nil.
	mayStream, isLink bool

	once           bool
	isLogin        bool // A login, which goes without the job's auth.
	skipsRateLimit bool // It must not wait for the rate limit.
}

// prepare checks a request and registers its credentials.
func (c *Client) prepare(r Request) (message, error) {
	c.redactor.Add(r.secrets...)
	u, err := parseURL(r.URL)
	if err != nil {
		return message{}, fault.Invalid(err)
	}
	m := message{
		method: cmp.Or(r.Method, http.MethodGet), url: u, header: make(http.Header, len(r.Header)+1),
		params: r.Params, body: r.Body, jobHost: cmp.Or(r.jobHost, c.origin, u), final: r.Final, unusable: r.Unusable, once: r.Once,
		spellings: r.spellings, rules: r.rules, mayStream: r.MayStream, isLink: r.IsLink,
	}
	for name, values := range r.Header {
		for _, value := range values {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				return message{}, fault.Invalidf("header %q has a character, such as a line break, that a header cannot hold", name)
			}
		}
		// A name in another spelling was set on purpose, and replaces the job's header of that name.
		if canonical := http.CanonicalHeaderKey(name); name != canonical || m.header[canonical] == nil {
			m.header[canonical] = slices.Clone(values)
		}
		m.spellings = withSpelling(m.spellings, name)
	}
	if u.User != nil {
		if password, _ := u.User.Password(); m.header.Get("Authorization") == "" {
			m.header.Set("Authorization", "Basic "+basicToken(u.User.Username(), password))
		}
		u.User = nil
	}
	for _, pair := range r.Query {
		m.url = withQuery(m.url, newField(pair.Name, pair.Value))
	}
	if !m.hasBody() || m.body != nil {
		m.url, m.params = withQuery(m.url, flatten(m.params)...), ""
	}
	m.url = restoreHTTPS(m.url, m.jobHost)
	return m, nil
}

func (m message) hasBody() bool {
	return m.body != nil || m.method != http.MethodGet && m.method != http.MethodHead && m.method != http.MethodDelete
}

func (m message) withHeader(name, value string) message {
	m.header = m.header.Clone()
	m.header.Set(name, value)
	m.spellings = withSpelling(m.spellings, name)
	return m
}

// transportHeaders are those that net/http looks for under their canonical names, and would otherwise send twice.
var transportHeaders = []string{"Host", "User-Agent", "Content-Length", "Transfer-Encoding", "Trailer", "Connection"}

// withSpelling notes how a header's name is written. HTTP ignores its case, but some servers do not.
func withSpelling(spellings map[string]string, name string) map[string]string {
	canonical := http.CanonicalHeaderKey(name)
	if canonical == name || slices.Contains(transportHeaders, canonical) {
		return spellings
	}
	return collect.Merge(spellings, map[string]string{canonical: name})
}

// withParam sets a parameter where the request's others are: in the body when that is an object, else in the query.
func (m message) withParam(name, value string) message {
	if m.hasBody() && m.body == nil {
		if params, err := sjson.Set(cmp.Or(m.params, "{}"), ":"+gjson.Escape(name), value); err == nil && strings.HasPrefix(params, "{") {
			m.params = params
			return m
		}
	}
	m.url = withQuery(m.url, newField(name, value))
	return m
}

// encode returns the body and its type.
func (m message) encode() (body []byte, mediaType string) {
	mediaType = m.header.Get(contentType)
	switch kind := strings.ToLower(mediaType); {
	case m.body != nil || !m.hasBody():
		return m.body, mediaType
	case strings.HasPrefix(kind, formType):
		return []byte(joinQuery(flatten(m.params))), mediaType
	case strings.HasPrefix(kind, "multipart/form-data"):
		var buffer bytes.Buffer
		form := multipart.NewWriter(&buffer)
		for _, f := range flatten(m.params) {
			_ = form.WriteField(f.name, f.value) // Writing to memory cannot fail.
		}
		_ = form.Close()
		return buffer.Bytes(), form.FormDataContentType()
	default:
		return []byte(cmp.Or(m.params, "{}")), cmp.Or(mediaType, jsonType)
	}
}

func (m message) build(ctx context.Context) (*http.Request, error) {
	body, mediaType := m.encode()
	request, err := http.NewRequestWithContext(ctx, m.method, "", bytes.NewReader(body))
	if err != nil {
		return nil, fault.Invalid(fmt.Errorf("build the request: %w", err))
	}
	request.URL, request.Host, request.Header = m.url, m.header.Get("Host"), m.header.Clone()
	if request.Header.Del("Accept-Encoding"); request.Header.Get("Range") == "" { // A part of a compressed body is of no use.
		request.Header.Set("Accept-Encoding", "gzip")
	}
	if mediaType != "" {
		request.Header.Set(contentType, mediaType)
	}
	if request.UserAgent() == "" {
		request.Header.Set("User-Agent", "Ferry")
	}
	for canonical, spelt := range m.spellings {
		if values, ok := request.Header[canonical]; ok {
			delete(request.Header, canonical)
			request.Header[spelt] = values
		}
	}
	return request, nil
}
