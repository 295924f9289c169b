package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"ferry/shared/base/secret"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/operate/openapi"
	"ferry/shared/source"
	"ferry/shared/source/httpapi"
	"ferry/shared/source/reply"
	"ferry/shared/source/soap"
)

// sampler calls one API, and holds what is known of it apart from its paging.
type sampler struct {
	client  *httpapi.Client
	options source.Options
	origin  string // The scheme and host of the user's request.

	endpoint  job.Endpoint // Records is nil until they are found.
	operation *soap.Operation
	xml       bool       // The records were XML.
	others    []job.Path // Lists that were not taken for the records.
	identity  job.Path   // What tells one record from another; nil for all of it.

	parameters     []job.Path // Those that the request has or may have.
	documented     []job.Path // Those that an OpenAPI document says it may have.
	paramsDeclared bool       // A WSDL or a GraphQL query declares them, so no other is worth trying.
	inQuery        bool       // Those of paging go in the URL, though the request has a body.
}

// page is one reply.
type page struct {
	header  http.Header
	records []string
	fields  []field // Those around the records.
}

// setting gives a parameter a value, as JSON.
type setting struct {
	parameter job.Path
	value     string
}

// refusal is an API's answer that it does not take a request, as opposed to a failure to get one.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// resolve returns the values of the request's placeholders, and the scheme and host that it goes to.
func (in *userInput) resolve(ctx context.Context, o Options) (*param.Set, string, error) {
	params, err := param.New(ctx, param.Options{
		Params: in.params, Cyctime: o.Clock.Now().UTC(), Redactor: o.Redactor,
		Secrets: func(ctx context.Context, scheme, name string) (string, error) {
			if value, ok := in.credentials[name]; ok && scheme == secret.SchemeEnv {
				return value, nil
			}
			return o.Secrets(ctx, scheme, name)
		},
	})
	if err != nil {
		return nil, "", err
	}
	origin, err := httpapi.Origin(in.request.URL, params)
	return params, origin, err
}

func newSampler(ctx context.Context, in *userInput, o Options) (*sampler, error) {
	params, origin, err := in.resolve(ctx, o)
	if err != nil {
		return nil, err
	}
	log := slog.New(slog.DiscardHandler)
	client, err := httpapi.New(in.client, httpapi.Options{Files: o.Files, Params: params, Clock: o.Clock, Log: log, Redactor: o.Redactor, Origin: origin})
	return &sampler{
		client:   client,
		origin:   origin,
		options:  source.Options{Client: client, Params: params, Clock: o.Clock, Log: log, Redactor: o.Redactor, Zone: time.UTC, Requests: 1},
		endpoint: job.Endpoint{Request: in.request, Records: in.records},
	}, err
}

// begin makes the user's request, and finds the format of its reply and the records in it.
func (s *sampler) begin(ctx context.Context, operation string) (page, error) {
	var r httpapi.Reply
	var err error
	isService := operation != "" || wsdlAddress().MatchString(s.endpoint.Request.URL)
	if !isService {
		s.declare(graphQLVariables(s.endpoint.Request.Params))
		if r, err = s.send(ctx, nil); err != nil {
			return page{}, explainStatus(err)
		}
	}
	if openapi.IsDocument(r.Body) {
		return page{}, &documentReply{r}
	}
	if isService || wsdlText().MatchString(r.Body) {
		return s.beginService(ctx, operation)
	}
	if s.endpoint.Format, err = formatOf(r); err != nil {
		return page{}, s.withExcerpt(err, r)
	}
	return s.discover(r)
}

// documentReply is a reply that describes an API, where records were expected.
type documentReply struct{ httpapi.Reply }

func (*documentReply) Error() string {
	return "the reply is an OpenAPI document: give the address of one list, or draft a new source from the document"
}

func explainStatus(err error) error {
	if status := statusOf(err); status == http.StatusUnauthorized || status == http.StatusForbidden {
		return fmt.Errorf("%w; give the API's credentials, as in --header 'Authorization: Bearer ${env:TOKEN}'", err)
	}
	return err
}

func (s *sampler) withExcerpt(err error, r httpapi.Reply) error {
	return reply.Quote(err, r.Body, s.options.Redactor)
}

func (s *sampler) request() (httpapi.Request, error) {
	template, err := httpapi.Compile(s.endpoint.Request, s.options.Params, nil)
	if err != nil {
		return httpapi.Request{}, err
	}
	return template.Render(nil)
}

// send makes the user's request with some parameters changed. The body of a SOAP reply is its result as JSON.
func (s *sampler) send(ctx context.Context, settings []setting) (httpapi.Reply, error) {
	req, err := s.request()
	for _, set := range settings {
		if err != nil {
			break
		}
		if name := set.parameter[0]; s.inQuery || s.operation == nil && queryOf(req.URL).Has(name) {
			req.Query = append(req.Query, job.Pair{Name: name, Value: record.FromResult(gjson.Parse(set.value)).Text})
		} else {
			req.Params, err = sjson.SetRaw(cmp.Or(req.Params, "{}"), record.GJSONPath(set.parameter), set.value)
		}
	}
	if err == nil && s.operation != nil {
		var header http.Header
		req.URL, header, req.Body, err = s.operation.Request(req.Params, s.options.Clock.Now())
		req.Method, req.Params = http.MethodPost, ""
		maps.Copy(req.Header, header)
	}
	if err != nil {
		return httpapi.Reply{}, err
	}
	// Many servers answer a parameter that they dislike with a 500.
	refuses := func(r httpapi.Reply) bool {
		return r.Status == http.StatusInternalServerError && (settings != nil || soap.IsFault(r.Body)) || refusingStatus[r.Status]
	}
	req.Final = refuses
	r, err := s.client.Do(ctx, req)
	if status, ok := errors.AsType[*httpapi.StatusError](err); ok && refuses(status.Reply) {
		if r = status.Reply; s.operation == nil || !soap.IsFault(r.Body) {
			return r, refusal{err}
		}
	} else if err != nil || s.operation == nil {
		return r, err
	}
	if r.Body, err = s.operation.Result(r.Body); err != nil {
		return r, refusal{err}
	}
	return r, nil
}

var refusingStatus = map[int]bool{
	http.StatusBadRequest: true, http.StatusNotFound: true, http.StatusRequestedRangeNotSatisfiable: true,
	http.StatusUnprocessableEntity: true, http.StatusNotImplemented: true,
}

func queryOf(address string) url.Values {
	u, err := url.Parse(address)
	if err != nil {
		return nil
	}
	return u.Query()
}

// read returns the page in a reply, once the records' path is known.
func (s *sampler) read(r httpapi.Reply) (page, error) {
	doc, err := reply.Read(r.Body, s.endpoint)
	if err == nil {
		err = doc.Failure()
	}
	if err != nil {
		return page{}, err
	}
	records, err := doc.Records()
	return page{r.Header, records, fieldsAround(doc.JSON, s.endpoint.Records)}, err
}

// fetchChanged returns the reply to a changed request. It is empty if the API refuses the change.
func (s *sampler) fetchChanged(ctx context.Context, settings ...setting) (page, error) {
	r, err := s.send(ctx, settings)
	if _, refused := errors.AsType[refusal](err); refused {
		return page{}, nil
	} else if err != nil {
		return page{}, err
	}
	if p, err := s.read(r); err == nil {
		return p, nil
	}
	return page{}, nil
}
