package console_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestATagIsSetInTheFormAndItsValueIsFoundAndErased(t *testing.T) {
	n, w := start(t)
	n.Subscribe("order", testrig.NewConsumer(t).Answer(testrig.Status(500, "who is Erika")).URL)
	w.open("#/messages")
	w.press("Edit")
	w.press("Queue, order, history and tags")
	w.fill("Tags", "customer: body.(")
	w.press("Save")
	assert.Contains(t, w.errorAt("tags"), "not a valid expression")
	w.fill("Tags", "customer: body.customer\nshop: body.shop")
	w.fill("Keep for (s)", "3600")
	w.save("Save")
	assert.Equal(t, new(int64(3600)), nodetest.Get[model.MessageEntry](n, "/v1/config/messages/order").Retention)

	id := n.Await(n.Send("order", `{"customer": 4711, "name": "Erika"}`).ID, model.StateDead).ID
	n.Await(n.Send("order", `{"customer": "4711"}`, nextWeek).ID, model.StateWaiting)
	n.Await(n.Send("order", `{"customer": 7, "shop": 4711}`).ID, model.StateDead)
	w.open("#/search/" + id.String())
	w.sees("Erika", "customer:4711")
	w.open("#/search?find=4711")
	w.sees("Tagged customer:4711", "Other tags have this value too: shop:4711")
	w.rows(2)
	w.inspect("search-by-tag")
	w.press("Erase…")
	w.sees("Erase 2 messages?", "This cancels 1 waiting delivery")
	w.save("Erase 2 messages")
	w.sees("Tagged shop:4711")
	w.open("#/search/" + id.String())
	w.sees("This message was erased at")
	assert.NotRegexp(t, "Erika|4711|Replay", w.text())

	w.open("#/search?find=unpaid-1&name=order")
	w.press("Cancel this key in advance…")
	w.save("Cancel in advance")
	n.Await(n.Send("order", "", "Idempotency-Key: unpaid-1").ID, model.StateCancelled)
}
