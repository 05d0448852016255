package relay

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

// hanging returns a simulation with one request that has been open for 3 s, under a lease.
func hanging(t *testing.T, takes time.Duration) *simulation {
	s := simulate(t, nil, "a1 slow")
	s.answerAfter("slow", takes)
	s.send("a1")
	time.Sleep(3 * time.Second)
	return s
}

// requireOneLease holds that the row keeps one lease, which never lapses, for a time.
func requireOneLease(s *simulation, span time.Duration) {
	tokens := map[int64]bool{}
	for start := time.Now(); time.Since(start) < span; time.Sleep(10 * time.Millisecond) {
		s.with(func() {
			for _, d := range s.deliveries {
				tokens[d.Lease] = true
				require.True(s.t, d.DueAt.After(time.Now()), "lapsed")
			}
		})
	}
	require.Len(s.t, tokens, 1)
}

func TestALongRequestKeepsItsLeaseWithoutMaintain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := hanging(t, 2*time.Minute)
		requireOneLease(s, time.Minute)
		time.Sleep(2 * time.Minute)
		assert.Len(t, s.sent("slow"), 1)
		assert.True(t, s.finished())
	})
}

func TestARequestIsCutOffWhenItsRowIsTakenAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := hanging(t, time.Minute)
		s.with(func() { s.deliveries[0].Lease, s.deliveries[0].State = 0, model.StateCancelled })
		time.Sleep(1100 * time.Millisecond)
		assert.True(t, s.sent("slow")[0].answer.CutOff)
		assert.Empty(t, s.relay.Health()[0].Failure, "it says nothing of the consumer")
		time.Sleep(time.Minute)
		assert.Len(t, s.sent("slow"), 1)
		s.with(func() { assert.Equal(t, model.StateCancelled, s.deliveries[0].State) })
	})
}

func TestARequestIsCutOffBeforeItsLeaseLapsesAndSpendsNoRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := hanging(t, time.Minute)
		var lapse time.Time
		s.with(func() { s.away, lapse = true, s.deliveries[0].DueAt })
		time.Sleep(30 * time.Second)
		first := s.sent("slow")[0]
		require.True(t, first.answer.CutOff)
		assert.WithinRange(t, first.end, lapse.Add(-time.Second), lapse)
		s.with(func() { s.away = false })
		time.Sleep(2 * time.Minute)
		s.with(func() {
			assert.Equal(t, model.StateDelivered, s.deliveries[0].State)
			assert.Zero(t, s.deliveries[0].Spent)
		})
	})
}

// A thawed node's goroutines run in any order, so the watch on leases may be the last.
func TestAnOrderedRequestIsCutOffByWhateverFirstFindsItsLeaseLapsed(t *testing.T) {
	for name, first := range map[string]func(*simulation, heldRows){
		"its write": func(s *simulation, _ heldRows) { s.sent("slow")[0].call.Recheck() },
		"a renewal": func(s *simulation, held heldRows) {
			require.NoError(s.t, s.relay.renew(s.t.Context(), held, time.Now().Add(leaseTerm)))
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := simulate(t, nil, "a1 slow")
			s.configure(func(rows *model.Rows) { rows.Messages[0].Ordered = new(true) })
			s.answerAfter("slow", time.Minute)
			s.send("a1", func(m *model.Message) { m.OrderKey = "k" })
			time.Sleep(30*time.Second + watchInterval/4)
			_, held := s.relay.leasesToCheck(time.Now())
			require.Len(t, held.rows, 1)
			first(s, held)
			synctest.Wait()
			require.Zero(t, s.sent("slow")[0].end, "%s: the lease is good", name)

			s.relay.mu.Lock()
			held.deliveries[held.rows[0].ID].lease.until = time.Now().Add(-time.Second)
			s.relay.mu.Unlock()
			first(s, held)
			synctest.Wait()
			assert.True(t, s.sent("slow")[0].answer.CutOff, name)
		})
	}
}

func TestAfterAnOutageOutcomesAreWrittenBeforeLapsedLeasesAreClaimed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := hanging(t, 5*time.Second)
		// A second node sees the store return first.
		other := newRelay(Options{Broker: s, Store: s, Node: "other"}, s)
		other.Apply(Plan{Config: s.relay.currentConfig()})
		s.with(func() {
			s.away = true
			s.fault = func(model.Batch) (time.Duration, error) { return 8 * time.Second, nil }
		})
		time.Sleep(31 * time.Second)
		s.with(func() { s.away = false })
		time.Sleep(time.Minute)
		assert.Len(t, s.sent("slow"), 1)
		assert.True(t, s.finished())
		require.NoError(t, other.Stop(t.Context()))
	})
}

func TestALeaseThatWaitedToBeWrittenIsNotWrittenAsLapsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, nil, "a1 slow")
		s.answerAfter("slow", time.Minute)
		s.with(func() { s.fault = func(model.Batch) (time.Duration, error) { return 0, errSimulatedOutage } })
		s.send("a1")
		time.Sleep(30 * time.Second)
		s.with(func() { s.fault = nil })
		requireOneLease(s, 25*time.Second)
		time.Sleep(time.Minute)
		assert.Len(t, s.sent("slow"), 1)
		assert.True(t, s.finished())
	})
}

func TestBodiesThatAreSlowToCheckLeaveTheBacklog(t *testing.T) {
	for _, size := range []*int64{nil, new(int64(100))} {
		synctest.Test(t, func(t *testing.T) {
			s := simulate(t, nil, "a1 careful")
			s.configure(func(rows *model.Rows) { rows.Consumers[0].BatchSize = size })
			s.sendMany(100, "a1", func(m *model.Message) { m.DeliverAt = m.SentAt.Add(time.Minute) })
			time.Sleep(30 * time.Second)
			s.relay.mu.Lock()
			s.relay.config.Route("a1").BodySchema = func(*model.Message) error {
				time.Sleep(700 * time.Millisecond)
				return nil
			}
			s.relay.mu.Unlock()
			time.Sleep(3 * time.Minute)
			assert.Equal(t, 100, s.countIn(model.StateDelivered), "in batches: %t", size != nil)
			assert.Len(t, s.sent("careful"), 100)
		})
	}
}
