package store

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// This file decides which copy of a message counts: the one that is reserved or recorded first.
//
// A copy that meets another's reservation cannot know whether its holder is alive. It is recorded as a stand-in: its
// message has the reservation's token, negated, and its rows are leased under that token. The holder's record then
// replaces it, or else the rows are claimed when the reservation lapses.
//
// A reservation is written before the messages are read, and a message before the reservations are. So of two
// copies that race, one sees the other.

// reservationRetention outlasts most outages, in which a holder's record waits in the journal.
const reservationRetention = 7 * 24 * time.Hour

type reservation struct {
	token    int64
	lapsesAt time.Time
}

// Reserve reserves the records' message IDs under their tokens, and marks as Reserved those that no other copy has had.
// Writing a record ends its reservation. None is made while an older node, which would not heed it, shares the database.
func (s *Deliveries) Reserve(ctx context.Context, records []*model.Record, until time.Time) error {
	if !s.allCurrent() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// Locking in one order keeps two nodes from a deadlock.
	records = slices.Clone(records)
	slices.SortStableFunc(records, func(a, b *model.Record) int { return bytes.Compare(a.Message.ID[:], b.Message.ID[:]) })
	db, ids, args := s.db.WithContext(ctx), messageIDs(records), make([]any, 0, 3*len(records))
	for _, record := range records {
		args = append(args, record.Message.ID[:], record.Token, until.UnixMicro())
	}
	var holders map[model.ID]reservation
	var recorded map[model.ID]int64
	// Mostly no ID is reserved yet, so only a duplicate key makes it worth reading who holds each.
	insert := bulk{table: "jmsg_reservations", columns: "id,token,lapses_at", rounds: []int{256}}
	err := s.insertBulk(db, insert, args)
	if isDuplicateKey(err) {
		if err = s.dialect.insert(db, insert.table, insert.columns, args, s.dialect.upsert("id")); err == nil {
			holders, err = reservationsByID(db, ids)
		}
	}
	if err == nil {
		// The lock waits for a copy that is being written.
		recorded, err = tokensByID(db, "SELECT id, 0 FROM jmsg_messages"+s.dialect.index("jmsg_messages_id")+" WHERE id IN ", ids, s.dialect.forUpdate)
	}
	if err != nil {
		return fmt.Errorf("reserving messages: %w", err)
	}
	for _, record := range records {
		_, seen := recorded[record.Message.ID]
		record.Reserved = !seen && (holders == nil || holders[record.Message.ID].token == record.Token)
	}
	return nil
}

// PruneReservations deletes those whose message never came again, as after a queue was purged.
func (s *Deliveries) PruneReservations(ctx context.Context) error {
	var ids []model.ID
	err := s.read(ctx, func(db *gorm.DB) (err error) {
		before := s.Now().Add(-reservationRetention).UnixMicro()
		ids, err = selectIDs(db, sqlOf("SELECT id FROM jmsg_reservations WHERE lapses_at < ? LIMIT ?", before, maxListIDs))
		return err
	})
	if err != nil || len(ids) == 0 {
		return err
	}
	return s.transact(ctx, func(tx *gorm.DB) error { return s.deleteByID(tx, "jmsg_reservations", s.dialect.byID, ids) })
}

func messageIDs(records []*model.Record) []model.ID {
	ids := make([]model.ID, len(records))
	for i, record := range records {
		ids[i] = record.Message.ID
	}
	return ids
}

func reservationsByID(tx *gorm.DB, ids []model.ID) (map[model.ID]reservation, error) {
	found := make(map[model.ID]reservation, len(ids))
	return found, eachByID(tx, "SELECT id, token, lapses_at FROM jmsg_reservations WHERE id IN ", ids, "", func(rows *sql.Rows) error {
		var id sql.RawBytes
		var token, lapsesAt int64
		err := rows.Scan(&id, &token, &lapsesAt)
		found[toID(id)] = reservation{token, fromMicros(lapsesAt)}
		return err
	})
}

// mayBeRepeat reports whether the record's message may be recorded, or reserved by another copy.
func mayBeRepeat(record *model.Record) bool { return record.MaybeSeen && !record.Reserved }

// absentRecords returns the records to write, and marks those whose message another record brought.
func (s *Deliveries) absentRecords(tx *gorm.DB, records []*model.Record) (absent []*model.Record, err error) {
	tokens, err := tokensByID(tx, "SELECT id, token FROM jmsg_messages WHERE id IN ", messageIDs(records), "")
	if err != nil {
		return nil, err
	}
	holders := map[model.ID]int64{}
	for _, record := range records {
		if record.Token == 0 {
			record.Token = 1 + rand.Int64N(math.MaxInt64)
		}
		if record.Reserved {
			holders[record.Message.ID] = record.Token
		}
	}
	for _, record := range records {
		id := record.Message.ID
		token, present := tokens[id]
		if present && token == -record.Token {
			if present, err = s.keepsStandIn(tx, id, record.Token); err != nil {
				return nil, err
			}
		}
		holder, held := holders[id]
		record.Duplicate = present && token != record.Token || held && holder != record.Token
		if !present && !record.Duplicate {
			tokens[id] = record.Token
			absent = append(absent, record)
		}
	}
	return absent, nil
}

// keepsStandIn deletes the stand-in for a reservation's holder, unless something has been done with its rows.
func (s *Deliveries) keepsStandIn(tx *gorm.DB, id model.ID, holder int64) (bool, error) {
	rows, err := selectDeliveries(tx, s.dialect.index("jmsg_deliveries_message")+
		" WHERE sent_at = (SELECT sent_at FROM jmsg_messages WHERE id = ?) AND message_id = ?"+s.dialect.forUpdate, id[:], id[:])
	if err != nil {
		return true, err
	}
	ids := make([]model.ID, len(rows))
	for i, d := range rows {
		if ids[i] = d.ID; d.Lease != holder && (d.State != model.StateDead || d.Tries > 0) {
			return true, nil
		}
	}
	if err := s.noteDeaths(tx, rows, -1); err != nil {
		return true, err
	}
	if err := s.deleteByID(tx, "jmsg_deliveries", s.dialect.byID, ids); err != nil {
		return true, err
	}
	if _, err := exec(tx, "DELETE FROM jmsg_tags WHERE sent_at = (SELECT sent_at FROM jmsg_messages WHERE id = ?) AND id = ?", id[:], id[:]); err != nil {
		return true, err
	}
	return false, s.deleteByID(tx, "jmsg_messages", s.dialect.index("jmsg_messages_id"), []model.ID{id})
}

// endReservations deletes the reservations of a batch's messages. Of the records that were just
// inserted, it turns those that met another's into stand-ins. It returns them all.
func (s *Deliveries) endReservations(tx *gorm.DB, batch, inserted []*model.Record) ([]*model.Record, error) {
	var ending, doubtful []model.ID
	for _, record := range batch {
		if record.Reserved {
			ending = append(ending, record.Message.ID)
		} else if record.MaybeSeen {
			doubtful = append(doubtful, record.Message.ID)
		}
	}
	found, err := reservationsByID(tx, doubtful)
	if err != nil {
		return nil, err
	}
	for id := range found {
		ending = append(ending, id)
	}
	if len(found) > 0 {
		inserted = slices.Clone(inserted)
	}
	for i, record := range inserted {
		if held, met := found[record.Message.ID]; met && !record.Reserved && held.token != record.Token && held.token != cancelToken {
			record.Duplicate, inserted[i] = true, standIn(record, held)
			if _, err := exec(tx, "UPDATE jmsg_messages SET token = ? WHERE id = ?", -held.token, record.Message.ID[:]); err != nil {
				return nil, err
			}
		}
	}
	return inserted, s.deleteByID(tx, "jmsg_reservations", s.dialect.byID, distinct(ending))
}

// standIn leaves the record as it is, since the transaction may be tried again.
func standIn(record *model.Record, held reservation) *model.Record {
	stand := *record
	stand.Deliveries = slices.Clone(record.Deliveries)
	for i := range stand.Deliveries {
		if d := &stand.Deliveries[i]; d.State == model.StateWaiting && d.Order.IsZero() {
			if d.Lease = held.token; d.Reason != model.ReasonScheduled || d.DueAt.Before(held.lapsesAt) {
				d.DueAt = held.lapsesAt
			}
		} else if d.State == model.StateCancelled {
			d.AddAttempt(model.Attempt{At: d.DueAt, Error: outcomeUnknown}) // the holder may be sending it
		}
	}
	return &stand
}
