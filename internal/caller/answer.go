package caller

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/jmsg-relay/jmsg/model"
)

const maxRetryAfter = time.Hour

// Answer is what came of one request.
type Answer struct {
	// Status is 0 if none came.
	Status int
	// Body is unpacked, and may be only the start.
	Body []byte
	// Failure is empty after a success, and Detail words it in one line.
	Failure    model.Reason
	Detail     string
	RetryAfter time.Duration
	// CutOff says that the caller's context ended first, so the failure is not the consumer's.
	CutOff bool
	// Failed has the messages that the answer to a batch excepts from its success.
	Failed map[model.ID]Answer
}

// Down reports whether the answer says that the URL, and not this message, is in trouble.
func (a Answer) Down() bool {
	switch a.Status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return a.Failure != ""
	}
	return a.Failure == model.ReasonNoConnection || a.Failure == model.ReasonTimeout
}

// failed makes the detail fit to store and to print, as a consumer may have chosen some of its words.
func failed(reason model.Reason, detail string) Answer {
	detail = strings.Join(strings.FieldsFunc(detail, unicode.IsControl), " ")
	return Answer{Failure: reason, Detail: model.Clip(detail, model.MaxKeptResponseBytes)}
}

// The steps on the way to a consumer, as they start the detail of a failure.
const (
	stepProxy = "consumer-proxy: "
	stepToken = "OAuth token server: "
)

// stepError is the failure of such a step.
type stepError struct {
	name  string
	cause error
}

func (e *stepError) Error() string { return e.name + e.cause.Error() }

// FailedOnTheWay reports whether an answer's detail blames such a step, and not the consumer.
func FailedOnTheWay(detail string) bool {
	return strings.HasPrefix(detail, stepProxy) || strings.HasPrefix(detail, stepToken)
}

// broken explains why an answer did not come, or not as much of it as was needed.
func broken(ctx context.Context, call Call, err error) Answer {
	if errors.Is(err, errLongBody) {
		return failed(model.ReasonRejected, "SuccessWhen failed: "+err.Error())
	}
	if ctx.Err() != nil {
		a := failed(model.ReasonNoConnection, "cut off, because "+context.Cause(ctx).Error())
		a.CutOff = true
		return a
	}
	if step, ok := errors.AsType[*stepError](err); ok {
		a := broken(ctx, call, step.cause)
		a.Detail = model.Clip(step.name+a.Detail, model.MaxKeptResponseBytes)
		return a
	}
	if refused, ok := errors.AsType[*refusedToken](err); ok {
		a := failed(model.ReasonNoConnection, refused.detail)
		a.RetryAfter = refused.retryAfter
		return a
	}
	if denied, ok := errors.AsType[*deniedError](err); ok {
		return failed(model.ReasonDenied, denied.Error())
	}
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() || !time.Now().Before(call.Deadline) {
		return failed(model.ReasonTimeout, "no whole answer within "+call.Consumer.TimeOut.String())
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return failed(model.ReasonNoConnection, "the connection closed before the end of the answer")
	}
	return failed(model.ReasonNoConnection, err.Error())
}

func isSuccess(status int) bool { return status >= 200 && status <= 299 }

// asksForRest reports whether Retry-After counts with that status.
func asksForRest(status int) bool {
	return status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable
}

func answered(status int) string {
	return "answered " + model.Trim(strconv.Itoa(status)+" "+http.StatusText(status))
}

// judgeStatus judges an answer that is not a 2xx, or whose consumer has no SuccessWhen.
func judgeStatus(response *http.Response, body []byte, successWhen model.SuccessWhen) Answer {
	var a Answer
	status := response.StatusCode
	if !isSuccess(status) && (successWhen == nil || !singlesOut(status, body, successWhen)) {
		a = failed(model.ReasonBadStatus, answered(status)+redirection(response))
		if asksForRest(status) {
			a.RetryAfter = retryAfter(response.Header, time.Now())
		}
	}
	a.Status, a.Body = status, body
	return a
}

// redirection says where a redirect points, if the answer is one.
func redirection(response *http.Response) string {
	to, err := response.Location()
	if err != nil || response.StatusCode/100 != 3 {
		return ""
	}
	// A relative Location has taken on the consumer's password.
	to.User = nil
	return ", pointing to " + to.String()
}

// retryAfter reads seconds, or a date on the consumer's own clock. What it cannot read asks for no wait.
func retryAfter(header http.Header, now time.Time) time.Duration {
	if theirs, err := http.ParseTime(header.Get("Date")); err == nil {
		now = theirs
	}
	var seconds float64
	value := header.Get("Retry-After")
	if number, err := strconv.ParseFloat(value, 64); err == nil && number > 0 {
		seconds = number
	} else if date, err := http.ParseTime(value); err == nil {
		seconds = max(0, date.Sub(now).Seconds())
	}
	return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
}
