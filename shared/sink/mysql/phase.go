package mysql

import (
	"context"
	"errors"

	"ferry/shared/base/fault"
	"ferry/shared/base/lazy"
	"ferry/shared/data/record"
	"ferry/shared/sink/mysqlconn"
)

// Begin implements sink.Sink.
func (s *Sink) Begin(ctx context.Context, sample [][]record.Value) error {
	if s.maxPending > 0 {
		return nil
	}
	if !s.Replay {
		if _, finished := s.Checkpoint(); finished || s.Finishing() {
			return errors.New("the load is past its rows, and takes no more")
		}
		if err := s.prepare(ctx, sample); err != nil {
			return err
		}
	}
	sess := s.idle[0]
	err := sess.retry(ctx, func(bool) error {
		if !s.bound {
			if err := s.bindLoading(ctx, sess); err != nil {
				return err
			}
		}
		if err := s.addMarkColumn(ctx, sess); err != nil {
			return err
		}
		return s.checkDeletes(ctx, sess.conn)
	})
	if err != nil {
		return err
	}
	s.configure(sess.conn.Server)
	return s.checkZone(ctx, sess)
}

// prepare does the work of the first phase. Where there is none, the next commit ends that phase.
func (s *Sink) prepare(ctx context.Context, sample [][]record.Value) error {
	if s.ledger.state.Phase != phasePre {
		return nil
	}
	if s.layout != nil && !s.Swap && len(s.PreSQL) == 0 {
		s.bound = true
		return nil
	}
	return s.script(ctx, func(sess *session) error {
		if s.ledger.state.Phase != phasePre {
			return nil
		}
		if s.layout == nil && s.Create {
			if err := s.create(ctx, sess, sample); err != nil {
				return err
			}
		}
		if s.Swap {
			if err := s.shadow.create(ctx, sess); err != nil {
				return err
			}
		}
		return s.runHook(ctx, sess, "preSql", s.PreSQL, phaseLoad)
	})
}

// Finish implements sink.Sink.
func (s *Sink) Finish(ctx context.Context) error {
	if err := s.Flush(ctx); err != nil || s.Replay {
		return err
	}
	if err := s.prepare(ctx, nil); err != nil || s.ledger.state.Phase == phaseDone {
		return err
	}
	if !s.Swap && len(s.PostSQL) == 0 {
		return s.commitState(ctx, func(next *state) { next.Phase, next.Step = phaseDone, 0 })
	}
	return s.script(ctx, func(sess *session) error {
		if s.Swap && s.ledger.state.Phase == phaseLoad {
			if err := s.ledger.commit(ctx, sess, s.ledger.at(phaseSwap, 0)); err != nil {
				return err
			}
		}
		if s.ledger.state.Phase == phaseSwap {
			if err := s.shadow.swap(ctx, sess); err != nil {
				return err
			}
		}
		if p := s.ledger.state.Phase; p != phasePost && p != phaseDone {
			if err := s.ledger.commit(ctx, sess, s.ledger.at(phasePost, 0)); err != nil {
				return err
			}
		}
		if s.ledger.state.Phase == phaseDone {
			return nil
		}
		if s.Swap {
			if err := s.dropRetired(ctx, sess); err != nil {
				return err
			}
		}
		return s.runHook(ctx, sess, "postSql", s.PostSQL, phaseDone)
	})
}

// SaveCheckpoint commits a checkpoint with no rows. No batch may be under way.
func (s *Sink) SaveCheckpoint(ctx context.Context, checkpoint []byte) error {
	return s.commitState(ctx, func(next *state) { next.Checkpoint = checkpoint })
}

// commitState commits a change to the load's state alone. After a lost reply it makes the change again.
func (s *Sink) commitState(ctx context.Context, change func(*state)) error {
	sess := s.idle[len(s.idle)-1]
	return sess.retry(ctx, func(again bool) error {
		if again {
			if _, err := s.ledger.recover(ctx, sess); err != nil {
				return err
			}
		}
		next := s.ledger.state
		change(&next)
		return s.ledger.commit(ctx, sess, next)
	})
}

// script runs work that may include DDL, which no transaction can fence. Its session holds a lock that all claims
// of the load share, and checks the fence after taking it. So a successor cannot get past this point until the
// session has ended, and a frozen runner that wakes has nothing to send its TRUNCATE on.
// After a broken connection work is run again, and must go by the ledger's state.
func (s *Sink) script(ctx context.Context, work func(*session) error) error {
	sess := &session{settings: s.settings, slot: scriptSlot}
	defer sess.close()
	if sess.dial(ctx) != nil {
		s.disconnect() // The account may be at its limit of connections.
	}
	return sess.retry(ctx, func(bool) error {
		if err := sess.lock(ctx, s.lockName("script"), lockWaitSeconds); err != nil {
			return err
		}
		if _, err := s.ledger.recover(ctx, sess); err != nil {
			return err
		}
		return work(sess)
	})
}

// setsSession matches the statements that a resumed hook runs again, as their effect ended with their session.
var setsSession = lazy.Regexp(`(?i)^(set|use)\b[^;]*$`)

// runHook runs the statements that have not taken effect, in one transaction with the move to the next phase.
// DDL commits that transaction early, so each statement is preceded by a record of those before it.
func (s *Sink) runHook(ctx context.Context, sess *session, key string, statements []string, next phase) error {
	const noSuchSavepoint = 1305
	const needsOwnTransaction = 1785 // With GTIDs, a change to a MyISAM table cannot follow one to InnoDB.
	if err := sess.exec(ctx, "SET autocommit = 0"); err != nil {
		return err
	}
	current := s.ledger.state.Phase
	for i, statement := range statements {
		run := func() error {
			if err := sess.exec(ctx, statement); err != nil {
				return fault.In(err, "%s statement %d of %d", key, i+1, len(statements))
			}
			return nil
		}
		if setsSession().MatchString(statement) {
			if err := run(); err != nil {
				return err
			}
			continue
		}
		if i < s.ledger.state.Step {
			continue
		}
		if err := s.ledger.stage(ctx, sess, s.ledger.at(current, i)); err != nil {
			return err
		}
		if err := sess.exec(ctx, "SAVEPOINT ferry_hook"); err != nil {
			return err
		}
		err := run()
		if mysqlconn.Code(err) == needsOwnTransaction {
			if err = s.ledger.commit(ctx, sess, s.ledger.at(current, i)); err == nil {
				err = run()
			}
		}
		if err != nil {
			return err
		}
		err = sess.exec(ctx, "RELEASE SAVEPOINT ferry_hook")
		if mysqlconn.Code(err) == noSuchSavepoint { // The statement ended the transaction.
			if _, err = s.ledger.recover(ctx, sess); err == nil {
				err = s.ledger.commit(ctx, sess, s.ledger.at(current, i+1))
			}
		}
		if err != nil {
			return err
		}
	}
	return s.ledger.commit(ctx, sess, s.ledger.at(next, 0))
}
