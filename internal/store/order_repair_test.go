package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

// repairGroups spares the rest between two calls.
func repairGroups(t *testing.T, s *Store) {
	t.Helper()
	s.Holds.repair.nextAt = time.Time{}
	require.NoError(t, s.Holds.RepairGroups(t.Context()))
}

func TestAnOrderKeyGoesOnWhenItsHeadIsErasedOrDeletedBySQL(t *testing.T) {
	const (
		message  = "DELETE FROM jmsg_messages WHERE id = x'%x'"
		delivery = "DELETE FROM jmsg_deliveries WHERE message_id = x'%x'"
		place    = "DELETE FROM jmsg_order_places WHERE delivery_id IN (SELECT id FROM jmsg_deliveries WHERE message_id = x'%x')"
		ending   = "UPDATE jmsg_deliveries SET state = 'cancelled' WHERE message_id = x'%x'"
	)
	eachHistory(t, func(t *testing.T, s *Store) {
		waiting := rememberOrderGroup(t, s, 3)
		erased(t, s, model.EraseRequest{ID: waiting[0]})
		deliverAll(t, s, waiting[1:])
		dead := heldGroup(t, s)
		erased(t, s, model.EraseRequest{ID: dead[0]})
		deliverAll(t, s, dead[1:])

		for _, statements := range [][]string{{message}, {delivery}, {message, delivery}, {place, delivery, message}, {ending}} {
			for _, held := range []bool{false, true} {
				ids := rememberOrderGroup(t, s, 4)
				if held {
					endNext(t, s, ids[0], model.StateDead)
				}
				for _, statement := range statements {
					runSQL(t, s, fmt.Sprintf(statement, ids[0][:]), fmt.Sprintf(statement, ids[2][:]))
				}
				repairGroups(t, s)
				runSQL(t, s, "DELETE FROM jmsg_order_holds") // one without a place is for Review to end
				deliverAll(t, s, []model.ID{ids[1], ids[3]})
			}
		}
	})
}

func TestTheRepairPassesManySoundGroupsAndLeavesThemAlone(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		held := heldGroup(t, s)
		var records []*model.Record
		for i := range reviewStep + 2 {
			records = append(records, newRecord(s, "Order", s.Now(), "", model.StateWaiting))
			records[i].Deliveries[0].Order = model.ID{0xff, 0xff, byte(min(i, reviewStep) >> 8), byte(min(i, reviewStep))}
		}
		write(t, s, records...)
		require.Len(t, claimDue(t, s, 2), reviewStep+1)
		runSQL(t, s, fmt.Sprintf("DELETE FROM jmsg_deliveries WHERE id = x'%x'", records[reviewStep].Deliveries[0].ID[:]))
		for range 2 {
			repairGroups(t, s)
		}
		due := claimDue(t, s, 2)
		require.Len(t, due, 1)
		assert.Equal(t, records[reviewStep+1].Message.ID, due[0].MessageID)
		assertHeldBy(t, s, held[0])
	})
}
