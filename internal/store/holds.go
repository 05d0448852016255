package store

import (
	"database/sql"
	"slices"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// With HoldOnDead, a delivery that dies keeps its place in its order group. A dead head is never due, so the
// group waits. jmsg_order_holds lists those deliveries, for as long as they are dead and have their place.
//
// A hold changes only under the lock of its delivery's row.

// hold is a row of jmsg_order_holds that is about to end.
type hold struct {
	delivery, group model.ID
	ref             model.Ref
	// keepsPlace says that the delivery was replayed, and waits its turn again.
	keepsPlace bool
}

// holdsKey reports whether a delivery that has just finished keeps its place.
func holdsKey(d *model.Delivery) bool {
	return d.HoldOnDead && d.State == model.StateDead && !d.Order.IsZero()
}

// addHolds lists those of the changed deliveries that hold their key.
func (s *Deliveries) addHolds(tx *gorm.DB, changed []*model.Delivery) error {
	refs := map[model.ID]model.Ref{}
	var ids []model.ID
	for _, d := range changed {
		if holdsKey(d) {
			ids, refs[d.ID] = append(ids, d.ID), d.Ref
		}
	}
	var values []any
	err := eachByID(tx, "SELECT delivery_id, line, place FROM jmsg_order_places WHERE delivery_id IN ", ids, "", func(rows *sql.Rows) error {
		var id, group []byte
		var place int64
		err := rows.Scan(&id, &group, &place)
		values = append(values, id, group, place, int64(refs[toID(id)]))
		return err
	})
	if err != nil {
		return err
	}
	return s.dialect.insert(tx, "jmsg_order_holds", "delivery_id,line,place,ref", values, s.dialect.upsert("ref"))
}

// selectHolds returns the holds that the rest of a query selects, in which h is a hold.
func selectHolds(tx *gorm.DB, rest clause) (holds []hold, err error) {
	err = each(tx, "SELECT h.delivery_id, h.line, h.ref FROM jmsg_order_holds h"+rest.text, rest.args, func(rows *sql.Rows) error {
		var id, group sql.RawBytes
		var ref model.Ref
		err := rows.Scan(&id, &group, &ref)
		holds = append(holds, hold{delivery: toID(id), group: toID(group), ref: ref})
		return err
	})
	return holds, err
}

// endHolds lets the groups go on. A delivery that does not keep its place leaves its group.
func (s *Deliveries) endHolds(tx *gorm.DB, holds []hold) error {
	if len(holds) == 0 {
		return nil
	}
	var ids, leaving, groups []model.ID
	for _, h := range holds {
		if ids, groups = append(ids, h.delivery), append(groups, h.group); !h.keepsPlace {
			leaving = append(leaving, h.delivery)
		}
	}
	return s.leaveGroups(tx, groups, ids, leaving)
}

// leaveGroups deletes the holds of some deliveries and the places of some, and makes the groups' heads due.
func (s *Deliveries) leaveGroups(tx *gorm.DB, groups, holding, leaving []model.ID) error {
	groups = distinct(groups)
	_, groupArgs := idList(groups)
	if err := s.dialect.insert(tx, "jmsg_order_lines", "line", groupArgs, s.dialect.upsert("line")); err != nil {
		return err
	}
	if err := execByID(tx, "DELETE FROM jmsg_order_holds WHERE delivery_id IN ", holding); err != nil {
		return err
	}
	if err := execByID(tx, "DELETE FROM jmsg_order_places WHERE delivery_id IN ", leaving); err != nil {
		return err
	}
	_, err := s.promoteHeads(tx, groups)
	return err
}

// holdsEndedBy returns the holds of the deliveries that a revision is about to save. One that is replayed to its
// own consumer gets its place back. One that moves to another will never reach the URL, so the key need not wait for it.
func holdsEndedBy(tx *gorm.DB, saved []*model.Delivery) (ended []hold, err error) {
	byID := make(map[model.ID]*model.Delivery, len(saved))
	for chunk := range slices.Chunk(saved, maxListIDs) {
		ids := make([]model.ID, len(chunk))
		for i, d := range chunk {
			ids[i], byID[d.ID] = d.ID, d
		}
		holds, err := selectHolds(tx, idIn("h.delivery_id", ids).between(" JOIN jmsg_order_places p ON p.delivery_id = h.delivery_id WHERE ", ""))
		if err != nil {
			return nil, err
		}
		ended = append(ended, holds...)
	}
	for i, h := range ended {
		if d := byID[h.delivery]; d.State == model.StateWaiting && d.Ref == h.ref && d.Reason == model.ReasonReplay {
			d.Order, d.Reason, d.DueAt, ended[i].keepsPlace = h.group, model.ReasonOrder, model.Never, true
		}
	}
	return ended, nil
}

// isHolding is the condition that the row d holds its key.
var isHolding = sqlOf("d.state = 'dead' AND (SELECT 1 FROM jmsg_order_holds h WHERE h.delivery_id = d.id) IS NOT NULL")
