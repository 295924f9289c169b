package infer

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"ferry/shared/base/collect"
	"ferry/shared/base/lazy"
	"ferry/shared/base/secret"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/jobfile"
)

// file writes a source with this one stream.
func (f findings) file(asYAML bool, input *userInput) string {
	head := append([]string{"Drafted by ferry init from a sample of the API. The comments say what was guessed."}, input.variableNotes(f.redactor)...)
	return render(asYAML, head, append(sharedMembers(f.name, input.database), nested("streams", f.stream(f.name, nil)).withComments(scheduleNote(asYAML)))...)
}

func (in *userInput) variableNotes(redactor *secret.Redactor) []string {
	return collect.Map(in.variables, func(v Variable) string { return safeLine(redactor, fmt.Sprintf("Set %s to %s.", v.Name, v.Meaning)) })
}

func scheduleNote(asYAML bool) string {
	if asYAML {
		return `To run it every night, add schedule: {cron: "0 2 * * *"}`
	}
	return `To run it every night, add "schedule": { "cron": "0 2 * * *" },`
}

// sharedMembers are at the top of every drafted source.
func sharedMembers(name string, db job.Database) []member {
	return []member{
		text("name", name),
		inline("database", databaseMembers(db)...),
		text("timeZone", "UTC").withComments("Times with an offset are stored in this zone."),
		inline("errorLimit", raw("record", "0")).
			withComments("A record that does not fit its columns fails the run, and ferry dirty shows it. Raise this to go on without it."),
	}
}

// streamName returns a name like the wanted one that a stream may have.
func streamName(wanted string) string {
	return collect.Find([]string{wanted, record.SnakeCase(wanted), "records"}, jobfile.PlainName().MatchString)
}

// stream writes the stream. Its job has jobName, unless that is empty. Inherited has the members that undo
// keys at the top of the source, which go in wherever the stream has no such key itself.
func (f findings) stream(jobName string, inherited []member) member {
	name, t := streamName(f.name), f.table
	var keys []member
	if name != jobName {
		keys = append(keys, text("name", jobName))
	}
	keys = append(keys, f.request()...)
	keys = append(keys, text("resultChannel", literal(spell(f.endpoint.Records))).withComments(f.line(f.records)))
	notes := collect.Map(append([]string{f.paging.reason, f.paging.blocker}, f.paging.warnings...), f.line)
	if paging := f.paging.member(); paging.key != "" {
		keys, notes = append(keys, paging.withComments(notes...)), nil
	}
	if t.name != name {
		keys = append(keys, text("table", t.name))
	}
	keys = append(keys, keyMember(t.key).withComments(append(notes, f.line(t.describeKey()), f.proposeDeletes())...))
	for _, m := range inherited {
		if !slices.ContainsFunc(keys, func(own member) bool { return own.key == m.key }) {
			keys = append(keys, m)
		}
	}
	var columns []member
	for i, c := range t.columns {
		var path member
		if spelt := literal(spell(c.path)); spelt != c.name {
			path = text("path", spelt)
		}
		columns = append(columns, inline(c.name, path, text("type", t.types[i].Type)))
	}
	return nested(name, append(keys, nested("columns", columns...).withComments(append([]string{t.describeColumns()}, t.warnings...)...))...)
}

func keyMember(key []string) member {
	if key == nil {
		return raw("swap", "true")
	}
	return raw("primaryKey", list(key))
}

// proposeDeletes only proposes, since a sample cannot show whether the API lists old records for ever.
func (f findings) proposeDeletes() string {
	request := f.endpoint.Request
	if f.table.key == nil || f.paging.blocker != "" || followsTime().MatchString(request.URL+string(request.Params)) {
		return ""
	}
	return `Deletes: rows stay when their records leave the API. If this request lists all that exist, add "deletes": "remove".`
}

// followsTime matches a request that covers a period.
var followsTime = lazy.Regexp(`\$\[|\$\{[\w.]*(date|time)|\d{4}-\d\d-\d\d`)

func requestMembers(r job.Request, kind string) []member {
	members := []member{text("httpUrl", r.URL)}
	if kind != http.MethodGet {
		members = append(members, text("requestType", kind))
	}
	header := collect.Map(r.Header, func(h job.Pair) member { return raw(h.Name, quote(h.Value)) })
	return append(members, inline("requestHeader", header...), raw("requestParams", gjson.Get(string(r.Params), "@ugly").Raw))
}

func databaseMembers(db job.Database) []member {
	return []member{text("jdbcUrl", db.URL), text("username", db.Username), text("password", db.Password)}
}

// request writes the keys that say what to ask for, and how to read the reply.
func (f findings) request() []member {
	e := f.endpoint
	var members []member
	if e.SOAP != nil {
		members = append(requestMembers(e.Request, "webservice"), text("wsMethod", literal(e.SOAP.Method)))
	} else if members = requestMembers(e.Request, e.Request.Method); e.Format != job.FormatJSON {
		members = append(members, text("resultType", string(e.Format)))
	}
	if e.NamesPath != nil {
		members = append(members, text("namesPath", literal(spell(e.NamesPath))))
	} else if e.Layout != "" {
		members = append(members, text("resultLayout", string(e.Layout)))
	}
	return members
}

// member writes the paging, or a value that keeps the job from running if there is some that was not found.
func (g pagingGuess) member() member {
	switch {
	case g.unreachable:
		return inline("pagination", text("type", "TODO"))
	case g.paging == nil:
		return member{}
	}
	return pagination(g.paging)
}

func pagination(p *job.Paging) member {
	path := func(key string, path job.Path) member {
		if path == nil {
			return member{}
		}
		return text(key, literal(spell(path)))
	}
	param, next, header := "cursorParam", "cursorPath", "cursorHeader"
	switch p.Kind {
	case job.PagingPage, job.PagingOffset:
		param = string(p.Kind) + "Param"
	case job.PagingLink:
		next, header = "nextPath", "nextHeader"
	default:
	}
	members := []member{text("type", string(p.Kind)), text(param, literal(paramName(p.Param))), path(next, p.NextPath), path("recordPath", p.KeyPath)}
	members = append(members, text(header, literal(p.NextHeader)))
	if p.First != nil {
		members = append(members, raw("start", strconv.FormatInt(*p.First, 10)))
	}
	if p.InQuery {
		members = append(members, text("in", "query"))
	}
	if p.SizeParam != nil {
		members = append(members, text("sizeParam", literal(paramName(p.SizeParam))), raw("size", strconv.Itoa(p.Size)))
	}
	return inline("pagination", append(members,
		path("totalPath", p.TotalPath), path("pagesPath", p.PagesPath), path("hasMorePath", p.HasMorePath), path("isLastPath", p.IsLastPath))...)
}

func paramName(parameter job.Path) string { return strings.Join(parameter, "->") }
