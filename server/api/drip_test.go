package api_test

import (
	"bufio"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func dial(t *testing.T, n nodetest.Node) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(n.URL, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(testrig.Patience)))
	return conn
}

// drip writes a byte at a time, until a write fails.
func drip(conn net.Conn, text string, pause time.Duration) error {
	for i := range len(text) {
		if _, err := conn.Write([]byte{text[i]}); err != nil {
			return err
		}
		time.Sleep(pause)
	}
	return nil
}

func TestARequestSentAByteAtATimeHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, nodetest.Embedded(t))
	n.Call("PUT /v1/config/messages/a", "{}").Is(201)
	conn := dial(t, n)
	require.NoError(t, drip(conn, "POST /v1/send/a HTTP/1.1\r\nHost: localhost\r\nContent-Length: 4\r\n\r\nab", time.Millisecond))
	n.Call("POST /v1/send/a", "meanwhile").Is(202)
	require.NoError(t, drip(conn, "cd", time.Millisecond))
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	require.Equal(t, http.StatusAccepted, response.StatusCode)
}

func TestARequestThatDripsWithoutEndIsCut(t *testing.T) {
	if !testrig.Full() {
		t.Skip("takes 30 s; set JMSG_TEST_FULL")
	}
	t.Parallel()
	n := nodetest.Start(t, nodetest.Embedded(t))
	for part, start := range map[string]string{
		"in the head": "POST /v1/send/a HTTP/1.1\r\nHost: localhost\r\nA: ",
		"in the body": "POST /v1/send/a HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000\r\n\r\n",
	} {
		t.Run(part, func(t *testing.T) {
			t.Parallel()
			conn := dial(t, n)
			require.NoError(t, drip(conn, start, 0))
			// That would take a minute, which is within the connection's own deadline.
			require.Error(t, drip(conn, strings.Repeat("x", 300), 200*time.Millisecond))
		})
	}
}
