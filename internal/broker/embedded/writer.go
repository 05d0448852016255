package embedded

import (
	"context"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// maxRoundMessages and maxRoundBytes end a round's intake, so that it holds the store only briefly.
	maxRoundMessages = 2000
	maxRoundBytes    = 16 << 20
	// retryPause follows a round that failed.
	retryPause = 100 * time.Millisecond
)

// round is the work that gathered while the last one was written. Sends, acks and reads
// share its one sync, and no timer holds any of them back.
type round struct {
	store.QueueRound
	batches []*batch
	// acks counts each queue's entries in Remove.
	acks map[*queue]int
	// readers has the subscription of each entry in Reads.
	readers []*subscription
}

func (r *round) empty() bool {
	return len(r.Add)+len(r.Remove)+len(r.Marks)+len(r.Reads) == 0
}

// write is the one goroutine that touches the queues' rows.
func (b *Broker) write(ctx context.Context) {
	defer close(b.stopped)
	for {
		select {
		case <-b.wake:
		case <-b.closing:
			for b.runRound(ctx, true) {
			}
			b.refuseBatches()
			return
		}
		if b.runRound(ctx, true) {
			waits.Wake(b.wake)
		}
		if b.failedWithWorkLeft() {
			time.Sleep(retryPause)
			// On a full disk, a round that only deletes may still pass.
			b.runRound(ctx, false)
			waits.Wake(b.wake)
		}
	}
}

// runRound reports whether there was work, and it was done.
func (b *Broker) runRound(ctx context.Context, withSends bool) bool {
	r := b.gather(withSends)
	if r.empty() {
		return false
	}
	err := b.store.RunRound(ctx, r.QueueRound)
	if err != nil {
		err = model.Errorf(model.CodeUnavailable, "%v", err)
	}
	b.finish(r, err)
	return err == nil
}

func (b *Broker) failedWithWorkLeft() bool {
	b.mu.Lock()
	failed := b.failure != nil
	b.mu.Unlock()
	return failed && !b.gather(false).empty()
}

func (b *Broker) gather(withSends bool) *round {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := &round{acks: map[*queue]int{}}
	r.Marks = map[string]int64{}
	if withSends {
		b.gatherBatches(r)
	}
	for _, q := range b.queues {
		if len(q.acked) > 0 {
			r.Remove, r.acks[q] = append(r.Remove, q.acked...), len(q.acked)
		}
		if q.markStale {
			r.Marks[q.name] = q.mark
		}
		coming := withSends && q.arriving > 0
		if s := q.reader; s != nil && !s.leaving && !b.closed && s.held < s.prefetch && s.inboxBytes < maxInboxBytes && (coming || q.ready() > 0) {
			r.Reads = append(r.Reads, &store.QueueRead{Queue: q.name, After: s.read, Limit: s.prefetch - s.held, MaxBytes: maxInboxBytes - s.inboxBytes})
			r.readers = append(r.readers, s)
		}
	}
	return r
}

func (b *Broker) gatherBatches(r *round) {
	bytes := 0
	for len(r.batches) < len(b.batches) && len(r.Add) < maxRoundMessages && bytes < maxRoundBytes {
		next := b.batches[len(r.batches)]
		r.batches, r.Add = append(r.batches, next), append(r.Add, next.messages...)
		for _, queued := range next.messages {
			bytes += len(queued.Message.Body)
		}
	}
	b.batches = slices.Delete(b.batches, 0, len(r.batches))
}

// finish answers the senders. After a failure the acks, marks and reads are left for the next round.
func (b *Broker) finish(r *round, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failure = err
	b.answer(r.batches, err)
	if err != nil {
		return
	}
	for q, count := range r.acks {
		q.acked, q.length = slices.Delete(q.acked, 0, count), q.length-count
	}
	for name := range r.Marks {
		b.queues[name].markStale = false
	}
	for i, s := range r.readers {
		s.receive(r.Reads[i].Found)
	}
}

func (b *Broker) answer(batches []*batch, err error) {
	for _, batch := range batches {
		for _, queued := range batch.messages {
			q := b.queues[queued.Queue]
			q.arriving--
			if err == nil {
				q.length++
			}
		}
		batch.written <- err
	}
}

// refuseBatches answers the senders that a failure at the close left waiting.
func (b *Broker) refuseBatches() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.answer(b.batches, errClosed)
	b.batches = nil
}
