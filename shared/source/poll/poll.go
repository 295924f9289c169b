// Package poll is FlinkX's restapireader: each request is made from the one before and its reply, until a rule stops it.
package poll

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"ferry/shared/base/fault"
	"ferry/shared/base/secret"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/source"
	"ferry/shared/source/httpapi"
	"ferry/shared/source/reply"
	"ferry/shared/source/reread"
)

const (
	maxRetries   = 3               // Of one request, for a retry rule.
	longestPause = 2 * time.Minute // A longer interval is handed back as a fault.Wait.
)

type poller struct {
	source.Options
	script *script
	layout recordLayout
	at     position
	kept   map[string]keptValue
	buffer bufio.Writer

	startsLate, byPeriods bool

	passes    *reread.Listing
	mayReread bool
	proof     reread.Proof
	counter   *entry   // The page number or offset, if no other entry changes.
	first     int64    // Its first value.
	key       []string // As gjson spells paths.
	failure   error    // It follows the page that was returned last.
}

// Open returns the source of a reader whose Poll is set. It makes no request.
func Open(ctx context.Context, r job.Reader, o source.Options) (source.Source, error) {
	written := r.Request
	r, request, err := separate(r, o.Params, o.SliceCursors)
	if err != nil {
		return nil, err
	}
	p, err := compile(r, o.Params, o.Zone)
	if err != nil {
		return nil, o.Redactor.Error(err)
	}
	s := &poller{Options: o, script: p, layout: newRecordLayout(r, p.readsAny), kept: map[string]keptValue{}}
	first := p.newStep(o.Clock.Now(), nil)
	_, _, err = first.request()
	s.maskCredentials(first)
	if err != nil {
		return nil, o.Redactor.Error(fault.Invalid(err))
	}
	if err := p.checkEnding(r, first.values); err != nil {
		return nil, err
	}
	s.startsLate, s.byPeriods = p.startsLate(first.values), p.byPeriods(first.values)
	if err := s.restore(ctx, o.Position); err != nil {
		return nil, err
	}
	if delegates(r) || isOneFile(r) && s.at.Requests == 0 {
		r.Request = request
		return s.delegate(ctx, r, written)
	}
	s.startPasses(r, first.values)
	return s, nil
}

// Check returns the mistakes that Open would, but for those in the values of the run's parameters.
func Check(r job.Reader, params *param.Set, zone *time.Location) error {
	r, _, err := separate(r, params, false)
	if err != nil {
		return err
	}
	p, err := compile(r, params, zone)
	if err != nil {
		return err
	}
	return p.checkEnding(r, nil)
}

// maskCredentials registers the entries whose names say that they are credentials, unless they change, as a pageToken does.
func (s *poller) maskCredentials(first *step) {
	for e, v := range first.values {
		if secret.IsCredentialName(e.Name) && (e.NextValue == "" || !cursorName().MatchString(e.Name)) {
			s.Redactor.Add(httpapi.Request{Header: map[string][]string{e.Name: {v.Text}}}.Credentials()...)
		}
	}
}

// Close has nothing to stop: a request is in flight only within Next.
func (s *poller) Close() {}

// Next makes one request, after the interval.
func (s *poller) Next(ctx context.Context) (source.Page, error) {
	if s.failure != nil {
		return source.Page{}, s.Redactor.Error(s.failure)
	}
	if s.at.Done {
		return source.Page{}, io.EOF
	}
	if due := s.at.Last.Add(s.script.spec.Interval); due.Sub(s.Clock.Now()) > longestPause {
		return source.Page{}, &fault.Wait{Until: due, Reason: "the reader's intervalTime"}
	}
	page, err := s.readPage(ctx)
	if end, done := s.passes.SampleFailed(err); err != nil && done {
		page = source.Page{Reread: true}
		s.end(end.Outcome)
	} else if err != nil {
		return source.Page{}, s.Redactor.Error(err)
	}
	page.Position, err = s.store(ctx)
	return page, err
}

func (s *poller) pause(ctx context.Context) error {
	if rest := s.at.Last.Add(s.script.spec.Interval).Sub(s.Clock.Now()); rest > 0 {
		return s.Clock.Sleep(ctx, rest)
	}
	return ctx.Err()
}

// response is a reply and what the rules made of it.
type response struct {
	ruleMatch
	status  int
	askedAt time.Time
	body    string
	header  http.Header
	doc     *reply.Document
	failure error // The reply cannot be read, or reports an error.
}

func (s *poller) readPage(ctx context.Context) (source.Page, error) {
	if err := s.pause(ctx); err != nil {
		return source.Page{}, err
	}
	number, found := s.at.Requests+1, s.at.Found
	st := s.script.newStep(s.Clock.Now(), s.at.Carried)
	request, params, err := st.request()
	var a response
	if err == nil {
		a, err = s.send(ctx, st, request)
	}
	if err != nil && !errors.Is(err, httpapi.ErrEnd) {
		return source.Page{}, fmt.Errorf("%w (request %d)", err, number)
	}
	s.at.Requests++
	page := source.Page{Params: params, Bytes: len(a.body)}
	switch {
	case err != nil:
		s.at.Done, err = true, nil
		if a.doc != nil { // The reply that says that it is the last may still have records.
			page.Records, _ = s.layout.records(a.body, a.doc)
		}
	case a.rule != nil:
		s.at.Done = true
		err = s.takeStop(&page, st, a)
	default:
		err = s.takeUnmatched(&page, st, a)
	}
	if s.at.Found && !found {
		s.at.Status = s.Redactor.String(a.doc.Status())
	}
	var total int64
	if err == nil {
		total, err = s.countRecords(&page, a)
	}
	if err == nil {
		err = s.takePage(ctx, &page, st, a, total, s.checkTotal(&page, a))
	}
	if err != nil {
		return page, reply.Quote(fmt.Errorf("%w (request %d)", err, number), a.body, s.Redactor)
	}
	return page, nil
}

// send sends a request, and again while a retry rule matches.
func (s *poller) send(ctx context.Context, st *step, request httpapi.Request) (response, error) {
	request.Unusable = func(r httpapi.Reply) bool {
		_, failure := s.layout.read(r.Body)
		return failure != nil
	}
	for retries := 0; ; retries++ {
		r, err := s.Client.Do(ctx, request)
		if err != nil && (!errors.Is(err, httpapi.ErrEnd) || r.Status >= http.StatusMultipleChoices) {
			return response{}, err
		}
		s.at.Last = s.Clock.Now()
		if err := s.checkExtent(source.ExtentOf(request, r)); err != nil {
			return response{}, err
		}
		a := response{status: r.Status, askedAt: reread.AskedAt(r.Header, r.Elapsed), body: r.Body, header: r.Header}
		if r.Status == http.StatusNoContent {
			a.body = s.layout.emptyList()
		}
		if a.doc, a.failure = s.layout.read(a.body); err != nil {
			if a.failure != nil || !s.layout.split {
				a.doc = nil
			}
			return a, err
		}
		for _, name := range s.script.cursors {
			s.noteCredential(name, responseValue(a.doc, name).Str)
		}
		if a.ruleMatch, err = s.script.matchRules(st, a.doc); err != nil || a.rule == nil || !a.rule.Retry {
			return a, err
		}
		if retries == maxRetries {
			return a, fmt.Errorf("the retry rule %s still matches after %d retries; the reply starts: %s", a.rule, retries, s.Redactor.Excerpt(a.body))
		}
		s.Log.WarnContext(ctx, "a retry rule matches; repeating the request", "rule", a.rule.String())
		if err := s.pause(ctx); err != nil {
			return a, err
		}
	}
}
