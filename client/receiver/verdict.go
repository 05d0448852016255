package receiver

import (
	"errors"
	"math"
	"net/http"
	"strconv"
	"time"
)

// StatusGiveUp is the answer to an error from GiveUp.
const StatusGiveUp = http.StatusUnprocessableEntity

// GiveUp marks an error that no retry can mend. The answer is 422. It makes the delivery dead at
// once only if the consumer's NoRetryStatus column lists 422; otherwise it is retried as usual.
func GiveUp(err error) error { return &verdict{status: StatusGiveUp, err: err} }

// RetryAfter says that this consumer is overloaded or not ready. The answer is 503 with
// Retry-After, and jmsg holds back every message for the URL that long, up to an hour.
// For trouble with one message, return a plain error.
func RetryAfter(wait time.Duration, err error) error {
	return &verdict{status: http.StatusServiceUnavailable, wait: max(wait, time.Second), err: err}
}

// verdict is an error with a status of its own.
type verdict struct {
	status int
	wait   time.Duration
	err    error
}

func (v *verdict) Unwrap() error { return v.err }

func (v *verdict) Error() string {
	if v.err == nil {
		return http.StatusText(v.status)
	}
	return v.err.Error()
}

func answer(w http.ResponseWriter, err error) {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	if v, ok := errors.AsType[*verdict](err); ok && v.wait > 0 {
		w.Header().Set("Retry-After", strconv.FormatFloat(math.Ceil(v.wait.Seconds()), 'f', 0, 64))
	}
	http.Error(w, err.Error(), statusOf(err))
}

func statusOf(err error) int {
	if v, ok := errors.AsType[*verdict](err); ok {
		return v.status
	}
	return http.StatusInternalServerError
}
