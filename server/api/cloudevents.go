package api

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/internal/cloudevent"
	"github.com/jmsg-relay/jmsg/model"
)

// sendEvents sends nothing unless every event is well-formed and allowed.
func (a *API) sendEvents(r *request) error {
	now, mode := a.Store.Now(), cloudevent.MediaType(r.GetHeader("Content-Type"))
	isBatch := mode == model.CloudEventsBatchType
	var given model.Message
	if err := readSendHeaders(r.Request.Header, now, &given); err != nil {
		return err
	}
	events, err := a.readEvents(r, mode, &given)
	if err != nil {
		a.Node.Refused(&given, err)
		return err
	}
	messages := make([]*model.Message, len(events))
	for i, event := range events {
		m := event.Message(given)
		if err = r.mayUse(m.Name); err == nil {
			// A later time for each keeps the history in the batch's order.
			err = m.Prepare(now.Add(time.Duration(i)*time.Microsecond), a.Settings.MaxMessageBytes)
		}
		if messages[i] = m; err != nil {
			if a.Node.Refused(m, err); isBatch {
				return cloudevent.At(i, err)
			}
			return err
		}
	}
	r.oweAllowance(len(messages))
	results := a.Node.Send(r.ctx(), messages)
	switch {
	case isBatch:
		return r.replyToEvents(results)
	case results[0].Code != "":
		return &model.Error{Code: results[0].Code, Detail: results[0].Detail}
	}
	return r.replyAccepted(results[0])
}

// readEvents clears what the headers say of the body, where that is more than the data.
func (a *API) readEvents(r *request, mode string, given *model.Message) ([]*cloudevent.Event, error) {
	if !strings.HasPrefix(mode, "application/cloudevents") {
		body, err := r.body(a.Settings.MaxMessageBytes)
		if err != nil {
			return nil, err
		}
		event, err := cloudevent.ReadBinary(r.Request.Header, body)
		return []*cloudevent.Event{event}, err
	}
	if mode != cloudevent.StructuredType && mode != model.CloudEventsBatchType {
		return nil, statusError{http.StatusUnsupportedMediaType,
			model.Invalidf("Content-Type", "is %.60q, and the event formats are %s and %s", mode, cloudevent.StructuredType, model.CloudEventsBatchType)}
	}
	given.ContentType, given.ContentEncoding = "", ""
	body, err := r.body(model.MaxBatchBytes)
	if err != nil {
		return nil, err
	}
	if mode == model.CloudEventsBatchType {
		return cloudevent.ReadBatch(body)
	}
	event, err := cloudevent.ReadStructured(body)
	return []*cloudevent.Event{event}, err
}

// replyToEvents fails the request if any event failed, since an SDK reads only the status. A failure
// that may pass counts first, so that the sender tries again. The accepted events then have their keys.
func (r *request) replyToEvents(results []model.SendResult) error {
	var failed []int
	for i, result := range results {
		if result.Code != "" {
			failed = append(failed, i)
		}
	}
	if len(failed) == 0 {
		return reply(r, http.StatusAccepted, model.BatchResponse{Results: results})
	}
	first := failed[max(0, slices.IndexFunc(failed, func(i int) bool { return results[i].Code == model.CodeUnavailable }))]
	return cloudevent.At(first, model.Errorf(results[first].Code, "%s; all events were accepted except those at %s",
		results[first].Detail, strings.ReplaceAll(fmt.Sprint(failed), " ", ", ")))
}
