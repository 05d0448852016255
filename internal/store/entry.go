package store

import (
	"bytes"
	"cmp"
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// entry is a message of the history, without its body, and all its deliveries.
type entry struct {
	position
	message model.Message
	size    int
	// tags are read only for an entry that is shown.
	tags []model.Tag
	// erasedAt is zero unless it was erased.
	erasedAt time.Time
	// packed is nil unless its content is in a block.
	packed *slot
	// deliveries are in the order of their consumers. One from the fast path has no ID.
	deliveries []*model.Delivery
}

// loadEntries reads the messages that are still at these positions, and keeps their order.
// The suffix may lock them, and their rows.
func (s *finder) loadEntries(tx *gorm.DB, positions []position, suffix string) ([]*entry, error) {
	if len(positions) == 0 {
		return nil, nil
	}
	byID := make(map[model.ID]*entry, len(positions))
	at := s.atPositions("sent_at, id", positions)
	query := "SELECT sent_at, id, size, recorded_at, name, envelope, delivered, CASE WHEN " + isPacked + " THEN body END FROM jmsg_messages" +
		s.bySentAt() + " WHERE " + at.text + suffix
	err := each(tx, query, at.args, func(rows *sql.Rows) error {
		e, err := scanEntry(rows)
		byID[e.id] = e
		return err
	})
	if err != nil {
		return nil, err
	}
	at = s.atPositions("sent_at, message_id", positions)
	deliveries, err := selectDeliveries(tx, s.dialect.index("jmsg_deliveries_message")+" WHERE "+at.text+suffix, at.args...)
	if err != nil {
		return nil, err
	}
	for _, d := range deliveries {
		if e := byID[d.MessageID]; e != nil {
			e.deliveries = append(e.deliveries, d)
		}
	}
	entries := make([]*entry, 0, len(byID))
	for _, p := range positions {
		if e := byID[p.id]; e != nil {
			entries = append(entries, e)
		}
	}
	entries, err = fillPacked(tx, entries, suffix)
	for _, e := range entries {
		slices.SortFunc(e.deliveries, func(a, b *model.Delivery) int {
			return cmp.Or(cmp.Compare(a.ConsumerID, b.ConsumerID), bytes.Compare(a.ID[:], b.ID[:]))
		})
	}
	return entries, err
}

// readEntries is loadEntries without a lock, and with the tags.
func (s *finder) readEntries(tx *gorm.DB, positions []position) ([]*entry, error) {
	entries, err := s.loadEntries(tx, positions, "")
	if err != nil {
		return nil, err
	}
	return entries, s.fillTags(tx, entries)
}

// scanEntry leaves a packed one for fillPacked.
func scanEntry(rows *sql.Rows) (*entry, error) {
	var (
		e                                    entry
		id, name, envelope, delivered, place sql.RawBytes
		recordedAt                           int64
	)
	if err := rows.Scan(&e.sentAt, &id, &e.size, &recordedAt, &name, &envelope, &delivered, &place); err != nil {
		return &e, err
	}
	e.id = toID(id)
	e.message.ID, e.message.SentAt = e.id, fromMicros(e.sentAt)
	if c := (content{name: name, envelope: envelope, delivered: delivered}); !c.isPacked() {
		return &e, e.fill(c)
	}
	at, err := parseSlot(recordedAt, place)
	e.packed = &at
	return &e, err
}

// fill takes all of a content but its body.
func (e *entry) fill(c content) (err error) {
	e.message.Name = string(c.name)
	var fast []fastDelivery
	if err := json.Unmarshal(c.delivered, &fast); err != nil {
		return err
	}
	for _, f := range fast {
		d := e.newDelivery()
		d.ConsumerID, d.Ref, d.URL = f.ConsumerID, model.ConsumerRef(f.ConsumerID, e.message.Name), f.URL
		d.State, d.Attempts = model.StateDelivered, []model.Attempt{f.attempt()}
		e.deliveries = append(e.deliveries, d)
	}
	e.erasedAt, err = openEnvelope(c.envelope, &e.message)
	return err
}

func (e *entry) newDelivery() *model.Delivery {
	return &model.Delivery{MessageID: e.id, SentAt: e.message.SentAt, NameKey: model.NameKey(e.message.Name), Size: e.size}
}

// fastColumn encodes the deliveries that have no row.
func (e *entry) fastColumn() ([]byte, error) {
	fast := []fastDelivery{}
	for _, d := range e.deliveries {
		if d.ID.IsZero() {
			a := d.Attempts[0]
			fast = append(fast, fastDelivery{d.ConsumerID, d.URL, a.At.UnixMicro(), a.Status, a.DurationMs, a.Node})
		}
	}
	return json.Marshal(fast)
}

// isForNobody reports whether a row only carries the reason why its message has no delivery.
func isForNobody(d *model.Delivery) bool { return d.Ref == 0 }

func stateOf(d *model.Delivery, now time.Time) model.State {
	if d.State == model.StateWaiting && d.Lease != 0 && d.DueAt.After(now) {
		return model.StateRunning
	}
	return d.State
}

// storedURL has no password. Only a callback's row keeps one.
func storedURL(d *model.Delivery) string {
	if d.Ref.IsCallback() {
		return model.RedactURL(d.URL)
	}
	return d.URL
}

// outranking lists the states that a message takes from its deliveries, the strongest first.
var outranking = []model.State{model.StateWaiting, model.StateDead, model.StateCancelled}

func (e *entry) state(config *model.Config) (model.State, model.Reason) {
	for _, state := range outranking {
		if i := slices.IndexFunc(e.deliveries, func(d *model.Delivery) bool { return d.State == state }); i >= 0 {
			return state, todaysReason(e.deliveries[i], config)
		}
	}
	if len(e.deliveries) == 0 {
		return model.StateDelivered, model.ReasonFiltered
	}
	return model.StateDelivered, ""
}

func (e *entry) info(config *model.Config, now time.Time) model.MessageInfo {
	m := &e.message
	info := model.MessageInfo{
		ID: m.ID, Name: m.Name, IdempotencyKey: m.IdempotencyKey, SentAt: m.SentAt, Size: e.size, Deliveries: []model.DeliveryInfo{},
		ContentType: m.ContentType, ContentEncoding: m.ContentEncoding, OrderKey: m.OrderKey, DeliverAt: m.DeliverAt.UTC(), Meta: m.Meta,
		Tags: e.tags, ErasedAt: e.erasedAt,
	}
	info.State, info.Reason = e.state(config)
	for _, d := range e.deliveries {
		if !isForNobody(d) {
			info.Deliveries = append(info.Deliveries, e.deliveryInfo(d, config, now))
		} else if len(d.Attempts) > 0 {
			info.Error = d.Attempts[0].Error
		}
	}
	return info
}

func (e *entry) deliveryInfo(d *model.Delivery, config *model.Config, now time.Time) model.DeliveryInfo {
	info := model.DeliveryInfo{
		MessageID: e.id, Name: e.message.Name, SentAt: e.message.SentAt, ConsumerID: d.ConsumerID, URL: storedURL(d),
		State: stateOf(d, now), Reason: todaysReason(d, config), Replays: d.Replays, Attempts: append([]model.Attempt{}, d.Attempts...),
	}
	if consumer := config.Consumer(d.Ref); consumer != nil && !d.State.Finished() {
		info.URL = consumer.ShownURL
	}
	if info.State == model.StateWaiting && !d.DueAt.Equal(model.Never) {
		info.NextAt = &d.DueAt
	}
	return info
}
