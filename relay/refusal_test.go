package relay

import (
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

func TestNoQueueIsSubscribedToWhileNothingCanBeRecorded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var writable atomic.Bool
		s := simulate(t, func(o *Options) { o.Writable = writable.Load }, "a1 quick")
		s.with(func() { s.away = true })
		s.send("a1")
		time.Sleep(time.Minute)
		s.with(func() { assert.Zero(t, s.subscribed) })
		writable.Store(true) // wrongly, so that only the failing write tells
		for range 26 {
			time.Sleep(time.Second)
			s.cutBroker()
		}
		assert.Contains(t, s.relay.Problems()[0], "messages cannot be recorded")
		s.with(func() {
			assert.Equal(t, 1, s.queues[model.Source{Queue: "a"}][0].deliveries)
			s.away = false
		})
		time.Sleep(2 * time.Second)
		assert.True(t, s.finished())
		assert.Len(t, s.sent("quick"), 1)
	})
}

// refuse has the store refuse any batch with the message, or only with its body.
func (s *simulation) refuse(id model.ID, onlyBody bool) {
	s.fault = func(batch model.Batch) (time.Duration, error) {
		if slices.ContainsFunc(batch.Records, func(r *model.Record) bool { return r.Message.ID == id && (!onlyBody || !r.WithoutBody) }) {
			return 0, model.Errorf(model.CodeInvalid, "a trigger says no")
		}
		return 0, nil
	}
}

func TestARefusedMessageHoldsBackOnlyItsKeyAndShowsUntilItIsTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, nil, "a2 ordered")
		s.configure(func(rows *model.Rows) { rows.Messages[1].Ordered = new(true) })
		synctest.Wait()
		key := func(key string) func(*model.Message) { return func(m *model.Message) { m.OrderKey = key } }
		first := s.send("a2", key("k"))
		s.with(func() { s.refuse(first, false) })
		s.send("a2", key("k"))
		s.send("a2", key("other"))
		for range 3 {
			time.Sleep(20 * time.Second)
			require.Len(t, s.relay.Problems(), 1)
			assert.Regexp(t, first.String()+`.*a trigger says no.*\(2 in all\)`, s.relay.Problems()[0])
			s.cutBroker()
		}
		assert.Len(t, s.sent("ordered"), 1)
		assert.Equal(t, 2, s.unacknowledged())
		s.with(func() { s.fault = nil })
		time.Sleep(10 * time.Second)
		var numbers []int
		for _, r := range s.sent("ordered") {
			numbers = append(numbers, number(r.call.Message))
		}
		assert.Equal(t, []int{2, 0, 1}, numbers)
		assert.Empty(t, s.relay.Problems())
	})
}

func TestADeliveredMessageWhoseBodyIsRefusedIsRecordedWithoutIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(t, nil, "a1 quick")
		synctest.Wait()
		id := s.send("a1")
		s.with(func() { s.refuse(id, true) })
		time.Sleep(30 * time.Second)
		assert.True(t, s.finished())
		s.with(func() { assert.True(t, s.messages[id].WithoutBody) })
	})
}
