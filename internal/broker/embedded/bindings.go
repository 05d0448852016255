package embedded

import (
	"context"

	"github.com/jmsg-relay/jmsg/model"
)

// Connect has nothing to dial, and the broker never loses a binding, so the generation stays the same.
func (b *Broker) Connect(context.Context) (generation int64, err error) { return 1, nil }

// DeclareQueue has nothing to do: a queue is its messages.
func (b *Broker) DeclareQueue(context.Context, model.Source) (created bool, err error) {
	return false, nil
}

// DeclareExchange has nothing to do: every message comes by its name.
func (b *Broker) DeclareExchange(context.Context, string) (created bool, err error) {
	return false, nil
}

// HasQueue reports whether a message is in the queue, or can still come. No operator can
// delete a queue here, so one that its names have left is gone once it is empty.
func (b *Broker) HasQueue(_ context.Context, source model.Source) (bool, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	q := b.queue(source)
	for _, target := range b.bound {
		if target == q {
			return true, nil
		}
	}
	return q.length+q.arriving > 0, nil
}

// Risks has none to name: no queue here has limits.
func (b *Broker) Risks(context.Context, model.Source) ([]string, error) { return nil, nil }

// Bind sends a name's messages to a queue, in place of the one that they went to.
func (b *Broker) Bind(_ context.Context, binding model.Binding) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if binding.IsEntry() {
		b.bound[binding.Key] = b.queue(binding.Source)
	}
	return nil
}

// Unbind removes a binding, if it exists.
func (b *Broker) Unbind(_ context.Context, binding model.Binding) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if binding.IsEntry() && b.bound[binding.Key] == b.queue(binding.Source) {
		delete(b.bound, binding.Key)
	}
	return nil
}

// Refusal is always nil: this broker turns no reader away.
func (b *Broker) Refusal() error { return nil }
