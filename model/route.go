package model

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
	"time"
)

// EntryExchange is the exchange that senders publish to, with the NameKey as routing key.
const EntryExchange = "jmsg"

// JournalQueue is the queue whose ordered twin is the journal.
const JournalQueue = "jmsg.journal"

// Route is what a row of MessageConfig means: the way of one name, and its consumers.
type Route struct {
	ID      int64
	Name    string
	NameKey string
	// Team is in lower case, and empty for the admins.
	Team string
	// Exchange, Priority and Queue are empty if the row does not say validly where messages go.
	Exchange, Priority, Queue string
	Retry                     Retry
	// ExpireAfter is 0 for never.
	ExpireAfter time.Duration
	// OnlyFailures keeps no record of a message that every consumer took on the fast path.
	OnlyFailures bool
	Ordered      bool
	// Tagger is nil without Tags, and Retention is 0 where the node's applies.
	Tagger    Tagger
	Retention time.Duration
	// BodySchema is nil if any body will do.
	BodySchema BodySchema
	// Event says that the name is one of jmsg's own, which no sender can use.
	Event bool
	// Invalid makes the name's deliveries wait until the row is mended.
	Invalid   bool
	Consumers []*Consumer

	retryCells retryCells
	// subscribers is nil if all teams may subscribe.
	subscribers *subscribers
}

// Source is the queue that the name is bound to.
func (r *Route) Source() Source { return Source{Queue: r.Queue, Ordered: r.Ordered} }

func (c *Config) addRoute(row MessageRow, exchanges, queues spellings, expressions Expressions) {
	check := c.check(TableMessages, row.ID)
	if !check.ok("MessageName", checkName(row.MessageName)) {
		return
	}
	if first := c.Route(row.MessageName); first != nil {
		check.failf("MessageName", "%q repeats row %d, which counts", Trim(row.MessageName), first.ID)
		return
	}
	retry := retryCells{row.MaxRetryCount, row.DelayTime, row.MaxDelayTime, row.Backoff}.valid(check)
	if row.UseDelayRetry != nil && !*row.UseDelayRetry {
		retry.count = new(int64(0))
	}
	route := &Route{
		ID: row.ID, Name: Trim(row.MessageName), NameKey: NameKey(row.MessageName),
		Retry: retry.retry(), retryCells: retry,
		ExpireAfter:  seconds(number(check, "ExpireAfter", row.ExpireAfter, 0, 0, maxSeconds)),
		OnlyFailures: check.choice("History", row.History, "all", "failures"),
		Ordered:      isSet(row.Ordered),
		BodySchema:   readBodySchema(check, row.BodySchema, expressions),
		Event:        IsEvent(row.MessageName),
	}
	route.readOwners(row, check)
	route.place(row, check, exchanges, queues)
	route.Invalid = check.failed
	route.readKeeping(row, check, expressions)
	c.Routes = append(c.Routes, route)
	c.routes[route.NameKey] = route
}

// readKeeping takes the cells that concern only the history, so that a mistake in them holds up no delivery.
func (r *Route) readKeeping(row MessageRow, check *rowCheck, expressions Expressions) {
	r.Tagger = parseCell(check, "Tags", row.Tags, func(cell string) (Tagger, error) { return compileTags(cell, expressions) })
	keep := inRange(check, "Retention", row.Retention, 1, math.MaxInt32)
	unreadable := func(p Problem) bool { return p.Table == TableMessages && p.ID == row.ID && p.Column == "Retention" }
	if keep != row.Retention || slices.ContainsFunc(check.config.Rows.Unreadable, unreadable) {
		keep = new(int64(math.MaxInt32)) // the mistake may stand for a long time
	}
	r.Retention = seconds(orElse(keep, 0))
}

func (r *Route) place(row MessageRow, check *rowCheck, exchanges, queues spellings) {
	exchange, priority := Trim(row.ExchangeName), cmp.Or(Trim(row.Priority), "default")
	if !check.ok("ExchangeName", checkExchangeName(exchange)) || !check.ok("Priority", checkText(priority, maxShortString)) {
		return
	}
	exchange = exchanges.of(exchange)
	queue, column := Trim(row.QueueName), "QueueName"
	if queue == "" {
		queue, column = exchange+"."+priority, "Priority"
	}
	if err := checkQueueName(queue); err != nil {
		check.failf(column, "gives the queue %.60q, whose name %v", queue, err)
		return
	}
	// A second spelling of the priority would bind the same queue twice.
	_, r.Priority, _ = strings.Cut(exchanges.of(exchange+"\x00"+priority), "\x00")
	r.Exchange, r.Queue = exchange, queues.of(queue)
}

func checkExchangeName(name string) error {
	switch NameKey(name) {
	case "":
		return errors.New("is empty")
	case EntryExchange, EntryExchange + ".instructions":
		return errors.New("is one of jmsg's own exchanges")
	}
	return checkText(name, maxShortString)
}

func checkQueueName(name string) error {
	switch {
	case name == "":
		return errors.New("is empty")
	case strings.HasPrefix(name, "amq."):
		return errors.New(`starts with "amq.", which RabbitMQ keeps for itself`)
	case NameKey(name) == JournalQueue:
		return errors.New("is kept for jmsg's journal")
	case strings.HasSuffix(NameKey(name), OrderedSuffix):
		return errors.New(`ends in ".ordered", which is kept for the twins of ordered queues`)
	}
	return checkText(name, maxShortString-len(OrderedSuffix))
}
