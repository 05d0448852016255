package model

// What marks a request that carries a batch of messages to a consumer.
const (
	// HeaderBatch has the number of messages.
	HeaderBatch = "Jmsg-Batch"
	// BatchIDPrefix starts the webhook-id, so that no message's signature is good for a batch.
	BatchIDPrefix = "batch_"
	// CloudEventsBatchType is the Content-Type of a batch of CloudEvents.
	CloudEventsBatchType = "application/cloudevents-batch+json"
)

// FailedMessage is the long form of an entry in a consumer's answer {"failed": […]}. The short form is the ID alone.
type FailedMessage struct {
	ID string `json:"id"`
	// Status stands for this message in place of the answer's, in the history and for NoRetryStatus.
	Status int `json:"status,omitempty"`
	// Error is kept in the history.
	Error string `json:"error,omitempty"`
}
