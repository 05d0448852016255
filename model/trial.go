package model

import "encoding/json"

// TrialRequest is the body of POST /v1/config/try. With neither Message nor MessageID, the consumer's latest message is tried.
type TrialRequest struct {
	// Consumer is a ConsumerEntry. With an ID, it is that row with the given fields changed.
	Consumer  json.RawMessage `json:"consumer"`
	Message   *BatchMessage   `json:"message,omitempty"`
	MessageID ID              `json:"messageId,omitzero"`
}

// Trial says what a message would become for a consumer.
type Trial struct {
	// MessageID is set for a message from the history.
	MessageID ID     `json:"messageId,omitzero"`
	Name      string `json:"name"`
	// Reason is empty if a request would be made, and else filtered, filter_error or transform_error. Error explains the last two.
	Reason Reason `json:"reason"`
	Error  string `json:"error,omitempty"`
	// The rest describes the request. Its body is in Body if it is UTF-8, and else in BodyBase64.
	ContentType string `json:"contentType,omitempty"`
	Body        string `json:"body,omitempty"`
	BodyBase64  []byte `json:"bodyBase64,omitempty"`
}
