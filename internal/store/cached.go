package store

import (
	"context"
	"sync"
	"time"
)

const (
	// A value is used for costFactor times as long as it took to make, and at least for minFreshTime.
	costFactor   = 20
	minFreshTime = 250 * time.Millisecond
	// refreshWait is how long after its start a refresh is waited for.
	refreshWait = 200 * time.Millisecond
)

// cached holds a value that may take seconds to make. It is made again only when someone asks.
type cached[T any] struct {
	mu         sync.Mutex
	value      T
	err        error
	cost       time.Duration
	freshUntil time.Time
	running    *refresh
	closed     bool
}

type refresh struct {
	began  time.Time
	cancel context.CancelFunc
	done   chan struct{}
	// outdated says that the data changed while it ran.
	outdated bool
}

// get returns a fresh value if that is quick to make, and otherwise the last one, which at first is zero.
// The error is that of the latest try.
func (c *cached[T]) get(ctx context.Context, build func(context.Context) (T, error)) (T, error) {
	if r := c.refreshIfStale(ctx, build); r != nil {
		select {
		case <-r.done:
		case <-ctx.Done():
		case <-time.After(time.Until(r.began.Add(refreshWait))):
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.value, c.err
}

// refreshIfStale returns the refresh that is worth waiting for, if any.
func (c *cached[T]) refreshIfStale(ctx context.Context, build func(context.Context) (T, error)) *refresh {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running == nil && !c.closed && !time.Now().Before(c.freshUntil) {
		// It outlives the request that started it.
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		c.running = &refresh{began: time.Now(), cancel: cancel, done: make(chan struct{})}
		go c.run(ctx, c.running, build)
	}
	if c.cost > refreshWait {
		return nil
	}
	return c.running
}

func (c *cached[T]) run(ctx context.Context, r *refresh, build func(context.Context) (T, error)) {
	defer close(r.done)
	defer r.cancel()
	value, err := build(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	// The time that a failure took, or a pause of the database, says nothing about the cost.
	fresh := minFreshTime
	if c.running, c.err = nil, err; err == nil {
		cost := time.Since(r.began)
		fresh = max(fresh, costFactor*min(cost, 2*c.cost+refreshWait))
		c.value, c.cost = value, cost
	}
	if !r.outdated {
		c.freshUntil = time.Now().Add(fresh)
	}
}

// forget has the next get make the value again.
func (c *cached[T]) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.freshUntil = time.Time{}
	if c.running != nil {
		c.running.outdated = true
	}
}

// close stops a refresh, and waits for it.
func (c *cached[T]) close() {
	c.mu.Lock()
	r := c.running
	c.closed = true
	c.mu.Unlock()
	if r != nil {
		r.cancel()
		<-r.done
	}
}
