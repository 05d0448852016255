package server

import (
	"context"
	"fmt"

	"github.com/jmsg-relay/jmsg/internal/journal"
	"github.com/jmsg-relay/jmsg/model"
)

// journaling looks after the node's journal. It is nil on the embedded back ends, whose queues fail with their tables.
type journaling struct {
	*journal.Journal
	declarer      *declarer
	configuration *configuration
	checked       *watch
}

func (n *Node) openJournal() error {
	if n.settings.Embedded() {
		return nil
	}
	n.journal = &journaling{
		Journal: journal.New(journal.Options{
			Broker: n.broker, Publish: n.pool.PublishTo, Store: n.metrics.Store(n.store.Deliveries), Writable: n.database.writable, Logger: n.log,
		}),
		declarer: n.declarer, configuration: n.configuration, checked: newWatch(n.log, "looking after the journal"),
	}
	return nil
}

// check leaves it to the declarer to tell of a broker that is away.
func (j *journaling) check(life context.Context) {
	if err := j.Check(life); life.Err() == nil && (err == nil || j.declarer.broker.Err() == nil) {
		j.checked.note(err)
	}
}

// isBehind reports whether the journal may have messages that the history lacks.
func (j *journaling) isBehind() bool { return j != nil && j.MayHoldOutcomes() }

func (j *journaling) status() *model.JournalStatus {
	if j == nil {
		return nil
	}
	status := j.Status()
	status.Ready = status.Ready && j.configuration.current.Load() != nil
	return &status
}

func (j *journaling) problems() []string {
	if j == nil || !j.declarer.brokerStatus().Up {
		return nil
	}
	problems := j.Problems()
	if err := j.checked.err(); err != nil {
		problems = append(problems, fmt.Sprintf("there is no journal, so deliveries would wait without the database: %v", err))
	}
	return problems
}
