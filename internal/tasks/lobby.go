package tasks

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// lookEvery bounds how long a task waits that was queued on another node, or whose retry has come due.
	lookEvery  = 400 * time.Millisecond
	maxWaiters = 5000
)

// lobby holds the claims that wait. One query looks for tasks for all of them, and calls one claim for each task.
type lobby struct {
	// ready is store.Tasks.Ready.
	ready func(ctx context.Context, missions []string) ([]string, error)
	// news cuts the time to the next look short.
	news chan struct{}
	// open ends when the node stops.
	open  context.Context
	close context.CancelFunc

	mu sync.Mutex
	// waiters are in the order of their arrival.
	waiters []*waiter
	looking bool
}

type waiter struct {
	missions []string
	called   chan struct{}
}

func newLobby(ready func(context.Context, []string) ([]string, error)) *lobby {
	l := &lobby{ready: ready, news: make(chan struct{}, 1)}
	l.open, l.close = context.WithCancel(context.Background())
	return l
}

// announce says that a task has been queued.
func (l *lobby) announce() { waits.Wake(l.news) }

// wait reports whether a task of one of the missions was seen before ctx ended. Another claim may get it first.
func (l *lobby) wait(ctx context.Context, missions []string) (bool, error) {
	if ctx.Err() != nil {
		return false, nil
	}
	w := &waiter{missions: missions, called: make(chan struct{})}
	if err := l.enter(w); err != nil {
		return false, err
	}
	select {
	case <-w.called:
		return true, nil
	case <-ctx.Done():
	case <-l.open.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiters = slices.DeleteFunc(l.waiters, func(other *waiter) bool { return other == w })
	return false, nil
}

func (l *lobby) enter(w *waiter) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiters) >= maxWaiters {
		return model.Errorf(model.CodeUnavailable, "%d claims wait on this node already, which is the limit", maxWaiters)
	}
	if l.waiters = append(l.waiters, w); !l.looking {
		l.looking = true
		go l.look()
	}
	return nil
}

// look runs for as long as a claim waits.
func (l *lobby) look() {
	for {
		select {
		case <-l.news:
		case <-time.After(lookEvery):
		}
		missions := l.wantedOrStop()
		if len(missions) == 0 {
			return
		}
		ready, _ := l.ready(l.open, missions) // each worker's next claim meets the trouble, and is told of it
		l.call(ready)
	}
}

func (l *lobby) wantedOrStop() (missions []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range l.waiters {
		missions = append(missions, w.missions...)
	}
	l.looking = len(missions) > 0
	slices.Sort(missions)
	return slices.Compact(missions)
}

func (l *lobby) call(ready []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, mission := range ready {
		if at := slices.IndexFunc(l.waiters, func(w *waiter) bool { return slices.Contains(w.missions, mission) }); at >= 0 {
			close(l.waiters[at].called)
			l.waiters = slices.Delete(l.waiters, at, at+1)
		}
	}
}
