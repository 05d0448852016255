package api

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// claimLimit is the longest wait, and time to claim at its end.
const claimLimit = (model.MaxClaimWait + 30) * time.Second

func (a *API) claimTask(r *request) error {
	var claim model.ClaimRequest
	if err := readJSON(r, &claim); err != nil {
		return err
	}
	for _, mission := range claim.Missions {
		if err := r.mayRun(mission); err != nil {
			return err
		}
	}
	ctx, cancel := r.allowFor(claimLimit)
	defer cancel()
	task, err := a.Tasks.Claim(ctx, claim, r.baseURL())
	switch {
	case err != nil:
		return err
	case task == nil:
		return r.replyNothing()
	}
	return reply(r, http.StatusOK, task)
}

// baseURL is where the caller has reached the nodes. It goes back to that caller alone, so the headers can be believed.
func (r *request) baseURL() string {
	if r.Request.TLS != nil || strings.EqualFold(r.GetHeader("X-Forwarded-Proto"), "https") {
		return "https://" + r.Request.Host
	}
	return "http://" + r.Request.Host
}

func (a *API) startTask(r *request) error { return takeReport(r, a.Tasks.Start) }
func (a *API) endTask(r *request) error   { return takeReport(r, a.Tasks.End) }

func (a *API) progressTask(r *request) error {
	return takeReport(r, func(ctx context.Context, ticket string, report model.ProgressReport) (model.ProgressAnswer, error) {
		return a.Tasks.Progress(ctx, ticket, report, r.baseURL())
	})
}

// takeReport ignores unknown fields, unlike the other routes, since workers add their own.
func takeReport[Report, Answer any](r *request, take func(context.Context, string, Report) (Answer, error)) error {
	body, err := r.body(maxJSONBytes)
	if err != nil {
		return err
	}
	if len(body) == 0 {
		body = []byte("{}")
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
