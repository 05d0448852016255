package journal

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/internal/recorder"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// prefetch lets small entries share a commit. The recorder bounds the bytes.
	prefetch = 256
	// idleAfter is how long an empty journal is still read.
	idleAfter = 3 * time.Second
	// leaseTerm gives the outcome of a request that was open when its message was journaled time to follow.
	leaseTerm = 20 * time.Second
)

// reader passes the entries to a recorder, and acknowledges each when all of it is written.
type reader struct {
	options  Options
	recorder *recorder.Recorder[*entry]
	// unwritten counts the entries that the recorder has.
	unwritten atomic.Int64

	mu sync.Mutex
	// leave is nil unless there is a subscription.
	leave  context.CancelFunc
	usedAt time.Time
	// trouble is why the last subscription failed, or an entry of this one cannot be read.
	trouble error
}

// entry belongs to the recorder's goroutine.
type entry struct {
	left    int
	dropped bool
	ack     func()
}

func newReader(options Options) *reader {
	r := &reader{options: options}
	r.recorder = recorder.New(recorder.Options[*entry]{
		Subject: "the journal's entries", Store: options.Store, LeaseTerm: leaseTerm, Done: r.recorded, Logger: options.Logger,
	})
	return r
}

// follow subscribes or leaves. An unreadable entry is kept out of the queue's depth, which holds back lapsed leases.
func (r *reader) follow(ctx context.Context, writable, hasEntries bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if hasEntries || r.unwritten.Load() > 0 || r.leave != nil && r.trouble != nil {
		r.usedAt = time.Now()
	}
	switch {
	case r.leave == nil && writable && hasEntries:
		ctx, r.leave = context.WithCancel(ctx)
		go r.subscribe(ctx)
	case r.leave == nil:
		r.trouble = nil
	case !writable || time.Since(r.usedAt) > idleAfter:
		r.leave()
	}
}

func (r *reader) subscribe(ctx context.Context) {
	returned := make(chan struct{})
	r.note(nil)
	err := r.options.Broker.Consume(ctx, source, prefetch, func(received model.Received) {
		if r.recorder.AwaitRoom(ctx, "") {
			r.take(received, returned)
		}
	})
	close(returned)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.leave()
	r.leave, r.trouble = nil, err
}

func (r *reader) take(received model.Received, returned <-chan struct{}) {
	batch, err := decode(received.Body)
	e := &entry{left: len(batch.Records) + len(batch.Changes), ack: received.Ack}
	switch {
	case err != nil && !errors.Is(err, errForeign):
		r.note(fmt.Errorf("an entry of the queue %s cannot be read, and stays there: %w", source.Name(), err))
		return
	case e.left == 0:
		r.options.Logger.Warn("a message in the journal's queue holds no batch, and is dropped", "bytes", len(received.Body))
		received.Ack()
		return
	}
	r.unwritten.Add(1)
	// With the message as its order, an outcome waits for a record that the store refuses.
	for _, record := range batch.Records {
		r.recorder.Add(recorder.Entry[*entry]{Owner: e, Record: record, Order: record.Message.ID, Returned: returned})
	}
	for i := range batch.Changes {
		r.recorder.Add(recorder.Entry[*entry]{Owner: e, Change: &batch.Changes[i], Order: batch.Changes[i].Delivery.MessageID, Returned: returned})
	}
}

func (r *reader) recorded(result recorder.Result[*entry]) {
	for _, e := range result.Dropped {
		e.dropped = true
	}
	for _, e := range append(result.Written, result.Dropped...) {
		if e.left--; e.left > 0 {
			continue
		}
		if r.unwritten.Add(-1); !e.dropped {
			e.ack()
		}
	}
}

func (r *reader) note(trouble error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trouble = trouble
}

func (r *reader) problems() (problems []string) {
	if problem := r.recorder.Problem(); problem != "" {
		problems = append(problems, problem)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.trouble != nil {
		problems = append(problems, r.trouble.Error())
	}
	return problems
}
