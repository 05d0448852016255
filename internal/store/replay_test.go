package store

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/jmsg-relay/jmsg/model"
)

// replayResult also checks that a dry run foretells the result.
func replayResult(t *testing.T, s *Store, request model.ReplayRequest) model.ReplayResult {
	t.Helper()
	dry := request
	dry.DryRun = true
	foretold, err := s.Revisions.Replay(t.Context(), dry, shop())
	require.NoError(t, err)
	result, err := s.Revisions.Replay(t.Context(), request, shop())
	require.NoError(t, err)
	assert.Equal(t, foretold, result)
	return result
}

func replayed(t *testing.T, s *Store, selection model.Selection, to model.ConsumerChoice) int {
	t.Helper()
	return replayResult(t, s, model.ReplayRequest{Selection: selection, ToConsumer: to}).Replayed
}

func cancelResult(t *testing.T, s *Store, request model.CancelRequest) model.CancelResult {
	t.Helper()
	dry := request
	dry.DryRun = true
	foretold, err := s.Revisions.Cancel(t.Context(), dry, shop())
	require.NoError(t, err)
	result, err := s.Revisions.Cancel(t.Context(), request, shop())
	require.NoError(t, err)
	assert.Equal(t, foretold, result)
	return result
}

func cancelled(t *testing.T, s *Store, selection model.Selection) int {
	t.Helper()
	return cancelResult(t, s, model.CancelRequest{Selection: selection}).Cancelled
}

// scheduledRecord is an order that waits for consumer 1 until next week.
func scheduledRecord(s *Store) *model.Record {
	record := newRecord(s, "Order", s.Now(), model.StateWaiting)
	record.Message.DeliverAt = s.Now().Add(7 * 24 * time.Hour).Truncate(time.Microsecond).UTC()
	d, id := &record.Deliveries[0], model.NewScheduledID()
	record.Message.ID, d.MessageID = id, id
	d.Reason, d.DueAt, d.Tries, d.Spent = model.ReasonScheduled, record.Message.DeliverAt, 0, 0
	return record
}

// claimDue leases what is due for one of shop's consumers.
func claimDue(t *testing.T, s *Store, consumerID int) (due []model.Delivery) {
	t.Helper()
	claimed, _, err := s.Deliveries.Claim(t.Context(), model.Claim{Ref: shop().Consumers[consumerID-1].Ref, Limit: 1000, Lease: 9, Until: s.Now().Add(time.Minute)})
	require.NoError(t, err)
	for _, c := range claimed {
		due = append(due, c.Delivery)
	}
	return due
}

// rememberOrderGroup writes messages that wait in one order key's line for consumer 1.
func rememberOrderGroup(t *testing.T, s *Store, length int) (ids []model.ID) {
	t.Helper()
	for range length {
		record := newRecord(s, "Order", s.Now(), model.StateWaiting)
		record.Deliveries[0].Order = model.OrderLine("q", billingURL, "key")
		write(t, s, record)
		ids = append(ids, record.Message.ID)
	}
	return ids
}

func TestAReplayGivesDeadDeliveriesFreshRetriesOldestFirst(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		var ids []model.ID
		for range 10 {
			ids = append(ids, remember(t, s, "Order", model.StateDead, model.StateDelivered))
		}
		assert.Equal(t, 10, replayed(t, s, model.Selection{Name: "order"}, ""))
		assert.Zero(t, replayed(t, s, model.Selection{Name: "order"}, ""))
		due := claimDue(t, s, 1)
		require.Len(t, due, 10)
		for i, d := range due {
			assert.Equal(t, ids[i], d.MessageID)
			assert.Equal(t, []int{0, 0, 1, 1}, []int{d.Tries, d.Spent, d.Replays, len(d.Attempts)})
		}
		assert.Empty(t, claimDue(t, s, 2))
	})
}

func TestAReplayTurnsAFastDeliveryIntoARow(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		id := remember(t, s, "Order", model.StateDelivered, model.StateDelivered)
		before := show(t, s, id).Deliveries
		assert.Equal(t, 1, replayed(t, s, model.Selection{Consumer: "1", State: model.StateDelivered}, ""))
		assert.Equal(t, []string{"1:waiting", "2:delivered"}, outline(t, s, id))
		after := show(t, s, id).Deliveries
		assert.Equal(t, before[0].Attempts, after[0].Attempts)
		assert.Equal(t, before[1], after[1])
		assert.Len(t, claimDue(t, s, 1), 1)
	})
}

func TestReplayingEverythingHitsEachDeliveryOnceAndSparesRunningOnes(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		randomHistory(t, s, rand.New(rand.NewPCG(3, 4)), s.Now())
		orders := model.Selection{Name: "Order", State: model.StateAny}
		before, running := allDeliveries(t, s, orders, 0), allDeliveries(t, s, model.Selection{Name: "Order", State: model.StateRunning}, 0)
		assert.Equal(t, len(before)-len(running), replayed(t, s, orders, ""))
		after := allDeliveries(t, s, orders, 0)
		require.Len(t, after, len(before))
		for i, d := range after {
			if before[i].State == model.StateRunning {
				assert.Equal(t, before[i], d)
				continue
			}
			assert.False(t, d.NextAt.After(s.Now()))
			assert.Equal(t, before[i].State.Finished(), d.Replays == 1)
		}
	})
}

func TestReplaysAtOnceShareTheWork(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		for range 12 {
			remember(t, s, "Order", model.StateDelivered, model.StateDelivered)
		}
		var replays errgroup.Group
		var counts [3]model.ReplayResult
		for i := range counts {
			replays.Go(func() (err error) {
				counts[i], err = s.Revisions.Replay(t.Context(), model.ReplayRequest{Selection: model.Selection{Name: "Order", State: model.StateDelivered}}, shop())
				return err
			})
		}
		require.NoError(t, replays.Wait())
		assert.Equal(t, 24, counts[0].Replayed+counts[1].Replayed+counts[2].Replayed)
		assert.Len(t, allDeliveries(t, s, model.Selection{}, 0), 24)
	})
}

func TestAMessageWithoutConsumersIsReplayedToTodays(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		typo, early := remember(t, s, "Typo"), newRecord(s, "Typo", s.Now())
		early.Message.Name, early.Deliveries[0].NameKey = "Order", "order"
		write(t, s, early)
		assert.Zero(t, replayed(t, s, model.Selection{ID: typo}, ""))
		assert.Equal(t, model.StateDead, show(t, s, typo).State)

		assert.Equal(t, 2, replayed(t, s, model.Selection{Name: "Order"}, ""))
		assert.Equal(t, []string{"1:waiting", "2:waiting"}, outline(t, s, early.Message.ID))
		assert.Equal(t, 1, replayed(t, s, model.Selection{ID: typo}, mailURL))
		assert.Len(t, claimDue(t, s, 2), 2)
		assert.Empty(t, allDeliveries(t, s, model.Selection{State: model.StateDead}, 0))
	})
}

func TestAReplayToAnotherRowSendsEachMessageThereOnce(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		dead, delivered := remember(t, s, "Order", model.StateDead), remember(t, s, "Order", model.StateDelivered)
		both := remember(t, s, "Order", model.StateDelivered, model.StateDelivered)
		assert.Equal(t, 3, replayed(t, s, model.Selection{Name: "Order", State: model.StateAny}, "2"))
		assert.Equal(t, []string{"2:waiting"}, outline(t, s, dead))
		assert.Equal(t, []string{"1:delivered", "2:waiting"}, outline(t, s, delivered))
		assert.Equal(t, []string{"1:delivered", "2:waiting"}, outline(t, s, both))
		assert.Len(t, claimDue(t, s, 2), 3)
	})
}

func TestAReplayToAnotherRowCountsWhatMovesOrRepeatsAndCanCopyOrSkip(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		lacking, had := remember(t, s, "Order", model.StateDead), remember(t, s, "Order", model.StateDead, model.StateDelivered)
		request := model.ReplayRequest{Selection: model.Selection{Consumer: "1"}, ToConsumer: "2", DryRun: true}
		assert.Equal(t, model.ReplayResult{Replayed: 2, Moved: 1, Repeated: 1}, replayResult(t, s, request))
		request.Copy, request.SkipDelivered, request.DryRun = true, true, false
		assert.Equal(t, model.ReplayResult{Replayed: 1}, replayResult(t, s, request))
		assert.Equal(t, []string{"1:dead", "2:waiting"}, outline(t, s, lacking))
		assert.Equal(t, []string{"1:dead", "2:delivered"}, outline(t, s, had))
	})
}

func TestAReplayKeepsAMessagesScheduleUnlessItNamesScheduledOnes(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		remember(t, s, "Order", model.StateWaiting)
		first, second, third := scheduledRecord(s), scheduledRecord(s), scheduledRecord(s)
		write(t, s, first, second, third)
		replay := func(selection model.Selection, to model.ConsumerChoice) model.ReplayResult {
			return replayResult(t, s, model.ReplayRequest{Selection: selection, ToConsumer: to})
		}
		assert.Equal(t, model.ReplayResult{Replayed: 1, LeftScheduled: 3}, replay(model.Selection{Consumer: "1", State: model.StateWaiting}, ""))
		assert.Equal(t, 1, cancelled(t, s, model.Selection{ID: first.Message.ID}))
		assert.Equal(t, model.ReplayResult{Replayed: 1, Scheduled: 1}, replay(model.Selection{Consumer: "1", State: model.StateCancelled}, ""))
		assert.Equal(t, first.Message.DeliverAt, show(t, s, first.Message.ID).Deliveries[0].NextAt.UTC())
		assert.Len(t, claimDue(t, s, 1), 1)

		assert.Equal(t, model.ReplayResult{Replayed: 3, Moved: 3, Scheduled: 3}, replay(model.Selection{Consumer: "1", State: model.StateWaiting}, "2"))
		assert.Empty(t, claimDue(t, s, 2))
		assert.Equal(t, model.ReplayResult{Replayed: 1}, replay(model.Selection{ID: second.Message.ID, State: model.StateWaiting}, ""))
		assert.Equal(t, model.ReplayResult{Replayed: 2}, replay(model.Selection{Consumer: "2", State: model.StateWaiting, Reason: model.ReasonScheduled}, ""))
		assert.Len(t, claimDue(t, s, 2), 3)
	})
}

func TestCancellingARunningDeliveryVoidsItsLeaseAndHoldsItsOrderGroupMeanwhile(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		group := rememberOrderGroup(t, s, 2)
		open := claimDue(t, s, 1)[0]
		request := model.CancelRequest{Selection: model.Selection{ID: group[0]}}
		assert.Equal(t, model.CancelResult{Running: 1}, cancelResult(t, s, request))
		request.AlsoRunning = true
		assert.Equal(t, model.CancelResult{Cancelled: 1, Running: 1}, cancelResult(t, s, request))

		_, err := s.Deliveries.Write(t.Context(), model.Batch{Changes: []model.Change{{Delivery: open, Lease: open.Lease}}})
		require.NoError(t, err)
		ended := show(t, s, group[0]).Deliveries[0]
		assert.Equal(t, model.StateCancelled, ended.State)
		assert.Equal(t, outcomeUnknown, ended.Attempts[0].Error)
		assert.Empty(t, claimDue(t, s, 1))
		assert.WithinDuration(t, open.DueAt, *show(t, s, group[1]).Deliveries[0].NextAt, time.Microsecond)
	})
}

func TestADismissedGroupIsNoLongerDeadAndCanStillBeReplayedByItsCause(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		id, typo := remember(t, s, "Order", model.StateDead, model.StateRunning), remember(t, s, "Typo")
		assert.Equal(t, model.CancelResult{Cancelled: 1},
			cancelResult(t, s, model.CancelRequest{Selection: model.Selection{Name: "Order", State: model.StateDead}, AlsoRunning: true}))
		assert.Equal(t, 1, cancelled(t, s, model.Selection{Name: "Typo", Consumer: "0", State: model.StateDead}))
		assert.Equal(t, []string{"1:cancelled", "2:running"}, outline(t, s, id))
		assert.Equal(t, model.StateCancelled, show(t, s, typo).State)
		assert.Equal(t, 1, replayed(t, s, model.Selection{Name: "Order", State: model.StateCancelled, Reason: model.ReasonBadStatus}, ""))
	})
}

func TestReplayAndCancelKeepTheOrderOfAKey(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		line := rememberOrderGroup(t, s, 3)
		assert.Nil(t, show(t, s, line[1]).Deliveries[0].NextAt)
		assert.Equal(t, 1, replayed(t, s, model.Selection{Name: "Order", State: model.StateWaiting}, ""))
		assert.Equal(t, 1, cancelled(t, s, model.Selection{ID: line[0]}))
		due := claimDue(t, s, 1)
		require.Len(t, due, 1)
		assert.Equal(t, line[1], due[0].MessageID)

		assert.Equal(t, 1, replayed(t, s, model.Selection{ID: line[0], State: model.StateCancelled}, ""))
		due = claimDue(t, s, 1)
		require.Len(t, due, 1)
		assert.Zero(t, due[0].Order)
	})
}

func TestCancelEndsOnlyWhatWaits(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		rememberOrderGroup(t, s, 10)
		running, dead := remember(t, s, "Order", model.StateRunning, model.StateWaiting), remember(t, s, "Order", model.StateDead, model.StateDelivered)
		lapsed := newRecord(s, "Order", s.Now(), model.StateRunning)
		lapsed.Deliveries[0].DueAt = s.Now().Add(-time.Second)
		write(t, s, lapsed)
		assert.Equal(t, 11, cancelled(t, s, model.Selection{Consumer: "1"}))
		assert.Equal(t, []string{"1:running", "2:waiting"}, outline(t, s, running))
		assert.Equal(t, []string{"1:dead", "2:delivered"}, outline(t, s, dead))
		assert.Empty(t, claimDue(t, s, 1))
		assert.Equal(t, "0", selectText(t, s.db, "SELECT COUNT(*) FROM jmsg_order_lines"))

		_, err := s.Deliveries.Write(t.Context(), model.Batch{Changes: []model.Change{{Delivery: lapsed.Deliveries[0], Lease: 7}}})
		require.NoError(t, err)
		assert.Equal(t, []string{"1:cancelled"}, outline(t, s, lapsed.Message.ID), "the old lease is void")
	})
}

func TestAReplayOfLongRecordsFitsTheServersPackets(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		s.History.bounds = defaultBounds
		attempt := model.Attempt{Response: strings.Repeat("x", maxSaveBytes/2)}
		for range 4 {
			record := newRecord(s, "Order", s.Now(), model.StateDead)
			record.Deliveries[0].AddAttempt(attempt)
			write(t, s, record)
		}
		assert.Equal(t, 4, replayed(t, s, model.Selection{Name: "Order"}, ""))
		due := claimDue(t, s, 1)
		require.Len(t, due, 4)
		assert.Equal(t, 2, fitInStatement([]*model.Delivery{&due[0], &due[1], &due[2]}))
	})
}

func TestWhatCannotBeReplayedOrCancelledIsRefused(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		cut := remember(t, s, "Order", model.StateDead)
		runSQL(t, s, "UPDATE jmsg_messages SET size = 5000000")
		body, err := s.History.Body(t.Context(), cut)
		require.NoError(t, err)
		assert.True(t, body.Cut)
		assert.Zero(t, replayed(t, s, model.Selection{Name: "Order"}, ""))

		for request, want := range map[model.ReplayRequest]error{
			{Selection: model.Selection{ID: cut}}:                                  model.ErrConflict,
			{Selection: model.Selection{ID: model.NewID()}}:                        model.ErrNotFound,
			{Selection: model.Selection{Name: " ", State: model.StateAny}}:         model.ErrInvalid,
			{Selection: model.Selection{Name: "Order", State: model.StateRunning}}: model.ErrInvalid,
			{Selection: model.Selection{Name: "Order", Reason: "tiemout"}}:         model.ErrInvalid,
			{Selection: model.Selection{Name: "Order"}, ToConsumer: "99"}:          model.ErrInvalid,
			{Selection: model.Selection{Name: "Order"}, ToConsumer: billingURL}:    model.ErrInvalid,
		} {
			_, err := s.Revisions.Replay(t.Context(), request, shop())
			assert.ErrorIs(t, err, want, "%+v", request)
		}
		for selection, want := range map[model.Selection]error{
			{}: model.ErrInvalid, {ID: model.NewID()}: model.ErrNotFound, {Name: "Order", State: model.StateDelivered}: model.ErrInvalid,
		} {
			_, err := s.Revisions.Cancel(t.Context(), model.CancelRequest{Selection: selection}, shop())
			assert.ErrorIs(t, err, want, "%+v", selection)
		}
	})
}
