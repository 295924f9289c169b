package jobfile

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"ferry/shared/base/collect"
	"ferry/shared/job"
)

type pairKeys struct {
	Name  string `key:"name,key" is:"required,name" doc:"The name."`
	Value string `key:"value" is:"value" use:"text" doc:"The value."`
}

func pairs(list []pairKeys) []job.Pair {
	return collect.Map(list, func(pair pairKeys) job.Pair { return job.Pair(pair) })
}

func (p *parser) request(method string, address *string, header []pairKeys, params *node) job.Request {
	for i := range header {
		p.checkHeaderName(&header[i], header[i].Name)
	}
	r := job.Request{Method: cmp.Or(method, http.MethodGet), URL: p.webURL(address), Header: pairs(header)}
	switch {
	case params == nil, params.kind == kindArray && len(params.children) == 0:
	case params.kind == kindObject:
		r.Params = params.json()
	default:
		p.fail(params, `expected an object, not %s: write {"name": "value"}`, params.describe())
	}
	return r
}

func (p *parser) checkHeaderName(address any, name string) {
	if name != "" && !httpguts.ValidHeaderFieldName(name) {
		p.reject(address, "this is not a header's name: write the name alone, without a space or a colon")
	}
}

// webURL returns the URL at address, which must be one of HTTP as far as can be told before a run.
func (p *parser) webURL(address *string) string {
	text := strings.TrimSpace(*address)
	expanded, known := p.preview(text, useURL)
	if !known || !p.given(address) {
		return text
	}
	u, err := url.Parse(expanded)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		p.reject(address, "this is not a web address: write it like https://api.example.com/path, with any %% as %%25")
	}
	return text
}

// hasNestedParams reports whether e's parameters are a JSON or SOAP body, in which a name with dots is a path.
func hasNestedParams(e *job.Endpoint) bool {
	isForm := func(h job.Pair) bool {
		return strings.EqualFold(h.Name, "Content-Type") && strings.Contains(strings.ToLower(h.Value), "form")
	}
	return e.Request.Method != http.MethodGet && !slices.ContainsFunc(e.Request.Header, isForm)
}

// isRedisCall reports whether text takes its value from a parameter set.
func isRedisCall(text string) bool {
	set, _ := job.ParseSetCall(text)
	return set != ""
}
