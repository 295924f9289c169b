package mysqlconn

import (
	"cmp"
	"fmt"
	"strings"

	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
	"ferry/shared/job/param"
)

// Table names a table in a database.
type Table struct {
	Database, Name string
}

const identifier = "(`(?:[^`]|``)+`|[^.`]+)"

var tableShape = lazy.Regexp(`^(?:` + identifier + `\.)?` + identifier + `$`)

// ParseTable reads "table" or "database.table", either part with or without backticks.
func ParseTable(text string) (Table, error) {
	match := tableShape().FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return Table{}, fmt.Errorf("%q is not a table's name: write table or database.table", text)
	}
	return Table{Database: Unquote(match[1]), Name: Unquote(match[2])}, nil
}

// Table is ParseTable with this database as the default.
func (db *DB) Table(text string) (Table, error) {
	t, err := ParseTable(text)
	if err != nil {
		return t, fault.Invalid(err)
	}
	if t.Database = cmp.Or(t.Database, db.Name); t.Database == "" {
		return t, fault.Invalidf("table %s has no database: name one in jdbcUrl, as in jdbc:mysql://host:3306/database", t.Name)
	}
	return t, nil
}

// Table is DB.Table for a name as a job has it, with parameters.
func (c *Conn) Table(text string) (Table, error) {
	name, err := c.db.options.Params.Expand(text, param.Plain)
	if err != nil {
		return Table{}, err
	}
	return c.db.Table(name)
}

// String returns the name as SQL.
func (t Table) String() string {
	if t.Database == "" {
		return Quote(t.Name)
	}
	return Quote(t.Database) + "." + Quote(t.Name)
}

// Quote returns a name as an SQL identifier.
func Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// Unquote returns the name that a job means, whether or not the job put it in backticks.
func Unquote(name string) string {
	name = strings.TrimSpace(name)
	if len(name) > 2 && name[0] == '`' && name[len(name)-1] == '`' {
		return strings.ReplaceAll(name[1:len(name)-1], "``", "`")
	}
	return name
}
