package jobfile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"ferry/shared/base/datefmt"
	"ferry/shared/base/lazy"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/sink/mysql"
	"ferry/shared/source/sliced"
)

// sliceKeys make a reader's requests for each of many things.
type sliceKeys struct {
	ForEach *node       `key:"forEach" use:"later" doc:"Lists by name, such as {\"shop\": {\"sql\": \"SELECT id FROM shops\"}}. The requests are made for each combination of their rows. A list has values, sql or set, and may have where. A set may have changed, for only its new rows, and origin, the host of a field that is the whole httpUrl."`
	Window  *windowKeys `key:"window" doc:"Cuts time into a request for each step, as ${window.start} and ${window.end}."`
	As      string      `key:"as" doc:"A name by which children and columns take this request's fields, as ${orgs.id}."`
}

type listKeys struct {
	Values *node  `key:"values" is:"short" use:"json" doc:"A list of values or objects."`
	SQL    string `key:"sql" use:"sql" doc:"A query on the writer's database."`
	Set    string `key:"set" use:"text" doc:"The name of a parameter set."`
	Where  string `key:"where" use:"text" doc:"A condition on a row's fields."`

	Origin  string `key:"origin" use:"url" doc:"For a set with a field that is the whole httpUrl, the host that it must be on."`
	Changed bool   `key:"changed" doc:"Of a set, only the rows that are new since this job last succeeded."`
}

type windowKeys struct {
	From       string `key:"from" use:"text" doc:"Where the first window starts."`
	To         string `key:"to" use:"text" doc:"Where the last ends. Default: the run's time."`
	Step       string `key:"step" is:"required" doc:"The length of one, such as 6h, 30d or 1mo."`
	Format     string `key:"format" doc:"How their ends are written: seconds, millis, micros or a Java date pattern. Default: as 2027-01-31T00:00:00Z."`
	End        string `key:"end" enum:"exclusive|inclusive" doc:"Whether the API includes a window's end. Default: exclusive."`
	MaxRecords int64  `key:"maxRecords" doc:"The most that the API gives for one request and its pages."`
}

type childKeys struct {
	URL     string     `key:"httpUrl,url" is:"required" use:"url" doc:"The address."`
	Method  string     `key:"requestType,method" enum:"GET|POST|PUT|PATCH" doc:"Default: GET."`
	Params  *node      `key:"requestParams" use:"json" doc:"The query of a GET, or else the body."`
	Header  []pairKeys `key:"requestHeader" use:"header" doc:"Headers. Default: those of its parent's request."`
	Format  job.Format `key:"resultType" enum:"json|jsonl=ndjson=jsonlines|xml|csv|text" doc:"How replies are written. Default: json."`
	Records job.Path   `key:"resultChannel" doc:"Where a reply keeps its records. Default: it is the record, or the list of them."`
	Where   string     `key:"where" use:"text" doc:"A condition that a parent must meet."`
	As      string     `key:"as" doc:"A name by which the children below and columns take this request's fields."`
	Child   *childKeys `key:"child" doc:"A request to make for each of this one's records."`
	replyKeys
}

const maxLevels = 16

// PlainName matches what may name a stream, a list or a request, and so stand in ${...} as it is.
var PlainName = lazy.Regexp(`^[\pL_][\pL\pN_-]*$`)

var reservedNames = []string{"parent", "window", "cursor", "event", "start", "poll", "param", "body", "response", "page", "offset", "pageSize", "pageCursor"}

// slices adds a reader's children, lists and windows.
func (p *parser) slices(r *job.Reader, keys *readerKeys) {
	var taken []string
	name := func(at *node, name string) string {
		_, isParam := p.params().values[name]
		switch {
		case name == "":
		case !PlainName().MatchString(name):
			p.fail(at, "%q cannot stand in ${...}: use letters, digits and underscores", clip(name))
		case isParam || slices.Contains(taken, name) || slices.Contains(reservedNames, name):
			p.fail(at, "${%s} already means something else in this job: choose another name", clip(name))
		}
		taken = append(taken, name)
		return name
	}
	if lists := keys.ForEach; lists != nil && lists.kind != kindObject {
		p.fail(lists, `expected lists by name, not %s: write {"shop": {"values": ["a", "b"]}}`, lists.describe())
	} else if lists != nil {
		for _, n := range lists.children {
			r.ForEach = append(r.ForEach, p.forEachList(name(n, n.key), n))
		}
	}
	r.As = name(p.at(&keys.As), keys.As)
	parent := &r.Endpoint
	for child := keys.Child; child != nil; child, parent = child.Child, parent.Child {
		if len(r.Levels()) == maxLevels {
			p.reject(child, "children are nested more than %d deep: split the job", maxLevels)
			break
		}
		parent.Child = &job.Endpoint{
			Request: p.request(child.Method, &child.URL, child.Header, child.Params),
			Format:  cmp.Or(child.Format, job.FormatJSON), Records: orNil(child.Records), Where: child.Where, As: name(p.at(&child.As), child.As),
		}
		if child.Header == nil {
			parent.Child.Request.Header = parent.Request.Header
		}
		p.replies(parent.Child, &child.replyKeys)
	}
	if keys.Window != nil {
		r.Window = p.window(keys.Window, keys.Incremental != nil)
	}
	linkToGrandparent(r, r.Columns)
	if r.Publish != nil {
		linkToGrandparent(r, r.Publish.Columns)
	}
}

// linkToGrandparent makes parent(parent.name) the same as ${parent.parent.name}, where the parent has one.
func linkToGrandparent(r *job.Reader, columns []job.Column) {
	for i := range columns {
		if c := &columns[i]; c.FromParent && c.Decode == nil && len(c.Path) > 0 && c.Path[0] == "parent" && len(r.Levels()) > 2 && r.Each == nil {
			c.Constant, c.Path, c.FromParent = new("${parent."+strings.Join(c.Path, ".")+"}"), nil, false
		}
	}
}

func (p *parser) forEachList(name string, n *node) job.List {
	keys := &listKeys{}
	if n.kind == kindArray {
		p.document(n, field{use: useJSON})
		keys.Values = n
	} else {
		p.decodeInto(keys, n)
	}
	list := job.List{Name: name, SQL: keys.SQL, Set: keys.Set, Where: keys.Where, Origin: keys.Origin, Changed: keys.Changed}
	if keys.Changed && keys.Set == "" {
		p.reject(&keys.Changed, `only a "set" tells which of its rows are new: remove this`)
	}
	if values := keys.Values; values != nil && (values.kind != kindArray || len(values.children) == 0) {
		p.fail(values, `expected a list of values, not %s: write ["a", "b"]`, values.describe())
	} else if values != nil {
		list.Values = values.json()
	}
	if count(list.Values != "", list.SQL != "", list.Set != "") != 1 && !p.failedWithin(n) {
		p.fail(n, `a list needs exactly one of "values", "sql" and "set": give one`)
	}
	return list
}

var calendarStep = lazy.Regexp(`^(\d{1,4})\s*(d|days?|w|weeks?|M|mo|months?|y|years?)$`)

func (p *parser) window(keys *windowKeys, incremental bool) *job.Window {
	w := &job.Window{From: keys.From, To: keys.To, Format: p.timeFormat(&keys.Format), Inclusive: keys.End == "inclusive", MaxRecords: keys.MaxRecords}
	if keys.From == "" && !incremental {
		p.reject(keys, `"from" is missing: add the time at which the first window starts, or make the job incremental`)
	}
	if match := calendarStep().FindStringSubmatch(strings.TrimSpace(keys.Step)); match != nil {
		n, _ := strconv.Atoi(match[1]) // It is at most four digits.
		w.Step = map[byte]job.Period{'d': {Days: n}, 'w': {Days: 7 * n}, 'M': {Months: n}, 'm': {Months: n}, 'y': {Months: 12 * n}}[match[2][0]]
	} else if d, err := datefmt.ParseDuration(keys.Step); err == nil && d >= time.Microsecond {
		w.Step.Duration = d
	}
	if w.Step == (job.Period{}) && keys.Step != "" {
		p.reject(&keys.Step, `%q is not a length of time: write a number and a unit, such as "15m", "6h", "30d" or "1mo"`, clip(keys.Step))
	}
	return w
}

// levelOf returns the level of the request that n is part of, with the columns as the last. It returns false for a
// node in which slices fill in nothing.
func (p *parser) levelOf(n *node) (level int, ok bool) {
	r, keys := &p.file.Job.Sync.Reader, p.reader
	for _, outside := range []any{&keys.ForEach, &keys.Window, &keys.Incremental} {
		if p.given(outside) && n.within(p.at(outside)) {
			return 0, false
		}
	}
	for child := keys.Child; child != nil && level < len(r.Levels())-1 && n.within(p.at(child)); child = child.Child {
		if level++; p.given(&child.Where) && n == p.at(&child.Where) {
			return 0, false
		}
	}
	for a := n; a != nil && level == 0; a = a.parent {
		if a.key == "column" && a.use != useJSON {
			return len(r.Levels()) - 1, true
		}
	}
	return level, true
}

// withListed gives the values of forEach that a node uses a stand-in. They may be part of a host or of a secret's name.
func (p *parser) withListed(set *param.Set, n *node) *param.Set {
	if p.reader == nil || p.reader.ForEach == nil || !n.within(p.spec.Job.Content[0].Reader.Parameter) {
		return set
	}
	listed := map[string]string{}
	if _, ok := p.levelOf(n); ok {
		for _, name := range set.Uses(n.text, n.key).Names {
			if sliced.IsListed(&p.file.Job.Sync.Reader, name) {
				listed[name] = dummyValue
			}
		}
	}
	return set.WithListed(listed)
}

// checkSlices refuses what slices and cursors cannot do with a job's writer.
func (p *parser) checkSlices(s *job.Sync, set *param.Set) {
	table, layout := s.Writer.MySQL, sliced.NewLayout(&s.Reader, set)
	if table == nil && slices.ContainsFunc(s.Reader.ForEach, func(l job.List) bool { return l.SQL != "" }) {
		p.reject(&p.reader.ForEach, `a query runs on the writer's database, and this job writes to none: use a mysqlwriter, or list the "values"`)
	}
	const lossy = `each run would replace the whole table with just the records that have changed: `
	if table != nil && slices.ContainsFunc(s.Reader.ForEach, func(l job.List) bool { return l.Changed }) &&
		(table.Swap && len(table.PostSQL) == 0 || mysql.Empties(*table, set.Show)) {
		p.reject(&p.reader.ForEach, `with "changed", `+lossy+`write in update mode, or remove "changed"`)
	}
	if !layout.UsesCursor() {
		return
	}
	switch at := p.at(&p.reader.Incremental); {
	case s.Reader.ForEach != nil && sliced.UsesCursorElsewhere(s, set):
		p.fail(at, `each row of forEach has its own cursor, so ${cursor} can stand only in the request: remove it from the SQL and the columns`)
	case table == nil:
	case table.Swap && len(table.PostSQL) == 0: // With postSql the table may be a staging one, whose rows go on to another.
		p.fail(at, `with "swap", `+lossy+`remove "swap" and write in update mode, or remove this`)
	case mysql.Empties(*table, set.Show):
		p.fail(at, `preSql empties the table, so `+lossy+`remove that statement and write in update mode, or remove this`)
	}
}
