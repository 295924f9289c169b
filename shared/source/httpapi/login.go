package httpapi

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
	"ferry/shared/base/secret"
	"ferry/shared/job"
)

// defaultLife is how long a token is kept when neither the job nor the API says.
const defaultLife = 48 * time.Hour

func (c *Client) configureLogin(spec job.Login, o Options) error {
	if err := expand(o.Params, &spec.Name, &spec.Prefix, &spec.CacheKey); err != nil {
		return err
	}
	template, err := Compile(spec.Request, o.Params, nil)
	if err != nil {
		return err
	}
	request, err := template.Render(nil)
	if err != nil {
		return err
	}
	c.redactor.Add(request.values(func(name string) bool { return name != "grant_type" })...)
	m, err := c.prepare(request)
	if err != nil {
		return err
	}
	m.isLogin = true

	name := cmp.Or(spec.Name, authorization)
	if spec.InHeader && !httpguts.ValidHeaderFieldName(name) {
		return fault.Invalidf("tokenKey %q cannot be the name of a header", name)
	}
	c.tokenParam = name
	key := tokenKey(m.method, m.url.String(), fmt.Sprint(m.header), m.params+string(m.body), strings.Join(spec.TokenPath, "->"), spec.CacheKey)
	c.account = hashOf(c.account, key)
	c.tokens = &tokens{
		client: c,
		obtain: c.cached(o.Files, key, func(ctx context.Context) (grant, error) { return c.login(ctx, m, spec) }),
		attach: func(m message, value string) message {
			if spec.InHeader {
				return m.withHeader(name, spec.Prefix+value)
			}
			return m.withParam(name, spec.Prefix+value)
		},
	}
	return nil
}

func (c *Client) login(ctx context.Context, m message, spec job.Login) (grant, error) {
	issued, jar := c.clock.Now(), &recordingJar{CookieJar: newJar()}
	m.jar = jar
	reply, err := c.sendWithRetries(ctx, m)
	if err != nil {
		return grant{}, err
	}
	body := strings.TrimSpace(reply.Body)
	value := gjson.Parse(body)
	if !gjson.Valid(body) {
		value = gjson.Result{Type: gjson.String, Str: body} // With no path, a token may come as plain text.
	}
	parent := value
	for _, key := range spec.TokenPath {
		parent, value = value, value.Get(gjson.Escape(key))
	}
	text := strings.TrimSpace(plain(value))
	found := (value.Type == gjson.String || value.Type == gjson.Number) && isToken(text)
	life := cmp.Or(max(spec.TTL, 0), defaultLife)
	switch {
	case len(spec.TokenPath) == 0 && len(jar.cookies) > 0 && (!found || notAToken().MatchString(text)):
		text, life = "", min(life, jar.life(life))
	case !found:
		return grant{}, fmt.Errorf("the reply has no token at %q (%s); check the credentials and tokenColumn. It has: %s",
			strings.Join(spec.TokenPath, "->"), c.label(m), c.maskedSummary(body))
	}
	c.redactor.Add(headerParts(authorization, text)...)
	g := newGrant(text, issued, min(life, statedLife(parent, life)))
	g.Cookies = jar.cookies
	return g, nil
}

// notAToken matches what a login answers when its cookie is the credential: a page, a sentence or a word such as "Ok.".
var notAToken = lazy.Regexp(`(?i)^<|\S\s+\S+\s|^(ok|true|1|success(ful)?|done|welcome.*|logged.in|login.*)[.!]?$`)

func isToken(text string) bool { return text != "" && httpguts.ValidHeaderFieldValue(text) }

// statedLife returns the lifetime that stands beside a token, or else fallback.
func statedLife(object gjson.Result, fallback time.Duration) time.Duration {
	const year = 365 * 24 * 60 * 60
	for _, name := range []string{"expires_in", "expiresIn"} {
		if seconds := object.Get(name).Int(); seconds > 0 {
			return time.Duration(min(seconds, year)) * time.Second
		}
	}
	return fallback
}

// maskedSummary shows a login's reply without the values that might be a token under another name.
func (c *Client) maskedSummary(body string) string {
	const deepest = 5
	if !gjson.Valid(body) || !gjson.Parse(body).IsObject() {
		return fmt.Sprintf("%d bytes that are not a JSON object", len(body))
	}
	var lines []string
	var walk func(object gjson.Result, prefix string, depth int)
	walk = func(object gjson.Result, prefix string, depth int) {
		for key, value := range object.ForEach {
			switch isStatus := statusName().MatchString(key.Str) || messageName().MatchString(key.Str); {
			case value.IsObject() && depth < deepest:
				walk(value, prefix+key.Str+"->", depth+1)
			case value.Type == gjson.Null || value.IsBool() || isStatus && value.Type != gjson.JSON && !looksLikeToken(value.Str):
				lines = append(lines, prefix+key.Str+"="+value.Raw)
			default:
				lines = append(lines, prefix+key.Str+"="+secret.Mask)
			}
		}
	}
	walk(gjson.Parse(body), "", 0)
	return c.redactor.Excerpt(strings.Join(lines, ", "))
}

// looksLikeToken tells a token that an API put in its message field from a message: it is one word, with a digit.
func looksLikeToken(text string) bool {
	return len(text) >= 12 && !strings.Contains(text, " ") && strings.ContainsAny(text, "0123456789")
}
