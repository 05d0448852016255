package server_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestAnyNodeAnswersForAll(t *testing.T) {
	t.Parallel()
	settings := nodetest.Servers(t)
	settings.AdminToken = "the-admin-token"
	start := func(name string) nodetest.Node {
		settings.Node, settings.DataDir = name, t.TempDir()
		return nodetest.Start(t, settings)
	}
	front, worker, twin := start("front"), start("worker"), start("worker")
	worker.Call("PUT /v1/config/queues/main.default", `{"nodes": "Worker", "parallelCount": 3}`).Is(201)
	worker.Subscribe("order", "http://"+testrig.FreeAddr())
	assert.Equal(t, "worker", front.Await(front.Send("order", "").ID, model.StateDead).Deliveries[0].Attempts[0].Node)
	status := front.AwaitStatus("the workers' reports", func(s model.Status) bool {
		return s.Consumers[0].Condition == model.ConditionFailing && s.Consumers[0].Health.Slots == 6
	})
	assert.Contains(t, status.Consumers[0].Diagnosis, "refusing connections since")
	assert.Equal(t, []string{"worker", "worker"}, status.Queues[0].Nodes)
	assert.Empty(t, status.Problems)

	token := nodetest.Decode[model.Token](worker.Call("POST /v1/tokens", `{"name": "r", "role": "reader"}`))
	front.As(token.Token).Call("GET /v1/whoami", "").Is(200)
	worker.Call(fmt.Sprint("DELETE /v1/tokens/", token.ID), "").Is(204)
	testrig.WaitFor(t, "the revocation", func() bool { return front.As(token.Token).Call("GET /v1/whoami", "").Status == 401 })

	require.NoError(t, worker.Stop())
	require.NoError(t, twin.Stop())
	front.Send("order", "")
	status = front.AwaitStatus("the queue's depth", func(s model.Status) bool { return s.Queues[0].Depth != nil && *s.Queues[0].Depth == 1 })
	require.Len(t, status.Nodes, 1, "a node that leaves stops counting at once")
	require.Len(t, status.Problems, 1)
	assert.Contains(t, status.Problems[0].Detail, `no live node serves the queue "main.default"`)
}
