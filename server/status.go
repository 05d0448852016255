package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/internal/coalesce"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// figuresTimeout bounds what a status asks of the database and the broker.
	figuresTimeout = 3 * time.Second
	// problemOfNode stands for the table in a problem that is no row's.
	problemOfNode = "node"
)

// overview makes the status of all nodes, as this one sees it.
type overview struct {
	life          context.Context
	counts        *store.Counts
	nodes         *store.Nodes
	booted        booted
	database      *database
	configuration *configuration
	declarer      *declarer
	presence      *presence

	// gathering shares gatherFigures among the requests that want a status at the same time.
	gathering *coalesce.Job
	latest    atomic.Pointer[gathered]
}

// gathered is what a status needs from outside the node. What a back end did not say is left empty.
type gathered struct {
	others []store.NodeReport
	lost   []model.LostNode
	counts model.Counts
	depths map[string]int64
	// failure is why the database, though it is there, gave no counts or reports.
	failure error
}

// gatherFigures ignores its caller's context: cutting a call to the broker short costs the connection.
func (o *overview) gatherFigures(context.Context) error {
	ctx, cancel := context.WithTimeout(o.life, figuresTimeout)
	defer cancel()
	var (
		g                   = gathered{depths: map[string]int64{}}
		asking              sync.WaitGroup
		countsErr, nodesErr error
	)
	if o.database.up() {
		asking.Go(func() { g.counts, countsErr = o.counts.ByRef(ctx) })
		asking.Go(func() { nodesErr = o.gatherNodes(ctx, &g) })
	}
	if o.declarer.broker.Err() == nil {
		depths, _ := o.declarer.broker.Depths(ctx, o.declarer.reconciler.Sources()) // the broker's own state tells of a failure
		for _, depth := range depths {
			g.depths[depth.Source.Queue] += int64(depth.Ready)
		}
	}
	asking.Wait()
	if g.failure = cmp.Or(countsErr, nodesErr); countsErr != nil {
		g.counts = model.Counts{} // they are the last good ones, of any age
	}
	o.latest.Store(&g)
	return nil
}

func (o *overview) gatherNodes(ctx context.Context, g *gathered) (err error) {
	if o.presence.alone {
		g.lost = []model.LostNode{}
		return nil
	}
	if g.others, err = o.nodes.Reports(ctx, o.presence.id); err == nil && o.presence.canJudge() {
		own := store.NodeReport{Status: o.presence.identity, Folder: o.presence.folder}
		g.lost, err = o.nodes.Lost(ctx, append([]store.NodeReport{own}, g.others...))
	}
	return err
}

// Status implements api.Node.
func (o *overview) Status(ctx context.Context) model.Status {
	o.booted.await(ctx)
	_ = o.gathering.Do(ctx, 0) // fails only if the caller has gone
	g, config, now := cmp.Or(o.latest.Load(), &gathered{}), o.configuration.LastConfig(ctx), o.nodes.Now()
	database := o.database.status()
	if !database.Up {
		g = &gathered{depths: g.depths}
	}
	own := o.presence.ownReport()
	own.Status.SeenAt = now
	reports := append([]store.NodeReport{own}, g.others...)
	status := model.Status{
		Node: own.Status.Name, At: now, Broker: own.Status.Broker, Database: database, Journal: o.presence.journal.status(),
		Nodes: nodeStatuses(reports), LostNodes: g.lost, HeldKeys: g.counts.HeldKeys,
	}
	status.Queues = queueStatuses(config, o.declarer.reconciler.Sources(), status.Nodes, g.depths)
	healths := mergeHealths(reports)
	recallFailures(ctx, o.counts, config, g.counts, healths)
	status.Consumers = consumerStatuses(config, status, healths, g.counts)
	status.Problems = append([]model.Problem{}, slices.Concat(config.Problems, o.declarer.reconciler.Problems(), nodeProblems(reports))...)
	status.Problems = append(status.Problems, secretProblemsElsewhere(config, g.others)...)
	status.Problems = append(status.Problems, olderNodeProblems(config, reports)...)
	// Where no heartbeat can be written, a node knows of no other, and cannot say that nobody serves a queue.
	if status.Database.Up && !status.Database.ReadOnly {
		status.Problems = append(status.Problems, unservedQueues(config, status.Queues)...)
	}
	if status.Database.Up {
		if err := cmp.Or(o.database.writes.err(), o.configuration.readable.err(), g.failure); err != nil {
			status.Problems = append(status.Problems, model.Problem{Table: problemOfNode, Detail: fmt.Sprintf("%s: %v", own.Status.Name, err)})
		}
	}
	return status
}

func nodeStatuses(reports []store.NodeReport) []model.NodeStatus {
	nodes := make([]model.NodeStatus, len(reports))
	for i, report := range reports {
		nodes[i] = report.Status
	}
	slices.SortFunc(nodes, func(a, b model.NodeStatus) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), a.StartedAt.Compare(b.StartedAt))
	})
	return nodes
}

func nodeProblems(reports []store.NodeReport) (problems []model.Problem) {
	for _, report := range reports {
		node := report.Status
		add := func(format string, args ...any) {
			problems = append(problems, model.Problem{Table: problemOfNode, Detail: node.Name + ": " + fmt.Sprintf(format, args...)})
		}
		for _, problem := range report.Problems {
			add("%s", problem)
		}
		if node.Broker.Up && node.Broker.Error != "" {
			add("%s", node.Broker.Error)
		}
		if node.Sender.Blocked {
			add("the broker takes no messages, because it is short of memory or disk")
		}
		if held := node.Sender.HeldNames; len(held) > 0 {
			add("messages stay in the spool, because the broker does not take these names: %s", strings.Join(held, ", "))
		}
	}
	return problems
}

// queueNames returns the sources' queues, sorted, each once.
func queueNames(sources []model.Source) []string {
	names := make([]string, len(sources))
	for i, source := range sources {
		names[i] = source.Queue
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func queueStatuses(config *model.Config, sources []model.Source, nodes []model.NodeStatus, depths map[string]int64) []model.QueueStatus {
	messages := map[string][]string{}
	for _, route := range config.Routes {
		if route.Queue != "" {
			sources, messages[route.Queue] = append(sources, route.Source()), append(messages[route.Queue], route.Name)
		}
	}
	queues := []model.QueueStatus{}
	for _, name := range queueNames(sources) {
		queue := queueStatus(config, name, nodes)
		queue.Messages = append(queue.Messages, messages[name]...)
		if depth, known := depths[name]; known {
			queue.Depth = &depth
		}
		queues = append(queues, queue)
	}
	return queues
}

func queueStatus(config *model.Config, name string, nodes []model.NodeStatus) model.QueueStatus {
	setting := config.Queue(name)
	queue := model.QueueStatus{
		Name: name, QOS: setting.QOS, ParallelCount: setting.ParallelCount, Held: setting.Held(), Nodes: []string{}, Messages: []string{},
	}
	for _, node := range nodes {
		if setting.ServedBy(node.Name) {
			queue.Nodes = append(queue.Nodes, node.Name)
		}
	}
	return queue
}

func unservedQueues(config *model.Config, queues []model.QueueStatus) (problems []model.Problem) {
	for _, queue := range queues {
		if setting := config.Queue(queue.Name); len(queue.Nodes) == 0 {
			problems = append(problems, model.Problem{
				Table: model.TableQueues, ID: setting.ID, Column: "Nodes",
				Detail: fmt.Sprintf("no live node serves the queue %q: Nodes is %.200q", queue.Name, strings.Join(setting.Nodes, ", ")),
			})
		}
	}
	return problems
}
