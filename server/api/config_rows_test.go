package api_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/model"
)

func TestAWriteWithIfMatchFailsOnceTheRowHasChanged(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		n := nodetest.Start(t, settings)
		n.Subscribe("order", "http://127.0.0.1:1")
		n.Call("PATCH /v1/config/consumers/1", `{"headers": {"X-Key": "first"}}`).Is(200)
		n.Call("PUT /v1/config/queues/q", "{}", "If-Match: *").Fails(412, model.CodeConflict)
		n.Call("PUT /v1/config/queues/q", "{}", "If-None-Match: *").Is(201)
		n.Call("PUT /v1/config/queues/Q", "{}", "If-None-Match: *").Fails(412, model.CodeConflict)

		for _, c := range []struct{ path, change string }{
			{"consumers/1", `{"headers": {"X-Key": "second"}}`}, {"rows/messages/1", `{"delayTime": 1}`},
			{"rows/queues/1", `{"qos": 1}`}, {"messages/order", `{"delayTime": 2}`}, {"queues/q", `{"qos": 2}`},
		} {
			path := " /v1/config/" + c.path
			read := n.Call("GET"+path, "").Header.Get("ETag")
			written := n.Call("PATCH"+path, c.change, "If-Match: "+read).Is(200).Header.Get("ETag")
			require.NotEqual(t, read, written, path)
			n.Call("PATCH"+path, "{}", "If-Match: "+read).Fails(412, model.CodeConflict)
			n.Call("DELETE"+path, "", "If-Match: "+read).Fails(412, model.CodeConflict)
			n.Call("PATCH"+path, "{}", "If-Match: "+read+", W/"+written).Is(200)
			n.Call("PATCH"+path, "{}").Is(200)
		}

		etag := n.Call("GET /v1/config/consumers/1", "").Header.Get("ETag")
		require.NoError(t, n.Stop())
		nodetest.Start(t, settings).Call("DELETE /v1/config/consumers/1", "", "If-Match: "+etag).Is(204)
	})
}

func TestAnETagGivesNoWayToTryGuessesOfASecret(t *testing.T) {
	t.Parallel()
	etag := func() string {
		n := nodetest.Start(t, nodetest.Embedded(t))
		n.Subscribe("order", "http://user:guess@127.0.0.1:1")
		return n.Call("GET /v1/config/consumers/1", "").Header.Get("ETag")
	}
	one, another := etag(), etag()
	assert.NotEqual(t, one, another)
}

func TestARowByIDKeepsItsNameWhileAConsumerNeedsIt(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, nodetest.Embedded(t))
	n.Subscribe("order", "http://127.0.0.1:1")
	n.Call("PUT /v1/config/messages/refnud", "{}").Is(201)
	n.Call("PATCH /v1/config/rows/messages/1", `{"messageName": "other"}`).Fails(409, model.CodeConflict)
	n.Call("DELETE /v1/config/rows/messages/1", "").Fails(409, model.CodeConflict)
	assert.Equal(t, "messageName", n.Call("PATCH /v1/config/rows/messages/2", `{"messageName": "ORDER"}`).Fails(400, model.CodeInvalid).Field)
	n.Call("PATCH /v1/config/rows/messages/2", `{"messageName": "refund"}`).Is(200)
	n.Send("refund", "")
	n.Call("GET /v1/config/rows/queues/9", "").Fails(404, model.CodeNotFound)
}
