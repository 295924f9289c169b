package httpapi

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"golang.org/x/net/http/httpguts"

	"ferry/shared/base/fault"
	"ferry/shared/job"
)

const (
	authorization = "Authorization"
	bearerPrefix  = "Bearer "

	// maxRenewals bounds the tokens that one request may go through, each of which served some other request.
	maxRenewals = 20
)

func (c *Client) configureAuth(spec job.Client, o Options) error {
	if c.origin != nil && c.origin.User != nil {
		// Links to further pages leave the user info out.
		password, _ := c.origin.User.Password()
		value := "Basic " + basicToken(c.origin.User.Username(), password)
		c.addAuth = func(m message) message {
			return m.withHeader(authorization, cmp.Or(m.header.Get(authorization), value))
		}
	}
	if spec.Login != nil {
		if err := c.configureLogin(*spec.Login, o); err != nil {
			return fmt.Errorf("tokenHttpConfig: %w", err)
		}
	}
	if spec.Auth != nil {
		if err := c.configureScheme(*spec.Auth, o); err != nil {
			return fmt.Errorf("auth: %w", err)
		}
	}
	return nil
}

func (c *Client) configureScheme(a job.Auth, o Options) error {
	err := expand(o.Params, &a.Username, &a.Password, &a.Token, &a.Name, &a.ClientID, &a.ClientSecret, &a.RefreshToken, &a.Signature.Secret,
		&a.JWT.PrivateKey, &a.JWT.KeyID, &a.JWT.Issuer, &a.JWT.Subject, &a.JWT.Audience)
	if err != nil {
		return err
	}
	c.account = hashOf(c.account, a.Username, a.Password, a.Token, a.ClientID, a.RefreshToken, a.Signature.Secret, fmt.Sprint(a.JWT))
	a.Token = strings.TrimSpace(a.Token) // Pasted tokens often end in a line break.
	c.redactor.Add(a.Password, a.Token, a.ClientSecret, a.RefreshToken, a.Signature.Secret, a.JWT.PrivateKey)
	switch a.Kind {
	case job.AuthBasic:
		token := basicToken(a.Username, a.Password)
		c.redactor.Add(token)
		if a.Password == "" {
			c.redactor.Add(a.Username) // It is an API key.
		}
		return c.authByHeader(authorization, "Basic "+token)
	case job.AuthBearer:
		token := strings.TrimPrefix(a.Token, bearerPrefix)
		c.redactor.Add(token)
		return c.authByHeader(authorization, bearerPrefix+token)
	case job.AuthAPIKey:
		if !a.InQuery {
			return c.authByHeader(cmp.Or(a.Name, "X-API-Key"), a.Token)
		}
		key := newField(cmp.Or(a.Name, "api_key"), a.Token)
		c.tokenParam = key.name
		c.addAuth = func(m message) message {
			m.url = withQuery(m.url, key)
			return m
		}
		return nil
	case job.AuthOAuth2:
		if c.tokens != nil {
			return fault.Invalidf("oauth2 and tokenHttpConfig both fetch a token; keep one")
		}
		return c.configureOAuth(a, o)
	case job.AuthSigned:
		c.addAuth, err = signer(a, c.clock)
		return err
	default:
		return fault.Invalidf("the type %q is unknown", a.Kind)
	}
}

func (c *Client) authByHeader(name, value string) error {
	if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
		return fault.Invalidf("header %q would have a character, such as a line break, that a header cannot hold", name)
	}
	c.redactor.Add(headerParts(name, value)[1:]...)
	c.addAuth = func(m message) message { return m.withHeader(name, value) }
	return nil
}

// sendWithLogin sends a message with the job's auth, and again with a new token when the API refuses the old one.
func (c *Client) sendWithLogin(ctx context.Context, m message) (Reply, error) {
	if c.tokens == nil {
		return c.sendWithAuth(ctx, m)
	}
	t, err := c.tokens.get(ctx)
	for renewals := 0; err == nil; renewals++ {
		var reply Reply
		var refused bool
		if reply, refused, err = c.sendWithToken(ctx, m, t); err != nil || !refused || renewals == maxRenewals {
			return reply, err
		}
		old := t
		if t, err = c.tokens.replace(ctx, old); t == old {
			return reply, nil
		}
	}
	return Reply{}, err
}

func (c *Client) sendWithToken(ctx context.Context, m message, t *token) (reply Reply, refused bool, err error) {
	t.inFlight.RLock()
	defer t.inFlight.RUnlock()
	if m.jar = t.jar; t.value != "" {
		m = c.tokens.attach(m, t.value)
	}
	if reply, err = c.sendWithAuth(ctx, m); err != nil {
		return Reply{}, false, err
	}
	refused = refusesToken(m, reply, t.accepted.Load())
	if !refused && reply.ok() {
		t.accepted.Store(true)
	}
	return reply, refused, nil
}

// sendWithAuth waits its turn first, so that a signature's timestamp is fresh.
func (c *Client) sendWithAuth(ctx context.Context, m message) (Reply, error) {
	if err := c.waitForRateLimit(ctx, m); err != nil {
		return Reply{}, err
	}
	if c.addAuth != nil {
		m = c.addAuth(m)
	}
	return c.sendWithCookies(ctx, m)
}
