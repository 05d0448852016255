package model

import "encoding/json"

// SendStatus says where an accepted message is.
type SendStatus string

// The statuses of an accepted message.
const (
	SendQueued  SendStatus = "queued"
	SendSpooled SendStatus = "spooled"
)

// SendResult answers the send of one message: ID and Status if it was accepted, else Code and Detail.
type SendResult struct {
	ID     ID         `json:"id,omitzero"`
	Status SendStatus `json:"status,omitempty"`
	Code   Code       `json:"code,omitempty"`
	Detail string     `json:"detail,omitempty"`
	// Refused comes with CodeUnavailable if only this message's queue is full or down, and others get through.
	Refused bool `json:"refused,omitempty"`
}

// BatchRequest is the body of POST /v1/send.
type BatchRequest struct {
	Messages []BatchMessage `json:"messages"`
}

// BatchMessage is one message of a batch. With neither Body nor BodyBase64, its body is empty.
type BatchMessage struct {
	Name            string            `json:"name"`
	Body            json.RawMessage   `json:"body,omitempty"`
	BodyBase64      string            `json:"bodyBase64,omitempty"`
	ContentType     string            `json:"contentType,omitempty"`
	ContentEncoding string            `json:"contentEncoding,omitempty"`
	IdempotencyKey  string            `json:"idempotencyKey,omitempty"`
	OrderKey        string            `json:"orderKey,omitempty"`
	DeliverAt       string            `json:"deliverAt,omitempty"`
	Meta            map[string]string `json:"meta,omitempty"`
	// TraceParent and TraceState default to the request's headers.
	TraceParent string `json:"traceparent,omitempty"`
	TraceState  string `json:"tracestate,omitempty"`
}

// BatchResponse has a result for each message, in the same order.
type BatchResponse struct {
	Results []SendResult `json:"results"`
}
