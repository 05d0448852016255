package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// bulkTimeout bounds a replay or a cancel, which may go through millions of deliveries.
const bulkTimeout = 15 * time.Minute

func (a *API) replay(r *request) error {
	var asked model.ReplayRequest
	if err := readJSON(r, &asked); err != nil {
		return err
	}
	named, team, err := r.narrowSelection(&asked.Selection, asked.ToConsumer)
	if err != nil {
		return err
	}
	target := describe(asked.Selection, named)
	if asked.ToConsumer != "" {
		target += ", to " + describeConsumer(asked.ToConsumer, named)
	}
	if asked.Copy {
		target += ", as copies"
	}
	var result model.ReplayResult
	err = a.revise(r, model.AuditEntry{Action: "replay", Target: target, Team: team}, asked.DryRun, func(ctx context.Context, config *model.Config) (_ int, _ string, err error) {
		result, err = a.Store.Revisions.Replay(ctx, asked, config)
		return result.Replayed, fmt.Sprintf("deliveries: %d", result.Replayed), err
	})
	if err != nil {
		return err
	}
	return reply(r, http.StatusOK, result)
}

func (a *API) cancel(r *request) error {
	var asked model.CancelRequest
	if err := readJSON(r, &asked); err != nil {
		return err
	}
	var refusal error
	if asked.Key != nil {
		if err := resolveKey(&asked); err != nil {
			return err
		}
		if refusal = r.mayUse(asked.Name); refusal == nil && asked.Selection == (model.Selection{ID: asked.ID, Name: asked.Name}) {
			return a.cancelOwn(r, asked)
		}
	}
	if !r.actAs(model.RoleEditor) {
		return cmp.Or(refusal, error(model.Errorf(model.CodeForbidden, "a sender cancels by name and key, with no other filter")))
	}
	return a.cancelSelected(r, asked)
}

func (a *API) cancelMessage(r *request) error {
	id, err := model.ParseID(r.param("id"))
	if err != nil {
		return err
	}
	return a.cancelSelected(r, model.CancelRequest{Selection: model.Selection{ID: id}})
}

func (a *API) cancelSelected(r *request, asked model.CancelRequest) error {
	named, team, err := r.narrowSelection(&asked.Selection, "")
	if err != nil {
		return err
	}
	action, target := "cancel", describe(asked.Selection, named)
	if model.NameKey(string(asked.State)) == string(model.StateDead) {
		action = "dismiss"
	} else if asked.AlsoRunning {
		target += ", also running"
	}
	// An ID does not tell whose message it is before that is read.
	cancel := a.Store.Revisions.Cancel
	if r.scope().All {
		cancel = a.Store.Revisions.CancelEarly
	}
	var result model.CancelResult
	err = a.revise(r, model.AuditEntry{Action: action, Target: target, Team: team}, asked.DryRun, func(ctx context.Context, config *model.Config) (_ int, _ string, err error) {
		result, err = cancel(ctx, asked, config)
		return result.Cancelled, cancelDetail(result), err
	})
	if err != nil {
		return err
	}
	return replyCancelled(r, result)
}

// revise runs a replay or a cancel, and audits it also if only a part was done.
func (a *API) revise(r *request, deed model.AuditEntry, dryRun bool, run func(context.Context, *model.Config) (count int, detail string, err error)) error {
	ctx, cancel := r.allowFor(bulkTimeout)
	defer cancel()
	// A URL that was mended with SQL a moment ago is the one that the replay must go to.
	config, err := a.Node.Config(ctx)
	if err != nil {
		return err
	}
	count, detail, err := run(ctx, config)
	if dryRun || err != nil && count == 0 {
		return err
	}
	a.Node.Wake()
	r.auditFor(deed.Team, deed.Action, deed.Target, detail)
	if err != nil {
		return model.Errorf(model.CodeUnavailable, "the %s stopped after %d deliveries: %v", deed.Action, count, err)
	}
	return nil
}

// describe words a selection for the audit log, which outlives an erasure and so gets no tag's value and no key.
func describe(s model.Selection, config *model.Config) string {
	var parts []string
	add := func(given bool, field, value string) {
		if given {
			parts = append(parts, field+" "+value)
		}
	}
	add(!s.ID.IsZero(), "message", s.ID.String())
	add(s.Name != "", "name", s.Name)
	add(s.Tag != "", "tag", model.NameKey(s.Tag.Name()))
	add(s.OrderKey != "", "order key", model.Masked)
	if s.Consumer != "" {
		parts = append(parts, describeConsumer(s.Consumer, config))
	}
	add(s.State != "", "state", string(s.State))
	add(s.Reason != "", "reason", string(s.Reason))
	add(!s.Since.IsZero(), "since", s.Since.UTC().Format(time.RFC3339))
	add(!s.Until.IsZero(), "until", s.Until.UTC().Format(time.RFC3339))
	return strings.Join(parts, ", ")
}
