package spoolcmd

import (
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/client"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func run(t *testing.T, args ...string) (string, error) {
	var out strings.Builder
	command := New()
	command.SilenceUsage, command.SilenceErrors = true, true
	command.SetArgs(args)
	command.SetOut(&out)
	err := command.ExecuteContext(t.Context())
	return out.String(), err
}

func TestListSendAndDropAStoppedProgramsSpool(t *testing.T) {
	dir, broker, nowhere := t.TempDir(), testrig.AMQP(t), "amqp://"+testrig.FreeAddr()
	conn, err := amqp.Dial(broker)
	require.NoError(t, err)
	defer conn.Close()
	channel, err := conn.Channel()
	require.NoError(t, err)
	require.NoError(t, channel.ExchangeDeclare(model.EntryExchange, "direct", true, false, false, false, nil))
	_, err = channel.QueueDeclare("q", true, false, false, false, nil)
	require.NoError(t, err)
	require.NoError(t, channel.QueueBind("q", "good", model.EntryExchange, false, nil))

	c, err := client.New(client.Config{URLs: []string{nowhere}, FailedLogBaseDir: dir, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	results, err := c.SendBatch(t.Context(), []client.Message{{Name: "typo"}, {Name: "good", Body: []byte("abc")}})
	require.NoError(t, err)
	_, err = run(t, dir)
	require.ErrorContains(t, err, "in use")
	require.NoError(t, c.Close(t.Context()))

	for _, step := range []struct {
		args     []string
		out, err string
	}{
		{[]string{dir}, results[1].ID + `.* 3  good\n2 waiting`, ""},
		{[]string{"send", dir, "--url", nowhere}, "0 sent, 2 waiting", "connecting to"},
		{[]string{"send", dir, "--url", broker}, "1 sent, 1 waiting", `"typo" was turned down`},
		{[]string{"list", dir, "--json"}, `^{"id":"` + results[0].ID + `","name":"typo".*}\n$`, ""},
		{[]string{"send"}, "^$", "give one folder"},
		{[]string{"drop", dir}, "^$", "--name"},
		{[]string{"drop", dir, "--name", "TYPO"}, "1 dropped", ""},
		{[]string{"send", dir, "--url", broker}, "0 sent, 0 waiting", ""},
		{[]string{filepath.Join(dir, "mistyped")}, "^$", "is not a spool"},
	} {
		out, err := run(t, step.args...)
		require.Regexp(t, step.out, out)
		if step.err == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, step.err)
		}
	}
	d, _, err := channel.Get("q", true)
	require.NoError(t, err)
	require.Equal(t, results[1].ID, d.MessageId)
}
