package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestBackReturnsToTheFilterThePlaceAndTheRow(t *testing.T) {
	testrig.Slow(t)
	n, w := start(t)
	var consumers []string
	for i := range 80 {
		consumers = append(consumers, fmt.Sprintf(`{"messageName": "order", "url": "http://127.0.0.1:1/%s/%d"}`, []string{"east", "west"}[i%2], i))
	}
	n.Call("POST /v1/config/apply", `{"messages": [{"messageName": "order"}], "consumers": [`+strings.Join(consumers, ",")+`]}`).Is(http.StatusOK)
	w.open("#/consumers")
	eval[any](w, `document.querySelector("input.narrow").focus()`)
	w.keys("west")
	w.rows(40)
	top := eval[int](w, `document.querySelector("tr[data-key='60']").focus(), scrollY`)
	assert.Positive(t, top)
	w.keys(kb.Enter)
	w.sees("Gets order")

	eval[any](w, "history.back()")
	w.rows(40)
	assert.Equal(t, "west", eval[string](w, `document.querySelector("input.narrow").value`))
	assert.Equal(t, top, eval[int](w, "scrollY"))
	assert.Equal(t, "60", eval[string](w, "document.activeElement.dataset.key"))
}

func TestABadLinkSaysWhatIsWrongAndLeadsOn(t *testing.T) {
	_, w := start(t)
	w.open("#/search?name=order&since=yesterday")
	w.sees("This link is not valid", "Since must be")
	w.inspect("bad-link")
	w.press("Search")
	w.sees("No message matches")
	assert.Equal(t, "#/search?name=order", eval[string](w, "location.hash"))

	w.open("#/audit?cursor=x")
	w.press("Open it without filters")
	w.sees("Who changed")
	w.open("#/consumers/billing")
	w.press("Go to the list")
	w.sees("No consumers yet")
}

func TestTheOverviewCanBeLeftWhileAChartIsBeingRead(t *testing.T) {
	testrig.Slow(t)
	n, w := start(t)
	n.Subscribe("order", testrig.NewConsumer(t).URL)
	n.Await(n.Send("order", "").ID, model.StateDelivered)
	w.open("#/")
	w.until(`document.querySelector(".plot")`)
	eval[any](w, `document.querySelector(".plot").focus()`)
	w.keys(kb.ArrowLeft + "gq")
	w.sees("Where messages wait")
	assert.Equal(t, "MAIN", eval[string](w, "document.activeElement.tagName"))
}

func TestTheTimeFieldsFitAPhone(t *testing.T) {
	testrig.Slow(t)
	n, w := start(t)
	n.Subscribe("order", "http://127.0.0.1:1")
	w.do(chromedp.EmulateViewport(375, 740, chromedp.EmulateTouch))
	spareWidths := func() []float64 {
		return eval[[]float64](w, `[...document.querySelectorAll("[type=datetime-local]")].map((input) => {
			const given = input.offsetWidth;
			input.style.width = "max-content";
			const needed = input.offsetWidth;
			input.style.width = "";
			return given - needed;
		})`)
	}
	w.open("#/search")
	spare := spareWidths()
	w.open("#/consumers/1")
	w.press("Replay…")
	w.sees("Sent from")
	spare = append(spare, spareWidths()...)
	assert.Len(t, spare, 4)
	for _, width := range spare {
		assert.GreaterOrEqual(t, width, 0.0)
	}
	w.inspect("form-times")
}

func TestConsumersThatShareHostAndPathAreToldApart(t *testing.T) {
	testrig.Slow(t)
	n, w := start(t)
	for _, url := range []string{
		"http://127.0.0.1:1/hook?key=k&tenant=east", "http://127.0.0.1:1/hook?key=k&tenant=west", "http://127.0.0.1:1/alone?key=k",
		"http://ann@127.0.0.1:1/user", "http://bob@127.0.0.1:1/user",
	} {
		n.Subscribe("order", url)
	}
	want := []string{
		"127.0.0.1:1/hook?tenant=east", "127.0.0.1:1/hook?tenant=west", "127.0.0.1:1/alone", "http://ann@127.0.0.1:1/user", "http://bob@127.0.0.1:1/user",
	}
	for fragment, selector := range map[string]string{"#/consumers": "td .mono", "#/messages": ".chip span"} {
		w.open(fragment)
		assert.Equal(t, want, eval[[]string](w, `[...document.querySelectorAll(%s)].map((label) => label.textContent)`, selector))
	}
	w.inspect("similar-urls")
}
