package mysql

import (
	"context"
	"errors"
	"slices"

	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/sink"
)

// OpenToCompare returns a sink that only reads. It has no ledger, so of sink.Sink only Key, NewBatch and Close may be called.
func OpenToCompare(ctx context.Context, spec job.MySQL, o Options) (*Sink, error) {
	settings, err := newSettings(ctx, spec, o)
	if err != nil {
		return nil, err
	}
	settings.readOnly = true
	sess := &session{settings: settings}
	if err := sess.dial(ctx); err != nil {
		return nil, err
	}
	s := &Sink{settings: settings, idle: []*session{sess}, cancel: func() {}}
	if err = s.bind(ctx, sess, s.target); err == nil && s.layout.key != nil {
		err = s.checkKey("a diff")
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	if s.Deletes != nil && s.Deletes.Mark && s.layout.column(s.Deletes.Column) == nil {
		s.Deletes = nil // No run has added the column yet.
	}
	return s, nil
}

// Difference is how a row of a batch stands to the table. With no field set but Key, the table has it as it is.
type Difference struct {
	Key     []byte // In canonical form.
	Missing bool
	Column  string // The first that has another value.
}

// Compare tells how each row of a batch stands to the table, in order. The batch must not be used afterwards.
func (s *Sink) Compare(ctx context.Context, rows sink.Batch, visit func(Difference)) error {
	b, ok := rows.(*batch)
	if !ok {
		return errors.New("the batch is not one of this sink's")
	}
	sess := s.idle[0]
	var found []comparison
	err := sess.retry(ctx, func(bool) (err error) {
		if err := sess.begin(ctx, &b.zone, false); err != nil {
			return err
		}
		if found, err = s.compareBatch(ctx, sess, b); err != nil {
			return err
		}
		return sess.exec(ctx, "ROLLBACK")
	})
	if err != nil {
		return err
	}
	for i, row := range found {
		d := Difference{Key: b.key(i), Missing: row.state == rowMissing}
		if row.state == rowDiffers {
			d.Column = row.column.name
		}
		visit(d)
	}
	s.spare = append(s.spare, b)
	return nil
}

// A whole row in canonical form is "name = literal" for each column that can be compared and is not NULL.

// comparablePlaces returns the columns that read back exactly.
func (l *layout) comparablePlaces() (places []int) {
	for place, c := range l.filled {
		if c.readsBack() {
			places = append(places, place)
		}
	}
	return places
}

// Incomparable returns the names of the columns that a whole row leaves out.
func (s *Sink) Incomparable() []string {
	return columnNames(slices.DeleteFunc(slices.Clone(s.layout.filled), (*column).readsBack))
}

// AppendRow appends a whole row in canonical form.
func (s *Sink) AppendRow(dst []byte, row []record.Value) ([]byte, *record.Reject) {
	l := s.layout
	l.zone = sessionZone{}
	for place := range l.fields {
		f := &l.fields[place]
		literal, _, reject := f.encode(l.scratch[:0], row[place])
		if reject != nil {
			return dst, reject
		}
		if l.scratch = literal; f.readsBack() && view(literal) != "NULL" {
			dst = f.appendCanonical(appendName(dst, f.name), literal)
		}
	}
	return dst, nil
}

func appendName(dst []byte, name string) []byte {
	return append(append(appendComma(dst, len(dst)), name...), " = "...)
}

// ScanWholeRows is ScanRows for whole rows in canonical form.
func (s *Sink) ScanWholeRows(ctx context.Context, restart func(), visit func(row []byte)) error {
	places := s.layout.comparablePlaces()
	var text []byte
	return s.ScanRows(ctx, Scan{Parent: places}, restart, func(row StoredRow) error {
		rest := append(slices.Clip(row.Parent), ',')
		text = text[:0]
		for _, place := range places {
			n := literalLength(rest)
			if view(rest[:n]) != "NULL" {
				text = append(appendName(text, s.layout.filled[place].name), rest[:n]...)
			}
			rest = rest[n+1:]
		}
		visit(text)
		return nil
	})
}
