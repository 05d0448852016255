package broker_test

import (
	"encoding/json"
	"path"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/broker/rabbit"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func isRabbitMQ3(t *testing.T) bool {
	var overview struct {
		Version string `json:"rabbitmq_version"`
	}
	require.NoError(t, testrig.SharedManagement(t).Call("GET", "/api/overview", nil, &overview))
	return strings.HasPrefix(overview.Version, "3.")
}

func (f *fixture) risksOf(source model.Source) string {
	risks, err := f.Risks(f.Context(), source)
	require.NoError(f, err)
	return strings.Join(risks, "\n")
}

func TestAnAdoptedQueueShowsHowItCanLoseMessages(t *testing.T) {
	f, _, direct := throughProxy(t, 0)
	raw, old := rawChannel(t, direct), isRabbitMQ3(t)
	const replace, policy = "No policy lifts that", "rabbitmqctl set_policy"
	for _, c := range []struct {
		source                model.Source
		transient, autoDelete bool
		arguments             amqp.Table
		safe                  bool
		want                  []string
	}{
		{source: model.Source{Queue: "classic"}},
		{source: model.Source{Queue: "harmless"}, arguments: amqp.Table{
			"x-max-priority": int32(5), "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "7", "x-single-active-consumer": true,
			"x-max-length": int64(9), "x-overflow": "reject-publish",
		}},
		{source: model.Source{Queue: "generous"}, arguments: amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": int64(2_000_000)}},
		{source: model.Source{Queue: "unlimited"}, arguments: amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": int64(-1)}, safe: !old,
			want: []string{"after 0 redeliveries", replace}},
		{source: model.Source{Queue: "default"}, arguments: amqp.Table{"x-queue-type": "quorum"}, safe: old,
			want: []string{"after 20 redeliveries", policy, `'{"delivery-limit":1000000}'`}},
		{source: model.Source{Queue: "limited"}, arguments: amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": int64(5)},
			want: []string{"after 5 redeliveries", replace}},
		{source: model.Source{Queue: "timed"}, arguments: amqp.Table{"x-message-ttl": int32(60_000), "x-expires": int64(3_600_000)},
			want: []string{"60000 ms (x-message-ttl)", "3600000 ms without use", replace}},
		{source: model.Source{Queue: "it's.short"}, arguments: amqp.Table{"x-max-length": int64(9)},
			want: []string{"beyond x-max-length 9", policy, `'^it'\''s\.short$' '{"overflow":"reject-publish"}'`}},
		{source: model.Source{Queue: "ring"}, arguments: amqp.Table{"x-max-length-bytes": int64(99), "x-overflow": "drop-head"},
			want: []string{"beyond x-max-length-bytes 99", replace}},
		{source: model.Source{Queue: "passing"}, transient: true, autoDelete: true, want: []string{"not durable", "auto-delete", replace}},
		{source: model.Source{Queue: "stream"}, arguments: amqp.Table{"x-queue-type": "stream"}, want: []string{"is a stream", replace}},
		{source: model.Source{Queue: "shared", Ordered: true}, want: []string{"lacks x-single-active-consumer", replace}},
		{source: model.Source{Queue: strings.Repeat("long", 60)}, want: []string{"cannot tell"}},
	} {
		_, err := raw.QueueDeclare(c.source.Name(), !c.transient, c.autoDelete, false, false, c.arguments)
		require.NoError(t, err)
		risks := f.risksOf(c.source)
		if c.want == nil || c.safe {
			assert.Empty(t, risks, c.source.Name())
			continue
		}
		for _, want := range c.want {
			assert.Contains(t, risks, want)
		}
		assert.NotContains(t, risks, "\n", "one piece of advice")
	}
}

func TestOwnAndMissingQueuesHaveNoRisks(t *testing.T) {
	onBoth(t, twin, func(f *fixture) {
		assert.Empty(f, f.risksOf(twin))
		assert.Empty(f, f.risksOf(plain))
		exists, err := f.HasQueue(f.Context(), plain)
		require.NoError(f, err)
		assert.False(f, exists)
	})
}

func TestAQueueThatTheUserMayNotDeclareIsOfUnknownRisk(t *testing.T) {
	f, _, direct := throughProxy(t, 0)
	permissions := map[string]string{"configure": "^$", "write": ".*", "read": ".*"}
	require.NoError(t, testrig.SharedManagement(t).Call("PUT", "/api/permissions/"+path.Base(direct)+"/"+testrig.User, permissions, nil))
	f.connect()
	assert.Regexp(t, "cannot tell .* ?ACCESS_REFUSED", f.risksOf(plain))
}

func TestTheAdvisedPolicyKeepsAMessageThroughTwentyFiveLostReaders(t *testing.T) {
	t.Parallel()
	if isRabbitMQ3(t) {
		return // it has no default limit, and no policy is advised
	}
	direct := testrig.AMQP(t)
	_, err := rawChannel(t, direct).QueueDeclare(plain.Name(), true, false, false, false, amqp.Table{"x-queue-type": "quorum"})
	require.NoError(t, err)
	proxy, url := testrig.ProxyURL(t, direct)
	f := onRabbitAt(t, direct, rabbit.Config{URLs: []string{url}}, plain)
	f.send(7, 8)

	quoted := strings.Split(f.risksOf(plain), "'")
	vhost, name, pattern, definition := quoted[1], quoted[3], quoted[5], quoted[7]
	require.NoError(t, testrig.SharedManagement(t).Call("PUT", "/api/policies/"+vhost+"/"+name, struct {
		Pattern    string          `json:"pattern"`
		Definition json.RawMessage `json:"definition"`
	}{pattern, json.RawMessage(definition)}, nil))
	for range 25 {
		r := f.read(1)
		r.take(1)
		proxy.Cut()
		require.Error(t, await(t, r.ended))
	}
	assert.Equal(t, []int{7}, numbersOf(f.read(1).take(1)))
}
