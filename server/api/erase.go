package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

// journalWait is how long an erasure waits for the journal's messages to reach the history.
const journalWait = 10 * time.Second

// erase lets an editor erase the messages of the names that its team owns.
func (a *API) erase(r *request) error {
	var asked model.EraseRequest
	if err := readJSON(r, &asked); err != nil {
		return err
	}
	ctx, cancel := r.allowFor(bulkTimeout)
	defer cancel()
	config, err := a.Node.Config(ctx)
	if err != nil {
		return err
	}
	if asked.Name != "" && !r.scope().Owns(config.Route(asked.Name)) {
		return model.Errorf(model.CodeForbidden, "%q may erase only the names that its team owns, and not %.200q", r.caller.Name, asked.Name)
	}
	result, err := a.eraseThroughJournal(ctx, asked, ownedNames(r, config))
	if !asked.DryRun && (err == nil || result.Erased > 0) {
		r.auditFor(r.teamFor(config, asked.Name), "erase", describe(asked.Selection(), config), fmt.Sprintf("messages: %d", result.Erased))
		if a.OnErased != nil {
			a.OnErased(result.Erased)
		}
	}
	switch {
	case err != nil && result.Erased > 0 && !asked.DryRun:
		return model.Errorf(model.CodeUnavailable, "the erasure stopped after %d messages, so repeat it: %v", result.Erased, err)
	case err != nil:
		return err
	}
	return reply(r, http.StatusOK, result)
}

// eraseThroughJournal erases what the history has at once, and then what the journal still had to bring.
func (a *API) eraseThroughJournal(ctx context.Context, asked model.EraseRequest, names *model.NameList) (model.EraseResult, error) {
	behind := !asked.DryRun && a.journalIsBehind()
	result, err := a.Store.Revisions.Erase(ctx, asked, names)
	mayFindMore := err == nil && asked.ID.IsZero() || errors.Is(err, model.ErrNotFound)
	if !behind || !mayFindMore {
		return result, err
	}
	if !a.awaitJournal(ctx) {
		return result, model.Errorf(model.CodeUnavailable, "the journal still holds messages from an outage of the database, which can be erased once it is empty")
	}
	more, err := a.Store.Revisions.Erase(ctx, asked, names)
	return model.EraseResult{Erased: result.Erased + more.Erased, Cancelled: result.Cancelled + more.Cancelled, Running: result.Running + more.Running}, err
}

// ownedNames is nil for a caller who owns all.
func ownedNames(r *request, config *model.Config) *model.NameList {
	scope := r.scope()
	if scope.All {
		return nil
	}
	names := model.NameList{}
	for _, route := range config.Routes {
		if scope.Owns(route) {
			names = append(names, route.NameKey)
		}
	}
	return &names
}

func (a *API) journalIsBehind() bool { return a.JournalBehind != nil && a.JournalBehind() }

// awaitJournal reports whether the history has all that the journal had.
func (a *API) awaitJournal(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, journalWait)
	defer cancel()
	for a.journalIsBehind() {
		if !waits.Pause(ctx, 200*time.Millisecond) {
			return false
		}
	}
	return true
}
