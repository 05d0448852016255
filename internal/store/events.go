package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// MaxDeaths is the most notes of deaths that one Ledger has.
const MaxDeaths = 5000

const deathColumns = "id,ref,consumer_id,name_key,url,reason,deliveries,example,at"

// Events keeps what jmsg's own events are made from, and records those.
//
// A death is noted in the transaction that writes it, and a note is deleted in the one that counts it.
// So each counts once, whichever node dies. Notes are only added, so that no writer waits for another.
type Events struct {
	*core
	deliveries *Deliveries
}

// Death notes the deliveries of one consumer and name that died for one reason, in one transaction.
type Death struct {
	id         model.ID
	Ref        model.Ref
	ConsumerID int64
	NameKey    string
	URL        string
	Reason     model.Reason
	// Count is negative for those of a stand-in that was replaced.
	Count   int64
	Example model.ID
	At      time.Time
}

// Ledger is what all nodes share about events.
type Ledger struct {
	// State is what the last Advance left.
	State  []byte
	Deaths []Death
}

// NoteDeaths says whether this process is to note the deliveries that die.
func (s *Events) NoteDeaths(wanted bool) { s.deliveries.notesDeaths.Store(wanted) }

// isNoted leaves out the events themselves, whose deaths would raise more of them.
func (s *Deliveries) isNoted(d *model.Delivery) bool {
	return d.State == model.StateDead && s.notesDeaths.Load() && !model.IsEvent(d.NameKey)
}

// noteDeaths takes rows that a transaction writes. Each that is dead counts as so many: 1, or -1 to take it back.
func (s *Deliveries) noteDeaths(tx *gorm.DB, rows []*model.Delivery, each int64) error {
	type group struct {
		ref     model.Ref
		nameKey string
		reason  model.Reason
	}
	var examples []*model.Delivery
	counts := map[group]int64{}
	for _, d := range rows {
		if s.isNoted(d) {
			g := group{d.Ref, d.NameKey, d.Reason}
			if counts[g] += each; counts[g] == each {
				examples = append(examples, d)
			}
		}
	}
	var args []any
	for _, d := range examples {
		id := model.NewID()
		args = append(args, id[:], int64(d.Ref), d.ConsumerID, d.NameKey, d.URL, string(d.Reason),
			counts[group{d.Ref, d.NameKey, d.Reason}], d.MessageID[:], s.Now().UnixMicro())
	}
	return s.dialect.insert(tx, "jmsg_deaths", deathColumns, args, "")
}

// Ledger reads it without a lock.
func (s *Events) Ledger(ctx context.Context) (ledger Ledger, err error) {
	err = s.read(ctx, func(db *gorm.DB) error {
		ledger, err = readLedger(db)
		return err
	})
	if err != nil {
		return ledger, fmt.Errorf("reading the events' state: %w", err)
	}
	return ledger, nil
}

// Advance calls step under a lock that all nodes share. All or nothing, it saves the state and the records
// that step returns, and deletes the deaths that step was given. After a deadlock step is called again.
func (s *Events) Advance(ctx context.Context, step func(Ledger) (state []byte, records []*model.Record)) error {
	err := s.transact(ctx, func(tx *gorm.DB) error {
		if err := s.dialect.insert(tx, "jmsg_event_state", "id,state", []any{1, []byte{}}, s.dialect.upsert("id")); err != nil {
			return err
		}
		ledger, err := readLedger(tx)
		if err != nil {
			return err
		}
		state, records := step(ledger)
		if _, err := exec(tx, "UPDATE jmsg_event_state SET state = ? WHERE id = 1", blob(state)); err != nil {
			return err
		}
		counted := make([]model.ID, len(ledger.Deaths))
		for i, death := range ledger.Deaths {
			counted[i] = death.id
		}
		if err := s.deleteByID(tx, "jmsg_deaths", s.dialect.byID, counted); err != nil || len(records) == 0 {
			return err
		}
		return s.deliveries.recordIn(tx, records)
	})
	if err != nil {
		return fmt.Errorf("recording events: %w", err)
	}
	return nil
}

func readLedger(tx *gorm.DB) (ledger Ledger, err error) {
	err = each(tx, "SELECT state FROM jmsg_event_state WHERE id = 1", nil, func(rows *sql.Rows) error { return rows.Scan(&ledger.State) })
	if err != nil {
		return ledger, err
	}
	err = each(tx, "SELECT "+deathColumns+" FROM jmsg_deaths ORDER BY id LIMIT ?", []any{MaxDeaths}, func(rows *sql.Rows) error {
		var (
			d           Death
			id, example sql.RawBytes
			at          int64
		)
		err := rows.Scan(&id, &d.Ref, &d.ConsumerID, &d.NameKey, &d.URL, &d.Reason, &d.Count, &example, &at)
		d.id, d.Example, d.At = toID(id), toID(example), fromMicros(at)
		ledger.Deaths = append(ledger.Deaths, d)
		return err
	})
	return ledger, err
}
