package metrics

import (
	"context"

	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

// Broker counts the messages that the relay reads from broker.
func (m *Metrics) Broker(broker relay.Broker) relay.Broker { return brokerTap{broker, m} }

type brokerTap struct {
	relay.Broker
	metrics *Metrics
}

func (t brokerTap) Consume(ctx context.Context, source model.Source, prefetch int, take func(model.Received)) error {
	return t.Broker.Consume(ctx, source, prefetch, func(message model.Received) {
		series := t.metrics.name(message.Name)
		series.received.Add(1)
		t.metrics.addToTotals(&series.team, receivedTotal, 1)
		take(message)
	})
}

// Store counts the repeats that store finds, and the dead deliveries that the relay writes to it. Not all of those had an attempt.
func (m *Metrics) Store(store relay.Store) relay.Store { return storeTap{store, m} }

type storeTap struct {
	relay.Store
	metrics *Metrics
}

func (t storeTap) Write(ctx context.Context, batch model.Batch) ([]model.Due, error) {
	due, err := t.Store.Write(ctx, batch)
	if err != nil {
		return due, err
	}
	for _, record := range batch.Records {
		if record.Duplicate {
			series := t.metrics.name(record.Message.Name)
			series.repeats.Add(1)
			t.metrics.addToTotals(&series.team, repeatsTotal, 1)
			continue
		}
		if record.LacksTag {
			t.metrics.name(record.Message.Name).untagged.Add(1)
		}
		if record.Cancelled {
			t.metrics.name(record.Message.Name).earlyCancels.Add(1)
			continue
		}
		for i := range record.Deliveries {
			if d := &record.Deliveries[i]; d.State == model.StateDead {
				t.metrics.CountDead(d.Ref, 1)
			}
		}
	}
	for i := range batch.Changes {
		if d := &batch.Changes[i].Delivery; d.State == model.StateDead {
			t.metrics.CountDead(d.Ref, 1)
		}
	}
	return due, nil
}

func (t storeTap) Amend(ctx context.Context, ref model.Ref, amend func(*model.Delivery) bool) (int, error) {
	// A transaction that is tried again offers its deliveries again.
	dead := map[model.ID]bool{}
	amended, err := t.Store.Amend(ctx, ref, func(d *model.Delivery) bool {
		changed := amend(d)
		if changed && d.State == model.StateDead {
			dead[d.ID] = true
		}
		return changed
	})
	if err == nil {
		t.metrics.CountDead(ref, int64(len(dead)))
	}
	return amended, err
}

// CountDead counts deliveries that have just died.
func (m *Metrics) CountDead(ref model.Ref, n int64) {
	series := m.consumer(ref)
	series.dead.Add(n)
	m.addToTotals(&series.team, deadTotal, n)
}

// CountErased counts messages that have just been erased.
func (m *Metrics) CountErased(n int) { m.erased.Add(int64(n)) }
