package api_test

import (
	"strings"
	"sync"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// stallJournal takes the place of the journal's one reader, and leaves an entry waiting behind the one that it holds.
func stallJournal(t *testing.T, brokerURL string) (release func()) {
	conn, err := amqp.Dial(brokerURL)
	require.NoError(t, err)
	release = func() { _ = conn.Close() }
	t.Cleanup(release)
	channel, err := conn.Channel()
	require.NoError(t, err)
	require.NoError(t, channel.Qos(1, 0, false))
	queue := model.Source{Queue: model.JournalQueue, Ordered: true}.Name()
	_, err = channel.Consume(queue, "", false, false, false, false, nil)
	require.NoError(t, err)
	for range 2 {
		require.NoError(t, channel.PublishWithContext(t.Context(), "", queue, false, false, amqp.Publishing{}))
	}
	return release
}

func TestAnErasureDoesNotClaimToBeWholeWhileTheJournalHasEntries(t *testing.T) {
	testrig.Slow(t)
	settings := nodetest.Servers(t)
	n := nodetest.Start(t, settings)
	n.Subscribe("order", testrig.NewConsumer(t).URL)
	n.Call("PATCH /v1/config/messages/order", `{"tags": {"customer": "body"}}`).Is(200)
	tagged := n.Await(n.Send("order", "1").ID, model.StateDelivered).ID.String()
	other := n.Await(n.Send("order", "2").ID, model.StateDelivered).ID.String()
	n.AwaitStatus("a journal", func(s model.Status) bool { return s.Journal != nil && s.Journal.Ready })
	release := stallJournal(t, settings.AMQPURLs[0])
	testrig.WaitFor(t, "the entry to be seen", func() bool { return strings.Contains(n.Call("GET /metrics", "").Body, "\njmsg_history_behind 1") })

	n.Call("POST /v1/erase", `{"name": "order"}`).Fails(400, model.CodeInvalid)
	n.Call("POST /v1/erase", `{"id": "`+other+`"}`).Is(200)
	var unknown sync.WaitGroup
	unknown.Go(func() { assert.Equal(t, 503, n.Call("POST /v1/erase", `{"id": "`+model.NewID().String()+`"}`).Status) })
	assert.Contains(t, n.Call("POST /v1/erase", `{"tag": "customer:1"}`).Fails(503, model.CodeUnavailable).Detail, "after 1 message")
	unknown.Wait()
	n.Call("GET /v1/messages/"+tagged+"/body", "").Fails(404, model.CodeNotFound)
	assert.Equal(t, "tag customer", nodetest.Get[model.Page[model.AuditEntry]](n, "/v1/audit").Items[0].Target)

	release()
	testrig.WaitFor(t, "an erasure that is whole", func() bool { return n.Call("POST /v1/erase", `{"tag": "customer:1"}`).Status == 200 })
}
