package paged

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/source"
	"ferry/shared/source/httpapi"
)

// Session is what the listings of one source share, above all the limit on requests in flight.
type Session struct{ *session }

// NewSession returns the session of a source.
func NewSession(spec job.Reader, o source.Options) Session { return Session{newSession(spec, o)} }

// With returns the same session with another client.
func (s Session) With(client *httpapi.Client) Session {
	other := *s.session
	other.client = client
	return Session{&other}
}

// Depth returns how many listings to have under way when each may hold so many replies.
func (s Session) Depth(replies int) int { return s.throttle.current().depth(replies) }

// Go runs a function that Wait waits for.
func (s Session) Go(task func()) { s.throttle.tasks.run(task) }

// Wait waits for the session's goroutines, which end with their listings' contexts.
func (s Session) Wait() { s.throttle.tasks.wait() }

// Role is what a job does with an endpoint and its records.
type Role struct {
	IsLate func(name string) bool // Accepts the placeholders that each slice fills in. It may be nil.
	Child  bool

	WholeRecords bool // A record is used whole, so a text can be one and is not a message in their place.
	Keyed        bool // As in source.Options, as is Key.
	Key          []job.Path
}

// LoadedRole returns the role of the endpoint whose records a reader loads.
func LoadedRole(spec job.Reader, o source.Options) Role {
	role := Role{Keyed: o.Keyed, WholeRecords: spec.Each != nil || spec.Loaded().Format == job.FormatText}
	for _, c := range spec.Columns {
		role.WholeRecords = role.WholeRecords || c.Constant == nil && !c.FromParent && len(c.Path) == 0
	}
	if spec.Each == nil {
		role.Key = o.Key
	}
	return role
}

// Endpoint is a compiled request. It is safe for concurrent use.
type Endpoint struct{ compiled *endpoint }

// Compile expands an endpoint's request, and reads its WSDL if it has one.
func (s Session) Compile(ctx context.Context, spec job.Endpoint, params *param.Set, role Role) (*Endpoint, error) {
	e, err := s.compile(spec, params, role)
	if err != nil {
		return nil, err
	}
	return &Endpoint{e}, e.loadWSDL(ctx, params)
}

// Check returns the mistakes in a request that Compile would, and makes no request.
func Check(spec job.Endpoint, params *param.Set, role Role) error {
	_, err := new(session).compile(spec, params, role)
	return err
}

// Late returns the placeholders that slices fill in, in order and as often as each stands in the request.
func (e *Endpoint) Late() []string { return slices.Clone(e.compiled.late) }

// Slice is what makes one listing of an endpoint differ from the others.
type Slice struct {
	ID    uint64                           // The same whenever a run opens this listing, and unlike that of its others.
	Value func(name string) string         // Gives the late placeholders.
	Edit  func(req *httpapi.Request) error // When set, changes each request before paging does.

	Progress json.RawMessage // The Position of its last page that took effect, or empty.
	Status   string          // That of a good reply, if one is known.
}

// Listing is the pages of one slice. One goroutine at a time may call Next.
type Listing struct{ pages pager }

// pager is a way to read a slice: page by page, as one long file, or as an export.
type pager interface {
	nextPage(ctx context.Context) (Page, error)
	fetchAhead()
	firstParams() string
}

// storedListing is a Page's Position, unless that is just a progress.
type storedListing struct {
	File   *filePosition   `json:"file,omitempty"`
	Export *exportPosition `json:"export,omitempty"`
}

// Page is one reply of a listing. Its Position is the listing's alone, and its Records are yet to be made of Texts.
type Page struct {
	source.Page
	Texts   []string
	AtLeast int64 // A total at which the API stopped counting, or zero.
	Last    bool
	Reach   source.Reach // Of the listing, on its last page.
	Status  string       // What the listing's good replies say of themselves.

	outcome source.Outcome
}

// List starts a listing and makes its first request. Its requests last no longer than ctx.
func (e *Endpoint) List(ctx context.Context, slice Slice) (*Listing, error) {
	pages, err := e.compiled.open(ctx, slice)
	if err != nil {
		return nil, err
	}
	return &Listing{pages}, nil
}

func (e *endpoint) open(ctx context.Context, slice Slice) (pager, error) {
	c, err := e.bind(slice)
	if err != nil {
		return nil, err
	}
	var from *progress
	var stored storedListing
	if len(slice.Progress) > 0 {
		if err := cmp.Or(json.Unmarshal(slice.Progress, &from), json.Unmarshal(slice.Progress, &stored)); err != nil {
			return nil, fault.Permanent(fmt.Errorf("read the run's position: %w", err))
		}
	}
	isDone := from != nil && from.Done
	switch {
	case isDone:
	case stored.Export != nil && e.export == nil, stored.File != nil && !e.streams():
		return nil, fault.Permanent(errors.New("the job's export, format or paging has changed since this run began: start it afresh"))
	case e.export != nil:
		return c.newExport(ctx, stored.Export)
	case e.streams():
		from = nil
	}
	l := c.list(ctx, slice.ID, from, slice.Status)
	if l.fill(); isDone || !e.streams() {
		return l, nil
	}
	return &download{listing: l, at: *cmp.Or(stored.File, &filePosition{})}, nil
}

// FetchAhead lets the listing ask for pages before it needs them.
func (l *Listing) FetchAhead() { l.pages.fetchAhead() }

// Params returns the parameters of the listing's first request, as a page has them.
func (l *Listing) Params() string { return l.pages.firstParams() }

// Next returns the next page, and io.EOF after the last.
func (l *Listing) Next(ctx context.Context) (Page, error) { return l.pages.nextPage(ctx) }

func (l *listing) fetchAhead() { l.fetchesAhead.Store(true) }

func (l *listing) firstParams() string {
	req, _ := l.request(pageRef{At: l.rules.first}) // One that cannot be made has none.
	return allParams(req)
}

func (l *listing) nextPage(ctx context.Context) (Page, error) {
	p, err := l.next(ctx)
	if err != nil {
		return Page{}, err
	}
	at := p.at.Listing
	page := Page{
		Page:  source.Page{Params: p.params, Bytes: p.bytes, Total: p.total, Notes: p.notes, Keys: p.keys, Reread: p.reread},
		Texts: p.records, AtLeast: at.Bound.Count, Last: at.Done, Reach: p.reach, Status: at.Status, outcome: p.outcome,
	}
	page.Position, err = json.Marshal(at)
	return page, err
}
