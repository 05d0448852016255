package caller

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestConnectionsAreReusedUnlessTheConsumerClosedThem(t *testing.T) {
	var dials atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") }))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			dials.Add(1)
		}
	}
	server.StartTLS()
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	caller, call := testCaller(t, roots), callTo(t, model.ConsumerRow{URL: server.URL})
	for range 5 {
		require.Empty(t, caller.Post(t.Context(), call).Failure)
	}
	assert.EqualValues(t, 1, dials.Load())
	server.CloseClientConnections()
	require.Empty(t, caller.Post(t.Context(), call).Failure)
	assert.EqualValues(t, 2, dials.Load())

	got := testCaller(t, nil).Post(t.Context(), call)
	assert.Equal(t, 1, strings.Count(got.Detail, "failed to verify certificate"), "without the private authority: %s", got.Detail)
}

func TestAKeptConnectionThatEndsUnansweredIsReplacedOnce(t *testing.T) {
	hangUp := func(http.ResponseWriter, testrig.Request) { panic(http.ErrAbortHandler) }
	halfAnAnswer := func(w http.ResponseWriter, _ testrig.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, "HTTP/1.1 2")
		_ = conn.Close()
	}
	ok := testrig.Status(200, "")
	for name, c := range map[string]struct {
		kept    bool
		answers []testrig.Answer
		want    model.Reason
	}{
		"once more":              {true, []testrig.Answer{hangUp, ok}, ""},
		"and no more":            {true, []testrig.Answer{hangUp, hangUp}, model.ReasonNoConnection},
		"not after a first byte": {true, []testrig.Answer{halfAnAnswer}, model.ReasonNoConnection},
		"not on a new one":       {false, []testrig.Answer{hangUp}, model.ReasonNoConnection},
	} {
		consumer := testrig.NewConsumer(t)
		caller, call := testCaller(t, nil), callTo(t, model.ConsumerRow{URL: consumer.URL})
		if c.kept {
			require.Empty(t, caller.Post(t.Context(), call).Failure)
		}
		var seen atomic.Int32
		consumer.Answer(func(w http.ResponseWriter, r testrig.Request) {
			assert.Equal(t, call.Message.Body, r.Body, name)
			c.answers[min(int(seen.Add(1)), len(c.answers))-1](w, r)
		})
		assert.Equal(t, c.want, caller.Post(t.Context(), call).Failure, name)
		assert.EqualValues(t, len(c.answers), seen.Load(), name)
	}
}

func TestABusyConnectionIsGivenUpForItsAge(t *testing.T) {
	t.Parallel()
	// The old host keeps its connection, and new ones reach another.
	var connections atomic.Int32
	url := serveRaw(t, func(conn net.Conn, requests *bufio.Reader, r *http.Request) {
		answer := emptyOK
		if connections.Add(1) == 1 {
			answer = strings.Replace(answer, "200 OK", "503 Moved Away", 1)
		}
		for err := error(nil); err == nil; r, err = http.ReadRequest(requests) {
			_, _ = requests.Discard(int(r.ContentLength))
			_, _ = io.WriteString(conn, answer)
		}
	})
	caller, call := testCaller(t, nil), callTo(t, model.ConsumerRow{URL: url})
	caller.pool.maxAge = 300 * time.Millisecond
	require.Equal(t, 503, caller.Post(t.Context(), call).Status)
	assert.Eventually(t, func() bool { return caller.Post(t.Context(), call).Status == 200 }, 10*time.Second, 10*time.Millisecond)
}

func TestKeptConnectionsAreClosed(t *testing.T) {
	for name, closeThem := range map[string]func(*Caller){
		"when old": func(c *Caller) { c.pool.maxAge = -1; c.CloseIdle() }, "at the end": (*Caller).Close,
	} {
		ended := make(chan error, 1)
		url := serveRaw(t, func(conn net.Conn, requests *bufio.Reader, _ *http.Request) {
			_, _ = io.WriteString(conn, emptyOK)
			_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
			_, err := io.Copy(io.Discard, requests)
			ended <- err
		})
		caller := testCaller(t, nil)
		require.Empty(t, caller.Post(t.Context(), callTo(t, model.ConsumerRow{URL: url})).Failure)
		closeThem(caller)
		assert.NoError(t, <-ended, name)
	}
}

// Go's server cannot renegotiate. OpenSSL's is told to on its input, and sends whatever else is typed there.
func TestAConsumerMayRenegotiateTLS(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("openssl"); err != nil {
		testrig.Missing(t, "openssl")
	}
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	identity := filepath.Join(t.TempDir(), "identity.pem")
	require.NoError(t, os.WriteFile(identity, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))

	server := exec.CommandContext(t.Context(), "openssl", "s_server", "-accept", "127.0.0.1:0", "-tls1_2", "-state", "-cert", identity)
	input, err := server.StdinPipe()
	require.NoError(t, err)
	output, err := server.StdoutPipe()
	require.NoError(t, err)
	server.Stderr = server.Stdout
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	require.NoError(t, output.(*os.File).SetReadDeadline(time.Now().Add(20*time.Second)))
	lines := bufio.NewScanner(output)
	await := func(text string) (rest string) {
		for lines.Scan() {
			if _, rest, found := strings.Cut(lines.Text(), text); found {
				return rest
			}
		}
		require.Failf(t, "openssl did not go on", "it never wrote %q", text)
		return ""
	}

	roots := x509.NewCertPool()
	roots.AddCert(donor.Certificate())
	caller, call := testCaller(t, roots), callTo(t, model.ConsumerRow{URL: "https://" + await("ACCEPT ")})
	answers := make(chan Answer, 1)
	go func() { answers <- caller.Post(t.Context(), call) }()
	await("POST / HTTP/1.1")
	_, _ = io.WriteString(input, "r\n")
	await("write finished")
	_, _ = io.WriteString(input, emptyOK)
	assert.Equal(t, Answer{Status: 200}, <-answers)
}
