package relay

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/caller"
	"github.com/jmsg-relay/jmsg/model"
)

// withBatches runs a test in which the first consumer has batches. wait is in seconds.
func withBatches(t *testing.T, size int64, wait float64, consumers []string, test func(*testing.T, *simulation)) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, nil, consumers...)
		s.configure(func(rows *model.Rows) { rows.Consumers[0].BatchSize, rows.Consumers[0].BatchWait = &size, &wait })
		time.Sleep(time.Second) // for the readers to take on the new prefetch
		test(t, s)
	})
}

var bulkAlone = []string{"a1 bulk"}

// failing is a 200 that lists some of a batch's messages as failed.
func failing(call caller.Call, fails func(*model.Message) bool) caller.Answer {
	a := caller.Answer{Status: 200, Failed: map[model.ID]caller.Answer{}}
	for _, part := range call.Batch {
		if fails(part.Message) {
			a.Failed[part.Message.ID] = caller.Answer{Status: 200, Failure: model.ReasonRejected}
		}
	}
	return a
}

func (s *simulation) batchSizes(host string) (sizes []int) {
	for _, r := range s.posts(host) {
		sizes = append(sizes, len(r.call.Batch))
	}
	return sizes
}

// takeLease does to a message's deliveries what a cancel does.
func (s *simulation) takeLease(id model.ID) {
	s.with(func() {
		for _, d := range s.deliveries {
			if d.MessageID == id {
				d.State, d.Lease = model.StateCancelled, 0
			}
		}
	})
}

func (s *simulation) countIn(state model.State) (count int) {
	s.with(func() {
		for _, d := range s.deliveries {
			if d.State == state {
				count++
			}
		}
	})
	return count
}

func TestALoneMessageWaitsForBatchWaitAndNoLonger(t *testing.T) {
	kinds := map[string]func(*model.Message){
		"plain":     func(*model.Message) {},
		"keyed":     func(m *model.Message) { m.IdempotencyKey = "k" },
		"ordered":   func(m *model.Message) { m.OrderKey = "k" },
		"scheduled": func(m *model.Message) { m.DeliverAt = m.SentAt.Add(5 * time.Second) },
	}
	for kind, edit := range kinds {
		for _, wait := range []float64{0, 0.2, 1, 45} {
			withBatches(t, 500, wait, []string{"a2 bulk"}, func(t *testing.T, s *simulation) {
				s.configure(func(rows *model.Rows) { rows.Messages[1].Ordered = new(true) })
				s.send("a2", edit)
				if kind == "scheduled" {
					time.Sleep(5 * time.Second)
				}
				due := time.Now()
				time.Sleep(time.Duration(wait+2) * time.Second)
				require.Len(t, s.sent("bulk"), 1, kind)
				assert.InDelta(t, wait, s.sent("bulk")[0].start.Sub(due).Seconds(), 0.1, kind)
				assert.Equal(t, 1, s.countIn(model.StateDelivered), kind)
			})
		}
	}
}

func TestAMessageDoesNotExpireOfWaitingForItsBatch(t *testing.T) {
	withBatches(t, 500, 300, bulkAlone, func(t *testing.T, s *simulation) {
		s.configure(func(rows *model.Rows) { rows.Consumers[0].ExpireAfter = new(int64(4)) })
		s.send("a1")
		time.Sleep(3 * time.Second)
		assert.Equal(t, 1, s.countIn(model.StateDelivered))
	})
}

func TestAFullBatchGoesAtOnceAlsoAboveQOS(t *testing.T) {
	withBatches(t, 500, 300, bulkAlone, func(t *testing.T, s *simulation) {
		s.configure(func(rows *model.Rows) { rows.Queues[0].QOS = new(int64(10)) })
		time.Sleep(time.Second)
		s.sendMany(2499, "a1")
		time.Sleep(time.Minute)
		assert.Equal(t, []int{500, 500, 500, 500}, s.batchSizes("bulk"))
		assert.Zero(t, s.unacknowledged(), "the rest waits under leases")
		s.send("a1")
		time.Sleep(100 * time.Millisecond)
		assert.Equal(t, []int{500, 500, 500, 500, 500}, s.batchSizes("bulk"))
	})
}

func TestABatchStaysWithinItsBytes(t *testing.T) {
	withBatches(t, 500, 1, bulkAlone, func(t *testing.T, s *simulation) {
		s.sendMany(7, "a1", sized(1_000_000))
		s.send("a1", sized(4<<20))
		time.Sleep(2 * time.Second)
		assert.ElementsMatch(t, []int{3, 3, 1, 1}, s.batchSizes("bulk"))
	})
}

func TestAFillingBatchDelaysNeitherANeighbourNorItsRetries(t *testing.T) {
	withBatches(t, 1000, 300, []string{"a1 bulk", "a1 quick"}, func(t *testing.T, s *simulation) {
		s.configure(func(rows *model.Rows) {
			rows.Queues[0].QOS, rows.Messages[0].DelayTime = new(int64(10)), new(int64(0))
		})
		s.with(func() {
			s.answer = func(call caller.Call) (time.Duration, caller.Answer) {
				if call.Attempt == 1 && number(call.Message)%100 == 0 {
					return time.Millisecond, caller.Answer{Status: 500, Failure: model.ReasonBadStatus}
				}
				return time.Millisecond, caller.Answer{Status: 200}
			}
		})
		time.Sleep(time.Second)
		for range 150 {
			s.sendMany(10, "a1")
			time.Sleep(50 * time.Millisecond)
		}
		time.Sleep(time.Second)
		require.Len(t, s.sent("quick"), 1515)
		for _, r := range s.sent("quick") {
			limit := []time.Duration{50 * time.Millisecond, 300 * time.Millisecond}[r.call.Attempt-1]
			require.Less(t, r.start.Sub(r.call.Message.SentAt), limit)
		}
		assert.Equal(t, []int{1000}, s.batchSizes("bulk"))
		assert.False(t, s.isSlow(0))
	})
}

// freeOnceAnswered is the free budget without the copies in the open batches of some URLs.
// When many lanes' batches go at the same moment, those may overdraw it.
func (s *simulation) freeOnceAnswered(urlPrefix string) int64 {
	s.relay.mu.Lock()
	defer s.relay.mu.Unlock()
	free := s.relay.budget.Free()
	s.relay.eachLaneLocked(func(l *lane) {
		for rq := range l.running {
			if strings.HasPrefix(l.endpoint.url, urlPrefix) {
				free += rq.batchBytes
			}
		}
	})
	return free
}

func TestBatchesThatWaitOrHangLeaveOthersTheirShareOfTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, func(o *Options) { o.MaxBodyBytes = 32 << 20 }, "b1 healthy", "a1 hanging")
		s.configure(func(rows *model.Rows) {
			rows.Consumers[1].BatchSize = new(int64(100))
			for i := range 20 {
				rows.Consumers = append(rows.Consumers, model.ConsumerRow{
					ID: int64(i + 3), MessageName: "a2", URL: "http://patient/" + strconv.Itoa(i), BatchSize: new(int64(1000)), BatchWait: new(300.0),
					Filter: `meta.to == "` + strconv.Itoa(i) + `"`,
				})
			}
		})
		s.answerAfter("hanging", 5*time.Minute)
		s.sendMany(400, "a1", sized(250_000))
		for i := range 200 {
			s.send("a2", sized(250_000), func(m *model.Message) { m.Meta["to"] = strconv.Itoa(i % 20) })
			time.Sleep(100 * time.Millisecond)
			require.GreaterOrEqual(t, s.freeOnceAnswered("http://patient/"), int64(0))
		}
		s.sendMany(20, "b1", sized(1<<20))
		time.Sleep(time.Second)
		assert.Len(t, s.sent("healthy"), 20)
	})
}

func TestOnlyTheListedMessagesAreRetriedAndTheyGoTogether(t *testing.T) {
	withBatches(t, 500, 1, bulkAlone, func(t *testing.T, s *simulation) {
		s.configure(func(rows *model.Rows) { rows.Messages[0].DelayTime = new(int64(10)) })
		s.with(func() {
			s.answer = func(call caller.Call) (time.Duration, caller.Answer) {
				return time.Millisecond, failing(call, func(m *model.Message) bool { return number(m)%100 == 0 })
			}
		})
		s.sendMany(500, "a1")
		time.Sleep(2 * time.Minute)
		assert.Equal(t, []int{500, 5, 5, 5}, s.batchSizes("bulk"))
		assert.Equal(t, 4, s.sent("bulk")[514].call.Attempt)
		assert.Equal(t, []int{495, 5}, []int{s.countIn(model.StateDelivered), s.countIn(model.StateDead)})
	})
}

func TestRateLimitCountsBatchesAndABacklogFillsThem(t *testing.T) {
	withBatches(t, 100, 1, bulkAlone, func(t *testing.T, s *simulation) {
		s.configure(func(rows *model.Rows) { rows.Consumers[0].RateLimit, rows.Consumers[0].Paused = new(0.1), new(true) })
		s.sendMany(500, "a1")
		time.Sleep(5 * time.Second)
		s.configure(func(rows *model.Rows) { rows.Consumers[0].Paused = nil })
		time.Sleep(5 * time.Second)
		s.sendMany(500, "a1")
		time.Sleep(90 * time.Second)
		assert.Equal(t, slices.Repeat([]int{100}, 10), s.batchSizes("bulk"))
		posts := s.posts("bulk")
		assert.InDelta(t, 90, posts[9].start.Sub(posts[0].start).Seconds(), 0.5)
	})
}

func TestAPatternBatchesAcrossItsNamesAlsoFromTheBacklog(t *testing.T) {
	withBatches(t, 100, 1, []string{"a* bulk"}, func(t *testing.T, s *simulation) {
		for _, paused := range []bool{false, true} {
			s.configure(func(rows *model.Rows) { rows.Consumers[0].Paused = &paused })
			s.sendMany(30, "a1")
			s.sendMany(30, "a2")
			time.Sleep(5 * time.Second)
		}
		s.configure(func(rows *model.Rows) { rows.Consumers[0].Paused = nil })
		time.Sleep(time.Second)
		assert.Equal(t, []int{60, 60}, s.batchSizes("bulk"))
	})
}

func TestASlowConsumerWithOneSlotGetsFullBatches(t *testing.T) {
	withBatches(t, 100, 1, bulkAlone, func(t *testing.T, s *simulation) {
		s.configure(func(rows *model.Rows) { rows.Consumers[0].MaxParallel = new(int64(1)) })
		s.answerAfter("bulk", 8*time.Second)
		s.sendMany(1000, "a1")
		time.Sleep(81 * time.Second)
		assert.Equal(t, slices.Repeat([]int{100}, 10), s.batchSizes("bulk"))
		assert.Equal(t, 1, mostAtOnce(s.posts("bulk")))
		assert.Equal(t, 1000, s.countIn(model.StateDelivered))
	})
}

func TestABatchHasOneMessageOfEachKeyAndTheNextDoesNotWaitAgain(t *testing.T) {
	withBatches(t, 100, 10, []string{"a2 bulk"}, func(t *testing.T, s *simulation) {
		s.configure(func(rows *model.Rows) { rows.Messages[1].Ordered = new(true) })
		s.sendMany(200, "a2", func(m *model.Message) { m.OrderKey = strconv.Itoa(number(m) % 20) })
		time.Sleep(11 * time.Second)
		// A batch's outcomes may be written in two commits, and then their successors are two batches.
		sizes := s.batchSizes("bulk")
		assert.Equal(t, []int{20, 20}, []int{sizes[0], slices.Max(sizes)})
		assert.Less(t, len(sizes), 40)
		assert.Equal(t, 200, s.countIn(model.StateDelivered))
		checkOrder(t, s.sent("bulk"))
	})
}

func TestACancelTakesOneMessageFromABatchAndLeavesTheRest(t *testing.T) {
	withBatches(t, 100, 10, bulkAlone, func(t *testing.T, s *simulation) {
		s.answerAfter("bulk", 30*time.Second)
		whileWaiting, whileOpen := s.send("a1"), s.send("a1")
		s.send("a1")
		time.Sleep(5 * time.Second)
		s.takeLease(whileWaiting)
		time.Sleep(10 * time.Second)
		s.takeLease(whileOpen)
		time.Sleep(time.Minute)
		assert.Equal(t, []int{2}, s.batchSizes("bulk"))
		assert.Equal(t, []int{1, 2}, []int{s.countIn(model.StateDelivered), s.countIn(model.StateCancelled)})

		last := s.send("a1")
		time.Sleep(15 * time.Second)
		s.takeLease(last)
		time.Sleep(2 * time.Second)
		assert.True(t, s.posts("bulk")[1].answer.CutOff, "nothing in it is wanted")
	})
}

func TestABatchGoesOnTimeWhileTheStoreIsAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, func(o *Options) { withJournal(o, 100*time.Millisecond) }, "a1 bulk")
		s.configure(func(rows *model.Rows) {
			rows.Consumers[0].BatchSize, rows.Consumers[0].BatchWait = new(int64(100)), new(30.0)
		})
		time.Sleep(time.Second)
		s.setAway(true)
		s.sendMany(10, "a1")
		time.Sleep(31 * time.Second)
		assert.Equal(t, []int{10}, s.batchSizes("bulk"))
		s.setAway(false)
		time.Sleep(time.Minute)
		assert.Len(t, s.sent("bulk"), 10)
		assert.Equal(t, 10, s.countIn(model.StateDelivered))
	})
}

func TestAnOutageOpensTheBreakerBeforeABatchHasSpentItsRetries(t *testing.T) {
	withBatches(t, 100, 1, bulkAlone, func(t *testing.T, s *simulation) {
		healthy := s.answer
		s.with(func() {
			s.answer = func(caller.Call) (time.Duration, caller.Answer) {
				return time.Millisecond, caller.Answer{Failure: model.ReasonNoConnection}
			}
		})
		s.sendMany(100, "a1")
		time.Sleep(2 * time.Minute)
		s.with(func() { s.answer = healthy })
		time.Sleep(time.Minute)
		assert.Equal(t, 100, s.countIn(model.StateDelivered))
	})
}
