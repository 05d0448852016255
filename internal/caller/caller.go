// Package caller POSTs a message to a consumer, and says what the answer means.
package caller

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

// Caller makes requests. It uses net/http's wire format on connections of its own, not http.Transport:
// that takes three goroutines a request, and may by itself send a POST twice.
type Caller struct {
	connections *connections
}

// New returns a caller that trusts the roots, or the system's if they are nil, and never dials the denied networks.
func New(roots *x509.CertPool, denied []netip.Prefix) *Caller {
	return &Caller{connections: newConnections(roots, denied)}
}

// Close closes the kept connections.
func (c *Caller) Close() { c.connections.closeAll() }

// CloseIdle closes the connections that have been unused for a while.
func (c *Caller) CloseIdle() { c.connections.closeIdle(time.Now().Add(-idleConnectionAge)) }

// Post makes one attempt, which is cut off if ctx ends. It follows no redirect.
func (c *Caller) Post(ctx context.Context, call Call) Answer {
	response, body, err := c.exchange(ctx, call)
	var a Answer
	if response != nil {
		a.Status, a.Body = response.StatusCode, body
	}
	switch {
	case err != nil && ctx.Err() != nil:
		a.Failure, a.Detail, a.CutOff = model.ReasonNoConnection, "cut off, because "+context.Cause(ctx).Error(), true
	case err != nil:
		a.Failure, a.Detail = describe(err, call.Consumer.TimeOut)
	case a.Status < 200 || a.Status > 299:
		a.Failure, a.Detail = model.ReasonBadStatus, "answered "+model.Trim(strconv.Itoa(a.Status)+" "+http.StatusText(a.Status))
		if a.Status == http.StatusTooManyRequests || a.Status == http.StatusServiceUnavailable {
			a.RetryAfter = parseRetryAfter(response.Header.Get("Retry-After"), time.Now())
		}
	case call.Consumer.SuccessWhen != nil:
		if ok, err := call.Consumer.SuccessWhen(a.Status, body); err != nil {
			a.Failure, a.Detail = model.ReasonRejected, model.Clip("SuccessWhen failed: "+err.Error(), model.MaxKeptResponseBytes)
		} else if !ok {
			a.Failure, a.Detail = model.ReasonRejected, "SuccessWhen is false"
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
func (c *Caller) exchange(ctx context.Context, call Call) (*http.Response, []byte, error) {
	request, err := call.request()
	if err != nil {
		return nil, nil, err
	}
	conn, err := c.connections.get(ctx, request.URL, call.Deadline)
	if err != nil {
		return nil, nil, err
	}
	keepOpen := context.AfterFunc(ctx, func() { _ = conn.socket.Close() })
	defer keepOpen()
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
	if err == nil && writeErr == nil && len(body) < maxAnswerBytes && !response.Close && response.StatusCode >= 200 && keepOpen() {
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
