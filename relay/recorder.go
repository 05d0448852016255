package relay

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// maxBatchBytes is well within what one statement may hold.
	maxBatchBytes = 2 << 20
	// maxPending is the length of a recorder's line at which intake and claims wait.
	maxPending      = 2000
	storeRetryPause = 250 * time.Millisecond
	// recordLinger is how long an entry that holds nothing up waits for others to share its commit.
	recordLinger = 10 * time.Millisecond
)

// entry is a message to record, or else a change to a backlog row.
type entry struct {
	hand   *hand
	change *model.Change
	// mayLinger says that no attempt waits for it, and no queue for its place in the prefetch.
	mayLinger bool
}

// size estimates the bytes that the entry adds to a batch.
func (e entry) size() int {
	const perRow = 300
	if e.hand == nil {
		return perRow + len(e.change.Delivery.Attempts)*model.MaxKeptResponseBytes
	}
	size := perRow + len(e.hand.Body) + len(e.hand.Meta)*perRow
	for i := range e.hand.record.Deliveries {
		size += perRow + len(e.hand.record.Deliveries[i].URL)
	}
	return size
}

// written is what came of a batch.
type written struct {
	hands []*hand
	due   []model.Due
	// refused says that the store will never take it.
	refused bool
}

// recorder writes entries in the order in which they came. A batch is whatever gathered
// while the last one was being written.
type recorder struct {
	store Store
	log   *slog.Logger
	after func(written)
	// wake tells of an entry, and hurry of one that must not linger.
	wake, hurry chan struct{}

	mu sync.Mutex
	// pending includes the batch that is being written.
	pending []entry
	failing bool
	// progress is closed, and replaced, after each batch.
	progress chan struct{}
}

func (r *Relay) startRecorder() *recorder {
	rc := &recorder{
		store: r.store, log: r.log, after: r.recorded,
		wake: make(chan struct{}, 1), hurry: make(chan struct{}, 1), progress: make(chan struct{}),
	}
	r.background.Go(func() { rc.run(r.life) })
	return rc
}

func (rc *recorder) add(e entry) {
	rc.mu.Lock()
	rc.pending = append(rc.pending, e)
	rc.mu.Unlock()
	waits.Wake(rc.wake)
	if !e.mayLinger {
		waits.Wake(rc.hurry)
	}
}

// recorders write side by side: one the messages, and the other the changes to rows that are committed.
type recorders struct{ messages, changes *recorder }

// awaitRoom waits until the store keeps up. It reports false if ctx ended first.
func (rs recorders) awaitRoom(ctx context.Context) bool {
	return rs.await(ctx, func(rc *recorder) bool { return !rc.failing && len(rc.pending) < maxPending })
}

// flush waits until all is written. It reports false if ctx ended first.
func (rs recorders) flush(ctx context.Context) bool {
	return rs.await(ctx, func(rc *recorder) bool { return len(rc.pending) == 0 })
}

// await takes the messages first, since writing one can lead to a change.
func (rs recorders) await(ctx context.Context, ready func(*recorder) bool) bool {
	return rs.messages.await(ctx, ready) && rs.changes.await(ctx, ready)
}

func (rc *recorder) await(ctx context.Context, ready func(*recorder) bool) bool {
	for {
		rc.mu.Lock()
		done, progress := ready(rc), rc.progress
		rc.mu.Unlock()
		if done {
			return true
		}
		select {
		case <-progress:
		case <-ctx.Done():
			return false
		}
	}
}

func (rc *recorder) run(ctx context.Context) {
	for {
		select {
		case <-rc.wake:
		case <-ctx.Done():
			return
		}
		select {
		case <-rc.hurry:
		case <-time.After(recordLinger):
		}
		for batch := rc.nextBatch(); len(batch) > 0; batch = rc.nextBatch() {
			if !rc.write(ctx, batch) {
				return
			}
			rc.drop(len(batch))
		}
	}
}

func (rc *recorder) drop(written int) {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	rc.pending, rc.failing = slices.Delete(rc.pending, 0, written), false
	close(rc.progress)
	rc.progress = make(chan struct{})
}

func (rc *recorder) nextBatch() []entry {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	size := 0
	batch := rc.pending[:roundDown(len(rc.pending))]
	for i, e := range batch {
		if size += e.size(); i > 0 && size > maxBatchBytes {
			return batch[:i]
		}
	}
	return batch
}

func roundDown(entries int) int {
	for _, round := range model.RoundBatches {
		if entries >= round {
			return round
		}
	}
	return entries
}

// write tries until the store takes the entries or refuses them. It reports false if ctx ended first.
func (rc *recorder) write(ctx context.Context, entries []entry) bool {
	batch, hands := assemble(entries)
	for {
		due, err := rc.store.Write(ctx, batch)
		refused := errors.Is(err, model.ErrInvalid)
		if refused && len(entries) > 1 {
			// One bad value must not hold up the rest.
			return rc.write(ctx, entries[:len(entries)/2]) && rc.write(ctx, entries[len(entries)/2:])
		}
		if refused {
			rc.log.Error("a message or an outcome cannot be recorded, so it stays in the broker or the backlog", "error", err)
		}
		if err == nil || refused {
			rc.after(written{hands: hands, due: due, refused: refused})
			return true
		}
		if ctx.Err() == nil && !rc.setFailing() {
			rc.log.Warn("cannot record; deliveries wait, and outcomes are kept in memory", "error", err)
		}
		if !waits.Pause(ctx, storeRetryPause) {
			return false
		}
	}
}

func (rc *recorder) setFailing() (already bool) {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	already, rc.failing = rc.failing, true
	return already
}

func assemble(entries []entry) (batch model.Batch, hands []*hand) {
	for _, e := range entries {
		if e.hand != nil {
			batch.Records, hands = append(batch.Records, &e.hand.record), append(hands, e.hand)
		} else {
			batch.Changes = append(batch.Changes, *e.change)
		}
	}
	return batch, hands
}
