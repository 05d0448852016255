// Package receiver is for consumers: an http.Handler that turns a delivery or a batch into a typed call,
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
	// MaxBodyBytes defaults to 4 MiB, the largest that a message can be, and for NewBatch to 6 MiB.
	MaxBodyBytes int64
	// Logger is told of panics. It defaults to slog.Default.
	Logger *slog.Logger
}

var errNoFunction = errors.New("receiver: the function is nil")

// handler is what the handlers of single deliveries and of batches share.
type handler struct {
	options  Options
	verifier verifier
}

func newHandler(options Options) (handler, error) {
	secrets, err := model.ParseSecrets(model.Trim(options.Secret))
	switch {
	case err != nil:
		return handler{}, fmt.Errorf("receiver: Secret %w", err)
	case options.Secret != "" && len(secrets) == 0:
		return handler{}, errors.New("receiver: Secret is blank")
	case options.Tolerance < 0 || options.MaxBodyBytes < 0:
		return handler{}, errors.New("receiver: Tolerance and MaxBodyBytes cannot be negative")
	}
	options.MaxBodyBytes = cmp.Or(options.MaxBodyBytes, model.MaxMessageBytes)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	return handler{options, verifier{secrets, cmp.Or(options.Tolerance, 5*time.Minute)}}, nil
}

// New returns the handler for a consumer's URL.
func New(options Options, handle Func) (http.Handler, error) {
	if handle == nil {
		return nil, errNoFunction
	}
	h, err := newHandler(options)
	if err != nil {
		return nil, err
	}
	return &singleHandler{h, handle}, nil
}

type singleHandler struct {
	handler
	handle Func
}

func (h *singleHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := h.read(w, r)
	if err != nil {
		answer(w, err)
		return
	}
	d, err := deliveryOf(r.Header, body)
	if err != nil {
		answer(w, &verdict{status: http.StatusBadRequest, err: err})
		return
	}
	answer(w, h.call(d.ID, func() error { return h.handle(r.Context(), d) }))
}

// read returns the request's body, once its signature is checked.
func (h *handler) read(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return nil, &verdict{status: http.StatusMethodNotAllowed, err: errors.New("a delivery is a POST")}
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, h.options.MaxBodyBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, &verdict{status: http.StatusRequestEntityTooLarge, err: fmt.Errorf("the body is over %d bytes", h.options.MaxBodyBytes)}
	} else if err != nil {
		return nil, fmt.Errorf("reading the body: %w", err)
	}
	if err := h.verifier.verify(r.Header, body, time.Now()); err != nil {
		return nil, &verdict{status: http.StatusUnauthorized, err: err}
	}
	return body, nil
}

// call answers a panic with 500. A dropped connection would make jmsg take the whole URL for down.
func (h *handler) call(id string, handle func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			h.options.Logger.Error("jmsg: a receiver panicked", "id", id, "panic", cause, "stack", string(debug.Stack()))
			err = errors.New("the handler panicked")
		}
	}()
	return handle()
}
