package store

import (
	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// heldChanges writes the changes that only end their rows. It locks the rows of the others, and returns the
// new content of those whose lease holds. A change may be to a row that the same batch adds.
func (s *Deliveries) heldChanges(tx *gorm.DB, changes []model.Change, added []*model.Delivery) ([]*model.Delivery, error) {
	if len(changes) == 0 {
		return nil, nil
	}
	ends, others := s.splitEnds(changes, added)
	if err := s.saveEnds(tx, ends); err != nil {
		return nil, err
	}
	ids := make([]model.ID, len(others))
	for i, change := range others {
		ids[i] = change.Delivery.ID
	}
	leases, err := tokensByID(tx, "SELECT id, lease FROM jmsg_deliveries"+s.dialect.byID+" WHERE id IN ", ids, s.dialect.forUpdate)
	for _, d := range added {
		leases[d.ID] = d.Lease
	}
	var held []*model.Delivery
	for _, change := range others {
		if leases[change.Delivery.ID] == change.Lease {
			held = append(held, &change.Delivery)
		}
	}
	return held, err
}

// deleteFiltered leaves no trace of a delivery that a filter turned down before any attempt, as on the fast path.
func (s *Deliveries) deleteFiltered(tx *gorm.DB, changed []*model.Delivery) error {
	var ids []model.ID
	for _, d := range changed {
		if d.Reason == model.ReasonFiltered && len(d.Attempts) == 0 {
			ids = append(ids, d.ID)
		}
	}
	return s.deleteByID(tx, "jmsg_deliveries", s.dialect.byID, ids)
}
