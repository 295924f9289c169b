package sliced

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/source/httpapi"
	"ferry/shared/source/paged"
)

// account is one combination of the lists' rows, with all the slices that hang from it.
type account struct {
	live   int
	client *httpapi.Client // Nil unless it has its own.
	*requests
}

// requests is a reader's levels, compiled.
type requests struct {
	endpoints []*paged.Endpoint
	origins   []string // Of each level that takes its whole URL from a parent.
}

func (e *engine) accountOf(s *slice) *account {
	a := e.accounts[s.Account]
	if a == nil {
		a = &account{requests: e.shared}
		e.accounts[s.Account] = a
	}
	return a
}

func (e *engine) releaseAccount(s *slice) {
	a := e.accounts[s.Account]
	if a.live--; a.live == 0 {
		a.close()
		delete(e.accounts, s.Account)
	}
}

func (a *account) close() {
	if a.client != nil {
		a.client.Close()
		a.client, a.requests = nil, nil
	}
}

// requestsOf returns the requests of a slice's account. One that has a client of its own gets it when it is first needed.
func (e *engine) requestsOf(ctx context.Context, s *slice) (*requests, error) {
	a := e.accountOf(s)
	if a.requests != nil {
		return a.requests, nil
	}
	values, err := e.values(s, slices.DeleteFunc(e.allRefs(0, false), func(r ref) bool { return r.kind != fromList }))
	if err != nil {
		return nil, err
	}
	params := e.bindLists(e.o.Params, values)
	client, err := e.o.NewClient(e.reader.Client, e.reader.HomeURL(), params)
	if err != nil {
		return nil, err
	}
	if limit := e.reader.Client.RateLimit; limit.PerSecond > 0 && !e.usesList(limit.Name) {
		if e.pacer == nil {
			e.pacer = client
		}
		client.ShareLimit(e.pacer)
	}
	a.client = client
	if a.requests, err = e.compile(ctx, e.session.With(client), params); err != nil {
		a.close()
	}
	return a.requests, err
}

// bindLists gives parameters an account's values. Those from a parameter set came from an API, and are trusted no further than a parent's.
func (l *Layout) bindLists(params *param.Set, values map[string]string) *param.Set {
	listed := map[string]string{}
	for name, value := range values {
		if r, _ := resolve(l.reader, 0, name); l.reader.ForEach[r.index].Set != "" {
			params = params.With(name, value)
		} else {
			listed[name] = value
		}
	}
	return params.WithListed(listed)
}

func (e *engine) compile(ctx context.Context, session paged.Session, params *param.Set) (*requests, error) {
	r := &requests{}
	for level := range e.specs {
		spec, origin, err := e.spec(level, params)
		var endpoint *paged.Endpoint
		if err == nil {
			endpoint, err = session.Compile(ctx, spec, params, e.role(level))
		}
		if err != nil {
			return nil, inChild(level, err)
		}
		r.endpoints, r.origins = append(r.endpoints, endpoint), append(r.origins, origin)
	}
	return r, nil
}

func inChild(level int, err error) error {
	if level == 0 {
		return err
	}
	return fmt.Errorf("%s: %w", strings.Repeat(".child", level)[1:], err)
}

// isLate reports whether a name in a level's request is filled in for each slice.
func (e *engine) isLate(level int, name string) bool {
	if r, ok := resolve(e.reader, level, name); ok {
		return r.kind != fromList || !e.ownClients
	}
	return name == CursorName && e.o.SliceCursors && level >= e.cursorLevel
}

func (e *engine) role(level int) paged.Role {
	role := paged.LoadedRole(*e.reader, e.o)
	if level < e.depth() {
		role = paged.Role{Keyed: e.o.Keyed}
		for _, r := range e.allRefs(level+1, false) {
			ofLevel := r.kind == fromAncestor && r.index == level
			role.WholeRecords = role.WholeRecords || ofLevel && len(r.path) == 0
			if ofLevel && slices.Equal(r.path, job.Path{"id"}) {
				role.Key = []job.Path{r.path}
			}
		}
	}
	role.Child, role.IsLate = level > 0, func(name string) bool { return e.isLate(level, name) }
	return role
}

// linkPlaceholder stands in a compiled URL for the part that a parent gives whole.
const linkPlaceholder = "/ferry-link/"

// link returns the placeholder with which a level's URL starts, if it is a parent's field, and the rest of the URL.
func (l *Layout) link(level int) (name, rest string) {
	text := strings.TrimSpace(l.specs[level].Request.URL)
	if parts, _ := l.params.Parts(text); len(parts) > 0 { // Compiling the URL reports its mistakes.
		if r, ok := resolve(l.reader, level, parts[0].Name); ok && (r.kind == fromAncestor || level == 0 && l.reader.HomeURL() != l.reader.Request.URL) {
			return r.name, text[len(parts[0].Text):]
		}
	}
	return "", text
}

// spec returns a level's endpoint. If its URL comes from a parent, the host in it is the one that the parent's URL must have.
func (l *Layout) spec(level int, params *param.Set) (spec job.Endpoint, origin string, err error) {
	spec = *l.specs[level]
	name, rest := l.link(level)
	if name == "" {
		return spec, "", nil
	}
	for name != "" && level > 0 {
		level--
		name, _ = l.link(level)
	}
	home := l.specs[level].Request.URL
	if name != "" {
		home = l.reader.HomeURL()
	}
	origin, err = httpapi.Origin(home, params)
	spec.Request.URL = origin + linkPlaceholder + rest
	return spec, origin, err
}

// uriTemplate is the optional part of a link such as GitHub's .../issues{/number}.
var uriTemplate = lazy.Regexp(`\{[/?&][^{}]*\}`)

// followLink returns the edit that puts a parent's URL in place of linkPlaceholder.
func followLink(origin, link string) (func(*httpapi.Request) error, error) {
	home, err := url.Parse(origin)
	if err != nil {
		return nil, err
	}
	target, err := home.Parse(uriTemplate().ReplaceAllString(strings.TrimSpace(link), ""))
	if err != nil {
		return nil, fault.Permanent(fmt.Errorf("the parent's field is not a URL: %.100q", link))
	}
	if target.Scheme != home.Scheme || !strings.EqualFold(target.Host, home.Host) {
		return nil, fault.Permanent(fmt.Errorf("the parent's URL is on %s://%s, and the job's on %s://%s: a field cannot choose another host; "+
			"use the same host in the job, or write the child's URL from other fields", target.Scheme, target.Host, home.Scheme, home.Host))
	}
	return func(req *httpapi.Request) error {
		_, rest, _ := strings.Cut(req.URL, linkPlaceholder)
		path, query, _ := strings.Cut(rest, "?")
		req.URL = origin + target.EscapedPath() + path
		if query = strings.Trim(target.RawQuery+"&"+query, "&"); query != "" {
			req.URL += "?" + query
		}
		return nil
	}, nil
}
