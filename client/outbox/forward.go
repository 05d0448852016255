package outbox

import (
	"context"
	"database/sql"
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
	var (
		rounds  turns
		failing bool
	)
	for upTo := rounds.next(0); ; {
		sent, putOff, err := o.round(ctx, db, c, upTo)
		if o.progress.note(sent, putOff, err); ctx.Err() != nil {
			return
		}
		switch {
		case err != nil && !failing:
			o.options.Logger.Error("jmsg: the outbox is not being forwarded", "error", err)
		case err == nil && failing:
			o.options.Logger.Info("jmsg: the outbox is being forwarded again")
		}
		var wait time.Duration
		if failing = err != nil; failing {
			wait = max(troublePause, o.options.PollInterval)
		} else if sent+putOff == 0 {
			wait = o.options.PollInterval
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
			upTo = rounds.next(putOff)
		}
	}
}

// ForwardOnce takes up to 100 rows, and returns how many it has sent or put off.
func (o *Outbox) ForwardOnce(ctx context.Context, db *sql.DB, c *client.Client) (handled int, err error) {
	sent, putOff, err := o.round(ctx, db, c, allRetries)
	o.progress.note(sent, putOff, err)
	return sent + putOff, err
}

func (o *Outbox) round(ctx context.Context, db *sql.DB, c *client.Client, upTo cutoff) (sent, putOff int, err error) {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	// This level takes no gap locks, which would hold up the application's writes.
	tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return 0, 0, fmt.Errorf("reading %s: %w", o.options.Table, err)
	}
	defer func() { _ = tx.Rollback() }() // does nothing after the commit
	rows, err := o.claim(ctx, tx, upTo)
	if err != nil {
		return 0, 0, fmt.Errorf("reading %s: %w", o.options.Table, err)
	}
	outage := send(ctx, c, rows)
	if sent, putOff, err = o.settle(ctx, tx, rows); err == nil {
		err = tx.Commit()
	}
	if err != nil {
		return 0, 0, fmt.Errorf("updating %s: %w", o.options.Table, err)
	}
	return sent, putOff, outage
}

// settle deletes the rows that were sent, and writes into the others why they were not.
func (o *Outbox) settle(ctx context.Context, tx *sql.Tx, rows []*row) (sent, putOff int, err error) {
	var done []*row
	for _, r := range rows {
		switch {
		case r.sent:
			done = append(done, r)
		case isOutage(r.err):
			err = o.noteOutage(ctx, tx, r)
		case r.err != nil:
			err = o.putOff(ctx, tx, r)
			putOff++
		}
		if err != nil {
			return 0, 0, err
		}
	}
	if len(done) > 0 {
		// The join looks up each row. For IN, whatever the hint, the server may scan a small table, and wait for rows that others hold.
		_, err = tx.ExecContext(ctx, o.sql("DELETE {table} FROM (SELECT "+joinIDs(done, " AS sent_id UNION ALL SELECT ")+
			" AS sent_id) AS sent_rows STRAIGHT_JOIN {table} FORCE INDEX (PRIMARY) ON id = sent_id"))
	}
	return len(done), putOff, err
}

func (o *Outbox) putOff(ctx context.Context, tx *sql.Tx, r *row) error {
	if r.reason() != string(r.lastError) {
		o.options.Logger.Error("jmsg: a message stays in the outbox, and is tried again", "row", r.id, "error", r.err)
	}
	_, err := tx.ExecContext(ctx,
		o.sql("UPDATE {table} SET retry_at = UTC_TIMESTAMP(6) + INTERVAL ? MICROSECOND, last_error = ?, refused = ? WHERE id = ?"),
		o.options.RetryInterval.Microseconds(), []byte(r.reason()), r.holdsItsKey(), r.id)
	return err
}

// noteOutage leaves the row due.
func (o *Outbox) noteOutage(ctx context.Context, tx *sql.Tx, r *row) error {
	if r.reason() == string(r.lastError) {
		return nil
	}
	_, err := tx.ExecContext(ctx, o.sql("UPDATE {table} SET retry_at = NULL, last_error = ? WHERE id = ?"), []byte(r.reason()), r.id)
	return err
}

// reason fits last_error.
func (r *row) reason() string { return model.Clip(r.err.Error(), 1000) }
