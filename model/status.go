package model

import "time"

// Status answers GET /v1/status, for all nodes together.
type Status struct {
	// Node answered at the time At. Broker and Database are as it sees them.
	Node      string           `json:"node"`
	At        time.Time        `json:"at"`
	Broker    BackEndStatus    `json:"broker"`
	Database  BackEndStatus    `json:"database"`
	Journal   *JournalStatus   `json:"journal,omitempty"` // nil on the embedded back ends
	Nodes     []NodeStatus     `json:"nodes"`
	Queues    []QueueStatus    `json:"queues"`
	Consumers []ConsumerStatus `json:"consumers"`
	Problems  []Problem        `json:"problems"`
	// LostNodes has the latest first. It is nil while the node cannot tell which others live, and Nodes may then lack some.
	LostNodes []LostNode `json:"lostNodes,omitzero"`
	// HeldKeys has the first MaxHeldKeysInStatus of them.
	HeldKeys []HeldKey `json:"heldKeys,omitempty"`
}

// BackEndStatus says whether a node reaches the broker or the database.
type BackEndStatus struct {
	// Kind is rabbitmq or embedded for the broker, and mysql or sqlite for the database.
	Kind string `json:"kind"`
	Up   bool   `json:"up"`
	// ReadOnly says that the database refuses writes.
	ReadOnly bool `json:"readOnly,omitempty"`
	// Since is when Up last changed, or when a database that is up began to refuse writes.
	Since time.Time `json:"since"`
	Error string    `json:"error,omitempty"`
}

// JournalStatus describes the queue in which outcomes wait while the database takes no writes.
type JournalStatus struct {
	// Depth counts its entries, each a batch of messages or outcomes. It is null while the broker does not say.
	Depth *int64 `json:"depth"`
	// Behind says that the history and the counts lack what is in the journal.
	Behind bool `json:"behind"`
	// Ready says that this node can deliver new messages without the database.
	Ready bool `json:"ready"`
}

// NodeStatus describes one live process. Several may have the same name.
type NodeStatus struct {
	Name      string        `json:"name"`
	Version   string        `json:"version"`
	URL       string        `json:"url"`
	StartedAt time.Time     `json:"startedAt"`
	SeenAt    time.Time     `json:"seenAt"`
	Broker    BackEndStatus `json:"broker"`
	Sender    SenderStatus  `json:"sender"`
}

// LostNode is a process that died, or that stopped with messages in its spool, as it last described itself.
// It is listed until it is dismissed, or a node starts with its name and data folder.
type LostNode struct {
	ID ID `json:"id"`
	NodeStatus
	// Stopped says that it was shut down, where otherwise its heartbeats just ended.
	Stopped bool `json:"stopped"`
}

// SenderStatus describes a node's connections for sending, and its spool.
type SenderStatus struct {
	Connections   int   `json:"connections"`
	SpoolMessages int64 `json:"spoolMessages"`
	SpoolBytes    int64 `json:"spoolBytes"`
	// Blocked says that the broker takes no messages, because of a memory or disk alarm.
	Blocked bool `json:"blocked"`
	// HeldNames are those whose messages stay in the spool because the broker does not take them.
	HeldNames []string `json:"heldNames,omitempty"`
}

// QueueStatus describes a queue, together with its ordered twin.
type QueueStatus struct {
	Name string `json:"name"`
	// Depth counts the messages that no node has taken. It is null while the broker does not say.
	Depth         *int64 `json:"depth"`
	QOS           int    `json:"qos"`
	ParallelCount int    `json:"parallelCount"`
	Held          bool   `json:"held"`
	// Nodes are the live ones that serve the queue.
	Nodes []string `json:"nodes"`
	// Messages are the names that go to it. A queue that all names have left has none, and is still read.
	Messages []string `json:"messages"`
}

// Condition sums up how a consumer is doing.
type Condition string

// The conditions.
const (
	ConditionOK      Condition = "ok"
	ConditionBehind  Condition = "behind"  // it answers, but due deliveries wait for a slot or the rate limit
	ConditionFailing Condition = "failing" // its latest attempt failed, or half of its latest messages
	ConditionPaused  Condition = "paused"  // an operator paused it, or holds its queue
	ConditionBlocked Condition = "blocked" // a row is invalid, or no live node serves its queue
)

// ConsumerStatus describes a consumer, over all nodes.
type ConsumerStatus struct {
	ID          int64  `json:"id"`
	MessageName string `json:"messageName"`
	// Names is nil unless MessageName is a pattern. Then it has the names that the row gets, and Queue is the one that is worst off.
	Names  *NameList `json:"names,omitempty"`
	URL    string    `json:"url"`
	Label  string    `json:"label,omitempty"`
	Queue  string    `json:"queue"`
	Paused bool      `json:"paused"`
	Team   string    `json:"team,omitempty"`
	// Waiting counts the backlog, and Dead the dead deliveries that the history still has.
	Waiting int64 `json:"waiting"`
	Dead    int64 `json:"dead"`
	// HeldKeys counts the order keys that wait for one of the dead.
	HeldKeys int64 `json:"heldKeys,omitempty"`
	// Adaptive says that Health.Slots follows the answers of the consumer's URL.
	Adaptive bool `json:"adaptive,omitempty"`
	// CountsUnknown says that Waiting and Dead are 0 only because the database has not given them.
	CountsUnknown bool `json:"countsUnknown,omitempty"`
	// NextAt is the earliest due time in the backlog. One in the past says how far the consumer is behind.
	NextAt time.Time `json:"nextAt,omitzero"`
	// OldestAt is when the oldest waiting message was sent.
	OldestAt  time.Time `json:"oldestAt,omitzero"`
	Health    Health    `json:"health"`
	Condition Condition `json:"condition"`
	// Diagnosis says the same in plain words, with times of day in UTC.
	Diagnosis string `json:"diagnosis"`
}

// NameList is held by a pointer, so that a ConsumerStatus can be compared.
type NameList []string

// All is nil for a nil list.
func (l *NameList) All() []string {
	if l == nil {
		return nil
	}
	return *l
}

// Plus sums up two counts.
func (c Count) Plus(other Count) Count {
	return Count{
		Waiting: c.Waiting + other.Waiting, Dead: c.Dead + other.Dead, HeldKeys: c.HeldKeys + other.HeldKeys,
		NextAt: earlier(c.NextAt, other.NextAt), OldestAt: earlier(c.OldestAt, other.OldestAt),
	}
}

// earlier takes the zero time for none.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
