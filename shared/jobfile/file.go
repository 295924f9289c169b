package jobfile

import (
	"cmp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"ferry/shared/job"
)

// fileKeys is the top of a job file. Keys are decoded in this order, so params comes before all that may use it.
type fileKeys struct {
	Name        string      `key:"name" use:"verbatim" doc:"The job's name. Default: the file's."`
	Source      string      `key:"source" use:"verbatim" doc:"The source that the job is a stream of. A source file sets it."`
	Description string      `key:"description" use:"verbatim" doc:"Shown in listings and notifications."`
	TimeZone    string      `key:"timeZone" use:"verbatim" doc:"An IANA zone, for the schedule and for dates. --tz overrides it. Default: the machine's."`
	Params      []paramKeys `key:"params" use:"param" doc:"Custom parameters. -p overrides them. One with no value must be given when the job is started."`

	Job      *jobKeys      `key:"job" doc:"A DataX, Addax, FlinkX or ChunJun job."`
	SQL      *sqlKeys      `key:"sql" doc:"Statements to run on MySQL, instead of job."`
	Function *functionKeys `key:"function" doc:"A Lambda function to invoke, instead of job."`

	Schedule *scheduleKeys `key:"schedule" doc:"When the job fires."`
	Event    *node         `key:"event" use:"verbatim" doc:"An EventBridge event pattern. Each event that matches starts the job."`
	policyKeys
	OnComplete []channelKeys `key:"onComplete" doc:"Who hears about runs. Default: the stack's topic, of failures and dirty records."`

	_ struct{} `key:"$schema,core,common,entry,type,version"`
}

type sqlKeys struct {
	URL string `key:"jdbcUrl" is:"required" use:"url" doc:"The database, such as jdbc:mysql://host:3306/shop."`
	databaseKeys
	Statements []string `key:"statements" is:"required" use:"sql" doc:"The statements, run in order."`
}

type functionKeys struct {
	Name    string `key:"name" is:"required,short" use:"text" doc:"The function's name or ARN. The name must start with the stack's function prefix."`
	Payload *node  `key:"payload" use:"json" doc:"The JSON that it is invoked with."`
}

func (p *parser) translate() {
	spec := &p.spec
	j := &job.Job{Name: p.name(), Source: spec.Source, Description: spec.Description, Zone: p.zone(), Params: p.params().values}
	p.file.Job, p.file.Awaits = j, p.params().awaits
	switch {
	case count(spec.Job != nil, spec.SQL != nil, spec.Function != nil) > 1:
		p.reject(spec, `a job does one kind of work: keep one of "job", "sql" and "function", and chain the others with "after"`)
	case spec.Job != nil:
		j.Sync = p.sync(spec.Job)
	case spec.SQL != nil:
		p.file.Dialect = "SQL"
		j.SQL = &job.SQL{Database: p.database(&spec.SQL.URL, &spec.SQL.databaseKeys), Statements: statements(spec.SQL.Statements)}
	case spec.Function != nil:
		p.file.Dialect = "function"
		j.Function = &job.Function{Name: spec.Function.Name, Payload: spec.Function.Payload.json()}
	case p.file.root.member("steps") != nil:
		p.reject(spec, `DataWorks jobs, which have "steps", are not supported: rewrite it as a DataX job`)
	case len(p.errors) == 0:
		p.reject(spec, `this file has no work in it: add "job" with a reader and a writer, or "sql" or "function"`)
	}
	if spec.Event != nil && (spec.Event.kind != kindObject || len(spec.Event.children) == 0) {
		p.fail(spec.Event, `expected an EventBridge pattern, such as {"source": ["my.app"]}`)
	} else if spec.Event != nil {
		p.checkPattern(spec.Event)
	}
	j.Event = spec.Event.json()
	j.Schedule = p.schedule(spec.Schedule)
	j.Policy = p.policy(&spec.policyKeys)
	j.OnComplete = p.channels(spec.OnComplete)
	set := p.checkPlaceholders()
	if j.Sync != nil {
		p.checkSync(j.Sync, set)
	}
}

func (p *parser) jobName() string { return cmp.Or(strings.TrimSpace(p.spec.Name), p.options.Name) }

func (p *parser) name() string {
	name := p.jobName()
	if name == "" {
		p.reject(&p.spec.Name, `the job has no name: add "name"`)
	} else {
		p.checkName(&p.spec.Name, name)
	}
	return name
}

// checkName refuses what would not be safe in a table key, a file path or a terminal.
func (p *parser) checkName(address any, name string) {
	const longest = 128
	unsafe := func(c rune) bool {
		return !unicode.IsPrint(c) || c == utf8.RuneError || strings.ContainsRune(`/\#@`, c)
	}
	if len(name) > longest || strings.Trim(name, ".") == "" || strings.ContainsFunc(name, unsafe) {
		p.reject(address, `%q cannot be a job's name: give a "name" of up to %d bytes, without /, \, # or @`, clip(name), longest)
	}
}

func (p *parser) zone() *time.Location {
	var zone *time.Location
	if name := strings.TrimSpace(p.spec.TimeZone); name != "" {
		var err error
		if zone, err = ParseZone(name); err != nil {
			p.reject(&p.spec.TimeZone, "%v", err)
		}
	}
	if zone = cmp.Or(p.options.Zone, zone, p.options.DefaultZone, time.Local); zone == time.Local {
		return machineZone()
	}
	return zone
}

// checkPattern refuses the mistakes of shape for which EventBridge would refuse the job's rule, after apply has succeeded.
func (p *parser) checkPattern(pattern *node) {
	for _, field := range pattern.children {
		switch {
		case field.scalar() || len(field.children) == 0:
			p.fail(field, `an EventBridge pattern lists the values that a field may have: write them in brackets, as in {"source": ["my.app"]}`)
		case field.kind == kindObject:
			p.checkPattern(field)
		}
	}
}

func count(conditions ...bool) int {
	n := 0
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}
