package relay

import (
	"context"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

// intake makes the messages' jobs and offers them to their lanes, in order.
// It reports false, having done nothing, if ctx ended first.
func (r *Relay) intake(ctx context.Context, hands []*hand) bool {
	config := r.currentConfig()
	if slices.ContainsFunc(hands, func(h *hand) bool { return h.Flaw == nil && lacksConsumers(config.Route(h.Name)) }) {
		// Another node may be ahead of this one, and have accepted the message for a new row.
		if !r.reload(ctx) {
			return false
		}
		config = r.currentConfig()
	}
	now := r.store.Now()
	for _, h := range hands {
		h.tidy(now)
		h.fanOut(config, r.options.Node, now)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, h := range hands {
		h.dispatch()
	}
	return true
}

// reload waits for the tables for as long as the database is away. Tables that cannot be read from a database
// that answers must not hold up the queue, so then the last configuration soon counts. It reports false if ctx ended.
func (r *Relay) reload(ctx context.Context) bool {
	const tries = 20
	for r.options.Reload(ctx) != nil {
		if _, err := r.store.Backlog(ctx); err != nil {
			r.badReloads.Store(0)
		} else if r.badReloads.Add(1) >= tries {
			return true
		}
		if !waits.Pause(ctx, storeRetryPause) {
			return false
		}
	}
	r.badReloads.Store(0)
	return true
}

func (r *Relay) currentConfig() *model.Config {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.config
}

func lacksConsumers(route *model.Route) bool { return route == nil || len(route.Consumers) == 0 }

// tidy brings within what the history can hold whatever a producer, or its clock, got wrong.
func (h *hand) tidy(now time.Time) {
	if h.SentAt.Unix() <= 0 || h.SentAt.After(now.Add(time.Minute)) {
		h.SentAt = now
	}
	if h.DeliverAt.Unix() <= 0 {
		h.DeliverAt = time.Time{}
	}
	h.SentAt, h.DeliverAt = h.SentAt.Truncate(time.Microsecond).UTC(), h.DeliverAt.UTC()
	if h.Flaw == nil && len(h.Body) > model.MaxMessageBytes {
		h.Flaw = model.Errorf(model.CodeTooLarge, "the body has %d bytes, and only the first %d are kept", len(h.Body), model.MaxMessageBytes)
	}
	if h.Flaw != nil && h.Normalize(now) != nil {
		h.Message = model.Message{ID: h.ID, Name: model.Clip(model.EscapeName(h.Name), model.MaxNameBytes), Body: h.Body, SentAt: h.SentAt}
	}
}

// fanOut makes a job for each consumer that wants the message. Filters run here, outside the lock.
func (h *hand) fanOut(config *model.Config, node string, now time.Time) {
	route := config.Route(h.Name)
	if route != nil {
		h.Name, h.onlyFailures = route.Name, route.OnlyFailures
	}
	if h.Flaw != nil || lacksConsumers(route) {
		h.addUndeliverable(route, node, now)
		return
	}
	for _, consumer := range route.Consumers {
		wanted, err := wants(consumer, &h.Message)
		if !wanted && err == nil {
			continue
		}
		d := &h.addJob(consumer, now).delivery
		switch {
		case err != nil:
			endWithError(d, model.ReasonFilterError, err, node, now)
		case h.DeliverAt.After(now):
			d.Reason, d.DueAt = model.ReasonScheduled, h.DeliverAt
		case route.Ordered && h.OrderKey != "":
			d.JoinOrder(config, consumer, h.OrderKey)
		}
	}
}

func (h *hand) addUndeliverable(route *model.Route, node string, now time.Time) {
	d := &h.addJob(&model.Consumer{NameKey: model.NameKey(h.Name)}, now).delivery
	switch {
	case h.Flaw != nil:
		endWithError(d, model.ReasonUnreadable, h.Flaw, node, now)
	case route == nil:
		end(d, model.StateDead, model.ReasonUnknownMessage, now)
	default:
		end(d, model.StateDead, model.ReasonNoConsumers, now)
	}
}

func wants(consumer *model.Consumer, m *model.Message) (bool, error) {
	if consumer.Filter == nil {
		return true, nil
	}
	return consumer.Filter(m)
}
