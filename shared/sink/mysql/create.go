package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/datefmt"
	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/sink/mysqlconn"
)

// CreateTable returns the DDL of a table for columns with declared types. Text in the key is case-sensitive.
func CreateTable(table string, columns []job.TableColumn, key []string) string {
	name, err := mysqlconn.ParseTable(table)
	if err != nil {
		name.Name = table
	}
	definitions := collect.Map(columns, func(c job.TableColumn) columnDefinition {
		return columnDefinition{name: c.Name, kind: cmp.Or(statedType(c), "TEXT")}
	})
	return createTable(name, definitions, key, portableCollation)
}

// create makes the target, with types that fit a sample of its rows.
func (s *Sink) create(ctx context.Context, sess *session, sample [][]record.Value) error {
	var definitions []columnDefinition
	for i := range s.Source {
		definitions = append(definitions, s.definition(i, sample))
	}
	comment := createdComment
	if s.ByName {
		comment = createdByNameComment
	}
	if len(definitions) == 0 { // No record has come yet, and a table needs a column.
		definitions = append(definitions, columnDefinition{name: "record", kind: untyped, comment: chosenComment})
	}
	ddl := createTable(s.target, definitions, s.MySQL.Key, exactCollation(sess.conn.Server)) + " COMMENT '" + comment + "'"
	err := sess.exec(ctx, ddl)
	if isTooWide(err) { // InnoDB reckons with the longest row that there could be. Without strict mode it judges each real one.
		if lenient := sess.execWith(ctx, "innodb_strict_mode", 0, ddl); lenient != nil {
			return fault.Permanent(fmt.Errorf("%d columns are too many for one table (%w): load fewer, keep an object whole in one column, "+
				"or have an administrator create %s with innodb_strict_mode off", len(definitions), lenient, s.target))
		}
	} else if err != nil {
		return fmt.Errorf("create table %s: %w", s.target, err)
	}
	return nil
}

// columnDefinition is a column that Ferry makes or changes.
type columnDefinition struct {
	name, kind string
	comment    string
	keyColumns int // How many the primary key has, if this is one of them.
}

// definition returns a column for one place in the rows. With no declared type it gets a roomy one that fits the sample.
func (s *settings) definition(place int, sample [][]record.Value) columnDefinition {
	c := s.createdColumns()[place]
	d := columnDefinition{name: c.Name, kind: statedType(c)}
	if d.kind != "" {
		return d
	}
	values := collect.Map(sample, func(row []record.Value) record.Value { return row[place] })
	if s.Source[place].HasParts { // The sample may have none of the objects that other records have there.
		values = append(values, record.Value{Kind: record.JSON, Text: "{}"})
	}
	d.kind, d.comment = RoomyType(values), columnComment(s.Source[place])
	if s.ByName && !slices.ContainsFunc(values, func(v record.Value) bool { return v.Kind != record.Null }) {
		d.kind = untyped
	}
	return d
}

// storedKind returns the column's type, or the nearest to it that a key can have.
func (d columnDefinition) storedKind() string {
	const keyChars = 700 // An InnoDB key has 3,072 bytes, and a character takes four.
	switch {
	case d.keyColumns > 0 && d.kind == untyped:
		return "BIGINT"
	case d.keyColumns > 0 && (strings.HasSuffix(d.kind, "TEXT") || d.kind == "JSON"):
		return fmt.Sprintf("VARCHAR(%d)", min(255, keyChars/d.keyColumns))
	}
	return d.kind
}

func (d columnDefinition) sql(keyCollation string) string {
	text := mysqlconn.Quote(d.name) + " " + d.storedKind()
	if d.keyColumns > 0 {
		if strings.Contains(d.storedKind(), "CHAR") {
			text += " COLLATE " + keyCollation
		}
		text += " NOT NULL"
	}
	if d.comment != "" {
		text += " COMMENT " + string(appendQuoted(nil, d.comment))
	}
	return text
}

const portableCollation = "utf8mb4_bin"

// exactCollation returns one that also tells "a" from "a ", if the server has one.
func exactCollation(server mysqlconn.Server) string {
	switch {
	case server.IsMariaDB():
		return "utf8mb4_nopad_bin"
	case strings.HasPrefix(server.Version, "5."):
		return portableCollation
	}
	return "utf8mb4_0900_bin"
}

func createTable(table mysqlconn.Table, columns []columnDefinition, key []string, collation string) string {
	var lines []string
	for _, c := range columns {
		if inKey(key, c.name) {
			c.keyColumns = len(key)
		}
		lines = append(lines, c.sql(collation))
	}
	if len(key) > 0 {
		lines = append(lines, "PRIMARY KEY ("+collect.Join(key, ", ", mysqlconn.Quote)+")")
	}
	return "CREATE TABLE IF NOT EXISTS " + table.String() + " (\n  " + strings.Join(lines, ",\n  ") + "\n) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4"
}

func inKey(key []string, column string) bool {
	return slices.ContainsFunc(key, func(name string) bool { return strings.EqualFold(name, column) })
}

// typeNames has the names of Flink, DataX and Java, and those of MySQL's that want a roomier default.
var typeNames = map[string]string{
	"STRING": "TEXT", "VARCHAR": "TEXT", "CHAR": "TEXT",
	"BOOL": "BOOLEAN", "BYTE": "TINYINT", "SHORT": "SMALLINT", "INTEGER": "INT", "LONG": "BIGINT",
	"FLOAT": "DOUBLE", "DECIMAL": "DECIMAL(48,18)", "NUMERIC": "DECIMAL(48,18)", "BIGDECIMAL": "DECIMAL(48,18)",
	"TIMESTAMP": "DATETIME(6)", "DATETIME": "DATETIME(6)", "TIME": "TIME(6)",
	"BYTES": "LONGBLOB", "BINARY": "LONGBLOB", "VARBINARY": "LONGBLOB",
	"OBJECT": "JSON", "ARRAY": "JSON", "MAP": "JSON", "ROW": "JSON",
}

var mysqlType = lazy.Regexp(`^((TINY|SMALL|MEDIUM|BIG)?INT|(TINY|MEDIUM|LONG)?(TEXT|BLOB)|(VAR)?(CHAR|BINARY)|DECIMAL|NUMERIC|FLOAT|DOUBLE|BIT|BOOLEAN|DATE|DATETIME|TIMESTAMP|TIME|YEAR|JSON)(\(\d+(, ?\d+)?\))?( UNSIGNED)?$`)

// statedType returns the type that a job gives a column by its type or its time format, or "".
func statedType(c job.TableColumn) string {
	kind := declaredType(c.Type)
	if c.TimeFormat != "" && (kind == "" || kind == "TEXT") {
		return "DATETIME(6)"
	}
	return kind
}

// declaredType returns "" for a type that it does not know.
func declaredType(declared string) string {
	declared = strings.ToUpper(strings.TrimSpace(declared))
	if outer, _, _ := strings.Cut(declared, "<"); typeNames[outer] != "" {
		return typeNames[outer]
	}
	return mysqlType().FindString(declared)
}

var anyTime, _ = datefmt.NewReader("", nil) // Only a pattern can be wrong.

// RoomyType returns a column type that fits these values and those likely to follow them.
func RoomyType(sample []record.Value) string {
	const longText = 2 << 10 // A sample with such a value may well be followed by one that TEXT cannot hold.
	kind, whole, scale, longest := "", 0, 0, 0
	for _, v := range sample {
		if v.Kind == record.Null || v.Text == "" {
			continue
		}
		this := "TEXT"
		switch d, _ := parseDecimal(v.Text); {
		case v.Kind == record.Bool:
			this = "BOOLEAN"
		case v.Kind == record.JSON:
			this = "JSON"
		case v.Kind == record.Number:
			this, whole, scale = "BIGINT", max(whole, d.point), max(scale, d.len()-d.point)
			if strings.Contains(v.Text, ".") {
				scale = max(scale, 1)
			}
			if _, _, cause := newIntegers(columnType{}, 64).encode(nil, v); cause != "" && d.len() <= d.point {
				whole = max(whole, 20)
			}
		case strings.IndexAny(v.Text, "-/") == len("2006"):
			if _, _, err := anyTime.Wall(v.Text); err == nil {
				this = "DATETIME(6)"
			}
		}
		if kind != "" && kind != this {
			this = "TEXT"
		}
		kind, longest = this, max(longest, len(v.Text))
	}
	switch {
	case kind == "BIGINT" && (whole > 35 || scale > 30):
		return "TEXT"
	case kind == "BIGINT" && scale > 0:
		return fmt.Sprintf("DECIMAL(%d,%d)", max(whole, 30)+max(scale, 18), max(scale, 18))
	case kind == "BIGINT" && whole >= 20:
		return "DECIMAL(65,0)"
	case kind == "TEXT" && longest > longText:
		return "LONGTEXT"
	}
	return cmp.Or(kind, "TEXT")
}
