package api

import (
	"fmt"
	"net/http"

	"github.com/jmsg-relay/jmsg/model"
)

// resolveKey puts a message's ID in place of its key.
func resolveKey(asked *model.CancelRequest) error {
	switch key := model.Trim(*asked.Key); {
	case key == "" || len(key) > model.MaxKeyBytes:
		return model.Invalidf("key", "must be an idempotency key of 1 to %d bytes", model.MaxKeyBytes)
	case model.Trim(asked.Name) == "" || !asked.ID.IsZero():
		return model.Invalidf("key", "needs the message's name, and takes the place of id")
	default:
		asked.ID = model.KeyedID(asked.Name, key)
	}
	return nil
}

// cancelOwn cancels a whole message for whoever may send its name. Applications do that all day, so it reads no tables but the history.
func (a *API) cancelOwn(r *request, asked model.CancelRequest) (err error) {
	config := a.Node.LastConfig(r.ctx())
	if config.Route(asked.Name) == nil {
		if config, err = a.Node.Config(r.ctx()); err != nil {
			return err
		}
	}
	cancel := a.Store.Revisions.CancelEarly
	if config.Route(asked.Name) == nil {
		cancel = a.Store.Revisions.Cancel // a cancel that waited under a mistyped name would seem to have worked
	}
	result, err := cancel(r.ctx(), asked, config)
	if model.CodeOf(err) == model.CodeNotFound && config.Route(asked.Name) == nil {
		return model.Errorf(model.CodeUnknownMessage, "the message name %.200q is not in %s", asked.Name, model.TableMessages)
	}
	if err != nil {
		return err
	}
	if !asked.DryRun {
		r.auditFor(teamOfName(config, asked.Name), "cancel", describe(asked.Selection, config), cancelDetail(result))
	}
	return replyCancelled(r, result)
}

func cancelDetail(result model.CancelResult) string {
	if !result.HoldsUntil.IsZero() {
		return "before the message was read"
	}
	return fmt.Sprintf("deliveries: %d", result.Cancelled)
}

func replyCancelled(r *request, result model.CancelResult) error {
	if !result.HoldsUntil.IsZero() {
		return reply(r, http.StatusAccepted, result)
	}
	return reply(r, http.StatusOK, result)
}
