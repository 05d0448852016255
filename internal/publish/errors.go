package publish

import (
	"errors"
	"fmt"

	"github.com/jmsg-relay/jmsg/model"
)

// ErrRefused is in the chain of an error that concerns one message and may pass, such as a
// full queue's. The broker itself is there.
var ErrRefused = errors.New("refused")

// Unavailable makes an error that matches model.ErrUnavailable, and whatever it wraps with %w.
// The message may have arrived all the same.
func Unavailable(format string, args ...any) error {
	cause := fmt.Errorf(format, args...)
	return &unavailable{coded: &model.Error{Code: model.CodeUnavailable, Detail: cause.Error()}, cause: cause}
}

type unavailable struct {
	coded *model.Error
	cause error
}

func (e *unavailable) Error() string   { return e.coded.Detail }
func (e *unavailable) Unwrap() []error { return []error{e.coded, e.cause} }
