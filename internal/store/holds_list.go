package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strconv"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// isFirstHold is the condition that the hold h stands for its key.
const isFirstHold = "h.place = (SELECT MIN(e.place) FROM jmsg_order_holds e WHERE e.line = h.line)"

// List returns a page of the held keys, in the order in which their dead messages came.
func (s *Holds) List(ctx context.Context, query model.HeldKeyQuery, config *model.Config) (page model.Page[model.HeldKey], err error) {
	consumer, err := parseConsumer("consumer", query.Consumer, config)
	if err != nil {
		return page, err
	}
	after, err := strconv.ParseInt(cmp.Or(model.Trim(query.Cursor), "0"), 10, 64)
	if err != nil {
		return page, invalid("cursor", `the cursor must be the "next" of an earlier page`)
	}
	err = s.read(ctx, func(db *gorm.DB) (err error) {
		which := allOf(sqlOf("h.place > ?", after), consumer.rowCondition(), newOwnership(query.Teams, config).rowCondition())
		page, err = selectHeldKeys(db, which, cmp.Or(query.Limit, model.DefaultPageSize))
		return err
	})
	if err != nil {
		return page, fmt.Errorf("listing held order keys: %w", err)
	}
	return page, nil
}

func selectHeldKeys(db *gorm.DB, which clause, limit int) (model.Page[model.HeldKey], error) {
	// The page is chosen first, so that only its keys' deliveries are counted.
	query := allOf(sqlOf(isFirstHold), sqlOf("d.state = 'dead'"), which).between(
		"SELECT k.place, k.message_id, m.name, m.envelope, k.consumer_id, k.url, k.reason, k.due_at,"+
			" (SELECT COUNT(*) FROM jmsg_order_holds e WHERE e.line = k.line), (SELECT COUNT(*) FROM jmsg_order_places p WHERE p.line = k.line)"+
			" FROM (SELECT h.place, h.line, d.message_id, d.consumer_id, d.url, d.reason, d.due_at"+
			" FROM jmsg_order_holds h JOIN jmsg_deliveries d ON d.id = h.delivery_id WHERE ",
		" ORDER BY h.place LIMIT ?) k JOIN jmsg_messages m ON m.id = k.message_id ORDER BY k.place", limit+1)
	page, last := model.Page[model.HeldKey]{Items: []model.HeldKey{}}, int64(0)
	err := each(db, query.text, query.args, func(rows *sql.Rows) error {
		if len(page.Items) == limit {
			page.Next = strconv.FormatInt(last, 10)
			return nil
		}
		var (
			key            model.HeldKey
			message        model.Message
			id, envelope   sql.RawBytes
			diedAt, places int64
		)
		if err := rows.Scan(&last, &id, &key.Name, &envelope, &key.ConsumerID, &key.URL, &key.Reason, &diedAt, &key.Dead, &places); err != nil {
			return err
		}
		err := decodeEnvelope(envelope, &message)
		key.OrderKey, key.MessageID, key.DiedAt, key.Waiting = message.OrderKey, toID(id), fromMicros(diedAt), max(0, places-key.Dead)
		page.Items = append(page.Items, key)
		return err
	})
	return page, err
}

// countHeldKeys fills in each ref's number of held keys, and the list of the first ones.
func (s *Counts) countHeldKeys(ctx context.Context, counts *model.Counts) error {
	return s.read(ctx, func(db *gorm.DB) error {
		some := false
		err := each(db, "SELECT h.ref, COUNT(*) FROM jmsg_order_holds h WHERE "+isFirstHold+" GROUP BY h.ref", nil, func(rows *sql.Rows) error {
			var ref model.Ref
			var number int64
			err := rows.Scan(&ref, &number)
			count := counts.ByRef[ref]
			count.HeldKeys, some = number, true
			counts.ByRef[ref] = count
			return err
		})
		if err != nil || !some {
			return err
		}
		page, err := selectHeldKeys(db, clause{}, model.MaxHeldKeysInStatus)
		counts.HeldKeys = page.Items
		return err
	})
}
