package mysql

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"ferry/shared/base/datefmt"
	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/sink/mysqlconn"
)

// layout is how a job's rows go into a table.
type layout struct {
	*table
	statements
	upsert
	lookup
	fields         []field
	filled         []*column   // The columns of fields.
	rowKeys        [][]*column // The unique keys whose values come from the rows.
	key            []int       // The fields that make up index.
	keyDefaults    string      // For each other part of index, the condition that it has its default, and AND.
	index          uniqueKey   // The key that says which row is a record's own.
	guarded        bool        // A record may collide with the row of another key.
	upserts        bool        // Rows are overwritten by ON DUPLICATE KEY UPDATE,
	replaces       bool        // or by REPLACE.
	versionPlace   int         // The version's field, if that is a DATETIME and there is a key; else -1.
	scratch        []byte
	zone           sessionZone
	overhead       int // The most that a statement of one row adds to it, the packet's own bytes included.
	syntaxWarnings int // The most that a statement raises about its own text.
	maxRowBytes    int
}

func newLayout(s *settings, t *table, server mysqlconn.Server) (*layout, error) {
	l := &layout{table: t}
	s.match(t)
	if err := l.chooseColumns(s); err != nil {
		return nil, fault.Permanent(err)
	}
	for i, c := range l.filled {
		format := s.Source[i].TimeFormat
		if len(s.Columns) > 0 {
			format = cmp.Or(s.Columns[i].TimeFormat, format)
		}
		times, err := datefmt.NewReader(format, s.db.Zone)
		if err != nil {
			return nil, fault.Invalidf("column %s: %w", c.name, err)
		}
		f := newField(c, times, &l.zone)
		f.emptyAsNull, f.widening = s.EmptyAsNull, s.widening(c)
		if constant := s.Source[i].Constant; constant != nil && c.autoIncrement {
			f.generates = slices.Contains([]string{"", "0", "null"}, strings.ToLower(*constant))
		}
		l.fields = append(l.fields, f)
	}
	l.chooseKey(s)
	if err := l.checkNamedKey(s); err != nil {
		return nil, err
	}

	version := t.column(s.VersionColumn)
	if s.VersionColumn != "" && !l.fills(version) {
		return nil, fault.Invalidf("the version column %s is not one of the columns that the job writes", s.VersionColumn)
	}
	if l.versionPlace = -1; version != nil && version.base == "datetime" && l.key != nil {
		l.versionPlace = slices.Index(l.filled, version)
	}
	l.guarded, l.upserts = l.mayMeetOtherRows(), s.overwrites()
	l.statements, l.upsert = newStatements(t.name, l.filled), newUpsert(l, s, version)
	l.lookup = newLookup(l)

	const packet = 16
	longest := ""
	if l.upserts {
		longest = l.clause(true, math.MaxInt32, time.DateTime)
	}
	l.overhead = len(l.insertIgnore) + len(longest) + len(markerOpen) + len(markerClose) + packet
	l.syntaxWarnings, l.maxRowBytes = strings.Count(longest, "VALUES("), server.MaxPacket-l.overhead
	return l, nil
}

func (l *layout) chooseColumns(s *settings) error {
	if len(s.Columns) == 0 && !s.ByName {
		l.filled = slices.DeleteFunc(slices.Clone(l.columns), func(c *column) bool { return c.generated || c.invisible || s.isMark(c) })
		if len(l.filled) != len(s.Source) {
			return fmt.Errorf(`the rows have %d columns, and "*" stands for the %d of table %s (%s): name the writer's columns`,
				len(s.Source), len(l.filled), s.target, strings.Join(columnNames(l.filled), ", "))
		}
	}
	for _, named := range s.Columns {
		switch c := l.column(named.Name); {
		case c == nil:
			return fmt.Errorf("table %s has no column %s: its columns are %s", s.target, named.Name, strings.Join(columnNames(l.columns), ", "))
		case c.generated:
			return fmt.Errorf("column %s of table %s is generated: leave it out of the job", c.name, s.target)
		case slices.Contains(l.filled, c):
			return fault.Invalidf("the writer names column %s twice", c.name)
		default:
			l.filled = append(l.filled, c)
		}
	}
	return nil
}

func (l *layout) fills(c *column) bool {
	i := slices.Index(l.filled, c)
	return i >= 0 && !l.fields[i].generates
}

func (l *layout) keyed() bool { return len(l.rowKeys) > 0 }

func (l *layout) writes(base string) bool {
	return slices.ContainsFunc(l.filled, func(c *column) bool { return c.base == base })
}

// zoneToSet returns nil if the session's zone makes no difference to the rows.
func (l *layout) zoneToSet(zone *sessionZone) *sessionZone {
	if l.writes("timestamp") {
		return zone
	}
	return nil
}

// requiredButUnwritten returns the columns that need a value and get none from the job.
func (l *layout) requiredButUnwritten() []*column {
	return slices.DeleteFunc(slices.Clone(l.columns), func(c *column) bool {
		return slices.Contains(l.filled, c) || c.nullable || c.hasDefault || c.autoIncrement || c.generated || c.base == "enum"
	})
}

// needsSerialInserts reports whether only an AUTO_INCREMENT value will tell which row came later.
func (l *layout) needsSerialInserts() bool {
	return !l.keyed() && slices.ContainsFunc(l.columns, func(c *column) bool { return c.autoIncrement })
}

// repeatable reports whether writing a batch twice leaves the table as writing it once does.
func (l *layout) repeatable(s *settings) bool {
	// NULLs never collide in a unique key.
	whole := slices.ContainsFunc(l.rowKeys, func(key []*column) bool {
		return !slices.ContainsFunc(key, func(c *column) bool { return c.nullable })
	})
	return whole && (s.overwrites() || l.transactional && (s.Mode == job.InsertIgnore || s.Replay))
}

// warnings names what in the table is likely to give a result that the job's author did not mean.
func (l *layout) warnings(s *settings) []string {
	var warnings []string
	if !l.keyed() && s.Mode != job.Insert {
		warnings = append(warnings, fmt.Sprintf(
			"writeMode is %s, but the job's columns include no primary or unique key of table %s, so every run adds its rows again: add a key", s.Mode, s.target))
	}
	for _, c := range l.filled {
		if l.replaces && slices.Contains(l.index.columns, c) && c.isText() && c.ignoresCase() {
			warnings = append(warnings, fmt.Sprintf(
				"key column %s has the collation %s, in which XYZ replaces xyz: grant the job's user SELECT and UPDATE, so that Ferry can tell them apart", c.name, c.collation))
		}
		if c.isText() && strings.EqualFold(c.name, s.VersionColumn) {
			warnings = append(warnings, fmt.Sprintf("the version column %s is text, so any value but a whole number is ordered by its characters: use a number or a time", c.name))
		}
	}
	return warnings
}
