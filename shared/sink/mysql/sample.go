package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	jobstate "ferry/shared/data/state"
	"ferry/shared/job"
	"ferry/shared/sink/mysqlconn"
)

// A column that is dropped and added back has the same name and type. The server says only that the table was altered,
// and the values show the rest: rows that differed there are now all NULL, or all its default.

// SampleColumns sums up those of some columns that a writer's table has, in its first rows. It is empty if the user may not read them.
func SampleColumns(ctx context.Context, spec job.MySQL, o mysqlconn.Options, columns []string, rows int64) (none jobstate.Sample, _ error) {
	conn, err := mysqlconn.Dial(ctx, spec.Database, o, mysqlconn.ForRows)
	if err != nil {
		return none, err
	}
	defer conn.Close()
	table, err := conn.Table(spec.Table)
	if err != nil {
		return none, err
	}
	sample := jobstate.Sample{Rows: rows}
	if sample.Altered, err = lastAltered(ctx, conn, table); err == nil {
		sample.Columns, err = sumColumns(ctx, conn, table, columns, rows)
	}
	return sample, err
}

// lostValues reports whether altering a table has emptied a column since a sample. What an UPDATE clears is meant to stay so.
func lostValues(ctx context.Context, conn *mysqlconn.Conn, table mysqlconn.Table, earlier jobstate.Sample) (bool, error) {
	if len(earlier.Columns) == 0 {
		return false, nil
	}
	altered, err := lastAltered(ctx, conn, table)
	if err != nil || altered == earlier.Altered {
		return false, err
	}
	now, err := sumColumns(ctx, conn, table, slices.Sorted(maps.Keys(earlier.Columns)), earlier.Rows)
	return jobstate.Sample{Columns: now}.Emptied(earlier), err
}

// lastAltered relies on this: an ALTER TABLE renews create_time, even an instant one.
func lastAltered(ctx context.Context, conn *mysqlconn.Conn, table mysqlconn.Table) (seconds int64, err error) {
	err = conn.Row(ctx, `SELECT CAST(COALESCE(MAX(UNIX_TIMESTAMP(create_time)), 0) AS SIGNED) FROM information_schema.tables
		WHERE table_schema = ? AND table_name = ?`, table.Database, table.Name).Scan(&seconds)
	return seconds, err
}

func sumColumns(ctx context.Context, conn *mysqlconn.Conn, table mysqlconn.Table, columns []string, rows int64) (map[string]jobstate.Values, error) {
	var present []string
	err := conn.Each(ctx, func(row *sql.Rows) (err error) {
		present, err = row.Columns()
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
		return fmt.Sprintf("IF(COUNT(%s) = 0, 0, IF(COUNT(%[1]s) < COUNT(*), 2, IF(MIN(%[1]s) = MAX(%[1]s), 1, 3))), COALESCE(SUM(%[1]s), 0)", mysqlconn.Quote(name))
	})
	values, into := make([]jobstate.Values, len(columns)), []any(nil)
	for i := range values {
		into = append(into, &values[i].Variety, &values[i].Sum)
	}
	if err := conn.Row(ctx, fmt.Sprintf("SELECT %s FROM (SELECT %s FROM %s LIMIT %d) sampled", sums, hashes, table, rows)).Scan(into...); err != nil {
		return nil, err
	}
	byName := map[string]jobstate.Values{}
	for i, name := range columns {
		byName[name] = values[i]
	}
	return byName, nil
}
