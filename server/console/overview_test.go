package console_test

import (
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func TestTheFirstStepsCommandsWorkAndTheChartsCountWhatFollows(t *testing.T) {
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
