package model

import "time"

// Rates have RateSteps points, RateStep apart.
const (
	RateStep  = time.Minute
	RateSteps = 60
)

// Rates answers GET /v1/rates: the last hour for all nodes together, oldest first and with no gaps.
type Rates struct {
	StepSeconds int         `json:"stepSeconds"`
	Points      []RatePoint `json:"points"`
}

// RatePoint counts what happened in the step that starts at At.
type RatePoint struct {
	At time.Time `json:"at"`
	// Sent counts messages as nodes read them from their queues, so it covers every kind of sender. It leaves out repeats.
	Sent int64 `json:"sent"`
	// Delivered and Failed count attempts, and Dead the deliveries that were given up.
	Delivered int64 `json:"delivered"`
	Failed    int64 `json:"failed"`
	Dead      int64 `json:"dead"`
	// Waiting is a level: the size of the backlog at the end of the step.
	Waiting int64 `json:"waiting"`
}

// Add adds other's counts, and takes its level.
func (p *RatePoint) Add(other RatePoint) {
	p.Sent += other.Sent
	p.Delivered += other.Delivered
	p.Failed += other.Failed
	p.Dead += other.Dead
	p.Waiting = other.Waiting
}

// FirstRateStep is the start of the oldest step that Rates show at now.
func FirstRateStep(now time.Time) time.Time {
	return now.Truncate(RateStep).Add(-(RateSteps - 1) * RateStep)
}
