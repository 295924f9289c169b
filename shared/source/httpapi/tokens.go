package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"ferry/shared/base/blob"
	"ferry/shared/base/fault"
)

// grant is a token as it is issued and stored.
type grant struct {
	blob.Versioned
	Token string    `json:"token"`
	Renew time.Time `json:"renew"` // A little before it expires.

	Cookies []cookie `json:"cookies,omitempty"` // Those that the login set. With them, Token may be empty.

	// The rest is for OAuth 2 refresh tokens.
	Refresh    string    `json:"refresh,omitempty"`
	Scope      string    `json:"scope,omitempty"` // A hash of what Token was asked for.
	Holder     string    `json:"holder,omitempty"`
	LeaseUntil time.Time `json:"leaseUntil,omitzero"`
}

func newGrant(value string, issued time.Time, life time.Duration) grant {
	return grant{Token: value, Renew: issued.Add(life - min(life/10, time.Minute))}
}

func (g grant) usable(now time.Time, refused string) bool {
	return g.Token != "" && g.Token != refused && now.Before(g.Renew)
}

func tokenKey(parts ...string) string { return "private/tokens/" + hashOf(parts...) + ".json" }

// token is a grant in use.
type token struct {
	value           string
	jar             http.CookieJar // Nil when the login set no cookie.
	renew           time.Time
	replacesRefused bool // It was issued just now, because another was refused.

	inFlight sync.RWMutex // Read-locked by each request that carries it, until accepted is up to date.
	accepted atomic.Bool
}

// tokens gives all of a client's requests the same token, and gets the next one once.
type tokens struct {
	client *Client
	attach func(m message, value string) message

	// obtain returns a stored grant other than the refused one, or else a fresh one.
	obtain func(ctx context.Context, refused string) (g grant, fresh bool, err error)

	mu      sync.Mutex // Held through a login.
	current *token
	failure error // A failed login is not repeated by each waiting request: that locks accounts.
}

func (s *tokens) get(ctx context.Context) (*token, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil && s.client.clock.Now().Before(s.current.renew) {
		return s.current, nil
	}
	return s.next(ctx, nil)
}

// replace returns the token to try after old was refused, or old itself when a new one would fare no better.
func (s *tokens) replace(ctx context.Context, old *token) (*token, error) {
	if old.replacesRefused {
		old.inFlight.Lock()
		accepted := old.accepted.Load()
		old.inFlight.Unlock()
		if !accepted {
			return old, nil
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != old {
		return s.current, nil
	}
	s.client.log.InfoContext(ctx, "the API refused the token; getting another")
	return s.next(ctx, old)
}

// next gets a token. Old is the one that the API has refused, if any.
func (s *tokens) next(ctx context.Context, old *token) (*token, error) {
	if s.failure != nil {
		return nil, s.failure
	}
	var refused string
	if old != nil {
		refused = old.value
	}
	g, fresh, err := s.obtain(ctx, refused)
	if err != nil {
		if _, waits := errors.AsType[*fault.Wait](err); waits || ctx.Err() != nil {
			return nil, err
		}
		// The chain is cut, so that nobody takes the login's status for that of the request.
		s.failure = &requestError{text: "cannot log in: " + err.Error()}
		if fault.IsPermanent(err) {
			s.failure = fault.Permanent(s.failure)
		}
		return nil, s.failure
	}
	s.client.redactor.Add(g.Token)
	s.current = &token{value: g.Token, renew: g.Renew, jar: jarOf(g.Cookies), replacesRefused: fresh && old != nil}
	return s.current, nil
}

// cached keeps the grants of fetch under key. A broken cache costs only a login, so it fails nothing.
func (c *Client) cached(files blob.Store, key string, fetch func(context.Context) (grant, error)) func(context.Context, string) (grant, bool, error) {
	if c.certificate != "" {
		key = tokenKey(key, c.certificate)
	}
	return func(ctx context.Context, refused string) (grant, bool, error) {
		var g grant
		if files != nil {
			if _, err := blob.Load(ctx, files, key, &g); err != nil {
				c.log.WarnContext(ctx, "cannot read the cached token", "cause", err)
			} else if g.usable(c.clock.Now(), refused) {
				return g, false, nil
			}
		}
		g, err := fetch(ctx)
		// A session that is only a cookie is not kept: once it ends, some sites answer as to a stranger instead of refusing.
		if err == nil && files != nil && g.Token != "" {
			if err := blob.Save(ctx, files, key, g); err != nil {
				c.log.WarnContext(ctx, "cannot cache the token", "cause", err)
			}
		}
		return g, true, err
	}
}

// HoldsRefreshToken reports whether a stored token may be the only way to get the next one. Any other is a cache.
func HoldsRefreshToken(stored []byte) bool {
	var g grant
	return json.Unmarshal(stored, &g) != nil || g.Refresh != ""
}
