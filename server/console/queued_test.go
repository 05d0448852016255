package console_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestDialogsCountTheMessagesThatAreStillInAQueue(t *testing.T) {
	testrig.Slow(t)
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		n := nodetest.Start(t, settings)
		consumer := n.Subscribe("order", testrig.NewConsumer(t).URL)
		n.Await(n.Send("order", "", nextWeek).ID, model.StateWaiting)
		// A node that starts on a held queue never reads it, where a running one takes a moment to stop.
		n.Call("PUT /v1/config/queues/main.default", `{"parallelCount": 0}`).Is(http.StatusCreated)
		_ = n.Stop()
		n = nodetest.Start(t, settings)
		for range 4 {
			n.Send("order", "")
		}
		n.AwaitStatus("4 messages in the queue", func(s model.Status) bool { return s.Queues[0].Depth != nil && *s.Queues[0].Depth == 4 })
		const queued, waiting = "4 messages are still in the held queue main.default", "1 waiting delivery will be dead after a minute"
		w := newWindow(t, n.URL)
		leave := func() {
			for eval[bool](w, `!!document.querySelector("dialog[open]")`) {
				w.keys(kb.Escape)
			}
		}

		w.open(fmt.Sprint("#/consumers/", consumer.ID))
		w.press("Cancel waiting…")
		w.sees("Cancel 1 waiting delivery?", queued, "is not cancelled")
		leave()
		w.press("Edit")
		w.press("Delete…")
		w.sees(queued+". They will be dead once they are read", waiting)
		leave()

		addConsumer(n, testrig.NewConsumer(t).URL, "")
		w.press("Edit")
		w.press("Delete…")
		w.sees(queued + ". Only the other consumers will get them")
		leave()

		w.open("#/messages")
		w.press("Edit")
		n.Call("PUT /v1/config/messages/refund", "{}").Is(http.StatusCreated)
		w.press("Delete…")
		w.sees("Up to "+queued+", which other names share. They will be dead", waiting, "2 consumers")
	})
}
