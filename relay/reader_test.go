package relay_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/test/storetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

func reasons(deliveries []model.Delivery) (found []model.Reason) {
	for _, d := range deliveries {
		found = append(found, d.Reason)
	}
	return found
}

func TestWhatCannotBeDeliveredIsKeptAsDead(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		g := newRig(t, s)
		g.send(1)
		g.send(1, func(r *model.Received) { r.Name, r.SentAt = "nobody knows", time.Time{} })
		g.send(1, func(r *model.Received) { r.Name, r.Flaw = "\xff\x00", errors.New("no name") })
		g.send(1, func(r *model.Received) { r.Body = make([]byte, model.MaxMessageBytes+1) })
		g.waitAcked(4)
		assert.ElementsMatch(t, reasons(g.deliveries(model.StateDead)),
			[]model.Reason{model.ReasonNoConsumers, model.ReasonUnknownMessage, model.ReasonUnreadable, model.ReasonUnreadable})
	})
}

func TestTheTablesAreReadAgainBeforeANameCountsAsUnknown(t *testing.T) {
	consumer := testrig.NewConsumer(t)
	g := onSQLite(t)
	g.mu.Lock()
	g.rows.Consumers = []model.ConsumerRow{{ID: 1, MessageName: "order", URL: consumer.URL}}
	g.mu.Unlock()
	g.send(1)
	g.waitFor(1, model.StateDelivered)
}

func TestUnreadableTablesHoldUpNoQueue(t *testing.T) {
	consumer := testrig.NewConsumer(t)
	g := onSQLite(t, consumer.URL)
	g.unreadable.Store(true)
	g.send(1, func(r *model.Received) { r.Name = "unknown" })
	g.send(1)
	g.waitFor(1, model.StateDelivered)
	assert.Equal(t, model.ReasonUnknownMessage, g.waitFor(1, model.StateDead)[0].Reason)
}

func TestCopiesOfAMessageAreDeliveredOnce(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		consumer := testrig.NewConsumer(t)
		g := newRig(t, s, consumer.URL)
		keyed := func(r *model.Received) { r.ID, r.MaybeSeen = model.KeyedID("order", string(r.Body)), true }
		for range 3 {
			g.send(100, keyed)
		}
		g.waitAcked(300)
		g.waitFor(100, model.StateDelivered)
		assert.Equal(t, 100, consumer.Count())
	})
}

func TestHistoryOfFailuresKeepsOnlyThoseAndKeyedMessages(t *testing.T) {
	consumer := testrig.NewConsumer(t)
	g := onSQLite(t, consumer.URL)
	g.change(func(rows *model.Rows) {
		rows.Messages[0].History, rows.Messages[0].UseDelayRetry = "failures", new(false)
	})
	g.send(1)
	g.waitAcked(1)
	assert.Empty(t, g.deliveries(model.StateDelivered))
	g.send(1, func(r *model.Received) { r.MaybeSeen = true })
	g.waitFor(1, model.StateDelivered)
	consumer.Answer(testrig.Status(500, "no"))
	g.send(1)
	assert.Len(t, g.waitFor(1, model.StateDead)[0].Attempts, 1)
}

func TestAFilterPicksMessagesAndItsFailureIsSeen(t *testing.T) {
	consumer := testrig.NewConsumer(t)
	g := onSQLite(t, consumer.URL)
	g.change(func(rows *model.Rows) { rows.Consumers[0].Filter = "body >= 7" })
	g.send(10)
	g.send(1, func(r *model.Received) { r.Body = []byte("<xml/>") })
	g.waitAcked(11)
	g.waitFor(3, model.StateDelivered)
	assert.Equal(t, 3, consumer.Count())
	dead := g.waitFor(1, model.StateDead)[0]
	assert.Equal(t, model.ReasonFilterError, dead.Reason)
	assert.Contains(t, dead.Attempts[0].Error, "not JSON")
}

func TestDeliveriesOfABadRowWaitAndMeetItsMendedFilter(t *testing.T) {
	consumer := testrig.NewConsumer(t)
	g := onSQLite(t, consumer.URL)
	g.change(func(rows *model.Rows) { rows.Consumers[0].Filter = "body >=" })
	g.send(2)
	assert.Equal(t, model.ReasonBadConfig, g.waitFor(2, model.StateWaiting)[0].Reason)
	g.change(func(rows *model.Rows) { rows.Consumers[0].Filter = "body >= 1" })
	filtered, err := g.store.history.Message(t.Context(), g.waitFor(1, model.StateCancelled)[0].MessageID, relay.NewConfig(g.rows))
	require.NoError(t, err)
	assert.Equal(t, model.StateDelivered, filtered.State, "as if the filter had been there from the start")
	assert.Equal(t, model.ReasonFiltered, filtered.Reason)
	assert.Empty(t, filtered.Deliveries)
	assert.Equal(t, "1", string(consumer.Wait(t, 1)[0].Body))
}

func TestALongDelayHoldsUpNoShortOne(t *testing.T) {
	consumer := testrig.NewConsumer(t)
	g := onSQLite(t, consumer.URL)
	soon := time.Now().Add(time.Second)
	g.send(1, func(r *model.Received) { r.DeliverAt = soon.Add(time.Hour) })
	g.send(1, func(r *model.Received) { r.DeliverAt = soon })
	assert.False(t, consumer.Wait(t, 1)[0].At.Before(soon))
	assert.Equal(t, model.ReasonScheduled, g.waitFor(1, model.StateWaiting)[0].Reason)
}
