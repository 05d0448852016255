package console_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestARefreshKeepsFocusScrollAndHalfTypedInput(t *testing.T) {
	testrig.Slow(t)
	n, w := start(t)
	n.Subscribe("order", testrig.NewConsumer(t).URL)
	for range 30 {
		n.Send("order", "")
	}
	w.open("#/search")
	w.rows(30)

	w.fill("Name", "half-ty")
	eval[any](w, "scrollTo(0, 40)")
	n.Send("order", "", "Idempotency-Key: first-late")
	w.sees("first-late")
	assert.Equal(t, "half-ty", eval[string](w, "document.activeElement.value"))
	assert.Equal(t, 40, eval[int](w, "scrollY"))

	eval[any](w, `document.querySelector("tbody tr").focus()`)
	n.Send("order", "", "Idempotency-Key: second-late")
	w.sees("second-late")
	assert.True(t, eval[bool](w, `document.activeElement.matches("tr") && document.activeElement.innerText.includes("first-late")`))
}

func TestPatchingGivesTheWantedOrderAndKeepsTheFocus(t *testing.T) {
	_, w := start(t)
	assert.Empty(t, eval[string](w, `(async () => {
		const [{ h }, { patch }] = await Promise.all([import("/assets/lib/dom.js"), import("/assets/lib/patch.js")]);
		const list = document.body.appendChild(h("div"));
		let seed = 1;
		const random = (below) => (seed = (seed * 48271) %% 2147483647) %% below;
		for (let round = 0; round < 500; round++) {
			const keys = [];
			for (const key of "abcdefg") if (random(4)) keys.splice(random(keys.length + 1), 0, key);
			const focused = list.children[random(7)];
			focused?.focus();
			patch(list, keys.map((key) => h("button", { "data-key": key }, key)));
			if (list.textContent !== keys.join("")) return "got " + list.textContent + " for " + keys.join("");
			if (keys.includes(focused?.dataset.key) && document.activeElement !== focused) return "lost the focus in round " + round;
		}
		return "";
	})()`))
}

func TestANodeThatIsAwayIsShownAndComesBack(t *testing.T) {
	testrig.Slow(t)
	t.Parallel()
	settings := nodetest.Embedded(t)
	n := nodetest.Start(t, settings)
	n.Subscribe("order", "http://"+testrig.FreeAddr())
	w := newWindow(t, n.URL)
	w.open("#/messages")
	w.press("Edit")
	w.fill("Retries", "7")

	assert.NoError(t, n.Stop())
	w.sees("The node does not answer.", "What you see is from", "Offline", "No retries")
	w.press("Save")
	w.sees("It may or may not have taken this request.")
	w.inspect("offline")

	settings.Listen = strings.TrimPrefix(n.URL, "http://")
	n = nodetest.Start(t, settings)
	w.until(`document.querySelector(".pulse.good")`)
	w.save("Save")
	assert.Equal(t, new(int64(7)), nodetest.Get[model.MessageEntry](n, "/v1/config/messages/order").MaxRetryCount)
}

func TestABrokerAndADatabaseThatAreAwayAreShown(t *testing.T) {
	testrig.Slow(t)
	t.Parallel()
	settings := nodetest.Servers(t)
	var broker, database *testrig.Proxy
	broker, settings.AMQPURLs[0] = testrig.ProxyURL(t, settings.AMQPURLs[0])
	database, settings.MySQLDSN = testrig.ProxyDSN(t, settings.MySQLDSN)
	n := nodetest.Start(t, settings)
	n.Subscribe("order", testrig.NewConsumer(t).URL)
	w := newWindow(t, n.URL)

	broker.Refuse()
	w.sees("The broker is away since")
	w.press("Send a test")
	w.save("Send")
	w.sees("kept in the spool")
	w.open("#/")
	w.sees("1 message in its spool")

	database.Refuse()
	w.sees("The database is away since", "Sends are still accepted")
	w.inspect("away")
	w.open("#/consumers")
	w.until(`[...document.querySelectorAll("td.count")].map((cell) => cell.textContent).join() === "Unknown,Unknown"`)
	assert.NotContains(t, w.text(), testrig.Password)
}
