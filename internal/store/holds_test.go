package store

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

func holding(row *model.ConsumerRow) { row.HoldOnDead = new(true) }

// conclude writes a claimed delivery's outcome.
func conclude(t *testing.T, s *Store, d model.Delivery) {
	t.Helper()
	lease := d.Lease
	d.Lease = 0
	_, err := s.Deliveries.Write(t.Context(), model.Batch{Changes: []model.Change{{Delivery: d, Lease: lease}}})
	require.NoError(t, err)
}

// endNext requires that only this message is due for consumer 1, and ends it as for a consumer with HoldOnDead.
func endNext(t *testing.T, s *Store, message model.ID, state model.State) {
	t.Helper()
	due := claimDue(t, s, 1)
	require.Len(t, due, 1)
	require.Equal(t, message, due[0].MessageID)
	due[0].State, due[0].Reason, due[0].DueAt, due[0].HoldOnDead = state, model.ReasonBadStatus, s.Now(), true
	conclude(t, s, due[0])
}

// heldGroup writes a key of three messages, whose first is dead.
func heldGroup(t *testing.T, s *Store) []model.ID {
	t.Helper()
	ids := rememberOrderGroup(t, s, 3)
	endNext(t, s, ids[0], model.StateDead)
	assertHeldBy(t, s, ids[0])
	return ids
}

func heldKeys(t *testing.T, s *Store) []model.HeldKey {
	t.Helper()
	page, err := s.Holds.List(t.Context(), model.HeldKeyQuery{}, shop())
	require.NoError(t, err)
	return page.Items
}

func assertHeldBy(t *testing.T, s *Store, message model.ID) {
	t.Helper()
	assert.Empty(t, claimDue(t, s, 1))
	held := heldKeys(t, s)
	require.Len(t, held, 1)
	assert.Equal(t, message, held[0].MessageID)
}

// deliverAll requires that the messages come due in this order, and that nothing is left of their key.
func deliverAll(t *testing.T, s *Store, messages []model.ID) {
	t.Helper()
	for _, id := range messages {
		endNext(t, s, id, model.StateDelivered)
	}
	assertNoOrderGroups(t, s)
}

func assertNoOrderGroups(t *testing.T, s *Store) {
	t.Helper()
	for _, table := range []string{"jmsg_order_holds", "jmsg_order_places", "jmsg_order_lines"} {
		count, err := selectColumn[int64](s.reader.WithContext(t.Context()), "SELECT COUNT(*) FROM "+table)
		require.NoError(t, err)
		assert.Equal(t, []int64{0}, count, table)
	}
}

func review(t *testing.T, s *Store, config *model.Config) {
	t.Helper()
	s.Holds.strayAt = time.Time{}
	require.NoError(t, s.Holds.Review(t.Context(), func(context.Context) (*model.Config, error) { return config, nil }))
}

func TestAKeyIsHeldUntilAReplaySucceeds(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		ids := heldGroup(t, s)
		ids = append(ids, rememberOrderGroup(t, s, 1)...)
		review(t, s, shopWhere(holding))
		passTime(s, 48*time.Hour)
		assert.Zero(t, pruned(t, s, time.Hour, time.Hour))
		assertHeldBy(t, s, ids[0])

		require.Equal(t, 1, replayed(t, s, model.Selection{ID: ids[0]}, ""))
		assert.Empty(t, heldKeys(t, s))
		endNext(t, s, ids[0], model.StateDead)
		assertHeldBy(t, s, ids[0])

		require.Equal(t, 1, replayed(t, s, model.Selection{Name: "Order"}, ""))
		deliverAll(t, s, ids)
	})
}

func TestDeliveriesThatExpireBehindAHoldKeepTheirPlaces(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		ids := heldGroup(t, s)
		passTime(s, time.Hour)
		require.EqualValues(t, 2, swept(t, s, shopWhere(func(row *model.ConsumerRow) { holding(row); expiringInAMinute(row) }), true))
		require.Equal(t, 1, replayed(t, s, model.Selection{ID: ids[2]}, ""))
		assertHeldBy(t, s, ids[0])
		held := heldKeys(t, s)[0]
		assert.Equal(t, []int64{2, 1}, []int64{held.Dead, held.Waiting})

		require.Equal(t, 1, replayed(t, s, model.Selection{ID: ids[0]}, ""))
		due := claimDue(t, s, 1)
		require.Len(t, due, 1)
		_, err := s.Revisions.Cancel(t.Context(), model.CancelRequest{Selection: model.Selection{ID: ids[0]}, AlsoRunning: true}, shop())
		require.NoError(t, err)
		assertHeldBy(t, s, ids[1])
		assert.Equal(t, model.ReasonExpired, heldKeys(t, s)[0].Reason)

		require.Equal(t, 1, replayed(t, s, model.Selection{Name: "Order"}, ""))
		deliverAll(t, s, ids[1:])
	})
}

func TestWhatElseFreesAKey(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		byOldNode := func(statements ...string) func(model.ID) {
			return func(model.ID) {
				runSQL(t, s, statements...)
				review(t, s, shopWhere(holding))
			}
		}
		for name, free := range map[string]func(model.ID){
			"a dismissal":                  func(id model.ID) { cancelled(t, s, model.Selection{ID: id, State: model.StateDead}) },
			"a move to another consumer":   func(id model.ID) { replayed(t, s, model.Selection{ID: id}, "2") },
			"switching the column off":     func(model.ID) { review(t, s, shop()) },
			"the retention of an old node": byOldNode("DELETE FROM jmsg_deliveries WHERE id IN (SELECT delivery_id FROM jmsg_order_holds)"),
			"a replay by an old node":      byOldNode("UPDATE jmsg_deliveries SET state = 'delivered', order_line = '' WHERE state = 'dead'"),
		} {
			t.Log(name)
			ids := heldGroup(t, s)
			free(ids[0])
			deliverAll(t, s, ids[1:])
		}
	})
}

func TestACopyToAnotherConsumerLeavesTheKeyHeld(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		ids := heldGroup(t, s)
		replayResult(t, s, model.ReplayRequest{Selection: model.Selection{ID: ids[0]}, ToConsumer: "2", Copy: true})
		assert.Len(t, claimDue(t, s, 2), 1)
		assertHeldBy(t, s, ids[0])
	})
}

func TestTheHoldsOfADeletedRowPassToItsHeirOrEndAfterAGrace(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		ids := heldGroup(t, s)
		gone := shopWhere(func(row *model.ConsumerRow) { row.ID, row.URL = 8, "http://elsewhere" })
		review(t, s, gone)
		assertHeldBy(t, s, ids[0])

		reinserted := shopWhere(func(row *model.ConsumerRow) { holding(row); row.ID = 9 })
		for range 2 {
			passTime(s, removedGrace)
			review(t, s, reinserted)
		}
		assertHeldBy(t, s, ids[0])
		assert.EqualValues(t, 9, heldKeys(t, s)[0].ConsumerID)

		review(t, s, gone)
		passTime(s, removedGrace)
		review(t, s, gone)
		deliverAll(t, s, ids[1:])
	})
}

func TestHeldKeysAreCountedAndListedPageByPage(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		var want []string
		for i := range model.MaxHeldKeysInStatus + 1 {
			record := newRecord(s, "Order", s.Now(), model.StateWaiting)
			record.Message.OrderKey = "key " + strconv.Itoa(i)
			record.Deliveries[0].Order, want = model.OrderLine("q", billingURL, record.Message.OrderKey), append(want, record.Message.OrderKey)
			write(t, s, record)
			endNext(t, s, record.Message.ID, model.StateDead)
		}
		keysOf := func(consumer model.ConsumerChoice) (keys []string) {
			for _, held := range allPages(t, 7, func(cursor string) (model.Page[model.HeldKey], error) {
				return s.Holds.List(t.Context(), model.HeldKeyQuery{Consumer: consumer, Limit: 7, Cursor: cursor}, shop())
			}) {
				keys = append(keys, held.OrderKey)
			}
			return keys
		}
		assert.Equal(t, want, keysOf("1"))
		assert.Empty(t, keysOf("2"))
		counts, err := s.Counts.count(t.Context())
		require.NoError(t, err)
		assert.EqualValues(t, len(want), counts.ByRef[shop().Consumers[0].Ref].HeldKeys)
		assert.Len(t, counts.HeldKeys, model.MaxHeldKeysInStatus)
		_, err = s.Holds.List(t.Context(), model.HeldKeyQuery{Cursor: "x"}, shop())
		assert.ErrorContains(t, err, "cursor")
	})
}
