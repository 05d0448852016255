// Package receiver is for consumers: an http.Handler that turns a delivery into a typed call,
// and the call's error into the status that makes jmsg retry, wait or give up.
package receiver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// Func handles one delivery. With nil it is delivered; any other error is retried, unless it
// comes from GiveUp. The error's text is the answer, and so stands in jmsg's history.
type Func func(ctx context.Context, d Delivery) error

// JSON makes a Func that decodes the body first. It gives up on a body that does not fit T.
func JSON[T any](handle func(ctx context.Context, d Delivery, body T) error) Func {
	return func(ctx context.Context, d Delivery) error {
		var body T
		if err := json.Unmarshal(d.Body, &body); err != nil {
			return GiveUp(fmt.Errorf("decoding the body: %w", err))
		}
		return handle(ctx, d, body)
	}
}

// Options are a handler's settings. A zero value means the default.
type Options struct {
	// Secret is as in the consumer's Secret column: "whsec_…", or several separated by spaces. If it is
	// set, a request must be signed with one of them.
	Secret string
	// Tolerance is how far a signature's time may be from this machine's. The default is 5 minutes.
	Tolerance time.Duration
	// MaxBodyBytes defaults to 4 MiB, the largest that a message can be.
	MaxBodyBytes int64
	// Logger is told of panics. It defaults to slog.Default.
	Logger *slog.Logger
}

type handler struct {
	handle   Func
	options  Options
	verifier verifier
}

// New returns the handler for a consumer's URL.
func New(options Options, handle Func) (http.Handler, error) {
	secrets, err := model.ParseSecrets(model.Trim(options.Secret))
	switch {
	case err != nil:
		return nil, fmt.Errorf("receiver: Secret %w", err)
	case options.Secret != "" && len(secrets) == 0:
		return nil, errors.New("receiver: Secret is blank")
	case options.Tolerance < 0 || options.MaxBodyBytes < 0:
		return nil, errors.New("receiver: Tolerance and MaxBodyBytes cannot be negative")
	case handle == nil:
		return nil, errors.New("receiver: the function is nil")
	}
	options.MaxBodyBytes = cmp.Or(options.MaxBodyBytes, model.MaxMessageBytes)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	return &handler{handle, options, verifier{secrets, cmp.Or(options.Tolerance, 5*time.Minute)}}, nil
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d, err := h.read(w, r)
	if err == nil {
		err = h.call(r.Context(), d)
	}
	answer(w, err)
}

func (h *handler) read(w http.ResponseWriter, r *http.Request) (Delivery, error) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return Delivery{}, &verdict{status: http.StatusMethodNotAllowed, err: errors.New("a delivery is a POST")}
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, h.options.MaxBodyBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return Delivery{}, &verdict{status: http.StatusRequestEntityTooLarge, err: fmt.Errorf("the body is over %d bytes", h.options.MaxBodyBytes)}
	} else if err != nil {
		return Delivery{}, fmt.Errorf("reading the body: %w", err)
	}
	if err := h.verifier.verify(r.Header, body, time.Now()); err != nil {
		return Delivery{}, &verdict{status: http.StatusUnauthorized, err: err}
	}
	d, err := deliveryOf(r.Header, body)
	if err != nil {
		return Delivery{}, &verdict{status: http.StatusBadRequest, err: err}
	}
	return d, nil
}

// call answers a panic with 500. A dropped connection would make jmsg take the whole URL for down.
func (h *handler) call(ctx context.Context, d Delivery) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			h.options.Logger.Error("jmsg: a receiver panicked", "id", d.ID, "panic", cause, "stack", string(debug.Stack()))
			err = errors.New("the handler panicked")
		}
	}()
	return h.handle(ctx, d)
}
