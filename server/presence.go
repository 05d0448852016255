package server

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/spool"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

// reportEvery is how often a report that has not changed is written all the same, in case its row was removed.
const reportEvery = 30 * time.Second

// presence is this process's row in the nodes table.
type presence struct {
	id model.ID
	// identity is the part of the node's status that never changes.
	identity model.NodeStatus
	folder   string
	// alone is set on the embedded back ends, where a node needs no row.
	alone    bool
	store    *store.Nodes
	database *database
	declarer *declarer
	plan     *plan
	relay    *relay.Relay
	journal  *journaling
	sender   *spool.Sender
	pool     *publish.Pool // nil on the embedded broker

	// failedAt is when a heartbeat last failed, or nil.
	failedAt atomic.Pointer[time.Time]

	mu         sync.Mutex
	left       bool
	reported   store.NodeReport
	reportedAt time.Time
	// beatAt is the time of the last heartbeat, and tidiedAt that of the last look for lost nodes that are back.
	beatAt, tidiedAt time.Time
}

// heartbeat tells the other nodes of this one, and the relay of them.
func (p *presence) heartbeat(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.left || p.alone {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, store.NodeLapse)
	defer cancel()
	if time.Since(p.tidiedAt) > reportEvery && p.store.ForgetSucceeded(ctx, p.id, p.ownReport()) == nil {
		p.tidiedAt = time.Now()
	}
	names, err := p.store.Heartbeat(ctx, p.id, p.identity.Name)
	if err != nil {
		p.failedAt.Store(new(time.Now()))
		return err
	}
	if time.Since(p.beatAt) > store.NodeLapse {
		p.reportedAt = time.Time{} // it counted as lost, and may have been dismissed
	}
	p.beatAt = time.Now()
	if len(names) > 0 {
		p.plan.change(func(plan *relay.Plan) { plan.Nodes = names })
	}
	report := p.ownReport()
	if reflect.DeepEqual(report, p.reported) && time.Since(p.reportedAt) < reportEvery {
		return nil
	}
	if err = p.store.SaveReport(ctx, p.id, report); err == nil {
		p.reported, p.reportedAt = report, time.Now()
	}
	return err
}

// canJudge reports whether heartbeats have got through for so long that one that is missing means a lost node.
func (p *presence) canJudge() bool {
	failedAt := p.failedAt.Load()
	return !p.database.readOnly() && (failedAt == nil || time.Since(*failedAt) > store.NodeLapse)
}

func (p *presence) ownReport() store.NodeReport {
	spooled := p.sender.Stats()
	status := p.identity
	status.Broker = p.declarer.brokerStatus()
	status.Sender = model.SenderStatus{SpoolMessages: spooled.Messages, SpoolBytes: spooled.Bytes}
	if p.pool != nil {
		pool := p.pool.Stats()
		status.Sender.Connections, status.Sender.Blocked = pool.Connections, pool.Blocked
		if refusal := p.refusal(); refusal != nil && status.Broker.Up {
			status.Broker.Error = refusal.Error()
		}
	}
	for _, held := range spooled.Held {
		status.Sender.HeldNames = append(status.Sender.HeldNames, held.Name)
	}
	return store.NodeReport{
		Status: status, Folder: p.folder, Health: p.relay.Health(), Problems: append(p.relay.Problems(), p.journal.problems()...),
		SecretProblems: secretProblems(p.declarer.configuration.current.Load()),
	}
}

// refusal says what a broker that is there does not let this node do, as at its limit on connections.
func (p *presence) refusal() error {
	if err := p.pool.Refusal(); err != nil {
		return fmt.Errorf("cannot send: %w", err)
	}
	return p.declarer.broker.Refusal()
}

// leave has the others take over this node's share of the rate limits at once. The row stays only
// to tell of messages in the spool. If it fails, the row lapses, and the node counts as lost.
func (p *presence) leave(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.left = true
	if p.alone || !p.database.up() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, freshTimeout)
	defer cancel()
	if report := p.ownReport(); report.Status.Sender.SpoolMessages > 0 {
		_ = p.store.Retire(ctx, p.id, report)
	} else {
		_ = p.store.Remove(ctx, p.id)
	}
}
