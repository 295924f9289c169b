// Package transform changes and filters rows: with a Flink SELECT over the reader's
// columns, or with DataX's transformers. Both compile to the same expressions.
package transform

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"ferry/shared/base/datefmt"
	"ferry/shared/base/fault"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/job/param"
)

// Options are what a transform needs from its run.
type Options struct {
	Zone   *time.Location // Nil is UTC.
	Now    time.Time      // CURRENT_TIMESTAMP, for every row.
	Params *param.Set     // Nil leaves placeholders as written.
}

// Program is a compiled transform. It is not safe for concurrent use.
type Program struct {
	machine *machine
	stages  []*stage
	plan    *Plan
	named   bool
	output  []job.Column

	carried int // How many columns at the end of a row pass by the stages.
	joined  []record.Value
}

// stage makes one row from another, or drops it.
type stage struct {
	name  string // For errors.
	keep  *node  // Nil keeps every row.
	cells []cell // Nil leaves the row as it is.
	out   []record.Value
}

// cell is one column of a stage's result: computed, or else copied from a column.
type cell struct {
	name     string
	computed *node
	from     int
}

// Compile checks spec against the reader's columns. Its errors are fault.Invalid, unless a reference could not be read.
func Compile(spec job.Transform, columns []job.Column, o Options) (*Program, error) {
	if o.Zone == nil {
		o.Zone = time.UTC
	}
	times, err := datefmt.NewReader("", o.Zone)
	if err != nil {
		return nil, err
	}
	p := &Program{machine: &machine{Options: o, times: times}, output: columns}
	for i, step := range spec.Steps {
		if err := p.addStep(step); err != nil {
			return nil, fmt.Errorf("transformer %d, %s: %w", i+1, step.Name, err)
		}
	}
	if strings.TrimSpace(spec.SQL) != "" {
		if err := p.addQuery(spec); err != nil {
			return nil, fmt.Errorf("transformSql: %w", err)
		}
	}
	return p, nil
}

func (p *Program) expand(text string, in param.Place) (string, error) {
	if p.machine.Params == nil {
		return text, nil
	}
	return p.machine.Params.Expand(text, in)
}

func (p *Program) addQuery(spec job.Transform) error {
	text, err := p.expand(spec.SQL, param.FlinkSQL)
	if err != nil {
		return err
	}
	table, err := p.expand(spec.Table, param.Plain)
	if err != nil {
		return err
	}
	q, err := parse(text)
	if err != nil {
		return fault.Invalid(err)
	}
	c := &compiler{machine: p.machine, queries: queries{source: p.output, table: table}}
	result := c.statement(q)
	if c.problem != nil {
		return fault.Invalid(c.problem)
	}
	p.named = q.Into != nil && q.Into.Columns != nil
	if p.output = result.columns; len(c.plan.steps) == 0 && result.isRowByRow() {
		for _, op := range result.feeds[0].operators {
			if s, ok := op.(*stage); ok {
				p.stages = append(p.stages, s)
			}
		}
	} else {
		p.plan = c.finish(result)
	}
	return nil
}

func (p *Program) add(s *stage) {
	p.stages, p.output = append(p.stages, s), s.describe(p.output)
}

// describe readies the stage, and returns the columns that it makes from those of its input.
func (s *stage) describe(input []job.Column) []job.Column {
	output := make([]job.Column, len(s.cells))
	for i, cell := range s.cells {
		if cell.computed == nil {
			output[i] = input[cell.from]
		}
		output[i].Name = cell.name
	}
	s.out = make([]record.Value, len(s.cells))
	return output
}

// Carry has rows end in more columns, which the transform does not see and which follow its results. It must have no Plan.
func (p *Program) Carry(columns []job.Column) {
	p.carried, p.output = len(columns), slices.Concat(p.output, columns)
}

// NamesTargets reports whether the names in Output are those that an INSERT gives for the table's columns.
func (p *Program) NamesTargets() bool { return p.named }

// Plan returns how to run a query that needs more than one row at a time, or nil if Apply does it all.
// With a plan, Apply returns the rows that the plan starts from.
func (p *Program) Plan() *Plan { return p.plan }

// Output describes the rows that result. A column that passes through keeps its Type and TimeFormat.
func (p *Program) Output() []job.Column { return p.output }

// Columns returns the names in Output.
func (p *Program) Columns() []string { return job.ColumnNames(p.output) }

// Apply transforms a row of the reader's columns, without changing it. The next call
// overwrites out, but not the texts in it. A row that is dirty is not kept.
func (p *Program) Apply(row []record.Value) (out []record.Value, keep bool, rej *record.Reject) {
	if p.stages == nil {
		return row, true, nil
	}
	out = row[:len(row)-p.carried]
	for _, s := range p.stages {
		if out, keep, rej = s.apply(p.machine, out); !keep {
			return nil, false, rej
		}
	}
	if p.carried == 0 {
		return out, true, nil
	}
	p.joined = append(append(p.joined[:0], out...), row[len(row)-p.carried:]...)
	return p.joined, true, nil
}

func (s *stage) apply(m *machine, row []record.Value) (out []record.Value, keep bool, rej *record.Reject) {
	m.row, m.err = row, nil
	if s.keep != nil {
		passes := s.keep.eval()
		if m.err != nil {
			return nil, false, s.reject("", m.err)
		}
		if !passes.isTrue() {
			return nil, false, nil
		}
	}
	for i := range s.cells {
		cell := &s.cells[i]
		if cell.computed == nil {
			s.out[i] = row[cell.from]
			continue
		}
		if s.out[i] = m.cell(cell.computed.eval()); m.err != nil {
			return nil, false, s.reject(cell.name, m.err)
		}
	}
	if s.cells == nil {
		return row, true, nil
	}
	return s.out, true, nil
}

func (s *stage) reject(column string, err error) *record.Reject {
	return &record.Reject{Column: column, Category: record.Transform, Cause: s.name + ": " + err.Error()}
}
