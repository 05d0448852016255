package caller

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/model"
)

// largeCall has a body that no socket's buffers hold.
func largeCall(t *testing.T, url string) Call {
	call := callTo(t, model.ConsumerRow{URL: url})
	call.Message.Body = make([]byte, 32<<20)
	return call
}

func TestARefusalCountsBeforeTheBodyIsRead(t *testing.T) {
	for name, afterwards := range map[string]func(){"hangs up": func() {}, "stops reading": func() { <-t.Context().Done() }} {
		call := largeCall(t, serveRaw(t, func(conn net.Conn, _ *bufio.Reader, _ *http.Request) {
			_, _ = io.WriteString(conn, "HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")
			afterwards()
		}))
		call.Deadline = time.Now().Add(10 * time.Second)
		got := testCaller(t, nil).Post(t.Context(), call)
		assert.Equal(t, "answered 413 Request Entity Too Large", got.Detail, name)
	}
}

func TestHTTP2TakesAnAnswerBeforeTheBodyIsRead(t *testing.T) {
	caller, call := h2c.to(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusRequestEntityTooLarge) })
	assert.Equal(t, 413, caller.Post(t.Context(), largeCall(t, call.Consumer.ShownURL)).Status)

	caller, call = h2c.to(t, func(http.ResponseWriter, *http.Request) {})
	assert.Equal(t, Answer{Status: 200}, caller.Post(t.Context(), largeCall(t, call.Consumer.ShownURL)), "it declines the rest")

	received := make(chan int64, 1)
	caller, call = h2c.to(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "0")
		w.(http.Flusher).Flush()
		n, _ := io.Copy(io.Discard, r.Body)
		received <- n
	})
	call = largeCall(t, call.Consumer.ShownURL)
	assert.Empty(t, caller.Post(t.Context(), call).Failure)
	assert.EqualValues(t, len(call.Message.Body), <-received)
}

const emptyOK = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"

func TestAConsumerThatAnswersFirstStillGetsTheWholeBody(t *testing.T) {
	received := make(chan int64, 1)
	call := largeCall(t, serveRaw(t, func(conn net.Conn, body *bufio.Reader, r *http.Request) {
		_, _ = io.WriteString(conn, emptyOK)
		n, _ := io.CopyN(io.Discard, body, r.ContentLength)
		received <- n
	}))
	assert.Empty(t, testCaller(t, nil).Post(t.Context(), call).Failure)
	assert.EqualValues(t, len(call.Message.Body), <-received)
}

func TestASuccessDoesNotCountIfTheTimeOutCutsTheRequestShort(t *testing.T) {
	t.Parallel()
	call := largeCall(t, serveRaw(t, func(conn net.Conn, _ *bufio.Reader, _ *http.Request) {
		_, _ = io.WriteString(conn, emptyOK)
		<-t.Context().Done()
	}))
	call.Deadline = time.Now().Add(500 * time.Millisecond)
	assert.Equal(t, model.ReasonTimeout, testCaller(t, nil).Post(t.Context(), call).Failure)
}
