package httpapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"ferry/shared/base/fault"
)

const maxRedirects = 10

// followRedirects sends a message and follows its redirects. Each hop is judged afresh, and none gets a Referer.
func (c *Client) followRedirects(ctx context.Context, m message) (Reply, error) {
	for range maxRedirects + 1 {
		if m.isLink {
			if err := c.checkNotAnonymous(m); err != nil {
				return Reply{}, fault.Permanent(err)
			}
		}
		sent, err := c.stripForOtherHost(m)
		if err != nil {
			return Reply{}, fault.Permanent(err)
		}
		reply, err := c.sendToHost(ctx, sent)
		if err != nil {
			return Reply{}, err
		}
		reply.URL = sent.url.String()
		location := reply.Header.Get("Location")
		if location == "" || !isRedirect(reply.Status) {
			return reply, nil
		}
		next, err := m.url.Parse(location)
		if err != nil || normalizeURL(next) != nil {
			return Reply{}, fault.Permanent(errors.New("the server redirects to something that is not an http or https URL"))
		}
		next.User = nil
		c.MaskIssued(next.String())
		m.url, m.isLink = next, next.Path == m.url.Path && !m.isLogin // The same list at another host, as opposed to a file to download.
		// Only a 303 asks for a GET. Browsers also make one of a 301 or 302, which would drop the job's filters.
		if reply.Status == http.StatusSeeOther && m.hasBody() {
			m.method, m.params, m.body = http.MethodGet, "", nil
			c.log.InfoContext(ctx, "the API has its answer fetched from elsewhere (HTTP 303)", "request", c.label(m))
		}
	}
	return Reply{}, fault.Permanent(fmt.Errorf("more than %d redirects, the last to %s", maxRedirects, c.label(m)))
}

func isRedirect(status int) bool {
	return slices.Contains([]int{
		http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect,
	}, status)
}

// sendToHost sends a message to its URL, with the credentials that are meant for that host.
func (c *Client) sendToHost(ctx context.Context, m message) (Reply, error) {
	if !m.isLogin && c.getsCredentials(c.origin, m.url) {
		return c.sendWithLogin(ctx, m)
	}
	if err := c.waitForRateLimit(ctx, m); err != nil {
		return Reply{}, err
	}
	if c.getsCredentials(m.jobHost, m.url) {
		return c.sendWithCookies(ctx, m)
	}
	reply, err := c.roundTrip(ctx, c.otherHosts, m)
	if err == nil && (reply.Status == http.StatusUnauthorized || reply.Status == http.StatusForbidden) && !isThrottle(reply) && m.matchingRule(reply).Then == "" {
		return Reply{}, fmt.Errorf("%s, from %s, which gets none of the credentials meant for %s; %s",
			strings.ReplaceAll(c.summary(reply), "; ", ", "), site(m.url), site(m.jobHost), trustRemedy(m.url))
	}
	return reply, err
}
