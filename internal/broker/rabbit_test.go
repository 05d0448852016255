package broker_test

import (
	"path"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/broker/rabbit"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func throughProxy(t *testing.T, heartbeat time.Duration) (f *fixture, proxy *testrig.Proxy, direct string) {
	t.Parallel()
	direct = testrig.AMQP(t)
	proxy, url := testrig.ProxyURL(t, direct)
	return onRabbitAt(t, direct, rabbit.Config{URLs: []string{url}, Heartbeat: heartbeat}, plain), proxy, direct
}

func TestAMessageOutlivesTwentyFiveLostReaders(t *testing.T) {
	f, proxy, _ := throughProxy(t, 0)
	f.send(7, 8)
	for round := range 25 {
		r := f.read(1)
		require.Equal(t, round > 0, r.take(1)[0].MaybeSeen)
		proxy.Cut()
		require.ErrorIs(t, await(t, r.ended), model.ErrUnavailable)
	}
	assert.Equal(t, []int{7}, numbersOf(f.read(1).take(1)))
}

func TestAnAckFromALostConnectionTakesNothingOfTheNext(t *testing.T) {
	f, proxy, _ := throughProxy(t, 0)
	f.send(0, 3)
	lost := f.read(3)
	old := lost.take(3)
	proxy.Cut()
	require.Error(t, await(t, lost.ended))

	f.read(3).take(3)
	ackAll(old)
	require.NoError(t, f.Close())
	f.connect()
	f.awaitDepth(3, 0)
}

func TestHeartbeatsNoticeAStalledConnection(t *testing.T) {
	f, proxy, _ := throughProxy(t, 2*time.Second)
	before, err := f.Connect(t.Context())
	require.NoError(t, err)
	f.send(0, 2)
	reading, leaving := f.read(1), f.read(1)
	reading.take(1)
	leaving.take(1)
	leaving.stop()

	proxy.Stall()
	require.ErrorIs(t, await(t, reading.ended), model.ErrUnavailable)
	require.ErrorIs(t, await(t, leaving.ended), model.ErrUnavailable)
	require.Eventually(t, func() bool { return f.Err() != nil }, patience, 20*time.Millisecond)

	require.NoError(t, proxy.Heal())
	after, err := f.Connect(t.Context())
	require.NoError(t, err)
	assert.NotEqual(t, before, after)
	assert.NoError(t, f.Err())
}

func TestCloseReturnsOnAStalledConnection(t *testing.T) {
	f, proxy, _ := throughProxy(t, time.Hour)
	f.send(0, 1)
	f.read(1).take(1)
	proxy.Stall()
	closed := make(chan error)
	go func() { closed <- f.Close() }()
	require.NoError(t, await(t, closed))
}

func TestABrokerThatIsDownIsUnavailableAndItsPasswordIsNotShown(t *testing.T) {
	f, proxy, _ := throughProxy(t, 0)
	proxy.Refuse()
	_, declareErr := f.DeclareQueue(t.Context(), twin)
	_, hasErr := f.HasQueue(t.Context(), plain)
	_, depthErr := f.Depths(t.Context(), []model.Source{plain})
	for _, err := range []error{declareErr, hasErr, depthErr, f.Err(), await(t, f.read(1).ended)} {
		require.ErrorIs(t, err, model.ErrUnavailable)
		assert.NotContains(t, err.Error(), testrig.Password)
	}
}

func TestDeletingAQueueEndsItsSubscriptionAndAsksForARepair(t *testing.T) {
	f, _, direct := throughProxy(t, 0)
	before, _ := f.Connect(t.Context())
	r := f.read(1)
	f.awaitDepth(0, 1)
	_, err := rawChannel(t, direct).QueueDelete(plain.Name(), false, false, false)
	require.NoError(t, err)

	require.ErrorContains(t, await(t, r.ended), "deleted")
	after, _ := f.Connect(t.Context())
	assert.NotEqual(t, before, after)
	require.ErrorContains(t, await(t, f.read(1).ended), "NOT_FOUND")
}

func TestQueuesAreQuorumQueuesAndExistingOnesAreUsedAsTheyAre(t *testing.T) {
	f, _, direct := throughProxy(t, 0)
	var queue struct{ Type string }
	require.NoError(t, testrig.SharedManagement(t).Call("GET", "/api/queues/"+path.Base(direct)+"/"+plain.Name(), nil, &queue))
	assert.Equal(t, "quorum", queue.Type)

	raw, legacy := rawChannel(t, direct), model.Source{Queue: "legacy"}
	_, err := raw.QueueDeclare("legacy", true, false, false, false, amqp.Table{"x-max-priority": int64(5)})
	require.NoError(t, err)
	require.NoError(t, raw.ExchangeDeclare("events", amqp.ExchangeTopic, true, false, false, false, nil))
	created, err := f.DeclareQueue(t.Context(), legacy)
	require.NoError(t, err)
	assert.False(t, created)
	created, err = f.DeclareExchange(t.Context(), "events")
	require.NoError(t, err)
	assert.False(t, created)

	require.NoError(t, f.Bind(t.Context(), model.Binding{Exchange: "events", Key: "default", Source: legacy}))
	require.NoError(t, raw.Publish("events", "default", false, false, amqp.Publishing{Type: "order", Body: []byte("5")}))
	assert.Equal(t, []int{5}, numbersOf(f.readFrom(legacy, 1).take(1)))
}

func TestConcurrentCallsGetTheirOwnAnswers(t *testing.T) {
	f, _, _ := throughProxy(t, 0)
	done := make(chan bool)
	for i := range 40 {
		go func() {
			exists, err := f.HasQueue(t.Context(), model.Source{Queue: plain.Queue, Ordered: i%2 == 1})
			done <- err == nil && exists == (i%2 == 0)
		}()
	}
	for range 40 {
		assert.True(t, await(t, done))
	}
}

func TestHeadersThatOutgrowAFrameHarmNoOtherQueue(t *testing.T) {
	f, _, direct := throughProxy(t, 0)
	poisoned := model.Source{Queue: "poisoned"}
	f.bind("big", poisoned)
	healthy := f.read(1)
	f.awaitDepth(0, 1)

	// This fits a frame until the queue adds its delivery count.
	headers := amqp.Table{"pad": strings.Repeat("x", 131072-45)}
	require.NoError(t, rawChannel(t, direct).Publish(model.EntryExchange, "big", false, false, amqp.Publishing{Headers: headers}))
	first, err := rabbit.New(rabbit.Config{URLs: []string{direct}})
	require.NoError(t, err)
	(&fixture{T: t, broker: first}).readFrom(poisoned, 1).take(1)
	require.NoError(t, first.Close())
	require.ErrorContains(t, await(t, f.readFrom(poisoned, 1).ended), "frame")

	f.send(0, 1)
	assert.False(t, healthy.take(1)[0].MaybeSeen)
	assert.Empty(t, healthy.ended)
}

func TestACancelledSubscriptionGivesUpItsTwinInOrder(t *testing.T) {
	t.Parallel()
	direct := testrig.AMQP(t)
	canceller, url := testrig.CancellerURL(t, direct)
	f := onRabbitAt(t, direct, rabbit.Config{URLs: []string{url}}, twin)
	f.send(0, 3)
	timedOut := f.read(2)
	late := timedOut.take(2)
	canceller.Cancel("jmsg")
	require.ErrorContains(t, await(t, timedOut.ended), "consumer_timeout")

	ackAll(late)
	assert.Equal(t, numbers(0, 3), numbersOf(f.read(3).take(3)))
}

func TestASubscriptionBeyondTheLimitOnConnectionsIsReported(t *testing.T) {
	f, _, direct := throughProxy(t, 0)
	b, limit := f.broker.(*rabbit.Broker), "/api/vhost-limits/"+path.Base(direct)+"/max-connections"
	require.NoError(t, testrig.SharedManagement(t).Call("PUT", limit, map[string]int{"value": 0}, nil))
	require.ErrorContains(t, await(t, f.read(1).ended), "limit on connections")
	require.NoError(t, f.Err())
	require.ErrorContains(t, b.Refusal(), `cannot read the queue "shop.default"`)
	require.ErrorContains(t, b.Refusal(), "limit on connections")

	require.NoError(t, testrig.SharedManagement(t).Call("DELETE", limit, nil, nil))
	f.send(0, 1)
	f.read(1).take(1)
	require.NoError(t, b.Refusal())
}
