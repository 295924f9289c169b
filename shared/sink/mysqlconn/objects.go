package mysqlconn

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"ferry/shared/data/record"
)

// EachText calls visit with each row of a result as text. The row is good until the next call.
func EachText(rows *sql.Rows, visit func(columns []*sql.ColumnType, row []sql.NullString) error) error {
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	row, cells := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range row {
		cells[i] = &row[i]
	}
	for rows.Next() {
		if err := rows.Scan(cells...); err != nil {
			return err
		}
		if err := visit(columns, row); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Texts runs a query and visits its rows as EachText does.
func (c *Conn) Texts(ctx context.Context, query string, visit func(columns []*sql.ColumnType, row []sql.NullString) error) error {
	return c.Results(ctx, func(rows *sql.Rows) error { return EachText(rows, visit) }, query)
}

var errEnough = errors.New("enough rows")

// Objects returns up to limit rows of a query, as JSON objects. It runs in a transaction that cannot write.
func (db *DB) Objects(ctx context.Context, query string, limit int) (objects []string, err error) {
	c, err := db.Connect(ctx, ForRows)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	if _, err := c.Exec(ctx, "START TRANSACTION READ ONLY"); err != nil {
		return nil, err
	}
	err = c.Texts(ctx, query, func(columns []*sql.ColumnType, row []sql.NullString) error {
		if objects = append(objects, objectOf(columns, row)); len(objects) == limit {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return objects, err
}

func objectOf(columns []*sql.ColumnType, cells []sql.NullString) string {
	var object []byte
	for i, cell := range cells {
		value, kind := record.Value{Kind: record.String, Text: cell.String}, columns[i].DatabaseTypeName()
		hasZeroFill := len(cell.String) > 1 && cell.String[0] == '0' && cell.String[1] != '.'
		switch {
		case !cell.Valid:
			value = record.Value{}
		case kind == "JSON":
			value.Kind = record.JSON
		case !hasZeroFill && (strings.HasSuffix(kind, "INT") || kind == "DECIMAL" || kind == "DOUBLE" || kind == "FLOAT"):
			value.Kind = record.Number
		}
		name := record.Value{Kind: record.String, Text: columns[i].Name()}
		object = value.AppendJSON(append(name.AppendJSON(append(object, ',')), ':'))
	}
	object[0] = '{'
	return string(object) + "}"
}
