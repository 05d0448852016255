package relay

import (
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// hand is a message that was read from the broker and is not yet acknowledged.
// It takes up one place of its queue's prefetch.
type hand struct {
	model.Received
	queue        *queue
	onlyFailures bool
	jobs         []*job
	// unsettled counts the jobs that keep the message from being recorded.
	unsettled int
	record    model.Record
}

func (h *hand) addJob(consumer *model.Consumer, now time.Time) *job {
	j := &job{message: &h.Message, delivery: model.NewDelivery(&h.Message, consumer, now)}
	h.jobs = append(h.jobs, j)
	return j
}

// dispatch offers each job that can be attempted now to its lane. The others have their reason already.
func (h *hand) dispatch() {
	h.queue.admit()
	h.unsettled = 1
	for _, j := range h.jobs {
		if j.delivery.Reason == "" {
			j.hand = h
			h.unsettled++
			h.queue.offer(j)
		}
	}
	h.settleOne()
}

// settleOne sends the message on to the recorder once every consumer has an outcome or a backlog row.
func (h *hand) settleOne() {
	if h.unsettled--; h.unsettled > 0 {
		return
	}
	relay := h.queue.relay
	delivered := !slices.ContainsFunc(h.jobs, func(j *job) bool { return j.delivery.State != model.StateDelivered })
	if h.onlyFailures && !h.MaybeSeen && delivered {
		h.acknowledge()
		return
	}
	h.record = model.Record{Message: &h.Message, MaybeSeen: h.MaybeSeen, Token: newToken(), Deliveries: make([]model.Delivery, len(h.jobs))}
	for i, j := range h.jobs {
		if j.phase != phaseDone {
			relay.hold(j, newToken(), relay.store.Now().Add(leaseTerm))
		}
		h.record.Deliveries[i] = j.delivery
	}
	relay.recorders.messages.add(entry{hand: h, mayLinger: delivered && h.queue.inHand < h.queue.settings.QOS/4})
}

func (h *hand) acknowledge() {
	h.queue.inHand--
	h.Ack()
}

// recorded follows each write: it acknowledges the messages, and lets lanes start what had to be recorded first.
func (r *Relay) recorded(w written) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, h := range w.hands {
		if w.refused {
			h.queue.inHand--
		} else {
			h.acknowledge()
		}
	}
	for _, h := range w.hands {
		for _, j := range h.jobs {
			j.committed = true
			if j.phase == phasePromised {
				j.lane.keepPromise(j, w.refused || h.record.Duplicate)
			}
		}
	}
	r.noteDue(w.due)
}
