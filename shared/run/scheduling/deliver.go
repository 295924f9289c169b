package scheduling

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"ferry/shared/run"
	"ferry/shared/run/store"
)

// sendLimit is how long one channel gets for one notice.
const sendLimit = 20 * time.Second

// Message is a notice on its way to one channel.
type Message struct {
	Owner   string
	Notice  run.Notice
	Channel int // An index into OnComplete in the notice's definition, or run.StackTopic.

	Params, Literals map[string]string // The run's or the backfill's, which the channel may refer to.
	Hidden           string            // As in run.Run.
}

// Deliver sends what a run or a backfill owes, to all channels at once, and returns how many deliveries it
// gave up. A failed one is tried again later unless its error is permanent; the error is shown to users.
func (e *Engine) Deliver(ctx context.Context, key run.Key, send func(context.Context, Message) error) (int, error) {
	var messages []Message
	template, err := e.updateOutbox(ctx, key, func(o run.Outbox) {
		messages = nil
		o.Lease(e.Now(), func(n run.Notice, channel int) {
			n.Job, n.RunID, n.Deliveries = key.Job(), key.ID, nil
			messages = append(messages, Message{Owner: key.Owner, Notice: n, Channel: channel})
		})
	})
	if err != nil {
		return 0, ignoreNotFound(err)
	}
	var (
		group errgroup.Group
		lost  atomic.Int32
	)
	for _, p := range messages {
		p.Params, p.Literals, p.Hidden = template.Params, template.Literals, template.Hidden
		group.Go(func() error {
			call, cancel := context.WithTimeout(ctx, sendLimit)
			defer cancel()
			outcome, gaveUp := send(call, p), false
			_, err := e.updateOutbox(ctx, key, func(o run.Outbox) { gaveUp = o.Record(p.Notice.ID, p.Channel, outcome, e.Now()) })
			if err == nil && gaveUp {
				lost.Add(1)
			}
			return err
		})
	}
	err = group.Wait()
	return int(lost.Load()), err
}

// updateOutbox changes the outbox of a run or a backfill, and returns a message with the parameters that it was started with.
func (e *Engine) updateOutbox(ctx context.Context, key run.Key, change func(run.Outbox)) (m Message, err error) {
	if key.IsBackfill() {
		_, err = store.Update(ctx, e.Store, key, func(b *run.Backfill) error {
			m.Params = b.Params
			change(b.Outbox)
			return nil
		})
	} else {
		var r *run.Run
		var undelivered bool
		r, err = store.Update(ctx, e.Store, key, func(r *run.Run) error {
			m, undelivered = Message{Params: r.Params, Literals: r.Literals, Hidden: r.Hidden}, r.Outbox.Undelivered()
			change(r.Outbox)
			return nil
		})
		if err == nil && r.Outbox.Undelivered() != undelivered {
			err = e.AmendStatus(ctx, r)
		}
	}
	return m, err
}
