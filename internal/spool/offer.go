package spool

import (
	"context"
	"errors"

	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/model"
)

// offer gives messages to the transport. One that comes back, though a queue is expected for its name, counts as
// refused. So it holds up its order key under every name, where the transport would let other names pass. Nil expects none.
func (s *Sender) offer(ctx context.Context, messages []*model.Message, expected func(name string) bool) []error {
	send := func(round []*model.Message) (errs []error) {
		if len(round) == 1 {
			errs = []error{s.transport.Publish(ctx, round[0])}
		} else {
			errs = s.transport.PublishBatch(ctx, round)
		}
		for i, m := range round {
			if expected != nil && errors.Is(errs[i], model.ErrUnknownMessage) && expected(m.Name) {
				errs[i] = publish.Unavailable("%w: the broker has no queue for %q at the moment", publish.ErrRefused, m.Name)
			}
		}
		return errs
	}
	if expected != nil && namesShareAnOrderKey(messages) {
		return publish.InRounds(messages, send)
	}
	return send(messages)
}

func namesShareAnOrderKey(messages []*model.Message) bool {
	names := map[string]string{}
	for _, m := range messages {
		if m.OrderKey == "" {
			continue
		}
		if name, seen := names[m.OrderKey]; seen && name != m.Name {
			return true
		}
		names[m.OrderKey] = m.Name
	}
	return false
}
