package api

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/jmsg-relay/jmsg/model"
)

func (a *API) startTask(r *request) error    { return takeReport(r, a.Tasks.Start) }
func (a *API) progressTask(r *request) error { return takeReport(r, a.Tasks.Progress) }
func (a *API) endTask(r *request) error      { return takeReport(r, a.Tasks.End) }

// takeReport ignores unknown fields, unlike the other routes, since workers add their own.
func takeReport[Report, Answer any](r *request, take func(context.Context, string, Report) (Answer, error)) error {
	body, err := r.body(maxJSONBytes)
	if err != nil {
		return err
	}
	if _, err := newDecoder(body); err != nil {
		return err
	}
	var report Report
	if err := json.Unmarshal(withoutBOM(body), &report); err != nil {
		return jsonError(err, "")
	}
	answer, err := take(r.ctx(), r.param("ticket"), report)
	if err != nil {
		return err
	}
	return reply(r, http.StatusOK, answer)
}

func (a *API) answerInstruction(r *request) error {
	body, err := r.body(model.MaxTaskJSONBytes)
	if err != nil {
		return err
	}
	if err := a.Tasks.Answer(r.ctx(), r.param("ticket"), withoutBOM(body)); err != nil {
		return err
	}
	return reply(r, http.StatusOK, struct{}{})
}
