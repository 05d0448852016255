package client

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/model"
)

// newKey stands in for a missing idempotency key. Every node derives the ID from it,
// so the client knows the ID beforehand, and a resent copy has the same.
func (n *nodes) newKey() string { return n.keyPrefix + model.NewID().String() }

// markSent reports whether this is the first request for all the messages.
func markSent(messages []*model.Message) (first bool) {
	first = true
	for _, m := range messages {
		first, m.Resent = first && !m.Resent, true
	}
	return first
}

func (n *nodes) Publish(ctx context.Context, m *model.Message) error {
	return n.PublishBatch(ctx, []*model.Message{m})[0]
}

// PublishBatch splits a batch that a node, or a proxy before it, finds too large.
func (n *nodes) PublishBatch(ctx context.Context, messages []*model.Message) []error {
	results, err := n.post(ctx, messages)
	if results != nil {
		return results
	}
	if !errors.Is(err, model.ErrTooLarge) || len(messages) == 1 {
		return slices.Repeat([]error{err}, len(messages))
	}
	half := len(messages) / 2
	results = n.PublishBatch(ctx, messages[:half])
	if i := slices.IndexFunc(results, publish.IsOutage); i >= 0 { // the rest must not overtake
		return append(results, slices.Repeat(results[i:i+1], len(messages)-half)...)
	}
	return append(results, n.publishAfter(ctx, messages[half:], refusedKeys(messages[:half], results))...)
}

func refusedKeys(messages []*model.Message, results []error) map[string]error {
	refused := map[string]error{}
	for i, m := range messages {
		if m.OrderKey != "" && errors.Is(results[i], publish.ErrRefused) {
			refused[m.OrderKey] = results[i]
		}
	}
	return refused
}

// publishAfter lets no message overtake a refused one of its order key.
func (n *nodes) publishAfter(ctx context.Context, messages []*model.Message, refused map[string]error) []error {
	free := slices.DeleteFunc(slices.Clone(messages), func(m *model.Message) bool { return refused[m.OrderKey] != nil })
	var sent []error
	if len(free) > 0 {
		sent = n.PublishBatch(ctx, free)
	}
	results := make([]error, len(messages))
	for i, m := range messages {
		if results[i] = refused[m.OrderKey]; results[i] == nil {
			results[i], sent = sent[0], sent[1:]
		}
	}
	return results
}

// post returns a result for each message, or else one error for all.
func (n *nodes) post(ctx context.Context, messages []*model.Message) (results []error, err error) {
	body, err := json.Marshal(batchOf(messages))
	if err != nil {
		return nil, err
	}
	if len(body) > model.MaxBatchBytes {
		return nil, model.ErrTooLarge
	}
	err = n.onAnyNode(ctx, func(ctx context.Context, node *url.URL) error {
		target := node.JoinPath("v1", "send")
		request := n.request
		if markSent(messages) {
			request = n.firstRequest
		}
		answer, err := request(ctx, http.MethodPost, target, body)
		if err != nil {
			return err
		}
		var response model.BatchResponse
		if json.Unmarshal(answer, &response) != nil || len(response.Results) != len(messages) {
			return publish.Unavailable("%s does not answer like a jmsg node", target)
		}
		results = errorsOf(response.Results)
		if i := slices.IndexFunc(results, publish.IsOutage); i >= 0 {
			return results[i]
		}
		return nil
	})
	return results, err
}

func batchOf(messages []*model.Message) model.BatchRequest {
	batch := make([]model.BatchMessage, len(messages))
	for i, m := range messages {
		batch[i] = model.BatchMessage{
			Name: m.Name, BodyBase64: base64.StdEncoding.EncodeToString(m.Body),
			ContentType: m.ContentType, ContentEncoding: m.ContentEncoding,
			IdempotencyKey: cmp.Or(m.IdempotencyKey, "jmsg-"+m.ID.String()), OrderKey: m.OrderKey,
			Meta: m.Meta, TraceParent: m.TraceParent, TraceState: m.TraceState,
		}
		if m.DeliverAt.Unix() > 0 {
			batch[i].DeliverAt = m.DeliverAt.UTC().Format(time.RFC3339Nano)
		}
	}
	return model.BatchRequest{Messages: batch}
}

func errorsOf(results []model.SendResult) []error {
	errs := make([]error, len(results))
	for i, result := range results {
		switch result.Code {
		case model.CodeUnknownMessage, model.CodeTooLarge, model.CodeInvalid, model.CodeForbidden:
			errs[i] = &model.Error{Code: result.Code, Detail: result.Detail}
		default:
			if result.Refused {
				errs[i] = publish.Unavailable("the node %w the message: %.300q", publish.ErrRefused, result.Detail)
			} else if result.Status != model.SendQueued && result.Status != model.SendSpooled {
				errs[i] = publish.Unavailable("the node could not keep the message: %.300q", result.Detail)
			}
		}
	}
	return errs
}
