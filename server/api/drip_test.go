package api_test

import (
	"bufio"
	"fmt"
	"io"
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

// startUpload returns once the node has asked for the body.
func startUpload(t *testing.T, n nodetest.Node, length int) (net.Conn, *bufio.Reader) {
	conn := dial(t, n)
	_, err := fmt.Fprintf(conn, "POST /v1/send HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", length)
	require.NoError(t, err)
	answers := bufio.NewReader(conn)
	response, err := http.ReadResponse(answers, nil)
	require.NoError(t, err)
	require.Equal(t, http.StatusContinue, response.StatusCode)
	return conn, answers
}

func TestWhatAnUploadOnlyDeclaresTakesNoRoom(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, nodetest.Embedded(t))
	n.Call("PUT /v1/config/messages/a", "{}").Is(201)
	for range 8 {
		startUpload(t, n, 8<<20)
	}
	message := `{"name": "a", "body": "` + strings.Repeat("x", 1000) + `"}`
	n.Call("POST /v1/send", `{"messages": [`+strings.Repeat(message+",", 99)+message+`]}`).Is(200)
}

func TestAStalledUploadIsToldThatItMadeWay(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, nodetest.Embedded(t))
	n.Call("PUT /v1/config/messages/a", "{}").Is(201)
	padding, firstAnswer := strings.Repeat(" ", 7<<20), make(chan *http.Response, 4)
	for range 4 {
		conn, answers := startUpload(t, n, 8<<20)
		_, err := io.WriteString(conn, padding)
		require.NoError(t, err)
		go func() {
			response, _ := http.ReadResponse(answers, nil)
			firstAnswer <- response
		}()
	}
	// A write ends when the kernel has the bytes, so a send may still find room that the node has yet to fill.
	for len(firstAnswer) == 0 {
		n.Call("POST /v1/send", `{"messages": [{"name": "a"}]}`+padding).Is(200)
	}
	response := <-firstAnswer
	require.NotNil(t, response)
	require.Equal(t, http.StatusRequestTimeout, response.StatusCode)
	detail, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Contains(t, string(detail), "others needed its room")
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
