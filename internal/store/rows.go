package store

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// envelope is the column with what a message has beside its name and body.
type envelope struct {
	ContentType     string            `json:"type,omitempty"`
	ContentEncoding string            `json:"encoding,omitempty"`
	IdempotencyKey  string            `json:"key,omitempty"`
	OrderKey        string            `json:"order,omitempty"`
	Meta            map[string]string `json:"meta,omitempty"`
	TraceParent     string            `json:"traceparent,omitempty"`
	TraceState      string            `json:"tracestate,omitempty"`
	DeliverAt       time.Time         `json:"deliverAt,omitzero"`
	ErasedAt        time.Time         `json:"erasedAt,omitzero"`
}

func encodeEnvelope(m *model.Message) ([]byte, error) {
	return json.Marshal(envelope{
		m.ContentType, m.ContentEncoding, m.IdempotencyKey, m.OrderKey, m.Meta, m.TraceParent, m.TraceState, m.DeliverAt, time.Time{},
	})
}

func decodeEnvelope(column []byte, m *model.Message) error {
	_, err := openEnvelope(column, m)
	return err
}

// openEnvelope is decodeEnvelope, and also says when the message was erased, if it was.
func openEnvelope(column []byte, m *model.Message) (erasedAt time.Time, err error) {
	var e envelope
	if err := json.Unmarshal(column, &e); err != nil {
		return erasedAt, fmt.Errorf("reading the envelope of message %s: %w", m.ID, err)
	}
	m.ContentType, m.ContentEncoding, m.IdempotencyKey, m.OrderKey = e.ContentType, e.ContentEncoding, e.IdempotencyKey, e.OrderKey
	m.Meta, m.TraceParent, m.TraceState, m.DeliverAt = e.Meta, e.TraceParent, e.TraceState, e.DeliverAt
	return e.ErasedAt, nil
}

// fastDelivery is an entry of the JSON array in a message's column "delivered": a first attempt that
// succeeded on the fast path. A replay that gives it a row in jmsg_deliveries removes it from there.
type fastDelivery struct {
	ConsumerID int64  `json:"c"`
	URL        string `json:"u"`
	At         int64  `json:"t"`
	Status     int    `json:"s"`
	DurationMs int64  `json:"d"`
	Node       string `json:"n"`
}

func (f fastDelivery) attempt() model.Attempt {
	return model.Attempt{At: fromMicros(f.At), Status: f.Status, DurationMs: f.DurationMs, Node: f.Node}
}

const deliveryColumns = "id,message_id,sent_at,name_key,size,consumer_id,ref,url,state,reason,due_at,lease,tries,spent,replays,order_line,attempts,first_due"

// saveDeliveries inserts the rows, or overwrites those that exist.
func (s *Deliveries) saveDeliveries(tx *gorm.DB, deliveries []*model.Delivery) error {
	args := make([]any, 0, 18*len(deliveries))
	for _, d := range deliveries {
		attempts, err := json.Marshal(d.Attempts)
		if err != nil {
			return err
		}
		group := d.Order[:]
		if d.Order.IsZero() {
			group = group[:0]
		}
		args = append(args, d.ID[:], d.MessageID[:], d.SentAt.UnixMicro(), d.NameKey, d.Size, d.ConsumerID, int64(d.Ref), d.URL,
			string(d.State), string(d.Reason), d.DueAt.UnixMicro(), d.Lease, d.Tries, d.Spent, d.Replays, group, attempts, firstDueColumn(d))
	}
	overwrite := s.dialect.upsert("consumer_id", "ref", "url", "state", "reason", "due_at", "lease", "tries", "spent", "replays", "order_line", "attempts", "first_due")
	return s.insertBulk(tx, bulk{"jmsg_deliveries", deliveryColumns, overwrite, []int{256, 64}}, args)
}

// selectDeliveries returns the rows that the rest of a query, from after the table's name, selects.
func selectDeliveries(tx *gorm.DB, rest string, args ...any) ([]*model.Delivery, error) {
	var deliveries []*model.Delivery
	err := each(tx, "SELECT "+deliveryColumns+" FROM jmsg_deliveries"+rest, args, func(rows *sql.Rows) error {
		var (
			d                              model.Delivery
			id, messageID, group, attempts sql.RawBytes
			sentAt, dueAt                  int64
			first                          sql.NullInt64
		)
		err := rows.Scan(&id, &messageID, &sentAt, &d.NameKey, &d.Size, &d.ConsumerID, &d.Ref, &d.URL,
			&d.State, &d.Reason, &dueAt, &d.Lease, &d.Tries, &d.Spent, &d.Replays, &group, &attempts, &first)
		if err != nil {
			return err
		}
		d.ID, d.MessageID, d.Order, d.SentAt, d.DueAt = toID(id), toID(messageID), toID(group), fromMicros(sentAt), fromMicros(dueAt)
		d.FirstDue = firstDue(&d, first)
		deliveries = append(deliveries, &d)
		return json.Unmarshal(attempts, &d.Attempts)
	})
	return deliveries, err
}

func toID(column []byte) (id model.ID) {
	copy(id[:], column)
	return id
}

// idList returns the placeholders and the arguments of an IN list, which must not be empty.
func idList(ids []model.ID) (string, []any) {
	args := make([]any, len(ids))
	for i := range ids {
		args[i] = ids[i][:]
	}
	return marks(len(ids)), args
}

// maxListIDs bounds an IN list. MySQL scans the whole table for one that is much longer.
const maxListIDs = 1000

// execByID runs a statement that ends in "IN " for all the IDs. Its other arguments come first.
func execByID(tx *gorm.DB, statement string, ids []model.ID, args ...any) error {
	for chunk := range slices.Chunk(ids, maxListIDs) {
		list, idArgs := idList(chunk)
		if _, err := exec(tx, statement+list, slices.Concat(args, idArgs)...); err != nil {
			return err
		}
	}
	return nil
}

// eachByID scans the rows of a query that ends in "IN ", the IDs and the suffix.
func eachByID(tx *gorm.DB, query string, ids []model.ID, suffix string, scan func(*sql.Rows) error) error {
	for chunk := range slices.Chunk(ids, maxListIDs) {
		list, args := idList(chunk)
		if err := each(tx, query+list+suffix, args, scan); err != nil {
			return err
		}
	}
	return nil
}
