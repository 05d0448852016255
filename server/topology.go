package server

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/topology"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

// declareWait bounds a wait for the broker's queues and bindings. The work itself goes on.
const declareWait = 5 * time.Second

// declarer keeps the broker's queues and bindings as the configuration means them, and so knows whether the broker is there.
type declarer struct {
	broker broker
	// brokerKind is "rabbitmq" or "embedded".
	brokerKind    string
	reconciler    *topology.Reconciler
	configuration *configuration
	database      *database
	plan          *plan
	log           *slog.Logger

	// requests asks for a round, and has a channel that is closed after it.
	requests      chan chan struct{}
	brokerReached *watch
	// declared is the last configuration that a round has finished.
	declared atomic.Pointer[model.Config]
}

func (d *declarer) brokerStatus() model.BackEndStatus { return d.brokerReached.status(d.brokerKind) }

// declare waits for a round of run that starts after the call, unless the broker is known to be away.
func (d *declarer) declare(ctx context.Context) {
	if d.brokerReached.err() == nil {
		ctx, cancel := context.WithTimeout(ctx, declareWait)
		defer cancel()
		d.awaitRound(ctx)
	}
}

func (d *declarer) awaitRound(ctx context.Context) {
	done := make(chan struct{})
	select {
	case d.requests <- done:
	case <-ctx.Done():
	}
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// run makes the rounds on its own goroutine, because a round that is cut short costs the broker's connection.
func (d *declarer) run(life context.Context) {
	trouble := newWatch(d.log, "declaring queues and bindings")
	for {
		var waiting []chan struct{}
		select {
		case <-life.Done():
			return
		case first := <-d.requests:
			waiting = append(waiting, first)
		}
		for more := true; more; {
			select {
			case next := <-d.requests:
				waiting = append(waiting, next)
			default:
				more = false
			}
		}
		err := d.round(life)
		for _, done := range waiting {
			close(done)
		}
		if d.brokerReached.err() == nil && d.configuration.readable.err() == nil {
			d.database.report(life, trouble, err)
		}
	}
}

func (d *declarer) round(life context.Context) (err error) {
	config := d.configuration.current.Load()
	if config == nil {
		_, err = d.broker.Connect(life)
	} else {
		err = d.reconciler.Maintain(life, config)
		d.plan.change(func(plan *relay.Plan) { plan.Sources = d.reconciler.Sources() })
	}
	if life.Err() == nil {
		d.brokerReached.note(d.broker.Err())
	}
	// A read-only database gives no lock, so the round has declared everything without one.
	if err == nil || errors.Is(err, store.ErrReadOnly) && d.broker.Err() == nil {
		d.declared.Store(config)
	}
	return err
}
