package mysql

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"ferry/shared/base/fault"
	"ferry/shared/sink/mysqlconn"
)

const lockWaitSeconds = 90 // Longer than the server lets a frozen session live.

// lockName returns a name of the load's own. Names are server-wide and at most 64 characters long.
func (s *settings) lockName(suffix string) string {
	return fmt.Sprintf("ferry:%.12x:%s", sha256.Sum256([]byte(s.target.Database+"\x00"+s.Claim.LoadID)), suffix)
}

func (s *settings) sessionLock(fence int64, slot int) string {
	return s.lockName(fmt.Sprintf("%d:%d", fence, slot))
}

// takeSessionLock takes the session's named lock. A holder can only be this session's earlier connection, whose end the server has not noticed.
func (sess *session) takeSessionLock(ctx context.Context) error {
	name := sess.sessionLock(sess.Claim.Fence, sess.slot)
	if err := sess.lock(ctx, name, 0); !errors.Is(err, errLocked) {
		return err
	}
	if err := sess.killHolders(ctx, name); err != nil {
		return err
	}
	return sess.lock(ctx, name, lockWaitSeconds)
}

var errLocked = errors.New("another session is still working on this load")

// lock takes a named lock for as long as the session lasts.
func (sess *session) lock(ctx context.Context, name string, seconds int) error {
	var got sql.NullBool
	if err := sess.conn.Row(ctx, "SELECT GET_LOCK(?, ?)", name, seconds).Scan(&got); err != nil || got.Bool {
		return explainLock(err)
	}
	return errLocked
}

func explainLock(err error) error {
	if code := mysqlconn.Code(err); (code == 1235 || code == 1105) && strings.Contains(err.Error(), "GET_LOCK") {
		return fault.Permanent(fmt.Errorf("this Galera cluster denies named locks, which Ferry needs to keep two runners apart (%w): "+
			"load into a server outside the cluster, or use one that allows GET_LOCK and name a single node in jdbcUrl", err))
	}
	return err
}

// checkServer refuses a server on which rows could commit apart from the ledger.
func checkServer(server mysqlconn.Server) error {
	_, version, isTiDB := strings.Cut(server.Version, "-TiDB-")
	var major, minor int
	if _, err := fmt.Sscanf(version, "v%d.%d", &major, &minor); !isTiDB || err == nil && (major > 7 || major == 7 && minor >= 6) {
		return nil
	}
	return fault.Permanent(fmt.Errorf("the server is TiDB %s, which cannot roll back a bulk load or say which session holds a lock, so a retry could write rows twice: use TiDB 7.6 or later", version))
}

// killHolders ends the sessions that hold the named locks, and with them their transactions.
// It only saves time: a session that it may not end is left to its wait_timeout.
func (sess *session) killHolders(ctx context.Context, names ...string) error {
	if sess.conn.IsTiDB() { // Its IS_USED_LOCK may give 1 for any holder.
		return nil
	}
	var holders []int64
	err := sess.conn.Each(ctx, func(rows *sql.Rows) error {
		var id sql.NullInt64
		err := rows.Scan(&id)
		if id.Valid {
			holders = append(holders, id.Int64)
		}
		return err
	}, "SELECT IS_USED_LOCK(?)"+strings.Repeat(" UNION SELECT IS_USED_LOCK(?)", len(names)-1), arguments(names)...)
	if err != nil {
		return err
	}
	for _, id := range holders {
		if err := sess.conn.Kill(ctx, id); err != nil {
			sess.Log.Warn("cannot end a MySQL session that this run left behind", "connection", id, "error", err)
		}
	}
	return nil
}

// killClaim ends the sessions of an earlier claim, which may be frozen with rows locked.
func (sess *session) killClaim(ctx context.Context, fence int64) error {
	var names []string
	for slot := range scriptSlot + 1 {
		names = append(names, sess.sessionLock(fence, slot))
	}
	return sess.killHolders(ctx, names...)
}
