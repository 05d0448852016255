package relay_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestNothingIsAcknowledgedBeforeItIsRecorded(t *testing.T) {
	consumer := testrig.NewConsumer(t)
	g := onSQLite(t, consumer.URL)
	g.store.away.Store(true)
	g.send(500)
	consumer.Wait(t, 1)
	testrig.WaitFor(t, "the requests' end", func() bool { return g.relay.Health()[0].Running == 0 })
	assert.Zero(t, g.broker.acked.Load())
	assert.LessOrEqual(t, consumer.Count(), model.DefaultQOS)
	g.store.away.Store(false)
	g.waitFor(500, model.StateDelivered)
	assert.Equal(t, 500, consumer.Count())
}

func TestALostCommitAnswerDoesNotMakeAMessageItsOwnDuplicate(t *testing.T) {
	consumer := testrig.NewConsumer(t)
	g := onSQLite(t, consumer.URL)
	g.store.loseAnswer.Store(true)
	g.send(1, func(r *model.Received) { r.MaybeSeen = true })
	g.waitFor(1, model.StateDelivered)
	assert.Equal(t, 1, consumer.Count())
}

func TestAnOutcomeDoesNotOvertakeItsMessage(t *testing.T) {
	answer, recording, record := make(chan struct{}), make(chan struct{}), make(chan struct{})
	consumer := testrig.NewConsumer(t).Answer(gated(answer))
	g := onSQLite(t, consumer.URL)
	g.store.beforeRecords.Store(new(func() { close(recording); <-record }))
	g.send(1)
	<-recording // the request has outlasted the fast path, and goes on under a lease
	close(answer)
	testrig.WaitFor(t, "the request's end", func() bool { return g.relay.Health()[0].Running == 0 })
	close(record)
	g.waitFor(1, model.StateDelivered)
	assert.Equal(t, 1, consumer.Count())
}
