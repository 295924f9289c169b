package mysql

import (
	"context"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/lazy"
	jobstate "ferry/shared/data/state"
	"ferry/shared/job"
	"ferry/shared/sink/mysqlconn"
)

var alwaysTrue = lazy.Regexp(`(?i)^(where\s+(1|true|1\s*=\s*1)\s*)?$`)

// Empties reports whether a writer's preSql removes every row of a table that is meant to keep them.
// With postSql it may be a staging table. show resolves the parameters in a text.
func Empties(spec job.MySQL, show func(string) string) bool {
	name := show(spec.Table)
	target, err := mysqlconn.ParseTable(name)
	if err != nil || spec.Swap || len(spec.PostSQL) > 0 {
		return false
	}
	for _, statement := range spec.PreSQL {
		match := removal().FindStringSubmatch(comment().ReplaceAllString(strings.ReplaceAll(show(statement), "@table", name), ""))
		if match == nil || !alwaysTrue().MatchString(match[2]) {
			continue
		}
		table, err := mysqlconn.ParseTable(match[1])
		if err == nil && table.Name == target.Name && (table.Database == target.Database || table.Database == "" || target.Database == "") {
			return true
		}
	}
	return false
}

// Loss is what a table no longer has of earlier runs. It is empty if nothing shows one.
type Loss string

// The kinds of loss, as a run's note words them.
const (
	LostRows     Loss = "the table is missing or empty"
	LostColumn   Loss = "a column has been dropped from the table"
	LostValues   Loss = "a column of the table has lost its values"
	OutdatedRows Loss = "a column has become text or was added for values that older rows had"
)

// FindLoss looks for a writer's table, its rows, some of its columns and the values of an earlier sample.
// It finds no loss in what the user may not read.
func FindLoss(ctx context.Context, spec job.MySQL, o mysqlconn.Options, columns []string, earlier jobstate.Sample) (Loss, error) {
	conn, err := mysqlconn.Dial(ctx, spec.Database, o, mysqlconn.ForRows)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	table, err := conn.Table(spec.Table)
	if err != nil {
		return "", err
	}
	rows, err := conn.Strings(ctx, "SELECT 1 FROM "+table.String()+" LIMIT 1")
	switch code := mysqlconn.Code(err); {
	case code == mysqlconn.CodeNoSuchTable, err == nil && len(rows) == 0:
		return LostRows, nil
	case code == mysqlconn.CodeTableDenied:
		return "", nil
	case err != nil:
		return "", err
	}
	if lost, err := lostValues(ctx, conn, table, earlier); lost {
		return LostValues, nil
	} else if err != nil || len(columns) == 0 {
		return "", err
	}
	_, err = conn.Strings(ctx, "SELECT "+collect.Join(columns, ", ", mysqlconn.Quote)+" FROM "+table.String()+" LIMIT 0")
	switch mysqlconn.Code(err) {
	case mysqlconn.CodeUnknownColumn:
		return LostColumn, nil
	case mysqlconn.CodeColumnDenied:
		return "", nil
	}
	return "", err
}
