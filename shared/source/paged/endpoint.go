package paged

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"ferry/shared/base/fault"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/source/httpapi"
	"ferry/shared/source/reply"
	"ferry/shared/source/reread"
	"ferry/shared/source/soap"
)

const defaultSize = 100

// endpoint is a job.Endpoint with its request compiled.
type endpoint struct {
	*session
	spec      job.Endpoint
	template  *httpapi.Template
	operation *soap.Operation
	export    *exportRequests // Set when the request only orders an export.

	late    []string // The slices' placeholders in the request, as often as each stands there.
	isChild bool

	hasPagePlaceholder, hasSizePlaceholder bool // The request has a placeholder for the page, or for its size.

	wantsText bool // The job takes records whole, so a text can be one and is not a message in their place.

	keyed bool
	key   []string // As gjson spells paths.

	startCheck reread.StartCheck
}

func (s *session) compile(spec job.Endpoint, params *param.Set, role Role) (*endpoint, error) {
	if spec.Export != nil {
		return s.compileExport(spec, params, role)
	}
	e := &endpoint{session: s, spec: spec, isChild: role.Child, wantsText: role.WholeRecords, keyed: role.Keyed}
	for _, path := range role.Key {
		e.key = append(e.key, record.GJSONPath(path))
	}
	p := spec.Paging
	late := func(name string) bool {
		if role.IsLate != nil && role.IsLate(name) {
			e.late = append(e.late, name)
			return true
		}
		if p == nil || name != p.Kind.Placeholder() && name != job.SizePlaceholder {
			return false
		}
		if _, err := params.Expand("${"+name+"}", param.Plain); err == nil {
			return false // The job has a parameter of this name.
		}
		e.hasSizePlaceholder, e.hasPagePlaceholder = e.hasSizePlaceholder || name == job.SizePlaceholder, e.hasPagePlaceholder || name != job.SizePlaceholder
		return true
	}
	var err error
	if e.template, err = httpapi.Compile(spec.Request, params, late); err != nil {
		return nil, err
	}
	if p != nil && p.Kind != job.PagingLink && p.Param == nil && !e.hasPagePlaceholder {
		return nil, fault.Invalidf("the request has nowhere to say which page it wants: name the parameter, or put ${%s} in it", p.Kind.Placeholder())
	}
	_, err = e.sample()
	return e, err
}

// streams reports whether the endpoint has one reply, which can be read in parts.
func (e *endpoint) streams() bool { return e.spec.Paging == nil && reply.HasLines(e.spec) }

// sample renders the request with no values from an API in it.
func (e *endpoint) sample() (httpapi.Request, error) {
	return e.template.Render(func(string) (string, error) { return "1", nil })
}

// call is an endpoint with the values of one slice: the requests of one listing.
type call struct {
	*endpoint
	slice Slice
	rules rules
	base  httpapi.Request // As the job gives it, before paging adds to it.

	page, size parameter

	// counter is the page number or offset, if it is 1, with which the job starts to follow links or cursors.
	counter parameter
}

func (e *endpoint) bind(slice Slice) (*call, error) {
	c := &call{endpoint: e, slice: slice}
	p := e.spec.Paging
	if p == nil {
		c.rules.ignoreTotal = e.spec.FirstOnly
		return c, nil
	}
	c.rules = rules{kind: p.Kind, size: cmp.Or(p.Size, defaultSize), ignoreTotal: p.IgnoreTotal, keyed: e.keyed, sliced: slice.Value != nil}
	if p.Kind == job.PagingPage {
		c.rules.first = 1
	}
	var err error
	if c.base, err = c.render(pageRef{At: c.rules.first}); err != nil {
		return nil, err
	}
	if !e.hasPagePlaceholder {
		c.page = c.locate(p.Param)
	}
	if !e.hasSizePlaceholder {
		c.size = c.locate(p.SizeParam)
	}
	if given := number(c.page.given); c.rules.numbered() && p.First != nil {
		c.rules.first = *p.First
	} else if c.rules.numbered() && given != noNumber {
		c.rules.first = given
	}
	if p.Kind == job.PagingLink || p.Kind == job.PagingCursor {
		c.counter = c.findCounter()
	}
	if given := number(c.size.given); p.Size == 0 && given > 0 {
		c.rules.size = int(given)
	}
	if p.SizeParam == nil && !e.hasSizePlaceholder {
		c.rules.size = 0
	}
	return c, nil
}

// render fills in the request's placeholders.
func (c *call) render(a pageRef) (httpapi.Request, error) {
	req, err := c.template.Render(func(name string) (string, error) {
		switch {
		case slices.Contains(c.late, name):
			return c.slice.Value(name), nil
		case name == job.SizePlaceholder:
			return strconv.Itoa(cmp.Or(a.size, c.rules.size)), nil
		case c.rules.numbered():
			return strconv.FormatInt(a.At, 10), nil
		default:
			return text(a.Token), nil
		}
	})
	if err == nil && c.slice.Edit != nil {
		err = c.slice.Edit(&req)
	}
	return req, err
}

// text returns a JSON value as it is written in a query, with every digit.
func text(json string) string { return record.FromResult(gjson.Parse(json)).Text }

// request returns the request for a page.
func (c *call) request(a pageRef) (httpapi.Request, error) {
	req, err := c.render(a)
	if err != nil || c.spec.Paging == nil {
		return req, err
	}
	if c.rules.numbered() {
		err = c.page.put(&req, strconv.FormatInt(a.At, 10))
	} else if a.outOfTurn {
		err = c.counter.put(&req, strconv.FormatInt(a.At, 10))
	} else if a.Token != "" && c.rules.kind != job.PagingLink {
		err = c.page.put(&req, a.Token)
	}
	if err == nil {
		err = c.size.put(&req, strconv.Itoa(cmp.Or(a.size, c.rules.size)))
	}
	if err == nil && a.Token != "" && c.rules.kind == job.PagingLink {
		req = c.followLink(req, a.Token)
	}
	return req, err
}
