package main

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"time"

	"ferry/shared/base/collect"
)

// shape is a kind of record, and the table that takes it. The first column is the key.
type shape struct {
	columns []column
	indexes string // More of the table's definition.

	refuses func(i int) bool // Which records must end up dirty; nil for none.
}

// column is a field of a record. Its values are spelt as MySQL prints them, so that the table's checksum can be foretold.
type column struct {
	path    string // With dots. Columns of one object are adjacent.
	sqlType string
	value   func(i, edition int) string // Records count from 1.
}

func (c column) name() string { return strings.ReplaceAll(c.path, ".", "_") }

func (c column) numeric() bool {
	return strings.HasSuffix(c.sqlType, "INT") || strings.HasPrefix(c.sqlType, "DECIMAL")
}

var (
	goods   = []string{"不锈钢保温杯礼盒装", "无线蓝牙降噪耳机", "Café crème en grains, 1 kg", "儿童绘本精装套装"}
	streets = []string{"江苏省南京市玄武区中山东路", "广东省深圳市南山区科技园南路", "Dublin, St Stephen's Green West, "}
	states  = []string{"packed", "moving", "landed"}
	epoch   = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)
)

var serial = column{"id", "BIGINT", func(i, _ int) string { return strconv.Itoa(i) }}

func counter(path string, period int) column {
	return column{path, "INT", func(i, _ int) string { return strconv.Itoa(i % period) }}
}

func money(path string) column {
	return column{path, "DECIMAL(12,2)", func(i, edition int) string { return fmt.Sprintf("%d.%02d", 1+i%8000+edition, i%100) }}
}

func degrees(path string, whole, step int) column {
	return column{path, "DECIMAL(9,6)", func(i, _ int) string { return fmt.Sprintf("%d.%06d", whole, i*step%1_000_000) }}
}

func moment(path string, perEdition time.Duration) column {
	return column{path, "DATETIME", func(i, edition int) string {
		return epoch.Add(time.Duration(i)*7*time.Second + time.Duration(1+edition)*perEdition).Format(time.DateTime)
	}}
}

func words(path string, choices []string) column {
	return column{path, "VARCHAR(80)", func(i, _ int) string { return choices[i%len(choices)] + strconv.Itoa(i%9000) }}
}

// shipments has 12 columns and about 320 bytes of JSON. Each edition changes every record.
func shipments() *shape {
	return &shape{columns: []column{
		serial, counter("carrier_id", 23), counter("customer_id", 50_021), words("contents", goods),
		{"tracking_no", "VARCHAR(32)", func(i, _ int) string { return fmt.Sprintf("TR%016X", uint64(i)*0x9E3779B97F4A7C15) }},
		{"state", "VARCHAR(16)", func(i, edition int) string { return states[(i+edition)%len(states)] }},
		words("address", streets), money("amount"), degrees("origin.lat", 31, 6007), degrees("origin.lon", 118, 88_339),
		moment("created_at", 0), moment("updated_at", time.Hour),
	}}
}

// spoilt is shipments where every hundredth has another customer_id.
func spoilt(customer, constraint string) *shape {
	s := shipments()
	s.indexes, s.refuses = constraint, func(i int) bool { return i%100 == 37 }
	clean := s.columns[2].value
	s.columns[2].value = func(i, edition int) string {
		if s.refuses(i) {
			return customer
		}
		return clean(i, edition)
	}
	return s
}

func manyColumns() *shape {
	s := &shape{columns: []column{serial}}
	for n := 1; n < 200; n++ {
		name := fmt.Sprint("field", n)
		s.columns = append(s.columns, []column{counter(name, 1000+n), money(name), moment(name, time.Duration(n)*time.Hour), words(name, states)}[n%4])
	}
	return s
}

// longText has 20 KB of text in a record, with characters that JSON and SQL escape.
func longText() *shape {
	paragraphs := strings.Repeat("The courier said \"it's at the door\" and left a card; 包裹已放在门口，请及时领取。\n", 200)
	return &shape{columns: []column{serial, {"body", "MEDIUMTEXT", func(i, _ int) string { return paragraphs + strconv.Itoa(i) }}}}
}

// deeplyNested has a column on each of 20 levels.
func deeplyNested() *shape {
	s := &shape{columns: []column{serial}}
	for level := 1; level <= 20; level++ {
		s.columns = append(s.columns, words(strings.Repeat("in.", level)+"v", goods))
	}
	return s
}

// textKeys arrive in no order.
func textKeys() *shape {
	s := shipments()
	s.columns[0] = column{"id", "CHAR(32)", func(i, _ int) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(strconv.Itoa(i)))) }}
	return s
}

// randomKeys are textKeys in a table with three more indexes.
func randomKeys() *shape {
	s := textKeys()
	s.indexes = ", KEY (customer_id), KEY (tracking_no), KEY (state, updated_at)"
	return s
}

// repeatedKeys has every tenth record take the key of one some 3,000 before it, so that neighbouring batches share keys.
func repeatedKeys() *shape {
	s := shipments()
	s.columns[0].value = func(i, _ int) string {
		if i%10 == 0 && i > 3001 {
			i -= 3001
		}
		return strconv.Itoa(i)
	}
	return s
}

func (s *shape) row(i, edition int) []string {
	return collect.Map(s.columns, func(c column) string { return c.value(i, edition) })
}

func (s *shape) each(spell func(column) string) []string {
	return collect.Map(s.columns, spell)
}

func (s *shape) list(spell func(column) string) string { return strings.Join(s.each(spell), ",") }

func (s *shape) createTable() string {
	return "CREATE TABLE loaded (" + s.list(func(c column) string { return c.name() + " " + c.sqlType + " NOT NULL" }) + ", PRIMARY KEY (id)" + s.indexes + ")"
}

func (s *shape) upsertClause() string {
	rest := shape{columns: s.columns[1:]}
	return "ON DUPLICATE KEY UPDATE " + rest.list(func(c column) string { return fmt.Sprintf("%[1]s=VALUES(%[1]s)", c.name()) })
}
