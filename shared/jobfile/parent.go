package jobfile

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"ferry/shared/base/lazy"
	"ferry/shared/data/transform"
	"ferry/shared/job"
)

// A stream with children stores the fields that they use as a parameter set named after its job. Each child runs
// after it, and makes its request for each row of that set. So a list is fetched once, however many hang from it.

type parentKeys struct {
	Stream  string `key:"stream" is:"required,short" use:"verbatim" doc:"Its name."`
	Where   string `key:"where" use:"verbatim" doc:"An expression, as in transformSql, that picks its records."`
	Changed bool   `key:"changed" doc:"Visits only the records of an incremental parent that have changed since this stream last succeeded."`
}

// childField is a column of the set that a stream stores for its children.
type childField struct {
	name      string // A path into its records or, if inherited, a stream above it and a path into that one's.
	inherited bool
	usedAt    *node
}

func (s *source) findParent(st *stream) {
	given := st.take("parent")
	if given == nil {
		return
	}
	p := s.newParser(st.keys, Options{})
	p.decodeInto(&st.link, given)
	p.errors = append(p.errors, p.warnings...) // Of unknown keys.
	p.warnings = nil
	parent := s.stream(st.link.Stream)
	switch {
	case len(p.errors) > 0:
	case parent == nil:
		names := streamNames(s.streams)
		p.reject(&st.link.Stream, "there is no stream %q: use %s", clip(st.link.Stream), clip(oneOf(names)))
	case parent.keys.member("sql") != nil || parent.keys.member("function") != nil:
		p.reject(&st.link.Stream, `%s reads no records: use "after" to run once it has`, parent.name)
	case st.link.Changed && parent.keys.member("incremental") == nil:
		p.reject(&st.link.Changed, `nothing tells which records of %s have changed: give it "incremental", or remove this`, parent.name)
	default:
		st.parent, st.follows = parent, append(st.follows, parent)
		parent.hasChangedOnlyChild = parent.hasChangedOnlyChild || st.link.Changed
		st.linkAt = given
	}
	s.include(&p.report)
}

// linkToParent makes a stream visit the rows of its parent's set, and notes the fields that those must have.
// The streams below st have been linked already.
func (s *source) linkToParent(st *stream) {
	for n := range st.keys.all() {
		if function, path := splitCall(n.text); function == "parent" && st.parentIsStream() && n.parent.key != "requestParams" && n.key != "path" {
			n.text = "${parent." + strings.TrimSpace(path) + "}" // As a job's column names a field of its parent.
		}
		if n.kind == kindString {
			n.text = s.throughParent(st, n, n.text)
		}
	}
	if st.parent == nil {
		return
	}
	at, database := st.linkAt, st.keys.member("database")
	if st.listMustBeWhole || cmp.Or(st.keys.member("deletes"), database.member("deletes")) != nil || isTrue(cmp.Or(st.keys.member("swap"), database.member("swap"))) {
		st.parent.listMustBeWhole = true
	}
	for _, field := range st.fieldsForChildren {
		if field.inherited {
			s.throughParent(st, field.usedAt, "${"+field.name+"}")
		}
	}
	list := st.keys.object("forEach").add(st.parent.name, at.derive(kindObject, ""))
	list.add("set", at.newText(st.parent.jobName))
	if st.link.Changed {
		list.add("changed", at.newBool(true))
	}
	if where := at.member("where"); where != nil {
		list.add("where", where)
		for _, path := range fieldsInCondition(where.text) {
			above := s.stream(path[0])
			s.addFieldForChildren(st.parent, childField{name: strings.Join(path, "."), inherited: len(path) > 1 && st.parent.isBelow(above), usedAt: where})
		}
	}
	if !st.usesParent {
		s.fail(at, "nothing in this stream uses its parent, so each record would cause the same request: put a field such as ${%s.id} in it", st.parent.name)
	}
	if st.keys.member("schedule") == nil && st.keys.member("event") == nil {
		list := st.list("after")
		list.children = slices.DeleteFunc(list.children, func(name *node) bool { return name.text == st.parent.jobName })
		list.add("", at.newText(st.parent.jobName))
	}
	// The list of an incremental stream still has the records that were deleted since its last full read.
	if st.parent.remembersRecords() {
		gone := st.list("onReply").add("", at.derive(kindObject, ""))
		statuses := gone.add("status", at.derive(kindArray, ""))
		statuses.add("", at.derive(kindNumber, "404"))
		statuses.add("", at.derive(kindNumber, "410"))
		gone.add("then", at.newText("skip"))
	}
}

// list makes the value of a key a list, which holds what was given, and returns it.
func (st *stream) list(key string) *node {
	given := st.take(key)
	list := st.keys.add(key, cmp.Or(given, st.linkAt).derive(kindArray, ""))
	for _, element := range slices.Clone(given.elements()) {
		list.add("", element)
	}
	return list
}

// keepOnParentsHost lets a field of the parent be a stream's whole address, as long as it is on the parent's own host.
func keepOnParentsHost(st *stream, reader *node) {
	address := reader.member("httpUrl")
	if st.parent == nil || st.parent.file == nil || address == nil || !strings.HasPrefix(strings.TrimSpace(address.text), "${"+st.parent.name+".") {
		return
	}
	if above := st.parent.file.Job.Sync; above != nil {
		reader.member("forEach").object(st.parent.name).add("origin", address.newText(job.BeforePath(above.Reader.HomeURL())))
	}
}

var placeholder = lazy.Regexp(`\$\{[^}]*\}|\$\[[^\]]*\]`)

// fieldsInCondition returns none for a condition that is wrong, which reading the job reports.
func fieldsInCondition(text string) []job.Path {
	condition, err := transform.CompileCondition(placeholder().ReplaceAllString(text, dummyValue), transform.Options{Zone: time.UTC, Now: anyTime})
	if err != nil {
		return nil
	}
	return condition.Fields()
}

// remembersRecords reports whether a run reads only some of the stream's records, so that its set keeps the others.
func (st *stream) remembersRecords() bool {
	return st.keys.member("incremental") != nil || st.link.Changed
}

var scopedField = lazy.Regexp(`\$?\$\{\s*((?:number|path):)?([\pL_][\pL\pN_-]*?)(?:\.|->)([^${}]+?)\s*\}`)

// throughParent rewrites each ${stream.field} in the text of n as a column of the parent's set.
func (s *source) throughParent(st *stream, n *node, text string) string {
	return scopedField().ReplaceAllStringFunc(text, func(written string) string {
		match := scopedField().FindStringSubmatch(written)
		prefix, scope, path := match[1], match[2], match[3]
		owner := s.stream(scope)
		if scope == "parent" && st.parentIsStream() {
			for owner = st.parent; owner.parent != nil && strings.HasPrefix(path, "parent."); owner = owner.parent {
				path = strings.TrimPrefix(path, "parent.")
			}
		}
		switch {
		case owner == nil, strings.HasPrefix(written, "$$"):
			return written
		case owner == st.parent:
			s.addFieldForChildren(st.parent, childField{name: path, usedAt: n})
		case st.isBelow(owner):
			path = owner.name + "." + path
			s.addFieldForChildren(st.parent, childField{name: path, inherited: true, usedAt: n})
		default:
			if st.keys.member("forEach").member(scope) == nil && st.keys.member("params").member(scope+"."+path) == nil && !n.within(st.keys.member("params")) &&
				!slices.Contains([]string{"event", "window", "start", "poll", "parent"}, scope) {
				s.fail(n, `${%s.%s} has a value only in the streams below %[1]s: give this one a "parent" that leads there`, scope, clip(path))
			}
			return written
		}
		st.usesParent = true
		return "${" + prefix + st.parent.name + "." + path + "}"
	})
}

// parentIsStream reports whether ${parent.x} means a field of the parent stream, and not one of the stream's own request.
func (st *stream) parentIsStream() bool {
	return st.parent != nil && st.keys.member("child") == nil && st.keys.member("each") == nil
}

func (st *stream) isBelow(other *stream) bool {
	return st.parent != nil && (st.parent == other || st.parent.isBelow(other))
}

func (s *source) addFieldForChildren(st *stream, field childField) {
	i := slices.IndexFunc(st.fieldsForChildren, func(f childField) bool { return f.name == field.name })
	if i < 0 {
		st.fieldsForChildren = append(st.fieldsForChildren, field)
	} else if st.fieldsForChildren[i].inherited != field.inherited {
		s.fail(field.usedAt, "%s is used both as a field of %s and as one of a stream above it: rename that stream", clip(field.name), st.name)
	}
}

// publishForChildren has a stream store the set that its children visit.
func (s *source) publishForChildren(st *stream, reader, writer *node) {
	if st.fieldsForChildren == nil {
		return
	}
	if own := reader.member("redisParamsConfig"); own != nil {
		s.fail(own, "a stream with children stores its records for them, and can store no second set: remove this")
		return
	}
	at := st.keys
	publish := reader.object("redisParamsConfig")
	publish.add("isEnable", at.newBool(true))
	publish.add("paramsKey", at.newText(st.jobName))
	columns := publish.add("column", at.derive(kindArray, ""))
	add := func(column *node) string {
		name := cmp.Or(column.member("name"), column).text
		if !slices.ContainsFunc(columns.children, func(c *node) bool { return cmp.Or(c.member("name"), c).text == name }) {
			columns.add("", column)
		}
		return name
	}
	// Sorted, so that the order of the streams in the file is no part of this job.
	for _, field := range slices.SortedFunc(slices.Values(st.fieldsForChildren), func(a, b childField) int { return cmp.Compare(a.name, b.name) }) {
		column := field.usedAt.newText(field.name)
		if field.inherited {
			column = field.usedAt.derive(kindObject, "")
			column.add("name", field.usedAt.newText(field.name))
			column.add("value", field.usedAt.newText(s.throughParent(st, field.usedAt, "${"+field.name+"}")))
		}
		add(column)
	}
	if !st.remembersRecords() && !st.listMustBeWhole {
		return
	}
	key := publish.add("key", at.derive(kindArray, ""))
	for _, name := range withSpelling(writer, "primaryKey").elements() {
		key.add("", name.newText(add(fieldOf(name, reader, writer))))
	}
	if len(key.children) == 0 {
		for _, column := range columns.children {
			key.add("", at.newText(cmp.Or(column.member("name"), column).text))
		}
	}
	if field := reader.member("incremental").member("field"); st.hasChangedOnlyChild && field != nil {
		add(field.clone())
	}
}
