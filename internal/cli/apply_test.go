package cli_test

import (
	"os"
	"path/filepath"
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

func TestApplyTakesSeveralFilesAndFolders(t *testing.T) {
	term, folder := newTerminal(t, nodetest.Embedded), t.TempDir()
	write := func(name, content string) string {
		path := filepath.Join(folder, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	const consumer = "consumers:\n- {messageName: b, url: 'http://127.0.0.1:1/'}\n"
	a, b := write("a.yaml", "messages: [{messageName: a}]\n"+consumer), write("team/b.YML", "messages: [{messageName: b}]")
	write(".git/c.yaml", "not: read")
	write("README.md", "not read")
	require.NoError(t, os.Symlink(folder, filepath.Join(folder, "team", "loop")))

	assert.Contains(t, term.ok("apply", "-f", a, "-f", b, "--prune"), "Created 3, changed 0, deleted 0.")
	for _, same := range [][]string{{"-f", b, "-f", a}, {"-f", folder}, {"-f", a, "-f", folder, "-f", a}, {"-f", "-", "-f", a, "-f", "-"}} {
		assert.Equal(t, "Nothing to change.\n", term.piping("messages: [{messageName: b}]").ok(append([]string{"apply", "--prune"}, same...)...), same)
	}

	last := write("z.json", "\n"+consumer)
	refusal := term.fails("apply", "-f", folder)
	assert.Contains(t, refusal, last+": line 3: consumers[0] repeats the entry in "+a+": line 3. Nothing was changed")
	assert.Contains(t, refusal, "Left out "+filepath.Join(folder, "README.md"))
	write("z.json", "queues: []\nmessages:\n- messageName: z\n  delayTime: -1")
	assert.Contains(t, term.fails("apply", "-f", folder), last+": line 4: messages[0].delayTime ")
	assert.Contains(t, term.fails("apply", "-f", b, "-f", t.TempDir(), "--prune"), "has no file that ends in .yaml")
	assert.Contains(t, term.fails("apply", "-f", b, "-f", write("z.json", ""), "--prune"), last+": it has no messages")
	assert.Equal(t, "Nothing to change.\n", term.ok("apply", "-f", a, "-f", b, "--prune"))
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
		"secret: []":            "write null to clear",
		"secret: ['', hush]":    "has an empty item",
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
	assert.Contains(t, term.piping(gzipped(t, start)).fails("apply", "-f", "-"), "compressed with gzip")
	bomb := "messages:\n- &m {messageName: " + strings.Repeat("x", 100_000) + "}\n" + strings.Repeat("- *m\n", 1000)
	assert.Contains(t, term.piping(bomb).fails("apply", "-f", "-"), "with its aliases written out")
	assert.Contains(t, term.piping("# nothing\n").fails("apply", "-f", "-", "--prune"), "it has no messages")
	assert.Contains(t, term.ok("export"), "messages: []")
}
