// Package sqljob runs a job that is a list of SQL statements.
package sqljob

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
	"ferry/shared/job"
	"ferry/shared/sink/mysqlconn"
)

// outputLimit keeps a SQL job's output small enough for its run's record and its notification.
const outputLimit = 16 << 10

var (
	changesRows = lazy.Regexp(`(?i)^(insert|update|delete|replace)\b[^;]*$`)
	returnsRows = lazy.Regexp(`(?i)\breturning\b`)
	cellEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)
)

// Run runs a SQL job's statements in order in one session, and stops at the first that fails.
// The output has each result as tab-separated lines, or the number of rows changed. It is good even with an error.
func Run(ctx context.Context, spec job.SQL, o mysqlconn.Options) (string, error) {
	statements, err := mysqlconn.ExpandStatements("sql", spec.Statements, o.Params)
	if err != nil {
		return "", err
	}
	c, err := mysqlconn.Dial(ctx, spec.Database, o, mysqlconn.ForScripts)
	if err != nil {
		return "", err
	}
	defer c.Close()

	var out output
	for i, statement := range statements {
		if err := out.run(ctx, c, statement); err != nil {
			return o.Redactor.String(out.String()), fault.In(err, "sql statement %d of %d", i+1, len(statements))
		}
	}
	// Closing would silently roll back a transaction that the script left open.
	_, err = c.Exec(ctx, "COMMIT")
	return o.Redactor.String(out.String()), err
}

// output holds whole lines up to the limit, and counts the rest.
type output struct {
	text    strings.Builder
	omitted int
}

func (o *output) run(ctx context.Context, c *mysqlconn.Conn, statement string) error {
	if changesRows().MatchString(statement) && !returnsRows().MatchString(statement) {
		n, err := c.Exec(ctx, statement)
		if err == nil {
			o.line(fmt.Sprintf("rows affected: %d", n))
		}
		return err
	}
	return c.Results(ctx, o.result, statement)
}

func (o *output) result(rows *sql.Rows) error {
	names, err := rows.Columns()
	if err != nil {
		return err
	}
	if len(names) == 0 {
		o.line("OK")
		return nil
	}
	o.line(names...)
	texts := make([]string, len(names))
	return mysqlconn.EachText(rows, func(_ []*sql.ColumnType, row []sql.NullString) error {
		for i, value := range row {
			if texts[i] = value.String; !value.Valid {
				texts[i] = "NULL"
			}
		}
		o.line(texts...)
		return nil
	})
}

func (o *output) line(cells ...string) {
	if o.omitted > 0 {
		o.omitted++
		return
	}
	escaped := collect.Map(cells, func(cell string) string { return cellEscapes.Replace(strings.ToValidUTF8(cell, "\uFFFD")) })
	line := strings.Join(escaped, "\t") + "\n"
	if o.text.Len()+len(line) > outputLimit {
		o.omitted++
		return
	}
	o.text.WriteString(line)
}

func (o *output) String() string {
	if o.omitted > 0 {
		return fmt.Sprintf("%s(lines not shown: %d)", o.text.String(), o.omitted)
	}
	return strings.TrimSuffix(o.text.String(), "\n")
}
