package infer

import (
	"fmt"
	"slices"
	"strings"

	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
	"ferry/shared/data/record"
	"ferry/shared/job"
	"ferry/shared/sink/mysql"
)

// table is where the records go.
type table struct {
	name     string
	columns  []column
	types    []job.TableColumn
	key      []string
	warnings []string
}

// measureName matches the columns whose whole numbers may well be followed by a fraction.
var measureName = lazy.Regexp(`(^|_)(price|amount|cost|fee|tax|total|balance|rate|ratio|score|rating|weight|value|percent|discount|lat|latitude|lng|lon|longitude|temperature)$`)

func newTable(name string, records []string, xml bool, key, subjects []string) (*table, error) {
	t := &table{name: name, columns: findColumns(records, xml)}
	for _, wanted := range key {
		i := slices.IndexFunc(t.columns, func(c column) bool { return c.name == wanted || spell(c.path) == wanted })
		if i < 0 {
			return nil, fault.Invalidf("--key: the records have no field %q; they have %.2000s", wanted, strings.Join(t.names(), ", "))
		}
		t.key = append(t.key, t.columns[i].name)
	}
	if key == nil {
		if guess := likelyKey(t.columns, subjects); guess != nil {
			t.key = []string{guess.name}
		}
	}
	for _, c := range t.columns {
		values := c.values
		if measureName().MatchString(c.name) && !slices.Contains(t.key, c.name) && slices.ContainsFunc(values, func(v record.Value) bool { return v.Kind == record.Number }) {
			values = append(slices.Clip(values), record.Value{Kind: record.Number, Text: "0.5"})
		}
		t.types = append(t.types, job.TableColumn{Name: c.name, Type: mysql.RoomyType(values)})
	}
	if whole := t.columns[len(t.columns)-1]; whole.path == nil && len(t.columns) > 1 {
		t.warnings = append(t.warnings, fmt.Sprintf("Not every field could have a column of its own, so %s holds each whole record.", whole.name))
	}
	return t, nil
}

func (t *table) names() []string {
	return collect.Map(t.columns, func(c column) string { return c.name })
}

func (t *table) ddl() string { return mysql.CreateTable(t.name, t.types, t.key) + ";\n" }

func (t *table) describeColumns() string {
	return fmt.Sprintf("Columns: %d, with types that fit the %d records sampled.", len(t.columns), len(t.columns[0].values))
}

func (t *table) describeKey() string {
	if t.key == nil {
		return fmt.Sprintf("Key: none is evident, so each run replaces all that is in the table %s. --key names one.", t.name)
	}
	return fmt.Sprintf("Key: %s. A record overwrites the row with its key, so make sure that no two share one.", strings.Join(t.key, ", "))
}
