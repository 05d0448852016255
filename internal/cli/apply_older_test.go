package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

func TestApplySendsNoFieldThatAnOlderNodeLacksUnlessItIsSet(t *testing.T) {
	request, err := model.EncodeJSON(model.Configuration{
		Messages:  []model.MessageEntry{{MessageName: "a"}},
		Consumers: []model.ConsumerEntry{{MessageName: "a", Filter: new(`{"a":1,"b":null}`), Headers: model.Guarded[map[string]string]{Given: true}}},
	})
	require.NoError(t, err)
	assert.JSONEq(t, `{"messages": [{"messageName": "a"}],
		"consumers": [{"messageName": "a", "url": "", "filter": "{\"a\":1,\"b\":null}", "headers": null}]}`, string(withoutNulls(request)))
}
