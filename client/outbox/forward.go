package outbox

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/jmsg-relay/jmsg/client"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// roundTimeout bounds how long a forwarder holds rows.
	roundTimeout = time.Minute
	troublePause = time.Second
)

// Forward sends committed messages and deletes their rows, until ctx ends. It logs trouble and
// keeps trying. Any number of forwarders may work on one table, in any number of processes.
// Give it a client without a spool: the table is the safer place to wait.
func (o *Outbox) Forward(ctx context.Context, db *sql.DB, c *client.Client) {
	failing := false
	for {
		handled, err := o.ForwardOnce(ctx, db, c)
		if ctx.Err() != nil {
			return
		}
		if err != nil && !failing {
			o.options.Logger.Error("jmsg: the outbox is not being forwarded", "error", err)
		}
		var wait time.Duration
		if failing = err != nil; failing {
			wait = max(troublePause, o.options.PollInterval)
		} else if handled == 0 {
			wait = o.options.PollInterval
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

// ForwardOnce takes up to 100 rows, and returns how many it has sent or put off.
func (o *Outbox) ForwardOnce(ctx context.Context, db *sql.DB, c *client.Client) (handled int, err error) {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	// This level takes no gap locks, which would hold up the application's writes.
	tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return 0, fmt.Errorf("reading %s: %w", o.options.Table, err)
	}
	defer func() { _ = tx.Rollback() }() // does nothing after the commit
	rows, err := o.claim(ctx, tx)
	if err != nil {
		return 0, fmt.Errorf("reading %s: %w", o.options.Table, err)
	}
	send(ctx, c, rows)
	var outage error
	for _, r := range rows {
		if isOutage(r.err) {
			outage = r.err
		} else {
			handled++
		}
	}
	if err = o.settle(ctx, tx, rows); err == nil {
		err = tx.Commit()
	}
	if err != nil {
		return 0, fmt.Errorf("updating %s: %w", o.options.Table, err)
	}
	return handled, outage
}

// send sets the error of each row that it could read.
func send(ctx context.Context, c *client.Client, rows []*row) {
	var (
		readable []*row
		messages []client.Message
	)
	for _, r := range rows {
		if r.err == nil {
			readable, messages = append(readable, r), append(messages, r.message)
		}
	}
	results, _ := c.SendBatch(ctx, messages) // the results hold every error
	for i, result := range results {
		readable[i].err = result.Err
	}
}

// isOutage reports whether an error concerns every row, and not this one.
func isOutage(err error) bool {
	return errors.Is(err, client.ErrUnavailable) && !errors.Is(err, client.ErrRefused) ||
		errors.Is(err, client.ErrSpoolFull) || errors.Is(err, client.ErrClosed)
}

// settle goes row by row: a statement for many may scan the table, and wait for rows that others hold.
func (o *Outbox) settle(ctx context.Context, tx *sql.Tx, rows []*row) (err error) {
	for _, r := range rows {
		switch {
		case r.err == nil:
			_, err = tx.ExecContext(ctx, o.sql(fmt.Sprintf("DELETE FROM {table} WHERE id = %d", r.id)))
		case !isOutage(r.err):
			if !r.failedBefore {
				o.options.Logger.Error("jmsg: a message stays in the outbox, and is tried again", "row", r.id, "error", r.err)
			}
			_, err = tx.ExecContext(ctx,
				o.sql("UPDATE {table} SET retry_at = UTC_TIMESTAMP(6) + INTERVAL ? MICROSECOND, last_error = ?, refused = ? WHERE id = ?"),
				o.options.RetryInterval.Microseconds(), []byte(model.Clip(r.err.Error(), 1000)), errors.Is(r.err, client.ErrRefused), r.id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
