// Package paged reads one listing of a REST or SOAP API page by page, and ends only when it has everything.
//
// The rules (rules.go, ending.go) are pure: from the progress so far and what a reply says they give
// the next page, the end or a failure. A listing fetches one call's pages by them.
//
// To add a pager: add a job.PagingKind and its keys in jobfile/pagination.go. Here, read what names the next page in
// pageinfo.go, put it in the request in endpoint.go, give its end in rules.go and ending.go, and word it in
// describe.go. Say in proof, in overlap.go, what links its pages, and teach the style to source/model_test.go and
// test/moving.
package paged

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/source"
)

const positionVersion = 1

// position is what a page's Position holds.
type position struct {
	Version int `json:"version"`
	At      struct {
		Listing json.RawMessage `json:"listing,omitempty"`
	} `json:"at"`
	Summary
	WithEdited bool `json:"withEdited,omitempty"` // As in source.Outcome.
}

// streamPosition is where a listing stands after a page.
type streamPosition struct {
	Listing *progress
}

// reader is the source of a job that has one listing.
type reader struct {
	session Session
	listing *Listing
	each    job.Path
	state   position
	cancel  context.CancelFunc
}

// Open starts reading at o.Position. The source's requests last no longer than ctx.
func Open(ctx context.Context, spec job.Reader, o source.Options) (source.Source, error) {
	r := &reader{session: NewSession(spec, o), each: spec.Each, state: position{Version: positionVersion}}
	if len(o.Position) > 0 {
		err := json.Unmarshal(o.Position, &r.state)
		if err := cmp.Or(fault.CheckFormat(r.state.Version, positionVersion), fault.Permanent(err)); err != nil {
			return nil, fmt.Errorf("read the run's position: %w", err)
		}
	}
	ctx, r.cancel = context.WithCancel(ctx)
	endpoint, err := r.session.Compile(ctx, spec.Endpoint, o.Params, LoadedRole(spec, o))
	if err == nil {
		r.listing, err = endpoint.List(ctx, Slice{Progress: r.state.At.Listing})
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	r.listing.FetchAhead()
	return r, nil
}

func (r *reader) Next(ctx context.Context) (source.Page, error) {
	next, err := r.listing.Next(ctx)
	if errors.Is(err, io.EOF) {
		err = cmp.Or(r.state.End(r.each), err)
	}
	if err != nil {
		return source.Page{}, err
	}
	page, err := r.state.Load(next, 0, r.each, "", r.session.redactor)
	if err != nil {
		return source.Page{}, err
	}
	r.state.At.Listing, r.state.WithEdited = next.Position, next.outcome.WithEdited
	page.Position, err = json.Marshal(r.state)
	return page, err
}

func (r *reader) Outcome() source.Outcome {
	outcome := r.state.Result()
	outcome.WithEdited = r.state.WithEdited
	return outcome
}

func (r *reader) Close() {
	r.cancel()
	r.session.Wait()
}
