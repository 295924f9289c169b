package jobfile

import (
	"cmp"
	"strings"
	"time"

	"golang.org/x/net/html/charset"

	"ferry/shared/job"
)

type clientKeys struct {
	Auth      *authKeys     `key:"auth" doc:"How to prove who calls."`
	RateLimit rateKeys      `key:"rateLimit" doc:"A cap on requests."`
	Timeout   time.Duration `key:"timeout" unit:"s" doc:"How long the server may be silent. A whole reply may take ten times that. Default: 60s."`
	Encoding  string        `key:"encoding" doc:"The charset of replies, such as GBK. It overrides the server's."`
	Proxy     string        `key:"proxy" use:"url" doc:"The URL of an HTTP, HTTPS or SOCKS5 proxy."`
	CA        string        `key:"ca" use:"text" doc:"A certificate authority to trust beside the system's: PEM, or a file."`
	certificateKeys
}

type certificateKeys struct {
	Cert string `key:"clientCert" use:"text" doc:"A client certificate: PEM, or a file."`
	Key  string `key:"clientKey" is:"secret" use:"text" doc:"Its private key: PEM, or a file."`
}

type rateKeys struct {
	PerSecond float64 `key:"perSecond,requestsPerSecond" is:"short" doc:"Requests per second. It may be a fraction."`
	PerMinute float64 `key:"perMinute,requestsPerMinute" doc:"Requests per minute, instead."`
	Name      string  `key:"name" use:"text" doc:"Jobs or accounts with the same name share the limit."`
}

type authKeys struct {
	Kind job.AuthKind `key:"type" is:"required" enum:"basic|bearer|apiKey|oauth2=oauth|signed=signature" doc:"The kind of auth."`

	Username string `key:"username" for:"basic" is:"required" use:"text" doc:"The user."`
	Password string `key:"password" for:"basic" is:"secret" use:"text" doc:"The password."`

	Token string `key:"token,key,value" for:"bearer|apiKey" is:"required,secret" use:"text" doc:"The token or the key."`
	Name  string `key:"name" for:"apiKey|signed" doc:"The header or parameter that carries the key or the signature. Default: X-API-Key or sign."`
	In    string `key:"in" for:"apiKey|signed" enum:"header|query=param=params" doc:"Which of the two it is. Default: a header for a key, a parameter for a signature."`

	TokenURL     string     `key:"tokenUrl" for:"oauth2" is:"required" use:"url" doc:"The token endpoint."`
	ClientID     string     `key:"clientId" for:"oauth2" is:"secret" use:"text" doc:"The client's id."`
	ClientSecret string     `key:"clientSecret" for:"oauth2" is:"secret" use:"text" doc:"The client's secret."`
	Scopes       []string   `key:"scopes,scope" for:"oauth2" use:"text" doc:"The scopes to ask for."`
	RefreshToken string     `key:"refreshToken" for:"oauth2" is:"secret" use:"text" doc:"The first refresh token. Without it, the grant is client credentials."`
	TokenParams  []pairKeys `key:"tokenParams" for:"oauth2" is:"secret" use:"text" doc:"Further fields of the token request, such as audience."`

	PrivateKey string `key:"privateKey" for:"oauth2" is:"secret" use:"text" doc:"The key that signs a JWT-bearer grant: PEM, a Google service account's JSON, or a file with either."`
	KeyID      string `key:"keyId" for:"oauth2" use:"text" doc:"That JWT's kid."`
	Issuer     string `key:"issuer" for:"oauth2" use:"text" doc:"Its iss. Default: the service account, else clientId."`
	Subject    string `key:"subject" for:"oauth2" use:"text" doc:"Its sub: the user to act as."`
	Audience   string `key:"audience" for:"oauth2" use:"text" doc:"Its aud. Default: tokenUrl."`

	Algorithm      string  `key:"algorithm" for:"signed" is:"required" enum:"md5|sha1|sha256|hmac-md5|hmac-sha1|hmac-sha256" doc:"The digest."`
	Secret         string  `key:"secret" for:"signed" is:"required,secret" use:"text" doc:"The signing secret."`
	Template       string  `key:"template" for:"signed" use:"verbatim" doc:"The text that is signed, made of {params}, {secret}, {method}, {path}, {timestamp} and {nonce}. Default: {params} for HMAC, else {params}{secret}."`
	Equals         *string `key:"equals" for:"signed" use:"verbatim" doc:"What joins a name to its value in {params}. Default: =."`
	Between        *string `key:"separator" for:"signed" use:"verbatim" doc:"What joins one parameter to the next. Default: &."`
	Encoding       string  `key:"encoding" for:"signed" doc:"hex (the default), HEX for upper case, or base64."`
	TimestampParam string  `key:"timestampParam" for:"signed" doc:"A parameter to add with the time, before signing."`
	TimestampUnit  string  `key:"timestampUnit" for:"signed" enum:"seconds=s|millis=ms=milliseconds" doc:"Default: seconds."`
	NonceParam     string  `key:"nonceParam" for:"signed" doc:"A parameter to add with a random value, before signing."`
}

func (p *parser) client(c *job.Client, keys *clientKeys) {
	c.Timeout = cmp.Or(keys.Timeout, c.Timeout)
	c.Proxy = cmp.Or(strings.TrimSpace(keys.Proxy), c.Proxy)
	c.CA, c.Cert, c.Key = p.pem(&keys.CA), p.pem(&keys.Cert), p.pem(&keys.Key)
	if (keys.Cert == "") != (keys.Key == "") {
		p.reject(&keys.Cert, `a client certificate needs both "clientCert" and "clientKey": add the other`)
	}
	if c.Encoding = keys.Encoding; c.Encoding != "" {
		if known, _ := charset.Lookup(c.Encoding); known == nil {
			p.reject(&keys.Encoding, "unknown charset %q: use one such as UTF-8, GBK or Shift_JIS", clip(c.Encoding))
		}
	}
	rate := &keys.RateLimit
	c.RateLimit = job.RateLimit{PerSecond: cmp.Or(rate.PerSecond, rate.PerMinute/60), Name: rate.Name}
	if rate.PerSecond > 0 && rate.PerMinute > 0 || rate.Name != "" && c.RateLimit.PerSecond == 0 {
		p.reject(rate, `give exactly one of "perSecond" and "perMinute"`)
	}
	if keys.Auth != nil {
		if c.Auth != nil {
			p.reject(&keys.Auth, `the reader has a "token" or a "username" too: keep one way of signing in`)
		}
		c.Auth = p.auth(keys.Auth)
	}
}

func (p *parser) auth(keys *authKeys) *job.Auth {
	a := &job.Auth{
		Kind: keys.Kind, Username: keys.Username, Password: keys.Password, Token: keys.Token,
		ClientID: keys.ClientID, ClientSecret: keys.ClientSecret, Scopes: keys.Scopes,
		RefreshToken: keys.RefreshToken, TokenParams: pairs(keys.TokenParams),
	}
	switch keys.Kind {
	case job.AuthBasic:
		// Some APIs take their key as the user, with no password.
		p.at(&keys.Username).secret = p.given(&keys.Username) && keys.Password == ""
	case job.AuthAPIKey:
		a.Name, a.InQuery = cmp.Or(keys.Name, "X-API-Key"), keys.In == "query"
	case job.AuthOAuth2:
		a.TokenURL = p.webURL(&keys.TokenURL)
		a.JWT = job.JWT{PrivateKey: p.pem(&keys.PrivateKey), KeyID: keys.KeyID, Issuer: keys.Issuer, Subject: keys.Subject, Audience: keys.Audience}
		switch {
		case p.failedWithin(p.at(keys)):
		case keys.PrivateKey == "" && a.JWT != job.JWT{}:
			p.reject(keys, `keyId, issuer, subject and audience are parts of a signed JWT: add "privateKey", or put a field of the token request in "tokenParams"`)
		case keys.PrivateKey != "" && keys.RefreshToken != "":
			p.reject(&keys.RefreshToken, `"privateKey" gets each token anew: remove one of the two`)
		case keys.ClientID == "" && keys.RefreshToken == "" && keys.PrivateKey == "":
			p.reject(keys, `add "clientId" and "clientSecret", or "refreshToken", or "privateKey"`)
		}
	case job.AuthSigned:
		a.Name, a.InQuery, a.Signature = cmp.Or(keys.Name, "sign"), keys.In != "header", p.signature(keys)
	}
	return a
}

func (p *parser) signature(keys *authKeys) job.Signature {
	s := job.Signature{
		Algorithm: keys.Algorithm, Secret: keys.Secret, Template: cmp.Or(keys.Template, "{params}"),
		Equals: valueOr(keys.Equals, "="), Between: valueOr(keys.Between, "&"), Encoding: cmp.Or(keys.Encoding, "hex"),
		TimestampParam: keys.TimestampParam, TimestampMillis: keys.TimestampUnit == "millis", NonceParam: keys.NonceParam,
	}
	if s.Encoding != "HEX" {
		s.Encoding = strings.ToLower(s.Encoding)
	}
	if s.Encoding != "hex" && s.Encoding != "HEX" && s.Encoding != "base64" {
		p.reject(&keys.Encoding, "%q is not supported: use hex, HEX or base64", clip(keys.Encoding))
	}
	if s.Algorithm != "" && !strings.HasPrefix(s.Algorithm, "hmac") {
		if s.Template = cmp.Or(keys.Template, "{params}{secret}"); !strings.Contains(s.Template, "{secret}") {
			p.reject(&keys.Template, "a plain digest signs nothing without the secret: put {secret} in the template")
		}
	}
	return s
}

// pem returns the certificate or key that text holds, refers to, or names the file of. A file's
// content takes the place of its name, so that a stored job does not depend on this machine.
func (p *parser) pem(text *string) string {
	if *text == "" || strings.Contains(*text, "-----BEGIN") || strings.Contains(*text, "${") {
		return *text
	}
	from := p.fileOf(p.at(text)).path
	if from == "" {
		p.reject(text, "this is not PEM text, and no file can be read here: paste the PEM, or use ${secret:NAME}")
		return ""
	}
	data, err := readLimited(pathFrom(from, *text))
	if err != nil || !strings.Contains(string(data), "-----BEGIN") {
		p.reject(text, "this is neither PEM text nor a readable PEM file: give a path from the job file's folder")
		return ""
	}
	p.at(text).text = string(data)
	return string(data)
}
