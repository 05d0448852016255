package cli_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/model"
)

func TestAnInstructionThatReachesNoWorkerIsNotCalledSent(t *testing.T) {
	term := newTerminal(t, nodetest.Embedded)
	term.ok("task", "submit", "export", "--id", "42")
	assert.Equal(t, "Holding pause until task 42 starts. It is queued.\n", term.ok("task", "pause", "42"))
	term.ok("task", "cancel", "42")
	assert.Equal(t, "Nothing to cancel: task 42 had already ended as cancelled.\n", term.ok("task", "cancel", "42"))
}

func TestAListOfTasksSaysHowEachRunEnded(t *testing.T) {
	term := newTerminal(t, nodetest.Embedded)
	const failed = `{"state": "failed", "error": "no\ndisk"}`
	for mission, c := range map[string]struct{ flags, end, want string }{
		"done":    {"", "{}", `succeeded .* 100%\n`},
		"failed":  {"", failed, `failed .* no.+disk\n`},
		"waiting": {"--retries 1 --retry-delay 1h", failed, `queued .* retry from \S+ \(no.+disk\)\n`},
	} {
		term.ok(append([]string{"task", "submit", mission}, strings.Fields(c.flags)...)...)
		claim := term.Call("POST /v1/tasks/claim", `{"missions": ["`+mission+`"], "wait": 60, "hold": 3600}`)
		urls := nodetest.Decode[model.ClaimedTask](claim).StateCallBack
		term.Call("POST "+strings.TrimPrefix(urls.ProgressMissionURL, term.URL), `{"percent": 40}`).Is(http.StatusOK)
		term.Call("POST "+strings.TrimPrefix(urls.EndMissionURL, term.URL), c.end).Is(http.StatusOK)
		assert.Regexp(t, c.want, term.ok("task", "list", "--mission", mission))
	}
}
