package infer

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/jobfile"
)

// trialStream is the name under which a stream is tried out in a source, to see what it inherits.
const trialStream = "_init"

// AddStream samples one more request with the auth and the other shared keys of the source file o.Output, and
// returns that file with a stream for it. The URL may be a path under the source's baseUrl.
func AddStream(ctx context.Context, o Options) (*Draft, error) {
	data, err := os.ReadFile(o.Output)
	if err != nil {
		return nil, fault.Invalid(err)
	}
	doc, err := o.load(o.Output, data)
	if err != nil {
		return nil, err
	}
	source := existingSource{o, data, collect.Map(doc.Jobs, func(file *jobfile.File) *job.Job { return file.Job })}
	if o.URL, err = source.shorten(ctx); err != nil {
		return nil, err
	}
	name, isPath := streamName(cmp.Or(o.Name, resource(o.URL))), strings.HasPrefix(o.URL, "/")
	const anyHost = "http://api.invalid" // Stands before a path while its credentials are looked for.
	own := o
	if isPath {
		own.URL = anyHost + o.URL
	}
	input, err := readOptions(own, name)
	if err != nil {
		return nil, err
	}
	input.request.URL = strings.TrimPrefix(input.request.URL, anyHost)
	input.variables = slices.DeleteFunc(input.variables, func(v Variable) bool { return input.credentials[v.Name] == "" })
	request := input.request
	whole, err := source.try(request)
	if err != nil {
		return nil, err
	}
	input.use(whole)
	s, err := newSampler(ctx, input, o)
	if err != nil {
		return nil, err
	}
	defer s.client.Close()
	if err := source.checkHost(ctx, request.URL, s.origin); err != nil {
		return nil, err
	}
	found, err := s.sample(ctx, o, name)
	if err != nil {
		return nil, err
	}
	if found.endpoint.Request.Params != whole.Sync.Reader.Request.Params { // Paging has added its first values.
		request.Params = found.endpoint.Request.Params
	}
	found.endpoint.Request = request
	d := found.draft(o.Output, input)
	d.Stream = streamName(found.name)
	stream := found.stream("", overridesOfShared(whole, found)).render(jobfile.IsYAML(o.Output))
	if d.File, err = jobfile.AddStream(o.Output, data, d.Stream, stream); err != nil {
		return nil, err
	}
	return d, d.check(o)
}

type existingSource struct {
	options Options // Its Output is the file.
	data    []byte
	streams []*job.Job
}

// try returns the job that a stream with this request would be.
func (e existingSource) try(request job.Request) (*job.Job, error) {
	keys := append(requestMembers(request, request.Method), raw("columns", `"id"`), raw("primaryKey", `"id"`), raw("versionColumn", "null"))
	text, err := jobfile.AddStream(e.options.Output, e.data, trialStream, nested(trialStream, keys...).render(jobfile.IsYAML(e.options.Output)))
	if err != nil {
		return nil, err
	}
	doc, err := e.options.load(e.options.Output, []byte(text))
	if err != nil {
		return nil, err
	}
	file, err := doc.Stream(trialStream)
	if err != nil {
		return nil, err
	}
	return file.Job, nil
}

// shorten returns the user's URL as a path, if it is under the source's baseUrl, so that it follows the environments.
func (e existingSource) shorten(ctx context.Context) (string, error) {
	o := e.options
	root, err := e.try(job.Request{Method: "GET", URL: "/"})
	if err != nil || strings.HasPrefix(o.URL, "/") {
		return o.URL, nil //nolint:nilerr // A source with no baseUrl has only whole addresses.
	}
	input := new(userInput)
	input.use(root)
	s, err := newSampler(ctx, input, o)
	if err != nil {
		return "", err
	}
	defer s.client.Close()
	request, err := s.request()
	if err != nil {
		return "", err
	}
	base, _, _ := strings.Cut(request.URL, "?")
	if rest, under := strings.CutPrefix(o.URL, base); under {
		return "/" + rest, nil
	}
	return o.URL, nil
}

// checkHost refuses an address if the source's shared credentials would go to a host that does not get them already.
func (e existingSource) checkHost(ctx context.Context, address, origin string) error {
	bare, err := e.try(job.Request{Method: "GET", URL: address})
	if err != nil {
		return err
	}
	shared := bare.Sync.Reader
	if c := shared.Client; c.Auth == nil && c.Login == nil && c.Cert == "" && shared.Request.Header == nil && shared.Request.Params == "" {
		return nil
	}
	known := slices.Clone(e.streams)
	if root, err := e.try(job.Request{Method: "GET", URL: "/"}); err == nil {
		known = append(known, root)
	}
	for _, j := range known {
		if j.Sync == nil || !sendsAllOf(j, bare) {
			continue
		}
		input := new(userInput)
		input.use(j)
		if _, theirs, err := input.resolve(ctx, e.options); err == nil && sameHost(theirs, origin) {
			return nil
		}
	}
	return fault.Invalidf("this address is on another host than the streams of %s, whose shared credentials would go there: draft a source of its own", e.options.Output)
}

// sendsAllOf reports whether a stream has kept the credentials that a bare one inherits.
func sendsAllOf(stream, bare *job.Job) bool {
	own, shared := stream.Sync.Reader, bare.Sync.Reader
	return reflect.DeepEqual(own.Client.Auth, shared.Client.Auth) && reflect.DeepEqual(own.Client.Login, shared.Client.Login) &&
		own.Client.Cert == shared.Client.Cert &&
		!slices.ContainsFunc(shared.Request.Header, func(h job.Pair) bool { return !slices.Contains(own.Request.Header, h) })
}

func sameHost(a, b string) bool {
	first, errA := url.Parse(a)
	second, errB := url.Parse(b)
	return errA == nil && errB == nil && first.Scheme == second.Scheme && strings.EqualFold(first.Host, second.Host)
}

// use has the sampler make a job's request, as that job would.
func (in *userInput) use(j *job.Job) {
	reader := j.Sync.Reader
	in.request, in.client, in.params = reader.Request, reader.Client, collect.Merge(j.Params)
	if reader.Incremental != nil {
		in.params["cursor"] = reader.Incremental.Start
	}
}

// overridesOfShared returns what keeps the source's keys for the other streams from applying to the new one.
func overridesOfShared(inherited *job.Job, found *findings) (undo []member) {
	reader := inherited.Sync.Reader
	if reader.Paging != nil {
		undo = append(undo, text("pagination", "none"))
	}
	if reader.Format != job.FormatJSON {
		undo = append(undo, text("resultType", string(job.FormatJSON)))
	}
	if found.table.key == nil {
		undo = append(undo, raw("primaryKey", "null"), raw("deletes", "null"))
	}
	return undo
}
