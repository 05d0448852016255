package relay

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	maxAnswerBytes       = 64 << 10
	maxAnswerHeaderBytes = 64 << 10
)

// caller makes requests. It uses net/http's wire format on connections of its own, not http.Transport:
// that takes three goroutines a request, and may by itself send a POST twice.
type caller struct {
	connections *connections
	// open ends when the caller is closed.
	open context.Context
	shut context.CancelFunc
}

func newCaller(roots *x509.CertPool, denied []netip.Prefix) *caller {
	c := &caller{connections: newConnections(roots, denied)}
	c.open, c.shut = context.WithCancel(context.Background())
	return c
}

// close cuts off the requests that are open.
func (c *caller) close() {
	c.shut()
	c.connections.closeAll()
}

// post makes one attempt. It follows no redirect.
func (c *caller) post(call call) answer {
	response, body, err := c.exchange(call)
	var a answer
	if response != nil {
		a.status, a.body = response.StatusCode, body
	}
	switch {
	case err != nil && c.open.Err() != nil:
		a.failure, a.detail, a.spared = model.ReasonNoConnection, "cut off, because the node stopped", true
	case err != nil:
		a.failure, a.detail = describe(err, call.consumer.TimeOut)
	case a.status < 200 || a.status > 299:
		a.failure, a.detail = model.ReasonBadStatus, "answered "+model.Trim(strconv.Itoa(a.status)+" "+http.StatusText(a.status))
		if a.status == http.StatusTooManyRequests || a.status == http.StatusServiceUnavailable {
			a.retryAfter = parseRetryAfter(response.Header.Get("Retry-After"), time.Now())
		}
	case call.consumer.SuccessWhen != nil:
		if ok, err := call.consumer.SuccessWhen(a.status, body); err != nil {
			a.failure, a.detail = model.ReasonRejected, model.Clip("SuccessWhen failed: "+err.Error(), model.MaxKeptResponseBytes)
		} else if !ok {
			a.failure, a.detail = model.ReasonRejected, "SuccessWhen is false"
		}
	}
	return a
}

func describe(err error, timeout time.Duration) (model.Reason, string) {
	if denied, ok := errors.AsType[*deniedError](err); ok {
		return model.ReasonDenied, denied.Error()
	}
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		return model.ReasonTimeout, "no whole answer within " + timeout.String()
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return model.ReasonNoConnection, "the connection closed before the end of the answer"
	}
	return model.ReasonNoConnection, model.Clip(err.Error(), model.MaxKeptResponseBytes)
}

// exchange returns the answer's head, if that came, and what it read of the body.
func (c *caller) exchange(call call) (*http.Response, []byte, error) {
	request, err := call.request()
	if err != nil {
		return nil, nil, err
	}
	conn, err := c.connections.get(c.open, request.URL, call.deadline)
	if err != nil {
		return nil, nil, err
	}
	writeErr := request.Write(conn.writer)
	if writeErr == nil {
		writeErr = conn.writer.Flush()
	}
	// A consumer may refuse a body, and say why, before it has read it.
	response, err := readHead(conn, request) //nolint:bodyclose // Close would read an endless body; the connection is closed instead.
	if err != nil {
		c.connections.discard(conn)
		return nil, nil, errors.Join(writeErr, err)
	}
	var body []byte
	if response.ContentLength != 0 {
		body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	}
	if err == nil && writeErr == nil && len(body) < maxAnswerBytes && !response.Close && response.StatusCode >= 200 {
		c.connections.put(conn)
	} else {
		c.connections.discard(conn)
	}
	return response, body, err
}

// readHead reads up to the body of the final answer.
func readHead(conn *connection, request *http.Request) (*http.Response, error) {
	conn.limit.N = maxAnswerHeaderBytes
	for {
		response, err := http.ReadResponse(conn.reader, request)
		if err != nil && conn.limit.N == 0 {
			return nil, errors.New("the answer's headers are longer than 64 KiB")
		}
		if err != nil || response.StatusCode >= 200 || response.StatusCode == http.StatusSwitchingProtocols {
			// A body in chunks of one byte takes six times its size.
			conn.limit.N = 8 * maxAnswerBytes
			return response, err
		}
	}
}
