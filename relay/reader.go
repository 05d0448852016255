package relay

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	resubscribePause = 500 * time.Millisecond
	// maxIntake bounds the messages that are dispatched under one hold of the lock.
	maxIntake = 256
)

// reader keeps one source subscribed to, with a prefetch of one size.
type reader struct {
	relay    *Relay
	source   model.Source
	prefetch *prefetch
	size     int
	leave    context.CancelFunc
	left     chan struct{}
}

// startReaderLocked takes over from the source's previous reader, if there is one, once that has left.
func (r *Relay) startReaderLocked(source model.Source, p *prefetch, previous *reader) *reader {
	ctx, leave := context.WithCancel(r.taking)
	started := &reader{relay: r, source: source, prefetch: p, size: p.size, leave: leave, left: make(chan struct{})}
	r.reading.Go(func() {
		defer close(started.left)
		if previous != nil {
			previous.leave()
			<-previous.left
		}
		started.run(ctx)
	})
	return started
}

func (rd *reader) run(ctx context.Context) {
	var lastWarning time.Time
	for rd.awaitStore(ctx) {
		err := rd.subscribe(ctx)
		if err != nil && ctx.Err() == nil && time.Since(lastWarning) > time.Minute {
			rd.relay.log.Warn("cannot read a queue; trying again", "queue", rd.source.Name(), "error", err)
			lastWarning = time.Now()
		}
		waits.Pause(ctx, resubscribePause)
	}
}

// awaitStore waits until messages can be recorded, and reports false if ctx ended first. A queue
// may count how often it gives a message out, and drop it at a limit.
func (rd *reader) awaitStore(ctx context.Context) bool {
	const pause = 50 * time.Millisecond
	needsStore := rd.source.Ordered || rd.relay.options.Journal == nil
	for needsStore && !rd.relay.writable() {
		if !waits.Pause(ctx, pause) {
			return false
		}
	}
	return rd.awaitRecorders(ctx) && ctx.Err() == nil
}

func (rd *reader) awaitRecorders(ctx context.Context) bool {
	r, key := rd.relay, rd.prefetch.queue.key
	return r.messages.AwaitRoom(ctx, key) && r.changes.AwaitRoom(ctx, key) && (!rd.source.Ordered || r.ordered.AwaitRoom(ctx, key))
}

// subscribe lasts for one subscription. What has not reached intake when that is lost
// is dropped, because the broker gives it out again.
func (rd *reader) subscribe(ctx context.Context) error {
	r, account := rd.relay, rd.prefetch.account
	subscribed, lost := context.WithCancel(r.life)
	returned, arrivals := subscribed.Done(), make(chan *unacked, rd.size)
	var intake sync.WaitGroup
	intake.Go(func() { rd.intake(subscribed, arrivals) })
	defer intake.Wait()
	defer close(arrivals)
	defer lost()
	return r.options.Broker.Consume(ctx, rd.source, rd.size, func(received model.Received) {
		cost := r.budget.Cost(received.Body)
		account.Take(ctx, cost)
		arrivals <- &unacked{Received: received, prefetch: rd.prefetch, returned: returned, charge: charge{account: account, bytes: cost}}
	})
}

// intake takes whatever has gathered, makes the deliveries, and dispatches the messages in order.
func (rd *reader) intake(ctx context.Context, arrivals <-chan *unacked) {
	r := rd.relay
	for first := range arrivals {
		hasRoom := rd.awaitRecorders(ctx) && ctx.Err() == nil
		messages := append(make([]*unacked, 0, min(1+len(arrivals), maxIntake)), first)
		for len(messages) < cap(messages) {
			messages = append(messages, <-arrivals)
		}
		var config *model.Config
		if hasRoom {
			config = r.configFor(ctx, messages)
		}
		if config == nil {
			for _, m := range messages {
				m.charge.account.Release(m.charge.bytes)
			}
			continue
		}
		now := r.store.Now()
		for _, m := range messages {
			m.tidy(now)
			m.fanOut(config, r.options.Node, now)
			m.transformAll(config, r.budget, r.options.Node, now)
		}
		r.reserve(messages, now)
		r.dispatch(messages)
	}
}

// tidy brings within what the history can hold whatever a producer, or its clock, got wrong.
func (m *unacked) tidy(now time.Time) {
	if m.SentAt.Unix() <= 0 || m.SentAt.After(now.Add(time.Minute)) {
		m.SentAt = now
	}
	if m.DeliverAt.Unix() <= 0 {
		m.DeliverAt = time.Time{}
	}
	m.SentAt, m.DeliverAt = m.SentAt.Truncate(time.Microsecond).UTC(), m.DeliverAt.UTC()
	// A scheduled message that is due already may have been cancelled meanwhile, which its reservation shows.
	m.MaybeSeen = m.MaybeSeen || !m.DeliverAt.IsZero() && !m.DeliverAt.After(now)
	if m.Flaw == nil && len(m.Body) > model.MaxMessageBytes {
		m.Flaw = model.Errorf(model.CodeTooLarge, "the body has %d bytes, and only the first %d are kept", len(m.Body), model.MaxMessageBytes)
	}
	if m.Flaw != nil && m.Normalize(now) != nil {
		m.Message = model.Message{ID: m.ID, Name: model.Clip(model.EscapeName(m.Name), model.MaxNameBytes), Body: m.Body, SentAt: m.SentAt}
	}
}

// fanOut makes a delivery for each consumer that wants the message. One that cannot be attempted now gets its
// reason: it is dead, scheduled, or waits in its order group. The contract and the filters run here, outside the lock.
func (m *unacked) fanOut(config *model.Config, node string, now time.Time) {
	m.record = model.Record{Message: &m.Message, MaybeSeen: m.MaybeSeen, Token: newToken()}
	route := config.Route(m.Name)
	if route != nil && route.Event {
		route = nil // jmsg's own start in the backlog, so this one is another producer's
	}
	if route != nil {
		m.Name, m.onlyFailures = route.Name, route.OnlyFailures
		m.tag(route)
	}
	if m.Flaw != nil || lacksConsumers(route) {
		m.addUndeliverable(route, node, now)
		return
	}
	breach := route.BodySchema.Check(&m.Message)
	for _, consumer := range route.Consumers {
		wanted, err := wants(consumer, &m.Message)
		if !wanted && err == nil {
			continue
		}
		row := m.addDelivery(consumer, now)
		if m.DeliverAt.After(m.SentAt) {
			row.FirstDue = m.DeliverAt
		}
		scheduled := m.DeliverAt.After(now)
		ordered := route.Ordered && m.OrderKey != "" && !scheduled
		// A delivery that is to hold its key needs a place to hold. It dies when it is claimed.
		mayDie := !ordered || !consumer.HoldOnDead
		switch {
		case mayDie && breach != nil:
			endWithError(row, model.ReasonInvalidBody, breach, node, now)
		case mayDie && err != nil:
			endWithError(row, model.ReasonFilterError, err, node, now)
		case mayDie && hasExpired(row, consumer, now):
			end(row, model.StateDead, model.ReasonExpired, now)
		case scheduled:
			row.Reason, row.DueAt = model.ReasonScheduled, m.DeliverAt
		case ordered:
			row.JoinOrder(config, consumer, m.OrderKey)
			m.order = row.Scope.Key
		}
	}
}

// tag gives the record what the history finds the message by, and keeps it for.
func (m *unacked) tag(route *model.Route) {
	if m.record.OwnRetention = route.Retention > 0; route.Tagger != nil {
		tags, complete := route.Tagger(&m.Message)
		m.record.Tags, m.record.LacksTag = tags, !complete
	}
}

func (m *unacked) addUndeliverable(route *model.Route, node string, now time.Time) {
	row := m.addDelivery(&model.Consumer{NameKey: model.NameKey(m.Name)}, now)
	switch {
	case m.Flaw != nil:
		endWithError(row, model.ReasonUnreadable, m.Flaw, node, now)
	case route == nil:
		end(row, model.StateDead, model.ReasonUnknownMessage, now)
	default:
		end(row, model.StateDead, model.ReasonNoConsumers, now)
	}
}

func (m *unacked) addDelivery(consumer *model.Consumer, now time.Time) *model.Delivery {
	d := &delivery{row: model.NewDelivery(&m.Message, consumer, now), message: &m.Message, unacked: m, charge: &m.charge}
	m.deliveries = append(m.deliveries, d)
	return &d.row
}

// reserve lets the messages that may have been seen before take the fast path, if no other copy has had their ID.
// The rest go through the backlog, where a repeat ends, so a failure here costs only time.
func (r *Relay) reserve(messages []*unacked, now time.Time) {
	var records []*model.Record
	for _, m := range messages {
		if m.MaybeSeen && slices.ContainsFunc(m.deliveries, func(d *delivery) bool { return d.row.Reason == "" }) {
			m.reservation, records = lease{token: m.record.Token, until: now.Add(leaseTerm)}, append(records, &m.record)
		}
	}
	if len(records) == 0 || r.options.Reserve == nil || !r.writable() {
		return
	}
	ctx, cancel := context.WithTimeout(r.life, fastPathLimit)
	defer cancel()
	if err := r.options.Reserve(ctx, records, now.Add(leaseTerm)); err != nil {
		r.log.Debug("cannot reserve", "error", err)
	}
}

func wants(consumer *model.Consumer, m *model.Message) (bool, error) {
	if consumer.Filter == nil {
		return true, nil
	}
	return consumer.Filter(m)
}
