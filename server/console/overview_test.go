package console_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestTheFirstStepsCommandsWorkAndTheChartsCountWhatFollows(t *testing.T) {
	testrig.Slow(t)
	if _, err := exec.LookPath("curl"); err != nil {
		testrig.Missing(t, "curl")
	}
	n, w := start(t)
	consumer := testrig.NewConsumer(t)
	commands := eval[[]string](w, `[...document.querySelectorAll(".snippet pre")].map((pre) => pre.textContent)`)
	require.Len(t, commands, 3)
	script := strings.Join(commands, "\n")
	require.Contains(t, script, "http://localhost:8080")
	shell := exec.CommandContext(t.Context(), "sh", "-ec", strings.ReplaceAll(script, "http://localhost:8080", consumer.URL))
	shell.Env = append(os.Environ(), "JMSG_TOKEN="+adminToken, "no_proxy=*")
	output, err := shell.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.JSONEq(t, `{"order": 42}`, string(consumer.Wait(t, 1)[0].Body))

	n.Subscribe("refund", testrig.NewConsumer(t).Answer(testrig.Status(http.StatusConflict, "")).URL)
	n.Send("refund", "")
	n.Send("refund", "")
	w.until(`[...document.querySelectorAll(".legend .figure")].map((figure) => figure.textContent).join() === %s`,
		"Sent3,Delivered1,Waiting0,Failed attempts2,Dead2")
	eval[any](w, `document.querySelector(".plot").focus()`)
	w.keys(kb.ArrowLeft)
	w.until(`/^at \d\d:\d\d$/.test(document.querySelector(".chart-title span").textContent)`)
}

func TestRepeatedIdempotencyKeysDoNotCountAsSent(t *testing.T) {
	testrig.Slow(t)
	n, w := start(t)
	n.Subscribe("order", testrig.NewConsumer(t).URL)
	for i := range 40 {
		n.Send("order", "", fmt.Sprint("Idempotency-Key: ", i%20))
	}
	testrig.WaitFor(t, "the repeats", func() bool {
		return strings.Contains(n.Call("GET /metrics", "").Body, `jmsg_repeats_total{name="order"} 20`)
	})
	n.Await(n.Send("order", "").ID, model.StateDelivered)
	w.until(`[...document.querySelectorAll(".legend .figure")].slice(0, 2).map((figure) => figure.textContent).join() === %s`, "Sent21,Delivered21")
}

func TestTheChartsGoOnAcrossMidnight(t *testing.T) {
	testrig.Slow(t)
	t.Parallel()
	settings := nodetest.Servers(t)
	n := nodetest.Start(t, settings)
	n.Subscribe("order", testrig.NewConsumer(t).URL)
	// The browser gets the time zone in which the day began 10 to 40 minutes ago.
	midnight := time.Now().UTC().Add(-10 * time.Minute).Truncate(30 * time.Minute)
	for minute, sent := range map[int]int{-1: 7, 0: 11} {
		runSQL(t, "mysql", settings.MySQLDSN, fmt.Sprintf("INSERT INTO jmsg_rates (step_at, process, written_at, sent, delivered, failed, dead, waiting) "+
			"VALUES (%d, 'another process.', 1, %d, 0, 0, 0, 0)", midnight.Add(time.Duration(minute)*time.Minute).UnixMicro(), sent))
	}
	w := newWindow(t, n.URL)
	w.moveTo(zoneWithMidnightAt(midnight))
	w.do(chromedp.Reload())

	const reading = `[".chart-title span", ".legend .figure"].map((part) => document.querySelector(part)?.textContent).join()`
	w.until(reading+" === %s", "last hour,Sent18")
	ticks := eval[[]string](w, `[...document.querySelector(".x-axis").children].map((tick) => tick.textContent)`)
	assert.Regexp(t, `^23:\d\d (23|00):\d\d 00:\d\d$`, strings.Join(ticks, " "))
	eval[any](w, `document.querySelector(".plot").focus()`)
	steps := map[string]bool{}
	for range model.RateSteps {
		w.keys(kb.ArrowLeft)
		steps[eval[string](w, reading)] = true
	}
	assert.Subset(t, slices.Collect(maps.Keys(steps)), []string{"at 23:58,Sent0", "at 23:59,Sent7", "at 00:00,Sent11", "at 00:01,Sent0"})
}

// zoneWithMidnightAt returns the offset from UTC, such as "-09:30", at which a day begins at this time.
func zoneWithMidnightAt(at time.Time) string {
	offset := at.Add(12 * time.Hour).Truncate(24 * time.Hour).Sub(at)
	return at.In(time.FixedZone("", int(offset.Seconds()))).Format("-07:00")
}

// moveTo sets the tab's time zone until the test ends.
func (w window) moveTo(offset string) {
	set := func(zone string) {
		_, err := chromedp.Call(w.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: zone})
		require.NoError(w.t, err)
	}
	set("GMT" + offset)
	w.t.Cleanup(func() { set("") })
}
