package outbox

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jmsg-relay/jmsg/client"
	"github.com/jmsg-relay/jmsg/model"
)

// row is a claimed message, and what became of it.
type row struct {
	id           uint64
	message      client.Message
	failedBefore bool
	err          error
}

// isDue holds for a row that is not put off, nor behind one of its order key that is. A row that its
// queue refused holds up all of its key, and any other only those of its name.
const isDue = `(retry_at IS NULL OR retry_at <= UTC_TIMESTAMP(6)) AND (order_key IS NULL OR NOT EXISTS (
  SELECT 1 FROM {table} AS older FORCE INDEX (by_order_key)
  WHERE older.order_key = mine.order_key AND older.retry_at > UTC_TIMESTAMP(6) AND older.id < mine.id
    AND (older.refused OR older.name = mine.name)))`

// claimRows always reads from the lowest ID, because IDs do not commit in order.
const claimRows = `SELECT id, name, order_key, headers, body, retry_at IS NOT NULL FROM {table} AS mine
WHERE ` + isDue + ` ORDER BY id LIMIT 100 FOR UPDATE SKIP LOCKED`

func (o *Outbox) claim(ctx context.Context, tx *sql.Tx) ([]*row, error) {
	rows, err := o.lock(ctx, tx)
	if err != nil {
		return nil, err
	}
	ahead, err := o.firstElsewhere(ctx, tx, rows)
	return slices.DeleteFunc(rows, func(r *row) bool {
		first, found := ahead[r.message.OrderKey]
		return found && first < r.id
	}), err
}

func (o *Outbox) lock(ctx context.Context, tx *sql.Tx) ([]*row, error) {
	found, err := tx.QueryContext(ctx, o.sql(claimRows))
	if err != nil {
		return nil, err
	}
	defer found.Close()
	var rows []*row
	// One more body of the largest size must still fit in a batch.
	for size := 0; size <= model.MaxBatchBytes-model.MaxMessageBytes && found.Next(); {
		r, err := scanRow(found)
		if err != nil {
			return nil, err
		}
		rows, size = append(rows, r), size+len(r.message.Body)
	}
	return rows, found.Err()
}

func scanRow(found *sql.Rows) (*row, error) {
	var (
		r                 row
		orderKey, encoded []byte
		h                 headers
	)
	m := &r.message
	if err := found.Scan(&r.id, &m.Name, &orderKey, &encoded, &m.Body, &r.failedBefore); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(encoded, &h); err != nil {
		r.err = fmt.Errorf("the headers column cannot be read: %w", err)
	}
	m.OrderKey, m.IdempotencyKey, m.DeliverAt, m.Meta = string(orderKey), h.IdempotencyKey, h.DeliverAt, h.Meta
	m.ContentType, m.ContentEncoding, m.TraceParent, m.TraceState = h.ContentType, h.ContentEncoding, h.TraceParent, h.TraceState
	if r.err == nil {
		r.err = m.Check()
	}
	return &r, nil
}

// firstElsewhere finds, for the order keys of the claimed rows, the oldest row that another forwarder may be sending.
func (o *Outbox) firstElsewhere(ctx context.Context, tx *sql.Tx, rows []*row) (map[string]uint64, error) {
	var (
		keys []any
		ids  []string
	)
	for _, r := range rows {
		if r.message.OrderKey != "" {
			keys, ids = append(keys, []byte(r.message.OrderKey)), append(ids, strconv.FormatUint(r.id, 10))
		}
	}
	if len(keys) == 0 {
		return nil, nil
	}
	found, err := tx.QueryContext(ctx, o.sql(fmt.Sprintf(`SELECT order_key, MIN(id) FROM {table} AS mine
WHERE id < %s AND id NOT IN (%s) AND order_key IN (?%s) AND %s GROUP BY order_key`,
		ids[len(ids)-1], strings.Join(ids, ","), strings.Repeat(",?", len(keys)-1), isDue)), keys...)
	if err != nil {
		return nil, err
	}
	defer found.Close()
	first := map[string]uint64{}
	for found.Next() {
		var (
			key string
			id  uint64
		)
		if err := found.Scan(&key, &id); err != nil {
			return nil, err
		}
		first[key] = id
	}
	return first, found.Err()
}
