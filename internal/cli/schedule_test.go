package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/model"
)

func TestSchedulesAndContractsAreAppliedExportedAndRun(t *testing.T) {
	term := newTerminal(t, nodetest.Embedded)
	const names = `
messages:
  - messageName: report
    bodySchema:
      type: object
      required: [kind]
      properties:
        kind: {enum: [sales, 2027-01-01, 9007199254740993, null]}
`
	const schedules = `
schedules:
  - scheduleName: Nightly report
    messageName: report
    cron: 30 2 29 2 *
    timeZone: europe/berlin
    body: {kind: sales}
`
	assert.Contains(t, term.fails("apply", "-f", term.file(names+schedules+"  - {scheduleName: b, messageName: report, cron: daily}\n")),
		"line 16: schedules[1].cron is not a schedule")
	assert.Contains(t, term.ok("apply", "-f", term.file(names+schedules)), "+ schedule Nightly report")
	exported := term.ok("export")
	assert.Contains(t, exported, `{"type":"object","required":["kind"],"properties":{"kind":{"enum":["sales","2027-01-01",9007199254740993,null]}}}`)
	assert.Contains(t, term.ok("apply", "--prune", "-f", term.file(exported)), "Nothing to change.")
	assert.Contains(t, term.fails("send", "report", `{}`), "missing property 'kind'")

	assert.Regexp(t, `Nightly report +report +30 2 29 2 \* +Europe/Berlin .*20\d\d-02-2`, term.ok("schedule", "list"))
	term.ok("schedule", "pause", "nightly report")
	assert.Contains(t, term.ok("schedule", "list"), "paused")
	assert.Equal(t, model.SendQueued, parsed[model.SendResult](t, term.ok("schedule", "run", "nightly report", "--json")).Status)
	assert.Contains(t, term.fails("schedule", "run", "weekly"), `no schedule "weekly"`)

	assert.Contains(t, term.ok("apply", "--prune", "-f", term.file(names)), "- schedule Nightly report")
	assert.NotContains(t, term.ok("export"), "schedules")
}
