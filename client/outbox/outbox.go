// Package outbox sends a message if, and only if, a MySQL transaction commits. Write puts the
// message in a table inside the caller's transaction, as does a plain INSERT of name and body.
// Forward sends it from there.
package outbox

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/client"
	"github.com/jmsg-relay/jmsg/model"
)

// Options are an outbox's settings. A zero value means the default.
type Options struct {
	// Table defaults to jmsg_outbox.
	Table string
	// MaxMessageBytes should be the forwarding client's, so that Write refuses what it would. The default is 65,536.
	MaxMessageBytes int
	// PollInterval is how often an idle forwarder looks for rows. The default is 200 ms.
	PollInterval time.Duration
	// RetryInterval is the wait for a row that was turned down, as for an unknown name or a full queue. The default is 30 s.
	RetryInterval time.Duration
	// Logger defaults to slog.Default.
	Logger *slog.Logger
}

// Outbox is one table. It is safe for concurrent use.
type Outbox struct {
	options  Options
	progress *progress
}

// Execer runs a statement. A *sql.Tx is one, and so is tx.Statement.ConnPool in a gorm transaction.
type Execer interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

var tableName = regexp.MustCompile(`^\w{1,64}$`)

// New checks the options. It does no I/O.
func New(options Options) (*Outbox, error) {
	options.Table = cmp.Or(model.Trim(options.Table), "jmsg_outbox")
	options.MaxMessageBytes = cmp.Or(options.MaxMessageBytes, model.DefaultMaxMessageBytes)
	options.PollInterval = cmp.Or(options.PollInterval, 200*time.Millisecond)
	options.RetryInterval = cmp.Or(options.RetryInterval, 30*time.Second)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	if !tableName.MatchString(options.Table) {
		return nil, model.Errorf(model.CodeInvalid, "outbox: Table %.80q must be up to 64 letters, digits and underscores", options.Table)
	}
	if options.MaxMessageBytes < 0 || min(options.PollInterval, options.RetryInterval) < time.Millisecond {
		return nil, model.Errorf(model.CodeInvalid, "outbox: MaxMessageBytes must be positive, and the intervals at least 1ms")
	}
	return &Outbox{options, &progress{}}, nil
}

// headers is the JSON of the column with that name.
type headers struct {
	IdempotencyKey  string            `json:"idempotencyKey"`
	ContentType     string            `json:"contentType,omitempty"`
	ContentEncoding string            `json:"contentEncoding,omitempty"`
	DeliverAt       time.Time         `json:"deliverAt,omitzero"`
	Meta            map[string]string `json:"meta,omitempty"`
	TraceParent     string            `json:"traceparent,omitempty"`
	TraceState      string            `json:"tracestate,omitempty"`
}

// Write adds a message to the transaction, and returns the ID that it will have. A message without
// an idempotency key gets one, so that it is delivered once even if it is forwarded twice.
func (o *Outbox) Write(ctx context.Context, tx Execer, m client.Message) (id string, err error) {
	if len(m.Body) > o.options.MaxMessageBytes {
		return "", model.Errorf(model.CodeTooLarge, "the body has %d bytes, and the limit is %d", len(m.Body), o.options.MaxMessageBytes)
	}
	if err := m.Check(); err != nil {
		return "", err
	}
	key := cmp.Or(model.Trim(m.IdempotencyKey), "outbox-"+model.NewID().String())
	encoded, err := json.Marshal(headers{key, m.ContentType, m.ContentEncoding, m.DeliverAt, m.Meta, m.TraceParent, m.TraceState})
	if err != nil {
		return "", model.Errorf(model.CodeInvalid, "encoding the message: %v", err)
	}
	if m.Body == nil {
		m.Body = []byte{} // nil would be NULL
	}
	orderKey := model.Trim(m.OrderKey)
	if _, err := tx.ExecContext(ctx, o.sql("INSERT INTO {table} (name, order_key, headers, body) VALUES (?, ?, ?, ?)"),
		[]byte(model.NameKey(m.Name)), sql.Null[[]byte]{V: []byte(orderKey), Valid: orderKey != ""}, encoded, m.Body); err != nil {
		return "", fmt.Errorf("writing to %s: %w", o.options.Table, err)
	}
	return model.KeyedID(m.Name, key).String(), nil
}

func (o *Outbox) sql(statement string) string {
	return strings.ReplaceAll(statement, "{table}", "`"+o.options.Table+"`")
}
