package model

import (
	"errors"
	"fmt"
)

// Code says what kind of error occurred. REST, the command line and the Go client share the list.
type Code string

// The error codes.
const (
	CodeInvalid        Code = "invalid"
	CodeUnknownMessage Code = "unknown_message"
	CodeTooLarge       Code = "too_large"
	CodeUnavailable    Code = "unavailable"
	CodeSpoolFull      Code = "spool_full"
	CodeClosed         Code = "closed"
	CodeNotFound       Code = "not_found"
	CodeConflict       Code = "conflict"
	CodeUnauthorized   Code = "unauthorized"
	CodeForbidden      Code = "forbidden"
	CodeNeedsRabbitMQ  Code = "needs_rabbitmq"
	CodeRateLimited    Code = "rate_limited"
	CodeInternal       Code = "internal"
)

// Error is an error with a stable code and a detail that says what to change.
type Error struct {
	Code   Code   `json:"code"`
	Detail string `json:"detail"`
	// Field is the JSON field at fault, if there is one.
	Field string `json:"field,omitempty"`
}

// Each of these matches, with errors.Is, every Error that has its code.
var (
	ErrInvalid        = &Error{Code: CodeInvalid, Detail: "invalid input"}
	ErrUnknownMessage = &Error{Code: CodeUnknownMessage, Detail: "unknown message name"}
	ErrTooLarge       = &Error{Code: CodeTooLarge, Detail: "too large"}
	ErrUnavailable    = &Error{Code: CodeUnavailable, Detail: "unavailable"}
	ErrSpoolFull      = &Error{Code: CodeSpoolFull, Detail: "the spool is full"}
	ErrClosed         = &Error{Code: CodeClosed, Detail: "closed"}
	ErrNotFound       = &Error{Code: CodeNotFound, Detail: "not found"}
	ErrConflict       = &Error{Code: CodeConflict, Detail: "conflict"}
)

// Errorf makes an Error.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Invalidf blames a JSON field, a query parameter or a header. The detail follows its name.
func Invalidf(field, format string, args ...any) *Error {
	return &Error{Code: CodeInvalid, Field: field, Detail: field + " " + fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Detail }

// Is matches errors by their code.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Code == e.Code
}

// CodeOf returns the code of the Error in err's chain, or CodeInternal.
func CodeOf(err error) Code {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.Code
	}
	return CodeInternal
}
