package mysql

import (
	"context"
	"fmt"

	"ferry/shared/base/collect"
	"ferry/shared/sink/mysqlconn"
)

// ScanDropped visits the canonical key of each row that the load's swap would drop, and may do so twice. It changes nothing.
// A user who may not read the table learns of none.
func (s *Sink) ScanDropped(ctx context.Context, visit func(key []byte)) error {
	return s.scanKeys(ctx, Scan{dropped: true}, visit)
}

// ScanLoaded is ScanDropped for every row of the table that the load writes to.
func (s *Sink) ScanLoaded(ctx context.Context, visit func(key []byte)) error {
	return s.scanKeys(ctx, Scan{loaded: true}, visit)
}

func (s *Sink) scanKeys(ctx context.Context, scan Scan, visit func(key []byte)) error {
	s.FreeBatches()
	err := s.ScanRows(ctx, scan, func() {}, func(row StoredRow) error {
		visit(row.Key)
		return nil
	})
	if isDenied(err) || mysqlconn.Code(err) == mysqlconn.CodeNoSuchTable { // The swap says what has become of the table.
		return nil
	}
	return err
}

func (s *Sink) droppedCondition() string {
	sameKey := collect.Join(s.layout.keyColumns(), " AND ", func(c *column) string {
		return fmt.Sprintf("ferry_new.%s<=>%s.%[1]s", mysqlconn.Quote(c.name), s.target)
	})
	return fmt.Sprintf("NOT EXISTS (SELECT 1 FROM %s ferry_new WHERE %s%s)", s.shadow.fresh, s.layout.keyDefaults, sameKey)
}
