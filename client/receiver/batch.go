package receiver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// maxBatchBodyBytes has room for the largest message in base64.
	maxBatchBodyBytes = 6 << 20
	// maxAnswerBytes is as much of an answer as jmsg reads.
	maxAnswerBytes = 64 << 10
)

// BatchFunc handles the deliveries of one request. With nil all are delivered, and with Failed all but those
// that it lists. Any other error counts for each of them, as it does from a Func.
type BatchFunc func(ctx context.Context, batch []Delivery) error

// Failed is the error of a BatchFunc that took only some deliveries. It has the error of each other one, by ID.
// GiveUp works there as it does from a Func, and RetryAfter is a plain error. If it is empty, all are delivered.
type Failed map[string]error

func (f Failed) Error() string { return fmt.Sprintf("%d deliveries of the batch failed", len(f)) }

// NewBatch returns the handler for the URL of a consumer with a BatchSize, in either Format.
// It takes a single delivery as a batch of one, so it can be deployed before the column is set.
func NewBatch(options Options, handle BatchFunc) (http.Handler, error) {
	if handle == nil {
		return nil, errNoFunction
	}
	if options.MaxBodyBytes == 0 {
		options.MaxBodyBytes = maxBatchBodyBytes
	}
	h, err := newHandler(options)
	if err != nil {
		return nil, err
	}
	return &batchHandler{h, handle}, nil
}

type batchHandler struct {
	handler
	handle BatchFunc
}

func (h *batchHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := h.read(w, r)
	if err != nil {
		answer(w, err)
		return
	}
	batch, err := batchOf(r.Header, body)
	if err != nil {
		answer(w, &verdict{status: http.StatusBadRequest, err: err})
		return
	}
	err = h.call(batch[0].ID, func() error { return h.handle(r.Context(), batch) })
	switch failed, partly := err.(Failed); { //nolint:errorlint // what is joined to a Failed may concern the others
	case !partly:
		answer(w, err)
	case isBatch(r.Header):
		answerFailed(w, failed)
	default:
		// jmsg reads no list from the answer to a single delivery.
		var all []error
		for _, err := range failed {
			all = append(all, err)
		}
		answer(w, errors.Join(all...))
	}
}

func isBatch(header http.Header) bool { return header.Get(model.HeaderBatch) != "" }

// answerFailed lists every failure, and cuts the errors' texts until jmsg can read the whole list.
func answerFailed(w http.ResponseWriter, failed Failed) {
	var body []byte
	for textLimit := model.MaxKeptResponseBytes; ; textLimit /= 2 {
		list := []model.FailedMessage{}
		for id, err := range failed {
			if err != nil {
				list = append(list, model.FailedMessage{ID: id, Status: statusOf(err), Error: model.Clip(err.Error(), textLimit)})
			}
		}
		body, _ = model.EncodeJSON(struct { // strings and numbers cannot fail
			Failed []model.FailedMessage `json:"failed"`
		}{list})
		if len(body) <= maxAnswerBytes || textLimit == 0 {
			break
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body) // without the answer, jmsg sends the batch again
}

func batchOf(header http.Header, body []byte) (batch []Delivery, err error) {
	if !isBatch(header) {
		d, err := deliveryOf(header, body)
		return []Delivery{d}, err
	}
	// The Headers column may have replaced the Content-Type.
	if bytes.HasPrefix(body, []byte("[")) {
		batch, err = decodeEvents(body)
	} else {
		batch, err = decodeMessages(body)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the batch cannot be read: %w", err)
	case len(batch) == 0:
		return nil, errors.New("the batch has no messages")
	}
	for i := range batch {
		if batch[i].ID == "" {
			return nil, fmt.Errorf("message %d of the batch has no ID", i+1)
		}
		if batch[i].Header = header; batch[i].Meta == nil {
			batch[i].Meta = map[string]string{}
		}
	}
	return batch, nil
}

func decodeMessages(body []byte) ([]Delivery, error) {
	var request struct {
		Messages []struct {
			ID, Name, OrderKey, ContentType, ContentEncoding, TraceParent, TraceState string
			SentAt                                                                    time.Time
			Attempt, Replay                                                           int
			Meta                                                                      map[string]string
			Body                                                                      json.RawMessage
			BodyBase64                                                                []byte
		}
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	batch := make([]Delivery, len(request.Messages))
	for i, m := range request.Messages {
		batch[i] = Delivery{
			ID: m.ID, Name: m.Name, Body: append(m.Body, m.BodyBase64...), Attempt: m.Attempt, Replay: m.Replay, SentAt: m.SentAt,
			ContentType: m.ContentType, ContentEncoding: m.ContentEncoding, OrderKey: m.OrderKey, Meta: m.Meta,
			TraceParent: m.TraceParent, TraceState: m.TraceState,
		}
	}
	return batch, nil
}

// extension is the text of an attribute that the event's sender may have given as a number or a boolean.
type extension string

func (e *extension) UnmarshalJSON(value []byte) error {
	if json.Unmarshal(value, (*string)(e)) != nil {
		*e = extension(value)
	}
	return nil
}

func decodeEvents(body []byte) ([]Delivery, error) {
	var events []struct {
		ID, Type, DataContentType             string
		PartitionKey, TraceParent, TraceState extension
		Time, JmsgSentAt                      time.Time
		JmsgAttempt, JmsgReplay               int
		JmsgID, JmsgEncoding, JmsgMeta        string
		Data                                  json.RawMessage
		DataBase64                            []byte `json:"data_base64"`
	}
	if err := json.Unmarshal(body, &events); err != nil {
		return nil, err
	}
	batch := make([]Delivery, len(events))
	for i, e := range events {
		batch[i] = Delivery{
			ID: cmp.Or(e.JmsgID, e.ID), Name: e.Type, Body: append(e.Data, e.DataBase64...), Attempt: e.JmsgAttempt, Replay: e.JmsgReplay, SentAt: cmp.Or(e.JmsgSentAt, e.Time),
			ContentType: e.DataContentType, ContentEncoding: e.JmsgEncoding, OrderKey: string(e.PartitionKey),
			TraceParent: string(e.TraceParent), TraceState: string(e.TraceState),
		}
		if e.JmsgMeta != "" {
			if err := json.Unmarshal([]byte(e.JmsgMeta), &batch[i].Meta); err != nil {
				return nil, fmt.Errorf("jmsgmeta: %w", err)
			}
		}
	}
	return batch, nil
}
