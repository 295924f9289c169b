package paged

import (
	"errors"
	"slices"

	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/source"
	"ferry/shared/source/reply"
	"ferry/shared/source/reread"
)

// take applies the rules to a reply. It returns false when that was only a step toward the next page.
func (l *listing) take(f *fetch) (page listingPage, ok bool, err error) {
	if f.err != nil {
		if !l.triesOverlap() || !f.rejected {
			return page, false, f.err
		}
		f.refusal = f.err
	}
	if l.askedAgain = !l.askedAgain && l.doubtsEnd(f); l.askedAgain {
		return page, false, nil
	}
	if l.keyed && l.state.reportedTotal() > 0 {
		f.repeats = l.passes.Repeats(reread.Records{Hashes: f.hashes, Keys: f.keys})
	}
	state, fresh, err := l.rules.advance(l.state, f.pageInfo)
	if l.state.Pages == 0 && err == nil && l.needsFollowing(state) {
		l.passes.Follow()
	}
	short, isShort := errors.AsType[*shortfall](err)
	switch {
	case errors.Is(err, errLostPlace):
		next := l.passes.Abandon()
		state.Overlap.Off = state.Overlap.Off || l.passes.State.Number > 2 // It gets one more try.
		return l.afterPass(next, state, l.newPage(state, f), f), true, nil
	case err != nil && (!isShort || !l.passes.Followed()):
		return page, false, err
	case err == nil && !state.Done && state.Pages == l.state.Pages:
		l.state = state
		return page, false, nil
	}
	page = l.newPage(state, f)
	page.notes = l.rules.notes(state, f.pageInfo, l.spec.Paging)
	if page.records, page.keys, err = reread.Take(l.passes, l.passPage(state, f, fresh), f.records[f.Count-fresh:]); err == nil && state.Done {
		err = l.checkPageZero(state)
	}
	if err != nil {
		return page, false, err
	}
	switch next, sampled := l.passes.Sampled(); {
	case sampled:
		return l.afterPass(next, state, page, f), true, nil
	case state.Done || isShort:
		state.Reach = l.reach(state, f)
		return l.afterPass(l.endPass(state, f, short), state, page, f), true, nil
	case l.passes.Followed():
		state = l.rules.startOverlap(state, l.run.MustConfirm())
	}
	return l.moveTo(state, page), true, nil
}

// doubtsEnd reports whether an empty page is worth asking for again. A keyset has no page after it to look at,
// and may be read only once, so nothing else would show that the API had failed to send that page.
func (l *listing) doubtsEnd(f *fetch) bool {
	return l.run.ChecksEnd() && !l.run.ReadsOnce() && l.rules.kind == job.PagingKeyset && l.rules.endsUnsaid(l.state, f.pageInfo)
}

func (l *listing) newPage(s progress, f *fetch) listingPage {
	page := listingPage{params: f.params, bytes: len(f.body), outcome: confirmed, reread: l.passes.Rereading()}
	if !l.rules.ignoreTotal {
		page.total = l.rules.expected(s, s.reportedTotal())
	}
	return page
}

// afterPass ends the listing at the last page of a pass, or turns it back to its start.
func (l *listing) afterPass(next reread.Decision, s progress, page listingPage, f *fetch) listingPage {
	if next.Done {
		page.outcome, page.reach = next.Outcome, s.Reach
		return l.moveTo(progress{Done: true, Status: s.Status}, page)
	}
	if next.Err != nil {
		l.failure = l.explain(next.Err, f)
	}
	again := l.firstProgress(s.Status)
	again.Overlap.Off, again.Reach = s.Overlap.Off, s.Reach
	return l.moveTo(again, page)
}

// triesOverlap reports whether the next reply is the first that is to overlap, which the API may not allow.
func (l *listing) triesOverlap() bool { return l.state.Overlap.on() && !l.state.Overlap.Works }

// needsFollowing reports, after its first page, whether a listing may have to be read again.
func (l *listing) needsFollowing(s progress) bool {
	canFallShort := s.reportedTotal() > 0 && !l.rules.ignoreTotal
	canDoubleChildren := l.spec.Child != nil && !l.keyed
	return !l.passes.Followed() && !l.run.ReadsOnce() &&
		(l.mayHavePageZero(s) || !s.Done && (l.rules.proof(s) == reread.NoProof || l.passes.KeepsEdited() || canFallShort || canDoubleChildren))
}

func (l *listing) passPage(s progress, f *fetch, fresh int) reread.Page {
	page := reread.Page{Proof: l.rules.proof(s), Texts: f.records[f.Count-fresh:], AskedAt: f.askedAt}
	if f.hashes != nil {
		page.Records = reread.Records{Hashes: f.hashes, Keys: f.keys}.From(f.Count - fresh)
	}
	if total := max(f.total, f.hints.Total); total > 0 && !l.rules.ignoreTotal {
		page.Total = l.rules.expected(s, total)
	}
	if !s.Overlap.on() && !l.rules.ignoreTotal && f.Count > 0 {
		page.PageCount = max(f.pages, 0)
	}
	return page
}

func (l *listing) endPass(s progress, f *fetch, short *shortfall) reread.Decision {
	end := reread.End{Proof: l.rules.proof(s), ArrivedBehind: s.Overlap.ArrivedBehind, LeftBehind: s.Overlap.LeftBehind, Checked: s.Overlap.Off}
	end.CannotMove = l.rules.hasOneSmallPage(s) || l.pagesByKey()
	if !l.passes.Followed() {
		end.CannotMove = end.CannotMove || s.Pages <= 1
		return reread.Decision{Done: true, Outcome: reread.Unfollowed(end, s.totalChanged() && !l.rules.ignoreTotal)}
	}
	if short != nil {
		end.Shortfall = short
	}
	if before := l.state; l.rules.numbered() && l.rules.endsUnsaid(before, f.pageInfo) {
		end.Gap = &reread.Gap{Fetch: l.fetchPage, Empty: before.Next.At, Next: before.Next.At + l.rules.stride(before.LastCount)}
	}
	return l.passes.End(end)
}

// reach measures a pass that has ended. A keyset has no depth to be capped at.
func (l *listing) reach(s progress, f *fetch) source.Reach {
	switch total := s.reportedTotal(); {
	case l.rules.ignoreTotal || l.rules.kind == job.PagingKeyset || s.Bound.With(f.hints.Bound).Exact:
		return source.Reach{}
	case l.rules.kind == "":
		if reply.IsUsualCap(int64(f.Count)) {
			s.Keys = reread.Identify(f.records, l.key).KeySum()
		}
		return source.ReachOfReply(f.Count, s.Keys, f.params)
	case s.Overlap.on():
		return source.ReachOf(s.Overlap.End, s.Keys)
	case !l.rules.numbered() && reply.IsUsualCap(total) && s.Read <= total+total/100: // A list that moves gives a cursor a few more.
		return source.ReachOf(total, s.Keys)
	}
	return source.ReachOf(s.Read, s.Keys)
}

func (l *listing) pagesByKey() bool {
	return l.rules.kind == job.PagingKeyset && slices.Contains(l.key, record.GJSONPath(l.spec.Paging.KeyPath))
}

// moveTo makes a progress the listing's, and gives it to the page that led there.
func (l *listing) moveTo(s progress, page listingPage) listingPage {
	if !s.Done {
		s.Passes = l.passes.State
	}
	l.state, page.at = s, &streamPosition{Listing: &s}
	return page
}
