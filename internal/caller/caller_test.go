package caller

import (
	"bytes"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/expression"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// callTo prepares a call as the row says.
func callTo(t *testing.T, row model.ConsumerRow) Call {
	t.Helper()
	row.ID, row.MessageName = 1, "Order.Créé"
	config := model.NewConfig(model.Rows{
		Messages:  []model.MessageRow{{ID: 1, MessageName: row.MessageName, ExchangeName: "shop"}},
		Consumers: []model.ConsumerRow{row},
	}, expression.Compiler{})
	require.Empty(t, config.Problems)
	m := &model.Message{Name: row.MessageName, Body: []byte(`{"id":42}`), ContentType: "application/json", OrderKey: "42", Meta: map[string]string{"tenant": "a"}}
	require.NoError(t, m.Prepare(time.Now(), 100))
	return Call{Message: m, Consumer: config.Consumers[0], Attempt: 1, Deadline: time.Now().Add(time.Minute)}
}

func testCaller(t *testing.T, roots *x509.CertPool, denied ...netip.Prefix) *Caller {
	c := New(roots, denied)
	t.Cleanup(c.Close)
	return c
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func TestOutsideLibrariesReadARequest(t *testing.T) {
	secrets := []string{"whsec_" + strings.Repeat("b2xk", 8), "whsec_" + strings.Repeat("bmV3", 8)}
	consumer := testrig.NewConsumer(t)
	call := callTo(t, model.ConsumerRow{
		URL: strings.Replace(consumer.URL, "//", "//me:pw@", 1), Secret: strings.Join(secrets, " "), Format: "cloudevents", Headers: `{"x-api-key": "k"}`,
	})
	call.Attempt, call.Replay = 3, 2
	require.Empty(t, testCaller(t, nil).Post(t.Context(), call).Failure)
	got := consumer.Requests()[0]

	for _, secret := range secrets {
		verifier, err := webhooks.NewWebhook(secret)
		require.NoError(t, err)
		require.NoError(t, verifier.Verify(got.Body, got.Header))
		require.Error(t, verifier.Verify([]byte(`{"id":43}`), got.Header))
	}
	event, err := cehttp.NewEventFromHTTPRequest(&http.Request{Header: got.Header, Body: io.NopCloser(bytes.NewReader(got.Body))})
	require.NoError(t, err)
	require.NoError(t, event.Validate())
	assert.Equal(t, call.Message.ID.String(), event.ID())
	assert.Equal(t, call.Message.Body, event.Data())
	assert.True(t, call.Message.SentAt.Equal(event.Time()))
	for name, want := range map[string]string{
		"Jmsg-Name": "Order.Cr%C3%A9%C3%A9", "Jmsg-Attempt": "3", "Jmsg-Replay": "2", "Jmsg-Order-Key": "42",
		"Jmsg-Meta-Tenant": "a", "X-Api-Key": "k", "Authorization": "Basic bWU6cHc=", "Content-Type": "application/json",
	} {
		assert.Equal(t, want, got.Header.Get(name), name)
	}
}

func TestHowAnswersAreJudged(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		failure model.Reason
	}{
		"a redirect is not followed": {func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/moved" {
				http.Redirect(w, r, "/moved", http.StatusFound)
			}
		}, model.ReasonBadStatus},
		"early hints are skipped": {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusEarlyHints) }, ""},
		"an endless body is cut": {func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 4096))
			}
		}, ""},
		"huge headers are refused": {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("A", strings.Repeat("x", 70_000)) }, model.ReasonNoConnection},
		"a hang-up is a failure":   {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, model.ReasonNoConnection},
	} {
		assert.Equal(t, c.failure, testCaller(t, nil).Post(t.Context(), callTo(t, model.ConsumerRow{URL: serve(t, c.handler).URL})).Failure, name)
	}
}

func TestTheTimeOutCoversTheEndOfTheAnswer(t *testing.T) {
	t.Parallel()
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	call := callTo(t, model.ConsumerRow{URL: server.URL})
	call.Deadline = time.Now().Add(200 * time.Millisecond)
	assert.Equal(t, model.ReasonTimeout, testCaller(t, nil).Post(t.Context(), call).Failure)
}

func TestSuccessWhenJudgesA200(t *testing.T) {
	for body, want := range map[string]model.Reason{`{"code":0}`: "", `{"code":7}`: model.ReasonRejected, `oops`: model.ReasonRejected} {
		consumer := testrig.NewConsumer(t).Answer(testrig.Status(200, body))
		call := callTo(t, model.ConsumerRow{URL: consumer.URL, SuccessWhen: `status == 200 && body.code == 0`})
		assert.Equal(t, want, testCaller(t, nil).Post(t.Context(), call).Failure, body)
	}
}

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

	assert.Contains(t, testCaller(t, nil).Post(t.Context(), call).Detail, "certificate", "without the private authority")
}

func TestADeniedNetworkIsRefusedAfterNameResolution(t *testing.T) {
	consumer := testrig.NewConsumer(t)
	caller := testCaller(t, nil, netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128"))
	got := caller.Post(t.Context(), callTo(t, model.ConsumerRow{URL: strings.Replace(consumer.URL, "127.0.0.1", "localhost", 1)}))
	assert.Equal(t, model.ReasonDenied, got.Failure)
	assert.Zero(t, consumer.Count())
}
