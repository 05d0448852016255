package server

import (
	"fmt"
	"slices"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

// byUrgency has the worst condition first.
var byUrgency = []model.Condition{model.ConditionBlocked, model.ConditionFailing, model.ConditionBehind, model.ConditionPaused, model.ConditionOK}

func consumerStatuses(config *model.Config, status model.Status, healths map[int64]model.Health, counts model.Counts) []model.ConsumerStatus {
	queues := map[string]model.QueueStatus{model.EventQueue: queueStatus(config, model.EventQueue, status.Nodes)}
	for _, queue := range status.Queues {
		queues[queue.Name] = queue
	}
	shared := symptoms{
		now: status.At, databaseAway: !status.Database.Up, databaseReadOnly: status.Database.ReadOnly,
		journalReady: status.Journal != nil && status.Journal.Ready,
		brokerAway:   !slices.ContainsFunc(status.Nodes, func(node model.NodeStatus) bool { return node.Broker.Up }),
	}
	adaptive := map[string]bool{}
	for _, consumer := range config.Consumers {
		if consumer.Adaptive && !consumer.Invalid {
			adaptive[consumer.ShownURL] = true
		}
	}
	consumers := []model.ConsumerStatus{}
	for row := range model.ByRow(config.Consumers) {
		s := shared
		s.ConsumerStatus, s.rateLimit = describeRow(row, counts), row[0].RateLimit
		s.Health, s.Adaptive = healths[s.ID], adaptive[s.URL]
		s.Health.ConsumerID = s.ID
		// A pattern's names may differ in their queues and their own rows. The worst off speaks for all.
		var worst model.ConsumerStatus
		inQueue := countsByQueue(row, counts)
		for i, consumer := range row {
			if i > 0 && !consumer.Invalid && consumer.Route.Queue == s.Queue {
				continue
			}
			if consumer.Route != nil {
				s.Queue, s.brokerAway = consumer.Route.Queue, shared.brokerAway && !consumer.Route.Event
			}
			s.queue, s.badRow = queues[s.Queue], badRow(config, consumer)
			s.Condition, s.Diagnosis = diagnose(s, inQueue[s.Queue])
			if i == 0 || slices.Index(byUrgency, s.Condition) < slices.Index(byUrgency, worst.Condition) {
				worst = s.ConsumerStatus
			}
		}
		consumers = append(consumers, worst)
	}
	return consumers
}

func countsByQueue(row []*model.Consumer, counts model.Counts) map[string]model.Count {
	sums := map[string]model.Count{}
	for _, consumer := range row {
		if route := consumer.Route; route != nil {
			sums[route.Queue] = sums[route.Queue].Plus(counts.ByRef[consumer.Ref])
		}
	}
	return sums
}

// describeRow sums up a row over its names.
func describeRow(row []*model.Consumer, counts model.Counts) model.ConsumerStatus {
	first := row[0]
	c := model.ConsumerStatus{ID: first.ID, MessageName: first.NameKey, URL: first.ShownURL, Label: first.Label, Team: first.Team, Paused: first.Paused, CountsUnknown: counts.At.IsZero()}
	if first.Pattern != "" {
		c.MessageName, c.Names = first.Pattern, &model.NameList{}
	} else if first.Route != nil {
		c.MessageName = first.Route.Name
	}
	var sum model.Count
	for _, consumer := range row {
		sum = sum.Plus(counts.ByRef[consumer.Ref])
		if c.Names != nil && consumer.Route != nil {
			*c.Names = append(*c.Names, consumer.Route.Name)
		}
	}
	c.Waiting, c.Dead, c.HeldKeys, c.NextAt, c.OldestAt = sum.Waiting, sum.Dead, sum.HeldKeys, sum.NextAt, sum.OldestAt
	return c
}

// mergeHealths sums up what the nodes know of each consumer, by its ID.
func mergeHealths(reports []store.NodeReport) map[int64]model.Health {
	healths := map[int64]model.Health{}
	for _, report := range reports {
		for _, health := range report.Health {
			healths[health.ConsumerID] = mergeHealth(healths[health.ConsumerID], health)
		}
	}
	return healths
}

// mergeHealth adds what one more node knows. Of two failures it keeps the one that began first.
func mergeHealth(sum, next model.Health) model.Health {
	sum.Running, sum.Slots = sum.Running+next.Running, sum.Slots+next.Slots
	sum.Slow, sum.AttemptMs = sum.Slow || next.Slow, max(sum.AttemptMs, next.AttemptMs)
	if next.Waits != "" && (sum.ResumesAt.IsZero() || !next.ResumesAt.IsZero() && next.ResumesAt.Before(sum.ResumesAt)) {
		sum.Waits, sum.ResumesAt = next.Waits, next.ResumesAt
	}
	if !next.FailingSince.IsZero() && (sum.FailingSince.IsZero() || next.FailingSince.Before(sum.FailingSince)) {
		sum.FailingSince, sum.Failure, sum.Error = next.FailingSince, next.Failure, next.Error
		sum.Failed, sum.Tried = next.Failed, next.Tried
	}
	if next.AttemptedAt.After(sum.AttemptedAt) {
		sum.AttemptedAt = next.AttemptedAt
	}
	return sum
}

// badRow describes the problem that makes a consumer's deliveries wait, if there is one.
func badRow(config *model.Config, consumer *model.Consumer) string {
	for _, p := range config.Problems {
		ofRoute := consumer.Route != nil && (p.Table == model.TableMessages && p.ID == consumer.Route.ID ||
			p.Table == model.TableQueues && p.ID == config.Queue(consumer.Route.Queue).ID)
		if ofRoute || p.Table == model.TableConsumers && p.ID == consumer.ID {
			return fmt.Sprintf("row %d of %s is invalid: %s", p.ID, p.Table, p.Detail)
		}
	}
	return ""
}
