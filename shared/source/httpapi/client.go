// Package httpapi calls a job's API: with its auth, within its rate limit, again when that may
// help, and without letting a credential reach another host or an error.
package httpapi

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/text/encoding"

	"ferry/shared/base/blob"
	"ferry/shared/base/clock"
	"ferry/shared/base/fault"
	"ferry/shared/base/secret"
	"ferry/shared/job"
	"ferry/shared/job/param"
)

const defaultTimeout = time.Minute

// Options is what a Client may use. Only Params is required.
type Options struct {
	Params   *param.Set
	Clock    clock.Clock
	Log      *slog.Logger
	Redactor *secret.Redactor

	// Files keeps tokens under private/ and shared rate limits under state/. Without it both last
	// as long as the Client, and a refresh token is refused, since its replacement would be lost.
	Files blob.Store

	Hosted      bool
	Origin      string // The expanded URL whose host gets the job's auth: see Origin.
	Connections int    // The most requests expected in flight.

	// Trace, when set, is told of each request as it is sent, with credentials masked. It may be called concurrently.
	Trace func(description string)
}

// Client sends one job's requests. It is safe for concurrent use.
type Client struct {
	clock    clock.Clock
	log      *slog.Logger
	redactor *secret.Redactor
	files    blob.Store
	trace    func(string)
	origin   *url.URL // Nil when no host gets the job's auth.
	timeout  time.Duration
	encoding encoding.Encoding // Nil for the one that each reply declares.

	account                   string // A hash of all that the client signs in with.
	certificate               string // The client certificate, by which an API may tell accounts apart.
	archiveFile               string
	trustedHosts, publicHosts hostPatterns

	ownHost, otherHosts *http.Transport // Only the first has the client certificate.

	addAuth     func(message) message // Adds the auth that needs no token; nil for none.
	tokens      *tokens               // Nil when the job fetches none.
	tokenParam  string                // The parameter that carries the key or token, whatever its name.
	rateLimiter *rateLimiter

	successes atomic.Int64 // How many requests have succeeded.
}

// New returns a client, having expanded all of spec. It sends nothing.
func New(spec job.Client, o Options) (*Client, error) {
	c := &Client{
		clock: o.Clock, log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)), redactor: cmp.Or(o.Redactor, new(secret.Redactor)),
		timeout: cmp.Or(spec.Timeout, defaultTimeout), files: o.Files, trace: o.Trace,
	}
	if c.clock == nil {
		c.clock = clock.System{}
	}
	if err := c.configure(spec, o); err != nil {
		return nil, c.redactor.Error(err)
	}
	return c, nil
}

func (c *Client) configure(spec job.Client, o Options) error {
	err := expand(o.Params, &spec.Encoding, &spec.CA, &spec.Cert, &spec.Key, &spec.RateLimit.Name, &spec.ArchiveFile)
	if err != nil {
		return err
	}
	if err := c.configureHosts(spec, o.Params); err != nil {
		return err
	}
	c.archiveFile, c.certificate, c.account = spec.ArchiveFile, spec.Cert, hashOf(o.Origin, spec.Cert)
	if o.Origin != "" {
		c.redactor.Add(Request{URL: o.Origin}.Credentials()...)
		if c.origin, err = parseURL(o.Origin); err != nil {
			return fault.Invalid(err)
		}
	}
	if spec.Encoding != "" {
		if c.encoding, err = findCharset(spec.Encoding); err != nil {
			return fault.Invalid(err)
		}
	}
	c.rateLimiter = newRateLimiter(spec.RateLimit, c.clock, o.Files)
	if err := c.configureTransports(spec, o); err != nil {
		return err
	}
	return c.configureAuth(spec, o)
}

// expand replaces each text with its expansion.
func expand(p *param.Set, texts ...*string) error {
	for _, text := range texts {
		if *text == "" {
			continue
		}
		expanded, err := p.Expand(*text, param.Plain)
		if err != nil {
			return err
		}
		*text = expanded
	}
	return nil
}

// Close drops the idle connections. The client may be nil.
func (c *Client) Close() {
	if c == nil {
		return
	}
	c.ownHost.CloseIdleConnections()
	c.otherHosts.CloseIdleConnections()
}

// Do sends a request until it gets a reply worth returning. The error holds a *StatusError when this
// request's reply is not a 2xx, and a *fault.Wait when the API asks for a long pause. Its text is redacted.
func (c *Client) Do(ctx context.Context, r Request) (Reply, error) {
	m, err := c.prepare(r)
	if err != nil {
		return Reply{}, c.redactor.Error(err)
	}
	reply, err := c.sendWithRetries(ctx, m)
	return reply, c.redactor.Error(err)
}
