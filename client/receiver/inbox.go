package receiver

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// InboxOptions are an inbox's settings. A zero value means the default.
type InboxOptions struct {
	// Table defaults to jmsg_inbox.
	Table string
	// Consumer tells apart handlers that share a table, and that may each get the same message. It has up to 100 bytes.
	Consumer string
}

// Inbox has a message handled once, though it may be delivered more often. It inserts the message's ID in the handler's own
// MySQL transaction, so either both commit or neither does. It is safe for concurrent use, also by several processes.
type Inbox struct {
	db      *sql.DB
	options InboxOptions
}

// TxFunc is a Func that makes its changes in tx. It neither commits nor rolls back, and returns the error of any statement.
type TxFunc func(ctx context.Context, tx *sql.Tx, d Delivery) error

const (
	maxConsumerBytes = 100
	prunedAtOnce     = 1000
)

var tableName = regexp.MustCompile(`^\w{1,64}$`)

// NewInbox checks the options. It does no I/O.
func NewInbox(db *sql.DB, options InboxOptions) (*Inbox, error) {
	options.Table, options.Consumer = cmp.Or(model.Trim(options.Table), "jmsg_inbox"), model.Trim(options.Consumer)
	switch {
	case db == nil:
		return nil, errors.New("receiver: the database is nil")
	case !tableName.MatchString(options.Table):
		return nil, fmt.Errorf("receiver: Table %.80q must be up to 64 letters, digits and underscores", options.Table)
	case len(options.Consumer) > maxConsumerBytes:
		return nil, fmt.Errorf("receiver: Consumer has %d bytes, and the limit is %d", len(options.Consumer), maxConsumerBytes)
	}
	return &Inbox{db, options}, nil
}

// Schema is the statement that creates the table, for the application's own migrations.
func (in *Inbox) Schema() string {
	return in.sql(`CREATE TABLE IF NOT EXISTS {table} (
  consumer VARBINARY(100) NOT NULL DEFAULT '',
  id VARBINARY(36) NOT NULL,
  replay INT NOT NULL DEFAULT 0,
  handled_at DATETIME NOT NULL DEFAULT (UTC_TIMESTAMP()),
  PRIMARY KEY (consumer, id, replay),
  KEY by_age (consumer, handled_at)
) ENGINE=InnoDB`)
}

// CreateTable runs Schema.
func (in *Inbox) CreateTable(ctx context.Context) error {
	if _, err := in.db.ExecContext(ctx, in.Schema()); err != nil {
		return fmt.Errorf("creating %s: %w", in.options.Table, err)
	}
	return nil
}

// Once makes a Func that calls handle in a transaction, and commits if that returns nil.
// A repeat of a delivery that was committed succeeds without a call. Each replay runs once more.
func (in *Inbox) Once(handle TxFunc) Func {
	if handle == nil {
		return nil
	}
	return func(ctx context.Context, d Delivery) error {
		tx, err := in.db.BeginTx(ctx, nil)
		if err != nil {
			return fmt.Errorf("beginning the inbox's transaction: %w", err)
		}
		defer func() { _ = tx.Rollback() }() // does nothing after the commit
		if first, err := in.Add(ctx, tx, d); err != nil || !first {
			return err
		}
		if err := handle(ctx, tx, d); err != nil {
			return err
		}
		if err := tx.Commit(); err != nil {
			return fmt.Errorf("committing the inbox's transaction: %w", err)
		}
		return nil
	}
}

// Execer runs a statement. A *sql.Tx is one, and so is tx.Statement.ConnPool in a gorm transaction.
type Execer interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// Add notes a delivery in a transaction of the caller's, such as one for a whole batch, and reports whether it is new.
// If another open transaction has added it, Add waits for the end of that.
func (in *Inbox) Add(ctx context.Context, tx Execer, d Delivery) (first bool, err error) {
	id, err := model.ParseID(d.ID)
	if err != nil {
		return false, GiveUp(err)
	}
	// Every value fits, so IGNORE hides only a duplicate. ON DUPLICATE KEY would count a repeat as a row under clientFoundRows.
	added, err := in.exec(ctx, tx, "INSERT IGNORE INTO {table} (consumer, id, replay) VALUES (?, ?, ?)", []byte(in.options.Consumer), id.String(), d.Replay)
	if err != nil {
		return false, fmt.Errorf("writing to %s: %w", in.options.Table, err)
	}
	return added == 1, nil
}

// Prune forgets this consumer's messages that were handled longer ago than age, and returns how many.
// A repeat of one of them would be handled again.
func (in *Inbox) Prune(ctx context.Context, age time.Duration) (pruned int64, err error) {
	if age < time.Minute {
		return 0, fmt.Errorf("receiver: the age is %v; it must be at least a minute, as in 30*24*time.Hour", age)
	}
	for {
		count, err := in.exec(ctx, in.db, "DELETE FROM {table} WHERE consumer = ? AND handled_at < UTC_TIMESTAMP() - INTERVAL ? SECOND ORDER BY handled_at LIMIT ?",
			[]byte(in.options.Consumer), int64(age.Seconds()), prunedAtOnce)
		if err != nil {
			return pruned, fmt.Errorf("pruning %s: %w", in.options.Table, err)
		}
		if pruned += count; count < prunedAtOnce {
			return pruned, nil
		}
	}
}

func (in *Inbox) exec(ctx context.Context, on Execer, statement string, args ...any) (affected int64, err error) {
	result, err := on.ExecContext(ctx, in.sql(statement), args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (in *Inbox) sql(statement string) string {
	return strings.ReplaceAll(statement, "{table}", "`"+in.options.Table+"`")
}
