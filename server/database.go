package server

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/internal/coalesce"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

// pingTimeout is how long the database may take to tell the time before it counts as away.
const pingTimeout = 4 * time.Second

// database knows whether the store can be used.
type database struct {
	store *store.Store
	// kind is "mysql" or "sqlite".
	kind       string
	mayMigrate bool
	booted     booted
	// fail stops the node.
	fail func(error)

	// check runs runCheck.
	check *coalesce.Job
	// reached follows whether the database answers, and writes whether it then takes a write.
	reached, writes *watch
	migrated        atomic.Bool
}

func (d *database) migrate(ctx context.Context) (err error) {
	if d.mayMigrate {
		err = d.store.Schema.Migrate(ctx)
	} else {
		err = d.store.Schema.Check(ctx)
	}
	d.migrated.Store(err == nil)
	return err
}

// runCheck keeps the clock in step, migrates the first time that it gets through, and tries a write.
func (d *database) runCheck(ctx context.Context) error {
	ping, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	err := d.store.SyncClock(ping)
	if err == nil && !d.migrated.Load() {
		err = d.migrate(ctx)
	}
	if err == nil {
		d.checkWrites(ctx)
	}
	switch {
	case errors.Is(err, store.ErrSchema):
		d.fail(err)
	case ctx.Err() == nil:
		d.reached.note(err)
	}
	return err
}

// checkWrites lets only a read-only database undo a success, since a try that waits behind other writes says nothing.
func (d *database) checkWrites(ctx context.Context) {
	try, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	err := d.store.CheckWritable(try)
	if ctx.Err() == nil && (errors.Is(err, store.ErrReadOnly) || !d.writes.succeeded()) {
		d.writes.note(err)
	}
}

// Database implements api.Node.
func (d *database) Database(ctx context.Context) error {
	if !d.migrated.Load() {
		d.booted.await(ctx)
	}
	if err := d.reached.err(); err != nil {
		return model.Errorf(model.CodeUnavailable, "the database is away: %v", err)
	}
	if !d.migrated.Load() {
		return errStarting
	}
	return nil
}

// up is false also before the database has first been reached.
func (d *database) up() bool { return d.migrated.Load() && d.reached.err() == nil }

// writable reports whether the database is known to take writes now. It asks nobody, and is false until a check has shown it.
func (d *database) writable() bool { return d.up() && d.writes.succeeded() }

// readOnly is also true of a database that is not up, because it lacks a migration and cannot take it.
func (d *database) readOnly() bool {
	return errors.Is(cmp.Or(d.reached.err(), d.writes.err()), store.ErrReadOnly)
}

// trouble is "read-only" or "away", or else empty.
func (d *database) trouble() string {
	switch {
	case d.readOnly():
		return "read-only"
	case d.reached.err() != nil:
		return "away"
	}
	return ""
}

func (d *database) status() model.BackEndStatus {
	status := d.reached.status(d.kind)
	if writes := d.writes.status(d.kind); status.Up && !writes.Up {
		status.Since, status.Error = writes.Since, writes.Error
	}
	status.ReadOnly = d.readOnly()
	return status
}

// report notes an outcome, unless it only follows from the database being away or read-only, which is logged once for all.
func (d *database) report(ctx context.Context, outcome *watch, err error) {
	if err == nil || d.up() && !errors.Is(err, store.ErrReadOnly) && d.check.Do(ctx, 0) == nil {
		outcome.note(err)
	}
}
