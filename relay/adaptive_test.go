package relay

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/caller"
	"github.com/jmsg-relay/jmsg/model"
)

// refuseBeyond has the consumers together work on so many requests at once, and answer 503 to any more.
func (s *simulation) refuseBeyond(capacity int, takes time.Duration) {
	freeAt := make([]time.Time, capacity)
	s.with(func() {
		s.answer = func(caller.Call) (time.Duration, caller.Answer) {
			for i := range freeAt {
				if now := time.Now(); !freeAt[i].After(now) {
					freeAt[i] = now.Add(takes)
					return takes, caller.Answer{Status: 200}
				}
			}
			return time.Millisecond, caller.Answer{Status: 503, Failure: model.ReasonBadStatus}
		}
	})
}

func TestAnAdaptiveConsumerRunsNearItsCapacityAndSeldomRefuses(t *testing.T) {
	const capacity, takes, turns = 20, 200 * time.Millisecond, 100
	for _, adaptive := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			s := simulate(t, nil, "a1 limited")
			s.refuseBeyond(capacity, takes)
			s.configure(func(rows *model.Rows) {
				rows.Queues[0].QOS, rows.Queues[0].ParallelCount, rows.Consumers[0].Adaptive = new(int64(512)), new(int64(200)), &adaptive
			})
			s.sendMany(capacity*turns, "a1")
			time.Sleep(turns * takes)
			requests, refused := s.sent("limited"), 0
			for _, r := range requests {
				if r.answer.Status == 503 {
					refused++
				}
			}
			used, refusals := float64(len(requests)-refused)/(capacity*turns), float64(refused)/float64(len(requests))
			t.Logf("adaptive %t: %.1f%% of its capacity, %.1f%% refused", adaptive, 100*used, 100*refusals)
			assert.Equal(t, adaptive, used > 0.8)
			assert.Equal(t, adaptive, refusals < 0.05)
			if adaptive {
				assert.InDelta(t, capacity, s.relay.Health()[0].Slots, 2)
			}
		})
	}
}

func TestAPatternsQueuesShareTheLimitsOfItsURL(t *testing.T) {
	for _, limit := range []model.ConsumerRow{{Adaptive: new(true)}, {MaxParallel: new(int64(3))}} {
		synctest.Test(t, func(t *testing.T) {
			s := simulate(t, nil, "a1 limited")
			s.refuseBeyond(3, 200*time.Millisecond)
			s.configure(func(rows *model.Rows) {
				row := &rows.Consumers[0]
				row.MessageName, row.Adaptive, row.MaxParallel = "*", limit.Adaptive, limit.MaxParallel
			})
			s.sendMany(200, "a1")
			s.sendMany(200, "b1")
			time.Sleep(10 * time.Second)
			slots := 0
			for _, health := range s.relay.Health() {
				slots += health.Slots
			}
			assert.InDelta(t, 3, slots, 1)
		})
	}
}

// checkSlots holds that a consumer can always be sent one request, and never more than its usual limit.
func checkSlots(t *testing.T, s *simulation) {
	for _, health := range s.relay.Health() {
		assert.GreaterOrEqual(t, health.Slots, 1)
		assert.LessOrEqual(t, health.Slots, mostParallel)
	}
}
