package outbox

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jmsg-relay/jmsg/model"
)

// misread is the last_error that a forwarder from before plain rows gives one. That puts off nothing for this version.
const misread = `'the headers column cannot be read: unexpected end of JSON input'`

// isDue holds for a row that is not put off, nor behind one of its order key that is. A row that is
// marked as refused holds up all of its key, and any other only those of its name.
func (c cutoff) isDue() string {
	return `((retry_at IS NULL OR retry_at <= ` + string(c) + ` OR last_error <=> ` + misread + `)
AND (order_key IS NULL OR order_key = '' OR NOT EXISTS (
  SELECT 1 FROM {table} AS older FORCE INDEX (by_order_key)
  WHERE older.order_key = mine.order_key AND older.retry_at > ` + string(c) + ` AND older.id < mine.id
    AND (older.refused OR older.name = mine.name) AND NOT (older.last_error <=> ` + misread + `))))`
}

// claim locks the rows that may be sent now.
func (o *Outbox) claim(ctx context.Context, tx *sql.Tx, upTo cutoff) ([]*row, error) {
	rows, err := o.lock(ctx, tx, upTo)
	if err != nil || !slices.ContainsFunc(rows, func(r *row) bool { return r.message.OrderKey != "" }) {
		return rows, err
	}
	if err := o.trimKeys(ctx, tx, rows); err != nil {
		return nil, err
	}
	stops, err := o.stops(ctx, tx, rows, upTo)
	return slices.DeleteFunc(rows, func(r *row) bool {
		stop, found := stops[r.message.OrderKey]
		return found && stop <= r.id
	}), err
}

// lock always reads from the lowest ID, because IDs do not commit in order.
func (o *Outbox) lock(ctx context.Context, tx *sql.Tx, upTo cutoff) ([]*row, error) {
	present, err := o.columns(ctx, tx)
	if err != nil {
		return nil, err
	}
	found, err := tx.QueryContext(ctx, o.sql("SELECT "+selectList(present)+
		" FROM {table} AS mine WHERE "+upTo.isDue()+" ORDER BY id LIMIT 100 FOR UPDATE SKIP LOCKED"))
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
		rows, size = append(rows, r), size+len(r.body)
	}
	return rows, found.Err()
}

// trimKeys stores order keys as they are sent, since isDue compares their bytes.
func (o *Outbox) trimKeys(ctx context.Context, tx *sql.Tx, rows []*row) error {
	for _, r := range rows {
		if key := r.message.OrderKey; key != string(r.orderKey) {
			if _, err := tx.ExecContext(ctx, o.sql("UPDATE {table} SET order_key = ? WHERE id = ?"), []byte(key), r.id); err != nil {
				return err
			}
		}
	}
	return nil
}

// stops finds, by order key, the first row from which on none may be sent in this round. That is one that is due and was not
// locked, as another forwarder may be sending it. Or it is one that was locked and is no longer due, as an older one has just been put off.
func (o *Outbox) stops(ctx context.Context, tx *sql.Tx, locked []*row, upTo cutoff) (map[string]uint64, error) {
	found, err := tx.QueryContext(ctx, o.sql(fmt.Sprintf(`SELECT order_key, id FROM {table} AS mine FORCE INDEX (PRIMARY)
WHERE id <= %d AND order_key IS NOT NULL AND (id IN (%s)) <> %s ORDER BY id`, locked[len(locked)-1].id, joinIDs(locked, ","), upTo.isDue())))
	if err != nil {
		return nil, err
	}
	defer found.Close()
	stops := map[string]uint64{}
	for found.Next() {
		var (
			cell []byte
			id   uint64
		)
		if err := found.Scan(&cell, &id); err != nil {
			return nil, err
		}
		key := text(cell)
		if _, known := stops[key]; !known && key != "" {
			stops[key] = id
		}
	}
	return stops, found.Err()
}

func joinIDs(rows []*row, separator string) string {
	ids := make([]string, len(rows))
	for i, r := range rows {
		ids[i] = strconv.FormatUint(r.id, 10)
	}
	return strings.Join(ids, separator)
}
