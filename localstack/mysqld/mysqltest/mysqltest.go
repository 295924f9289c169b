// Package mysqltest gives each test a database of its own on a real server.
//
// FERRY_TEST_MYSQL picks the server: mysql (the default), nonstrict or mariadb.
package mysqltest

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"ferry/localstack/must"
	"ferry/localstack/mysqld"
	"ferry/shared/job"
)

// Flavor returns the kind of server that the tests were asked to use.
func Flavor() mysqld.Flavor { return mysqld.Flavor(os.Getenv("FERRY_TEST_MYSQL")) }

var (
	shared = sync.OnceValues(func() (*mysqld.Server, error) {
		return mysqld.Start(context.Background(), mysqld.Options{Flavor: Flavor()})
	})
	databases atomic.Int64
)

// Database is an empty utf8mb4 database. Its methods fail the test on an error.
type Database struct {
	Server *mysqld.Server
	Name   string
	DB     *sql.DB

	t testing.TB
}

// New returns a database on the server that the test binary shares, which starts on first use and ends with the binary.
func New(t testing.TB) *Database {
	t.Helper()
	server, err := shared()
	must.Do(t, err)
	return On(t, server)
}

// Private returns a database on a server of the test's own, for tests that restart it or need flags.
func Private(t testing.TB, flags ...string) *Database {
	t.Helper()
	server, err := mysqld.Start(t.Context(), mysqld.Options{Flavor: Flavor(), Flags: flags})
	must.Do(t, err)
	t.Cleanup(server.Stop)
	return On(t, server)
}

// On returns a new database on the server.
func On(t testing.TB, server *mysqld.Server) *Database {
	t.Helper()
	d := &Database{Server: server, Name: fmt.Sprintf("test%d", databases.Add(1)), t: t}
	d.connect("")
	d.Exec("CREATE DATABASE " + d.Name)
	_ = d.DB.Close()
	d.connect(d.Name)
	return d
}

func (d *Database) connect(name string) {
	d.t.Helper()
	db, err := sql.Open("mysql", d.Server.DSN(name))
	must.Do(d.t, err)
	d.t.Cleanup(func() { _ = db.Close() })
	d.DB = db
}

// JDBC returns the database's URL for a job file. The account is mysqld.User and mysqld.Password.
func (d *Database) JDBC() string { return d.Server.JDBC(d.Name) }

// Spec returns the database as a job names it.
func (d *Database) Spec() job.Database {
	return job.Database{URL: d.JDBC(), Username: mysqld.User, Password: mysqld.Password}
}

// Exec runs statements, separated by semicolons.
func (d *Database) Exec(statements string, args ...any) {
	d.t.Helper()
	if _, err := d.DB.ExecContext(context.Background(), statements, args...); err != nil {
		d.t.Fatalf("%s: %v", statements, err)
	}
}

// Rows returns a query's rows, each as its values joined by "|", with NULL spelt out.
func (d *Database) Rows(query string, args ...any) []string {
	d.t.Helper()
	lines, err := d.rows(query, args)
	if err != nil {
		d.t.Fatalf("%s: %v", query, err)
	}
	return lines
}

// Text returns a query's Rows, one to a line.
func (d *Database) Text(query string, args ...any) string {
	d.t.Helper()
	return strings.Join(d.Rows(query, args...), "\n")
}

func (d *Database) rows(query string, args []any) ([]string, error) {
	rows, err := d.DB.QueryContext(context.Background(), query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	cells := make([]any, len(names))
	for i := range cells {
		cells[i] = new(sql.NullString)
	}
	var lines []string
	for rows.Next() {
		if err := rows.Scan(cells...); err != nil {
			return nil, err
		}
		texts := make([]string, len(cells))
		for i, cell := range cells {
			texts[i] = "NULL"
			if value, ok := cell.(*sql.NullString); ok && value.Valid {
				texts[i] = value.String
			}
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	return lines, rows.Err()
}
