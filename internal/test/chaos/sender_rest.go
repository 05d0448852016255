package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// restAPI is the URL of the nodes.
type restAPI string

func (api restAPI) sendOne(ctx context.Context, o order) outcome {
	header := http.Header{}
	if o.IdempotencyKey != "" {
		header.Set(model.HeaderIdempotencyKey, o.IdempotencyKey)
	}
	if o.OrderKey != "" {
		header.Set(model.HeaderOrderKey, o.OrderKey)
	}
	var result model.SendResult
	if err := post(ctx, string(api)+"/v1/send/"+o.Name, header, bodyOf(o.N), &result); err != nil {
		return failed(o, err)
	}
	return outcomeOf(o, result)
}

func (api restAPI) sendBatch(ctx context.Context, orders []order) (outcomes []outcome) {
	var batch model.BatchRequest
	for _, o := range orders {
		batch.Messages = append(batch.Messages, model.BatchMessage{Name: o.Name, Body: bodyOf(o.N), IdempotencyKey: o.IdempotencyKey, OrderKey: o.OrderKey})
	}
	var answer model.BatchResponse
	if err := postJSON(ctx, string(api)+"/v1/send", batch, &answer); err != nil {
		return []outcome{failed(orders[0], err)}
	}
	for i, result := range answer.Results {
		outcomes = append(outcomes, outcomeOf(orders[i], result))
	}
	return outcomes
}

func outcomeOf(o order, result model.SendResult) outcome {
	if result.Code != "" {
		return failed(o, result.Detail)
	}
	return outcome{Accepted: true, Spooled: result.Status == model.SendSpooled, ID: result.ID}
}

func (api restAPI) submit(ctx context.Context, o order, endURL string) outcome {
	task := model.TaskSubmission{
		Mission: o.Name, MissionID: strconv.Itoa(o.N), StateParam: bodyOf(o.N),
		StateCallBack: model.TaskCallbacks{EndMissionURL: endURL}, MaxAttempts: 20,
	}
	if err := postJSON(ctx, string(api)+"/v1/tasks", task, &model.TaskReceipt{}); err != nil {
		return failed(o, err)
	}
	return outcome{Accepted: true}
}

func postJSON(ctx context.Context, url string, request, answer any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return post(ctx, url, nil, body, answer)
}

// post decodes a successful answer, unless answer is nil.
func post(ctx context.Context, url string, header http.Header, body []byte, answer any) error {
	text, err := call(ctx, http.MethodPost, url, header, body)
	if err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(text, answer)
}

// httpClient waits for longer than nginx does.
var httpClient = &http.Client{Timeout: 30 * time.Second}

func call(ctx context.Context, method, url string, header http.Header, body []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if header != nil {
		req.Header = header
	}
	req.Header.Set("Authorization", "Bearer "+adminToken)
	req.Header.Set("Content-Type", "application/json")
	resp, err := httpClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %.300q", method, url, resp.Status, text)
	}
	return text, err
}
