package console_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestAMessageShowsTheConsumersThatItWasNotFor(t *testing.T) {
	n, w := start(t)
	url := testrig.NewConsumer(t).URL
	n.Subscribe("order", url+"/billing")
	addConsumer(n, url+"/mail", "")
	addConsumer(n, url+"/small", `, "filter": "body.total < 100"`)
	addConsumer(n, url+"/large", `, "filter": "body.total >= 100"`)
	id := n.Await(n.Send("order", `{"total": 5}`).ID, model.StateDelivered).ID
	addConsumer(n, url+"/new", `, "filter": "body.total == 5"`)

	w.open("#/search/" + id.String())
	w.sees("reached 3 of 4 consumers, 1 left out by a filter")
	cards := eval[[]string](w, `[...document.querySelectorAll(".delivery")].map((card) => card.innerText)`)
	if assert.Len(t, cards, 5) {
		assert.Regexp(t, `(?s)Left out.*/large.*Its filter leaves this message out`, cards[3])
		assert.Regexp(t, `(?s)Not sent.*/new.*added later`, cards[4])
	}
}

func TestASearchForDeadMessagesFindsOneThatWaitsForAnotherConsumer(t *testing.T) {
	testrig.Slow(t)
	n, w := start(t)
	n.Subscribe("order", testrig.NewConsumer(t).Answer(testrig.Status(http.StatusGone, "")).URL)
	addConsumer(n, testrig.NewConsumer(t).URL, `, "paused": true`)
	n.Send("order", "", "Idempotency-Key: order-42")
	awaitDeliveries(t, n, "state=dead", 1)

	w.open("#/search?state=dead")
	w.sees("order-42")
}
