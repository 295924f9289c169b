package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"ferry/shared/sink/mysqlconn"
)

const ledgerName = "ferry_ledger"

// ledgerTable keeps each load's state in a row of a table beside the target, so that it commits with the rows.
type ledgerTable struct{ name mysqlconn.Table }

func ledgerBeside(target mysqlconn.Table) ledgerTable {
	return ledgerTable{mysqlconn.Table{Database: target.Database, Name: ledgerName}}
}

func (t ledgerTable) ddl() string {
	return "CREATE TABLE IF NOT EXISTS " + t.name.String() + ` (
  load_id VARBINARY(255) NOT NULL PRIMARY KEY,
  version INT NOT NULL,
  job VARCHAR(255) NOT NULL,
  fence BIGINT NOT NULL,
  seq BIGINT NOT NULL,
  phase VARCHAR(16) NOT NULL,
  step INT NOT NULL,
  checkpoint LONGBLOB,
  updated_utc DATETIME NOT NULL,
  KEY (updated_utc)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COMMENT 'How far each Ferry load has come'`
}

// remedy is what to hand to a DBA.
func (t ledgerTable) remedy() string {
	return fmt.Sprintf("%s;\nGRANT SELECT, INSERT, UPDATE, DELETE ON %s TO the_jobs_user;", t.ddl(), t.name)
}

func (t ledgerTable) read(ctx context.Context, sess *session, forUpdate bool) (*state, error) {
	query := "SELECT version, fence, seq, phase, step, checkpoint FROM " + t.name.String() + " WHERE load_id = ?"
	if forUpdate {
		query += " FOR UPDATE"
	}
	var s state
	err := sess.conn.Row(ctx, query, sess.Claim.LoadID).Scan(&s.Version, &s.Fence, &s.Seq, &s.Phase, &s.Step, &s.Checkpoint)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &s, nil
}

// HasLedger reports whether the load's checkpoints are kept beside the table, where a later load can read them.
func (s *Sink) HasLedger() bool {
	_, has := s.ledger.store.(ledgerTable)
	return has
}

// UnfinishedCheckpoint returns the checkpoint of another load that stopped among its rows or its deletes, or nil. It needs HasLedger.
func (s *Sink) UnfinishedCheckpoint(ctx context.Context, loadID string) (checkpoint []byte, err error) {
	sess, ledger := s.idle[0], ledgerBeside(s.target).name
	err = sess.retry(ctx, func(bool) error {
		return sess.conn.Row(ctx, "SELECT MAX(checkpoint) FROM "+ledger.String()+" WHERE load_id = ? AND phase = ?", loadID, phaseLoad).Scan(&checkpoint)
	})
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", ledger, err)
	}
	return checkpoint, nil
}

func (t ledgerTable) raiseFence(ctx context.Context, sess *session) error {
	_, err := sess.conn.Exec(ctx, t.raiseFenceSQL(), sess.Claim.LoadID, ledgerVersion, sess.Claim.Job, sess.Claim.Fence, phasePre)
	return err
}

func (t ledgerTable) raiseFenceSQL() string {
	return "INSERT INTO " + t.name.String() + ` (load_id, version, job, fence, seq, phase, step, updated_utc)
		VALUES (?, ?, LEFT(?, 255), ?, 0, ?, 0, UTC_TIMESTAMP())
		ON DUPLICATE KEY UPDATE fence = GREATEST(fence, VALUES(fence)), updated_utc = UTC_TIMESTAMP()`
}

func (t ledgerTable) stage(ctx context.Context, sess *session, from, next state) (bool, error) {
	n, err := sess.conn.Exec(ctx, "UPDATE "+t.name.String()+` SET seq = ?, phase = ?, step = ?, checkpoint = ?, updated_utc = UTC_TIMESTAMP()
		WHERE load_id = ? AND fence = ? AND seq = ?`, next.Seq, next.Phase, next.Step, next.Checkpoint, sess.Claim.LoadID, sess.Claim.Fence, from.Seq)
	if n == 1 && err == nil {
		err = t.stageWriter(ctx, sess, from)
	}
	return n == 1, err
}

func (ledgerTable) afterCommit(context.Context, state) error { return nil }

// checkEngine refuses a ledger that someone has made in an engine that cannot roll back.
func (t ledgerTable) checkEngine(ctx context.Context, sess *session) error {
	found := table{name: t.name}
	if err := found.readEngine(ctx, sess.conn); err != nil || found.transactional {
		return err
	}
	return fmt.Errorf("%s has no transactions, so it cannot commit with the rows: run ALTER TABLE %[1]s ENGINE = InnoDB", t.name)
}

// sweep deletes some expired rows. Each load adds one and sweeps once, so it keeps up.
// Finding them first means that no row of a live load is locked, even briefly.
func (t ledgerTable) sweep(ctx context.Context, sess *session) error {
	expired := fmt.Sprintf(" FROM %s WHERE updated_utc < UTC_TIMESTAMP() - INTERVAL %d DAY", t.name, sess.Claim.ResumableDays())
	ids, err := sess.conn.Strings(ctx, "SELECT load_id"+expired+" LIMIT 100")
	if err != nil || len(ids) == 0 {
		return err
	}
	_, err = sess.conn.Exec(ctx, "DELETE"+expired+" AND load_id IN (?"+strings.Repeat(",?", len(ids)-1)+")", arguments(ids)...)
	return err
}

// isDenied reports whether the server will not let this account create or use a table.
func isDenied(err error) bool {
	code := mysqlconn.Code(err)
	return code == mysqlconn.CodeTableDenied || code == mysqlconn.CodeDatabaseDenied || code == mysqlconn.CodeColumnDenied
}
