package topology_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/topology"
	"github.com/jmsg-relay/jmsg/model"
)

func TestEachAddressLeadsToOneQueue(t *testing.T) {
	config := newConfig(model.Rows{Messages: []model.MessageRow{
		{ID: 1, MessageName: "Legacy", ExchangeName: "Shop", QueueName: "old"},
		{ID: 2, MessageName: "order", ExchangeName: "shop", Ordered: new(true)},
		{ID: 3, MessageName: "late", ExchangeName: "SHOP", Priority: "low", DelayTime: new(int64(-1))},
		{ID: 4, MessageName: "nowhere"},
	}})
	var got []string
	for _, b := range topology.Bindings(config) {
		got = append(got, fmt.Sprint(b.Exchange, " ", b.Key, " ", b.Source.Name()))
	}
	assert.Equal(t, []string{
		"Shop default Shop.default", "Shop low Shop.low",
		"jmsg late Shop.low", "jmsg legacy old", "jmsg order Shop.default.ordered",
	}, got)
}
