package jobfile

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/lazy"
)

// streamOnlyKeys are the words that a source file adds. Like those of a job, each may stand at the top or in a stream.
type streamOnlyKeys struct {
	BaseURL      string      `key:"baseUrl" use:"verbatim" doc:"What an httpUrl that is only a path is added to."`
	Database     *node       `key:"database" use:"later" doc:"The keys of the writer, such as jdbcUrl, username and password, or the JDBC URL alone."`
	Parent       *parentKeys `key:"parent" doc:"The stream for each of whose records this one makes its request."`
	Columns      *node       `key:"columns" use:"later" doc:"By the name of each column, the field that fills it. Default: every field."`
	TransformSQL *node       `key:"transformSql" use:"later" doc:"A SELECT from the stream's name, with one value for each of columns."`
	Transformer  *node       `key:"transformer" use:"later" doc:"A list of DataX transformers."`
	RunTimeout   *node       `key:"runTimeout" use:"later" doc:"The job's timeout, since here timeout is the reader's."`
	Setting      *node       `key:"setting" use:"later" doc:"The keys of a job's setting, which may also stand alone."`
}

// section is a part of a job that takes keys from a stream.
type section struct {
	name string
	keys reflect.Type
}

// sections are searched in order, so that timeout and ca are the reader's. Since a key finds its
// section by its declaration, a key that is added to jobs works in source files too.
var sections = []section{
	{"stream", reflect.TypeFor[streamOnlyKeys]()},
	{"reader", reflect.TypeFor[dataXKeys]()},
	{"writer", reflect.TypeFor[mysqlKeys]()},
	{"setting", reflect.TypeFor[settingKeys]()},
	{"top", reflect.TypeFor[fileKeys]()},
}

// notInSources are the keys of a job that a source file has no use for.
var notInSources = []string{"job", "source", "connection", "restore", "extends", "environments"}

func sectionOf(key string) (section, bool) {
	i := slices.IndexFunc(sections, func(s section) bool {
		_, declared := shapeOf(s.keys).keyed(key)
		return declared
	})
	if i < 0 || slices.Contains(notInSources, key) {
		return section{}, false
	}
	return sections[i], true
}

// usualSpelling returns the first of a key's spellings.
func usualSpelling(key string) string {
	if section, ok := sectionOf(key); ok {
		f, _ := shapeOf(section.keys).keyed(key)
		return f.keys[0]
	}
	return key
}

// stream is one table of a source.
type stream struct {
	name, jobName string
	keys          *node // Its own over those that all streams share. They are copies, and go into its job.
	ownRateLimit  bool

	parent     *stream
	link       parentKeys
	linkAt     *node
	usesParent bool
	follows    []*stream // Those that must run before it.

	fieldsForChildren   []childField // What the streams below it use of its records and of those above.
	listMustBeWhole     bool         // A stream below it removes the rows of a parent that is not listed, so the list must be whole.
	hasChangedOnlyChild bool         // A child visits only the records that have changed.

	file *File
}

// take removes a key in any of its spellings and returns its value, or nil.
func (st *stream) take(key string) *node {
	if n := withSpelling(st.keys, key); n != nil {
		return st.keys.remove(n.key)
	}
	return nil
}

func withSpelling(object *node, key string) *node {
	return collect.Find(object.children, func(c *node) bool { return usualSpelling(c.key) == key })
}

// jobTree returns the DataX job that a stream stands for, or nil if it has reported why there is none.
func (s *source) jobTree(st *stream) *node {
	at, known := st.keys, len(s.errors)
	top := at.derive(kindObject, "")
	top.add("name", cmp.Or(st.take("name"), at).newText(st.jobName))
	top.add("source", at.newText(s.name))
	if timeout := st.take("runTimeout"); timeout != nil {
		top.add("timeout", timeout)
	}
	database := s.database(st)
	if len(s.errors) > known {
		return nil
	}
	if at.member("sql") != nil || at.member("function") != nil {
		s.fillOtherWork(st, top, database)
	} else {
		s.fillSync(st, top, database)
	}
	if len(s.errors) > known {
		return nil
	}
	return top
}

// database returns the writer's keys that are given under "database", and not beside it too.
func (s *source) database(st *stream) *node {
	keys := st.keys.derive(kindObject, "")
	switch given := st.take("database"); {
	case given == nil:
	case given.kind == kindString:
		keys.add("jdbcUrl", given)
	case given.kind == kindObject:
		for _, key := range given.children {
			if _, known := shapeOf(reflect.TypeFor[mysqlKeys]()).keyed(key.key); !known && !commentKey().MatchString(key.key) {
				s.fail(key, "unknown key %q: a database has jdbcUrl, such as jdbc:mysql://host:3306/name, username and password", clip(key.key))
			} else if own := withSpelling(st.keys, usualSpelling(key.key)); own == nil || !goesTo(own, "writer") {
				keys.add(key.key, key)
			}
		}
	default:
		s.fail(given, "expected an object, not %s: write {jdbcUrl: ..., username: ..., password: ...}", given.describe())
	}
	return keys
}

// databaseHas reports whether the value of "database" gives a key of the writer.
func databaseHas(database *node, key string) bool {
	return database.kind == kindString && key == "jdbcUrl" || withSpelling(database, usualSpelling(key)) != nil
}

func goesTo(key *node, name string) bool {
	section, _ := sectionOf(key.key)
	return section.name == name
}

// refuseUnusedKeys refuses the keys that are written in a stream of SQL or a function, and that only a stream of records has.
func (s *source) refuseUnusedKeys(own *node) {
	work := cmp.Or(own.member("sql"), own.member("function"))
	if work == nil {
		return
	}
	for _, key := range own.children {
		_, ofSQL := shapeOf(reflect.TypeFor[sqlKeys]()).keyed(key.key)
		switch {
		case key.kind == kindNull, goesTo(key, "top"), key.key == "runTimeout", key.key == "database", ofSQL && goesTo(key, "writer"):
		case key.key == "timeout":
			s.fail(key, `in a source this is the timeout of a request, and this stream makes none: write "runTimeout"`)
		case key.key == "parent":
			s.fail(key, `a stream with %q visits no records: write "after" to run it once another has run`, work.key)
		default:
			s.fail(key, "%q has no effect in a stream with %q: remove it", key.key, work.key)
		}
	}
}

// fillOtherWork makes a job of a stream that runs SQL or a function, such as after the others. It needs none of their requests.
func (s *source) fillOtherWork(st *stream, top, database *node) {
	for _, key := range st.keys.children {
		switch section, _ := sectionOf(key.key); section.name {
		case "top":
			top.add(key.key, key)
		case "writer":
			database.add(key.key, key)
		}
	}
	sql := top.member("sql")
	if sql == nil {
		return
	}
	if sql.kind != kindObject {
		statements := top.remove("sql")
		sql = top.add("sql", statements.derive(kindObject, ""))
		sql.add("statements", statements)
	}
	for _, key := range database.children {
		if _, ok := shapeOf(reflect.TypeFor[sqlKeys]()).keyed(key.key); ok {
			sql.setDefault(key.key, key)
		}
	}
}

func (s *source) fillSync(st *stream, top, writer *node) {
	at := st.keys
	reader, setting := at.derive(kindObject, ""), cmp.Or(st.take("setting"), at.derive(kindObject, ""))
	base, columns, sql, transformer := st.take("baseUrl"), st.take("columns"), st.take("transformSql"), st.take("transformer")
	for _, key := range at.children {
		switch section, _ := sectionOf(key.key); section.name {
		case "reader":
			reader.add(key.key, key)
		case "writer":
			writer.add(key.key, key)
		case "setting":
			setting.add(key.key, key)
		case "top":
			top.add(key.key, key)
		default:
			s.fail(key, "%q is given already: keep one of the two", key.key)
		}
	}
	s.completeReader(st, reader, base)
	s.completeWriter(st, writer)
	s.mapColumns(st, columns, reader, writer)
	s.publishForChildren(st, reader, writer)

	job := top.object("job")
	job.add("setting", setting)
	content := job.add("content", at.derive(kindArray, "")).add("", at.derive(kindObject, ""))
	for _, plugin := range []struct {
		key, name string
		parameter *node
	}{{"reader", "httpreader", reader}, {"writer", "mysqlwriter", writer}} {
		content.object(plugin.key).add("name", at.newText(plugin.name))
		content.object(plugin.key).add("parameter", plugin.parameter)
	}
	if transformer != nil {
		content.add("transformer", transformer)
	}
	if sql != nil {
		content.add("transformer", sql.derive(kindObject, "")).add("transformSql", sql)
		content.object("reader").add("table", sql.newText(st.name))
	}
}

func (s *source) completeReader(st *stream, reader, base *node) {
	if reader.member("httpUrl") == nil {
		s.fail(reader, `"httpUrl" is missing: add the path or the address of this stream's list`)
	}
	if base != nil && base.kind != kindString {
		s.fail(base, "expected a web address, not %s: write one such as https://api.example.com/v1", base.describe())
	}
	s.joinAddresses(reader, base)
	keepOnParentsHost(st, reader)
	if paging := reader.member("pagination"); paging != nil && slices.Contains([]string{"none", "false"}, paging.text) {
		reader.remove("pagination")
	}
	// Deployed streams run side by side, and a limit at the top is meant for the API.
	if limit := reader.member("rateLimit"); limit != nil && !st.ownRateLimit {
		if limit.scalar() {
			perSecond := reader.remove("rateLimit")
			limit = reader.add("rateLimit", perSecond.derive(kindObject, ""))
			limit.add("perSecond", perSecond)
		}
		limit.setDefault("name", limit.newText(s.name))
	}
}

var wholeAddress = lazy.Regexp(`^(\$|[a-zA-Z][\w+.-]*://)`)

// joinAddresses puts base before each address in the reader that is only a path: its own, a child's, a login's.
func (s *source) joinAddresses(object, base *node) {
	for _, n := range object.children {
		path := strings.TrimSpace(n.text)
		switch {
		case slices.Contains(namedByUser, n.key), n.key == "wsHeader", n.key == "soapHeader", n.key == "tokenParams":
		case n.kind == kindObject:
			s.joinAddresses(n, base)
		case n.kind != kindString || !slices.Contains([]string{"httpUrl", "url", "tokenUrl"}, n.key) || wholeAddress().MatchString(path):
		case base == nil:
			s.fail(n, `this is only a path: add "baseUrl" at the top, or write the whole address`)
		default:
			n.text = joinAddress(strings.TrimSpace(base.text), path)
		}
	}
}

func joinAddress(base, path string) string {
	base, query, hasQuery := strings.Cut(base, "?")
	if path != "" && path[0] != '?' {
		base, path = strings.TrimRight(base, "/"), "/"+strings.TrimLeft(path, "/")
	}
	switch {
	case hasQuery && strings.Contains(path, "?"):
		path += "&" + query
	case hasQuery:
		path += "?" + query
	}
	return base + path
}

// completeWriter adds the defaults: a table of the stream's name, which is created and upserted.
func (s *source) completeWriter(st *stream, writer *node) {
	at := st.keys
	if writer.member("jdbcUrl") == nil {
		s.fail(s.list.clone(), `the database is missing: add "database" at the top, with jdbcUrl, username and password`)
	}
	writer.setDefault("table", at.newText(st.name))
	writer.setDefault("createTable", at.newBool(true))
	hasKey := withSpelling(writer, "primaryKey") != nil
	switch {
	case withSpelling(writer, "writeMode") != nil:
	case hasKey || !isTrue(writer.member("createTable")):
		writer.add("writeMode", at.newText("update"))
	case !isTrue(writer.member("swap")):
		s.fail(writer, `"primaryKey" is missing: add the columns that identify a record or, if none do, "swap": true to replace all rows in each run`)
	}
}

// isTrue is true too of a value that only a parameter settles.
func isTrue(n *node) bool {
	value := true
	if n != nil {
		_ = setScalar(reflect.ValueOf(&value).Elem(), n.text, field{}) // Decoding the job reports it.
	}
	return n != nil && value
}
