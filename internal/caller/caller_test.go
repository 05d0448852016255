package caller

import (
	"bufio"
	"context"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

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
	return callerWith(t, Options{Roots: roots, Denied: denied})
}

func callerWith(t *testing.T, options Options) *Caller {
	c := New(options)
	t.Cleanup(c.Close)
	return c
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// post makes one attempt with a new caller.
func post(t *testing.T, row model.ConsumerRow) Answer {
	t.Helper()
	return testCaller(t, nil).Post(t.Context(), callTo(t, row))
}

// serveRaw gives each connection to a function, with the head of its first request read, and returns the server's URL.
func serveRaw(t *testing.T, handle func(net.Conn, *bufio.Reader, *http.Request)) string {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		conn, buffered, err := http.NewResponseController(w).Hijack()
		if assert.NoError(t, err) {
			defer conn.Close()
			handle(conn, buffered.Reader, r)
		}
	}).URL
}

// stall sends a status and the start of a body, and never the rest.
func stall(status int, start string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, start)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}
}

func TestAConsumerThatSaysNothingTimesOut(t *testing.T) {
	t.Parallel()
	call := callTo(t, model.ConsumerRow{URL: testrig.NewConsumer(t).Answer(testrig.Hang).URL})
	call.Deadline = time.Now().Add(200 * time.Millisecond)
	got := testCaller(t, nil).Post(t.Context(), call)
	assert.Equal(t, Answer{Failure: model.ReasonTimeout, Detail: "no whole answer within 10s"}, got)
}

func TestAnAttemptEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	consumer := testrig.NewConsumer(t).Answer(func(_ http.ResponseWriter, r testrig.Request) {
		cancel(errors.New("the node stops"))
		<-r.Done
	})
	got := testCaller(t, nil).Post(ctx, callTo(t, model.ConsumerRow{URL: consumer.URL}))
	assert.Equal(t, Answer{Failure: model.ReasonNoConnection, Detail: "cut off, because the node stops", CutOff: true}, got)
}

func TestNothingIsSentAfterTheDeadlineOrTheContext(t *testing.T) {
	consumer := testrig.NewConsumer(t)
	caller, call := testCaller(t, nil), callTo(t, model.ConsumerRow{URL: consumer.URL})
	require.Empty(t, caller.Post(t.Context(), call).Failure)

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	assert.True(t, caller.Post(ended, call).CutOff)
	late := call
	late.Deadline = time.Now()
	assert.Equal(t, model.ReasonTimeout, caller.Post(t.Context(), late).Failure)

	require.Empty(t, caller.Post(t.Context(), call).Failure)
	assert.Equal(t, 2, consumer.Count())
}

func TestADeniedNetworkIsRefusedAfterNameResolution(t *testing.T) {
	consumer := testrig.NewConsumer(t)
	caller := testCaller(t, nil, netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128"))
	for _, scheme := range []string{"http", "https", "h2c"} {
		got := caller.Post(t.Context(), callTo(t, model.ConsumerRow{URL: strings.Replace(consumer.URL, "http://127.0.0.1", scheme+"://localhost", 1)}))
		assert.Equal(t, model.ReasonDenied, got.Failure, scheme)
	}
	assert.Zero(t, consumer.Count())
}
