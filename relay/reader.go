package relay

import (
	"context"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

const resubscribePause = 500 * time.Millisecond

// reader keeps one source subscribed to, with one prefetch.
type reader struct {
	relay    *Relay
	source   model.Source
	queue    *queue
	prefetch int
	leave    context.CancelFunc
	left     chan struct{}
}

// startReader takes over from the source's previous reader, if there is one, once that has left.
func (r *Relay) startReader(source model.Source, q *queue, prefetch int, previous *reader) *reader {
	ctx, leave := context.WithCancel(r.life)
	started := &reader{relay: r, source: source, queue: q, prefetch: prefetch, leave: leave, left: make(chan struct{})}
	r.reading.Go(func() {
		defer close(started.left)
		if previous != nil {
			previous.leave()
			<-previous.left
		}
		started.run(ctx)
	})
	return started
}

func (rd *reader) run(ctx context.Context) {
	var lastWarning time.Time
	for ctx.Err() == nil {
		err := rd.subscribe(ctx)
		if err != nil && ctx.Err() == nil && time.Since(lastWarning) > time.Minute {
			rd.relay.log.Warn("cannot read a queue; trying again", "queue", rd.source.Name(), "error", err)
			lastWarning = time.Now()
		}
		waits.Pause(ctx, resubscribePause)
	}
}

// subscribe lasts for one subscription. What has not reached intake when that is lost
// is dropped, because the broker gives it out again.
func (rd *reader) subscribe(ctx context.Context) error {
	subscribed, lost := context.WithCancel(rd.relay.life)
	arrivals := make(chan model.Received, rd.prefetch)
	var intake sync.WaitGroup
	defer intake.Wait()
	defer lost()
	intake.Go(func() { rd.feedIntake(subscribed, arrivals) })
	return rd.relay.options.Broker.Consume(ctx, rd.source, rd.prefetch, func(received model.Received) {
		select {
		case arrivals <- received:
		case <-subscribed.Done():
		}
	})
}

// feedIntake passes on whatever has gathered, so that one lock and at most one reload serve it all.
func (rd *reader) feedIntake(ctx context.Context, arrivals <-chan model.Received) {
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-arrivals:
			if !rd.relay.recorders.awaitRoom(ctx) {
				return
			}
			hands := make([]*hand, 1+len(arrivals))
			hands[0] = &hand{Received: first, queue: rd.queue}
			for i := range hands[1:] {
				hands[i+1] = &hand{Received: <-arrivals, queue: rd.queue}
			}
			if !rd.relay.intake(ctx, hands) {
				return
			}
		}
	}
}
