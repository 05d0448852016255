package model

import (
	"cmp"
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

// maxSeconds bounds the columns that hold a wait.
const maxSeconds = int64(MaxDelay / time.Second)

func seconds[T int64 | float64](cell T) time.Duration {
	return time.Duration(float64(cell) * float64(time.Second))
}

// retryCells are the columns that a name has, and that its consumer may replace one by one. Nil is NULL.
type retryCells struct {
	count, delay, maxDelay *int64
	backoff                *float64
}

// valid reports the cells that are out of range, and returns the others.
func (c retryCells) valid(check *rowCheck) retryCells {
	return retryCells{
		count:    inRange(check, "MaxRetryCount", c.count, 0, 1<<31-2),
		delay:    inRange(check, "DelayTime", c.delay, 0, maxSeconds),
		backoff:  inRange(check, "Backoff", c.backoff, 1, 1000),
		maxDelay: inRange(check, "MaxDelayTime", c.maxDelay, 0, maxSeconds),
	}
}

// over fills a consumer's empty cells with its name's.
func (c retryCells) over(name retryCells) retryCells {
	if c.delay != nil && name.maxDelay != nil && *name.maxDelay < *c.delay {
		name.maxDelay = c.delay // the name's longest wait does not cut short what the consumer asks for
	}
	return retryCells{
		count: cmp.Or(c.count, name.count), delay: cmp.Or(c.delay, name.delay),
		backoff: cmp.Or(c.backoff, name.backoff), maxDelay: cmp.Or(c.maxDelay, name.maxDelay),
	}
}

func (c retryCells) retry() Retry {
	delay := orElse(c.delay, 10)
	return Retry{
		Count: int(orElse(c.count, 3)), Delay: seconds(delay), Backoff: orElse(c.backoff, 1),
		// A row with only base columns means the DelayTime that it states.
		MaxDelay: seconds(orElse(c.maxDelay, max(3600, delay))),
	}
}
