package pipeline

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"ferry/shared/base/hashset"
	"ferry/shared/data/keyset"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/sink/mysql"
	"ferry/shared/source"
	"ferry/shared/source/sliced"
)

// An observation is what a read has learnt of a key or a parent. It takes the low bits of their hash.
type observation uint64

const (
	recordSeen observation = iota
	recordFlagged
	parentRead // All of its records have been given.
	parentSkipped

	observationBits = 3
)

func (o observation) of(canonical []byte) uint64 {
	return keyset.HashBytes(canonical)&^observationBits | uint64(o)
}

// maxListed is the most keys and parents that a scan is narrowed to. For more, the whole table is read.
const maxListed = 5000

// gaps is what keeps a read from telling of every row. It is part of the checkpoint.
type gaps struct {
	Keyless  int64 `json:"keyless,omitempty"`  // Dirty records whose key a transform failed to compute. Any row may be theirs.
	Unnamed  bool  `json:"unnamed,omitempty"`  // A flagged record had no key.
	Flagged  bool  `json:"flagged,omitempty"`  // One had a key, which a dirty record may have too.
	Unplaced bool  `json:"unplaced,omitempty"` // A slice was skipped, and no column says which rows are its own.
	Retyped  bool  `json:"-"`                  // The table no longer has the types of the observations, which then name no row.

	// Branches has, for the slices that were skipped above the loaded level, which of the parent's columns they had values for.
	Branches [][]int `json:"branches,omitempty"`
}

// presence gathers what a read says about the rows of its table, for deletes and for a diff.
type presence struct {
	*resolvedJob
	table *mysql.Sink
	key   []int
	gaps  *gaps

	observations []uint64 // In the order learnt, until the owner takes them.
	scan         mysql.Scan
	unseen       hashset.Set // Of the rows that the scan is at, those whose records have not come.

	complete     bool // The read is of every record, and not only of the new ones.
	wholeParents bool // Each parent that is read gives all of its records.
	text         []byte
}

// newPresence needs the table to be bound. Only with fromStart, as it then sees the whole read, does it narrow the scan.
func (j *resolvedJob) newPresence(table *mysql.Sink, gaps *gaps, fromStart bool) *presence {
	reader, deletes := &j.sync.Reader, j.sync.Writer.MySQL.Deletes
	p := &presence{resolvedJob: j, table: table, key: table.Key(), gaps: gaps}
	p.complete = (reader.Incremental == nil || j.fullRead) && (deletes == nil || !deletes.Partial) && !j.visits.Partial && !j.visitsOneTime()
	uses := j.params.Uses(param.Texts(reader.Loaded().Request)...)
	if deletes == nil && (uses.Time || reader.Window != nil || p.constantInKey() != "") { // A diff of one day among many.
		p.complete = false
	}
	p.wholeParents = p.complete || reader.Each != nil || !uses.Time && !slices.ContainsFunc(uses.Names, func(name string) bool {
		return name == sliced.CursorName || strings.HasPrefix(name, "window.") || strings.HasPrefix(name, "event.")
	})
	p.scan = mysql.Scan{Parent: p.parentColumns(uses), Narrow: fromStart && !p.complete}
	return p
}

// constantInKey returns the name of a key column that has the same value in all of a run's rows, or "".
func (p *presence) constantInKey() string {
	for i, place := range p.key {
		if column := p.program.Output()[place]; column.Constant != nil && p.sliceField(column) == "" {
			return p.table.KeyNames()[i]
		}
	}
	return ""
}

// sliceField returns the placeholder, such as parent.id or shop.name, whose value a column takes from its record's parent or slice.
func (p *presence) sliceField(column job.Column) string {
	if column.FromParent && len(column.Path) > 0 && column.Decode == nil {
		return "parent." + strings.Join(column.Path, ".")
	}
	if column.Constant == nil {
		return ""
	}
	names := slices.DeleteFunc(p.params.Uses(*column.Constant).Names, func(name string) bool {
		scope, _, _ := strings.Cut(name, ".")
		return scope != "parent" && !slices.ContainsFunc(p.sync.Reader.ForEach, func(l job.List) bool { return l.Name == scope }) &&
			!slices.ContainsFunc(p.sync.Reader.Levels(), func(e *job.Endpoint) bool { return e.As == scope })
	})
	if len(names) != 1 {
		return ""
	}
	return names[0]
}

// parentColumns returns the places of the columns that say whose child a row is: the parent's id and its fields in
// the table's key, or else the fields that the request is made of. Other fields may change or be shared.
func (p *presence) parentColumns(request param.Uses) []int {
	var stable, asked []int
	for place, column := range p.program.Output() {
		field := p.sliceField(column)
		if field == "" || !p.table.Comparable(place) {
			continue
		}
		if _, path, _ := strings.Cut(field, "."); path == "" || strings.EqualFold(path, "id") || slices.Contains(p.key, place) {
			stable = append(stable, place)
		}
		if request.Has(field) {
			asked = append(asked, place)
		}
	}
	for _, places := range [][]int{stable, asked} {
		if p.tellParentsApart(places) {
			return places
		}
	}
	return nil
}

func (p *presence) hasParentInKey() bool {
	return !slices.ContainsFunc(p.scan.Parent, func(place int) bool { return !slices.Contains(p.key, place) })
}

// tellParentsApart reports whether the columns have a field of the nearest parent or, if there is none, of each of forEach's lists.
func (p *presence) tellParentsApart(places []int) bool {
	has := func(scope string) bool {
		return slices.ContainsFunc(places, func(place int) bool {
			field := p.sliceField(p.program.Output()[place]) + "."
			return strings.HasPrefix(field, scope+".") && !strings.HasPrefix(field, "parent.parent.")
		})
	}
	reader := &p.sync.Reader
	switch levels := reader.Levels(); {
	case reader.Each != nil:
		return slices.ContainsFunc(places, func(place int) bool { return p.program.Output()[place].FromParent })
	case len(levels) > 1:
		return has("parent") || has(levels[len(levels)-2].As)
	}
	return !slices.ContainsFunc(reader.ForEach, func(l job.List) bool { return !has(l.Name) })
}

// addRecord takes a record with what resolvedJob.row has just made of it.
func (p *presence) addRecord(rec record.Record, params string, row []record.Value, keep bool, reject *record.Reject) {
	learnt := recordSeen
	var uncomputed []int
	if !keep {
		if reject == nil {
			if !p.isFlagged(rec) {
				return // It is filtered, so the table is not to have it.
			}
			learnt = recordFlagged
		}
		row, uncomputed = p.partialRow(rec, params)
	}
	var ok bool
	switch p.text, ok = p.table.AppendKey(p.text[:0], p.key, row); {
	case ok:
		p.observations, p.gaps.Flagged = append(p.observations, learnt.of(p.text)), p.gaps.Flagged || learnt == recordFlagged
		if learnt == recordFlagged || p.marks() {
			p.list(&p.scan.Keys)
		}
	case learnt == recordFlagged:
		p.gaps.Unnamed = p.gaps.Unnamed || slices.ContainsFunc(p.key, func(place int) bool { return row[place].Kind == record.Null })
	case slices.ContainsFunc(p.key, func(place int) bool { return slices.Contains(uncomputed, place) }):
		p.gaps.Keyless++
	default: // A key that is NULL or does not fit its column is the key of no row.
	}
}

func (p *presence) marks() bool {
	deletes := p.sync.Writer.MySQL.Deletes
	return deletes != nil && deletes.Mark
}

// partialRow returns as much of a record's row as can be had, with NULL at the places that a transform fails to compute.
func (j *resolvedJob) partialRow(rec record.Record, params string) (row []record.Value, uncomputed []int) {
	extracted, _ := j.extractor.Extract(rec, params)
	if row, keep, _ := j.program.Apply(extracted); keep {
		return row, nil
	}
	row = make([]record.Value, len(j.program.Output()))
	for i, out := range j.program.Output() {
		from := slices.IndexFunc(j.columns, func(in job.Column) bool {
			return slices.Equal(in.Path, out.Path) && in.FromParent == out.FromParent && in.Constant == out.Constant && in.Decode == out.Decode
		})
		if from >= 0 && (len(out.Path) > 0 || out.Constant != nil) {
			row[i] = extracted[from]
		} else {
			uncomputed = append(uncomputed, i)
		}
	}
	return row, uncomputed
}

func (p *presence) addEnds(ends []source.SliceEnd) {
	for _, end := range ends {
		if !end.Skipped && !p.wholeParents {
			continue
		}
		placed := p.scan.Parent != nil && end.Parent+end.Params != ""
		var row []record.Value
		if placed {
			row, _ = p.partialRow(record.Record{JSON: "{}", Parent: end.Parent}, end.Params)
			p.text, placed = p.table.AppendKey(p.text[:0], p.scan.Parent, row)
			placed = placed && !slices.ContainsFunc(p.scan.Parent, func(place int) bool { return row[place].Kind == record.Null })
		}
		switch {
		case !placed:
			p.gaps.Unplaced = p.gaps.Unplaced || end.Skipped && !p.addBranch(row)
		case end.Skipped:
			p.observations = append(p.observations, parentSkipped.of(p.text))
		default:
			p.observations = append(p.observations, parentRead.of(p.text))
			p.list(&p.scan.Parents)
		}
	}
}

// addBranch notes a skipped slice by those of the parent's columns that its row has, such as the repository of
// comments whose issues were not listed. It reports false if there are none.
func (p *presence) addBranch(row []record.Value) (ok bool) {
	var known, places []int
	for i, place := range p.scan.Parent {
		if row != nil && row[place].Kind != record.Null {
			known, places = append(known, i), append(places, place)
		}
	}
	if p.text, ok = p.table.AppendKey(p.text[:0], places, row); !ok || known == nil {
		return false
	}
	branch := slices.IndexFunc(p.gaps.Branches, func(other []int) bool { return slices.Equal(other, known) })
	if branch < 0 {
		branch, p.gaps.Branches = len(p.gaps.Branches), append(slices.Clip(p.gaps.Branches), known)
	}
	p.observations = append(p.observations, branchSkipped(branch, p.text))
	return true
}

func branchSkipped(branch int, values []byte) uint64 {
	return parentSkipped.of(fmt.Appendf(nil, "%s#%d", values, branch))
}

func (p *presence) inSkippedBranch(known *keyset.Set, row mysql.StoredRow) bool {
	for branch, columns := range p.gaps.Branches {
		if known.Has(branchSkipped(branch, row.PartOfParent(columns))) {
			return true
		}
	}
	return false
}

// list adds the last key to one of the scan's lists.
func (p *presence) list(to *[][]byte) {
	if p.scan.Narrow = p.scan.Narrow && len(*to) < maxListed; p.scan.Narrow {
		*to = append(*to, slices.Clone(p.text))
	}
}

// keyTypes are those of the columns that observations are about.
type keyTypes struct {
	Key    string `json:"key"`
	Parent string `json:"parent,omitempty"`
}

func (p *presence) types() keyTypes {
	return keyTypes{p.table.Types(p.table.Key()), p.table.Types(p.scan.Parent)}
}

// forgetBatch drops what the open batch's records said, before they are added again for a table that has changed.
func (p *presence) forgetBatch(keyless int64) {
	p.key, p.gaps.Keyless = p.table.Key(), keyless
	p.observations = slices.DeleteFunc(p.observations, func(hash uint64) bool { return observation(hash&observationBits) <= recordFlagged })
}

// scanFor returns the scan of the table, which asks the observations about many rows at once.
func (p *presence) scanFor(known *keyset.Set) mysql.Scan {
	var keys []uint64
	scan := p.scan
	scan.Ahead = func(count int, rows iter.Seq[mysql.StoredRow]) {
		keys = slices.Grow(keys[:0], count)
		for row := range rows {
			keys = append(keys, recordSeen.of(row.Key))
		}
		keys = known.Absent(keys)
		p.unseen.Clear()
		p.unseen.Reserve(len(keys)) // They may be sorted, and would crowd a table that grows.
		for _, key := range keys {
			p.unseen.Add(key)
		}
	}
	return scan
}

// statusOf says what the observations make of a row of scanFor.
func (p *presence) statusOf(known *keyset.Set, row mysql.StoredRow) mysql.RowStatus {
	switch {
	case !p.unseen.Has(recordSeen.of(row.Key)):
		return mysql.Present
	case known.Has(recordFlagged.of(row.Key)):
		return mysql.Gone
	case p.gaps.Keyless > 0, p.gaps.Retyped, p.scan.Parent != nil && known.Has(parentSkipped.of(row.Parent)):
		return mysql.Unknown
	case p.complete && !p.gaps.Unplaced && !p.inSkippedBranch(known, row), p.scan.Parent != nil && known.Has(parentRead.of(row.Parent)):
		return mysql.Gone
	}
	return mysql.Unknown
}
