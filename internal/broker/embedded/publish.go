package embedded

import (
	"bytes"
	"context"
	"maps"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

// batch is the messages of one PublishBatch, on their way to the writer.
type batch struct {
	messages []store.Queued
	written  chan error
}

// Publish appends a prepared message to the queue of its name, and returns once it is on disk. Its error
// matches model.ErrUnknownMessage if the message was not kept, and model.ErrUnavailable if it may have been.
func (b *Broker) Publish(ctx context.Context, m *model.Message) error {
	return b.PublishBatch(ctx, []*model.Message{m})[0]
}

// PublishBatch is Publish for many messages, in order and in one transaction, with a result for each.
func (b *Broker) PublishBatch(ctx context.Context, messages []*model.Message) []error {
	errs := make([]error, len(messages))
	var err error
	select {
	case err = <-b.submit(messages, errs):
	case <-ctx.Done():
		err = model.Errorf(model.CodeUnavailable, "the message was not written in time: %v", context.Cause(ctx))
	}
	for i := range errs {
		if errs[i] == nil {
			errs[i] = err
		}
	}
	return errs
}

// submit hands the writer the messages whose names are bound, and sets errs for the others.
func (b *Broker) submit(messages []*model.Message, errs []error) <-chan error {
	next := &batch{written: make(chan error, 1)}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		next.written <- errClosed
		return next.written
	}
	for i, m := range messages {
		q := b.bound[model.NameKey(m.Name)]
		if q == nil {
			errs[i] = model.Errorf(model.CodeUnknownMessage, "no queue takes the message name %q: add it to %s", m.Name, model.TableMessages)
			continue
		}
		q.arriving++
		// The writer may outlast the call, after which the message is the caller's again.
		kept := *m
		kept.Body, kept.Meta = bytes.Clone(m.Body), maps.Clone(m.Meta)
		next.messages = append(next.messages, store.Queued{Queue: q.name, Message: &kept})
	}
	if len(next.messages) == 0 {
		next.written <- nil
		return next.written
	}
	b.batches = append(b.batches, next)
	waits.Wake(b.wake)
	return next.written
}
