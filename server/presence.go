package server

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

// reportEvery is how often a report that has not changed is written all the same, in case its row was removed.
const reportEvery = 30 * time.Second

// presence is this process's row in the nodes table. A node on the embedded back ends is alone, and has none.
type presence struct {
	mu         sync.Mutex
	left       bool
	reported   store.NodeReport
	reportedAt time.Time
}

// heartbeat tells the other nodes of this one, and the relay of them.
func (n *Node) heartbeat(ctx context.Context) error {
	p := &n.presence
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.left || n.settings.Embedded() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, store.NodeLapse)
	defer cancel()
	names, err := n.store.Heartbeat(ctx, n.id, n.settings.Node)
	if err != nil {
		return err
	}
	if len(names) > 0 {
		n.replan(func(plan *relay.Plan) { plan.Nodes = names })
	}
	report := n.ownReport()
	if reflect.DeepEqual(report, p.reported) && time.Since(p.reportedAt) < reportEvery {
		return nil
	}
	if err = n.store.SaveNodeReport(ctx, n.id, report); err == nil {
		p.reported, p.reportedAt = report, time.Now()
	}
	return err
}

func (n *Node) ownReport() store.NodeReport {
	spooled := n.sender.Stats()
	status := model.NodeStatus{
		Name: n.settings.Node, Version: n.options.Version, URL: n.url, StartedAt: n.startedAt,
		Broker: n.brokerState.status(n.brokerKind()),
		Sender: model.SenderStatus{SpoolMessages: spooled.Messages, SpoolBytes: spooled.Bytes},
	}
	if n.pool != nil {
		pool := n.pool.Stats()
		status.Sender.Connections, status.Sender.Blocked = pool.Connections, pool.Blocked
	}
	for _, held := range spooled.Held {
		status.Sender.HeldNames = append(status.Sender.HeldNames, held.Name)
	}
	return store.NodeReport{Status: status, Health: n.relay.Health()}
}

// leave has the others take over this node's share of the rate limits at once. If it fails, the row lapses.
func (n *Node) leave() {
	p := &n.presence
	p.mu.Lock()
	defer p.mu.Unlock()
	p.left = true
	if !n.settings.Embedded() && n.databaseUp() {
		ctx, cancel := context.WithTimeout(n.life, freshTimeout)
		defer cancel()
		_ = n.store.RemoveNode(ctx, n.id)
	}
}
