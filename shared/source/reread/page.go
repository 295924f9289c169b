package reread

import (
	"cmp"
	"time"

	"ferry/shared/base/hashset"
)

// Page is one reply of a pass.
type Page struct {
	Records
	Total int64 // How many records the pass should have, by this reply; zero when it does not say.
	Proof Proof

	PageCount int64 // By this reply, where all pages have one size; zero when it does not say.

	Texts   []string // The records as JSON.
	AskedAt time.Time
}

// Proof is what shows that no record lies between one page and the next.
type Proof int

// The proofs.
const (
	NoProof      Proof = iota
	Token              // Each page names the record to go on from.
	Overlap            // Each page starts with records of the one before, which the reader has taken off.
	MovedOverlap       // As Overlap, but the list has moved under the pages.
)

// Repeats returns how many of a page's records are identical to one on a recent page of this pass.
func (l *Listing) Repeats(page Records) (count int) {
	l.run.mu.Lock()
	defer l.run.mu.Unlock()
	byKey := l.State.Number == 1 && l.table.KeyKnown // A record with a new key is then no repeat, which spares the index.
	if byKey {
		l.prefetch(page.Keys)
	}
	for i, hash := range page.Hashes {
		if (!byKey || l.run.seen.Has(page.Keys[i]^l.salt)) && l.recent.has(hash) {
			count++
		}
	}
	return count
}

func (l *Listing) prefetch(keys []uint64) {
	for _, key := range keys {
		l.run.seen.Prefetch(key ^ l.salt)
	}
}

// Take counts a page, and returns those of its records that are to be loaded: in the first pass all, but for
// some that come twice, and later those that are new to the run. The keys are to be stored with the page.
func Take[R any](l *Listing, page Page, records []R) (load []R, keys []uint64, err error) {
	if !l.Followed() {
		if l.table.Keyed && page.Total > 0 {
			l.recent.add(page.Hashes)
		}
		return records, nil, nil
	}
	t := l.startPage(page)
	l.run.mu.Lock()
	defer l.run.mu.Unlock()
	l.prefetch(t.identities)
	if t.comparesFields() {
		t.sumFields()
	}
	if pass := &l.State.Pass; pass.Comparing || t.knowsNone() {
		if !pass.Comparing {
			err = t.startComparing()
		}
		t.noteRecurring()
		return nil, nil, err
	}
	t.rememberBoundary()
	load = records
	for i, record := range records {
		switch wanted, allSoFar := t.take(i), len(load) == len(records); {
		case !wanted && allSoFar:
			load = records[:i:i]
		case wanted && !allSoFar:
			load = append(load, record)
		}
	}
	l.recent.add(page.Hashes)
	return load, t.stored, nil
}

// pageTaker goes through the records of one page.
type pageTaker struct {
	*Listing
	Page
	identities []uint64
	stored     []uint64 // What the page has added to the run's set.

	onPage  hashset.Set // The first indexed of those. It is filled only when a key proves not to be new.
	indexed int

	pastRepeats bool // A record has come that the pass had not had.
}

func (l *Listing) startPage(page Page) *pageTaker {
	s, pass := &l.State, &l.State.Pass
	count := len(page.Hashes)
	pass.Replies++
	l.noteTotal(page.Total, count)
	l.notePageCount(page.PageCount)
	l.checkTimes(page)
	l.noteArrival(page)
	if count > 0 && s.Distinct == 0 {
		s.ByID = !l.table.Keyed && page.haveDistinctIDs()
	}
	t := &pageTaker{Listing: l, Page: page, identities: l.identities(page), stored: make([]uint64, 0, count+2)}
	if count == 0 {
		return t
	}
	sum := Sum(t.identities)
	pass.Pages++
	pass.KeySum += sum
	pass.AllOnOnePage = pass.Replies == 1 && page.Total == int64(count)
	if pass.Pages == 1 {
		if pass.Sample, s.FirstPage = pass.Sample && sum == s.FirstPage, sum; l.Rereading() && !pass.Sample {
			l.run.log.Info("reading the list again, to be sure of every record", "pass", s.Number)
		}
	}
	return t
}

// identities returns what the list knows a page's records by.
func (l *Listing) identities(page Page) []uint64 {
	switch {
	case l.table.KeyKnown || l.State.ByID:
		return page.Keys
	case l.run.fields != nil && !l.table.Parents:
		return page.rowHashes(l.run.fields)
	}
	return page.Hashes
}

func (l *Listing) notePageCount(count int64) {
	if pass := &l.State.Pass; count > 0 {
		pass.TotalChanged, pass.PageCount = pass.TotalChanged || pass.PageCount > 0 && count != pass.PageCount, count
	}
}

func (l *Listing) noteTotal(total int64, count int) {
	s, pass := &l.State, &l.State.Pass
	countsWhatRemains := total == pass.Total-int64(pass.LastCount)
	countsThePage := total == int64(count) && pass.Total == int64(pass.LastCount)
	if pass.LastCount = count; total <= 0 {
		return
	}
	if pass.Total > 0 && total != pass.Total && !countsWhatRemains && !countsThePage {
		pass.TotalChanged = true
	}
	pass.Total, s.Lowest, s.Highest = total, min(cmp.Or(s.Lowest, total), total), max(s.Highest, total)
}

// take reports whether a record is to be loaded.
func (t *pageTaker) take(i int) (wanted bool) {
	s, pass, key := &t.State, &t.State.Pass, t.identities[i]
	pass.Last = key
	if added := t.add(key); added || t.isOnPage(key) {
		if added {
			s.Distinct++
		}
		s.Loaded++
		pass.New++
		if t.Rereading() && !pass.AfterNew {
			pass.AfterNew, pass.Missed = true, pass.Missed || t.wasAtBoundary(pass.LastKnown)
		}
		t.pastRepeats = true
		return true
	}
	identical := t.recent.has(t.Hashes[i])
	pushedDown := identical && !t.pastRepeats && t.Proof == NoProof // By a record that was put in further up.
	pass.Unordered = pass.Unordered || identical && !pushedDown
	t.pastRepeats = t.pastRepeats || !identical
	pass.Known++
	if t.Rereading() {
		pass.Missed = pass.Missed || pass.AfterNew && t.wasAtBoundary(key)
		pass.LastKnown, pass.AfterNew = key, false
		return false
	}
	pass.KeyRepeated = true
	if pushedDown && (t.knowsRecords() || pass.TotalChanged) || t.table.Parents && s.ByID {
		return false
	}
	// A change has moved it further down. If instead ids are not unique, the total will show what this leaves out.
	if s.ByID && t.Proof == MovedOverlap && pass.Total > 0 {
		return false
	}
	if s.Doubled = true; !identical || !t.table.Keyed {
		s.Loaded++
	}
	return true
}

func (t *pageTaker) add(key uint64) (added bool) {
	if added = t.run.seen.Add(key ^ t.salt); added {
		t.stored = append(t.stored, key^t.salt)
	}
	return added
}

// isOnPage reports whether this page was the first to have a key. One reply may have a key twice, with nothing amiss.
func (t *pageTaker) isOnPage(key uint64) bool {
	for ; t.indexed < len(t.stored); t.indexed++ {
		t.onPage.Add(t.stored[t.indexed])
	}
	return t.onPage.Has(key ^ t.salt)
}

// rememberBoundary remembers the two records between which this pass went from one page to the next. A pass can miss a
// record only there, so one that a later pass finds anywhere else was put in meanwhile.
func (t *pageTaker) rememberBoundary() {
	if len(t.identities) > 0 && t.State.Pass.Pages > 1 && t.Proof == NoProof {
		t.add(boundaryKey(t.State.Pass.Last, t.State.Number))
		t.add(boundaryKey(t.identities[0], t.State.Number))
	}
}

// wasAtBoundary reports whether a record began or ended a page in each of the last two passes, or in the only one.
func (t *pageTaker) wasAtBoundary(key uint64) bool {
	for back := 1; back <= min(t.State.Complete, 2); back++ {
		if !t.run.seen.Has(boundaryKey(key, t.State.Number-back) ^ t.salt) {
			return false
		}
	}
	return true
}

func boundaryKey(key uint64, pass int) uint64 { return key + uint64(pass)*spread }
