package mysql

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"ferry/shared/base/collect"
	jobstate "ferry/shared/data/state"
	"ferry/shared/job"
	"ferry/shared/sink/mysqlconn"
)

// A column that is dropped and added back has the same name and type. The server says only that the table was altered,
// and the values show the rest: rows that differed there are now all NULL, or all its default.

// SampleColumns sums up those of some columns that a writer's table has, in its first and last rows.
// It is empty if the user may not read them.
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
		sample.First, sample.Last, err = sumEnds(ctx, conn, table, columns, rows)
	}
	return sample, err
}

// lostValues reports whether altering a table has emptied a column since a sample. What an UPDATE clears is meant to stay so.
func lostValues(ctx context.Context, conn *mysqlconn.Conn, table mysqlconn.Table, earlier jobstate.Sample) (bool, error) {
	if len(earlier.First) == 0 {
		return false, nil
	}
	altered, err := lastAltered(ctx, conn, table)
	if err != nil || altered == earlier.Altered {
		return false, err
	}
	first, last, err := sumEnds(ctx, conn, table, slices.Sorted(maps.Keys(earlier.First)), earlier.Rows)
	return first.Emptied(earlier.First) || last.Emptied(earlier.Last), err
}

// lastAltered relies on this: an ALTER TABLE renews create_time, even an instant one.
func lastAltered(ctx context.Context, conn *mysqlconn.Conn, table mysqlconn.Table) (seconds int64, err error) {
	err = conn.Row(ctx, `SELECT CAST(COALESCE(MAX(UNIX_TIMESTAMP(create_time)), 0) AS SIGNED) FROM information_schema.tables
		WHERE table_schema = ? AND table_name = ?`, table.Database, table.Name).Scan(&seconds)
	return seconds, err
}

// sumEnds leaves out the last rows if finding them would take a sort.
func sumEnds(ctx context.Context, conn *mysqlconn.Conn, name mysqlconn.Table, columns []string, rows int64) (first, last jobstate.Columns, err error) {
	t := &table{name: name}
	if err = t.readColumns(ctx, conn); err == nil {
		err = t.readKeys(ctx, conn)
	}
	columns = slices.DeleteFunc(slices.Clone(columns), func(name string) bool { return t.column(name) == nil })
	if err == nil && len(columns) > 0 {
		first, err = sumColumns(ctx, conn, columns, fmt.Sprintf("%s LIMIT %d", name, rows))
	}
	primary := slices.IndexFunc(t.keys, func(k uniqueKey) bool { return k.name == "PRIMARY" && !k.prefix && !slices.Contains(k.columns, nil) })
	if first != nil && primary >= 0 {
		// Qualified, as the checksums have the same names.
		order := collect.Join(t.keys[primary].columns, ", ", func(c *column) string { return "t." + mysqlconn.Quote(c.name) + " DESC" })
		last, err = sumColumns(ctx, conn, columns, fmt.Sprintf("%s t ORDER BY %s LIMIT %d", name, order, rows))
	}
	if isDenied(err) {
		return nil, nil, nil
	}
	return first, last, err
}

func sumColumns(ctx context.Context, conn *mysqlconn.Conn, columns []string, from string) (jobstate.Columns, error) {
	hashes := collect.Join(columns, ", ", func(name string) string { return fmt.Sprintf("CRC32(%s) %[1]s", mysqlconn.Quote(name)) })
	sums := collect.Join(columns, ", ", func(name string) string {
		return fmt.Sprintf("IF(COUNT(%s) = 0, 0, IF(COUNT(%[1]s) < COUNT(*), 2, IF(MIN(%[1]s) = MAX(%[1]s), 1, 3))), COALESCE(SUM(%[1]s), 0)", mysqlconn.Quote(name))
	})
	values, into := make([]jobstate.Values, len(columns)), []any(nil)
	for i := range values {
		into = append(into, &values[i].Variety, &values[i].Sum)
	}
	if err := conn.Row(ctx, fmt.Sprintf("SELECT %s FROM (SELECT %s FROM %s) sampled", sums, hashes, from)).Scan(into...); err != nil {
		return nil, err
	}
	byName := jobstate.Columns{}
	for i, name := range columns {
		byName[name] = values[i]
	}
	return byName, nil
}
