package jobfile

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
)

// Stored returns the text that a deployment keeps and Parse reads again: standard JSON with the
// name, the zone and the -p values pinned, and without comments or keys that mean nothing to Ferry.
// A Job.Zone of time.Local has no name to pin, so that text is good only on this machine.
//
// Each inline credential and each ${env:NAME} is handed to keep and replaced with ${secret:NAME},
// by the name that keep returns. A hint is made of letters, digits, dots and underscores,
// is unique within the job, and is the same each time the same file is stored.
func (f *File) Stored(keep func(hint, value string) (name string, err error)) ([]byte, error) {
	root := f.pinned()
	m := newCredentialMover(f, keep)
	m.hide(root)
	environment := map[string]string{}
	for n := range root.all() {
		if n.use.perRun() && n.kind == kindString {
			m.replaced[n] = m.resolveEnv(cmp.Or(m.replaced[n], n.text), environment)
		}
		if n.use.perRun() && anyEnv().MatchString(m.replaced[n]+" "+n.key) {
			return nil, fault.Invalidf("%s: this ${env:...} cannot be stored: use it in a value, and spell out its name", n.path())
		}
	}
	if m.err != nil {
		return nil, m.err
	}
	text := root.appendJSON(nil, m.replaced)
	if _, err := Parse(text, Options{}); err != nil {
		return nil, fmt.Errorf("the job is not valid once its credentials are secrets: %w", err)
	}
	return text, nil
}

// Credentials returns the credentials that are written in the file or given with -p.
func (f *File) Credentials() []string {
	var values []string
	newCredentialMover(f, func(hint, value string) (string, error) {
		values = append(values, value)
		return hint, nil
	}).hide(f.pinned())
	return values
}

// credentialParams returns the names of the parameters that credentials are made of.
func (f *File) credentialParams() []string {
	m := newCredentialMover(f, func(hint, _ string) (string, error) { return hint, nil })
	m.hide(f.pinned())
	return collect.Distinct(m.credentialNames)
}

// pinned returns the file's tree with what came from outside the file written into it.
func (f *File) pinned() *node {
	root := &node{kind: kindObject, children: []*node{
		{kind: kindString, key: "name", text: f.Job.Name},
		{kind: kindString, key: "timeZone", text: f.Job.Zone.String()},
	}}
	if len(f.params.object.children) > 0 {
		root.children = append(root.children, f.params.object)
	}
	for _, c := range f.root.children {
		if !slices.Contains([]string{"name", "timeZone", "params"}, c.key) {
			root.children = append(root.children, c)
		}
	}
	return root
}

var (
	envReference = lazy.Regexp(`\$?\$\{\s*(number:)?env:([^${}]+?)\s*\}`)
	anyEnv       = lazy.Regexp(`(^|[^$])\$\{\s*(number:)?env:`)
)

// resolveEnv makes a secret of each variable that text uses. names has those that are kept already.
func (m *credentialMover) resolveEnv(text string, names map[string]string) string {
	return envReference().ReplaceAllStringFunc(text, func(written string) string {
		if strings.HasPrefix(written, "$$") {
			return written
		}
		match := envReference().FindStringSubmatch(written)
		prefix, variable := match[1], match[2]
		value, set := os.LookupEnv(variable)
		if !set && m.err == nil {
			m.err = fault.Invalidf("the job uses ${env:%s}, which is not set on this machine: export it, or use ${secret:NAME}", clip(variable))
		}
		if value == "" { // A secret cannot be empty.
			return ""
		}
		if names[variable] == "" {
			names[variable] = m.store("env."+variable, value)
		}
		return "${" + prefix + "secret:" + names[variable] + "}"
	})
}
