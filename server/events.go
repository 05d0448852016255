package server

import (
	"bytes"
	"context"
	"strconv"
	"time"

	"github.com/jmsg-relay/jmsg/internal/events"
	"github.com/jmsg-relay/jmsg/internal/metrics"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

// rescueEvery bounds how long an event stays dead that an older node has ended.
const rescueEvery = 3 * time.Second

// eventRaiser raises jmsg's own events. Every node does, under the store's lock.
type eventRaiser struct {
	store         *store.Store
	configuration *configuration
	database      *database
	relay         *relay.Relay
	metrics       *metrics.Metrics
	// console is the URL of the events' links.
	console string

	// settled is the last configuration under which nothing was left to do.
	settled *model.Config
}

func (e *eventRaiser) run(ctx context.Context) error {
	config := e.configuration.current.Load()
	if config == nil || config == e.settled && !config.HasEventSubscribers() || !e.database.writable() {
		return nil
	}
	ledger, err := e.store.Events.Ledger(ctx)
	if err != nil {
		return err
	}
	if state, _ := events.Step(ledger, e.facts()); len(ledger.Deaths) == 0 && bytes.Equal(state, ledger.State) {
		e.settled = config
		return nil
	}
	// Another node may have written the ledger for subscribers that this one has yet to see.
	if err := e.configuration.reload(ctx); err != nil {
		return err
	}
	for more := true; more && err == nil; {
		more, err = e.advance(ctx)
	}
	return err
}

func (e *eventRaiser) facts() events.Facts {
	return events.Facts{Config: e.configuration.current.Load(), Health: e.relay.Health(), Now: e.store.Now(), Console: e.console}
}

// advance reports whether more deaths may wait to be counted.
func (e *eventRaiser) advance(ctx context.Context) (more bool, err error) {
	var raised []*model.Record
	err = e.store.Events.Advance(ctx, func(ledger store.Ledger) (state []byte, _ []*model.Record) {
		more = len(ledger.Deaths) == store.MaxDeaths
		state, raised = events.Step(ledger, e.facts())
		return state, raised
	})
	if err != nil {
		return false, err
	}
	for _, record := range raised {
		e.metrics.Raised(record.Message.Name)
	}
	return more, nil
}

// rescue revives the events that a node of the first release has made dead. It knows no patterns, and so
// takes a subscriber of jmsg.* for a removed consumer once its deliveries have waited for a minute.
func (e *eventRaiser) rescue(ctx context.Context) error {
	config := e.configuration.current.Load()
	if config == nil || !e.database.writable() || !e.store.Nodes.BesideOlder() {
		return nil
	}
	for _, c := range config.Consumers {
		if c.Pattern != "" && c.Route != nil && c.Route.Event {
			lost := model.Selection{Name: c.NameKey, Consumer: model.ConsumerChoice(strconv.FormatInt(c.ID, 10)), Reason: model.ReasonConsumerRemoved}
			if _, err := e.store.Revisions.Replay(ctx, model.ReplayRequest{Selection: lost}, config); err != nil {
				return err
			}
		}
	}
	return nil
}
