package model

// Binding routes the messages that reach an exchange with one key to a queue.
type Binding struct {
	Exchange string
	Key      string
	Source   Source
}

// IsEntry reports whether the binding is that of a message name, whose NameKey is then its Key.
func (b Binding) IsEntry() bool { return b.Exchange == EntryExchange }

// Depth is what the broker holds of a source.
type Depth struct {
	Source Source
	// Ready counts the messages that no node has taken.
	Ready int
	// Readers counts the subscriptions.
	Readers int
}

// Topology is what nodes have declared on the broker, or are about to.
type Topology struct {
	Sources []Source
	// Bindings is true for those that were made, and false for those that are only intended.
	Bindings map[Binding]bool
}

// TopologyChange is a change to the remembered Topology.
type TopologyChange struct {
	AddSources, ForgetSources []Source
	Intend, Made, Forget      []Binding
}
