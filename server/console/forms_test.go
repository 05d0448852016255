package console_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestFormsPutErrorsBesideTheirFields(t *testing.T) {
	n, w := start(t)
	n.Subscribe("order", "http://"+testrig.FreeAddr())
	w.open("#/messages")
	w.press("New message")
	w.press("Create message")
	assert.Equal(t, "Name is needed", w.errorAt("messageName"))
	w.fill("Name", " ORDER ")
	w.press("Create message")
	assert.Contains(t, w.errorAt("messageName"), "already")
	w.fill("Name", "a/b+c d")
	w.fill("Retries", "1,000")
	w.press("Create message")
	assert.Contains(t, w.errorAt("maxRetryCount"), "Retries must be a whole number")
	w.fill("Retries", "4")
	w.fill("Backoff factor", "0.5")
	w.press("Create message")
	assert.Contains(t, w.errorAt("backoff"), "Backoff factor ")
	w.fill("Backoff factor", "3")
	w.sees("4 retries over 6 min 40 s")
	w.save("Create message")
	w.rows(2)

	w.press("Add consumer")
	w.fill("URL", "billing/orders")
	w.press("Add consumer")
	assert.Contains(t, w.errorAt("url"), "http")
	w.fill("URL", "http://"+testrig.FreeAddr())
	w.press("Filter and failures")
	w.fill("Filter", "body.total >")
	w.press("Filter and failures")
	w.press("Add consumer")
	assert.Contains(t, w.errorAt("filter"), "Filter ", "its closed section opens")
	w.inspect("form-error")
	w.fill("Filter", "body.total > 1")
	w.save("Add consumer")
	w.sees("Gets a/b+c d")

	w.open("#/queues")
	w.press("Edit")
	w.fill("At once", "0")
	w.save("Save")
	w.sees("Held")
	w.press("Edit")
	w.press("Use the defaults…")
	w.save("Delete settings")
	w.sees("Served")

	w.open("#/messages")
	w.press("Edit")
	w.press("Delete…")
	w.sees("Delete a/b+c d?", "1 consumer too")
	w.save("Delete message")
	w.rows(1)
}

func TestAnEditKeepsSecretsAndWhatOthersChanged(t *testing.T) {
	n, w := start(t)
	consumer := testrig.NewConsumer(t)
	id := n.Subscribe("order", consumer.URL).ID
	path := fmt.Sprint("/v1/config/consumers/", id)
	n.Call("PATCH "+path, `{"headers": {"X-Key": "k1"}, "secret": "whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIz"}`).Is(http.StatusOK)

	w.open(fmt.Sprint("#/consumers/", id))
	w.press("Edit")
	w.press("Headers, signing and format")
	w.fill("Headers", "X-Key: xxxxx\n\n X-Team :a:b ")
	n.Call("PATCH "+path, `{"timeOut": 42}`).Is(http.StatusOK)
	w.save("Save")

	n.Send("order", "")
	header := consumer.Wait(t, 1)[0].Header
	assert.Equal(t, []string{"k1", "a:b"}, []string{header.Get("X-Key"), header.Get("X-Team")})
	assert.NotEmpty(t, header.Get("Webhook-Signature"))
	assert.Equal(t, new(int64(42)), nodetest.Get[model.ConsumerEntry](n, path).TimeOut)

	w.press("Edit")
	w.press("Delete…")
	w.save("Delete consumer")
	w.sees("No consumers yet")
}

func TestTheRetryPreviewAgreesWithTheRelay(t *testing.T) {
	_, w := start(t)
	for _, entry := range []model.MessageEntry{
		{},
		{DelayTime: new(int64(0)), Backoff: new(2.0)},
		{DelayTime: new(int64(7200)), Backoff: new(2.0)},
		{DelayTime: new(int64(60)), MaxDelayTime: new(int64(0)), Backoff: new(2.0)},
		{DelayTime: new(int64(5)), MaxDelayTime: new(int64(40)), Backoff: new(2.0), MaxRetryCount: new(int64(9))},
		{DelayTime: new(int64(3)), Backoff: new(1.7), MaxRetryCount: new(int64(200))},
		{UseDelayRetry: new(false)},
	} {
		retry := model.NewConfig(model.Rows{Messages: []model.MessageRow{{
			ID: 1, MessageName: "a", ExchangeName: "b", UseDelayRetry: entry.UseDelayRetry, DelayTime: entry.DelayTime,
			MaxRetryCount: entry.MaxRetryCount, Backoff: entry.Backoff, MaxDelayTime: entry.MaxDelayTime,
		}}}, nil).Route("a").Retry
		want, total := []float64{}, time.Duration(0)
		for failures := 1; failures <= retry.Count; failures++ {
			total += retry.Wait(failures, 0)
			want = append(want, total.Seconds())
		}
		got := eval[[]float64](w, `import("/assets/lib/retry.js").then(({ retryOf, timeOfRetry }) => {
			const retry = retryOf(%s);
			return Array.from({ length: retry.count }, (_, index) => timeOfRetry(retry, index + 1));
		})`, entry)
		assert.InDeltaSlice(t, want, got, 0.001, "%+v", retry)
	}
}
