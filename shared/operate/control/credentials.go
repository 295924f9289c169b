package control

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/base/secret"
	"ferry/shared/cloud/deployment"
	"ferry/shared/jobfile"
)

// secretPool gives each credential of one operation a secret, and equal values the same one. It is safe for concurrent use.
//
// A secret's name is random, and applying never overwrites its value. A new password therefore changes the
// job's text, runs already created keep the old one, and the text tells nothing about either.
type secretPool struct {
	control *Control

	mu      sync.Mutex
	values  map[string]string // By name: those that have been read, and the new ones.
	names   map[string]string // By value: those that any job may take up. Nil until a value needs one.
	unsaved map[string]bool
}

func (c *Control) newSecretPool() *secretPool {
	return &secretPool{control: c, values: map[string]string{}, unsaved: map[string]bool{}}
}

// read is a secret.Source that also knows the secrets which are not saved yet.
func (p *secretPool) read(ctx context.Context, scheme, name string) (string, error) {
	if scheme != secret.SchemeParameter {
		return p.control.secrets(ctx, scheme, name)
	}
	p.mu.Lock()
	value, known := p.values[name]
	p.mu.Unlock()
	if known {
		return value, nil
	}
	value, err := p.control.secrets(ctx, scheme, name)
	if err == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.values[name] = value
	}
	return value, err
}

// name returns the secret that holds a value, and whether it has yet to be saved.
func (p *secretPool) name(ctx context.Context, hint, value string) (name string, isNew bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.names == nil {
		if err := p.loadShared(ctx); err != nil {
			return "", false, err
		}
	}
	if name = p.names[value]; name == "" {
		name = deployment.NewSecretName(hint)
		p.names[value], p.values[name], p.unsaved[name] = name, value, true
	}
	return name, p.unsaved[name], nil
}

// loadShared leaves out the secrets that are half as old as the history. The cleanup deletes only those that are
// older than all of it, so it cannot delete one between a job's taking it up and that job's being stored.
func (p *secretPool) loadShared(ctx context.Context) error {
	c := p.control
	stored, err := c.deployment.SharedSecrets(ctx, c.aws, c.Owner)
	if deployment.IsDenied(err) {
		c.warn("stored secrets cannot be listed, so their values are stored again: %v", err)
	} else if err != nil {
		return err
	}
	p.names = map[string]string{}
	for _, s := range stored {
		if p.values[s.Name] = s.Value; c.Clock.Now().Sub(s.Written) < c.deployment.History()/2 {
			p.names[s.Value] = s.Name
		}
	}
	return nil
}

func (p *secretPool) save(ctx context.Context, name string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.unsaved[name] {
		return nil
	}
	err := p.control.PutSecret(ctx, name, p.values[name])
	p.unsaved[name] = err != nil
	return err
}

// vault moves the inline credentials of one job into a pool's secrets.
type vault struct {
	pool  *secretPool
	inUse []string // The generated secrets of the job's stored text, which unchanged values keep.
	fresh []string // Those that it needs and that are not saved yet.
}

func (p *secretPool) newVault(storedText []byte) *vault {
	named := func(name string) bool { return !deployment.IsGenerated(name) }
	return &vault{pool: p, inUse: slices.DeleteFunc(deployment.SecretsIn(string(storedText)), named)}
}

// hide returns a file as a deployment keeps it. Its new secrets exist once save has returned.
func (v *vault) hide(ctx context.Context, file *jobfile.File) (definition, error) {
	if file.Job.Zone == time.Local { // In Lambda, that would mean UTC.
		return definition{}, fault.Invalidf(`this machine's time zone has no name that a deployment could use: add "timeZone" to the job, or pass --tz`)
	}
	text, err := file.Stored(func(hint, value string) (string, error) { return v.name(ctx, hint, value) })
	if err != nil {
		return definition{}, err
	}
	stored, err := jobfile.Parse(text, jobfile.Options{})
	return definition{stored, text}, err
}

func (v *vault) name(ctx context.Context, hint, value string) (string, error) {
	// A job may hold one value in two secrets. Each place then keeps its own, so that the job is unchanged.
	elsewhere := func(name string) bool { return !deployment.HasHint(name, hint) }
	for _, name := range append(slices.DeleteFunc(slices.Clone(v.inUse), elsewhere), v.inUse...) {
		stored, err := v.pool.read(ctx, secret.SchemeParameter, name)
		if err == nil && stored == value {
			return name, nil
		}
		if err != nil && !errors.Is(err, secret.ErrNotFound) {
			return "", err
		}
	}
	name, isNew, err := v.pool.name(ctx, hint, value)
	if isNew {
		v.fresh = append(v.fresh, name)
	}
	return name, err
}

// added returns the job's new secrets, sorted. Other jobs of the same operation may share them.
func (v *vault) added() []string { return collect.Distinct(v.fresh) }

func (v *vault) save(ctx context.Context) error {
	for _, name := range v.fresh {
		if err := v.pool.save(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// warnOfMissingSecrets says now what the job's first run would otherwise fail on.
func (c *Control) warnOfMissingSecrets(ctx context.Context, d *draft) error {
	for _, name := range deployment.SecretsIn(string(d.text)) {
		if _, err := d.vault.pool.read(ctx, secret.SchemeParameter, name); errors.Is(err, secret.ErrNotFound) {
			c.warn("%s uses the secret %s, which does not exist yet: store it with `ferry secret %[2]s`", d.Job, name)
		} else if err != nil {
			return err
		}
	}
	return nil
}
