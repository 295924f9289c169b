package jobfile

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"ferry/shared/base/collect"
)

// maxStreams keeps the copies of what the streams share within bounds.
const maxStreams = 500

// sourceKeys stand only at the top of a source file.
type sourceKeys struct {
	Name    string `key:"name" use:"verbatim" doc:"The source's name. Default: the file's."`
	Streams *node  `key:"streams" use:"later" doc:"By name, the streams: one for each table."`
}

// source is a source file while its streams are turned into jobs.
type source struct {
	*report
	name     string // With the environment's.
	bareName string
	list     *node     // Where the streams stand.
	streams  []*stream // In the file's order.
}

func isJob(root *node) bool {
	return slices.ContainsFunc([]string{"job", "sql", "function"}, func(key string) bool { return root.member(key) != nil })
}

// isSource also takes in a source whose "streams" is missing or misspelt, so that it is told so.
func isSource(root *node) bool {
	return root.member("streams") != nil || !isJob(root) && slices.ContainsFunc(root.children, func(c *node) bool {
		return slices.Contains([]string{"baseUrl", "database", "httpUrl", "stream"}, c.key)
	})
}

// source fills doc with a job for each stream under root.
func (r *report) source(root *node, o Options, doc *Document) {
	s := &source{report: r, bareName: nameIn(root, o.Name)}
	if s.name = s.bareName; o.Environment != "" {
		s.name += "-" + o.Environment
	}
	doc.Name, doc.IsSource = s.name, true
	if !s.readStreams(root) {
		return
	}
	ordered := s.ordered()
	if len(r.errors) > 0 {
		return
	}
	for _, st := range slices.Backward(ordered) { // A stream's children say which fields it must pass on.
		s.linkToParent(st)
	}
	if len(r.errors) > 0 {
		return
	}
	o.isStream = true
	for _, st := range ordered {
		tree := s.jobTree(st)
		if len(r.errors) >= maxProblems || tree == nil {
			continue
		}
		st.file = r.job(tree, o)
		if st.file.Stream = st.name; st.parent != nil {
			st.file.Parent = st.parent.file
		}
		doc.Jobs = append(doc.Jobs, st.file)
	}
}

// readStreams gives each stream the keys that all share, under its own.
func (s *source) readStreams(root *node) bool {
	root.remove("name")
	list := root.remove("streams")
	s.list = list
	s.dropUnknown(root)
	switch {
	case list == nil && len(s.errors) > 0:
	case list == nil:
		s.fail(root, `"streams" is missing: add it, with one entry for each table. A file of shared settings runs only through one that "extends" it`)
	case root.member("streams") != nil:
		s.fail(root.member("streams"), `"streams" is given already: join the two`)
	case list.kind != kindObject || len(list.children) == 0:
		s.fail(list, "expected streams by name, not %s: write {orders: {httpUrl: /orders, primaryKey: id}}", describeEmpty(list))
	case len(list.children) > maxStreams:
		s.fail(list, "there are more than %d streams, the limit for a file: split it, and share its settings with \"extends\"", maxStreams)
	case root.size()*len(list.children) > maxValues:
		s.fail(list, "with a copy for each stream, the keys at the top make more than %d values, the limit for a file: move long ones to the streams that need them", maxValues)
	default:
		for _, own := range list.children {
			s.readStream(root, own)
		}
	}
	return len(s.errors) == 0
}

func describeEmpty(n *node) string {
	if n.kind == kindNull || n.kind == kindObject {
		return "nothing"
	}
	return n.describe()
}

// startKeys say what starts a job. A stream with "parent" or "after" is started by that, whatever starts the others.
var startKeys = []string{"schedule", "event", "after", "dependsOn"}

// longStream returns the keys of a stream, which may be written as its address alone: orders: /orders.
func longStream(written *node) *node {
	if written.kind != kindString {
		return written
	}
	keys := written.derive(kindObject, "")
	keys.add("httpUrl", written.clone())
	return keys
}

func (s *source) readStream(shared, written *node) {
	name, own := written.key, longStream(written)
	switch {
	case !PlainName().MatchString(name):
		s.fail(own, `%q cannot be a stream's name: use letters, digits, _ and -, and name the table with "table"`, clip(name))
	case s.stream(name) != nil:
		s.fail(own, "the stream %q is given already: keep one of the two", name)
	case own.kind != kindObject:
		s.fail(own, "expected the keys of a stream, not %s: write {httpUrl: /path, primaryKey: id}, indented under its name", describeEmpty(own))
	default:
		s.dropUnknown(own)
		s.refuseUnusedKeys(own)
		keys := shared.clone()
		keys.offset, keys.origin = own.offset, own
		if follows := cmp.Or(own.member("parent"), own.member("after")); follows != nil && follows.kind != kindNull {
			for _, key := range startKeys {
				keys.remove(key)
			}
		}
		keys.overlay(own)
		keys.children = slices.DeleteFunc(keys.children, func(c *node) bool { return c.kind == kindNull })
		s.streams = append(s.streams, &stream{name: name, keys: keys, jobName: nameIn(own, s.jobName(name)), ownRateLimit: own.member("rateLimit") != nil})
	}
}

// jobName leaves out a stream's name that only repeats the source's.
func (s *source) jobName(stream string) string {
	if stream == s.bareName {
		return s.name
	}
	return s.name + "." + stream
}

func (s *source) stream(name string) *stream {
	return collect.Find(s.streams, func(st *stream) bool { return st.name == name })
}

// dropUnknown removes comments from the top or from a stream, and refuses any other key that has no place in a job.
// A job file may carry the keys of other tools, but a source file is Ferry's alone.
func (s *source) dropUnknown(n *node) {
	n.children = slices.DeleteFunc(n.children, func(c *node) bool {
		if _, known := sectionOf(c.key); known {
			return false
		}
		if !commentKey().MatchString(c.key) && !strings.HasPrefix(c.key, "x-") && c.key != "$schema" {
			s.fail(c, "%s", explainUnknownInSource(c))
		}
		return true
	})
}

// otherNames has the keys of a source file for which people who know other tools write another word. See counterparts too.
var otherNames = map[string]string{"path": "httpUrl", "key": "primaryKey", "db": "database", "cron": "schedule", "resources": "streams", "tables": "streams"}

func explainUnknownInSource(n *node) string {
	all := shape{fields: slices.Concat(shapeOf(reflect.TypeFor[sourceKeys]()).fields, shapeOf(reflect.TypeFor[layerKeys]()).fields)}
	if _, atTop := all.keyed(n.key); atTop {
		return `"` + n.key + `" stands only at the top of the file: move it there`
	}
	for _, section := range sections {
		all.fields = append(all.fields, shapeOf(section.keys).fields...)
	}
	_, meant := all.nearest(n.key)
	switch other := cmp.Or(otherNames[fold(n.key)], counterparts[fold(n.key)]); {
	case n.key == "job":
		return `a file has "job" or "streams", not both: move the job to a file of its own`
	case other != "":
		meant = other
	case meant == "" && n.member("httpUrl") != nil:
		return `this looks like a stream: put it under "streams", indented like the others there`
	case meant == "" || meant == "job":
		return fmt.Sprintf("unknown key %q: remove it, or check that it is indented under the right key", clip(n.key))
	}
	return fmt.Sprintf("unknown key %q: did you mean %q?", clip(n.key), meant)
}

// ordered returns the streams so that each comes after its parent and the streams that it waits for.
func (s *source) ordered() []*stream {
	for _, st := range s.streams {
		s.findParent(st)
	}
	var ordered, path []*stream
	var visit func(st *stream)
	visit = func(st *stream) {
		if i := slices.Index(path, st); i >= 0 {
			s.fail(path[len(path)-1].keys, "streams follow one another in a circle, %s: remove one link", strings.Join(streamNames(append(path[i:], st)), " -> "))
			return
		}
		if slices.Contains(ordered, st) {
			return
		}
		path = append(path, st)
		for _, earlier := range st.follows {
			visit(earlier)
		}
		path, ordered = path[:len(path)-1], append(ordered, st)
	}
	for _, st := range s.streams {
		s.nameUpstreamJobs(st)
	}
	for _, st := range s.streams {
		visit(st)
	}
	return ordered
}

func streamNames(streams []*stream) []string {
	return collect.Map(streams, func(st *stream) string { return st.name })
}

// nameUpstreamJobs lets "after" and "dependsOn" name the file's other streams.
func (s *source) nameUpstreamJobs(st *stream) {
	for _, name := range slices.Concat(st.keys.member("after").elements(), st.keys.member("dependsOn").elements()) {
		if other := s.stream(name.text); other != nil {
			name.text, st.follows = other.jobName, append(st.follows, other)
		}
	}
}
