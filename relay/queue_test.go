package relay

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/caller"
	"github.com/jmsg-relay/jmsg/model"
)

// answerAfter has a host take that long, and the others a millisecond.
func (s *simulation) answerAfter(host string, takes time.Duration) {
	s.with(func() {
		s.answer = func(call caller.Call) (time.Duration, caller.Answer) {
			if call.Consumer.URL.Host == host {
				return takes, caller.Answer{Status: 200}
			}
			return time.Millisecond, caller.Answer{Status: 200}
		}
	})
}

func (s *simulation) sendMany(n int, name string, edits ...func(*model.Message)) {
	for range n {
		s.send(name, edits...)
	}
}

func sized(bytes int) func(*model.Message) {
	body := make([]byte, bytes)
	return func(m *model.Message) { m.Body = body }
}

func (s *simulation) isSlow(consumer int) bool { return s.relay.Health()[consumer].Slow }

func TestOnlyANeighbourWithTrafficMakesALaneSlow(t *testing.T) {
	for _, neighbourMessages := range []int{0, 1} {
		synctest.Test(t, func(t *testing.T) {
			s := simulate(t, nil, "a1 steady", "a2 neighbour")
			s.answerAfter("steady", 300*time.Millisecond)
			s.configure(func(rows *model.Rows) { rows.Queues[0].QOS = new(int64(32)) })
			s.sendMany(neighbourMessages, "a2")
			s.sendMany(500, "a1")
			time.Sleep(3 * time.Second)
			assert.Equal(t, neighbourMessages > 0, s.isSlow(0))
		})
	}
}

func TestATwinsMessagesDoNotCountAgainstQOS(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, nil, "a1 steady", "a1 quick", "a2 ordered")
		s.answerAfter("steady", 300*time.Millisecond)
		s.configure(func(rows *model.Rows) { rows.Messages[1].Ordered, rows.Queues[0].QOS = new(true), new(int64(10)) })
		s.with(func() { s.fault = func(model.Batch) (time.Duration, error) { return time.Second, nil } })
		s.sendMany(50, "a2", func(m *model.Message) { m.OrderKey = "k" })
		s.send("a1")
		time.Sleep(250 * time.Millisecond)
		assert.False(t, s.isSlow(0))
	})
}

func TestTheRampWidensWhileItsFirstRequestHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, nil, "a1 returned")
		s.answerAfter("returned", time.Minute)
		s.configure(func(rows *model.Rows) { rows.Consumers[0].Paused = new(true) })
		s.configure(func(rows *model.Rows) { rows.Consumers[0].Paused = nil })
		s.sendMany(10, "a1")
		time.Sleep(850 * time.Millisecond)
		assert.Len(t, s.sent("returned"), 4)
	})
}

func TestAStreamWithoutConsumersSeldomReadsTheTables(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, nil)
		for range 200 {
			s.send("a1")
			time.Sleep(25 * time.Millisecond)
		}
		assert.Zero(t, s.unacknowledged())
		s.with(func() { assert.InDelta(t, 10, s.reloads, 2, "five at once, and then one a second") })
	})
}

func TestHeavyWritesForOneQueueLetAnotherThrough(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, nil, "a1 large", "b1 small")
		s.configure(func(rows *model.Rows) { rows.Queues[1].QOS = new(int64(1)) })
		s.with(func() {
			s.fault = func(batch model.Batch) (takes time.Duration, _ error) {
				for _, record := range batch.Records {
					takes += time.Millisecond + time.Duration(len(record.Message.Body))*50*time.Nanosecond
				}
				return takes, nil
			}
		})
		s.sendMany(250, "a1", sized(4<<20))
		for range 40 {
			s.send("b1")
			time.Sleep(500 * time.Millisecond)
		}
		require.Len(t, s.sent("small"), 40)
		for _, r := range s.sent("small") {
			assert.Less(t, r.start.Sub(r.call.Message.SentAt), 500*time.Millisecond)
		}
		time.Sleep(time.Minute)
		assert.Len(t, s.sent("large"), 250, "each once")
	})
}

func TestClaimedBodiesStayWithinTheBudgetAndAllLanesGetTheirTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, func(o *Options) { o.MaxBodyBytes = 32 << 20 }, "a1 many")
		pause := func(paused bool) {
			s.configure(func(rows *model.Rows) {
				rows.Consumers = nil
				for i := range 20 {
					rows.Consumers = append(rows.Consumers, model.ConsumerRow{ID: int64(i + 1), MessageName: "a1", URL: "http://many/" + string(rune('a'+i)), Paused: &paused})
				}
			})
		}
		s.answerAfter("many", time.Second)
		pause(true)
		s.sendMany(10, "a1", sized(4<<20))
		time.Sleep(time.Second)
		pause(false)
		time.Sleep(2 * time.Minute)
		requests, early := s.sent("many"), map[string]bool{}
		require.Len(t, requests, 200)
		assert.LessOrEqual(t, mostAtOnce(requests), 8)
		for _, r := range requests[:50] {
			early[r.call.URL] = true
		}
		assert.Len(t, early, 20)
	})
}

func TestAHangingConsumerOfLargeBodiesLeavesOthersTheirShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, func(o *Options) { o.MaxBodyBytes = 32 << 20 }, "a1 hanging", "b1 healthy")
		s.answerAfter("hanging", 5*time.Minute)
		s.sendMany(50, "a1", sized(4<<20))
		time.Sleep(30 * time.Second)
		s.sendMany(20, "b1", sized(1<<20))
		time.Sleep(time.Second)
		assert.Len(t, s.sent("healthy"), 20)
		assert.Less(t, len(s.sent("hanging")), 8)
		assert.Zero(t, s.unacknowledged())
	})
}
