package server

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

func TestCheckWarnsOfAURLWhoseOrderedNamesLieOnDifferentQueues(t *testing.T) {
	var rows model.Rows
	for i, name := range []struct {
		name, queue string
		ordered     bool
		urls        []string
	}{
		{"created", "slow", true, []string{"http://ops:hunter2@warehouse", "http://billing"}},
		{"cancelled", "slow", true, []string{"http://billing"}},
		{"paid", "quick", true, []string{"http://ops:hunter2@warehouse"}},
		{"viewed", "quick", false, []string{"http://billing"}},
	} {
		rows.Messages = append(rows.Messages, model.MessageRow{ID: int64(i), MessageName: name.name, ExchangeName: "shop", QueueName: name.queue, Ordered: &name.ordered})
		for _, url := range name.urls {
			rows.Consumers = append(rows.Consumers, model.ConsumerRow{ID: int64(len(rows.Consumers)), MessageName: name.name, URL: url})
		}
	}
	warnings := splitOrders(relay.NewConfig(rows))
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "warehouse gets ordered names from different queues (paid on quick, created on slow)")
	assert.NotContains(t, warnings[0], "hunter2")
}
