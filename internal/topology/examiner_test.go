package topology_test

import (
	"context"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/topology"
	"github.com/jmsg-relay/jmsg/model"
)

func siteWithRiskyQueue(t *testing.T) *site {
	t.Parallel()
	s := rabbitSite(t)
	_, err := s.raw().QueueDeclare("shop.low", true, false, false, false, amqp.Table{"x-message-ttl": int64(60_000)})
	require.NoError(t, err)
	s.addName("mail", "post", "")
	s.addName("order", "shop", "low")
	return s
}

func TestARiskyQueueIsUsedAndIsAProblemUntilItIsReplaced(t *testing.T) {
	s := siteWithRiskyQueue(t)
	r := s.reconciler()
	s.maintain(r)
	require.Len(t, r.Problems(), 1)
	assert.Equal(t, s.config().Route("order").ID, r.Problems()[0].ID)
	assert.Regexp(t, `"shop.low" .*x-message-ttl.*trusted-queues`, r.Problems()[0].Detail)
	assert.Equal(t, []string{"shop.low"}, s.landsIn("order", r.Sources()))

	s.removeQueue(model.Source{Queue: "shop.low"})
	s.maintain(r)
	assert.Empty(t, r.Problems())
}

func TestATrustedQueueIsNoProblem(t *testing.T) {
	s := siteWithRiskyQueue(t)
	r := topology.New(topology.Options{Broker: s.broker, Store: s.store.Topology, NewConfig: newConfig, Trusted: []string{"Shop.Low"}})
	s.maintain(r)
	assert.Empty(t, r.Problems())
}

// examining is a broker that counts the examinations.
type examining struct {
	topology.Broker
	count *int
}

func (e examining) Risks(ctx context.Context, source model.Source) ([]string, error) {
	*e.count++
	return e.Broker.Risks(ctx, source)
}

func TestAQueueIsExaminedAgainOnlyWhenInDoubt(t *testing.T) {
	s := siteWithRiskyQueue(t)
	examinations := 0
	r := s.reconcilerOn(examining{s.broker, &examinations}, s.store, time.Hour)
	s.maintain(r)
	s.addName("refund", "shop", "low")
	s.maintain(r)
	assert.Equal(t, 2, examinations)
	r.Suspect()
	s.maintain(r)
	assert.Equal(t, 4, examinations)
	assert.Len(t, r.Problems(), 1)
}
