package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"ferry/shared/base/fault"
	"ferry/shared/base/secret"
	"ferry/shared/job"
	"ferry/shared/job/param"
)

// oauth is an OAuth 2 token endpoint and the client that calls it.
type oauth struct {
	client           *Client
	endpoint         message
	id, clientSecret string
	fields           []field // The scope and the job's further fields.
}

func (c *Client) configureOAuth(a job.Auth, o Options) error {
	tokenURL, err := o.Params.Expand(a.TokenURL, param.URL)
	if err != nil {
		return err
	}
	request := Request{Method: http.MethodPost, URL: tokenURL, Header: http.Header{contentType: {formType}, "Accept": {jsonType}}}
	request.secrets = request.Credentials()
	if request.jobHost, err = parseURL(tokenURL); err != nil {
		return fault.Invalidf("the token URL: %w", err)
	}
	server := &oauth{client: c, id: a.ClientID, clientSecret: a.ClientSecret}
	if server.endpoint, err = c.prepare(request); err != nil {
		return err
	}
	server.endpoint.isLogin, server.endpoint.skipsRateLimit = true, true

	pairs := slices.Clone(a.TokenParams)
	if len(a.Scopes) > 0 && a.JWT.PrivateKey == "" {
		pairs = append(pairs, job.Pair{Name: "scope", Value: strings.Join(a.Scopes, " ")})
	}
	for _, pair := range pairs {
		if err := expand(o.Params, &pair.Value); err != nil {
			return err
		}
		if secret.IsCredentialName(pair.Name) {
			c.redactor.Add(pair.Value)
		}
		server.fields = append(server.fields, newField(pair.Name, pair.Value))
	}

	c.tokens = &tokens{client: c, attach: func(m message, value string) message { return m.withHeader(authorization, bearerPrefix+value) }}
	scope := hashOf(a.ClientSecret, joinQuery(server.fields))
	c.account = hashOf(c.account, tokenURL, scope)
	initialToken := strings.TrimSpace(a.RefreshToken)
	switch {
	case a.JWT.PrivateKey != "":
		signed, err := newAssertion(a, tokenURL, o.Params)
		if err != nil {
			return err
		}
		c.redactor.Add(signed.pem)
		c.tokens.obtain = c.cached(o.Files, tokenKey(tokenURL, a.ClientID, scope, signed.identity()), func(ctx context.Context) (grant, error) {
			return server.exchangeAssertion(ctx, signed)
		})
	case initialToken == "":
		c.tokens.obtain = c.cached(o.Files, tokenKey(tokenURL, a.ClientID, scope), func(ctx context.Context) (grant, error) {
			g, err := server.requestToken(ctx, newField("grant_type", "client_credentials"))
			g.Refresh = ""
			return g, err
		})
	case o.Files == nil:
		return fault.Invalidf("a refresh token cannot be used here, where its replacement could not be kept")
	default:
		// The key leaves out the secret and the scope: changing them must not lose the chain of replacements.
		c.tokens.obtain = (&refresher{server: server, files: o.Files, key: tokenKey(tokenURL, a.ClientID, initialToken), initialToken: initialToken, scope: scope}).obtain
	}
	return nil
}

// requestToken calls the token endpoint. A server must take the client's secret as Basic auth, but many take it only
// in the form. The grant holds any replacement refresh token even when there is an error.
func (s *oauth) requestToken(ctx context.Context, fields ...field) (grant, error) {
	c := s.client
	fields = append(without(fields, s.fields...), s.fields...)
	issued := c.clock.Now()
	var reply Reply
	var err error
	if s.clientSecret == "" {
		if s.id != "" {
			fields = append(fields, newField("client_id", s.id))
		}
		reply, err = s.post(ctx, s.endpoint, fields)
	} else {
		basic := basicToken(url.QueryEscape(s.id), url.QueryEscape(s.clientSecret))
		c.redactor.Add(basic)
		reply, err = s.post(ctx, s.endpoint.withHeader(authorization, "Basic "+basic), fields)
		if rejectsClient(reply) {
			second, secondErr := s.post(ctx, s.endpoint, append(fields, newField("client_id", s.id), newField("client_secret", s.clientSecret)))
			// If the server knew the client only the first time, its first answer is the one that says what is wrong.
			if !unknownClient(second) || unknownClient(reply) {
				reply, err = second, secondErr
			}
		}
	}
	if err != nil {
		return grant{}, err
	}
	body := gjson.Parse(reply.Body)
	g := newGrant(body.Get("access_token").Str, issued, statedLife(body, time.Hour))
	g.Refresh = body.Get("refresh_token").Str
	c.redactor.Add(g.Token, g.Refresh)
	if !isToken(g.Token) {
		return grant{Refresh: g.Refresh}, failureKind(reply).Mark(fmt.Errorf("the reply has no access_token (%s). It has: %s", c.label(s.endpoint), c.maskedSummary(reply.Body)))
	}
	return g, nil
}

func (s *oauth) post(ctx context.Context, m message, fields []field) (Reply, error) {
	m.body = []byte(joinQuery(fields))
	return s.client.sendWithRetries(ctx, m)
}

func rejectsClient(r Reply) bool {
	code := gjson.Get(r.Body, "error").Str
	return code != "invalid_grant" && (r.Status/100 == 4 && !isThrottle(r) || r.ok() && code != "")
}

func unknownClient(r Reply) bool {
	code := gjson.Get(r.Body, "error").Str
	return code == "invalid_client" || code == "" && r.Status == http.StatusUnauthorized
}
