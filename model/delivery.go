package model

import (
	"encoding/binary"
	"net/url"
	"strconv"
	"time"
)

// State is where a delivery or a message stands.
type State string

// The states. A delivery is running while a node holds a lease on it; a message never is.
const (
	StateWaiting   State = "waiting"
	StateRunning   State = "running"
	StateDelivered State = "delivered"
	StateDead      State = "dead"
	StateCancelled State = "cancelled"
)

// Finished reports whether nothing more happens without a replay.
func (s State) Finished() bool { return s != StateWaiting && s != StateRunning }

// Reason says why a delivery waits, or why it ended without success.
// History, metrics and the console share this closed list.
type Reason string

// Why a delivery waits.
const (
	ReasonRetry       Reason = "retry"
	ReasonScheduled   Reason = "scheduled"
	ReasonReplay      Reason = "replay"
	ReasonOrder       Reason = "order"
	ReasonBusy        Reason = "busy"
	ReasonPaused      Reason = "paused"
	ReasonRateLimit   Reason = "rate_limit"
	ReasonBreakerOpen Reason = "breaker_open"
	ReasonRetryAfter  Reason = "retry_after"
	ReasonQueueHeld   Reason = "queue_held"
	ReasonBadConfig   Reason = "bad_config"
)

// Why an attempt failed. A delivery that runs out of retries is dead with the reason of its last one.
const (
	ReasonNoConnection Reason = "no_connection"
	ReasonTimeout      Reason = "timeout"
	ReasonBadStatus    Reason = "bad_status"
	ReasonRejected     Reason = "rejected" // SuccessWhen was not true
	ReasonDenied       Reason = "denied"   // the dial guard refused the address
)

// Why else a delivery is dead or cancelled.
const (
	ReasonNoRetryStatus   Reason = "no_retry_status"
	ReasonFilterError     Reason = "filter_error"
	ReasonTransformError  Reason = "transform_error"
	ReasonInvalidBody     Reason = "invalid_body"
	ReasonExpired         Reason = "expired"
	ReasonFiltered        Reason = "filtered"
	ReasonConsumerRemoved Reason = "consumer_removed"
	ReasonNoConsumers     Reason = "no_consumers"
	ReasonUnknownMessage  Reason = "unknown_message"
	ReasonUnreadable      Reason = "unreadable"
	ReasonCancelled       Reason = "cancelled"
)

// Reasons lists them all.
func Reasons() []Reason {
	return []Reason{
		ReasonRetry, ReasonScheduled, ReasonReplay, ReasonOrder, ReasonBusy, ReasonPaused, ReasonRateLimit, ReasonBreakerOpen,
		ReasonRetryAfter, ReasonQueueHeld, ReasonBadConfig,
		ReasonNoConnection, ReasonTimeout, ReasonBadStatus, ReasonRejected, ReasonDenied,
		ReasonNoRetryStatus, ReasonFilterError, ReasonFiltered, ReasonConsumerRemoved, ReasonNoConsumers, ReasonUnknownMessage,
		ReasonUnreadable, ReasonCancelled, ReasonTransformError, ReasonExpired, ReasonInvalidBody,
	}
}

// The limits of what the history keeps of a delivery's attempts.
const (
	MaxKeptResponseBytes = 1024
	// MaxKeptAttempts is kept of a longer list: the first one and the latest.
	MaxKeptAttempts = 50
)

// Attempt is one request to a consumer.
type Attempt struct {
	At         time.Time `json:"at"`
	Status     int       `json:"status"`
	Error      string    `json:"error"`
	Response   string    `json:"response"`
	DurationMs int64     `json:"durationMs"`
	Node       string    `json:"node"`
}

// Never is the due time of a delivery that waits for an earlier one of its order key.
var Never = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// Ref stands for whom a delivery is for, as one number that the backlog is indexed by.
// It is positive for a consumer, negative for a callback host, and 0 for nobody.
type Ref int64

// ConsumerRef joins a row's ID with its name, because reloading a table reuses IDs.
func ConsumerRef(consumerID int64, name string) Ref {
	return positiveRef(deriveID("consumer", strconv.AppendInt(nil, consumerID, 10), []byte(NameKey(name))))
}

// IsCallback reports whether the delivery goes to its own URL, and not to a configured consumer.
func (r Ref) IsCallback() bool { return r < 0 }

func positiveRef(hash ID) Ref { return Ref(binary.BigEndian.Uint64(hash[8:])&(1<<62-1)) + 1 }

// Delivery is one message on its way to one consumer. Where a message has no consumer,
// a dead delivery with ConsumerID and Ref 0 carries the reason.
type Delivery struct {
	ID         ID
	MessageID  ID
	SentAt     time.Time // the message's
	NameKey    string    // the message's
	Size       int       // of the message's body
	ConsumerID int64
	Ref        Ref
	URL        string // without its password
	State      State  // never StateRunning: see Lease
	Reason     Reason
	// DueAt is when a waiting delivery may next be claimed, so under a lease it is when that lapses.
	// For a finished delivery it is when it finished.
	DueAt time.Time
	// FirstDue is where ExpireAfter counts from: a scheduled time, or the latest replay. Zero stands for SentAt.
	FirstDue time.Time
	// Lease is the random token of the node that holds the delivery, or 0.
	Lease int64
	// Tries counts the requests since the last replay, and Spent those that count against MaxRetryCount.
	Tries, Spent int
	Replays      int
	// Order names the order group in which the delivery waits its turn, or is zero.
	Order ID
	// HoldOnDead has the store keep the delivery's place in that group if it is dead. It is not read back.
	HoldOnDead bool
	// Scope is set until a consumer's ordered delivery is recorded.
	Scope    *OrderScope
	Attempts []Attempt
}

// OrderScope finds the order group that an order key got under a consumer's earlier URL.
type OrderScope struct {
	// Key stands for the queue and the order key.
	Key ID
	// Peers are the consumers that have the delivery's URL today.
	Peers []Ref
}

// NewDelivery returns the message's delivery to the consumer, waiting and due now.
func NewDelivery(m *Message, c *Consumer, now time.Time) Delivery {
	return Delivery{
		ID: NewID(), MessageID: m.ID, SentAt: m.SentAt, NameKey: c.NameKey, Size: len(m.Body),
		ConsumerID: c.ID, Ref: c.Ref, URL: c.ShownURL, State: StateWaiting, DueAt: now,
	}
}

// OrderLine names the order group of a key at one URL. Names that share a queue share it.
func OrderLine(queue, url, orderKey string) ID {
	return deriveID("order", []byte(NameKey(queue)), []byte(url), []byte(orderKey))
}

// JoinOrder has the delivery wait behind the key's earlier ones to the consumer's URL.
func (d *Delivery) JoinOrder(config *Config, c *Consumer, orderKey string) {
	d.Reason, d.Order = ReasonOrder, OrderLine(c.Route.Queue, c.ShownURL, orderKey)
	d.Scope = &OrderScope{Key: OrderLine(c.Route.Queue, "", orderKey), Peers: config.ordered[c.ShownURL]}
}

// AddAttempt appends to the bounded list, and never writes to memory that a copy of d shares.
func (d *Delivery) AddAttempt(attempt Attempt) {
	kept := d.Attempts[:len(d.Attempts):len(d.Attempts)]
	if len(kept) >= MaxKeptAttempts {
		kept = append(kept[:1:1], kept[len(kept)-MaxKeptAttempts+2:]...)
	}
	d.Attempts = append(kept, attempt)
}

// Record is a message with an outcome or a backlog row for every one of its consumers.
type Record struct {
	Message    *Message
	Deliveries []Delivery
	// MaybeSeen is as in Received.
	MaybeSeen bool
	// Token is random, and tells a repeated write of this record from another copy of its message.
	Token int64
	// Reserved says that the message's ID is reserved under Token, so that no other copy is attempted.
	Reserved bool
	// Duplicate is set by the store if another copy of the message came first.
	Duplicate bool
	// WithoutBody has the store keep only the size of the body.
	WithoutBody bool
	// Tags have no repeats. LacksTag says that an expression of the name's Tags gave none, or not all.
	Tags     []Tag
	LacksTag bool
	// OwnRetention says that the name has a Retention, so that the message does not expire with its neighbours.
	OwnRetention bool
	// Cancelled is set by the store if it has recorded the message as cancelled, because a cancel came first.
	Cancelled bool
}

// NewCallback returns the record that has the relay POST a prepared message to a URL that is in
// no table, with retries. Callbacks with the same order key arrive in the order of their records.
func NewCallback(m *Message, to *url.URL, now time.Time) Record {
	delivery := NewDelivery(m, &Consumer{NameKey: NameKey(m.Name), ShownURL: to.String()}, now)
	delivery.Ref = -positiveRef(deriveID("callback", []byte(to.Host)))
	if m.OrderKey != "" {
		delivery.Order = OrderLine("", "", m.OrderKey)
	}
	return Record{Message: m, Deliveries: []Delivery{delivery}, MaybeSeen: true}
}

// Batch is what the recorder writes in one transaction. Writing it twice does no harm.
type Batch struct {
	Records []*Record
	Changes []Change
}

// RoundBatches are the numbers of records that a store writes at the least cost, the largest first.
var RoundBatches = [...]int{512, 256, 128, 64}

// Change replaces a backlog row, if Lease is still that row's token.
type Change struct {
	Delivery Delivery
	Lease    int64
}

// Claim asks for a lease on due rows of the backlog.
type Claim struct {
	Ref   Ref
	Limit int
	Lease int64
	Until time.Time
	// LeastTried prefers the rows with the fewest tries to the ones due longest, for a probe.
	LeastTried bool
	// MaxBytes, unless it is 0, bounds the bodies. The first row is taken whatever its size.
	MaxBytes int64
	// SkipLapsed leaves alone the rows whose lease has lapsed.
	SkipLapsed bool
}

// Claimed is a leased delivery and its message.
type Claimed struct {
	Delivery Delivery
	Message  *Message
}

// Due says when a Ref's backlog next has a row to claim.
type Due struct {
	Ref Ref
	At  time.Time
}
