package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	messageColumns     = "sent_at,id,name_key,name,size,recorded_at,token,envelope,delivered,body"
	messageColumnCount = 10
)

// insertMessages adds the records' messages. One that is there already is a duplicate key.
func (s *Deliveries) insertMessages(tx *gorm.DB, records []*model.Record) error {
	args, err := s.messageRows(records)
	if err != nil {
		return err
	}
	return s.dialect.insert(tx, "jmsg_messages", messageColumns, args, "")
}

// writeDelivered adds messages whose deliveries need no rows, all or nothing. Mostly that takes no transaction, and so one round trip.
func (s *Deliveries) writeDelivered(ctx context.Context, records []*model.Record) error {
	if len(records)*messageColumnCount > s.dialect.maxArgs {
		return s.transact(ctx, func(tx *gorm.DB) error { return s.insertMessages(tx, records) })
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	args, err := s.messageRows(records)
	if err != nil {
		return err
	}
	if s.server != nil && slices.Contains(model.RoundBatches[:], len(records)) {
		return s.insertPrepared(ctx, args)
	}
	return explainDisk(s.dialect.insert(s.db.WithContext(ctx), "jmsg_messages", messageColumns, args, ""))
}

// messageRows returns the values of the records' message rows. They are in the table's
// order, since a page that is filled out of order splits, and is left half empty.
func (s *Deliveries) messageRows(records []*model.Record) ([]any, error) {
	records = slices.Clone(records)
	slices.SortFunc(records, func(a, b *model.Record) int { return a.Message.SentAt.Compare(b.Message.SentAt) })
	var fast []fastDelivery
	args, now := make([]any, 0, messageColumnCount*len(records)), s.Now().UnixMicro()
	for _, record := range records {
		fast = fast[:0]
		for i := range record.Deliveries {
			if d := &record.Deliveries[i]; d.State == model.StateDelivered {
				a := d.Attempts[0]
				fast = append(fast, fastDelivery{d.ConsumerID, d.URL, a.At.UnixMicro(), a.Status, a.DurationMs, a.Node})
			}
		}
		m := record.Message
		delivered, err := json.Marshal(fast)
		if err != nil {
			return nil, err
		}
		envelope, err := encodeEnvelope(m)
		if err != nil {
			return nil, model.Errorf(model.CodeInvalid, "encoding message %s: %v", m.ID, err)
		}
		body := m.Body[:min(len(m.Body), model.MaxMessageBytes)]
		if body == nil || record.WithoutBody {
			body = []byte{}
		}
		args = append(args, m.SentAt.UnixMicro(), m.ID[:], model.NameKey(m.Name), m.Name, len(m.Body), now, record.Token, envelope, delivered, body)
	}
	return args, nil
}

// wholeMessages reads messages with their bodies, and leaves out one whose body was cut.
func wholeMessages(tx *gorm.DB, ids []model.ID) (map[model.ID]*model.Message, error) {
	messages := make(map[model.ID]*model.Message, len(ids))
	return messages, eachByID(tx, "SELECT id, name, sent_at, size, envelope, body FROM jmsg_messages WHERE id IN ", ids, "", func(rows *sql.Rows) error {
		var (
			m            model.Message
			id, envelope sql.RawBytes
			sentAt, size int64
		)
		if err := rows.Scan(&id, &m.Name, &sentAt, &size, &envelope, &m.Body); err != nil {
			return err
		}
		m.ID, m.SentAt = toID(id), fromMicros(sentAt)
		if int64(len(m.Body)) == size && decodeEnvelope(envelope, &m) == nil {
			messages[m.ID] = &m
		}
		return nil
	})
}
