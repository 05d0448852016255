package store

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

// keyedRecord is a copy of an order with a key, which is due for consumer 1.
func keyedRecord(s *Store, key string, token int64) *model.Record {
	record := newRecord(s, "Order", s.Now(), model.StateWaiting)
	m, d := record.Message, &record.Deliveries[0]
	m.ID, m.IdempotencyKey = model.KeyedID(m.Name, key), key
	d.MessageID, d.DueAt, record.MaybeSeen, record.Token = m.ID, m.SentAt, true, token
	return record
}

func reserved(t *testing.T, s *Store, record *model.Record) bool {
	t.Helper()
	require.NoError(t, s.Deliveries.Reserve(t.Context(), []*model.Record{record}, s.Now().Add(time.Minute)))
	return record.Reserved
}

func cancelEarly(t *testing.T, s *Store, record *model.Record) model.CancelResult {
	t.Helper()
	result, err := s.Revisions.CancelEarly(t.Context(), model.CancelRequest{Selection: model.Selection{ID: record.Message.ID, Name: "order"}}, shop())
	assert.NoError(t, err)
	return result
}

func TestACancelThatComesFirstKeepsItsMessageFromEveryAttempt(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		keyed, scheduled, ordered := keyedRecord(s, "k", 1), scheduledRecord(s), keyedRecord(s, "o", 2)
		ordered.Deliveries[0].Order = model.OrderLine("q", billingURL, "key")
		for _, record := range []*model.Record{keyed, keyed, scheduled, ordered} {
			result := cancelEarly(t, s, record)
			assert.WithinDuration(t, s.Now().Add(earlyCancelTerm), result.HoldsUntil, time.Hour)
			assert.False(t, result.MaybeSent)
		}
		require.NoError(t, s.Deliveries.ReleaseLeases(t.Context()))
		assert.False(t, reserved(t, s, keyed))
		write(t, s, keyed, scheduled, ordered)
		for _, record := range []*model.Record{keyed, scheduled, ordered} {
			assert.True(t, record.Cancelled && !record.Duplicate)
			assert.Equal(t, []string{"1:cancelled"}, outline(t, s, record.Message.ID))
		}
		write(t, s, keyed, scheduled, keyedRecord(s, "k", 3)) // as from the journal, and a spool
		assert.Empty(t, claimDue(t, s, 1))
		assert.Equal(t, "00", countRows(t, s, "jmsg_early_cancels")+countRows(t, s, "jmsg_reservations"))
		assertNoOrderGroups(t, s)
		assert.Equal(t, 1, replayed(t, s, model.Selection{ID: keyed.Message.ID, State: model.StateCancelled}, ""))
	})
}

func TestACancelDuringTheFirstAttemptSaysSoAndEndsTheRetries(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		failed, orphaned := keyedRecord(s, "failed", 1), keyedRecord(s, "orphaned", 2)
		for _, record := range []*model.Record{failed, orphaned} {
			require.True(t, reserved(t, s, record))
			assert.True(t, cancelEarly(t, s, record).MaybeSent)
		}
		write(t, s, failed)
		require.NoError(t, s.Deliveries.ReleaseLeases(t.Context())) // the other's node was killed
		redelivered := keyedRecord(s, "orphaned", 3)
		assert.False(t, reserved(t, s, redelivered))
		write(t, s, redelivered)
		passTime(s, time.Hour)
		assert.Empty(t, claimDue(t, s, 1))
		assert.Equal(t, outcomeUnknown, show(t, s, orphaned.Message.ID).Deliveries[0].Attempts[0].Error)
	})
}

func TestOfACancelAndARecordThatRaceOneSeesTheOther(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		for i := range 40 {
			record := keyedRecord(s, fmt.Sprint(i), int64(i+1))
			var race sync.WaitGroup
			race.Go(func() { cancelEarly(t, s, record) })
			time.Sleep(time.Duration(i) * 100 * time.Microsecond) // to meet each of the cancel's steps
			write(t, s, record)
			race.Wait()
		}
		assert.Len(t, allMessages(t, s, model.MessageQuery{State: model.StateCancelled}), 40)
		assert.Equal(t, "00", countRows(t, s, "jmsg_early_cancels")+countRows(t, s, "jmsg_reservations"))
	})
}

func TestEarlyCancelsEndAndAreBounded(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		late, never := keyedRecord(s, "late", 1), keyedRecord(s, "never", 2)
		cancelEarly(t, s, late)
		cancelEarly(t, s, never)
		passTime(s, earlyCancelTerm+time.Minute)
		write(t, s, late)
		assert.Len(t, claimDue(t, s, 1), 1)
		require.NoError(t, s.Deliveries.PruneEarlyCancels(t.Context()))
		assert.Equal(t, "00", countRows(t, s, "jmsg_early_cancels")+countRows(t, s, "jmsg_reservations"))

		for kind, id := range map[string]model.ID{"plain": model.NewID(), "not jmsg's": {1}, "scheduled long ago": model.NewScheduledID()} {
			_, err := s.Revisions.CancelEarly(t.Context(), model.CancelRequest{Selection: model.Selection{ID: id}}, shop())
			assert.ErrorIs(t, err, model.ErrNotFound, kind)
		}

		counts := &s.Revisions.earlyCancels
		counts.byName["order"], counts.since = maxEarlyCancels, time.Now().Add(time.Hour)
		for want, selection := range map[error]model.Selection{
			model.ErrUnavailable: {ID: never.Message.ID, Name: "order"}, nil: {ID: never.Message.ID, Name: "refund"},
			model.ErrNotFound: {ID: never.Message.ID, Consumer: "1"},
		} {
			_, err := s.Revisions.CancelEarly(t.Context(), model.CancelRequest{Selection: selection}, shop())
			assert.ErrorIs(t, err, want)
		}
	})
}
