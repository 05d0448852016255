package client_test

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/client"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// These variables make the test binary a sender.
const senderURL, senderSpool = "JMSG_TEST_SENDER_URL", "JMSG_TEST_SENDER_SPOOL"

// sendUntilKilled prints the ID of each send that has returned.
func sendUntilKilled(url, dir string) {
	c, err := client.New(client.Config{URLs: []string{url}, FailedLogBaseDir: dir})
	if err != nil {
		log.Fatal(err)
	}
	for range 8 {
		go func() {
			for {
				receipt, err := c.Send(context.Background(), order)
				if err != nil {
					log.Fatal(err)
				}
				fmt.Println(receipt.ID)
			}
		}()
	}
	select {}
}

// killSender runs a sender until it has had some hundred messages accepted, and returns all that it had.
func killSender(t *testing.T, url, dir string) (ids []string) {
	sender := exec.CommandContext(patient(t), os.Args[0])
	sender.Env = append(os.Environ(), senderURL+"="+url, senderSpool+"="+dir)
	out, err := sender.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, sender.Start())
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if ids = append(ids, lines.Text()); len(ids) == 200 {
			_, err = client.New(client.Config{URLs: []string{url}, FailedLogBaseDir: dir})
			require.NoError(t, sender.Process.Kill())
		}
	}
	require.Error(t, sender.Wait())
	require.ErrorContains(t, err, "in use by another process")
	return ids
}

// The subtests share a broker, since one takes seconds to start.
func TestABrokerInTrouble(t *testing.T) {
	t.Parallel()
	rabbit := testrig.PrivateRabbit(t, testrig.RabbitOptions{Config: "max_message_size = 100000\nframe_max = 8192"})
	broker := declareRoute(t, rabbit.URL())

	t.Run("its own limits come back as errors", func(t *testing.T) {
		c := newClient(t, client.Config{FailedLogBaseDir: t.TempDir(), MaxMessageBytes: 1 << 20}, broker)
		_, err := c.Send(t.Context(), client.Message{Name: name, Meta: map[string]string{"a": strings.Repeat("x", 8000)}})
		require.ErrorContains(t, err, "frame_max")
		_, err = c.Send(t.Context(), client.Message{Name: name, Body: make([]byte, 100_001)})
		require.ErrorIs(t, err, client.ErrTooLarge)
		require.False(t, send(t, c, order).Spooled)
	})

	t.Run("a memory alarm loses nothing", func(t *testing.T) {
		c := newClient(t, hasty(t), broker)
		require.NoError(t, rabbit.SetMemoryAlarm(true))
		tr := startTraffic(t, c)
		testrig.WaitFor(t, "the block", func() bool { return c.Stats().Pool.Blocked })
		dials := c.Stats().Pool.Dials
		awaitMore(t, "spooled sends", func() int64 { return c.Stats().Spooled })
		tr.stop()
		require.Equal(t, dials, c.Stats().Pool.Dials, "blocked connections would pile up on the broker")
		require.NoError(t, rabbit.SetMemoryAlarm(false))
		require.NoError(t, c.Flush(patient(t)))
		tr.requireAllInOrder(t, broker)
	})

	t.Run("a sender that is killed while it is stopped loses nothing", func(t *testing.T) {
		dir := t.TempDir()
		rabbit.Kill()
		ids := append(killSender(t, broker, dir), killSender(t, broker, dir)...)
		require.NoError(t, rabbit.Start())
		c := newClient(t, client.Config{FailedLogBaseDir: dir}, broker)
		require.NoError(t, c.Flush(patient(t)))
		requireArrival(t, broker, ids...)
		files, err := os.ReadDir(dir)
		require.NoError(t, err)
		require.Len(t, files, 1, "only the lock is left")
	})
}
