package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/model"
)

// CancelResult says what a cancel found. All is zero if nothing of the message was left to cancel.
type CancelResult struct {
	// Cancelled counts the deliveries that were waiting.
	Cancelled int
	// Running counts those that are being sent. They go on, and are retried if they fail.
	Running int
	// HoldsUntil is set if no node has recorded the message yet. One that is read by then is recorded as cancelled.
	HoldsUntil time.Time
	// MaybeSent says that a node has just read that message, so that its first attempts may go out.
	MaybeSent bool
}

// Cancel cancels the message with this name and IdempotencyKey, even if that is still in a queue
// or a spool. It needs a client with the URLs of nodes. It is not spooled, and is safe to repeat.
func (c *Client) Cancel(ctx context.Context, name, idempotencyKey string) (CancelResult, error) {
	n, overHTTP := c.transport.(*nodes)
	switch {
	case !overHTTP:
		return CancelResult{}, model.Errorf(model.CodeInvalid, "the broker takes no cancel; use a client with a node's http:// URL")
	case n.closing.Err() != nil:
		return CancelResult{}, model.Errorf(model.CodeClosed, "the client is closed")
	case model.Trim(idempotencyKey) == "":
		return CancelResult{}, model.Errorf(model.CodeInvalid, "a cancel needs the message's idempotency key")
	}
	if err := (Message{Name: name, IdempotencyKey: idempotencyKey}).Check(); err != nil {
		return CancelResult{}, err
	}
	return n.cancel(ctx, model.CancelRequest{Selection: model.Selection{Name: name}, Key: &idempotencyKey})
}

func (n *nodes) cancel(ctx context.Context, asked model.CancelRequest) (result CancelResult, err error) {
	body, err := json.Marshal(asked)
	if err != nil {
		return result, err
	}
	err = n.onAnyNode(ctx, func(ctx context.Context, node *url.URL) error {
		target := node.JoinPath("v1", "cancel")
		answer, err := n.request(ctx, http.MethodPost, target, body)
		if err != nil {
			return err
		}
		done := model.CancelResult{Cancelled: -1} // which a node's answer always replaces
		if json.Unmarshal(answer, &done) != nil || done.Cancelled < 0 {
			return publish.Unavailable("%s does not answer like a jmsg node", target)
		}
		result = CancelResult(done)
		return nil
	})
	return result, err
}
