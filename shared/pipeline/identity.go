package pipeline

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"ferry/shared/base/collect"
	"ferry/shared/base/lazy"
	"ferry/shared/base/secret"
	"ferry/shared/data/state"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/sink/mysqlconn"
	"ferry/shared/source/sliced"
)

// A cursor is true of what was asked and where it was written. This file says when two runs are the same in that.

var (
	sizeName = lazy.Regexp(`(?i)(^[_$]?|[.\[]|(page|paging|batch|fetch|results?|rows?|records?|sysparm)[_-]?)(limit|size|count|top|first|rows)\]?$|` +
		`(per[_-]?page|max[_-]?results|max[_-]?records)\]?$`)
	boundName = lazy.Regexp(`(?i)until|till|before|(^|[^a-z])(end|to|max|lte?)([^a-z]|date|time|$)|(?-i:[a-z](End|To|Max)($|[A-Z]))`)
	rangeText = lazy.Regexp(`(?i)<|\sl[te]\s|\sto\s|\.\.|between|before|until`)
	whereWord = lazy.Regexp(`(?is)\bwhere\b.*`)
	randomEnd = lazy.Regexp(`\.(generated-)?[a-z2-7]{10}$`) // Of a secret that a deployment has named.
	userInfo  = lazy.Regexp(`://[^/]*@`)
)

// asked is everything that decides which records a job loads, by name. Credentials and the sizes of pages are no part of it.
type asked map[string]string

func askedBy(s *job.Sync, params *param.Set) asked {
	r, a := &s.Reader, asked{}
	if a["each"] = fmt.Sprint(r.Each); r.Incremental != nil {
		a["field"] = fmt.Sprint(r.Incremental.Field)
	}
	for i, level := range r.Levels() {
		request := level.Request
		request.URL = userInfo().ReplaceAllString(reveal(params, "", request.URL), "://")
		fields := param.Fields(request)
		if level.Export != nil {
			fields = append(fields, param.Fields(level.Export.Result)...)
		}
		if poll := r.Poll; poll != nil && i == 0 {
			for _, entry := range slices.Concat(poll.Header, poll.Query, poll.Body) {
				fields = append(fields, job.Pair{Name: entry.Name, Value: entry.Value})
			}
		}
		for _, field := range fields {
			value := reveal(params, field.Name, field.Value)
			isCredential := secret.IsCredentialName(field.Name) && (strings.Contains(value, hidden) || !secret.IsLikelyFilter(field.Name, value))
			if !isCredential && !isPaging(level.Paging, field.Name, value) {
				a[fmt.Sprint(i, ":", field.Name)] += value + "\x00"
			}
		}
		a[fmt.Sprint(i, " records")] = fmt.Sprint(request.Method, level.Records, params.Show(level.Where))
		if level.SOAP != nil {
			a[fmt.Sprint(i, " operation")] = params.Show(level.SOAP.Method)
		}
	}
	a["filter"] = params.Show(whereWord().FindString(s.Transform.SQL))
	for _, step := range s.Transform.Steps {
		if step.Name == "dx_filter" {
			a["filter"] += params.Show(fmt.Sprint(step))
		}
	}
	if r.Publish != nil {
		a["set"] = params.Show(r.Publish.Name) + fmt.Sprint(job.ColumnNames(r.Publish.Columns))
	}
	return a
}

// coveredBy adds what bounds a full read, though a cursor holds whatever it is.
func coveredBy(s *job.Sync, params *param.Set) asked {
	a := askedBy(s, params)
	for _, list := range s.Reader.ForEach {
		a["list "+list.Name] = params.Show(fmt.Sprint(string(list.Values), list.SQL, list.Set, list.Where))
	}
	if spec := s.Reader.Incremental; spec != nil {
		a["start"] = params.Show(spec.Start)
	}
	return a
}

func isPaging(p *job.Paging, name, value string) bool {
	named := func(path job.Path) bool {
		return len(path) > 0 && strings.HasSuffix("."+name, "."+strings.Join(path, "."))
	}
	isCount := strings.Trim(value, "0123456789") == "" || strings.Contains(value, job.SizePlaceholder)
	return sizeName().MatchString(name) && isCount || p != nil && named(p.SizeParam)
}

// hidden stands for any credential.
const hidden = "<secret>"

// reveal resolves a field's text, but for the references that are likely to be credentials: secrets, other than those that
// give an address or were environment variables, and the variables whose names say so. A filter such as projectKey
// is resolved, though a deployment keeps it as a secret.
func reveal(params *param.Set, field, text string) string {
	shown := params.Show(text)
	for _, name := range params.Uses(text).Names {
		if !param.IsReference(name) {
			continue
		}
		written := "${" + name + "}"
		value, err := params.Unmasked().Expand(written, param.Plain)
		if err != nil {
			continue // The request will fail for it.
		}
		before, _, _ := strings.Cut(shown, written)
		_, afterScheme, hasScheme := strings.Cut(before, "://")
		isAddress := strings.Contains(value, "://") || hasScheme && !strings.Contains(afterScheme, "/")
		variable, fromEnv := strings.CutPrefix(name, secret.SchemeEnv+":")
		if _, stored, ok := strings.Cut(name, "/env-"); ok {
			variable, fromEnv = strings.Split(stored, ".")[0], true
		}
		names := []string{field, strings.TrimSuffix(before[strings.LastIndexAny(before, "?&")+1:], "="), randomEnd().ReplaceAllString(name, "")}
		isFilter := slices.ContainsFunc(names, func(name string) bool { return secret.IsLikelyFilter(name, value) })
		if !isAddress && !isFilter && (!fromEnv || secret.IsCredentialName(variable)) {
			value = hidden
		}
		shown = strings.ReplaceAll(shown, written, value)
	}
	return shown
}

// otherRun returns the parameters of a run that differs from this one only in its time and its ids.
func otherRun(ctx context.Context, run Run, params *param.Set, second int) (*param.Set, error) {
	run.Cyctime, run.ID, run.Claim.Fence = time.Date(2001, time.February, 3, 4, 5, second, 0, time.UTC), fmt.Sprint(second), 0
	run.Literals = maps.Clone(run.Literals)
	for _, name := range []string{"event.id", "event.time"} {
		if _, given := run.Literals[name]; given {
			run.Literals[name] = run.ID
		}
	}
	return Params(ctx, run, Env{Secrets: func(_ context.Context, scheme, name string) (string, error) {
		return params.Unmasked().Expand("${"+scheme+":"+name+"}", param.Plain)
	}})
}

// cursorSource identifies what a run's cursor is true of. bounded is as for requestIdentity.
func cursorSource(ctx context.Context, run Run, params *param.Set) (source state.Source, bounded bool, err error) {
	request, bounded, err := requestIdentity(ctx, run, params)
	table := tableIdentity(run.Job.Sync.Writer, params)
	return state.Source{ID: table + "-" + request, Table: table, Format1: format1Source(run)}, bounded, err
}

// requestIdentity identifies the list that a run asks for. bounded says that the request also has an end that moves with the run's time.
//
// A value that moves with the time is part of it, since day=$[yyyyMMdd] asks for other records each day. Left out are an end,
// such as until=$[yyyyMMdd], and a value that differs in every run, such as a timestamp that is signed.
func requestIdentity(ctx context.Context, run Run, params *param.Set) (id string, bounded bool, err error) {
	s := run.Job.Sync
	fixed, err := otherRun(ctx, run, params, 6)
	if err != nil {
		return "", false, err
	}
	minuteLater, err := otherRun(ctx, run, params, 67)
	if err != nil {
		return "", false, err
	}
	now, then, soon := askedBy(s, params), askedBy(s, fixed), askedBy(s, minuteLater)
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(now)) {
		value := now[name]
		inRange := strings.Contains(value, "${"+sliced.CursorName+"}") && rangeText().MatchString(value)
		if isEnd := boundName().MatchString(name) || inRange; value != then[name] && isEnd {
			value, bounded = then[name], true
		} else if then[name] != soon[name] {
			value = then[name]
		}
		parts = append(parts, name, value)
	}
	return hashOf(parts), bounded, nil
}

// tableIdentity is the server, the database and the table, or "" for a job that writes to none.
func tableIdentity(w job.Writer, params *param.Set) string {
	if w.MySQL == nil {
		return ""
	}
	expand := func(text string, in param.Place) string {
		expanded, err := params.Unmasked().Expand(text, in)
		if err != nil {
			return params.Show(text) // Opening the table will fail for it.
		}
		return expanded
	}
	db := w.MySQL.Database
	url, _ := mysqlconn.ParseURL(expand(db.URL, param.URL), nil) // As for expand.
	table, _ := mysqlconn.ParseTable(expand(w.MySQL.Table, param.Plain))
	for _, database := range []string{expand(db.Schema, param.Plain), url.Database} {
		if table.Database == "" {
			table.Database = database
		}
	}
	return hashOf(append(slices.Sorted(slices.Values(url.Addresses)), table.String()))
}

// CursorRestarts reports whether changing a job from one definition to another sends its cursor back to the start value.
// secrets resolves the references of both. One that it cannot resolve is compared by its name.
func CursorRestarts(ctx context.Context, before, after *job.Job, secrets secret.Source) bool {
	var ids []string
	for _, j := range []*job.Job{before, after} {
		if j.Sync == nil || j.Sync.Reader.Incremental == nil {
			return false
		}
		run := Run{Job: j, Cyctime: time.Date(2027, time.March, 10, 12, 0, 0, 0, time.UTC)}
		params, err := Params(ctx, run, Env{Secrets: secrets})
		if err != nil {
			return false
		}
		source, _, _ := cursorSource(ctx, run, params) // It fails only where Params does.
		ids = append(ids, source.ID)
	}
	return ids[0] != ids[1]
}

// format1Credential is what format 1 took for the name of a credential. It must never change.
var format1Credential = lazy.Regexp(`(?i)authorization|cookie|token|secret|passw(or)?d|pwd|credential|signature|(^|[^a-z])(sign|sig|auth)$|key([^a-z]?id)?$`)

// format1Source is what a cursor that was stored in format 1 has as its source. It goes by the job's text.
func format1Source(run Run) string {
	values := collect.Merge(run.Job.Params, run.Params)
	r := &run.Job.Sync.Reader
	text := fmt.Sprint(r.Request.URL, " ", r.Request.Header, " ", r.Request.Params)
	parts := []string{strings.Join(r.Incremental.Field, ".")}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		used := strings.Contains(text, "${"+name+"}") || strings.Contains(text, ":"+name+"}") || strings.Contains(text, "$"+name)
		if used && !format1Credential().MatchString(name) && !strings.Contains(values[name], "${secret") {
			parts = append(parts, name+"="+values[name])
		}
	}
	return identity(run.Job.Sync, parts...)
}
