package control

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
	"ferry/shared/base/secret"
	"ferry/shared/cloud/deployment"
)

// A header whose scheme is doubled or missing is not always refused. Some APIs, such as Gitea's, take the request
// for an anonymous one and send only the public records, so that "deletes" would remove the rest.

var (
	headerValue   = lazy.Regexp(`^([^$]*)(\$\{[^}]*\})?(\$\{[^}]*\})$`)
	startOfHeader = lazy.Regexp(`(?i)^(authorization:|(bearer|token|basic) )`)
)

// inText adds what the text that names a secret shows of its place in a header.
func (u secretUse) inText(text, name string) secretUse {
	key, parts := strings.ToLower(u.key), headerValue().FindStringSubmatch(text)
	if parts == nil || !strings.Contains(key, "header") || !slices.Contains(deployment.SecretsIn(parts[3]), name) {
		return u
	}
	u.prefix, u.whole = parts[1], parts[1]+parts[2] == "" && strings.HasSuffix(key, ".authorization")
	if before := deployment.SecretsIn(parts[2]); len(before) > 0 {
		u.prefixSecret = before[0]
	}
	return u
}

// checkScheme refuses a value that would give a header two schemes, and asks before one that would take its scheme away.
// A secret that is new, or that this user may only write, counts as empty.
func (c *Control) checkScheme(ctx context.Context, name, value string, uses []secretUse, yes bool) error {
	value = strings.ToLower(strings.TrimSpace(value))
	pool := c.newSecretPool()
	var whole *secretUse
	for _, use := range uses {
		prefix := use.prefix
		if use.prefixSecret != "" {
			rest, _ := pool.read(ctx, secret.SchemeParameter, use.prefixSecret)
			prefix += rest
		}
		if strings.Contains(prefix, " ") && (strings.HasPrefix(value, strings.ToLower(prefix)) || startOfHeader().MatchString(value)) {
			return fault.Invalidf(`the value starts with a word such as "Bearer", and %s of %s adds its own: give only what follows it`, use.key, use.job)
		}
		if use.whole {
			whole = &use
		}
	}
	if whole == nil || value == "" || strings.Contains(value, " ") {
		return nil
	}
	if old, _ := pool.read(ctx, secret.SchemeParameter, name); !strings.Contains(strings.TrimSpace(old), " ") {
		return nil
	}
	return c.confirm(yes, fmt.Sprintf(`the secret is all of %s in %s, and the new value lacks the first word that the old one has, such as "Bearer"`, whole.key, whole.job))
}
