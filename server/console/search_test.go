package console_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func (w window) rows(count int) {
	w.t.Helper()
	w.until(`document.querySelector(".page") && document.querySelectorAll("tbody tr").length === %s`, count)
}

func TestSearchFindsByIDKeyNameStateAndTimeAndPages(t *testing.T) {
	n, w := start(t)
	n.Subscribe("order", testrig.NewConsumer(t).URL)
	n.Subscribe("refund", testrig.NewConsumer(t).Answer(testrig.Status(500, "")).URL)
	var sent []model.ID
	for i := range 52 {
		sent = append(sent, n.Send("order", "", fmt.Sprint("Idempotency-Key: order-", i)).ID)
	}
	uuidKey := model.NewID().String()
	dead := n.Await(n.Send("refund", "", "Idempotency-Key: "+uuidKey).ID, model.StateDead).ID
	for _, id := range sent {
		n.Await(id, model.StateDelivered)
	}

	soon := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	for query, count := range map[string]int{
		"find=" + strings.ToUpper(sent[7].String()): 1, "find=order-7": 1, "find=" + uuidKey: 1, "find=REFUND": 1, "find=order-99": 0,
		"state=dead": 1, "name=order&state=dead": 0, "since=" + soon: 0, "name=refund&until=" + soon: 1,
	} {
		w.open("#/search?" + query)
		assert.Equal(t, count, eval[int](w, `document.querySelectorAll("tbody tr").length`), query)
	}

	w.open("#/search")
	w.fill("Name", " Order ")
	w.press("Search")
	w.until(`location.hash === "#/search?name=Order"`)
	w.drawn()
	w.press("Older")
	w.rows(2)
	w.press("Newest")
	w.rows(50)

	w.open("#/search?state=dead")
	w.keys("j" + kb.Enter)
	w.until("location.hash === %s", "#/search/"+dead.String())
}
