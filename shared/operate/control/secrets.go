package control

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/base/secret"
	"ferry/shared/cloud/deployment"
)

// Secret is a stored secret, without its value.
type Secret struct {
	Name    string    `json:"name"`
	Written time.Time `json:"written"`
	Jobs    []string  `json:"jobs"` // Those whose current versions name it.
}

// Secrets returns the owner's secrets by name.
func (c *Control) Secrets(ctx context.Context) ([]Secret, error) {
	stored, err := c.deployment.ListSecrets(ctx, c.aws, c.Owner)
	if err != nil {
		return nil, err
	}
	uses, err := c.secretUses(ctx)
	if err != nil {
		return nil, err
	}
	list := []Secret{}
	for _, s := range stored {
		list = append(list, Secret{Name: s.Name, Written: s.Written, Jobs: append([]string{}, jobsOf(uses[s.Name])...)})
	}
	slices.SortFunc(list, func(a, b Secret) int { return strings.Compare(a.Name, b.Name) })
	return list, nil
}

// DeleteSecret removes a secret that no job's current version names.
func (c *Control) DeleteSecret(ctx context.Context, name string) error {
	uses, err := c.secretUses(ctx)
	if err != nil {
		return err
	}
	if jobs := jobsOf(uses[name]); len(jobs) > 0 {
		return fault.Invalidf("the secret %s is used by %s: change or delete those jobs first", name, strings.Join(jobs, ", "))
	}
	err = c.deployment.DeleteSecret(ctx, c.aws, c.Owner, name)
	if errors.Is(err, secret.ErrNotFound) {
		return fault.Invalidf("there is no secret %s: `ferry secrets` lists them", name)
	}
	return err
}

// secretUse is a place at which a job's current version names a secret.
type secretUse struct {
	job, key string
	database bool // It is among the keys of a database.

	prefix       string // What a header has before the secret, such as "Bearer ".
	prefixSecret string // The secret in which Apply has put the rest of that, if it is no common scheme.
	whole        bool   // The secret is all of an Authorization header.
}

func (u secretUse) isUser() bool { return strings.HasSuffix(strings.ToLower(u.key), "username") }

func jobsOf(uses []secretUse) []string {
	return collect.Distinct(collect.Map(uses, func(use secretUse) string { return use.job }))
}

// secretUses returns the uses of each secret.
func (c *Control) secretUses(ctx context.Context) (map[string][]secretUse, error) {
	jobs, err := c.store.Jobs(ctx, c.Owner)
	if err != nil {
		return nil, err
	}
	texts := make([][]byte, len(jobs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(listingReads)
	for i, j := range jobs {
		group.Go(func() (err error) {
			texts[i], err = c.storedText(ctx, j)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	uses := map[string][]secretUse{}
	for i, j := range jobs {
		addUses(uses, gjson.ParseBytes(texts[i]), secretUse{job: j.ID})
	}
	return uses, nil
}

func addUses(uses map[string][]secretUse, value gjson.Result, at secretUse) {
	if value.Type != gjson.JSON {
		for _, name := range deployment.SecretsIn(value.Str) {
			uses[name] = append(uses[name], at.inText(value.Str, name))
		}
		return
	}
	at.database = at.database || at.key == "writer" || value.Get("jdbcUrl").Exists()
	for key, child := range value.ForEach {
		inner := at
		if !slices.Contains([]string{"", "job", "content", "parameter"}, key.Str) {
			inner.key = strings.TrimPrefix(at.key+"."+key.Str, ".")
		}
		if inner.key == "reader.token" || strings.EqualFold(value.Get("type").Str, "bearer") {
			inner.prefix = "Bearer "
		}
		addUses(uses, gjson.Result{Type: gjson.String, Str: key.Str}, inner)
		addUses(uses, child, inner)
	}
}
