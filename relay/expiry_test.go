package relay

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

func firstDueOf(m *model.Message) time.Time {
	if m.DeliverAt.After(m.SentAt) {
		return m.DeliverAt
	}
	return m.SentAt
}

// checkExpiry holds that no attempt starts too late, and that no delivery expires too soon.
func checkExpiry(t *testing.T, s *simulation) (expired int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.requests {
		if limit := r.call.Consumer.ExpireAfter; limit > 0 {
			assert.Less(t, r.start.Sub(firstDueOf(r.call.Message)), limit)
		}
	}
	config := NewConfig(s.rows)
	for _, d := range s.deliveries {
		if d.Reason == model.ReasonExpired {
			limit := config.Consumer(d.Ref).ExpireAfter
			assert.Positive(t, limit)
			assert.GreaterOrEqual(t, d.DueAt.Sub(firstDueOf(s.messages[d.MessageID].Message)), limit)
			expired++
		}
	}
	return expired
}

func TestNoAttemptStartsPastExpireAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, nil, "a1 quick", "b1 narrow")
		s.answerAfter("narrow", 300*time.Millisecond)
		s.configure(func(rows *model.Rows) {
			rows.Consumers[0].ExpireAfter, rows.Consumers[1].ExpireAfter, rows.Consumers[1].MaxParallel = new(int64(2)), new(int64(2)), new(int64(1))
		})
		old := func(age time.Duration) func(*model.Message) {
			return func(m *model.Message) { m.SentAt = m.SentAt.Add(-age) }
		}
		s.send("a1", old(time.Hour))
		scheduled := s.send("a1", func(m *model.Message) { m.DeliverAt = m.SentAt.Add(10 * time.Second) })
		// The first two get their slot in time, and the third while it is still on the fast path.
		s.sendMany(3, "b1", old(1500*time.Millisecond))
		time.Sleep(time.Minute)

		require.True(t, s.finished())
		assert.Equal(t, 2, checkExpiry(t, s))
		assert.Len(t, s.sent("narrow"), 2)
		require.Len(t, s.sent("quick"), 1)
		assert.Equal(t, scheduled, s.sent("quick")[0].call.Message.ID)
	})
}
