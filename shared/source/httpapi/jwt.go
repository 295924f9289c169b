package httpapi

import (
	"cmp"
	"context"
	"crypto"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/tidwall/gjson"

	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/job/param"
)

const (
	jwtBearerGrant = "urn:ietf:params:oauth:grant-type:jwt-bearer"

	assertionLife = 3 * time.Minute  // The most that Salesforce takes.
	clockSkew     = 30 * time.Second // Servers refuse an assertion that was issued in their future.
)

// assertion makes the signed claims that the JWT-bearer grant (RFC 7523) exchanges for a token.
type assertion struct {
	pem, keyID string
	key        crypto.PrivateKey
	method     jwt.SigningMethod
	claims     map[string]string
}

func newAssertion(a job.Auth, tokenURL string, params *param.Set) (*assertion, error) {
	spec, scope := a.JWT, strings.Join(a.Scopes, " ")
	if err := expand(params, &scope); err != nil {
		return nil, err
	}
	if account := gjson.Parse(spec.PrivateKey); account.IsObject() {
		spec.PrivateKey = account.Get("private_key").Str
		spec.Issuer, spec.KeyID = cmp.Or(spec.Issuer, account.Get("client_email").Str), cmp.Or(spec.KeyID, account.Get("private_key_id").Str)
	}
	s := &assertion{pem: spec.PrivateKey, keyID: spec.KeyID, claims: map[string]string{
		"iss": cmp.Or(spec.Issuer, a.ClientID), "sub": spec.Subject, "aud": cmp.Or(spec.Audience, tokenURL), "scope": scope,
	}}
	if key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(s.pem)); err == nil {
		s.key, s.method = key, jwt.SigningMethodRS256
	} else if key, err := jwt.ParseECPrivateKeyFromPEM([]byte(s.pem)); err == nil && key.Params().BitSize == jwt.SigningMethodES256.CurveBits {
		s.key, s.method = key, jwt.SigningMethodES256
	} else {
		return nil, fault.Invalidf("privateKey is not an unencrypted RSA or P-256 key; give its PEM text, or a Google service account's JSON")
	}
	if s.claims["iss"] == "" {
		return nil, fault.Invalidf(`the JWT has no issuer; add "issuer" or "clientId"`)
	}
	return s, nil
}

// identity is the same for assertions that get the same token.
func (a *assertion) identity() string { return hashOf(a.pem, fmt.Sprint(a.claims)) }

func (a *assertion) sign(now time.Time) (string, error) {
	issued := now.Add(-clockSkew)
	claims := jwt.MapClaims{"iat": issued.Unix(), "exp": issued.Add(assertionLife).Unix(), "jti": rand.Text()}
	for name, value := range a.claims {
		if value != "" {
			claims[name] = value
		}
	}
	token := jwt.NewWithClaims(a.method, claims)
	if a.keyID != "" {
		token.Header["kid"] = a.keyID
	}
	return token.SignedString(a.key)
}

func (s *oauth) exchangeAssertion(ctx context.Context, a *assertion) (grant, error) {
	signed, err := a.sign(s.client.clock.Now())
	if err != nil {
		return grant{}, fault.Permanent(fmt.Errorf("sign the JWT: %w", err))
	}
	s.client.redactor.Add(signed)
	g, err := s.requestToken(ctx, newField("grant_type", jwtBearerGrant), newField("assertion", signed))
	g.Refresh = ""
	return g, err
}
