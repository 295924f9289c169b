package jobfile

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"ferry/shared/base/collect"
	"ferry/shared/base/lazy"
	"ferry/shared/job"
)

type flinkXKeys struct {
	URL       string      `key:"url" is:"required" use:"url" doc:"The address of the API."`
	Method    string      `key:"requestMode,method" enum:"GET|POST" doc:"Default: GET."`
	Header    []entryKeys `key:"header" use:"header" doc:"Headers."`
	Query     []entryKeys `key:"param,params" use:"text" doc:"Query parameters."`
	Body      []entryKeys `key:"body" use:"text" doc:"The fields of the JSON body."`
	Delimiter string      `key:"fieldDelimiter" use:"verbatim" doc:"What splits the name of a nested entry. Default: a dot."`

	Format  job.Format   `key:"decode" enum:"text|json|jsonl=ndjson=jsonlines|xml|csv" doc:"How replies are written. Default: text, or json when another key looks into replies."`
	Fields  []string     `key:"fields" doc:"Paths, separated by commas, to which each reply is pruned."`
	Subject string       `key:"dataSubject" use:"verbatim" doc:"Where a reply keeps its records. Default: it is one record."`
	Columns []columnKeys `key:"column" doc:"The values to take from each record. Default: the record is one column."`

	Rules    []ruleKeys    `key:"strategy" doc:"Rules that are tried on each reply."`
	Interval time.Duration `key:"intervalTime" unit:"ms" doc:"The pause between requests. Default: 3s in ChunJun jobs and streams, else none."`
	Cycles   int64         `key:"cycles" is:"signed" doc:"The most requests to make. -1 is no limit."`
	TimeOut  time.Duration `key:"timeOut" unit:"ms" doc:"ChunJun's spelling of timeout."`
	readerKeys

	_ struct{} `key:"protocol,fieldTypes,csvConfig,parallelism,semantic"`
}

type entryKeys struct {
	Name      string `key:"name,key" is:"required,name" doc:"The name."`
	Value     string `key:"value" is:"value" use:"text" doc:"The value in the first request."`
	NextValue string `key:"nextValue" use:"text" doc:"The value in later ones. Default: value, worked out afresh."`
	Format    string `key:"format" doc:"A Java date pattern to write the value in."`
	Type      string `key:"type" doc:"The type of a body field, such as int or boolean. Default: it is sent as text."`
	Nested    bool   `key:"nest,isNest" doc:"The name is a path into the body."`

	_ struct{} `key:"paramType"`
}

type ruleKeys struct {
	Key    string `key:"key" is:"required" use:"text" doc:"The value to look at, such as ${response.status}."`
	Value  string `key:"value" is:"required,value" use:"text" doc:"The value that it must equal."`
	Handle string `key:"handle" is:"required" enum:"stop|retry" doc:"The action to take."`
}

func (p *parser) flinkXReader(n *node, restore *restoreKeys) job.Reader {
	keys := new(flinkXKeys)
	p.decodeInto(keys, n)
	p.checkCSVConfig(n.member("csvConfig"))
	r := job.Reader{
		Client:    job.Client{Timeout: keys.TimeOut},
		Endpoint:  job.Endpoint{Request: p.request(keys.Method, &keys.URL, nil, nil)},
		Columns:   p.columns(keys.Columns, &keys.readerKeys),
		AllFields: slices.ContainsFunc(keys.Columns, isAllFields),
		Poll:      p.poll(keys, restore.Stream),
	}
	subject := strings.TrimSpace(keys.Subject)
	if inner, ok := strings.CutPrefix(subject, "${"); ok {
		subject = strings.TrimSuffix(inner, "}")
	}
	if subject != "" {
		r.Records = p.pathAt(&keys.Subject, subject)
	}
	r.Format = p.flinkXFormat(keys, &r)
	if r.Format == job.FormatCSV && !r.AllFields {
		r.CSVPositions = positions(r.Columns)
	}
	if r.Columns == nil && !r.AllFields {
		r.Columns = []job.Column{{Name: "data"}}
	}
	p.finishReader(&r, &keys.readerKeys)
	return r
}

// positions names a row's values as ChunJun takes them: one for each column, constants included.
func positions(columns []job.Column) []string {
	return collect.Map(columns, func(c job.Column) string { return strings.Join(c.Path, ".") })
}

func (p *parser) poll(keys *flinkXKeys, stream bool) *job.Poll {
	poll := &job.Poll{
		Header: p.entries(keys.Header, ""), Query: p.entries(keys.Query, ""), Body: p.entries(keys.Body, cmp.Or(keys.Delimiter, ".")),
		Interval: keys.Interval, Cycles: keys.Cycles,
	}
	for i := range keys.Header {
		p.checkHeaderName(&keys.Header[i], keys.Header[i].Name)
	}
	if !p.given(&keys.Interval) && keys.Pagination == nil && (stream || p.file.Dialect == chunJun) {
		poll.Interval = 3 * time.Second
	}
	for i, list := range keys.Fields {
		for path := range strings.SplitSeq(list, ",") {
			if strings.TrimSpace(path) != "" {
				poll.Fields = append(poll.Fields, p.pathAt(&keys.Fields[i], path))
			}
		}
	}
	for _, rule := range keys.Rules {
		poll.Rules = append(poll.Rules, job.Rule{Key: rule.Key, Value: rule.Value, Retry: rule.Handle == "retry"})
	}
	poll.Stream = stream || keys.Cycles < 0 && isEndless(keys)
	return poll
}

// isEndless reports whether a reader has no stop rule, and no page number or cursor to run out.
func isEndless(keys *flinkXKeys) bool {
	runsOut := func(e entryKeys) bool { return e.NextValue != "" && e.Format == "" }
	return keys.Pagination == nil && keys.Child == nil && keys.ForEach == nil && keys.Window == nil &&
		!slices.ContainsFunc(slices.Concat(keys.Header, keys.Query, keys.Body), runsOut) &&
		!slices.ContainsFunc(keys.Rules, func(r ruleKeys) bool { return r.Handle == "stop" })
}

var minutesForMonths = lazy.Regexp(`(y\W*)mm(\W*d)`)

// correctedPattern mends the slips of yyyy-mm-dd hh:mm:ss, which is in FlinkX's manual and so in many jobs.
func correctedPattern(pattern string) string {
	if !strings.Contains(pattern, "a") {
		pattern = strings.ReplaceAll(pattern, "hh", "HH")
	}
	return minutesForMonths().ReplaceAllString(pattern, "${1}MM$2")
}

// entries splits the names of nested entries at delimiter, when there is one.
func (p *parser) entries(list []entryKeys, delimiter string) []job.Entry {
	var entries []job.Entry
	seen := map[string]bool{}
	for i := range list {
		keys := &list[i]
		if seen[keys.Name] && keys.Name != "" {
			p.reject(keys, "%q is listed twice: remove one", clip(keys.Name))
		}
		seen[keys.Name] = true
		if intended := correctedPattern(keys.Format); intended != keys.Format {
			keys.Format = intended
			p.warn(p.at(&keys.Format), "this is read as %s, since mm is minutes and hh counts to 12: write it that way", clip(intended))
		}
		e := job.Entry{
			Name: keys.Name, Path: job.Path{keys.Name}, Value: keys.Value, NextValue: keys.NextValue,
			Format: p.timeFormat(&keys.Format), Type: strings.ToLower(keys.Type),
		}
		if keys.Nested && delimiter != "" {
			e.Path = strings.Split(keys.Name, delimiter)
		}
		entries = append(entries, e)
	}
	return entries
}

// flinkXFormat keeps FlinkX's default of text unless the job looks into its replies.
func (p *parser) flinkXFormat(keys *flinkXKeys, r *job.Reader) job.Format {
	looksInto := r.Records != nil || r.Poll.Fields != nil || r.AllFields || len(r.Columns) > 1 ||
		keys.Pagination != nil || keys.SuccessWhen != nil || keys.Incremental != nil || keys.Child != nil || keys.Each != nil ||
		slices.ContainsFunc(slices.Collect(p.at(keys).all()), p.usesResponse)
	switch {
	case keys.Format == job.FormatText && looksInto && len(r.Columns) <= 1:
		p.reject(&keys.Format, "a text reply has no fields, yet this reader uses some: use json")
	case keys.Format == job.FormatText:
		for i, c := range r.Columns {
			if c.Constant == nil && len(r.Columns) == 1 {
				r.Columns[i].Path = nil
			} else if c.Path != nil {
				p.reject(&keys.Format, "a text reply has no fields to fill several columns with: use json")
			}
		}
	case keys.Format == "" && (looksInto || r.Columns != nil):
		return job.FormatJSON
	}
	return cmp.Or(keys.Format, job.FormatText)
}

func (p *parser) usesResponse(n *node) bool {
	return slices.ContainsFunc(p.params().known.Uses(n.text).Names, func(name string) bool { return strings.HasPrefix(name, "response.") })
}
