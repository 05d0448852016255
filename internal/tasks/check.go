package tasks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/jmsg-relay/jmsg/model"
)

// Each check trims what it is given, and fills in the defaults.

func (s *Service) checkSubmission(t *model.TaskSubmission) error {
	t.Mission, t.MissionID = model.Trim(t.Mission), cmp.Or(model.Trim(t.MissionID), model.NewID().String())
	t.MaxAttempts = cmp.Or(t.MaxAttempts, model.DefaultMaxTaskAttempts)
	if t.Retries > 0 && t.RetryDelay == nil {
		t.RetryDelay = new(model.DefaultTaskRetryDelay)
	}
	switch {
	case t.Retries < 0 || t.Retries > model.MaxTaskAttempts:
		return model.Invalidf("retries", "is %d; it must be from 0 to %d", t.Retries, model.MaxTaskAttempts)
	case t.RetryDelay != nil && (*t.RetryDelay < 0 || *t.RetryDelay > model.MaxTaskRetryDelay):
		return model.Invalidf("retryDelay", "is %d; it must be from 0 to %d seconds", *t.RetryDelay, model.MaxTaskRetryDelay)
	case t.RetryDelay != nil && t.Retries == 0:
		return model.Invalidf("retryDelay", "has no effect without retries")
	case t.MaxAttempts < 1 || t.MaxAttempts > model.MaxTaskAttempts:
		return model.Invalidf("maxAttempts", "is %d; it must be from 1 to %d", t.MaxAttempts, model.MaxTaskAttempts)
	case t.MissionID == "." || t.MissionID == "..":
		return model.Invalidf("missionID", "cannot be %q, which no URL's path can hold", t.MissionID)
	}
	return cmp.Or(
		model.CheckMission(t.Mission),
		model.CheckTaskName("missionID", t.MissionID),
		checkSize("stateParam", t.StateParam, model.MaxTaskJSONBytes),
		s.checkCallback("stateCallBack.startMissionUrl", &t.StateCallBack.StartMissionURL),
		s.checkCallback("stateCallBack.endMissionUrl", &t.StateCallBack.EndMissionURL),
	)
}

func checkClaim(c *model.ClaimRequest) error {
	c.Hold, c.Worker = cmp.Or(c.Hold, model.DefaultTaskHold), model.Trim(c.Worker)
	switch {
	case len(c.Missions) == 0 || len(c.Missions) > model.MaxClaimMissions:
		return model.Invalidf("missions", "has %d; it must list from 1 to %d", len(c.Missions), model.MaxClaimMissions)
	case c.Wait < 0 || c.Wait > model.MaxClaimWait:
		return model.Invalidf("wait", "is %v; it must be from 0 to %d seconds", c.Wait, model.MaxClaimWait)
	case c.Hold < 1 || c.Hold > model.MaxTaskHold:
		return model.Invalidf("hold", "is %v; it must be from 1 to %d seconds", c.Hold, model.MaxTaskHold)
	}
	for at, mission := range c.Missions {
		c.Missions[at] = model.Trim(mission)
		if err := model.CheckTaskName(fmt.Sprintf("missions[%d]", at), mission); err != nil {
			return err
		}
	}
	if c.Worker == "" {
		return nil
	}
	return model.CheckTaskName("worker", c.Worker)
}

func (s *Service) checkInstruction(i *model.InstructionRequest) error {
	i.Instruction = model.Trim(i.Instruction)
	if lowered := (model.InstructionRequest{Instruction: model.NameKey(i.Instruction)}); lowered.IsControl() {
		i.Instruction = lowered.Instruction
	}
	return cmp.Or(
		model.CheckTaskName("instruction", i.Instruction),
		checkSize("param", i.Param, model.MaxInstructionParamBytes),
		s.checkCallback("callBackUrl", &i.CallBackURL),
	)
}

func (s *Service) checkCallback(field string, text *string) error {
	if *text = model.Trim(*text); *text == "" {
		return nil
	}
	to, err := model.ParseConsumerURL(*text)
	switch {
	case err != nil:
		return model.Invalidf(field, "%v", err)
	case to.User != nil:
		return model.Invalidf(field, "must have no user or password, since the task and the history show it")
	case !s.mayCall(to):
		return model.Invalidf(field, "names the host %q, which is not among the callback-hosts", to.Hostname())
	}
	return nil
}

// mayCall matches a listed host without a port to every port.
func (s *Service) mayCall(to *url.URL) bool {
	if len(s.options.CallbackHosts) == 0 {
		return model.IsLoopback(to.Host)
	}
	return slices.ContainsFunc(s.options.CallbackHosts, func(host string) bool {
		return strings.EqualFold(host, to.Host) || strings.EqualFold(strings.Trim(host, "[]"), to.Hostname())
	})
}

// checkWorker keeps a task's URLs from being a way to publish to any queue.
func (s *Service) checkWorker(queue string) error {
	if !s.hasBroker() {
		return errBadTicket
	}
	if !strings.HasPrefix(queue, model.WorkerQueuePrefix) {
		return model.Invalidf("queue", "must name the worker's own queue, which starts with %q", model.WorkerQueuePrefix)
	}
	return model.CheckTaskName("queue", queue)
}

func checkProgress(report model.ProgressReport) error {
	if report.Percent != nil && (*report.Percent < 0 || *report.Percent > 100) {
		return model.Invalidf("percent", "is %v; it must be from 0 to 100", *report.Percent)
	}
	return nil
}

func checkEnd(report *model.EndReport) error {
	report.State = model.TaskState(model.NameKey(string(report.State)))
	if report.State != "" && report.State != model.TaskQueued && !report.State.Finished() {
		return model.Invalidf("state", "is %.40q; it must be succeeded, failed, cancelled or queued", report.State)
	}
	return checkSize("result", report.Result, model.MaxTaskJSONBytes)
}

func checkSize(field string, value json.RawMessage, limit int) error {
	if len(value) <= limit {
		return nil
	}
	failure := model.Invalidf(field, "has %d bytes, and the limit is %d", len(value), limit)
	failure.Code = model.CodeTooLarge
	return failure
}
