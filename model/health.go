package model

import "time"

// Health is what one node knows about a consumer's URL.
type Health struct {
	ConsumerID int64 `json:"consumerId"`
	// Running counts the open requests, of at most Slots. For an adaptive consumer that is its present limit.
	Running int `json:"running"`
	Slots   int `json:"slots"`
	// Slow says that the lane's deliveries go through the backlog, to spare its neighbours.
	Slow bool `json:"slow"`
	// AttemptMs is a moving average of the attempts' durations.
	AttemptMs int64 `json:"attemptMs"`
	// Waits says why no attempt starts now, if that is so.
	Waits Reason `json:"waits,omitempty"`
	// ResumesAt is the time of the next probe, or the end of a Retry-After.
	ResumesAt time.Time `json:"resumesAt,omitzero"`
	// AttemptedAt is when the latest attempt that has ended began.
	AttemptedAt time.Time `json:"attemptedAt,omitzero"`
	// FailingSince is set while the latest attempt failed, or half of the latest messages. Failure and Error describe the latest failure.
	FailingSince time.Time `json:"failingSince,omitzero"`
	Failure      Reason    `json:"failure,omitempty"`
	Error        string    `json:"error,omitempty"`
	// Failed of the latest Tried messages failed. They are set if that is most of them, but not all.
	Failed int `json:"failed,omitempty"`
	Tried  int `json:"tried,omitempty"`
}
