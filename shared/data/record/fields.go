package record

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"ferry/shared/data/xmljson"
	"ferry/shared/job"
)

const (
	maxColumns = 150  // That Fields makes up. An InnoDB row holds fewer than 200 of TEXT.
	maxNesting = 3    // Deeper objects stay whole.
	maxSpread  = 40   // An object with more keys is likely keyed by data, and stays whole.
	maxKeys    = 1000 // That are told apart in any object. InnoDB allows about as many columns.
)

// Fields gives a column to every field that records have had. It serves both ferry init and "*".
//
// An object is spread over columns, so {"user": {"id": 1}} gives user_id. What cannot be spread is held whole by one
// column, in the last resort the record itself. A column never moves to another field, so later records only add columns.
type Fields struct {
	root            field
	xml, ignoreCase bool
	columns         []job.Column
	room            int // How many more columns may be made up.

	taken   map[string]bool   // Names, in lower case.
	free    map[string]string // The table's columns that no field has yet, by their names in lower case.
	offered []string          // The table's columns, in order.
}

// field is a place in the records.
type field struct {
	key      string
	children []*field // In order of appearance.
	byKey    map[string]*field

	mixed    bool // A value was no object, or had a key that can have no column.
	spread   bool // Its children have columns.
	whole    bool // Its own value has one, or there was no room for that.
	complete bool // It takes no more children.
}

// NewFields returns Fields that have met no record.
func NewFields(xml, ignoreCase bool) *Fields {
	return &Fields{
		root: field{spread: true}, xml: xml, ignoreCase: ignoreCase, room: maxColumns,
		taken: map[string]bool{}, free: map[string]string{},
	}
}

// Columns returns the columns so far, in the order in which they were given out.
func (f *Fields) Columns() []job.Column { return slices.Clip(f.columns) }

// Exclude sets aside a column that the job names itself, and the field that it takes.
func (f *Fields) Exclude(name string, c job.Column) {
	f.reserve(name)
	if len(c.Path) > 0 && !c.FromParent {
		f.reach(c.Path).whole = true
	}
}

// Restore gives a field the column that it had in an earlier run, unless that column is spoken for. The field may have others.
func (f *Fields) Restore(name string, path job.Path) {
	if !f.taken[strings.ToLower(name)] {
		f.give(name, f.reach(path), path)
	}
}

// Offer tells of a column that the table has, which a field of that name will get. One that "*" has made counts toward the limit.
func (f *Fields) Offer(c job.Column) {
	if lower := strings.ToLower(c.Name); !f.taken[lower] {
		if f.free[lower], f.offered = c.Name, append(f.offered, c.Name); c.Discovered {
			f.room--
		}
	}
}

func (f *Fields) reserve(name string) {
	name = strings.ToLower(name)
	if f.free[name] == "" {
		f.room--
	}
	f.taken[name] = true
	delete(f.free, name)
}

func (f *Fields) give(name string, at *field, path job.Path) {
	f.reserve(name)
	at.whole = true
	f.columns = append(f.columns, job.Column{
		Name: name, Path: path, Discovered: true, Optional: true, HasParts: at.spread && len(at.children) > 0, IsPart: f.isInWholeObject(path),
	})
}

// isInWholeObject reports whether an object on the way to a field, other than the record, has a column.
func (f *Fields) isInWholeObject(path job.Path) bool {
	for depth := 1; depth < len(path); depth++ {
		if f.reach(path[:depth]).whole {
			return true
		}
	}
	return false
}

// reach returns the field at a path, and spreads those on the way.
func (f *Fields) reach(path job.Path) *field {
	at := &f.root
	for _, key := range path {
		at.spread = true
		at = f.child(at, key)
	}
	return at
}

func (f *Fields) child(parent *field, key string) *field {
	folded := foldCase(key, f.ignoreCase)
	if parent.byKey[folded] == nil {
		if parent.byKey == nil {
			parent.byKey = map[string]*field{}
		}
		child := &field{key: strings.Clone(key)}
		parent.children, parent.byKey[strings.Clone(folded)] = append(parent.children, child), child
	}
	return parent.byKey[folded]
}

// PairInOrder gives each top-level field of a record one column, as Addax does. If the table has as many columns,
// and they do not all have the names of fields, they are paired by position.
func (f *Fields) PairInOrder(record string) {
	var keys []string
	for key := range gjson.Parse(record).ForEach {
		keys = append(keys, key.Str)
	}
	byPosition := len(keys) == len(f.free) && len(f.free) == len(f.offered) &&
		slices.ContainsFunc(keys, func(key string) bool { return f.freeName(job.Path{key}) == "" })
	for i, key := range keys {
		switch path := (job.Path{key}); {
		case !byPosition && !Nameable(key), f.reach(path).whole:
		case byPosition:
			f.Restore(f.offered[i], path)
		default:
			f.Restore(cmp.Or(f.freeName(path), f.newName(path)), path)
		}
	}
}

// Add notes the fields of a record. Assign gives them their columns.
func (f *Fields) Add(record string) { f.add(&f.root, gjson.Parse(record), 0) }

func (f *Fields) add(at *field, value gjson.Result, depth int) {
	switch {
	case !at.spread && (at.whole || depth >= maxNesting):
		return
	case !value.IsObject():
		at.mixed = at.mixed || value.Type != gjson.Null && (!f.xml || value.String() != "")
		return
	}
	for key, member := range value.ForEach {
		at.complete = at.complete || len(at.children) >= maxKeys
		switch {
		case at.complete && at.byKey[foldCase(key.Str, f.ignoreCase)] == nil:
			at.mixed = true
		case !Nameable(key.Str) || f.xml && key.Str == xmljson.TextKey && depth > 0:
			at.mixed, f.child(at, key.Str).whole = true, true
		default:
			f.add(f.child(at, key.Str), member, depth+1)
		}
	}
}

// Assign gives a column to each field that has none. Objects are spread less deeply if that makes them fit.
func (f *Fields) Assign() {
	needsRoom := func(path job.Path) bool { return f.freeName(path) == "" }
	var paths []job.Path
	fits := false
	for depth := maxNesting; depth > 0 && !fits; depth-- {
		paths = f.unassigned(&f.root, nil, depth)
		fits = len(slices.DeleteFunc(slices.Clone(paths), func(path job.Path) bool { return !needsRoom(path) })) <= max(f.room, 0)
	}
	for _, path := range paths {
		at := f.reach(path)
		switch name := f.freeName(path); {
		case name != "":
			f.give(name, at, path)
		case fits || f.room > 1:
			f.give(f.newName(path), at, path)
		default:
			at.whole = true
		}
	}
	if !f.root.whole && (f.root.mixed || !fits) {
		f.give(cmp.Or(f.freeName(nil), f.newName(nil)), &f.root, nil)
	}
}

// unassigned returns the places under a field that need a column, if objects are spread to a depth.
func (f *Fields) unassigned(parent *field, above job.Path, depth int) (paths []job.Path) {
	for _, at := range parent.children {
		path := append(slices.Clip(above), at.key)
		wanted := f.freeBelow(path)
		crowded := len(at.children) > maxSpread && !IsWrapper(path) && !wanted
		spreads := !crowded && len(at.children) > 0 &&
			(at.spread || wanted || depth > 1 && !at.mixed && !at.whole && f.freeName(path) == "")
		if spreads {
			paths = append(paths, f.unassigned(at, path, depth-1)...)
		}
		if !at.whole && (!spreads || at.mixed || f.freeName(path) != "") {
			paths = append(paths, path)
		}
		at.complete = at.complete || crowded
	}
	return paths
}

// name returns what a field's column is called: its keys in snake case, without a wrapper's.
func (f *Fields) name(path job.Path) string {
	if len(path) == 0 {
		return "record"
	}
	if len(path) > 1 && IsWrapper(path[:1]) && f.root.byKey[foldCase(path[1], f.ignoreCase)] == nil {
		path = path[1:]
	}
	return cmp.Or(SnakeCase(strings.Join(path, " ")), "field")
}

func (f *Fields) newName(path job.Path) string {
	return Unique(f.name(path), func(name string) bool { return f.taken[name] || f.free[name] != "" })
}

// freeName returns the table's column for a field, if it has one: spelt as the API spells it, or else as Ferry would.
func (f *Fields) freeName(path job.Path) string {
	if own := f.free[strings.ToLower(strings.Join(path, "_"))]; own != "" {
		return own
	}
	if name := f.name(path); f.root.byKey[name] == nil { // Of userId and user_id, the second gets user_id.
		return f.free[name]
	}
	return ""
}

// freeBelow reports whether the table has a column that may be for a field inside an object.
func (f *Fields) freeBelow(path job.Path) bool {
	prefix := f.name(path) + "_"
	for name := range f.free {
		if strings.HasPrefix(name, prefix) && f.root.byKey[name] == nil {
			return true
		}
	}
	return false
}
