package mysql

import (
	"context"
	"fmt"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/sink/mysqlconn"
)

// Report is how a job fits its table.
type Report struct {
	Server   string // Its version.
	Table    string
	Missing  bool // The table is not there yet, and the job creates it. There are no Columns then, until Fit.
	Columns  []ReportColumn
	Keys     [][]string // The unique keys that the rows carry.
	Ledger   string     // Where the job's checkpoints go, in words.
	Warnings []string

	*settings
	server mysqlconn.Server
	layout *layout
}

// ReportColumn is a column that the job writes.
type ReportColumn struct {
	Name, Type string
	Nullable   bool
}

// Inspect checks a job's table, columns, keys and grants, and fails where a run would. It writes nothing.
func Inspect(ctx context.Context, spec job.MySQL, o Options) (*Report, error) {
	s, err := newSettings(ctx, spec, o)
	if err != nil {
		return nil, err
	}
	c, err := s.db.Connect(ctx, mysqlconn.ForRows)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	if err := checkServer(c.Server); err != nil {
		return nil, err
	}

	r := &Report{Server: c.Version, Table: s.target.Database + "." + s.target.Name, settings: s, server: c.Server}
	r.layout, err = readLayout(ctx, s, c, s.target)
	if r.Missing = mysqlconn.Code(err) == mysqlconn.CodeNoSuchTable && s.mayCreate(); !r.Missing {
		if err != nil {
			return nil, err
		}
		if err := r.rehearse(ctx, c); err != nil {
			return nil, err
		}
	}
	if r.Ledger, err = inspectLedger(ctx, s, c, r.layout); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Report) describe() {
	s, l := r.settings, r.layout
	r.Columns, r.Keys = nil, collect.Map(l.rowKeys, columnNames)
	for _, col := range l.filled {
		r.Columns = append(r.Columns, ReportColumn{Name: col.name, Type: col.spelling, Nullable: col.nullable})
	}
	r.Warnings = l.warnings(s)
	for _, col := range l.requiredButUnwritten() {
		r.Warnings = append(r.Warnings, fmt.Sprintf("column %s is NOT NULL with no default, and the job does not write it: unless a trigger fills it, the run will fail", col.name))
	}
}

// Fit returns the columns that a run would create, add or widen for some rows, and gives Columns their types. It changes no table.
func (r *Report) Fit(rows [][]record.Value) (changes []Alteration) {
	if r.Missing {
		r.Columns = make([]ReportColumn, len(r.Source))
	}
	for i := range r.Columns {
		c := &r.Columns[i]
		var d columnDefinition
		from, changed := "", true
		switch {
		case r.Missing:
			if d = r.definition(i, rows); inKey(r.Key, d.name) {
				d.keyColumns = len(r.Key)
			}
		case r.layout.filled[i].missing:
			d = r.definition(i, rows)
		default:
			d, changed = r.layout.widened(i, rows)
			from = r.layout.filled[i].spelling
		}
		if changed {
			*c = ReportColumn{Name: d.name, Type: strings.ToLower(d.storedKind()), Nullable: d.keyColumns == 0}
			changes = append(changes, Alteration{Column: c.Name, From: from, To: c.Type})
		}
	}
	if r.addsMarkTo(r.layout) {
		changes = append(changes, Alteration{Column: r.Deletes.Column, To: "datetime"})
	}
	return changes
}

func (r *Report) rehearse(ctx context.Context, c *mysqlconn.Conn) error {
	s, l := r.settings, r.layout
	r.describe()
	if err := c.Rehearse(ctx, l.sampleStatement()); err != nil && (isDenied(err) || !l.lacksColumns()) {
		return fmt.Errorf("the job's user cannot write to %s in %s mode: %w", s.target, s.Mode, err)
	}
	if s.Swap {
		return s.shadow.check(ctx, c)
	}
	return (&Sink{settings: s, layout: l}).checkDeletes(ctx, c)
}

func inspectLedger(ctx context.Context, s *settings, c *mysqlconn.Conn, l *layout) (string, error) {
	t := ledgerBeside(s.target)
	where := "checkpoints commit with the rows, in " + ledgerName
	err := c.Rehearse(ctx, t.raiseFenceSQL())
	if mysqlconn.Code(err) == mysqlconn.CodeNoSuchTable {
		where, err = where+", which the first run creates", c.Rehearse(ctx, t.ddl())
	}
	switch {
	case !isDenied(err):
		return where, err
	case l != nil && !l.repeatable(s):
		return "", s.needsLedger()
	}
	return "checkpoints are kept with the run, as the job's user may not create or use " + ledgerName, nil
}

// Convert returns a row as the table would store it, with NULL spelt out and TIMESTAMP values in UTC.
// While the table is Missing it returns the row as it is.
func (r *Report) Convert(row []record.Value) ([]string, *record.Reject) {
	texts := make([]string, len(row))
	for i, v := range row {
		if r.Missing {
			if texts[i] = v.Text; v.Kind == record.Null {
				texts[i] = "NULL"
			}
			continue
		}
		switch literal, _, reject := r.layout.fields[i].encode(nil, v); {
		case reject == nil:
			texts[i] = unquote(string(literal))
		case reject.Category == record.Outgrown:
			texts[i] = v.Text
		default:
			return nil, reject
		}
	}
	return texts, nil
}
