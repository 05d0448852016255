package relay

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/caller"
	"github.com/jmsg-relay/jmsg/model"
)

// withJournal gives a simulation a journal, which reaches the store one batch in each pace.
func withJournal(options *Options, pace time.Duration) {
	s := options.Store.(*simulation)
	options.Writable = func() (writable bool) {
		s.with(func() { writable = !s.away })
		return writable
	}
	options.JournalBehind = func() (behind bool) {
		s.with(func() { behind = len(s.journal) > 0 })
		return behind
	}
	var replay func()
	replay = func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.away {
			for _, record := range s.journal[0].Records {
				for i := range record.Deliveries {
					if d := &record.Deliveries[i]; d.Lease != 0 {
						d.DueAt = time.Now().Add(leaseTerm)
					}
				}
			}
			s.saveLocked(s.journal[0])
			s.journal = s.journal[1:]
		}
		if len(s.journal) > 0 {
			time.AfterFunc(pace, replay)
		}
	}
	options.Journal = func(_ context.Context, batch model.Batch) error {
		time.Sleep(time.Millisecond)
		s.mu.Lock()
		defer s.mu.Unlock()
		kept := model.Batch{Changes: batch.Changes}
		for _, record := range batch.Records {
			clone := *record
			clone.Deliveries, s.journaled[record.Message.ID] = slices.Clone(record.Deliveries), true
			kept.Records = append(kept.Records, &clone)
		}
		if s.journal = append(s.journal, kept); len(s.journal) == 1 {
			time.AfterFunc(pace, replay)
		}
		return nil
	}
}

func simulateJournal(t *testing.T, pace time.Duration, consumers ...string) *simulation {
	s := simulate(t, func(o *Options) { withJournal(o, pace) }, consumers...)
	s.configure(func(rows *model.Rows) { rows.Messages[1].Ordered, rows.Queues[0].QOS = new(true), new(int64(4)) })
	time.Sleep(time.Second)
	return s
}

func (s *simulation) setAway(away bool) { s.with(func() { s.away = away }) }

func TestWhatNeedsTheStoreWaitsForItAndHoldsUpNoPlainMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulateJournal(t, time.Millisecond, "a1 shop", "a2 ordered")
		s.setAway(true)
		for range 20 {
			s.send("a1", func(m *model.Message) { m.IdempotencyKey = m.ID.String() })
			s.send("a1", func(m *model.Message) { m.DeliverAt = time.Now().Add(time.Second) })
			s.send("a2", func(m *model.Message) { m.OrderKey = "k" })
			s.send("b1") // has no consumer
			s.send("a1")
		}
		time.Sleep(3 * time.Second)
		assert.Len(t, s.sent("shop"), 20)
		assert.Empty(t, s.sent("ordered"))
		assert.Equal(t, 20, s.unacknowledged(), "the ordered ones stay in their queue")

		s.setAway(false)
		time.Sleep(10 * time.Second)
		assert.True(t, s.finished())
		assert.Len(t, s.sent("shop"), 60)
		assert.Len(t, s.sent("ordered"), 20)
		checkOrder(t, s.sent("ordered"))
	})
}

func TestALongRequestOfAJournaledMessageIsNeitherCutOffNorRepeated(t *testing.T) {
	for name, outage := range map[string]time.Duration{"within the outage": time.Minute, "past its end": 24500 * time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := simulateJournal(t, 3*time.Second, "a1 slow")
				s.answerAfter("slow", 25*time.Second)
				s.setAway(true)
				s.send("a1")
				time.Sleep(outage)
				s.setAway(false)
				time.Sleep(2 * time.Minute)
				assert.True(t, s.finished())
				assert.Len(t, s.sent("slow"), 1)
			})
		})
	}
}

func TestALapsedLeaseIsLeftAloneWhileItsOutcomeMayBeInTheJournal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulateJournal(t, 50*time.Second, "a1 shop")
		s.answerAfter("shop", 3*time.Second)
		s.send("a1")
		time.Sleep(2 * time.Second)
		s.setAway(true)
		time.Sleep(25 * time.Second)
		s.setAway(false)
		time.Sleep(2 * time.Minute)
		assert.True(t, s.finished())
		assert.Len(t, s.sent("shop"), 1)
	})
}

func TestABreakerClosesAgainWithoutTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulateJournal(t, time.Millisecond, "a1 shop")
		s.configure(func(rows *model.Rows) { rows.Consumers[0].BreakAfter = new(int64(3)) })
		s.setAway(true)
		backAt := time.Now().Add(5 * time.Second)
		s.with(func() {
			s.answer = func(caller.Call) (time.Duration, caller.Answer) {
				if time.Now().Before(backAt) {
					return time.Millisecond, caller.Answer{Failure: model.ReasonNoConnection}
				}
				return time.Millisecond, caller.Answer{Status: 200}
			}
		})
		for range 300 {
			s.send("a1")
			time.Sleep(100 * time.Millisecond)
		}
		sent := s.sent("shop")
		assert.Less(t, slices.IndexFunc(sent, func(r request) bool { return r.answer.Failure == "" }), 10, "the breaker opened")
		assert.Greater(t, len(sent), 150)
	})
}

func TestAWriteThatHangsGoesToTheJournal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulateJournal(t, time.Second, "a1 shop")
		s.with(func() { s.fault = func(model.Batch) (time.Duration, error) { return time.Hour, errSimulatedOutage } })
		for range 10 {
			s.send("a1")
		}
		time.Sleep(4 * time.Second)
		assert.Len(t, s.sent("shop"), 10)
		require.Zero(t, s.unacknowledged())
	})
}
