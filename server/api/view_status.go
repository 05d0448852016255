package api

import (
	"slices"
	"strconv"
	"strings"

	"github.com/jmsg-relay/jmsg/internal/draft"
	"github.com/jmsg-relay/jmsg/internal/metrics"
	"github.com/jmsg-relay/jmsg/model"
)

func (v view) status(s *model.Status) {
	narrowEach(s.Problems, func(p *model.Problem) { p.Team = draft.TeamOfRow(&v.config.Rows, p.Table, p.ID) })
	if v.contents.All {
		return
	}
	if !v.states.All {
		s.Nodes, s.LostNodes, s.Broker.Error, s.Database.Error = []model.NodeStatus{}, nil, "", ""
		s.Queues = v.queues(s.Queues)
		s.Consumers = slices.DeleteFunc(s.Consumers, func(c model.ConsumerStatus) bool { return !v.states.Has(c.Team) })
		s.Problems = slices.DeleteFunc(s.Problems, func(p model.Problem) bool { return !v.states.Has(p.Team) })
	}
	narrowEach(s.Consumers, v.consumerStatus)
	narrowEach(s.Problems, v.problem)
	// The list is shared with other requests.
	s.HeldKeys = slices.DeleteFunc(slices.Clone(s.HeldKeys), func(k model.HeldKey) bool { return !v.states.Has(v.teamOf(k.ConsumerID, k.Name)) })
	narrowEach(s.HeldKeys, v.heldKey)
}

// problem leaves out what is wrong with a schedule's body, since a contract's refusal quotes parts of that.
func (v view) problem(p *model.Problem) {
	if p.Table == model.TableSchedules && p.Column == "Body" && !v.contents.Has(p.Team) {
		p.Detail = "Body cannot be sent; a reader is told why"
	}
}

// queues keeps those that the caller's messages pass through.
func (v view) queues(all []model.QueueStatus) []model.QueueStatus {
	queues := []model.QueueStatus{}
	for _, queue := range all {
		queue.Messages = slices.DeleteFunc(queue.Messages, func(name string) bool { return !v.states.Reads(v.config.Route(name)) })
		if len(queue.Messages) > 0 {
			queues = append(queues, queue)
		}
	}
	return queues
}

func (v view) consumerStatus(c *model.ConsumerStatus) {
	if v.contents.Has(c.Team) {
		return
	}
	c.URL = withoutPath(c.URL)
	// Of an error only the status is safe to show: the rest can quote an answer or a URL.
	switch status, rest, _ := strings.Cut(c.Health.Error, ", "); {
	case c.Health.Error == "":
	case c.Health.Failure == model.ReasonBadStatus && strings.HasPrefix(status, "answered "):
		if c.Health.Error = status; rest != "" {
			c.Diagnosis = strings.ReplaceAll(c.Diagnosis, ", "+rest, "")
		}
	default:
		c.Diagnosis = strings.ReplaceAll(c.Diagnosis, c.Health.Error, string(c.Health.Failure))
		c.Health.Error = string(c.Health.Failure)
	}
}

// seriesFilter keeps the series of the caller's consumers, names, schedules, missions and queues. The nodes' own are the admins'.
func (v view) seriesFilter() func(metrics.Subject) bool {
	queues := map[string]bool{}
	for _, route := range v.config.Routes {
		if v.states.Reads(route) {
			queues[route.Queue] = true
		}
	}
	return func(of metrics.Subject) bool {
		switch {
		case of.Consumer != "":
			id, err := strconv.ParseInt(of.Consumer, 10, 64)
			return err == nil && v.states.Has(v.teamOf(id, of.Name))
		case of.Name != "":
			return v.states.Reads(v.config.Route(of.Name))
		case of.Schedule != "":
			schedule := v.config.Schedule(of.Schedule)
			return schedule != nil && v.states.Has(schedule.Team)
		case of.Queue != "":
			return queues[of.Queue]
		}
		return v.states.Has(model.MissionTeam(of.Mission))
	}
}
