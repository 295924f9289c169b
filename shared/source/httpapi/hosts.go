package httpapi

import (
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"ferry/shared/base/secret"
	"ferry/shared/job"
	"ferry/shared/job/param"
)

const (
	httpPort  = 80
	httpsPort = 443
)

// harmlessHeaders are the only ones that go to a host the job did not name: any other may be a credential.
var harmlessHeaders = map[string]bool{"Accept": true, "Accept-Charset": true, "Accept-Language": true, contentType: true, "User-Agent": true}

// hostPatterns are names such as "api.example.com", "*.example.com" and "localhost:3000". One without a port has any.
type hostPatterns []string

func (c *Client) configureHosts(spec job.Client, params *param.Set) (err error) {
	if c.trustedHosts, err = newHostPatterns(spec.TrustedHosts, params); err == nil {
		c.publicHosts, err = newHostPatterns(spec.PublicHosts, params)
	}
	return err
}

func newHostPatterns(names []string, params *param.Set) (patterns hostPatterns, err error) {
	for _, name := range names {
		if err := expand(params, &name); err != nil {
			return nil, err
		}
		if _, host, isURL := strings.Cut(name, "://"); isURL {
			name, _, _ = strings.Cut(host, "/")
		}
		patterns = append(patterns, strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "[", `\[`))
	}
	return patterns, nil
}

func (h hostPatterns) match(u *url.URL) bool {
	return slices.ContainsFunc(h, func(pattern string) bool {
		named, _ := path.Match(pattern, strings.ToLower(u.Hostname())) // A malformed pattern matches nothing.
		withPort, _ := path.Match(pattern, strings.ToLower(strings.TrimSuffix(u.Host, ":"+u.Port()))+":"+strconv.Itoa(int(port(u))))
		return named || withPort
	})
}

// getsCredentials reports whether u is sent the credentials that are meant for home. They never move down from HTTPS to HTTP.
func (c *Client) getsCredentials(home, u *url.URL) bool {
	return sameOrigin(home, u) || home != nil && (u.Scheme == "https" || home.Scheme == "http") && c.trustedHosts.match(u)
}

// checkNotAnonymous refuses to go on with a list at a host that gets none of the job's credentials. Many
// APIs answer a stranger with 200 and only their public records. An address with its own signature needs none.
func (c *Client) checkNotAnonymous(m message) error {
	if c.getsCredentials(m.jobHost, m.url) || c.publicHosts.match(m.url) {
		return nil
	}
	for _, f := range splitQuery(m.url.RawQuery) {
		if secret.IsIssuedCredentialName(f.name) && !c.redactor.Holds(f.value) {
			return nil
		}
	}
	signsIn := c.addAuth != nil || c.tokens != nil || c.ownHost != c.otherHosts || c.redactor.Holds(m.url.RawQuery)
	for name := range m.header {
		signsIn = signsIn || !harmlessHeaders[name]
	}
	if !signsIn {
		return nil
	}
	return fmt.Errorf(`the API goes on at %s, which gets none of the credentials meant for %s, so records could be missing; `+
		`%s, or to "publicHosts" if it needs none`, site(m.url), site(m.jobHost), trustRemedy(m.url))
}

func trustRemedy(u *url.URL) string {
	return fmt.Sprintf(`if the API has moved, put its new address in the job, or else add %q to "trustedHosts"`, u.Host)
}

// stripForOtherHost returns a message without what its host may not have, which is nothing when the job named that host.
func (c *Client) stripForOtherHost(m message) (message, error) {
	if c.getsCredentials(m.jobHost, m.url) {
		return m, nil
	}
	refuse := func(what string) error {
		return fmt.Errorf("the API points to %s, which may not have %s meant for %s; %s", site(m.url), what, site(m.jobHost), trustRemedy(m.url))
	}
	if m.hasBody() {
		return m, refuse("the body")
	}
	header := http.Header{}
	for name, values := range m.header {
		if harmlessHeaders[name] {
			header[name] = values
		}
	}
	// Servers copy a request's query into their links. A signature of the link's own is not ours, and stays.
	u := *m.url
	u.RawQuery = joinQuery(slices.DeleteFunc(splitQuery(u.RawQuery), func(f field) bool {
		return (secret.IsCredentialName(f.name) || f.name == c.tokenParam) && c.redactor.Holds(f.value)
	}))
	if c.redactor.Holds(u.RequestURI()) || c.redactor.Holds(Unescape(u.RequestURI())) {
		return m, refuse("a credential")
	}
	m.header, m.url = header, &u
	return m, nil
}

// sameOrigin reports whether credentials meant for home may go to u: the same scheme, host
// and port, or the same host moved from plain HTTP to HTTPS on the standard ports.
func sameOrigin(jobHost, u *url.URL) bool {
	if jobHost == nil || !strings.EqualFold(jobHost.Hostname(), u.Hostname()) {
		return false
	}
	return jobHost.Scheme == u.Scheme && port(jobHost) == port(u) ||
		jobHost.Scheme == "http" && port(jobHost) == httpPort && u.Scheme == "https" && port(u) == httpsPort
}

// restoreHTTPS mends the http:// links that an API writes from behind a proxy that ends TLS for it.
func restoreHTTPS(u, jobHost *url.URL) *url.URL {
	if u.Scheme == "http" && jobHost.Scheme == "https" && sameOrigin(u, jobHost) {
		secure := *u
		secure.Scheme, secure.Host = jobHost.Scheme, jobHost.Host
		return &secure
	}
	return u
}

func port(u *url.URL) uint16 {
	if number, err := strconv.ParseUint(u.Port(), 10, 16); err == nil {
		return uint16(number)
	}
	if u.Scheme == "https" {
		return httpsPort
	}
	return httpPort
}

func site(u *url.URL) string { return u.Scheme + "://" + u.Host }
