package publish

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// route returns a virtual host in which the name "good" leads to the queue "q".
func route(t *testing.T, queueArgs amqp.Table) (string, *amqp.Channel) {
	url := testrig.AMQP(t)
	conn, err := amqp.Dial(url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	channel, err := conn.Channel()
	require.NoError(t, err)
	require.NoError(t, channel.ExchangeDeclare(model.EntryExchange, "direct", true, false, false, false, nil))
	_, err = channel.QueueDeclare("q", true, false, false, false, queueArgs)
	require.NoError(t, err)
	require.NoError(t, channel.QueueBind("q", "good", model.EntryExchange, false, nil))
	return url, channel
}

func newPool(t *testing.T, options Options, urls ...string) *Pool {
	options.URLs, options.Timeout = urls, testrig.Patience
	options.SendTimeout, options.ReceiveTimeout = testrig.Patience, testrig.Patience
	p, err := NewPool(options)
	require.NoError(t, err)
	t.Cleanup(func() { p.Close(context.Background()) })
	return p
}

func message(name, orderKey string, size int) *model.Message {
	return &model.Message{ID: model.NewID(), Name: name, OrderKey: orderKey, Body: make([]byte, size), SentAt: now}
}

func depth(t *testing.T, channel *amqp.Channel) int {
	queue, err := channel.QueueDeclarePassive("q", true, false, false, false, nil)
	require.NoError(t, err)
	return queue.Messages
}

func TestEveryFieldSurvivesTheBroker(t *testing.T) {
	t.Parallel()
	url, channel := route(t, amqp.Table{"x-queue-type": "quorum"})
	m := &model.Message{
		Name: "GOOD", Body: []byte{0, 255}, ContentType: "a/b", ContentEncoding: "gzip", IdempotencyKey: "ключ", OrderKey: "o",
		TraceParent: "00-1", TraceState: "a=b", DeliverAt: now.Add(time.Hour), Resent: true,
		Meta: map[string]string{"CC": "q", "empty": ""},
	}
	for i := range 2000 { // about as many headers as the limit on meta allows
		m.Meta[strconv.Itoa(i)] = ""
	}
	require.NoError(t, m.Prepare(now, 2))
	require.NoError(t, newPool(t, Options{}, url).Publish(t.Context(), m))
	d, found, err := channel.Get("q", true)
	require.NoError(t, err)
	require.True(t, found)
	require.Equal(t, amqp.Persistent, d.DeliveryMode)
	require.Equal(t, model.Received{Message: *m, MaybeSeen: true}, Decode(&d, now))
}

func TestAReturnFailsItsOwnMessageAndNoOther(t *testing.T) {
	t.Parallel()
	url, channel := route(t, nil)
	p := newPool(t, Options{MaxPoolSize: 2}, url)
	var senders sync.WaitGroup
	for range 200 {
		senders.Go(func() {
			for range 3 {
				assert.NoError(t, p.Publish(t.Context(), message("good", "", 1)))
				assert.ErrorIs(t, p.Publish(t.Context(), message("bad", "", 1)), model.ErrUnknownMessage)
			}
		})
	}
	senders.Wait()
	require.Equal(t, 600, depth(t, channel))
	require.LessOrEqual(t, p.Stats().Dials, int64(2))
}

func TestABatchLargerThanTheSocketsBufferArrivesInOrder(t *testing.T) {
	t.Parallel()
	url, channel := route(t, nil)
	var batch []*model.Message
	for range 40 {
		batch = append(batch, message("good", "", 100_000))
	}
	require.Equal(t, make([]error, len(batch)), newPool(t, Options{}, url).PublishBatch(t.Context(), batch))
	for _, m := range batch {
		d, _, err := channel.Get("q", true)
		require.NoError(t, err)
		require.Equal(t, m.ID.String(), d.MessageId)
	}
}

func TestARefusedMessageIsNotOvertakenByItsOrderKey(t *testing.T) {
	t.Parallel()
	url, channel := route(t, amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"})
	_, err := channel.QueueDeclare("roomy", true, false, false, false, nil)
	require.NoError(t, err)
	require.NoError(t, channel.QueueBind("roomy", "other", model.EntryExchange, false, nil))
	results := newPool(t, Options{}, url).PublishBatch(t.Context(), []*model.Message{
		message("good", "a", 1), message("other", "a", 1), message("bad", "b", 1), message("other", "b", 1),
	})
	require.ErrorIs(t, results[0], ErrRefused)
	require.ErrorIs(t, results[1], model.ErrUnavailable)
	require.ErrorIs(t, results[2], model.ErrUnknownMessage)
	require.NoError(t, results[3])
	roomy, err := channel.QueueDeclarePassive("roomy", true, false, false, false, nil)
	require.NoError(t, err)
	require.Equal(t, 1, roomy.Messages)
}

func TestPublishToAnotherPlace(t *testing.T) {
	t.Parallel()
	url, channel := route(t, nil)
	p := newPool(t, Options{}, url)
	require.NoError(t, p.PublishTo(t.Context(), Envelope{Key: "q", Mandatory: true}))
	require.ErrorIs(t, p.PublishTo(t.Context(), Envelope{Key: "none", Mandatory: true}), model.ErrUnknownMessage)
	require.NoError(t, p.PublishTo(t.Context(), Envelope{Key: "none"}))
	require.ErrorIs(t, p.PublishTo(t.Context(), Envelope{Key: strings.Repeat("k", 256)}), model.ErrInvalid)
	huge := amqp.Publishing{Headers: amqp.Table{"h": strings.Repeat("v", 131_000)}}
	require.ErrorIs(t, p.PublishTo(t.Context(), Envelope{Key: "q", Publishing: huge}), model.ErrInvalid)
	require.EqualValues(t, 1, p.Stats().Dials, "none of that costs the connection")

	err := p.PublishTo(t.Context(), Envelope{Exchange: "missing"})
	require.ErrorIs(t, err, model.ErrUnavailable)
	require.ErrorContains(t, err, "no exchange 'missing'")
	require.NoError(t, p.PublishTo(t.Context(), Envelope{Key: "q"}))
	require.Equal(t, 2, depth(t, channel))
}

func TestAgedConnectionsAreReplacedWithoutAFailedSend(t *testing.T) {
	t.Parallel()
	url, channel := route(t, nil)
	proxy, proxied := testrig.ProxyURL(t, url)
	p := newPool(t, Options{MaxPoolSize: 1, MaxAge: 30 * time.Millisecond}, proxied)
	require.Zero(t, proxy.Accepted(), "it dials lazily")
	sent := 0
	for ; p.Stats().Dials < 4; sent++ {
		require.NoError(t, p.Publish(t.Context(), message("good", "", 1)))
	}
	require.Equal(t, sent, depth(t, channel))
	p.Close(t.Context())
	testrig.WaitFor(t, "the connections to close", func() bool { return proxy.Open() == 0 })
	require.ErrorIs(t, p.Ping(t.Context()), model.ErrClosed)
}

func TestThePoolMovesBetweenURLs(t *testing.T) {
	t.Parallel()
	url, _ := route(t, nil)
	first, firstURL := testrig.ProxyURL(t, url)
	second, secondURL := testrig.ProxyURL(t, url)
	p := newPool(t, Options{}, firstURL, secondURL)
	first.Refuse()
	require.NoError(t, p.Publish(t.Context(), message("good", "", 1)))
	require.NoError(t, first.Heal())
	second.Refuse()
	testrig.WaitFor(t, "the loss to be seen", func() bool { return p.Stats().Connections == 0 })
	require.NoError(t, p.Publish(t.Context(), message("good", "", 1)))
	require.Equal(t, 1, first.Open())
}

func TestALostConfirmIsNeitherSuccessNorRefusal(t *testing.T) {
	t.Parallel()
	url, _ := route(t, nil)
	proxy, proxied := testrig.ProxyURL(t, url)
	m := message("good", "", 1)
	proxy.LoseAnswerTo(m.ID.String())
	require.True(t, IsOutage(newPool(t, Options{}, proxied).Publish(t.Context(), m)))
}
