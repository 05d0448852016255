package outbox

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

// plainColumn is a column for rows that are written with plain SQL. A table from an older version lacks it.
type plainColumn struct {
	name, definition string
	// reading selects it in a form that depends on neither the session's time zone nor the DSN. The default is the name.
	reading string
}

// plainColumns are in the order in which scanRow reads them.
var plainColumns = []plainColumn{
	{name: "idempotency_key", definition: "VARBINARY(255) NULL"},
	{name: "content_type", definition: "VARBINARY(255) NULL"},
	{name: "content_encoding", definition: "VARBINARY(255) NULL"},
	{name: "deliver_at", definition: "TIMESTAMP(6) NULL", reading: "CAST(UNIX_TIMESTAMP(deliver_at) * 1000000 AS SIGNED)"},
	{name: "delay_seconds", definition: "DOUBLE NULL"},
	{name: "meta", definition: "BLOB NULL"},
	{name: "traceparent", definition: "BLOB NULL"},
	{name: "tracestate", definition: "BLOB NULL"},
	// With NOT NULL and this default, early versions of MySQL 8.0 refuse every later ALTER TABLE.
	{name: "created_at", definition: "DATETIME(6) NULL DEFAULT (UTC_TIMESTAMP(6))", reading: "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', created_at)"},
}

// Schema is the statement that creates the table, for the application's own migrations.
func (o *Outbox) Schema() string {
	var plain strings.Builder
	for _, column := range plainColumns {
		fmt.Fprintf(&plain, "  %s %s,\n", column.name, column.definition)
	}
	return o.sql(`CREATE TABLE IF NOT EXISTS {table} (
  id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
  name VARBINARY(255) NOT NULL,
  order_key VARBINARY(255) NULL,
  headers MEDIUMBLOB NULL,
  body MEDIUMBLOB NOT NULL,
  retry_at DATETIME(6) NULL,
  last_error VARBINARY(1000) NULL,
  refused BOOLEAN NOT NULL DEFAULT FALSE,
` + plain.String() + `  KEY by_order_key (order_key, retry_at)
) ENGINE=InnoDB`)
}

// CreateTable runs Schema. Call it outside a transaction, since MySQL commits on DDL.
func (o *Outbox) CreateTable(ctx context.Context, db *sql.DB) error {
	if _, err := db.ExecContext(ctx, o.Schema()); err != nil {
		return fmt.Errorf("creating %s: %w", o.options.Table, err)
	}
	return nil
}

// PendingSQL returns the statement that creates the table, or extends one from an older version
// for rows from plain SQL. It is empty if the table is up to date.
func (o *Outbox) PendingSQL(ctx context.Context, db *sql.DB) (string, error) {
	var found int
	err := db.QueryRowContext(ctx, "SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?",
		o.options.Table).Scan(&found)
	if err != nil {
		return "", fmt.Errorf("looking for %s: %w", o.options.Table, err)
	}
	if found == 0 {
		return o.Schema(), nil
	}
	present, err := o.columns(ctx, db)
	if err != nil {
		return "", fmt.Errorf("reading %s: %w", o.options.Table, err)
	}
	return o.extension(present)
}

func (o *Outbox) extension(present []string) (string, error) {
	for _, name := range []string{"id", "name", "order_key", "headers", "body", "retry_at", "last_error", "refused"} {
		if !slices.Contains(present, name) {
			return "", fmt.Errorf("the table %s is not an outbox of jmsg's: it has no column %s", o.options.Table, name)
		}
	}
	var changes string
	for _, column := range plainColumns {
		if !slices.Contains(present, column.name) {
			changes += ",\n  ADD COLUMN " + column.name + " " + column.definition
		}
	}
	if changes == "" {
		return "", nil
	}
	return o.sql("ALTER TABLE {table}\n  MODIFY headers MEDIUMBLOB NULL" + changes), nil
}

// Migrate runs PendingSQL, and so needs no DDL rights if the table is up to date. Several processes may call it at once.
func (o *Outbox) Migrate(ctx context.Context, db *sql.DB) error {
	statement, err := o.PendingSQL(ctx, db)
	if err != nil || statement == "" {
		return err
	}
	if _, err = db.ExecContext(ctx, statement); err == nil {
		return nil
	}
	if left, unknown := o.PendingSQL(ctx, db); unknown == nil && left == "" {
		return nil // another process was first
	}
	return fmt.Errorf("creating or extending %s: %w", o.options.Table, err)
}

// querier is a *sql.DB or a *sql.Tx.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// columns returns the names of the table's columns. They cannot change until a transaction that has asked ends.
func (o *Outbox) columns(ctx context.Context, from querier) ([]string, error) {
	none, err := from.QueryContext(ctx, o.sql("SELECT * FROM {table} LIMIT 0"))
	if err != nil {
		return nil, err
	}
	defer none.Close()
	names, err := none.Columns()
	for i := range names {
		names[i] = strings.ToLower(names[i])
	}
	return names, err
}
