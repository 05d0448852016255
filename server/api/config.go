package api

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/jmsg-relay/jmsg/internal/draft"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

const maxApplyBytes = 8 << 20

func (a *API) exportConfig(r *request) error {
	asked, narrowed := r.GetQuery("team")
	team, err := r.askedTeam(asked)
	if err != nil {
		return err
	} else if narrowed && team == "" {
		return model.Invalidf("team", "is empty; leave it out for all that the token reaches")
	}
	reaches := func(owner string) bool { return r.scope().Has(owner) && (team == "" || model.NameKey(owner) == team) }
	config, err := a.Node.Config(r.ctx())
	if err != nil {
		return err
	}
	return reply(r, http.StatusOK, draft.Export(draft.RowsOf(config.Rows, reaches)))
}

func (a *API) applyConfig(r *request) error {
	body, err := r.body(maxApplyBytes)
	if err != nil {
		return err
	}
	var wanted model.ApplyRequest
	if err := decodeJSON(body, &wanted); err != nil {
		return err
	}
	if wanted.Prune && wanted.Messages == nil && wanted.Consumers == nil && wanted.Queues == nil && wanted.Schedules == nil {
		return model.Invalidf("prune", `with no configuration would delete every row; to do that, give "messages": []`)
	}
	team, err := r.teamToApply(wanted)
	if err != nil {
		return err
	}
	var applied *draft.Draft
	_, changes, err := a.changeConfig(r, wanted.DryRun, func(d *draft.Draft) error {
		if applied = d; team != "" {
			d.Confine([]string{team})
		}
		if wanted.KeepPauses {
			d.KeepPauses()
		}
		return d.Apply(wanted.Configuration, wanted.Prune)
	})
	if err != nil {
		return err
	}
	warnings := applied.Warnings(func(rows model.Rows) *model.Config { return relay.NewConfigWithSecrets(rows, a.Secrets) })
	return reply(r, http.StatusOK, model.ApplyResult{DryRun: wanted.DryRun, Changes: changes, Warnings: warnings})
}

// askedTeam reads a team that a request narrows itself to. It is empty for none.
func (r *request) askedTeam(text string) (string, error) {
	team, err := model.ParseTeam(text)
	switch {
	case err != nil:
		return "", model.Invalidf("team", "%v", err)
	case team == "" && text != "":
		return "", model.Invalidf("team", "is blank; leave it out for all that the token reaches")
	case team != "" && !r.scope().Has(team):
		return "", model.Errorf(model.CodeForbidden, "%q is not %s of the team %s", r.caller.Name, r.role, team)
	}
	return team, nil
}

// teamToApply keeps someone who edits for several teams from pruning one's rows by another's file.
func (r *request) teamToApply(wanted model.ApplyRequest) (string, error) {
	if teams := r.scope().Teams; wanted.Team == "" && len(teams) > 1 {
		return "", model.Invalidf("team", "is needed, to choose among %s", strings.Join(teams, ", "))
	}
	return r.askedTeam(wanted.Team)
}

// newDraft starts a draft in which the caller can change only the rows of its teams.
func (r *request) newDraft(rows model.Rows) *draft.Draft {
	d := draft.New(rows)
	if scope := r.caller.As(model.RoleEditor); !scope.All {
		d.Confine(scope.Teams)
	}
	return d
}

// changeConfig checks an edit, writes it, puts it in force on this node and audits it.
func (a *API) changeConfig(r *request, dryRun bool, edit func(*draft.Draft) error) (store.ConfigResult, []model.RowChange, error) {
	older, err := a.Store.Nodes.FirstReleaseNode(r.ctx())
	if err != nil {
		return store.ConfigResult{}, nil, err
	}
	var d *draft.Draft
	result, err := r.writeDraft(dryRun, func(rows *model.Rows) (*draft.Draft, error) {
		d = r.newDraft(*rows)
		if err := edit(d); err != nil {
			return nil, err
		}
		if older != "" && d.AddsSecretReference() {
			return nil, model.Errorf(model.CodeConflict, "the node %s is of the first release, and would send ${secret:…} as text; upgrade or stop it first", older)
		}
		*rows = d.Wanted()
		return d, d.Check(relay.NewConfig)
	})
	if err != nil {
		return result, nil, err
	}
	changes := d.Changes()
	if dryRun {
		return result, changes, nil
	}
	if len(changes) > 0 {
		r.auditAll(auditEntries(changes, d.ChangedIDs(result.Added), d.ChangedTeams()))
	}
	a.Node.Enforce(r.ctx())
	return result, changes, nil
}

func auditEntries(changes []model.RowChange, ids []int64, teams []string) []model.AuditEntry {
	entries := make([]model.AuditEntry, len(changes))
	for i, change := range changes {
		fields := make([]string, len(change.Fields))
		for j, f := range change.Fields {
			if f.Field == "url" {
				f.From, f.To = urlWithoutKeys(f.From), urlWithoutKeys(f.To)
			}
			switch change.Action {
			case model.ActionCreate:
				fields[j] = fmt.Sprintf("%s: %s", f.Field, f.To)
			case model.ActionDelete:
				fields[j] = fmt.Sprintf("%s: %s", f.Field, f.From)
			default:
				fields[j] = fmt.Sprintf("%s: %s → %s", f.Field, f.From, f.To)
			}
		}
		target := change.Kind + " " + cmp.Or(change.Name, fmt.Sprint("row ", ids[i]))
		if change.Kind == "consumer" {
			target = consumerTarget(ids[i], change.Label, change.Name, change.URL)
		}
		entries[i] = model.AuditEntry{Action: change.Action, Target: target, Detail: strings.Join(fields, ", "), Team: teams[i]}
	}
	return entries
}
