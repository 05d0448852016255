package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

const day = 24 * time.Hour

func passTime(s *Store, by time.Duration) { s.clockOffset.Add(int64(by)) }

// pruned starts at the oldest message, as a node does after a rest.
func pruned(t *testing.T, s *Store, keep, keepDead time.Duration) int {
	t.Helper()
	s.Retention.pruning.passing = 0
	count, err := s.Retention.Prune(t.Context(), keep, keepDead)
	require.NoError(t, err)
	return count
}

func TestRetentionKeepsTheDeadLongerAndTheWaitingForEver(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		for range 5 {
			remember(t, s, "Order", model.StateDelivered, model.StateCancelled)
			remember(t, s, "Order")
			remember(t, s, "Order", model.StateDead, model.StateDelivered)
			remember(t, s, "Order", model.StateDead, model.StateWaiting)
			remember(t, s, "Typo")
		}
		assert.Zero(t, pruned(t, s, 7*day, 30*day))
		passTime(s, 8*day)
		assert.Equal(t, 10, pruned(t, s, 7*day, 30*day))
		passTime(s, 23*day)
		assert.Equal(t, 10, pruned(t, s, 7*day, 30*day))
		assert.Len(t, allMessages(t, s, model.MessageQuery{State: model.StateWaiting}), 5)
		assert.Equal(t, "10", selectText(t, s.db, "SELECT COUNT(*) FROM jmsg_deliveries"))
	})
}

func TestRetentionCountsFromTheLastThingThatHappened(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		waited := remember(t, s, "Order", model.StateWaiting)
		passTime(s, 10*day)
		cancelled(t, s, model.Selection{ID: waited})
		write(t, s, newRecord(s, "Order", s.Now().Add(-10*day), model.StateDelivered))
		remember(t, s, "Order", model.StateDead)
		passTime(s, 6*day)
		assert.Equal(t, 1, pruned(t, s, 7*day, day), "the dead may be kept for less")
		passTime(s, 2*day)
		assert.Equal(t, 2, pruned(t, s, 7*day, day))
	})
}

func TestRetentionRestsBeforeItPassesOldMessagesAgain(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		for range 12 {
			remember(t, s, "Order", model.StateDead)
		}
		passTime(s, 2*day)
		assert.Zero(t, pruned(t, s, day, 3*day))
		assert.Positive(t, s.Retention.pruning.passing)
		s.Retention.pruning.passing = time.Minute
		remember(t, s, "Order")
		passTime(s, 2*day)
		count, err := s.Retention.Prune(t.Context(), day, 3*day)
		require.NoError(t, err)
		assert.Equal(t, 1, count)
		assert.Equal(t, 12, pruned(t, s, day, 3*day))
	})
}

func TestRetentionNeverRestsForLongerThanHalfOfItself(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		const keep = time.Minute
		write(t, s, newRecord(s, "Order", s.Now().Add(-day), model.StateDelivered))
		assert.Zero(t, pruned(t, s, keep, keep), "it was sent long ago, but recorded only now")
		s.Retention.pruning.passing, s.Retention.pruning.began = time.Minute, time.Now().Add(-keep/2)
		passTime(s, 2*keep)
		count, err := s.Retention.Prune(t.Context(), keep, keep)
		require.NoError(t, err)
		assert.Equal(t, 1, count)
	})
}

func TestRetentionDeletesLargeBodiesFewAtATime(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		s.History.bounds = defaultBounds
		for range 12 {
			remember(t, s, "Order")
		}
		runSQL(t, s, "UPDATE jmsg_messages SET size = 4194304")
		positions, err := selectPositions(s.db.WithContext(t.Context()), sqlOf("SELECT sent_at, id FROM jmsg_messages"))
		require.NoError(t, err)
		count, more, err := s.Retention.pruneStep(t.Context(), positions, clause{})
		require.NoError(t, err)
		assert.True(t, more && count == 5)
		passTime(s, 2*day)
		assert.Equal(t, 7, pruned(t, s, day, day))
	})
}

func TestRetentionSparesAMessageThatIsBeingReplayed(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		id := remember(t, s, "Order", model.StateDelivered)
		e, err := s.History.entryOf(t.Context(), id)
		require.NoError(t, err)
		found := []position{e.position}
		passTime(s, 2*day)
		if s.server != nil {
			require.NoError(t, s.transact(t.Context(), func(tx *gorm.DB) error {
				_, err := s.History.loadEntries(tx, found, s.dialect.forUpdate)
				assert.Zero(t, pruned(t, s, day, day), "while the replay holds it")
				return err
			}))
		}
		replayed(t, s, model.Selection{ID: id, State: model.StateAny}, "")
		cutOff := s.Now().Add(-day).UnixMicro()
		count, _, err := s.Retention.pruneStep(t.Context(), found, s.Retention.expired(cutOff, cutOff))
		require.NoError(t, err)
		assert.Zero(t, count, "after retention found it")
	})
}
