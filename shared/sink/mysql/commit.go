package mysql

import (
	"bytes"
	"context"
	"errors"

	"ferry/shared/base/fault"
	"ferry/shared/sink"
	"ferry/shared/sink/mysqlconn"
)

// pendingBatch is a batch on its way into the table.
//
// Pending batches execute side by side and commit in order, so what is committed is always a prefix of the source.
// If an earlier batch locks a key first, the later one waits and rightly wins. If the later one locks it
// first, each waits for the other, in a deadlock that the server cannot see. The earlier one's lock wait then
// times out, and every batch that ran ahead rolls back and starts again in its turn.
type pendingBatch struct {
	*Sink
	session *session
	batch   *batch
	commit  sink.Commit
	alone   bool // No other batch can be in its way.

	done chan struct{}
	err  error // Good once done is closed.
}

// run writes the batch after the one before, which may be nil. With rollBack it starts at once.
func (p *pendingBatch) run(ctx context.Context, before *pendingBatch, rollBack <-chan struct{}) {
	defer close(p.done)
	var ready *batchWriter
	if before != nil {
		if rollBack != nil {
			ready = p.writeEarly(ctx, before.done, rollBack)
		}
		<-before.done
		p.err = before.err
	}
	if p.err == nil {
		p.err = p.commitInOrder(ctx, ready)
	}
	if p.err != nil {
		p.session.close()
	}
}

// writeEarly returns the batch as written in an open transaction once its turn has come, or nil with nothing open.
// It drops errors, which count only if they come again in the batch's turn.
func (p *pendingBatch) writeEarly(ctx context.Context, turn, rollBack <-chan struct{}) *batchWriter {
	if p.session.connect(ctx) != nil {
		return nil
	}
	w, err := p.write(ctx, true)
	if err == nil && !w.provisional {
		select {
		case <-turn:
			return w
		case <-rollBack:
		}
	} else if err == nil || isCollision(err) {
		p.strategy.collided()
	}
	if err != nil || p.session.exec(ctx, "ROLLBACK") != nil {
		p.session.close()
	}
	return nil
}

func isCollision(err error) bool {
	code := mysqlconn.Code(err)
	return code == mysqlconn.CodeLockTimeout || code == mysqlconn.CodeDeadlock
}

func (p *pendingBatch) write(ctx context.Context, shortLockWait bool) (*batchWriter, error) {
	w := &batchWriter{Sink: p.Sink, session: p.session, batch: p.batch}
	err := p.session.begin(ctx, p.layout.zoneToSet(&p.batch.zone), shortLockWait)
	if err == nil {
		err = w.run(ctx)
	}
	if err != nil {
		return nil, fault.In(err, "write to %s", p.target)
	}
	return w, nil
}

// commitInOrder commits the batch, which is now the earliest. Until it ends, the ledger is this batch's alone.
func (p *pendingBatch) commitInOrder(ctx context.Context, w *batchWriter) error {
	var checkpoint []byte
	err := p.session.retry(ctx, func(again bool) (err error) {
		if again {
			// The rollback may have freed keys that later batches were waiting for.
			p.strategy.collided()
			committed, err := p.ledger.recover(ctx, p.session)
			if committed && !bytes.Equal(p.ledger.state.Checkpoint, checkpoint) {
				return fault.ErrFenced // The commit is that of another process with this claim.
			}
			if committed || err != nil {
				return err
			}
		}
		if again || w == nil {
			if w, err = p.write(ctx, !again && !p.alone); err != nil {
				return err
			}
		}
		if checkpoint, err = p.commit.BeforeCommit(ctx, w.Result); err != nil {
			return callerError{err}
		}
		p.noteCounts(w)
		next := p.ledger.state
		if next.Checkpoint = checkpoint; !p.Replay {
			next.Phase = phaseLoad
		}
		return p.ledger.commit(ctx, p.session, next)
	})
	if own, ok := errors.AsType[callerError](err); ok {
		return own.error
	} else if err != nil {
		return p.explain(ctx, p.session, err)
	}
	return p.commit.AfterCommit()
}
