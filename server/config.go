package server

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

const (
	// A request that wants the tables as they are now waits at most freshTimeout for them.
	// Such reads are freshRest apart, however many requests there are.
	freshTimeout = 2 * time.Second
	freshRest    = 100 * time.Millisecond
)

// readConfig reads the tables, and interprets them only if they have changed.
func (n *Node) readConfig(ctx context.Context) error {
	rows, err := n.store.LoadConfig(ctx)
	if err != nil {
		return err
	}
	last := n.config.Load()
	if last != nil && reflect.DeepEqual(rows, last.Rows) {
		return nil
	}
	config := relay.NewConfig(rows)
	n.logNewProblems(last, config)
	n.metrics.Configure(config)
	n.replan(func(plan *relay.Plan) { plan.Config = config })
	n.config.Store(config)
	return nil
}

func (n *Node) logNewProblems(last, config *model.Config) {
	known := map[model.Problem]bool{}
	if last != nil {
		for _, problem := range last.Problems {
			known[problem] = true
		}
	}
	for _, problem := range config.Problems {
		if !known[problem] {
			n.log.Warn("bad row", "table", problem.Table, "id", problem.ID, "detail", problem.Detail)
		}
	}
}

// freshConfig reads the tables again if it can. It returns nil if they have never been read.
func (n *Node) freshConfig(ctx context.Context, rest time.Duration) *model.Config {
	if n.databaseUp() {
		ctx, cancel := context.WithTimeout(ctx, freshTimeout)
		defer cancel()
		_ = n.reload.Do(ctx, rest) // the last good configuration will do, and the job reports a failure
	}
	return n.config.Load()
}

// Config implements api.Node.
func (n *Node) Config(ctx context.Context) (*model.Config, error) {
	away := n.Database(ctx)
	if config := n.freshConfig(ctx, 0); config != nil {
		return config, nil
	}
	return nil, cmp.Or(away, n.tables.err(), error(errStarting))
}

// LastConfig implements api.Node.
func (n *Node) LastConfig(ctx context.Context) *model.Config {
	if n.config.Load() == nil {
		n.freshConfig(ctx, freshRest)
	}
	return cmp.Or(n.config.Load(), &model.Config{})
}

// Enforce implements api.Node.
func (n *Node) Enforce(ctx context.Context) {
	_ = n.reload.Do(ctx, 0) // the change is made; the job tries again, and reports a failure
	n.declare(ctx)
}

// Wake implements api.Node.
func (n *Node) Wake() { n.relay.Wake() }

// plan is what the relay was last given. Configuration, sources and nodes each change on their own.
type plan struct {
	mu sync.Mutex
	relay.Plan
	frozen bool
}

func (n *Node) replan(change func(*relay.Plan)) {
	p := &n.plan
	p.mu.Lock()
	defer p.mu.Unlock()
	last := p.Plan
	change(&p.Plan)
	same := p.Config == last.Config && slices.Equal(p.Sources, last.Sources) && slices.Equal(p.Nodes, last.Nodes)
	if !same && p.Config != nil && !p.frozen {
		n.relay.Apply(p.Plan)
	}
}

// freeze keeps further changes from a relay that is stopping.
func (p *plan) freeze() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frozen = true
}
