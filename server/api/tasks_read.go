package api

import (
	"net/http"
	"slices"

	"github.com/jmsg-relay/jmsg/model"
)

// mayRunAs reports whether the caller has one of the roles for a mission.
func (r *request) mayRunAs(mission string, roles ...model.Role) bool {
	return slices.ContainsFunc(roles, func(role model.Role) bool { return r.caller.MayUse(role, mission, model.MissionTeam(mission)) })
}

func (r *request) seesTasksOf(mission string) bool {
	return r.mayRunAs(mission, model.RoleViewer, model.RoleSender)
}

// shownTask keeps from a viewer all that the task's sender and its worker have written.
func (r *request) shownTask(task model.Task) model.Task {
	if r.mayRunAs(task.Mission, model.RoleReader, model.RoleSender) {
		return task
	}
	task.StateCallBack, task.StateParam, task.Result, task.Error = model.TaskCallbacks{}, nil, nil, ""
	if task.Progress != nil {
		task.Progress.Note = ""
	}
	for at := range task.Instructions {
		task.Instructions[at].Param, task.Instructions[at].CallBackURL = nil, ""
	}
	return task
}

func (a *API) showTask(r *request) error {
	task, err := a.Tasks.Task(r.ctx(), r.param("missionID"))
	if err != nil {
		return err
	}
	if !r.seesTasksOf(task.Mission) {
		return model.Errorf(model.CodeForbidden, "%q may not see the tasks of that mission", r.caller.Name)
	}
	return reply(r, http.StatusOK, r.shownTask(task))
}

func (a *API) listTasks(r *request) error {
	query, err := parseList(r.Request.URL.RawQuery, model.DefaultPageSize, "mission", "state")
	if err != nil {
		return err
	}
	below, err := query.below()
	if err != nil {
		return err
	}
	filter := model.TaskFilter{Mission: query.Get("mission"), State: model.TaskState(model.NameKey(query.Get("state")))}
	if state := filter.State; state != "" && state != model.TaskQueued && !state.Active() && !state.Finished() {
		return model.Invalidf("state", "must be queued, running, paused, succeeded, failed or cancelled")
	}
	if filter.Missions, err = a.seenMissions(r, filter.Mission); err != nil {
		return err
	}
	page, err := a.Store.Tasks.List(r.ctx(), filter, below, query.limit)
	if err != nil {
		return err
	}
	for at, task := range page.Items {
		page.Items[at] = r.shownTask(task)
	}
	return reply(r, http.StatusOK, page)
}

// seenMissions returns those that the caller's list may have, or nil for all.
func (a *API) seenMissions(r *request, only string) (_ *model.NameList, err error) {
	missions := model.NameList{only}
	if only == "" {
		if r.seesTasksOf("*") {
			return nil, nil
		}
		missions, err = a.Store.Tasks.Missions(r.ctx())
	}
	return new(slices.DeleteFunc(missions, func(mission string) bool { return !r.seesTasksOf(mission) })), err
}
