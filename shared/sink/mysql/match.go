package mysql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/job"
)

// What Ferry needs to know of the tables and columns that it made is in their comments. So it changes in the same
// statement as they do, and no crash can leave it behind.
const (
	createdComment       = "Created by Ferry"
	createdByNameComment = createdComment + " for every field"

	chosenComment = "ferry"             // Of a column whose type Ferry chose.
	fieldComment  = chosenComment + ":" // The same, before the path of the column's field: ferry:"user""login"
	maxComment    = 1024
)

// columnComment returns that of a new column whose type Ferry chooses.
func columnComment(c job.Column) string {
	text := fieldComment
	for _, key := range c.Path {
		text += strconv.QuoteToASCII(key) // A comment cannot hold every character.
	}
	if !c.Discovered || len(text) > maxComment {
		return chosenComment
	}
	return text
}

// field returns the column, with its field if the comment names one.
func (c *column) field() job.Column {
	rest, named := strings.CutPrefix(c.comment, fieldComment)
	found := job.Column{Name: c.name, Discovered: named}
	for named && rest != "" {
		quoted, _ := strconv.QuotedPrefix(rest)
		key, err := strconv.Unquote(quoted)
		if err != nil {
			return job.Column{Name: c.name}
		}
		found.Path, rest = append(found.Path, key), rest[len(quoted):]
	}
	return found
}

// matching is the part of the settings that says which of a table's columns "*" fills.
type matching struct {
	named    int               // How many of the rows' columns the job names. They come first.
	listed   []job.TableColumn // The writer's other columns, if it lists them instead of "*".
	readOnly bool              // No column is to be added, whatever a run would do.
	adds     bool              // New fields get columns.
	offered  []job.Column
	found    []job.Column // Nil until there have been records.
}

// startMatching stands in for a table that is yet to be created, of which only the job's key and version are known.
func (s *settings) startMatching() {
	s.named, s.adds = len(s.Source), s.Create
	s.listed = s.Columns[s.named:]
	for _, name := range append(slices.Clone(s.Key), s.VersionColumn) {
		if name != "" && !s.names(name) && !hasColumn(s.offered, name) {
			s.offered = append(s.offered, job.Column{Name: name})
		}
	}
	s.fill(s.offered)
}

func hasColumn(columns []job.Column, name string) bool {
	return slices.ContainsFunc(columns, func(c job.Column) bool { return strings.EqualFold(c.Name, name) })
}

func isColumn(name string) func(job.TableColumn) bool {
	return func(c job.TableColumn) bool { return strings.EqualFold(c.Name, name) }
}

func (s *settings) names(column string) bool {
	return slices.ContainsFunc(s.Columns[:s.named], isColumn(column))
}

// fill makes these the rows' columns, after those that the job names.
func (s *settings) fill(columns []job.Column) {
	s.Source, s.Columns = slices.Concat(s.Source[:s.named], columns), slices.Clone(s.Columns[:s.named])
	for _, c := range columns {
		written := job.TableColumn{Name: c.Name}
		if i := slices.IndexFunc(s.listed, isColumn(c.Name)); i >= 0 {
			written = s.listed[i]
		}
		s.Columns = append(s.Columns, written)
	}
}

// match decides which columns of a table the rows fill. Those that Ferry is to add join the table as missing ones.
func (s *settings) match(t *table) {
	s.adds = s.NewColumns == job.AddColumns || s.NewColumns == "" && t.comment == createdByNameComment
	if s.ByName {
		s.offer(t)
		if s.found == nil {
			s.fill(s.offered) // Any of them may have a field, and the checks must not fail for want of a key.
		} else {
			s.fill(slices.DeleteFunc(slices.Clone(s.found), func(c job.Column) bool {
				return !hasColumn(s.offered, c.Name) && (!s.adds || s.readOnly || len(s.listed) > 0 || t.column(c.Name) != nil)
			}))
		}
	}
	for i, c := range s.Columns {
		if t.column(c.Name) == nil && !s.readOnly && (s.adds && s.ByName || !s.Source[i].Discovered && s.mayHaveCreated(t)) {
			t.columns = append(t.columns, &column{columnType: parseType("longtext", portableCollation), name: c.Name, nullable: true, missing: true})
		}
	}
}

// mayHaveCreated reports whether the job creates its table, and Ferry made this one.
func (s *settings) mayHaveCreated(t *table) bool {
	return s.Create && strings.HasPrefix(t.comment, createdComment)
}

func (s *settings) offer(t *table) {
	s.offered = collect.Map(s.listed, func(c job.TableColumn) job.Column { return job.Column{Name: c.Name} })
	for _, c := range t.columns {
		if len(s.listed) == 0 && !c.generated && !c.invisible && !s.isMark(c) && !s.names(c.name) {
			s.offered = append(s.offered, c.field())
		}
	}
}

// Offered returns the table's columns that "*" may fill. Those that Ferry made for a field are Discovered, and have its path.
func (s *settings) Offered() []job.Column { return s.offered }

// AddsColumns reports whether the table gets a column for each new field.
func (s *settings) AddsColumns() bool { return s.adds }

// RowColumns returns the columns that a row must have now.
func (s *settings) RowColumns() []job.Column { return s.Source }

// KeyNames is as Sink.KeyNames.
func (r *Report) KeyNames() []string { return r.keyNames(r.layout) }

// setFields takes the columns that "*" has found, which a table that is yet to be created gets all of.
func (s *settings) setFields(found []job.Column, tableExists bool) error {
	if s.found = append([]job.Column{}, found...); tableExists {
		return nil
	}
	s.fill(found)
	for _, needed := range s.offered {
		if !hasColumn(found, needed.Name) {
			return fault.Invalidf("the records have no field for %s, which primaryKey or versionColumn names: their columns are %.2000s",
				needed.Name, strings.Join(job.ColumnNames(found), ", "))
		}
	}
	return nil
}

// SetFields tells of all the columns that "*" has found so far, once the queued batches have ended. RowColumns then
// has those that the table takes, and after Begin, Fit must come before the next batch.
func (s *Sink) SetFields(ctx context.Context, found []job.Column) error {
	if err := s.Flush(ctx); err != nil {
		return err
	}
	if err := s.setFields(found, s.layout != nil); err != nil || s.layout == nil {
		return err
	}
	return s.rebind(ctx)
}

// rebind reads the table again, and sets the sink up for it.
func (s *Sink) rebind(ctx context.Context) error {
	sess, name := s.idle[len(s.idle)-1], s.layout.name
	if err := sess.retry(ctx, func(bool) error { return s.bind(ctx, sess, name) }); err != nil {
		return err
	}
	if err := s.checkRepeatable(); err != nil || s.maxPending == 0 {
		return err
	}
	s.configure(sess.conn.Server)
	return s.checkZone(ctx, sess)
}

// SetFields is as Sink.SetFields. A column that a run would add takes any value.
func (r *Report) SetFields(_ context.Context, found []job.Column) (err error) {
	if err := r.setFields(found, !r.Missing); err != nil || r.Missing {
		return err
	}
	t := *r.layout.table
	t.columns = slices.DeleteFunc(slices.Clone(t.columns), func(c *column) bool { return c.missing })
	if r.layout, err = newLayout(r.settings, &t, r.server); err != nil {
		return fmt.Errorf("match the fields to %s: %w", r.Table, err)
	}
	r.describe()
	return nil
}
