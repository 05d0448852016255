// Package caller POSTs a message to a consumer, and says what the answer means.
package caller

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

const userAgent = "jmsg"

// bodyWait is how long the body of an answer may take, if its status has decided the attempt.
const bodyWait = time.Second

// Caller makes requests.
type Caller struct {
	pool   *pool
	tokens *tokens
}

// Options say how consumers are reached.
type Options struct {
	// Roots are the authorities to trust; nil means the system's.
	Roots *x509.CertPool
	// Certificate, if set, is asked at each handshake for the client's certificate.
	Certificate func() *tls.Certificate
	// Denied networks are never dialled.
	Denied []netip.Prefix
	// Proxy, if set, is the way to every host but loopback and those in NoProxy.
	Proxy   *url.URL
	NoProxy []string
}

// New returns a caller without connections.
func New(options Options) *Caller {
	p := newPool(options)
	return &Caller{pool: p, tokens: newTokens(p)}
}

// Close closes the kept connections. One that is in use is closed when its request ends.
func (c *Caller) Close() {
	c.tokens.end()
	c.pool.closeAll()
}

// CloseIdle closes the kept connections that are too old to be used again, and forgets such tokens.
func (c *Caller) CloseIdle() {
	c.tokens.forgetUnused()
	c.pool.closeOld()
}

// Post makes one attempt, which is cut off if ctx ends. It follows no redirect, and sends nothing after the call's deadline.
func (c *Caller) Post(ctx context.Context, call Call) Answer {
	attempt, cancel := context.WithDeadline(ctx, call.Deadline)
	defer cancel()
	request, err := call.request(punctual{attempt, call.Recheck})
	if err != nil {
		return failed(model.ReasonNoConnection, err.Error()).without(call.Consumer, nil)
	}
	response, sent, err := c.roundTrip(request, call.Consumer.OAuth)
	if err != nil {
		return broken(ctx, call, err).without(call.Consumer, sent)
	}
	defer response.Body.Close()
	return judge(ctx, call, response, cancel).without(call.Consumer, sent)
}

// judge reads an answer. It calls cancel to give up on a body that it does not need.
func judge(ctx context.Context, call Call, response *http.Response, cancel context.CancelFunc) Answer {
	successWhen := call.Consumer.SuccessWhen
	if call.Batch != nil {
		if isSuccess(response.StatusCode) {
			return judgeBatch(ctx, call, response)
		}
		successWhen = nil // a 409 may mean "I have it" of one message, but cannot speak for all
	}
	if successWhen == nil || !isSuccess(response.StatusCode) {
		if response.ContentLength != 0 {
			defer time.AfterFunc(bodyWait, cancel).Stop()
		}
		body, _ := readBody(response) // the status stands, whatever becomes of the body
		return judgeStatus(response, body, successWhen)
	}
	var a Answer
	body, err := readBody(response)
	if err == nil {
		a = judgeBody(response.StatusCode, body, successWhen)
	} else if !holdsWithoutBody(response.StatusCode, successWhen) {
		a = broken(ctx, call, err)
	}
	a.Status, a.Body = response.StatusCode, body
	return a
}

// roundTrip also returns the tokens that it sent.
func (c *Caller) roundTrip(request *http.Request, oauth *model.OAuth) (*http.Response, []*token, error) {
	if oauth != nil {
		return c.tokens.roundTrip(request, *oauth)
	}
	response, err := c.pool.RoundTrip(request)
	return response, nil, err
}
