package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/source/soap"
)

var (
	wsdlAddress = lazy.Regexp(`(?i)[?&.](single)?wsdl($|[=&?])`)
	wsdlText    = lazy.Regexp(`^\s*(<[?!](?s:.*?)>\s*)*<([\w.-]+:)?definitions\s`)
	readingVerb = lazy.Regexp(`^(?i:get|list|find|query|search|select|fetch|read|retrieve)(?:_?[Aa]ll)?_?`)
	variable    = lazy.Regexp(`\$(\w+)\s*:`)
)

func graphQLVariables(params job.JSON) (variables []job.Path, isGraphQL bool) {
	query := strings.TrimSpace(gjson.Get(string(params), "query").Str)
	for _, match := range variable().FindAllStringSubmatch(query, -1) {
		variables = append(variables, job.Path{"variables", match[1]})
	}
	return variables, strings.HasPrefix(query, "query") && strings.Contains(query, "{") || strings.HasPrefix(query, "{")
}

// declare notes the request's parameters. Where the declared ones are all that there are, those
// of paging are often required, so each that the user left out gets a first value.
func (s *sampler) declare(declared []job.Path, paramsDeclared bool) {
	request := &s.endpoint.Request
	own := collect.Map(leaves(gjson.Parse(string(request.Params)), nil, nil), func(f field) job.Path { return f.path })
	if s.parameters, s.paramsDeclared = declared, paramsDeclared; !paramsDeclared {
		for _, name := range slices.Sorted(maps.Keys(queryOf(request.URL))) {
			own = append(own, job.Path{name})
		}
		s.parameters = own
		return
	}
	for _, path := range declared {
		if value := firstValue(last(path)); value != "" && !slices.ContainsFunc(own, func(p job.Path) bool { return strings.EqualFold(last(p), last(path)) }) {
			s.set(path, value)
		}
	}
}

func firstValue(parameter string) string {
	switch name := plain(parameter); {
	case name == "start" || name == "from": // As likely a date.
		return ""
	case pageRole.name().MatchString(name):
		return "1"
	case sizeRole.name().MatchString(name):
		return "100"
	case offsetRole.name().MatchString(name):
		return "0"
	}
	return ""
}

// set changes a parameter of the job's request, unless the user's own parameters leave it no place.
func (s *sampler) set(path job.Path, value string) {
	request := &s.endpoint.Request
	if params, err := sjson.SetRaw(cmp.Or(string(request.Params), "{}"), record.GJSONPath(path), value); err == nil {
		request.Params = job.JSON(params)
	}
}

// beginService is begin for a WSDL.
func (s *sampler) beginService(ctx context.Context, name string) (page, error) {
	req, err := s.request()
	if err != nil {
		return page{}, err
	}
	req.Method, req.Params = http.MethodGet, ""
	wsdl, err := soap.Load(ctx, func(ctx context.Context, url string) (string, error) {
		req.URL = url
		r, err := s.client.Do(ctx, req)
		return r.Body, explainStatus(err)
	}, req.URL)
	if err != nil {
		return page{}, fmt.Errorf("read the WSDL: %w", err)
	}
	if name, err = chooseOperation(wsdl, name); err != nil {
		return page{}, err
	}
	s.endpoint.SOAP, s.endpoint.Request.Method = &job.SOAP{Method: name}, http.MethodPost
	if s.operation, err = wsdl.Operation(*s.endpoint.SOAP); err != nil {
		return page{}, err
	}
	s.declare(s.operation.Arguments(), true)
	first, err := s.call(ctx)
	if numbers := pageRole.among(s.parameters); errors.Is(err, errEmpty) && len(numbers) > 0 {
		s.set(numbers[0], "0") // Page 1 may be the second.
		return s.call(ctx)
	}
	return first, err
}

func (s *sampler) call(ctx context.Context) (page, error) {
	r, err := s.send(ctx, nil)
	if err != nil {
		names := collect.Map(s.parameters, spell)
		return page{}, fmt.Errorf("call %s: %w; --data gives its arguments (%.500s)", s.endpoint.SOAP.Method, err, cmp.Or(strings.Join(names, ", "), "none"))
	}
	return s.discover(r)
}

// chooseOperation takes the one operation that lists records, unless the user has named one.
// It never takes one whose name does not say that it only reads.
func chooseOperation(wsdl *soap.WSDL, named string) (string, error) {
	all := wsdl.Operations()
	if slices.Contains(all, named) {
		return named, nil
	}
	readers := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return named != "" || !onlyReads(name) })
	if len(readers) > 1 {
		readers = slices.DeleteFunc(readers, func(name string) bool {
			operation, err := wsdl.Operation(job.SOAP{Method: name})
			return err != nil || !slices.ContainsFunc(operation.Arguments(), func(p job.Path) bool { return firstValue(last(p)) != "" })
		})
	}
	if len(readers) != 1 {
		return "", fault.Invalidf("say which of the WSDL's operations to call, with --operation: %.2000s", strings.Join(all, ", "))
	}
	return readers[0], nil
}

func onlyReads(operation string) bool {
	words := strings.Split(record.SnakeCase(operation), "_")
	return readingVerb().FindString(words[0]) == words[0] && !slices.Contains(words, "and") && !slices.Contains(words, "or")
}
