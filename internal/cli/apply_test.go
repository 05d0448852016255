package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func (term terminal) apply(file string, flags ...string) string {
	term.t.Helper()
	return term.piping(file).ok(append([]string{"apply", "-f", "-"}, flags...)...)
}

func TestExportAndApplyKeepSecrets(t *testing.T) {
	term, consumer := newTerminal(t, nodetest.Embedded), testrig.NewConsumer(t)
	file := `
messages: [{messageName: order, maxRetryCount: 0, useDelayRetry: false}, {messageName: "null", priority: "1.10"}]
queues: [{queueName: main.default, qos: 0}]
consumers:
  - {messageName: order, url: "` + strings.Replace(consumer.URL, "//", "//me:hush@", 1) + `/old", secret: whsec_hushhush, headers: {X-Key: hush}}`
	assert.Contains(t, term.apply(file, "--dry-run"), "Would create 4, change 0, delete 0.")
	assert.Contains(t, term.ok("export"), "messages: []")
	created, exported := term.apply(file), term.ok("export")
	assert.NotContains(t, created+exported, "hush")
	for _, same := range []string{file, exported, term.ok("export", "--json")} {
		assert.Equal(t, "Nothing to change.\n", term.apply(same, "--prune"))
	}
	assert.Contains(t, term.apply(strings.Replace(exported, "/old", "/new", 1)), "Created 0, changed 1, deleted 0.")

	term.Send("order", "{}")
	got := consumer.Wait(t, 1)[0].Header
	secrets, err := model.ParseSecrets("whsec_hushhush")
	require.NoError(t, err)
	assert.Equal(t, model.Sign(secrets[0], got.Get("Webhook-Id"), got.Get("Webhook-Timestamp"), []byte("{}")), got.Get("Webhook-Signature"))
	assert.Equal(t, []string{"hush", "Basic bWU6aHVzaA=="}, []string{got.Get("X-Key"), got.Get("Authorization")})

	assert.Equal(t, "Nothing to change.\n", term.apply("messages: []"))
	assert.Contains(t, term.apply("messages: []", "--prune"), "deleted 4.")
	assert.Regexp(t, `line \d+: .*not stored.*Nothing was changed`, term.piping(exported).fails("apply", "-f", "-"))
}

func TestApplyReadsFilesAsPeopleTypeThem(t *testing.T) {
	term := newTerminal(t, nodetest.Embedded)
	const clean = `messages:
  - {messageName: café, priority: "1.10", delayTime: 10, ordered: true}
  - {messageName: "42", priority: "1.10", delayTime: 10, ordered: true}
queues:
  - {queueName: q, nodes: "a,b"}
`
	term.apply(clean)
	for _, same := range []string{"\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), utf16(t, clean), `
Messages:
- &first {MessageName: " café ", priority: 1.10, delay_time: 010, Ordered: Yes}
- <<: *first
  message-name: 42
-
consumers:
---
queues: [{queueName: q, nodes: [a, b]}]
---
`} {
		assert.Equal(t, "Nothing to change.\n", term.apply(same, "--prune"), same)
	}
}

func TestApplyNamesTheLineAndChangesNothing(t *testing.T) {
	term := newTerminal(t, nodetest.Embedded)
	const start = "messages: [{messageName: order}]\nconsumers:\n- messageName: order\n  url: http://127.0.0.1:1/\n  "
	for last, want := range map[string]string{
		"timeout: 10s":          "line 5: consumers[0].timeOut is \"10s\"; it must be a whole number",
		"timeOut: -1":           "line 5: ",
		"rateLimit: 1,5":        "line 5: consumers[0].rateLimit",
		"paused: maybe":         "true or false",
		"tiemOut: 1":            `line 5: unknown field "tiemOut"`,
		"URL: again":            "is on line 4 already",
		"secret:":               "write null to clear",
		"secret: xxxxx":         "line 5: ",
		"secret: *hush":         "starts with *",
		"secret: &hush":         "starts with &",
		"filter: !hush":         "starts with !",
		"filter: “true”":        "typographic",
		"filter: caf\xe9":       "line 5 is not UTF-8",
		"<<: {secret:hush}":     `unknown field "secret"`,
		"<<: &loop {<<: *loop}": "deep",
	} {
		got := term.piping(start+last).fails("apply", "-f", "-")
		assert.Contains(t, got, want, last)
		assert.NotContains(t, got, "hush")
	}
	assert.Contains(t, term.piping("```yaml\n"+start).fails("apply", "-f", "-"), "line 1: found character")
	bomb := "messages:\n- &m {messageName: " + strings.Repeat("x", 100_000) + "}\n" + strings.Repeat("- *m\n", 1000)
	assert.Contains(t, term.piping(bomb).fails("apply", "-f", "-"), "with its aliases written out")
	assert.Contains(t, term.piping("# nothing\n").fails("apply", "-f", "-", "--prune"), "it has no messages")
	assert.Contains(t, term.ok("export"), "messages: []")
}
