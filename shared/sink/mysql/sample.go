package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	jobstate "ferry/shared/data/state"
	"ferry/shared/job"
	"ferry/shared/sink/mysqlconn"
)

// A column that is dropped and added back has the same name and type, and MySQL keeps no record of the change that
// an ordinary account may read. Its values show it: rows that differed there are now all NULL, or all its default.

const sampledRows = 1000

// SampleColumns sums up those of some columns that a writer's table has, in its first rows. It is empty if the user may not read them.
func SampleColumns(ctx context.Context, spec job.MySQL, o mysqlconn.Options, columns []string) (jobstate.Sample, error) {
	conn, err := mysqlconn.Dial(ctx, spec.Database, o, mysqlconn.ForRows)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	table, err := conn.Table(spec.Table)
	if err != nil {
		return nil, err
	}
	return sampleColumns(ctx, conn, table, columns)
}

func sampleColumns(ctx context.Context, conn *mysqlconn.Conn, table mysqlconn.Table, columns []string) (jobstate.Sample, error) {
	var present []string
	err := conn.Each(ctx, func(rows *sql.Rows) (err error) {
		present, err = rows.Columns()
		return err
	}, "SELECT * FROM "+table.String()+" LIMIT 1")
	columns = slices.DeleteFunc(slices.Clone(columns), func(name string) bool {
		return !slices.ContainsFunc(present, func(other string) bool { return strings.EqualFold(name, other) })
	})
	if isDenied(err) {
		return nil, nil
	} else if err != nil || len(columns) == 0 {
		return nil, err
	}
	hashes := collect.Join(columns, ", ", func(name string) string { return fmt.Sprintf("CRC32(%s) %[1]s", mysqlconn.Quote(name)) })
	sums := collect.Join(columns, ", ", func(name string) string {
		return fmt.Sprintf("IF(COUNT(%s) = 0, 0, IF(COUNT(%[1]s) = COUNT(*) AND MIN(%[1]s) = MAX(%[1]s), 1, 2)), COALESCE(SUM(%[1]s), 0)", mysqlconn.Quote(name))
	})
	values, into := make([]jobstate.Values, len(columns)), []any(nil)
	for i := range values {
		into = append(into, &values[i].Variety, &values[i].Sum)
	}
	if err := conn.Row(ctx, fmt.Sprintf("SELECT %s FROM (SELECT %s FROM %s LIMIT %d) sampled", sums, hashes, table, sampledRows)).Scan(into...); err != nil {
		return nil, err
	}
	sample := jobstate.Sample{}
	for i, name := range columns {
		sample[name] = values[i]
	}
	return sample, nil
}
