package model

import (
	"encoding/json"
	"strconv"
	"time"
)

// The number of items on a page.
const (
	DefaultPageSize = 50
	MaxPageSize     = 1000
)

// StateAny selects deliveries in every state.
const StateAny State = "any"

// Page is a part of a list. The list goes on while Next is set, even after a page that is short or empty.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next"`
}

// MessageInfo is a message in the history.
type MessageInfo struct {
	ID              ID                `json:"id"`
	Name            string            `json:"name"`
	IdempotencyKey  string            `json:"idempotencyKey"`
	SentAt          time.Time         `json:"sentAt"`
	Size            int               `json:"size"`
	State           State             `json:"state"`
	Reason          Reason            `json:"reason"`
	Deliveries      []DeliveryInfo    `json:"deliveries"`
	ContentType     string            `json:"contentType,omitempty"`
	ContentEncoding string            `json:"contentEncoding,omitempty"`
	OrderKey        string            `json:"orderKey,omitempty"`
	DeliverAt       time.Time         `json:"deliverAt,omitzero"`
	Meta            map[string]string `json:"meta,omitempty"`
	Tags            []Tag             `json:"tags,omitempty"`
	// ErasedAt is zero unless the message was erased. Size is then that of the body that it had.
	ErasedAt time.Time `json:"erasedAt,omitzero"`
	// Error says what is wrong with a message that is dead without a delivery, where that is known.
	Error string `json:"error,omitempty"`
	// NotFor lists the consumers that the name has today and the message has no delivery to. A list of messages lacks it.
	NotFor []Omission `json:"notFor,omitempty"`
}

// Omission is a consumer that a message has no delivery to.
type Omission struct {
	ConsumerID int64  `json:"consumerId"`
	URL        string `json:"url"`
	// Filtered says that its Filter of today leaves the message out.
	Filtered bool `json:"filtered"`
}

// DeliveryInfo is a delivery in the history. Name and SentAt are its message's.
type DeliveryInfo struct {
	MessageID ID        `json:"messageId"`
	Name      string    `json:"name"`
	SentAt    time.Time `json:"sentAt"`
	// ConsumerID is 0 for a task's callback, and for the entry of a message that had no consumer.
	ConsumerID int64  `json:"consumerId"`
	URL        string `json:"url"`
	State      State  `json:"state"`
	Reason     Reason `json:"reason"`
	// NextAt is when a waiting delivery is due. It is null for one that waits for its order key.
	NextAt   *time.Time `json:"nextAt"`
	Replays  int        `json:"replays"`
	Attempts []Attempt  `json:"attempts"`
	// Withheld says that it is another team's, of which only the state is told.
	Withheld bool `json:"withheld,omitempty"`
}

// Body is the stored body of a message.
type Body struct {
	Bytes           []byte
	ContentType     string
	ContentEncoding string
	// Cut says that the body was over MaxMessageBytes, and Bytes is only its start.
	Cut bool
}

// Selection picks deliveries. A field that is zero does not narrow it.
type Selection struct {
	ID   ID     `json:"id,omitzero"`
	Name string `json:"name,omitempty"`
	// Consumer is a row's ID or a URL.
	Consumer ConsumerChoice `json:"consumer,omitempty"`
	State    State          `json:"state,omitempty"`
	Reason   Reason         `json:"reason,omitempty"`
	// The message was sent at Since or later, and before Until.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// The message has this tag, and this order key.
	Tag      Tag    `json:"tag,omitempty"`
	OrderKey string `json:"orderKey,omitempty"`
	// Teams, unless it is nil, keeps it to their deliveries. A node sets it from the caller's token.
	Teams *NameList `json:"-"`
}

// ConsumerChoice names consumers by a row's ID or by a URL. In JSON it is a number or a string.
type ConsumerChoice string

// UnmarshalJSON implements json.Unmarshaler.
func (c *ConsumerChoice) UnmarshalJSON(data []byte) error {
	var id int64
	if string(data) != "null" && json.Unmarshal(data, &id) == nil {
		*c = ConsumerChoice(strconv.FormatInt(id, 10))
		return nil
	}
	if json.Unmarshal(data, (*string)(c)) != nil {
		return Errorf(CodeInvalid, "a consumer is given as a row's ID or a URL, not as %.40s", data)
	}
	return nil
}

// MessageQuery asks for a page of messages. A field that is zero does not narrow it.
type MessageQuery struct {
	Name string
	// Key is an idempotency key.
	Key          string
	State        State
	Since, Until time.Time
	Limit        int
	Cursor       string
	// Has takes the place of State, and asks for a delivery in this state, whatever the others are in.
	Has      State
	Tag      Tag
	OrderKey string
	// Teams, unless it is nil, keeps it to the messages that they may read.
	Teams *NameList
}

// DeliveryQuery asks for a page of deliveries.
type DeliveryQuery struct {
	Selection
	Limit  int
	Cursor string
}

// ReplayRequest is the body of POST /v1/replay. Its State is dead unless given.
type ReplayRequest struct {
	Selection
	// ToConsumer is the row that gets the messages instead. A URL must be that of exactly one row.
	ToConsumer ConsumerChoice `json:"toConsumer,omitempty"`
	DryRun     bool           `json:"dryRun,omitempty"`
	// Copy leaves the selected deliveries as they are, where they would move to ToConsumer.
	Copy bool `json:"copy,omitempty"`
	// SkipDelivered leaves out the messages that ToConsumer has taken already.
	SkipDelivered bool `json:"skipDelivered,omitempty"`
}

// ReplayResult answers POST /v1/replay.
type ReplayResult struct {
	Replayed int `json:"replayed"`
	// Of those, Moved are taken from another consumer, Repeated go to one that has taken the message already,
	// and Scheduled wait for their message's time.
	Moved     int `json:"moved,omitempty"`
	Repeated  int `json:"repeated,omitempty"`
	Scheduled int `json:"scheduled,omitempty"`
	// LeftScheduled counts the selected deliveries that were waiting for their message's time, and still are.
	LeftScheduled int `json:"leftScheduled,omitempty"`
	// Erased counts the selected deliveries that cannot be replayed, because their message was erased.
	Erased int `json:"erased,omitempty"`
}

// CancelRequest is the body of POST /v1/cancel. Its State is waiting unless given, or dead to dismiss those.
type CancelRequest struct {
	Selection
	DryRun bool `json:"dryRun,omitempty"`
	// AlsoRunning cancels the deliveries that are being sent too. Their consumer may take them all the same.
	AlsoRunning bool `json:"alsoRunning,omitempty"`
	// Key is an idempotency key. With Name it takes the place of ID. An empty one is refused, where it would cancel the whole name.
	Key *string `json:"key,omitempty"`
}

// CancelResult answers POST /v1/cancel and DELETE /v1/messages/{id}.
type CancelResult struct {
	Cancelled int `json:"cancelled"`
	// Running counts the selected deliveries that are being sent. They are among the cancelled only with AlsoRunning.
	Running int `json:"running,omitempty"`
	// HoldsUntil is set if the history does not have the message yet. One that is read by then is recorded as cancelled.
	HoldsUntil time.Time `json:"holdsUntil,omitzero"`
	// MaybeSent says that a node has read that message already, so that its first attempts may go out.
	MaybeSent bool `json:"maybeSent,omitempty"`
}

// Counts sums up the backlog and the dead deliveries.
type Counts struct {
	// At is when they were counted. It is zero while the first count of a long history is under way.
	At time.Time
	// ByRef is shared, and must not be changed. Ref 0 has the messages that had no consumer.
	ByRef map[Ref]Count
	// HeldKeys has the first MaxHeldKeysInStatus of them. It is shared too.
	HeldKeys []HeldKey
}

// Count sums up one Ref's deliveries.
type Count struct {
	// Waiting includes those that are running.
	Waiting, Dead int64
	// HeldKeys counts the order keys whose first dead delivery is this Ref's.
	HeldKeys int64
	// NextAt is the first due time, and OldestAt is when the oldest waiting message was sent. Either may be zero.
	NextAt, OldestAt time.Time
}

// DeadGroups lists the dead deliveries by consumer and cause, the largest group first.
type DeadGroups struct {
	// At is as in Counts.
	At    time.Time   `json:"at,omitzero"`
	Items []DeadGroup `json:"items"`
}

// DeadGroup counts the dead deliveries that a Selection of its Name, ConsumerID and Reason picks.
type DeadGroup struct {
	Name       string `json:"name"`
	ConsumerID int64  `json:"consumerId"`
	URL        string `json:"url"`
	Reason     Reason `json:"reason"`
	Count      int64  `json:"count"`
	// FirstAt and LastAt are when the first and the last of them died.
	FirstAt time.Time `json:"firstAt"`
	LastAt  time.Time `json:"lastAt"`
	// Example is the last attempt of the one that died last, if it had one.
	Example *Attempt `json:"example,omitempty"`
}
