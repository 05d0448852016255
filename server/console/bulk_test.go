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

const nextWeek = "Jmsg-Delay: 604800"

// addConsumer gives the name "order" one more consumer, with more JSON fields if any are given.
func addConsumer(n nodetest.Node, url, fields string) int64 {
	body := fmt.Sprintf(`{"messageName": "order", "url": %q %s}`, url, fields)
	return nodetest.Decode[model.ConsumerEntry](n.Call("POST /v1/config/consumers", body).Is(http.StatusCreated)).ID
}

func awaitDeliveries(t *testing.T, n nodetest.Node, query string, count int) {
	t.Helper()
	testrig.WaitFor(t, fmt.Sprint(count, " deliveries with ", query), func() bool {
		return len(nodetest.Get[model.Page[model.DeliveryInfo]](n, "/v1/deliveries?"+query).Items) == count
	})
}

func TestScheduledMessagesKeepTheirTimeUnlessOneIsSentNow(t *testing.T) {
	testrig.Slow(t)
	n, w := start(t)
	consumer := testrig.NewConsumer(t).Answer(testrig.Status(http.StatusInternalServerError, ""))
	n.Call("PUT /v1/config/messages/order", `{"delayTime": 900}`).Is(http.StatusCreated)
	id := addConsumer(n, consumer.URL, "")
	retries := []model.ID{n.Send("order", "").ID, n.Send("order", "").ID}
	var later model.ID
	for range 3 {
		later = n.Await(n.Send("order", "", nextWeek).ID, model.StateWaiting).ID
	}
	awaitDeliveries(t, n, "state=waiting&reason=retry", 2)
	consumer.Answer(nil)

	w.open(fmt.Sprint("#/consumers/", id))
	w.press("Retry now…")
	w.sees("Retry 2 waiting deliveries?", "Another 3 stay scheduled")
	w.save("Retry 2 deliveries")
	for _, id := range retries {
		n.Await(id, model.StateDelivered)
	}
	awaitDeliveries(t, n, "state=waiting&reason=scheduled", 3)

	w.open("#/search/" + later.String())
	w.press("Cancel…")
	w.save("Cancel 1 delivery")
	w.press("Replay…")
	w.sees("1 waits for the time that the sender scheduled")
	w.save("Replay 1 delivery")
	w.press("Send now…")
	w.sees("before the time that its sender asked for")
	assert.Equal(t, 4, consumer.Count())
	w.save("Send 1 delivery")
	n.Await(later, model.StateDelivered)
}

func TestCancellingTakesOpenRequestsTooAndSaysSo(t *testing.T) {
	testrig.Slow(t)
	n, w := start(t)
	fail := make(chan struct{})
	consumer := testrig.NewConsumer(t).Answer(func(answer http.ResponseWriter, r testrig.Request) {
		select {
		case <-fail:
			answer.WriteHeader(http.StatusInternalServerError)
		case <-r.Done:
		}
	})
	n.Call("PUT /v1/config/messages/order", `{"delayTime": 0}`).Is(http.StatusCreated)
	id := addConsumer(n, consumer.URL, `, "maxParallel": 4, "timeOut": 120`)
	for range 10 {
		n.Send("order", "")
	}
	awaitDeliveries(t, n, "state=running", 4)
	awaitDeliveries(t, n, "state=waiting", 6)

	w.open(fmt.Sprint("#/consumers/", id))
	w.press("Cancel waiting…")
	w.sees("Cancel 10 waiting deliveries?", "4 are being sent now")
	w.save("Cancel 10 deliveries")
	w.sees("of which 4 were being sent", "the consumer may have taken it")

	close(fail)
	consumer.Answer(nil)
	// Retries would be due before this one.
	n.Await(n.Send("order", "", "Jmsg-Delay: 1").ID, model.StateDelivered)
	assert.Equal(t, 4+1, consumer.Count())
	awaitDeliveries(t, n, "state=cancelled", 10)
}

func TestAGoneConsumersDeadGroupIsNotRepeatedUnawaresAndCanBeDismissed(t *testing.T) {
	testrig.Slow(t)
	n, w := start(t)
	gone := n.Subscribe("order", testrig.NewConsumer(t).Answer(testrig.Status(http.StatusGone, "")).URL)
	n.Await(n.Send("order", "").ID, model.StateDead)
	sibling := testrig.NewConsumer(t)
	addConsumer(n, sibling.URL, "")
	for range 2 {
		n.Await(n.Send("order", "").ID, model.StateDead)
	}
	n.Call(fmt.Sprint("DELETE /v1/config/consumers/", gone.ID), "").Is(http.StatusNoContent)
	w.open("#/dead")
	w.until(`!document.body.innerText.includes("Edit consumer")`)
	toggle := func(label string) {
		w.until(focusOn, "label", label)
		w.keys(" ")
	}

	w.press("Replay…")
	toggle("Skip the messages that it has had")
	toggle("Copy them")
	w.press("Count them")
	w.sees("Replay 3 dead deliveries?", "This consumer has had 2 of these messages", "3 stay dead")
	w.keys(kb.Escape)
	w.until(`!document.querySelector("dialog")`)

	w.press("Replay…")
	w.press("Count them")
	w.sees("2 messages that it has had already are skipped", "1 moves to it", "2 stay dead")
	w.save("Replay 1 delivery")
	w.sees("2 deliveries in 1 group")
	w.press("Replay…")
	w.press("Count them")
	w.sees("There is nothing to replay", "Dismiss 2 dead deliveries?")
	w.keys(kb.Escape)
	w.until(`!document.querySelector("dialog")`)

	w.press("Dismiss…")
	w.save("Dismiss 2 deliveries")
	w.sees("No dead deliveries")
	assert.Len(t, sibling.Wait(t, 3), 3)
	w.open("#/search?state=cancelled")
	w.press("order")
	w.sees("Dismissed by an operator. It was dead: answered with an error")
}

func TestADeadGroupShowsTheErrorOfItsLatestDeath(t *testing.T) {
	testrig.Slow(t)
	n, w := start(t)
	consumer := testrig.NewConsumer(t).Answer(testrig.Status(http.StatusInternalServerError, ""))
	n.Subscribe("order", consumer.URL)
	older := n.Await(n.Send("order", "").ID, model.StateDead).ID
	n.Await(n.Send("order", "").ID, model.StateDead)
	w.open("#/dead")
	w.sees("500 Internal Server Error")

	consumer.Answer(testrig.Status(http.StatusNotFound, ""))
	n.Call("POST /v1/replay", fmt.Sprintf(`{"id": %q}`, older)).Is(http.StatusOK)
	w.sees("404 Not Found", "2 deliveries in 1 group")
}
