package server_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestAConsumerIsStillFailingAfterARestart(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		n := nodetest.Start(t, settings)
		// Each name has a consumer that fails so many messages, and then takes so many.
		cases := []struct {
			name                string
			failures, successes int
			want                string
		}{
			{"down", 2, 0, `^failing: answering 500 Internal Server Error since .*; 2 waiting; next attempt in 1\d min$`},
			{"mended", 1, 1, `^ok: keeping up; 1 waiting`},
			{"mostly", 19, 1, `^failing: answering 500 .*; 19 of its latest 20 messages failed; 19 waiting`},
		}
		var consumers []*testrig.Consumer
		for _, c := range cases {
			consumer := testrig.NewConsumer(t).Answer(testrig.Status(http.StatusInternalServerError, ""))
			consumers = append(consumers, consumer)
			n.Call("PUT /v1/config/messages/"+c.name, `{"useDelayRetry": true, "delayTime": 900, "maxRetryCount": 3}`).Is(201)
			n.Call("POST /v1/config/consumers", fmt.Sprintf(`{"messageName": %q, "url": %q}`, c.name, consumer.URL)).Is(201)
			for range c.failures {
				n.Send(c.name, "")
			}
			testrig.WaitFor(t, "the failures", func() bool {
				return len(nodetest.Get[model.Page[model.DeliveryInfo]](n, "/v1/deliveries?state=waiting&reason=retry&name="+c.name).Items) == c.failures
			})
			consumer.Answer(testrig.Status(http.StatusOK, ""))
			for range c.successes {
				n.Await(n.Send(c.name, "").ID, model.StateDelivered)
			}
		}
		check := func() {
			status := n.AwaitStatus("the failing consumers", func(s model.Status) bool {
				return len(s.Consumers) == 3 && s.Consumers[2].Waiting == 19 && s.Consumers[2].Condition == model.ConditionFailing
			})
			for i, c := range cases {
				assert.Regexp(t, c.want, string(status.Consumers[i].Condition)+": "+status.Consumers[i].Diagnosis)
			}
		}
		check()
		require.NoError(t, n.Stop())
		n = nodetest.Start(t, settings)
		check()

		n.Await(n.Send("down", "").ID, model.StateDelivered)
		n.Call("PATCH /v1/config/consumers/3", fmt.Sprintf(`{"url": %q}`, consumers[2].URL+"/mended")).Is(200)
		n.AwaitStatus("a success and a new URL to count", func(s model.Status) bool {
			return s.Consumers[0].Condition == model.ConditionOK && s.Consumers[2].Condition == model.ConditionOK
		})
	})
}
