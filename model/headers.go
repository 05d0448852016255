package model

// The HTTP headers of a send and of a delivery, in their canonical form.
const (
	HeaderID             = "Jmsg-Id"
	HeaderName           = "Jmsg-Name"
	HeaderAttempt        = "Jmsg-Attempt"
	HeaderSentAt         = "Jmsg-Sent-At"
	HeaderReplay         = "Jmsg-Replay"
	HeaderOrderKey       = "Jmsg-Order-Key"
	HeaderDelay          = "Jmsg-Delay"
	HeaderDeliverAt      = "Jmsg-Deliver-At"
	HeaderMetaPrefix     = "Jmsg-Meta-"
	HeaderUnusedKeys     = "Jmsg-Unused-Keys"
	HeaderIdempotencyKey = "Idempotency-Key"
	HeaderTraceParent    = "Traceparent"
	HeaderTraceState     = "Tracestate"

	HeaderWebhookID        = "Webhook-Id"
	HeaderWebhookTimestamp = "Webhook-Timestamp"
	HeaderWebhookSignature = "Webhook-Signature"
)
