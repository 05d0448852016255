package api

import (
	"fmt"
	"net/http"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// broadcastLimit is how long a broadcast may take to go through the unfinished tasks.
const broadcastLimit = 5 * time.Minute

func (a *API) submitTask(r *request) error {
	var submission model.TaskSubmission
	if err := readJSON(r, &submission); err != nil {
		return err
	}
	if err := r.mayRun(submission.Mission); err != nil {
		return err
	}
	receipt, err := a.Tasks.Submit(r.ctx(), submission)
	if err != nil {
		return err
	}
	return reply(r, http.StatusAccepted, receipt)
}

func (a *API) instructTask(r *request) error {
	var instruction model.InstructionRequest
	if err := readJSON(r, &instruction); err != nil {
		return err
	}
	task, err := a.Tasks.Task(r.ctx(), r.param("missionID"))
	if err != nil {
		return err
	}
	if r.mayRun(task.Mission) != nil {
		return model.Errorf(model.CodeForbidden, "the token %q may not instruct the tasks of that mission", r.caller.Name)
	}
	receipt, err := a.Tasks.Instruct(r.ctx(), task.MissionID, instruction)
	if err != nil {
		return err
	}
	r.auditFor(model.MissionTeam(task.Mission), "instruct", "task "+task.MissionID, model.Trim(instruction.Instruction)+caveat(receipt))
	return reply(r, http.StatusAccepted, receipt)
}

func (a *API) retryTask(r *request) error {
	task, err := a.Tasks.Task(r.ctx(), r.param("missionID"))
	if err != nil {
		return err
	}
	if r.mayRun(task.Mission) != nil {
		return model.Errorf(model.CodeForbidden, "the token %q may not retry the tasks of that mission", r.caller.Name)
	}
	receipt, err := a.Tasks.Retry(r.ctx(), task.MissionID)
	if err != nil {
		return err
	}
	r.auditFor(model.MissionTeam(task.Mission), "retry", "task "+task.MissionID, "it was "+string(task.State))
	return reply(r, http.StatusAccepted, receipt)
}

// caveat tells the audit log of an instruction that has not taken effect.
func caveat(receipt model.InstructionReceipt) string {
	switch receipt.Outcome {
	case model.InstructionHeld:
		return ": held for the start"
	case model.InstructionWaiting:
		return ": saved for the worker's next report"
	case model.InstructionPending:
		return ": saved, but the worker could not be reached yet"
	case model.InstructionIgnored:
		return ": no effect, since the task had ended as " + string(receipt.State)
	}
	return ""
}

func (a *API) broadcast(r *request) error {
	if r.mayRun("*") != nil {
		return model.Errorf(model.CodeForbidden, "the token %q is limited to some missions, and a broadcast reaches all", r.caller.Name)
	}
	var instruction model.InstructionRequest
	if err := readJSON(r, &instruction); err != nil {
		return err
	}
	ctx, cancel := r.allowFor(broadcastLimit)
	defer cancel()
	receipt, err := a.Tasks.Broadcast(ctx, instruction)
	if err != nil && receipt.Tasks > 0 {
		r.audit("instruct", "all tasks", fmt.Sprintf("%s: saved for %d tasks, and then failed", model.Trim(instruction.Instruction), receipt.Tasks))
	}
	if err != nil {
		return err
	}
	r.audit("instruct", "all tasks", model.Trim(instruction.Instruction))
	return reply(r, http.StatusAccepted, receipt)
}
