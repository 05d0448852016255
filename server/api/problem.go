package api

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"

	"github.com/jmsg-relay/jmsg/model"
)

// problem is the body of every error, as RFC 9457 has it.
type problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	model.Error
}

// statusError is answered with another status than its code's.
type statusError struct {
	status int
	error
}

func (e statusError) Unwrap() error { return e.error }

var statuses = map[model.Code]int{
	model.CodeInvalid:        http.StatusBadRequest,
	model.CodeUnauthorized:   http.StatusUnauthorized,
	model.CodeForbidden:      http.StatusForbidden,
	model.CodeNotFound:       http.StatusNotFound,
	model.CodeUnknownMessage: http.StatusNotFound,
	model.CodeConflict:       http.StatusConflict,
	model.CodeTooLarge:       http.StatusRequestEntityTooLarge,
	model.CodeRateLimited:    http.StatusTooManyRequests,
	model.CodeNeedsRabbitMQ:  http.StatusNotImplemented,
	model.CodeUnavailable:    http.StatusServiceUnavailable,
}

// fail answers with an error. One without a code comes from the database or the broker.
func (r *request) fail(err error) {
	coded, ok := errors.AsType[*model.Error](err)
	if !ok {
		coded = model.Errorf(model.CodeUnavailable, "%v", err)
		if r.ctx().Err() == nil {
			r.api.Logger.Warn("a request failed", "method", r.Request.Method, "route", r.FullPath(), "error", err)
		}
	}
	special, _ := errors.AsType[statusError](err)
	status := cmp.Or(special.status, statuses[coded.Code], http.StatusInternalServerError)
	switch status {
	case http.StatusServiceUnavailable:
		r.Header("Retry-After", "1")
	case http.StatusUnauthorized:
		r.Header("WWW-Authenticate", `Bearer realm="jmsg"`)
	}
	if r.leavesBodyUnread() {
		r.Header("Connection", "close") // or net/http would wait for the rest of the body before it answers
		defer r.discardBody()
	}
	answer, _ := model.EncodeJSON(problem{Title: http.StatusText(status), Status: status, Error: *coded}) // text always encodes
	r.Header("Content-Length", strconv.Itoa(len(answer)+1))
	r.Data(status, "application/problem+json", append(answer, '\n'))
}
