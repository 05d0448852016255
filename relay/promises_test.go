package relay

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/caller"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// Whatever else changes, the host "narrow" has this MaxParallel, and "paced" this RateLimit.
	narrowLimit = 3
	pacedLimit  = 20
	// No ParallelCount is higher, and no budget.
	mostParallel    = 8
	simulatedBudget = 64 << 10
)

// The simulated broker itself fails the test if a message is acknowledged twice, or before it is recorded.
func TestTheSchedulerKeepsItsPromisesWhateverHappens(t *testing.T) {
	seeds := 24
	if testrig.Full() {
		seeds = 2000
	}
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { runScenario(t, seed) })
		})
	}
}

func TestAURLThatIsChangedAndChangedBackKeepsItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, nil, "a1 narrow")
		s.with(func() {
			s.answer = func(caller.Call) (time.Duration, caller.Answer) { return 10 * time.Second, caller.Answer{Status: 200} }
		})
		for _, url := range []string{"http://narrow", "http://typo", "http://narrow"} {
			s.configure(func(rows *model.Rows) {
				rows.Consumers[0].URL, rows.Consumers[0].MaxParallel = url, new(int64(narrowLimit))
			})
			for range narrowLimit {
				s.send("a1")
			}
			time.Sleep(time.Second)
		}
		time.Sleep(time.Minute)
		assert.True(t, s.finished())
		assert.Equal(t, narrowLimit, mostAtOnce(s.posts("narrow")))
	})
}

func runScenario(t *testing.T, seed uint64) {
	options := func(o *Options) {
		if o.MaxBodyBytes = simulatedBudget; seed%4 == 0 {
			withJournal(o, 10*time.Millisecond)
		}
	}
	s := simulate(t, options, "a1 narrow", "a1 wide", "a2 narrow", "a2 paced", "b1 narrow", "b1 paced")
	s.configure(func(rows *model.Rows) {
		rows.Messages[1].Ordered = new(true)
		for i := range rows.Queues {
			rows.Queues[i].ParallelCount = new(int64(mostParallel))
		}
		rows.Consumers[0].MaxParallel, rows.Consumers[3].RateLimit = new(int64(narrowLimit)), new(float64(pacedLimit))
		rows.Consumers[1].BreakAfter = new(int64(3))
		if seed%3 == 1 {
			rows.Messages[1].ExpireAfter, rows.Consumers[1].ExpireAfter = new(int64(8)), new(int64(2))
		}
		for i := range rows.Consumers {
			rows.Consumers[i].Adaptive = new(seed%5 < 2)
		}
	})
	events, answers, writes := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2)), rand.New(rand.NewPCG(seed, 3))
	// Two scenarios in three have batches, for some rows of a URL and not for others.
	batches := seed%3 > 0
	for i := 0; batches && i < 6; i++ {
		s.configure(func(rows *model.Rows) { randomBatching(&rows.Consumers[i], events) })
	}
	// Every other scenario has no fault but the consumers', and so must repeat nothing.
	faulty, healthy := seed%2 == 0, s.answer
	s.with(func() {
		s.answer = func(call caller.Call) (time.Duration, caller.Answer) { return randomAnswer(answers, call) }
		s.fault = func(model.Batch) (time.Duration, error) { return randomWrite(writes, faulty) }
	})
	for range 60 {
		randomEvent(s, events, faulty, batches)
		time.Sleep(time.Duration(events.ExpFloat64() * float64(300*time.Millisecond)))
		assert.GreaterOrEqual(t, s.relay.budget.Free(), -int64(simulatedBudget), "only a reader that leaves, or a lane's one batch, may overdraw")
		checkSlots(t, s)
	}
	s.with(func() { s.answer, s.fault = healthy, nil })
	s.configure(func(rows *model.Rows) {
		for i := range rows.Consumers {
			rows.Consumers[i].Paused = nil
		}
		rows.Queues[0].ParallelCount = new(int64(mostParallel))
	})
	for waited := 0; !s.finished(); waited++ {
		require.Less(t, waited, 300, "work is left after five minutes of health")
		time.Sleep(time.Second)
	}
	time.Sleep(time.Minute)
	checkOutcomes(t, s, faulty)
	checkLimits(t, s)
	checkExpiry(t, s)
	checkOrder(t, s.sent("narrow"))
	checkOrder(t, s.sent("paced"))
	checkNothingIsLeftInMemory(t, s.relay)
}

func randomBatching(row *model.ConsumerRow, chance *rand.Rand) {
	row.BatchSize = []*int64{nil, new(int64(1)), new(int64(3)), new(int64(10)), new(int64(500))}[chance.IntN(5)]
	row.BatchWait = new([]float64{0, 0.05, 1, 30}[chance.IntN(4)])
}

func randomAnswer(chance *rand.Rand, call caller.Call) (time.Duration, caller.Answer) {
	takes := time.Duration(chance.ExpFloat64() * float64(30*time.Millisecond))
	if chance.IntN(25) == 0 {
		takes = time.Duration(chance.IntN(30_000)) * time.Millisecond
	}
	switch chance.IntN(30) {
	case 0, 1, 2:
		return takes, caller.Answer{Status: 500, Failure: model.ReasonBadStatus}
	case 3, 4, 5:
		return takes, caller.Answer{Failure: model.ReasonNoConnection}
	case 6:
		return takes, caller.Answer{Status: 429, Failure: model.ReasonBadStatus, RetryAfter: time.Second}
	}
	return takes, failing(call, func(*model.Message) bool { return chance.IntN(10) == 0 })
}

func randomWrite(chance *rand.Rand, faulty bool) (time.Duration, error) {
	takes := time.Duration(chance.ExpFloat64() * float64(20*time.Millisecond))
	if n := chance.IntN(16); faulty && n < 5 {
		return takes, []error{errSimulatedOutage, errAnswerLost, model.ErrInvalid, model.ErrInvalid, model.ErrInvalid}[n]
	}
	return takes, nil
}

func randomEvent(s *simulation, chance *rand.Rand, faulty, batches bool) {
	switch n := chance.IntN(30); {
	case n < 2:
		s.configure(func(rows *model.Rows) {
			rows.Consumers[chance.IntN(len(rows.Consumers))].Paused = new(chance.IntN(2) == 0)
		})
	case n < 4:
		s.configure(func(rows *model.Rows) {
			rows.Queues[0].QOS, rows.Queues[0].ParallelCount = new(int64(1+chance.IntN(100))), new(int64(chance.IntN(mostParallel+1)))
		})
	case n < 5:
		s.configure(func(rows *model.Rows) { rows.Consumers[1].URL = "http://wide/" + strconv.Itoa(chance.IntN(3)) })
	case n < 7 && faulty:
		s.cutBroker()
	case n < 8 && faulty:
		s.setAway(true)
		for range 3 {
			time.Sleep(time.Duration(chance.IntN(10_000)) * time.Millisecond)
			randomSends(s, chance)
		}
		s.setAway(false)
	case n == 8 && batches:
		s.configure(func(rows *model.Rows) { randomBatching(&rows.Consumers[chance.IntN(len(rows.Consumers))], chance) })
	default:
		randomSends(s, chance)
	}
}

func randomSends(s *simulation, chance *rand.Rand) {
	name := []string{"a1", "a2", "b1"}[chance.IntN(3)]
	for range 1 + chance.IntN(6) {
		s.send(name, func(m *model.Message) {
			m.OrderKey, m.Body = strconv.Itoa(chance.IntN(3)), make([]byte, chance.IntN(simulatedBudget/16))
			if chance.IntN(3) == 0 {
				m.IdempotencyKey = strconv.Itoa(chance.IntN(15)) // so that some come again
				m.ID = model.KeyedID(name, m.IdempotencyKey)
			}
		})
	}
}

func (s *simulation) finished() bool {
	if s.unacknowledged() > 0 {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.journal) == 0 && !slices.ContainsFunc(s.deliveries, func(d *model.Delivery) bool { return !d.State.Finished() })
}

// checkOutcomes holds that each consumer has an outcome of each message, and that the outcome is true.
func checkOutcomes(t *testing.T, s *simulation, faulty bool) {
	type pair struct {
		message  model.ID
		consumer int64
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	successes, outcomes := map[pair]int{}, map[pair]bool{}
	for _, r := range s.requests {
		if r.answer.Failure == "" {
			successes[pair{r.call.Message.ID, r.call.Consumer.ID}]++
		}
	}
	for _, d := range s.deliveries {
		p := pair{d.MessageID, d.ConsumerID}
		switch outcomes[p] = true; {
		case d.Reason == model.ReasonExpired:
			assert.True(t, faulty || successes[p] == 0, "expired after a success")
		case d.State == model.StateDead:
			assert.Equal(t, 3, d.Spent, "dead before its retries were spent")
		case faulty:
			assert.Positive(t, successes[p])
		default:
			assert.Equal(t, 1, successes[p])
		}
	}
	assert.Len(t, outcomes, 2*len(s.messages))
	assert.Len(t, s.deliveries, 2*len(s.messages))
}

func checkLimits(t *testing.T, s *simulation) {
	assert.LessOrEqual(t, mostAtOnce(s.posts("narrow")), narrowLimit)
	byPath := map[string][]request{}
	for _, r := range s.posts("wide") {
		byPath[r.call.URL] = append(byPath[r.call.URL], r)
	}
	for _, requests := range byPath {
		assert.LessOrEqual(t, mostAtOnce(requests), mostParallel)
	}
	const burst = 1 + pacedLimit/20
	paced := s.posts("paced")
	for i := pacedLimit + burst; i < len(paced); i++ {
		assert.GreaterOrEqual(t, paced[i].start.Sub(paced[i-pacedLimit-burst].start), time.Second)
	}
}

func mostAtOnce(requests []request) (most int) {
	for i, r := range requests {
		open := 1
		for _, earlier := range requests[:i] {
			if earlier.end.After(r.start) {
				open++
			}
		}
		most = max(most, open)
	}
	return most
}

// checkOrder holds that a key's messages come one at a time, and never after a later one.
func checkOrder(t *testing.T, requests []request) {
	last := map[string]request{}
	for _, r := range requests {
		m := r.call.Message
		if m.Name != "a2" {
			continue
		}
		if before, seen := last[m.OrderKey]; seen {
			assert.GreaterOrEqual(t, number(m), number(before.call.Message), "out of order")
			assert.False(t, r.start.Before(before.end), "two of one key at once")
		}
		last[m.OrderKey] = r
	}
}

func checkNothingIsLeftInMemory(t *testing.T, r *Relay) {
	assert.Empty(t, r.Problems())
	r.mu.Lock()
	defer r.mu.Unlock()
	assert.EqualValues(t, simulatedBudget, r.budget.Free())
	assert.Empty(t, r.leased)
	for _, q := range r.queues {
		assert.Zero(t, q.plain.unacked+q.plain.lent+q.ordered.unacked+q.ordered.lent)
	}
	r.eachLaneLocked(func(l *lane) {
		assert.Zero(t, len(l.fresh)+len(l.claimed)+len(l.batches)+len(l.running)+l.runningFresh+int(l.runningBytes))
	})
}
