package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

var stopChromium = func() {}

func TestMain(m *testing.M) {
	for range cap(tabs) {
		tabs <- nil
	}
	m.Run()
	stopChromium()
}

func findChromium() string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// chromium is shared by all tests. Each of its tabs has cookies of its own.
var chromium = sync.OnceValues(func() (context.Context, error) {
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(findChromium()), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun, chromedp.WSURLReadTimeout(testrig.Patience),
	}
	for _, flag := range []string{"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync", "disable-dev-shm-usage", "disable-extensions"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	browser, _ := chromedp.NewContext(allocator)
	stopChromium = func() {
		_ = chromedp.Cancel(browser)
		stop()
	}
	return browser, chromedp.Do(browser)
})

// window drives the console as a person at a keyboard would: by the words on its buttons and labels.
type window struct {
	t   *testing.T
	ctx context.Context
}

// tabs are lent to one test after another, since opening one costs more than most tests do. Nil is one not yet opened.
var tabs = make(chan context.Context, 3)

func borrowTab(t *testing.T) context.Context {
	t.Helper()
	if findChromium() == "" {
		testrig.Missing(t, "Chromium")
	}
	browser, err := chromium()
	require.NoError(t, err)
	tab := <-tabs
	if tab == nil {
		tab, _ = chromedp.NewContext(browser, chromedp.WithNewBrowserContext())
	}
	t.Cleanup(func() { tabs <- tab })
	// Otherwise only the tab in front would have the focus.
	_, err = chromedp.Call(tab, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	require.NoError(t, err)
	_, err = chromedp.Call(tab, network.ClearBrowserCookies, cdp.Empty{})
	require.NoError(t, err)
	return tab
}

// newWindow opens the console at base. The test fails on any script error, and on any breach of the security policy.
func newWindow(t *testing.T, base string) window {
	t.Helper()
	ctx, cancel := context.WithCancel(borrowTab(t))
	w := window{t, ctx}
	messages := chromedp.Console(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for message, err := range messages {
			// The browser logs each refusal of the API, which the pages handle.
			refusal := strings.HasPrefix(message.Text, "Failed to load resource") && strings.Contains(message.URL, "/v1/")
			if err == nil && !refusal && (message.IsException() || message.Type == chromedp.ConsoleError) {
				t.Errorf("the browser reports %s (%s)", message, message.URL)
			}
		}
	})
	t.Cleanup(func() {
		cancel()
		watching.Wait()
	})
	// A page left open would go on calling a node that has stopped.
	t.Cleanup(func() { w.do(chromedp.Navigate("about:blank")) })
	w.do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(base+"/"))
	return w
}

func run[T any](w window, action chromedp.Action[T]) T {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.ctx, 2*testrig.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(w.t, err)
	return result
}

func (w window) do(steps ...chromedp.Action[chromedp.Void]) {
	w.t.Helper()
	run(w, chromedp.Steps(steps...))
}

// eval runs a script, in which each %s stands for an argument as JSON.
func eval[T any](w window, script string, args ...any) T {
	w.t.Helper()
	encoded := make([]any, len(args))
	for i, arg := range args {
		var err error
		encoded[i], err = json.Marshal(arg)
		require.NoError(w.t, err)
	}
	return run(w, chromedp.Evaluate[T](fmt.Sprintf(script, encoded...), chromedp.EvalAwaitPromise))
}

func (w window) text() string { return eval[string](w, "document.body.innerText") }

// until waits for a script to give a true value.
func (w window) until(script string, args ...any) {
	w.t.Helper()
	poll := fmt.Sprintf(`(async () => {
		for (const deadline = Date.now() + %d; Date.now() < deadline; await new Promise((wake) => setTimeout(wake, 50))) {
			if (%s) return true;
		}
		return false;
	})()`, testrig.Patience.Milliseconds(), script)
	if !eval[bool](w, poll, args...) {
		w.t.Fatalf("waited for %s with %q, and the page says:\n%s", script, args, w.text())
	}
}

func (w window) sees(texts ...string) {
	w.t.Helper()
	for _, text := range texts {
		w.until(`document.body.innerText.replaceAll("\u00a0", " ").includes(%s)`, text)
	}
}

// open goes to a fragment, such as "#/dead", and waits until its page is drawn.
func (w window) open(fragment string) {
	w.t.Helper()
	eval[string](w, "location.hash = %s", fragment)
	w.drawn()
}

// drawn waits until the last page, whose controls are about to go, has made way for that of the address.
func (w window) drawn() {
	w.t.Helper()
	w.until(`document.querySelector(".page")?.dataset.key === location.hash`)
}

// focusOn focuses the first element with a text, in the dialog on top if there is one. A label stands for its field.
const focusOn = `((selector, text) => {
	const scope = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.querySelector("main");
	const found = [...scope?.querySelectorAll(selector) ?? []].find((element) => element.textContent === text && !element.ariaBusy);
	const control = found?.control ?? found;
	control?.focus();
	control?.select?.();
	return control && control === document.activeElement;
})(%s, %s)`

func (w window) press(label string) {
	w.t.Helper()
	w.until(focusOn, "button, a, summary", label)
	w.keys(kb.Enter)
}

func (w window) tick(label string) {
	w.t.Helper()
	w.until(focusOn, "label", label)
	eval[bool](w, `(document.activeElement.click(), true)`)
}

func (w window) fill(label, text string) {
	w.t.Helper()
	w.until(focusOn, "label", label)
	require.True(w.t, eval[bool](w, `document.execCommand("insertText", false, %s)`, text))
}

// keys types as a keyboard does. chromedp.KeyEvent would insert a key's text even if a shortcut has taken the key.
// It ends with a tap on Shift, so that the console does not take the next call's Enter for a double press.
func (w window) keys(keys string) {
	w.t.Helper()
	for _, letter := range keys + kb.Shift {
		key := kb.Keys[letter]
		for _, kind := range []input.DispatchKeyEventType{input.DispatchKeyEventTypeKeyDown, input.DispatchKeyEventTypeKeyUp} {
			event := input.DispatchKeyEventParams{Type: kind, Key: key.Key, Code: key.Code, Text: key.Text, WindowsVirtualKeyCode: key.Windows}
			_, err := chromedp.Call(w.ctx, input.DispatchKeyEvent, event)
			require.NoError(w.t, err)
		}
	}
}

// save presses a dialog's button, and waits until the dialog has closed.
func (w window) save(label string) {
	w.t.Helper()
	w.press(label)
	w.until(`!document.querySelector("dialog")`)
}

func (w window) logIn(token string) {
	w.t.Helper()
	w.fill("Token", token)
	w.press("Log in")
	w.until(`document.querySelector(".page")`)
}

// errorAt waits for an error beside a field, and returns it.
func (w window) errorAt(name string) string {
	w.t.Helper()
	selector := fmt.Sprintf(".field:has([name=%s][aria-invalid]) .error", name)
	w.until("document.querySelector(%s)", selector)
	return eval[string](w, "document.querySelector(%s).innerText", selector)
}
