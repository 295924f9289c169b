package mysql

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"strings"

	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/sink/mysqlconn"
)

const (
	stagingPrefix = "_ferry_rows_"
	stagingDays   = 7 // After which any run drops a staging table that another has left.
)

// Staging is a load's table of rows that wait for a query across them. It is beside the target.
type Staging struct {
	target *Sink
	table  mysqlconn.Table
	family string // What the names of all loads with the same target and inputs start with.
}

// Staging returns the load's staging table, which need not exist.
func (s *Sink) Staging() Staging {
	family := fmt.Sprintf("%s%.6x_", stagingPrefix, sha256.Sum256([]byte(s.target.Name+"\x00"+s.Claim.Job+"\x00"+s.Inputs)))
	name := fmt.Sprintf("%s%.6x", family, sha256.Sum256([]byte(s.Claim.LoadID)))
	return Staging{s, mysqlconn.Table{Database: s.target.Database, Name: name}, family}
}

// Open returns a sink that adds rows in order, with a checkpoint of its own. The first column is a number, and the others hold bytes.
func (s Staging) Open(ctx context.Context, columns []job.Column) (*Sink, error) {
	spec := job.MySQL{Database: s.target.Database, Table: s.table.String(), BatchRows: s.target.BatchRows}
	definitions := []string{"id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY", "KEY (" + columns[0].Name + ")"}
	for i, c := range columns {
		spec.Columns = append(spec.Columns, job.TableColumn{Name: c.Name})
		definitions = append(definitions, c.Name+map[bool]string{true: " SMALLINT NOT NULL", false: " LONGBLOB"}[i == 0])
	}
	spec.PreSQL = []string{"CREATE TABLE IF NOT EXISTS @table (" + strings.Join(definitions, ", ") + ") ENGINE = InnoDB"}
	o := s.target.Options
	o.Source, o.Claim.LoadID, o.Claim.Checkpoints = columns, o.Claim.LoadID+"/staging", nil
	sink, err := Open(ctx, spec, o)
	return sink, s.explain(err)
}

func (s Staging) explain(err error) error {
	const syntax = 1064
	switch {
	case mysqlconn.Code(err) == mysqlconn.CodeNoSuchTable:
		return fault.Permanent(fmt.Errorf("the rows that this run had read for transformSql are gone, as a later run has started or %d days have passed: start a new run", stagingDays))
	case isDenied(err):
		return fault.Permanent(fmt.Errorf("%w: this transformSql needs a table of its own, so grant the job's user CREATE, INSERT, SELECT and DROP on the database", err))
	case mysqlconn.Code(err) == syntax:
		return fault.Permanent(fmt.Errorf("the server cannot run this transformSql, as OVER needs MySQL 8.0 or MariaDB 10.2: %w", err))
	}
	return err
}

// Select runs the query that a function makes for the table's name, and visits each row, with "" for NULL.
func (s Staging) Select(ctx context.Context, query func(table string) string, visit func([]string) error) error {
	c, err := s.target.db.Connect(ctx, mysqlconn.ForScripts)
	if err != nil {
		return err
	}
	defer c.Close()
	// The rows are taken only as fast as the target writes them.
	if _, err := c.Exec(ctx, "SET net_write_timeout = 900, max_sort_length = 1024, group_concat_max_len = @@max_allowed_packet"); err != nil {
		return s.explain(err)
	}
	var texts []string
	return s.explain(c.Texts(ctx, query(s.table.String()), func(_ []*sql.ColumnType, row []sql.NullString) error {
		texts = texts[:0]
		for _, cell := range row {
			texts = append(texts, cell.String)
		}
		return visit(texts)
	}))
}

// Drop removes the table, and those that earlier loads of the same inputs, or long-abandoned ones, have left.
func (s Staging) Drop(ctx context.Context) error {
	sess := s.target.idle[0]
	return sess.retry(ctx, func(bool) error {
		return sess.dropTables(ctx, "table_name LIKE ? OR table_name LIKE ? AND create_time < NOW() - INTERVAL ? DAY",
			likePrefix(s.family), likePrefix(stagingPrefix), stagingDays)
	})
}
