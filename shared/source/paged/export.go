package paged

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tidwall/gjson"

	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/source"
	"ferry/shared/source/httpapi"
	"ferry/shared/source/reply"
)

// maxExpiries bounds the exports that one claim orders for a slice in place of expired ones.
const maxExpiries = 2

// exportRequests is what follows the request that orders an export, compiled.
type exportRequests struct {
	*job.Export
	poll   *httpapi.Template
	result *endpoint

	// address is the placeholder, such as poll.url, that is the whole URL of the request; else empty.
	pollAddress, resultAddress string
	names                      []string // The placeholders that the two replies fill.
}

// compileExport returns the endpoint that orders an export.
func (s *session) compileExport(spec job.Endpoint, params *param.Set, role Role) (*endpoint, error) {
	x, poll, result := &exportRequests{Export: spec.Export}, spec.Export.Poll, spec
	result.Request, result.Export = spec.Export.Result, nil
	// A 404 after the order means that the export has expired, and an empty reply before the result is no end.
	rules := spec.Request.OnReply
	spec.Request.OnReply, poll.OnReply, result.Request.OnReply = without(rules, job.ReplyEnd), without(rules, job.ReplyEnd, job.ReplySkip), without(rules, job.ReplySkip)
	start, err := s.compile(job.Endpoint{Request: spec.Request}, params, role)
	if err != nil {
		return nil, fmt.Errorf("export.start: %w", err)
	}
	ofSlice := role.IsLate
	lateFrom := func(replies ...string) func(string) bool {
		return func(name string) bool {
			if slices.Contains(replies, job.ExportReply(name)) {
				x.names = append(x.names, name)
				return true
			}
			return ofSlice != nil && ofSlice(name)
		}
	}
	for _, r := range []struct {
		request *job.Request
		address *string
		late    func(string) bool
	}{{&poll, &x.pollAddress, lateFrom(job.StartReply)}, {&result.Request, &x.resultAddress, lateFrom(job.StartReply, job.PollReply)}} {
		// The host that the job wrote stays the only one that gets its credentials.
		if parts, _ := params.Parts(r.request.URL); len(parts) == 1 && job.ExportReply(parts[0].Name) != "" && r.late(parts[0].Name) {
			*r.address, r.request.URL = parts[0].Name, spec.Request.URL
		}
	}
	if x.poll, err = httpapi.Compile(poll, params, lateFrom(job.StartReply)); err != nil {
		return nil, fmt.Errorf("export.poll: %w", err)
	}
	role.IsLate = lateFrom(job.StartReply, job.PollReply)
	x.result, err = s.compile(result, params, role)
	start.export = x
	return start, err
}

func without(rules []job.ReplyRule, actions ...job.ReplyAction) []job.ReplyRule {
	return slices.DeleteFunc(slices.Clone(rules), func(rule job.ReplyRule) bool { return slices.Contains(actions, rule.Then) })
}

// exportPosition is how much of an export's result has been loaded.
type exportPosition struct {
	Order  string          `json:"order"`            // The ID of the order.
	File   int             `json:"file,omitempty"`   // Among the result's addresses.
	Result json.RawMessage `json:"result,omitempty"` // The position in that file or listing.
}

// export orders a slice's export, waits for it, and reads its result.
type export struct {
	*call     // The request that orders it.
	sourceCtx context.Context
	start     httpapi.Request
	at        exportPosition
	hasLoaded bool

	order     order
	values    map[string]string // Of the two replies' placeholders. Nil until the export is ready.
	addresses []string          // Of the result's files; one empty one when the job writes the address.
	result    pager
	expiries  int
	done      bool
}

func (c *call) newExport(ctx context.Context, from *exportPosition) (*export, error) {
	x := &export{call: c, sourceCtx: ctx, hasLoaded: from != nil}
	if from != nil {
		x.at = *from
	}
	var err error
	if x.start, err = c.render(pageRef{}); err == nil && c.preview {
		err = fmt.Errorf("%w %s", source.ErrNotPreviewed, c.client.Describe(x.start))
	}
	return x, err
}

func (x *export) fetchAhead()         {}
func (x *export) firstParams() string { return allParams(x.start) }

func (x *export) nextPage(ctx context.Context) (Page, error) {
	for !x.done {
		page, err := x.nextResult(ctx)
		if !errors.Is(err, errExpired) {
			return page, err
		}
		if dropErr := x.dropOrder(ctx); dropErr != nil {
			return Page{}, dropErr
		}
		if x.expiries++; x.expiries > maxExpiries {
			return Page{}, fmt.Errorf("%w; %d exports in a row were gone when they were asked for, so check the addresses of the poll and of the result", err, x.expiries)
		}
		x.log.InfoContext(ctx, "ordering another export", "cause", err)
		x.values, x.result = nil, nil
	}
	return Page{}, io.EOF
}

func (x *export) nextResult(ctx context.Context) (page Page, err error) {
	if x.values == nil {
		if err := x.await(ctx); err != nil {
			return page, err
		}
		if err := x.adoptOrder(); err != nil {
			return page, err
		}
	}
	if page.outcome, page.Last = confirmed, true; x.at.File < len(x.addresses) {
		if page, err = x.nextOfFile(ctx); err != nil {
			return page, err
		}
	}
	x.at.Result, x.hasLoaded = page.Position, x.hasLoaded || len(page.Texts) > 0
	if page.Last {
		x.at.File, x.at.Result, x.result = x.at.File+1, nil, nil
	}
	x.done = x.at.File >= len(x.addresses)
	if page.Params, page.Last = x.firstParams(), x.done; x.done {
		page.Position, err = json.Marshal(progress{Done: true})
	} else {
		page.Position, err = json.Marshal(storedListing{Export: &x.at})
	}
	return page, err
}

// adoptOrder settles where to go on in the result of an order that has replaced the one whose start was loaded.
func (x *export) adoptOrder() error {
	inFirstFile := x.at.File == 0 && gjson.GetBytes(x.at.Result, "file").Exists() // Its text shows whether it is the same.
	switch {
	case x.at.Order == x.order.ID, inFirstFile:
	case x.hasLoaded && !x.keyed:
		return fault.Permanent(errors.New(`the export was replaced after some of its records were loaded, and loading the new one would double rows in a table with no key; ` +
			`start the run afresh, or give the table a unique key and the writeMode "update"`))
	default:
		x.at = exportPosition{}
	}
	x.at.Order = x.order.ID
	return nil
}

func (x *export) nextOfFile(ctx context.Context) (page Page, err error) {
	if x.result == nil {
		slice := Slice{ID: x.order.listingID(x.slice.ID, x.at.File), Value: x.value, Progress: x.at.Result}
		if address := x.addresses[x.at.File]; address != "" {
			slice.Edit = func(req *httpapi.Request) error {
				req.URL = address
				return nil
			}
		}
		if x.result, err = x.export.result.open(x.sourceCtx, slice); err != nil {
			return page, err
		}
		x.result.fetchAhead()
	}
	page, err = x.result.nextPage(ctx)
	page.Reach = source.Reach{} // An export is cut into files of a round size.
	return page, expiredIfGone(err)
}

// value fills a placeholder of the poll or of the result's request.
func (x *export) value(name string) string {
	if job.ExportReply(name) == "" {
		return x.slice.Value(name)
	}
	return cmp.Or(x.values[name], x.order.Values[name])
}

// replyValues returns the values at a placeholder's path in a reply: several, if the path goes through a list.
func replyValues(r httpapi.Reply, name string) (values []string, present bool) {
	path := job.ExportField(name)
	found, present, _ := reply.Elements(httpapi.AsJSON(r.Body), path) // A text that only looks like JSON has no such field.
	for _, value := range found {
		values = append(values, text(value))
	}
	if !present && len(path) == 2 && path[0] == "header" && r.Header.Get(path[1]) != "" {
		return []string{r.Header.Get(path[1])}, true
	}
	return values, present
}
