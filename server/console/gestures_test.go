package console_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

type point struct{ X, Y float64 }

func (w window) mouse(kind input.DispatchMouseEventType, at point, clicks int64) {
	w.t.Helper()
	event := input.DispatchMouseEventParams{Type: kind, X: at.X, Y: at.Y, ClickCount: clicks}
	if clicks > 0 {
		event.Button = "left"
	}
	_, err := chromedp.Call(w.ctx, input.DispatchMouseEvent, event)
	require.NoError(w.t, err)
}

// pointAt moves the pointer to the middle of an element, and out of the way when the test ends.
func (w window) pointAt(selector string) point {
	w.t.Helper()
	w.until("document.querySelector(%s)", selector)
	at := eval[point](w, `((box) => ({X: box.x + box.width / 2, Y: box.y + box.height / 2}))(document.querySelector(%s).getBoundingClientRect())`, selector)
	w.mouse("mouseMoved", at, 0)
	w.t.Cleanup(func() { w.mouse("mouseMoved", point{}, 0) })
	return at
}

// click makes the nth click of a series.
func (w window) click(at point, nth int64) {
	w.t.Helper()
	w.mouse("mousePressed", at, nth)
	w.mouse("mouseReleased", at, nth)
}

// enterAt presses Enter at a stated time, so that the gap between two does not depend on the machine.
func (w window) enterAt(at time.Time) {
	w.t.Helper()
	for _, kind := range []input.DispatchKeyEventType{input.DispatchKeyEventTypeKeyDown, input.DispatchKeyEventTypeKeyUp} {
		_, err := chromedp.Call(w.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{
			Type: kind, Key: "Enter", Code: "Enter", Text: "\r", WindowsVirtualKeyCode: 13, Timestamp: input.TimeSinceEpoch(float64(at.UnixMilli()) / 1000),
		})
		require.NoError(w.t, err)
	}
}

// countWrites returns a function that tells how many requests that change something the page has begun since.
func (w window) countWrites() func() int {
	eval[any](w, `window.writes = 0; window.fetch = ((plain) => (url, options) => (writes += options.method !== "GET", plain(url, options)))(fetch); null`)
	return func() int { return eval[int](w, "writes") }
}

func (w window) idle() { w.until(`!document.querySelector("[aria-busy]")`) }

func TestADoubleClickPausesOneConsumerWhoseRowStaysUnderThePointer(t *testing.T) {
	testrig.Slow(t)
	n, w := start(t)
	for _, name := range []string{"a", "b", "c"} {
		n.Subscribe(name, "http://127.0.0.1:1/"+name)
	}
	names := `[...document.querySelectorAll("td.lead .muted")].map((cell) => cell.textContent).join("")`
	w.open("#/consumers")
	w.rows(3)
	writes := w.countWrites()

	at := w.pointAt("tbody tr:last-child button")
	w.click(at, 1)
	w.sees("Resume")
	w.idle()
	w.click(at, 2)
	assert.Equal(t, 1, writes())
	assert.Equal(t, "abc", eval[string](w, names))

	w.mouse("mouseMoved", point{}, 0)
	eval[any](w, `import("/assets/lib/live.js").then(({ refresh }) => refresh())`)
	w.until(names+" === %s", "cab")
}

func TestADoubleClickOrEnterTwiceSendsOneMessage(t *testing.T) {
	testrig.Slow(t)
	t.Parallel()
	n := startGuarded(t, nodetest.Embedded(t))
	n.Subscribe("order", testrig.NewConsumer(t).URL)
	w := newWindow(t, n.URL)
	w.logIn(nodetest.Decode[model.Token](n.Call("POST /v1/tokens", `{"name": "shop", "role": "sender"}`)).Token)
	w.fill("Message", "order")
	writes := w.countWrites()

	first := time.Now()
	w.enterAt(first)
	w.sees("is queued")
	w.idle()
	w.enterAt(first.Add(200 * time.Millisecond))
	assert.Equal(t, 1, writes())

	at := w.pointAt("main [type=submit]")
	w.click(at, 1)
	w.idle()
	w.click(at, 2)
	assert.Equal(t, 2, writes())
	w.click(at, 1)
	assert.Equal(t, 3, writes(), "a click of its own counts")
}

func TestEnterTwiceKeepsANewTokenOnTheScreen(t *testing.T) {
	testrig.Slow(t)
	n, w := start(t)
	w.open("#/tokens")
	w.press("New token")
	w.fill("Name", "shop")
	first := time.Now()
	w.enterAt(first)
	w.sees("Copy it now")
	w.enterAt(first.Add(200 * time.Millisecond))
	w.enterAt(first.Add(2 * time.Second))
	token := eval[string](w, `document.querySelector("dialog[open] pre")?.textContent ?? ""`)
	require.True(t, strings.HasPrefix(token, "jmsg_"))
	n.As(token).Call("GET /v1/whoami", "").Is(http.StatusOK)
}

func TestEnterTwiceDoesNotAnswerTheQuestionThatTheFirstAsked(t *testing.T) {
	testrig.Slow(t)
	n, w := start(t)
	n.Subscribe("order", testrig.NewConsumer(t).Answer(testrig.Status(http.StatusGone, "")).URL)
	n.Await(n.Send("order", "").ID, model.StateDead)
	w.open("#/dead")
	w.until(focusOn, "button", "Replay…")
	first := time.Now()
	w.enterAt(first)
	w.until(`document.querySelector("dialog[open]")`)
	writes := w.countWrites()
	w.enterAt(first.Add(200 * time.Millisecond))
	assert.Zero(t, writes())
}
