package caller

import (
	"net/http"
	"strconv"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

const maxRetryAfter = time.Hour

// Answer is what came of one request.
type Answer struct {
	// Status is 0 if none came.
	Status int
	Body   []byte
	// Failure is empty after a success, and Detail words it.
	Failure    model.Reason
	Detail     string
	RetryAfter time.Duration
	// CutOff says that the caller's context ended first, so the failure is not the consumer's.
	CutOff bool
}

// Down reports whether the answer says that the URL, and not this message, is in trouble.
func (a Answer) Down() bool {
	switch a.Status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return a.Failure == model.ReasonNoConnection || a.Failure == model.ReasonTimeout
}

// parseRetryAfter reads seconds or a date. What it cannot read asks for no wait.
func parseRetryAfter(value string, now time.Time) time.Duration {
	var seconds float64
	if number, err := strconv.ParseFloat(value, 64); err == nil && number > 0 {
		seconds = number
	} else if date, err := http.ParseTime(value); err == nil {
		seconds = max(0, date.Sub(now).Seconds())
	}
	return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
}
