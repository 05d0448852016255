package relay

import (
	"strconv"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// callbackConsumer stands in for the row that a task's callback does not have. Its retries span about a day.
var callbackConsumer = &model.Consumer{
	TimeOut: model.DefaultTimeOut,
	Route:   &model.Route{Retry: model.Retry{Count: 35, Delay: time.Second, Backoff: 2, MaxDelay: time.Hour}},
}

func newCallbackQueue(r *Relay) *queue {
	q := newQueue(r)
	q.settings, q.served = model.Queue{QOS: model.DefaultQOS, ParallelCount: model.DefaultParallelCount}, true
	return q
}

// callbackLane returns the lane of one callback host. It has no breaker, since a host's URLs differ.
func (r *Relay) callbackLane(ref model.Ref) *lane {
	name := "callback host " + strconv.FormatInt(int64(ref), 16)
	if l := r.callbacks.lanes[name]; l != nil {
		return l
	}
	return r.callbacks.lane(&target{url: name})
}

// dropIdleCallbackLanes keeps the number of lanes to that of the hosts with work.
func (r *Relay) dropIdleCallbackLanes() {
	r.callbacks.eachLane(func(l *lane) {
		if len(l.due)+len(l.running)+len(l.claimed) == 0 && !l.claiming {
			l.timer.Stop()
			delete(r.callbacks.lanes, l.target.url)
		}
	})
}
