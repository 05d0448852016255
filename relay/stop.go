package relay

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// finishTimeout bounds recording the last outcomes, and then acknowledging them.
const finishTimeout = 4 * time.Second

// Stop stops intake, lets open requests finish until ctx ends, and records them.
// Close the broker after it, and then the store.
func (r *Relay) Stop(ctx context.Context) error {
	r.stopIntake()
	worked := waited(&r.working)
	r.awaitAttempts(ctx, worked)
	r.cutOff(errors.New("the node stopped"))
	defer r.caller.Close()

	finish, cancel := context.WithTimeout(context.Background(), finishTimeout)
	defer cancel()
	context.AfterFunc(finish, r.end)
	<-worked
	// A reader ends once all of its messages are recorded and acknowledged. With the
	// database away that never happens, and closing the broker ends it.
	select {
	case <-waited(&r.reading):
	case <-finish.Done():
	}
	flushed := r.recorders.flush(finish)
	r.end()
	r.background.Wait()
	if !flushed {
		return errors.New("the last outcomes could not be recorded, so those deliveries will be repeated")
	}
	return nil
}

// stopIntake ends the readers, and moves to the backlog what has not started.
func (r *Relay) stopIntake() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopping = true
	for _, reader := range r.readers {
		reader.leave()
	}
	r.eachLane(func(l *lane) {
		l.evictAll(model.ReasonBusy)
		l.timer.Stop()
	})
}

// awaitAttempts keeps the leases of open requests alive, since the periodic jobs may have stopped.
func (r *Relay) awaitAttempts(ctx context.Context, worked <-chan struct{}) {
	for {
		select {
		case <-worked:
			return
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
			if err := r.renewLeases(ctx); err != nil && ctx.Err() == nil {
				r.log.Warn("cannot renew leases while stopping", "error", err)
			}
		}
	}
}

func waited(group *sync.WaitGroup) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	return done
}
