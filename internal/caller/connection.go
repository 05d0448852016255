package caller

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"time"
)

const (
	maxAnswerHeaderBytes = 64 << 10
	// smallBodyBytes fit into a socket's buffer, so writing them never waits for the consumer.
	smallBodyBytes = 32 << 10
)

// connection is one HTTP/1.1 connection to a consumer.
type connection struct {
	*link
	pool   *pool
	origin origin
	limit  io.LimitedReader
	reader *bufio.Reader
	writer *bufio.Writer
	// written gets the outcome of writing each request.
	written            chan error
	dialled, idleSince time.Time
}

func newConnection(p *pool, o origin, l *link) *connection {
	c := &connection{
		link: l, pool: p, origin: o, limit: io.LimitedReader{R: l.stream},
		writer: bufio.NewWriter(nil), written: make(chan error, 1), dialled: time.Now(),
	}
	c.reader = bufio.NewReader(&c.limit)
	return c
}

// exchange writes a request and reads the head of its answer. Answered says whether any byte of that came.
// An error closes the connection. Otherwise, closing the answer's body closes it or gives it back to the pool.
func (c *connection) exchange(request *http.Request) (response *http.Response, answered bool, err error) {
	stopWatching := context.AfterFunc(request.Context(), c.close)
	if request.ContentLength <= smallBodyBytes {
		c.write(request)
	} else {
		// A consumer may refuse a body, and say why, without ever reading it.
		go c.write(request)
	}
	c.limit.N = maxAnswerHeaderBytes
	response, err = c.readHead(request)
	var sent bool
	if err == nil {
		sent, err = c.finishWriting(request.Context(), response.StatusCode)
	}
	if err != nil {
		stopWatching()
		c.close()
		return nil, c.limit.N < maxAnswerHeaderBytes, err
	}
	// A body in chunks of one byte takes six times its size.
	c.limit.N = 8 * maxAnswerBytes
	response.Body = &answerBody{
		conn: c, from: response.Body, stopWatching: stopWatching,
		reusable: sent && !response.Close && response.StatusCode >= 200, ended: response.ContentLength == 0,
	}
	return response, true, nil
}

func (c *connection) write(request *http.Request) {
	if c.forwarder != nil {
		request = c.forwarder.forwarded(request)
	}
	c.writer.Reset(&punctualWriter{request.Context(), c.stream})
	err := request.Write(c.writer)
	if err == nil {
		err = c.writer.Flush()
	}
	c.written <- err
}

// readHead reads up to the body of the final answer.
func (c *connection) readHead(request *http.Request) (*http.Response, error) {
	for {
		response, err := http.ReadResponse(c.reader, request)
		if err != nil && c.limit.N == 0 {
			return nil, errors.New("the answer's headers are longer than 64 KiB")
		}
		if err == nil && c.forwarder != nil && response.StatusCode == http.StatusProxyAuthRequired {
			return nil, &stepError{stepProxy, errors.New(answered(response.StatusCode))}
		}
		if err != nil || response.StatusCode >= 200 || response.StatusCode == http.StatusSwitchingProtocols {
			return response, err
		}
	}
}

// finishWriting reports whether the whole request was sent. A refusal does not wait for that. Any other answer does, since
// a consumer may answer first and read afterwards. It may also hang up, but it is an error if this side cuts the body short.
func (c *connection) finishWriting(ctx context.Context, status int) (bool, error) {
	refused := status >= 400
	if refused && len(c.written) == 0 {
		return false, nil
	}
	err := <-c.written
	if err != nil && !refused && isOver(ctx) {
		return false, err
	}
	return err == nil, nil
}

// isOver also looks at the clock, since a socket can notice the deadline before its context does.
func isOver(ctx context.Context) bool {
	deadline, has := ctx.Deadline()
	return ctx.Err() != nil || has && !time.Now().Before(deadline)
}

// answerBody frees its connection when it is closed. Unlike net/http's, it does not first read on to an end that may never come.
type answerBody struct {
	conn            *connection
	from            io.Reader
	stopWatching    func() bool
	reusable, ended bool
}

func (b *answerBody) Read(into []byte) (int, error) {
	n, err := b.from.Read(into)
	b.ended = errors.Is(err, io.EOF)
	return n, err
}

// Close does nothing if the request's context has closed the connection, or if it was called before.
func (b *answerBody) Close() error {
	switch {
	case !b.stopWatching():
	case b.reusable && b.ended:
		b.conn.pool.keep(b.conn)
	default:
		b.conn.close()
	}
	return nil
}
