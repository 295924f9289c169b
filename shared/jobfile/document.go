package jobfile

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
)

// maxFiles bounds a file together with those that it extends.
const maxFiles = 32

// Document is a valid file: one job, or a source with a job for each of its streams.
type Document struct {
	Name     string // The source's, or the one job's.
	IsSource bool
	Jobs     []*File // Each after the streams that it follows, and otherwise in the file's order.
	Warnings []Problem

	Environments []string // Those that the file has.

	names []string // Its name with no environment, and in each.
}

// layerKeys say what a file is put together from. They are gone by the time that it is a job.
type layerKeys struct {
	Extends      []string `key:"extends" use:"verbatim" doc:"Files of shared settings, by their paths from this one. This file's own keys win."`
	Environments *node    `key:"environments" use:"later" doc:"By name, the keys that differ in each environment. --env picks one."`
}

// Load reads a job file or a source file, which gives its name to a job or source that has none. Certificates and
// shared settings that it names by path are read from beside it. Its error is fault.Invalid, and wraps Problems
// if the file could be read.
func Load(path string, o Options) (*Document, error) {
	data, err := readLimited(path)
	if err != nil {
		return nil, fault.Invalid(err)
	}
	return LoadText(path, data, o)
}

// LoadText is Load of what a file at path would hold.
func LoadText(path string, data []byte, o Options) (*Document, error) {
	var r report
	doc := new(Document)
	o.Name = cmp.Or(o.Name, baseName(path))
	switch root := r.layered(path, data, &o, doc); {
	case len(r.errors) > 0:
	case isSource(root):
		r.source(root, o, doc)
	default:
		doc.Jobs = []*File{r.job(root, o)}
		doc.Name = doc.Jobs[0].Job.Name
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(doc.names, func(name string) bool { return name == doc.Name })
	for _, file := range doc.Jobs {
		file.OtherNames = others
	}
	doc.Warnings = r.locate(r.warnings)
	return doc, nil
}

// Name returns the name of the job in a job file, also when the file is invalid or needs parameters.
// It is empty for a source file.
func Name(path string, o Options) string {
	data, _ := readLimited(path) // Load says what is wrong with the file.
	root := new(report).layered(path, data, &o, new(Document))
	if root != nil && isSource(root) {
		return ""
	}
	return nameIn(root, baseName(path))
}

func nameIn(n *node, otherwise string) string {
	if name := n.member("name"); name != nil && name.kind != kindNull {
		return cmp.Or(strings.TrimSpace(name.text), otherwise)
	}
	return otherwise
}

func baseName(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// Stream returns the job of the stream with this name.
func (d *Document) Stream(name string) (*File, error) {
	if !d.IsSource {
		return nil, fault.Invalidf("%s is a job, not a source with streams: leave out --stream", d.Name)
	}
	if file := collect.Find(d.Jobs, func(file *File) bool { return file.Stream == name }); file != nil {
		return file, nil
	}
	names := collect.Map(d.Jobs, func(file *File) string { return file.Stream })
	return nil, fault.Invalidf("%s has no stream %q: use %s", d.Name, clip(name), oneOf(names))
}

// layered returns a file's keys over those that it extends, and under those of the chosen environment.
// It clears o.Environment if that leaves a source's name as it is.
func (r *report) layered(path string, data []byte, o *Options, doc *Document) *node {
	root := r.extended(path, data, nil)
	if root == nil {
		return nil
	}
	environments := root.remove("environments")
	if environments == nil || environments.kind == kindNull {
		o.Environment = ""
		return root
	}
	if environments.kind != kindObject || len(environments.children) == 0 {
		r.fail(environments, "expected environments by name, not %s: write {prod: {params: {...}}}", environments.describe())
		return root
	}
	doc.names = []string{nameIn(root, o.Name)}
	for _, environment := range environments.children {
		name := doc.names[0]
		if isSource(root) {
			name += "-" + environment.key
		}
		doc.Environments, doc.names = append(doc.Environments, environment.key), append(doc.names, nameIn(environment, name))
		if environment.kind != kindObject && environment.kind != kindNull {
			r.fail(environment, "expected the keys that differ in this environment, not %s: write {params: {...}}", environment.describe())
		}
	}
	if o.Environment == "" {
		return root
	}
	chosen := environments.member(o.Environment)
	if chosen == nil {
		r.fail(environments, "there is no environment %q: use %s", clip(o.Environment), oneOf(doc.Environments))
		return root
	}
	if chosen.member("name") != nil {
		o.Environment = ""
	}
	root.overlay(chosen)
	return root
}

// extended returns a file's keys over those of the files that it extends. Within holds the files that lead to it.
func (r *report) extended(path string, data []byte, within []string) *node {
	own := r.tree(path, data)
	if own == nil {
		return nil
	}
	bases := own.remove("extends")
	if bases == nil || bases.kind == kindNull {
		return own
	}
	within = append(slices.Clip(within), filepath.Clean(path))
	root := own.derive(kindObject, "")
	for _, base := range bases.elements() {
		basePath := pathFrom(path, base.text)
		data, err := readLimited(basePath)
		switch {
		case base.kind != kindString:
			r.fail(base, "expected the path of a file, not %s: write one such as shared.yaml", base.describe())
		case os.IsNotExist(err):
			r.fail(base, "there is no file %s: give its path from this file's folder", basePath)
		case err != nil:
			r.fail(base, "%v", err)
		case slices.Contains(within, basePath):
			r.fail(base, "%s would extend itself: remove one link of the circle", basePath)
		case len(r.texts) >= maxFiles:
			r.fail(base, "more than %d files extend one another, the limit: join some", maxFiles)
		default:
			if shared := r.extended(basePath, data, within); shared != nil {
				shared.remove("name")
				root.overlay(shared)
			}
		}
	}
	root.overlay(own)
	return root
}

// pathFrom returns the path of a file that another names.
func pathFrom(file, named string) string {
	if filepath.IsAbs(named) {
		return filepath.Clean(named)
	}
	return filepath.Join(filepath.Dir(file), named)
}
