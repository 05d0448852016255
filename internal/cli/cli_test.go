package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/cli"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// terminal runs commands against a real node.
type terminal struct {
	nodetest.Node
	t     *testing.T
	input string
}

func newTerminal(t *testing.T, settings func(testing.TB) conf.Settings) terminal {
	t.Parallel()
	s := settings(t)
	s.AdminToken = "the-admin-token"
	return terminal{Node: nodetest.Start(t, s), t: t}
}

func (term terminal) piping(input string) terminal { term.input = input; return term }

func (term terminal) execute(ctx context.Context, in io.Reader, out, notes io.Writer, args ...string) error {
	root := &cobra.Command{Use: "jmsg", SilenceErrors: true, SilenceUsage: true}
	for _, command := range cli.Commands() {
		require.NoError(term.t, command.PersistentFlags().Set("url", term.URL))
		require.NoError(term.t, command.PersistentFlags().Set("token", term.Token))
		root.AddCommand(command)
	}
	root.SetArgs(args)
	root.SetIn(in)
	root.SetOut(out)
	root.SetErr(notes)
	return root.ExecuteContext(ctx)
}

// ok returns the standard output of a command that must succeed.
func (term terminal) ok(args ...string) string {
	term.t.Helper()
	var out bytes.Buffer
	require.NoError(term.t, term.execute(term.t.Context(), strings.NewReader(term.input), &out, io.Discard, args...))
	return out.String()
}

// fails returns all that a command printed, and then its error.
func (term terminal) fails(args ...string) string {
	term.t.Helper()
	var out bytes.Buffer
	err := term.execute(term.t.Context(), strings.NewReader(term.input), &out, &out, args...)
	require.Error(term.t, err, "%s: %s", args, &out)
	return out.String() + err.Error()
}

func (term terminal) file(content string) string {
	path := filepath.Join(term.t.TempDir(), "input")
	require.NoError(term.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func parsed[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

// liveOutput can be read while a command writes to it.
type liveOutput struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *liveOutput) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *liveOutput) count(text string) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return strings.Count(o.text.String(), text)
}

func TestFindAFailureAndMendIt(t *testing.T) {
	term := newTerminal(t, nodetest.Embedded)
	consumer := testrig.NewConsumer(t).Answer(testrig.Status(500, "out of ink"))
	term.Subscribe("order", consumer.URL)
	testrig.WaitFor(t, "the first count", func() bool { return term.ok("dead") == "There are no dead deliveries.\n" })
	id := parsed[model.SendResult](t, term.ok("send", "order", "{}", "--key", "order-42", "--json")).ID
	term.Await(id, model.StateDead)

	assert.Regexp(t, `(?s)`+id.String()+`.*dead \(bad_status\).*500 .*out of ink`, term.ok("show", "--key", "order-42"))
	assert.Regexp(t, id.String()+` +order +1 +bad_status +500`, term.ok("dead", "--consumer", "1", "--since", "1h"))
	assert.Equal(t, "No dead delivery matches.\n", term.ok("dead", "--until", "2d"))
	testrig.WaitFor(t, "the group", func() bool { return strings.Contains(term.ok("dead"), "bad_status") })

	consumer.Answer(testrig.Status(200, ""))
	assert.Contains(t, term.ok("pause", consumer.URL), "Paused consumer 1")
	assert.Regexp(t, `\n1 +order .*\d  +paused(;|\n)`, term.ok("status"))
	assert.Equal(t, "Would replay 1 delivery.\n", term.ok("replay", "--name", "order", "--dry-run"))
	assert.Equal(t, "Replayed 1 delivery.\n", term.ok("replay", id.String()))
	assert.Contains(t, term.ok("resume", "--name", "ORDER"), "Resumed consumer 1")
	term.Await(id, model.StateDelivered)

	later := parsed[model.SendResult](t, term.ok("send", "order", "{}", "--delay", "2d", "--json")).ID
	term.Await(later, model.StateWaiting)
	assert.Equal(t, "Would cancel 1 delivery.\n", term.ok("cancel", "--consumer", "1", "--dry-run"))
	assert.Equal(t, "Cancelled 1 delivery.\n", term.ok("cancel", later.String()))
	term.Await(later, model.StateCancelled)
}

func TestMistakesAreNamed(t *testing.T) {
	term := newTerminal(t, nodetest.Embedded)
	for command, want := range map[string]string{
		"send nameless {}":                        "(unknown_message)",
		"send order {} --delay 5":                 "with its unit",
		"send order {} --meta a":                  "name=value",
		"send order --lines --key k":              "--key-field",
		"send --lines --delay 1h":                 "go in the line",
		"show 42":                                 "for an idempotency key, use --key",
		"apply jmsg.yaml":                         "use: jmsg apply -f FILE",
		"task show":                               "use: jmsg task show ID",
		"show --key k":                            "no message with the key",
		"replay":                                  "--name, --consumer, --tag",
		"cancel --name order --consumer=":         "it is empty",
		"dead --since 2030-01-02":                 "a time with its zone",
		"cancel --name order --since=":            "a time with its zone",
		"pause 7":                                 "no consumer has",
		"token lisp":                              "unknown command",
		"task retry 42":                           "(not_found)",
		"task submit a --retry-delay 1.5s":        "whole seconds",
		"work export":                             "use: jmsg work MISSION... -- PROGRAM",
		"work export -- ./no-such-program":        "no-such-program",
		"task cancel":                             "{ID | --all}",
		"task cancel 42 --all":                    "{ID | --all}",
		"status --token=wrong":                    "(unauthorized)",
		"status --url ftp://me:hush@127.0.0.1":    "--url must look like",
		"status --url " + gone(t):                 "no answer from",
		"status --url " + notANode(t, 302, "<b>"): "not as a jmsg node does",
	} {
		got := term.fails(strings.Fields(command)...)
		assert.Contains(t, got, want, command)
		assert.NotContains(t, got, "hush")
	}
}

// gone is the URL, with a password, of a server that hangs up.
func gone(t *testing.T) string {
	proxy, through := testrig.ProxyURL(t, notANode(t, 200, ""))
	proxy.Refuse()
	return strings.Replace(through, "//", "//me:hush@", 1)
}

func notANode(t *testing.T, status int, text string) string {
	return testrig.NewConsumer(t).Answer(testrig.Status(status, text)).URL
}

func TestTerminalEscapesShowAsText(t *testing.T) {
	const name, nasty = "<b>\u202eorder", "\x1b[2J\u009b31m\x07\r\x7f"
	term := newTerminal(t, nodetest.Embedded)
	term.Subscribe(name, notANode(t, 500, nasty))
	id := parsed[model.SendResult](t, term.ok("send", name, nasty, "--json")).ID
	term.Await(id, model.StateDead)
	for _, command := range []string{"show " + id.String(), "dead --list", "status", "tail --once", "export", "pause 1"} {
		for _, form := range []string{"", " --json"} {
			got := term.ok(strings.Fields(command + form)...)
			assert.False(t, strings.ContainsAny(got, "\x1b\u009b\x07\r\x7f\u202e"), "%s%s: %q", command, form, got)
			assert.Contains(t, strings.ToLower(got), `<b>\u202eorder`, command+form)
		}
	}
	assert.Equal(t, "Nothing to change.\n", term.apply(term.ok("export"), "--prune"))
	assert.Contains(t, term.ok("show", id.String()), `\x1b[2J\u009b31m\a\r\x7f`)
	assert.Equal(t, nasty, parsed[model.MessageInfo](t, term.ok("show", id.String(), "--json")).Deliveries[0].Attempts[0].Response)
	assert.Equal(t, nasty, term.ok("show", id.String(), "--body"), "a pipe gets the bytes")
	assert.NotContains(t, term.fails("apply", "-f", nasty), "\x1b")
}

func TestTailFollowsArrivalsAndChanges(t *testing.T) {
	term := newTerminal(t, nodetest.Embedded)
	term.Subscribe("order", testrig.NewConsumer(t).URL)
	term.Await(term.Send("order", "").ID, model.StateDelivered)
	latest := term.Await(term.Send("order", "").ID, model.StateDelivered).ID
	ctx, stop := context.WithCancel(t.Context())
	out, ended := &liveOutput{}, make(chan error, 1)
	go func() { ended <- term.execute(ctx, nil, out, out, "tail", "-n", "1") }()
	awaitLine := func(text string) { testrig.WaitFor(t, text, func() bool { return out.count(text) == 1 }) }

	awaitLine(latest.String())
	id := term.Send("order", "", "Jmsg-Delay: 3600").ID.String()
	awaitLine(id + "  waiting")
	term.ok("cancel", id)
	awaitLine(id + "  cancelled")
	stop()
	require.NoError(t, <-ended)
	assert.Equal(t, 3, out.count("\n"))
}

func TestTokensAreCreatedListedAndRevoked(t *testing.T) {
	term := newTerminal(t, nodetest.Embedded)
	term.Subscribe("order.paid", testrig.NewConsumer(t).URL)
	token := strings.TrimSpace(term.ok("token", "create", "shop", "--role", "sender", "--messages", "order.*,b"))
	assert.Regexp(t, `1 +shop +sender .* order\.\*, b\n`, term.ok("token", "list"))
	assert.Contains(t, term.ok("send", "order.paid", "{}", "--token", token), " queued\n")
	assert.Contains(t, term.fails("status", "--token", token), "(forbidden)")
	assert.NotContains(t, term.fails("token", "revoke", token), token)
	term.ok("token", "revoke", "1")
	assert.Contains(t, term.fails("send", "order.paid", "{}", "--token", token), "(unauthorized)")
}

func TestTasksAreSubmittedAndInstructed(t *testing.T) {
	term := newTerminal(t, nodetest.Servers)
	assert.Equal(t, "a/42 queued\n", term.ok("task", "submit", "export", `{"rows":3}`, "--id", "a/42"))
	term.ok("task", "submit", "export")
	term.ok("task", "instruct", "a/42", "hurry", `[1]`)
	term.ok("task", "pause", "a/42")
	term.ok("task", "resume", "a/42")
	assert.Regexp(t, `(?s)queued.*\{"rows":3\}.*hurry +false +\[1\]`, term.ok("task", "show", "a/42"))
	assert.Equal(t, "Sent cancel to task a/42, which is cancelled.\n", term.ok("task", "cancel", "a/42"))
	assert.Equal(t, "Sent cancel to all workers, and 1 task.\n", term.ok("task", "cancel", "--all"))
	assert.Equal(t, 2, strings.Count(term.ok("task", "list", "--state", "cancelled"), "export"))
}

func TestCompletionAsksTheNode(t *testing.T) {
	term := newTerminal(t, nodetest.Embedded)
	term.Subscribe("order.paid", "http://127.0.0.1:1/")
	term.Subscribe("or$(date)", "http://127.0.0.1:1/")
	assert.Equal(t, "order.paid\n:4\n", term.ok(cobra.ShellCompRequestCmd, "send", "or"))
	assert.Equal(t, "1\torder.paid http://127.0.0.1:1/\n2\n:4\n", term.ok(cobra.ShellCompRequestCmd, "replay", "--consumer", ""))
}
