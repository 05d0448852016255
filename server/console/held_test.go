package console_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestHeldKeysAreListedAndFreedOneByOne(t *testing.T) {
	n, w := start(t)
	consumer := testrig.NewConsumer(t).Answer(testrig.Status(http.StatusInternalServerError, ""))
	n.Call("PUT /v1/config/messages/order", `{"ordered": true, "maxRetryCount": 0}`).Is(http.StatusCreated)
	id := addConsumer(n, consumer.URL, `, "holdOnDead": true, "adaptive": true`)
	var first, second []model.ID
	for _, key := range []string{"<b>basket</b>", "trolley"} {
		first = append(first, n.Await(n.Send("order", "", "Jmsg-Order-Key: "+key).ID, model.StateDead).ID)
		second = append(second, n.Await(n.Send("order", "", "Jmsg-Order-Key: "+key).ID, model.StateWaiting).ID)
	}
	consumer.Answer(nil)
	w.open("#/dead")
	w.sees("Held order keys", "<b>basket</b>", "trolley")

	w.open(fmt.Sprint("#/consumers/", id))
	w.sees("2 order keys held", "Held order keys")
	w.inspect("held-keys")
	w.press("Dismiss…")
	w.sees("The key's next message then goes without it.")
	w.save("Dismiss 1 delivery")
	n.Await(first[0], model.StateCancelled)
	n.Await(second[0], model.StateDelivered)
	w.sees("1 order key held")
	n.Await(second[1], model.StateWaiting)
}
