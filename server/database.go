package server

import (
	"context"
	"errors"
	"time"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// pingTimeout is how long the database may take to tell the time before it counts as away.
	pingTimeout = 4 * time.Second
	// bootWait bounds how long a request waits for the node's first try at its back ends.
	bootWait = 5 * time.Second
)

var errStarting = model.Errorf(model.CodeUnavailable, "the node is starting, and has not reached the database yet")

// boot does at once what the jobs would do within a second, and in the order that makes the node ready.
func (n *Node) boot() {
	defer close(n.booted)
	if n.databaseCheck.Do(n.life, 0) != nil || n.reload.Do(n.life, 0) != nil {
		n.restoreLastGood()
	} else {
		// The jobs repeat these two, and report their errors.
		_ = n.keyring.Refresh(n.life)
		_ = n.heartbeat(n.life)
	}
	n.declare(n.life)
}

// awaitBoot reports whether the node has booted, after a bounded wait.
func (n *Node) awaitBoot(ctx context.Context) bool {
	select {
	case <-n.booted:
		return true
	default:
	}
	select {
	case <-n.booted:
		return true
	case <-ctx.Done():
	case <-time.After(bootWait):
	}
	return false
}

func (n *Node) migrate(ctx context.Context) (err error) {
	if n.settings.Migrate {
		err = n.store.Migrate(ctx)
	} else {
		err = n.store.CheckSchema(ctx)
	}
	n.migrated.Store(err == nil)
	return err
}

// checkDatabase migrates the first time that it gets through, and keeps the clock in step.
func (n *Node) checkDatabase(ctx context.Context) error {
	ping, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	err := n.store.SyncClock(ping)
	if err == nil && !n.migrated.Load() {
		err = n.migrate(ctx)
	}
	switch {
	case errors.Is(err, store.ErrSchema):
		n.fail(err)
	case ctx.Err() == nil:
		n.database.note(err)
	}
	return err
}

// Database implements api.Node.
func (n *Node) Database(ctx context.Context) error {
	if !n.migrated.Load() {
		n.awaitBoot(ctx)
	}
	if err := n.database.err(); err != nil {
		return model.Errorf(model.CodeUnavailable, "the database is away: %v", err)
	}
	if !n.migrated.Load() {
		return errStarting
	}
	return nil
}

// databaseUp is false also before the database has first been reached.
func (n *Node) databaseUp() bool { return n.migrated.Load() && n.database.err() == nil }
