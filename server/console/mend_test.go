package console_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestAnOperatorFindsAFailedDeliveryMendsItsURLAndReplaysIt(t *testing.T) {
	_, w := start(t)
	wrong := testrig.NewConsumer(t).Answer(testrig.Status(http.StatusNotFound, "no such route"))
	billing := testrig.NewConsumer(t)

	w.sees("Send your first message")
	w.press("New message")
	w.fill("Name", "order.created")
	w.fill("Retries", "1")
	w.fill("First wait (s)", "0")
	w.save("Create message")
	w.press("New consumer")
	w.fill("URL", wrong.URL)
	w.save("Add consumer")
	w.sees("Nothing is waiting")
	w.press("Send a test")
	w.fill("Body", `{"order":42,"total":12345678901234567890}`)
	w.fill("Idempotency key", "order-42")
	w.save("Send")
	w.sees("Answered with an error")

	w.keys("go")
	w.sees("Needs attention", "1 dead delivery")
	w.keys("/order-42" + kb.Enter)
	w.press("order.created")
	w.sees("reached 0 of 1 consumer", "404", "no such route", `"total": 12345678901234567890`)
	w.press("Edit consumer")
	w.fill("URL", billing.URL)
	w.save("Save")
	w.press("Replay…")
	w.save("Replay 1 delivery")
	w.sees("reached 1 of 1 consumer", "Delivered at")

	got := billing.Wait(t, 1)[0]
	assert.Equal(t, `{"order":42,"total":12345678901234567890}`, string(got.Body))
	assert.Equal(t, wrong.Requests()[0].ID(), got.ID())
	assert.Equal(t, 2, wrong.Count())
	w.keys("ga")
	w.sees("Who changed", "Replay", "Update")
}

func TestABulkReplayShowsItsCountFirstAndTakesOnlyItsGroup(t *testing.T) {
	n, w := start(t)
	consumer := testrig.NewConsumer(t).Answer(testrig.Status(http.StatusInternalServerError, ""))
	entry := n.Subscribe("order", consumer.URL)
	n.Call(fmt.Sprint("PATCH /v1/config/consumers/", entry.ID), `{"noRetryStatus": "422"}`).Is(http.StatusOK)
	for range 3 {
		n.Await(n.Send("order", "").ID, model.StateDead)
	}
	consumer.Answer(testrig.Status(http.StatusUnprocessableEntity, ""))
	other := n.Await(n.Send("order", "").ID, model.StateDead)
	consumer.Answer(nil)

	w.open("#/dead")
	w.sees("4 deliveries in 2 groups", "500", "422")
	w.press("Replay…")
	w.sees("Replay 3 dead deliveries?")
	assert.Equal(t, 4, consumer.Count(), "counting sends nothing")
	w.save("Replay 3 deliveries")
	consumer.Wait(t, 7)
	w.sees("1 delivery in 1 group")
	assert.Equal(t, 1, consumer.Seen(other.ID.String()))
}

func TestAConsumerIsPausedCancelledReplayedAndResumed(t *testing.T) {
	n, w := start(t)
	consumer := testrig.NewConsumer(t)
	w.open(fmt.Sprint("#/consumers/", n.Subscribe("order", consumer.URL).ID))
	w.press("Pause")
	w.until(`document.activeElement.textContent === "Resume"`)
	id := n.Await(n.Send("order", "").ID, model.StateWaiting).ID
	w.sees("Paused; 1 waiting")

	w.press("Cancel waiting…")
	w.sees("Cancel 1 waiting delivery?")
	w.keys(kb.Enter)
	w.until(`!document.querySelector("dialog")`)
	assert.Equal(t, model.StateWaiting, nodetest.Get[model.MessageInfo](n, "/v1/messages/"+id.String()).State, "a stray Enter destroys nothing")
	w.press("Cancel waiting…")
	w.save("Cancel 1 delivery")
	n.Await(id, model.StateCancelled)

	w.press("Replay…")
	w.until(focusOn, "label", "Which deliveries")
	w.keys("C")
	w.press("Count them")
	w.save("Replay 1 delivery")
	w.press("Resume")
	n.Await(id, model.StateDelivered)
}

func TestWhatHasNoConsumerIsReplayedToANewOne(t *testing.T) {
	testrig.Slow(t)
	n, w := start(t)
	n.Call("PUT /v1/config/messages/order", `{"useDelayRetry": false}`).Is(http.StatusCreated)
	id := n.Await(n.Send("order", "").ID, model.StateDead).ID
	w.open("#/search/" + id.String())
	w.sees("The message had no consumers")
	w.press("New consumer")
	w.fill("URL", testrig.NewConsumer(t).Answer(testrig.Status(http.StatusGone, "")).URL)
	w.save("Add consumer")
	w.open("#/dead")
	w.press("Replay…")
	w.save("Replay 1 delivery")
	w.sees("410")

	successor := testrig.NewConsumer(t)
	n.Subscribe("order", successor.URL)
	n.Call("DELETE /v1/config/consumers/1", "").Is(http.StatusNoContent)
	w.until(`!document.body.innerText.includes("Edit consumer")`)
	w.press("Replay…")
	w.press("Count them")
	w.save("Replay 1 delivery")
	assert.Equal(t, id.String(), successor.Wait(t, 1)[0].ID())
}
