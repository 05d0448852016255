package relay

import (
	"time"

	"github.com/jmsg-relay/jmsg/internal/caller"
)

// post is one request. It takes one slot, and carries one delivery or, to a consumer with a BatchSize, one or more.
type post struct {
	deliveries []*delivery
	// batchBytes is the most that a batch's body can have.
	batchBytes int64
	// probe says that it tests an open breaker.
	probe bool
	// worker makes it, while it is open.
	worker *worker
}

func requestFor(d *delivery) *post {
	rq := &post{deliveries: []*delivery{d}}
	if d.batched() {
		rq.batchBytes = int64(caller.BytesInBatch(d.message))
	}
	return rq
}

func (rq *post) first() *delivery { return rq.deliveries[0] }

func (rq *post) call(now time.Time) caller.Call {
	d := rq.first()
	call := caller.Call{Consumer: d.consumer, URL: d.row.URL, Deadline: now.Add(d.consumer.TimeOut)}
	if !d.batched() {
		call.Message, call.Attempt, call.Replay = d.message, d.row.Tries+1, d.row.Replays
		return call
	}
	call.Batch = make([]caller.Part, len(rq.deliveries))
	for i, d := range rq.deliveries {
		call.Batch[i] = caller.Part{Message: d.message, Attempt: d.row.Tries + 1, Replay: d.row.Replays}
	}
	return call
}
