package client_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/client"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func TestAProgramInAnotherModuleCompilesNoServerLibraries(t *testing.T) {
	t.Parallel()
	root, err := testrig.Root()
	require.NoError(t, err)
	dir := t.TempDir()
	const module = "github.com/jmsg-relay/jmsg"
	goMod, err := os.ReadFile(filepath.Join(root, "go.mod"))
	require.NoError(t, err)
	goSum, err := os.ReadFile(filepath.Join(root, "go.sum"))
	require.NoError(t, err)
	for file, text := range map[string]string{
		"go.mod":  strings.Replace(string(goMod), module, "shop", 1) + "require " + module + " v0.0.0\nreplace " + module + " => `" + root + "`\n",
		"go.sum":  string(goSum),
		"main.go": "package main\nimport (_ `" + module + "/client`; _ `" + module + "/client/outbox`; _ `" + module + "/client/receiver`)\nfunc main() {}",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(strings.ReplaceAll(strings.ReplaceAll(text, `\`, "/"), "`", `"`)), 0o600))
	}
	list := exec.Command("go", "list", "-buildvcs=false", "-deps", ".")
	list.Dir = dir
	out, err := list.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Contains(t, string(out), "amqp091-go")
	require.NotRegexp(t, `gin-gonic|gorm|sqlite`, string(out))
}

func TestBadSettingsAreNamed(t *testing.T) {
	urls := []string{nowhere()}
	for why, config := range map[string]client.Config{
		"URLs is empty":      {URLs: []string{" "}},
		"all amqp":           {URLs: []string{urls[0] + ", http://" + testrig.FreeAddr()}},
		"take a Token":       {URLs: []string{"http://u:secret@" + testrig.FreeAddr()}},
		"SendTimeout is 5ns": {URLs: urls, SendTimeout: 5},
		"MaxPoolSize":        {URLs: urls, MaxPoolSize: -1},
		"the most is":        {URLs: urls, MaxMessageBytes: 5 << 20},
	} {
		_, err := client.New(config)
		require.ErrorIs(t, err, client.ErrInvalid)
		require.ErrorContains(t, err, why)
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestWhatRetryingCannotMendIsAnErrorAndIsNotSpooled(t *testing.T) {
	t.Parallel()
	broker := declareRoute(t, testrig.AMQP(t))
	c := newClient(t, client.Config{FailedLogBaseDir: t.TempDir()}, broker)
	results, err := c.SendBatch(t.Context(), []client.Message{
		{Name: " Order.Created ", Body: make([]byte, 65536)},
		{Name: "typo"},
		{Name: name, Body: make([]byte, 65537)},
		{Name: name, Meta: map[string]string{"a": "b\r\nc: d"}},
		{Name: name, ContentType: strings.Repeat("x", 256)},
		{},
	})
	require.ErrorIs(t, err, client.ErrUnknownMessage)
	for i, want := range []error{nil, client.ErrUnknownMessage, client.ErrTooLarge, client.ErrInvalid, client.ErrInvalid, client.ErrInvalid} {
		require.ErrorIs(t, results[i].Err, want, "at %d", i)
	}
	require.Equal(t, client.Stats{Queued: 1, Failed: 5, Pool: client.PoolStats{Connections: 1, Dials: 1}}, c.Stats())
	requireArrival(t, broker, results[0].ID)

	_, err = c.SendBatch(t.Context(), make([]client.Message, 1001))
	require.ErrorIs(t, err, client.ErrTooLarge)
	require.NoError(t, c.Close(t.Context()))
	_, err = c.Send(t.Context(), order)
	require.ErrorIs(t, err, client.ErrClosed)
}

func TestMessagesWaitForAnExchangeThatNoNodeHasDeclaredYet(t *testing.T) {
	t.Parallel()
	broker := testrig.AMQP(t)
	c := newClient(t, client.Config{FailedLogBaseDir: t.TempDir(), ResendInterval: 100 * time.Millisecond}, broker)
	receipt := send(t, c, order)
	require.True(t, receipt.Spooled)
	declareRoute(t, broker)
	require.NoError(t, c.Flush(patient(t)))
	requireArrival(t, broker, receipt.ID)
}

func TestAWrongPasswordIsReportedLoudlyAndNotShown(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	wrong := strings.Replace(testrig.AMQP(t), testrig.Password, "hunter2", 1)
	config := client.Config{FailedLogBaseDir: t.TempDir(), RequestedConnectionTimeout: testrig.Patience, Logger: slog.New(slog.NewTextHandler(&log, nil))}
	c := newClient(t, config, wrong)
	require.True(t, send(t, c, order).Spooled)
	away := c.Stats().Away
	require.NoError(t, c.Close(patient(t)))
	require.Contains(t, away, "check the user, password and virtual host")
	require.Contains(t, log.String(), "level=ERROR")
	require.NotContains(t, away+log.String(), "hunter2")
}

func TestTLS(t *testing.T) {
	t.Parallel()
	broker := declareRoute(t, testrig.AMQP(t))
	secure, err := url.Parse(broker)
	require.NoError(t, err)
	authority := httptest.NewTLSServer(nil) // for its certificate
	defer authority.Close()
	secure.Scheme, secure.Host = "amqps", terminateTLS(t, authority.TLS.Certificates, secure.Host)

	_, err = newClient(t, client.Config{}, secure.String()).Send(t.Context(), order)
	require.ErrorContains(t, err, "certificate")
	trust := &tls.Config{RootCAs: authority.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}
	requireArrival(t, broker, send(t, newClient(t, client.Config{TLS: trust}, secure.String()), order).ID)
	require.Empty(t, trust.ServerName, "the caller's settings are not written to")
}

func terminateTLS(t *testing.T, certificates []tls.Certificate, target string) string {
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: certificates})
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for front, err := listener.Accept(); err == nil; front, err = listener.Accept() {
			if back, err := net.Dial("tcp", target); err == nil {
				go pass(front, back)
				go pass(back, front)
			}
		}
	}()
	return listener.Addr().String()
}

func TestWithoutRoomOrASpoolAFailedSendIsAnError(t *testing.T) {
	t.Parallel()
	_, err := newClient(t, client.Config{}, nowhere()).Send(context.Background(), order)
	require.ErrorIs(t, err, client.ErrUnavailable)
	_, err = newClient(t, client.Config{FailedLogBaseDir: t.TempDir(), MaxSpoolBytes: 10}, nowhere()).Send(context.Background(), order)
	require.ErrorIs(t, err, client.ErrSpoolFull)
}
