package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/sink/mysqlconn"
)

// table is what the server says of a table.
type table struct {
	name    mysqlconn.Table
	columns []*column
	keys    []uniqueKey
	engine  string // Empty for a view.
	comment string

	transactional bool
}

func readTable(ctx context.Context, c *mysqlconn.Conn, name mysqlconn.Table) (*table, error) {
	t := &table{name: name}
	for _, read := range []func(context.Context, *mysqlconn.Conn) error{t.readColumns, t.readKeys, t.readEngine, t.findJSON} {
		if err := read(ctx, c); err != nil {
			return nil, fmt.Errorf("read table %s: %w", name, err)
		}
	}
	return t, nil
}

// show runs a SHOW statement, whose columns differ between servers. NULLs are absent from a row.
func show(ctx context.Context, c *mysqlconn.Conn, statement string, visit func(row map[string]string)) error {
	return c.Texts(ctx, statement, func(columns []*sql.ColumnType, values []sql.NullString) error {
		row := map[string]string{}
		for i, value := range values {
			if value.Valid {
				row[columns[i].Name()] = value.String
			}
		}
		visit(row)
		return nil
	})
}

func (t *table) readColumns(ctx context.Context, c *mysqlconn.Conn) error {
	return show(ctx, c, "SHOW FULL COLUMNS FROM "+t.name.String(), func(row map[string]string) {
		extra := strings.ToLower(row["Extra"])
		preset, hasDefault := row["Default"]
		t.columns = append(t.columns, &column{
			columnType: parseType(row["Type"], row["Collation"]), name: row["Field"], nullable: row["Null"] == "YES", hasDefault: hasDefault,
			autoIncrement:   strings.Contains(extra, "auto_increment"),
			generated:       strings.Contains(extra, " generated"),
			computedDefault: strings.Contains(extra, "default_generated") || strings.HasPrefix(preset, "CURRENT_TIMESTAMP") || c.IsMariaDB() && strings.Contains(preset, "("),
			invisible:       strings.Contains(extra, "invisible"),
			comment:         row["Comment"],
		})
	})
}

func (t *table) readKeys(ctx context.Context, c *mysqlconn.Conn) error {
	return show(ctx, c, "SHOW INDEX FROM "+t.name.String(), func(row map[string]string) {
		if row["Non_unique"] != "0" {
			return
		}
		if row["Seq_in_index"] == "1" {
			t.keys = append(t.keys, uniqueKey{name: row["Key_name"]})
		}
		last := &t.keys[len(t.keys)-1]
		last.columns, last.prefix = append(last.columns, t.column(row["Column_name"])), last.prefix || row["Sub_part"] != ""
	})
}

func (t *table) readEngine(ctx context.Context, c *mysqlconn.Conn) error {
	return c.Row(ctx, `SELECT COALESCE(t.engine, ''), COALESCE(e.transactions = 'YES', FALSE), COALESCE(t.table_comment, '')
		FROM information_schema.tables t LEFT JOIN information_schema.engines e ON e.engine = t.engine
		WHERE t.table_schema = ? AND t.table_name = ?`, t.name.Database, t.name.Name).Scan(&t.engine, &t.transactional, &t.comment)
}

// findJSON recognises MariaDB's JSON columns, which it describes as longtext with a check.
func (t *table) findJSON(ctx context.Context, c *mysqlconn.Conn) error {
	if !c.IsMariaDB() || !slices.ContainsFunc(t.columns, func(c *column) bool { return c.base == "longtext" }) {
		return nil
	}
	return show(ctx, c, "SHOW CREATE TABLE "+t.name.String(), func(row map[string]string) {
		for _, col := range t.columns {
			if col.base == "longtext" && strings.Contains(row["Create Table"], "CHECK (json_valid("+mysqlconn.Quote(col.name)+"))") {
				col.base, col.spelling = "json", "json"
			}
		}
	})
}

// column returns nil when there is none of that name, in any letter case.
func (t *table) column(name string) *column {
	return collect.Find(t.columns, func(c *column) bool { return strings.EqualFold(c.name, name) })
}

func columnNames(columns []*column) []string {
	return collect.Map(columns, func(c *column) string { return c.name })
}

// dropTables drops the tables beside the target that meet a condition on information_schema.tables.
func (sess *session) dropTables(ctx context.Context, where string, args ...any) error {
	database := sess.target.Database
	names, err := sess.conn.Strings(ctx, "SELECT table_name FROM information_schema.tables WHERE table_schema = ? AND ("+where+")", append([]any{database}, args...)...)
	if err != nil {
		return err
	}
	return sess.exec(ctx, collect.Map(names, func(name string) string {
		return "DROP TABLE IF EXISTS " + mysqlconn.Table{Database: database, Name: name}.String()
	})...)
}

func likePrefix(prefix string) string { return strings.ReplaceAll(prefix, "_", `\_`) + "%" }

func tableExists(ctx context.Context, c *mysqlconn.Conn, name mysqlconn.Table) (bool, error) {
	err := show(ctx, c, "SHOW COLUMNS FROM "+name.String(), func(map[string]string) {})
	if mysqlconn.Code(err) == mysqlconn.CodeNoSuchTable {
		return false, nil
	}
	return err == nil, err
}
