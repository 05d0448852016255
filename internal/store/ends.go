package store

import (
	"database/sql/driver"
	"encoding/json"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// maxCases bounds the rows of one UPDATE, since each row is compared with every case.
const maxCases = 128

// splitEnds sets apart the changes that end a delivery, and from which nothing else follows. Those are most.
// A death that is to be noted is none of them, since it counts only if its lease holds.
func (s *Deliveries) splitEnds(changes []model.Change, added []*model.Delivery) (ends, others []*model.Change) {
	writes := make(map[model.ID]int, len(changes))
	for i := range changes {
		writes[changes[i].Delivery.ID]++
	}
	for _, d := range added {
		writes[d.ID]++
	}
	for i := range changes {
		change, d := &changes[i], &changes[i].Delivery
		if d.State.Finished() && d.Order.IsZero() && d.Reason != model.ReasonFiltered && writes[d.ID] == 1 && !s.isNoted(d) {
			ends = append(ends, change)
		} else {
			others = append(others, change)
		}
	}
	return ends, others
}

// saveEnds writes each change whose lease holds. An UPDATE that checks the lease itself costs MySQL less than a locking read and an upsert.
func (s *Deliveries) saveEnds(tx *gorm.DB, ends []*model.Change) error {
	for chunk := range slices.Chunk(ends, min(maxCases, s.dialect.maxArgs/8)) {
		u, attempts := caseUpdate{ids: make([]model.ID, len(chunk))}, make([]blob, len(chunk))
		for i, change := range chunk {
			column, err := json.Marshal(change.Delivery.Attempts)
			if err != nil {
				return err
			}
			u.ids[i], attempts[i] = change.Delivery.ID, blob(column)
		}
		row := func(i int) *model.Delivery { return &chunk[i].Delivery }
		addCases(&u, " SET state=", func(i int) string { return string(row(i).State) })
		addCases(&u, ",reason=", func(i int) string { return string(row(i).Reason) })
		addCases(&u, ",consumer_id=", func(i int) int64 { return row(i).ConsumerID })
		addCases(&u, ",ref=", func(i int) int64 { return int64(row(i).Ref) })
		addCases(&u, ",url=", func(i int) string { return row(i).URL })
		addCases(&u, ",due_at=", func(i int) int64 { return row(i).DueAt.UnixMicro() })
		addCases(&u, ",lease=", func(i int) int64 { return row(i).Lease })
		addCases(&u, ",tries=", func(i int) int { return row(i).Tries })
		addCases(&u, ",spent=", func(i int) int { return row(i).Spent })
		addCases(&u, ",attempts=", func(i int) blob { return attempts[i] })
		addCases(&u, " WHERE lease=", func(i int) int64 { return chunk[i].Lease })
		if err := execByID(tx, "UPDATE jmsg_deliveries"+s.dialect.byID+u.text.String()+" AND id IN ", u.ids, u.args...); err != nil {
			return err
		}
	}
	return nil
}

// blob is bytes that can be compared.
type blob string

// Value implements driver.Valuer.
func (b blob) Value() (driver.Value, error) { return []byte(b), nil }

// caseUpdate is part of a statement that gives each of some rows its own values.
type caseUpdate struct {
	ids  []model.ID
	text strings.Builder
	args []any
}

// addCases appends text, and an expression for each row's value. Mostly all rows have the same.
func addCases[T comparable](u *caseUpdate, text string, valueOf func(row int) T) {
	last, cases := valueOf(len(u.ids)-1), 0
	for i := range u.ids {
		if value := valueOf(i); value != last {
			u.args, cases = append(u.args, u.ids[i][:], value), cases+1
		}
	}
	u.args = append(u.args, last)
	if cases == 0 {
		u.text.WriteString(text + "?")
	} else {
		u.text.WriteString(text + "CASE id" + strings.Repeat(" WHEN ? THEN ?", cases) + " ELSE ? END")
	}
}
