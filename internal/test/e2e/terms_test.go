package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnePatternRowGetsItsNamesInOrderAlsoALaterOne(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		const keys, rounds = 5, 4
		judge := &orderJudge{
			random: rand.New(rand.NewPCG(1, 2)),
			open:   map[string]bool{}, started: map[string]int{}, succeeded: map[string]int{},
		}
		// Only the consumer's own columns let it be retried.
		ordered := func(name string) { n.putMessage(name, fields{"ordered": true, "useDelayRetry": false}) }
		for _, name := range []string{"order.created", "order.paid", "refund.paid"} {
			ordered(name)
		}
		consumer := n.subscribe("order.*", fields{"delayTime": 0, "maxRetryCount": 30}).Answer(judge.answer)
		place := 0
		send := func(names ...string) {
			var batch []fields
			for range rounds {
				for _, name := range names {
					place++
					for key := range keys {
						batch = append(batch, fields{"name": name, "body": place, "orderKey": strconv.Itoa(key)})
					}
				}
			}
			n.sendBatch(batch)
		}
		send("order.created", "order.paid")
		ordered("order.shipped")
		send("order.shipped", "order.created", "order.paid")
		n.awaitAllDelivered(keys * place)

		successes, breaches := judge.verdict()
		require.Empty(t, breaches)
		assert.Equal(t, keys*place, successes)
		assert.Greater(t, consumer.Count(), successes, "some were retried")
		n.awaitState(n.send("refund.paid", "").ID, "dead")
	})
}

func TestAPatternsBacklogLeavesInBatchesAcrossItsNames(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, n *node) {
		const names = 12
		var batch []fields
		for i := range names {
			n.putMessage(fmt.Sprint("order.", i), fields{})
			batch = append(batch, fields{"name": fmt.Sprint("order.", i), "body": i})
		}
		consumer := n.subscribe("order.*", fields{"paused": true, "batchSize": names, "batchWait": 60, "transform": "{n: body}"})
		for _, id := range n.sendBatch(batch) {
			n.awaitState(id, "waiting")
		}
		n.sql("UPDATE MessageConsumersConfig SET Paused = NULL")

		var got struct {
			Messages []struct {
				Name string
				Body struct{ N int }
			}
		}
		require.NoError(t, json.Unmarshal(consumer.Wait(t, 1)[0].Body, &got))
		require.Len(t, got.Messages, names)
		for _, m := range got.Messages {
			assert.Equal(t, fmt.Sprint("order.", m.Body.N), m.Name)
		}
	})
}
