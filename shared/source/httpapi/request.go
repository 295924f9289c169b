package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/base/secret"
	"ferry/shared/job"
	"ferry/shared/job/param"
)

// Request is one call of an API.
type Request struct {
	Method, URL string
	Header      http.Header
	Query       []job.Pair // Set in the URL, whatever the method.

	// Params is a JSON object, or empty. It is the query of a GET, where it replaces parameters of the
	// same names in URL, and otherwise the body: JSON, or a form when Header says so.
	Params string
	Body   []byte // Sent verbatim, instead of Params.

	// Final, when set, says that a failing reply is not worth a retry.
	Final func(Reply) bool

	Once      bool // The caller does its own retries.
	IsLink    bool // URL is the API's link to its next page, which must be asked for with the same credentials.
	MayStream bool // A long reply may come as a Stream.

	// Unusable, when set, says that a short 2xx reply holds no data. Such a reply earns one
	// fresh login, since some APIs report an expired token that way, and is otherwise returned.
	Unusable func(Reply) bool

	jobHost *url.URL // The host that the job wrote Header and Params for; nil for the client's origin.
	secrets []string // The credentials that the job wrote into the request.

	spellings map[string]string
	rules     []job.ReplyRule
}

// Template is a job's request with its parameters expanded, but for the late ones.
type Template struct {
	method  string
	url     *param.Template
	header  []headerTemplate
	params  *param.Template // Nil when there are none.
	jobHost *url.URL
	secrets []string

	body            *param.Template // Nil unless the job gives the body as text.
	isForm          bool
	lateCredentials map[string]bool // The headers and parameters in which a late value is a credential.
	spellings       map[string]string
	rules           []job.ReplyRule
}

type headerTemplate struct {
	name  string
	value *param.Template
}

// Compile expands a request. The names for which late is true stay open until Render; late may be nil.
func Compile(r job.Request, p *param.Set, late func(string) bool) (*Template, error) {
	t := &Template{method: r.Method, rules: r.OnReply}
	var err error
	if t.url, err = p.Compile(strings.TrimSpace(r.URL), param.URL, late); err != nil {
		return nil, fmt.Errorf("the URL: %w", err)
	}
	for _, pair := range r.Header {
		value, err := p.Compile(pair.Value, param.Header, late)
		if err != nil {
			return nil, fmt.Errorf("header %s: %w", pair.Name, err)
		}
		name := strings.TrimSpace(pair.Name)
		t.header, t.spellings = append(t.header, headerTemplate{name, value}), withSpelling(t.spellings, name)
	}
	if r.Body != "" {
		if err := t.compileBody(r, p, late); err != nil {
			return nil, fmt.Errorf("the request's body: %w", err)
		}
	}
	if r.Params != "" {
		if t.params, err = p.CompileJSON(r.Params, late); err != nil {
			return nil, fmt.Errorf("the request's parameters: %w", err)
		}
	}
	t.findFixedParts()
	return t, nil
}

// formPrefix makes a form the query of a URL, whose values are encoded in the same way.
const formPrefix = "/?"

// compileBody keeps each value text in a form or in XML.
func (t *Template) compileBody(r job.Request, p *param.Set, late func(string) bool) (err error) {
	switch t.isForm = r.HasFormBody(); {
	case strings.HasPrefix(strings.TrimSpace(r.Body), "<"):
		t.body, err = p.Compile(r.Body, param.XML, late)
	case t.isForm:
		t.body, err = p.Compile(formPrefix+r.Body, param.URL, late)
	default:
		t.body, err = p.Compile(r.Body, param.Plain, late)
	}
	return err
}

// These stand in for late values, to show which parts of a request they reach. They are digits, which fit any place.
const (
	marker       = "7392018465"
	pagingMarker = marker + "0"
)

func markerFor(name string) (string, error) {
	if name == job.PagingCursor.Placeholder() {
		return pagingMarker, nil
	}
	return marker + "1", nil
}

func isLate(text string) bool { return strings.Contains(text, marker) }

// Origin returns the scheme, user info, host and port of a job's URL, for Options. The rest may hold late names.
func Origin(text string, p *param.Set) (string, error) {
	var late []string
	for {
		t, err := p.Compile(strings.TrimSpace(text), param.URL, func(name string) bool { return slices.Contains(late, name) })
		if undefined, ok := errors.AsType[*param.UndefinedError](err); ok && !slices.Contains(late, undefined.Name) {
			late = append(late, undefined.Name)
			continue
		}
		var sample string
		if err == nil {
			sample, _ = t.Render(markerFor) // It fails only where a late value would choose the host.
			err = checkOrigin(sample, late)
		}
		if err != nil {
			return "", fmt.Errorf("the URL: %w", err)
		}
		u, _ := parseURL(sample)
		return (&url.URL{Scheme: u.Scheme, User: u.User, Host: u.Host}).String(), nil
	}
}

func checkOrigin(sample string, late []string) error {
	u, err := parseURL(sample)
	if len(late) > 0 && (sample == "" || err == nil && isLate(u.Host+u.User.String())) {
		err = &param.UndefinedError{Name: late[0]}
	}
	return fault.Invalid(err)
}

// findFixedParts notes the host and the credentials that no late value has a part in, and where late values are credentials.
// A host that comes from the API is not one that the job chose, and a cursor is no credential, even in a parameter named token.
func (t *Template) findFixedParts() {
	// A part that cannot be rendered with the marker is late through and through, and is left empty.
	sample := Request{Header: http.Header{}}
	sample.URL, _ = t.url.Render(markerFor)
	for _, h := range t.header {
		value, _ := h.value.Render(markerFor)
		sample.Header.Add(h.name, value)
	}
	if t.params != nil {
		sample.Params, _ = t.params.Render(markerFor)
	}
	if t.isForm {
		form, _ := t.body.Render(markerFor)
		t.secrets = Request{URL: form}.Credentials()
	}
	t.secrets, t.lateCredentials = slices.DeleteFunc(append(t.secrets, sample.Credentials()...), isLate), map[string]bool{}
	for name, value := range sample.namedValues {
		if isLate(value) && !strings.Contains(value, pagingMarker) && secret.IsIssuedCredentialName(name) {
			t.lateCredentials[name] = true
		}
	}
	if u, err := parseURL(sample.URL); err == nil && !isLate(u.Host) {
		t.jobHost = u
	}
}

// Late returns the names that Render will ask for.
func (t *Template) Late() []string {
	names := slices.Clone(t.url.Late())
	for _, h := range t.header {
		names = append(names, h.value.Late()...)
	}
	if t.params != nil {
		names = append(names, t.params.Late()...)
	}
	if t.body != nil {
		names = append(names, t.body.Late()...)
	}
	return collect.Distinct(names)
}

// Render fills in the late values. The caller may change the result, its Header included.
func (t *Template) Render(value func(string) (string, error)) (Request, error) {
	r := Request{Method: t.method, Header: make(http.Header, len(t.header)), jobHost: t.jobHost, secrets: t.secrets, spellings: t.spellings, rules: t.rules}
	var err error
	if r.URL, err = t.url.Render(value); err != nil {
		return Request{}, fmt.Errorf("the URL: %w", err)
	}
	for _, h := range t.header {
		text, err := h.value.Render(value)
		if err != nil {
			return Request{}, fmt.Errorf("header %s: %w", h.name, err)
		}
		r.Header.Add(h.name, strings.TrimSpace(text))
	}
	if t.params != nil {
		if r.Params, err = t.params.Render(value); err != nil {
			return Request{}, fmt.Errorf("the request's parameters: %w", err)
		}
	}
	if t.body != nil {
		if err := t.renderBody(&r, value); err != nil {
			return Request{}, fmt.Errorf("the request's body: %w", err)
		}
	}
	if len(t.lateCredentials) > 0 {
		r.secrets = slices.Concat(r.secrets, r.values(func(name string) bool { return t.lateCredentials[name] }))
	}
	return r, nil
}

func (t *Template) renderBody(r *Request, value func(string) (string, error)) error {
	text, err := t.body.Render(value)
	mediaType := "text/plain; charset=utf-8"
	if t.isForm {
		text, mediaType = strings.TrimPrefix(text, formPrefix), formType
	} else if strings.HasPrefix(strings.TrimSpace(text), "<") {
		mediaType = "text/xml; charset=utf-8"
	}
	r.Body = []byte(text)
	r.Header.Set(contentType, cmp.Or(r.Header.Get(contentType), mediaType))
	return err
}
