package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"slices"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

var messageInsert = bulk{
	table: "jmsg_messages", columns: "sent_at,id,name_key,name,size,recorded_at,token,envelope,delivered,body", rounds: model.RoundBatches[:],
}

// content is the part of a message's row that can be packed.
type content struct{ name, envelope, delivered, body []byte }

func (c content) bytes() int { return len(c.name) + len(c.envelope) + len(c.delivered) + len(c.body) }

// messageRow is a row of jmsg_messages that is about to be written.
type messageRow struct {
	record             *model.Record
	sentAt, recordedAt int64
	content
}

// insertMessages adds the records' messages, in a transaction. One that is there already is a duplicate key.
func (s *Deliveries) insertMessages(tx *gorm.DB, records []*model.Record) error {
	rows, blocks, err := s.messageRows(records)
	if err != nil {
		return err
	}
	return s.insertRows(tx, rows, blocks)
}

// writeDelivered adds messages whose deliveries need no rows, all or nothing. A few take no transaction, and so one round trip.
func (s *Deliveries) writeDelivered(ctx context.Context, records []*model.Record) error {
	rows, blocks, err := s.messageRows(records)
	if err != nil {
		return err
	}
	if len(blocks) > 0 || slices.ContainsFunc(rows, hasTags) || s.statementRows(messageInsert, len(rows)) < len(rows) {
		return s.transact(ctx, func(tx *gorm.DB) error { return s.insertRows(tx, rows, blocks) })
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return explainDisk(s.insertRows(s.db.WithContext(ctx), rows, nil))
}

func (s *Deliveries) insertRows(tx *gorm.DB, rows []messageRow, blocks []packedBlock) error {
	for _, b := range blocks {
		if err := s.insertBlock(tx, b.recordedAt, b.contents); err != nil {
			return err
		}
	}
	args := make([]any, 0, messageInsert.width()*len(rows))
	for _, r := range rows {
		m := r.record.Message
		args = append(args, r.sentAt, m.ID[:], model.NameKey(m.Name), string(r.name), len(m.Body), r.recordedAt, r.record.Token, r.envelope, r.delivered, r.body)
	}
	if err := s.insertBulk(tx, messageInsert, args); err != nil {
		return err
	}
	return s.insertTags(tx, rows)
}

// messageRows returns the records' rows, and the blocks of those that are packed. The rows are in the
// table's order, since a page that is filled out of order splits, and is left half empty.
func (s *Deliveries) messageRows(records []*model.Record) ([]messageRow, []packedBlock, error) {
	rows, now := make([]messageRow, len(records)), s.Now()
	for i, record := range records {
		c, err := contentOf(record)
		if err != nil {
			return nil, nil, model.Errorf(model.CodeInvalid, "encoding message %s: %v", record.Message.ID, err)
		}
		rows[i] = messageRow{record, record.Message.SentAt.UnixMicro(), now.UnixMicro(), c}
	}
	slices.SortFunc(rows, func(a, b messageRow) int { return cmp.Compare(a.sentAt, b.sentAt) })
	if !s.allCurrent() {
		return rows, nil, nil
	}
	return rows, pack(rows, now), nil
}

func contentOf(record *model.Record) (c content, err error) {
	var fast []fastDelivery
	for i := range record.Deliveries {
		if d := &record.Deliveries[i]; d.State == model.StateDelivered {
			a := d.Attempts[0]
			fast = append(fast, fastDelivery{d.ConsumerID, d.URL, a.At.UnixMicro(), a.Status, a.DurationMs, a.Node})
		}
	}
	m := record.Message
	c.name, c.body = []byte(m.Name), m.Body[:min(len(m.Body), model.MaxMessageBytes)]
	if c.body == nil || record.WithoutBody {
		c.body = []byte{}
	}
	if c.delivered, err = json.Marshal(fast); err == nil {
		c.envelope, err = encodeEnvelope(m)
	}
	return c, err
}

// readContent reads one message's size, envelope and body, wherever they are. It needs a snapshot.
func readContent(tx *gorm.DB, id model.ID) (size int, c content, found bool, err error) {
	var recordedAt int64
	err = each(tx, "SELECT size, recorded_at, envelope, body FROM jmsg_messages WHERE id = ?", []any{id[:]}, func(rows *sql.Rows) error {
		found = true
		return rows.Scan(&size, &recordedAt, &c.envelope, &c.body)
	})
	if err != nil || !found || !c.isPacked() {
		return size, c, found, err
	}
	at, err := parseSlot(recordedAt, c.body)
	if err != nil {
		return 0, c, false, err
	}
	b, err := readBlock(tx, recordedAt, bodies, "")
	c, found = b.at(at.place)
	return size, c, found, err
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
