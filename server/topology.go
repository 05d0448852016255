package server

import (
	"context"
	"time"

	"github.com/jmsg-relay/jmsg/relay"
)

// declareWait bounds a wait for the broker's queues and bindings. The work itself goes on.
const declareWait = 5 * time.Second

// declare waits for a round of keepTopology that starts after the call, unless the broker is known to be away.
func (n *Node) declare(ctx context.Context) {
	if n.brokerState.err() == nil {
		ctx, cancel := context.WithTimeout(ctx, declareWait)
		defer cancel()
		n.awaitTopologyRound(ctx)
	}
}

func (n *Node) awaitTopologyRound(ctx context.Context) {
	done := make(chan struct{})
	select {
	case n.declareRequests <- done:
	case <-ctx.Done():
	}
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// keepTopology runs the rounds on its own goroutine, because a round that is cut short costs the broker's connection.
func (n *Node) keepTopology() {
	trouble := newWatch(n.log, "declaring queues and bindings")
	for {
		var waiting []chan struct{}
		select {
		case <-n.life.Done():
			return
		case first := <-n.declareRequests:
			waiting = append(waiting, first)
		}
		for more := true; more; {
			select {
			case next := <-n.declareRequests:
				waiting = append(waiting, next)
			default:
				more = false
			}
		}
		err := n.topologyRound()
		for _, done := range waiting {
			close(done)
		}
		if n.brokerState.err() == nil && n.tables.err() == nil {
			n.report(trouble, err)
		}
	}
}

func (n *Node) topologyRound() (err error) {
	config := n.config.Load()
	if config == nil {
		_, err = n.broker.Connect(n.life)
	} else {
		err = n.keeper.Maintain(n.life, config)
		n.replan(func(plan *relay.Plan) { plan.Sources = n.keeper.Sources() })
	}
	if n.life.Err() == nil {
		n.brokerState.note(n.broker.Err())
	}
	if err == nil {
		n.declared.Store(config)
	}
	return err
}
