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

	"github.com/jmsg-relay/jmsg/internal/access"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	bodyWait = 5 * time.Second
	// The rest of a refused body is thrown away up to this size, for at most bodyWait.
	maxDiscardBytes = 64 << 20
)

// request is one call of a route.
type request struct {
	*gin.Context
	api    *API
	caller access.Caller
	// role is the least one that may call the route.
	role model.Role
	// ownersRead says that the names' owners were read afresh for this request.
	ownersRead bool
	// upload is nil until the body is read.
	upload *upload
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
	if length > int64(limit) {
		return nil, model.Errorf(model.CodeTooLarge, "the body has %d bytes, and the limit is %d", length, limit)
	}
	r.upload = &upload{all: &r.api.uploads, interrupt: r.interruptRead}
	body, err := r.upload.read(r.ctx(), r.Request.Body, int(length), limit+1)
	switch {
	case len(body) > limit:
		return nil, model.Errorf(model.CodeTooLarge, "the body has more than the limit of %d bytes", limit)
	case errors.Is(err, errNoRoom):
		return nil, err
	case errors.Is(err, errCutOff) && r.Request.ProtoMajor == 1:
		r.Header("Connection", "close") // it can be read no more, even if the last byte came just in time
	}
	r.bodyRead = true
	return body, readError(err)
}

func (r *request) interruptRead() {
	_ = http.NewResponseController(r.Writer).SetReadDeadline(time.Unix(1, 0)) // fails only on a closed connection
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

func readError(err error) error {
	switch {
	case err == nil, errors.Is(err, errCutOff):
		return err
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
