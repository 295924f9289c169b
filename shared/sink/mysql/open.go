package mysql

import (
	"context"
	"errors"
	"fmt"
	"time"

	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/sink/mysqlconn"
)

// Open checks the job against its table and takes over the claim's load.
func Open(ctx context.Context, spec job.MySQL, o Options) (*Sink, error) {
	settings, err := newSettings(ctx, spec, o)
	if err != nil {
		return nil, err
	}
	first := &session{settings: settings}
	if err := first.dial(ctx); err != nil { // Not retried, so that a wrong address is reported at once.
		return nil, err
	}
	if err := checkServer(first.conn.Server); err != nil {
		first.close()
		return nil, err
	}
	s := &Sink{settings: settings, idle: []*session{first}, repeatedVersions: map[uint64]time.Time{}}
	if err := first.retry(ctx, func(bool) error { return s.claim(ctx, first) }); err != nil {
		return nil, err
	}
	s.opened = s.ledger.state
	s.background, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return s, nil
}

func (s *Sink) claim(ctx context.Context, sess *session) error {
	found, err := s.findLoad(ctx, sess)
	if err != nil {
		return err
	}
	if found == nil && s.Replay {
		return fault.Permanent(fmt.Errorf("%s has no record of this run, which it keeps for %d days: run the job again instead", ledgerName, s.Claim.ResumableDays()))
	}
	// Past its rows a load no longer needs the table, which its postSql may have altered or dropped.
	if found == nil || found.Phase == phasePre && !s.Replay {
		if err := s.bind(ctx, sess, s.target); err != nil && (mysqlconn.Code(err) != mysqlconn.CodeNoSuchTable || !s.mayCreate()) {
			return err
		}
	}
	if found == nil {
		err = s.startLoad(ctx, sess)
	} else {
		err = s.ledger.claim(ctx, sess, found)
	}
	if err == nil && s.ledger.state.Phase != phaseDone {
		err = sess.becomeWriter(ctx)
	}
	if err != nil {
		return err
	}
	if s.ledger.state.Phase == phaseLoad || s.Replay {
		return s.bindLoading(ctx, sess)
	}
	return s.checkRepeatable()
}

// findLoad looks for the load in the ledger table and then with the run, and leaves the ledger with the store that has it.
func (s *Sink) findLoad(ctx context.Context, sess *session) (*state, error) {
	s.ledger = ledger{store: ledgerBeside(s.target)}
	found, err := s.ledger.store.read(ctx, sess, false)
	if err != nil && !isDenied(err) && mysqlconn.Code(err) != mysqlconn.CodeNoSuchTable {
		return nil, fmt.Errorf("read %s: %w", ledgerName, err)
	}
	if found != nil || s.Claim.Checkpoints == nil || s.Claim.Fence == 1 { // Nothing comes before the first claim.
		return found, nil
	}
	s.ledger.store = fallbackLedger{s.Claim.Checkpoints}
	return s.ledger.store.read(ctx, sess, false)
}

// startLoad records a new load in the ledger table, which it creates if need be, or else with the run.
func (s *Sink) startLoad(ctx context.Context, sess *session) error {
	t := ledgerBeside(s.target)
	s.ledger.store = t
	err := s.ledger.claim(ctx, sess, nil)
	// Creating needs a grant even when the table exists, so it is not tried first.
	if mysqlconn.Code(err) == mysqlconn.CodeNoSuchTable {
		if err = sess.exec(ctx, t.ddl()); err == nil {
			err = s.ledger.claim(ctx, sess, nil)
		}
	}
	switch {
	case isDenied(err) && s.Claim.Checkpoints == nil:
		return s.needsLedger()
	case isDenied(err):
		s.ledger.store = fallbackLedger{s.Claim.Checkpoints}
		if err := s.checkRepeatable(); err != nil {
			return err
		}
		return s.ledger.claim(ctx, sess, nil)
	case err != nil:
		return fmt.Errorf("record the load in %s: %w", t.name, err)
	}
	if err := t.checkEngine(ctx, sess); err != nil {
		return err
	}
	if err := t.sweep(ctx, sess); isDenied(err) {
		s.note(fmt.Sprintf("%s keeps growing, as the job's user may not DELETE from it", t.name))
	} else if err != nil {
		return fmt.Errorf("clean up %s: %w", t.name, err)
	}
	return nil
}

// bind fits the job to a table.
func (s *Sink) bind(ctx context.Context, sess *session, name mysqlconn.Table) (err error) {
	s.layout, err = readLayout(ctx, s.settings, sess.conn, name)
	return err
}

// bindLoading binds the table that takes the rows now.
func (s *Sink) bindLoading(ctx context.Context, sess *session) (err error) {
	name := s.target
	if s.Swap {
		if name, err = s.shadow.holder(ctx, sess.conn, s.ledger.state.Phase); err != nil {
			return err
		}
	}
	if err := s.bind(ctx, sess, name); err != nil {
		return err
	}
	s.bound = true
	return s.checkRepeatable()
}

func readLayout(ctx context.Context, s *settings, c *mysqlconn.Conn, name mysqlconn.Table) (*layout, error) {
	t, err := readTable(ctx, c, name)
	switch {
	case mysqlconn.Code(err) == mysqlconn.CodeNoSuchTable:
		return nil, fault.Permanent(fmt.Errorf("%w: %w", err, fault.Remedy(`create it, correct its name, or let the job create it with "createTable": true`)))
	case isDenied(err):
		return nil, fmt.Errorf("%w: %w", err, fault.Remedy("check the table's name and the user's grants on it"))
	case err != nil:
		return nil, err
	}
	l, err := newLayout(s, t, c.Server)
	if err == nil {
		err = l.fitGrants(ctx, s, c)
	}
	if err != nil {
		return nil, err
	}
	if !t.transactional && !l.repeatable(s) {
		remedy := fmt.Sprintf("run ALTER TABLE %s ENGINE = InnoDB, or use writeMode update with a NOT NULL key", s.target)
		if t.engine == "" {
			remedy = "it is a view, so name the table under it"
		}
		return nil, fault.Permanent(fmt.Errorf("%s is not known to have transactions, so a retry could write rows twice: %s", s.target, remedy))
	}
	return l, nil
}

func (s *Sink) checkRepeatable() error {
	if _, outside := s.ledger.store.(fallbackLedger); outside && s.layout != nil && !s.layout.repeatable(s.settings) {
		return s.needsLedger()
	}
	return nil
}

func (s *settings) needsLedger() error {
	return fault.Permanent(fmt.Errorf("the job's user may not create or use the table %s, without which a retry could write rows twice. "+
		"Use writeMode update with a NOT NULL key, or have an administrator run:\n%s", ledgerName, ledgerBeside(s.target).remedy()))
}

// explain looks for the cause of a failure in what another claim or load has done.
func (s *Sink) explain(ctx context.Context, sess *session, err error) error {
	if mysqlconn.Code(err) != mysqlconn.CodeNoSuchTable || !s.Swap || sess.connect(ctx) != nil {
		return err
	}
	if _, fenced := s.ledger.recover(ctx, sess); errors.Is(fenced, fault.ErrFenced) {
		return fenced
	}
	if _, gone := s.shadow.holder(ctx, sess.conn, s.ledger.state.Phase); fault.IsPermanent(gone) {
		return gone
	}
	return err
}
