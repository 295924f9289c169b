package jobfile

import (
	"strings"
	"time"

	"ferry/shared/job"
)

// readerKeys are Ferry's own, and work in every dialect.
type readerKeys struct {
	replyKeys
	Incremental *incrementalKeys `key:"incremental" doc:"Follows a field from one successful run to the next, as ${cursor}."`
	Child       *childKeys       `key:"child" doc:"A request to make for each record. Its records are the ones loaded."`
	Each        job.Path         `key:"each" doc:"An array in each record, whose elements are the ones loaded."`
	ReadOnce    bool             `key:"readOnce" doc:"true believes one pass over numbered pages: for an API that serves a fixed snapshot."`
	sliceKeys
	clientKeys
	fetchKeys
}

// replyKeys go with any request for records.
type replyKeys struct {
	Pagination  *paginationKeys `key:"pagination" doc:"How to get the next page, instead of the dialect's keys."`
	CheckTotal  *bool           `key:"checkTotal" doc:"false accepts fewer records than the API says that it has."`
	SuccessWhen *conditionKeys  `key:"successWhen" doc:"What a good reply says. Any other is an error."`
	OnReply     []replyRuleKeys `key:"onReply" doc:"Rules for replies that are not ordinary. Default for a child: its parent's."`
	Export      *exportKeys     `key:"export" doc:"Orders a report and waits for it, before the reader's own request."`
	formatKeys
}

type conditionKeys struct {
	Path   job.Path `key:"path" is:"required" doc:"The field of the reply, such as code."`
	Equals string   `key:"equals" is:"required,value" doc:"The value that it has in a good reply."`
}

type incrementalKeys struct {
	Field    job.Path `key:"field" doc:"The time or counter in each record. Required, unless the job has windows."`
	Start    string   `key:"start" use:"text" doc:"The cursor of the first run. Required, unless window.from gives it."`
	Lookback string   `key:"lookback" doc:"How far before the highest value seen each run starts: a duration for times, a number for counters. Default: 5m for times in update or replace mode."`
	Format   string   `key:"format" doc:"How ${cursor} is written: seconds, millis, micros or a Java date pattern. Default: as the API wrote it."`
	Zone     string   `key:"zone" doc:"The API's time zone, for times that name none. Default: the job's."`

	FullRead         time.Duration `key:"fullRead" doc:"How often a run reads from start again."`
	RestartWhenEmpty *bool         `key:"restartWhenEmpty" doc:"false keeps the cursor when the table is empty."`
}

// finishReader adds Ferry's keys to what a dialect has made of its own.
func (p *parser) finishReader(r *job.Reader, keys *readerKeys) {
	p.client(&r.Client, &keys.clientKeys)
	p.replies(&r.Endpoint, &keys.replyKeys)
	r.Each, r.ReadOnce = orNil(keys.Each), keys.ReadOnce
	p.slices(r, keys)
	if in := keys.Incremental; in != nil {
		r.Incremental = p.incremental(in, r.Window)
	}
	p.finishReplies(r, keys)
	p.reader = keys
}

func (p *parser) replies(e *job.Endpoint, keys *replyKeys) {
	if keys.Pagination != nil {
		if e.Paging != nil {
			p.reject(&keys.Pagination, "the reader's own paging is switched on too: keep one of the two")
		}
		e.Paging = p.pagination(keys.Pagination, e)
	}
	if e.Paging != nil && !valueOr(keys.CheckTotal, true) {
		e.Paging.IgnoreTotal = true
	}
	e.FirstOnly = e.Paging == nil && !valueOr(keys.CheckTotal, true)
	if when := keys.SuccessWhen; when != nil {
		e.SuccessWhen = &job.Condition{Path: when.Path, Equals: when.Equals}
	}
	e.Request.OnReply = p.replyRules(keys.OnReply)
	p.format(e, &keys.formatKeys)
	if keys.Export != nil {
		p.export(e, keys.Export)
	}
}

func (p *parser) incremental(keys *incrementalKeys, window *job.Window) *job.Incremental {
	in := &job.Incremental{
		Field: keys.Field, Start: keys.Start, Lookback: p.lookback(&keys.Lookback), Format: p.timeFormat(&keys.Format),
		KeepEmpty: !valueOr(keys.RestartWhenEmpty, true), FullRead: keys.FullRead,
	}
	if window != nil && window.From != "" {
		in.Start = window.From
	}
	if window != nil && in.Format == "" {
		in.Format = window.Format
	}
	switch {
	case p.failedWithin(p.at(keys)):
	case p.given(&keys.Field) && len(keys.Field) == 0:
		p.reject(&keys.Field, "this is empty: name the field to follow")
	case !p.given(&keys.Field) && window == nil:
		p.reject(keys, `"field" is missing: add the time or counter in each record`)
	case !p.given(&keys.Start) && in.Start == "":
		p.reject(keys, `"start" is missing: add the cursor of the first run`)
	}
	if keys.Zone != "" {
		var err error
		if in.Zone, err = ParseZone(keys.Zone); err != nil {
			p.reject(&keys.Zone, "%v", err)
		}
	}
	return in
}

// lookback returns a number as it is, and a duration as time.ParseDuration reads it.
func (p *parser) lookback(text *string) string {
	if *text == "" || number().MatchString(*text) && !strings.HasPrefix(*text, "-") {
		return *text
	}
	d, err := parseDuration(*text, field{})
	if err != nil {
		p.reject(text, "%v", err)
	}
	return d.Round(time.Millisecond).String()
}

func orNil(path job.Path) job.Path {
	if len(path) == 0 {
		return nil
	}
	return path
}
