package metrics

import (
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// Levels are the sources of the gauges. What is not known is left empty, and its gauges are left out.
type Levels struct {
	BrokerUp, DatabaseUp bool
	DatabaseReadOnly     bool
	Sender               model.SenderStatus
	Counts               model.Counts
	Tasks                []model.TaskCount
	// Status is nil until the node has one.
	Status *model.Status
}

// These are about this node.
var (
	brokerUpDesc      = describe("broker_up", "1 while this node reaches the broker.")
	blockedDesc       = describe("broker_blocked", "1 while a memory or disk alarm keeps the broker from taking this node's sends.")
	databaseUpDesc    = describe("database_up", "1 while this node reaches the database.")
	readOnlyDesc      = describe("database_read_only", "1 while the database refuses this node's writes as read-only.")
	connectionsDesc   = describe("send_connections", "This node's open connections for sending to the broker.")
	spoolMessagesDesc = describe("spool_messages", "Messages in this node's spool.")
	spoolBytesDesc    = describe("spool_bytes", "Size of this node's spool.")
)

// These are about all nodes together, so every node says the same.
var (
	backlogDesc     = describe("backlog_deliveries", "Deliveries that wait or run in the backlog.", "name", "consumer", "host")
	backlogAgeDesc  = describe("backlog_age_seconds", "Time since the oldest message in the backlog was sent.", "name", "consumer", "host")
	overdueDesc     = describe("backlog_overdue_seconds", "Time for which the first delivery in the backlog has been due.", "name", "consumer", "host")
	deadKeptDesc    = describe("dead_deliveries", "Dead deliveries that the history holds.", "name", "consumer", "host")
	heldKeysDesc    = describe("held_order_keys", "Order keys that wait for a dead delivery.", "name", "consumer", "host")
	adaptiveDesc    = describe("consumer_adaptive_limit", "The present limit on an adaptive consumer's requests at once.", "name", "consumer", "host")
	pausedDesc      = describe("consumer_paused", "1 while the consumer is paused, or its queue is held.", "name", "consumer", "host")
	breakerDesc     = describe("consumer_breaker_open", "1 while the consumer's breaker is open on a node.", "name", "consumer", "host")
	queueDepthDesc  = describe("queue_depth", "Messages in a queue that no node has taken.", "queue")
	queueHeldDesc   = describe("queue_held", "1 while a queue is held.", "queue")
	journalDesc     = describe("journal_depth", "Batches of outcomes that wait in the journal for the database.")
	behindDesc      = describe("history_behind", "1 while the history lacks what is in the journal.")
	problemsDesc    = describe("config_problems", "Problems with the configuration, as /v1/status lists them.")
	livingNodesDesc = describe("nodes", "Live nodes.")
	lostNodesDesc   = describe("lost_nodes", "Nodes that died, or stopped with messages in their spools, and are neither back nor dismissed.")
	lostSeenDesc    = describe("lost_node_last_seen_timestamp_seconds", "When a lost node was last seen.", "node")
	lostSpoolDesc   = describe("lost_node_spool_messages", "Messages that were then in its spool.", "node")
)

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

func (l Levels) collect(to scrape) {
	always := to.keepingZeros(true)
	gauge(always, brokerUpDesc, bit(l.BrokerUp))
	gauge(always, blockedDesc, bit(l.Sender.Blocked))
	gauge(always, databaseUpDesc, bit(l.DatabaseUp))
	if l.DatabaseUp || l.DatabaseReadOnly {
		gauge(always, readOnlyDesc, bit(l.DatabaseReadOnly))
	}
	gauge(always, connectionsDesc, l.Sender.Connections)
	gauge(always, spoolMessagesDesc, l.Sender.SpoolMessages)
	gauge(always, spoolBytesDesc, l.Sender.SpoolBytes)
	if !l.Counts.At.IsZero() {
		l.collectCounts(to)
	}
	l.collectTasks(always)
	if l.Status != nil {
		l.collectStatus(to)
	}
}

func (l Levels) collectCounts(to scrape) {
	for ref, series := range to.rows.consumers {
		l.collectCount(to, l.Counts.ByRef[ref], series.labels, to.rows.isFirst(series))
	}
	var callbacks, others model.Count
	for ref, count := range l.Counts.ByRef {
		if ref.IsCallback() {
			callbacks = callbacks.Plus(count)
		} else if to.rows.consumers[ref] == nil {
			others = others.Plus(count)
		}
	}
	l.collectCount(to.keepingZeros(true), callbacks, callbackLabels, true)
	l.collectCount(to.keepingZeros(true), others, noConsumerLabels, true)
}

func (l Levels) collectCount(to scrape, count model.Count, of consumerLabels, firstOfName bool) {
	gauge(to.keepingZeros(firstOfName), backlogDesc, count.Waiting, of.name, of.consumer, of.host)
	gauge(to, backlogAgeDesc, l.secondsSince(count.OldestAt), of.name, of.consumer, of.host)
	gauge(to, overdueDesc, l.secondsSince(count.NextAt), of.name, of.consumer, of.host)
	gauge(to.keepingZeros(firstOfName), deadKeptDesc, count.Dead, of.name, of.consumer, of.host)
	gauge(to, heldKeysDesc, count.HeldKeys, of.name, of.consumer, of.host)
}

// secondsSince measures up to the time of the count, so that an old count does not look like a stuck backlog.
func (l Levels) secondsSince(at time.Time) float64 {
	if at.IsZero() {
		return 0
	}
	return max(0, l.Counts.At.Sub(at).Seconds())
}

func (l Levels) collectNodes(to scrape) {
	gauge(to, livingNodesDesc, len(l.Status.Nodes))
	gauge(to, lostNodesDesc, len(l.Status.LostNodes))
	spooled := map[string]int64{}
	for _, node := range l.Status.LostNodes {
		if _, seen := spooled[node.Name]; !seen { // the latest of its name
			gauge(to, lostSeenDesc, node.SeenAt.Unix(), node.Name)
		}
		spooled[node.Name] += node.Sender.SpoolMessages
	}
	for name, messages := range spooled {
		gauge(to, lostSpoolDesc, messages, name)
	}
}

func (l Levels) collectStatus(to scrape) {
	always := to.keepingZeros(true)
	gauge(always, problemsDesc, len(l.Status.Problems))
	if journal := l.Status.Journal; journal != nil && journal.Depth != nil {
		gauge(always, journalDesc, *journal.Depth)
		gauge(always, behindDesc, bit(journal.Behind))
	}
	if l.DatabaseUp && l.Status.LostNodes != nil {
		l.collectNodes(always)
	}
	inHeldQueue := map[string]bool{}
	for _, queue := range l.Status.Queues {
		for _, name := range queue.Messages {
			inHeldQueue[model.NameKey(name)] = queue.Held
		}
		gauge(always, queueHeldDesc, bit(queue.Held), queue.Name)
		if queue.Depth != nil && l.BrokerUp {
			gauge(always, queueDepthDesc, *queue.Depth, queue.Name)
		}
	}
	for _, consumer := range l.Status.Consumers {
		for _, name := range append([]string{consumer.MessageName}, consumer.Names.All()...) {
			if series := to.rows.consumers[model.ConsumerRef(consumer.ID, name)]; series != nil {
				of := series.labels
				if consumer.Adaptive {
					gauge(to, adaptiveDesc, consumer.Health.Slots, of.name, of.consumer, of.host)
				}
				gauge(to, pausedDesc, bit(consumer.Paused || inHeldQueue[of.name]), of.name, of.consumer, of.host)
				gauge(to.keepingZeros(to.rows.isFirst(series)), breakerDesc, bit(consumer.Health.Waits == model.ReasonBreakerOpen), of.name, of.consumer, of.host)
			}
		}
	}
}
