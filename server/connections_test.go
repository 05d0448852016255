package server

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// limitedServer answers /work only once finish is closed.
type limitedServer struct {
	*httptest.Server
	t               *testing.T
	working, finish chan struct{}
}

func startLimited(t *testing.T, limit int) *limitedServer {
	s := &limitedServer{t: t, working: make(chan struct{}, limit), finish: make(chan struct{})}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if r.URL.Path == "/work" {
			s.working <- struct{}{}
			select {
			case <-s.finish:
			case <-r.Context().Done():
			}
		}
	}))
	limitConnections(s.Config, limit)
	s.Start()
	t.Cleanup(s.Close)
	return s
}

func (s *limitedServer) open(text string) net.Conn {
	conn, err := net.Dial("tcp", s.Listener.Addr().String())
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(s.t, conn.SetDeadline(time.Now().Add(testrig.Patience)))
	_, err = io.WriteString(conn, text)
	require.NoError(s.t, err)
	return conn
}

func post(path string, length int, body string) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", path, length, body)
}

func requireAnswered(t *testing.T, conn net.Conn) {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode)
}

func requireClosed(t *testing.T, conn net.Conn) {
	t.Helper()
	_, err := io.ReadAll(conn)
	require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
}

func TestPastTheLimitAConnectionThatWaitsForItsClientMakesWay(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"silent": "", "in the head": "POST / HT", "in the body": post("/", 10, "abc"), "idle": post("/", 0, ""),
	} {
		t.Run(name, func(t *testing.T) {
			s := startLimited(t, 2)
			working := s.open(post("/work", 2, "ab"))
			<-s.working
			quiet := s.open(text)
			// Nothing tells a client that the server has begun to wait for it.
			time.Sleep(100 * time.Millisecond)
			requireAnswered(t, s.open(post("/", 0, "")))
			requireClosed(t, quiet)
			close(s.finish)
			requireAnswered(t, working)
		})
	}
}

func TestTheConnectionThatWasQuietLongestMakesWay(t *testing.T) {
	t.Parallel()
	s := startLimited(t, 3)
	inUse, quiet := s.open(""), s.open("")
	requireAnswered(t, s.open(post("/", 0, "")))
	_, err := io.WriteString(inUse, post("/", 0, ""))
	require.NoError(t, err)
	requireAnswered(t, inUse)
	requireAnswered(t, s.open(post("/", 0, "")))
	requireClosed(t, quiet)
}

func TestANewConnectionIsAnsweredAlsoWhenAllOthersAreAtWork(t *testing.T) {
	t.Parallel()
	s := startLimited(t, 1)
	working := s.open(post("/work", 0, ""))
	<-s.working
	requireAnswered(t, s.open(post("/", 0, "")))
	requireClosed(t, working)
}
