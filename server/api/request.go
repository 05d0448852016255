package api

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// A body of more than smallBodyBytes waits its turn, for at most bodyWait, so
	// that all such bodies together take no more than maxBodiesBytes.
	smallBodyBytes = 64 << 10
	maxBodiesBytes = 32 << 20
	bodyWait       = 5 * time.Second
	// The rest of a refused body is thrown away up to this size, for at most bodyWait.
	maxDiscardBytes = 64 << 20
)

// request is one call of a route.
type request struct {
	*gin.Context
	api    *API
	caller model.Token
	// held is this request's share of API.bodies.
	held int64
	// bodyRead says that the body was read to its end, or until it failed.
	bodyRead bool
}

func (r *request) ctx() context.Context { return r.Request.Context() }

// param returns a parameter of the path, decoded.
func (r *request) param(name string) string {
	value, _ := url.PathUnescape(r.Param(name)) // net/http has refused a path that does not decode
	return value
}

// reply answers with JSON.
func reply[T any](r *request, status int, body T) error {
	r.Writer.Header()["Content-Type"] = jsonType
	r.PureJSON(status, body)
	return nil
}

var jsonType = []string{"application/json"}

func (r *request) replyNothing() error {
	r.Status(http.StatusNoContent)
	return nil
}

// body reads at most limit bytes.
func (r *request) body(limit int) ([]byte, error) {
	length := r.Request.ContentLength
	switch {
	case length > int64(limit):
		return nil, model.Errorf(model.CodeTooLarge, "the body has %d bytes, and the limit is %d", length, limit)
	case length < 0:
		return r.chunkedBody(limit)
	case length > smallBodyBytes:
		if err := r.hold(length); err != nil {
			return nil, err
		}
	}
	body := make([]byte, length)
	_, err := io.ReadFull(r.Request.Body, body)
	r.bodyRead = true
	return body, readError(err)
}

func (r *request) chunkedBody(limit int) ([]byte, error) {
	source := io.LimitReader(r.Request.Body, int64(limit)+1)
	body, err := io.ReadAll(io.LimitReader(source, smallBodyBytes+1))
	if err == nil && len(body) > smallBodyBytes {
		if err := r.hold(int64(limit)); err != nil {
			return nil, err
		}
		var rest []byte
		rest, err = io.ReadAll(source)
		body = append(body, rest...)
	}
	if len(body) > limit {
		return nil, model.Errorf(model.CodeTooLarge, "the body has more than the limit of %d bytes", limit)
	}
	r.bodyRead = true
	return body, readError(err)
}

// leavesBodyUnread is false on HTTP/2, which can end one request without harm to its answer.
func (r *request) leavesBodyUnread() bool {
	return !r.bodyRead && r.Request.ContentLength != 0 && r.Request.ProtoMajor == 1
}

// discardBody sends the answer, and then lets the caller finish writing. Closing a connection
// with bytes unread resets it, and the caller would see a broken pipe in place of the answer.
func (r *request) discardBody() {
	r.Writer.Flush()
	if http.NewResponseController(r.Writer).SetReadDeadline(time.Now().Add(bodyWait)) == nil {
		_, _ = io.CopyN(io.Discard, r.Request.Body, maxDiscardBytes) // the connection closes whatever comes of it
	}
}

func (r *request) hold(bytes int64) error {
	ctx, cancel := context.WithTimeout(r.ctx(), bodyWait)
	defer cancel()
	if r.api.bodies.Acquire(ctx, bytes) != nil {
		return model.Errorf(model.CodeUnavailable, "too many large requests are open; send this one again")
	}
	r.held += bytes
	return nil
}

func readError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return statusError{http.StatusRequestTimeout, model.Errorf(model.CodeUnavailable, "the body did not arrive in time; send it again")}
	}
	return model.Errorf(model.CodeInvalid, "the body is cut short: %v", err)
}

// allowFor gives the answer longer than the server's usual timeout, and returns a context that ends with it.
func (r *request) allowFor(limit time.Duration) (context.Context, context.CancelFunc) {
	_ = http.NewResponseController(r.Writer).SetWriteDeadline(time.Now().Add(limit + bodyWait)) // fails only on a closed connection
	return context.WithTimeout(r.ctx(), limit)
}
