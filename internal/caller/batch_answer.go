package caller

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/jmsg-relay/jmsg/internal/cloudevent"
	"github.com/jmsg-relay/jmsg/model"
)

var errFailedForm = errors.New(`the answer's "failed" is not a list of message IDs`)

// For returns what the answer means for one of the request's messages.
func (a Answer) For(id model.ID) Answer {
	if own, listed := a.Failed[id]; listed {
		return own
	}
	return a
}

// judgeBatch judges a 2xx to a batch. Where it cannot tell which messages were taken, none counts as taken.
func judgeBatch(ctx context.Context, call Call, response *http.Response) Answer {
	var a Answer
	body, err := readBody(response)
	successWhen := call.Consumer.SuccessWhen
	switch {
	case errors.Is(err, errLongBody) && successWhen == nil && !opensObject(body):
	case errors.Is(err, errLongBody):
		a = failed(model.ReasonRejected, err.Error())
	case err != nil:
		a = broken(ctx, call, err)
	case successWhen != nil:
		a = judgeBody(response.StatusCode, body, successWhen)
	}
	if a.Failure == "" {
		if a.Failed, err = parseFailed(body, response.StatusCode, call.Batch); err != nil {
			a = failed(model.ReasonRejected, err.Error())
		}
	}
	a.Status, a.Body = response.StatusCode, body
	return a
}

func trimJSON(body []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF"))) }

func opensObject(body []byte) bool { return bytes.HasPrefix(trimJSON(body), []byte("{")) }

// parseFailed returns the failure of each message that an answer lists. An answer that has no list is fine.
func parseFailed(body []byte, status int, batch []Part) (map[model.ID]Answer, error) {
	entries, err := failedEntries(body)
	if len(entries) == 0 {
		return nil, err
	}
	sent := make(map[model.ID]bool, len(batch))
	byEventID := map[string][]model.ID{} // two sources may use one id
	for _, part := range batch {
		sent[part.Message.ID] = true
		if id := cloudevent.ID(part.Message); id != "" {
			byEventID[id] = append(byEventID[id], part.Message.ID)
		}
	}
	failures := map[model.ID]Answer{}
	for _, entry := range entries {
		var listed model.FailedMessage
		if json.Unmarshal(entry, &listed.ID) != nil && json.Unmarshal(entry, &listed) != nil {
			return nil, errFailedForm
		}
		ids := byEventID[listed.ID]
		if id, err := model.ParseID(listed.ID); err == nil && sent[id] {
			ids = append(ids, id)
		}
		if len(ids) == 0 {
			return nil, fmt.Errorf("the answer lists %.60q as failed, which is no ID of this batch", listed.ID)
		}
		if listed.Status != 0 && (listed.Status < 100 || listed.Status > 599) {
			return nil, fmt.Errorf("the answer gives %s the status %d, which is none of HTTP's", ids[0], listed.Status)
		}
		own := failed(model.ReasonRejected, "the answer to its batch lists it as failed")
		own.Status, own.Body = cmp.Or(listed.Status, status), []byte(listed.Error)
		for _, id := range ids {
			failures[id] = own
		}
	}
	return failures, nil
}

func failedEntries(body []byte) (entries []json.RawMessage, err error) {
	if !opensObject(body) {
		return nil, nil
	}
	var answer struct{ Failed json.RawMessage }
	if json.Unmarshal(trimJSON(body), &answer) != nil {
		if bytes.Contains(bytes.ToLower(body), []byte("failed")) {
			return nil, errors.New(`the answer has the word "failed", and is not valid JSON`)
		}
		return nil, nil
	}
	switch string(answer.Failed) {
	case "", "0", "false": // as from a consumer that counts its failures
		return nil, nil
	}
	if json.Unmarshal(answer.Failed, &entries) != nil {
		return nil, errFailedForm
	}
	return entries, nil
}
