package model

import (
	"math"
	"time"
)

// Retry says how often, and after how long, a failed delivery is tried again.
type Retry struct {
	// Count is the number of retries after the first attempt.
	Count    int
	Delay    time.Duration
	Backoff  float64
	MaxDelay time.Duration
}

// Wait returns the wait after the given number of failures, from 1.
// Jitter, from 0 to 1, adds up to 10%.
func (r Retry) Wait(failures int, jitter float64) time.Duration {
	if r.Delay == 0 {
		return 0
	}
	wait := min(float64(r.Delay)*math.Pow(r.Backoff, float64(failures-1)), float64(r.MaxDelay))
	return time.Duration(wait * (1 + jitter/10))
}
