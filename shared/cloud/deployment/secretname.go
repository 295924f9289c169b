package deployment

import (
	"crypto/rand"
	"path"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
)

// generatedFolder holds the secrets that Ferry makes of the credentials written in jobs.
const generatedFolder = "jobs"

// generatedPrefix keeps the random end of a name from being mistaken for a user's word of as many letters.
const generatedPrefix = "generated-"

var (
	// No part starts with a dot, so a name cannot climb out of its owner's path.
	secretName = lazy.Regexp(`^[\w-][\w.-]*(/[\w-][\w.-]*)*$`)

	// As jobs/writer-password.generated-k3jd7a2mxq. The first release wrote jobs/JOB/writer-password.k3jd7a2mxq,
	// which only the part of a job that it names tells from a user's jobs/shop/db.production.
	generatedName = lazy.Regexp(`^` + generatedFolder + `/([\w-]+\.` + generatedPrefix +
		`|[\w-]+/(reader|writer|params|env|sql|function|onComplete|transformer)-[\w-]+\.)[a-z2-7]{10}$`)

	unsafeInName    = lazy.Regexp(`[^\w-]+`)
	secretReference = lazy.Regexp(`\$\{\s*(?:number:)?secret:([\w./-]+)\s*\}`)
)

func (d Deployment) ownerPath(owner string) string { return "/ferry/" + d.Stack + "/owners/" + owner }

func (d Deployment) parameterPath(owner, name string) (string, error) {
	return d.ownerPath(owner) + "/" + name, checkName(name)
}

func checkName(name string) error {
	if !secretName().MatchString(name) {
		return fault.Invalidf("%q cannot name a secret: use letters, digits, _ - and . in parts joined by /, without the owner's prefix", name)
	}
	return nil
}

// NewSecretName returns a name that has never been used and tells nothing of the value. The hint says where the value came from.
func NewSecretName(hint string) string {
	return generatedFolder + "/" + hintPrefix(hint) + generatedPrefix + strings.ToLower(rand.Text()[:10])
}

// HasHint reports whether a name was generated with that hint.
func HasHint(name, hint string) bool { return strings.HasPrefix(path.Base(name), hintPrefix(hint)) }

func hintPrefix(hint string) string { return unsafeInName().ReplaceAllString(hint, "-") + "." }

// IsGenerated reports whether Ferry named a secret, and so may delete it once nothing uses it.
func IsGenerated(name string) bool { return generatedName().MatchString(name) }

// SecretsIn returns, sorted, the name in each ${secret:NAME} of a text.
func SecretsIn(text string) []string {
	names := collect.Map(secretReference().FindAllStringSubmatch(text, -1), func(reference []string) string { return reference[1] })
	return collect.Distinct(names)
}
