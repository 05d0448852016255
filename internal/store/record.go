package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/glebarez/go-sqlite"
	"github.com/go-sql-driver/mysql"
	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// Deliveries records messages with their outcomes, and keeps the backlog. It is the relay's part.
type Deliveries struct {
	*core
	// notesDeaths is set while jmsg.delivery.dead has a subscriber.
	notesDeaths atomic.Bool
}

// Write records each of the batch's messages that is absent, and applies each change whose lease
// holds, all or nothing. It returns when the rows that it left waiting are due. An error that matches
// model.ErrInvalid means that the database refuses something in the batch.
func (s *Deliveries) Write(ctx context.Context, batch model.Batch) ([]model.Due, error) {
	var due []model.Due
	// Looking for each message first would cost more than the insert, so the unique index tells of a surprise.
	look := slices.ContainsFunc(batch.Records, mayBeRepeat)
	write := func(tx *gorm.DB) (err error) {
		due, err = s.write(tx, batch, look)
		return err
	}
	var err error
	if !look && s.isOneStatement(batch) {
		err = s.writeDelivered(ctx, batch.Records)
	} else {
		err = s.transact(ctx, write)
	}
	for try := 0; (isDuplicateKey(err) || isLockConflict(err)) && try < 5; try++ {
		look = true
		err = s.transact(ctx, write)
	}
	if isRefusal(err) {
		return nil, model.Errorf(model.CodeInvalid, "the database refuses it: %v", err)
	}
	if err != nil {
		return nil, fmt.Errorf("recording deliveries: %w", err)
	}
	return due, nil
}

// recordIn records the messages that are absent as a part of the caller's transaction.
func (s *Deliveries) recordIn(tx *gorm.DB, records []*model.Record) error {
	_, err := s.write(tx, model.Batch{Records: records}, true)
	return err
}

func (s *Deliveries) isOneStatement(batch model.Batch) bool {
	reserved := func(r *model.Record) bool { return r.Reserved }
	return len(batch.Changes) == 0 && len(deliveriesWithRows(batch.Records)) == 0 && !slices.ContainsFunc(batch.Records, reserved)
}

func (s *Deliveries) write(tx *gorm.DB, batch model.Batch, look bool) ([]model.Due, error) {
	records := batch.Records
	if look {
		var err error
		if records, err = s.absentRecords(tx, records); err != nil {
			return nil, err
		}
	}
	if err := s.insertMessages(tx, records); err != nil {
		return nil, err
	}
	records, err := s.applyEarlyCancels(tx, records)
	if err != nil {
		return nil, err
	}
	if records, err = s.endReservations(tx, batch.Records, records); err != nil {
		return nil, err
	}
	added := deliveriesWithRows(records)
	changed, err := s.heldChanges(tx, batch.Changes, added)
	if err != nil {
		return nil, err
	}
	due, err := s.saveInOrder(tx, added, changed)
	if err != nil {
		return nil, err
	}
	written := slices.Concat(added, changed)
	if err := s.noteDeaths(tx, written, 1); err != nil {
		return nil, err
	}
	for _, d := range written {
		if d.State == model.StateWaiting && d.Lease == 0 && !d.DueAt.Equal(model.Never) {
			due = append(due, model.Due{Ref: d.Ref, At: d.DueAt})
		}
	}
	return due, s.deleteFiltered(tx, changed)
}

func tokensByID(tx *gorm.DB, query string, ids []model.ID, suffix string) (map[model.ID]int64, error) {
	tokens := make(map[model.ID]int64, len(ids))
	return tokens, eachByID(tx, query, ids, suffix, func(rows *sql.Rows) error {
		var id sql.RawBytes
		var token int64
		err := rows.Scan(&id, &token)
		tokens[toID(id)] = token
		return err
	})
}

// deliveriesWithRows returns, in the records' order, the deliveries that did not succeed on the fast path.
func deliveriesWithRows(records []*model.Record) (rows []*model.Delivery) {
	for _, record := range records {
		for i := range record.Deliveries {
			if d := &record.Deliveries[i]; d.State != model.StateDelivered {
				rows = append(rows, d)
			}
		}
	}
	return rows
}

// generalErrors are MySQL's errors that would meet any other batch just as well.
var generalErrors = []uint16{
	1040, 1044, 1045, 1049, 1129, 1130, 1142, 1143, 1203, 1226, // no connection, or no right
	1047, 1053, 1317, 1927, 3032, 3100, 4031, // the server is starting, stopping or out of its cluster
	1054, 1146, // a column or a table is missing
	1021, 1030, 1037, 1038, 1041, 1114, 1598, 3675, // out of disk or memory
	1180, 1205, 1213, 1461, 3101, // the commit failed, or lost to another
	1290, 1792, 1836, // read-only
}

// isRefusal reports whether the database may object to something in the batch. An error that is not known counts
// as that: a wrong "yes" costs a few more tries, where a wrong "no" would let one message stop all others.
func isRefusal(err error) bool {
	if failure, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return !slices.Contains(generalErrors, failure.Number)
	}
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		const tooBig, constraint, mismatch = 18, 19, 20
		return slices.Contains([]int{tooBig, constraint, mismatch}, failure.Code()&0xff)
	}
	return errors.Is(err, mysql.ErrPktTooLarge)
}
