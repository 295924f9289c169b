package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/jobfile"
	"ferry/shared/operate/openapi"
)

// ErrNothingPicked means that the user was shown a document's lists, and picked none.
var ErrNothingPicked = errors.New("no list was picked")

// fromDocument drafts a source for the lists that the user picks. Location is where the document was fetched from, if it was.
func fromDocument(ctx context.Context, o Options, location string) (*Draft, error) {
	api, err := openapi.Read(o.Document)
	if err != nil {
		return nil, err
	}
	if len(api.Collections) == 0 {
		return nil, errors.New("the document has no GET that answers with a list: give the address of one request instead")
	}
	wanted, err := o.Pick(api)
	if err != nil || len(wanted) == 0 {
		return nil, cmp.Or(err, ErrNothingPicked)
	}
	picks, err := api.Pick(wanted)
	if err != nil {
		return nil, err
	}
	name := cmp.Or(o.Name, record.SnakeCase(titleFiller().ReplaceAllString(api.Title, "")), "api")
	if o.URL, err = baseURL(api.Server, location, o); err != nil {
		return nil, err
	}
	input, err := readOptions(o, name)
	if err != nil {
		return nil, err
	}
	base, err := newSampler(ctx, input, o)
	if err != nil {
		return nil, err
	}
	defer base.client.Close()

	d := &Draft{Path: cmp.Or(o.Output, name+".yaml"), Variables: input.variables}
	streams, err := probeAll(ctx, base, picks, d)
	if err != nil {
		return nil, err
	}
	d.File = apiFile(jobfile.IsYAML(d.Path), name, input, streams, o.Redactor)
	return d, d.check(o)
}

var titleFiller = lazy.Regexp(`(?i)\b(rest|api|openapi|swagger|v?\d[\d.]*)\b`)

// baseURL does not let a document send the user's credentials to a host that the user has not named.
func baseURL(server, location string, o Options) (string, error) {
	if o.BaseURL != "" {
		return strings.TrimRight(o.BaseURL, "/"), nil
	}
	from, _ := url.Parse(location) // It was fetched, or is empty.
	base, err := from.Parse(cmp.Or(server, "/"))
	if err != nil || base.Host == "" || base.Scheme == "" {
		return "", fault.Invalidf("the document does not say where the API is: give its address with --base-url")
	}
	base.RawQuery = ""
	if o.Header != nil && !sameHost(base.String(), location) {
		return "", fault.Invalidf("your headers would go to a host that only the document names: confirm it with --base-url %s", base)
	}
	return strings.TrimRight(base.String(), "/"), nil
}

// probeAll returns the streams that can be loaded, and says in d what it found.
func probeAll(ctx context.Context, base *sampler, picks []*openapi.Pick, d *Draft) ([]*apiStream, error) {
	var streams []*apiStream
	var blockers []string
	var firstFailure error
	say := func(to *[]string, format string, args ...any) {
		*to = append(*to, safeLine(base.options.Redactor, fmt.Sprintf(format, args...)))
	}
	for i, name := range nameStreams(picks) {
		st := &apiStream{Pick: picks[i], name: name, base: base}
		st.parent = collect.Find(streams, func(other *apiStream) bool { return other.Pick == st.Parent })
		err := st.probe(ctx)
		if _, wait := errors.AsType[*fault.Wait](err); wait || ctx.Err() != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
		if err != nil {
			firstFailure = cmp.Or(firstFailure, fmt.Errorf("%s: %w", st.Path, err))
			say(&blockers, "%s is left out: %v.", st.Path, err)
			continue
		}
		streams = append(streams, st)
	}
	for _, st := range streams {
		if st.tooShort {
			st.pageLike(streams)
		}
		say(&d.Guesses, "%s", st.describe())
		for _, warning := range st.paging.warnings {
			say(&d.Warnings, "%s: %s", st.name, warning)
		}
		if st.paging.blocker != "" {
			say(&blockers, "%s: %s", st.name, st.paging.blocker)
		}
	}
	if streams == nil {
		return nil, firstFailure
	}
	sharePageSizes(streams)
	d.Blocker = strings.Join(blockers, "\n")
	return streams, nil
}

// nameStreams uses as many words of each path, from its end, as tell it from the others.
func nameStreams(picks []*openapi.Pick) []string {
	name := func(pick *openapi.Pick, words int) string {
		all := openapi.Words(pick.Path)
		return streamName(record.SnakeCase(strings.Join(all[max(len(all)-words, 0):], "_")))
	}
	var names []string
	for _, pick := range picks {
		words := 1
		for words < len(openapi.Words(pick.Path)) &&
			slices.ContainsFunc(picks, func(other *openapi.Pick) bool { return other != pick && name(other, words) == name(pick, words) }) {
			words++
		}
		names = append(names, record.Unique(name(pick, words), func(name string) bool { return slices.Contains(names, name) }))
	}
	return names
}

// at returns a sampler for a path under the address that s has, with the same client.
func (s *sampler) at(path string, query job.JSON) *sampler {
	request := s.endpoint.Request
	address, shared, hasQuery := strings.Cut(request.URL, "?")
	if request.URL, request.Params = strings.TrimRight(address, "/")+path, query; hasQuery {
		request.URL += "?" + shared
	}
	return &sampler{client: s.client, options: s.options, endpoint: job.Endpoint{Request: request}}
}
