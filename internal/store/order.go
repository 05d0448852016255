package store

import (
	"bytes"
	"database/sql"
	"slices"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// saveInOrder saves deliveries, and keeps their order groups: an unfinished delivery in
// added joins the end of its group, a finished one in changed leaves it, and the new heads become due.
// It returns their due times. The caller holds the locks of the changed rows.
//
// The tables' name for an order group is "line".
//
// A replayed delivery is outside the order: whoever revives one clears its Order. holds.go has the exception to both rules.
func (s *Deliveries) saveInOrder(tx *gorm.DB, added, changed []*model.Delivery) ([]model.Due, error) {
	joining := slices.DeleteFunc(slices.Clone(added), func(d *model.Delivery) bool { return d.Order.IsZero() || d.State.Finished() })
	members, err := followGroups(tx, joining)
	if err != nil {
		return nil, err
	}
	var groups, leaving []model.ID
	var places []any
	for _, d := range joining {
		d.DueAt = model.Never
		groups, places = append(groups, d.Order), append(places, d.Order[:], d.ID[:])
	}
	if err := s.addHolds(tx, changed); err != nil {
		return nil, err
	}
	for _, d := range changed {
		if !d.Order.IsZero() && d.State.Finished() && !holdsKey(d) {
			groups, leaving = append(groups, d.Order), append(leaving, d.ID)
		}
	}
	if err := s.saveDeliveries(tx, slices.Concat(added, changed)); err != nil || len(groups) == 0 {
		return nil, err
	}
	// Locking in one order keeps two writers from a deadlock.
	groups = distinct(groups)
	_, groupArgs := idList(groups)
	if err := s.dialect.insert(tx, "jmsg_order_lines", "line", groupArgs, s.dialect.upsert("line")); err != nil {
		return nil, err
	}
	if err := s.dialect.insert(tx, "jmsg_order_members", "order_key,ref,line", members, s.dialect.upsert("line")); err != nil {
		return nil, err
	}
	if err := s.dialect.insert(tx, "jmsg_order_places", "line,delivery_id", places, ""); err != nil {
		return nil, err
	}
	if err := execByID(tx, "DELETE FROM jmsg_order_places WHERE delivery_id IN ", leaving); err != nil {
		return nil, err
	}
	return s.promoteHeads(tx, groups)
}

// promoteHeads gives the first delivery of each group a due time, and deletes the groups that are empty.
func (s *Deliveries) promoteHeads(tx *gorm.DB, groups []model.ID) ([]model.Due, error) {
	var (
		empty, promoted []model.ID
		due             []model.Due
		now             = s.Now()
	)
	query := "SELECT l.line, d.id, d.ref, d.due_at FROM jmsg_order_lines l LEFT JOIN jmsg_deliveries d ON d.id = " +
		"(SELECT p.delivery_id FROM jmsg_order_places p" + s.dialect.index("jmsg_order_places_line") +
		" WHERE p.line = l.line ORDER BY p.place LIMIT 1) WHERE l.line IN "
	err := eachByID(tx, query, groups, "", func(rows *sql.Rows) error {
		var group, head sql.RawBytes
		var ref, dueAt sql.NullInt64
		err := rows.Scan(&group, &head, &ref, &dueAt)
		switch {
		case !ref.Valid:
			empty = append(empty, toID(group))
		case dueAt.Int64 == model.Never.UnixMicro():
			promoted, due = append(promoted, toID(head)), append(due, model.Due{Ref: model.Ref(ref.Int64), At: now})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	err = execByID(tx, "UPDATE jmsg_deliveries"+s.dialect.byID+" SET due_at = ?, reason = ? WHERE due_at = ? AND id IN ", promoted,
		now.UnixMicro(), string(model.ReasonBusy), model.Never.UnixMicro())
	if err != nil {
		return nil, err
	}
	if err := execByID(tx, "DELETE FROM jmsg_order_members WHERE line IN ", empty); err != nil {
		return nil, err
	}
	return due, execByID(tx, "DELETE FROM jmsg_order_lines WHERE line IN ", empty)
}

// distinct sorts the IDs, and leaves out repeats.
func distinct(ids []model.ID) []model.ID {
	slices.SortFunc(ids, func(a, b model.ID) int { return bytes.Compare(a[:], b[:]) })
	return slices.Compact(ids)
}
