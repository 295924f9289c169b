package main

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"ferry/shared/base/secret"
	"ferry/shared/cloud/deployment"
	"ferry/shared/cloud/s3blob"
	"ferry/shared/data/state"
	"ferry/shared/run"
	"ferry/shared/run/store"
	"ferry/shared/source/httpapi"
)

// clean deletes what is older than the stack's history and that nothing in the table refers to. DynamoDB
// itself deletes the runs. Whatever is written meanwhile is too young to be touched, so no lock is needed.
func (r *runner) clean(ctx context.Context) error {
	cutoff := r.clock.Now().Add(-r.deployment.History())
	owners, err := r.store.Usage(ctx, cutoff)
	if err != nil {
		return err
	}
	var failures []error
	for owner, usage := range owners {
		if usage.Unknown != nil {
			r.log.Warn("cleaning nothing of this owner, since one of its items cannot be read", "owner", owner, "error", usage.Unknown)
			continue
		}
		c := cleanup{runner: r, Usage: usage, owner: owner, asOwner: r.asOwner(owner), cutoff: cutoff}
		c.bucket = r.deployment.Objects(c.asOwner)
		if err := c.run(ctx); err != nil {
			failures = append(failures, fmt.Errorf("clean up after %s: %w", owner, err))
		}
	}
	return errors.Join(failures...)
}

// cleanup is the work for one owner.
type cleanup struct {
	*runner
	*store.Usage
	owner   string
	asOwner aws.Config
	bucket  *s3blob.Store
	cutoff  time.Time
}

func (c cleanup) run(ctx context.Context) error {
	files, err := c.dropFiles(ctx)
	if err != nil {
		return err
	}
	inUse := map[string]bool{}
	use := func(text string) {
		for _, name := range deployment.SecretsIn(text) {
			inUse[name] = true
		}
	}
	for value := range c.Params {
		use(value)
	}
	definitions, err := c.store.DropDefinitions(ctx, c.Usage, func(text []byte) { use(string(text)) })
	if err != nil {
		return err
	}
	secrets, err := c.dropSecrets(ctx, inUse)
	c.log.Info("cleaned up", "owner", c.owner, "files", files, "definitions", definitions, "secrets", secrets)
	return err
}

func (c cleanup) dropSecrets(ctx context.Context, inUse map[string]bool) (dropped int, err error) {
	stored, err := c.deployment.ListSecrets(ctx, c.asOwner, c.owner)
	for _, s := range stored {
		if !deployment.IsGenerated(s.Name) || inUse[s.Name] || !s.Written.Before(c.cutoff) {
			continue
		}
		if err := except(c.deployment.DeleteSecret(ctx, c.asOwner, c.owner, s.Name), secret.ErrNotFound); err != nil {
			return dropped, err
		}
		dropped++
	}
	return dropped, err
}

// fileRule says which of the old files under a prefix are still needed.
type fileRule struct {
	prefix string
	before string // If set, no later key is looked at.
	needed func(s3blob.Object) bool
}

// fileRules names no cursor and no parameter set. Those are a job's state, however old they are.
func (c cleanup) fileRules(ctx context.Context) ([]fileRule, error) {
	ofRun := func(o s3blob.Object) bool { return c.Folders[path.Base(path.Dir(o.Key))] }
	mayBeResumed := func(o s3blob.Object) bool { return o.Written.After(c.ResumableSince) }
	events := c.owner + "/" + run.EventFolder
	rules := []fileRule{
		{prefix: c.owner + "/dirty/", needed: ofRun},
		{prefix: c.owner + "/state/journals/", needed: ofRun},
		{prefix: c.owner + "/" + state.DroppedFolder, needed: func(s3blob.Object) bool { return false }},
		{prefix: c.owner + "/state/keys/", needed: mayBeResumed},
		{prefix: c.owner + "/private/kept/", needed: mayBeResumed},
		{prefix: events, needed: func(o s3blob.Object) bool { return c.Hidden[strings.TrimPrefix(o.Key, events)] }},
		{prefix: c.owner + "/private/tokens/", needed: func(o s3blob.Object) bool {
			token, _, err := c.bucket.Get(ctx, o.Key)
			return err != nil || httpapi.HoldsRefreshToken(token)
		}},
	}
	// A job's logs sort by cyctime, so the millions of young ones need not be listed.
	for job, err := range c.bucket.Objects(ctx, c.owner+"/logs/", "@") {
		if err != nil {
			return nil, err
		}
		if strings.HasSuffix(job.Key, "@") {
			rules = append(rules, fileRule{prefix: job.Key, before: job.Key + run.Stamp(c.cutoff), needed: ofRun})
		}
	}
	return rules, nil
}

func (c cleanup) dropFiles(ctx context.Context) (dropped int, err error) {
	rules, err := c.fileRules(ctx)
	for _, rule := range rules {
		var unused []string
		for o, err := range c.bucket.Objects(ctx, rule.prefix, "") {
			if err != nil {
				return dropped, err
			}
			if rule.before != "" && o.Key >= rule.before {
				break
			}
			if o.Written.Before(c.cutoff) && !rule.needed(o) {
				unused = append(unused, o.Key)
			}
		}
		if err := c.bucket.Delete(ctx, unused...); err != nil {
			return dropped, err
		}
		dropped += len(unused)
	}
	return dropped, err
}
