package relay

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// A batch ends at so many entries or bytes, well within what one statement may hold.
	maxBatchEntries = 1000
	maxBatchBytes   = 2 << 20
	// maxPending is the length of the recorder's line at which intake and claims wait.
	maxPending      = 2 * maxBatchEntries
	storeRetryPause = 250 * time.Millisecond
)

// entry is a message to record, or else a change to a backlog row.
type entry struct {
	hand   *hand
	change *model.Change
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
// while the last one was being written, so a lone entry waits for nothing.
type recorder struct {
	store Store
	log   *slog.Logger
	after func(written)
	wake  chan struct{}

	mu sync.Mutex
	// pending includes the batch that is being written.
	pending []entry
	failing bool
	// progress is closed, and replaced, after each batch.
	progress chan struct{}
}

func newRecorder(store Store, log *slog.Logger, after func(written)) *recorder {
	return &recorder{store: store, log: log, after: after, wake: make(chan struct{}, 1), progress: make(chan struct{})}
}

func (rc *recorder) add(e entry) {
	rc.mu.Lock()
	rc.pending = append(rc.pending, e)
	rc.mu.Unlock()
	signal(rc.wake)
}

// awaitRoom waits until the store keeps up. It reports false if ctx ended first.
func (rc *recorder) awaitRoom(ctx context.Context) bool {
	return rc.await(ctx, func() bool { return !rc.failing && len(rc.pending) < maxPending })
}

// flush waits until all is written. It reports false if ctx ended first.
func (rc *recorder) flush(ctx context.Context) bool {
	return rc.await(ctx, func() bool { return len(rc.pending) == 0 })
}

func (rc *recorder) await(ctx context.Context, ready func() bool) bool {
	for {
		rc.mu.Lock()
		done, progress := ready(), rc.progress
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
		batch := rc.nextBatch()
		if len(batch) == 0 {
			select {
			case <-rc.wake:
				continue
			case <-ctx.Done():
				return
			}
		}
		if !rc.write(ctx, batch) {
			return
		}
		rc.mu.Lock()
		rc.pending, rc.failing = slices.Delete(rc.pending, 0, len(batch)), false
		close(rc.progress)
		rc.progress = make(chan struct{})
		rc.mu.Unlock()
	}
}

func (rc *recorder) nextBatch() []entry {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	size := 0
	for i, e := range rc.pending {
		if size += e.size(); i == maxBatchEntries || i > 0 && size > maxBatchBytes {
			return rc.pending[:i]
		}
	}
	return rc.pending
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
		if !pause(ctx, storeRetryPause) {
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
