package rabbit

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/model"
)

// refusals has, by queue, the subscriptions that the broker turns away although it is there.
type refusals struct {
	mu      sync.Mutex
	byQueue map[string]refusal
}

type refusal struct {
	err error
	at  time.Time
}

// note takes the outcome of a try to subscribe.
func (r *refusals) note(source model.Source, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if errors.Is(err, publish.ErrConnectionLimit) || refusedWith(err, amqp.AccessRefused) {
		r.byQueue[source.Name()] = refusal{err, time.Now()}
	} else {
		delete(r.byQueue, source.Name())
	}
}

// Refusal says why the broker lets this node not read some queue, or is nil. Err does not know of that,
// since each subscription has a connection of its own.
func (b *Broker) Refusal() error {
	r := &b.refusals
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.byQueue, func(_ string, old refusal) bool { return time.Since(old.at) > publish.RefusalMemory })
	queues := slices.Sorted(maps.Keys(r.byQueue))
	switch len(queues) {
	case 0:
		return nil
	case 1:
		return describe(r.byQueue[queues[0]].err, "cannot read the queue %q", queues[0])
	}
	return describe(r.byQueue[queues[0]].err, "cannot read the queue %q and %d more", queues[0], len(queues)-1)
}
