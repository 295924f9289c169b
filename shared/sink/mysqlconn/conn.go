package mysqlconn

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"ferry/shared/base/netguard"
	"ferry/shared/job"
)

const (
	defaultConnectTimeout = 15 * time.Second
	defaultSocketTimeout  = 5 * time.Minute
	killTimeout           = 3 * time.Second
)

// Purpose is what a connection is for.
type Purpose int

// The purposes.
const (
	ForRows    Purpose = iota // Ferry's own statements: one at a time, and each answered within minutes.
	ForScripts                // A job's statements, which may be several in one text and take as long as the run may.
)

// Conn is one session, for one goroutine at a time. It never reconnects, so its locks and variables can be relied on.
type Conn struct {
	Server

	db          *DB
	address     string
	id          int64
	pool        *sql.DB
	conn        *sql.Conn
	readOnly    bool
	interrupt   <-chan struct{} // Set for the job's own statements.
	interrupted bool            // A statement was abandoned, and may still be running.
}

// Server is what a session learns when it starts.
type Server struct {
	Version      string
	MaxPacket    int
	LocalInfile  bool
	StatementLog bool // The binary log records statements, which rules out READ COMMITTED.
}

// IsMariaDB reports whether the server is MariaDB.
func (s Server) IsMariaDB() bool { return strings.Contains(s.Version, "MariaDB") }

// IsTiDB reports whether the server is TiDB.
func (s Server) IsTiDB() bool { return strings.Contains(s.Version, "TiDB") }

// Connect starts a session at the first of the URL's hosts that can be written to, or failing that at the first that answers.
// It stays with a host for as long as that can be written to.
func (db *DB) Connect(ctx context.Context, purpose Purpose) (*Conn, error) {
	var errs []error
	var readOnly *Conn
	hosts, first := db.url.Addresses, int(db.host.Load())
	for i := range hosts {
		host := (first + i) % len(hosts)
		c, err := db.dial(ctx, hosts[host], purpose)
		if err != nil {
			errs = append(errs, db.explain(hosts[host], err))
			continue
		}
		switch err := c.start(ctx); {
		case err != nil:
			errs = append(errs, err)
			c.Close()
		case !c.readOnly:
			if readOnly != nil {
				readOnly.Close()
			}
			db.host.Store(int32(host))
			return c, nil
		case readOnly == nil:
			readOnly = c
		default:
			c.Close()
		}
	}
	if readOnly != nil {
		return readOnly, nil
	}
	return nil, errors.Join(errs...)
}

// Dial is Open and Connect, for work that needs one session.
func Dial(ctx context.Context, spec job.Database, o Options, purpose Purpose) (*Conn, error) {
	db, err := Open(ctx, spec, o)
	if err != nil {
		return nil, err
	}
	return db.Connect(ctx, purpose)
}

func (db *DB) dial(ctx context.Context, address string, purpose Purpose) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(db.url.ConnectTimeout, defaultConnectTimeout))
	defer cancel()

	host, _, _ := net.SplitHostPort(address)
	config := mysql.NewConfig()
	config.Net, config.Addr, config.DialFunc = "tcp", address, netguard.DialContext(db.options.Hosted)
	config.User, config.Passwd, config.DBName = db.url.Username, db.url.Password, db.Name
	config.TLS, config.AllowFallbackToPlaintext = db.url.TLS.config(host, db.roots), db.url.TLS == TLSPreferred
	config.ReadTimeout, config.WriteTimeout = db.url.SocketTimeout, cmp.Or(db.url.SocketTimeout, defaultSocketTimeout)
	if purpose == ForRows {
		config.ReadTimeout = config.WriteTimeout
	}
	config.MultiStatements = purpose == ForScripts
	config.InterpolateParams = true
	config.MaxAllowedPacket = 1 << 30 // The protocol's limit. The server's own is in Server.MaxPacket.
	config.ConnectionAttributes = "program_name:ferry"
	config.Logger = driverLog{db}
	if db.iam {
		token, err := db.options.RDSToken(ctx, address, config.User)
		if err != nil {
			return nil, fmt.Errorf("get an IAM token: %w", err)
		}
		db.options.Redactor.Add(token)
		config.Passwd, config.AllowCleartextPasswords = token, true
	}

	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	c := &Conn{db: db, address: address, pool: sql.OpenDB(connector)}
	if purpose == ForScripts {
		c.interrupt = db.options.Interrupt
	}
	if c.conn, err = c.pool.Conn(ctx); err != nil {
		_ = c.pool.Close()
		return nil, err
	}
	return c, nil
}

// enforced follows the job's session statements, so that they cannot undo it.
const enforced = `SET NAMES utf8mb4, autocommit = 1, sql_mode = CONCAT(
	REPLACE(REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', ''), 'EMPTY_STRING_IS_NULL', ''), ',STRICT_ALL_TABLES')`

func (c *Conn) start(ctx context.Context) error {
	// The first is for a frozen runner, whose locks must not outlast its lease by much. The second
	// is for DDL, which holds up every reader of its table while it waits; the default is a year.
	if _, err := c.Exec(ctx, enforced+", wait_timeout = 60, lock_wait_timeout = 120"); err != nil {
		return fmt.Errorf("set up the MySQL session: %w", err)
	}
	for i, statement := range c.db.session {
		for _, text := range []string{statement, enforced} {
			if _, err := c.Exec(ctx, text); err != nil {
				return fmt.Errorf("session statement %d: %w", i+1, err)
			}
		}
	}
	readOnly := "FALSE"
	if len(c.db.url.Addresses) > 1 { // Aurora's readers set only the second. MariaDB 12 gives the first as a word.
		readOnly = "CONCAT(@@read_only) NOT IN ('0', 'OFF') OR @@innodb_read_only"
	}
	return c.Row(ctx, "SELECT CONNECTION_ID(), VERSION(), @@max_allowed_packet, @@local_infile, @@log_bin AND @@binlog_format = 'STATEMENT', "+readOnly).
		Scan(&c.id, &c.Version, &c.MaxPacket, &c.LocalInfile, &c.StatementLog, &c.readOnly)
}

// interruptible returns a context that Options.Interrupt also ends, and the function that releases it.
func (c *Conn) interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.interrupt == nil {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-c.interrupt:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// Exec runs a statement and returns the number of rows that it affected.
func (c *Conn) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	ctx, release := c.interruptible(ctx)
	defer release()
	result, err := c.conn.ExecContext(ctx, statement, args...)
	if err != nil {
		c.interrupted = c.interrupted || ctx.Err() != nil
		return 0, err
	}
	return result.RowsAffected()
}

// Row runs a query that has at most one row.
func (c *Conn) Row(ctx context.Context, query string, args ...any) *sql.Row {
	return c.conn.QueryRowContext(ctx, query, args...)
}

// Results runs a query and calls visit before the first row of each result set.
func (c *Conn) Results(ctx context.Context, visit func(*sql.Rows) error, query string, args ...any) (err error) {
	ctx, release := c.interruptible(ctx)
	defer release()
	defer func() { c.interrupted = c.interrupted || err != nil && ctx.Err() != nil }()
	rows, err := c.conn.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for more := true; more; more = rows.NextResultSet() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Each runs a query and calls visit at each row.
func (c *Conn) Each(ctx context.Context, visit func(*sql.Rows) error, query string, args ...any) error {
	return c.Results(ctx, func(rows *sql.Rows) error {
		for rows.Next() {
			if err := visit(rows); err != nil {
				return err
			}
		}
		return rows.Err()
	}, query, args...)
}

// Strings runs a query of one column.
func (c *Conn) Strings(ctx context.Context, query string, args ...any) ([]string, error) {
	var texts []string
	err := c.Each(ctx, func(rows *sql.Rows) error {
		texts = append(texts, "")
		return rows.Scan(&texts[len(texts)-1])
	}, query, args...)
	return texts, err
}

// Rehearse has the server check a statement, and the account's right to run it, without running it.
func (c *Conn) Rehearse(ctx context.Context, statement string) error {
	prepared, err := c.conn.PrepareContext(ctx, statement)
	if err != nil {
		return err
	}
	return prepared.Close()
}

// Kill ends another session of the same account, if it still exists.
func (c *Conn) Kill(ctx context.Context, id int64) error {
	_, err := c.Exec(ctx, fmt.Sprintf("/* ferry */ KILL %d", id))
	if Code(err) == codeNoSuchThread {
		return nil
	}
	return err
}

// Close ends the session, which rolls back its transaction and frees its locks.
func (c *Conn) Close() {
	_ = c.conn.Close()
	_ = c.pool.Close()
	if !c.interrupted {
		return
	}
	// The server does not notice that a client has gone until its statement ends.
	c.interrupted = false
	ctx, cancel := context.WithTimeout(context.Background(), killTimeout)
	defer cancel()
	other, err := c.db.dial(ctx, c.address, ForRows)
	if err == nil {
		err = other.Kill(ctx, c.id)
		other.interrupted = false
		other.Close()
	}
	if err != nil {
		c.db.options.Log.Warn("an abandoned MySQL statement may still be running", "connection", c.id, "error", err)
	}
}

type driverLog struct{ db *DB }

func (l driverLog) Print(v ...any) { l.db.options.Log.Debug("MySQL driver: " + fmt.Sprint(v...)) }
