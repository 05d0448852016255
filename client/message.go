package client

import (
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// Message is what to send. Only Name is required.
type Message struct {
	// Name is a MessageName of MessageConfig, in any letter case.
	Name string
	// Body reaches consumers unchanged. The client keeps no reference to it.
	Body                         []byte
	ContentType, ContentEncoding string
	// IdempotencyKey gives every send with this name and key the same ID. Only the first is delivered.
	IdempotencyKey string
	// OrderKey makes the messages of an Ordered name that share it arrive one at a time, in order.
	OrderKey string
	// DeliverAt holds the message back, for up to a year.
	DeliverAt time.Time
	// Meta reaches consumers as Jmsg-Meta-* headers.
	Meta map[string]string
	// TraceParent and TraceState are the caller's W3C trace context, which is passed on to consumers.
	TraceParent, TraceState string
}

// Check returns the error that sending would give at once with the largest MaxMessageBytes, if any.
func (m Message) Check() error {
	return m.toModel().Prepare(time.Now(), model.MaxMessageBytes)
}

func (m Message) toModel() *model.Message {
	return &model.Message{
		Name: m.Name, Body: m.Body, ContentType: m.ContentType, ContentEncoding: m.ContentEncoding,
		IdempotencyKey: m.IdempotencyKey, OrderKey: m.OrderKey, DeliverAt: m.DeliverAt, Meta: m.Meta,
		TraceParent: m.TraceParent, TraceState: m.TraceState,
	}
}

// Receipt stands for a message that was accepted.
type Receipt struct {
	// ID is the UUID that consumers see as Jmsg-Id, and that the history knows it by.
	ID string
	// Spooled says that the message is in this client's spool, and will be sent from there.
	Spooled bool
}

// Result is what became of one message of a batch: a Receipt, or else Err.
type Result struct {
	Receipt
	Err error
}
