package control

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/cloud/deployment"
)

// MaxSecret is the most bytes that an SSM parameter holds.
const MaxSecret = 8 << 10

// JobSecret is a secret as a job or a source uses it.
type JobSecret struct {
	Name     string
	Keys     []string // Where the jobs have it, such as reader.auth.token.
	Database bool     // It is for a database alone.
	Prefix   string   // What a header has before it, such as "Bearer".
	Others   []string // The other jobs that use it.
}

// SecretsOf returns the secrets of a job, or of a source's streams, with those of databases last.
func (c *Control) SecretsOf(ctx context.Context, name string) ([]JobSecret, error) {
	jobs, uses, err := c.jobsAndUses(ctx, name)
	var ofAPIs, ofDatabases []JobSecret
	for _, name := range slices.Sorted(maps.Keys(uses)) {
		s := JobSecret{Name: name, Database: true}
		for _, use := range uses[name] {
			if slices.Contains(jobs, use.job) {
				s.Keys, s.Database = append(s.Keys, use.key), s.Database && use.database
				if use.prefixSecret == "" {
					s.Prefix = cmp.Or(s.Prefix, strings.TrimSpace(use.prefix))
				}
			} else {
				s.Others = append(s.Others, use.job)
			}
		}
		switch s.Keys, s.Others = collect.Distinct(s.Keys), collect.Distinct(s.Others); {
		case len(s.Keys) == 0:
		case s.Database:
			ofDatabases = append(ofDatabases, s)
		default:
			ofAPIs = append(ofAPIs, s)
		}
	}
	return append(ofAPIs, ofDatabases...), err
}

// jobsAndUses returns the jobs that the name of a job or a source stands for, and secretUses.
func (c *Control) jobsAndUses(ctx context.Context, name string) (jobs []string, uses map[string][]secretUse, err error) {
	if jobs, err = c.Expand(ctx, name); err == nil {
		err = c.checkKnown(ctx, jobs[0])
	}
	if err == nil {
		uses, err = c.secretUses(ctx)
	}
	return jobs, uses, err
}

// ReplaceSecretOf is ReplaceSecret for one of the SecretsOf a job or a source.
func (c *Control) ReplaceSecretOf(ctx context.Context, of, name, typed string, yes bool) error {
	jobs, uses, err := c.jobsAndUses(ctx, of)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(uses[name], func(use secretUse) bool { return slices.Contains(jobs, use.job) }) {
		return fault.Invalidf("no secret of %s is chosen: choose one", of)
	}
	return c.replaceSecret(ctx, name, typed, uses, yes)
}

// ReplaceSecret stores a value as a person has typed or piped it. Every job that has the secret uses the value
// from its next attempt on, also in the runs that exist.
func (c *Control) ReplaceSecret(ctx context.Context, name, typed string, yes bool) error {
	uses, err := c.secretUses(ctx)
	if err != nil && deployment.IsGenerated(name) { // One who may store a named secret but not read jobs goes without the checks.
		return err
	}
	return c.replaceSecret(ctx, name, typed, uses, yes)
}

func (c *Control) replaceSecret(ctx context.Context, name, typed string, uses map[string][]secretUse, yes bool) error {
	value := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(typed, "\uFEFF"), "\n"), "\r")
	if len(value) > MaxSecret {
		return fault.Invalidf("a secret holds up to %d KB: keep a longer one in Secrets Manager", MaxSecret>>10)
	}
	generated := deployment.IsGenerated(name)
	if generated {
		if err := checkOnePurpose(uses[name]); err != nil {
			return err
		}
	}
	if err := c.checkScheme(ctx, name, value, uses[name], yes); err != nil {
		return err
	}
	if err := c.PutSecret(ctx, name, value); err != nil {
		return err
	}
	if generated {
		c.warn("the value came from a variable or from the job's file: change it there too, or the next `ferry apply` brings the old one back")
	} else {
		c.warnOfCopies(name, uses)
	}
	return nil
}

// checkOnePurpose refuses a secret that Apply has given to different credentials, just because their values were equal.
func checkOnePurpose(uses []secretUse) error {
	for _, use := range uses {
		if first := uses[0]; use.database != first.database || use.isUser() != first.isUser() {
			return fault.Invalidf("%s of %s and %s of %s had one value, so this secret would change both: apply the file with the new value instead",
				first.key, first.job, use.key, use.job)
		}
	}
	return nil
}

// warnOfCopies is for one who stores the secret NAME to mend jobs that have ${env:NAME}, and so do not read it.
func (c *Control) warnOfCopies(name string, uses map[string][]secretUse) {
	for _, other := range slices.Sorted(maps.Keys(uses)) {
		if deployment.IsGenerated(other) && deployment.HasHint(other, "env-"+name) {
			c.warn("%s and every other job with ${env:%s} keep the value that they were applied with: replace it with `ferry secret %s`", uses[other][0].job, name, other)
		}
	}
}
