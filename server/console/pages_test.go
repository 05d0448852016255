package console_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// page is a view of the console, with a text that shows it has its data.
type page struct{ name, fragment, text string }

// fill gives a node on RabbitMQ something for every page, and returns the pages.
func fill(t *testing.T, n nodetest.Node) []page {
	healthy := testrig.NewConsumer(t).URL
	broken := testrig.NewConsumer(t).Answer(testrig.Status(http.StatusInternalServerError, `{"error": "the ledger is locked"}`)).URL
	n.Call("POST /v1/config/apply", fmt.Sprintf(`{
		"messages": [{"messageName": "order.created", "exchangeName": "shop", "delayTime": 0, "maxRetryCount": 2},
			{"messageName": "user.signed-up", "delayTime": 600, "backoff": 2}, {"messageName": "stock.low"}],
		"consumers": [{"messageName": "order.created", "url": "%[2]s/billing"}, {"messageName": "order.created", "url": "%[1]s/shipping"},
			{"messageName": "user.signed-up", "url": "http://%[3]s/newsletter"},
			{"messageName": "user.signed-up", "url": "%[1]s/crm/a-rather-long-path/that/goes/on/and/on/for/a/while?with=a-query", "paused": true}]
	}`, healthy, broken, testrig.FreeAddr())).Is(http.StatusOK)
	n.Call("POST /v1/tokens", `{"name": "shop", "role": "sender", "messages": ["order.*"]}`).Is(http.StatusCreated)
	n.Await(n.Send("user.signed-up", `{"user": 7}`).ID, model.StateWaiting)
	n.Await(n.Send("stock.low", "").ID, model.StateDead)
	order := n.Send("order.created", `{"order": 42, "items": [{"sku": "A-1", "count": 2}]}`, "Idempotency-Key: order-42", "Content-Type: application/json")
	n.Await(order.ID, model.StateDead)
	submitTask(n, "transcode", "film-7")
	submitTask(n, "export", "march")
	return []page{
		{"overview", "#/", "Needs attention"}, {"search", "#/search", "order-42"}, {"message", "#/search/" + order.ID.String(), "the ledger is locked"},
		{"dead", "#/dead", "2 groups"}, {"tasks", "#/tasks", "film-7"}, {"task", "#/tasks/film-7", "transcode"},
		{"messages", "#/messages", "2 retries at once"}, {"consumers", "#/consumers", "Refusing connections since"},
		{"consumer", "#/consumers/1", "1 dead"}, {"queues", "#/queues", "shop.default"}, {"audit", "#/audit", "order.created"}, {"tokens", "#/tokens", "order.*"},
	}
}

// inspect checks that the page fits a desk and a phone. With JMSG_TEST_SCREENSHOTS it saves pictures in that folder.
func (w window) inspect(name string) {
	w.t.Helper()
	for device, size := range map[string][2]int64{"desk": {1280, 800}, "phone": {375, 740}} {
		w.do(chromedp.EmulateViewport(size[0], size[1]))
		assert.Empty(w.t, eval[[]string](w, `[...document.querySelectorAll("html, .card, .table, dialog")]
			.filter((element) => element.scrollWidth > element.clientWidth).map((element) => element.tagName + "." + element.className)`),
			"%s is too wide for a %s", name, device)
		if dir := os.Getenv("JMSG_TEST_SCREENSHOTS"); dir != "" {
			for _, theme := range []string{"dark", "light"} {
				eval[string](w, "document.documentElement.dataset.theme = %s", theme)
				file := filepath.Join(dir, fmt.Sprintf("%s-%s-%s.png", name, device, theme))
				require.NoError(w.t, os.WriteFile(file, run(w, chromedp.FullScreenshot(100)), 0o644))
			}
		}
	}
}

func (w window) tour(prefix string, pages []page) {
	w.t.Helper()
	for _, page := range pages {
		w.open(page.fragment)
		w.sees(page.text)
		w.inspect(prefix + page.name)
	}
}

func TestEveryPageOfAnEmptyInstallation(t *testing.T) {
	t.Parallel()
	w := newWindow(t, startGuarded(t, nodetest.Embedded(t)).URL)
	w.sees("Log in")
	w.inspect("login")
	w.logIn(adminToken)
	w.tour("empty-", []page{
		{"overview", "#/", "Send your first message"}, {"search", "#/search", "No messages yet"},
		{"message", "#/search/" + model.NewID().String(), "Not in the history"}, {"dead", "#/dead", "No dead deliveries"},
		{"tasks", "#/tasks", "No tasks yet"}, {"messages", "#/messages", "No messages yet"}, {"consumers", "#/consumers", "No consumers yet"},
		{"consumer", "#/consumers/9", "No such consumer"}, {"queues", "#/queues", "No queues yet"}, {"audit", "#/audit", "Login"},
		{"tokens", "#/tokens", "No tokens yet"}, {"missing", "#/%/%", "No such page"},
	})
}

func TestEveryPageAndFormOfABusyInstallation(t *testing.T) {
	t.Parallel()
	settings := nodetest.Servers(t)
	n := startGuarded(t, settings)
	startWorker(t, settings)
	pages := fill(t, n)
	w := newWindow(t, n.URL)
	w.logIn(adminToken)
	w.tour("full-", pages)
	for _, form := range []page{
		{"message", "#/messages", "New message"}, {"consumer", "#/consumers/1", "Edit"}, {"queue", "#/queues", "Edit"},
		{"send", "#/messages", "Send a test"}, {"replay", "#/dead", "Replay…"}, {"token", "#/tokens", "New token"},
	} {
		w.open(form.fragment)
		w.press(form.text)
		w.until(`document.querySelector("dialog[open]")`)
		w.inspect("form-" + form.name)
		w.save("Close")
	}
}
