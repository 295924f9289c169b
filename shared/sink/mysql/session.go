package mysql

import (
	"context"
	"errors"
	"fmt"
	"time"

	"ferry/shared/base/collect"
	"ferry/shared/sink/mysqlconn"
)

const (
	defaultConnections = 3
	maxConnections     = 16
	scriptSlot         = maxConnections // The session of preSql, postSql and DDL.

	tries        = 9
	firstBackoff = 250 * time.Millisecond
)

// session is one of a claim's connections, opened when needed. It holds a named lock, by which
// the claim's successor, or the session itself after a broken connection, finds and ends it.
type session struct {
	*settings
	slot     int
	conn     *mysqlconn.Conn
	ready    bool
	isWriter bool // It holds the lock that keeps other runs of the job waiting.

	maxWarnings int    // The most that the session keeps of one statement.
	variables   string // As last set for a batch.
	text        []byte // The statement being sent.
	serial      int64  // Of the last upsert.
	rows        []int  // Of the batch being written, those to send.
	comparer    comparer
}

// rowSettings makes 0 a value like any other, and makes sure that no skipped or altered row goes without a warning.
const rowSettings = `SET sql_mode = CONCAT(@@sql_mode, ',NO_AUTO_VALUE_ON_ZERO'), unique_checks = 1, sql_notes = 1, ` + foundVariable + ` = 0,
	sql_select_limit = 18446744073709551615 /*M! , old_mode = REPLACE(@@old_mode, 'NO_DUP_KEY_WARNINGS_WITH_IGNORE', '') */`

func (sess *session) dial(ctx context.Context) (err error) {
	purpose := mysqlconn.ForRows
	if sess.slot == scriptSlot {
		purpose = mysqlconn.ForScripts
	}
	sess.conn, err = sess.db.Connect(ctx, purpose)
	return err
}

// connect readies the session, if it is not ready.
func (sess *session) connect(ctx context.Context) (err error) {
	if sess.ready {
		return nil
	}
	if sess.conn == nil {
		if err := sess.dial(ctx); err != nil {
			return err
		}
	}
	if sess.slot != scriptSlot {
		err = sess.prepareForRows(ctx)
	}
	if err == nil {
		err = sess.takeSessionLock(ctx)
	}
	if err == nil {
		err = sess.stayWriter(ctx)
	}
	if err != nil {
		sess.close()
		return fmt.Errorf("set up the MySQL session: %w", err)
	}
	sess.ready = true
	return nil
}

func (sess *session) prepareForRows(ctx context.Context) error {
	const needsPrivilege = 1227
	statements := []string{rowSettings}
	if !sess.conn.StatementLog { // Without gap locks, batches get in each other's way only over a shared key.
		statements = append(statements, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
	}
	if err := sess.exec(ctx, statements...); err != nil {
		return err
	}
	// MySQL 8 lets only administrators raise its 1,024. Where the default is 64, anyone may.
	sess.maxWarnings = 65535
	err := sess.exec(ctx, fmt.Sprint("SET max_error_count = ", sess.maxWarnings))
	if mysqlconn.Code(err) == needsPrivilege {
		return sess.conn.Row(ctx, "SELECT @@max_error_count").Scan(&sess.maxWarnings)
	}
	return err
}

func (sess *session) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := sess.conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func arguments(texts []string) []any {
	return collect.Map(texts, func(text string) any { return text })
}

// begin starts a batch's transaction. With shortLockWait it learns within a second or two that it waits for a lock.
func (sess *session) begin(ctx context.Context, zone *sessionZone, shortLockWait bool) error {
	variables := "SET innodb_lock_wait_timeout = DEFAULT"
	if shortLockWait {
		variables = "SET innodb_lock_wait_timeout = 1"
	}
	if zone != nil {
		variables += ", time_zone = '" + zone.String() + "'"
	}
	if variables != sess.variables {
		if err := sess.exec(ctx, variables); err != nil {
			return err
		}
		sess.variables = variables
	}
	return sess.exec(ctx, "START TRANSACTION")
}

// retry runs work on the session's connection, and again on a new one after each failure that may pass.
// A failure always ends the session, and so its transaction.
func (sess *session) retry(ctx context.Context, work func(again bool) error) error {
	wait := firstBackoff
	for try := 1; ; try++ {
		err := sess.connect(ctx)
		if err == nil {
			err = work(try > 1)
		}
		if err == nil {
			return nil
		}
		sess.close()
		if _, foreign := errors.AsType[callerError](err); foreign || !mysqlconn.IsTransient(err) || ctx.Err() != nil {
			return err
		}
		if try == tries {
			return fmt.Errorf("gave up after %d tries: %w", tries, err)
		}
		if try == 1 { // Most often the server has closed a session that was idle.
			continue
		}
		sess.Log.Warn("retrying in MySQL", "error", err, "wait", wait)
		if err := sess.Clock.Sleep(ctx, wait); err != nil {
			return err
		}
		wait *= 2
	}
}

// callerError is a failure of the caller's own storage, which may look like a broken connection but is not MySQL's.
type callerError struct{ error }

func (e callerError) Unwrap() error { return e.error }

func (sess *session) close() {
	if sess.conn != nil {
		sess.conn.Close()
	}
	sess.conn, sess.ready, sess.variables = nil, false, ""
}
