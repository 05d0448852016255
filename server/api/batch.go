package api

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

func (a *API) sendBatch(r *request) error {
	body, err := r.body(model.MaxBatchBytes)
	if err != nil {
		return err
	}
	batch, err := decodeBatch(body)
	if err != nil {
		return explainBatch(err, body, r.GetHeader("Content-Encoding"))
	}
	r.oweAllowance(len(batch))
	var (
		now      = a.Store.Now()
		results  = make([]model.SendResult, len(batch))
		messages = make([]*model.Message, 0, len(batch))
		places   = make([]int, 0, len(batch))
	)
	for i := range batch {
		// A later time for each keeps the history in the batch's order.
		if m, err := a.prepare(r, &batch[i], now.Add(time.Duration(i)*time.Microsecond)); err != nil {
			a.Node.Refused(&model.Message{Name: batch[i].Name}, err)
			results[i] = model.SendResult{Code: model.CodeOf(err), Detail: err.Error()}
		} else {
			messages, places = append(messages, m), append(places, i)
		}
	}
	for i, result := range a.Node.Send(r.ctx(), messages) {
		results[places[i]] = result
	}
	return reply(r, http.StatusOK, model.BatchResponse{Results: results})
}

func (a *API) prepare(r *request, given *model.BatchMessage, now time.Time) (*model.Message, error) {
	if err := r.mayUse(given.Name); err != nil {
		return nil, err
	}
	return a.messageOf(r, given, now)
}

func (a *API) messageOf(r *request, given *model.BatchMessage, now time.Time) (_ *model.Message, err error) {
	m := &model.Message{
		Name: given.Name, ContentType: given.ContentType, ContentEncoding: given.ContentEncoding, Meta: given.Meta,
		IdempotencyKey: given.IdempotencyKey, OrderKey: given.OrderKey, TraceParent: given.TraceParent, TraceState: given.TraceState,
	}
	if m.TraceParent == "" {
		m.TraceParent, m.TraceState = r.GetHeader(model.HeaderTraceParent), r.GetHeader(model.HeaderTraceState)
	}
	switch {
	case given.Body != nil && given.BodyBase64 != "":
		return nil, model.Invalidf("body", "and bodyBase64 cannot both be given")
	case given.Body != nil:
		m.Body, m.ContentType = given.Body, cmp.Or(m.ContentType, "application/json")
	default:
		if m.Body, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(given.BodyBase64, "=\r\n")); err != nil {
			return nil, model.Invalidf("bodyBase64", "is not standard base64: %v", err)
		}
	}
	if m.DeliverAt, err = parseTime("deliverAt", given.DeliverAt); err != nil {
		return nil, err
	}
	if err := m.Prepare(now, a.Settings.MaxMessageBytes); err != nil {
		return nil, err
	}
	// A key that was never sent before only gives the ID, so that the message takes the fast path. A repeat keeps its key.
	if unused := r.GetHeader(model.HeaderUnusedKeys); unused != "" && strings.HasPrefix(m.IdempotencyKey, unused) {
		m.IdempotencyKey = ""
	}
	return m, nil
}

// decodeBatch reads one message at a time, so that it stops at the first too many.
func decodeBatch(body []byte) ([]model.BatchMessage, error) {
	decoder, err := newDecoder(body)
	if err != nil {
		return nil, err
	}
	for _, expected := range []json.Token{json.Delim('{'), "messages", json.Delim('[')} {
		if err := expectToken(decoder, expected); err != nil {
			return nil, err
		}
	}
	var batch []model.BatchMessage
	for i := 0; decoder.More(); i++ {
		if i == model.MaxBatchMessages {
			return nil, model.Errorf(model.CodeTooLarge, "a batch holds at most %d messages", model.MaxBatchMessages)
		}
		batch = append(batch, model.BatchMessage{})
		if err := decoder.Decode(&batch[i]); err != nil {
			return nil, jsonError(err, "messages["+strconv.Itoa(i)+"]")
		}
	}
	for _, expected := range []json.Delim{']', '}'} {
		if err := expectToken(decoder, expected); err != nil {
			return nil, err
		}
	}
	return batch, expectEnd(decoder)
}

const batchForm = `{"messages": [{"name": "order.created", "body": {}}]}`

// explainBatch names what was sent in place of a batch, if it can tell.
func explainBatch(err error, body []byte, encoding string) error {
	body, encoding = bytes.TrimSpace(withoutBOM(body)), model.NameKey(encoding)
	refusal, coded := errors.AsType[*model.Error](err)
	switch {
	case bytes.HasPrefix(body, []byte("[")):
		return model.Errorf(model.CodeInvalid, "the body is an array; a batch is a JSON object that holds it, as in %s", batchForm)
	case coded && (refusal.Field == "name" || refusal.Field == "body"):
		refusal.Detail += "; this looks like one message, or JSON Lines, which `jmsg send --lines` takes. A batch is " + batchForm
	case encoding != "" && encoding != "identity" && !bytes.HasPrefix(body, []byte("{")):
		return model.Invalidf("Content-Encoding", "is %.20q, and a batch must be sent unpacked; a packed message goes in bodyBase64, with contentEncoding", encoding)
	}
	return err
}

func expectToken(decoder *json.Decoder, expected json.Token) error {
	token, err := decoder.Token()
	switch key, isText := token.(string); {
	case err != nil:
		return jsonError(err, "")
	case token == expected:
		return nil
	case isText && key != "messages" && expected != json.Delim('['):
		return unknownField(model.Clip(key, 100))
	}
	return model.Invalidf("messages", "must be given once, as in %s", batchForm)
}
