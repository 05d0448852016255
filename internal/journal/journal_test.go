package journal

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/broker/rabbit"
	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/test/storetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func waitingRecord(body []byte, lease int64) *model.Record {
	now := time.Now().UTC().Truncate(time.Microsecond)
	m := &model.Message{ID: model.NewID(), Name: "order", Body: body, SentAt: now, Meta: map[string]string{"a": "😀"}}
	d := model.NewDelivery(m, &model.Consumer{ID: 1, Ref: 1, NameKey: "order"}, now)
	d.Lease = lease
	return &model.Record{Message: m, Deliveries: []model.Delivery{d}, Token: 5}
}

func TestEntriesReachTheStoreInOrderPastThoseThatCannotBeRead(t *testing.T) {
	url, s := testrig.AMQP(t), storetest.SQLite(t)
	broker, err := rabbit.New(rabbit.Config{URLs: []string{url}})
	require.NoError(t, err)
	defer broker.Close()
	pool, err := publish.NewPool(publish.Options{
		DialOptions: publish.DialOptions{URLs: []string{url}, SendTimeout: testrig.Patience}, ReceiveTimeout: testrig.Patience,
	})
	require.NoError(t, err)
	defer pool.Close(t.Context())
	var writable atomic.Bool
	j := New(Options{Broker: broker, Publish: pool.PublishTo, Store: s.Deliveries, Writable: writable.Load, Logger: slog.New(slog.DiscardHandler)})
	go j.Run(t.Context())
	await := func(what string, holds func() bool) {
		testrig.WaitFor(t, what, func() bool { return j.Check(t.Context()) == nil && holds() })
	}

	large := waitingRecord(make([]byte, model.MaxMessageBytes), 7)
	record := model.Batch{Records: []*model.Record{large}}
	require.Error(t, j.Append(t.Context(), record), "there is no queue yet")
	await("the queue", func() bool { return j.Status().Ready })
	retry := large.Deliveries[0]
	retry.Lease, retry.Tries = 0, 1
	for _, stray := range []string{"hello", entryPrefix + "2\n"} {
		require.NoError(t, pool.PublishTo(t.Context(), publish.Envelope{Key: source.Name(), Publishing: amqp.Publishing{Body: []byte(stray)}}))
	}
	for _, batch := range []model.Batch{record, {Changes: []model.Change{{Delivery: retry, Lease: 7}}}, record} {
		require.NoError(t, j.Append(t.Context(), batch))
	}
	await("the depth", func() bool { return *j.Status().Depth == 5 })
	assert.True(t, j.Status().Behind)

	writable.Store(true)
	await("the history", func() bool { return !j.Status().Behind && len(j.Problems()) > 0 })
	assert.Contains(t, j.Problems()[0], "from a newer version")
	var claimed []model.Claimed
	await("the retry", func() bool {
		claimed, _, err = s.Deliveries.Claim(t.Context(), model.Claim{Ref: 1, Limit: 5, Lease: 9, Until: model.Never})
		return err == nil && len(claimed) > 0
	})
	require.Len(t, claimed, 1)
	assert.Equal(t, 1, claimed[0].Delivery.Tries)
	assert.True(t, assert.ObjectsAreEqual(large.Message, claimed[0].Message))
}

// readBroker has a journal that is read by so many other nodes.
type readBroker struct {
	Broker
	ready, readers int
}

func (*readBroker) DeclareQueue(context.Context, model.Source) (bool, error) { return false, nil }

func (b *readBroker) Depths(context.Context, []model.Source) ([]model.Depth, error) {
	return []model.Depth{{Ready: b.ready, Readers: b.readers}}, nil
}

func TestANodeThatAloneLacksTheDatabaseStopsAfterAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broker, writable := &readBroker{}, false
		j := New(Options{
			Broker: broker, Writable: func() bool { return writable }, Logger: slog.New(slog.DiscardHandler),
			Publish: func(context.Context, publish.Envelope) error { return nil },
		})
		appendAfter := func(wait time.Duration, readers int) error {
			time.Sleep(wait)
			broker.readers = readers
			return errors.Join(j.Check(t.Context()), j.Append(t.Context(), model.Batch{}))
		}
		assert.NoError(t, appendAfter(50*time.Second, 1), "the reader may not have noticed the outage")
		assert.NoError(t, appendAfter(time.Hour, 0))
		assert.ErrorIs(t, appendAfter(time.Second, 1), errAlone)
		assert.ErrorIs(t, appendAfter(time.Hour, 0), errAlone, "the reader left since nothing came")
		assert.False(t, j.Status().Ready)
		writable = true
		assert.NoError(t, appendAfter(time.Second, 1))
	})
}

func TestEntriesThatAnotherNodeHasTakenHoldBackLapsedLeasesForAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broker := &readBroker{}
		j := New(Options{Broker: broker, Writable: func() bool { return false }})
		holdsAfter := func(wait time.Duration, ready, readers int) bool {
			time.Sleep(wait)
			broker.ready, broker.readers = ready, readers
			require.NoError(t, j.Check(t.Context()))
			return j.MayHoldOutcomes()
		}
		assert.False(t, holdsAfter(0, 0, 0))
		assert.True(t, holdsAfter(time.Hour, 300, 0))
		assert.True(t, holdsAfter(40*time.Second, 0, 1))
		assert.False(t, holdsAfter(40*time.Second, 0, 1))
	})
}

func FuzzDecode(f *testing.F) {
	record := waitingRecord([]byte("42"), 7)
	whole, err := encode(model.Batch{Records: []*model.Record{record}, Changes: []model.Change{{Delivery: record.Deliveries[0], Lease: 7}}})
	require.NoError(f, err)
	f.Add(whole)
	f.Add(whole[:len(whole)-3])
	f.Fuzz(func(t *testing.T, entry []byte) {
		batch, err := decode(entry)
		if err != nil {
			return
		}
		for _, record := range batch.Records {
			require.NotNil(t, record.Message)
		}
		again, err := encode(batch)
		require.NoError(t, err)
		second, err := decode(again)
		require.NoError(t, err)
		require.Len(t, second.Records, len(batch.Records))
	})
}
