package mysql

import (
	"context"
	"strings"

	"ferry/shared/base/lazy"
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

// IsEmpty reports whether a writer's table is missing or has no rows. It is false of one that the user may not read.
func IsEmpty(ctx context.Context, spec job.MySQL, o mysqlconn.Options) (bool, error) {
	conn, err := mysqlconn.Dial(ctx, spec.Database, o, mysqlconn.ForRows)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	table, err := conn.Table(spec.Table)
	if err != nil {
		return false, err
	}
	rows, err := conn.Strings(ctx, "SELECT 1 FROM "+table.String()+" LIMIT 1")
	switch mysqlconn.Code(err) {
	case mysqlconn.CodeNoSuchTable:
		return true, nil
	case mysqlconn.CodeTableDenied:
		return false, nil
	}
	return err == nil && len(rows) == 0, err
}
