package api

import (
	"errors"
	"slices"

	"github.com/jmsg-relay/jmsg/internal/draft"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

// maxDraftTries bounds the times that a change is tried while its new names keep changing under it.
const maxDraftTries = 4

// writeDraft writes the rows that edit leaves, if the caller may have the draft that it returns.
func (r *request) writeDraft(dryRun bool, edit func(*model.Rows) (*draft.Draft, error)) (store.ConfigResult, error) {
	var cleared uncheckedNames
	change := store.ConfigChange{User: r.caller.Name, DryRun: dryRun, Edit: func(rows *model.Rows) error {
		d, err := edit(rows)
		if err != nil {
			return err
		}
		return r.checkTeamsChange(d, cleared)
	}}
	for try := 1; ; try++ {
		result, err := r.api.Store.Config.Change(r.ctx(), change)
		if !errors.As(err, &cleared) || try == maxDraftTries {
			return result, err
		}
		if err := r.checkPast(cleared); err != nil {
			return result, err
		}
	}
}

// uncheckedNames ends a change that brings names whose past has not been looked at. That takes the store, which the change holds.
type uncheckedNames []draft.NewName

func (uncheckedNames) Error() string { return "the tables keep changing; try again" }

// checkTeamsChange holds a team's draft to what an admin's is free of. The names in cleared have passed checkPast.
func (r *request) checkTeamsChange(d *draft.Draft, cleared []draft.NewName) error {
	if r.caller.As(model.RoleEditor).All {
		return nil
	}
	if err := d.CheckShared(relay.NewConfig); err != nil {
		return err
	}
	if names := d.NewNames(); len(names) > 0 && !slices.Equal(names, cleared) {
		return uncheckedNames(names)
	}
	return nil
}

// checkPast refuses a name under which the history has messages, since its new owner would read them.
// The team that deleted a name may add it again.
func (r *request) checkPast(names []draft.NewName) error {
	for _, name := range names {
		used, err := r.api.Store.History.HasName(r.ctx(), name.Name)
		if err != nil {
			return err
		}
		if !used {
			continue
		}
		team, err := r.api.Store.Audit.TeamThatDeleted(r.ctx(), "message "+name.Name)
		if err != nil {
			return err
		}
		if !r.caller.As(model.RoleEditor).Has(team) {
			refusal := model.Invalidf(name.Field, "is %.200q, under which the history has messages from before; an admin can give it to the team", name.Name)
			refusal.Code = model.CodeForbidden
			return refusal
		}
	}
	return nil
}
