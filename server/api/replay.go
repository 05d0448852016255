package api

import (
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
	named := a.Node.LastConfig(r.ctx())
	target := describe(asked.Selection, named)
	if asked.ToConsumer != "" {
		target += ", to " + describeConsumer(asked.ToConsumer, named)
	}
	if asked.Copy {
		target += ", as copies"
	}
	var result model.ReplayResult
	err := a.revise(r, "replay", target, asked.DryRun, func(ctx context.Context, config *model.Config) (_ int, err error) {
		result, err = a.Store.Revisions.Replay(ctx, asked, config)
		return result.Replayed, err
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
	return a.cancelSelected(r, asked)
}

func (a *API) cancelMessage(r *request) error {
	id, err := model.ParseID(r.param("id"))
	if err != nil {
		return err
	}
	// A count of 0 would not tell a finished message from one that is still in its queue, and will be delivered.
	if _, err := a.Store.History.Message(r.ctx(), id, a.Node.LastConfig(r.ctx())); err != nil {
		return err
	}
	return a.cancelSelected(r, model.CancelRequest{Selection: model.Selection{ID: id}})
}

func (a *API) cancelSelected(r *request, asked model.CancelRequest) error {
	action, target := "cancel", describe(asked.Selection, a.Node.LastConfig(r.ctx()))
	if model.NameKey(string(asked.State)) == string(model.StateDead) {
		action = "dismiss"
	} else if asked.AlsoRunning {
		target += ", also running"
	}
	var result model.CancelResult
	err := a.revise(r, action, target, asked.DryRun, func(ctx context.Context, config *model.Config) (_ int, err error) {
		result, err = a.Store.Revisions.Cancel(ctx, asked, config)
		return result.Cancelled, err
	})
	if err != nil {
		return err
	}
	return reply(r, http.StatusOK, result)
}

// revise runs a replay or a cancel, and audits it also if only a part was done.
func (a *API) revise(r *request, action, target string, dryRun bool, run func(context.Context, *model.Config) (int, error)) error {
	ctx, cancel := r.allowFor(bulkTimeout)
	defer cancel()
	// A URL that was mended with SQL a moment ago is the one that the replay must go to.
	config, err := a.Node.Config(ctx)
	if err != nil {
		return err
	}
	count, err := run(ctx, config)
	if dryRun || err != nil && count == 0 {
		return err
	}
	a.Node.Wake()
	r.audit(action, target, fmt.Sprintf("deliveries: %d", count))
	if err != nil {
		return model.Errorf(model.CodeUnavailable, "the %s stopped after %d deliveries: %v", action, count, err)
	}
	return nil
}

// describe words a selection for the audit log.
func describe(s model.Selection, config *model.Config) string {
	var parts []string
	add := func(given bool, field, value string) {
		if given {
			parts = append(parts, field+" "+value)
		}
	}
	add(!s.ID.IsZero(), "message", s.ID.String())
	add(s.Name != "", "name", s.Name)
	if s.Consumer != "" {
		parts = append(parts, describeConsumer(s.Consumer, config))
	}
	add(s.State != "", "state", string(s.State))
	add(s.Reason != "", "reason", string(s.Reason))
	add(!s.Since.IsZero(), "since", s.Since.UTC().Format(time.RFC3339))
	add(!s.Until.IsZero(), "until", s.Until.UTC().Format(time.RFC3339))
	return strings.Join(parts, ", ")
}
