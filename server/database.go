package server

import (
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
	check    *coalesce.Job
	reached  *watch
	migrated atomic.Bool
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

// runCheck migrates the first time that it gets through, and keeps the clock in step.
func (d *database) runCheck(ctx context.Context) error {
	ping, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	err := d.store.SyncClock(ping)
	if err == nil && !d.migrated.Load() {
		err = d.migrate(ctx)
	}
	switch {
	case errors.Is(err, store.ErrSchema):
		d.fail(err)
	case ctx.Err() == nil:
		d.reached.note(err)
	}
	return err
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

func (d *database) status() model.BackEndStatus { return d.reached.status(d.kind) }

// report notes an outcome, unless it only follows from the database being away, which is logged once for all.
func (d *database) report(ctx context.Context, outcome *watch, err error) {
	if err == nil || d.up() && d.check.Do(ctx, 0) == nil {
		outcome.note(err)
	}
}
