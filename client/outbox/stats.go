package outbox

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Stats describe the forwarding of one Outbox value.
type Stats struct {
	// Sent counts the rows that were sent and deleted, and TurnedDown each time that one was put off.
	Sent, TurnedDown int64
	// Rounds counts the looks at the table.
	Rounds int64
	// Trouble says why the last round failed. It is empty if that reached the database, and wherever its rows had to go.
	Trouble string
}

type progress struct {
	mu    sync.Mutex
	stats Stats
}

func (p *progress) note(sent, putOff int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stats.Sent += int64(sent)
	p.stats.TurnedDown += int64(putOff)
	p.stats.Rounds++
	if p.stats.Trouble = ""; err != nil {
		p.stats.Trouble = err.Error()
	}
}

// Stats describes the forwarding since New.
func (o *Outbox) Stats() Stats {
	o.progress.mu.Lock()
	defer o.progress.mu.Unlock()
	return o.progress.stats
}

// Backlog describes what is in the table, whichever forwarder will send it.
type Backlog struct {
	// Rows counts all that are committed, and Failing those among them that have a last_error.
	Rows, Failing int64
	// Oldest is the age of the oldest row. It is not valid for a table from an older version, which lacks created_at.
	Oldest sql.Null[time.Duration]
}

// Backlog reads the whole table.
func (o *Outbox) Backlog(ctx context.Context, db *sql.DB) (b Backlog, err error) {
	present, err := o.columns(ctx, db)
	if err == nil {
		age := "NULL"
		if slices.Contains(present, "created_at") {
			age = "GREATEST(COALESCE(TIMESTAMPDIFF(MICROSECOND, MIN(created_at), UTC_TIMESTAMP(6)), 0), 0) * 1000"
		}
		err = db.QueryRowContext(ctx, o.sql("SELECT COUNT(*), COUNT(NULLIF(last_error, "+misread+")), "+age+" FROM {table}")).Scan(&b.Rows, &b.Failing, &b.Oldest)
	}
	if err != nil {
		return Backlog{}, fmt.Errorf("reading %s: %w", o.options.Table, err)
	}
	return b, nil
}
