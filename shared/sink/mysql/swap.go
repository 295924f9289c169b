package mysql

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
	"ferry/shared/sink/mysqlconn"
)

// shadow names the tables of a load that swaps. The names are the load's own, so which
// of them exist tells a later claim whether the swap has happened.
type shadow struct {
	target  mysqlconn.Table
	fresh   mysqlconn.Table // Takes the rows.
	retired mysqlconn.Table // The old target, from the swap until it is dropped.
	family  string          // What the names of all loads of this target start with.
}

func newShadow(target mysqlconn.Table, loadID string) shadow {
	s := shadow{target: target, fresh: target, retired: target, family: fmt.Sprintf("_ferry_%.6x_", sha256.Sum256([]byte(target.Name)))}
	stem := fmt.Sprintf("%s%.6x", s.family, sha256.Sum256([]byte(loadID)))
	s.fresh.Name, s.retired.Name = stem+"_new", stem+"_old"
	return s
}

// create makes the table for the rows, and drops what earlier loads have left, which this one supersedes.
func (s shadow) create(ctx context.Context, sess *session) error {
	if err := s.check(ctx, sess.conn); err != nil {
		return err
	}
	err := sess.dropTables(ctx, "table_name LIKE ? AND table_name <> ?", likePrefix(s.family), s.fresh.Name)
	if err == nil {
		err = sess.exec(ctx, fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s LIKE %s", s.fresh, s.target))
	}
	if err != nil {
		return fmt.Errorf("create the table to swap in for %s: %w", s.target, err)
	}
	return nil
}

// holder returns the table that has the load's rows.
func (s shadow) holder(ctx context.Context, c *mysqlconn.Conn, p phase) (mysqlconn.Table, error) {
	if p == phasePost || p == phaseDone {
		return s.target, nil
	}
	if loading, err := tableExists(ctx, c, s.fresh); loading || err != nil {
		return s.fresh, err
	}
	if swapped, err := tableExists(ctx, c, s.retired); swapped || err != nil {
		return s.target, err
	}
	return s.target, fault.Permanent(fmt.Errorf("the rows that this run was to swap in for %s are gone, most likely because a later run has started: use that run, or start a new one", s.target))
}

func (s shadow) swap(ctx context.Context, sess *session) error {
	if holder, err := s.holder(ctx, sess.conn, phaseSwap); err != nil || holder == s.target {
		return err
	}
	if err := s.check(ctx, sess.conn); err != nil {
		return err
	}
	return sess.execBehindReaders(ctx, s.rename(s.fresh, s.retired), "the swap of "+s.target.String())
}

// rename puts one table in the target's place and gives the target another name, in one step.
func (s shadow) rename(in, out mysqlconn.Table) string {
	return fmt.Sprintf("RENAME TABLE %s TO %s, %s TO %[1]s", s.target, out, in)
}

// execWith runs a statement with a session variable changed for it alone.
func (sess *session) execWith(ctx context.Context, variable string, value int, statement string) error {
	if err := sess.exec(ctx, fmt.Sprintf("SET @ferry_saved = @@%s, %[1]s = %d", variable, value)); err != nil {
		return err
	}
	err := sess.exec(ctx, statement)
	return cmp.Or(err, sess.exec(ctx, fmt.Sprintf("SET %s = @ferry_saved", variable)))
}

// dropRetired drops the old table. That is also the one way to learn of a foreign key from a table that the
// job's user cannot see: the key has followed the old table, and the server refuses. The swap is then undone.
func (s *Sink) dropRetired(ctx context.Context, sess *session) error {
	err := sess.execWith(ctx, "foreign_key_checks", 1, "DROP TABLE IF EXISTS "+s.shadow.retired.String())
	if !isReferenced(err) {
		return err
	}
	// After a crash at any point, the next claim swaps if need be and comes here again.
	if err := s.ledger.commit(ctx, sess, s.ledger.at(phaseSwap, 0)); err != nil {
		return err
	}
	if err := sess.exec(ctx, s.shadow.rename(s.shadow.retired, s.shadow.fresh)); err != nil {
		return fmt.Errorf("put %s back, as another table has a foreign key to it: %w", s.target, err)
	}
	return fault.Permanent(fmt.Errorf("a table that the job's user cannot see has a foreign key to %s, so the swap was undone: "+
		`load it without swap, with writeMode update and "deletes"`, s.target))
}

// isReferenced reports whether a foreign key stood in the way of removing a row or a table.
func isReferenced(err error) bool {
	const rowIsReferenced, rowIsReferencedBy, tableIsReferenced = 1217, 1451, 3730
	code := mysqlconn.Code(err)
	return code == rowIsReferenced || code == rowIsReferencedBy || code == tableIsReferenced
}

// check refuses a table with triggers or foreign keys, which would follow the old table and be dropped with it.
func (s shadow) check(ctx context.Context, c *mysqlconn.Conn) error {
	database, name := s.target.Database, s.target.Name
	attached, err := c.Strings(ctx, `SELECT CONCAT('the trigger ', trigger_name) FROM information_schema.triggers
		WHERE event_object_schema = ? AND event_object_table = ?`, database, name)
	if err != nil {
		return err
	}
	keys, err := c.Strings(ctx, `SELECT DISTINCT CONCAT('the foreign key ', constraint_name, ' of ', table_name) FROM information_schema.key_column_usage
		WHERE referenced_table_name IS NOT NULL AND (table_schema = ? AND table_name = ? OR referenced_table_schema = ? AND referenced_table_name = ?)`,
		database, name, database, name)
	if err != nil {
		return err
	}
	if attached = append(attached, keys...); len(attached) > 0 {
		return fault.Permanent(fmt.Errorf("swapping %s would lose %s: load it without swap, with writeMode update and \"deletes\"", s.target, strings.Join(attached, " and ")))
	}

	grants, err := c.Strings(ctx, "SHOW GRANTS")
	if err != nil || seesTriggers(grants, database) {
		return err
	}
	return fault.Permanent(fmt.Errorf("the job's user cannot see whether %s has triggers, which a swap would lose: grant it TRIGGER on %s.*", s.target, mysqlconn.Quote(database)))
}

var (
	triggerGrant = lazy.Regexp("^GRANT (?:.*, )?(?:ALL PRIVILEGES|TRIGGER)(?:, .*)? ON (?:\\*|[`\"](.*)[`\"])\\.\\* TO ")
	wildcards    = strings.NewReplacer(`\\_`, "_", `\\%`, "%", "_", ".", "%", ".*")
)

// seesTriggers reports whether the lines of SHOW GRANTS give TRIGGER on a database, whose name in them is a LIKE pattern.
func seesTriggers(grants []string, database string) bool {
	for _, grant := range grants {
		if match := triggerGrant().FindStringSubmatch(grant); match != nil {
			if covered, _ := regexp.MatchString("(?i)^"+wildcards.Replace(regexp.QuoteMeta(match[1]))+"$", database); covered || match[1] == "" {
				return true
			}
		}
	}
	return false
}
