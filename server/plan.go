package server

import (
	"slices"
	"sync"

	"github.com/jmsg-relay/jmsg/relay"
)

// plan is what the relay was last given. Configuration, sources and nodes each change on their own.
type plan struct {
	relay *relay.Relay

	mu      sync.Mutex
	current relay.Plan
	frozen  bool
}

func (p *plan) change(edit func(*relay.Plan)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last, next := p.current, &p.current
	edit(next)
	same := next.Config == last.Config && slices.Equal(next.Sources, last.Sources) && slices.Equal(next.Nodes, last.Nodes)
	if !same && next.Config != nil && !p.frozen {
		p.relay.Apply(*next)
	}
}

// freeze keeps further changes from a relay that is stopping.
func (p *plan) freeze() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frozen = true
}
